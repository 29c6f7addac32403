"""A black box's reliance on each kind of signal: surrogate R², alone and leave-one-group-out."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd

from wgsrc.diagnosis.probing import signals, surrogates
from wgsrc.graph import Graph

# Resource limits. The time grows with the cube of the first two.
MAX_PROBED_NODES = 1000
MAX_TRAIN_NODES = 1000
N_RESAMPLES = 1000
# A convention: four nodes for each fold of the stack.
MIN_PROBED_NODES = 20
ALL_SIGNALS = "all together"
NO_SIGNAL = "nothing"
COLUMNS = ["reproduced", "reproduced_low", "reproduced_high"]
COLUMNS += ["unique", "unique_low", "unique_high", "same_class"]


def measure_reliance(
    graph: Graph, train: np.ndarray, probabilities: np.ndarray, seed: int
) -> tuple[str, tuple[str, ...], pd.DataFrame, int]:
    """The first four fields of a `Probe`, from surrogates of `probabilities` on each signal."""
    rng = np.random.default_rng(seed)
    # Training nodes are not probed: a model may have memorised their labels.
    with_output = np.flatnonzero(~np.isnan(probabilities[:, 0]))
    probed = rng.permutation(np.setdiff1d(with_output, train))[:MAX_PROBED_NODES]
    if len(probed) < MIN_PROBED_NODES:
        raise ValueError(
            f"Probing needs predictions for at least {MIN_PROBED_NODES} nodes outside the training "
            f"set, and got {len(probed)}."
        )
    outputs = probabilities[probed]

    # No surrogate's score for a node has seen that node's output.
    train = rng.permutation(train)
    targets = np.eye(len(graph.classes))[graph.codes[train]]
    adjacencies = signals.build_adjacencies(graph)
    nodes = np.r_[train[:MAX_TRAIN_NODES], probed]
    scores: dict[str, list] = defaultdict(list)
    for kind, gram in signals.iterate_gram_matrices(graph, adjacencies, train, nodes):
        scores[kind] += surrogates.fit_kernel_surrogates(gram, targets[:MAX_TRAIN_NODES], outputs)
    # Nodes sampled from a large graph share few neighbours, so links learn from the rest too.
    others = np.setdiff1d(with_output, probed)
    for links, (rows, y) in product(
        adjacencies, [(train, targets), (others, probabilities[others])]
    ):
        if len(rows) >= MIN_PROBED_NODES:
            scores["links"].append(surrogates.fit_sparse_surrogate(links, rows, y, probed))
    return *_rank_signals(scores, outputs, rng), len(probed)


def _rank_signals(
    scores: dict[str, list], outputs: np.ndarray, rng: np.random.Generator
) -> tuple[str, tuple[str, ...], pd.DataFrame]:
    """Score each kind alone, all together, and all but each, with bootstrap intervals."""
    # Row 0 gives the estimate, and each other row a bootstrap resample.
    samples = rng.integers(len(outputs), size=(1 + N_RESAMPLES, len(outputs)))
    samples[0] = range(len(outputs))
    total_error = np.square(outputs - outputs.mean(axis=0)).sum(axis=1)[samples].sum(axis=1)

    def evaluate_stack(kinds: list[str]) -> tuple[np.ndarray, float]:
        """The R² in each sample, and how often the stack picks the model's class."""
        members = [each for kind in kinds for each in scores[kind]]
        predicted = surrogates.stack_surrogates(members, outputs)
        error = np.square(outputs - predicted).sum(axis=1)[samples].sum(axis=1)
        # The offsets give outputs without variance an R² of 0.
        r2 = 1 - (error + 1e-9) / (total_error + 1e-10)
        return r2.clip(0), np.mean(predicted.argmax(axis=1) == outputs.argmax(axis=1))

    def evaluate_best_stack(kinds: list[str]) -> tuple[np.ndarray, float]:
        # On few nodes a stack of many kinds can do worse than one of them, which then replaces it.
        candidates = [evaluate_stack(kinds), *(alone[kind] for kind in kinds)]
        return max(candidates, key=lambda result: result[0][0])

    alone = {kind: evaluate_stack([kind]) for kind in scores}
    together, agreement = evaluate_best_stack(list(scores))
    rows = {}
    for kind, (r2, same_class) in alone.items():
        without, _ = evaluate_best_stack([each for each in scores if each != kind])
        rows[kind] = [
            *_summarise_bootstrap(r2),
            *_summarise_bootstrap(together - without),
            same_class,
        ]
    table = pd.DataFrame(rows, COLUMNS).T.sort_values("reproduced", ascending=False)
    best, *others = table.index
    table.loc[ALL_SIGNALS] = [*_summarise_bootstrap(together), np.nan, np.nan, np.nan, agreement]
    table.index.name = "signal"
    if table["reproduced_low"][best] <= 0:
        return NO_SIGNAL, (), table
    tied = (
        kind for kind in others if _summarise_bootstrap(alone[best][0] - alone[kind][0])[1] <= 0
    )
    return best, tuple(tied), table


def _summarise_bootstrap(values: np.ndarray) -> list[float]:
    """The estimate, which is the first value, and the 95% percentile interval of the others."""
    return [values[0], *np.quantile(values[1:], [0.025, 0.975])]

"""How often the diagnostics are right, on graphs where the truth is known."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import pandas as pd

from wgsrc.datasets.planted import planted_graph
from wgsrc.datasets.split_rules import paper_split
from wgsrc.diagnosis import ablation as arms
from wgsrc.diagnosis.ablation import ALL_SIGNALS, FEATURES
from wgsrc.diagnosis.null import null_reference
from wgsrc.diagnosis.rewiring import rewire
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.graph import Graph
from wgsrc.method.estimator import WGSRC
from wgsrc.runtime.tasks import run_tasks
from wgsrc.studies.traps import make_numeric_target, trap_graph

# An offset that keeps these seeds apart from the one with which a verdict rewires the graph.
REWIRING_SEED_OFFSET = 1000
# The kinds of interval in a report, each as pairs of a selection and its baseline.
INTERVALS = {
    "the graph's gain": [(ALL_SIGNALS, FEATURES)],
    "the features' gain": [(ALL_SIGNALS, arms.LABELS)],
    "against guessing": [(FEATURES, arms.DUMMY), (ALL_SIGNALS, arms.DUMMY)],
    "against rewired edges": [(ALL_SIGNALS, arms.REWIRED)],
    "one kind of signal": [
        (name, FEATURES)
        for name in [*arms.SIGNAL_GROUPS, arms.REWIRED]
        if name not in (ALL_SIGNALS, FEATURES)
    ],
    "between two kinds": [(arms.NEIGHBOURS, arms.SMOOTHING)],
    "direction or weights": [(ALL_SIGNALS, arms.UNDIRECTED), (ALL_SIGNALS, arms.UNWEIGHTED)],
}


def calibrate(
    settings: Iterable[tuple[float | None, float, int]],
    *,
    verdicts: bool = False,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """A row per planted graph, for each (homophily, feature signal, seed).

    Each fingerprint component comes with its `_excess` and its `_p` against rewired copies.
    `verdicts` adds `graph_helps`, the answer that `diagnose` would give.

    >>> from wgsrc.studies.calibration import calibrate
    >>> float(calibrate([(0.9, 1.0, 0)]).balanced_accuracy_p[0])
    0.05
    """
    tasks = [(*setting, verdicts) for setting in settings]
    return pd.DataFrame(
        run_tasks(_fingerprint_planted_graph, tasks, n_jobs=n_jobs, description="Planted graphs")
    )


def rewired_verdicts(
    graphs: Iterable[Graph], n_copies: int, *, n_jobs: int | None = -1
) -> pd.DataFrame:
    """The verdict of `diagnose` on each graph (`copy` 0) and on rewired copies of it.

    A rewired copy keeps its degrees, so only a yes `through` the "wiring" is a false positive.

    >>> import wgsrc
    >>> from wgsrc.studies.calibration import rewired_verdicts
    >>> rewired_verdicts([wgsrc.planted_graph(200)], 0).through.tolist()
    ['wiring']
    """
    tasks = list(product(graphs, range(n_copies + 1)))
    return pd.DataFrame(run_tasks(_diagnose_rewired, tasks, n_jobs=n_jobs, description="Verdicts"))


def seeded_verdicts(
    graphs: Iterable[Graph], n_seeds: int, *, n_jobs: int | None = -1
) -> pd.DataFrame:
    """The `graph_helps` of `diagnose`, with its `gain`, on each graph under each `seed`."""
    tasks = list(product(graphs, range(n_seeds)))
    return pd.DataFrame(run_tasks(_diagnose_with_seed, tasks, n_jobs=n_jobs, description="Seeds"))


def trap_verdicts(
    settings: Iterable[tuple[str, bool, int]],
    *,
    scoring: str | None = None,
    n_jobs: int | None = -1,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Diagnose a `trap_graph` for each (trap, whether the edges help, seed).

    Returns a row for each graph, with `graph_helps`, and a row for each interval measured on it.
    An interval `covers` if it holds the true gain, for which the mean over the other graphs of the
    same trap and truth stands in. With `scoring="r2"`, the target is the class plus noise.
    """
    tasks = [(*setting, scoring) for setting in settings]
    results = run_tasks(_diagnose_scenario, tasks, n_jobs=n_jobs, description="Generated graphs")
    verdicts = pd.DataFrame([verdict for verdict, _ in results])
    intervals = pd.DataFrame([interval for _, intervals in results for interval in intervals])
    replicates = intervals.groupby(["trap", "helps", "comparison"])["gain"]
    truth = (replicates.transform("sum") - intervals["gain"]) / (replicates.transform("size") - 1)
    covers = truth.between(intervals["low"], intervals["high"])
    return verdicts, intervals.assign(covers=covers)[truth.notna()]


def _fingerprint_planted_graph(
    homophily: float | None, signal: float, seed: int, verdict: bool
) -> dict[str, Any]:
    graph = planted_graph(homophily=homophily, feature_signal=signal, seed=seed)
    model = WGSRC("reduced").fit(graph, paper_split(graph))
    reference = null_reference(model, seed=seed)
    row: dict[str, Any] = {"homophily": homophily, "feature_signal": signal, "seed": seed}
    for column, suffix in {"observed": "", "excess": "_excess", "p_value": "_p"}.items():
        row.update(reference[column].add_suffix(suffix))
    if verdict:
        row["graph_helps"] = Verdict(graph).graph_helps
    return row


def _summarise_verdict(verdict: Verdict) -> dict[str, Any]:
    return {"graph_helps": verdict.graph_helps, **verdict.graph_effect._asdict()}


def _diagnose_rewired(graph: Graph, copy: int) -> dict[str, Any]:
    verdict = Verdict(rewire(graph, REWIRING_SEED_OFFSET + copy) if copy else graph)
    return {
        "dataset": graph.name,
        "copy": copy,
        **_summarise_verdict(verdict),
        "through": verdict.through,
    }


def _diagnose_with_seed(graph: Graph, seed: int) -> dict[str, Any]:
    return {"dataset": graph.name, "seed": seed, **_summarise_verdict(Verdict(graph, seed=seed))}


def _diagnose_scenario(
    trap: str, helps: bool, seed: int, scoring: str | None
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    graph = trap_graph(trap, helps, seed)
    if scoring == "r2":
        graph = make_numeric_target(graph, seed)
    verdict = Verdict(graph, scoring=scoring, seed=seed)
    setting = {"trap": trap, "helps": helps, "seed": seed}
    ablation = verdict.controlled_ablation if helps else verdict.ablation
    intervals = [
        {
            **setting,
            "interval": kind,
            "comparison": f"{name} against {baseline}",
            **ablation.compare(name, baseline)._asdict(),
        }
        for kind, pairs in INTERVALS.items()
        for name, baseline in pairs
        if {name, baseline} <= set(ablation.predictions)
    ]
    through = verdict.through if helps else None
    return {**setting, **_summarise_verdict(verdict), "through": through}, intervals

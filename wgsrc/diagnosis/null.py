"""The fingerprint's null distribution, from refits on degree-preserving rewirings of the graph."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone

from wgsrc.diagnosis.atlas import compute_atlas_columns, select_rows, summarise_atlas
from wgsrc.diagnosis.guidance import MIN_PERMUTATION_DRAWS
from wgsrc.diagnosis.leaks import compute_correlation_ratios
from wgsrc.diagnosis.rewiring import rewire, rewire_adjacency
from wgsrc.graph import Graph
from wgsrc.method.base import MissingClassWarning
from wgsrc.method.dictionary import Dictionary, SampleDictionary
from wgsrc.method.estimator import WGSRC
from wgsrc.method.operators import choose_storage
from wgsrc.model_selection import order_stratified
from wgsrc.runtime.tasks import run_tasks
from wgsrc.split import Split

# One configuration of the paper's reduced grid. A search would add noise to every draw.
SAMPLE_GRID = {
    "n_coordinates": [4000],
    "max_dim": [64],
    "energy": [0.95],
    "alphas": [(0.05, 0.5, 5.0)],
    "weight": [0.5],
}
# Resource limits of `estimate_fingerprint`. First, its training, validation and test nodes.
SAMPLE_SIZES = 600, 300, 1000
# Features times sampled nodes, and features times all nodes (1 GB for a propagated signal).
MAX_SAMPLED_VALUES = 4000 * sum(SAMPLE_SIZES)
MAX_PROPAGATED_VALUES = 2**28
# A graph with more edges, or more nodes times features, gets `N_T_TEST_DRAWS` by default.
MAX_PERMUTATION_EDGES = 50_000
MAX_PERMUTATION_VALUES = 500_000
N_T_TEST_DRAWS = 4
# Derived from float32's precision: smaller differences are rounding error.
TOLERANCE = 1e-6


def null_reference(
    model: Any,
    nodes: Any = "test",
    *,
    ids: Any = None,
    rows: Any = None,
    n_draws: int = MIN_PERMUTATION_DRAWS,
    seed: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A fitted model's fingerprint and accuracy, against refits on rewired copies of its graph.

    Returns a row per component: `observed`, the `null` mean, `null_sd`, the `excess` of observed
    over null, a two-sided permutation `p_value`, `n_draws`, and the `least_p_value` that so many
    draws allow, 1 / (n_draws + 1).

    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.paper_split(graph))
    >>> float(wgsrc.null_reference(model).loc["low_pass", "p_value"])
    0.05
    """
    rows = select_rows(model, nodes, ids, rows, default="test")
    refit = (_refit_model, model.graph_, model.split_, clone(model))
    return _run_permutation_test(model, rows, refit, n_draws, seed, n_jobs)


def estimate_fingerprint(
    graph: Graph, seed: int = 0, n_draws: int | None = None, n_jobs: int | None = None
) -> tuple[WGSRC, pd.DataFrame]:
    """A `WGSRC` of one fixed configuration on a sample of the nodes, and its null reference.

    The table has the columns of `null_reference`. By default a small graph gets 19 draws and a
    large one 4. With fewer than 19 a permutation test cannot reach p = 0.05, so `p_value` is then
    that of a t-test, which assumes normal draws, and `least_p_value` is 0. Of very many features
    only the most frequent are used, which the model's `graph_` then lists.

    >>> import wgsrc
    >>> from wgsrc.diagnosis.null import estimate_fingerprint
    >>> model, reference = estimate_fingerprint(wgsrc.load("generated-homophilous"), n_draws=4)
    >>> bool(reference.loc["low_pass", "p_value"] < 0.05)
    True
    """
    split = _sample_split(graph, seed)
    graph = _select_frequent_features(graph, split)
    is_small = graph.n_edges <= MAX_PERMUTATION_EDGES
    is_small &= np.prod(graph.features.shape) <= MAX_PERMUTATION_VALUES
    n_draws = n_draws or (MIN_PERMUTATION_DRAWS if is_small else N_T_TEST_DRAWS)
    model = _fit_sample(graph, split)
    # With one configuration there is nothing to validate, so a refit needs only one such node.
    refit = (_fit_sample, graph, Split(split.train, split.val[:1], split.test))
    table = _run_permutation_test(model, split.test, refit, n_draws, seed, n_jobs)
    model.dictionary_ = Dictionary(graph)
    if n_draws < MIN_PERMUTATION_DRAWS:
        # How far one node, or one direction of one class, moves each component.
        resolution = pd.Series(TOLERANCE, table.index)
        resolution[["ridge_only", "hard", "accuracy", "balanced_accuracy"]] = 1 / len(split.test)
        resolution["complexity"] = 1 / len(model.classes_)
        table = table.assign(p_value=compute_t_test_p_values(table, resolution), least_p_value=0.0)
    return model, table


def compute_t_test_p_values(table: pd.DataFrame, min_sd: Any) -> pd.Series:
    """Two-sided p-values of one more draw from a normal distribution of unknown mean and variance.

    A few draws of a count can agree by chance, so a standard deviation is at least `min_sd`.
    """
    standard_error = table["null_sd"].clip(min_sd) * np.sqrt(1 + 1 / table["n_draws"])
    return 2 * special.stdtr(table["n_draws"] - 1, -abs(table["excess"]) / standard_error)


def _run_permutation_test(
    model: Any, rows: np.ndarray, refit: tuple, n_draws: int, seed: int, n_jobs: int | None
) -> pd.DataFrame:
    """`refit` holds a function that fits on a rewired graph, and its arguments but the seed."""
    if n_draws < 1:
        raise ValueError(f"n_draws must be at least 1, not {n_draws}.")
    seeds = np.random.SeedSequence(seed).generate_state(n_draws).tolist()
    tasks = [(rows, *refit, each) for each in seeds]
    results = run_tasks(_measure_refit, tasks, n_jobs=n_jobs, description="Rewired graphs")
    # Under the null, the first row is one more draw. Its distance from the mean of all is ranked.
    values = pd.DataFrame([_measure_model(model, rows), *results])
    distances = abs(values - values.mean())
    observed, draws = values.iloc[0], values[1:]
    excess = observed - draws.mean()
    p_values = (distances >= distances.iloc[0] - 1e-12).sum() / values.count()
    columns = {
        "observed": observed,
        "null": draws.mean(),
        "null_sd": draws.std(),
        "excess": excess,
        "p_value": p_values.where(excess.notna()),
        "n_draws": n_draws,
        "least_p_value": 1 / (n_draws + 1),
    }
    return pd.DataFrame(columns).rename_axis("component")


def _measure_refit(rows: np.ndarray, refit: Callable, *arguments: Any) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore", category=MissingClassWarning):
        return _measure_model(refit(*arguments), rows)


def _measure_model(model: Any, rows: np.ndarray) -> dict[str, float]:
    atlas = compute_atlas_columns(model, rows)
    is_correct = pd.Series(atlas["correct"], dtype=float)
    recalls = is_correct.groupby(model.graph_.codes[rows]).mean()
    accuracies = {"accuracy": is_correct.mean(), "balanced_accuracy": recalls.mean()}
    return summarise_atlas(atlas, model) | accuracies


def _refit_model(graph: Graph, split: Split, model: Any, seed: int) -> Any:
    return clone(model).fit(rewire(graph, seed), split)


def _fit_sample(graph: Graph, split: Split, seed: int | None = None) -> WGSRC:
    """A model that reads only the nodes of `split`. With a `seed`, the edges are rewired."""
    adjacency = graph.adjacency if seed is None else rewire_adjacency(graph.adjacency, seed)
    nodes = np.sort(np.r_[split.train, split.val, split.test])
    dictionary = SampleDictionary(graph, adjacency, nodes)
    with warnings.catch_warnings(action="ignore", category=MissingClassWarning):
        return WGSRC(SAMPLE_GRID).fit(graph, split, dictionary=dictionary)


def _sample_split(graph: Graph, seed: int) -> Split:
    """A stratified 60/20/20 split, in which the large classes are subsampled to `SAMPLE_SIZES`."""
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(graph.is_labelled)
    rows = rows[order_stratified(graph.codes[rows], rng)]
    parts = np.split(rows, [3 * len(rows) // 5, 4 * len(rows) // 5])
    samples = [
        part[order_stratified(graph.codes[part], rng, balance=len(rows))[:size]]
        for part, size in zip(parts, SAMPLE_SIZES, strict=True)
    ]
    return Split(*map(np.sort, samples))


def _select_frequent_features(graph: Graph, split: Split) -> Graph:
    """`graph` with only the features that are non-zero most often, within the resource limits.

    Ties, as among dense features, go by correlation ratio. The storage is chosen once for all fits.
    """
    features = choose_storage(graph.features)
    counts = (features != 0).sum(axis=0)
    ratios = compute_correlation_ratios(features[split.train], graph.codes[split.train])
    n_sampled = min(sum(SAMPLE_SIZES), graph.is_labelled.sum())
    limit = min(MAX_SAMPLED_VALUES // n_sampled, MAX_PROPAGATED_VALUES // graph.n_nodes)
    selected = np.intersect1d(np.lexsort([ratios, counts])[-limit:], np.flatnonzero(counts))
    names = [graph.feature_names[column] for column in selected]
    return graph.replace(features=features[:, selected], feature_names=names)

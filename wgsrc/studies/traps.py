"""Generated graphs with a known answer, each a scenario of leakage or imbalance."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgsrc.datasets.planted import planted_graph
from wgsrc.graph import Graph
from wgsrc.runtime.messages import check_choice
from wgsrc.split import Split

N_NODES = 900
N_FEATURES = 8
TEAM_SIZE = 5
# Each node's team, and that team's month. A split by time tests the last 3 of the 18.
TEAMS = np.arange(N_NODES) // TEAM_SIZE
MONTHS = TEAMS % 18
# The share of edges that join one class, where edges help and where they are noise.
HOMOPHILY = {True: 0.72, False: 0.5}


def trap_graph(trap: str, helps: bool, seed: int = 0) -> Graph:
    """A generated graph with one of the `TRAPS`, whose edges truly help or truly do not.

    >>> from wgsrc.studies.traps import trap_graph
    >>> trap_graph("rare classes", helps=True).classes
    array([0, 1, 2, 3])
    """
    check_choice(trap, "trap", TRAPS)
    return TRAPS[trap](helps, seed).replace(name=f"generated, {trap}")


def make_numeric_target(graph: Graph, seed: int) -> Graph:
    """The same scenario for regression: the target is the class code plus Gaussian noise."""
    noise = np.random.default_rng([seed, 2]).normal(0, 0.3, graph.n_nodes)
    target = np.where(graph.is_labelled, graph.codes + noise, np.nan)
    directed = graph.directed or None
    parts = (graph.weights, directed, graph.groups, graph.times)
    return Graph(graph.features, graph.edges, target, *parts, splits=graph.splits)


def _make_planted(helps: bool, seed: int, n_nodes: int = N_NODES) -> Graph:
    homophily = HOMOPHILY[helps]
    return planted_graph(n_nodes, 2, N_FEATURES, homophily=homophily, feature_signal=0.7, seed=seed)


def _make_rng(seed: int) -> np.random.Generator:
    """A random stream apart from the one that `planted_graph` draws from."""
    return np.random.default_rng([seed, 1])


def _make_rare_classes(helps: bool, seed: int) -> Graph:
    """One class is a fifth of the other, and two more have six nodes each."""
    graph = _make_planted(helps, seed, n_nodes=5 * N_NODES // 3)
    labels = graph.labels.astype(object)
    labels[np.flatnonzero(graph.codes == 1)[N_NODES // 6 :]] = None
    labels[np.flatnonzero(graph.codes == 0)[:12]] = [2, 3] * 6
    return graph.replace(labels=labels)


def _make_weighted(helps: bool, seed: int) -> Graph:
    """The edges are noise. If they help, it is because those within a class weigh more."""
    graph = _make_planted(False, seed)
    source, target = graph.codes[graph.edges].T
    scale = np.where(helps & (source == target), 4.0, 1.0)
    return graph.replace(weights=_make_rng(seed).exponential(scale))


def _make_teams(helps: bool, seed: int, **team_metadata: Any) -> Graph:
    """Teams share a label drawn at random. A new team gains only from informative features."""
    rng = _make_rng(seed)
    labels = rng.integers(2, size=N_NODES // TEAM_SIZE)[TEAMS]
    features = rng.normal(size=(N_NODES, N_FEATURES))
    features[:, 0] += helps * labels
    source = np.repeat(np.arange(N_NODES), 3)
    target = TEAM_SIZE * TEAMS[source] + rng.integers(TEAM_SIZE, size=len(source))
    edges = np.column_stack([source, target])
    return Graph(features, edges, labels, weights=False).replace(**team_metadata)


def _make_duplicated(helps: bool, seed: int) -> Graph:
    """Every record is entered twice, and the two entries are linked."""
    half = N_NODES // 2
    records = _make_planted(helps, seed, n_nodes=half)
    to_copy = np.column_stack([np.arange(half), half + np.arange(half)])
    # Each endpoint falls on either entry.
    edges = records.edges + half * _make_rng(seed).integers(2, size=records.edges.shape)
    features = np.tile(records.features, (2, 1))
    return Graph(features, np.vstack([edges, to_copy]), np.tile(records.labels, 2), weights=False)


def _make_sorted_pairs(helps: bool, seed: int) -> Graph:
    """Each undirected pair is written with the lower class first."""
    graph = _make_planted(helps, seed)
    order = np.argsort(graph.codes[graph.edges], axis=1, kind="stable")
    return graph.replace(edges=np.take_along_axis(graph.edges, order, axis=1))


def _make_directed(helps: bool, seed: int) -> Graph:
    """The edges are noise. If they help, it is because most run from the lower class."""
    graph = _make_planted(False, seed)
    is_sorted = helps & (_make_rng(seed).random((len(graph.edges), 1)) < 0.6)
    edges = np.where(is_sorted, _make_sorted_pairs(False, seed).edges, graph.edges)
    return graph.replace(edges=edges, directed=True)


TRAPS: dict[str, Callable[[bool, int], Graph]] = {
    "none": _make_planted,
    "rare classes": _make_rare_classes,
    "weights": _make_weighted,
    "groups": partial(_make_teams, groups=TEAMS),
    "time": partial(_make_teams, times=MONTHS),
    "split by time": partial(_make_teams, splits=[Split(MONTHS < 15, None, MONTHS >= 15)]),
    "duplicates": _make_duplicated,
    "sorted pairs": _make_sorted_pairs,
    "direction": _make_directed,
}

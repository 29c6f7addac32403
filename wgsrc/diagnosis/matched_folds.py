"""Folds whose test nodes have the degrees, and the labels nearby, of given target nodes.

Only the targets' positions in the graph are read, and never their labels.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wgsrc.diagnosis.communities import LARGE_SHARE, SMALL_SHARE, detect_communities
from wgsrc.diagnosis.folds import (
    N_SPLITS,
    CrossValidationPlan,
    Fold,
    compute_strata,
    make_grouped_plan,
)
from wgsrc.graph import Graph
from wgsrc.method.operators import row_operator
from wgsrc.shift import REGIMES, assign_regimes, subsample_edges

# A convention: a smaller relative difference in degree or label proximity is ignored.
TOLERANCE = 0.1


def match_plan(
    plan: CrossValidationPlan,
    graph: Graph,
    targets: np.ndarray,
    duplicate_ids: np.ndarray,
    seed: int,
) -> CrossValidationPlan:
    """`plan` with test nodes that are connected as `targets` are; `plan` itself if they are.

    Groups and times fix how far labels are from a test node, so there only degrees are matched.
    """
    if not len(targets):
        return plan
    rng = np.random.default_rng(seed)
    if plan.kind == "random":
        plan = _match_label_proximity(plan, graph, targets, duplicate_ids, seed)
    # Late nodes have had less time to gain edges, which the last temporal fold already reflects.
    reference = np.flatnonzero(graph.is_labelled) if graph.times is None else plan.folds[-1].test
    regimes = assign_regimes(graph, np.setdiff1d(reference, targets), targets)
    target_retention = np.array([regime.edge_retention for regime in REGIMES])[regimes]
    if target_retention.mean() > 1 - TOLERANCE:
        return plan
    # The regimes' rates are coarse, so they are rescaled to the ratio of winsorised mean degrees.
    target_degree, reference_degree = (
        degrees.clip(max=np.quantile(degrees, 0.95)).mean()
        for degrees in (graph.degree[targets], graph.degree[reference])
    )
    target_retention *= target_degree / max(target_retention.mean() * reference_degree, 1e-9)
    folds = []
    for fold in plan.folds:
        retention = np.ones(graph.n_nodes)
        retention[fold.test] = rng.choice(target_retention, len(fold.test))
        folds.append(fold._replace(graph=subsample_edges(fold.graph, retention, rng)))
    return plan._replace(folds=folds, kind="matched" if plan.kind == "random" else plan.kind)


def make_component_plan(
    graph: Graph, duplicate_ids: np.ndarray, seed: int
) -> CrossValidationPlan | None:
    """Folds that hold out connected components, or None unless small ones hold many labels."""
    components = _find_components(graph, duplicate_ids)
    sizes = np.bincount(components, graph.is_labelled)
    is_small = sizes <= sizes.sum() / N_SPLITS
    small_sizes = sizes[is_small & (sizes > 1)]
    if len(small_sizes) <= N_SPLITS or small_sizes.sum() < sizes.sum() / 4:
        return None
    groups = np.where(is_small[components], components, -1)
    plan = make_grouped_plan("components", graph, groups, duplicate_ids, seed)
    return plan if _is_trainable(plan) else None


def _match_label_proximity(
    plan: CrossValidationPlan,
    graph: Graph,
    targets: np.ndarray,
    duplicate_ids: np.ndarray,
    seed: int,
) -> CrossValidationPlan:
    """Hold out whole communities. If labels stay too near, use none for some of the test nodes."""
    random_plan = plan
    rng = np.random.default_rng(seed)
    partitions = _iterate_partitions(graph, duplicate_ids, seed)
    excess = _measure_excess_proximity(plan, graph.adjacency, targets)
    while excess and (groups := next(partitions, None)) is not None:
        candidate = make_grouped_plan("matched", graph, groups, duplicate_ids, seed)
        candidate_excess = _measure_excess_proximity(candidate, graph.adjacency, targets)
        if _is_trainable(candidate) and candidate_excess < excess / 2:
            plan, excess = candidate, candidate_excess
    if excess:
        folds = []
        for fold in plan.folds:
            is_distant = rng.random(len(fold.test)) < excess
            folds.append(fold._replace(test=fold.test[~is_distant]))
            folds.append(fold._replace(test=fold.test[is_distant], reaches_labels=False))
        return plan._replace(kind="matched", folds=[fold for fold in folds if len(fold.test)])
    if plan is random_plan:
        return plan

    # Some targets may have labels close by, so only a fraction of the communities stays whole. A
    # label in the same clique is the most informative, so such edges must match separately too.
    cliques = detect_communities(graph.adjacency, duplicate_ids, SMALL_SHARE, seed, n_levels=1)
    clique_graph = graph.select_edges(np.ptp(cliques[graph.edges], axis=1) == 0)
    fractions = []
    for adjacency in (graph.adjacency, clique_graph.adjacency):
        held_out, target = _measure_proximity(random_plan.folds[0], adjacency, targets)
        grouped, _ = _measure_proximity(plan.folds[0], adjacency, targets)
        fractions.append((held_out.mean() - target.mean()) / (held_out.mean() - grouped.mean()))
    groups = plan.cluster_ids
    is_whole = rng.random(groups.max() + 1)[groups] < max(fractions)
    groups = np.where(is_whole, groups, groups.max() + 1 + duplicate_ids)
    return make_grouped_plan("matched", graph, groups, duplicate_ids, seed)


def _iterate_partitions(graph: Graph, duplicate_ids: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    yield detect_communities(graph.adjacency, duplicate_ids, SMALL_SHARE, seed)
    yield _find_components(graph, duplicate_ids)
    yield detect_communities(graph.adjacency, duplicate_ids, LARGE_SHARE, seed)


def _measure_proximity(
    fold: Fold, adjacency: sparse.csr_array, targets: np.ndarray
) -> list[np.ndarray]:
    """The training nodes that a two-step random walk visits, from test nodes and from `targets`.

    This does not depend on the degree. Isolated nodes are left to the matching of degrees.
    """
    is_train = np.zeros(adjacency.shape[0])
    is_train[np.setdiff1d(fold.train, targets)] = 1
    transition = row_operator(adjacency)
    visits = transition @ (is_train + transition @ is_train)
    has_edges = np.diff(adjacency.indptr) > 0
    parts = [visits[rows[has_edges[rows]]] for rows in (fold.test, targets)]
    return [part if len(part) else np.full(1, np.nan) for part in parts]


def _measure_excess_proximity(
    plan: CrossValidationPlan, adjacency: sparse.csr_array, targets: np.ndarray
) -> float:
    """The fraction of the test nodes' proximity that `targets` lack; 0 within three s.e."""
    held_out, target = _measure_proximity(plan.folds[0], adjacency, targets)
    standard_error = held_out.std() * np.sqrt(1 / len(held_out) + 1 / len(target))
    is_nearer = held_out.mean() > (1 + TOLERANCE) * target.mean() + 3 * standard_error
    return float(1 - target.mean() / held_out.mean()) if is_nearer else 0.0


def _find_components(graph: Graph, duplicate_ids: np.ndarray) -> np.ndarray:
    """Connected components, with duplicates counted as linked."""
    _, first_rows = np.unique(duplicate_ids, return_index=True)
    to_duplicates = sparse.eye_array(graph.n_nodes, format="csr")[first_rows[duplicate_ids]]
    return connected_components(graph.adjacency + to_duplicates, directed=False)[1]


def _is_trainable(plan: CrossValidationPlan) -> bool:
    """Whether each fold has test nodes, and trains on the classes of three quarters of them."""
    strata = compute_strata(plan.folds[0].graph)
    for fold in plan.folds:
        train_counts = np.bincount(strata[fold.train], minlength=strata.max() + 1)
        test_counts = np.bincount(strata[fold.test], minlength=strata.max() + 1)
        if test_counts[train_counts < test_counts / 4].sum() >= len(fold.test) / 4:
            return False
    return True

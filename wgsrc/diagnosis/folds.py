"""Cross-validation plans: repeated stratified group k-fold, and forward chaining in time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wgsrc.diagnosis.communities import LARGE_SHARE, detect_communities
from wgsrc.graph import Graph
from wgsrc.model_selection import assign_folds, encode_groups

# Resource limits: small label sets are cross-validated repeatedly, up to this many predictions.
N_SPLITS = 3
MAX_REPEATS = 4
PREDICTION_BUDGET = 750
# Conventions: the quantile bins that stratify a numeric target, and the fractions of the labels on
# which the temporal folds train.
N_TARGET_BINS = 4
TRAIN_FRACTIONS = (0.4, 0.6, 0.8)
# Conventions. Errors are autocorrelated in time, so times are binned into a few long periods.
MIN_PERIODS = 5
MAX_PERIODS = 10


class Fold(NamedTuple):
    """Training and test rows, and the graph that the model may see.

    Without `reaches_labels`, the test nodes stand for nodes that have no labelled node nearby, so
    signals that come from labels or neighbour ids are not used.
    """

    graph: Graph
    train: np.ndarray
    test: np.ndarray
    reaches_labels: bool = True


class CrossValidationPlan(NamedTuple):
    """The folds of all repeats. Errors may be correlated among nodes that share a cluster id.

    `kind` is "random", "groups", "time", "time_and_groups", "components" or "matched".
    """

    kind: str
    folds: list[Fold]
    cluster_ids: np.ndarray
    n_repeats: int = 1


def compute_strata(graph: Graph) -> np.ndarray:
    """Each node's class code, or quantile bin of a numeric target; -1 if it is unlabelled."""
    if graph.task == "classification":
        return graph.codes
    bins = np.ceil(N_TARGET_BINS * pd.Series(graph.labels).rank(pct=True))
    return pd.factorize(bins, sort=True)[0]


def make_plan(graph: Graph, duplicate_ids: np.ndarray, seed: int) -> CrossValidationPlan:
    """Folds that respect the graph's `times` and `groups`. Duplicates never straddle a fold."""
    if graph.times is not None:
        return _make_temporal_plan(graph, duplicate_ids, seed)
    if graph.groups is None:
        return make_grouped_plan("random", graph, duplicate_ids, duplicate_ids, seed)
    groups = encode_groups(graph.groups)
    if np.ptp(groups[graph.is_labelled]) == 0:
        raise ValueError("Every labelled node is in the same group, so none can be held out.")
    return make_grouped_plan("groups", graph, groups, duplicate_ids, seed)


def make_grouped_plan(
    kind: str, graph: Graph, groups: np.ndarray, duplicate_ids: np.ndarray, seed: int
) -> CrossValidationPlan:
    """Repeated stratified group k-fold. Nodes of group -1 are in every training set."""
    rng = np.random.default_rng(seed)
    labelled = np.flatnonzero(graph.is_labelled)
    candidates = labelled[groups[labelled] >= 0]
    n_groups = len(np.unique(groups[candidates]))
    if n_groups < len(candidates):
        # The model's inner folds then hold out the same groups.
        graph = graph.replace(groups=groups)
    max_repeats = MAX_REPEATS if n_groups > N_SPLITS else 1
    n_repeats = int(np.clip(PREDICTION_BUDGET // len(candidates), 1, max_repeats))
    strata = compute_strata(graph)[candidates]
    folds = []
    for _ in range(n_repeats):
        fold_indices = assign_folds(strata, groups[candidates], N_SPLITS, rng)
        for fold_index in range(N_SPLITS):
            fold = Fold(graph, labelled, candidates[fold_indices == fold_index])
            folds.append(_purge_training_set(fold, duplicate_ids))
    return CrossValidationPlan(kind, folds, groups, n_repeats)


def _make_temporal_plan(graph: Graph, duplicate_ids: np.ndarray, seed: int) -> CrossValidationPlan:
    """Forward chaining: each fold predicts one period from the graph as it was by its end."""
    time_ranks, times = pd.factorize(graph.times, sort=True)
    dated = np.flatnonzero(graph.is_labelled & (time_ranks >= 0))
    ranks = time_ranks[dated]
    if len(np.unique(ranks)) < 2:
        raise ValueError("Predicting forward needs labelled nodes from two or more times.")
    starts = np.quantile(ranks, TRAIN_FRACTIONS, method="higher")
    starts = np.unique(starts.clip(np.unique(ranks)[1]))
    periods = np.searchsorted(starts, ranks, side="right")
    folds = []
    for period in range(1, len(starts) + 1):
        test = dated[periods == period]
        last_rank = time_ranks[test].max()
        is_future = (time_ranks[graph.edges] > last_rank).any(axis=1)
        if graph.edge_times is not None:
            is_future |= graph.edge_times > times[last_rank]
        fold = Fold(graph.select_edges(~is_future), dated[periods < period], test)
        folds.append(_purge_training_set(fold, duplicate_ids))
    if graph.groups is not None:
        groups = encode_groups(graph.groups)
        folds = [part for fold in folds for part in _separate_groups(fold, groups)]
        return CrossValidationPlan("time_and_groups", folds, groups)
    quantiles = np.arange(MAX_PERIODS) / MAX_PERIODS
    boundaries = np.unique(np.quantile(ranks[periods > 0], quantiles, method="lower"))
    cluster_ids = np.searchsorted(boundaries, time_ranks, side="right")
    if len(boundaries) < MIN_PERIODS:
        cluster_ids = detect_communities(graph.adjacency, duplicate_ids, LARGE_SHARE, seed)
    return CrossValidationPlan("time", folds, cluster_ids)


def _purge_training_set(fold: Fold, groups: np.ndarray) -> Fold:
    """The fold without the training nodes that share a group with a test node."""
    return fold._replace(train=fold.train[~np.isin(groups[fold.train], groups[fold.test])])


def _separate_groups(fold: Fold, groups: np.ndarray) -> list[Fold]:
    """The purged fold, split by group if purging it whole would remove half the training set."""
    purged = _purge_training_set(fold, groups)
    if len(purged.train) >= len(fold.train) / 2:
        return [purged]
    part_indices = encode_groups(groups[fold.test]) % N_SPLITS
    parts = [fold._replace(test=fold.test[part_indices == index]) for index in range(N_SPLITS)]
    return [_purge_training_set(part, groups) for part in parts]

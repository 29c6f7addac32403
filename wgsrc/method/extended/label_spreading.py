"""Correct and Smooth (Huang et al. 2021): labels and predictions spread over many hops."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.edge_types import EdgeFilter, EdgeType
from wgsrc.method.extended.ensemble import StackedEnsemble
from wgsrc.method.extended.features import sample_rows
from wgsrc.method.extended.neighbour_labels import LabelLearner
from wgsrc.method.extended.targets import FoldTargets
from wgsrc.runtime.threads import CHUNK_SIZE, split_into_chunks

# Tuned on validation nodes of WordNet, the counties and the benchmarks. With r the correlation of
# the labels across edges, an edge type weighs r^EDGE_POWER against the best type, and a node's own
# seed weighs SEED_WEIGHT (1 - r)². A spread probability p is read as log(p + LOG_OFFSET). The
# iteration reaches at most REACH / mean degree hops.
EDGE_POWER = 4
SEED_WEIGHT = 4.0
LOG_OFFSET = 0.03
REACH = 128
MIN_HOPS = 4
MAX_HOPS = 32
# Resource limit: the edges from which a correlation is estimated.
MAX_SAMPLED_EDGES = 10_000


class LabelSpreading(LabelLearner):
    """Harmonic interpolation between the visible labels, along the edge types that keep the label.

    Each unlabelled node takes the weighted mean of its neighbours' values and its own seed, which
    is the prediction of `feature_ensemble`. With `residuals`, the errors of that prediction are
    spread instead, from seeds of zero.
    """

    def __init__(
        self,
        correlations: tuple[tuple[EdgeFilter, float], ...],
        feature_ensemble: StackedEnsemble,
        residuals: bool,
    ) -> None:
        groups = frozenset().union(*(edge_filter.groups for edge_filter, _ in correlations))
        super().__init__("residuals spread" if residuals else "labels spread", groups, True)
        self.correlations = dict(correlations)
        self.feature_ensemble = feature_ensemble
        self.residuals = residuals

    def fit(self, context: GraphContext) -> np.ndarray:
        operator = self.build_operator(context)
        n_nodes = operator.shape[0]
        # Derived: after this many hops, 95% of random walks have been absorbed by a label.
        absorption_hops = 3 * n_nodes / len(context.targets.train_indices)
        n_hops = min(REACH * n_nodes / operator.nnz, absorption_hops)
        self.n_hops = np.clip(n_hops, MIN_HOPS, MAX_HOPS)
        return super().fit(context)

    def transform_fold(self, context: GraphContext, fold: int, rows: np.ndarray) -> np.ndarray:
        spread = context.memoise((self, "spread"), partial(self.spread, context))[rows]
        return spread * compute_log_secants(spread, context.targets.means[fold])

    def spread(self, context: GraphContext) -> np.ndarray:
        """Node by output: what its neighbours give each node, without the labels of its fold."""
        operator = self.build_operator(context)
        fold_index = context.targets.fold_index
        outputs = np.empty((len(fold_index), context.targets.n_outputs), np.float32)
        # Narrow products are slow, so several folds go side by side while they fit the cache.
        for folds in split_into_chunks(np.unique(fold_index), CHUNK_SIZE // outputs.size):
            starts = [self.initialise_values(context, fold) for fold in folds]
            values, is_free = map(np.hstack, zip(*starts, strict=True))
            residuals = operator @ values - operator.sum(axis=1)[:, None] * values
            values += solve_by_momentum(operator, residuals, is_free, self.n_hops)
            for fold, block in zip(folds, np.hsplit(values, len(folds)), strict=True):
                outputs[fold_index == fold] = operator[fold_index == fold] @ block
        return outputs

    def attribute_to_nodes(
        self, context: GraphContext, row: int, contrast_coef: np.ndarray
    ) -> np.ndarray:
        operator = self.build_operator(context)
        fold = context.targets.fold_index[row]
        values, is_free = self.initialise_values(context, fold)
        # The linear map of `spread`, transposed.
        weights = operator[[row]].toarray().T
        adjoint = solve_by_momentum(operator.T, weights, is_free[:, :1], self.n_hops)
        weights += operator.T @ adjoint - operator.sum(axis=1)[:, None] * adjoint
        parts = weights * values
        secants = compute_log_secants(parts.sum(axis=0), context.targets.means[fold])
        return np.asarray(parts @ (secants * contrast_coef))

    def build_operator(self, context: GraphContext) -> sparse.csr_array:
        """The weighted mean over neighbours. Each row's remainder to 1 is its seed's weight."""
        best = max(self.correlations.values())
        adjacency: Any = sum(
            (correlation / best) ** EDGE_POWER * context.signal_set.get_edge_type(each).adjacency
            for each, correlation in self.correlations.items()
        )
        totals = adjacency.sum(axis=1) + SEED_WEIGHT * (1 - best) ** 2
        adjacency.data /= np.repeat(totals, np.diff(adjacency.indptr))
        return adjacency

    def initialise_values(self, context: GraphContext, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Each node's centred label or seed, and 1s in the rows that have no label."""
        rows = np.arange(len(context.targets.fold_index))
        predict = partial(self.feature_ensemble.predict_all_folds, context, rows)
        predictions = context.memoise((self.feature_ensemble, "seeds"), predict)[:, fold]
        predictions = predictions - context.targets.means[fold]
        visible = context.get_visible(fold)
        values = np.where(visible[:, -1:], visible[:, :-1], predictions)
        if self.residuals:
            values -= predictions
        return values, np.broadcast_to(1 - visible[:, -1:], values.shape)


def solve_by_momentum(
    operator: Any, right_side: np.ndarray, is_free: np.ndarray, n_hops: float
) -> np.ndarray:
    """Approach x = is_free (operator x + right_side) by Richardson's second-order iteration.

    In 2.5 √n_hops steps, smooth errors decay as in `n_hops` plain steps, and the rest to 0.2%.
    """
    n_steps = int(min(n_hops, 2.5 * np.sqrt(n_hops)))
    relaxation = float(2 * n_hops / (n_hops + n_steps))
    step_sizes = relaxation * is_free
    previous = np.zeros_like(right_side)
    solution = is_free * right_side
    for _ in range(n_steps - 1):
        update = operator @ solution
        update += right_side
        update *= step_sizes
        previous *= 1 - relaxation
        update += previous
        previous, solution = solution, update
    return np.asarray(solution)


def compute_log_secants(spread: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Factors that take centred probabilities to the logit scale, and leave numbers as they are."""
    if len(mean) == 1:
        return np.ones_like(spread)
    # Momentum may overshoot a probability of 0.
    relative = np.maximum(spread, -mean) / (mean + LOG_OFFSET)
    relative[relative == 0] = 1e-9
    # The constant keeps the outputs near the size of the other learners'.
    return np.asarray(np.log1p(relative) / relative / (mean + LOG_OFFSET) / 3)


def estimate_correlations(
    edge_types: list[EdgeType], context: GraphContext
) -> tuple[tuple[EdgeFilter, float], ...]:
    """The finest undirected edge types along which labels are correlated, with the correlations."""
    undirected = [each for each in edge_types if each.filter.direction is None]
    correlations = (
        (each.filter, context.memoise(each, partial(estimate_correlation, each, context.targets)))
        for each in undirected[1:] or undirected
    )
    return tuple((edge_filter, value) for edge_filter, value in correlations if value)


def estimate_correlation(edge_type: EdgeType, targets: FoldTargets) -> float:
    """The targets' correlation across edges, or 0 unless it is two standard errors above 0."""
    rows = targets.train_indices
    edges = sparse.triu(edge_type.adjacency[rows][:, rows])
    sample = sample_rows(np.arange(edges.nnz), MAX_SAMPLED_EDGES)
    weights = edges.data[sample]
    first, second, others = (
        targets.get_values(rows[indices]) - targets.means[-1]
        for indices in (edges.row[sample], edges.col[sample], slice(MAX_SAMPLED_EDGES))
    )
    covariance = others.T @ others / len(others)
    total = weights @ np.vecdot(first, second)
    # The standard error of `total`, if labels were independent.
    if total <= 2 * np.linalg.norm(covariance) * np.linalg.norm(weights):
        return 0.0
    variances = (np.vecdot(first, first) + np.vecdot(second, second)) / 2
    # One more edge, of no correlation, keeps a few edges from giving exactly 1.
    return float(total / (weights @ variances + covariance.trace()))

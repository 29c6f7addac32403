"""Linear ridge regression on a wide signal, with a weight for each word or each neighbour's id."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from wgsrc.method.extended.base_learner import BaseLearner, multiply_all_folds
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.features import count_nonzero
from wgsrc.method.extended.signals import Signal
from wgsrc.method.extended.solvers import centre_by_fold, solve_sparse_ridge
from wgsrc.method.extended.targets import FoldTargets

# Resource limit: it trains on this many times as many rows as the kernel learners do.
ROWS_PER_FIT_ROW = 4
# Tuned on validation nodes of the benchmarks: added to each column's variance, in units of the
# mean variance, so that no rare word gets a high Fisher score.
VARIANCE_FLOOR = 0.3


class SparseRidge(BaseLearner):
    """Ridge regression on all of a signal's columns, with sparse rows kept sparse.

    With `fisher`, each column counts in the kernel by the root of its Fisher score (Eq. 3).
    """

    def __init__(self, signal: Signal, fisher: bool) -> None:
        super().__init__([signal])
        self.fisher = fisher

    def fit(self, context: GraphContext) -> np.ndarray:
        targets = context.targets
        rows = targets.train_indices[: ROWS_PER_FIT_ROW * len(context.fit_rows)]
        [signal] = self.get_signals(context)
        inputs = signal.get_rows(rows)
        # Only the columns that occur can get a weight, and on a large graph they are a minority.
        self.columns = np.flatnonzero(count_nonzero(inputs)) if inputs.size else np.arange(1)
        inputs = self.select_columns(inputs)
        scale = np.float32(1 / np.sqrt(max(row_norms(inputs, squared=True).mean(), 1e-8)))
        weights = compute_fisher_weights(inputs, rows, targets) if self.fisher else None
        self.coef = scale * solve_sparse_ridge(scale * inputs, rows, targets, weights)
        self.intercept = -np.tensordot(inputs.mean(axis=0), self.coef, 1)
        fold_index = targets.fold_index[context.meta_rows]
        return self.apply_coef(inputs[: len(fold_index)], fold_index)

    def transform(self, context: GraphContext, rows: np.ndarray) -> Any:
        [signal] = self.get_signals(context)
        return self.select_columns(signal.get_rows(rows))

    def select_columns(self, inputs: Any) -> Any:
        """The columns that have a weight."""
        return inputs if len(self.columns) == inputs.shape[1] else inputs[:, self.columns]

    def compute_multipliers(
        self, context: GraphContext, rows: np.ndarray, contrast_coef: np.ndarray
    ) -> dict[Hashable, np.ndarray]:
        [signal] = self.get_signals(context)
        multipliers = np.zeros((len(rows), signal.values.shape[1]), np.float32)
        multipliers[:, self.columns] = contrast_coef
        return {signal.key: multipliers}


def compute_fisher_weights(inputs: Any, rows: np.ndarray, targets: FoldTargets) -> np.ndarray:
    """Column by fold: the root of the share of variance that the targets explain, with mean 1."""
    train_mask = targets.get_train_mask(rows)
    class_sizes = (train_mask.T @ np.square(targets.get_values(rows))).clip(1)
    covariances = multiply_all_folds(inputs.T, centre_by_fold(rows, targets))
    between = (np.square(covariances) / class_sizes).sum(axis=2)
    squares = (inputs * inputs).T @ train_mask
    total = squares - np.square(inputs.T @ train_mask) / train_mask.sum(axis=0).clip(1)
    weights = np.sqrt(between / (total.clip(0) + VARIANCE_FLOOR * squares.mean(axis=0) + 1e-12))
    mean_weight = (weights * squares).sum(axis=0) / (squares.sum(axis=0) + 1e-12)
    return np.asarray(weights / (mean_weight + 1e-12), np.float32)

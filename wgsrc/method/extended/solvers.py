"""Ridge regression (Eq. 5) with an intercept, solved without each fold and on all folds at once."""

from typing import Any

import numpy as np
from scipy import linalg

from wgsrc.method.extended.base_learner import multiply_all_folds
from wgsrc.method.extended.targets import FoldTargets

# The grid of penalties, in units of the rows' total variance.
PENALTIES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300], np.float32)
# Resource limit: the rows on which leave-one-out errors are computed.
N_PENALTY_ROWS = 1000
# Tuned on validation nodes of the benchmarks: the conjugate solver's penalty is the number of
# labels over FULL_PENALTY_LABELS, from MIN_PENALTY to 1, and it stops early as follows.
FULL_PENALTY_LABELS = 1000
MIN_PENALTY = 0.1
MAX_ITER = 30
N_ITER_NO_CHANGE = 2
TOLERANCE = 0.01


def solve_ridge(
    inputs: np.ndarray, rows: np.ndarray, targets: FoldTargets, penalty: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients, input by fold by output, and intercepts. `inputs` belong to `rows`.

    Each fold's Gram matrix is the total less that fold's term, so the rows are read once. The
    default `penalty` is the one of `PENALTIES` with the least leave-one-out error.
    """
    mean = inputs.mean(axis=0, dtype=float).astype(np.float32)
    values = targets.get_values(rows)
    values -= values.mean(axis=0)
    masks = [targets.fold_index[rows] == fold for fold in range(targets.n_folds + 1)]
    folds = [(inputs[mask], values[mask]) for mask in masks]
    for x, _ in folds:
        x -= mean
    grams = [x.T @ x for x, _ in folds]
    products = [x.T @ y for x, y in folds]
    gram = np.sum(grams, axis=0)
    product = np.sum(products, axis=0)
    coef = np.zeros((len(gram), len(folds), targets.n_outputs), np.float32)
    if gram.trace() < 1e-6 * len(rows):
        return coef, coef[0]

    if penalty is None:
        penalty = select_penalty(gram, product, inputs[:N_PENALTY_ROWS] - mean, values)
    else:
        penalty *= gram.trace() / len(rows)
    gram.flat[:: len(gram) + 1] += penalty
    for fold, (x, y) in enumerate(folds):
        # Without the fold, the rows are no longer centred.
        total = x.sum(axis=0)
        shift = total / max(1, len(rows) - len(x))
        system = gram - grams[fold]
        system -= np.outer(shift, total)
        factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        right_side = product - products[fold] - np.outer(shift, y.sum(axis=0))
        coef[:, fold] = linalg.cho_solve(factor, right_side, check_finite=False)
    return coef, -np.tensordot(mean, coef, 1)


def select_penalty(
    gram: np.ndarray, product: np.ndarray, inputs: np.ndarray, values: np.ndarray
) -> float:
    """The penalty with the least leave-one-out error in `inputs`, which are the first rows."""
    eigenvalues, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    # The floor outweighs the rounding error of single precision.
    penalties = np.maximum(PENALTIES * gram.trace() / len(values), 1e-5 * eigenvalues[-1])
    rotated = inputs @ vectors
    shrinkage = 1 / (eigenvalues.clip(0)[:, None] + penalties)
    # Input by penalty by output.
    solutions = shrinkage[:, :, None] * (vectors.T @ product)[:, None]
    residuals = values[: len(inputs), None] - multiply_all_folds(rotated, solutions)
    leverage = np.square(rotated) @ shrinkage + 1 / len(values)
    errors = np.vecdot(residuals, residuals) / np.square((1 - leverage).clip(1e-4))
    return float(penalties[errors.sum(axis=0).argmin()])


def solve_sparse_ridge(
    inputs: Any, rows: np.ndarray, targets: FoldTargets, column_weights: np.ndarray | None
) -> np.ndarray:
    """Coefficients for wide `inputs`, by conjugate gradients on the dual problem.

    The kernel X Xᵀ is never formed. The number of steps acts as a penalty, and is the one with the
    least out-of-fold error. `column_weights`, input by fold, scale the kernel's columns.
    """
    train_mask = targets.get_train_mask(rows)[:, :, None]
    n_train = train_mask.sum(axis=0).clip(1)
    residual = centre_by_fold(rows, targets)
    penalty = min(max(len(rows) / FULL_PENALTY_LABELS, MIN_PENALTY), 1.0)
    out_of_fold = (np.arange(len(rows)), targets.fold_index[rows])

    coef = best_coef = np.zeros((inputs.shape[1], *residual.shape[1:]), np.float32)
    direction = residual.copy()
    squared_norm = dot_by_fold(residual, residual)
    errors = residual[:, -1].copy()
    best_error = np.square(errors).sum()
    n_worse = 0
    for iteration in range(MAX_ITER):
        coef_direction = (direction.reshape(len(rows), -1).T @ inputs).T.reshape(coef.shape)
        if column_weights is not None:
            coef_direction *= column_weights[..., None]
        outputs = multiply_all_folds(inputs, coef_direction)
        outputs -= dot_by_fold(outputs, train_mask) / n_train
        held_out = outputs[out_of_fold]
        outputs *= train_mask
        outputs += penalty * direction
        step = squared_norm / (dot_by_fold(direction, outputs) + 1e-20)
        coef = coef + step * coef_direction
        errors -= step[out_of_fold[1]] * held_out
        error = np.square(errors).sum()
        n_worse = 0 if error < (1 - TOLERANCE) * best_error else n_worse + 1
        # The first step is kept in any case: it is the classes' mean rows, however scaled.
        if error < best_error or not iteration:
            best_coef = coef
            best_error = error
        if n_worse == N_ITER_NO_CHANGE:
            break
        residual -= step * outputs
        previous_norm = squared_norm
        squared_norm = dot_by_fold(residual, residual)
        direction *= squared_norm / (previous_norm + 1e-20)
        direction += residual
    return best_coef


def centre_by_fold(rows: np.ndarray, targets: FoldTargets) -> np.ndarray:
    """Row by fold by output: the targets less their mean outside the fold, and 0 within it."""
    train_mask = targets.get_train_mask(rows)
    values = targets.get_values(rows)
    means = (train_mask.T @ values) / train_mask.sum(axis=0).clip(1)[:, None]
    return np.asarray(train_mask[:, :, None] * (values[:, None] - means))


def dot_by_fold(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Fold by output: inner products along the rows."""
    return np.asarray(np.einsum("nfc,nfc->fc", first, np.broadcast_to(second, first.shape)))

"""The meta-learner: a generalised linear model on the base learners' out-of-fold outputs."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from wgsrc.method.extended.matrix_scaling import compute_log_loss, fit_matrix_scaling

# Tuned on validation nodes of the benchmarks. Ridge penalties: a learner may get a negative weight,
# but only on strong evidence. It is pruned if it lowers the loss by less than both minima.
WEIGHT_PENALTY = 0.3
NEGATIVE_PENALTY = 10.0
INTERCEPT_PENALTY = 1.0
MIN_LOSS_REDUCTION = 0.1
MIN_RELATIVE_LOSS_REDUCTION = 0.0005
# Newton's method stops when a step would lower the summed loss by less than TOLERANCE.
MAX_ITER = 20
TOLERANCE = 0.05


class MetaLearner(NamedTuple):
    """Scores Σ_l outputs[l] @ coef[l] + intercept: logits, or the standardised target."""

    #: For each base learner in use, output by output.
    coef: dict[Any, np.ndarray]
    intercept: np.ndarray


def invert_link(scores: np.ndarray, axis: int) -> np.ndarray:
    """Probabilities from logits. A single output is a regression, whose link is the identity."""
    return np.asarray(special.softmax(scores, axis=axis)) if scores.shape[axis] > 1 else scores


def apply_link(means: np.ndarray) -> np.ndarray:
    """The scores that predict this mean target."""
    return np.log(means.clip(1e-9)) if len(means) > 1 else means


def fit_meta_learner(
    outputs_by_learner: dict[Any, np.ndarray], values: np.ndarray, mean: np.ndarray, scale: bool
) -> MetaLearner:
    """A weight for each learner and, with `scale`, a matrix. The arrays are row by output.

    The rows may favour rare classes, so the intercept is corrected to the population's `mean`.
    """
    # With rows last, sums over classes are fast.
    values = np.ascontiguousarray(values.T)
    outputs = np.empty((len(outputs_by_learner), *values.shape), np.float32)
    for transposed, output in zip(outputs, outputs_by_learner.values(), strict=True):
        transposed[:] = output.T
    offset = apply_link(values.mean(axis=1))
    weights, intercept = np.split(fit_weights(outputs, values, offset), [len(outputs)])
    used = np.flatnonzero(weights)
    weights = weights[used, None, None].astype(np.float32)
    matrices, shift = np.eye(len(values), dtype=np.float32), np.zeros(len(values))
    if scale:
        matrices, shift = fit_matrix_scaling(weights * outputs[used], intercept + offset, values)
    learners = list(outputs_by_learner)
    coef = {learners[index]: matrix for index, matrix in zip(used, weights * matrices, strict=True)}
    return MetaLearner(coef, intercept + shift + apply_link(mean))


def fit_weights(outputs: np.ndarray, values: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The learners' weights, then the intercepts, by Newton's method on the penalised loss."""
    n_learners = len(outputs)

    def evaluate(parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        weights, intercept = np.split(parameters.astype(np.float32), [n_learners])
        scores = np.tensordot(weights, outputs, 1) + (intercept + offset)[:, None]
        loss, predictions = compute_loss(scores, values)
        penalties = np.where(parameters < 0, NEGATIVE_PENALTY, WEIGHT_PENALTY)
        penalties[n_learners:] = INTERCEPT_PENALTY
        return loss + penalties @ parameters**2 / 2, predictions, penalties

    parameters = np.zeros(n_learners + len(values))
    loss, predictions, penalties = evaluate(parameters)
    for _ in range(MAX_ITER):
        gradient, hessian = compute_derivatives(outputs, values, predictions)
        gradient += penalties * parameters
        # The second term outweighs the rounding error of single precision.
        covariance = linalg.inv(hessian + np.diag(penalties + 1e-5 * hessian.diagonal()))
        step = -covariance @ gradient
        while -gradient @ step > TOLERANCE and (trial := evaluate(parameters + step))[0] > loss:
            step /= 2
        if -gradient @ step <= TOLERANCE:
            break
        parameters += step
        loss, predictions, penalties = trial
    min_cost = MIN_LOSS_REDUCTION + MIN_RELATIVE_LOSS_REDUCTION * loss
    return prune_weights(parameters, covariance, n_learners, min_cost)


def prune_weights(
    parameters: np.ndarray, covariance: np.ndarray, n_learners: int, min_cost: float
) -> np.ndarray:
    """Backward elimination on a quadratic approximation of the loss, so that fewer learners run."""
    remaining = list(range(n_learners))
    while remaining:
        costs = parameters[remaining] ** 2 / covariance.diagonal()[remaining] / 2
        if costs.min() >= min_cost:
            break
        index = remaining.pop(costs.argmin())
        regression = covariance[index] / covariance[index, index]
        parameters = parameters - parameters[index] * regression
        covariance = covariance - np.outer(covariance[index], regression)
        parameters[np.setdiff1d(range(n_learners), remaining)] = 0
    return parameters


def compute_loss(scores: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed log loss or half the squared error, and the predictions."""
    if len(scores) == 1:
        return float(np.square(scores - values).sum(dtype=float) / 2), scores
    return compute_log_loss(scores, values)


def compute_derivatives(
    outputs: np.ndarray, values: np.ndarray, predictions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and Hessian of `compute_loss` in the weights and intercepts."""
    n_learners, n_outputs, n_rows = outputs.shape
    shape = (n_learners, values.size)
    errors = predictions - values
    gradient = np.r_[outputs.reshape(shape) @ errors.ravel(), errors.sum(axis=1)]
    if n_outputs == 1:
        design = np.vstack([outputs[:, 0], np.ones(n_rows)])
        return gradient.astype(float), design @ design.T
    deviations = outputs - np.einsum("lcn,cn->ln", outputs, predictions)[:, None]
    across = np.einsum("lcn,cn->lc", deviations, predictions)
    deviations *= np.sqrt(predictions)
    among_learners = deviations.reshape(shape) @ deviations.reshape(shape).T
    among_classes = np.diag(predictions.sum(axis=1)) - predictions @ predictions.T
    hessian = np.block([[among_learners, across], [across.T, among_classes]])
    return gradient.astype(float), hessian.astype(float)

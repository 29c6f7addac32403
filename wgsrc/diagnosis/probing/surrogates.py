"""Surrogate models of a black box: a kernel ridge regression for each signal, and their stack."""

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.special import entr, log_softmax, softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

# A wide range, within which leave-one-out error chooses.
ALPHAS = np.logspace(-2.5, 3, 12)
# Derived from float32's precision: the logarithm of a smaller probability is mostly rounding error.
MIN_PROBABILITY = 1e-6
# Tuned on planted models: it keeps a stack of many surrogates stable on a few dozen nodes.
STACKING_ALPHA = 0.3
# Resource limits.
N_FOLDS = 5
MAX_LSQR_ITERATIONS = 30


def fit_kernel_surrogates(
    gram: np.ndarray, train_targets: np.ndarray, outputs: np.ndarray
) -> list[np.ndarray]:
    """Leave-one-out predictions of the probed nodes' class scores, from one signal's Gram matrix.

    `gram` covers the training nodes, whose one-hot labels are `train_targets`, and then the probed
    nodes, whose probabilities are `outputs`. There are two surrogates: of the logits, in which a
    network is close to linear, and of the probabilities, which suit forests and neighbour counts.
    """
    # A linear kernel plus a Gaussian one, since a black box need not be linear.
    kernel = _standardise_kernel(gram.astype(np.float32))
    half_norms = kernel.diagonal() / 2
    kernel += np.exp(kernel - half_norms - half_norms[:, None])
    # A few outputs cannot determine thousands of weights. But a model that reads this signal
    # learnt them from the training labels, so a ridge fit to those is a good prior.
    n_train = len(train_targets)
    regularised = linalg.cho_factor(kernel[:n_train, :n_train] + np.eye(n_train))
    dual_coef = linalg.cho_solve(regularised, _centre(train_targets))
    prior = kernel[n_train:, :n_train] @ dual_coef.astype(np.float32)
    kernel = _standardise_kernel(kernel[n_train:, n_train:]) + _standardise_kernel(prior @ prior.T)
    values, vectors = linalg.eigh(kernel, driver="evd")
    targets = [_compute_logits(outputs), _standardise(outputs)]
    return [_predict_leave_one_out(values.clip(0), vectors.astype(float), y) for y in targets]


def fit_sparse_surrogate(
    signal: sparse.csr_array, train: np.ndarray, outputs: np.ndarray, probed: np.ndarray
) -> np.ndarray:
    """The probed nodes' class scores, by sparse ridge on the `outputs` of the `train` nodes."""
    ridge = Ridge(solver="lsqr", max_iter=MAX_LSQR_ITERATIONS)
    return ridge.fit(signal[train], _compute_logits(outputs)).predict(signal[probed])


def stack_surrogates(surrogates: list[np.ndarray], outputs: np.ndarray) -> np.ndarray:
    """Out-of-fold probabilities from a softmax of a non-negative weighted sum of `surrogates`.

    The rows must be in random order.
    """
    # Surrogate by class by node: reductions over a few classes are far faster in this layout.
    scores = np.reshape(surrogates, (-1, *outputs.shape)).mT
    logits = []
    for train, test in KFold(N_FOLDS).split(outputs):
        weights, intercepts = _fit_stack(scores.take(train, axis=2), outputs.T.take(train, axis=1))
        logits.append(np.tensordot(weights, scores[:, :, test], 1).T + intercepts)
    return softmax(np.vstack(logits), axis=1)


def _centre(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=0, dtype=float).astype(values.dtype)


def _standardise(scores: np.ndarray) -> np.ndarray:
    """Each class's scores get mean 0, and all of them together variance 1."""
    return _centre(scores) / max(_centre(scores).std(), 1e-12)


def _standardise_kernel(kernel: np.ndarray) -> np.ndarray:
    """The kernel of the same rows, centred and scaled to a mean squared norm of 1."""
    centred = _centre(_centre(kernel).T).T
    variance = centred.diagonal().mean()
    # What is left of a constant signal is rounding error.
    return centred * (1 / variance if variance > 1e-4 * kernel.diagonal().mean() else 0)


def _compute_logits(outputs: np.ndarray) -> np.ndarray:
    return _standardise(_centre(np.log(outputs + MIN_PROBABILITY).T).T)


def _predict_leave_one_out(values: np.ndarray, vectors: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Ridge's prediction of each row from all others, at the best α, from a kernel's spectrum."""
    shrinkage = ALPHAS / (values[:, None] + ALPHAS)
    in_sample = np.tensordot(vectors, shrinkage[:, :, None] * (vectors.T @ y)[:, None], 1)
    # The mean was fitted too, which adds 1/n to each row's leverage.
    one_minus_leverage = vectors**2 @ shrinkage - 1 / len(y)
    residuals = in_sample / one_minus_leverage.clip(1e-9)[:, :, None]
    return y - residuals[:, np.square(residuals).sum(axis=(0, 2)).argmin()]


def _fit_stack(scores: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """A weight for each surrogate and an intercept for each class, by minimum cross-entropy."""
    n_surrogates, n_classes, _ = scores.shape
    # Measured from its minimum, in units of the targets' variation, the loss suits the optimiser's
    # tolerance even where a model's probabilities barely differ.
    min_loss = entr(targets).sum()
    variation = max(targets.var(axis=1).sum() * targets.shape[1], 1e-12)

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = np.split(parameters, [n_surrogates])
        logits = np.tensordot(weights, scores, 1) + intercepts[:, None]
        log_probabilities = log_softmax(logits, axis=0)
        errors = np.exp(log_probabilities) - targets
        loss = STACKING_ALPHA * weights @ weights / 2 - np.vdot(targets, log_probabilities)
        weight_gradient = STACKING_ALPHA * weights + np.tensordot(scores, errors)
        gradient = np.append(weight_gradient, errors.sum(axis=1))
        return (loss - min_loss) / variation, gradient / variation

    # A negative weight would recover a node's own output from the mean that leaves it out.
    bounds = [(0, None)] * n_surrogates + [(None, None)] * n_classes
    start = np.append(np.zeros(n_surrogates), np.log(targets.mean(axis=1) + MIN_PROBABILITY))
    result = optimize.minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-6)
    return np.split(result.x, [n_surrogates])

"""Matrix scaling (Guo et al. 2017): what a learner's output for one class says of the others.

Where classes are ordered, or a learner confuses two of them, one output is evidence on both.
"""

import numpy as np
import scipy

# Tuned on validation nodes of the benchmarks. Stopping the solver early is part of the penalty.
PENALTY = 10.0
MAX_ITER = 15
# Resource limit.
MAX_PARAMETERS = 10_000


def fit_matrix_scaling(
    outputs: np.ndarray, intercept: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices M_l near the identity, and a shift b, for logits Σ_l outputs[l] M_l + intercept + b.

    `outputs` are weighted and out of fold, learner by class by row. `values` are one-hot.
    """
    n_learners, n_classes, n_rows = outputs.shape
    identities = np.tile(np.eye(n_classes, dtype=np.float32), (n_learners, 1, 1))
    # With two classes, a learner's weight already says all that a matrix could.
    if n_classes <= 2 or not 0 < identities.size <= MAX_PARAMETERS:
        return identities, np.zeros(n_classes)

    inputs = outputs.reshape(-1, n_rows)
    means = inputs.mean(axis=1)
    inputs = np.vstack([inputs - means[:, None], np.ones((1, n_rows), np.float32)])
    logits = outputs.sum(axis=0) + intercept.astype(np.float32)[:, None]

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coef = parameters.reshape(n_classes, -1).astype(np.float32)
        loss, probabilities = compute_log_loss(logits + coef @ inputs, values)
        gradient = (probabilities - values) @ inputs.T + PENALTY * coef
        return loss + PENALTY * parameters @ parameters / 2, gradient.ravel()

    start = np.zeros(n_classes * len(inputs))
    options = {"maxiter": MAX_ITER}
    result = scipy.optimize.minimize(
        compute_loss, start, method="L-BFGS-B", jac=True, options=options
    )
    coef = result.x.reshape(n_classes, -1).astype(np.float32)
    matrices = coef[:, :-1]
    return identities + matrices.T.reshape(identities.shape), coef[:, -1] - matrices @ means


def compute_log_loss(scores: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The summed cross-entropy of these logits, class by row, and the probabilities."""
    scores = scores - scores.max(axis=0)
    odds = np.exp(scores.clip(-30))
    totals = odds.sum(axis=0)
    loss = np.log(totals).sum(dtype=float) - (values * scores).sum(dtype=float)
    return float(loss), odds / totals

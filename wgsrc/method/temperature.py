"""Temperature scaling: one number that turns a classifier's scores into probabilities."""

import numpy as np
import scipy
from scipy.special import log_softmax

# A bound for the optimiser: the largest ratio between the temperature and the range of the scores.
MAX_FACTOR = 1e4


def fit_temperature(scores: np.ndarray, y: np.ndarray) -> float:
    """The T > 0 at which softmax(scores / T) best predicts `y`, each node's true column.

    The targets allow for one error more than was seen, as in Laplace's rule of succession, so a
    few nodes that are all predicted correctly do not give certainty.

    >>> import numpy as np
    >>> from wgsrc.method.temperature import fit_temperature
    >>> round(fit_temperature(np.array([[1.0, 0.0]] * 8), np.zeros(8, int)), 2)  # 9 to 1
    0.46
    """
    n_nodes, n_classes = scores.shape
    if not n_nodes:
        return 1.0
    smoothing = 1 / (n_nodes + 2)
    targets = np.full(scores.shape, smoothing / (n_classes - 1))
    targets[np.arange(n_nodes), y] = 1 - smoothing
    spread = np.ptp(scores, axis=1).mean() or 1.0

    def compute_cross_entropy(log_temperature: float) -> float:
        return float(-np.sum(targets * log_softmax(scores / np.exp(log_temperature), axis=1)))

    bounds = np.log([spread / MAX_FACTOR, spread * MAX_FACTOR])
    return float(np.exp(scipy.optimize.minimize_scalar(compute_cross_entropy, bounds=bounds).x))

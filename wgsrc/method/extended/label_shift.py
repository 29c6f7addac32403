"""Label-shift correction: class priors for when the labelled nodes are not a fair sample."""

import numpy as np
from scipy import linalg, special

# Resource limits: steps of expectation maximisation, and feature columns in the test of fit.
N_EM_STEPS = 20
N_TESTED_COLUMNS = 16
# Conventional significance levels of the three tests.
BALANCE_LEVEL = 0.01
SHIFT_LEVEL = 0.05
MISFIT_LEVEL = 0.001


def estimate_prior(probabilities: np.ndarray, train_prior: np.ndarray) -> np.ndarray:
    """The class shares among the rows of `probabilities` (Saerens et al. 2002).

    >>> import numpy as np
    >>> from wgsrc.method.extended.label_shift import estimate_prior
    >>> estimate_prior(np.eye(2)[[0, 0, 0, 1]], np.array([0.5, 0.5]))
    array([0.75, 0.25])
    """
    likelihoods = probabilities / train_prior
    prior = train_prior
    for _ in range(N_EM_STEPS):
        prior = prior * np.mean(likelihoods / (likelihoods @ prior)[:, None], axis=0)
    return prior


def is_balanced_by_design(class_sizes: np.ndarray) -> bool:
    """Whether the classes are closer in size than random sampling makes them, as at 20 each."""
    statistic = len(class_sizes) * class_sizes.var() / class_sizes.mean()
    return bool(special.chdtr(len(class_sizes) - 1, statistic) < BALANCE_LEVEL)


def is_prior_different(probabilities: np.ndarray, prior_ratio: np.ndarray, n_train: int) -> bool:
    """A likelihood-ratio test of the estimated prior against the training prior."""
    effective_size = 1 / (1 / n_train + 1 / len(probabilities))
    statistic = 2 * effective_size * np.log(probabilities @ prior_ratio).mean()
    return bool(special.chdtrc(len(prior_ratio) - 1, statistic) < SHIFT_LEVEL)


def is_mixture_of_classes(
    train_features: np.ndarray, one_hot: np.ndarray, features: np.ndarray, prior: np.ndarray
) -> bool:
    """Hotelling's test that the mean of `features` is the `prior`'s mixture of the class means.

    Label shift implies that. Covariate shift does not, and the estimated prior is then wrong.
    """
    train_features = train_features[:, :N_TESTED_COLUMNS]
    features = features[:, :N_TESTED_COLUMNS]
    class_sizes = one_hot.sum(axis=0).clip(1)
    class_means = one_hot.T @ train_features / class_sizes[:, None]
    residual = features.mean(axis=0) - prior @ class_means
    covariance = np.atleast_2d(np.cov(features, rowvar=False)) / len(features)
    within = train_features - one_hot @ class_means
    weighted = within * (one_hot @ (prior / class_sizes))[:, None]
    covariance += weighted.T @ weighted
    statistic = residual @ linalg.pinvh(covariance) @ residual
    return bool(special.chdtrc(len(residual), statistic) > MISFIT_LEVEL)

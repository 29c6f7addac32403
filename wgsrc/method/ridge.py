"""Closed-form ridge regression on one-hot labels (Eq. 5)."""

import numpy as np
from scipy.linalg import lapack


def ridge_scores(f: np.ndarray, train: np.ndarray, one_hot: np.ndarray, alpha: float) -> np.ndarray:
    """Eq. 5: Z = F F_trᵀ (F_tr F_trᵀ + αI)⁻¹ Y, node by class."""
    f_train = f[train]
    return f @ f_train.T @ ridge_solve(f_train @ f_train.T, one_hot, alpha)


def ridge_solve(gram: np.ndarray, right_side: np.ndarray, alpha: float) -> np.ndarray:
    """Eq. 5: (gram + αI)⁻¹ right_side.

    With F Fᵀ and Y this is β, a weight for each training node. With FᵀF and FᵀY it is Fᵀβ, a
    weight for each coordinate. The scores are equal, so the search takes the smaller matrix.

    >>> import numpy as np
    >>> from wgsrc.method.ridge import ridge_solve
    >>> ridge_solve(np.eye(2), np.eye(2), alpha=1.0).round(6)
    array([[0.5, 0. ],
           [0. , 0.5]])
    """
    shifted = np.array(gram, dtype=float, order="C")
    shifted.flat[:: len(shifted) + 1] += alpha
    # NumPy's factorisation lets other threads run, and SciPy's does not. The transposes change
    # nothing but the layout, to the one that LAPACK reads.
    lower = np.linalg.cholesky(shifted.T)
    solution, _ = lapack.dpotrs(lower.T, right_side)
    return solution

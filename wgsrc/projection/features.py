"""Fixed maps that change the dimension of node features before any training."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.utils import check_array, check_scalar

from wgsrc.preprocessing.arrays import dense
from wgsrc.runtime.messages import check_choice

METHODS = ("gaussian", "gaussian-relu", "source-scaled", "hashing", "pca", "constant")


def project(
    features: Any,
    dim: int | None,
    method: str = "gaussian",
    seed: int = 0,
    fit_rows: np.ndarray | slice = slice(None),
) -> Any:
    """Map each row of a dense or sparse matrix to `dim` numbers. None leaves it as it is.

    - "gaussian": xP, with entries of P from N(0, 1/dim), which keeps ‖x‖² in expectation.
    - "gaussian-relu": √2 ReLU(xP) Q, with Q drawn like P. The √2 restores what ReLU removes.
    - "source-scaled": P from N(0, 1/d) for d inputs, an error that multiplies ‖x‖² by dim/d.
    - "hashing": each column is added to one random output, with a random sign.
    - "pca": the leading principal components of `features[fit_rows]`.
    - "constant": the single feature 1, whatever `dim` is.

    >>> import numpy as np
    >>> from wgsrc import projection
    >>> projected = projection.project(np.eye(2000), 7)
    >>> projected.shape, float((projected**2).sum(axis=1).mean().round(1))
    ((2000, 7), 1.0)
    """
    check_choice(method, "method", METHODS)
    features = check_array(features, accept_sparse="csr", input_name="features")
    n_rows, n_features = features.shape
    if method == "constant":
        return np.ones((n_rows, 1))
    if dim is None:
        return features
    check_scalar(dim, "dim", Integral, min_val=1, max_val=n_features if method == "pca" else None)
    if method == "pca":
        pca = PCA(dim, random_state=seed).fit(dense(features[fit_rows]))
        return pca.transform(features)
    rng = np.random.default_rng(seed)
    if method == "hashing":
        buckets = np.eye(dim)[rng.integers(dim, size=n_features)]
        signs = rng.choice([-1, 1], (n_features, 1))
        return features @ (buckets * signs)
    scale = 1 / np.sqrt(n_features if method == "source-scaled" else dim)
    projected = features @ rng.normal(0, scale, (n_features, dim))
    if method == "gaussian-relu":
        return np.sqrt(2) * projected.clip(0) @ rng.normal(0, scale, (dim, dim))
    return projected

"""Fitted transformers from a feature matrix to its numeric view and its sparse view."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse, special
from sklearn.utils.extmath import row_norms

from wgsrc.preprocessing.arrays import dense
from wgsrc.runtime.threads import call_single_threaded

# Tuned on validation nodes of the benchmarks: fewer sparse columns are treated as numeric.
MIN_SPARSE_COLUMNS = 32
# Resource limits: rows from which quantiles are estimated, and rows and steps of the SVD.
N_QUANTILE_ROWS = 1000
N_SVD_ROWS = 5000
N_POWER_ITERATIONS = 2


class FeatureView(NamedTuple):
    """Some columns of a graph's features, on one scale."""

    #: Indices into `graph.feature_names`.
    columns: np.ndarray
    full: Any
    #: Dense: `full @ components`, or `full` itself where `components` is None.
    reduced: np.ndarray
    components: np.ndarray | None

    def expand(self, values: Any) -> Any:
        """Rows that may be reduced, in the columns of `full`."""
        if self.components is None or values.shape[-1] == len(self.columns):
            return values
        return values @ self.components.T


class FeatureTransformer(ABC):
    """Scales `columns`, and projects them on `n_components` singular vectors if they are more."""

    def __init__(self, features: Any, columns: np.ndarray, n_components: int) -> None:
        self.columns = columns
        self._fit_scale(features)
        self.components = None
        if len(columns) > n_components:
            sample = self._scale(sample_rows(features, N_SVD_ROWS))
            self.components = call_single_threaded(find_components, sample, n_components)

    def transform(self, features: Any) -> FeatureView:
        """The view of any feature matrix that has the training columns."""
        full = self._scale(features)
        reduced = dense(full) if self.components is None else full @ self.components
        return FeatureView(self.columns, full, reduced, self.components)

    @abstractmethod
    def _fit_scale(self, features: Any) -> None: ...

    @abstractmethod
    def _scale(self, features: Any) -> Any: ...


class QuantileTransformer(FeatureTransformer):
    """Replaces each value by the normal score of its rank, which no outlier or unit distorts."""

    def _fit_scale(self, features: Any) -> None:
        self.knots = []
        sample = dense(sample_rows(features, N_QUANTILE_ROWS)[:, self.columns])
        extremes = [dense(bound(axis=0))[self.columns] for bound in (features.min, features.max)]
        for column in np.vstack([sample, *extremes]).T:
            values, counts = np.unique(column, return_counts=True)
            scores = special.ndtri((np.cumsum(counts) - counts / 2) / len(column))
            self.knots.append((values, scores - np.average(scores, weights=counts)))

    def _scale(self, features: Any) -> np.ndarray:
        if sparse.issparse(features):
            features = sparse.csc_array(features)
        scaled = np.empty((len(self.columns), features.shape[0]), np.float32)
        for index, (column, knots) in enumerate(zip(self.columns, self.knots, strict=True)):
            scaled[index] = np.interp(dense(features[:, column]), *knots)
        return np.ascontiguousarray(scaled.T)


class TfidfTransformer(FeatureTransformer):
    """Rows of unit length, in which each column counts by its inverse document frequency."""

    def _fit_scale(self, features: Any) -> None:
        n_rows = features.shape[0]
        frequency = count_nonzero(features)[self.columns]
        idf = 1 + np.log((1 + n_rows) / (1 + frequency))
        # Dividing by a column's mean non-zero removes its unit.
        self.weights = idf * frequency / features.sum(axis=0)[self.columns]

    def _scale(self, features: Any) -> Any:
        if len(self.columns) < features.shape[1]:
            features = features[:, self.columns]
        if sparse.issparse(features):
            data = (features.data * self.weights[features.indices]).astype(np.float32)
            scaled = sparse.csr_array((data, features.indices, features.indptr), features.shape)
        else:
            scaled = np.multiply(features, self.weights, out=np.empty(features.shape, np.float32))
        return normalise_rows(scaled)


def fit_transformers(features: Any, n_components: int) -> dict[str, FeatureTransformer]:
    """A transformer for the "sparse" columns (words, category levels) and the "numeric" ones."""
    minimum = dense(features.min(axis=0))
    maximum = dense(features.max(axis=0))
    n_nonzero = count_nonzero(features)
    is_binary = np.isclose(features.sum(axis=0), n_nonzero * maximum, rtol=1e-9, atol=0)
    is_varying = minimum < maximum
    is_sparse = is_varying & (minimum == 0) & (is_binary | (2 * n_nonzero < features.shape[0]))
    is_sparse &= is_sparse.sum() >= MIN_SPARSE_COLUMNS
    kinds = {
        "numeric": (QuantileTransformer, is_varying & ~is_sparse),
        "sparse": (TfidfTransformer, is_sparse),
    }
    return {
        kind: transformer(features, np.flatnonzero(mask), n_components)
        for kind, (transformer, mask) in kinds.items()
        if mask.any()
    }


def compute_norms(matrix: Any) -> np.ndarray:
    """The length of each row, kept above zero."""
    return np.asarray(row_norms(matrix).clip(1e-6))


def normalise_rows(matrix: Any) -> Any:
    """Scale each row of a dense or CSR `matrix` to unit length, in place."""
    norms = compute_norms(matrix)
    if sparse.issparse(matrix):
        matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
    else:
        matrix /= norms[:, None]
    return matrix


def count_nonzero(matrix: Any) -> np.ndarray:
    """The number of non-zeros in each column."""
    if sparse.issparse(matrix):
        return np.asarray(matrix.count_nonzero(axis=0))
    return np.asarray(np.count_nonzero(matrix, axis=0))


def sample_rows(matrix: Any, n_rows: int) -> Any:
    """At most `n_rows` rows of `matrix`, drawn with a fixed seed."""
    if matrix.shape[0] <= n_rows:
        return matrix
    return matrix[np.random.default_rng(0).choice(matrix.shape[0], n_rows, replace=False)]


def find_components(matrix: Any, n_components: int) -> np.ndarray:
    """An orthonormal basis near the leading right singular vectors, by subspace iteration."""
    rng = np.random.default_rng(0)
    basis = rng.standard_normal((matrix.shape[1], min(n_components, matrix.shape[0])), np.float32)
    for _ in range(N_POWER_ITERATIONS):
        basis, _ = linalg.qr(matrix.T @ (matrix @ basis), mode="economic", check_finite=False)
    return np.ascontiguousarray(basis)

"""The graph operators R and S (Section 3.1)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from wgsrc.preprocessing.arrays import dense
from wgsrc.runtime.threads import CHUNK_SIZE, thread_map

# Resource limit: a strip of this many columns fits the CPU cache, unless the graph is very large.
STRIP_WIDTH = 64
# Tuned on timings: below this fraction of non-zeros, sparse products are faster than dense ones.
MAX_SPARSE_DENSITY = 0.03


def row_operator(adjacency: sparse.csr_array) -> sparse.csr_array:
    """R = D⁻¹A, the weighted mean over neighbours. A node without neighbours has a zero row.

    >>> from scipy import sparse
    >>> from wgsrc.method.operators import row_operator
    >>> row_operator(sparse.csr_array([[0, 1, 1], [1, 0, 0], [1, 0, 0]])).toarray()[0]
    array([0. , 0.5, 0.5])
    """
    totals = adjacency @ np.ones(adjacency.shape[1])
    weights = adjacency.data / np.repeat(totals, np.diff(adjacency.indptr))
    return sparse.csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape)


def symmetric_operator(adjacency: sparse.csr_array) -> sparse.csr_array:
    """S = D^-½ A D^-½.

    >>> from scipy import sparse
    >>> from wgsrc.method.operators import symmetric_operator
    >>> symmetric_operator(sparse.csr_array([[0, 1], [1, 0]])).toarray()[0]
    array([0., 1.])
    """
    degree = np.diff(adjacency.indptr)
    root = np.sqrt(1 / degree.clip(1))
    weights = np.repeat(root, degree) * root.take(adjacency.indices)
    return sparse.csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape)


def choose_storage(features: Any) -> Any:
    """`features` as a CSR array if their density is below `MAX_SPARSE_DENSITY`, and else dense."""
    if sparse.issparse(features):
        is_sparse = features.nnz < MAX_SPARSE_DENSITY * np.prod(features.shape)
        return features.tocsr() if is_sparse else dense(features)
    is_nonzero = features != 0
    if np.count_nonzero(is_nonzero) >= MAX_SPARSE_DENSITY * features.size:
        return features
    # This is several times faster than SciPy's own conversion.
    coordinates = np.divmod(np.flatnonzero(is_nonzero), features.shape[1])
    return sparse.csr_array((features[coordinates], coordinates), features.shape)


def propagate(operator: sparse.csr_array, signal: Any) -> np.ndarray:
    """`operator @ signal` as a dense array, on all threads."""
    n_rows, n_columns = signal.shape
    result = np.empty(signal.shape, signal.dtype)
    height = max(1, CHUNK_SIZE // n_columns)

    def fill_rows(start: int) -> None:
        result[start : start + height] = dense(operator[start : start + height] @ signal)

    def fill_columns(start: int) -> None:
        result[:, start : start + STRIP_WIDTH] = operator @ signal[:, start : start + STRIP_WIDTH]

    if (
        not sparse.issparse(signal)
        and signal.size > CHUNK_SIZE
        and n_rows * STRIP_WIDTH <= 8 * CHUNK_SIZE
    ):
        thread_map(fill_columns, range(0, n_columns, STRIP_WIDTH))
    else:
        thread_map(fill_rows, range(0, n_rows, height))
    return result


def iterate_hops(operator: sparse.csr_array, signal: Any, n_hops: int) -> Iterator[np.ndarray]:
    """Yield `operator` to the power h times `signal`, for h from 1 to `n_hops`."""
    for _ in range(n_hops):
        signal = propagate(operator, signal)
        yield signal

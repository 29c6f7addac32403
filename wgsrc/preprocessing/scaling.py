"""Robust scaling of feature columns, so that none dominates when the rows are normalised.

The thresholds here were tuned on generated arrays with one column of another scale.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wgsrc.preprocessing.arrays import dense
from wgsrc.runtime.messages import format_examples

MIN_VOCABULARY_SIZE = 32


class Scaler(NamedTuple):
    """A column's map: arcsinh, which compresses the tails, a clip, and a standardisation."""

    centre: float
    unit: float
    limit: float
    mean: float = 0.0
    factor: float = 1.0

    def transform(self, values: Any) -> Any:
        x = (values - self.centre) / self.unit
        arcsinh = np.log(np.abs(x) + np.sqrt(x * x + 1))  # several times faster than np.arcsinh
        compressed = np.copysign(np.minimum(arcsinh, self.limit), x)
        return (compressed - self.mean) * self.factor


def scale_features(features: Any, names: Any = None) -> tuple[Any, list[str]]:
    """Put the columns of a dense or sparse array on a common scale, and return notes on it.

    An array that is on one scale already comes back as the same object. Otherwise tails are
    compressed and columns standardised. Binary columns are unchanged, and so are the zeros of a
    column that is mostly zero. In a bag of words only the outlying columns change, to the size of a
    typical word.

    >>> import numpy as np
    >>> from wgsrc.preprocessing.scaling import scale_features
    >>> words = np.eye(4)
    >>> scale_features(words)[0] is words
    True
    >>> scaled, notes = scale_features(np.c_[words, [1e4, 2e4, 3e4, 4e4]])
    >>> scaled[:, -1].round(1)
    array([-1.3, -0.5,  0.5,  1.3])
    """
    is_sparse = sparse.issparse(features)
    matrix = sparse.csc_array(features, dtype=float) if is_sparse else np.asarray(features, float)
    scalers = fit_scalers(matrix)
    if not scalers:
        return features, []
    examples = format_examples(f"x{index}" if names is None else names[index] for index in scalers)
    note = f"Scales differ, so {len(scalers)} of {matrix.shape[1]} features were rescaled"
    return apply_scalers(copy.deepcopy(matrix), scalers), [f"{note}: {examples}."]


def fit_scalers(matrix: Any, has_unit: Any = None) -> dict[int, Scaler]:
    """A scaler for each column of a dense or CSC matrix that needs one, by column index.

    For a table, `has_unit` marks the numeric columns. No others are scaled, and these are scaled
    even if their sizes happen to agree.
    """
    sizes = _compute_target_sizes(matrix, has_unit)
    if has_unit is not None:
        sizes *= has_unit
    return {
        index: _fit_scaler(_get_stored_values(matrix, index), matrix.shape[0], sizes[index])
        for index in np.flatnonzero(sizes).tolist()
    }


def apply_scalers(matrix: Any, scalers: dict[int, Scaler]) -> Any:
    """Scale the columns of a dense or CSC matrix, overwriting it. A sparse result is CSR."""
    offsets = np.zeros((1, matrix.shape[1]))  # what a sparse matrix's implicit zeros become
    for index, scaler in scalers.items():
        if sparse.issparse(matrix):
            offsets[0, index] = scaler.transform(0.0)
        values = _get_stored_values(matrix, index)
        values[:] = scaler.transform(values) - offsets[0, index]
    if not sparse.issparse(matrix):
        return matrix
    ones = sparse.csr_array(np.ones((matrix.shape[0], 1)))
    return matrix.tocsr() + ones @ sparse.csr_array(offsets)


def compute_median(values: np.ndarray) -> float:
    """The median, or 0 without `values`. NumPy's own is several times slower on a short column."""
    middle = np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1]
    return float(middle.sum(dtype=float)) / max(len(middle), 1)


def _get_stored_values(matrix: Any, index: int) -> np.ndarray:
    if sparse.issparse(matrix):
        return matrix.data[matrix.indptr[index] : matrix.indptr[index + 1]]
    return matrix[:, index]


def _compute_target_sizes(matrix: Any, has_unit: Any) -> np.ndarray:
    """Each column's size after scaling, or 0 to keep it as it is."""
    row_count = matrix.shape[0]
    density = (matrix != 0).sum(axis=0) / row_count
    mean = matrix.sum(axis=0) / row_count
    is_csc = sparse.issparse(matrix)
    squares = (matrix**2).sum(axis=0) if is_csc else np.einsum("ij,ij->j", matrix, matrix)
    rms = np.sqrt(squares / row_count)
    std = np.sqrt(np.maximum(rms**2 - mean**2, 0))
    entry_size = rms / np.sqrt(np.maximum(density, 1 / row_count))  # the RMS of the non-zeros
    minimum, maximum = dense(matrix.min(axis=0)), dense(matrix.max(axis=0))
    varies = minimum < maximum
    is_binary = (minimum >= 0) & (maximum <= 1) & (mean == density)
    is_sparse = varies & (density < 0.5)
    is_dense = varies & ~is_sparse & ~is_binary

    if is_sparse.sum() < max(MIN_VOCABULARY_SIZE, varies.sum() / 2):  # no bag of words
        spread = np.maximum(std, ~is_dense * entry_size / 2)
        if has_unit is not None or rms.max() > 4 * spread[varies].min(initial=np.inf):
            return 1.0 * ~is_binary
        # A sentinel such as -9999 inflates every column alike, but not their interquartile ranges.
        sample = dense(matrix[:: max(1, row_count // 1000)][:, is_dense])
        iqr = np.subtract(*np.quantile(sample, [0.75, 0.25], axis=0))
        return 1.0 * ~is_binary * ((iqr > 0) & (spread[is_dense] > 5 * iqr)).any()

    # Among words, what counts is a column's share of a row's norm.
    small, word_size, large = np.quantile(entry_size[is_sparse], [0.1, 0.5, 0.9])
    is_forced = large > 20 * small  # the sparse columns themselves have mixed units
    if is_forced:
        word_size = 1.0
    # Unless a table's numeric columns are themselves the words, each has a unit of its own.
    is_forced |= has_unit is not None and (has_unit & is_sparse).sum() < MIN_VOCABULARY_SIZE
    row_norm = word_size * np.sqrt(density[is_sparse].sum())
    is_dominant = (entry_size > 2 * word_size) & (rms > row_norm / 2)
    is_dominant |= entry_size > 100 * word_size

    is_measurement = is_dense & ((minimum != 0) | is_dominant | is_forced)
    target_size = min(word_size / 2, row_norm / np.sqrt(max(is_measurement.sum(), 1)))
    is_off_target = (rms > 1.5 * target_size) | (std < target_size / 4)
    is_scaled = np.where(is_measurement, is_off_target, is_dominant)
    is_scaled |= (is_forced | ~varies) & ~is_binary
    return is_scaled * np.where(is_measurement, target_size, word_size)


def _fit_scaler(stored_values: np.ndarray, row_count: int, size: float) -> Scaler:
    """Map to mean 0 and deviation `size` or, if mostly zero, to non-zeros of that RMS."""
    values = stored_values[stored_values != 0]
    is_sparse = len(values) < row_count / 2
    centre = 0.0
    if not is_sparse:
        values = np.append(values, np.zeros(row_count - len(values)))
        centre = compute_median(values)
    distances = np.sort(np.abs(values[values != centre] - centre))
    if not len(distances):
        return Scaler(centre, 1.0, 0.0)
    last = len(distances) - 1
    unit = 3 * distances[last // 2]
    scaler = Scaler(centre, unit, limit=3 * np.arcsinh(distances[int(0.95 * last)] / unit))
    compressed = scaler.transform(values)
    mean = 0.0 if is_sparse else compressed.mean()
    return scaler._replace(mean=mean, factor=size / np.sqrt(np.mean((compressed - mean) ** 2)))

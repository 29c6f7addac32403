"""Validate a graph's features, ids and labels, and copy each into one canonical form."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.preprocessing.frozen import FrozenList
from wgsrc.runtime.messages import format_examples


def dense(matrix: Any) -> np.ndarray:
    """A dense or sparse matrix as a NumPy array."""
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def to_list(values: Any) -> list[Any]:
    """`values` as a list, whether it is None, a scalar or a collection."""
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(values)


def convert_tensor(value: Any) -> Any:
    """A PyTorch tensor as a NumPy or SciPy array, and any other value as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    if "bfloat" in str(tensor.dtype):
        tensor = tensor.float()
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()[()]
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.csr_array((tensor.values().numpy(), tensor.indices().numpy()), tensor.shape)


def find_rows(values: Any, ids: pd.Index, subject: str) -> np.ndarray:
    """The row of each of `values` in `ids`. `subject` starts the error for an unknown id."""
    rows = ids.get_indexer(values)
    if (rows < 0).any():
        raise ValueError(
            f"{subject} unknown nodes: {format_examples(pd.unique(values[rows < 0]))}. "
            f"The {len(ids)} nodes are {format_examples(ids)}."
        )
    return rows


def validate_features(raw_features: Any, raw_names: Any) -> tuple[Any, list[str]]:
    """A finite float64 copy, CSR if the input is sparse, and the names of its columns."""
    features: Any
    try:
        if sparse.issparse(raw_features):
            features = sparse.csr_array(raw_features, dtype=float, copy=True)
        else:
            features = np.asarray(raw_features).astype(float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The features must be numbers ({error}). Pass a DataFrame to encode text."
        ) from error
    if features.ndim != 2 or 0 in features.shape:
        raise ValueError(f"The features must have shape (nodes, features), not {features.shape}.")
    invalid_rows = np.flatnonzero(~np.isfinite(features.sum(axis=1)))
    if len(invalid_rows):
        raise ValueError(
            f"The features hold NaN or infinite values, in rows {format_examples(invalid_rows)}. "
            "Fill them, or pass a DataFrame to have them imputed."
        )
    width = features.shape[1]
    default_names = (f"x{index}" for index in range(width))
    names = FrozenList(map(str, default_names if raw_names is None else raw_names))
    if len(names) != width:
        raise ValueError(f"Got {len(names)} names for {width} features.")
    return features, names


def validate_ids(raw_ids: Any, node_count: int) -> pd.Index:
    """Distinct ids, which are the row numbers if `raw_ids` is None."""
    ids = pd.Index(
        range(node_count) if raw_ids is None else raw_ids, tupleize_cols=False, copy=True
    )
    ids = ids.to_flat_index().rename("node")
    invalid = ids[ids.isna() | ids.duplicated()]
    if len(ids) != node_count or len(invalid):
        raise ValueError(
            f"Got {len(ids)} ids for {node_count} nodes. Missing or repeated: "
            f"{format_examples(invalid) or 'none'}."
        )
    return ids


def align_to_nodes(values: Any, ids: pd.Index, parameter: str) -> Any:
    """`values` in row order. A Series is joined by its index, unless one side only counts rows."""
    if not isinstance(values, pd.Series) or values.index.equals(ids):
        return values
    if values.index.is_unique and (ids.get_indexer(values.index) >= 0).all():
        # As objects, or a missing value would convert integers to floats.
        return (values.astype(object) if len(values) < len(ids) else values).reindex(ids)
    has_row_numbers = any(index.equals(pd.RangeIndex(len(ids))) for index in (ids, values.index))
    if not (has_row_numbers and values.index.is_monotonic_increasing):
        raise ValueError(
            f"The index of the {parameter} ({format_examples(values.index)}) is neither the "
            f"node ids nor in row order. Pass {parameter}.to_numpy() to match by row."
        )
    return values


def validate_labels(raw_labels: Any, ids: pd.Index) -> np.ndarray:
    """A label for each node, in row order."""
    if np.ma.isMaskedArray(raw_labels):
        raw_labels = raw_labels.tolist()
    if isinstance(raw_labels, list | tuple):
        # As objects, or NumPy would convert NaN beside text to the class "nan".
        scalars = (label.tolist() if hasattr(label, "tolist") else label for label in raw_labels)
        raw_labels = np.fromiter(scalars, object)
    labels = dense(align_to_nodes(raw_labels, ids, "labels"))
    if labels.shape not in [(len(ids),), (len(ids), 1)]:
        raise ValueError(
            f"The labels have shape {labels.shape}, but there are {len(ids)} nodes: give one label "
            "per node, with None for unlabelled nodes. If they are one-hot, pass "
            "labels.argmax(axis=1); if a node has several, predict one column at a time."
        )
    return labels.ravel()

"""Validate a graph's edges, and the attributes that have a value for each edge or each node."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.preprocessing.arrays import convert_tensor, find_rows
from wgsrc.preprocessing.cells import format_ids, to_text
from wgsrc.preprocessing.dates import to_sortable_times
from wgsrc.runtime.messages import format_examples

MAX_EDGE_TYPES = 16  # resource limit: each type adds its own signals to the model
POOLED_TYPE = "(other)"
MISSING_TYPE = "(none)"


def validate_edges(raw_edges: Any, ids: pd.Index) -> np.ndarray:
    """(m, 2) row numbers, from a sparse matrix or from pairs of ids."""
    if sparse.issparse(raw_edges):
        if raw_edges.shape != (len(ids), len(ids)):
            raise ValueError(
                f"The edge matrix has shape {raw_edges.shape}, but there are {len(ids)} nodes."
            )
        return np.column_stack(raw_edges.tocoo().nonzero()).astype(np.int64)
    pairs = np.asarray(raw_edges, dtype=object if ids.dtype == object else None)
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError(
            f"The edges must be (m, 2) pairs or a SciPy sparse matrix, not {pairs.shape}. "
            "Transpose an edge_index, wrap a dense adjacency in scipy.sparse.csr_array, "
            "pass a third column as weights=, and give a NetworkX graph to wgsrc.as_graph."
        )
    return find_rows(pairs.ravel(), ids, "The edges name").reshape(-1, 2)


def validate_attribute(parameter: str, raw_values: Any, index: pd.Index) -> Any:
    """The argument `parameter` of `Graph`, with a value for each of `index`. None for False."""
    if raw_values is False:
        return None
    if np.shape(raw_values) != index.shape:
        raise ValueError(f"The {parameter} have shape {np.shape(raw_values)}, not {index.shape}.")
    values = ATTRIBUTE_PARSERS[parameter](pd.Series(convert_tensor(raw_values)))
    invalid = index[pd.isna(values)]
    if len(invalid):
        raise ValueError(
            f"The {parameter} are missing or invalid in {len(invalid)} rows: "
            f"{format_examples(invalid)}."
        )
    return values.copy()


def has_repeated_edges(edges: np.ndarray, edge_types: Any) -> bool:
    """Whether two rows have the same source, target and type. Self-loops do not count."""
    source, target = edges.T
    keys = source * (target.max(initial=0) + 1) + target
    if edge_types is not None:
        keys = keys * MAX_EDGE_TYPES + edge_types.codes
    return not np.diff(np.sort(keys[source != target])).all()


def build_arc_matrix(edges: np.ndarray, node_count: int, weights: Any = None) -> sparse.csr_array:
    """True, or the sum of `weights`, from row to column for each edge that is no self-loop."""
    is_arc = edges[:, 0] != edges[:, 1]
    values = np.ones(is_arc.sum(), bool) if weights is None else weights[is_arc]
    return sparse.csr_array((values, edges[is_arc].astype(np.int32).T), (node_count, node_count))


def _parse_weights(values: pd.Series) -> np.ndarray:
    weights = pd.to_numeric(values, errors="coerce").to_numpy(float)
    return np.where(np.isfinite(weights), weights, np.nan)


def _parse_groups(values: pd.Series) -> np.ndarray:
    groups = values.infer_objects()
    if groups.dtype.kind not in "biufmM":
        groups = to_text(groups).replace("", None)
    return groups.to_numpy()


def _parse_edge_types(values: pd.Series) -> pd.Categorical:
    """Each edge's type as text, with the rarest pooled so that `MAX_EDGE_TYPES` remain."""
    codes, levels = pd.factorize(values, use_na_sentinel=False)
    names = format_ids(levels).replace("", MISSING_TYPE)
    counts = pd.Series(np.bincount(codes)).groupby(names).sum()
    if len(counts) > MAX_EDGE_TYPES:
        names = names.where(names.isin(counts.nlargest(MAX_EDGE_TYPES - 1).index), POOLED_TYPE)
    return pd.Categorical(names.astype(str)).take(codes)


ATTRIBUTE_PARSERS: dict[str, Any] = {
    "groups": _parse_groups,
    "times": to_sortable_times,
    "weights": _parse_weights,
    "edge_types": _parse_edge_types,
    "edge_times": to_sortable_times,
}

"""Convert node ids, row numbers and masks to row indices."""

from typing import Any

import numpy as np
import pandas as pd

from wgsrc.preprocessing import arrays
from wgsrc.runtime.messages import format_examples


def find_rows(graph_ids: pd.Index, ids: Any) -> np.ndarray:
    """The row of each id, or of a single id."""
    is_tuple_id = isinstance(ids, tuple) and ids in graph_ids
    if is_tuple_id or not pd.api.types.is_list_like(ids):
        ids = [ids]
    return arrays.find_rows(pd.Index(list(ids), tupleize_cols=False), graph_ids, "The ids name")


def validate_rows(rows: Any, n_nodes: int) -> np.ndarray:
    """Row numbers, a single one or a boolean mask, as an array of row numbers."""
    if np.size(rows) == 0:
        return np.arange(0)
    try:
        return np.arange(n_nodes)[np.asarray(rows)].ravel()
    except IndexError as error:
        raise ValueError(
            f'Nodes must be row numbers, a mask, text ids, "train", "val" or "test": {error}. '
            "Pass ids of any other kind as ids=."
        ) from None


def resolve_nodes(graph_ids: pd.Index, nodes: Any) -> np.ndarray:
    """Text is taken as ids, and whole numbers as rows unless they could be ids too."""
    values = np.atleast_1d(np.asarray(nodes))
    kind = pd.api.types.infer_dtype(values.ravel())
    if kind == "string":
        return find_rows(graph_ids, values)
    if kind == "integer" and values.size and _has_ambiguous_integer_ids(graph_ids):
        raise ValueError(
            f"This graph's ids are whole numbers ({format_examples(graph_ids, limit=3)}) other "
            f"than its row numbers, so {format_examples(values.ravel(), limit=3)} could mean "
            "either. Pass ids=... for ids, or rows=... for row numbers such as those of a Split."
        )
    return validate_rows(values, len(graph_ids))


def _has_ambiguous_integer_ids(ids: pd.Index) -> bool:
    kind = pd.api.types.infer_dtype(ids.to_numpy())
    holds_numbers = kind in ("integer", "mixed-integer", "floating", "mixed-integer-float")
    return holds_numbers and not np.array_equal(ids, np.arange(len(ids)))

"""A model's outputs, however they are held, as one node by class array of probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.preprocessing import normalize

from wgsrc.graph import Graph
from wgsrc.runtime.messages import format_examples
from wgsrc.split import Split

# Derived from float32's precision: how far a probability can fall outside 0 to 1.
TOLERANCE = 1e-6
# A convention: how much the sums of rows of rounded percentages may differ.
ROW_SUM_TOLERANCE = 0.01


def convert_to_probabilities(graph: Graph, split: Split, predictions: Any) -> np.ndarray:
    """A row per node and a column per class. A label is a row of 0s and one 1; no output is NaN."""
    table = _convert_to_table(predictions)
    has_index = isinstance(predictions, pd.Series | pd.DataFrame | Mapping)
    table = table.set_axis(_match_rows(graph, split, table.index, has_index)).dropna(how="all")
    missing = np.setdiff1d(split.test, table.index)
    if len(missing):
        raise ValueError(
            f"{len(missing)} of the {len(split.test)} test nodes have no prediction: "
            f"{format_examples(graph.ids[missing])}."
        )
    probabilities = np.full((graph.n_nodes, len(graph.classes)), np.nan)
    one_hot = np.eye(len(graph.classes))
    if table.shape[1] == 1:
        probabilities[table.index] = _convert_single_column(graph, table.iloc[:, 0], one_hot)
    else:
        columns = _match_class_columns(graph, split, table.columns)
        probabilities[table.index] = _convert_scores(table) @ one_hot[columns]
    return probabilities


def _convert_to_table(predictions: Any) -> pd.DataFrame:
    if isinstance(predictions, Mapping):
        return pd.DataFrame(predictions.values(), list(predictions))
    if hasattr(predictions, "detach"):  # A tensor, on any device and with or without a gradient.
        predictions = predictions.tolist()
    if sparse.issparse(predictions):
        predictions = predictions.toarray()
    if np.ndim(predictions) not in (1, 2):
        raise TypeError(
            "The predictions must hold a label or a row of probabilities for each node, such as "
            f"model.predict_proba(...) returns. Got {type(predictions).__name__} of shape "
            f"{np.shape(predictions)}."
        )
    return pd.DataFrame(predictions)


def _match_rows(graph: Graph, split: Split, index: pd.Index, has_index: bool) -> np.ndarray:
    """An index holds ids, unless it is plainly row numbers or pandas' default range."""
    by_position = np.arange(graph.n_nodes) if len(index) == graph.n_nodes else split.test
    is_positional = len(index) == len(by_position) and any(
        index.equals(pd.Index(rows)) for rows in (range(len(index)), by_position)
    )
    if not has_index and not is_positional:
        raise ValueError(
            f"Got {len(index)} predictions, but the graph has {graph.n_nodes} nodes, and "
            f"{len(split.test)} test nodes. For any other nodes, index a Series or DataFrame by id."
        )
    by_id = _find_indices(index, graph.ids)
    is_invalid = (by_id < 0) | index.duplicated()
    are_ids = has_index and not is_invalid.any() and np.isin(split.test, by_id).all()
    if is_positional and not are_ids:
        return by_position
    if is_invalid.any():
        raise ValueError(
            "The predictions' index names repeated or unknown nodes: "
            f"{format_examples(index[is_invalid])}. The ids are {format_examples(graph.ids)}."
        )
    if is_positional and index.name != graph.ids.name and any(by_id != by_position):
        raise ValueError(
            "The predictions' index could hold ids or positions, and these differ here. Pass "
            "predictions.rename_axis('node') for ids, or predictions.to_numpy() for positions."
        )
    return by_id


def _convert_single_column(graph: Graph, values: pd.Series, one_hot: np.ndarray) -> np.ndarray:
    """Labels, their positions among the classes or, with two classes, the second one's score."""
    codes = _find_indices(values, graph.classes)
    if min(codes) >= 0:
        return one_hot[codes]
    numbers = pd.to_numeric(values, "coerce").to_numpy(float)
    if np.isin(numbers, range(len(one_hot))).all():
        return one_hot[numbers.astype(int)]
    if len(one_hot) == 2 and np.max(numbers % 1) > 0:
        second = numbers if 0 <= min(numbers) <= max(numbers) <= 1 else expit(numbers)
        return np.c_[1 - second, second]
    raise ValueError(
        f"The predictions hold {format_examples(values[codes < 0].unique())}, which are not among "
        f"the graph's classes: {format_examples(graph.classes)}."
    )


def _match_class_columns(graph: Graph, split: Split, columns: pd.Index) -> np.ndarray:
    """Each column's class: by its name, or else in sorted order, as in scikit-learn."""
    named = _find_indices(columns, graph.classes)
    are_names = columns.is_unique and min(named) >= 0
    default_range = pd.RangeIndex(len(columns))
    # A file turns the default column numbers into text, but so it does the names of classes.
    if columns.equals(default_range) or (columns.equals(default_range.map(str)) and not are_names):
        for codes in (np.arange(len(graph.classes)), np.unique(graph.codes[split.train])):
            if len(codes) == len(columns):
                return codes
    elif are_names:
        return named
    raise ValueError(
        f"The predictions need one column for each of the {len(graph.classes)} classes "
        f"({format_examples(graph.classes)}), named after it or unnamed and in that order. Got "
        f"{len(columns)} columns: {format_examples(columns)}. If one of them holds ids, make it "
        "the index, with set_index or read_csv's index_col."
    )


def _convert_scores(table: pd.DataFrame) -> np.ndarray:
    """Probabilities, their multiples and counts are divided by their sum. The rest are logits."""
    scores = table.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    # The logarithm of a probability may be minus infinity, but not in a whole row.
    if not np.isfinite(scores.max(axis=1)).all():
        raise ValueError("Some rows of the predictions hold text, NaN or infinite values.")
    totals = scores.sum(axis=1)
    is_proportional = scores.min() >= -TOLERANCE and (
        scores.max() <= 1 + TOLERANCE
        or np.ptp(totals) <= ROW_SUM_TOLERANCE * totals.mean()
        or not np.any(scores % 1)
    )
    # The tiny floor makes a row of zeros uniform.
    return normalize(scores.clip(1e-14), "l1") if is_proportional else softmax(scores, axis=1)


def _find_indices(values: Any, reference: Any) -> np.ndarray:
    """The index of each value in `reference`, or -1. A file may have turned 7 into "7"."""
    values, reference = pd.Index(values, object), pd.Index(reference, object)
    found = reference.get_indexer(values)
    if min(found, default=0) < 0 and reference.map(str).is_unique:
        return np.where(found < 0, reference.map(str).get_indexer(values.map(str)), found)
    return found

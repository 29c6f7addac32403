"""Read the weights, types, times and direction of the edges from an edge table's columns."""

from itertools import filterfalse
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.io.tables import Edges, Table
from wgsrc.preprocessing.arrays import to_list
from wgsrc.preprocessing.cells import (
    ID_NAME,
    factorize_text,
    format_ids,
    is_mostly_numeric,
    merge_spellings,
    normalise_column_name,
    parse_numbers,
    to_text,
)
from wgsrc.preprocessing.dates import is_mostly_dates, to_sortable_times
from wgsrc.preprocessing.edges import MAX_EDGE_TYPES, MISSING_TYPE
from wgsrc.runtime.messages import format_examples

WEIGHT_NAMES = ("weight", "weights", "edgeweight", "edgeweights")
TYPE_NAMES = ("type", "edgetype", "etype", "relation", "relationtype", "reltype")
MIN_TIMESTAMP = 1e7  # derived: below dates such as 20240131, and seconds since April 1970


def list_attribute_names(options: SimpleNamespace) -> list[Any]:
    """The edge columns that the options name."""
    names = [options.weight, options.edge_time, *to_list(options.edge_type)]
    if any(name is True for name in names):
        raise ValueError("weight, edge_type and edge_time take a column's name, or False for none.")
    return [name for name in names if name is not None and name is not False]


def read_edge_attributes(
    edges: Edges, options: SimpleNamespace, node_time: Any
) -> tuple[np.ndarray, dict[str, Any]]:
    """The pairs of rows, and the arguments of `Graph` that describe them."""
    pairs, table, directed = edges
    frame = table.frame
    direction_names = [name for name in frame if _holds_directions(frame[name])]
    used = [*table.id_columns, *direction_names]

    def find_columns(role: str, find_default: Any, *arguments: Any) -> Any:
        """The columns that the option `role` names, or else its default among the unused."""
        option = vars(options)[role]
        if option is None:
            names = find_default(frame.drop(columns=used), *arguments)
        else:
            names = [table.find_column(name, role) for name in to_list(option) if name is not False]
        if names:
            table.notes.append(f"In {table.name}, {role}= is {format_examples(names)}.")
        used.extend(names)
        return names

    arguments: dict[str, Any] = {"weights": False if options.weight is False else None}
    for name in find_columns("edge_time", _find_time_column, node_time):
        times = pd.Series(to_sortable_times(frame[name]))
        arguments["edge_times"] = _fill_missing(times, times.min(), name, table)
    for name in find_columns("weight", _find_weight_column, table.has_header):
        arguments["weights"] = _parse_weights(frame[name], table)
    if names := find_columns("edge_type", _find_type_columns):
        arguments["edge_types"] = _combine_types(frame[names])

    if options.directed is not None:
        directed = options.directed
    elif direction_names:
        is_one_way = (to_text(frame[direction_names[0]]).str.lower() == "directed").to_numpy(bool)
        directed = bool(is_one_way.any())
        if directed:  # among directed edges, an undirected one runs both ways
            rows = np.r_[: len(pairs), np.flatnonzero(~is_one_way)]
            pairs = np.concatenate([pairs, pairs[~is_one_way, ::-1]])
            arguments |= {key: x[rows] for key, x in arguments.items() if np.ndim(x)}

    unused = frame.columns.drop(used)
    if len(unused):
        table.notes.append(
            f"Ignored in {table.name}: {format_examples(unused, 20)}. "
            "To use one, name it with weight=, edge_type= or edge_time=."
        )
    if arguments["weights"] is None:
        numeric = (str(name) for name in unused if is_mostly_numeric(frame[name]))
        arguments["unused_edge_columns"] = list(filterfalse(ID_NAME.search, numeric))
    return pairs, arguments | {"directed": directed}


def _find_time_column(frame: pd.DataFrame, node_time: Any) -> list[Any]:
    if node_time is None:
        return []
    names = [n for n in frame if normalise_column_name(n) == normalise_column_name(node_time)]
    names = names or [name for name in frame if is_mostly_dates(frame[name])]
    if len(names) > 1:
        raise ValueError(
            f"The edge columns {format_examples(names)} may each hold the times. Name one with "
            "edge_time= (--edge-time), or pass edge_time=False."
        )
    return names


def _find_weight_column(frame: pd.DataFrame, has_header: bool) -> list[Any]:
    names = [name for name in frame if normalise_column_name(name) in WEIGHT_NAMES]
    if not has_header and "column 2" in frame:
        values = pd.Series(parse_numbers(frame["column 2"])).dropna()
        are_times = values.min() >= MIN_TIMESTAMP or values.between(1900, 2100).all()
        if values.all() and not are_times and len(values) >= len(frame) / 2:
            return ["column 2"]
    return [name for name in names if is_mostly_numeric(frame[name])][:1]


def _holds_directions(column: pd.Series) -> bool:
    """Whether this is Gephi's column "Type"."""
    if normalise_column_name(column.name) != "type":
        return False
    values = set(to_text(column).str.lower().unique()) - {""}
    return bool(values) and values <= {"directed", "undirected", "mutual"}


def _find_type_columns(frame: pd.DataFrame) -> list[Any]:
    """The categorical columns, fewest levels first, unless pooling would lose most combinations."""
    level_counts = {}
    for name, column in frame.items():
        is_typed = column.dtype in ("category", bool)
        is_declared = is_typed or normalise_column_name(name) in TYPE_NAMES
        if is_declared or not (is_mostly_numeric(column) or is_mostly_dates(column)):
            level_count = _combine_types(frame[[name]]).unique().size
            if level_count > 1 and (is_declared or level_count <= len(frame) / 2):
                level_counts[name] = level_count
    ranked = sorted(level_counts, key=level_counts.__getitem__)
    names = ranked[:1]
    for name in ranked[1:]:
        counts = _combine_types(frame[[*names, name]]).value_counts()
        if counts.nlargest(MAX_EDGE_TYPES).sum() > len(frame) / 2:
            names.append(name)
    return names


def _combine_types(frame: pd.DataFrame) -> Any:
    """Each edge's combination of values, as in "call, weekend"."""
    combined = None
    for _, column in frame.items():
        codes, levels = factorize_text(column)
        levels = merge_spellings(format_ids(levels), np.bincount(codes))
        names = levels.replace("", MISSING_TYPE).array.take(codes)
        combined = names if combined is None else combined + ", " + names
    return combined


def _parse_weights(column: pd.Series, table: Table) -> np.ndarray:
    if not is_mostly_numeric(column):
        raise ValueError(
            f"The weights in column {column.name!r} of {table.name} must be numbers, "
            f"not {format_examples(column)}."
        )
    weights = pd.Series(parse_numbers(column))
    weights = weights.where(np.isfinite(weights))
    # A weight that occurs, so that signs cannot cancel to 0 and delete the edge.
    median = weights[weights != 0].quantile(interpolation="higher")
    return _fill_missing(weights, np.nan_to_num(median, nan=1), column.name, table)


def _fill_missing(values: pd.Series, fill_value: Any, name: Any, table: Table) -> np.ndarray:
    if missing_count := values.isna().sum():
        table.notes.append(f"Edges without a valid {name!r} got {fill_value} ({missing_count}).")
    return values.fillna(fill_value).to_numpy()

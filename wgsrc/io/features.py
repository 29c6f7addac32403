"""Join further node columns, from a second table or a JSON file."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.io import storage
from wgsrc.io.ids import IdCandidates, find_node_rows
from wgsrc.io.sources import Source, read_table
from wgsrc.io.tables import Table, TableSchema
from wgsrc.preprocessing.cells import (
    find_indices,
    format_ids,
    is_mostly_numeric,
    normalise_column_name,
    parse_numbers,
)
from wgsrc.runtime.messages import format_examples


def read_features(source: Source, nodes: Table, encoding: str | None) -> Table:
    """The table of features in `source`, indexed by the ids of `nodes`."""
    stem, suffix = storage.split_file_name(source)
    name = "features" if isinstance(source, pd.DataFrame) else stem
    if normalise_column_name(name) in map(normalise_column_name, nodes.frame):
        name += " file"
    if suffix == ".json":
        with storage.open_path(source) as path:
            return Table(_read_json(path, encoding).to_frame(name), path.name)

    index = nodes.frame.index[: len(nodes.frame) - nodes.added_count]
    ids = format_ids(index)
    schema = TableSchema("features", [], encoding, lambda x: find_indices(format_ids(x), ids) >= 0)
    table = read_table(source, schema)
    if mappings := _collect_triples(table.frame, len(ids), schema):
        table.notes.append(f"{table.name} was read as rows of node, feature and value.")
        return table.with_frame(pd.Series(mappings).to_frame(name))
    if not table.has_header:
        table = table.with_frame(table.frame.add_prefix(f"{name} "))
    columns_by_key = {normalise_column_name(column): column for column in table.frame}
    id_column = columns_by_key.get(normalise_column_name(index.name))
    table = IdCandidates(table, id_column).index_table(ids, nodes.name)
    if table.is_text and not table.id_columns and not format_ids(table.frame.index).equals(ids):
        raise ValueError(
            f"{table.name} needs a column of ids, as those of {nodes.name} are not its row numbers."
        )
    return table


def join_columns(nodes: Table, other: Table) -> Table:
    """`nodes` with the columns of `other`, which is also indexed by id."""
    rows = find_node_rows(format_ids(other.frame.index), nodes, other.name)
    keys = set(map(normalise_column_name, [*nodes.frame, *other.id_columns]))
    names = [name for name in other.frame if normalise_column_name(name) not in keys]
    frame = other.frame[names].set_axis(rows).reindex(range(len(nodes.frame)))
    nodes.notes.extend(other.notes)
    nodes.notes.append(
        f"{len(rows)} of {len(frame)} nodes have a row in {other.name}. Its columns that "
        f"{nodes.name} lacks were added: {format_examples(names)}."
    )
    return nodes.with_frame(pd.concat([nodes.frame, frame.set_axis(nodes.frame.index)], axis=1))


def _collect_triples(frame: pd.DataFrame, node_count: int, schema: TableSchema) -> Any:
    """Each node's values by feature, if the rows are (node, feature, value) or (node, feature)."""
    has_values = frame.shape[1] == 3 and is_mostly_numeric(frame.iloc[:, 2])
    if frame.shape[1] != 2 and not has_values:
        return None
    nodes, features = (format_ids(frame.iloc[:, index]) for index in (0, 1))
    is_distinct = ~(nodes + "\n" + features).duplicated()
    # With a row for each node, a first column of repeated values is a feature.
    is_long = len(frame) != node_count or is_distinct.all()
    are_repeated = nodes[is_distinct].duplicated().mean() >= 0.25
    if not (is_long and are_repeated and schema.is_node(nodes).mean() >= 0.9):
        return None
    values = np.nan_to_num(parse_numbers(frame.iloc[:, 2])) if has_values else np.ones(len(frame))
    mappings: Any = defaultdict(dict)
    for node, feature, value in zip(nodes.tolist(), features.tolist(), values, strict=True):
        mappings[node][feature] = mappings[node].get(feature, 0) + value
    return mappings


def _read_json(path: Path, encoding: str | None) -> pd.Series:
    """A list of word indices or a vector for each id."""
    # As pairs, or a repeated id would silently replace the first.
    pairs = json.loads(storage.read_text(path, encoding), object_pairs_hook=tuple)
    is_mapping = isinstance(pairs, tuple) and pairs
    if not is_mapping or any(cell is not None and np.ndim(cell) != 1 for _, cell in pairs):
        raise ValueError('it must map each id to a list, as in {"a": [0, 7], "b": [2]}.')
    nodes, cells = zip(*pairs, strict=True)
    ids = format_ids(nodes)
    if not ids.is_unique:
        raise ValueError(f"it has repeated ids: {format_examples(ids[ids.duplicated()])}.")
    return pd.Series(cells, ids, object)

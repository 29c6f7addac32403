"""Find the column of a table that holds the ids that another table refers to, and index by it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.io.layout import drop_footer
from wgsrc.io.tables import Table
from wgsrc.preprocessing.cells import (
    ID_NAME,
    SAMPLE_SIZE,
    find_indices,
    format_ids,
    has_cells_of_type,
    has_numeric_dtype,
    parse_numbers,
)
from wgsrc.runtime.messages import format_examples

MAX_UNNAMED_CANDIDATES = 64  # resource limit: the first columns, which may be ids under any name


def is_id_name(name: Any) -> bool:
    """Whether the user named a column as an id. pandas' "Unnamed: 0" does not count."""
    return bool(ID_NAME.search(str(name))) and name != "Unnamed: 0"


class IdCandidates:
    """The columns of `table` that could be its ids, as text. `id_option` is the user's `id=`."""

    def __init__(self, table: Table, id_option: Any = None, reserved: Any = ()) -> None:
        frame = table.frame
        if not len(frame):
            raise ValueError(f"There are no rows in {table.name}.")
        self.table = table
        self.id_column = table.find_column(id_option, "id")
        names = frame.columns.drop(reserved, errors="ignore")
        named = list(filter(is_id_name, names))
        inspected = {*named, *names[:MAX_UNNAMED_CANDIDATES], *names[-1:]}
        id_like = {name for name in inspected if _is_id_like(frame[name])}
        candidates = {self.id_column, *named, *id_like}
        self.ids_by_column = {name: format_ids(frame[name]) for name in frame if name in candidates}
        # A column such as "team_id", whose values repeat, does not count.
        self.has_named_ids = not id_like.isdisjoint(named)
        fallbacks = [] if self.has_named_ids else [frame.index.to_flat_index(), [len(frame)]]
        self.all_ids = pd.concat([*self.ids_by_column.values(), *map(format_ids, fallbacks)])

    def is_node(self, cells: Any) -> np.ndarray:
        """Whether each of `cells` identifies a row of the table, by any candidate."""
        text = format_ids(cells)
        # In this order, only the few cells are hashed.
        indices = find_indices(self.all_ids, text)
        return np.isin(find_indices(text, text), indices) & (text != "").to_numpy(bool)

    def index_table(self, references: pd.Series, referrer: str) -> Table:
        """The table, indexed by the ids that match `references`, or else by its rows."""
        table = self.table
        if columns := self._find_id_columns(references, referrer):
            return _set_id_index(drop_footer(table, columns[0], references), columns)
        index = table.frame.index
        is_numbered = index.equals(pd.RangeIndex(len(index)))
        is_numbered |= not _score_ids(references, format_ids(index.to_flat_index()))
        # An id column that is only spelt differently must not give way to row numbers.
        has_ids = self.has_named_ids or any(
            _score_ids(_simplify_ids(references), _simplify_ids(ids)) == 1 and ids.is_unique
            for ids in self.ids_by_column.values()
        )
        if has_ids or (is_numbered and not references.str.fullmatch(r"\d{1,10}").all()):
            raise ValueError(
                f"No column of {table.name} holds the ids in {referrer}, such as "
                f"{format_examples(references)}. One of {format_examples(table.frame, 20)} must be "
                "the id (--id). Ids match as written, with their leading zeros, letter case and "
                "punctuation."
            )
        if is_numbered:
            return _number_rows(table, parse_numbers(references), referrer)
        return _set_id_index(table, [])

    def _find_id_columns(self, references: pd.Series, referrer: str) -> list[Any]:
        """The id column, followed by any others that give the same graph."""
        ranks = {}
        for name, ids in self.ids_by_column.items():
            if score := _score_ids(references, ids):
                is_unique = ids.is_unique
                # A column of small counts may match row numbers by chance, but repeats its values.
                is_likely = is_id_name(name) or score == 1 or ids.duplicated().mean() < 0.1
                # A table with named ids may list few of the nodes.
                if is_likely and (score >= 0.5 or (is_unique and is_id_name(name))):
                    ranks[name] = score == 1 and is_unique, score >= 0.5, is_id_name(name), score
        names = sorted(ranks, key=ranks.__getitem__, reverse=True)
        exact = [name for name in names if ranks[name][0]]
        if self.id_column is not None:
            return list(dict.fromkeys([self.id_column, *exact]))
        if not exact:
            return names[:1]
        # A flaw in the real id column must not promote row numbers that happen to match.
        rivals = exact + [n for n in names if ranks[n][1:3] > ranks[exact[0]][1:3]]
        graphs = (find_indices(references, self.ids_by_column[n]).tobytes() for n in rivals)
        if len(rivals) > 1 and len(set(graphs)) > 1:
            raise ValueError(
                f"The id column of {self.table.name} is ambiguous: {format_examples(rivals)} match "
                f"the ids in {referrer}, and give different graphs. Name one with id= (--id)."
            )
        return exact


def find_node_rows(references: pd.Series, nodes: Table, referrer: str) -> np.ndarray:
    """The row of each of `references` in `nodes`, which is indexed by id."""
    index = nodes.frame.index
    rows = find_indices(references, format_ids(index))
    unknown = references[rows < 0].unique()
    if len(unknown):
        raise ValueError(
            f"Unknown nodes in {referrer} ({len(unknown)}): {format_examples(unknown)}. They are "
            f"not in column {index.name or 'index'!r} of {nodes.name}, which has "
            f"{format_examples(index, 3)}. Ids match as written, with their leading zeros, letter "
            "case and punctuation. Add the nodes, or name another column with id= (--id). To keep "
            "unknown endpoints as unlabelled nodes, pass add_missing_nodes=True."
        )
    return rows


def add_nodes(nodes: Table, ids: pd.Series) -> Table:
    """`nodes` with an empty row for each of `ids` that it lacks."""
    frame = nodes.frame
    missing = ids[find_indices(ids, format_ids(frame.index)) < 0].drop_duplicates()
    if missing.empty:
        return nodes
    new_ids = parse_ids(missing) if has_numeric_dtype(frame.index) else missing.astype(str)
    nodes.notes.append(
        f"Endpoints that {nodes.name} lacks, such as {format_examples(missing, 3)}, were added "
        f"without labels or features ({len(missing)})."
    )
    frame = frame.reindex(frame.index.append(pd.Index(new_ids)))
    return nodes.with_frame(frame, added_count=nodes.added_count + len(missing))


def parse_ids(text: pd.Series) -> pd.Series:
    """Plain integers as integers, so that they are the same ids in every format."""
    with suppress(ValueError):
        text.head().astype("int64[pyarrow]")  # a failed cast costs more than a complete one
        integers = text.astype("int64[pyarrow]")
        if integers.astype(text.dtype).equals(text):
            return integers.astype(np.int64)
    return text.astype(str)


def _is_id_like(column: pd.Series) -> bool:
    """Whether the first cells are mostly distinct, and neither fractions nor arrays."""
    head = column.head(SAMPLE_SIZE)
    if has_numeric_dtype(head):
        numbers = parse_numbers(head)
        return len(np.unique(numbers[numbers == numbers.round()])) > len(head) / 2
    if has_cells_of_type(head, (np.ndarray, list)):
        return False
    text = format_ids(head)
    return text[~text.str.fullmatch(r"-?\d*[.,]\d+")].nunique() > len(head) / 2


def _score_ids(references: pd.Series, ids: pd.Series) -> float:
    """The fraction of the smaller of `references` and `ids` that the other contains."""
    if not (find_indices(ids, references[:: 1 + len(references) // SAMPLE_SIZE]) >= 0).any():
        return 0.0  # without hashing a large column
    return np.sum(find_indices(references, ids) >= 0) / min(len(references), len(ids))


def _simplify_ids(ids: pd.Series) -> pd.Series:
    """`ids` without leading zeros, and without the punctuation that may group digits."""
    return ids.str.replace("^0+|[ ,.'’]", "", regex=True)


def _set_id_index(table: Table, columns: list[Any]) -> Table:
    """`table` indexed by the first of `columns`, or by its own index, without repeated rows."""
    frame = table.frame
    location = f"column {columns[0]!r}" if columns else "the index"
    ids = frame[columns[0]] if columns else frame.index.to_flat_index()
    text = format_ids(ids)
    if blank_count := (text == "").sum():
        raise ValueError(f"In {table.name}, {location} lacks the id in {blank_count} rows.")
    index = pd.Index(parse_ids(text) if table.is_text else ids, name=ids.name, tupleize_cols=False)
    frame = frame.set_axis(index)
    table.notes.append(f"The ids in {table.name} are {format_examples(columns) or location}.")
    if not index.is_unique:
        # A row number that pandas saved may differ between repeated rows.
        repeats = frame[index.duplicated(keep=False)].drop(columns="Unnamed: 0", errors="ignore")
        cells = repeats.map(lambda cell: str(np.asarray(cell).tolist()))
        differs = cells.groupby(level=0).nunique() > 1
        if differs.any(axis=None):
            raise ValueError(
                f"In {table.name}, {location} has repeated ids: "
                f"{format_examples(differs.index[differs.any(axis=1)])}, whose rows differ in "
                f"{format_examples(differs.columns[differs.any()])}. Give each node one row: it "
                "cannot have several labels or values."
            )
        table.notes.append(f"Rows that are repeated exactly in {table.name} count once.")
        frame = frame[~index.duplicated()]
    return table.with_frame(frame, id_columns=columns)


def _number_rows(table: Table, references: np.ndarray, referrer: str) -> Table:
    """`table` with its rows numbered from 0 or from 1, if only one of the two fits."""
    row_count = len(table.frame)
    is_zero_unused = references.min(initial=1) > 0
    start = int(is_zero_unused and row_count in references)
    # A DataFrame's own index counts from 0, but a file's rows may count from 0 or 1.
    is_ambiguous = table.is_text and (table.has_skipped_rows or is_zero_unused > start)
    if is_ambiguous or (references >= start + row_count).any():
        raise ValueError(
            f"{table.name} has no ids, and {referrer} does not identify its {row_count} rows: they "
            "may count from 0 or from 1, and with or without blank rows. Give it a column of ids."
        )
    table.notes.append(f"{table.name} has no ids, so {referrer} names its rows, from {start}.")
    return table.with_frame(table.frame.set_axis(range(start, start + row_count)))

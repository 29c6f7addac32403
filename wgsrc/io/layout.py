"""Locate a table among the lines of a file: its comments, titles, header, units and footer."""

import re
from itertools import zip_longest
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from wgsrc.io.adjacency import convert_adjacency_list, transpose_edge_index
from wgsrc.io.lines import LINE_BREAK, SEPARATOR, Row, split_head, split_line
from wgsrc.io.tables import Table, TableSchema, is_position
from wgsrc.preprocessing.cells import (
    ID_NAME,
    MISSING_MARKERS,
    NUMBER,
    find_indices,
    format_ids,
    to_text,
)
from wgsrc.preprocessing.encoder import check_table_size
from wgsrc.runtime.messages import format_examples

type Shapes = list[set[str]]  # for each column, the `_get_shape` of its first cells

# Resource limits.
MAX_COLUMNS = 100_000
MAX_TEXT_COLUMNS = 64  # in a wider file, numbers are typed as they are parsed
MAX_FOOTER_ROWS = 10
COMMENT_PREFIXES = ("#", "%", "```", "sep=")
COMMON_NAME = re.compile("(?i)(node|user|vertex)(.?id)?|id|name|label|class")
CODE = re.compile(r" (0\d|\d{16})")  # digits that a number would not keep
FOOTER = re.compile(
    r"(?i)((grand )?totals?|sum):?$|[-=_*~#.]{3,}$|\* |©|\(?\d+ rows?\b|(exported|generated) "
    r"|((data )?sources?|notes?|n\.?b\.?|copyright|last updated): "
)


def parse_lines(
    all_lines: pd.Series,
    name: str,
    schema: TableSchema,
    is_adjacency_list: bool = False,
    is_aligned: bool = False,
    decimal: str = ".",
) -> Table:
    """The table in `all_lines`. If they are aligned by spaces, a short row is an error."""
    filled = all_lines[all_lines.str.strip(f"{SEPARATOR} \t") != ""]
    lines = _drop_comments(filled, schema)
    if lines.empty:
        raise ValueError("it is empty.")
    if schema.role == "edges":
        if (frame := transpose_edge_index(lines, schema)) is not None:
            return Table(frame, name, [f"{name} was read as a row of sources and one of targets."])
        if (frame := convert_adjacency_list(lines, schema, is_adjacency_list)) is not None:
            return Table(frame, name, [f"{name} was read as an adjacency list."])

    rows = split_head(lines)
    width = _get_modal_width(rows)
    top = _find_top_row(rows, width, schema)
    header, *body = rows[top:]
    has_header = not _is_data(header, body, schema)
    names = [f"column {index}" for index in range(width)]
    data = lines.iloc[top:]
    notes = [f"{name} has no header: its first row, {format_examples(header)}, is data."]
    if has_header:
        # R writes no name above its row names.
        if len(header) == width - 1 and any(row[-1] for row in body):
            header = ["", *header]
        header += [""] * (width - len(header))
        names = [cell.lstrip("#") or f"Unnamed: {index}" for index, cell in enumerate(header)]
        has_units = len(body) > 3 and _is_units_row(*body)
        data = data.iloc[1 + has_units :]
        # Files that were concatenated repeat their header.
        if (is_header := data == lines.iloc[top]).any():
            data = data[~is_header]
        notes = []
    skipped = filled[~np.isin(filled.index, data.index)].str.replace(SEPARATOR, " ")
    if len(skipped) > has_header:
        notes.append(f"Read as header, titles or comments in {name}: {format_examples(skipped)}.")
    if len(names) == 1:  # here, a blank line is a node without a value
        data = all_lines.drop(skipped.index).loc[lines.index[top] : lines.index[-1]]

    try:
        cells = _parse_cells(data, names, body, decimal)
    except pa.ArrowInvalid:  # rows of another width
        cells = _parse_cells(_pad_lines(data, len(names), body, is_aligned), names, body, decimal)
    return Table(cells, name, notes, True, has_header, bool((np.diff(data.index) > 1).any()))


def drop_footer(table: Table, id_column: Any, referenced_ids: pd.Series) -> Table:
    """`table` without last rows such as totals and remarks, unless their id is referenced."""
    frame = table.frame
    max_spaces = to_text(frame[id_column].head(MAX_FOOTER_ROWS)).str.count(" ").max()
    for _ in range(min(MAX_FOOTER_ROWS, len(frame) - 1)):
        row_id = format_ids(frame[id_column].tail(1))
        cells = list(filter(None, to_text(frame.tail(1).to_numpy(object)[0]))) or [""]
        is_phrase = len(cells) == 1 and cells[0].count(" ") > 2 * max_spaces
        is_footer = is_phrase or FOOTER.match(row_id[0] or cells[0])
        if not is_footer or (find_indices(referenced_ids, row_id) >= 0).any():
            break
        table.notes.append(f"Skipped below the table in {table.name}: {' '.join(cells)!r}.")
        frame = frame.iloc[:-1]
    return table.with_frame(frame)


def _get_modal_width(rows: list[Row]) -> int:
    """The most frequent number of cells in a row. Later rows win a tie, so that titles lose it."""
    return mode(map(len, rows[::-1] or [[]]))


def _get_shape(cell: str) -> str:
    """`cell` in lower case, with "0" for each number in it."""
    return re.sub(NUMBER, "0", cell.lower())


def _list_shapes(rows: Any) -> Shapes:
    width = _get_modal_width(rows)
    complete = (row[:MAX_TEXT_COLUMNS] for row in rows if len(row) >= width)
    return [set(map(_get_shape, column)) - {""} for column in zip(*complete, strict=False)]


def _drop_comments(lines: pd.Series, schema: TableSchema) -> pd.Series:
    """A line with a comment prefix stays if it is the header, or starts with a hashtag as an id."""
    is_prefixed = lines.str.startswith(COMMENT_PREFIXES)
    if not is_prefixed.any():
        return lines
    width = _get_modal_width(split_head(lines[~is_prefixed]))
    rows = list(map(split_line, lines[is_prefixed]))
    is_data = schema.is_node([row[0] for row in rows])
    is_data &= [len(row) >= width or schema.role == "edges" for row in rows]
    is_header = [len(row) == width and schema.is_header(row) for row in rows]
    return lines.drop(lines.index[is_prefixed][~(is_data | is_header)])


def _find_top_row(rows: list[Row], width: int, schema: TableSchema) -> int:
    """The index of the header or, without one, of the first row of data."""
    filled_counts = [len(row) - row.count("") for row in rows]
    half = min(width, max(filled_counts)) / 2
    candidates = []
    for index, row in enumerate(rows[:20]):
        # pandas leaves its index unnamed, and an edge may leave all but its endpoints empty.
        is_full = filled_counts[index] + (not row[0]) > half and len(row) >= width - 1
        if is_full and schema.is_header(row):
            return index
        is_edge = schema.role == "edges" and schema.is_node(row).sum() >= 2
        if is_full or is_edge:
            candidates.append(index)
        if is_edge:
            break
    first, second, *_ = [*candidates, 0, 0]
    # A short first row is a title if a header follows it.
    is_title = len(rows[first]) < width and _has_column_names(*rows[second:])
    return second if is_title else first


def _is_data(row: Row, body: list[Row], schema: TableSchema) -> bool:
    if schema.is_header(row) or (schema.role != "edges" and _has_column_names(row, *body)):
        return False
    if schema.role == "nodes":
        return any(is_position(name, len(row)) for name in schema.names[:1])
    if not row[0] and any(cells[0] for cells in body):  # pandas' index
        return False
    pair = list(filter(None, row))[:2]
    shapes = set().union(*_list_shapes(body)[: row.index(pair[-1]) + 2])
    return bool(schema.is_node(pair).any()) or shapes.issuperset(map(_get_shape, pair))


def _has_column_names(row: Row, *body: Row) -> bool:
    """Whether `row` has common names, words above numbers, or the 0, 1, 2 that pandas writes."""
    if COMMON_NAME.fullmatch(row[0]) or row[-1].lower() in ("label", "class"):
        return True
    numbers = list(map(str, range(len(row))))
    if row == numbers:
        ids = [cells[0] for cells in body]
        return len(row) > 3 or not all(map(str.isdigit, ids)) or (len(row) > 1 and "0" in ids)
    return row == ["", *numbers[:-1]] or _count_words_above_numbers(row, body) > 0


def _count_words_above_numbers(row: Row, body: Any) -> int:
    cells = zip(map(_get_shape, row), _list_shapes(body), strict=False)
    non_words = ("0", "unknown", *MISSING_MARKERS)
    return sum(shapes == {"0"} and shape not in non_words for shape, shapes in cells)


def _is_units_row(row: Row, *body: Row) -> bool:
    """Whether `row` has words above numbers, and elsewhere at most a dash."""
    filled_count = sum(cell not in ("", "-") for cell in row[:MAX_TEXT_COLUMNS])
    return _count_words_above_numbers(row, body) == filled_count < len(row)


def _pad_lines(lines: pd.Series, width: int, head: list[Row], is_aligned: bool) -> pd.Series:
    """`lines` of `width` cells. A short row is padded at its end, if its cells fit the `head`."""
    shapes = _list_shapes(head)
    padded = lines.tolist()
    for index, line in enumerate(padded):
        if line.count(SEPARATOR) == width - 1:
            continue
        row = split_line(line)
        is_short = len(row) < width and not FOOTER.match(row[0])
        if any(row[width:]) or (is_short and (is_aligned or _is_shifted(row, shapes))):
            line_number = lines.index[index] + 1 + lines.head(index).str.count(LINE_BREAK).sum()
            raise ValueError(
                f"line {line_number} has {len(row)} cells, and the table {width} columns: "
                f"{format_examples(row, 8)}. Put quotes around a cell that holds the delimiter, "
                "and write NA in an empty one. A node cannot have several labels, and an "
                "adjacency list with a header needs a name that ends in .adjlist."
            )
        padded[index] = SEPARATOR.join(row[:width] + [""] * (width - len(row)))
    return pd.Series(padded, dtype="string")


def _is_shifted(row: Row, shapes: Shapes) -> bool:
    """Whether a cell of `row` fits a later column better, or is text in a numeric column."""
    for index, shape in enumerate(map(_get_shape, row[1 : len(shapes)]), 1):
        is_foreign = shape not in shapes[index] and shape not in MISSING_MARKERS
        if is_foreign and (shapes[index] == {"0"} or shape in set().union(*shapes[index:])):
            return True
    return False


def _parse_cells(lines: pd.Series, names: Row, head: list[Row], decimal: str) -> pd.DataFrame:
    """The cells as text. In a wide table, only ids and zero-padded codes stay text."""
    if len(names) > MAX_COLUMNS:
        raise ValueError(
            f"its {len(names):,} columns are past the limit of {MAX_COLUMNS:,}. "
            "Give wgsrc.Graph a SciPy sparse matrix."
        )
    check_table_size(len(lines), len(names))
    keys = text_keys = list(map(str, range(len(names))))
    if len(names) > MAX_TEXT_COLUMNS:
        text_keys = [
            key
            for key, name, *cells in zip_longest(keys, names, *head, fillvalue="")
            if key == "0" or ID_NAME.search(name) or CODE.search(" ".join(["", *cells]))
        ]
    if lines.empty:
        return pd.DataFrame(columns=names, dtype="string")
    # Each line is stored directly after the previous one.
    _, _, text = pa.array((lines + "\n").array).buffers()
    cells = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=keys, block_size=2**22),
        csv.ParseOptions(delimiter=SEPARATOR, quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(text_keys, pa.large_string()),
            null_values=["", "NA", "N/A", "NULL"],  # the defaults slow down negative numbers
            decimal_point=decimal,
        ),
    )
    return cells.to_pandas().set_axis(names, axis=1)

"""The form that text files and sheets share: a Series of lines, with `SEPARATOR` between cells."""

import pandas as pd

type Row = list[str]

SEPARATOR = "\x01"
LINE_BREAK = "\v"  # within a cell
HEAD_ROW_COUNT = 50  # resource limit: the rows that are inspected to find the layout


def join_cells(frame: pd.DataFrame) -> pd.Series:
    """A line for each row of `frame`."""
    rows = frame.astype("string").to_numpy(object, na_value="")
    lines = pd.Series(map(SEPARATOR.join, rows), dtype="string")
    return lines.str.replace("[\r\n]", LINE_BREAK, regex=True)


def split_line(line: str) -> Row:
    """The stripped cells of `line`."""
    return list(map(str.strip, line.replace(LINE_BREAK, " ").split(SEPARATOR)))


def split_head(lines: pd.Series) -> list[Row]:
    """The cells of the first `lines`."""
    return list(map(split_line, lines.head(HEAD_ROW_COUNT)))

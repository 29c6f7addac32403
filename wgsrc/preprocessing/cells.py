"""Parse the cells of a table column as text, ids or numbers."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_MARKERS = ["", *"na n/a #n/a nan null none <na> nat - – — ? .".split()]  # noqa: SIM905
SAMPLE_SIZE = 1000  # resource limit: the cells that are inspected to infer what a column holds
NUMBER = r"[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?"
INVISIBLE = re.compile("[\0\u200b\ufeff]")
ID_NAME = re.compile(
    r"(?i:(^|[\W_])((node|user|uu|gu)?id|idx)$|^(id[\W_]|index$|unnamed: 0))|[a-z]I[dD]$"
)
NEO4J_TYPE = re.compile(
    r"(?i)(?<=.):(id(\(.*\))?|int|long|short|byte|float|double|boolean|char|string|point|vector"
    r"|duration|(local)?(date|time|datetime))(\[\])?(\{.*\})?$"
)


@lru_cache(maxsize=2**17, typed=True)
def normalise_column_name(name: Any) -> str:
    """`name` without letter case, punctuation or a Neo4j type."""
    return re.sub(r"[\W_]", "", NEO4J_TYPE.sub("", str(name))).casefold()


def has_numeric_dtype(column: Any) -> bool:
    """Whether `column` is typed as numbers or booleans."""
    return column.dtype.kind in "biuf"


def has_cells_of_type(column: pd.Series, cell_type: Any) -> bool:
    """Whether one of the first cells is an instance of `cell_type`."""
    is_object = column.dtype.kind == "O" and column.dtype != "string"
    return is_object and any(isinstance(x, cell_type) for x in column.dropna().head(SAMPLE_SIZE))


def to_text(column: Any) -> pd.Series:
    """The cells as stripped text, indexed from 0, with "" for a missing cell."""
    cells = column if isinstance(column, pd.Series) else pd.Series(column)
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    text = pa.array((cells if cells.dtype == "string" else cells.astype("string")).array)
    return pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(text.fill_null(""))))


def normalise_text(text: pd.Series, form: Any = "NFKC") -> pd.Series:
    """`text` in the Unicode normal form `form`, with single spaces and no invisible characters."""

    def normalise_cell(cell: str) -> str:
        return " ".join(INVISIBLE.sub("", unicodedata.normalize(form, cell)).split())

    return _map_matches(text, "[^ -~]|  ", normalise_cell)


def format_ids(column: Any) -> pd.Series:
    """The cells as text in which 7, 7.0, "7" and "7.0e+00" are equal, and "007" differs."""
    text = to_text(column)
    if pc.all(pc.ascii_is_alnum(pa.array(text.array))).as_py():  # the usual case, and a fast test
        return text
    text = normalise_text(text, "NFC")
    return _map_matches(text, r"^-?(\d+\.0+|\d(\.\d+)?[eE]\+\d\d)$", _format_float)


def factorize_text(column: Any) -> tuple[np.ndarray, pd.Series]:
    """Each cell's index among the distinct cells, and their text, so each is parsed once."""
    codes, levels = pd.factorize(to_text(column))
    return codes, normalise_text(pd.Series(levels))


def find_indices(values: Any, levels: Any) -> np.ndarray:
    """The index of the first occurrence of each text of `values` in `levels`, or -1."""
    # Series.isin and Index.get_indexer convert each value, which takes seconds for a million.
    indices = pc.index_in(pa.array(values, pa.large_string()), pa.array(levels, pa.large_string()))
    return np.array(indices.fill_null(-1), np.int64)


def is_missing_marker(text: pd.Series) -> np.ndarray:
    """Whether each cell is empty or a marker such as N/A."""
    return find_indices(text.str.lower(), MISSING_MARKERS) >= 0


def sample_text(column: pd.Series) -> pd.Series:
    """The text of evenly spaced cells that are not missing."""
    cells = column[column != ""] if column.dtype == "string" else column.dropna()
    text = normalise_text(to_text(cells.iloc[:: 1 + len(cells) // SAMPLE_SIZE]))
    return text[~is_missing_marker(text)]


def fold_case(text: pd.Series) -> pd.Series:
    """`text` in lower case, without a final full stop."""
    return text.str.lower().str.rstrip(".")


def merge_spellings(text: pd.Series, counts: np.ndarray) -> pd.Series:
    """For each level of `text`, the most frequent spelling among those of equal `fold_case`.

    Nothing is merged if one level would remain, as of the genotypes AA, Aa and aa.
    """
    keys = fold_case(text)
    if keys[keys != ""].nunique() < 2:
        return text
    order = np.argsort(-counts, kind="stable")
    return text.take(order[find_indices(keys, keys.take(order))]).set_axis(text.index)


def parse_numbers(column: Any, decimal: str = ".") -> np.ndarray:
    """Numbers as spreadsheets display them, and NaN for other cells.

    The decimal separator is the one that parses more cells; `decimal` breaks a tie.

    >>> import pandas as pd
    >>> from wgsrc.preprocessing.cells import parse_numbers
    >>> parse_numbers(pd.Series(["1.200,50 €", "3,5", "1 2", "unknown"])).tolist()
    [1200.5, 3.5, nan, nan]
    """
    if has_numeric_dtype(column):
        return np.asarray(column.values, np.float64)
    text = to_text(column)
    if decimal == ".":
        with suppress(ValueError):
            _cast_to_float(text.head(20))  # a failed cast costs as much as a complete one
            return _cast_to_float(text)
    codes, levels = factorize_text(text)
    decimal = detect_decimal_separator(levels, decimal)
    plain = levels.where(_match_numbers(levels, decimal)).str.replace("[−(]", "-", regex=True)
    plain = plain.str.replace(f"[^-0-9eE{decimal}]", "", regex=True).str.replace(",", ".")
    return (_cast_to_float(plain) / np.where(levels.str.endswith("%"), 100, 1))[codes]


def is_mostly_numeric(column: pd.Series) -> bool:
    """Whether most of the cells that are not missing are numbers."""
    numbers = parse_numbers(sample_text(column))
    return bool(np.isfinite(numbers).sum() > len(numbers) / 2)


def detect_decimal_separator(text: pd.Series, default: str = ".") -> str:
    """The separator, "." or ",", with which more cells are numbers. `default` breaks a tie."""
    if not text.str.contains(r"[,.]").any():
        return default
    return max(default + ".,", key=lambda decimal: _match_numbers(text, decimal).sum())


def _map_matches(text: pd.Series, pattern: str, function: Any) -> pd.Series:
    """`text` with `function` applied to the cells that contain `pattern`, which are usually few."""
    rows = np.flatnonzero(pc.match_substring_regex(pa.array(text.array), pattern))
    if len(rows):
        text = text.copy()
        text.iloc[rows] = list(map(function, text.iloc[rows].tolist()))
    return text


def _format_float(cell: str) -> str:
    return f"{float(cell):.17g}" if "+" in cell else cell.partition(".")[0]


def _match_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Whether each cell is a number, perhaps with a currency, or in parentheses if negative."""
    thousands = "," if decimal == "." else "."
    integer = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return text.str.fullmatch(
        rf"[$€£¥ ]*[-+−(]?[$€£¥ ]*({integer}[{decimal}]?|{integer}?[{decimal}]\d+)"
        r"([eE][-+]?\d+)?[)%$€£¥ ]*"
    )


def _cast_to_float(text: pd.Series) -> np.ndarray:
    cells = pa.array(text)
    return np.array(pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()))

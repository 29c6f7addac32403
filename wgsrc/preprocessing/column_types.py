"""Infer the type of a table column from its name and cells, and parse it as that type."""

import re
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wgsrc.preprocessing.cells import (
    ID_NAME,
    SAMPLE_SIZE,
    detect_decimal_separator,
    fold_case,
    has_cells_of_type,
    has_numeric_dtype,
    is_missing_marker,
    parse_numbers,
    sample_text,
    to_text,
)
from wgsrc.preprocessing.dates import is_mostly_dates, parse_dates

LIST_TYPES = (list, tuple, np.ndarray, Set)
TRUTH_VALUES = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(zip\d?|postal|(zip|post|postal|area)?(?<!of.)code|plz|fips|naics|sku|mcc)$)"
    rf"|[a-z](?<!Of)Code$|{ID_NAME.pattern}"
)
NUMBER_LIST = (
    r"""[\[({'" ]*(([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan)([,;|'" \])}]+|$))*[\])}]?"""
)
# These fractions are conventions, and were not tuned on a data set.
STRAY_FRACTION = 0.05  # of cells, which may be of another type than their column
MAX_UNIQUE_FRACTION = 0.8  # of cells whose value occurs once; above it, they are names or ids
MIN_SHARED_FRACTION = 0.75  # of list items, which must occur twice to be a vocabulary


class TypedColumn(NamedTuple):
    """A column's type, its parsed cells, and its decimal separator or order of day and month."""

    type: str
    values: pd.Series
    format: Any = None


def infer_column_type(column: pd.Series) -> TypedColumn:
    """Parse `column` as one of the types that `encoder.COLUMN_TYPES` lists."""
    if has_numeric_dtype(column):
        return _infer_number(column, ".")
    if column.dtype == "category":
        return _infer_category(column, max_unique_fraction=0.99)
    if has_cells_of_type(column, dict):
        return TypedColumn("mapping", column)
    if has_cells_of_type(column, LIST_TYPES):
        return _infer_list(column)
    sample = sample_text(column)
    if sample.empty:
        return TypedColumn("constant", column)
    is_number = np.isfinite(parse_numbers(sample))
    if not is_number.all():
        if is_mostly_dates(column):
            dates, order = parse_dates(column)
            if dates.count() > mask_missing(column).count() / 2:
                return TypedColumn("date", dates, order)
        if sample.str.fullmatch(r"\[[-+\de., ]* \.\.\.,? [-+\de., ]*\]").any():
            return TypedColumn("truncated", column)
        # "1,200" and "3,5" are single numbers, unless other cells show that the commas separate.
        is_list = sample.str.fullmatch(NUMBER_LIST)
        if is_list.mean() >= 1 - STRAY_FRACTION and (is_list & ~is_number).mean() > STRAY_FRACTION:
            return _infer_list(column)
    is_quantity = is_number | fold_case(sample).isin(TRUTH_VALUES)
    if is_number.mean() > 0.5 or is_quantity.mean() >= 1 - STRAY_FRACTION:
        has_one_width = sample.str.len().nunique() == 1
        if sample.str.fullmatch(r"0\d+").mean() > (0 if has_one_width else STRAY_FRACTION):
            return _infer_category(column)
        return _infer_number(column, detect_decimal_separator(sample))
    if _is_word_list(sample, column):
        return _infer_list(column)
    category = _infer_category(column)
    word_count = sample.str.count(r"\S+").mean() + sample.str.count("[一-鿿]").mean() / 2
    # A name has up to four words, all capitalised.
    is_capitalised = (sample.str.istitle() | sample.str.isupper()).mean() > 0.5
    is_phrase = word_count > (4 if is_capitalised else 2.5)
    is_long = word_count > 5 and sample.nunique() > 64
    if is_long or (is_phrase and category.type == "identifier"):
        return TypedColumn("text", category.values)
    return category


def mask_missing(column: pd.Series) -> pd.Series:
    """`column` with NA in place of markers such as N/A."""
    if has_cells_of_type(column, LIST_TYPES):
        return column
    return column.mask(is_missing_marker(to_text(column)))


def parse_quantities(column: pd.Series, decimal: str = ".") -> pd.Series:
    """The cells as numbers. Beside no other numbers than 0 and 1, yes and no are 1 and 0."""
    if has_numeric_dtype(column):
        return column
    numbers = parse_numbers(column, decimal)
    is_word = np.isnan(numbers)
    if np.isin(numbers[~is_word], [0, 1]).all():
        numbers[is_word] = fold_case(to_text(column[is_word])).map(TRUTH_VALUES)
    return pd.Series(numbers, column.index, name=column.name)


def parse_lists(column: pd.Series) -> pd.Series:
    """Each cell that is not missing as a one-dimensional array."""
    return mask_missing(column).astype(object).map(_parse_list, na_action="ignore")


def _parse_list(cell: Any) -> np.ndarray:
    if not isinstance(cell, str):
        return np.ravel(list(cell) if isinstance(cell, Set) else cell)
    bare = cell.strip("[](){} ")
    try:
        return np.array(bare.translate(str.maketrans(",;|'\"", "     ")).split(), float)
    except ValueError:
        items = (item.strip(" '\"") for item in re.split(r"[,;|]|'\s+'", bare))
        return np.array(list(filter(None, items)))


def _infer_number(column: pd.Series, decimal: str) -> TypedColumn:
    column = parse_quantities(column, decimal)
    numbers = parse_numbers(column)
    finite = numbers[np.isfinite(numbers)]
    is_code = CODE_NAME.search(str(column.name))
    spans_rows = len(finite) >= 10 and np.ptp(finite) == len(finite) - 1
    if (is_code or (spans_rows and column.dropna().is_unique)) and not (finite % 1).any():
        return _infer_category(column)
    return TypedColumn("number", column, decimal)


def _infer_category(
    column: pd.Series, max_unique_fraction: float = MAX_UNIQUE_FRACTION
) -> TypedColumn:
    values = mask_missing(column)
    counts = values.value_counts(sort=False)
    is_identifier = (counts == 1).sum() > max_unique_fraction * counts.sum()
    return TypedColumn("identifier" if is_identifier else "category", values)


def _is_word_list(sample: pd.Series, column: pd.Series) -> bool:
    """Whether the cells are lists such as "jazz;folk", as opposed to names or sentences."""
    if sample.str.contains(r"[,;|]|^\['").mean() <= STRAY_FRACTION:
        return False
    # A large vocabulary repeats only in a large sample.
    cells = to_text(column.iloc[:: 1 + len(column) // (10 * SAMPLE_SIZE)])
    items = cells[cells != ""].str.split(r"[,;|]|'\s+'", regex=True).explode().str.strip("[]{} '\"")
    is_first = ~items.index.duplicated()
    # In "Lee, Ann" and "Oslo, Norway", an item keeps its position.
    is_unordered = items[~is_first].isin(items[is_first]).mean() > 0.25
    has_list_syntax = sample.str.contains(r"[;|]|^[\[{]").mean() > STRAY_FRACTION
    return _are_shared(items) and bool(is_unordered or has_list_syntax)


def _infer_list(column: pd.Series) -> TypedColumn:
    """Lists are vectors, unless they hold words or the indices of words."""
    lists = parse_lists(column)
    arrays = lists.dropna().tolist()
    numbers = parse_numbers(pd.Series(np.concatenate(arrays)))
    if np.isfinite(numbers).sum() <= len(numbers) / 2:
        return TypedColumn("list", lists)
    are_indices = (numbers == np.abs(numbers).round()).all()
    if are_indices and len(set(map(len, arrays))) == 1 < len(arrays[0]):
        rows = np.sort(numbers.reshape(len(arrays), -1)[:SAMPLE_SIZE])
        are_sets = np.diff(rows).all() and (rows != rows[0]).any()
        are_indices = are_sets and _are_shared(pd.Series(numbers))
    return TypedColumn("list" if are_indices else "vector", lists)


def _are_shared(items: pd.Series) -> bool:
    return bool(items.duplicated(keep=False).mean() > MIN_SHARED_FRACTION)

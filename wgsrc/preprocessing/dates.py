"""Parse dates, and convert times of any type to values that can be sorted."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.preprocessing.cells import (
    factorize_text,
    has_numeric_dtype,
    is_missing_marker,
    parse_numbers,
    sample_text,
    to_text,
)
from wgsrc.runtime.messages import format_examples

MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
NAMED_DATE = rf"([a-z]{{3,9}},? )?(\d{{1,4}}(st|nd|rd|th|\.)?[-/ ]?)?{MONTH_NAME}[-/, ]*\d"
DATE = rf"{NAMED_DATE}|\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{2,4}}($|[^.\d]|\.\D|\.$)"
# Years get four digits and, with `ORDERS`, come first, so that pandas need not guess.
REWRITES = {
    r"^(\d\d?[-/.] ?\d\d?[-/.] ?)(\d\d)\b": r"\1 20\2",
    rf"(?i)^({MONTH_NAME})[-/ ](\d\d)$": r"\1 20\2",
    r"^([Qq]?\d\d?)[-/ ](\d{4})$": r"\2-\1",
}
YEAR_LAST = r"^([0-3]?[1-9]|[1-3]0)[-/.] ?([0-3]?[1-9]|[1-3]0)[-/.] *(\d{4})"
ORDERS = {"day first": r"\3-\2-\1", "month first": r"\3-\1-\2"}
UNAMBIGUOUS = rf"{NAMED_DATE}|\d{{4}}([-/. ]+(0?[1-9]|1[0-2])\b|[- ]?q[1-4]$)"
MAX_SHORT_YEAR = 2039  # a convention, so that the birth year "55" precedes "75"


def is_mostly_dates(column: pd.Series) -> bool:
    """Whether `column` is typed as times, or most of its cells have the form of a date."""
    if _has_time_dtype(column):
        return True
    is_date = sample_text(column).str.match(DATE, case=False)
    return bool(is_date.sum() > len(is_date) / 2)


def parse_dates(column: pd.Series, default: str | None = None) -> tuple[pd.Series, Any]:
    """The times in UTC, with NaT for other cells, and the key of `ORDERS` that parses the most.

    A tie between the orders raises a ValueError, unless `default` breaks it.

    >>> import pandas as pd
    >>> from wgsrc.preprocessing.dates import parse_dates
    >>> parse_dates(pd.Series(["01/02/2024", "13/02/2024"]))[1]
    'day first'
    """
    if column.dtype.kind == "m":
        return column, None
    if _has_time_dtype(column):
        times = column if column.dtype.kind == "M" else column.dt.to_timestamp()
        return _to_datetime(times, None), None
    codes, levels = factorize_text(column)
    text = levels
    for pattern, template in REWRITES.items():
        text = text.str.replace(pattern, template, regex=True)
    candidates = {}
    for key, template in ORDERS.items():
        reordered = text.str.replace(YEAR_LAST, template, regex=True)
        candidates[key] = reordered.where(reordered.str.match(UNAMBIGUOUS, case=False))
    day_first, month_first = candidates.values()
    order = default
    if day_first.count() != month_first.count():
        order = max(ORDERS, key=lambda key: candidates[key].count())
    elif default is None and not day_first.equals(month_first):
        examples = format_examples(levels[day_first.fillna("") != month_first.fillna("")])
        raise ValueError(
            f"Column {column.name!r} has dates such as {examples}, which may begin with the day "
            "or the month. Write them as 2024-12-31, or exclude the column."
        )
    text = day_first if order is None else candidates[order]
    dates = _to_datetime(text, None)  # the fast path, by the format of the first cell
    dates = dates.fillna(_to_datetime(text.where(dates.isna()), "mixed"))
    is_too_late = (dates.dt.year > MAX_SHORT_YEAR) & ~levels.str.contains(r"\d{4}")
    dates[is_too_late] -= pd.DateOffset(years=100)
    return dates.take(codes).set_axis(column.index), order


def to_sortable_times(times: pd.Series) -> np.ndarray:
    """`times` as numbers or as datetime64 in UTC, with NaN or NaT for a missing time."""
    if times.dtype == "category" and times.cat.ordered:
        return times.cat.codes.where(times.notna()).to_numpy()
    times = times.infer_objects()
    if has_numeric_dtype(times):
        return times.to_numpy()
    if _has_time_dtype(times):
        return parse_dates(times)[0].to_numpy()
    text = to_text(times).rename(times.name)
    unparsed = text
    for parse in (parse_numbers, lambda cells: parse_dates(cells)[0].to_numpy(), _parse_steps):
        values = parse(text)
        failures = text[pd.isna(values) & ~is_missing_marker(text)]
        if failures.empty:
            return values
        unparsed = min(unparsed, failures, key=len)
    raise ValueError(
        f"The times must be numbers or dates, such as 2024-12-31, not {format_examples(unparsed)}."
    )


def _parse_steps(text: pd.Series) -> np.ndarray:
    """Month names, or steps that differ only in their numbers, such as "week 9" or 2024-W09."""
    if text.str.fullmatch(f"{MONTH_NAME}|", case=False).all():
        return _to_datetime(text.str[:3], "%b").dt.month.to_numpy()
    parts = text.str.lower().str.extract(r"^(\d{4})?(\D+)(\d+)$")
    steps = 1000 * parse_numbers(parts[0].fillna("0")) + parse_numbers(parts[2])
    return np.where(parts[1].nunique() == 1, steps, np.nan)


def _has_time_dtype(column: pd.Series) -> bool:
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def _to_datetime(cells: pd.Series, date_format: Any) -> pd.Series:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # if no format is inferred
        dates = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).dt.as_unit("us")

"""A DataFrame as a readable table: a caption, plain headings and rounded numbers."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from html import escape
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

Format = str | Callable[[Any], str]
type Marks = pd.DataFrame | pd.Series | Iterable[tuple[Any, Any]]
EMPTY = "–"
# A short cell that starts as a number, as "−1.2 to 0.4" does.
NUMERIC_CELL = r"[-+−–±<>≤≥\[(\d].{0,19}"


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Cells of text, the first `n_label_columns` of which label the rows.

    It displays as HTML in a notebook, and as text in a terminal.
    """

    caption: str
    cells: pd.DataFrame
    is_marked: np.ndarray
    n_label_columns: int

    def __repr__(self) -> str:
        cells = mark_cells(self.cells, self.is_marked, "*{}")
        return f"{self.caption}\n{cells.to_string(index=False)}"

    def to_html(self) -> str:
        cells = mark_cells(self.cells.map(escape), self.is_marked, "<mark>{}</mark>")
        rules = {"caption": "caption-side: top", "th, td": "text-align: left"}
        for index in range(self.n_label_columns, cells.shape[1]):
            if self.cells.iloc[:, index].str.fullmatch(NUMERIC_CELL).all():
                rules[f".col{index}"] = "text-align: right"
                rules[f"td.col{index}"] = "white-space: nowrap"
        styler = cells.style.hide().format_index(escape, axis="columns")
        styler.set_table_styles([{"selector": key, "props": rule} for key, rule in rules.items()])
        styler.cell_ids = False
        html = styler.to_html(
            caption=escape(self.caption),
            table_attributes='class="wgsrc-table tex2jax_ignore mathjax_ignore"',
        )
        # Styler puts an index's names in a second header row, so the row labels are columns.
        for index in range(self.n_label_columns):
            html = re.sub(rf'<td( [^>]*col{index}" >[^<]*)</td>', r'<th scope="row"\1</th>', html)
        return html

    _repr_html_ = to_html


def table(
    frame: pd.DataFrame | pd.Series,
    caption: str,
    headings: Mapping[Any, str] | None = None,
    formats: Format | Mapping[Any, Format] | None = None,
    mark: Marks | None = None,
) -> Table:
    """A table with a caption. All text is shown as typed, and an empty cell as a dash.

    Parameters
    ----------
    frame
        Its index labels the rows, unless it is an unnamed index of integers.
    caption
        What the table shows, and what its marks mean.
    headings
        Plain words, with units, for any column name, index name or row label.
    formats
        By column, or one for every column of floats: a specification such as "+.1f" or ".0%", a
        template such as "{:.1f} s", or a function. By default a column of integers has no
        decimals, and any other has two.
    mark
        The cells to highlight: (row, column) pairs, a Boolean frame, or a Boolean series for
        whole rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> frame = pd.DataFrame({"n": [1200.0, 6.0], "gain": [1.26, None]}, index=["a", "b"])
    >>> headings = {"n": "Nodes", "gain": "Gain (points)"}
    >>> plots.table(frame, "Made-up gains.", headings, {"gain": "+.1f"}, mark=[("a", "gain")])
    Made-up gains.
      Nodes Gain (points)
    a 1,200         *+1.3
    b     6             –
    """
    frame = pd.DataFrame(frame)
    headings = headings or {}
    if not isinstance(formats, Mapping):
        formats = dict.fromkeys(frame.select_dtypes("floating"), formats) if formats else {}

    columns = []
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        for level, name in enumerate(frame.index.names):
            labels = frame.index.get_level_values(level)
            if name in formats:
                cells = _format_column(labels, formats[name])
            else:
                cells = [_format_name(label, headings) for label in labels]
            columns.append(pd.Series(cells, name=_format_name(name or "", headings)))
    n_label_columns = len(columns)
    for name, values in frame.items():
        cells = _format_column(values, formats.get(name))
        columns.append(pd.Series(cells, name=_format_name(name, headings)))
    is_marked = np.pad(_build_mask(frame, mark), [(0, 0), (n_label_columns, 0)])
    return Table(caption, pd.concat(columns, axis=1).astype(str), is_marked, n_label_columns)


def mark_cells(cells: pd.DataFrame, is_marked: Any, template: str) -> pd.DataFrame:
    """`cells`, with `template` applied to the text wherever `is_marked` is true."""
    return cells.mask(is_marked, cells.map(template.format))


def _format_name(name: Any, headings: Mapping[Any, str]) -> str:
    if name in headings:
        return headings[name]
    if isinstance(name, tuple):
        return ", ".join(_format_name(part, headings) for part in name if part != "")
    return EMPTY if pd.isna(name) else str(name)


def _build_mask(frame: pd.DataFrame, mark: Marks | None) -> np.ndarray:
    mask = np.zeros(frame.shape, bool)
    if isinstance(mark, pd.DataFrame):
        mask[:] = mark.reindex(index=frame.index, columns=frame.columns, fill_value=False)
    elif isinstance(mark, pd.Series):
        mask[mark.reindex(frame.index, fill_value=False).to_numpy(bool)] = True
    elif mark is not None:
        for row, column in mark:
            mask[frame.index.get_loc(row), frame.columns.get_loc(column)] = True
    return mask


def _format_column(values: pd.Series | pd.Index, style: Format | None) -> list[str]:
    if style is None:
        numbers = [value for value in values.dropna() if isinstance(value, Real)]
        style = ",.0f" if all(float(number).is_integer() for number in numbers) else ",.2f"
    return [_format_cell(value, style) for value in values]


def _format_cell(value: Any, style: Format) -> str:
    if pd.isna(value) is True:
        return EMPTY
    if callable(style):
        return style(value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value) or EMPTY
    text = style.format(value) if "{" in style else format(value, style)
    rounds_to_zero = not re.search("[1-9]|inf", text)
    return text.lstrip("+-") if rounds_to_zero else re.sub("^-", "−", text)

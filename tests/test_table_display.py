"""`plots.table`: the rendered text of each cell."""

import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from wgsrc import plots


def parse_table(*arguments, **options):
    return BeautifulSoup(plots.table(*arguments, **options).to_html(), "html.parser")


def select_text(html, selector):
    return [element.text for element in html.select(selector)]


@pytest.mark.parametrize(
    ("values", "style", "expected"),
    [
        ([6.0, 1200.0, np.nan], None, ["6", "1,200", "–"]),
        ([0.5, 2, None], None, ["0.50", "2.00", "–"]),
        (pd.array([3, None], "Int64"), None, ["3", "–"]),
        ([True, False], None, ["yes", "no"]),
        (["a", "", None], None, ["a", "–", "–"]),
        ([1.26, -1.26, -0.01], "+.1f", ["+1.3", "−1.3", "0.0"]),
        ([0.256], ".0%", ["26%"]),
        ([1.26], "{:.1f} s", ["1.3 s"]),
        ([1e-4, np.nan], lambda p: "< 0.001", ["< 0.001", "–"]),
    ],
)
def test_cell_formatting(values, style, expected):
    html = parse_table(pd.DataFrame({"x": values}), "Caption", formats={"x": style})
    assert select_text(html, "tbody tr > *") == expected


def test_single_format_applies_only_to_float_columns():
    html = parse_table(pd.DataFrame({"n": [3], "share": [0.5]}), "Caption", formats=".0%")
    assert select_text(html, "td") == ["3", "50%"]


def test_headings_replace_column_index_and_row_names():
    frame = pd.DataFrame({("sd", "gcn"): [1]}, index=pd.Index(["raw_only"], name="variant"))
    headings = {"sd": "Spread", "gcn": "GCN", "variant": "Model", "raw_only": "Features alone"}
    html = parse_table(frame, "Caption", headings)
    assert select_text(html, "th") == ["Model", "Spread, GCN", "Features alone"]
    assert select_text(html, "th[scope=row]") == ["Features alone"]


def test_mark_accepts_pairs_frame_or_series():
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=["x", "y"])
    assert select_text(parse_table(frame, "", mark=[("y", "a")]), "mark") == ["2"]
    assert select_text(parse_table(frame, "", mark=frame[["b"]] > 3), "mark") == ["4"]
    assert select_text(parse_table(frame, "", mark=frame.a == 1), "mark") == ["1", "3"]


def test_html_is_escaped():
    text = '<b title="x">R&D</b> $1$'
    html = parse_table(pd.DataFrame({text: [text]}, index=[text]), text)
    assert not html.select("b")
    assert select_text(html, "caption, thead th:last-child, tbody tr > *") == [text] * 4


def test_only_numeric_columns_are_right_aligned():
    html = parse_table(pd.DataFrame({"name": ["a"], "n": [1]}, index=["1st"]), "")
    assert re.findall(r"\.col(\d) {\s+text-align: right", html.style.text) == ["2"]


def test_duplicate_headings_and_empty_frame_render():
    frame = pd.DataFrame({"a": [1], "b": [2]}, index=["x"])
    html = parse_table(frame, "", {"a": "Same", "b": "Same"}, mark=[("x", "b")])
    assert select_text(html, "td") == ["1", "2"]
    assert select_text(html, "mark") == ["2"]
    assert select_text(parse_table(frame[:0], ""), "thead th") == ["", "a", "b"]

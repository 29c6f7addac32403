"""Runs as a table of means and standard deviations, ready to paste into a paper."""

import re
from functools import partial
from typing import Literal

import pandas as pd

from wgsrc.plots.tables import mark_cells
from wgsrc.runtime.messages import check_choice

# For each style: the sign between the mean and the standard deviation, and the template for bold.
MARKUP = {"markdown": (" ± ", "**{}**"), "latex": (r" $\pm$ ", r"\textbf{{{}}}")}


def results_table(
    runs: pd.DataFrame,
    style: Literal["markdown", "latex"] = "markdown",
    *,
    measure: str = "test_accuracy",
    digits: int = 1,
) -> str:
    """A row per model and a column per data set: the mean ± standard deviation, in percent.

    Each column's best mean is bold. The LaTeX needs the booktabs package.

    >>> import pandas as pd
    >>> from wgsrc.studies.results import results_table
    >>> scores = {"model": ["a", "a", "b", "b"], "test_accuracy": [0.5, 0.7, 0.8, 0.8]}
    >>> print(results_table(pd.DataFrame(scores).assign(dataset="cora")))
    | Model | cora |
    | :-- | --: |
    | a | 60.0 ± 14.1 |
    | b | **80.0 ± 0.0** |
    """
    check_choice(style, "style", MARKUP)
    check_choice(measure, "measure", runs.columns)
    separator, bold_template = MARKUP[style]
    percents = runs.assign(percent=100 * runs[measure])
    pivot = partial(percents.pivot_table, "percent", "model", "dataset", dropna=False, sort=False)

    def format_runs(values: pd.Series) -> str | None:
        return (
            separator.join(f"{x:.{digits}f}" for x in values.agg(["mean", "std"]).dropna()) or None
        )

    means = pivot("mean").round(digits)
    cells = mark_cells(pivot(format_runs).fillna("--"), means == means.max(), bold_template)
    if style == "latex":
        styler = cells.rename_axis(index=None, columns="Model").style
        for axis in ("index", "columns"):
            styler.format_index(str, axis, escape="latex")
        return styler.to_latex(column_format="l" + "r" * cells.shape[1], hrules=True)
    rows = [["Model", *map(_escape_markdown, cells)], [":--", *["--:"] * cells.shape[1]]]
    rows += [[_escape_markdown(model), *row] for model, row in cells.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _escape_markdown(name: object) -> str:
    return re.sub(r"([\\|*_`<\[$])", r"\\\1", str(name))

"""Plots of repeated runs and measured effects (Figures 2 and 3)."""

from collections.abc import Collection
from itertools import count, cycle

import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from wgsrc.plots.style import (
    BLUE,
    MARKERS,
    PALETTE,
    ZERO_LINE,
    format_label,
    get_axes,
    legend_above,
)

# Layout: the fraction of a row's height over which its hues are spread.
ROW_FILL = 0.7


def intervals(
    runs: pd.DataFrame,
    ax: Axes | None = None,
    *,
    x: str = "gain",
    y: str = "dataset",
    hue: str | None = None,
) -> Axes:
    """Every run as a dot, with each group's mean and 95% t interval. A gain has a line at zero.

    Runs with different values of `model` are never pooled: each model gets its own hue.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> runs = pd.DataFrame({"dataset": "g", "gain": [1.0, 2.0, -0.5]})
    >>> plots.intervals(runs).get_xlabel()
    'Paired gain (points)'
    """
    ax = get_axes(ax)
    rows, names = pd.factorize(runs[y])
    hues = [hue] if hue else []
    if "model" in runs and runs.groupby([y, *hues])["model"].nunique().max() > 1:
        hues.append("model")
    runs = runs.set_axis(rows)
    groups = runs.groupby(hues, sort=False) if hues else [((), runs)]
    for index, (keys, group), colour, marker in zip(
        count(), groups, cycle(PALETTE), cycle(MARKERS)
    ):
        offset = (index - (len(groups) - 1) / 2) * ROW_FILL / len(groups)
        ax.scatter(group[x], group.index + offset, s=12, color=colour, alpha=0.35, linewidths=0)
        by_row = group[x].groupby(level=0)
        means = by_row.mean()
        half_widths = stats.t.ppf(0.975, by_row.count() - 1) * by_row.sem()
        ax.hlines(means.index + offset, means - half_widths, means + half_widths, color=colour)
        label = format_label(", ".join(map(str, keys)))
        ax.plot(means, means.index + offset, marker, color=colour, mec="white", label=label)
    if hues:
        legend_above(ax)

    set_row_labels(ax, names)
    if x == "gain":
        ax.axvline(0, **ZERO_LINE)
        ax.set_xlabel("Paired gain (points)")
    else:
        ax.set_xlabel(format_label(x.replace("_", " ").capitalize()))
    return ax


def effects(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A report's `interventions` or `edge_type_effects`: each `gain`, from `low` to `high`.

    The rows are named by the column `signals`, or else by the index.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> table = pd.DataFrame({"signals": ["all"], "gain": 2.0, "low": 1.0, "high": 3.0})
    >>> plots.effects(table).get_yticklabels()[0].get_text()
    'all'
    """
    ax = get_axes(ax)
    y_positions = range(len(table))
    ax.hlines(y_positions, table["low"], table["high"], color=BLUE)
    ax.plot(table["gain"], y_positions, "o", color=BLUE)
    ax.axvline(0, **ZERO_LINE)
    set_row_labels(ax, table.get("signals", table.index))
    ax.set_xlabel("Gain over the features alone (points)")
    return ax


def set_row_labels(ax: Axes, names: Collection) -> None:
    """Label the y positions 0, 1, 2, ... from the top down."""
    ax.set_yticks(range(len(names)), map(format_label, names))
    ax.set_ylim(len(names) - 0.5, -0.5)

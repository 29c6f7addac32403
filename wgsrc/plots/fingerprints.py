"""Plots of whole graphs' fingerprints (Figures 4 and 8)."""

from itertools import combinations_with_replacement, cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from wgsrc.diagnosis.atlas import FAMILIES
from wgsrc.plots.comparisons import intervals, set_row_labels
from wgsrc.plots.style import (
    BLUE,
    GREY,
    MARKERS,
    PALETTE,
    format_label,
    get_axes,
    legend_above,
)

# Where a graph that is all raw, all low-pass or all high-pass is drawn.
CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
GRID_LEVELS = (0.2, 0.4, 0.6, 0.8)
NULL_FAMILIES = [f"null_{family}" for family in FAMILIES]


def simplex(fingerprints: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Figure 4: each row's `raw`, `low_pass` and `high_pass` shares, coloured by `dataset`.

    With `null_raw`, `null_low_pass` and `null_high_pass`, a line joins it to a hollow null marker.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> shares = pd.DataFrame({"dataset": ["g"], "raw": 0.2, "low_pass": 0.5, "high_pass": 0.3})
    >>> plots.simplex(shares).get_legend().texts[0].get_text()
    'g'
    """
    ax = get_axes(ax)
    _draw_triangle(ax)
    groups = _ensure_dataset_column(fingerprints).groupby("dataset", sort=False)
    for (name, rows), colour, marker in zip(groups, cycle(PALETTE), cycle(MARKERS + "*")):
        x, y = (rows[FAMILIES].to_numpy(float) @ CORNERS).T
        if "null_raw" in rows:
            null_x, null_y = (rows[NULL_FAMILIES].to_numpy(float) @ CORNERS).T
            ax.plot([null_x, x], [null_y, y], color=colour, marker=marker, mfc="white", lw=1)
        ax.plot(x, y, marker, ms=8, color=colour, mec="white", label=format_label(name))
    legend_above(ax, 2)
    return ax


def excess(reference: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A `null_reference`: each share as observed, and its null mean ± two standard deviations.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> reference = pd.DataFrame({"observed": [0.7], "null": 0.4, "null_sd": 0.02}, ["low_pass"])
    >>> plots.excess(reference).get_yticklabels()[0].get_text()
    'low pass'
    """
    ax = get_axes(ax)
    shares = reference.drop("complexity", errors="ignore")
    y_positions = range(len(shares))
    spread = 2 * shares["null_sd"]
    ax.errorbar(
        shares["null"], y_positions, xerr=spread, fmt="o", color=GREY, mfc="white", label="rewired"
    )
    ax.scatter(shares["observed"], y_positions, color=BLUE, zorder=3, label="this graph")
    set_row_labels(ax, shares.index.str.replace("_", " "))
    ax.grid(axis="y", color="0.92")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Share of evidence or of nodes")
    legend_above(ax)
    return ax


def error_shift(fingerprints: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Figure 8: the `high_pass_shift` of each `dataset`, with an interval if it has several rows.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> shifts = pd.DataFrame({"dataset": ["g"], "high_pass_shift": [0.02]})
    >>> plots.error_shift(shifts).get_xlabel()[:15]
    'High-pass share'
    """
    table = _ensure_dataset_column(fingerprints)
    ax = intervals(table.assign(gain=100 * table["high_pass_shift"]), ax)
    ax.grid(axis="y", color="0.92")
    ax.set_xlabel("High-pass share of wrong nodes\nless that of right ones (points)")
    return ax


def _draw_triangle(ax: Axes) -> None:
    ax.fill(*CORNERS.T, fill=False, edgecolor=GREY, linewidth=0.8)
    # The points whose three shares are all multiples of 20%.
    lattice = [np.mean(corners, axis=0) for corners in combinations_with_replacement(CORNERS, 5)]
    ax.triplot(*np.transpose(lattice), color="0.88", linewidth=0.8, zorder=0)
    for level in GRID_LEVELS:
        x, y = level * CORNERS[2]
        label = f"{level:.0%} high-pass"
        ax.text(x - 0.02, y, label, ha="right", va="center", fontsize="small", color="0.4")
    ax.text(0, -0.07, "All raw", ha="center")
    ax.text(1, -0.07, "All low-pass", ha="center")
    ax.text(0.5, 0.89, "All high-pass", ha="center")
    ax.set(aspect="equal", xlim=(-0.2, 1.2), ylim=(-0.12, 0.95))
    ax.set_axis_off()


def _ensure_dataset_column(fingerprints: pd.DataFrame) -> pd.DataFrame:
    """A frame built from fingerprints has their graphs' names as its index."""
    if "dataset" in fingerprints:
        return fingerprints
    return fingerprints.rename_axis("dataset").reset_index()

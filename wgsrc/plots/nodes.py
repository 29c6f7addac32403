"""Plots with a point per node, from a `node_atlas` (Figures 5 and 6) or an explanation."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnchoredText
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wgsrc.plots.comparisons import set_row_labels
from wgsrc.plots.style import BLUE, GREY, RED, SKY, ZERO_LINE, get_axes, legend_above

# Resource limit: more points only slow the drawing.
MAX_POINTS = 8000
# By the value of `correct`, in drawing order.
OUTCOME_STYLES = {-1: ("unlabelled", GREY, "."), 1: ("right", SKY, "o"), 0: ("wrong", RED, "X")}
QUADRANT_CORNERS = {
    "both wrong": "lower left",
    "PCA only": "lower right",
    "ridge only": "upper left",
    "both right": "upper right",
}


def phase_portrait(atlas: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Figure 5: each node by its low-pass and high-pass shares, with errors marked.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> atlas = pd.DataFrame({"low_pass": [0.7], "high_pass": [0.2], "correct": [True]})
    >>> plots.phase_portrait(atlas).get_xlabel()
    'Low-pass share'
    """
    ax = get_axes(ax)
    _draw_nodes(ax, atlas, "low_pass", "high_pass")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="Low-pass share", ylabel="High-pass share")
    return ax


def margins(atlas: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Figure 6: each node by its two branches' margins, with the share in each quadrant.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> atlas = pd.DataFrame({"pca_margin": [1.0], "ridge_margin": [2.0], "correct": [True]})
    >>> plots.margins(atlas.assign(quadrant="both right")).get_xlabel()
    'PCA margin'
    """
    ax = get_axes(ax)
    _draw_nodes(ax, atlas, "pca_margin", "ridge_margin")
    ax.axhline(0, **ZERO_LINE)
    ax.axvline(0, **ZERO_LINE)

    half_width = 1.05 * np.abs(ax.get_xlim()).max()
    # Headroom keeps the corner labels clear of the points.
    half_height = 1.5 * np.abs(ax.get_ylim()).max()
    ax.set(xlim=(-half_width, half_width), ylim=(-half_height, half_height))

    shares = atlas["quadrant"].value_counts(normalize=True)
    for name, corner in QUADRANT_CORNERS.items():
        label = f"{name}\n{shares.get(name, 0):.0%}"
        ax.add_artist(AnchoredText(label, corner, pad=0, frameon=False, prop={"size": "small"}))
    ax.set(xlabel="PCA margin", ylabel="Ridge margin")
    return ax


def explanation(table: pd.DataFrame, ax: Axes | None = None, *, top: int = 10) -> Axes:
    """The largest contributions in a model's `explain` table, and the sum of the rest.

    A classifier's are parts of its margin over the runner-up, and a regressor's are in the
    target's units. A `value` is shown beside its `column`.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> table = pd.DataFrame({"signal": ["degree", "own features"], "contribution": [0.3, -0.1]})
    >>> len(plots.explanation(table).patches)
    2
    """
    ax = get_axes(ax)
    table = table.sort_values("contribution", key=abs, ascending=False)
    names = _format_contribution_labels(table.head(top))
    values = table["contribution"].to_numpy()
    if len(table) > top:
        names.append(f"{len(table) - top:,} others")
        values = np.append(values[:top], values[top:].sum())

    bars = ax.barh(range(len(values)), values, color=np.where(values > 0, BLUE, RED))
    # A regressor's baseline can make the other bars too short to read from the axis.
    ax.bar_label(bars, fmt=_format_value, padding=2, fontsize="small")
    ax.use_sticky_edges = False
    ax.margins(x=0.4)
    ax.axvline(0, **ZERO_LINE)
    set_row_labels(ax, names)
    ax.set_xlabel("Contribution to\nthe prediction")
    return ax


def _format_contribution_labels(table: pd.DataFrame) -> list[str]:
    """Each row as "signal: column = value: node id", without the parts that it lacks."""
    parts = table.filter(["signal", "block", "feature", "column"]).astype("string")
    if "value" in table:
        values = table["value"].map(_format_value, na_action="ignore").astype("string")
        parts["column"] += (" = " + values).fillna("")
    if "neighbour" in table:
        parts["neighbour"] = "node " + table["neighbour"].convert_dtypes().astype("string")
    return [": ".join(filter(None, row.dropna())) for _, row in parts.iterrows()]


def _format_value(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if np.abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _draw_nodes(ax: Axes, atlas: pd.DataFrame, x: str, y: str) -> None:
    """At most `MAX_POINTS` nodes, sampled at random, which the legend then states."""
    plotted = atlas.dropna(subset=[x, y])
    if len(plotted) > MAX_POINTS:
        plotted = plotted.sample(MAX_POINTS, random_state=0)
        ax.plot([], " ", label=f"({MAX_POINTS:,} shown)")
    size = np.clip(6000 / max(len(plotted), 1), 4, 33)
    outcomes = plotted["correct"].astype(float).fillna(-1)
    for outcome, (name, colour, marker) in OUTCOME_STYLES.items():
        nodes = plotted[outcomes == outcome]
        if len(nodes):
            ax.scatter(
                nodes[x], nodes[y], size, colour, marker=marker, alpha=0.6, lw=0, rasterized=True
            )
            # The legend gets a marker of its own, since the nodes' markers may be tiny.
            ax.plot([], marker, color=colour, label=name)
    legend_above(ax, 4)

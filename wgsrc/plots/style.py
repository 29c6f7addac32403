"""The colours, style and label helpers that all figures share."""

import re
from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
GREY = "#8C8C8C"
INK = "#262626"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]
MARKERS = "osD^vPX"
ZERO_LINE: dict = {"color": GREY, "linewidth": 0.8, "zorder": 1}

# In inches. A phone shows a figure this wide at about the size of its own small print.
WIDTH = 5.2

STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "figure.constrained_layout.use": True,
    "figure.dpi": 130,
    # Never transparent: dark text would vanish on a dark page.
    "figure.facecolor": "white",
    "figure.figsize": (WIDTH, 3.3),
    "legend.frameon": False,
    # TrueType. Many publishers refuse Matplotlib's default, Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}


def use_style() -> None:
    """Give all later Matplotlib figures the book's style.

    >>> from wgsrc import plots
    >>> plots.use_style()
    """
    sns.set_theme(style="ticks", palette=PALETTE, font_scale=0.9, rc=STYLE)


def get_axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure if it is None."""
    if ax is None:
        _, ax = plt.subplots(layout="constrained")
    return ax


def format_label(name: Any, limit: int = 36) -> str:
    """A user's text as a label: not parsed as mathtext, and elided in the middle to `limit`."""
    text = str(name)
    if len(text) > limit:
        # The tail gets more room, since it holds an explanation's column and value.
        head_length = limit // 3
        text = f"{text[:head_length]}…{text[head_length + 1 - limit :]}"
    # A legend skips a label that starts with an underscore.
    return re.sub("^_", " _", text).replace("$", r"\$")


def legend_above(ax: Axes, n_columns: int = 3) -> None:
    """Add a legend above the axes, where it covers no data."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=n_columns,
        frameon=False,
        borderaxespad=0,
        columnspacing=0.8,
        handletextpad=0.2,
    )

"""A scatter plot of the field guide's graphs."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from wgsrc.diagnosis.likeness import embed_graphs
from wgsrc.diagnosis.recommendation import NETWORKS
from wgsrc.plots.style import (
    BLUE,
    GREEN,
    INK,
    MARKERS,
    ORANGE,
    PURPLE,
    RED,
    format_label,
    get_axes,
    legend_above,
)

COLOURS = [ORANGE, BLUE, GREEN, PURPLE]
# A label's candidate positions: its offset from the point, and its alignment.
LABEL_POSITIONS: list[dict] = [
    {"xytext": (6, 0), "va": "center"},
    {"xytext": (-6, 0), "ha": "right", "va": "center"},
    {"xytext": (0, 5), "ha": "center", "va": "bottom"},
    {"xytext": (0, -6), "ha": "center", "va": "top"},
]


def graph_map(guide: pd.DataFrame, ax: Axes | None = None, *, own: pd.Series | None = None) -> Axes:
    """The field guide's graphs, with similar ones close together, marked by their best network.

    The axes are the first two principal components of the meta-features that the distance compares.
    Graphs are labelled in the order of the rows, where a label fits.

    Parameters
    ----------
    guide : DataFrame
        `wgsrc.field_guide()`, or a report's `similar`.
    own : Series, optional
        A report's `description`, which is drawn as a star, and named in the legend.

    Examples
    --------
    >>> import wgsrc
    >>> report = wgsrc.diagnose(wgsrc.load("generated-homophilous"), n_draws=2)
    >>> ax = wgsrc.plots.graph_map(report.similar, own=report.description)
    """
    ax = get_axes(ax)
    coordinates = embed_graphs(guide, own)
    points = coordinates.to_numpy()
    guide_points = points[-len(guide) :]
    for (network, title), colour, marker in zip(NETWORKS.items(), COLOURS, MARKERS, strict=False):
        x, y = guide_points[guide["best_network"] == network].T
        ax.scatter(x, y, s=26, color=colour, marker=marker, linewidth=0, label=title)
    if own is not None:
        label = format_label(coordinates.index[0])
        ax.plot(*points[0], "*", ms=14, color=RED, mec=INK, mew=0.5, label=label)

    x_label, y_label = coordinates.columns
    ax.set(xlabel=x_label, ylabel=y_label, xticks=[], yticks=[])
    ax.margins(0.12, 0.06)
    legend_above(ax, len(NETWORKS))
    ax.legend_.set_title("Best network")  # type: ignore[union-attr]

    # Each label takes the first position where it overlaps no point and no other label.
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    radius = 2.5 * ax.figure.dpi / 72
    occupied = [Bbox([centre, centre]).padded(radius) for centre in ax.transData.transform(points)]
    for name, point in zip(map(format_label, guide.index), guide_points, strict=True):
        for position in LABEL_POSITIONS:
            text = ax.annotate(name, point, textcoords="offset points", size=8.5, **position)
            box = text.get_window_extent()
            if all(map(ax.bbox.containsx, box.intervalx)) and not box.count_overlaps(occupied):
                occupied.append(box)
                break
            text.remove()
    return ax

"""Plots of a fitted model's class subspaces (Figures 7 and 10)."""

from functools import partial

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from wgsrc.plots.comparisons import set_row_labels
from wgsrc.plots.style import INK, format_label, get_axes

# Layout limit: with more rows, a heat map's cells are too small for their annotations.
MAX_ANNOTATED_ROWS = 7


def subspace_ranks(subspaces: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Figure 7: a point per class, from `class_subspaces`, coloured by the scatter retained.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> subspaces = pd.DataFrame({"dataset": ["g"], "rank": 9, "retained": 0.9})
    >>> plots.subspace_ranks(subspaces).get_xlabel()
    'Rank of the class subspace'
    """
    ax = get_axes(ax)
    rows, names = pd.factorize(subspaces["dataset"])
    # A graph's classes of equal rank are spread vertically, so that none hides another.
    ties = subspaces.groupby(["dataset", "rank"])["rank"]
    n_tied = ties.transform("size")
    offsets = (ties.cumcount() - (n_tied - 1) / 2) * np.minimum(0.16, 0.8 / n_tied)
    points = ax.scatter(
        subspaces["rank"], rows + offsets, c=subspaces["retained"], cmap="viridis", ec=INK, lw=0.3
    )
    ax.figure.colorbar(points, location="top", label="Scatter retained", format=PercentFormatter(1))
    set_row_labels(ax, names)
    ax.set_xlim(left=-2)
    ax.set_xlabel("Rank of the class subspace")
    return ax


def pair_heatmap(pairs: pd.DataFrame, ax: Axes | None = None, *, value: str = "overlap") -> Axes:
    """Figure 10: the "overlap" or the "confusion" of each pair in `class_pairs`.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> pairs = pd.DataFrame({"a": [0], "b": [1], "overlap": [0.3]})
    >>> plots.pair_heatmap(pairs).get_xlabel()
    'Class'
    """
    shorten = partial(format_label, limit=16)
    table = pairs.pivot(index="b", columns="a", values=value)
    table = table.reindex(index=pairs["b"].unique(), columns=pairs["a"].unique())
    table = table.rename(index=shorten, columns=shorten)
    ax = sns.heatmap(
        table,
        ax=get_axes(ax),
        cmap="mako_r",
        vmin=0,
        square=True,
        annot=len(table) <= MAX_ANNOTATED_ROWS,
        fmt=".2f",
        cbar_kws={"label": value.capitalize(), "shrink": 0.8},
    )
    ax.set(xlabel="Class", ylabel="Class")
    ax.tick_params(axis="y", rotation=0)
    return ax

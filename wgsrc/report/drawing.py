"""Coordinates for the page's SVG drawings, which follow the browser's colours and fonts."""

import numpy as np
import pandas as pd

# In the units of the map's 11-unit font.
MAP_SIZE = np.array([360, 290])
MAP_MARGIN = 18
LINE_HEIGHT = 12


def scale_intervals(effects: pd.DataFrame) -> pd.DataFrame:
    """Each `gain`, `low` and `high`, and `zero`, in percent of the width of one shared axis."""
    values = effects[["gain", "low", "high"]].assign(zero=0.0)
    values -= values.min(axis=None)
    return (4 + 92 * values / max(values.max(axis=None), 1)).round(1)


def lay_out_map(points: pd.DataFrame) -> pd.DataFrame:
    """The position `x`, `y` of each point, and whether it `is_named`.

    Names cannot overlap, since a point is named only if no earlier one is within a line's height.
    """
    values = points.set_axis(["x", "y"], axis=1) * [1, -1]
    fractions = (values - values.min()) / (values.max() - values.min())
    table = (MAP_MARGIN + fractions * (MAP_SIZE - 2 * MAP_MARGIN)).round(1)
    y = table["y"].to_numpy()
    is_close = abs(y[:, None] - y) < LINE_HEIGHT
    return table.assign(is_named=~np.tril(is_close, -1).any(axis=1))

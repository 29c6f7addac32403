"""Flow diagrams (Figures 1 and 9)."""

from itertools import product

import pandas as pd
from matplotlib.axes import Axes

from wgsrc.plots.style import BLUE, GREY, INK, format_label, get_axes

BOX = {"boxstyle": "round,pad=0.5", "facecolor": "#E5F1F8", "edgecolor": BLUE}
ARROW = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 6, "shrinkB": 6}


def workflow(steps: pd.DataFrame, ax: Axes | None = None, *, vertical: bool = False) -> Axes:
    """A box for each row's `text`, grouped by `stage`, with arrows from a stage to the next.

    The stages run from left to right or, if `vertical`, downwards, which suits a narrow page.

    >>> import pandas as pd
    >>> from wgsrc import plots
    >>> steps = pd.DataFrame({"stage": [0, 1], "text": ["Graph", "Fit"]})
    >>> plots.workflow(steps).texts[1].get_text()
    'Fit'
    """
    ax = get_axes(ax)
    stages = steps["stage"].rank(method="dense")
    by_stage = steps.groupby("stage")["text"]
    offsets = by_stage.cumcount() - by_stage.transform("size") / 2
    x, y = (offsets, stages) if vertical else (stages, offsets)
    boxes = [
        ax.text(left, top, format_label(text, 200), ha="center", va="center", color=INK, bbox=BOX)
        for left, top, text in zip(x, y, steps["text"], strict=True)
    ]

    # Arrows join the facing sides of two boxes. Their coordinates are fractions of each box.
    tail, head = ((0.5, 0), (0.5, 1)) if vertical else ((1, 0.5), (0, 0.5))
    for (start, stage), (end, next_stage) in product(zip(boxes, stages, strict=True), repeat=2):
        if next_stage == stage + 1:
            ax.annotate("", head, tail, xycoords=end, textcoords=start, arrowprops=ARROW)

    ax.set(xlim=(x.min() - 0.5, x.max() + 0.5), ylim=(y.max() + 0.5, y.min() - 0.5))
    ax.set_axis_off()
    return ax

"""Plots that take a tidy DataFrame and return Matplotlib axes, and a table renderer."""

from wgsrc.plots.classes import pair_heatmap, subspace_ranks
from wgsrc.plots.comparisons import effects, intervals
from wgsrc.plots.diagrams import workflow
from wgsrc.plots.fingerprints import error_shift, excess, simplex
from wgsrc.plots.guide import graph_map
from wgsrc.plots.nodes import explanation, margins, phase_portrait
from wgsrc.plots.style import use_style
from wgsrc.plots.tables import table

__all__ = [
    "effects",
    "error_shift",
    "excess",
    "explanation",
    "graph_map",
    "intervals",
    "margins",
    "pair_heatmap",
    "phase_portrait",
    "simplex",
    "subspace_ranks",
    "table",
    "use_style",
    "workflow",
]

"""Subgroup analysis: a black box's accuracy beside a white box's, in groups of test nodes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wgsrc.diagnosis.atlas import FAMILIES, node_atlas
from wgsrc.graph import Graph

COLUMNS = """n_nodes accuracy accuracy_low accuracy_high white_box white_box_low white_box_high
    difference difference_low difference_high"""
# A convention.
DEGREE_QUANTILES = (0.25, 0.5, 0.75, 1)
NEIGHBOURHOODS = ["among own class", "among other classes", "no labelled neighbour"]


def build_node_table(
    graph: Graph, rows: np.ndarray, probabilities: np.ndarray, white_box: Any
) -> pd.DataFrame:
    """A row for each of these labelled nodes: both models' predictions, and the groups it is in."""
    atlas = node_atlas(white_box, rows=rows)
    predictions = probabilities[rows].argmax(axis=1)
    regions = [family.replace("_", "-") for family in FAMILIES]
    codes = graph.codes[rows]
    n_labelled = graph.adjacency[rows] @ graph.is_labelled
    owners, neighbours = graph.adjacency[rows].nonzero()
    n_same_class = np.bincount(owners, graph.codes[neighbours] == codes[owners], len(rows))
    is_minority = 2 * n_same_class < n_labelled
    columns = {
        "label": graph.classes[codes],
        "prediction": graph.classes[predictions],
        "correct": predictions == codes,
        "white_box_prediction": atlas["prediction"].array,
        "white_box_correct": atlas["correct"].to_numpy(bool),
        "region": pd.Categorical.from_codes(np.argmax(atlas[FAMILIES], axis=1), regions),
        "quadrant": atlas["quadrant"].array,
        "degree": graph.degree[rows],
        "degree_band": _bin_degrees(graph.degree[rows]),
        "neighbours": pd.Categorical.from_codes(
            np.where(n_labelled, is_minority, 2), NEIGHBOURHOODS
        ),
    }
    return pd.DataFrame(columns, graph.ids[rows])


def compare_by_subgroup(nodes: pd.DataFrame, column: str) -> pd.DataFrame:
    """`compare_accuracies` in each group of nodes that share a value of this column."""
    return nodes.groupby(column).apply(compare_accuracies).astype({"n_nodes": int})


def compare_accuracies(nodes: pd.DataFrame) -> pd.Series:
    """Each model's accuracy, and the black box's less the white box's, with 95% intervals.

    Those are Wilson's, and Bonett and Price's, which adds one discordant pair of each kind.
    """
    black, white = nodes["correct"], nodes["white_box_correct"]
    values = [len(nodes)]
    for is_correct in (black, white):
        test = stats.binomtest(sum(is_correct), len(nodes))
        values += [test.statistic, *test.proportion_ci(method="wilson")]
    differences = 1.0 * black - white
    padded = np.r_[differences, -1, 1]
    interval = stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0))
    return pd.Series([*values, differences.mean(), *np.clip(interval, -1, 1)], COLUMNS.split())


def _bin_degrees(degree: np.ndarray) -> pd.Categorical:
    """Ranges of degree that hold about equally many nodes, named like "3 to 5"."""
    upper_bounds = np.unique(np.quantile(degree, DEGREE_QUANTILES, method="lower"))
    bins = upper_bounds.searchsorted(degree)
    names = []
    for index, upper in enumerate(upper_bounds):
        lower = degree[bins == index].min()
        names.append(f"{upper}" if lower == upper else f"{lower} to {upper}")
    return pd.Categorical.from_codes(bins, names, ordered=True)

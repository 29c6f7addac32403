"""The task, the classes and the unlabelled nodes that a label column gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import wgsrc


def read_labels(cells, **options):
    edges = pd.DataFrame({"source": [0], "target": [1]})
    nodes = pd.DataFrame({"id": range(len(cells)), "y": cells})
    return wgsrc.read_graph(edges, nodes, label="y", **options)


@pytest.mark.parametrize("cells", [[-1, 0, 1], ["-1", "0", "1", ""], [-1.0, 0, 1, None]])
def test_minus_one_zero_one_requires_missing_labels(cells):
    with pytest.raises(ValueError, match="missing_labels="):
        read_labels(cells)
    assert read_labels(cells, missing_labels=["-1"]).classes.tolist() == [0, 1]
    signed = read_labels(cells, missing_labels=[])
    assert signed.classes.tolist() == [-1, 0, 1]
    assert signed.replace(labels=signed.labels).classes.tolist() == [-1, 0, 1]


def test_missing_labels_accepts_text():
    assert read_labels(["a", "b", "tbd"], missing_labels=["tbd"]).codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize("cells", [[0.5, None, -1, 1200], ["0,5", "n/a", "-1", "1.200,0"]])
def test_fractions_mean_regression(cells):
    graph = read_labels(cells)
    assert (graph.task, len(graph.classes), graph.codes.tolist()) == (
        "regression",
        0,
        [0, -1, 0, 0],
    )
    assert_array_equal(graph.labels, [0.5, np.nan, -1, 1200])
    assert_array_equal(graph.without_labels([0]).labels, [np.nan, np.nan, -1, 1200])


def test_many_distinct_integers_require_task():
    ages = [*range(18, 48)] * 3
    with pytest.raises(ValueError, match="task='regression'"):
        read_labels(ages)
    assert read_labels(ages, task="regression").labels.tolist() == ages
    assert len(read_labels(ages, task="classification").classes) == 30
    assert len(wgsrc.Graph(None, [], ages).classes) == 30


@pytest.mark.parametrize("start", [0, 1])
def test_consecutive_integers_are_class_codes(start):
    assert len(read_labels([-1, *range(start, start + 30)] * 3).classes) == 30


def test_numeric_target_with_stray_text_raises():
    cells = [*map(str, np.arange(40) / 4), "ask"]
    with pytest.raises(ValueError, match=r"'ask'.*missing_labels="):
        read_labels(cells)
    assert read_labels(cells, missing_labels=["ask"]).task == "regression"

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from wgsrc import Graph, Split

PATH = [(0, 1), (1, 2), (2, 3)]
LABELS = [0, 1, 0, 1]


def test_edges_keep_repeats_and_adjacency_is_simple():
    edges = [[0, 1], [0, 1], [1, 0], [2, 2], [3, 1]]
    graph = Graph(np.eye(4), edges, LABELS)
    assert graph.edges.tolist() == edges
    assert graph.n_edges == 2
    assert graph.adjacency.toarray().tolist() == [[0, 1, 0, 0], [1, 0, 0, 1], [0] * 4, [0, 1, 0, 0]]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_inputs_are_neither_changed_nor_shared(container):
    values = np.array([[1.0, 900], [2, 100], [4, 0], [8, 300]])
    features, edges, labels = container(values.copy()), np.array(PATH), np.array(LABELS)
    graph = Graph(features, edges, labels)
    digest = graph.digest
    assert (features == values).sum(axis=0).sum() == values.size
    features *= 2
    edges[0], labels[0] = 3, 7
    assert graph.replace().digest == digest


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"features": np.diag([1, 1, np.nan, 1])}, "NaN or infinite values, in rows 2"),
        ({"features": sparse.diags_array([1, np.inf, 1, 1])}, "infinite values, in rows 1"),
        ({"features": np.ones(4)}, r"shape \(nodes, features\)"),
        ({"features": [["a"]] * 4}, "must be numbers"),
        ({"labels": [0, 1]}, "one label per node"),
        ({"task": "ranking"}, "task must be"),
        ({"edge_types": ["a"]}, "edge_types have shape"),
        ({"edge_times": [1, None, 2]}, "edge_times are missing"),
        ({"labels": [np.inf, 1, 0, 1]}, "finite numbers"),
        ({"edges": np.array(PATH).T}, "Transpose"),
        ({"edges": sparse.eye_array(3)}, "there are 4 nodes"),
        ({"edges": [(0, 4), (-1, 2)]}, "unknown nodes: 4, -1"),
        ({"ids": list("abca")}, "repeated: 'a'"),
        ({"ids": ["a", None, "b", "c"]}, "Missing or repeated: nan"),
        ({"feature_names": ["a"]}, "1 names for 4 features"),
    ],
)
def test_invalid_graph_arguments_raise(changed, message):
    with pytest.raises(ValueError, match=message):
        Graph(**{"features": np.eye(4), "edges": PATH, "labels": LABELS} | changed)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", None, "a", "b"],
        ("b", np.nan, "a", "b"),
        ["b", "", "a", "b"],
        pd.Series(["b", None, "a", "b"], dtype="category"),
        pd.Series([5, None, 2, 5], dtype="Int64"),
        [1, -1, 0, 1],
    ],
)
def test_missing_labels_are_no_class(labels):
    assert Graph(np.eye(4), PATH, labels).codes.tolist() == [1, -1, 0, 1]


def test_minus_one_is_a_class_beside_plus_one():
    assert Graph(np.eye(4), PATH, [-1, 1, -1, 1]).classes.tolist() == [-1, 1]


@pytest.mark.parametrize("as_frame", [False, True])
def test_frames_are_joined_by_id_and_the_label_is_no_feature(as_frame):
    table = pd.DataFrame({"age": [20, 50, 30], "kind": ["x", "y", "z"]}, index=["a", "b", "c"])
    labels = table[["kind"] if as_frame else "kind"].iloc[::-1]
    graph = Graph(table, pd.DataFrame({"from": ["c"], "to": ["a"]}), labels)
    assert graph.labels.tolist() == ["x", "y", "z"]
    assert graph.edges.tolist() == [[2, 0]]
    assert graph.feature_names == ["age"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([0, 1], [1], [2]), "overlaps: rows 1"),
        (([0], [], [2]), "val set is empty"),
        (([0], [1], [False] * 3), "test set is empty"),
        (([-1], [1], [2]), "from 0 up"),
        (([[0]], [1], [2]), "one-dimensional"),
    ],
)
def test_invalid_split_arguments_raise(parts, message):
    with pytest.raises(ValueError, match=message):
        Split(*parts)


@pytest.mark.parametrize(
    ("labels", "test", "message"),
    [
        (["a", "a", "b", "b"], 3, "single class, 'a'"),
        (["a", "b", None, "b"], 3, "val set holds unlabelled nodes: 2"),
        (LABELS, 9, "names node 9"),
    ],
)
def test_split_that_cannot_be_fitted_raises(labels, test, message):
    with pytest.raises(ValueError, match=message):
        Graph(np.eye(4), PATH, labels).check_split(Split([0, 1], [2], [test]))


def test_unordered_label_series_without_ids_raises():
    with pytest.raises(ValueError, match="to_numpy"):
        Graph(np.eye(3), [], pd.Series([0, 1, 1], index=[2, 0, 1]))


@pytest.mark.parametrize(
    "labels",
    [
        np.ma.array([0, 1, 1], mask=[0, 0, 1]),
        ["a", "b", "nan"],
        [0, 1, -100],
        [np.array(0), np.array(1), None],
    ],
)
def test_masked_nan_and_sentinel_labels_are_unlabelled(labels):
    assert Graph(np.eye(3), [], labels).codes.tolist() == [0, 1, -1]

import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from wgsrc import as_graph

NODES = np.arange(20)


def make_data(**changed):
    ring = np.array([NODES, (NODES + 1) % 20])
    return SimpleNamespace(**{"x": np.eye(20), "edge_index": ring, "y": NODES % 2} | changed)


@pytest.mark.parametrize("layout", ["to_dense", "to_sparse_coo", "to_sparse_csr"])
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_pyg_mask_columns_give_several_splits(layout):
    pyg = pytest.importorskip("torch_geometric.data")
    import torch

    part = torch.tensor(np.c_[NODES % 3, (NODES + 1) % 3])
    graph = as_graph(
        pyg.Data(
            x=getattr(torch.eye(20, requires_grad=True) * 5, layout)(),
            edge_index=torch.tensor(make_data().edge_index),
            y=torch.tensor(NODES[:, None] % 2),
            train_mask=part == 0,
            val_mask=part == 1,
            test_mask=part == 2,
        )
    )
    assert_array_equal(graph.features @ np.eye(20), 5 * np.eye(20))
    assert_array_equal(graph.labels, NODES % 2)
    assert [split.train[0] for split in graph.splits] == [0, 2]
    assert as_graph(graph) is graph


def test_missing_masks_are_derived_and_noted():
    data = make_data(x=None, train_mask=NODES < 16)
    graph = as_graph(data)
    (split,) = graph.splits
    assert split.test.tolist() == [16, 17, 18, 19]
    assert np.bincount(graph.codes[split.val]).tolist() == [2, 2]
    assert all(word in " ".join(graph.notes) for word in ("no val", "no test", "no features"))
    assert data.train_mask.sum() == 16


def test_one_test_mask_serves_every_split():
    train = np.c_[NODES < 5, (NODES >= 5) & (NODES < 10)]
    graph = as_graph(make_data(train_mask=train, val_mask=train[:, ::-1], test_mask=NODES >= 10))
    assert [split.test[0] for split in graph.splits] == [10, 10]


def test_masks_that_leave_no_test_nodes_are_dropped_with_a_note():
    graph = as_graph(make_data(train_mask=NODES >= 0))
    assert graph.splits == ()
    assert "split was not used" in " ".join(graph.notes)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"y": None}, "no label column 'y'"),
        ({"edge_index": None}, "needs an edge_index"),
        ({"train_mask": NODES < 5, "test_mask": NODES > 3}, "overlaps: rows 4"),
        ({"train_mask": NODES[:5]}, "train_mask must hold True or False"),
    ],
)
def test_invalid_pyg_data_raises(changed, message):
    with pytest.raises(ValueError, match=message):
        as_graph(make_data(**changed))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_every_networkx_graph_class_is_converted(kind):
    network = kind()
    network.add_node((0, 1), club="x", age=30, position=[0.5, 1.0])
    network.add_node("007", club="y", age=50, position=np.array([2.0, 3.0]))
    network.add_node(7, age=45, position=(1.0, 0.0))
    network.add_edges_from([((0, 1), 7), ((0, 1), 7), ("007", "007")], weight=2)
    graph = as_graph(network, label="club")
    assert graph.ids.tolist() == [(0, 1), "007", 7]
    assert graph.codes.tolist() == [0, 1, -1]
    assert graph.degree.tolist() == [1, 0, 1]
    assert graph.feature_names == ["age", "position[0]", "position[1]"]
    assert graph.weighted_links[0, 2] == (4 if network.is_multigraph() else 2)
    assert (graph.directed, graph.direction_declared) == (network.is_directed(), True)
    assert graph.label_name == "club"


def test_conversion_errors_name_the_alternative():
    with pytest.raises(ValueError, match=r"label=.*'club'"):
        as_graph(nx.karate_club_graph())
    with pytest.raises(TypeError, match="read_graph"):
        as_graph("edges.csv")


def test_io_imports_neither_torch_nor_networkx():
    code = "import sys, wgsrc; wgsrc.as_graph, wgsrc.read_graph; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "networkx"} & set(modules)

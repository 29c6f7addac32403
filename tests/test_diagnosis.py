import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

import wgsrc
from wgsrc.diagnosis.guidance import check_guidance


@pytest.fixture(scope="module")
def model():
    graph = wgsrc.planted_graph(300, feature_signal=0.8)
    labels = np.array(["a", "b", "c"], dtype=object)[graph.labels]
    labels[-5:], labels[-6] = None, "unseen"
    named = wgsrc.Graph(
        graph.features,
        np.char.add("n", graph.edges.astype(str)),
        labels,
        ids=[f"n{i}" for i in range(300)],
    )
    return wgsrc.WGSRC().fit(named, wgsrc.Split(range(90), range(90, 150), range(150, 300)))


def test_atlas_keeps_ids_and_marks_undefined_values(model):
    atlas = wgsrc.node_atlas(model)
    assert atlas.index[7] == "n7"
    assert atlas.prediction.tolist() == model.predict().tolist()
    assert atlas[["correct", "quadrant", "pca_margin"]][-5:].isna().all(axis=None)
    unseen = atlas.iloc[-6]
    assert (unseen.correct, unseen.quadrant) == (False, "both wrong")
    assert np.isnan([unseen.pca_margin, unseen.ridge_margin]).all()


def test_unadjusted_family_shares_are_sums_of_block_shares(model):
    atlas = wgsrc.node_atlas(model, adjust_for_size=False)
    np.testing.assert_allclose(atlas.high_pass, atlas.filter(regex="share_.*-").sum(axis=1))


def test_validation_fingerprint_ignores_test_labels(model):
    labels = model.graph_.labels.copy()
    labels[model.split_.test] = "a"
    other = wgsrc.WGSRC().fit(model.graph_.replace(labels=labels), model.split_)
    pd.testing.assert_series_equal(wgsrc.fingerprint(other, "val"), wgsrc.fingerprint(model, "val"))


@pytest.mark.parametrize("seed", range(3))
def test_rewiring_keeps_degrees_and_removes_homophily(seed):
    planted = wgsrc.planted_graph(1000, homophily=0.9, degree_tail=2, seed=seed)
    graph = planted.replace(edges=np.r_[planted.edges, planted.edges[:1500, ::-1]], directed=True)
    rewired = wgsrc.rewire(graph, seed)
    np.testing.assert_array_equal(rewired.degree, graph.degree)
    for axis in (0, 1):
        np.testing.assert_array_equal(rewired.arcs.sum(axis), graph.arcs.sum(axis))
    assert abs(wgsrc.homophily(rewired).adjusted) < 0.04


@pytest.mark.parametrize("edges", [[], [(0, 1)], [(0, 1), (0, 2), (0, 3)]])
def test_rewiring_keeps_a_uniquely_determined_graph(edges):
    graph = wgsrc.Graph(None, edges, [0, 1, 0, 1])
    assert (wgsrc.rewire(graph).adjacency != graph.adjacency).nnz == 0


def test_homophily_agrees_with_other_libraries():
    graph = wgsrc.planted_graph(400, 4, homophily=0.6, mean_degree=30, degree_tail=2)
    graph = graph.replace(labels=graph.labels.clip(1))
    torch = pytest.importorskip("torch")
    pyg_homophily = pytest.importorskip("torch_geometric.utils").homophily
    actual, endpoints = wgsrc.homophily(graph), np.array(graph.adjacency.nonzero())
    for name, method in {
        "edge": "edge",
        "node": "node",
        "class_insensitive": "edge_insensitive",
    }.items():
        expected = pyg_homophily(
            torch.tensor(endpoints).long(), torch.tensor(graph.codes), method=method
        )
        assert actual[name] == pytest.approx(expected, abs=1e-6)
    network = nx.from_scipy_sparse_array(graph.adjacency)
    nx.set_node_attributes(network, dict(enumerate(graph.codes)), "y")
    assert actual.adjusted == pytest.approx(nx.attribute_assortativity_coefficient(network, "y"))
    u, v = graph.codes[endpoints]
    assert actual.label_informativeness == pytest.approx(
        mutual_info_score(u, v) / mutual_info_score(u, u)
    )


def test_homophily_of_regression_graph_is_nan():
    graph = wgsrc.Graph(None, [(0, 1), (1, 2)], [0.5, 1.5, 2.5], task="regression")
    assert wgsrc.homophily(graph).isna().all()


@pytest.mark.parametrize(
    ("name", "advice"),
    [("homophilous", "Keep the graph signals"), ("noise-edges", "Try the features alone")],
)
def test_guidance_follows_the_planted_mechanism(name, advice):
    graph = wgsrc.load(f"generated-{name}")
    fired = wgsrc.guidance(wgsrc.null_reference(wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph))))
    assert fired.advice[0] == advice
    verified = check_guidance(fired[:1], pd.Series({"raw_only": -10.0}))
    assert verified.agrees[0] == (name == "homophilous")


def test_guidance_rejects_reference_with_too_few_draws():
    graph = wgsrc.load("generated-homophilous")
    model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.paper_split(graph))
    with pytest.raises(ValueError, match="n_draws=19"):
        wgsrc.guidance(wgsrc.null_reference(model, n_draws=2))

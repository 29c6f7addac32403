import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wgsrc
from wgsrc.diagnosis import null
from wgsrc.diagnosis.null import compute_t_test_p_values, estimate_fingerprint
from wgsrc.diagnosis.rewiring import rewire_adjacency
from wgsrc.method.blocks import whole_dictionary
from wgsrc.method.dictionary import SampleDictionary


def make_random_graph(seed):
    """From nearly empty to complete, with hubs, loops, repeats, weights and perhaps direction."""
    rng = np.random.default_rng(seed)
    n_nodes = rng.integers(4, 60)
    propensity = 1 + rng.pareto(1.0, n_nodes)
    n_edges = int(n_nodes ** rng.uniform(0.5, 2.5))
    edges = rng.choice(n_nodes, (n_edges, 2), p=propensity / propensity.sum())
    weights = rng.normal(size=n_edges)
    return wgsrc.Graph(None, edges, np.arange(n_nodes) % 2, weights, directed=seed % 2 == 0)


@pytest.mark.parametrize("seed", range(30))
def test_rewiring_keeps_degrees_and_weights(seed):
    graph = make_random_graph(seed)
    rewired = wgsrc.rewire(graph, seed)
    np.testing.assert_array_equal(rewired.degree, graph.degree)
    for axis in (0, 1):
        np.testing.assert_array_equal(rewired.links.sum(axis), graph.links.sum(axis))
    weights = np.sort(rewired.weighted_links.data)
    np.testing.assert_allclose(weights, np.sort(graph.weighted_links.data))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_rewiring_keeps_attributes_and_degree_by_type_and_period(directed, task):
    rng = np.random.default_rng(0)
    planted = wgsrc.planted_graph(1000, homophily=0.9)
    edges = np.transpose(sparse.triu(planted.adjacency).nonzero())[:4000]
    # Each type and each period has its own nodes, so an unstratified shuffle would be detected.
    types = np.where(edges[:, 0] % 3 == 0, "rival", "ally")
    times = edges.max(axis=1) + rng.random(len(edges))
    labels = planted.labels + (task == "regression") * rng.random(1000)
    attributes = {"edge_types": types, "edge_times": times, "task": task}
    graph = wgsrc.Graph(None, edges, labels, rng.random(len(edges)), directed, **attributes)
    rewired = wgsrc.rewire(graph)
    for name in ("weights", "edge_types", "edge_times"):
        np.testing.assert_array_equal(getattr(rewired, name), getattr(graph, name))
    for mask in (
        types == "ally",
        types == "rival",
        times < np.median(times),
    ):
        before, after = graph.select_edges(mask).links, rewired.select_edges(mask).links
        for axis in (0, 1):
            np.testing.assert_array_equal(after.sum(axis), before.sum(axis))
    first, second = planted.labels[rewired.edges].T
    assert np.mean(first == second) < 0.45


def test_rewiring_moves_repeated_edges_together():
    planted = wgsrc.planted_graph(200)
    n_edges = len(planted.edges)
    rewired = wgsrc.rewire(planted.replace(edges=np.r_[planted.edges, planted.edges[:50, ::-1]]))
    np.testing.assert_array_equal(rewired.edges[n_edges:, ::-1], rewired.edges[:50])


def test_rewire_adjacency_matches_rewire():
    graph = wgsrc.planted_graph(300, degree_tail=1.5)
    assert (rewire_adjacency(graph.adjacency, 3) != wgsrc.rewire(graph, 3).adjacency).nnz == 0


@pytest.mark.parametrize("mean_degree", [2, 40, 150])
def test_rewiring_removes_homophily_at_any_density(mean_degree):
    graph = wgsrc.planted_graph(200, 2, homophily=0.9, mean_degree=mean_degree)
    assert abs(wgsrc.homophily(wgsrc.rewire(graph)).adjusted) < 0.15 / np.sqrt(mean_degree / 2)


def test_rewiring_handles_a_universal_node():
    planted = wgsrc.planted_graph(1000, homophily=1.0)
    spokes = np.column_stack([np.zeros(999, int), np.arange(1, 1000)])
    graph = planted.replace(edges=np.r_[planted.edges, spokes])
    rewired = wgsrc.rewire(graph)
    np.testing.assert_array_equal(rewired.degree, graph.degree)
    assert abs(wgsrc.homophily(rewired).adjusted) < 0.04


@pytest.mark.parametrize("density", [0.01, 1.0])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1.0, 1e25])
@pytest.mark.parametrize("n_rows", [30, 150, 700])
def test_sample_dictionary_matches_whole_dictionary(density, container, unit, n_rows):
    rng = np.random.default_rng(0)
    planted = wgsrc.planted_graph(700, n_features=150, mean_degree=2)
    features = unit * planted.features * (rng.random((700, 150)) < density)
    graph = planted.replace(features=container(features))
    nodes = np.sort(rng.choice(700, n_rows, replace=False))
    sample = SampleDictionary(graph, graph.adjacency, nodes)
    np.testing.assert_allclose(sample.rows(nodes), whole_dictionary(graph)[nodes], atol=1e-4)


def test_rounding_error_gives_zero_high_pass_blocks():
    planted = wgsrc.planted_graph(90, homophily=1.0)
    graph = planted.replace(features=planted.features[planted.codes])
    linked = np.flatnonzero(graph.degree)
    rows = SampleDictionary(graph, graph.adjacency, linked).rows(linked)
    assert not rows.reshape(len(linked), 9, -1)[:, 4:6].any()


def test_estimated_fingerprint_matches_null_reference():
    graph = wgsrc.load("generated-homophilous")
    model, reference = estimate_fingerprint(graph, n_draws=4)
    exact = wgsrc.WGSRC(model.grid).fit(graph, model.split_)
    expected = wgsrc.null_reference(exact, n_draws=4)
    assert reference.columns.tolist() == expected.columns.tolist()
    measured = ["observed", "null", "null_sd", "n_draws"]
    pd.testing.assert_frame_equal(reference[measured], expected[measured], atol=1e-5)
    np.testing.assert_allclose(model.decision_function(), exact.decision_function(), atol=1e-4)


def test_guidance_accepts_permutation_test_and_rejects_t_test():
    graph = wgsrc.load("generated-homophilous")
    _, by_permutation = estimate_fingerprint(graph)
    assert by_permutation.loc["low_pass", ["p_value", "n_draws"]].tolist() == [0.05, 19]
    assert wgsrc.guidance(by_permutation).advice[0] == "Keep the graph signals"
    _, by_t_test = estimate_fingerprint(graph, n_draws=4)
    assert by_t_test.p_value["balanced_accuracy"] < 0.05
    with pytest.raises(ValueError, match=r"permutation test.*n_draws=19"):
        wgsrc.guidance(by_t_test)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_feature_limit_selects_frequent_columns(monkeypatch, container):
    planted = wgsrc.planted_graph(300, n_features=20)
    rare = np.random.default_rng(0).random((300, 500)) < 0.01
    graph = planted.replace(features=container(np.hstack([rare, planted.features])))
    monkeypatch.setattr(null, "MAX_SAMPLED_VALUES", 20 * 300)
    model, reference = estimate_fingerprint(graph, n_draws=4)
    assert list(model.graph_.feature_names) == list(graph.feature_names[500:])
    expected = estimate_fingerprint(planted, n_draws=4)[1]
    pd.testing.assert_frame_equal(reference, expected, atol=1e-4)


def test_feature_limit_keeps_informative_dense_column(monkeypatch):
    planted = wgsrc.planted_graph(300, n_features=200, feature_signal=0)
    graph = planted.replace(features=np.column_stack([planted.codes + 1.0, planted.features]))
    monkeypatch.setattr(null, "MAX_SAMPLED_VALUES", 5 * 300)
    model, _ = estimate_fingerprint(graph, n_draws=2)
    assert model.graph_.feature_names[0] == graph.feature_names[0]


def test_class_of_equal_nodes_has_rank_zero_in_float32():
    planted = wgsrc.planted_graph(150, n_features=200, homophily=1.0)
    graph = planted.replace(features=planted.features[planted.codes], edges=[])
    assert estimate_fingerprint(graph, n_draws=2)[1].loc["complexity", "observed"] == 0


def test_estimated_fingerprint_is_equal_on_dask(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.delenv("WGSRC_CACHE", raising=False)
    graph = wgsrc.planted_graph(200)
    expected = estimate_fingerprint(graph, n_draws=4)[1]
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    client = distributed.Client(host="127.0.0.1", protocol="tcp://", **options)
    with client, joblib.parallel_config("dask"):
        pd.testing.assert_frame_equal(
            estimate_fingerprint(graph, n_draws=4, n_jobs=-1)[1], expected
        )
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_graph_without_edges_has_no_excess():
    graph = wgsrc.planted_graph(200).replace(edges=[])
    _, reference = estimate_fingerprint(graph, n_draws=4)
    assert (reference["p_value"].dropna() > 0.5).all()


def test_t_test_has_five_percent_false_positive_rate():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 20_000)))
    columns = {"excess": values.iloc[0] - values[1:].mean(), "null_sd": values[1:].std()}
    p_values = compute_t_test_p_values(pd.DataFrame(columns).assign(n_draws=4), 0)
    assert (p_values <= 0.05).mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize(
    ("excess", "null_sd", "p_value", "advice"),
    [
        (0.12, 0.12, 0.35, []),
        (-0.02, 0.12, 0.9, []),
        (0.002, 0.01, 0.8, ["Try the features alone"]),
        (0.015, 0.004, 0.05, ["Keep the graph signals"]),
    ],
)
def test_guidance_advises_features_alone_only_on_evidence(excess, null_sd, p_value, advice):
    reference = pd.DataFrame(
        {"excess": [excess, 0, 0], "null_sd": null_sd, "p_value": [p_value, 1, 1]},
        index=["balanced_accuracy", "high_pass", "ridge_only"],
    )
    assert wgsrc.guidance(reference).advice.tolist() == advice

"""Predictions under distribution shift, and on graphs other than the training graph."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import wgsrc
from wgsrc import shift

NEW_ROWS = np.arange(900, 1300)


def make_graph(**options):
    return wgsrc.planted_graph(1300, n_features=6, feature_signal=1.0, mean_degree=16, **options)


def thin_new_nodes(graph, retention, reaches_labels=True):
    if not reaches_labels:
        is_new = graph.edges >= NEW_ROWS[0]
        graph = graph.select_edges(is_new[:, 0] == is_new[:, 1])
    rates = np.where(np.arange(graph.n_nodes) >= NEW_ROWS[0], retention, 1.0)
    return shift.subsample_edges(graph, rates, np.random.default_rng(1))


def take_nodes(graph, rows, labels=None):
    """The subgraph of these rows, in their order, with the original row numbers as ids."""
    edges = graph.edges[np.isin(graph.edges, rows).all(axis=1)]
    labels = graph.labels if labels is None else labels
    return wgsrc.Graph(graph.features[rows], edges, labels[rows], ids=rows)


def hide_new_labels(graph):
    return np.where(np.arange(graph.n_nodes) < NEW_ROWS[0], graph.labels, -1)


@pytest.mark.parametrize(
    ("retention", "reaches_labels", "expected"),
    [(1, True, shift.NO_SHIFT), (0.2, True, (0.2, True)), (0, True, shift.ISOLATED)],
)
def test_regime_of_subsampled_nodes_is_recovered(retention, reaches_labels, expected):
    graph = thin_new_nodes(make_graph(), retention, reaches_labels)
    regimes = shift.assign_regimes(graph, np.arange(900), NEW_ROWS)
    assert shift.REGIMES[np.bincount(regimes).argmax()] == expected
    rates = [shift.REGIMES[regime].edge_retention for regime in regimes]
    assert np.mean(rates) == pytest.approx(retention, abs=0.07)


@pytest.mark.parametrize("refit", [True, False], ids=["fit", "apply"])
@pytest.mark.parametrize(("retention", "reaches_labels"), [(0, True), (0.15, True), (0.4, False)])
def test_new_nodes_with_few_edges_are_accurate_and_calibrated(retention, reaches_labels, refit):
    full = make_graph()
    graph = take_nodes(
        thin_new_nodes(full, retention, reaches_labels), np.arange(1300), hide_new_labels(full)
    )
    train_graph = graph if refit else take_nodes(full, np.arange(900))
    expected = full.codes[NEW_ROWS]
    baseline = wgsrc.ExtendedWGSRC(["features"]).fit(graph).predict(rows=NEW_ROWS)
    model = wgsrc.ExtendedWGSRC().fit(train_graph)
    probabilities = model.predict_proba(rows=NEW_ROWS, graph=None if refit else graph)
    accuracy = np.mean(probabilities.argmax(axis=1) == expected)
    assert accuracy >= np.mean(baseline == expected) + (0.05 if retention else -0.01)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


def test_isolated_new_nodes_do_not_inherit_the_risk_of_low_degree():
    rng = np.random.default_rng(0)
    activity = rng.lognormal(2, 0.7, 3000)
    labels = (rng.random(3000) < expit(0.6 - 1.4 * np.log(activity))).astype(int)
    edges = rng.choice(2400, (10_000, 2), p=activity[:2400] / activity[:2400].sum())
    graph = wgsrc.Graph(rng.normal(size=(3000, 2)), edges, labels).without_labels(range(2400, 3000))
    risk = wgsrc.ExtendedWGSRC().fit(graph).predict_proba(rows=range(2400, 3000))[:, 1]
    assert risk.mean() == pytest.approx(labels.mean(), abs=0.04)


@pytest.mark.parametrize("depends_on", ["feature", "label"])
def test_mean_probability_is_right_when_labelling_is_selective(depends_on):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 4))
    labels = (rng.random(4000) < expit(features @ [1.5, 1.5, 0, 0] - 1.5)).astype(int)
    rate = expit(1.5 * features[:, 0] - 1) if depends_on == "feature" else 0.12 + 0.5 * labels
    unlabelled = np.flatnonzero(rng.random(4000) > rate)
    graph = wgsrc.Graph(features, rng.integers(4000, size=(8000, 2)), labels)
    model = wgsrc.ExtendedWGSRC().fit(graph.without_labels(unlabelled))
    mean_probability = model.predict_proba(rows=unlabelled)[:, 1].mean()
    assert mean_probability == pytest.approx(labels[unlabelled].mean(), abs=0.08)


def test_predictions_on_a_reordered_graph_match_by_id():
    graph = make_graph()
    labels = hide_new_labels(graph)
    model = wgsrc.ExtendedWGSRC().fit(take_nodes(graph, np.arange(1300), labels))
    shuffled = take_nodes(graph, np.random.default_rng(0).permutation(1300), labels)
    ids = np.arange(800, 1000)
    restored = pickle.loads(pickle.dumps(model))
    scores = restored.decision_function(ids=ids, graph=shuffled)
    np.testing.assert_allclose(scores, model.decision_function(ids=ids), atol=2e-3)
    table = model.explain(ids=950, graph=shuffled)
    runner_up, best = np.sort(scores[150])[-2:]
    assert table["contribution"].sum() == pytest.approx(best - runner_up, abs=2e-3)


def test_prediction_on_a_grown_graph_is_close_to_a_refit():
    graph = make_graph(homophily=0.55)
    grown = take_nodes(graph, np.arange(1300), hide_new_labels(graph))
    applied = wgsrc.ExtendedWGSRC().fit(take_nodes(graph, np.arange(900)))
    predictions = [
        applied.predict(ids=NEW_ROWS, graph=grown),
        wgsrc.ExtendedWGSRC().fit(grown).predict(ids=NEW_ROWS),
    ]
    applied_accuracy, refit_accuracy = np.mean(predictions == graph.labels[NEW_ROWS], axis=1)
    assert applied_accuracy > refit_accuracy - 0.025 > 0.8


def test_unrelated_graph_that_reuses_the_ids_shares_no_node():
    graph = make_graph(homophily=0.55)
    model = wgsrc.ExtendedWGSRC().fit(take_nodes(graph, np.arange(650)))
    other = take_nodes(graph, np.arange(650, 1300), hide_new_labels(graph))
    renumbered = wgsrc.Graph(other.features, other.edges, other.labels)
    np.testing.assert_allclose(
        model.decision_function(graph=renumbered), model.decision_function(graph=other)
    )
    assert np.mean(model.predict(ids=NEW_ROWS, graph=other) == graph.labels[NEW_ROWS]) > 0.7


def test_edgeless_graph_that_reuses_the_ids_loses_no_accuracy():
    graph = make_graph()
    model = wgsrc.ExtendedWGSRC().fit(take_nodes(graph, np.arange(650)))
    accuracies = []
    for ids in (np.arange(650), np.arange(650, 1300)):
        other = wgsrc.Graph(graph.features[650:], np.empty((0, 2), int), [None] * 650, ids=ids)
        accuracies.append(np.mean(model.predict(graph=other) == graph.labels[650:]))
    assert accuracies[0] > accuracies[1] - 0.02 > 0.5


def test_labels_come_from_the_graph_that_is_passed_and_never_from_the_node_itself():
    graph = wgsrc.planted_graph(900, feature_signal=0)
    model = wgsrc.ExtendedWGSRC().fit(graph.without_labels(range(600, 900)))
    assert model.score(rows=range(600, 900), graph=graph) > 0.9
    labels = graph.labels.copy()
    labels[700] = (labels[700] + 1) % 3
    np.testing.assert_array_equal(
        model.decision_function(rows=700, graph=graph.replace(labels=labels)),
        model.decision_function(rows=700, graph=graph),
    )


def make_tables(n_nodes, seed):
    graph = wgsrc.planted_graph(n_nodes, n_features=3, feature_signal=3, homophily=None, seed=seed)
    nodes = pd.DataFrame(100 + 10 * graph.features, columns=["age", "rent", "debt"])
    nodes["id"] = [f"{seed}-{row}" for row in range(n_nodes)]
    nodes["town"] = np.resize(["York", "Bath", f"town {seed}"], n_nodes)
    nodes["kind"] = np.array(["a", "b", "c"])[graph.codes]
    return pd.DataFrame(nodes["id"].to_numpy()[graph.edges], columns=["source", "target"]), nodes


def test_new_table_is_scored_only_through_the_training_encoder():
    edges, nodes = make_tables(600, seed=0)
    model = wgsrc.ExtendedWGSRC().fit(wgsrc.read_graph(edges, nodes, label="kind"))
    # One class only, so that the new table's own statistics would give a wrong scale.
    new_nodes = nodes[nodes["kind"] == "b"].iloc[:, ::-1].assign(town="Hull")
    new_edges = edges[edges.isin(set(new_nodes["id"])).all(axis=1)]
    unlabelled = new_nodes.drop(columns="kind")
    graph = wgsrc.read_graph(new_edges, unlabelled, label="kind", encoder=model.encoder_)
    assert np.mean(model.predict(graph=graph) == "b") > 0.8
    with pytest.raises(ValueError, match=r"encoder=model\.encoder_"):
        model.predict(graph=wgsrc.read_graph(*make_tables(300, seed=1), label="kind"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.eye(300)[:, :5]}, "same features"),
        ({"directed": False}, "directed=True"),
        ({"edge_types": False}, "edge_type="),
        ({"labels": np.resize(["x", "y"], 300)}, "none of the model's classes"),
    ],
)
def test_incompatible_graph_is_refused(change, message):
    graph = wgsrc.planted_graph(300, n_features=4)
    graph = graph.replace(directed=True, edge_types=np.resize(["a", "b"], len(graph.edges)))
    with pytest.raises(ValueError, match=message):
        wgsrc.ExtendedWGSRC().fit(graph).predict(graph=graph.replace(**change))


def test_row_order_changes_no_more_predictions_than_the_seed():
    graph = make_graph(homophily=0.45)
    labels = hide_new_labels(graph)

    def predict(rows, seed):
        model = wgsrc.ExtendedWGSRC(random_state=seed).fit(take_nodes(graph, rows, labels))
        return model.predict(ids=NEW_ROWS)

    rows = np.arange(1300)
    expected = predict(rows, 0)
    by_seed = [predict(rows, seed) != expected for seed in (1, 2, 3)]
    orders = [np.random.default_rng(seed).permutation(rows) for seed in (1, 2, 3)]
    by_order = [predict(order, 0) != expected for order in orders]
    assert np.mean(by_order) <= np.mean(by_seed)


@pytest.mark.parametrize("as_file", [False, True])
def test_new_table_may_have_no_edges(tmp_path, as_file):
    edges, nodes = make_tables(300, seed=0)
    edges["relation"] = np.resize(["calls", "pays"], len(edges))
    model = wgsrc.ExtendedWGSRC().fit(wgsrc.read_graph(edges, nodes, label="kind"))
    no_edges = edges.iloc[:0]
    if as_file:
        no_edges.to_csv(no_edges := tmp_path / "edges.csv", index=False)
    new_nodes = nodes.iloc[:30].assign(id=[f"new {row}" for row in range(30)])
    graph = wgsrc.read_graph(no_edges, new_nodes.drop(columns="kind"), encoder=model.encoder_)
    assert np.mean(model.predict(ids=new_nodes["id"], graph=graph) == new_nodes["kind"]) > 0.8
    assert model.explain(ids="new 3", graph=graph)["signal"].iloc[0] == "own features"

import numpy as np
import pytest

import wgsrc


def make_price_graph(n_nodes=800):
    """The price depends on a node's first feature, and on an unobserved field that is smooth."""
    rng = np.random.default_rng(0)
    rows = np.arange(n_nodes)
    edges = np.column_stack([np.tile(rows, 3), np.r_[rows + 1, rows + 2, rows + 3] % n_nodes])
    features = rng.normal(size=(n_nodes, 3))
    prices = 5e5 + 4e4 * (features[:, 0] + np.sin(rows / 15) + 0.2 * rng.normal(size=n_nodes))
    return wgsrc.Graph(features, edges, prices, task="regression")


def test_regressor_recovers_the_feature_and_the_smooth_residual():
    graph = make_price_graph()
    split = wgsrc.stratified_split(graph)
    alone = wgsrc.ExtendedWGSRCRegressor(["features"]).fit(graph, split)
    model = wgsrc.ExtendedWGSRCRegressor().fit(graph, split)
    assert alone.score() < 0.75
    assert model.score() > 0.94
    assert model.column_importance("test").index[0] == graph.feature_names[0]


def test_explanation_sums_to_the_prediction_in_the_target_unit():
    model = wgsrc.ExtendedWGSRCRegressor().fit(make_price_graph().without_labels(range(0, 800, 4)))
    np.testing.assert_allclose(sum(model.contributions().values()), model.predict())
    for row in (4, 5):
        table = model.explain(rows=row)
        assert table["contribution"].sum() == pytest.approx(model.predict(rows=row)[0], rel=1e-9)
        assert table["signal"].iloc[-1] == "baseline"
        assert table["contribution"].iloc[-1] == pytest.approx(5e5, rel=0.02)


def test_test_labels_change_no_prediction():
    graph = make_price_graph(300)
    split = wgsrc.stratified_split(graph)
    labels = graph.labels.copy()
    labels[split.test] = -1e9
    predictions = [
        wgsrc.ExtendedWGSRCRegressor().fit(each, split).predict()
        for each in (graph, graph.replace(labels=labels))
    ]
    np.testing.assert_array_equal(*predictions)


def test_regressor_applies_to_a_graph_with_more_labels():
    graph = make_price_graph()
    model = wgsrc.ExtendedWGSRCRegressor().fit(graph.without_labels(range(400, 800)))
    assert model.score(rows=range(400, 800), graph=graph) > 0.9


def test_each_estimator_refuses_the_other_task():
    with pytest.raises(ValueError, match="ExtendedWGSRCRegressor"):
        wgsrc.ExtendedWGSRC().fit(make_price_graph(60))
    with pytest.raises(ValueError, match='task="regression"'):
        wgsrc.ExtendedWGSRCRegressor().fit(wgsrc.planted_graph(60))

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import wgsrc
from wgsrc.method.extended.cross_validation import SignalSelection, make_fold_model, predict_folds
from wgsrc.method.extended.explanation import compute_top_reasons
from wgsrc.method.extended.signals import GROUPS


def fit_model(graph, split=None, **params):
    return wgsrc.ExtendedWGSRC(**params).fit(graph, split or wgsrc.stratified_split(graph))


def make_bag_of_words_graph(n_nodes=300, n_words=400):
    planted = wgsrc.planted_graph(n_nodes, n_features=n_words, feature_signal=6)
    return planted.replace(features=sparse.csr_array(planted.features > 2.0))


def make_weighted_directed_graph():
    graph = wgsrc.planted_graph(200, n_features=5)
    weights = np.random.default_rng(0).normal(1, 1, len(graph.edges))
    return graph.replace(edges=graph.edges, weights=weights, directed=True)


GRAPHS = {
    "table": lambda: wgsrc.planted_graph(300, n_features=6),
    "wide": lambda: wgsrc.planted_graph(300, n_features=300),
    "words": make_bag_of_words_graph,
    "weighted": make_weighted_directed_graph,
    "featureless": lambda: wgsrc.Graph(
        None, *(getattr(make_bag_of_words_graph(), p) for p in ("edges", "labels"))
    ),
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_signal_table_row_ignores_its_own_label_and_held_out_labels(kind):
    graph = GRAPHS[kind]()
    split = wgsrc.stratified_split(graph)
    table = wgsrc.signal_table(graph, split)
    assert table.index.equals(graph.ids)
    assert table.columns.is_unique
    assert np.isfinite(table.to_numpy()).all()

    node = split.train[5]
    labels = graph.labels.copy()
    labels[node] = (labels[node] + 1) % 3
    changed = wgsrc.signal_table(graph.replace(labels=labels), split)
    np.testing.assert_allclose(changed.iloc[node], table.iloc[node], atol=1e-5)
    assert not changed.equals(table)

    labels = graph.labels.copy()
    labels[np.r_[split.val, split.test]] = 0
    pd.testing.assert_frame_equal(wgsrc.signal_table(graph.replace(labels=labels), split), table)


@pytest.mark.parametrize("gaussian", [True, False])
@pytest.mark.parametrize("kind", GRAPHS)
def test_explanation_sums_to_each_signal_and_to_the_margin(kind, gaussian):
    graph = GRAPHS[kind]()
    model = fit_model(graph, wgsrc.stratified_split(graph, 0.15, 0.05), gaussian=gaussian)
    for node in (model.split_.train[0], model.split_.test[0]):
        [scores] = model.decision_function(rows=[node])
        worst, _, best = np.argsort(scores)
        table = model.explain(rows=node, against=model.classes_[worst], top=4)
        by_signal = table.groupby("signal")["contribution"].sum()
        for signal, [part] in model.contributions(rows=[node]).items():
            assert by_signal.get(signal, 0) == pytest.approx(part[best] - part[worst], abs=1e-9)
        assert by_signal.sum() == pytest.approx(scores[best] - scores[worst], abs=1e-9)
        assert table["neighbour"].nunique() == 5
        assert table["column"].nunique() == (5 if graph.has_features else 0)


def test_named_columns_and_neighbours_leave_no_remainder():
    model = fit_model(GRAPHS["table"]())
    table = model.explain(rows=3, top=300)
    remainder = table[table["column"].eq("(others)") | table["neighbour"].eq("(others)")]
    remainder = remainder.groupby("signal")["contribution"].sum().abs()
    assert remainder.filter(like="labels").max(skipna=False) < 1e-3
    # These have a constant term, since the labelled nodes' mean is not quite 0.
    assert remainder.max() < 0.1 * table["contribution"].abs().sum()


def test_first_reason_is_specific_to_the_node_and_shows_its_value():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame(rng.normal(50, 10, size=(800, 30))).add_prefix("column ")
    nodes["branch"] = rng.choice([f"B{index}" for index in range(40)], 800)
    labels = (nodes["column 3"] > 62) | (nodes["branch"] == "B7")
    model = fit_model(wgsrc.Graph(nodes, rng.integers(800, size=(2000, 2)), labels))
    assert set(model.column_importance().index[:2]) == {"column 3", "branch"}
    for column, row in [
        ("column 3", nodes["column 3"].idxmax()),
        ("branch", nodes["branch"].eq("B7").idxmax()),
    ]:
        table = model.explain(rows=row)
        assert tuple(table.loc[0, ["column", "value"]]) == (column, nodes.loc[row, column])
        assert table["signal"].iloc[-1] == "class prior"
        reasons = compute_top_reasons(model, np.array([row]))
        assert tuple(reasons.loc[0, ["column", "value"]]) == (column, nodes.loc[row, column])
        assert reasons["contribution"][0] == pytest.approx(table["contribution"][0], rel=1e-3)


def test_informative_edge_type_is_used_and_noise_types_do_no_harm():
    graph = wgsrc.planted_graph(
        1500, n_features=6, feature_signal=0.7, homophily=0.9, mean_degree=3
    )
    rng = np.random.default_rng(0)
    edges = np.r_[graph.edges, rng.integers(1500, size=(20_000, 2))]
    types = np.r_[np.zeros(len(graph.edges), int), rng.integers(1, 9, size=20_000)]
    typed = fit_model(graph.replace(edges=edges, edge_types=types))
    assert typed.score() > fit_model(graph).score() - 0.02
    assert typed.score() > fit_model(graph.replace(edges=edges)).score() + 0.15


def test_labels_spread_beyond_two_hops():
    rows = np.arange(3000)
    graph = wgsrc.Graph(None, np.c_[rows[:-1], rows[1:]], rows // 100 % 3)
    is_labelled = np.random.default_rng(0).random(3000) < 0.1
    model = fit_model(graph, wgsrc.Split(is_labelled, None, ~is_labelled))
    # A third of the nodes have a label within two hops, which alone would give under 0.6.
    assert model.score() > 0.85


def test_explanations_name_the_planted_column_and_the_planted_neighbour():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(600, 4)), columns=["age", "income", "rent", "debt"])
    features.index = [f"n{row}" for row in range(600)]
    partner = np.arange(600) ^ 1
    edges = np.c_[features.index, features.index[partner]]
    labels = features["rent"].to_numpy()[partner] > 0
    model = fit_model(wgsrc.Graph(features, edges, labels))
    importance = model.column_importance("test")
    assert importance.index[0] == "rent"
    assert importance["neighbours"].iloc[0] > 3 * importance["own"].max()
    node = np.abs(features["rent"].to_numpy()[partner]).argmax()
    first = model.explain(ids=f"n{node}").iloc[0]
    assert (first["column"], first["neighbour"]) == ("rent", f"n{partner[node]}")
    with pytest.raises(ValueError, match="none of the model's classes"):
        model.explain("n0", against="maybe")


def test_out_of_fold_scores_are_at_chance_on_noise():
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=900)
    model = fit_model(
        wgsrc.Graph(rng.normal(size=(900, 300)), rng.integers(900, size=(4000, 2)), labels)
    )
    assert max(model.score("train"), model.score("val"), model.best_score_) < 0.57


@pytest.mark.parametrize("class_prior", ["estimated", "uniform"])
def test_probabilities_are_calibrated_for_a_rare_class_in_a_sample(class_prior):
    rng = np.random.default_rng(0)
    labels = rng.random(12_000) < 0.04
    features = rng.normal(size=(12_000, 3)) + labels[:, None]
    graph = wgsrc.Graph(features, rng.integers(12_000, size=(20_000, 2)), labels)
    model = fit_model(graph, class_prior=class_prior, n_landmarks=200)
    probabilities = model.predict_proba("test")[:, 1]
    expected = labels[model.split_.test]
    for band in (probabilities < 0.1, probabilities >= 0.1):
        assert probabilities[band].mean() == pytest.approx(expected[band].mean(), rel=0.25)
    assert (model.predict("test")[expected].mean() > 0.7) == (class_prior == "uniform")


def test_deconvolution_recovers_labels_from_neighbour_counts():
    rng = np.random.default_rng(0)
    line = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(40, 40))
    grid = sparse.csr_array(sparse.kron(line, line) - sparse.eye_array(1600))
    mines = rng.random(1600) < 0.2
    counts = np.where(rng.random(1600) < 0.3, 0, 1 + (grid @ mines).clip(max=5)).astype(int)
    model = fit_model(wgsrc.Graph(np.eye(7)[counts], grid, mines))
    assert roc_auc_score(mines[model.split_.test], model.predict_proba("test")[:, 1]) > 0.98
    assert model.weights_.idxmax() == "labels implied by neighbours' features"


def test_weights_and_negative_edges_are_used_where_they_carry_the_labels():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    edges = rng.integers(600, size=(4000, 2))
    is_alike = labels[edges[:, 0]] == labels[edges[:, 1]]
    for unlike_weight in (0.1, -1):
        graph = wgsrc.Graph(None, edges, labels, weights=np.where(is_alike, 1, unlike_weight))
        assert fit_model(graph).score() > 0.95
    assert fit_model(graph, signals=["labels", "adjacency"]).score() < 0.6


def test_predict_folds_matches_each_fold_model():
    graph = make_bag_of_words_graph()
    rows = np.arange(300)
    folds = [wgsrc.Split(rows % 3 != fold, None, rows % 3 == fold) for fold in range(3)]
    groups = {"all": GROUPS, "features": ["features"], "none": ["direction"]}
    sets = {name: SignalSelection(each) for name, each in groups.items()}
    together = predict_folds(graph, folds, sets, seed=2)
    expected = make_fold_model(graph, seed=2).fit(graph, folds[1]).predict_proba("test")
    np.testing.assert_allclose(together["all"][1], expected, atol=2e-3)
    alone = predict_folds(graph, folds[2:], {"features": sets["features"]}, seed=2)
    np.testing.assert_allclose(together["features"][2], alone["features"][0], atol=2e-3)
    shares = np.bincount(graph.codes[folds[0].train]) / 200
    np.testing.assert_allclose(together["none"][0][0], shares, atol=1e-6)


def test_groups_equal_to_classes_do_not_invert_the_meta_learner():
    graph = wgsrc.planted_graph(300)
    assert (
        fit_model(graph.replace(groups=graph.labels), wgsrc.stratified_split(graph)).score() > 0.9
    )


@pytest.mark.parametrize("unit", [1e-60, 1e60])
@pytest.mark.parametrize("kind", ["wide", "words"])
def test_the_features_unit_changes_no_prediction(kind, unit):
    graph = GRAPHS[kind]()
    rescaled = graph.replace(features=unit * graph.features)
    assert np.mean(fit_model(rescaled).predict() == fit_model(graph).predict()) > 0.98


def test_without_a_split_every_label_is_used():
    graph = wgsrc.planted_graph(300)
    hidden = np.arange(100)
    model = wgsrc.ExtendedWGSRC(refit=False).fit(graph.without_labels(hidden))
    assert len(model.fit_nodes_) == 200
    assert np.mean(model.predict(rows=hidden) == graph.labels[hidden]) > 0.9


@pytest.mark.parametrize("n_landmarks", [60, 3000])
def test_contributions_add_up_and_feed_the_atlas(n_landmarks):
    model = fit_model(wgsrc.load("generated-noise-edges"), n_landmarks=n_landmarks)
    scores = model.decision_function()
    np.testing.assert_allclose(sum(model.contributions().values()), scores, atol=1e-12)
    second, first = np.sort(scores[3])[-2:]
    assert model.explain(3).contribution.sum() == pytest.approx(first - second, abs=1e-4)
    assert wgsrc.node_atlas(model).prediction.tolist() == model.predict().tolist()
    fingerprint = wgsrc.fingerprint(model)
    assert fingerprint.notna().all()
    assert fingerprint[:3].sum() == pytest.approx(1)
    assert model.score() > 0.68


def test_direction_is_used_where_it_carries_the_labels():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 3
    source = rng.integers(600, size=3000)
    target = 3 * rng.integers(200, size=3000) + (source + 1) % 3
    model = fit_model(wgsrc.Graph(None, np.c_[source, target], labels, directed=True))
    assert model.score() > 0.95
    assert model.weights_.idxmax().startswith(("in-", "out-"))


def test_endpoint_order_leaks_no_label():
    edges = np.argwhere(np.triu(np.random.default_rng(0).random((600, 600)) < 0.02, 1))
    for pairs in (
        edges,
        np.r_[edges, edges[:50, ::-1], np.random.default_rng(1).integers(600, size=(100, 2))],
    ):
        assert fit_model(wgsrc.Graph(None, pairs, np.repeat([0, 1, 2], 200))).score() < 0.45


def test_a_sentinel_row_or_a_constant_column_does_no_harm():
    graph = wgsrc.planted_graph(300, n_features=8, homophily=None, feature_signal=4)
    corrupted = graph.features.copy()
    corrupted[5] = -9999
    assert fit_model(graph.replace(features=corrupted)).score() > 0.95
    words = wgsrc.planted_graph(300, n_features=80, homophily=None, feature_signal=9).features > 1.5
    assert fit_model(graph.replace(features=np.c_[words, np.full(300, 2020)])).score() > 0.9


def test_the_class_prior_moves_from_balanced_labels_towards_the_truth():
    planted = wgsrc.planted_graph(3000, 6, homophily=None, feature_signal=0)
    labels = planted.labels.clip(3) - 3
    graph = wgsrc.Graph(planted.features + 1.8 * np.eye(32)[labels], planted.edges, labels)
    estimated, labelled = (
        fit_model(graph, wgsrc.paper_split(graph), class_prior=p) for p in ("estimated", "labelled")
    )
    errors = [abs(m.class_prior_ - [4 / 6, 1 / 6, 1 / 6]).sum() for m in (estimated, labelled)]
    assert errors[0] < errors[1] / 2
    assert estimated.score() > labelled.score() + 0.01


def test_validation_nodes_are_required_unless_refit():
    graph = wgsrc.planted_graph(200)
    split = wgsrc.stratified_split(graph)
    merged = wgsrc.Split(np.r_[split.train, split.val], None, split.test)
    np.testing.assert_array_equal(
        *(fit_model(graph, s).decision_function() for s in (split, merged))
    )
    for model in (wgsrc.ExtendedWGSRC(refit=False), wgsrc.WGSRC()):
        with pytest.raises(ValueError, match="needs validation nodes"):
            model.fit(graph, merged)


def test_without_refit_validation_labels_change_nothing():
    graph = wgsrc.planted_graph(200)
    split, labels = wgsrc.stratified_split(graph), graph.labels.copy()
    labels[split.val] = 0
    scores = [
        fit_model(g, split, refit=False).decision_function()
        for g in (graph, graph.replace(labels=labels))
    ]
    np.testing.assert_array_equal(*scores)


@pytest.mark.filterwarnings("ignore::wgsrc.method.base.MissingClassWarning")
@pytest.mark.parametrize("seed", range(12))
def test_degenerate_graphs_give_finite_scores(seed):
    """Few, discrete, repeated or perfectly separating features push the weights to extremes."""
    rng = np.random.default_rng(seed)
    n_nodes, width = rng.choice([40, 400]), rng.choice([1, 3, 80])
    labels = np.r_[np.repeat([0, 1], 4), rng.choice(3, n_nodes - 8, p=[0.8, 0.18, 0.02])]
    features = rng.random((n_nodes, width)) < 0.2
    features[:, 0] = labels == 1 if seed % 2 else features[:, 0]
    graph = wgsrc.Graph(features, rng.integers(n_nodes, size=(rng.choice([3, 900]), 2)), labels)
    model = fit_model(graph, n_landmarks=rng.choice([50, 3000]))
    assert np.isfinite(model.decision_function()).all()
    if seed % 2:
        assert ((model.predict() == 1) == (labels == 1)).mean() > 0.95


@pytest.mark.parametrize("shape", ["star", "clique"])
def test_shared_neighbours_leak_no_label(shape):
    planted = wgsrc.planted_graph(300, feature_signal=2.5)
    pairs = np.argwhere(np.ones((1 if shape == "star" else 300, 300)))
    alone = fit_model(planted, signals=["features"]).score()
    assert fit_model(planted.replace(edges=pairs)).score() > alone - 0.04

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import plain
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

import wgsrc
from wgsrc.method import dictionary as dictionary_module
from wgsrc.method.blocks import whole_dictionary
from wgsrc.method.dictionary import Dictionary
from wgsrc.method.fast import propagation, search
from wgsrc.method.fisher import fisher_scores, scatter_ratio
from wgsrc.method.fusion import fuse, scaled
from wgsrc.method.grids import VARIANTS
from wgsrc.method.ridge import ridge_scores
from wgsrc.method.subspaces import Subspace
from wgsrc.studies import yardstick
from wgsrc.studies.baselines import GNN

pytestmark = pytest.mark.filterwarnings("ignore::wgsrc.method.base.MissingClassWarning")
GRID = {
    "n_coordinates": [40, 7, 10_000],
    "max_dim": [2, 50],
    "energy": [0.6, 0.99],
    "alphas": [(0.1, 1.0), (5.0,)],
    "weight": [0.0, 0.4, 1.0],
}
MODELS = [wgsrc.WGSRC(), wgsrc.ExtendedWGSRC(), GNN(max_epochs=10)]


def make_edge_case_graph(seed, n_nodes, n_features):
    """Isolated nodes, zero rows, a class of one training node, and a class absent from training."""
    rng = np.random.default_rng(seed)
    planted = wgsrc.planted_graph(n_nodes, 3, n_features, mean_degree=4, seed=seed)
    features, labels = planted.features.copy(), planted.labels * 10
    features[rng.choice(n_nodes, 4)] = 0
    edges = planted.edges[~np.isin(planted.edges, rng.choice(n_nodes, 5)).any(axis=1)]
    train, val, test = np.split(rng.permutation(n_nodes), [n_nodes // 2, 3 * n_nodes // 4])
    labels[train[0]], labels[[val[0], test[0]]] = 15, 5
    return wgsrc.Graph(features, edges, labels), wgsrc.Split(train, val, test)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n_nodes", "n_features"),
    [(60, 30), (160, 6), (600, 5)],
    ids=["dual", "primal with small classes", "primal with large classes"],
)
def test_grid_search_matches_reference_equations(seed, n_nodes, n_features):
    graph, split = make_edge_case_graph(seed, n_nodes, n_features)
    model, f = wgsrc.WGSRC(GRID).fit(graph, split), plain.build_dictionary(graph)
    trace = model.search_trace_
    accuracies = []
    for params in trace.drop(columns="val_accuracy").to_dict("records"):
        scores = plain.compute_fused_scores(f, graph.labels, split.train, **params)
        accuracies.append(np.mean((model.classes_[scores.argmin(1)] == graph.labels)[split.val]))
    np.testing.assert_allclose(trace.val_accuracy, accuracies)
    assert model.best_params_ == trace.iloc[np.argmax(accuracies), :5].to_dict()
    expected = plain.compute_fused_scores(f, graph.labels, split.train, **model.best_params_)
    np.testing.assert_allclose(model.decision_function(), -expected, atol=1e-7)
    np.testing.assert_allclose(model.inspect().fused, expected, atol=1e-7)
    dictionary = yardstick.dense_dictionary(graph.features, graph.adjacency)
    np.testing.assert_allclose(dictionary, f, atol=1e-3)
    labels = yardstick.refit(f, graph.labels, split.train, **model.best_params_)
    np.testing.assert_array_equal(labels, model.predict())
    assert model.classes_.tolist() == [0, 10, 15, 20]


def test_stage_functions_match_reference_equations():
    graph, split = make_edge_case_graph(0, 60, 30)
    f, train = whole_dictionary(graph), split.train
    one_hot = graph.labels[train, None] == np.unique(graph.labels[train])
    subspaces = [Subspace.from_rows(f[train[is_member]], 5) for is_member in one_hot.T]
    pca = np.column_stack([each.truncated(each.rank(5, 0.9)).residuals(f) for each in subspaces])
    ridge = -ridge_scores(f, train, one_hot, 0.5)
    expected = plain.compute_fused_scores(f, graph.labels, train, f.shape[1], 5, 0.9, [0.5], 0.3)
    actual = fuse(scaled(pca, train), scaled(ridge, train), 0.3)
    np.testing.assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize("large", [False, True, "too large for a dense signal"])
@pytest.mark.parametrize("density", [0.01, 1.0])
@pytest.mark.parametrize("container", [np.asarray, sparse.coo_matrix])
def test_dictionary_matches_reference_when_stored_or_streamed(
    monkeypatch, large, density, container
):
    graph, split = make_edge_case_graph(0, 90, 200)
    x = graph.features * (np.random.default_rng(0).random((90, 200)) < density)
    expected = plain.build_dictionary(graph.replace(features=x))
    if large:
        monkeypatch.setattr(dictionary_module, "MAX_STORED_BYTES", 0)
        monkeypatch.setattr(dictionary_module, "CHUNK_SIZE", 5000)
        monkeypatch.setattr(search, "MAX_CACHED_SCORES", 0)
    if large == "too large for a dense signal":
        monkeypatch.setattr(propagation, "MAX_DENSE_ENTRIES", 0)
        monkeypatch.setattr(propagation, "MAX_SIGNAL_DENSITY", 0.08)
    model = wgsrc.WGSRC().fit(graph.replace(features=container(x)), split)
    # Dividing by ε magnifies the rounding error of a row that should be zero.
    np.testing.assert_allclose(model.dictionary_.rows(range(90)), expected, atol=1e-3)
    rows = model.dictionary_.rows(split.train)
    np.testing.assert_allclose(
        model.fisher_scores_,
        plain.compute_fisher_scores(rows, graph.labels[split.train]),
        rtol=1e-7,
        atol=1e-12,
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
class TestEveryClassifier:
    def test_scores_are_independent_of_test_labels(self, model):
        graph, split = make_edge_case_graph(1, 120, 8)
        expected = clone(model).fit(graph, split).decision_function()
        for fill in (np.random.default_rng(0).choice([0, 10, 20, 7], len(split.test)), None):
            labels = graph.labels.astype(object)
            labels[split.test] = fill
            scrambled = clone(model).fit(graph.replace(labels=labels), split)
            np.testing.assert_array_equal(scrambled.decision_function(), expected)

    def test_text_labels_pickling_and_cloning(self, model):
        graph = wgsrc.planted_graph(200, feature_signal=4)
        named = graph.replace(labels=np.array(["cat", "ant", "bee"])[graph.labels])
        fitted = clone(model).fit(named, wgsrc.paper_split(named))
        restored = pickle.loads(pickle.dumps(fitted))
        np.testing.assert_array_equal(restored.decision_function(), fitted.decision_function())
        assert np.mean(restored.predict() == named.labels) > 0.9
        assert fitted.predict([]).shape == (0,)
        assert clone(fitted).get_params() == model.get_params()
        with pytest.raises(NotFittedError):
            clone(fitted).predict()

    def test_inputs_are_copied_and_not_mutated(self, model):
        planted = wgsrc.planted_graph(200)
        inputs = [planted.features.copy(), planted.edges.copy(), planted.labels.copy()]
        graph = wgsrc.Graph(*inputs)
        fitted = clone(model).fit(graph, wgsrc.paper_split(graph))
        before = fitted.decision_function()
        for array, original in zip(
            inputs, [planted.features, planted.edges, planted.labels], strict=True
        ):
            np.testing.assert_array_equal(array, original)
            array[:] = 0
        np.testing.assert_array_equal(fitted.decision_function(), before)

    def test_scores_are_independent_of_thread_count(self, model):
        graph, split = make_edge_case_graph(2, 700, 40)
        with threadpool_limits(1):
            single_threaded = clone(model).fit(graph, split).decision_function()
        np.testing.assert_array_equal(
            clone(model).fit(graph, split).decision_function(), single_threaded
        )

    def test_fit_rejects_single_class(self, model):
        graph = wgsrc.Graph(np.eye(4), [(0, 1)], [1, 1, 2, 2])
        with pytest.raises(ValueError, match="single class"):
            clone(model).fit(graph, wgsrc.Split([0, 1], [2], [3]))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"grid": "huge"}, "grid must be one of"),
        ({"grid": {"K": [5]}}, "n_coordinates"),
        ({"grid": {"alphas": [0.1, 1.0]}}, "tuples of positive numbers"),
        ({"grid": {"energy": [95]}}, "shares above 0"),
        ({"grid": {"weight": 0.5}}, "must be a list"),
        ({"variant": "raw"}, "variant must be one of"),
        ({"blocks": ["X", "PX"]}, "blocks must be a list of names"),
    ],
)
def test_invalid_parameters_raise_descriptive_errors(params, message):
    with pytest.raises(ValueError, match=message):
        wgsrc.WGSRC(**params).fit(*make_edge_case_graph(0, 60, 4))


def test_fit_rejects_dictionary_of_another_graph():
    graph, split = make_edge_case_graph(0, 60, 4)
    with pytest.raises(ValueError, match="another graph"):
        wgsrc.WGSRC().fit(graph, split, dictionary=Dictionary(graph.replace(edges=[(0, 1)])))


@pytest.mark.parametrize("variant", VARIANTS)
def test_contributions_sum_to_margin(variant):
    model = wgsrc.WGSRC(variant=variant).fit(*make_edge_case_graph(0, 80, 12))
    second, first = np.sort(model.decision_function()[9])[-2:]
    assert model.explain(9).contribution.sum() == pytest.approx(first - second)


@pytest.mark.parametrize("model", [wgsrc.WGSRC("reduced"), wgsrc.ExtendedWGSRC()])
def test_string_ids_select_same_nodes_as_rows(model):
    planted = wgsrc.planted_graph(90)
    ids = np.array([f"u{row}" for row in range(90)][::-1])
    graph = wgsrc.Graph(planted.features, ids[planted.edges], planted.labels, ids=ids)
    model.fit(graph, wgsrc.stratified_split(graph))
    np.testing.assert_array_equal(*map(model.decision_function, (["u89", "u0"], [0, 89])))
    assert model.explain("u80").equals(model.explain(9))
    with pytest.raises(ValueError, match="unknown nodes: 'ghost'"):
        model.predict(["u1", "ghost"])


def test_fisher_scores_match_scatter_ratio_across_chunks(monkeypatch):
    monkeypatch.setattr(dictionary_module, "CHUNK_SIZE", 500)
    graph, _ = make_edge_case_graph(0, 90, 8)
    dictionary = Dictionary(graph)
    members = [np.flatnonzero(graph.codes == code) for code in range(len(graph.classes))]
    rows = dictionary.rows(range(90))
    expected = plain.compute_fisher_scores(rows, graph.codes)
    np.testing.assert_allclose(fisher_scores(dictionary, members), expected)
    np.testing.assert_allclose(scatter_ratio([rows[nodes] for nodes in members]), expected)


def test_wgsrc_ignores_edge_types_and_times():
    graph, split = make_edge_case_graph(0, 90, 8)
    indices = np.arange(len(graph.edges))
    annotated = graph.replace(edge_types=np.array(["a", "b"])[indices % 2], edge_times=indices)
    scores = [wgsrc.WGSRC().fit(each, split).decision_function() for each in (graph, annotated)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("features", [np.eye(6), None])
def test_wgsrc_rejects_regression_graph(features):
    graph = wgsrc.Graph(features, [(0, 1)], np.linspace(0, 1, 6), task="regression")
    with pytest.raises(ValueError, match="ExtendedWGSRCRegressor"):
        wgsrc.WGSRC().fit(graph, wgsrc.Split([0, 1, 2], [3], [4, 5]))


class TestPredictOnAnotherGraph:
    """The model is fitted on the first 300 of 400 nodes."""

    @pytest.fixture
    def full_graph(self):
        return wgsrc.planted_graph(400, feature_signal=2)

    @pytest.fixture(params=["full", "no_highpass"])
    def model(self, full_graph, request):
        graph = self.extract_subgraph(full_graph, np.arange(300))
        return wgsrc.WGSRC("reduced", request.param).fit(graph, wgsrc.stratified_split(graph))

    @staticmethod
    def extract_subgraph(graph, rows, prefix="n"):
        ids = [f"{prefix}{row}" for row in rows]
        adjacency = graph.adjacency[rows][:, rows]
        return wgsrc.Graph(graph.features[rows], adjacency, graph.labels[rows], ids=ids)

    def test_training_graph_gives_equal_scores(self, model):
        expected = model.decision_function()
        np.testing.assert_allclose(model.decision_function(graph=model.graph_), expected, atol=1e-9)
        np.testing.assert_allclose(model.predict_proba(graph=model.graph_), model.predict_proba())

    def test_shuffled_rows_are_matched_by_id(self, model, full_graph):
        order = np.random.default_rng(0).permutation(300)
        shuffled = self.extract_subgraph(full_graph, order)
        expected = model.decision_function()[order]
        np.testing.assert_allclose(model.decision_function(graph=shuffled), expected, atol=1e-9)
        assert model.score(graph=shuffled) == model.score()
        contributions = model.explain("n7", graph=shuffled).contribution
        np.testing.assert_allclose(contributions, model.explain("n7").contribution, atol=1e-9)

    def test_grown_graph_is_scored_without_changing_the_model(self, model, full_graph):
        before = model.decision_function()
        grown = self.extract_subgraph(full_graph, np.arange(400))
        new_ids = grown.ids[300:]
        assert model.score(ids=new_ids, graph=grown) > 0.9
        second, first = np.sort(model.decision_function(ids="n350", graph=grown)[0])[-2:]
        assert model.explain("n350", graph=grown).contribution.sum() == pytest.approx(
            first - second
        )
        # Training nodes have new neighbours, so their cached scores must not be reused.
        train = model.split_.train
        assert not np.allclose(model.decision_function(rows=train, graph=grown), before[train])
        np.testing.assert_array_equal(model.decision_function(), before)

    def test_disjoint_graph_needs_no_labels(self, model, full_graph):
        disjoint = self.extract_subgraph(full_graph, np.arange(300), prefix="other")
        predictions = model.predict(graph=disjoint.without_labels(np.arange(300)))
        np.testing.assert_array_equal(predictions, model.predict())

    def test_graph_with_other_features_is_rejected(self, model):
        with pytest.raises(ValueError, match="same features"):
            model.predict(graph=wgsrc.planted_graph(50, n_features=5))


def test_model_pickled_by_version_0_1_gives_equal_scores():
    path = Path(__file__).parent / "data" / "generated_wgsrc_0.1.pickle"
    for stored in pickle.loads(path.read_bytes()):
        model = stored["model"]
        assert model.get_params() == stored["params"]
        np.testing.assert_allclose(model.decision_function(), stored["scores"], atol=1e-10)
        np.testing.assert_allclose(wgsrc.fingerprint(model), stored["fingerprint"], atol=1e-10)
        refitted = clone(model).fit(model.graph_, model.split_)
        pd.testing.assert_frame_equal(refitted.search_trace_, model.search_trace_)
        np.testing.assert_allclose(model.predict_proba(), refitted.predict_proba(), atol=1e-4)

import warnings

import numpy as np
import pytest
from sklearn.base import ClassifierMixin

import wgsrc
from wgsrc.method.base import MissingClassWarning


def fitted_with_ids(ids):
    planted = wgsrc.planted_graph(90)
    edges = [(ids[source], ids[target]) for source, target in planted.edges]
    graph = wgsrc.Graph(planted.features, edges, planted.labels, ids=ids)
    return wgsrc.WGSRC("reduced").fit(graph, wgsrc.stratified_split(graph))


CALLS = {
    "predict": wgsrc.WGSRC.predict,
    "predict_proba": wgsrc.WGSRC.predict_proba,
    "decision_function": wgsrc.WGSRC.decision_function,
    "score": wgsrc.WGSRC.score,
    "inspect": lambda model, *nodes, **named: model.inspect(*nodes, **named).fused,
    "node_atlas": wgsrc.node_atlas,
    "fingerprint": wgsrc.fingerprint,
    "class_pairs": wgsrc.class_pairs,
    "null_reference": lambda *arguments, **named: wgsrc.null_reference(
        *arguments, **named, n_draws=2
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_numbers_that_could_be_ids_or_rows_must_say_which(call):
    model = fitted_with_ids(list(range(90))[::-1])
    by_id = call(model, ids=[89, 80, 70])
    assert repr(by_id) == repr(call(model, rows=[0, 9, 19]))
    with pytest.raises(ValueError, match=r"ids=.*rows="):
        call(model, [89, 80, 70])
    with pytest.raises(ValueError, match="only one of"):
        call(model, "val", ids=[89])


def test_one_node_is_explained_by_id_or_row():
    model = fitted_with_ids(list(range(100, 190)))
    assert model.explain(ids=117).equals(model.explain(rows=[17]))
    with pytest.raises(ValueError, match=r"ids=.*rows="):
        model.explain(17)
    with pytest.raises(ValueError, match="exactly one node"):
        model.explain(ids=[117, 118])


@pytest.mark.parametrize("ids", [list(range(90)), [f"u{row}" for row in range(90)]])
def test_bare_numbers_are_rows_where_they_cannot_be_anything_else(ids):
    assert fitted_with_ids(ids).node_rows([3, 1]).tolist() == [3, 1]


def test_masks_and_parts_are_never_ambiguous():
    model = fitted_with_ids(list(range(1, 91)))
    assert model.node_rows(np.arange(90) < 2).tolist() == [0, 1]
    assert len(model.predict("test")) == len(model.split_.test)
    assert model.predict([]).shape == (0,)
    with pytest.raises(ValueError, match="unknown nodes: 0"):
        model.predict(ids=[0])


def test_probabilities_are_calibrated_and_agree_with_the_prediction():
    graph = wgsrc.planted_graph(3000, feature_signal=0.5, mean_degree=3)
    model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.stratified_split(graph))
    probabilities = model.predict_proba("test")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(1)], model.predict("test"))
    assert model.score() < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(model.score(), abs=0.05)


def test_a_second_fit_is_calibrated_anew():
    easy = wgsrc.planted_graph(300, feature_signal=4)
    noise = wgsrc.planted_graph(300, feature_signal=0)
    split = wgsrc.stratified_split(easy)
    model = wgsrc.WGSRC("reduced")
    assert 0.9 < model.fit(easy, split).predict_proba().max(axis=1).mean() < 1
    expected = wgsrc.WGSRC("reduced").fit(noise, split).predict_proba()
    np.testing.assert_array_equal(model.fit(noise, split).predict_proba(), expected)


def test_a_class_missing_from_training_is_named():
    graph = wgsrc.planted_graph(90)
    rows = np.arange(90)
    split = wgsrc.Split((graph.codes != 1) & (rows < 50), rows >= 50, None)
    with pytest.warns(MissingClassWarning, match="class 1") as caught:
        wgsrc.WGSRC("reduced").fit(graph, split)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        wgsrc.WGSRC("reduced").fit(graph, wgsrc.stratified_split(graph))


def test_without_features_the_error_names_the_model_that_works():
    planted = wgsrc.planted_graph(90)
    graph = wgsrc.Graph(None, planted.edges, planted.labels)
    with pytest.raises(ValueError, match=r"no features.*ExtendedWGSRC"):
        wgsrc.WGSRC().fit(graph, wgsrc.stratified_split(graph))


def test_no_fit_of_x_and_y_is_promised():
    assert not isinstance(wgsrc.WGSRC(), ClassifierMixin)

"""`probe_predictions`, on black boxes whose workings are planted."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import wgsrc
from wgsrc.diagnosis.probing import reliance, signals, subgroups, surrogates
from wgsrc.diagnosis.probing.outputs import convert_to_probabilities


def make_graph(kind, n_nodes=300):
    homophily = 0.05 if kind == "heterophilous" else 0.8
    n_features = {"narrow": 3, "words": 400}.get(kind, 16)
    graph = wgsrc.planted_graph(n_nodes, 3, n_features, homophily=homophily, degree_tail=3, seed=4)
    if kind == "words":
        graph = graph.replace(features=sparse.csr_array(graph.features > 1.6))
    return graph, wgsrc.stratified_split(graph)


def predict_with_ridge(values, graph, split):
    """A black box that sees only these values: ridge on the training labels, made confident."""
    targets = np.eye(3)[graph.codes[split.train]]
    penalty = np.square(values).sum(axis=1).mean()
    scores = Ridge(penalty).fit(values[split.train], targets).predict(values)
    return softmax(2 * scores / scores.std(), axis=1)


def build_planted_signals(graph):
    x = sparse.csr_array(graph.features).toarray()
    links = graph.adjacency.toarray()
    looped = links + np.eye(graph.n_nodes)
    smoother = looped / np.sqrt(np.outer(looped.sum(axis=1), looped.sum(axis=1)))
    return {
        "own features": x,
        "smoothing": smoother @ smoother @ x,
        "high-pass": x - normalize(links, "l1") @ x,
        "links": links,
    }


def measure_reliance(graph, split, predictions):
    probabilities = convert_to_probabilities(graph, split, predictions)
    return wgsrc.Probe(*reliance.measure_reliance(graph, split.train, probabilities, 0), None)


@pytest.fixture(scope="module")
def planted():
    return make_graph("homophilous")


@pytest.mark.parametrize("kind", ["homophilous", "heterophilous", "narrow", "words"])
def test_planted_signal_ranks_first(kind):
    graph, split = make_graph(kind)
    for name, values in build_planted_signals(graph).items():
        result = measure_reliance(graph, split, predict_with_ridge(values, graph, split))
        assert (result.draws_on, result.rivals) == (name, ())
        assert result.signals.reproduced[name] > 0.8


def test_planted_signal_ranks_first_from_test_predictions_only(planted):
    graph, split = planted
    for name, values in build_planted_signals(graph).items():
        labels = predict_with_ridge(values, graph, split).argmax(axis=1)
        result = measure_reliance(graph, split, labels[split.test])
        assert name in (result.draws_on, *result.rivals)


def test_nonlinear_rule_is_detected():
    graph, split = make_graph("narrow")
    above = graph.features > np.median(graph.features, axis=0)
    assert (
        measure_reliance(graph, split, (above[:, 0] ^ above[:, 1]).astype(int)).draws_on
        == "own features"
    )


def test_degree_and_label_propagation_are_detected_without_features(planted):
    graph, split = planted
    graph = graph.replace(features=np.ones((graph.n_nodes, 1)))
    result = measure_reliance(graph, split, np.digitize(graph.degree, [8, 12]))
    assert result.draws_on == "degree"
    assert "own features" not in result.signals.index
    label_counts = graph.adjacency[:, split.train] @ np.eye(3)[graph.codes[split.train]]
    assert measure_reliance(graph, split, label_counts).draws_on == "nearby labels"


def test_directed_smoothing_is_detected(planted):
    graph, split = planted
    incoming = normalize(graph.arcs.T.astype(float), "l1") @ graph.features
    result = measure_reliance(graph, split, predict_with_ridge(incoming, graph, split))
    assert result.draws_on == "smoothing"
    assert result.signals.reproduced["smoothing"] > 0.9


def test_weighted_smoothing_is_detected(planted):
    graph, split = planted
    graph = graph.replace(weights=np.random.default_rng(0).lognormal(0, 2, len(graph.edges)))
    weighted = graph.weighted_links.toarray()
    looped = weighted / graph.weights.mean() + np.eye(graph.n_nodes)
    smoother = looped / np.sqrt(np.outer(looped.sum(axis=1), looped.sum(axis=1)))
    for operator in [normalize(weighted, "l1"), smoother @ smoother]:
        result = measure_reliance(
            graph, split, predict_with_ridge(operator @ graph.features, graph, split)
        )
        assert result.draws_on == "smoothing"
        assert result.signals.reproduced["smoothing"] > 0.9


def test_without_edges_only_own_features_are_tried(planted):
    graph, split = planted
    graph = graph.replace(edges=[])
    result = measure_reliance(graph, split, predict_with_ridge(graph.features, graph, split))
    assert result.signals.index.tolist() == ["own features", "all together"]
    assert (result.draws_on, result.rivals) == ("own features", ())


def test_links_are_detected_on_a_sample(monkeypatch):
    monkeypatch.setattr(reliance, "MAX_PROBED_NODES", 150)
    monkeypatch.setattr(reliance, "MAX_TRAIN_NODES", 100)
    graph, split = make_graph("heterophilous", n_nodes=3000)
    outputs = predict_with_ridge(graph.adjacency.toarray(), graph, split)
    for predictions in [outputs, outputs[split.test]]:
        assert measure_reliance(graph, split, predictions).draws_on == "links"


def test_random_outputs_rely_on_no_signal(planted):
    graph, split = planted
    rng = np.random.default_rng(0)
    for _ in range(4):
        assert (
            measure_reliance(graph, split, rng.dirichlet([1, 1, 1], graph.n_nodes)).draws_on
            == "nothing"
        )
        assert (
            measure_reliance(graph, split, rng.integers(3, size=len(split.test))).draws_on
            == "nothing"
        )


def test_two_signals_and_noise_are_separated():
    graph, split = make_graph("narrow", n_nodes=900)
    rng = np.random.default_rng(0)
    graph = graph.replace(features=rng.normal(size=(900, 6)))
    neighbour_means = normalize(graph.adjacency, "l1") @ graph.features
    logits = (
        graph.features[:, :3]
        + neighbour_means[:, 3:] / neighbour_means.std()
        + rng.normal(size=(900, 3))
    )
    table = measure_reliance(graph, split, 0.2 * logits).signals
    assert table.reproduced["all together"] == pytest.approx(2 / 3, abs=0.06)
    assert table.unique["smoothing"] > 0.1
    assert table.unique["degree"] < 0.01


def test_reliance_is_independent_of_test_labels(planted):
    graph, split = planted
    outputs = predict_with_ridge(graph.features, graph, split)
    hidden = graph.without_labels(np.r_[split.val, split.test])
    pd.testing.assert_frame_equal(
        measure_reliance(graph, split, outputs).signals,
        measure_reliance(hidden, split, outputs).signals,
    )


def test_leave_one_out_matches_refitting(monkeypatch):
    monkeypatch.setattr(surrogates, "ALPHAS", np.array([0.7]))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(25, 4))
    x -= x.mean(axis=0)
    y = rng.normal(size=(25, 2))
    y -= y.mean(axis=0)
    others = ~np.eye(25, dtype=bool)
    plain = [Ridge(0.7).fit(x[kept], y[kept]).predict(x[~kept])[0] for kept in others]
    np.testing.assert_allclose(
        surrogates._predict_leave_one_out(*np.linalg.eigh(x @ x.T), y), plain
    )


def test_gram_matrices_are_independent_of_strip_width(monkeypatch):
    graph, split = make_graph("words")
    whole = list(
        signals.iterate_gram_matrices(
            graph, signals.build_adjacencies(graph), split.train, split.test
        )
    )
    monkeypatch.setattr(signals, "MAX_STRIP_ENTRIES", 300 * 64)
    in_strips = signals.iterate_gram_matrices(
        graph, signals.build_adjacencies(graph), split.train, split.test
    )
    for (_, expected), (_, result) in zip(whole, in_strips, strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("n_nodes", [8, 50, 400])
def test_paired_interval_has_nominal_coverage(n_nodes):
    rng = np.random.default_rng(0)
    outcomes = rng.choice([-1, 0, 1], (400, n_nodes), p=[0.2, 0.75, 0.05])
    tables = (
        pd.DataFrame({"correct": row >= 0, "white_box_correct": row <= 0}) for row in outcomes
    )
    intervals = pd.DataFrame(map(subgroups.compare_accuracies, tables))
    covered = (intervals.difference_low <= -0.15) & (intervals.difference_high >= -0.15)
    assert covered.mean() >= 0.93


class TestInputs:
    @pytest.fixture
    def named_graph(self):
        labels = ["ant", "bee", "cat"] * 2
        graph = wgsrc.Graph(np.eye(6), [], labels, ids=list("uvwxyz"))
        return graph, wgsrc.Split([0, 1, 2], None, [5, 3])

    def test_all_input_formats_give_equal_probabilities(self, named_graph):
        graph, split = named_graph
        full = softmax(np.random.default_rng(0).normal(size=(6, 3)), axis=1)
        frame = pd.DataFrame(full, graph.ids, graph.classes)
        forms = [full, full.tolist(), np.log(full), 7 * full, full[split.test], pd.DataFrame(full)]
        forms += [frame.iloc[::-1, ::-1], frame.loc[["x", "y", "z"]], dict(frame.iterrows())]
        forms += [pd.DataFrame(full[split.test], split.test), sparse.csr_array(full)]
        forms += [pd.DataFrame(full).rename(columns=str), np.r_[[[1, -1e-16, 0]], full[1:]]]
        for form in forms:
            np.testing.assert_allclose(
                convert_to_probabilities(*named_graph, form)[split.test], full[split.test]
            )
        codes = full.argmax(axis=1)
        labels = frame.idxmax(axis=1)
        forms = [codes, codes[:, None], labels[::-1], labels.tolist(), labels.to_dict()]
        forms += [labels.astype("category"), labels.where(labels.index > "w")]
        for form in forms:
            read = convert_to_probabilities(*named_graph, form)
            np.testing.assert_array_equal(read[split.test], np.eye(3)[codes[split.test]])

    def test_non_negative_logits_are_distinguished_from_counts(self, named_graph):
        rng = np.random.default_rng(0)
        logits = 3 * rng.normal(size=(6, 3))
        for shifted in (logits - logits.min(), logits + 20):
            actual = convert_to_probabilities(*named_graph, shifted)
            np.testing.assert_allclose(actual, softmax(logits, axis=1))
        percentages = (100 * softmax(logits, axis=1)).round(1)
        for scores in (rng.integers(1, 9, (6, 3)), rng.random((6, 3)), percentages):
            actual = convert_to_probabilities(*named_graph, scores)
            np.testing.assert_allclose(actual, normalize(scores, "l1"))

    def test_tensors_may_carry_gradients(self, named_graph):
        torch = pytest.importorskip("torch")
        logits = torch.linspace(-2, 2, 18).reshape(6, 3).requires_grad_()
        expected = logits.softmax(dim=1).detach()
        np.testing.assert_allclose(
            convert_to_probabilities(*named_graph, logits), expected, atol=1e-6
        )
        assert convert_to_probabilities(*named_graph, logits.argmax(dim=1))[:, 2].all()

    def test_two_classes_need_one_column_and_an_untrained_class_none(self, named_graph):
        graph, split = named_graph
        binary = graph.replace(labels=[False, True] * 3)
        np.testing.assert_allclose(
            convert_to_probabilities(binary, split, [0.2] * 6)[0], [0.8, 0.2]
        )
        no_bee = wgsrc.Split([0, 2], None, [5, 3])
        assert convert_to_probabilities(graph, no_bee, [[0.25, 0.75]] * 6)[0].tolist() == [
            0.25,
            0,
            0.75,
        ]

    def test_whole_number_ids_are_never_mistaken_for_rows(self, named_graph):
        _, split = named_graph
        graph = wgsrc.Graph(np.eye(6), [], [0, 1] * 3, ids=[5, 4, 3, 2, 1, 0])
        series = pd.Series([1, 0, 0, 0, 0, 0])
        with pytest.raises(ValueError, match="ids or positions"):
            convert_to_probabilities(graph, split, series)
        assert convert_to_probabilities(graph, split, series.rename_axis("node"))[5, 1] == 1
        assert convert_to_probabilities(graph, split, series.to_numpy())[0, 1] == 1

    @pytest.mark.parametrize(
        ("predictions", "message"),
        [
            (["ant"] * 4, "Got 4 predictions"),
            (["dog"] * 6, "'dog', which are not among"),
            ({"x": "ant"}, "1 of the 2 test nodes have no prediction: 'z'"),
            ({"x": "ant", "q": "bee"}, "unknown nodes: 'q'"),
            (pd.Series("ant", ["x", "x", "z"]), "repeated or unknown nodes: 'x'"),
            (np.ones((6, 4)), "one column for each of the 3 classes"),
            (pd.DataFrame({"id": list("uvwxyz"), "class": "ant"}), "make it the index"),
            ([[0.5, np.nan, 0.5]] * 6, "NaN or infinite"),
            (Ridge(), "Got Ridge"),
        ],
    )
    def test_invalid_predictions_raise_descriptive_errors(self, named_graph, predictions, message):
        with pytest.raises((ValueError, TypeError), match=message):
            convert_to_probabilities(*named_graph, predictions)


@pytest.fixture(scope="module")
def white_box(planted):
    return wgsrc.WGSRC(grid="reduced").fit(*planted)


class TestSubgroups:
    def test_planted_failures_are_located(self, planted, white_box):
        graph, split = planted
        labels = np.where(graph.codes == 2, 0, graph.codes)
        probe = wgsrc.probe_predictions(graph, split, labels, white_box=white_box)
        assert probe.by_class.accuracy.tolist() == [1, 1, 0]
        assert probe.by_class.difference_high[2] < 0
        assert probe.overall.white_box == pytest.approx(white_box.score())
        is_white_box_correct = (graph.codes[split.test] == 2) & (white_box.predict("test") == 2)
        assert probe.missed.index.tolist() == split.test[is_white_box_correct].tolist()
        tables = [probe.by_region, probe.by_quadrant, probe.by_degree, probe.by_neighbours]
        for table in tables:
            assert table.n_nodes.sum() == len(split.test)
            mean = np.average(table.accuracy, weights=table.n_nodes)
            assert mean == pytest.approx(probe.overall.accuracy)

        labels = np.where(graph.degree > 6, graph.codes, (graph.codes + 1) % 3)
        by_degree = wgsrc.probe_predictions(graph, split, labels, white_box=white_box).by_degree
        assert by_degree.accuracy.iloc[0] < 0.5 < by_degree.accuracy.iloc[-1]

    def test_small_subgroup_shows_a_wide_interval(self, planted, white_box):
        graph, split = planted
        in_last_class = graph.codes[split.test] == 2
        test = np.r_[split.test[~in_last_class], split.test[in_last_class][0]]
        fewer = wgsrc.Split(split.train, split.val, test)
        shown = str(wgsrc.probe_predictions(graph, fewer, graph.labels, white_box=white_box))
        [row] = [line for line in shown.splitlines() if line.startswith("class 2")]
        low, high = map(int, re.findall(r"\((-?\d+) to (\d+)\)", row)[0])
        assert low < -50 < 50 < high

    def test_constant_model_draws_on_nothing_and_class_names_are_escaped(self, planted):
        graph, split = planted
        graph = graph.replace(labels=np.array(["<b>", "$x$", "c"])[graph.codes])
        probe = wgsrc.probe_predictions(graph, split, ["<b>"] * graph.n_nodes)
        assert probe.draws_on == "nothing"
        assert not probe.signals.reproduced.any()
        assert "draws on nothing" in str(probe)
        assert "class &lt;b&gt;" in probe._repr_html_()

    def test_unfair_or_empty_comparisons_are_refused(self, planted, white_box):
        graph, split = planted
        swapped = wgsrc.Split(split.test, split.val, split.train)
        with pytest.raises(ValueError, match="seen labels of test nodes"):
            wgsrc.probe_predictions(graph, swapped, graph.labels, white_box=white_box)
        relabelled = graph.replace(labels=(graph.codes + 1) % 3)
        with pytest.raises(ValueError, match="other nodes or test labels"):
            wgsrc.probe_predictions(relabelled, split, graph.labels, white_box=white_box)
        with pytest.raises(TypeError, match="not a Ridge"):
            wgsrc.probe_predictions(graph, split, graph.labels, white_box=Ridge())
        with pytest.raises(ValueError, match="test nodes with labels"):
            wgsrc.probe_predictions(graph.without_labels(split.test), split, graph.labels)


def test_split_without_validation_nodes_is_accepted(planted):
    graph, split = planted
    outputs = predict_with_ridge(graph.features, graph, split)
    probe = wgsrc.probe_predictions(graph, wgsrc.Split(split.train, None, split.val), outputs)
    assert probe.draws_on == "own features"
    assert probe.nodes.index.tolist() == split.val.tolist()


def test_regression_graph_is_rejected(planted):
    graph, split = planted
    graph = wgsrc.Graph(graph.features, graph.edges, graph.features[:, 0], task="regression")
    with pytest.raises(ValueError, match="classification"):
        wgsrc.probe_predictions(graph, split, graph.labels)


def test_probing_does_not_import_torch():
    code = (
        "import sys, wgsrc\n"
        "graph = wgsrc.planted_graph(150)\n"
        "print(wgsrc.probe_predictions(graph, wgsrc.stratified_split(graph), graph.labels))\n"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "100.0% accurate" in printed.replace("\n", " ")

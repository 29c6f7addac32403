"""The answers, caveats and predictions of `diagnose`, on generated graphs with a known truth."""

import pickle

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score

import wgsrc
from wgsrc.diagnosis import ablation
from wgsrc.diagnosis.ablation import ALL_SIGNALS
from wgsrc.diagnosis.advice import select_model_step
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.shift import subsample_edges
from wgsrc.studies.calibration import trap_verdicts
from wgsrc.studies.traps import TRAPS, make_numeric_target, trap_graph


def diagnose(graph, split=None, **options):
    return wgsrc.diagnose(graph, split, n_draws=1, **options)


def get_caveat(report, kind):
    [caveat] = [caveat for caveat in report.caveats if caveat.kind == kind]
    return caveat


def run_advice(report):
    """The names that the code of the main advice defines."""
    namespace = {"graph": report.graph}
    exec(report.next_steps[0].code, namespace)
    return namespace


@pytest.fixture(scope="module")
def imbalanced():
    return make_imbalanced_graph(seed=0)


def make_imbalanced_graph(seed):
    """A graph whose class 1 is a seventh of the nodes, with half of the labels, and all labels."""
    whole = wgsrc.planted_graph(6000, 2, 8, homophily=0.6, feature_signal=0.8, seed=seed)
    rows = np.flatnonzero((whole.codes == 0) | (np.arange(6000) % 6 == 0))
    graph = wgsrc.Graph(whole.features[rows], whole.adjacency[rows][:, rows], whole.labels[rows])
    return graph.without_labels(np.arange(1, len(rows), 2)), graph.labels


@pytest.mark.parametrize("trap", TRAPS)
def test_verdict_is_right_in_each_scenario(trap):
    # The power is not 100%, so one graph may be unclear.
    answers = [Verdict(trap_graph(trap, helps=True, seed=seed)).graph_helps for seed in range(4)]
    assert answers.count("yes") >= 3
    assert "no" not in answers
    assert Verdict(trap_graph(trap, helps=False)).graph_helps != "yes"


def test_homophilous_graph_gets_no_caveat_and_runnable_advice():
    report = diagnose(wgsrc.planted_graph())
    assert (report.graph_helps, report.graph_helps_through) == ("yes", "wiring")
    assert not report.caveats
    gain = report.score_with_graph - report.score_without_graph
    assert gain == pytest.approx(report.graph_effect.gain)
    assert report.class_errors["recall"].mean() == pytest.approx(report.score_with_graph)
    assert report.next_steps[0].advice.startswith("Try")
    assert len(run_advice(report)["predictions"]) == 600
    assert report.threshold is report.expected_score is None
    assert report.edge_type_effects.empty
    assert list(report.edge_type_effects) == ["gain", "low", "high"]


def test_wiring_effect_leaves_the_ablation_unchanged():
    verdict = Verdict(wgsrc.planted_graph(200))
    names = list(verdict.ablation.predictions)
    assert verdict.through == "wiring"
    assert list(verdict.ablation.predictions) == names


def test_gain_within_components_gets_a_caveat_about_new_components():
    report = diagnose(trap_graph("groups", helps=False).replace(groups=False))
    assert report.graph_helps == "yes"
    assert report.graph_effect.gain > 30
    assert get_caveat(report, "components").effect.answer != "yes"


def test_unlabelled_nodes_far_from_labels_get_a_lower_expected_score():
    teams = trap_graph("split by time", helps=False)
    report = diagnose(teams.without_labels(teams.splits[0].test).replace(splits=[]))
    assert get_caveat(report, "unlabelled").effect.answer != "yes"
    assert report.expected_score < 60 < 85 < report.score_with_graph


@pytest.mark.parametrize("retention", [0, 0.2, 1])
@pytest.mark.parametrize("groups", [None, np.arange(3000) % 50])
def test_expected_score_holds_for_unlabelled_nodes_with_few_edges(retention, groups):
    graph = wgsrc.planted_graph(3000, 3, 8, feature_signal=0.8, degree_tail=3)
    is_new = np.arange(3000) >= 2000
    graph = subsample_edges(graph, np.where(is_new, retention, 1), np.random.default_rng(0))
    report = diagnose(graph.replace(groups=groups).without_labels(np.flatnonzero(is_new)))
    score = 100 * balanced_accuracy_score(graph.labels[is_new], report.predictions["prediction"])
    # The estimate errs low where edges are few: a fold has fewer labels and training edges.
    assert score - 9 < report.expected_score < score + 3
    assert [caveat.kind for caveat in report.caveats] == ["unlabelled"] * (retention < 1)


def test_edges_that_arise_after_the_labels_give_no_gain():
    graph = wgsrc.planted_graph(900, feature_signal=0.8).replace(times=np.arange(900) % 12)
    assert Verdict(graph).graph_helps == "yes"
    report = diagnose(graph.replace(edge_times=np.full(len(graph.edges), 12)))
    assert report.graph_effect.gain < 2
    assert f"Edges that no fold sees: {graph.n_edges:,}." in report.notes[-1]


def test_class_only_in_the_test_set_is_ignored():
    graph = wgsrc.planted_graph(300, n_features=8)
    is_train = (graph.codes > 0) & (np.arange(300) < 200)
    report = diagnose(graph, wgsrc.Split(is_train, None, ~is_train))
    assert report.class_errors.index.tolist() == [1, 2]
    assert len(report.explain_node(int(np.argmin(graph.codes))))
    assert report.to_html()


def test_undeclared_direction_is_measured_as_a_control():
    graph = trap_graph("sorted pairs", helps=False)
    caveat = get_caveat(diagnose(graph), "direction")
    assert caveat.effect.gain > 15
    assert "sorted" in caveat.finding
    assert "directed=True" in caveat.advice
    assert not diagnose(graph.replace(directed=False)).caveats


def test_weights_with_a_large_offset_are_used():
    graph = trap_graph("weights", helps=True)
    assert Verdict(graph.replace(weights=100 + graph.weights)).graph_helps == "yes"


def test_unused_edge_column_gets_a_caveat_and_a_note_does_not():
    planted = wgsrc.planted_graph(150, n_features=4)
    assert not diagnose(planted.replace(notes=["Sampled with weight=age"])).caveats
    nodes = pd.DataFrame({"id": range(150), "kind": planted.labels})
    edges = pd.DataFrame(planted.edges, columns=["source", "target"]).drop_duplicates()
    graph = wgsrc.read_graph(edges.assign(minutes=edges.index + 0.5), nodes, label="kind")
    assert "'minutes'" in get_caveat(diagnose(graph), "weights").finding


def test_edge_type_effects_single_out_the_informative_type():
    graph = wgsrc.planted_graph(900, 2, 8, homophily=0.9, feature_signal=0.6, mean_degree=4)
    noise = np.random.default_rng(0).integers(900, size=(5000, 2))
    edge_types = ["everything"] * len(graph.edges) + ["spam"] * len(noise)
    report = diagnose(graph.replace(edges=np.r_[graph.edges, noise], edge_types=edge_types))
    effects = report.edge_type_effects
    assert effects.loc["everything", "low"] > 10
    assert effects.loc["spam", "low"] < 0
    assert "these help on their own: 'everything' (+" in " ".join(repr(report).split())
    assert "Which edge types matter" in report.to_html()


@pytest.mark.parametrize(
    "scoring", ["balanced_accuracy", "accuracy", "roc_auc", "average_precision"]
)
def test_scores_are_scikit_learns_on_the_out_of_fold_predictions(imbalanced, scoring):
    report = diagnose(imbalanced[0], scoring=scoring)
    table = report.out_of_fold_predictions
    assert list(table) == ["label", "prediction", "probability_0", "probability_1"]
    column = "prediction" if scoring.endswith("accuracy") else "probability_1"
    expected = 100 * getattr(metrics, f"{scoring}_score")(table["label"], table[column])
    assert report.score_with_graph == pytest.approx(expected, abs=0.1)
    assert report.interventions.loc[ALL_SIGNALS, scoring] == report.score_with_graph
    auc = 100 * roc_auc_score(table["label"], table["probability_1"])
    assert report.ranking.loc[ALL_SIGNALS, "roc_auc"] == pytest.approx(auc, abs=0.1)
    is_above = report.predictions["probability_1"] > report.threshold
    assert (report.predictions["prediction"] == is_above).all()
    # The field guide is in balanced accuracy, whatever the metric.
    assert report.description["chance"] == pytest.approx(50)


def test_metric_that_does_not_suit_the_task_is_refused():
    graph = wgsrc.planted_graph(90)
    with pytest.raises(ValueError, match=r"For classification, scoring must .*roc_auc.*'r2'"):
        diagnose(graph, scoring="r2")
    with pytest.raises(ValueError, match=r"For regression, scoring must be one of \['r2'\]"):
        diagnose(make_numeric_target(graph, 0), scoring="accuracy")


def test_gain_in_ranking_overrides_advice_to_ignore_the_graph():
    verdict = Verdict(wgsrc.planted_graph(300, 2, feature_signal=3).replace(edges=[]))
    for low, expected in [(-1, "ignore_graph"), (1, "rank_with_graph")]:
        assert select_model_step(verdict, pd.DataFrame({"low": [-1, low]}))[0] == expected


def test_duplicates_are_reported_with_the_gain_that_they_would_inflate():
    reports = [diagnose(trap_graph("duplicates", helps=False, seed=seed)) for seed in range(4)]
    caveats = [get_caveat(report, "copies") for report in reports]
    inflated_gain = np.mean([caveat.effect.gain for caveat in caveats])
    assert inflated_gain > np.mean([report.graph_effect.high for report in reports])
    assert "they have the same features as another" in caveats[0].finding


def test_small_classes_are_reported_and_not_scored():
    report = diagnose(trap_graph("rare classes", helps=True))
    assert report.class_errors["decides"].tolist() == [True, True, False, False]
    assert "2, 3" in get_caveat(report, "classes").finding


def test_leak_is_the_only_model_advice_and_its_code_removes_the_column():
    planted = trap_graph("none", helps=True)
    table = pd.DataFrame(planted.features).assign(paid=np.array(["no", "yes"])[planted.labels])
    report = diagnose(wgsrc.Graph(table, planted.edges, planted.labels))
    [step] = report.next_steps
    assert "'paid'" in step.advice
    mended = run_advice(report)["report"]
    assert (mended.graph_helps, mended.caveats) == ("yes", [])


def test_quantity_read_as_classes_is_reported_first():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1200, 3))
    ages = pd.qcut(features[:, 0] + rng.normal(0, 0.5, 1200), 25, labels=False)
    edges = rng.integers(1200, size=(2000, 2))
    report = diagnose(wgsrc.Graph(features, edges, ages))
    assert report.caveats[0].kind == "quantity"
    assert repr(report).startswith("The target 'label' looks like a quantity")
    assert run_advice(report)["report"].score_without_graph > 60
    assert not diagnose(wgsrc.Graph(features, edges, rng.permutation(25)[ages])).caveats


def test_gain_through_degree_is_identified():
    rng = np.random.default_rng(0)
    labels = 1 * (rng.random(900) < 0.1)
    propensity = 1 + 3 * labels
    edges = rng.choice(900, (4000, 2), p=propensity / propensity.sum())
    report = diagnose(wgsrc.Graph(rng.normal(size=(900, 4)), edges, labels))
    assert (report.graph_helps, report.graph_helps_through) == ("yes", "degree")
    assert "degree" in report.next_steps[0].advice
    assert run_advice(report)["model"].signals == ["features", "degree"]
    assert report.score_without_graph < 58


def test_graph_without_features_is_compared_with_chance():
    planted = wgsrc.planted_graph(400)
    report = diagnose(wgsrc.Graph(None, planted.edges, planted.labels))
    assert (report.graph_helps, report.features_help) == ("yes", "no")
    assert report.score_without_graph == pytest.approx(100 / 3)
    assert report.fingerprint.empty
    with pytest.raises(ValueError, match="needs classes and features"):
        _ = report.atlas


def test_graph_without_edges_cannot_help():
    report = diagnose(wgsrc.planted_graph(400).replace(edges=[]))
    assert (report.graph_helps, report.features_help) == ("no", "yes")


def test_predictions_are_calibrated_and_reach_the_expected_score(imbalanced):
    graph, labels = imbalanced
    report = diagnose(graph)
    expected = labels[~graph.is_labelled]
    probability = report.predictions["probability_1"]
    score = 100 * balanced_accuracy_score(expected, report.predictions["prediction"])
    assert report.expected_score == report.score_with_graph == pytest.approx(score, abs=6)
    assert probability.mean() == pytest.approx(expected.mean(), abs=0.02)


def test_cross_validated_roc_auc_is_unbiased_for_the_predictions():
    # One graph's difference has a standard deviation of about 4 points.
    differences = []
    for graph, labels in map(make_imbalanced_graph, range(5)):
        report = diagnose(graph)
        auc = 100 * roc_auc_score(labels[~graph.is_labelled], report.predictions["probability_1"])
        differences.append(auc - report.ranking.loc[ALL_SIGNALS, "roc_auc"])
    assert abs(np.mean(differences)) < 3


def test_explanation_sums_to_the_log_odds_of_the_reported_decision(imbalanced):
    report = diagnose(imbalanced[0])
    threshold_log_odds = np.log(report.threshold / (1 - report.threshold))
    for table in (report.predictions, report.out_of_fold_predictions):
        alerts = table.query("prediction == 1 and probability_1 < 0.5")
        for node_id, probability in alerts["probability_1"].head(4).items():
            margin = np.log(probability / (1 - probability)) - threshold_log_odds
            total = report.explain_node(node_id)["contribution"].sum()
            assert total == pytest.approx(margin, abs=0.01)
    with pytest.raises(ValueError, match="absent"):
        report.explain_node("absent")


@pytest.mark.parametrize("trap", ["none", "time", "split by time"])
def test_regression_report_scores_and_explains_in_the_targets_units(trap):
    graph = make_numeric_target(trap_graph(trap, helps=True), 0)
    graph = graph.without_labels(np.arange(895, 900))
    report = diagnose(graph)
    assert (report.scoring, report.graph_helps) == ("r2", "yes")
    assert report.fingerprint.empty and report.similar.empty and report.class_errors.empty
    table = report.out_of_fold_predictions
    r2 = 100 * r2_score(table["label"], table["prediction"])
    assert report.score_with_graph == pytest.approx(r2)
    for predictions in (table["prediction"], report.predictions["prediction"]):
        for node_id, prediction in predictions.head(3).items():
            total = report.explain_node(node_id)["contribution"].sum()
            assert total == pytest.approx(prediction, abs=1e-3)
    assert "R² rises from" in report.to_dict()["headline"]
    assert "Known graphs" not in report.to_html()


def test_regression_on_noise_edges_finds_no_gain():
    assert Verdict(make_numeric_target(trap_graph("none", helps=False), 0)).graph_helps != "yes"


def test_mislabelled_node_is_among_the_hardest_and_is_explained():
    graph = wgsrc.planted_graph(300, feature_signal=2.5)
    labels = graph.labels.copy()
    labels[7] = (labels[7] + 1) % 3
    report = diagnose(graph.replace(labels=labels))
    assert report.hardest_nodes.loc[7, "prediction"] == graph.labels[7]
    assert (report.hardest_reasons.loc[[7], "contribution"] > 0).all()
    assert "class prior" not in set(report.hardest_reasons["signal"])
    assert len(report.important_columns)


def test_hardest_nodes_include_each_kind_of_error(imbalanced):
    assert diagnose(imbalanced[0]).hardest_nodes["label"].value_counts().tolist() == [5, 5]


@pytest.mark.parametrize("trap", ["none", "split by time"])
def test_test_labels_change_no_result(trap):
    graph = trap_graph(trap, helps=True)
    split = graph.splits[0] if graph.splits else wgsrc.stratified_split(graph)
    labels = graph.labels.copy()
    labels[split.test] = 0
    reports = [diagnose(each, split) for each in (graph, graph.replace(labels=labels))]
    assert reports[0].to_dict() == reports[1].to_dict()
    assert reports[0].to_html() == reports[1].to_html()


def test_pickle_holds_no_model_state_and_recomputes_the_same_results():
    report = diagnose(wgsrc.planted_graph(150).without_labels(np.arange(9)), scoring="accuracy")
    restored = pickle.loads(pickle.dumps(report))
    assert repr(restored) == repr(report)
    assert "verdict" not in vars(restored)
    assert restored.to_html() == report.to_html()
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_noise_column_on_a_large_scale_does_no_harm():
    graph = wgsrc.planted_graph(300, feature_signal=3)
    noise = np.random.default_rng(0).normal(3e4, 1e4, 300)
    noisy = diagnose(graph.replace(features=np.c_[graph.features, noise]))
    clean = diagnose(graph)
    assert noisy.score_without_graph > clean.score_without_graph - 5
    assert noisy.fingerprint.observed["accuracy"] > clean.fingerprint.observed["accuracy"] - 0.05


def test_explanations_show_the_unscaled_values_of_an_array():
    graph = wgsrc.planted_graph(120, 2, 2)
    graph = graph.replace(features=graph.features * [1, 1e4])
    table = diagnose(graph).explain_node(0).query("column == 'x1'").dropna(subset="value")
    assert len(table)
    for neighbour, value in zip(table["neighbour"], table["value"], strict=True):
        assert value == graph.features[neighbour or 0, 1]


@pytest.mark.filterwarnings("error")
def test_tuple_ids_isolated_nodes_and_a_singleton_class_are_explained_and_saved(tmp_path):
    network = nx.grid_2d_graph(10, 10)
    nx.set_node_attributes(network, {node: int(node[0] > 4) for node in network}, "kind")
    network.nodes[0, 0]["kind"] = 2
    network.add_node((20, 20))
    report = diagnose(network, label="kind", scoring="accuracy")
    assert len(report.explain_node((0, 0))) > 1
    assert "(20, 20)" in report.to_html()
    report.save_predictions(tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["node"].tolist() == ["(20, 20)"]


def test_folds_on_dask_workers_give_the_same_result(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.delenv("WGSRC_CACHE", raising=False)
    graph = wgsrc.planted_graph()
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    client = distributed.Client(host="127.0.0.1", protocol="tcp://", **options)
    with client, joblib.parallel_config("dask"):
        effect = Verdict(graph, n_jobs=-1).graph_effect
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert effect == pytest.approx(Verdict(graph).graph_effect, abs=0.3)


def test_subsampling_keeps_small_classes_and_reweights_large_ones(monkeypatch):
    monkeypatch.setattr(ablation, "MAX_SCORED_NODES", 400)
    graph = trap_graph("rare classes", helps=True)
    samples = Verdict(graph).ablation.samples
    assert np.bincount(samples["y"]) == pytest.approx([238, 150, 6, 6], abs=1)
    class_sizes = np.bincount(graph.codes[graph.is_labelled])
    assert np.bincount(samples["y"], samples["weight"]) == pytest.approx(class_sizes)


def test_scenario_study_scores_every_kind_of_interval():
    verdicts, intervals = trap_verdicts([("weights", True, seed) for seed in range(8)], n_jobs=1)
    assert verdicts["through"].tolist() == ["wiring"] * 8
    assert intervals["interval"].nunique() == 7
    assert intervals["covers"].mean() > 0.93


def test_inputs_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="limit is 300"):
        diagnose(wgsrc.Graph(None, [], np.arange(1000) % 500))
    with pytest.raises(ValueError, match="nodes times classes, and the limit is 100,000,000"):
        diagnose(wgsrc.Graph(None, [], np.arange(400_000) % 300))
    for labels in ([0, 0, 1, 1], [0.5] * 30):
        with pytest.raises(ValueError, match="at least 6 labelled nodes"):
            diagnose(wgsrc.Graph(None, [], labels))


@pytest.mark.parametrize("name", ["cora", "amazon-photo", "minesweeper"])
def test_benchmarks_with_informative_edges_get_a_yes(real_data, name):
    assert Verdict(real_data(name)).graph_helps == "yes"


def test_small_gain_on_twitch_is_not_ruled_out(real_data):
    verdict = Verdict(real_data("twitch-engb"))
    assert verdict.graph_helps != "no"
    assert 0.5 < verdict.graph_effect.gain < 6


def test_chameleon_is_scored_without_its_duplicates(real_data):
    report = diagnose(real_data("chameleon"))
    assert get_caveat(report, "copies").effect.low > report.graph_effect.high


def test_sides_of_a_complete_bipartite_graph_are_not_duplicates():
    edges = [(left, right) for left in range(60) for right in range(60, 160)]
    assert Verdict(wgsrc.Graph(None, edges, np.arange(160) < 60)).graph_helps == "yes"

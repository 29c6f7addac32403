import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wgsrc
from wgsrc.diagnosis import likeness
from wgsrc.diagnosis.field_guide import estimate_clustering
from wgsrc.diagnosis.recommendation import NETWORKS, predict_network_scores, recommend
from wgsrc.studies.survey import MODELS, describe_graphs, survey


@pytest.fixture(scope="module")
def guide():
    return wgsrc.field_guide()


def test_guide_has_every_catalogue_graph_and_missing_values_only_without_features(guide):
    assert sorted(guide.index) == sorted(wgsrc.KNOWN_GRAPHS)
    has_features = guide["features"] > 0
    assert guide[has_features].notna().all(axis=None)
    featureless = guide[~has_features]
    assert featureless[["mlp", "wgsrc", "raw", "features_alone"]].isna().all(axis=None)
    assert featureless[["gcn", "graphsage", "linkx", "extended"]].notna().all(axis=None)


def test_guide_imports_no_pytorch_and_returns_a_copy(guide):
    script = "import sys, wgsrc; wgsrc.field_guide(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
    del wgsrc.field_guide()["family"]
    assert "family" in wgsrc.field_guide()


def test_stored_rows_match_a_new_survey(guide, real_data):
    """If this fails, execute the chapter field_guide, which writes the table again."""
    names = ["german-credit", "airports-usa"]
    measured = survey([real_data(name) for name in names], n_jobs=1).table
    stored = guide.loc[names, measured.columns]
    # Another processor rounds differently, which moves a few predictions, and a network's more.
    scores = ["features_alone", "extended", "wgsrc", *measured.filter(like="gain_")]
    exact = ["nodes", "edges", "duplicates", *likeness.WIRING]
    shares = ["raw", "low_pass", "high_pass", "excess_low_pass"]
    for columns, tolerance in [(exact, 1e-3), (shares, 5e-3), (scores, 0.6), (MODELS, 4)]:
        np.testing.assert_allclose(measured[columns], stored[columns], atol=tolerance)


def test_stored_recommendations_match_the_rule_without_the_graphs_family(guide):
    for _, row in guide.iterrows():
        other_families = guide[guide["family"] != row["family"]]
        assert recommend(row.drop(list(NETWORKS)), other_families) == row["recommended"]


def test_report_description_matches_describe_graphs():
    graph = wgsrc.planted_graph(150)
    described = describe_graphs([graph], n_jobs=1).iloc[0]
    pd.testing.assert_series_equal(wgsrc.diagnose(graph, n_draws=1).description, described)


def test_survey_scores_every_model_and_its_nested_diagnosis_sees_no_test_label(monkeypatch):
    graph = wgsrc.planted_graph(150, homophily=1.0, feature_signal=0.8)
    monkeypatch.setattr("wgsrc.studies.survey.summarise_ablation", count_labels)
    table, by_fold = survey([graph], n_predictions=1, n_jobs=1)
    assert by_fold["n_labels"].tolist() == [100]
    row = table.iloc[0]
    assert row["mlp"] < 70
    assert (row[["gcn", "graphsage", "boosting", "wgsrc", "extended"]] > 85).all()


def count_labels(verdict):
    return {"n_labels": verdict.graph.is_labelled.sum()}


def test_clustering_matches_networkx():
    import networkx as nx

    network = nx.powerlaw_cluster_graph(300, 3, 0.5, seed=0)
    graph = wgsrc.Graph(None, list(network.edges), np.arange(300) % 2)
    assert estimate_clustering(graph) == pytest.approx(nx.average_clustering(network), abs=0.015)


def test_distance_uses_only_meta_features_that_both_graphs_have(guide):
    positions = likeness.standardise_meta_features(guide[:0], guide)[likeness.TRAITS]
    differences = (positions.loc["wiki"] - positions.loc["cora"]).dropna()
    assert len(differences) < len(likeness.TRAITS)
    between = likeness.distances(guide, guide)
    assert between.loc["wiki", "cora"] == pytest.approx(np.sqrt(np.mean(differences**2)))
    np.testing.assert_allclose(between, between.T, atol=1e-6)


@pytest.mark.parametrize(
    "name, family", [("wisconsin", "university web pages"), ("cora", "citations")]
)
def test_benchmark_with_its_own_split_is_nearest_to_its_family(real_data, name, family):
    report = wgsrc.diagnose(real_data(name), seed=5, n_draws=1)
    assert report.similar["distance"].is_monotonic_increasing
    assert report.similar["family"].iloc[0] == family
    assert report.similar["near"].iloc[0]
    assert report.similar.index[0] in report.similar_in_words


def test_outlier_graph_has_no_near_neighbour():
    bipartite = wgsrc.planted_graph(150, n_classes=2, homophily=0)
    report = wgsrc.diagnose(wgsrc.Graph(None, bipartite.edges, bipartite.labels))
    assert not report.similar["near"].any()
    assert report.similar_in_words.startswith("None of the")
    assert report.recommended != "mlp"


def test_graph_without_edges_gets_an_mlp_and_is_on_the_map():
    report = wgsrc.diagnose(wgsrc.planted_graph(150, feature_signal=2).replace(edges=[]), n_draws=1)
    assert report.recommended == "mlp"
    ax = wgsrc.plots.graph_map(report.similar, own=report.description)
    assert "your graph" in [text.get_text() for text in ax.get_legend().texts]
    assert sum(len(points.get_offsets()) for points in ax.collections) == len(report.similar)
    assert len(ax.lines) == 1


def test_advice_names_only_the_recommended_network():
    report = wgsrc.diagnose(wgsrc.load("generated-homophilous"), n_draws=1)
    assert report.recommended in ("gcn", "graphsage")
    advice = " ".join(step.advice for step in report.next_steps)
    assert [kind for kind, name in NETWORKS.items() if name in advice] == [report.recommended]


def test_rule_adds_each_networks_median_offset_and_weights_families_equally():
    gains = {"gain_smoothing": 5, "gain_neighbours": 4, "gain_links": 0, "gain_degree": 0}
    row = pd.Series({"chance": 50, "features_alone": 70, "graph_helps": "unclear", **gains})
    table = pd.DataFrame([row] * 5).assign(family=list("aaabc"), mlp=70, gcn=75, linkx=70)
    table["graphsage"] = [60, 60, 60, 76, 77]
    assert predict_network_scores(row, table).tolist() == [70, 75, 76, 70]
    assert recommend(row, table) == "graphsage"


def test_rule_agrees_with_the_verdict(guide):
    assert recommend(guide.loc["cora"].replace("yes", "no"), guide) == "mlp"
    row = guide.loc["cora"].copy()
    row[["gain_smoothing", "gain_neighbours", "gain_links"]] = -20
    assert recommend(row, guide) != "mlp"

"""Duplicate detection, on planted duplicates and on rows that match by chance."""

import numpy as np
import pandas as pd
import pytest

import wgsrc
from wgsrc.diagnosis.duplicates import find_duplicate_groups


@pytest.mark.parametrize(
    ("kind", "noise"), [("4", 0), ("200", 0), ("words", 0), ("8", 0.01), ("200", 0.1), ("words", 1)]
)
def test_exact_and_noisy_duplicate_features_are_grouped(kind, noise):
    rng = np.random.default_rng(0)
    record_ids = np.r_[np.arange(300), rng.integers(100, size=300)]
    if kind == "words":
        features = 1.0 * (rng.random((300, 500)) < 0.06)[record_ids]
        features *= rng.random(features.shape) > 0.02 * noise
    else:
        features = rng.normal(size=(300, int(kind)))[record_ids]
        features += noise * rng.normal(size=features.shape)
    group_ids = find_duplicate_groups(wgsrc.Graph(features, [], record_ids % 3))[0]
    assert np.mean(group_ids[300:] == group_ids[record_ids[300:]]) > 0.93
    assert pd.Series(record_ids).groupby(group_ids).nunique().max() == 1


def test_records_that_differ_in_one_column_are_grouped():
    rng = np.random.default_rng(0)
    features = np.c_[np.repeat(rng.normal(size=(200, 30)), 5, axis=0), rng.normal(size=1000)]
    group_ids, criteria = find_duplicate_groups(wgsrc.Graph(features, [], np.arange(1000) // 5 % 3))
    assert 200 <= group_ids.max() + 1 < 220
    assert criteria == ["near_features"]


def test_nodes_with_equal_neighbourhoods_are_grouped():
    graph = wgsrc.planted_graph()
    copied = graph.adjacency[:100].tocoo()
    edges = np.vstack([graph.edges, np.c_[600 + copied.row, copied.col]])
    edges = edges[(edges >= 100).any(axis=1) & ~((edges[:, 0] >= 600) & (edges[:, 1] < 100))]
    labels = graph.labels[np.arange(700) % 600]
    group_ids = find_duplicate_groups(wgsrc.Graph(None, edges, labels))[0]
    assert np.mean(group_ids[600:] == group_ids[:100]) > 0.9


def test_equal_listed_links_are_grouped_without_a_declared_direction():
    rng = np.random.default_rng(0)
    targets = np.repeat(rng.integers(600, size=(300, 6)), 2, axis=0)
    edges = np.column_stack([np.repeat(np.arange(600), 6), targets.ravel()])
    group_ids, _ = find_duplicate_groups(wgsrc.Graph(None, edges, np.arange(600) // 2 % 3))
    assert 300 <= group_ids.max() + 1 < 320


@pytest.mark.parametrize("kind", ["seven rows", "categories", "line", "clusters", "embedded"])
def test_rows_that_match_by_chance_are_not_grouped(kind):
    rng = np.random.default_rng(0)
    level = rng.integers(7, size=2000)
    features = {
        "seven rows": np.eye(7)[level],
        "categories": np.c_[np.eye(7)[level], np.eye(9)[rng.integers(9, size=(2, 2000))].sum(0)],
        "line": np.outer(level + rng.random(2000), rng.normal(size=50)),
        "clusters": 100 * np.eye(7)[level] + rng.normal(size=(2000, 7)),
        "embedded": rng.normal(size=(7, 64))[level],
    }
    assert not find_duplicate_groups(wgsrc.Graph(features[kind], [], level % 2))[1]


def test_leaves_of_a_hub_match_but_are_not_grouped():
    hub = np.arange(1000) // 10
    graph = wgsrc.Graph(None, np.c_[np.arange(1000), 10 * hub], hub % 2)
    group_ids, criteria = find_duplicate_groups(graph)
    assert not criteria
    split = wgsrc.Split(range(1, 1000, 10), None, range(2, 1000, 10))
    assert wgsrc.duplicates(graph, split).share["neighbours"] == 1
    assert wgsrc.duplicates(graph, split, group_ids=group_ids).share["neighbours"] == 0


@pytest.mark.parametrize("community_size", [5, 8, 12])
def test_members_of_small_communities_are_not_grouped(community_size):
    rng = np.random.default_rng(0)
    community = np.arange(1200) // community_size
    source = np.repeat(np.arange(1200), 4)
    target = community_size * community[source] + rng.integers(community_size, size=len(source))
    graph = wgsrc.Graph(rng.normal(size=(1200, 4)), np.c_[source, target], community % 2)
    group_ids = find_duplicate_groups(graph)[0]
    assert np.mean(np.bincount(group_ids)[group_ids] > 1) < 0.05


@pytest.mark.parametrize("target_is_copied", [True, False])
def test_regression_duplicates_are_grouped_only_if_targets_agree(target_is_copied):
    rng = np.random.default_rng(0)
    features = np.tile(rng.normal(size=(100, 9)), (2, 1))
    targets = np.tile(rng.normal(size=100), 2) if target_is_copied else rng.normal(size=200)
    graph = wgsrc.Graph(features, [], targets, task="regression")
    assert find_duplicate_groups(graph)[0].max() + 1 == (100 if target_is_copied else 200)
    table = wgsrc.duplicates(graph, wgsrc.Split(range(100), None, range(100, 200)))
    assert table.loc["features"].tolist() == [1, target_is_copied]


def test_duplicates_reports_the_planted_share_and_accuracy():
    graph = wgsrc.planted_graph(200, mean_degree=20)
    graph = graph.replace(edges=graph.arcs)
    copied_edges = graph.edges[graph.edges[:, 0] < 20] + [200, 0]
    doubled = wgsrc.Graph(
        np.r_[graph.features, graph.features[:20]],
        np.r_[graph.edges, copied_edges],
        np.r_[graph.labels, graph.labels[:20]],
        directed=True,
    )
    split = wgsrc.Split(range(100), range(100, 120), range(120, 220))
    for group_ids in (None, find_duplicate_groups(doubled)[0]):
        table = wgsrc.duplicates(doubled, split, group_ids=group_ids)
        assert table.loc["features"].tolist() == [0.2, 1.0]
        assert table.share["neighbours"] == 0.2
    assert wgsrc.find_twins(doubled, split).features.tail(20).tolist() == list(range(20))

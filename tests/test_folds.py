"""Cross-validation plans and leakage detection: the parts of a diagnosis that fit no model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import wgsrc
from wgsrc.diagnosis.folds import compute_strata, make_plan
from wgsrc.diagnosis.leaks import find_leaks
from wgsrc.diagnosis.matched_folds import make_component_plan, match_plan
from wgsrc.shift import subsample_edges
from wgsrc.studies.traps import trap_graph


def make_teams(n_nodes=1500, size=5, mixing=0.0, seed=0):
    """Teams that share a label. A fraction `mixing` of the edges leads to any node."""
    rng = np.random.default_rng(seed)
    team = np.arange(n_nodes) // size
    source = np.repeat(np.arange(n_nodes), 4)
    target = size * team[source] + rng.integers(size, size=len(source))
    target = np.where(rng.random(len(source)) < mixing, rng.permutation(source), target)
    labels = rng.permutation(team.max() + 1)[team] % 2
    return wgsrc.Graph(rng.normal(size=(n_nodes, 4)), np.c_[source, target], labels), team


def make_default_plan(graph):
    return make_plan(graph, np.arange(graph.n_nodes), 0)


def match_to_targets(graph, is_target, hide_labels=True):
    targets = np.flatnonzero(is_target)
    graph = graph.without_labels(targets) if hide_labels else graph
    return match_plan(make_default_plan(graph), graph, targets, np.arange(graph.n_nodes), 0)


def count_training_neighbours(plan, pair_mask=1):
    """For each test node, the neighbours in `pair_mask` whose labels the model may read."""
    counts = []
    for fold in plan.folds:
        adjacency = sparse.csr_array(fold.graph.adjacency * pair_mask)
        counts.append(fold.reaches_labels * adjacency[fold.test][:, fold.train].sum(axis=1))
    return np.concatenate(counts)


def concatenate_test_rows(plan):
    return np.concatenate([fold.test for fold in plan.folds])


@pytest.mark.parametrize(("size", "mixing"), [(5, 0), (5, 0.1), (20, 0.2), (100, 0), (100, 0.02)])
def test_split_by_team_is_matched_by_folds_by_team(size, mixing):
    graph, team = make_teams(size=size, mixing=mixing)
    plan = match_to_targets(graph, team % 5 == 0)
    assert np.mean(count_training_neighbours(plan, team[:, None] == team) > 0) < 0.06
    assert plan.folds[0].graph.groups is not None


@pytest.mark.parametrize("test_fraction", [0.05, 0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_random_split_keeps_random_folds(test_fraction, seed):
    graph = wgsrc.planted_graph(degree_tail=2, seed=seed)
    is_test = np.random.default_rng(seed).random(600) < test_fraction
    assert match_to_targets(graph, is_test).kind == "random"


def test_labelled_validation_nodes_can_be_the_targets():
    graph, team = make_teams()
    assert match_to_targets(graph, np.arange(1500) % 7 == 0, hide_labels=False).kind == "random"
    plan = match_to_targets(graph, team > 240, hide_labels=False)
    assert not count_training_neighbours(plan).any()


def test_targets_in_old_and_new_teams_are_matched_by_a_mixture():
    graph, team = make_teams(3000)
    is_test = (team % 10 == 0) | (np.random.default_rng(0).random(3000) < 0.11)
    assert 0.3 < np.mean(count_training_neighbours(match_to_targets(graph, is_test)) > 0) < 0.55


def test_targets_in_a_separate_component_keep_their_degree_and_read_no_label():
    first, second = wgsrc.planted_graph(seed=0), wgsrc.planted_graph(seed=1)
    edges = np.vstack([first.edges, second.edges + 600])
    graph = wgsrc.Graph(None, edges, np.r_[first.labels, second.labels])
    plan = match_to_targets(graph, np.arange(1200) >= 600)
    assert not count_training_neighbours(plan).any()
    assert all(fold.graph.n_edges == graph.n_edges for fold in plan.folds)


@pytest.mark.parametrize("retention", [0, 0.2, 0.5])
def test_test_nodes_get_the_mean_degree_of_the_targets(retention):
    graph = wgsrc.planted_graph(2000, mean_degree=20, degree_tail=3)
    is_target = np.arange(2000) >= 1600
    graph = subsample_edges(graph, np.where(is_target, retention, 1), np.random.default_rng(0))
    plan = match_to_targets(graph, is_target)
    degrees = np.concatenate([fold.graph.degree[fold.test] for fold in plan.folds])
    assert degrees.mean() == pytest.approx(graph.degree[is_target].mean(), rel=0.25)


def test_labels_two_hops_away_count_as_near():
    team = np.arange(1000) // 5
    edges = np.c_[np.arange(1000), 1000 + team]
    graph = wgsrc.Graph(None, edges, [*(team % 2), *[None] * 200])
    plan = match_to_targets(graph, np.r_[team % 5 == 0, np.zeros(200, bool)])
    for fold in plan.folds:
        assert np.isin(team[fold.test], team[fold.train]).mean() < 0.05


@pytest.mark.parametrize("n_times", [2, 3, 12, 1500])
def test_temporal_folds_train_only_on_the_past(n_times):
    graph, _ = make_teams()
    times = np.random.default_rng(0).permutation(1500) % n_times
    plan = make_default_plan(graph.replace(times=times))
    for fold in plan.folds:
        assert times[fold.train].max() < times[fold.test].min()
    rows = concatenate_test_rows(plan)
    assert len(set(rows)) == len(rows) >= 750
    assert len(set(plan.cluster_ids[rows])) >= 5


@pytest.mark.parametrize("origin", [0, np.datetime64("2024-01-01")])
def test_temporal_fold_has_exactly_the_edges_that_existed_by_its_end(origin):
    rng = np.random.default_rng(0)
    graph = wgsrc.planted_graph(500)
    days, edge_days = rng.integers(30, size=500), rng.integers(40, size=len(graph.edges))
    graph = graph.replace(times=origin + days, edge_times=origin + edge_days)
    for fold in make_default_plan(graph).folds:
        creation_days = np.maximum(edge_days, days[graph.edges].max(axis=1))
        expected = graph.edges[creation_days <= days[fold.test].max()]
        np.testing.assert_array_equal(fold.graph.edges, expected)


@pytest.mark.parametrize("n_times", [2, 1500])
def test_few_large_batches_do_not_count_as_many_clusters(n_times):
    rng = np.random.default_rng(0)
    source = rng.integers(1500, size=6000)
    edges = np.column_stack([source, source // 150 * 150 + rng.integers(150, size=6000)])
    times = np.arange(1500) * n_times // 1500
    plan = make_default_plan(wgsrc.Graph(None, edges, np.arange(1500) % 2, times=times))
    assert len(set(plan.cluster_ids[concatenate_test_rows(plan)])) <= 10


def test_folds_respect_both_times_and_long_lived_groups():
    graph, team = make_teams()
    times = np.arange(1500) % 5
    for fold in make_default_plan(graph.replace(times=times, groups=team // 30)).folds:
        assert times[fold.train].max() < times[fold.test].min()
        assert not set(team[fold.train] // 30) & set(team[fold.test] // 30)


@pytest.mark.parametrize("n_groups", [2, 4, 100])
def test_groups_and_duplicates_never_straddle_a_fold(n_groups):
    graph, team = make_teams()
    groups = np.array([f"site {index}" for index in team % n_groups], object)
    duplicate_ids = np.r_[np.arange(1400), np.arange(3, 103)]
    plan = make_plan(graph.replace(groups=groups), duplicate_ids, 0)
    assert len(concatenate_test_rows(plan)) == 1500
    for fold in plan.folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert not set(duplicate_ids[fold.train]) & set(duplicate_ids[fold.test])


def test_single_group_or_time_is_refused():
    graph, _ = make_teams(100)
    with pytest.raises(ValueError, match="same group"):
        make_default_plan(graph.replace(groups=np.zeros(100)))
    with pytest.raises(ValueError, match="two or more times"):
        make_default_plan(graph.replace(times=np.zeros(100)))


def test_random_folds_are_stratified_and_test_every_label():
    graph = trap_graph("rare classes", True)
    folds = make_default_plan(graph).folds
    counts = np.array([np.bincount(graph.codes[fold.test]) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert counts.sum() == graph.is_labelled.sum()


@pytest.mark.parametrize(("n_nodes", "expected"), [(90, 4), (300, 2), (900, 1)])
def test_repeat_count_depends_only_on_the_label_count(n_nodes, expected):
    plan = make_default_plan(wgsrc.planted_graph(n_nodes))
    assert (plan.n_repeats, len(plan.folds)) == (expected, 3 * expected)


def test_zero_inflated_target_has_two_strata():
    graph = wgsrc.Graph(None, [], np.r_[np.zeros(90), np.arange(10) + 0.5, np.nan])
    assert compute_strata(graph).tolist() == [0] * 90 + [1] * 10 + [-1]


def test_component_plan_exists_only_for_a_disconnected_graph():
    assert make_component_plan(wgsrc.planted_graph(), np.arange(600), 0) is None
    graph, _ = make_teams()
    assert not count_training_neighbours(make_component_plan(graph, np.arange(1500), 0)).any()


def find_leaking_columns(graph):
    return [leak.column for leak in find_leaks(graph, np.arange(graph.n_nodes))]


def make_leaking_columns(labels):
    rng = np.random.default_rng(0)
    names = np.array(["won", "lost", "open"], object)
    random_keys = rng.random(len(labels))
    levels = rng.integers(150, size=len(labels))
    is_marked = (labels == 1) & (random_keys < 0.4)
    return {
        "copy": names[labels],
        "partly missing": np.where(random_keys < 0.7, None, names[labels]),
        "pending": np.where(random_keys < 0.5, "pending", names[labels]),
        "errors": names[np.where(random_keys < 0.2, rng.permutation(labels), labels)],
        "partly missing number": np.where(random_keys < 0.4, np.nan, labels),
        "noisy number": labels + 0.25 * rng.normal(size=len(labels)),
        "subclass": [f"c{code}" for code in 10 * labels + levels % 10],
        "number for one class": np.where(labels == 1, random_keys, np.nan),
        "category for one class": np.where(labels == 1, np.char.mod("ticket %d", levels), None),
        "date for part of a class": pd.to_datetime(levels, unit="D").where(is_marked),
        "sentinel": np.where(is_marked, levels + 1, -999),
        "zero": np.where(is_marked, rng.lognormal(size=len(labels)), 0),
    }


@pytest.mark.parametrize("kind", make_leaking_columns(np.arange(3)))
def test_leaking_column_is_reported_by_its_name(kind):
    planted = wgsrc.planted_graph(900, n_features=40)
    table = pd.DataFrame(planted.features).add_prefix("x")
    table["state=final"] = make_leaking_columns(planted.labels)[kind]
    graph = wgsrc.Graph(table, planted.edges, planted.labels)
    assert find_leaking_columns(graph) == ["state=final"]


def test_column_that_restates_a_numeric_target_is_a_leak():
    features = np.random.default_rng(0).normal(size=(600, 5))
    target = features[:, :3].sum(axis=1)
    assert find_leaking_columns(wgsrc.Graph(features, [], target)) == []
    assert find_leaking_columns(wgsrc.Graph(np.c_[features, np.exp(target)], [], target)) == ["x5"]


def test_leak_is_found_among_many_sparse_columns():
    labels = np.arange(3000) % 2
    words = sparse.random_array((3000, 200_000), density=1e-4, rng=0)
    graph = wgsrc.Graph(sparse.hstack([words, labels[:, None]], format="csr"), [], labels)
    assert find_leaking_columns(graph) == ["x200000"]


@pytest.mark.parametrize("signal", [0, 1, 2])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_informative_features_are_not_leaks(signal, n_classes):
    for seed in range(5):
        graph = wgsrc.planted_graph(300, n_classes, 8, feature_signal=signal, seed=seed)
        assert not find_leaking_columns(graph)


@pytest.mark.parametrize("name", ["cora", "citeseer", "amazon-photo", "tolokers", "coauthor-cs"])
def test_benchmarks_have_no_leak(real_data, name):
    assert not find_leaking_columns(real_data(name))

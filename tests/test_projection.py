"""The H005 study: projections, graph sets, runs and statistics."""

import copy
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from wgsrc import projection
from wgsrc.datasets.benchmarks import COLLECTIONS
from wgsrc.projection import study


@pytest.fixture(scope="module")
def generated():
    return projection.load("generated")


@pytest.fixture(scope="module")
def pyg_graphs():
    """Paths, stars and cliques without node features."""
    torch, data = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.data")
    graphs = []
    for n in [*range(5, 10)] * 4:
        shapes = [range(n - 1), range(1, n)], [[0] * (n - 1), range(1, n)], np.triu_indices(n, 1)
        for label, edges in zip([3, 5, 9], shapes, strict=True):
            edge_index = torch.tensor(np.array(edges))
            graphs.append(data.Data(edge_index=edge_index, y=torch.tensor([label]), num_nodes=n))
    return graphs


def compute_mean_squared_norm(source, dim, method):
    draws = [projection.project(np.eye(source), dim, method, seed) for seed in range(300)]
    return np.square(draws).sum(axis=2).mean()


@pytest.mark.parametrize(("source", "dim"), [(37, 7), (7, 37)])
class TestNorms:
    @pytest.mark.parametrize("method", ["gaussian", "gaussian-relu", "hashing"])
    def test_norms_are_preserved(self, source, dim, method):
        assert compute_mean_squared_norm(source, dim, method) == pytest.approx(1, rel=0.05)

    def test_source_scaling_changes_norms(self, source, dim):
        measured = compute_mean_squared_norm(source, dim, "source-scaled")
        assert measured == pytest.approx(dim / source, rel=0.05)


@pytest.mark.parametrize("method", ["gaussian", "gaussian-relu", "hashing", "pca", "constant"])
def test_sparse_features_project_like_dense(method):
    features = sparse.random_array((40, 9), density=0.4, rng=0)
    expected = projection.project(features.toarray(), 3, method)
    np.testing.assert_allclose(projection.project(features, 3, method), expected, atol=1e-12)


def test_pca_is_fitted_on_training_graphs_only(generated, monkeypatch):
    seen = []

    def spy(features, dim, method, seed, fit_rows):
        seen.append(features[fit_rows])
        return projection.project(features, dim, method, seed, fit_rows)

    monkeypatch.setattr(study, "project", spy)
    projection.run(generated, "summed-features", 3, [0], method="pca")
    training = np.vstack([generated.dense(index)[0] for index in generated.split(0)[0]])
    np.testing.assert_array_equal(seen[0].sum(axis=0), training.sum(axis=0))
    fitted = projection.project(training, 3, "pca", fit_rows=np.arange(100))
    np.testing.assert_allclose(fitted[:100], projection.project(training[:100], 3, "pca"))


def test_laplacian_ignores_loops_and_duplicates_and_is_zero_on_isolated_nodes():
    edges = [(0, 1), (1, 0), (1, 2), (1, 2), (2, 2)]
    graphs = projection.GraphSet(np.ones((5, 1)), edges, [4, 1], [0, 1])
    edge = -(0.5**0.5)
    expected = [[1, edge, 0, 0], [edge, 1, edge, 0], [0, edge, 1, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(graphs.dense(0)[1], expected, atol=1e-5)


@pytest.mark.parametrize("n_graphs", [None, 60])
def test_splits_are_disjoint_and_stratified(generated, n_graphs):
    train, test = generated.split(1, n_graphs)
    assert len({*train, *test}) == len(train) + len(test) == (n_graphs or len(generated))
    class_sizes = np.bincount(generated.codes[np.r_[train, test]])
    np.testing.assert_array_equal(np.bincount(generated.codes[test]), (class_sizes / 5).round())


def test_digest_depends_on_features_edges_and_labels():
    base = {"features": np.eye(4), "edges": [(0, 1)], "sizes": [3, 1], "labels": [0, 1]}
    changes = [{}, {}, {"features": 2 * np.eye(4)}, {"edges": [(0, 2)]}, {"labels": [1, 0]}]
    digests = [projection.GraphSet(**base | change).digest for change in changes]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.full((4, 1), np.nan)}, "NaN"),
        ({"features": np.ones((3, 1))}, "4 nodes"),
        ({"edges": [(0, 4)]}, "unknown nodes: 4"),
        ({"edges": [(1, 2)]}, "leaves graph 0"),
        ({"sizes": [4, 0]}, "Graph 1 has no nodes"),
        ({"labels": [0]}, "one label for each"),
        ({"labels": [1, 1]}, "two classes"),
        ({"labels": [0.5, 1]}, "fractional"),
    ],
)
def test_invalid_graph_set_raises(change, message):
    base = {"features": np.ones((4, 1)), "edges": [(0, 1)], "sizes": [2, 2], "labels": [0, 1]}
    with pytest.raises(ValueError, match=message):
        projection.GraphSet(**base | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dataset": "NCI2"}, "dataset must be one of"),
        ({"arm": "gcn"}, "arm must be one of"),
        ({"method": "umap"}, "method must be one of"),
        ({"dim": 0}, "dim == 0, must be >= 1"),
        ({"dim": 13, "method": "pca"}, "dim == 13, must be <= 12"),
        ({"epochs": 0}, "epochs"),
        ({"seeds": 30}, r"range\(30\)"),
        ({"n_graphs": 201}, "must be <= 200"),
        ({"n_graphs": 2}, "too few"),
    ],
)
def test_invalid_run_arguments_raise(change, message):
    with pytest.raises(ValueError, match=message):
        projection.run(**{"dataset": "generated", "arm": "node-count", "seeds": [0]} | change)


def test_only_residual_arm_uses_edges_of_pyg_data(pyg_graphs):
    mlp, residual = (
        projection.run(pyg_graphs, arm, None, range(3), epochs=30, n_jobs=1).test_accuracy.mean()
        for arm in ["mlp", "residual"]
    )
    assert mlp < 0.5 < 0.8 < residual


def test_load_rejects_node_labels_and_other_types(pyg_graphs):
    graph = pyg_graphs[0].clone()
    graph.y = graph.y.repeat(graph.num_nodes)
    with pytest.raises(ValueError, match="whole graphs"):
        projection.load([graph])
    with pytest.raises(TypeError, match="got ndarray"):
        projection.load(np.eye(3))


def test_sequential_dask_and_cached_results_are_equal(monkeypatch, tmp_path):
    pytest.importorskip("torch")
    distributed = pytest.importorskip("distributed")
    settings = {"dataset": "generated", "arm": "residual", "seeds": range(4), "epochs": 2}
    expected = projection.run(**settings, n_jobs=1)
    monkeypatch.setenv("WGSRC_CACHE", str(tmp_path))
    client = distributed.Client(processes=False, threads_per_worker=2, dashboard_address=None)
    with client, joblib.parallel_config("dask"):
        pd.testing.assert_frame_equal(projection.run(**settings), expected)
    assert len(list(tmp_path.glob("*/*"))) == 4
    pd.testing.assert_frame_equal(projection.run(**settings), expected)


def test_import_needs_no_pytorch_and_error_names_extra():
    code = (
        "import sys; from wgsrc import projection\n"
        "projection.run('generated', 'node-count', seeds=[0])\n"
        "assert 'torch' not in sys.modules; sys.modules['torch'] = None\n"
        "projection.run('generated')"
    )
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "ImportError: This needs torch, from wgsrc's 'studies' extra" in error


def test_compare_handles_identical_arms_and_rejects_unpaired_runs():
    runs = pd.DataFrame({"arm": ["mlp", "residual"] * 3, "seed": [0, 0, 1, 1, 2, 2]})
    runs = runs.assign(dataset="toy", test_accuracy=0.5)
    row = projection.compare(runs).loc["toy"]
    assert (row.p, row.delta, row.mlp_low, row.mlp_interval) == (1, 0, 0.5, "percentile")
    with pytest.raises(ValueError, match="both arms on the same"):
        projection.compare(runs[1:])


@pytest.mark.parametrize(
    ("deltas", "p", "confirmed", "branch"),
    [
        ((-0.1, 0.1), 0.01, [True, True, True], "is the mechanism"),
        ((-0.1, 0.0), 0.01, [True, False, False], "something else"),
        ((0.0, 0.1), 0.01, [False, True, False], "not the mechanism"),
        ((-0.1, 0.1), 0.05, [False, False, False], "not the mechanism"),
    ],
)
def test_preregistered_rules(deltas, p, confirmed, branch):
    rows = [pd.Series({"delta": delta, "p_adjusted": p, "residual": 0.8}) for delta in deltas]
    actual = projection.verdicts(*rows, reference=0.75)
    assert actual.tolist() == [*confirmed, False]
    assert branch in projection.next_step(actual)


def test_compare_accepts_run_output_and_other_data_get_no_verdict(generated):
    pytest.importorskip("torch")
    renamed = copy.copy(generated)
    renamed.name = "NCI1"
    runs = [
        projection.run(renamed, arm, dim, range(3), epochs=1, n_jobs=1)
        for dim in [7, None]
        for arm in ["mlp", "residual", "node-count"]
    ]
    assert set(pd.concat(runs).learning_rate) == {0.001}
    row = projection.compare(runs[:3]).loc["NCI1"]
    assert row.mlp == runs[0].test_accuracy.median()
    assert len(projection.compare(runs, by="dim")) == 2
    with pytest.raises(ValueError, match="pass by='dim'"):
        projection.compare(runs)
    with pytest.raises(TypeError, match="one list"):
        projection.compare(*runs[:2])
    with pytest.warns(UserWarning, match="no verdict"):
        actual = projection.verdicts(row, row, reference=0.75)
    assert actual.empty
    assert "nothing of other data" in projection.next_step(actual)


@pytest.mark.usefixtures("real_data")
def test_study_datasets_are_identified_by_checksum():
    def get_settings(arrays, name, dim=37, **options):
        graphs = projection.GraphSet(
            arrays.features, arrays.edges, arrays.sizes, arrays.labels, name
        )
        runs = projection.run(graphs, "node-count", dim, [0], **options)
        return runs.learning_rate[0], runs.study_condition[0]

    mutag = COLLECTIONS["MUTAG"].read()
    assert get_settings(mutag, "mine") == (0.01, "MUTAG-37d")
    assert get_settings(mutag, "MUTAG", dim=7) == (0.01, "none")
    assert get_settings(mutag, "MUTAG", n_graphs=100) == (0.01, "none")
    assert get_settings(mutag._replace(features=5 * mutag.features), "MUTAG") == (0.001, "none")
    assert get_settings(mutag._replace(edges=mutag.edges[100:]), "MUTAG") == (0.001, "none")
    assert get_settings(mutag._replace(labels=mutag.labels[::-1]), "MUTAG") == (0.001, "none")


@pytest.mark.usefixtures("real_data")
def test_default_learning_rate_trains_mlp_on_other_molecules():
    nci1 = COLLECTIONS["NCI1"].read()
    graphs = projection.GraphSet(nci1.features[:, :30], nci1.edges, nci1.sizes, nci1.labels)
    runs = projection.run(graphs, "mlp", seeds=range(3), n_jobs=1)
    assert runs.test_accuracy.min() > 0.58


@pytest.fixture(scope="module")
def published_runs(published):
    names = {"mlp-baseline": "mlp", "hodge-mp-residual": "residual"}
    return published("h005_seeds.csv").replace(names | {"nci1_7d": "NCI1", "mutag_37d": "MUTAG"})


def test_published_seeds_reproduce_published_statistics(published_runs):
    table = projection.compare(published_runs, interval="percentile").loc[["NCI1", "MUTAG"]]
    np.testing.assert_allclose(table.p, [4.93e-4, 0.246], rtol=3e-3)
    np.testing.assert_allclose(table.delta, [0.081, -0.013], atol=5e-4)
    np.testing.assert_allclose(table.residual_low, [0.525, 0.737], atol=3e-3)
    np.testing.assert_allclose(table.residual_high, [0.598, 0.816], atol=3e-3)
    assert table.p_adjusted["NCI1"] == pytest.approx(9.85e-4, rel=1e-3)
    intervals = projection.compare(published_runs).loc["NCI1"]
    assert (intervals.residual_interval, intervals.mlp_interval) == ("BCa", "percentile")


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(("name", "dim", "epochs"), [("NCI1", 7, 10), ("MUTAG", 37, 20)])
class TestPublishedRuns:
    def test_mlp_matches_each_seed(self, published_runs, name, dim, epochs):
        expected = published_runs.query("dataset == @name and arm == 'mlp'")
        actual = projection.run(name, "mlp", dim, expected.seed, epochs, n_jobs=1)
        columns = ["test_accuracy", "final_train_loss"]
        np.testing.assert_allclose(actual[columns], expected[columns], rtol=0, atol=1e-6)

    def test_residual_median_is_in_published_interval(self, published_runs, name, dim, epochs):
        expected = projection.compare(published_runs, interval="percentile").loc[name]
        actual = projection.run(name, "residual", dim, epochs=epochs, n_jobs=1)
        assert expected.residual_low <= actual.test_accuracy.median() <= expected.residual_high


@pytest.mark.usefixtures("real_data")
def test_residual_arm_matches_seeds_insensitive_to_rounding(published_runs):
    expected = published_runs.query("dataset == 'MUTAG' and arm == 'residual'")
    actual = projection.run("MUTAG", "residual", 37, expected.seed, epochs=20, n_jobs=1)
    assert np.isclose(actual.final_train_loss, expected.final_train_loss, atol=1e-6).sum() >= 5

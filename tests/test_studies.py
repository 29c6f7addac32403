import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wgsrc
from wgsrc.studies import statistics
from wgsrc.studies.baselines import GNN
from wgsrc.studies.protocols import atlas_model
from wgsrc.studies.published import ACROSS_DATASETS, TABLE_1, TABLE_4, TABLES_2_AND_3
from wgsrc.studies.repeats import run_repeats

MODELS = {"WG-SRC": wgsrc.WGSRC("reduced"), "GraphSAGE": GNN(max_epochs=20)}


@pytest.fixture(scope="module")
def graph():
    return wgsrc.planted_graph(400, feature_signal=0.7)


def run_models(graph, **options):
    return run_repeats(graph, MODELS, 3, **options).drop(columns="cpu_seconds")


def test_published_runs_reproduce_published_statistics(published):
    runs = pd.concat(
        [
            published("wgsrc_repeats.csv").assign(model="WG-SRC"),
            published("baseline_repeats.csv").assign(model="baseline"),
        ]
    )
    means = statistics.mean_table(runs)
    np.testing.assert_allclose(means, TABLE_1[means.columns], atol=0.005)
    gains = statistics.paired_gains(runs, "baseline")
    # Two published wins are ties: the baseline's accuracies were rounded to float32.
    assert gains.query("0 < gain < 1e-4").dataset.tolist() == ["chameleon", "cornell"]
    summary = statistics.summarise_gains(gains)
    np.testing.assert_allclose(summary[TABLES_2_AND_3.columns], TABLES_2_AND_3, atol=0.0051)
    overall = statistics.across_datasets(summary["mean"])
    np.testing.assert_allclose(overall[:4], ACROSS_DATASETS[:4], atol=0.005)
    np.testing.assert_allclose(overall[4:], [0.0105, 0.0313, 0.0313], atol=0.000051)


def test_summarise_gains_p_values_agree_with_t_test_and_intervals():
    gains = pd.DataFrame({"dataset": "g", "model": "b", "gain": [1.0, 2.0, 0.5, 1.5, 0.2]})
    row = statistics.summarise_gains(gains.assign(n_train=60, n_test=40)).iloc[0]
    assert row.p_value == pytest.approx(stats.ttest_1samp(gains.gain, 0).pvalue)
    assert row.low > 0 > row.corrected_low
    assert row.p_value < 0.05 < row.corrected_p_value


def test_summary_rows_of_table_4():
    rows = statistics.summary_rows(TABLE_4)
    assert rows.loc["average rank"].round(2).tolist() == [2.33, 5, 3.67, 3.83, 4.5, 6, 2.67]
    assert rows.loc["top-3 count"].tolist() == [6, 2, 3, 1, 2, 0, 4]


def test_results_do_not_depend_on_n_jobs(graph):
    pd.testing.assert_frame_equal(
        run_models(graph, n_jobs=1), run_models(graph, n_jobs=2), check_exact=True
    )


def test_dask_cluster_matches_sequential_results(graph):
    from distributed import Client, LocalCluster

    def compute_null_reference(n_jobs):
        model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.paper_split(graph))
        return wgsrc.null_reference(model, n_draws=4, n_jobs=n_jobs)

    def get_worker_state(dask_worker):
        from wgsrc.runtime.threads import allowed_threads

        copies = sum(type(value).__name__ == "Graph" for value in dask_worker.data.values())
        threads = {allowed_threads()}
        return copies, threads, dask_worker.state.executed_count

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config("dask", scatter=[graph]),
    ):
        client.amm.stop()
        remote, remote_null = run_models(graph), compute_null_reference(-1)
        workers = list(client.run(get_worker_state).values())
    pd.testing.assert_frame_equal(remote, run_models(graph, n_jobs=1), check_exact=True)
    pd.testing.assert_frame_equal(remote_null, compute_null_reference(1), check_exact=True)
    assert [worker[:2] for worker in workers] == [(1, {1}), (1, {1})]
    assert all(executed for *_, executed in workers)


def test_cache_resumes_and_is_keyed_by_data_and_parameters(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("WGSRC_CACHE", str(tmp_path))

    def run(graph, n_repeats, model=MODELS["WG-SRC"]):
        runs = run_repeats(graph, {"model": model}, n_repeats, n_jobs=1)
        return runs, len(list(tmp_path.glob("*/*")))

    first, _ = run(graph, 2)
    resumed, n_entries = run(graph, 3)
    pd.testing.assert_frame_equal(resumed[:2], first)  # even the timings: nothing ran again
    assert n_entries == 3
    assert run(graph.replace(edges=graph.edges[1:]), 1)[1] == 4
    assert run(graph, 1, wgsrc.WGSRC("reduced", "no_sym"))[1] == 5

    class CustomModel(wgsrc.WGSRC):
        """The code hash does not cover this class, so it is never cached."""

    assert run(graph, 1, CustomModel())[1] == 5


def test_paper_split_warns_on_small_classes_and_stratified_splitter_works():
    graph, models = wgsrc.planted_graph(120), {"WG-SRC": wgsrc.WGSRC("reduced")}
    with pytest.warns(UserWarning, match="under 5 test nodes.*stratified_split"):
        assert run_repeats(graph, models, 1, n_jobs=1).n_test.tolist() == [3]
    runs = run_repeats(graph, models, 2, splitter=wgsrc.stratified_split, n_jobs=1)
    second = models["WG-SRC"].fit(graph, wgsrc.stratified_split(graph, seed=1))
    assert runs.loc[1, ["n_test", "test_accuracy"]].tolist() == [24, second.score()]


def test_atlas_model_uses_user_split():
    graph = wgsrc.planted_graph(120)
    graph.splits = (wgsrc.stratified_split(graph),)
    assert atlas_model(wgsrc.load(graph)).split_ is graph.splits[0]

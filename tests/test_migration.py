"""Pickles of earlier releases load whole, and new pickles carry a format version.

`data/pickles/generate.py` made the files in `data/pickles/`, each with the release's own outputs.
"""

import copy
import json
import pickle
import subprocess
import sys
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.base import clone

import wgsrc
from wgsrc import migration, projection
from wgsrc.diagnosis.result import Diagnosis
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.method.dictionary import Dictionary
from wgsrc.method.subspaces import Subspace
from wgsrc.studies.baselines import GNN

DATA_DIRECTORY = Path(__file__).parent / "data"
VERSIONS = [1, 2]
each_version = pytest.mark.parametrize("version", VERSIONS)
LOAD_SCRIPT = """
import pickle, sys
from compression import zstd
with zstd.open(sys.argv[1]) as file:
    pickle.load(file)
    assert "wgsrc" not in sys.modules
    print(type(pickle.loads(file.read())).__name__)
"""


def get_path(version, name):
    return DATA_DIRECTORY / "pickles" / f"format_{version}" / f"{name}.pickle.zst"


def load_example(version, name):
    """The stored outputs and the instance."""
    with zstd.open(get_path(version, name)) as file:
        return pickle.load(file), pickle.loads(file.read())


def round_trip(instance):
    return pickle.loads(pickle.dumps(instance))


def assert_contains(actual, expected):
    """Equal, except that a dict in `actual` may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def iterate_key_paths(value, prefix=()):
    if isinstance(value, dict):
        for key, item in value.items():
            yield (*prefix, key)
            yield from iterate_key_paths(item, (*prefix, key))
    elif isinstance(value, list):
        for item in value:
            yield from iterate_key_paths(item, prefix)


# These pickles name modules that no longer exist.
@pytest.mark.parametrize(
    ("version", "name", "class_name"),
    [
        (1, "extended", "ExtendedWGSRC"),
        (2, "extended", "ExtendedWGSRC"),
        (2, "report_with_cache", "Report"),
    ],
)
def test_pickle_loads_before_wgsrc_is_imported(version, name, class_name):
    command = [sys.executable, "-c", LOAD_SCRIPT, get_path(version, name)]
    assert subprocess.check_output(command, text=True).strip() == class_name


@each_version
def test_graph_keeps_contents_and_gains_new_attributes(version):
    expected, graph = load_example(version, "graph")
    assert graph.feature_names == expected.pop("columns")
    for name, value in expected.items():
        assert_array_equal(getattr(graph, name), value)
    assert vars(graph).keys() == vars(wgsrc.Graph(None, [], [0, 1])).keys()
    assert (graph.task, graph.weights, graph.encoder) == ("classification", None, None)
    assert graph.get_column_values([0, 1]).columns.tolist() == graph.feature_names
    assert not graph.features.flags.writeable
    assert round_trip(graph).digest == graph.digest


@each_version
def test_split_keeps_rows(version):
    expected, split = load_example(version, "split")
    for rows, expected_rows in zip(vars(split).values(), expected["parts"], strict=True):
        assert_array_equal(rows, expected_rows)
        assert not rows.flags.writeable


@each_version
def test_wgsrc_keeps_scores_and_supports_new_methods(version):
    expected, model = load_example(version, "wgsrc")
    assert model.get_params() == expected["params"]
    assert_allclose(model.decision_function(), expected["scores"], atol=1e-10)
    assert_allclose(model.decision_function(graph=model.graph_), expected["scores"], atol=1e-10)
    runner_up, best = np.sort(expected["scores"][0])[-2:]
    assert model.explain(rows=0)["contribution"].sum() == pytest.approx(best - runner_up)
    assert_array_equal(wgsrc.node_atlas(model)["prediction"], model.predict())

    expected, inspection = load_example(version, "inspection")
    for name, values in expected.items():
        assert_array_equal(getattr(inspection, name), values)
        assert_allclose(getattr(model.inspect(rows=range(5)), name), values, atol=1e-10)


@each_version
def test_extended_is_refitted_with_warning(version):
    with pytest.warns(UserWarning, match="fitted anew"):
        expected, model = load_example(version, "extended")
    assert model.get_params() == expected["params"]
    assert_array_equal(model.split_.test, load_example(version, "split")[1].test)
    assert np.mean(model.decision_function().argmax(1) == expected["scores"].argmax(1)) > 0.85
    # The old default `signals` still selects every signal that an old graph has.
    default = wgsrc.ExtendedWGSRC(n_landmarks=20, random_state=3).fit(model.graph_, model.split_)
    assert_array_equal(model.decision_function(), default.decision_function())
    assert vars(model).keys() == vars(default).keys()


def test_extended_with_cached_subspaces_is_refitted():
    with pytest.warns(UserWarning, match="fitted anew"):
        stored = pickle.loads((DATA_DIRECTORY / "generated_extended_0.1.pickle").read_bytes())
    model = stored["model"]
    assert model.get_params() == stored["params"]
    assert model.graph_.directed == stored["directed"]
    assert_array_equal(model.graph_.edges, stored["edges"])
    assert_array_equal(model.split_.test, stored["test"])
    assert model.score() > 0.7
    assert_array_equal(wgsrc.node_atlas(model)["prediction"], model.predict())


@each_version
@pytest.mark.filterwarnings("error")
def test_unfitted_extended_keeps_parameters(version):
    expected, model = load_example(version, "extended_unfitted")
    assert vars(model) == expected


@each_version
def test_gnn_keeps_scores(version):
    expected, model = load_example(version, "gnn")
    assert clone(model).get_params() == expected["params"] | {"class_weight": None}
    assert_array_equal(model.decision_function(), expected["scores"])
    assert_allclose(model.predict_proba().sum(axis=1), 1, atol=1e-6)


@each_version
def test_dictionary_and_subspace_keep_outputs(version):
    expected, dictionary = load_example(version, "dictionary")
    assert_allclose(dictionary.rows(np.arange(5)), expected["rows"], atol=1e-12)
    expected, subspace = load_example(version, "subspace")
    assert_allclose(subspace.residuals(np.eye(4)), expected["residuals"])


@each_version
@pytest.mark.parametrize("arm", ["mlp", "residual"])
def test_graph_set_and_arm_keep_outputs(version, arm):
    expected, graphs = load_example(version, "graph_set")
    for matrix, expected_matrix in zip(graphs.dense(0), expected["dense"], strict=True):
        assert_array_equal(matrix, expected_matrix)
    expected, network = load_example(version, arm)
    assert_allclose(projection.evaluate(round_trip(network), graphs)[0], expected["logits"])


def test_probe_and_survey_keep_outputs():
    expected, probe = load_example(2, "probe")
    assert probe.draws_on == expected["draws_on"]
    assert_series_equal(probe.overall, expected["overall"])
    assert probe.draws_on in repr(probe)
    assert "<table" in probe._repr_html_()
    expected, survey = load_example(2, "survey")
    for name, table in expected.items():
        assert_frame_equal(getattr(survey, name), table)


@each_version
@pytest.mark.parametrize("name", ["report", "report_with_cache"])
def test_report_keeps_stored_values_and_recomputes_others(version, name, tmp_path):
    expected, report = load_example(version, name)
    # The releases computed these on first use, so only a cached value can be kept.
    for key in ["similar", "recommended", "important_columns", "hardest_reasons"]:
        if name == "report":
            expected["dict"].pop(key, None)
    # This sentence was never stored.
    expected["dict"].pop("decision_rule", None)
    report = round_trip(report)
    assert_contains(report.to_dict(), expected["dict"])
    assert_frame_equal(report.atlas, expected["atlas"])
    assert_frame_equal(report.predictions[[]], expected["predictions"][[]])
    if name == "report_with_cache":
        assert_frame_equal(report.predictions, expected["predictions"])

    assert f"Does the graph help? {report.graph_helps}" in repr(report)
    assert set(Diagnosis.__static_attributes__) <= vars(report).keys()
    for attribute in dir(Diagnosis):
        getattr(report, attribute)
    assert len(report.explain_node("n20")) > 1
    report.save(tmp_path / "report.html")
    assert f"{report.score_with_graph:.1f}%" in (tmp_path / "report.html").read_text("utf-8")
    report.save(tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_bytes()) == round_trip(report).to_dict()
    report.save_predictions(tmp_path / "predictions.csv")
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == len(expected["predictions"])


@each_version
def test_report_fits_nothing_until_missing_field_is_read(version, monkeypatch):
    monkeypatch.setattr(wgsrc, "diagnose", lambda *args, **kwargs: pytest.fail("recomputed"))
    expected, report = load_example(version, "report")
    assert report.graph_effect._asdict() == expected["dict"]["graph_effect"]
    with pytest.raises(pytest.fail.Exception):
        report.chance_score  # noqa: B018


def test_verdict_repeats_ablation_on_first_use(monkeypatch):
    # Format 2's report holds a verdict, which its upgrade would discard.
    monkeypatch.delitem(migration.UPGRADES, "wgsrc.diagnosis.result")
    verdict = load_example(2, "report")[1].verdict
    assert "ablation" not in vars(verdict)
    assert verdict.graph_effect == Verdict(verdict.graph).graph_effect


def test_json_of_new_report_has_every_released_key():
    _, graph = load_example(2, "graph")
    report = wgsrc.diagnose(graph, n_draws=2, n_jobs=1)
    paths = set(iterate_key_paths(json.loads(report.to_json())))
    for version in VERSIONS:
        expected, _ = load_example(version, "report")
        assert set(iterate_key_paths(expected["dict"])) - paths == set()


@pytest.fixture(scope="module")
def instances():
    graph = wgsrc.planted_graph(60, 2, 4)
    return [
        graph,
        wgsrc.stratified_split(graph),
        wgsrc.Graph(pd.DataFrame({"age": [1.0, 2.0]}), [], [0, 1]).encoder,
        wgsrc.WGSRC(),
        wgsrc.ExtendedWGSRC().fit(graph),
        wgsrc.ExtendedWGSRCRegressor(),
        GNN(),
        Dictionary(graph),
        Subspace.from_rows(graph.features, 2),
        projection.make_arm("mlp", 1),
        projection.make_arm("residual", 1),
        *(load_example(2, name)[1] for name in ["graph_set", "probe", "report"]),
    ]


@pytest.mark.filterwarnings("error")
def test_current_format_is_not_upgraded(instances, monkeypatch):
    monkeypatch.setattr(migration, "UPGRADES", None)
    for instance in instances:
        for restored in (round_trip(instance), copy.copy(instance), copy.deepcopy(instance)):
            assert type(restored) is type(instance)
            assert vars(restored).keys() == instance.__getstate__().keys()


def test_later_format_raises_clear_error(instances, monkeypatch):
    for instance in instances:
        with monkeypatch.context() as patch:
            patch.setattr(migration, "FORMAT_VERSION", 4)
            data = pickle.dumps(instance)
        message = f"{type(instance).__name__} was pickled in format 4.*up to 3. Upgrade wgsrc"
        with pytest.raises(ValueError, match=message):
            pickle.loads(data)

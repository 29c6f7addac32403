from functools import partial

import numpy as np
import pandas as pd
import pytest

import wgsrc
from wgsrc.method.base import MissingClassWarning
from wgsrc.studies.baselines import GNN
from wgsrc.studies.protocols import atlas_model, paper_baseline, paper_model
from wgsrc.studies.repeats import run_repeats
from wgsrc.studies.results import results_table

MODELS = {"WG-SRC": wgsrc.WGSRC("reduced")}


@pytest.fixture(scope="module")
def graph():
    graph = wgsrc.planted_graph(150)
    return graph.replace(splits=[wgsrc.stratified_split(graph, 0.2)])


@pytest.mark.parametrize(
    ("splitter", "n_train"),
    [
        (wgsrc.stratified_split, 90),
        (partial(wgsrc.stratified_split, train=0.4), 60),
        (partial(wgsrc.paper_split, drawn=True), 30),
        (lambda g, r: wgsrc.stratified_split(g, 0.1, seed=r), 15),
    ],
)
def test_documented_splitters_set_n_train(graph, splitter, n_train):
    runs = run_repeats(graph, MODELS, 2, splitter=splitter, n_jobs=1)
    assert runs["n_train"].tolist() == [n_train, n_train]


def test_models_accept_random_state_none(graph):
    models = {
        "extended": wgsrc.ExtendedWGSRC(random_state=None),
        "network": GNN(max_epochs=5, random_state=None),
    }
    assert run_repeats(graph, models, 1, n_jobs=1)["test_accuracy"].between(0, 1).all()


def test_missing_training_class_warns_once(graph):
    full_split = graph.splits[0]
    split = wgsrc.Split(
        full_split.train[graph.codes[full_split.train] > 0], full_split.val, full_split.test
    )
    with pytest.warns(MissingClassWarning) as caught:
        run_repeats(graph.replace(splits=[split]), MODELS, 1, n_jobs=1)
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["texas", "chameleon", "amazon-computers"])
def test_benchmark_name_does_not_select_protocol(graph, name):
    named = graph.replace(name=name)
    assert paper_model(named).grid == "paper"
    assert paper_baseline(named).kind == "graphsage"
    model = atlas_model(named)
    assert model.grid == "reduced"
    assert model.split_ is graph.splits[0]


def test_renamed_benchmark_keeps_protocol(real_data):
    assert paper_baseline(real_data("chameleon").replace(name="mine")).kind == "linkx"


def test_results_table_escapes_names_and_marks_missing_runs():
    runs = pd.DataFrame(
        {
            "dataset": ["z_1", "z_1", "z_1", "a"],
            "model": ["R&D|x", "R&D|x", "b", "b"],
            "test_accuracy": [0.7, 0.9, 0.5, 0.25],
            "test_auc": np.nan,
        }
    )
    assert results_table(runs).splitlines() == [
        r"| Model | z\_1 | a |",
        "| :-- | --: | --: |",
        r"| R&D\|x | **80.0 ± 14.1** | -- |",
        "| b | 50.0 | **25.0** |",
    ]
    latex = results_table(runs, "latex", digits=0).splitlines()
    assert r"Model & z\_1 & a \\" in latex
    assert r"R\&D|x & \textbf{80 $\pm$ 14} & -- \\" in latex
    assert "| b | -- | -- |" in results_table(runs, measure="test_auc")


def test_benchmark_counts_do_not_select_protocol(real_data):
    chameleon = real_data("chameleon")
    assert paper_baseline(chameleon.replace(edges=chameleon.edges[1:])).kind == "linkx"
    assert paper_baseline(chameleon.replace(labels=chameleon.labels[::-1])).kind == "graphsage"
    assert paper_model(real_data("amazon-computers")).grid == "reduced"


def test_n_train_includes_validation_nodes_under_refit(graph):
    models = {str(refit): wgsrc.ExtendedWGSRC(refit=refit) for refit in (False, True)}
    assert run_repeats(graph, models, 1, n_jobs=1)["n_train"].tolist() == [30, 60]


def test_numeric_target_is_rejected(graph):
    numeric = wgsrc.Graph(graph.features, graph.edges, graph.features[:, 0], task="regression")
    with pytest.raises(ValueError, match="numeric target"):
        run_repeats(numeric, MODELS)


def test_graph_loaded_from_path_gets_stratified_splits_and_majority_accuracy(tmp_path):
    ids = np.arange(100)
    nodes = pd.DataFrame({"id": ids, "size": ids % 7, "kind": np.where(ids < 90, "a", "b")})
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    pd.DataFrame({"source": ids[:-1], "target": ids[1:]}).to_csv(tmp_path / "e.csv", index=False)

    graph = wgsrc.load(str(tmp_path / "e.csv"), nodes=tmp_path / "nodes.csv", label="kind")
    runs = run_repeats(graph, MODELS, 2, n_jobs=1)
    assert runs["n_train"].tolist() == [60, 60]
    assert runs["majority_accuracy"].tolist() == [0.9, 0.9]

"""The command as a front end: its options, its version, and where its output goes."""

import inspect
import io
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from club import NODE_COUNT, format_csv, make_edge_table, make_node_table

import wgsrc
from wgsrc import cli
from wgsrc.diagnosis.advice import Step


class Report:
    """A stub of the diagnosis."""

    def __init__(self, graph, settings):
        self.graph = graph
        self.settings = settings
        self.next_steps = [Step("", "", "import wgsrc\nprint(graph)")]

    def save(self, path):
        raise OSError(f"No space left for {path}")

    save_predictions = save_atlas = save

    def __str__(self):
        return "gain ± 1 for 猫"


@pytest.fixture
def reports(monkeypatch):
    created = []

    def diagnose(graph, **settings):
        created.append(Report(graph, settings))
        return created[-1]

    monkeypatch.setattr(wgsrc, "diagnose", diagnose)
    return created


@pytest.fixture
def run(tmp_path, monkeypatch, reports):
    monkeypatch.chdir(tmp_path)
    Path("ties.csv").write_text(format_csv(make_edge_table(weight=2, hours=5)))
    Path("members.csv").write_text(
        format_csv(make_node_table(site=["a", "b"] * 6, day=range(NODE_COUNT), x=1, y=2))
    )
    start = "diagnose --edges ties.csv --nodes members.csv --label kind "
    return lambda more="": cli.main((start + more).split())


def test_version_matches_the_package():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    printed = subprocess.check_output([sys.executable, "-m", "wgsrc", "--version"], text=True)
    assert printed.split() == ["wgsrc", project["project"]["version"]]
    assert wgsrc.__version__ == project["project"]["version"]


def test_each_typeable_argument_is_an_option(capsys):
    with pytest.raises(SystemExit):
        cli.main(["diagnose", "--help"])
    shown = capsys.readouterr().out.replace(",", " ").split()
    names = {*inspect.signature(wgsrc.read_graph).parameters}
    names |= {*inspect.signature(wgsrc.diagnose).parameters}
    for name in names - {"graph", "split", "encoder"}:
        assert f"--{name.replace('_', '-')}" in shown


def test_options_are_forwarded_with_their_types(run, reports, monkeypatch):
    calls = []
    monkeypatch.setattr(wgsrc, "read_graph", lambda **options: calls.append(options))
    assert run("--scoring roc_auc --n-draws 2 --n-jobs -1 --seed 3 --edge-type a b") == 0
    assert reports[0].settings == {"scoring": "roc_auc", "n_draws": 2, "n_jobs": -1, "seed": 3}
    assert calls[0]["edge_type"] == ["a", "b"]
    assert run("--edge-type false --missing-labels --no-bipartite --add-missing-nodes") == 0
    expected = {"edge_type": False, "missing_labels": [], "bipartite": False}
    assert (expected | {"add_missing_nodes": True}).items() <= calls[1].items()


def test_options_reach_the_graph(run, reports):
    assert run("--weight hours --directed --group site --time day --exclude age x --exclude y") == 0
    assert run("--weight false --undirected --label 2") == 0
    assert run() == 0
    named, unweighted, default = (report.graph for report in reports)
    assert (set(named.weights), named.directed, named.feature_names) == ({5}, True, ["constant"])
    assert (named.groups[1], named.times[3]) == ("b", 3)
    assert (unweighted.weights, unweighted.directed, unweighted.direction_declared) == (
        None,
        False,
        True,
    )
    assert unweighted.label_name == "kind"
    assert (set(default.weights), default.direction_declared) == ({2}, False)


@pytest.mark.parametrize("output_path", ["absent/r.html", "directory.html", "ties.csv/r.html"])
def test_invalid_output_path_is_refused_before_the_diagnosis(run, reports, capsys, output_path):
    Path("directory.html").mkdir()
    assert run(f"--out {output_path}") == 2
    assert output_path.split("/")[0] in capsys.readouterr().err
    assert reports == []


def test_read_only_directory_is_refused_before_the_diagnosis(run, reports, capsys, monkeypatch):
    Path("locked").mkdir(0o555)
    if os.access("locked", os.W_OK):  # An administrator may write anywhere, so simulate it.
        monkeypatch.setattr(os, "access", lambda path, mode: path.name != "locked")
    assert run("--out locked/r.html") == 2
    assert "Cannot write" in capsys.readouterr().err
    assert reports == []


def test_report_is_printed_even_if_saving_fails(run, capsys):
    assert run("--out r.html") == 2
    printed = capsys.readouterr()
    assert "gain" in printed.out
    assert "No space left" in printed.err


def test_unencodable_character_is_escaped_on_the_console(run, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    assert run() == 0
    console.seek(0)
    assert console.read() == "gain ± 1 for \\u732b\n\n"

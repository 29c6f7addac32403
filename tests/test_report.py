"""The report as a page, as text, as JSON and as saved tables."""

import copy
import csv
import json
import subprocess
import sys
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import wgsrc
from wgsrc.cli import main
from wgsrc.diagnosis.effects import Effect
from wgsrc.report import drawing, messages, wording
from wgsrc.report.output import save_table

NAMES = ["=1+1", "<script>alert(1)</script>", "$\\frac{$"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A generated graph as files, with special_names ids and labels, in shuffled rows."""
    graph, directory = wgsrc.planted_graph(240, n_features=4), tmp_path_factory.mktemp("files")
    ids = np.array([f"{i:03}" for i in range(238)] + ["@cmd", "<b>NA</b>"])
    nodes = (
        pd.DataFrame(graph.features)
        .add_prefix("x")
        .assign(id=ids, kind=np.array(NAMES)[graph.labels])
    )
    nodes.loc[230:, "kind"] = None
    nodes.sample(frac=1, random_state=0).to_csv(directory / "nodes.csv", index=False)
    pd.DataFrame(ids[graph.edges], columns=["from", "to"]).to_csv(
        directory / "edges.csv", index=False
    )
    return directory


def build_arguments(directory, *more):
    files = ["--edges", directory / "edges.csv", "--nodes", directory / "nodes.csv"]
    return [str(word) for word in ["diagnose", *files, "--label", "kind", *more]]


def test_command_writes_every_output_without_importing_pytorch_or_matplotlib(directory):
    outputs = {
        "out": "r.html",
        "json": "r.json",
        "predictions": "p.csv",
        "out-of-fold": "o.xlsx",
        "atlas": "a.parquet",
    }
    options = [
        word for option, name in outputs.items() for word in (f"--{option}", directory / name)
    ]
    script = (
        "import sys; from wgsrc.cli import main; "
        "sys.exit(main() or 'torch' in sys.modules or 'matplotlib' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *build_arguments(directory, *options)], text=True
    )
    assert "Does the graph help? yes" in printed
    assert all(f"Wrote {directory / name}: " in printed for name in outputs.values())
    assert "another model" in printed.splitlines()[-1]

    summary = json.loads((directory / "r.json").read_text(encoding="utf-8"))
    n_edges = wgsrc.planted_graph(240, n_features=4).n_edges
    assert [summary[key] for key in ("n_nodes", "n_edges", "graph_helps")] == [240, n_edges, "yes"]
    namespace = {}
    exec(summary["next_steps"][0]["code"], namespace)
    assert len(namespace["predictions"]) == 240
    assert len(pd.read_excel(directory / "o.xlsx", engine="calamine")) == 230
    page = (directory / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>alert" not in page
    assert 'src="http' not in page

    predictions = pd.read_csv(directory / "p.csv", dtype=str, index_col="node").prediction
    assert set(predictions.index) == {*map(str, range(230, 238)), "'@cmd", "<b>NA</b>"}
    assert set(predictions) <= {"'=1+1", *NAMES[1:]}
    assert "007" in set(pd.read_parquet(directory / "a.parquet").node)


def test_help_imports_no_numerical_library():
    script = "import sys, wgsrc.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--atlas", "nodes.csv", "overwrite an input"),
        ("--out", "no/r.html", "no directory"),
        ("--out", "r.pdf", ".html"),
        ("--features", "absent.json", "absent.json"),
    ],
)
def test_invalid_path_is_refused_with_a_message(directory, capsys, option, name, message):
    assert main(build_arguments(directory, option, directory / name)) == 2
    assert message in capsys.readouterr().err


def test_failed_save_keeps_the_existing_file(tmp_path):
    report = wgsrc.diagnose(wgsrc.planted_graph(90), n_draws=1)
    (tmp_path / "r.json").write_text("old")
    report.notes.append("\ud800 cannot be encoded")
    with pytest.raises(UnicodeEncodeError):
        report.save(tmp_path / "r.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def parse_page(report):
    return BeautifulSoup(report.to_html(), "html.parser")


def get_text(element):
    return " ".join(element.get_text().split())


def get_table_rows(page, heading):
    """The cells of each row of the first table after a heading."""
    table = page.find("h2", string=heading).find_next("table")
    return [[get_text(cell) for cell in row.find_all(["th", "td"])] for row in table.tbody("tr")]


@pytest.fixture(scope="module")
def churn():
    """A quarter of the nodes churn. They are linked to one another, and complain more."""
    circles = wgsrc.planted_graph(600, n_classes=4, homophily=0.5)
    churns = circles.labels == 0
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.normal(size=600), "complaints": rng.normal(1.5 * churns)})
    labels = pd.Series(np.where(churns, "yes", "no"), name="churned")
    labels[500:] = None
    return wgsrc.Graph(table, circles.edges, labels)


@pytest.fixture(scope="module")
def report(churn):
    return wgsrc.diagnose(churn, n_draws=2)


def test_every_format_starts_with_the_label_name_and_both_scores(report):
    scores = report.interventions["balanced_accuracy"]
    sentence = (
        "The edges help to predict 'churned': balanced accuracy rises from "
        f"{scores['features alone']:.1f}% to {scores['everything']:.1f}%."
    )
    box = get_text(parse_page(report).select_one(".verdict-box"))
    assert box.startswith(sentence)
    for fact in (str(report.graph_effect), report.new_nodes, report.next_steps[0].advice):
        assert fact in box
    assert " ".join(repr(report).split()).startswith(sentence)
    assert report.to_dict()["headline"] == sentence


@pytest.mark.parametrize(
    ("answer", "through", "effect", "expected"),
    [
        ("yes", "degree", (9, 7, 11), "through how many each node has"),
        ("yes", "unclear", (9, 7, 11), "Who is linked to whom may not matter"),
        ("yes", "wiring", (1, 0.5, 1.5), "the gain is small"),
        ("no", None, (0, -1, 1), "do not help"),
        ("unclear", None, (1, -3, 5), "both no gain at all and a gain"),
        ("unclear", None, (0, -1, 1), "simpler use"),
    ],
)
def test_each_verdict_has_its_own_wording(report, answer, through, effect, expected):
    changes = {"graph_helps": answer, "graph_helps_through": through}
    changes["ranking_effects"] = report.ranking_effects.iloc[:0]
    changed = copy.copy(report)
    vars(changed).update(changes, graph_effect=Effect(*effect))
    assert (
        expected in wording.format_headline(changed) + wording.format_answers(changed)["How sure"]
    )


def test_leak_is_shown_directly_under_the_verdict(churn):
    table = pd.DataFrame({"noise": churn.features[:, 0], "outcome": churn.labels})
    report = wgsrc.diagnose(wgsrc.Graph(table, churn.edges, churn.labels), n_draws=1)
    caveat_box = parse_page(report).select_one(".verdict-box + .caveats")
    assert "'outcome'" in get_text(caveat_box)
    assert "'outcome'" in repr(report).split("Do the features help?")[0]
    assert report.to_dict()["caveats"][0]["kind"] == "leak"


def test_page_shows_errors_ranking_and_threshold(report):
    page = parse_page(report)
    shown = {row[0].split()[0]: row[1:] for row in get_table_rows(page, "Errors by class")}
    errors = report.class_errors[["recall_without_graph", "recall", "precision"]]
    assert shown == {name: [f"{value:.0f}%" for value in row] for name, row in errors.iterrows()}
    text = get_text(page)
    assert f"threshold {report.threshold:.3g}" in text
    assert "probability of being yes" in text
    assert all(f"{value:.1f}%" in text for value in report.ranking.to_numpy().ravel())


def test_informative_column_ranks_first(report):
    assert get_table_rows(parse_page(report), "The columns that matter most")[0][0] == "complaints"


def test_hard_node_is_shown_with_neighbour_labels_and_reasons(report, churn):
    node = report.hardest_nodes.index[0]
    neighbour_labels = churn.labels[churn.adjacency[[node]].indices]
    shown = parse_page(report).select_one(".node")
    assert f"Node {node} is labelled {churn.labels[node]}" in get_text(shown)
    n_same_label = sum(neighbour_labels == churn.labels[node])
    assert (
        f"{len(neighbour_labels)} neighbours: {n_same_label} known to have its label"
        in get_text(shown)
    )
    signals = report.hardest_reasons.loc[[node], "signal"]
    for item, signal in zip(shown.select("li"), signals, strict=True):
        assert get_text(item).startswith(signal)


def test_page_counts_mistakes_by_kind(report):
    table = report.out_of_fold_predictions
    n_missed = len(table.query("label == 'yes' and prediction == 'no'"))
    n_errors = (table["label"] != table["prediction"]).sum()
    page = parse_page(report)
    assert ["yes taken for no", str(n_missed)] in get_table_rows(page, "The hardest nodes")
    assert f"wrong about {n_errors} of 500 scored nodes" in get_text(page)


def test_search_is_bounded_and_states_which_nodes_it_holds(report, monkeypatch):
    monkeypatch.setattr("wgsrc.report.page.MAX_SEARCH_NODES", 40)
    page = parse_page(report)
    records = json.loads(page.select_one("script[type='application/json']").string)
    assert len(records) == 40
    assert records[0][0] == str(report.hardest_nodes.index[0])
    assert {record[2] for record in records[20:]} == {"yes"}
    holdings = get_text(page.select_one(".holdings"))
    for part in ("40 of the 600 nodes", "20 of the 500 scored", "20 of the 100 unlabelled"):
        assert part in holdings


def test_every_format_has_the_same_advice_and_code(report):
    step = report.next_steps[0]
    assert report.to_dict()["next_steps"][0] == step._asdict()
    assert parse_page(report).select_one("pre").get_text() == step.code
    assert step.code in repr(report)
    assert step.advice in " ".join(repr(report).split())


def test_map_has_every_guide_graph_and_the_users(report):
    page = parse_page(report)
    on_map = {title.string for title in page.select("svg.map title")}
    assert on_map == {"your graph", *wgsrc.field_guide().index}
    assert get_table_rows(page, "Known graphs like yours")[0][0].startswith(report.similar.index[0])


def test_map_omits_overlapping_names():
    points = pd.DataFrame([(0, 0), (1, 1), (0.5, 0.5), (0.6, 0.51)], index=list("abcd"))
    assert drawing.lay_out_map(points)["is_named"].tolist() == [True, True, True, False]


def test_technical_tables_are_collapsed_and_explained(report):
    collapsed = " ".join(
        get_text(part) for part in parse_page(report).select("details:not([open])")
    )
    for name, meaning in [*messages.FINGERPRINT.values(), *messages.HOMOPHILY.values()]:
        assert f"{name} {meaning}" in collapsed


def test_text_summary_is_short_and_wrapped(report):
    lines = repr(report).splitlines()
    assert len(lines) < 45
    assert max(map(len, lines)) <= 80


def test_json_holds_the_measurements(report):
    saved = json.loads(report.to_json())
    assert saved["label"] == "churned"
    assert saved["threshold"] == report.threshold
    assert saved["recommended"] == report.recommended
    assert saved["wiring_effect"] == report.wiring_effect._asdict()
    assert [row["class"] for row in saved["class_errors"]] == ["no", "yes"]
    assert saved["important_columns"][0]["column"] == "complaints"
    assert saved["similar"][0]["graph"] == report.similar.index[0]
    assert {row["node"] for row in saved["hardest_reasons"]} <= set(report.hardest_nodes.index)


def test_saved_predictions_have_the_threshold_and_reasons(report, tmp_path):
    report.save_predictions(tmp_path / "p.csv")
    saved = pd.read_csv(tmp_path / "p.csv")
    assert list(saved)[:5] == ["node", "prediction", "margin", "probability_no", "probability_yes"]
    assert list(saved)[5:] == ["threshold", "threshold_class", "reason_1", "reason_2", "reason_3"]
    assert set(saved["threshold_class"]) == {"yes"}
    assert (saved["prediction"] == "yes").equals(saved["probability_yes"] > saved["threshold"])
    complaints = report.graph.get_column_values(saved["node"].to_numpy())["complaints"]
    assert f"complaints = {complaints.max():.6g} (+" in str(
        saved.iloc[complaints.argmax()].tolist()
    )


def test_graph_without_features_omits_feature_sections(churn):
    report = wgsrc.diagnose(wgsrc.Graph(None, churn.edges, churn.labels))
    assert "by guessing" in wording.format_headline(report)
    for text in (get_text(parse_page(report).body), repr(report)):
        for absent in ("features help", "Features alone", "Fingerprint", "matter most"):
            assert absent not in text
    assert json.loads(report.to_json())["has_features"] is False


def test_graph_without_edges_has_its_own_headline(churn):
    report = wgsrc.diagnose(churn.replace(edges=np.empty((0, 2), int)), n_draws=1)
    assert get_text(parse_page(report).select_one(".headline")).startswith("There are no edges")


def test_user_text_is_escaped_and_many_classes_are_collapsed():
    special_names = [*NAMES, "{{ 7 * 7 }}", "猫", "قطة", "x" * 150, '"><img src=x>']
    classes = np.array([*special_names, *(f"class {number}" for number in range(8))])
    planted = wgsrc.planted_graph(400, n_classes=16, n_features=len(special_names), homophily=0.5)
    labels = pd.Series(classes[planted.labels], [f"<u>{i}" for i in range(400)], name="<s>kind")
    table = pd.DataFrame(planted.features, labels.index, special_names)
    edges = labels.index.to_numpy()[planted.edges]
    report = wgsrc.diagnose(wgsrc.Graph(table, edges, labels, name="</title><em>"), n_draws=1)

    page = parse_page(report)
    assert not page.select("img, u, s, em")
    assert len(page.select("script")) == 2
    assert "'<s>kind'" in get_text(page.select_one(".headline"))
    assert set(classes) <= {name.string for name in page.select("th .name")}
    assert len(get_table_rows(page, "Errors by class")) == 12
    assert "猫" in report.to_json()


def test_csv_escapes_formulas(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    harmless = ["-1", "猫", "a=b"]
    cells = [*formulas, *harmless]
    table = pd.DataFrame({"text": cells, "kind": pd.Categorical(cells)}, pd.Index(cells, name="id"))
    save_table(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    expected = [f"'{formula}" for formula in formulas] + harmless
    assert rows == [[cell] * 3 for cell in expected]


def test_workbook_keeps_text_and_long_integers_as_text(tmp_path):
    cells = ["=1+1", "{=A1}", "#N/A", "mailto:someone", "007", "猫"]
    ids = pd.Index(1234567890123456789 + np.arange(6), name="node")
    save_table(pd.DataFrame({"=text": cells, "label": ids, "p": 0.5}, ids), tmp_path / "t.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    assert {cell.data_type for cell in header} == {"s"}
    for row, node_id, text in zip(rows, ids, cells, strict=True):
        assert [cell.value for cell in row] == [str(node_id), text, str(node_id), 0.5]
        assert [cell.data_type for cell in row] == list("sssn")
        assert not row[1].hyperlink


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_predictions_of_a_fully_labelled_graph_save_as_an_empty_table(tmp_path, suffix):
    wgsrc.diagnose(wgsrc.planted_graph(90), n_draws=1).save_predictions(tmp_path / f"p.{suffix}")
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet}
    readers["xlsx"] = partial(pd.read_excel, engine="calamine")
    assert readers[suffix](tmp_path / f"p.{suffix}").empty


def test_reasons_show_cells_that_hold_lists_or_vectors(tmp_path):
    planted = wgsrc.planted_graph(150, n_features=4)
    tags = [["common", f"tag{code}"] for code in planted.codes]
    table = pd.DataFrame({"embedding": list(planted.features), "tags": tags})
    report = wgsrc.diagnose(wgsrc.Graph(table, planted.edges, planted.labels), n_draws=1)
    report.save_predictions(tmp_path / "predictions.csv", out_of_fold=True)
    assert "tag1" in (tmp_path / "predictions.csv").read_text(encoding="utf-8")
    assert "tag1" in report.to_html()

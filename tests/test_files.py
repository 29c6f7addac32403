import json
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from wgsrc import read_graph

NODES = """id,age,score,town,kind
007,31,1.5,Köln,a
NA,45,,Oslo,b
7,28,1200.25,Oslo,a
x,60,0.5,Köln,
"""
EDGES = "source,target\n007,NA\n7,x\nx,007\n"
ROWS = [[0, 1], [2, 3], [3, 0]]


@pytest.fixture
def write(tmp_path):
    def write_file(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_file


@pytest.fixture
def read(write):
    def read_files(edges=EDGES, nodes=NODES, label="kind", **options):
        edges, nodes = write("edges.csv", edges), write("nodes.csv", nodes)
        return read_graph(edges, nodes, label=label, **options)

    return read_files


def parse_frame(text):
    header, *rows = (line.split(",") for line in text.splitlines())
    return pd.DataFrame(rows, columns=header)


def assert_same(graph, clean):
    assert graph.ids.tolist() == ["007", "NA", "7", "x"]
    assert graph.edges.tolist() == ROWS
    assert graph.labels.tolist() == ["a", "b", "a", None]
    assert_allclose(graph.features, clean.features)


def test_plain_csv_files_give_expected_feature_names(read):
    assert read().feature_names == ["age", "score", "score is missing", "town=Köln", "town=Oslo"]


@pytest.mark.parametrize(
    "nodes",
    [
        NODES,
        "\ufeff" + NODES.replace("\n", "\r\n"),
        NODES.replace(",", ";").replace(".", ","),
        NODES.replace(",", "\t"),
        NODES.replace(",", " , "),
        NODES.replace("\n", "\n\n,,,,\n"),
        NODES.replace("\n", ",,\n"),
        NODES.replace("1200.25", '"1,200.25"'),
        NODES.replace("id,", "ID,").replace("kind", "Kind").replace("45,,Oslo", "45,N/A,OSLO"),
        "Members, 2024\n\n" + NODES,
        "Members,,,,\n,,,,\n" + NODES,
        NODES + "Total,164,1202.25,,\n",
        NODES + "\nSource: our members' list\n",
        f"```csv\n{NODES}```\n",
        NODES.replace("Köln,a", "Ko\u0308ln\u00a0,a"),
        parse_frame(NODES).to_csv(),
    ],
)
def test_node_table_variants_give_the_same_graph(read, nodes):
    assert_same(read(nodes=nodes), read())


@pytest.mark.parametrize(
    "edges",
    [
        "007,NA\n7,x\nx,007\n",
        "007,NA,1\n7,x,1\nx,007,2\n",
        "# A list of my friends\n007 NA\n7   x\nx 007\n",
        "weight,To,From\n7,NA,007\n7,x,7\n7,007,x\n",
        "since,fan,idol\n2001,007,NA\n2002,7,x\n2003,x,007\n",
        parse_frame(EDGES).set_axis([0, 1], axis=1).to_csv(),
    ],
)
def test_edge_table_variants_give_the_same_graph(read, edges):
    assert_same(read(edges), read())


def test_workbooks_parquet_and_frames_agree_with_csv(read, tmp_path):
    pytest.importorskip("openpyxl")
    edges, nodes = parse_frame(EDGES), parse_frame(NODES)
    nodes[["age", "score"]] = nodes[["age", "score"]].apply(pd.to_numeric)
    before = nodes.copy()
    with pd.ExcelWriter(book := tmp_path / "graph.xlsx") as writer:
        edges.to_excel(writer, sheet_name="Edges", index=False)
        nodes.to_excel(writer, sheet_name="Nodes", index=False, startrow=2, startcol=1)
    nodes.set_index("id").to_parquet(parquet := tmp_path / "nodes.parquet")
    unnamed_index = nodes.set_index("id").rename_axis(None)
    for sources in [(book, book), (edges, parquet), (edges, nodes), (edges, unnamed_index)]:
        assert_same(read_graph(*sources, label="kind"), read())
    pd.testing.assert_frame_equal(nodes, before)


@pytest.mark.parametrize("edges", ["0,1\n1,2\n", "0.0,1.0,0.5\n1.0,2.0,0.5\n"])
def test_id_column_is_the_one_that_matches_the_endpoints(read, edges):
    graph = read(edges, "id,new_id,kind\n500,2,a\n900,0,b\n700,1,a\n")
    assert graph.ids.tolist() == [2, 0, 1]
    assert graph.edges.tolist() == [[1, 2], [2, 0]]
    assert graph.feature_names == ["constant"]


@pytest.mark.parametrize("last", [["zoe"], ["Ann Lee", "Zoe Roe"]])
def test_last_row_with_only_an_id_is_a_node(read, last):
    assert read(nodes=NODES + "\n".join(last)).ids[4:].tolist() == last


def test_several_id_columns_raise_only_if_they_give_different_graphs(read):
    edges, nodes = "from,to\n0,1\n1,2\n", "a,b,kind\n0,1,x\n1,2,y\n2,0,x\n"
    with pytest.raises(ValueError, match=r"nodes.csv is ambiguous.*'a'.*'b'.*--id"):
        read(edges, nodes)
    graph = read(edges, nodes, id="b")
    assert graph.edges.tolist() == [[2, 0], [0, 1]]
    assert graph.feature_names == ["constant"]
    assert read(edges, "a,b,kind\n0,0,x\n1,1,y\n2,2,x\n").feature_names == ["constant"]


def test_row_numbers_do_not_replace_an_incomplete_id_column(read):
    with pytest.raises(ValueError, match="ambiguous"):
        read("from,to\n0,1\n1,2\n", ",id,kind\n0,2,x\n1,1,y\n2,5,x\n")


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"edges": EDGES + "x,ghost\n"}, r"edges.csv \(1\): 'ghost'.*column 'id' of nodes.csv"),
        ({"edges": "ghost,x\n7,x\nNA,x\n"}, "Unknown nodes.*'ghost'"),
        ({"edges": EDGES + "x,\n"}, "edges.csv, 1 edges lack an endpoint"),
        ({"edges": "source,target\n"}, "no edges in edges.csv"),
        ({"edges": "p,q,r\n007,NA,x\n7,x,NA\n"}, "--source, --target"),
        ({"edges": "source,target\np,q\n"}, "No column of nodes.csv holds"),
        ({"edges": "0,1,0,0\n1,0,0,0\n0,0,0,1\n0,0,1,0\n"}, "adjacency matrix"),
        ({"edges": ""}, "edges.csv.*empty"),
        ({"nodes": NODES + "x,1,1,Oslo,a\n"}, "nodes.csv, column 'id' has repeated ids: 'x'"),
        ({"nodes": NODES + ",1,1,Oslo,a\n"}, "column 'id' lacks the id"),
        ({"nodes": NODES + "y,1,1,5,Oslo,a\n"}, "nodes.csv.*line 6"),
        ({"nodes": NODES.replace("age", "kind")}, "repeated in nodes.csv: 'kind'"),
        ({"nodes": NODES.replace(",b", ",a")}, "'kind' must hold two or more classes"),
        ({"nodes": NODES.replace(",", ";").replace(";31", ";1.031")}, "'age'.*'1.031'"),
        ({"label": "town", "task": "regression"}, "nodes.csv.*finite numbers, not 'Köln'"),
        ({"label": "class"}, "no label column 'class' in nodes.csv.*'kind'"),
        ({"source": "source"}, "both source and target"),
    ],
)
def test_errors_name_the_file_the_column_and_examples(read, changed, message):
    with pytest.raises(ValueError, match=message):
        read(**changed)


def test_unreadable_file_error_names_the_file(write):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read_graph("absent.csv", parse_frame(NODES), label="kind")
    for name in ("bad.xlsx", "bad.parquet", "bad.graphml"):
        with pytest.raises(ValueError, match=f"Cannot read {name}"):
            read_graph(write(name, EDGES), parse_frame(NODES), label="kind")


def test_notes_count_loops_repeats_and_one_way_edges(read):
    notes = " ".join(read("source,target,w\nx,x,1\n7,x,2\n7,x,2\nNA,x,5\n").notes)
    for fact in (
        "'w'. To use one, name it with weight=",
        "Loops were ignored (1)",
        "add up as weights (1)",
        "run both ways (2)",
    ):
        assert fact in notes


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.0", "NA", "0", "1"], [1, None, 0, 1]),
        (["True", "false", "", "TRUE"], [True, False, None, True]),
        (["EU", "NA", "EU", "AS"], ["EU", "NA", "EU", "AS"]),
        (["mild", "None", "NA", "Mild"], ["mild", "None", None, "mild"]),
    ],
)
def test_label_column_is_typed_and_missing_markers_are_unlabelled(cells, labels):
    graph = read_graph(parse_frame(EDGES), parse_frame(NODES).assign(kind=cells), label="kind")
    assert graph.labels.tolist() == labels


@pytest.mark.parametrize("as_masks", [False, True])
def test_split_columns_become_a_split_and_no_feature(as_masks):
    part = pd.Series(["train", "train", "valid", "test", "test"])
    nodes = pd.DataFrame({"id": list("abcde"), "kind": [0, 1, 0, 1, None]})
    columns = {f"{p}_mask": part == p for p in part} if as_masks else {"fold": part}
    graph = read_graph(parse_frame("u,v\na,b"), nodes.assign(**columns), label="kind")
    (split,) = graph.splits
    assert (split.train.tolist(), split.val.tolist(), split.test.tolist()) == ([0, 1], [2], [3])
    assert graph.feature_names == ["constant"]


def test_features_files_are_joined_by_id(read, write):
    nodes = parse_frame(NODES)[["id", "kind"]].to_csv(index=False)
    words = write("words.json", json.dumps({"x": [9, 9, 2], "007": [2], "NA": []}))
    graph = read(nodes=nodes, features=words)
    assert graph.features.toarray().tolist() == [[1, 0], [0, 0], [0, 0], [1, 1]]
    assert graph.feature_names == ["words[2]", "words[9]"]
    vectors = write("v.json", json.dumps({"x": [4.5], "7": [3.5], "NA": [2.5], "007": [1.5]}))
    assert (np.diff(read(nodes=nodes, features=vectors).features[:, 0]) > 0).all()
    assert_same(read(nodes=nodes, features=parse_frame(NODES).iloc[::-1]), read())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"ghost": [1]}', "Unknown nodes in f.json"),
        ('{"x": [1], "x": [2]}', "repeated ids: 'x'"),
        ('{"x": [0.5], "7": [1, 2]}', "neither indices nor vectors"),
        ("[[1], [2]]", "must map each id"),
        ("{", "Cannot read f.json"),
    ],
)
def test_invalid_json_features_raise(read, write, text, message):
    with pytest.raises(ValueError, match=message):
        read(features=write("f.json", text))


def test_graphml_is_read_alone_or_joined_to_a_table_by_id(read, tmp_path):
    network = nx.DiGraph()
    network.add_nodes_from(parse_frame(NODES).set_index("id").to_dict("index").items())
    network.add_edges_from(parse_frame(EDGES).to_numpy())
    nx.write_graphml(network, path := tmp_path / "g.graphml")
    assert_same(read_graph(path, label="kind"), read())
    table = pd.DataFrame({"name": ["x", "7", "NA", "007"], "team": [0, 0, 1, 1]})
    graph = read_graph(path, table, label="team")
    assert graph.edges.tolist() == (3 - np.array(ROWS)).tolist()
    assert_allclose(graph.features[::-1, 0], read().features[:, 0])


@pytest.fixture
def samples():
    if not os.environ.get("WGSRC_SAMPLES"):
        pytest.skip("needs graphs in the files that their makers published: set WGSRC_SAMPLES")
    return Path(os.environ["WGSRC_SAMPLES"])


def test_published_twitch_files_are_joined_by_new_id(samples):
    directory = samples / "twitch-engb"
    edges, nodes, words = (
        directory / name for name in ("edges.csv", "target.csv", "features.json")
    )
    graph = read_graph(edges, nodes, label="mature", features=words)
    assert (graph.n_nodes, graph.n_edges) == (7126, 35324)
    assert graph.feature_names[:4] == ["days", "views", "partner", "features[0]"]
    assert graph.ids[graph.edges[0]].tolist() == [6194, 255]
    assert graph.labels.tolist() == pd.read_csv(nodes)["mature"].tolist()
    row = graph.features[[graph.ids.get_loc(3032)], 3:]
    assert row.sum() == len(set(json.loads(words.read_text())["3032"]))


@pytest.mark.parametrize(
    ("files", "label", "sizes"),
    [
        (["nba/nba_relationship.txt", "nba/nba.csv"], "SALARY", (403, 10621, 2)),
        (["german-credit/german_edges.txt", "german-credit/german.csv"], 0, (1000, 21742, 2)),
        (["school/sp_data_school_day_1_g.gexf"], "classname", (236, 5899, 11)),
        (["school/sp_data_school_day_1_g.gexf"], "gender", (236, 5899, 2)),
        (["wiki/Wiki_edgelist.txt", "wiki/wiki_labels.txt"], 1, (2405, 11596, 17)),
    ],
)
def test_published_files_are_read_by_one_call(samples, files, label, sizes):
    options = {"missing_labels": [-1]} if label == "SALARY" else {}
    graph = read_graph(*(samples / file for file in files), label=label, **options)
    assert (graph.n_nodes, graph.n_edges, len(graph.classes)) == sizes


def test_published_conflicting_duplicate_rows_raise(samples):
    directory = samples / "twitch-fr"
    with pytest.raises(ValueError, match="repeated ids: 3754, whose rows differ in 'views'"):
        read_graph(directory / "edges.csv", directory / "target.csv", label="mature")

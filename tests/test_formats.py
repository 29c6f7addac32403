"""Ordinary files that a plain CSV reader refuses, and the limits past which ours does."""

import gzip
import json
import re
from compression import zstd
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from club import (
    AGES,
    KINDS,
    NODE_COUNT,
    PAIRS,
    assert_is_club,
    format_csv,
    make_edge_table,
    make_node_table,
)
from numpy.testing import assert_allclose
from scipy import sparse

import wgsrc
from wgsrc.io import layout, storage
from wgsrc.preprocessing import encoder

NUMBERED = make_node_table("{}")
HEADERLESS_PAIRS = format_csv(make_edge_table("{}"), header=False, sep=" ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16", "utf-32"])
@pytest.mark.parametrize("delimiter", ",\t")
def test_unicode_encodings_are_decoded(read_club, encoding, delimiter):
    name = "Zoë’s €{}"
    edges = format_csv(make_edge_table(name), sep=delimiter).encode(encoding)
    graph = read_club(edges, format_csv(make_node_table(name), sep=delimiter).encode(encoding))
    assert_is_club(graph)
    assert graph.ids[0] == "Zoë’s €0"


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_files_are_read_and_truncated_ones_raise(tmp_path, suffix):
    edges = tmp_path / f"edges.tsv.{suffix}"
    nodes = tmp_path / f"members.csv.{suffix}"
    for path, table in {edges: make_edge_table(), nodes: make_node_table()}.items():
        if suffix == "zst":
            path.write_bytes(zstd.compress(format_csv(table).encode()))
        else:
            table.to_csv(path, index=False)
    graph = wgsrc.read_graph(edges, nodes, label="kind")
    assert_is_club(graph)
    assert graph.name == "members"
    edges.write_bytes(edges.read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"Cannot read edges\.tsv"):
        wgsrc.read_graph(edges, nodes, label="kind")


@pytest.mark.parametrize(
    "edges",
    [
        "# Directed graph: club.txt\n# Nodes: 12 Edges: 18\n# FromNodeId\tToNodeId\n"
        + HEADERLESS_PAIRS.replace(" ", "\t"),
        "%asym unweighted\n% 18 12 12\n" + HEADERLESS_PAIRS,
        "#source target\n" + HEADERLESS_PAIRS,
        HEADERLESS_PAIRS.replace("\n4 5", "\n# the second half, from 2 May\n4 5") + "# 0 6\n",
        HEADERLESS_PAIRS.replace("\n4 5", "\n#0 6\n4 5"),
    ],
)
def test_comment_lines_are_skipped(read_club, edges):
    assert_is_club(
        read_club(edges, "# made by hand, in May\n" + format_csv(NUMBERED), edge_file="c.txt")
    )


def test_comment_after_the_cells_is_skipped(read_club):
    graph = read_club(HEADERLESS_PAIRS.replace("\n4 5", "\n4 5 # met in May"), NUMBERED)
    np.testing.assert_array_equal(graph.edges, read_club(HEADERLESS_PAIRS, NUMBERED).edges)


def test_headerless_edges_may_follow_an_empty_column(read_club):
    pairs = [[row, row + step] for row in range(9) for step in (1, 2)]
    text = "".join(f",{source},{target},{1 + source % 3}\n" for source, target in pairs)
    assert read_club(text, NUMBERED).edges.tolist() == pairs


def test_repeated_header_of_concatenated_files_is_skipped(read_club):
    parts = make_edge_table()[:9], make_edge_table()[9:]
    assert_is_club(read_club(b"".join(format_csv(part).encode("utf-8-sig") for part in parts)))


def test_hashtag_id_is_not_a_comment(read_club):
    assert_is_club(
        read_club(
            format_csv(make_edge_table("#t{}"), header=False), format_csv(make_node_table("#t{}"))
        )
    )


@pytest.mark.parametrize("name", ["m{}", "{}"])
@pytest.mark.parametrize("label", [2, -1, "2"])
def test_headerless_node_table_takes_the_label_position(read_club, name, label):
    nodes = format_csv(make_node_table(name), header=False, sep="\t")
    assert_is_club(read_club(format_csv(make_edge_table(name)), nodes, label=label))


def test_headerless_node_table_error_suggests_a_position(read_club):
    with pytest.raises(ValueError, match="position"):
        read_club(nodes=format_csv(make_node_table(), header=False))


def test_label_and_feature_files_without_ids_are_joined_by_row(read_club, tmp_path):
    np.savetxt(tmp_path / "x.txt", np.c_[AGES, np.arange(NODE_COUNT) % 2])
    assert_is_club(
        read_club(HEADERLESS_PAIRS, "\n".join(KINDS), label=0, features=tmp_path / "x.txt")
    )


def test_features_without_a_header_are_joined_by_id(read_club, tmp_path):
    (tmp_path / "x.txt").write_text(
        format_csv(make_node_table()[["id", "age"]][::-1], header=False, sep=" ")
    )
    assert_is_club(read_club(nodes=make_node_table()[["id", "kind"]], features=tmp_path / "x.txt"))


@pytest.mark.parametrize("header", ["member,member", "id,id", "Name,name"])
def test_endpoint_columns_may_share_a_name(read_club, header):
    assert_is_club(read_club(header + "\n" + format_csv(make_edge_table(), header=False)))


@pytest.mark.parametrize("delimiter", " \t,")
def test_r_header_without_a_row_name_column_is_aligned(read_club, delimiter):
    options = {"index": True, "index_label": False, "sep": delimiter, "quoting": 2}
    edges = format_csv(
        make_edge_table().set_axis([str(1 + row) for row in range(len(PAIRS))]), **options
    )
    assert_is_club(read_club(edges, format_csv(make_node_table().set_index("id"), **options)))


@pytest.mark.parametrize("spelling", ["{:.1f}", "{:.18e}", "{:.6f}"])
def test_float_formatted_ids_match_integers(read_club, spelling):
    assert_is_club(read_club(format_csv(make_edge_table(spelling)), format_csv(NUMBERED)))
    assert_is_club(
        read_club(format_csv(make_edge_table("{}")), format_csv(make_node_table(spelling)))
    )


@pytest.mark.parametrize("first", [0, 1])
def test_edges_may_name_the_rows_of_a_table_without_ids(read_club, first):
    assert_is_club(
        read_club(
            format_csv(make_edge_table("{}").astype(int) + first),
            format_csv(NUMBERED.drop(columns="id")),
        )
    )


def test_rows_that_may_count_from_0_or_1_raise(read_club):
    with pytest.raises(ValueError, match="from 0 or from 1"):
        read_club("u,v\n1,2\n2,5\n", format_csv(NUMBERED.drop(columns="id")))


def test_rows_repeated_exactly_count_once_and_others_raise(read_club):
    twice = pd.concat([make_node_table(), make_node_table()], ignore_index=True)
    assert_is_club(read_club(nodes=format_csv(twice, index=True)))
    twice.loc[NODE_COUNT + 2, "age"] = 99
    with pytest.raises(ValueError, match="'m2', whose rows differ in 'age'"):
        read_club(nodes=format_csv(twice))


@pytest.mark.parametrize("units", [",years,", ",-,", "-,(years),-"])
def test_row_of_units_is_skipped(read_club, units):
    nodes = format_csv(make_node_table()).replace("\n", f"\n{units}\n", 1)
    graph = read_club(format_csv(make_edge_table(weight=2)).replace("\n", "\n,,hours\n", 1), nodes)
    assert_is_club(graph)


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml", "gml.gz"])
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_network_files_keep_ids_direction_and_weights(tmp_path, suffix, kind):
    network = kind()
    network.add_nodes_from(make_node_table().set_index("id").to_dict("index").items())
    network.add_edges_from(make_edge_table().to_numpy(), weight=1.5)
    getattr(nx, "write_" + suffix.removesuffix(".gz"))(network, tmp_path / f"club.{suffix}")
    graph = wgsrc.read_graph(tmp_path / f"club.{suffix}", label="kind")
    assert_is_club(graph)
    assert (graph.ids[3], graph.feature_names) == ("m3", ["age"])
    assert graph.directed
    assert set(graph.weights) == {1.5}


def test_partitioned_parquet_directory_is_read(tmp_path):
    directory = tmp_path / "edges"
    make_edge_table(year=[2023, 2024] * (len(PAIRS) // 2)).to_parquet(
        directory, partition_cols=["year"]
    )
    (directory / "_SUCCESS").touch()
    assert_is_club(wgsrc.read_graph(directory, make_node_table(), label="kind"))


@pytest.mark.parametrize("labels", [KINDS, [0, 0, 1] * 4, [np.nan, 1, 2] * 4])
def test_sparse_label_column_is_parsed(labels):
    expected = wgsrc.Graph(None, PAIRS, labels).codes.tolist()
    nodes = make_node_table(kind=pd.arrays.SparseArray(labels))
    assert wgsrc.read_graph(make_edge_table(), nodes, label="kind").codes.tolist() == expected
    assert wgsrc.Graph(nodes, PAIRS, nodes["kind"]).codes.tolist() == expected


@pytest.mark.parametrize(("file", "loader"), [("a.mat", "loadmat"), ("data.pt", "torch.load")])
@pytest.mark.parametrize("role", ["edges", "nodes", "features"])
def test_unsupported_format_error_names_the_loader(role, file, loader):
    sources = {"edges": make_edge_table(), "nodes": make_node_table(), role: file}
    with pytest.raises(ValueError, match=rf"{file}.*{loader}.*wgsrc\.Graph\(features"):
        wgsrc.read_graph(**sources, label="kind")


@pytest.mark.parametrize(
    "contents",
    [gzip.compress(HEADERLESS_PAIRS.encode()), np.linspace(0.1, 1, 50).tobytes()],
    ids=["compressed", "binary"],
)
def test_binary_file_raises(read_club, contents):
    with pytest.raises(ValueError, match=r"edges\.bin.*not text"):
        read_club(contents, edge_file="edges.bin")


@pytest.mark.parametrize(
    ("in_edges", "in_nodes", "cause"),
    [
        ("{}", "{:04}", "leading zeros"),
        ("{:02}", "{}", "leading zeros"),
        ("M{}", "m{}", "letter case"),
        ("1,{:03}", "1{:03}", "punctuation"),
    ],
)
def test_id_mismatch_error_names_the_spelling_difference(read_club, in_edges, in_nodes, cause):
    with pytest.raises(ValueError, match=f"match as written.*{cause}"):
        read_club(format_csv(make_edge_table(in_edges)), format_csv(make_node_table(in_nodes)))


def test_single_column_is_not_split_at_spaces(read_club):
    with pytest.raises(ValueError, match="An edge needs two columns"):
        read_club(format_csv(make_edge_table("Ann {}")[["source"]]), make_node_table("Ann {}"))


def make_wide_table():
    rng = np.random.default_rng(0)
    words = pd.DataFrame(rng.random((NODE_COUNT, 700)) < 0.06).add_prefix("w").astype(int)
    words = words.loc[:, words.any()]
    others = make_node_table(
        "{:03}", views=rng.integers(10**6, size=NODE_COUNT), share=[np.nan, -0.5, 2] * 4
    )
    return pd.concat([others, words, pd.DataFrame({"town": ["Ely", "Rye"] * 6})], axis=1)


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_wide_csv_equals_its_data_frame(read_club, monkeypatch, options):
    monkeypatch.setattr(encoder, "MAX_SPARSE_DENSITY", 0)
    plain = read_club(make_edge_table("{:03}"), make_wide_table())
    monkeypatch.setattr(encoder, "MAX_SPARSE_DENSITY", 0.2)
    graph = read_club(make_edge_table("{:03}"), format_csv(make_wide_table(), **options))
    assert graph.ids.equals(plain.ids)
    assert graph.feature_names == plain.feature_names
    assert_allclose(graph.features.toarray(), plain.features, atol=1e-12)


def test_sparse_columns_stay_sparse():
    words = sparse.random_array((300, 600), density=0.05, rng=0).ceil()
    # pandas 3.0 fills these with NaN, where other versions fill them with 0.
    nodes = pd.DataFrame.sparse.from_spmatrix(words).fillna(0)
    nodes = nodes.add_prefix("w").assign(kind=KINDS * 25)
    graph = wgsrc.read_graph(pd.DataFrame(PAIRS), nodes, label="kind")
    assert sparse.issparse(graph.features)
    assert (graph.features != words).nnz == 0


def test_input_past_a_limit_raises(read_club, tmp_path, monkeypatch):
    with (tmp_path / "huge.json").open("w") as file:
        json.dump({}, file)
        file.truncate(10**9 + 1)
    with pytest.raises(ValueError, match=r"huge\.json: its contents are past the limit of 1 GB"):
        read_club(features=tmp_path / "huge.json")
    monkeypatch.setattr(storage, "MAX_TABLE_BYTES", 10**4)
    with pytest.raises(ValueError, match="past the limit of 1e-05 GB"):
        read_club(gzip.compress(b"m1,m2\n" * 10**4), edge_file="edges.csv.gz")
    monkeypatch.undo()
    monkeypatch.setattr(encoder, "MAX_CELLS", 1000)

    make_wide_table().to_parquet(tmp_path / "wide.parquet")
    for nodes in (format_csv(make_wide_table()), tmp_path / "wide.parquet"):
        with pytest.raises(ValueError, match=r"Cannot read.*past the limit of 1,000 cells"):
            read_club(make_edge_table("{:03}"), nodes)
    with pytest.raises(ValueError, match="past the limit of 1,000 cells"):
        read_club(make_edge_table("{:03}"), make_wide_table())
    monkeypatch.setattr(layout, "MAX_COLUMNS", 100)
    with pytest.raises(ValueError, match="columns are past the limit of 100"):
        read_club(nodes=format_csv(make_wide_table()))


def test_manual_examples_give_the_documented_graphs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "book/inputs.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for name, contents in re.findall(r":caption: (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(contents)
    names = {}
    sizes = []
    for line in "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)).splitlines():
        exec(line, names)
        if line.startswith("graph ="):
            sizes.append((names["graph"].n_nodes, names["graph"].n_edges))
    assert sizes == [*[(4, 3)] * 4, (6, 4), (4, 3), (2, 1), (2, 1), (34, 78), (3, 2)]

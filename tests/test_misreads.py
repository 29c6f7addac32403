"""Files that a plain CSV reader turns into another graph, without any error."""

import csv

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from club import (
    KINDS,
    NODE_COUNT,
    PAIRS,
    assert_is_club,
    format_csv,
    get_sorted_pairs,
    list_neighbours,
    make_edge_table,
    make_node_table,
)
from numpy.testing import assert_allclose

import wgsrc
from wgsrc.preprocessing.arrays import dense

NUMBERED = make_node_table("{}")


def make_labelled_table(cells):
    return make_node_table(kind=cells * (NODE_COUNT // len(cells)))


@pytest.mark.parametrize(
    "cells",
    [
        ["3", "7", "3 7"],
        ["3", "7", "3,7"],
        ["10", "200", "10 200"],
        ["3;7", "7;9", "3;9"],
        ["0 1 0", "1 1 0", "0 0 1"],
        ["oak", "elm", "oak|elm"],
        ["oak", "elm", "oak, elm"],
        ["oak", "elm", "elm/oak"],
        ["oak", "elm", "Oak; Elm"],
        ["oak", "elm", "ash;yew"],
        ["red oak", "elm", "red oak,elm"],
        ["['oak']", "['elm']", "['oak', 'elm']"],
        ["[1]", "[2]", "[1, 2]"],
        [["oak"], ["elm"], ["oak", "elm"]],
    ],
)
def test_multilabel_cells_raise(read_club, cells):
    with pytest.raises(ValueError, match=r"several labels.*yes/no column"):
        wgsrc.read_graph(make_edge_table(), make_labelled_table(cells), label="kind")
    with pytest.raises(ValueError, match="several labels"):
        read_club(nodes=format_csv(make_labelled_table(cells)))


@pytest.mark.parametrize("more", ["m0 oak elm\n", "m0 oak\nm0 elm\n"])
def test_multilabel_file_raises(read_club, more):
    others = format_csv(make_node_table()[["id", "kind"]][1:], header=False, sep=" ")
    with pytest.raises(ValueError, match="several"):
        read_club(nodes=more + others, label=1)


@pytest.mark.parametrize(
    "cells",
    [
        ["Portland, OR", "Salem, OR", "Austin, TX"],
        ["Reno,NV", "Austin,TX", "Toys"],
        ["high", "very high", "low"],
        ["R&D", "sales", "HR/legal"],
        ["Type 1", "Type 2", "1"],
        ["New York", "York", "New Mexico"],
        ["0-1,000", "1,000-5,000", "5,000+"],
        ["Arts, crafts", "Food, drink", "Sport"],
        ["A", "A+", "B"],
        ["[0,10]", "(10,20]", "(20,30]"],
    ],
)
def test_multiword_label_is_one_class(read_club, cells):
    assert sorted(read_club(nodes=format_csv(make_labelled_table(cells))).classes) == sorted(cells)


@pytest.mark.parametrize("marker", ["UNKNOWN", "Unlabelled", "n/a", "?", "#N/A", "unknown."])
@pytest.mark.parametrize("classes", [["oak", "elm"], [1, 2]])
def test_missing_label_marker_is_not_a_class(read_club, classes, marker):
    graph = read_club(nodes=format_csv(make_labelled_table([*classes, marker])))
    assert graph.classes.tolist() == sorted(classes)
    assert (graph.codes < 0).sum() == NODE_COUNT // 3
    assert any(repr(marker) in note and "rename it" in note for note in graph.notes)


@pytest.mark.parametrize("variant", ["Oak", " oak ", "oak.", "ｏａｋ"])
def test_label_spelling_variants_are_merged(read_club, variant):
    assert (
        read_club(nodes=format_csv(make_node_table(kind=[variant, *KINDS[1:]]))).labels.tolist()
        == KINDS
    )


@pytest.mark.parametrize("name", ["m{}", "{}"])
@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("edges.adjlist", " ".join),
        ("edges.txt", " ".join),
        ("edges.txt", "\t".join),
        ("edges.csv", ",".join),
        ("edges.csv", lambda row: ",".join(row + [""] * (4 - len(row)))),
        ("edges.txt", lambda row: f"{row[0]}: {' '.join(row[1:])}"),
        ("edges.txt", lambda row: f"{row[0]}: {', '.join(row[1:])}"),
        ("edges.tsv", lambda row: f"{row[0]}\t{','.join(row[1:])}"),
    ],
)
def test_adjacency_list_gives_every_edge(read_club, name, file, line):
    text = "\n".join(map(line, list_neighbours(name)))
    assert_is_club(read_club(text, make_node_table(name), edge_file=file))


@pytest.mark.parametrize("cell", [";".join, " ".join, str])
@pytest.mark.parametrize("name", ["m{}", "{}"])
def test_column_that_lists_neighbours_gives_every_edge(read_club, name, cell):
    rows = [(row[0], cell(row[1:])) for row in list_neighbours(name)]
    assert_is_club(
        read_club(format_csv(pd.DataFrame(rows, columns=["who", "knows"])), make_node_table(name))
    )


@pytest.mark.parametrize("header", ["", "node,first,second,third\n"])
def test_regular_adjacency_list_needs_the_adjlist_suffix(read_club, header):
    text = header + "\n".join(
        f"{i},{(i + 1) % NODE_COUNT},{(i + 2) % NODE_COUNT},{(i + 5) % NODE_COUNT}"
        for i in range(NODE_COUNT)
    )
    with pytest.raises(ValueError, match=r"\.adjlist"):
        read_club(text, NUMBERED)
    assert read_club(text, NUMBERED, edge_file="t.adjlist").n_edges == 3 * NODE_COUNT


def test_adjacency_list_with_neighbour_counts_raises(read_club):
    lines = (" ".join([row[0], str(len(row) - 1), *row[1:]]) for row in list_neighbours("{}"))
    with pytest.raises(ValueError, match="counts the neighbours"):
        read_club("\n".join(lines), NUMBERED, edge_file="edges.txt")


def test_further_columns_of_neighbours_are_not_dropped(read_club):
    text = "who,best,second\nm0,m1,m2\nm1,m2,\nm2,m3,\nm3,m4,\n"
    with pytest.raises(ValueError, match=r"\.adjlist"):
        read_club(text)
    assert read_club(text, edge_file="edges.adjlist").n_edges == 5


def test_third_column_of_neighbours_or_weights_is_ambiguous(read_club):
    text = "\n".join(
        f"{i} {(i + 1) % NODE_COUNT} {(i + 5) % NODE_COUNT}" for i in range(NODE_COUNT)
    )
    with pytest.raises(ValueError, match=r"weights and not more neighbours"):
        read_club(text, NUMBERED)


def test_networkx_adjlist_and_edgelist_files_are_read(tmp_path):
    network = nx.DiGraph()
    network.add_edges_from(PAIRS, weight=2.5, met="at work, in 2020")
    nx.write_adjlist(network, tmp_path / "lists.txt")
    nx.write_edgelist(network, tmp_path / "pairs.txt")
    assert_is_club(wgsrc.read_graph(tmp_path / "lists.txt", NUMBERED, label="kind"))
    graph = wgsrc.read_graph(tmp_path / "pairs.txt", NUMBERED, label="kind")
    assert_is_club(graph)
    assert set(graph.weights) == {2.5}


@pytest.mark.parametrize(
    "save",
    [
        np.savetxt,
        lambda path, rows: np.savetxt(path, rows, "%d", "\t"),
        lambda path, rows: pd.DataFrame(rows).to_csv(path),
        lambda path, rows: pd.DataFrame(rows).to_csv(path, index=False),
        lambda path, rows: pd.DataFrame(rows, ["src", "dst"]).to_csv(path, header=False),
    ],
)
def test_saved_edge_index_gives_every_edge(tmp_path, save):
    save(tmp_path / "index.csv", np.transpose(PAIRS))
    assert_is_club(wgsrc.read_graph(tmp_path / "index.csv", NUMBERED, label="kind"))


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(
    "remarks",
    [{2: '"so', 9: 'long"'}, {2: '"so', 3: 'long"'}, {4: '"'}, {0: '12" vinyl', 7: '"a" "b'}],
)
def test_unpaired_quote_does_not_merge_rows(read_club, delimiter, remarks):
    def format_rows(table):
        cells = table.assign(remark=[remarks.get(i, "-") for i in range(len(table))])
        return "\n".join(
            delimiter.join(map(str, row)) for row in [cells.columns, *cells.to_numpy()]
        )

    assert_is_club(read_club(format_rows(make_edge_table()), format_rows(make_node_table())))


@pytest.mark.parametrize("label", [2, -1])
def test_positions_count_the_columns_of_the_file(read_club, label):
    more = pd.DataFrame(
        {"id": make_node_table()["id"], "site": ["north", "south"] * (NODE_COUNT // 2)}
    )
    edges = format_csv(make_edge_table(hours=3, year=2020))
    graph = read_club(edges, format_csv(make_node_table()), label=label, features=more, weight=2)
    assert_is_club(graph)
    assert set(graph.weights) == {3}


def test_empty_cell_in_space_delimited_row_raises(read_club):
    assert_is_club(read_club(nodes=make_node_table(rank=7).to_string(index=False)))
    with pytest.raises(ValueError, match=r"line 3 has 3 cells.*write NA"):
        read_club(nodes=format_csv(make_node_table(rank=7), sep=" ").replace(" 58 ", "  "))


def test_type_column_between_endpoints_is_not_an_endpoint(read_club):
    def format_triples(name, kind):
        return format_csv(
            make_edge_table(name, tie=kind)[["source", "tie", "target"]], header=False
        )

    assert_is_club(read_club(format_triples("m{}", "knows")))
    with pytest.raises(ValueError, match="--source, --target"):
        read_club(format_triples("{}", 1), NUMBERED)
    assert_is_club(read_club(format_triples("{}", 1), NUMBERED, source=0, target=2))


def test_quoted_cell_may_span_lines(read_club):
    remarks = ['Said "yes",\nthen left', *["-"] * (NODE_COUNT - 1)]
    assert_is_club(read_club(nodes=format_csv(make_node_table(remark=remarks))))


@pytest.mark.parametrize(
    "names",
    [
        [":START_ID(Member)", ":END_ID(Member)"],
        ["who:START_ID", "whom:END_ID"],
        ["_start", "_end"],
        ["From", "To"],
        ["src_id", "dst_id"],
        ["Source Node", "Target Node"],
        ["sender", "receiver"],
        ["citing", "cited"],
    ],
)
def test_endpoints_are_found_by_name_in_either_order(read_club, names):
    assert_is_club(read_club(format_csv(make_edge_table().set_axis(names, axis=1).iloc[:, ::-1])))


@pytest.mark.parametrize(
    "footer",
    [
        "Counted in May by the warden,,",
        "Total,532,",
        "Exported 2024-05-01",
        "\n(12 rows)",
        "* ages are estimates,,\nNote: see the map,,",
    ],
)
@pytest.mark.parametrize("name", ["Tree no {}", "m{}"])
def test_node_table_footer_is_skipped(read_club, name, footer):
    graph = read_club(format_csv(make_edge_table(name)), format_csv(make_node_table(name)) + footer)
    assert_is_club(graph)
    assert any(note.startswith("Skipped") for note in graph.notes)


@pytest.mark.parametrize(
    "footer", ["(18 rows)", "Source: our survey", "Total,", "18 rows selected."]
)
def test_edge_table_footer_is_skipped(read_club, footer):
    assert_is_club(read_club(format_csv(make_edge_table()) + footer))


@pytest.mark.parametrize(
    "spelling",
    [
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %y",
        "%d%b%Y",
        "%a, %d %b %Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%y",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_date_formats_give_the_same_feature(read_club, spelling):
    days = pd.date_range("1999-10-17", periods=NODE_COUNT, freq="23D")
    graph = read_club(nodes=format_csv(make_node_table(joined=days.strftime(spelling))))
    assert graph.feature_names == ["age", "joined"]
    assert_allclose(graph.features, read_club(nodes=make_node_table(joined=days)).features)


@pytest.mark.parametrize("delimiter", [",", " ", ";", ", ", "|"])
def test_lists_without_brackets_are_features(read_club, delimiter):
    vectors = np.random.default_rng(0).normal(size=(NODE_COUNT, 3)).round(2).tolist()
    words = [[1, 40], [40], [1, 7, 300]] * (NODE_COUNT // 3)
    as_lists = read_club(nodes=make_node_table(position=vectors, words=words))
    joined = [[delimiter.join(map(str, cell)) for cell in column] for column in (vectors, words)]
    graph = read_club(nodes=format_csv(make_node_table(position=joined[0], words=joined[1])))
    assert graph.feature_names[3:] == ["position[2]", *(f"words[{j}]" for j in (1, 7, 40, 300))]
    assert_allclose(dense(graph.features), dense(as_lists.features))


@pytest.mark.parametrize(
    ("lists", "width"),
    [
        ([[age, 900 * age] for age in range(30, 30 + NODE_COUNT)], 2),
        ([[0, 1], [1, 0]] * (NODE_COUNT // 2), 2),
        ([[0, 5], [5, 9], [0, 7]] * (NODE_COUNT // 3), 4),
    ],
)
def test_integer_lists_are_indices_only_if_nodes_share_them(read_club, tmp_path, lists, width):
    pd.Series(lists, make_node_table()["id"]).to_json(tmp_path / "x.json")
    for graph in (
        read_club(features=tmp_path / "x.json"),
        read_club(nodes=format_csv(make_node_table(x=lists))),
    ):
        assert graph.features.shape == (NODE_COUNT, 1 + width)
        assert dense(graph.features).std(axis=0).all()


@pytest.mark.parametrize(
    "ids",
    [range(100, 100 + 7 * NODE_COUNT, 7), [f"m{i}" for i in range(NODE_COUNT)], range(NODE_COUNT)],
)
@pytest.mark.parametrize("copy", [lambda node: node, str])
def test_attribute_that_copies_the_id_is_no_feature(ids, copy):
    network = nx.cycle_graph(ids)
    for node, kind in zip(ids, KINDS, strict=True):
        network.nodes[node].update(kind=kind, number=copy(node))
    assert wgsrc.as_graph(network, label="kind").feature_names == ["constant"]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("graphml", '<node id="m5"', '<node id="m4"', "repeated ids.*'m4'"),
        ("graphml", 'target="m5"', 'target="m55"', "unknown nodes.*'m55'"),
        ("gexf", '<node id="m5"', '<node id="m4"', "repeated ids.*'m4'"),
        ("gexf", 'source="m5"', 'source="m55"', "unknown nodes.*'m55'"),
        ("gml", "id 5", "id 4", "4 is duplicated"),
        ("gml", "target 5", "target 55", "undefined target 55"),
    ],
)
def test_network_file_with_repeated_or_unknown_ids_raises(read_club, suffix, old, new, message):
    network = nx.from_pandas_edgelist(make_edge_table(), create_using=nx.DiGraph)
    text = "\n".join(getattr(nx, f"generate_{suffix}")(network))
    assert old in text
    with pytest.raises(ValueError, match=message):
        read_club(text.replace(old, new), edge_file=f"club.{suffix}")


@pytest.mark.parametrize("zero", ["0", "0.0", "-0", "0e0"])
def test_row_of_weight_zero_is_no_edge(read_club, zero):
    graph = read_club(format_csv(make_edge_table(Weight=3)) + f"m0,m6,{zero}\n")
    assert get_sorted_pairs(graph) == sorted(PAIRS)
    assert "Pairs of weight 0 are no edges (1)." in graph.notes


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%y %H:%M", "%d/%m/%Y %I:%M %p", "%b-%y", "%m/%Y", "%Y-%m", "%Y-W%U"]
)
def test_time_formats_keep_the_order_across_centuries(read_club, spelling):
    days = pd.date_range("1955-01-13 13:05", periods=NODE_COUNT, freq="2001D")
    times = read_club(nodes=make_node_table(joined=days.strftime(spelling)), time="joined").times
    assert (times[1:] > times[:-1]).all()


def test_month_names_are_times_in_calendar_order(read_club):
    nodes = make_node_table(joined=["Jan", "February", "apr"] * 4)
    assert read_club(nodes=nodes, time="joined").times[:3].tolist() == [1, 2, 4]


def test_dates_in_both_orders_raise(read_club):
    with pytest.raises(ValueError, match="day or the month"):
        read_club(nodes=make_node_table(joined=["13/01/2020", "01/13/2020"] * 6))


def test_ip_addresses_are_not_dates(read_club):
    graph = read_club(nodes=make_node_table(host=["10.1.20.5", "10.1.21.5"] * 6))
    assert graph.feature_names == ["age", "host=10.1.20.5", "host=10.1.21.5"]


def test_line_number_counts_the_line_breaks_in_quoted_cells(read_club):
    nodes = format_csv(make_node_table(remark=["one\ntwo", *["-"] * (NODE_COUNT - 1)]))
    with pytest.raises(ValueError, match="line 7 has 5 cells"):
        read_club(nodes=nodes.replace("m4,", "m4,x,"))


def test_headerless_label_column_that_starts_with_zero_keeps_its_first_row(read_club):
    labels = [0, 2, 1] * 4
    graph = read_club(make_edge_table("{}"), "\n".join(map(str, labels)), label=0)
    assert graph.labels.tolist() == labels


@pytest.mark.parametrize("row", ["m4,elm,York", "m4,63,York", "m4,York"])
def test_short_row_with_shifted_cells_raises_with_its_line_number(read_club, row):
    nodes = format_csv(make_node_table(town="York"))
    assert read_club(nodes=nodes.replace("m4,63,elm,York", "m4,63,elm")).labels.tolist() == KINDS
    with pytest.raises(ValueError, match="line 6 has"):
        read_club(nodes=nodes.replace("m4,63,elm,York", row))


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Köln"), ("cp1250", "Łódź"), ("gbk", "北京")]
)
def test_legacy_encoding_raises_unless_it_is_named(read_club, encoding, word):
    nodes = format_csv(make_node_table(kind=[word, "elm"] * 6)).encode(encoding)
    with pytest.raises(ValueError, match="encoding="):
        read_club(nodes=nodes)
    assert read_club(nodes=nodes, encoding=encoding).labels[0] == word


def test_long_cell_leaves_the_csv_field_limit_unchanged(read_club):
    limit = csv.field_size_limit()
    assert_is_club(read_club(nodes=format_csv(make_node_table(remark="a," * limit))))
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "drawing",
    [{"r": 3, "g": 5, "b": 7, "x": 0.5, "y": 1.5, "size": 2.0}, {"SUID": 9, "selected": 1}],
)
def test_drawing_attributes_are_not_features(drawing):
    network = nx.cycle_graph(NODE_COUNT)
    for row, attributes in network.nodes.items():
        attributes.update({name: value * (row % 3) for name, value in drawing.items()})
        attributes.update(kind=KINDS[row], age=row % 5, graphics={"fill": row})
    assert wgsrc.as_graph(network, label="kind").feature_names == ["age"]


def test_neo4j_types_are_removed_from_column_names(read_club):
    nodes = make_node_table(rank=range(0, 24, 2))
    nodes.columns = ["id:ID(Member)", "age:short", "kind:string", "rank:IGNORE"]
    assert read_club(nodes=format_csv(nodes)).feature_names == ["age"]


GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph defaultedgetype="directed">
<attributes class="node"><attribute id="0" title="kind" type="short"/></attributes><nodes>
<node id="a"><attvalues><attvalue for="0" value="3"/></attvalues></node>
<node id="b"><attvalues><attvalue for="0" value="4"/></attvalues></node></nodes><edges>
<edge source="a" target="b" kind="call"/><edge source="b" target="a" kind="mail"/>
<edge source="a" target="b" kind="mail"/><edge source="b" target="a" kind="mail"/>
</edges></graph></gexf>"""


def test_gexf_1_3_types_are_read(tmp_path):
    (tmp_path / "A.GEXF").write_text(GEXF)
    graph = wgsrc.read_graph(tmp_path / "A.GEXF", label="kind")
    assert (graph.labels.tolist(), graph.edge_types.tolist()) == ([3, 4], ["call", *["mail"] * 3])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gexf", GEXF.replace('value="3"', 'value="3" start="1"'), "dynamic attributes"),
        ("a.graphml", "<graphml><graph/><graph/></graphml>", "multiple graphs"),
        ("a.graphml", "<graphml><graph><node><graph/></node></graph></graphml>", "nested"),
    ],
)
def test_network_features_that_would_be_lost_raise(read_club, name, text, message):
    with pytest.raises(ValueError, match=message):
        read_club(text, edge_file=name)


def test_parquet_with_a_compression_suffix_is_read(tmp_path):
    make_edge_table().to_parquet(tmp_path / "edges.PARQUET.gzip", compression="gzip")
    assert_is_club(
        wgsrc.read_graph(tmp_path / "edges.PARQUET.gzip", make_node_table(), label="kind")
    )

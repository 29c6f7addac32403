"""Edge types, edge times, repeated edges, bipartite graphs and missing nodes, from every source."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from club import KINDS, NODE_COUNT, PAIRS, format_csv, make_edge_table, make_node_table
from numpy.testing import assert_array_equal

import wgsrc
from wgsrc.preprocessing.arrays import dense

TYPES = ["call", "mail", "mail"] * (len(PAIRS) // 3)
DAYS = pd.date_range("2024-01-13", periods=len(PAIRS))
DATED_NODES = make_node_table(joined=DAYS[:NODE_COUNT])
PURCHASES = pd.DataFrame({"shop_id": np.arange(24) % 3, "user_id": np.arange(24) // 2})
USERS = make_node_table("{}").rename(columns={"id": "user_id"})


def test_edge_types_come_from_every_source(read_club):
    network = nx.MultiDiGraph()
    network.add_nodes_from((row, {"kind": kind}) for row, kind in enumerate(KINDS))
    network.add_edges_from((*pair, {"via": via}) for pair, via in zip(PAIRS, TYPES, strict=True))
    table = make_edge_table(via=TYPES)
    memos = [f"memo {index}" for index in range(len(PAIRS))]
    for graph in (
        read_club(format_csv(table.assign(day=DAYS, memo=memos, Type="Directed", amount=2.5))),
        read_club(format_csv(table.set_axis([":START_ID", ":END_ID", ":TYPE"], axis=1))),
        read_club(format_csv(table[["source", "via", "target"]], header=False)),
        read_club(format_csv(table.assign(via=["Call", *TYPES[1:]]))),
        read_club(table.assign(other=["a", "b"] * 9), edge_type="via"),
        wgsrc.as_graph(network, label="kind"),
        wgsrc.Graph(None, PAIRS, KINDS, edge_types=TYPES),
    ):
        assert graph.edge_types.tolist() == TYPES
    assert read_club(table, edge_type=False).edge_types is None


def test_several_categorical_columns_are_combined(read_club):
    graph = read_club(make_edge_table(via=TYPES, mood=["glad", "sad"] * 9))
    assert graph.edge_types[:2].tolist() == ["call, glad", "mail, sad"]


def test_rare_edge_types_are_pooled():
    types = [*range(100), *[7] * 50]
    graph = wgsrc.Graph(None, [(0, 1)] * 150, [0, 1], edge_types=types)
    counts = graph.edge_types.value_counts()
    assert (len(counts), counts["7"], counts["(other)"]) == (16, 51, 85)


def test_select_edges_and_replace_keep_the_edge_attributes():
    weights = np.arange(1, len(PAIRS) + 1)
    graph = wgsrc.Graph(None, PAIRS, KINDS, weights, edge_types=TYPES, edge_times=DAYS)
    selected = graph.select_edges(weights > 16).replace(weights=[5, 6])
    assert selected.n_edges == 2
    assert selected.edge_types.tolist() == TYPES[16:]
    assert_array_equal(selected.edge_times, DAYS[16:])
    assert graph.replace(edge_types=False).digest != graph.digest


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"sent": DAYS}, {}),
        ({"sent": DAYS[::-1], "Joined": DAYS}, {}),
        ({"sent": DAYS, "read": DAYS[::-1]}, {"edge_time": "sent"}),
    ],
)
def test_edge_times_come_from_the_named_or_only_date_column(read_club, columns, options):
    edges = format_csv(make_edge_table(**columns))
    assert_array_equal(read_club(edges, DATED_NODES, time="joined", **options).edge_times, DAYS)
    assert read_club(edges, DATED_NODES, time="joined", edge_time=False).edge_times is None
    assert read_club(edges, DATED_NODES).edge_times is None


def test_ambiguous_or_incomparable_edge_times_raise(read_club):
    with pytest.raises(ValueError, match=r"'sent', 'read'.*edge_time="):
        read_club(make_edge_table(sent=DAYS, read=DAYS), DATED_NODES, time="joined")
    with pytest.raises(ValueError, match="both be dates or both be numbers"):
        read_club(make_edge_table(sent=DAYS), time="age")


def test_repeated_rows_are_weights_but_reversed_rows_are_not(read_club):
    log = "from,to\nm0,m1\nm0,m1\nm0,m1\nm1,m2\nm2,m1\n"
    for graph in (read_club(log), wgsrc.Graph(None, read_club(log).edges, KINDS)):
        assert (graph.weighted_links[0, 1], graph.weighted_links[1, 2]) == (3, 1)
    assert read_club(log, weight=False).weights is None
    assert read_club("from,to\nm1,m2\nm2,m1\n").weights is None
    assert wgsrc.planted_graph(50, mean_degree=20).weights is None


def test_bipartite_node_table_describes_the_column_of_its_name(read_club):
    graph = read_club(format_csv(PURCHASES), format_csv(USERS), bipartite=True, time="age")
    assert graph.ids.tolist() == [*range(NODE_COUNT), "shop_id:0", "shop_id:1", "shop_id:2"]
    assert graph.edges.tolist() == (PURCHASES.to_numpy() + np.array([NODE_COUNT, 0])).tolist()
    assert graph.labels.tolist() == [*KINDS, None, None, None]
    assert graph.times[-1] == graph.times.min()


def test_undeclared_bipartite_ids_raise(read_club):
    with pytest.raises(ValueError, match="bipartite=True"):
        read_club(PURCHASES.assign(stars=4), USERS)
    assert read_club(PURCHASES, USERS, bipartite=False).n_nodes == NODE_COUNT


def test_konect_header_declares_a_bipartite_graph(read_club):
    rows = format_csv(PURCHASES.iloc[:, ::-1], header=False, sep=" ")
    graph = read_club("% bip unweighted\n% 24 12 3\n" + rows, USERS, edge_file="out.shops")
    assert (graph.n_nodes, graph.n_edges) == (NODE_COUNT + 3, 24)


@pytest.mark.parametrize("template", ["m{}", "{}"])
@pytest.mark.parametrize("header", [True, False])
def test_add_missing_nodes_keeps_every_edge(read_club, template, header):
    edges = format_csv(make_edge_table(template), header=header)
    nodes = format_csv(make_node_table(template, site=["a", "b"] * 6)[8:])
    with pytest.raises(ValueError, match="add_missing_nodes=True"):
        read_club(edges, nodes)
    graph = read_club(edges, nodes, add_missing_nodes=True, group="site")
    assert (graph.n_nodes, graph.n_edges, graph.is_labelled.sum()) == (NODE_COUNT, len(PAIRS), 4)
    assert graph.feature_names == ["age", "age is missing"]
    assert len(set(graph.groups)) == 2 + 8


def test_pyg_edge_attributes_and_heterogeneous_data():
    pyg = pytest.importorskip("torch_geometric.data")
    import torch

    edge_index = torch.tensor([[0, 1, 2], [1, 1, 0]])
    labels = torch.tensor([0, 1, 0])
    data = pyg.Data(edge_index=edge_index, y=labels, edge_type=labels, weight=labels + 2)
    graph = wgsrc.as_graph(data)
    assert (graph.edge_types.tolist(), graph.weights.tolist()) == (["0", "1", "0"], [2, 3, 2])

    data = pyg.HeteroData()
    data["paper"].update({"x": 5 * torch.ones(3, 1), "y": labels, "train_mask": labels >= 0})
    data["venue"].num_nodes = 2
    data["paper", "in", "venue"].edge_index = edge_index
    data["paper", "cites", "paper"].edge_index = edge_index[:, :1]
    graph = wgsrc.as_graph(data)
    assert graph.ids[graph.edges[0]].tolist() == ["paper:0", "venue:1"]
    assert graph.edge_types.tolist() == ["paper in venue"] * 3 + ["paper cites paper"]
    assert graph.codes.tolist() == [0, 1, 0, -1, -1]
    assert dense(graph.features).tolist() == [[5, 1, 0]] * 3 + [[0, 0, 1]] * 2


def test_bipartite_rating_column_is_not_taken_for_an_endpoint(read_club):
    edges = pd.DataFrame({"user": range(NODE_COUNT), "shop": "Spar", "stars": 4})
    with pytest.raises(ValueError, match="source= and target="):
        read_club(edges, USERS, bipartite=True)


def test_add_missing_nodes_accepts_a_table_of_mostly_isolated_nodes(read_club):
    edges = "from,to\nm0,x\nx,y\ny,z\n"
    assert read_club(edges, add_missing_nodes=True).ids[NODE_COUNT:].tolist() == ["x", "y", "z"]


def test_arrow_backed_frames_are_read(read_club):
    tables = make_edge_table("{}").astype(int), DATED_NODES.assign(id=range(NODE_COUNT))
    graph = read_club(*(table.convert_dtypes(dtype_backend="pyarrow") for table in tables))
    assert (graph.n_edges, graph.feature_names) == (len(PAIRS), ["age", "joined"])

"""Weights, direction, groups and times reach the `Graph` from every source."""

from types import SimpleNamespace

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
    get_sorted_pairs,
    make_edge_table,
    make_node_table,
)
from numpy.testing import assert_allclose
from scipy import sparse

import wgsrc

WEIGHTS = np.arange(len(PAIRS)) / 4 + 0.5
MATRIX = sparse.csr_array((WEIGHTS, np.transpose(PAIRS)), (NODE_COUNT, NODE_COUNT))
SITES = ["north", "south"] * (NODE_COUNT // 2)
MONTHS = pd.date_range("2023-08-01", periods=NODE_COUNT, freq="MS")


def make_network(kind=nx.Graph, **columns):
    graph = kind()
    graph.add_nodes_from(make_node_table(**columns).drop(columns="id").to_dict("index").items())
    graph.add_weighted_edges_from((*pair, w) for pair, w in zip(PAIRS, WEIGHTS, strict=True))
    return graph


def make_data(**attributes):
    """What `as_graph` needs of PyTorch Geometric's `Data`."""
    x = np.c_[AGES, AGES]
    return SimpleNamespace(
        x=x, y=np.arange(NODE_COUNT) % 3, edge_index=np.transpose(PAIRS), **attributes
    )


def test_weights_come_from_every_source(read_club):
    for graph in (
        read_club(format_csv(make_edge_table(Weight=WEIGHTS, year=2020))),
        read_club(format_csv(make_edge_table(weight=7, hours=WEIGHTS)), weight="hours"),
        read_club(format_csv(make_edge_table(hours=WEIGHTS, year=2020), header=False)),
        read_club(format_csv(make_edge_table(year=2020, hours=WEIGHTS), header=False), weight=3),
        read_club(format_csv(make_edge_table(weight=WEIGHTS), sep=";", decimal=",")),
        wgsrc.as_graph(make_network(), label="kind"),
        wgsrc.as_graph(make_data(edge_weight=WEIGHTS)),
        wgsrc.Graph(None, MATRIX, KINDS),
        wgsrc.Graph(None, PAIRS, KINDS, weights=WEIGHTS),
    ):
        assert_allclose(graph.weighted_links.toarray(), (MATRIX + MATRIX.T).toarray())
        assert set(graph.adjacency.data) == {1}


def test_weight_false_disables_weights(read_club):
    for graph in (
        read_club(format_csv(make_edge_table(weight=WEIGHTS - 0.5)), weight=False),
        wgsrc.as_graph(make_network(), label="kind", weight=False),
        wgsrc.as_graph(make_data(edge_weight=WEIGHTS), weight=False),
        wgsrc.Graph(None, MATRIX, KINDS, weights=False),
    ):
        assert graph.weights is None
        assert graph.n_edges == len(PAIRS)


@pytest.mark.parametrize(
    "third",
    [[0, 1, 2], [1998, 2004, 2011], [1.7e9, 1.6e9, 1.5e9], ["2024-01-02", "2024-03-04", ""]],
)
def test_third_column_of_zeros_or_times_is_no_weight(read_club, third):
    graph = read_club(format_csv(make_edge_table(third=third * (len(PAIRS) // 3)), header=False))
    assert_is_club(graph)
    assert graph.weights is None


@pytest.mark.parametrize(("directed", "expected"), [(None, 4), (False, 4), (True, 5)])
def test_repeats_add_up_and_a_pair_listed_both_ways_counts_once(read_club, directed, expected):
    graph = read_club("from,to,weight\nm0,m1,2\nm0,m1,3\nm1,m0,3\n", directed=directed)
    assert graph.weighted_links[0, 1] == expected


def test_unused_numeric_edge_columns_are_listed(read_club):
    graph = read_club(format_csv(make_edge_table(hours=WEIGHTS)))
    assert graph.weights is None
    assert graph.unused_edge_columns == ("hours",)
    assert any("'hours'" in note and "weight=" in note for note in graph.notes)


def test_direction_is_declared_and_never_inferred(read_club):
    neo4j = make_edge_table().set_axis([":START_ID", ":END_ID"], axis=1)
    declared = {
        True: [
            read_club(directed=True),
            read_club(format_csv(make_edge_table(Type="Directed"))),
            read_club(format_csv(neo4j)),
            wgsrc.as_graph(make_network(nx.DiGraph), label="kind"),
            wgsrc.as_graph(make_data(), directed=True),
        ],
        False: [
            read_club(format_csv(make_edge_table(Type="Undirected"))),
            read_club(format_csv(neo4j), directed=False),
            wgsrc.as_graph(make_network(), label="kind"),
        ],
        None: [read_club(), wgsrc.as_graph(make_data()), wgsrc.Graph(None, MATRIX, KINDS)],
    }
    for direction, graphs in declared.items():
        for graph in graphs:
            assert graph.directed == bool(direction)
            assert graph.direction_declared == (direction is not None)
            assert graph.links.nnz == len(PAIRS) * (1 if direction else 2)


def test_undirected_row_among_directed_ones_runs_both_ways(read_club):
    graph = read_club("Source,Target,Type\nm0,m1,Directed\nm2,m3,Undirected\n")
    assert get_sorted_pairs(graph) == [(0, 1), (2, 3), (3, 2)]


def test_groups_times_and_excluded_columns_are_no_features(read_club):
    columns = {
        "site": SITES,
        "month": MONTHS.strftime("%b %Y"),
        "outcome": np.arange(NODE_COUNT) % 3,
    }
    options = {"group": "Site", "time": "month", "exclude": ["outcome"]}
    table = make_node_table(**columns).drop(columns="id")
    for graph in (
        read_club(nodes=format_csv(make_node_table(**columns)), **options),
        read_club(
            nodes=format_csv(make_node_table(**columns), header=False),
            label=2,
            group=3,
            time=4,
            exclude=5,
        ),
        wgsrc.as_graph(make_network(**columns), label="kind", **options),
        wgsrc.Graph(
            table, PAIRS, table.kind, None, None, table.site, table.month, exclude="outcome"
        ),
    ):
        assert graph.feature_names in (["age"], ["column 1"])
        assert graph.groups.tolist() == SITES
        assert (graph.times == MONTHS).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "ward"}, "no group column 'ward'"),
        ({"group": "kind"}, "cannot also be the group"),
        ({"group": "incomplete"}, "groups are missing.*'m0'"),
        ({"time": "site"}, "times must be numbers or dates.*'north'"),
        ({"exclude": ["agee"]}, "no excluded column 'agee'"),
        ({"directed": "no"}, "must be True, False or None"),
        ({"weight": "hours"}, "no weight column 'hours'"),
    ],
)
def test_invalid_column_option_raises(read_club, options, message):
    with pytest.raises(ValueError, match=message):
        read_club(
            nodes=format_csv(make_node_table(site=SITES, incomplete=["", *SITES[1:]])), **options
        )

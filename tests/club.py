"""A club of twelve members and their edges, to be saved in all the ways that people save graphs."""

import pandas as pd

NODE_COUNT = 12
KINDS = ["oak", "elm", "ash"] * (NODE_COUNT // 3)
AGES = [31, 58, 44, 27, 63, 39, 52, 35, 47, 29, 66, 41]
# Members have from none to three outgoing edges, and no edge is listed both ways.
PAIRS = [(i, (i + step) % NODE_COUNT) for i in range(NODE_COUNT) for step in (1, 3, 4)[: 3 - i % 4]]


def make_node_table(name="m{}", **columns):
    ids = [name.format(i) for i in range(NODE_COUNT)]
    return pd.DataFrame({"id": ids, "age": AGES, "kind": KINDS} | columns)


def make_edge_table(name="m{}", **columns):
    return pd.DataFrame(PAIRS, columns=["source", "target"]).map(name.format).assign(**columns)


def format_csv(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def list_neighbours(name="m{}"):
    """Each member, followed by those whom it names."""
    return [
        [name.format(j) for j in [i, *(b for a, b in PAIRS if a == i)]] for i in range(NODE_COUNT)
    ]


def get_sorted_pairs(graph):
    return sorted(map(tuple, graph.edges.tolist()))


def assert_is_club(graph):
    assert get_sorted_pairs(graph) == sorted(PAIRS)
    assert graph.labels.tolist() == KINDS
    assert graph.features[:, 0].argsort().tolist() == pd.Series(AGES).argsort().tolist()

"""NetworkX graphs, and the files that NetworkX reads, as tables. A new such format goes here."""

import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from wgsrc.io import storage
from wgsrc.io.tables import Edges, Table
from wgsrc.preprocessing.arrays import convert_tensor
from wgsrc.preprocessing.cells import has_cells_of_type
from wgsrc.runtime.messages import format_examples

NETWORK_SUFFIXES = (".graphml", ".gexf", ".gml")
NETWORKX_EDGE_KEYS = ["id", "networkx_key", "key"]  # which it adds to the edges that it reads
# NetworkX lacks the attribute types that GEXF 1.3 added.
GEXF_TYPES = {"short|byte|biginteger": "long", "bigdecimal": "double", "char|list.*": "string"}


def convert_network(network: Any, name: str, directed: bool | None) -> tuple[Table, Edges]:
    """The node attributes of a NetworkX graph, indexed by node, and its edges with theirs."""
    if directed and not network.is_directed():
        raise ValueError(
            f"The edges of {name} are undirected, so the order of their endpoints means nothing. "
            "To declare a direction, use a DiGraph or a table of edges."
        )
    nodes = _tabulate(network.nodes.values(), network.graph.get("node_default", {}))
    nodes.index = pd.Index(list(network), tupleize_cols=False)
    row_by_node = {node: row for row, node in enumerate(network)}
    pairs = np.array([(row_by_node[u], row_by_node[v]) for u, v in network.edges()], np.int64)
    edges = _tabulate(network.edges.values(), network.graph.get("edge_default", {}))
    # In NetworkX, an edge without a weight weighs 1.
    edges = edges.drop(columns=NETWORKX_EDGE_KEYS, errors="ignore").fillna({"weight": 1})
    edge_table = Table(edges, f"the edges of {name}")
    return Table(nodes, name), Edges(pairs.reshape(-1, 2), edge_table, network.is_directed())


def read_network(path: Path, encoding: str | None) -> Any:
    """The NetworkX graph in a GraphML, GEXF or GML file."""
    import networkx as nx  # slow to import

    _, suffix = storage.split_file_name(path)
    if suffix == ".graphml":
        return nx.read_graphml(_load_xml(path), force_multigraph=True)
    if suffix == ".gexf":
        return nx.read_gexf(_load_xml(path))
    # Published files repeat edges, which NetworkX accepts only in a multigraph.
    text = storage.read_text(path, encoding)
    network = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), None)
    # NetworkX numbers the nodes that it writes, and stores their names as "label".
    if len(set(nx.get_node_attributes(network, "label").values())) < len(network):
        return network
    return nx.relabel_nodes(network, {node: network.nodes[node].pop("label") for node in network})


def _tabulate(records: Any, defaults: dict[Any, Any]) -> pd.DataFrame:
    """A column for each attribute, except the nested ones that describe a drawing."""
    frame = pd.DataFrame(
        {key: convert_tensor(value) for key, value in (defaults | record).items()}
        for record in records
    )
    drawing = [key for key in ("viz", "graphics") if key in frame]
    return frame.drop(columns=[key for key in drawing if has_cells_of_type(frame[key], dict)])


def _load_xml(path: Path) -> io.BytesIO:
    """The file in a form that NetworkX reads whole. Raises a ValueError if there is none."""
    root = ElementTree.fromstring(storage.read_bytes(path))
    if len(root.findall(".//{*}graph")) > 1:
        raise ValueError("it holds nested or multiple graphs. Save them as one flat graph.")
    if root.findall(".//{*}attributes[@mode='dynamic']") or any(
        value.attrib.keys() - {"for", "id", "value"} for value in root.iterfind(".//{*}attvalue")
    ):
        raise ValueError("it holds dynamic attributes. Save one value for each node and edge.")
    for attribute in root.iterfind(".//{*}attribute[@type]"):
        for pattern, supported_type in GEXF_TYPES.items():
            attribute.set("type", re.sub(pattern, supported_type, attribute.attrib["type"]))
    for edge in root.iterfind(".//{*}edge[@kind]"):  # GEXF's edge type, which NetworkX ignores
        edge.set("label", edge.attrib["kind"])
    ids = pd.Index(node.get("id") for node in root.iterfind(".//{*}node"))
    endpoints = {e.get(key) for e in root.iterfind(".//{*}edge") for key in ("source", "target")}
    if invalid := [*ids[ids.isna() | ids.duplicated()], *endpoints.difference(ids)]:
        raise ValueError(f"it has repeated ids or unknown nodes: {format_examples(invalid)}.")
    return io.BytesIO(ElementTree.tostring(root))

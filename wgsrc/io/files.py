"""`read_graph`: a graph from the user's files or DataFrames."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from wgsrc.graph import Graph
from wgsrc.io import storage
from wgsrc.io.build import build_graph, find_label_column
from wgsrc.io.edge_attributes import list_attribute_names
from wgsrc.io.endpoints import join_edges
from wgsrc.io.features import join_columns, read_features
from wgsrc.io.ids import IdCandidates, add_nodes, find_node_rows
from wgsrc.io.networks import NETWORK_SUFFIXES, convert_network, read_network
from wgsrc.io.sources import Source, read_table
from wgsrc.io.tables import Edges, Table, TableSchema, is_position
from wgsrc.preprocessing.arrays import to_list
from wgsrc.preprocessing.cells import format_ids, to_text


def read_graph(
    edges: Source,
    nodes: Source | None = None,
    *,
    label: str | int | None = None,
    id: str | int | None = None,
    features: Source | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | bool | None = None,
    directed: bool | None = None,
    group: str | int | None = None,
    time: str | int | None = None,
    exclude: Any = (),
    edge_type: str | int | Sequence[str] | bool | None = None,
    edge_time: str | int | bool | None = None,
    bipartite: bool | None = None,
    add_missing_nodes: bool = False,
    categorical: Any = (),
    missing_labels: Any = None,
    task: str | None = None,
    encoding: str | None = None,
    encoder: Any = None,
) -> Graph:
    """Read a graph from tables (text, Parquet, Excel or DataFrame), GraphML, GEXF or GML.

    Tables are joined by id. The graph's `notes` say what was done with each column, and what is
    ambiguous raises a ValueError. Columns go by name or, in a file without a header, by position
    from 0.

    Parameters
    ----------
    edges : path or DataFrame
        A row per edge, an adjacency list, or a `.graphml`, `.gexf` or `.gml` file.
    nodes : path or DataFrame
        A row per node; optional beside GraphML, GEXF and GML. Columns with no other use are
        encoded and scaled as features.
    label : str or int
        The column to predict. An empty cell marks an unlabelled node. Optional with `encoder`.
    id : str or int, optional
        The column of node ids. By default, the one that the endpoints match.
    features : path or DataFrame, optional
        More features: a table with an id column, rows of (node, feature, value), or a JSON object
        that maps each id to the indices of its binary features, or to a vector.
    source, target : str or int, optional
        The columns of `edges` that hold the endpoints, where their names and values do not tell.
    weight : str, int or False, optional
        The column of `edges` that holds the weights: by default the one called "weight", or the
        third of a file without a header. Repeated edges count as weights. False takes none.
    directed : bool, optional
        Whether an edge runs from its source to its target. By default, what the file declares.
    group, time : str or int, optional
        Columns of the nodes that shape the folds of `diagnose`, and are no features.
    exclude : sequence, optional
        Columns of the nodes to leave out.
    edge_type : str, sequence or False, optional
        The columns of `edges` that hold the type: by default its categorical columns.
        False takes none.
    edge_time : str, int or False, optional
        The column of `edges` that holds the times: by default, under `time`, the column of that
        name or a lone date column. False takes none.
    bipartite : bool, optional
        Whether the two endpoint columns have separate id spaces.
    add_missing_nodes : bool
        Whether to add the endpoints that the node table lacks, without labels or features.
    categorical : sequence, optional
        Columns of the nodes to encode as categories, whatever they hold.
    missing_labels : sequence, optional
        The label values that mark an unlabelled node, such as -1; an empty list makes -1 a class.
    task : {"classification", "regression"}, optional
        What to predict. By default, fractions mean regression.
    encoding : str, optional
        The text encoding of the files, such as "cp1251".
    encoder : ColumnEncoder, optional
        A fitted model's `encoder_`, to encode the columns as in training.

    Examples
    --------
    >>> from pathlib import Path
    >>> import wgsrc
    >>> rows = "name,age,plan\\nAda,41,basic\\nBo,35,family\\nCy,29,\\n"
    >>> _ = Path("example_nodes.csv").write_text(rows)
    >>> _ = Path("example_edges.csv").write_text("from,to\\nAda,Bo\\nBo,Cy\\n")
    >>> graph = wgsrc.read_graph("example_edges.csv", "example_nodes.csv", label="plan")
    >>> graph
    Graph('example_nodes': 3 nodes, 2 edges, 1 features, 2 classes)
    >>> graph.ids[~graph.is_labelled].tolist()
    ['Cy']
    """
    options = SimpleNamespace(**locals())
    if storage.split_file_name(edges)[1] in NETWORK_SUFFIXES:
        node_table, edge_table = _read_network_file(options)
    elif nodes is None:
        raise ValueError(
            "An edge table needs a table of nodes (--nodes) that holds the labels. Load a .npz, "
            ".mat or .pt file yourself, and call wgsrc.Graph(features, edges, labels)."
        )
    else:
        node_table, edge_table = _read_two_tables(options)
    if features is not None:
        if is_position(label, node_table.frame.shape[1]):  # it counts these columns alone
            options.label = find_label_column(node_table, options)
        node_table = join_columns(node_table, read_features(features, node_table, encoding))
    name, _ = storage.split_file_name(edges if nodes is None else nodes)
    return build_graph(node_table, edge_table, options, name)


def _is_hashtag(cells: Any) -> np.ndarray:
    """Before the ids are known, this is all that tells one from a comment."""
    return to_text(cells).str.match("[#%][^ #%]").to_numpy(bool, copy=True)


def _read_nodes(options: SimpleNamespace) -> Table:
    names = to_list(options.label) + to_list(options.encoder and options.encoder.encoders)
    return read_table(options.nodes, TableSchema("nodes", names, options.encoding, _is_hashtag))


def _read_two_tables(options: SimpleNamespace) -> tuple[Table, Edges]:
    nodes = _read_nodes(options)
    label = find_label_column(nodes, options)  # fail before a large file is read
    candidates = IdCandidates(nodes, options.id, [label, options.group, options.time])
    names = to_list(options.source) + to_list(options.target) + list_attribute_names(options)
    schema = TableSchema("edges", names, options.encoding, candidates.is_node)
    return join_edges(read_table(options.edges, schema), candidates, options)


def _read_network_file(options: SimpleNamespace) -> tuple[Table, Edges]:
    with storage.open_path(options.edges) as path:
        network = read_network(path, options.encoding)
    attributes, edges = convert_network(network, path.name, options.directed)
    if options.nodes is None:
        return attributes, edges
    references = format_ids(attributes.frame.index)
    nodes = IdCandidates(_read_nodes(options), options.id).index_table(references, path.name)
    if options.add_missing_nodes:
        nodes = add_nodes(nodes, references)
    rows = find_node_rows(references, nodes, path.name)
    return join_columns(nodes, attributes), edges._replace(pairs=rows[edges.pairs])

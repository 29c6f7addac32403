"""`as_graph`: a graph of PyTorch Geometric or NetworkX as a `Graph`."""

from types import SimpleNamespace
from typing import Any

from wgsrc.graph import Graph
from wgsrc.io.build import build_graph
from wgsrc.io.edge_attributes import list_attribute_names
from wgsrc.io.networks import convert_network
from wgsrc.io.pyg import convert_data


def as_graph(
    data: Any,
    *,
    label: Any = None,
    weight: Any = None,
    directed: bool | None = None,
    group: Any = None,
    time: Any = None,
    exclude: Any = (),
    edge_type: Any = None,
    edge_time: Any = None,
    categorical: Any = (),
    missing_labels: Any = None,
    task: str | None = None,
    encoder: Any = None,
) -> Graph:
    """Convert a PyTorch Geometric `Data` or a NetworkX graph. A `Graph` is returned as it is.

    Parameters
    ----------
    data : Graph, a PyG Data or HeteroData, or any NetworkX graph
        The `x` of a `Data` is taken as given, and its masks become splits. The node attributes
        of a NetworkX graph are a table, whose columns are encoded and scaled.
    label : str, optional
        The node attribute that holds the classes. It defaults to `y` in a `Data`, and to
        whichever of "label" and "y" a NetworkX graph has.
    weight : str or False, optional
        The edge attribute that holds the weights: by default `weight` or `edge_weight`.
    directed : bool, optional
        Whether the edges have a direction. A `DiGraph` declares one; a `Data` declares nothing.
    group, time : str, optional
        Node attributes that shape the folds of `diagnose`, and are no features.
    exclude : sequence of str, optional
        Node attributes to leave out. The columns of a `Data`'s `x` are called "x0", "x1" and so on.
    edge_type, edge_time : str or False, optional
        The edge attributes that hold the types and times. The defaults are as in `read_graph`;
        a `Data` has `edge_type` and `edge_time`, and a `HeteroData` its relations.
    categorical, missing_labels, task, encoder : optional
        As in `read_graph`.

    Examples
    --------
    >>> import networkx as nx
    >>> import wgsrc
    >>> wgsrc.as_graph(nx.karate_club_graph(), label="club")
    Graph("Zachary's Karate Club": 34 nodes, 78 edges, 1 features, 2 classes)
    """
    options = SimpleNamespace(**locals())
    if isinstance(data, Graph):
        differs = task not in (None, data.task) or encoder not in (None, data.encoder)
        names = [*list_attribute_names(options), group, time, exclude, categorical, missing_labels]
        if differs or any(names):
            raise ValueError(
                "This is a Graph already, so it has no columns to name or to encode. Read it "
                "again, or change it with graph.replace(weights=..., groups=..., times=...)."
            )
        if {directed, weight, edge_type, edge_time} == {None}:
            return data
        return data.replace(
            directed=directed, weights=weight, edge_types=edge_type, edge_times=edge_time
        )
    if hasattr(data, "is_multigraph"):
        nodes, edges = convert_network(data, "the NetworkX graph", directed)
        default_labels = nodes.frame.columns.intersection(["label", "y"])
        if label is None and len(default_labels) == 1:
            options.label = default_labels[0]
        return build_graph(nodes, edges, options, str(data.name or "graph"))
    if hasattr(data, "num_nodes") or hasattr(data, "edge_index"):
        options.label = label or "y"
        nodes, edges, features = convert_data(data, options)
        if time is not None and edge_time is None and "edge_time" in edges.table.frame:
            options.edge_time = "edge_time"
        return build_graph(nodes, edges, options, "graph", features)
    raise TypeError(
        f"Expected a wgsrc.Graph, a PyG Data or a NetworkX graph, not {type(data).__name__}. "
        "Use wgsrc.Graph for arrays, wgsrc.read_graph for tables and dataset[0] for a PyG data set."
    )

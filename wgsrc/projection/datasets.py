"""Graph sets from the TU collection, from PyTorch Geometric objects, or generated."""

from functools import cache
from typing import Any

import numpy as np

from wgsrc.datasets.benchmarks import COLLECTIONS
from wgsrc.projection.graphs import GraphSet
from wgsrc.runtime.messages import check_choice


def load(dataset: Any, name: str | None = None) -> GraphSet:
    """A `GraphSet` from a name, or from a PyG data set or list of `Data` with a label each.

    The names are "MUTAG", "NCI1" and "PROTEINS", which are downloaded once, and "generated".
    Graphs without node features get the constant 1. `name` is what tables call PyG graphs.

    >>> from wgsrc import projection
    >>> projection.load("generated")
    GraphSet('generated': 200 graphs, 3180 nodes, 12 features, 2 classes)
    """
    if isinstance(dataset, GraphSet):
        return dataset
    if not isinstance(dataset, str):
        return _convert_pyg(dataset, name or getattr(dataset, "name", "graphs"))
    if dataset.lower() == "generated":
        return _generate_graphs()
    check_choice(dataset.upper(), "dataset", [*COLLECTIONS, "generated"])
    return _load_collection(dataset.upper())


@cache
def _load_collection(name: str) -> GraphSet:
    arrays = COLLECTIONS[name].read()
    return GraphSet(arrays.features, arrays.edges, arrays.sizes, arrays.labels, name)


def _convert_pyg(dataset: Any, name: str) -> GraphSet:
    items = list(dataset) if np.iterable(dataset) else []
    if not items or not all(hasattr(item, "edge_index") for item in items):
        raise TypeError(
            "Expected a name, or a non-empty PyTorch Geometric data set or list of Data; "
            f"got {type(dataset).__name__}."
        )
    features = []
    edges = [np.empty((0, 2), int)]
    start = 0
    for index, item in enumerate(items):
        if item.y is None or np.asarray(item.y).size != 1:
            raise ValueError(f"Graph {index} needs one label `y`: this classifies whole graphs.")
        x = np.ones(item.num_nodes) if item.x is None else item.x.numpy(force=True)
        features.append(np.column_stack([x]))
        if item.edge_index is not None:
            edges.append(item.edge_index.numpy(force=True).T + start)
        start += len(x)
    labels = [np.asarray(item.y).item() for item in items]
    return GraphSet(np.vstack(features), np.vstack(edges), list(map(len, features)), labels, name)


def _generate_graphs(n_graphs: int = 200, n_types: int = 12) -> GraphSet:
    """Random trees with a few cycles. Class 1 has more nodes, cycles and rare node types."""
    rng = np.random.default_rng(0)
    labels = np.arange(n_graphs) % 2
    sizes = rng.integers(8, 20, n_graphs) + 4 * labels
    starts = sizes.cumsum() - sizes
    node_types = []
    edges = []
    for start, size, label in zip(starts, sizes, labels, strict=True):
        draws = rng.geometric(0.5 - 0.2 * label, size)
        node_types.append(draws.clip(max=n_types) - 1)
        children = np.arange(1, size)
        tree = np.column_stack([children, rng.integers(children)])
        extra_edges = rng.integers(size, size=(1 + 2 * label, 2))
        edges += [start + tree, start + extra_edges]
    features = np.eye(n_types)[np.concatenate(node_types)]
    return GraphSet(features, np.vstack(edges), sizes, labels, "generated")

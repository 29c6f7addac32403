"""The `Data` and `HeteroData` of PyTorch Geometric as tables, without importing PyTorch."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.io.edge_attributes import list_attribute_names
from wgsrc.io.tables import Edges, Table
from wgsrc.preprocessing.arrays import convert_tensor
from wgsrc.preprocessing.edges import validate_edges

MASK_NAMES = ("train_mask", "val_mask", "valid_mask", "test_mask")
EDGE_NAMES = ("edge_weight", "weight", "edge_type", "edge_time", "edge_attr")


def convert_data(data: Any, options: SimpleNamespace) -> tuple[Table, Edges, Any]:
    """The labels, masks, groups and times; the edges; and `x`, which is taken as given.

    In a `HeteroData`, node 3 of the type "paper" has the id "paper:3". Each node type has its own
    feature columns, and one more that marks the type.
    """
    is_heterogeneous = hasattr(data, "node_items")
    frames: list[pd.DataFrame] = []
    blocks = []
    offsets = {}
    for node_type, store in data.node_items() if is_heterogeneous else [("", data)]:
        offsets[node_type] = sum(map(len, frames))
        features = _get_array(store, "x")
        frame = _tabulate_nodes(store, features, options)
        if is_heterogeneous:
            frame = frame.add_prefix(f"{node_type}:", axis=0)
            parts = [part for part in (features, np.ones((len(frame), 1))) if part is not None]
            blocks.append(sparse.hstack(list(map(sparse.csr_array, parts))))
        frames.append(frame)
    nodes = Table(pd.concat(frames), "the Data (of attributes with one value per node)")

    pairs = []
    attributes = []
    for edge_type, store in data.edge_items() if is_heterogeneous else [(("", "", ""), data)]:
        edge_index = _get_array(store, "edge_index")
        if np.shape(edge_index)[:-1] != (2,):
            raise ValueError("The Data needs an edge_index of shape (2, edges).")
        pairs.append(edge_index.T + [offsets[node_type] for node_type in edge_type[::2]])
        names = [*EDGE_NAMES, *list_attribute_names(options)]
        attributes.append(_tabulate(store, names, edge_index.shape[1]))
        if is_heterogeneous:
            attributes[-1]["edge_type"] = " ".join(edge_type)
    rows = validate_edges(np.concatenate(pairs), pd.RangeIndex(len(nodes.frame)))
    edges = Edges(rows, Table(pd.concat(attributes), "the Data"))
    return nodes, edges, sparse.block_diag(blocks, "csr") if is_heterogeneous else features


def _get_array(store: Any, name: Any) -> Any:
    value = convert_tensor(getattr(store, str(name), None))
    return value if value is None or sparse.issparse(value) else np.asarray(value)


def _tabulate(store: Any, names: list[Any], row_count: int) -> pd.DataFrame:
    """Those attributes in `names` that have one value per row."""
    arrays = {name: _get_array(store, name) for name in names}
    columns = {
        name: x.ravel() for name, x in arrays.items() if x is not None and x.size == row_count
    }
    return pd.DataFrame(columns, range(row_count))


def _tabulate_nodes(store: Any, features: Any, options: SimpleNamespace) -> pd.DataFrame:
    shape = np.shape(features) or np.shape(_get_array(store, options.label))
    node_count = shape[0] if shape else getattr(store, "num_nodes", None) or 0
    frame = _tabulate(store, [options.label, options.group, options.time], node_count)
    columns: dict[str, np.ndarray] = {}
    for name in MASK_NAMES:
        if (masks := _get_array(store, name)) is not None:
            if len(masks) != node_count or not np.isin(masks, (0, 1)).all():
                raise ValueError(f"{name} must hold True or False for each node.")
            columns |= {f"{name}{k}": mask for k, mask in enumerate(np.atleast_2d(masks.T))}
    return frame.assign(**columns)

"""The record that readers return, its checksum, and array operations that readers share."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.split import Split


class GraphArrays(NamedTuple):
    """A data set's parsed files. Edges are (m, 2) row indices, and a missing label is None.

    In a collection of graphs, `sizes` holds each graph's node count and `labels` its label.
    """

    features: Any
    edges: np.ndarray
    labels: np.ndarray
    splits: tuple[Split, ...] = ()
    weights: np.ndarray | None = None
    sizes: np.ndarray | None = None

    def compute_sha256(self) -> str:
        """Hash each node's label, features, neighbours and splits, whatever the node order."""
        labels = self.labels if self.sizes is None else self.labels.repeat(self.sizes)
        codes, _ = pd.factorize(labels, sort=True)
        node_keys = codes + 2.0
        if self.features is not None:
            # A sparse product sums in a fixed order, so it rounds alike on every machine.
            features = sparse.csr_array(self.features)
            node_keys += features @ np.arange(1.0, features.shape[1] + 1)
        source, target = self.edges.T
        neighbour_keys = np.bincount(source, node_keys[target], len(codes))
        split_keys = np.zeros(len(codes))
        for split in self.splits:
            split_keys *= 4
            for key, rows in enumerate((split.train, split.val, split.test), start=1):
                split_keys[rows] += key
        table = np.array([codes, node_keys, neighbour_keys, split_keys], "<f8")
        return hashlib.sha256(table[:, np.lexsort(table)].tobytes()).hexdigest()


def build_indicators(columns_by_row: Any, n_columns: int | None = None) -> sparse.csr_array:
    """A boolean matrix that is True in each row at the columns listed for it."""
    rows = np.repeat(np.arange(len(columns_by_row)), list(map(len, columns_by_row)))
    columns = np.concatenate(columns_by_row).astype(int)
    shape = (len(columns_by_row), n_columns or columns.max() + 1)
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def mask_negative_labels(labels: np.ndarray) -> np.ndarray:
    return np.where(labels < 0, None, labels)  # type: ignore[call-overload]


def map_ids_to_rows(ids: Any, pairs: np.ndarray) -> np.ndarray:
    return pd.Index(ids).get_indexer(pairs.ravel()).reshape(-1, 2)


def remove_self_loops(edges: np.ndarray) -> np.ndarray:
    return edges[edges[:, 0] != edges[:, 1]]


def symmetrise_edges(edges: np.ndarray) -> np.ndarray:
    return deduplicate_edges(np.vstack([edges, edges[:, ::-1]]))


def deduplicate_edges(edges: np.ndarray) -> np.ndarray:
    """Each pair once, sorted by source and then by target."""
    matrix = sparse.csr_array((np.ones(len(edges), bool), edges.T))
    return np.column_stack(matrix.nonzero()).astype(np.int64)

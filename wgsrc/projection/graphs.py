"""`GraphSet`: many small labelled graphs, stored as one block-diagonal graph."""

from functools import cached_property
from numbers import Integral

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, check_scalar

from wgsrc.migration import VersionedPickleMixin
from wgsrc.preprocessing.edges import build_arc_matrix, validate_edges

# Both are set by the study.
DEGREE_OFFSET = 1e-6
TEST_FRACTION = 0.2


class GraphSet(VersionedPickleMixin):
    """Graphs to classify. Nodes are numbered through all graphs, and `sizes` partitions them.

    Nodes with equal features are of one *kind*. A molecule has some 30 atoms but only three or
    four kinds, and a layer that acts node by node need only be computed once for each.

    Attributes
    ----------
    features, kinds : array
        A row per kind, and each node's kind.
    codes : array
        Each graph's index in the sorted `classes`.
    laplacian : sparse array
        (D + 1e-6)^-½ (D − A) (D + 1e-6)^-½, with A symmetric, unweighted and without loops.
    counts : sparse array
        Graph by kind: the number of nodes. Each stored entry is a *group* of equal nodes.
    mixing : sparse array
        Node by group: the Laplacian, with the columns of each group summed.

    Examples
    --------
    >>> from wgsrc.projection import GraphSet
    >>> graphs = GraphSet([[1], [1], [2], [2], [2]], [(0, 1), (1, 2), (3, 4)], [3, 2], ["a", "b"])
    >>> graphs.counts.toarray()
    array([[2., 1.],
           [0., 2.]])
    """

    def __init__(
        self,
        features: ArrayLike,
        edges: ArrayLike,
        sizes: ArrayLike,
        labels: ArrayLike,
        name: str = "graphs",
    ) -> None:
        self.name = name
        self.sizes = np.asarray(sizes, dtype=np.int64)
        if self.sizes.min() < 1:
            raise ValueError(f"Graph {self.sizes.argmin()} has no nodes.")
        self.starts = np.r_[0, self.sizes.cumsum()]
        node_graphs = np.repeat(np.arange(len(self)), self.sizes)
        self.codes, self.classes = _encode_labels(np.asarray(labels), len(self))
        self.laplacian = _build_laplacian(edges, node_graphs)

        rows = check_array(features, dtype=np.float64, input_name="features")
        if len(rows) != len(node_graphs):
            raise ValueError(f"The features have {len(rows)} rows, for {len(node_graphs)} nodes.")
        self.kinds, _ = pd.factorize(np.array([row.tobytes() for row in rows], dtype=object))
        _, first_rows = np.unique(self.kinds, return_index=True)
        self.features = rows[first_rows]

        ones = np.ones(len(rows))
        self.counts = sparse.csr_array((ones, (node_graphs, self.kinds)))
        _, groups = np.unique(node_graphs * len(self.features) + self.kinds, return_inverse=True)
        self.mixing = self.laplacian @ sparse.csr_array((ones, (np.arange(len(rows)), groups)))

    def dense(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """One graph's node features and Laplacian, as the PyTorch arms take them.

        >>> from wgsrc.projection import GraphSet
        >>> GraphSet([[1], [1], [2]], [(0, 1)], [2, 1], [0, 1]).dense(0)[1].round(3)
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        nodes = slice(self.starts[:-1][index], self.starts[1:][index])
        return self.features[self.kinds[nodes]], self.laplacian[nodes, nodes].toarray()

    def split(self, seed: int, n_graphs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Training and test graphs, 80 to 20 in each class, among `n_graphs` drawn at random.

        >>> from wgsrc.projection import GraphSet
        >>> graphs = GraphSet([[1]] * 10, [], [1] * 10, [0, 1] * 5)
        >>> [len(part) for part in graphs.split(seed=0)]
        [8, 2]
        """
        selected = np.arange(len(self))
        if n_graphs is not None:
            check_scalar(n_graphs, "n_graphs", Integral, min_val=1, max_val=len(self))
            selected = np.random.default_rng(seed).choice(len(self), n_graphs, replace=False)
        rng = np.random.default_rng(seed)
        codes = self.codes[selected]
        train_parts = []
        test_parts = []
        for code in pd.unique(codes):
            members = rng.permutation(selected[codes == code])
            n_test = max(1, round(TEST_FRACTION * len(members)))
            test_parts.append(members[:n_test])
            train_parts.append(members[n_test:])
        train = np.concatenate(train_parts)
        if len(np.unique(self.codes[train])) < 2:
            raise ValueError(
                f"{len(selected)} graphs are too few to leave two classes to train on."
            )
        return train, np.concatenate(test_parts)

    @cached_property
    def digest(self) -> str:
        """A hash of the contents, which keys cached results."""
        edges = self.laplacian.indptr, self.laplacian.indices
        contents = self.features, self.kinds, edges, self.sizes, self.codes
        return str(joblib.hash(contents, coerce_mmap=True))

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return (
            f"GraphSet({self.name!r}: {len(self)} graphs, {len(self.kinds)} nodes, "
            f"{self.features.shape[1]} features, {len(self.classes)} classes)"
        )

    def __sizeof__(self) -> int:
        # Dask sends an argument to each worker once only if it knows that it is large.
        return int(self.features.nbytes + 16 * (self.laplacian.nnz + self.mixing.nnz))


def _encode_labels(labels: np.ndarray, n_graphs: int) -> tuple[np.ndarray, np.ndarray]:
    if labels.shape != (n_graphs,):
        raise ValueError(f"Need one label for each of {n_graphs} graphs, got {labels.shape}.")
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) < 2 or (codes < 0).any() or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ValueError("The labels must hold two classes or more, none missing or fractional.")
    return codes, classes


def _build_laplacian(edges: ArrayLike, node_graphs: np.ndarray) -> sparse.csr_array:
    pairs = validate_edges(edges, pd.RangeIndex(len(node_graphs)))
    source_graphs, target_graphs = node_graphs[pairs.T]
    crossing = source_graphs[source_graphs != target_graphs]
    if len(crossing):
        raise ValueError(f"An edge leaves graph {crossing[0]} for another.")
    arcs = build_arc_matrix(pairs, len(node_graphs))
    adjacency = (arcs + arcs.T).astype(np.float64)
    degree = adjacency.sum(axis=1)
    scale = sparse.diags_array((degree + DEGREE_OFFSET) ** -0.5)
    return (scale @ (sparse.diags_array(degree) - adjacency) @ scale).tocsr()

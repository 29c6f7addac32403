"""The signals that a black box might rely on, each as a Gram matrix of sampled nodes.

These follow what networks compute. `ExtendedWGSRC`'s feature signals are reduced and rescaled for
accuracy, and predict a GCN's outputs worse than its links do, so they would mislead here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize, scale

from wgsrc.graph import Graph
from wgsrc.method.operators import iterate_hops, propagate
from wgsrc.preprocessing.arrays import dense
from wgsrc.preprocessing.scaling import scale_features

SIGNAL_DESCRIPTIONS = {
    "own features": "each node's features, with no use of the edges",
    "smoothing": "features averaged over each node's neighbourhood",
    "high-pass": "how each node's features differ from its neighbours'",
    "links": "which nodes each node is linked to",
    "degree": "how many neighbours each node has",
    "nearby labels": "the training labels around each node",
}
# Resource limit: features are propagated this many entries at a time, so wide ones stay sparse.
MAX_STRIP_ENTRIES = 2**24
# Conventions: APPNP's depth and damping, and the narrowest matrix that counts as a bag of words.
N_LABEL_HOPS = 10
LABEL_DAMPING = 0.9
MIN_WORD_COLUMNS = 32


def build_adjacencies(graph: Graph) -> list[sparse.csr_array]:
    """The plain adjacency first, then one for each sign of the weights and for each direction."""
    matrices = [graph.adjacency]
    if graph.weights is not None and len(np.unique(graph.weights)) > 1:
        weighted = graph.weighted_links + graph.weighted_links.T
        matrices += [weighted.maximum(0), (-weighted).maximum(0)]
    # A black box may have read the edges as they are listed, declared directed or not.
    if graph.arcs.nnz < graph.adjacency.nnz:
        matrices += [graph.arcs, graph.arcs.T]
    # A mean weight of 1 makes weights comparable with counts.
    return [
        sparse.csr_array(matrix * (matrix.nnz / matrix.sum()), dtype=np.float32)
        for matrix in matrices
        if matrix.nnz
    ]


def iterate_gram_matrices(
    graph: Graph, adjacencies: list[sparse.csr_array], train: np.ndarray, nodes: np.ndarray
) -> Iterator[tuple[str, Any]]:
    """The kind of each signal, and its inner products among `nodes`. A kind may have several."""
    if graph.has_features:
        features = _normalise_features(graph.features)
        yield "own features", _compute_gram(features[nodes])
        for kind, operator, n_hops in _iterate_filters(adjacencies):
            yield kind, _compute_filtered_gram(features, operator, n_hops, nodes)
    if not adjacencies:
        return
    for adjacency in [*adjacencies, normalize(adjacencies[0])]:
        yield "links", _compute_gram(adjacency[nodes])
    degrees = [np.log1p(adjacency[nodes].sum(axis=1)) for adjacency in adjacencies]
    # The minimum of two degrees is an inner product of step functions, so it fits any threshold.
    yield "degree", sum(np.minimum.outer(degree, degree) for degree in degrees)

    one_hot = np.zeros((graph.n_nodes, len(graph.classes)))
    one_hot[train, graph.codes[train]] = 1
    hops = iterate_hops(LABEL_DAMPING * normalize(adjacencies[0], "l1"), one_hot, N_LABEL_HOPS)
    label_counts = [counts[nodes] for counts in hops]
    for counts in (label_counts[0], sum(label_counts)):
        yield "nearby labels", _compute_gram(normalize(counts, "l1"))


def _iterate_filters(adjacencies: list[sparse.csr_array]) -> Iterator[tuple[str, Any, int]]:
    """The kind of each feature signal, its operator, and how often the operator is applied."""
    for adjacency in adjacencies:
        identity = sparse.eye_array(*adjacency.shape, dtype=np.float32, format="csr")
        mean_operator = normalize(adjacency, "l1")
        # Unlike WG-SRC's operators, a GCN's has self-loops and follows the weights.
        scaling = (adjacency.sum(axis=1) + 1) ** -0.5
        gcn_operator = ((adjacency + identity) * scaling * scaling[:, None]).tocsr()
        yield "smoothing", mean_operator, 1
        yield "smoothing", gcn_operator, 2
        if adjacency is adjacencies[0]:
            yield "smoothing", gcn_operator, 1
            yield "smoothing", gcn_operator, 5
            yield "high-pass", identity - mean_operator, 1


def _normalise_features(features: Any) -> Any:
    """A bag of words gets rows of unit norm, and anything else columns of unit variance."""
    n_nodes, n_features = features.shape
    if n_features >= MIN_WORD_COLUMNS and np.median((features != 0).sum(axis=0)) < n_nodes / 2:
        words, _ = scale_features(sparse.csr_array(features), None)
        return sparse.csc_array(normalize(words), dtype=np.float32)
    # Centring removes the features' mean, which a network smooths too: the 1s stand for it.
    return np.column_stack([scale(dense(features)), np.ones(n_nodes)]).astype(np.float32)


def _compute_filtered_gram(
    features: Any, operator: sparse.csr_array, n_hops: int, nodes: np.ndarray
) -> np.ndarray:
    """Inner products among `nodes` of the features, after `n_hops` products with `operator`."""
    width = max(1, MAX_STRIP_ENTRIES // features.shape[0])
    gram = np.zeros((len(nodes), len(nodes)), np.float32)
    for start in range(0, features.shape[1], width):
        strip = features[:, start : start + width]
        for _ in range(n_hops - 1):
            strip = propagate(operator, strip)
        gram += _compute_gram(dense(operator[nodes] @ strip))
    return gram


def _compute_gram(rows: Any) -> np.ndarray:
    return dense(rows @ rows.T)

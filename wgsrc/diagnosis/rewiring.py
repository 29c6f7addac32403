"""A degree-preserving null model: the configuration model, repaired by double edge swaps.

Every edge keeps its source and takes a target from a shuffle of all targets, so that nothing of the
old topology is left. Swaps then remove the loops and the repeated pairs.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.graph import Graph

# Resource limits: the rounds of swaps, and the growth per round of the minimum number of proposals.
MAX_ROUNDS = 60
PROPOSALS_PER_ROUND = 256
# A convention: dated edges are shuffled within this many quantiles of their times.
N_TIME_BINS = 10


def rewire(graph: Graph, seed: int = 0) -> Graph:
    """Shuffle the edges, keeping each node's degree, and its in- and out-degree if `directed`.

    Only the endpoints change: each row of `edges` keeps its weight, type and time, repeats of a
    pair move together, and loops stay. Edges are shuffled within their type and within each tenth
    of the times, so a node keeps its degree in each of those too. A pair that is linked by several
    types becomes several pairs.

    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> bool((wgsrc.rewire(graph).degree == graph.degree).all())
    True
    """
    rows = np.flatnonzero(np.diff(graph.edges))
    source, target = graph.edges[rows].T
    types = 0 * rows if graph.edge_types is None else graph.edge_types.codes[rows].astype(int)
    # From here on, a pair is two nodes and a type. Its first row stands for it.
    coordinates = types, np.minimum(source, target), np.maximum(source, target)
    keys = np.ravel_multi_index(coordinates, np.max(coordinates, axis=1, initial=0) + 1)
    _, first, pair_ids = np.unique(keys, return_index=True, return_inverse=True)

    is_one_way = graph.directed & (np.bincount(pair_ids, source != source[first][pair_ids]) == 0)
    strata = 2 * types[first] + is_one_way
    if graph.edge_times is not None:
        quantiles = pd.Series(graph.edge_times[rows[first]]).rank(pct=True, na_option="top")
        strata = N_TIME_BINS * strata + np.ceil(N_TIME_BINS * quantiles.to_numpy())
    order = strata.argsort(kind="stable")
    first = first[order]
    shuffled = _shuffle_edges(source[first], target[first], strata[order], is_one_way[order], seed)
    new_source, new_target = shuffled[:, order.argsort(kind="stable")[pair_ids]]

    # Each row keeps the endpoint that is its pair's source, and the other one is replaced.
    edges = graph.edges.copy()
    edges[rows, 1 * (source == new_source)] = new_target
    attributes = {name: getattr(graph, name) for name in ("weights", "edge_types", "edge_times")}
    return graph.replace(edges=edges, name=f"{graph.name}, rewired", **attributes)


def rewire_adjacency(adjacency: sparse.csr_array, seed: int) -> sparse.csr_array:
    """The `adjacency` that `rewire` gives a plain undirected graph, in a third of the time."""
    source, target = sparse.triu(adjacency).coords
    source, target = _shuffle_edges(source, target, 0 * source, False, seed)
    arcs = np.sort([source << 32 | target, target << 32 | source], axis=None)
    # The cast keeps the low 32 bits, which hold the target.
    return sparse.csr_array(
        (adjacency.data, arcs.astype(np.int32), adjacency.indptr), adjacency.shape
    )


def _shuffle_edges(
    first: np.ndarray, second: np.ndarray, strata: np.ndarray, is_one_way: Any, seed: int
) -> np.ndarray:
    """The sources and targets of a simple graph, with targets permuted within the sorted `strata`.

    Unless an edge `is_one_way`, either of its endpoints may become the source.
    """
    rng = np.random.default_rng(seed)
    keeps_order = is_one_way | (rng.integers(2, size=len(first), dtype=bool) == (first < second))
    original = np.where(keeps_order, [first, second], [second, first]).astype(np.int64)
    permutation = rng.permutation(len(first))
    edges = original.copy()
    edges[1] = edges[1, permutation[strata[permutation].argsort(kind="stable")]]
    if _swap_targets(edges, strata, None, MAX_ROUNDS, rng):
        return edges
    # A nearly complete graph leaves no room for repairs, but its own edges are a valid start.
    for _ in range(MAX_ROUNDS):
        _swap_targets(original, strata, rng.permutation(len(first))[::2], 1, rng)
    return original


def _swap_targets(
    edges: np.ndarray,
    strata: np.ndarray,
    pending: np.ndarray | None,
    n_rounds: int,
    rng: np.random.Generator,
) -> bool:
    """Swap each `pending` edge's target in place with one of its stratum; return whether all were.

    By default the loops and the repeats are pending. A swap is rejected if it makes one, or if it
    shares an edge with an earlier swap.
    """
    source, target = edges
    pairs = pd.Series(_encode_pairs(source, target), copy=False)
    used_pairs = np.sort(pairs)
    if pending is None:
        # Hashing only the few repeated pairs is several times faster than hashing all.
        repeats = pairs[pairs.isin(used_pairs[1:][np.diff(used_pairs) == 0])]
        pending = np.union1d(repeats.index[repeats.duplicated()], np.flatnonzero(source == target))
    for round_index in range(n_rounds):
        if not len(pending):
            break
        proposed = np.resize(pending, max(len(pending), PROPOSALS_PER_ROUND * round_index))
        low, high = (strata.searchsorted(strata[proposed], side) for side in ("left", "right"))
        swaps = np.array([proposed, rng.integers(low, high)])
        keys = _encode_pairs(source[swaps], target[swaps[::-1]])
        is_used = used_pairs.take(used_pairs.searchsorted(keys), mode="clip") == keys
        accepted = np.flatnonzero(~(is_used | (source[swaps] == target[swaps[::-1]])).any(axis=0))
        for values in (swaps, keys):
            has_conflict = pd.Index(values[:, accepted].ravel("F")).duplicated()
            accepted = accepted[~has_conflict.reshape(-1, 2).any(axis=1)]
        swaps = swaps[:, accepted]
        target[swaps] = target[swaps[::-1]]
        added = np.sort(keys[:, accepted], axis=None)
        used_pairs = np.insert(used_pairs, used_pairs.searchsorted(added), added)
        pending = pending[~np.isin(pending, swaps, kind="table")]
    return not len(pending)


def _encode_pairs(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One integer for each unordered pair of nodes."""
    return np.minimum(source, target, dtype=np.int64) << 32 | np.maximum(source, target)

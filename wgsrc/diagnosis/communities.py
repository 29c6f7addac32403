"""Louvain community detection with a size limit, vectorised and in linear time."""

import numpy as np
from scipy import sparse

# Tuned on generated graphs of teams: the largest fraction of the nodes in a small and in a large
# community, and the size that is always allowed.
SMALL_SHARE = 1 / 60
LARGE_SHARE = 1 / 4
MIN_SIZE_LIMIT = 8
# Resource limits.
MAX_LEVELS = 6
N_SWEEPS = 10


def detect_communities(
    adjacency: sparse.csr_array,
    groups: np.ndarray,
    max_share: float,
    seed: int,
    n_levels: int = MAX_LEVELS,
) -> np.ndarray:
    """Each node's community, of at most about `max_share` of the nodes.

    `groups` are numbered from 0 and stay whole. Each level merges the previous one's communities.

    >>> import numpy as np
    >>> import wgsrc
    >>> from wgsrc.diagnosis.communities import detect_communities
    >>> triangles = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)]
    >>> graph = wgsrc.Graph(None, triangles, [0] * 6)
    >>> communities = detect_communities(graph.adjacency, np.arange(6), 0.5, seed=0)
    >>> (communities == communities[0]).tolist()
    [True, True, True, False, False, False]
    """
    rng = np.random.default_rng(seed)
    max_size = max(max_share * len(groups), MIN_SIZE_LIMIT)
    for _ in range(n_levels):
        membership = _encode_one_hot(groups)
        coarse_adjacency = sparse.csr_array(membership.T @ adjacency @ membership)
        merged = _move_nodes(coarse_adjacency, np.bincount(groups), max_size, rng)
        groups = merged[groups]
        if merged.max() + 1 > 0.98 * len(merged):
            break
    return groups


def _move_nodes(
    adjacency: sparse.csr_array, sizes: np.ndarray, max_size: float, rng: np.random.Generator
) -> np.ndarray:
    """Louvain's local phase: move nodes to the community with the largest modularity gain."""
    n_nodes = len(sizes)
    strength = adjacency.sum(axis=1)
    # A tiny self-loop makes each node's current community a candidate.
    adjacency = adjacency + sparse.diags_array(1e-6 - adjacency.diagonal())
    communities = np.arange(n_nodes)
    for _ in range(N_SWEEPS):
        # With fully synchronous updates, two neighbours would swap communities for ever.
        active = np.flatnonzero(rng.random(n_nodes) < 0.5)
        candidates = sparse.csr_array(adjacency[active] @ _encode_one_hot(communities))
        nodes = np.repeat(active, np.diff(candidates.indptr))
        targets = candidates.indices
        is_current = targets == communities[nodes]
        target_strength = np.bincount(communities, strength)[targets] - is_current * strength[nodes]
        gains = candidates.data - strength[nodes] * target_strength / max(strength.sum(), 1)
        gains += 1e-7 * rng.random(len(gains))
        is_full = np.bincount(communities, sizes)[targets] + sizes[nodes] > max_size
        gains[is_full & ~is_current] = -np.inf
        max_gains = np.maximum.reduceat(gains, candidates.indptr[:-1])
        is_best = gains == np.repeat(max_gains, np.diff(candidates.indptr))
        communities[nodes[is_best]] = targets[is_best]
    return np.unique(communities, return_inverse=True)[1]


def _encode_one_hot(groups: np.ndarray) -> sparse.csr_array:
    return sparse.eye_array(groups.max() + 1, format="csr")[groups]

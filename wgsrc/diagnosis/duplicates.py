"""Duplicate detection: row hashing for equal nodes, and a radius search for nearly equal ones.

`match_equal_rows` is the detector. `find_twins` lists its matches across a split, and
`find_duplicate_groups` joins those that chance does not explain into groups for cross-validation.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from wgsrc.graph import Graph
from wgsrc.split import Split

# Tuned on the generated graphs of tests/test_duplicates.py, and on Chameleon and Squirrel.
# A match is significant if fewer nodes than this are expected to show it by chance.
MAX_EXPECTED_MATCHES = 0.01
# Small cliques and the leaves of a hub share fewer neighbours than this by chance.
MIN_SHARED_NEIGHBOURS = 4
# Where this fraction of the nodes are duplicates, two shared neighbours count too.
HIGH_DUPLICATE_RATE = 0.15
# Candidate radii, as fractions of the median distance to the `N_NEIGHBOURS`-th nearest row.
RELATIVE_RADII = np.array([0.4, 0.2, 0.1, 0.03])
N_NEIGHBOURS = 20

# Resource limits: rows that estimate value frequencies, rows that choose the radius, and the
# dimensions in which a k-d tree is still fast.
N_FREQUENCY_SAMPLES = 1000
N_RADIUS_SAMPLES = 200
N_TREE_DIMENSIONS = 8
# Resource limit: a random projection then keeps ratios of distances to about an eighth.
N_COMPONENTS = 32


def project_randomly(features: Any) -> np.ndarray:
    """Project `features` onto orthonormal directions. Up to `N_COMPONENTS` columns only rotate."""
    gaussian = np.random.default_rng(0).normal(size=(features.shape[1], N_COMPONENTS))
    return features @ np.linalg.qr(gaussian).Q


def match_equal_rows(matrix: Any, candidates: np.ndarray) -> np.ndarray:
    """For each row, the first of `candidates` that equals it, or -1. Zero rows match nothing."""
    # Rows are equal, almost surely, if a random projection of them is. BLAS would round equal
    # dense rows differently.
    direction = np.random.default_rng(0).normal(size=matrix.shape[1])
    is_sparse = sparse.issparse(matrix)
    hashes = matrix @ direction if is_sparse else np.einsum("ij,j->i", matrix, direction)
    row_by_hash = pd.Series(candidates, hashes[candidates]).drop(0.0, errors="ignore")
    row_by_hash = row_by_hash[~row_by_hash.index.duplicated()]
    return row_by_hash.reindex(hashes, fill_value=-1).to_numpy()


def find_twins(graph: Graph, split: Split, *, group_ids: np.ndarray | None = None) -> pd.DataFrame:
    """For each test node, a training node with the same `neighbours` or `features`.

    Entries are row numbers, or -1 where there is none. Neighbours are out-neighbours; an empty set
    or an all-zero row of features matches nothing. With `group_ids`, one for each node, only
    matches within a group count. That is how a report leaves out matches by chance.

    >>> import numpy as np
    >>> from wgsrc import Graph, Split, find_twins
    >>> graph = Graph(np.eye(4), [(0, 1), (3, 1)], [0, 1, 1, 0])
    >>> find_twins(graph, Split([0, 1], [2], [3])).values.tolist()
    [[0, -1]]
    """
    columns = {}
    for criterion, matrix in {"neighbours": graph.links, "features": graph.features}.items():
        matches = match_equal_rows(matrix, split.train)
        if group_ids is not None:
            matches = np.where(group_ids[matches] == group_ids, matches, -1)
        columns[criterion] = matches[split.test]
    return pd.DataFrame(columns, index=graph.ids[split.test])


def duplicates(graph: Graph, split: Split, *, group_ids: np.ndarray | None = None) -> pd.DataFrame:
    """Summarise `find_twins`: the `share` of test nodes with a match, and the `copy_accuracy`.

    That is how often a labelled test node has exactly the label of its match.

    >>> import numpy as np
    >>> from wgsrc import Graph, Split, duplicates
    >>> graph = Graph(np.eye(4), [(0, 1), (3, 1)], [0, 1, 1, 0])
    >>> duplicates(graph, Split([0, 1], [2], [3])).loc["neighbours"].tolist()
    [1.0, 1.0]
    """
    matches = find_twins(graph, split, group_ids=group_ids)
    label_codes, _ = pd.factorize(graph.labels)
    is_correct = pd.DataFrame(label_codes[matches] == label_codes[split.test, None], *matches.axes)
    is_scored = (matches >= 0) & graph.is_labelled[split.test, None]
    accuracy = is_correct.astype(float).where(is_scored).mean()
    table = pd.DataFrame({"share": (matches >= 0).mean(), "copy_accuracy": accuracy})
    return table.rename_axis("same")


def find_duplicate_groups(graph: Graph) -> tuple[np.ndarray, list[str]]:
    """Group the nodes with the same or nearly the same features, or with the same neighbours.

    Returns each node's group, numbered from 0, and the criteria behind a notable share of the
    matches: "neighbours", "listed_links", "features" or "near_features".

    >>> import numpy as np
    >>> import wgsrc
    >>> from wgsrc.diagnosis.duplicates import find_duplicate_groups
    >>> records = np.random.default_rng(0).normal(size=(50, 9))
    >>> graph = wgsrc.Graph(np.tile(records, (2, 1)), [], np.arange(100) % 2)
    >>> group_ids, criteria = find_duplicate_groups(graph)
    >>> int(group_ids.max() + 1), criteria
    (50, ['features'])
    """
    matches = {"neighbours": _pair_equal_neighbourhoods(graph.links)}
    if not graph.direction_declared and graph.arcs.nnz < graph.adjacency.nnz:
        # A copied page lists the same links, whichever other pages link to it.
        matches["listed_links"] = _pair_equal_neighbourhoods(graph.arcs)
    if graph.has_features:
        # A row that over 1% of the nodes share is a category, not a record.
        matches["features"] = _pair_equal_rows(graph.features, max_share=0.01)
        matches["near_features"] = _pair_near_rows(graph.features)
    matches = {name: pairs for name, pairs in matches.items() if _have_similar_labels(graph, pairs)}
    all_pairs = np.vstack([np.empty((0, 2), int), *matches.values()])
    match_graph = sparse.coo_array((np.ones(len(all_pairs)), all_pairs.T), graph.adjacency.shape)
    _, group_ids = connected_components(match_graph, directed=False)
    criteria = [name for name, pairs in matches.items() if len(pairs) > len(all_pairs) / 20]
    return group_ids, criteria


def _pair_equal_neighbourhoods(adjacency: sparse.csr_array) -> np.ndarray:
    """Pairs of nodes with the same neighbours."""
    # Neighbours that over 10% of the nodes share mark a node type, not a record.
    pairs = _pair_equal_rows(adjacency, max_share=0.1, min_nonzeros=MIN_SHARED_NEIGHBOURS)
    # In a near-clique, two nodes that are not adjacent match by chance.
    originals, inverse = np.unique(pairs[:, 1], return_inverse=True)
    neighbourhoods = adjacency[originals].astype(np.float32)
    n_internal_edges = (neighbourhoods @ adjacency).multiply(neighbourhoods).sum(axis=1)
    degree = np.diff(neighbourhoods.indptr)
    pairs = pairs[(n_internal_edges < degree * (degree - 1.0) / 2)[inverse]]
    if len(pairs) < HIGH_DUPLICATE_RATE * adjacency.shape[0]:
        return pairs
    return _pair_equal_rows(adjacency, max_share=0.1, min_nonzeros=2, max_expected=np.inf)


def _pair_equal_rows(
    matrix: Any, max_share: float, min_nonzeros: int = 1, max_expected: float = MAX_EXPECTED_MATCHES
) -> np.ndarray:
    """Pairs of a row and the first row equal to it, where chance would not make them equal."""
    indices = np.arange(matrix.shape[0])
    matches = match_equal_rows(matrix, indices)
    pairs = np.column_stack([indices, matches])[(matches >= 0) & (matches != indices)]
    originals, inverse, n_copies = np.unique(pairs[:, 1], return_inverse=True, return_counts=True)
    if not len(originals):
        return pairs
    rows = sparse.csr_array(matrix[originals])
    is_record = n_copies + 1 <= max(N_NEIGHBOURS, max_share * len(indices))
    is_record &= np.diff(rows.indptr) >= min_nonzeros
    is_record &= _estimate_chance_matches(rows, matrix) < max_expected
    return pairs[is_record[inverse]]


def _estimate_chance_matches(rows: sparse.csr_array, matrix: Any) -> np.ndarray:
    """How many nodes would have all of a row's non-zero entries, if columns were independent."""
    n_nodes = matrix.shape[0]
    sampled = np.random.default_rng(0).permutation(n_nodes)[:N_FREQUENCY_SAMPLES]
    sample = sparse.csr_array(matrix[sampled])
    # A complex number holds an entry's column and its value.
    entry_counts = pd.Series(sample.indices + 1j * sample.data).value_counts(sort=False)
    counts = entry_counts.reindex(rows.indices + 1j * rows.data, fill_value=1).to_numpy()
    log_frequencies = rows.astype(float)
    log_frequencies.data = np.log(counts / len(sampled))
    return n_nodes * np.exp(log_frequencies.sum(axis=1))


def _pair_near_rows(features: Any) -> np.ndarray:
    """Pairs of unequal rows that are far closer to each other than to the rest."""
    points = project_randomly(features)
    _, distinct = np.unique(points[:, 0].round(9), return_index=True)
    points = points[distinct]
    radius = _select_radius(points)
    if radius is None:
        return np.empty((0, 2), int)
    # The tree proposes candidates in a few dimensions, and all dimensions verify them.
    reduced = points[:, :N_TREE_DIMENSIONS]
    bound = 1.5 * radius * np.sqrt(reduced.shape[1] / points.shape[1])
    _, nearest = KDTree(reduced).query(reduced, [2, 3, 4, 5], eps=1, distance_upper_bound=bound)
    pairs = []
    for candidates in nearest.T:
        nodes = np.flatnonzero(candidates < len(points))
        distance = np.linalg.norm(points[nodes] - points[candidates[nodes]], axis=1)
        pairs.append(np.column_stack([nodes, candidates[nodes]])[distance < radius])
    return distinct[np.vstack(pairs)]


def _select_radius(points: np.ndarray) -> float | None:
    """A distance within which many rows have a neighbour, while few have one just beyond it.

    Smoothly distributed rows, in any dimension, have more neighbours in the annulus from r to 2r
    than within r. Near-duplicates leave that annulus almost empty.
    """
    if len(points) <= 2 * N_NEIGHBOURS:
        return None
    centred = (points - points.mean(axis=0)).astype(np.float32)
    norms = np.vecdot(centred, centred)
    nearest = []
    for row in np.random.default_rng(0).permutation(len(points))[:N_RADIUS_SAMPLES]:
        squares = norms - centred @ (2 * centred[row]) + norms[row]
        squares[row] = np.inf
        nearest.append(np.partition(squares, N_NEIGHBOURS)[: N_NEIGHBOURS + 1].clip(0))
    distances = np.sqrt(nearest)
    for radius in np.median(distances[:, -1]) * RELATIVE_RADII:
        is_inside = distances < radius
        is_in_annulus = (distances < 1.8 * radius) & ~is_inside
        if is_inside.any(axis=1).mean() >= 0.04 and is_in_annulus.sum() < is_inside.sum() / 4:
            return radius
    return None


def _have_similar_labels(graph: Graph, pairs: np.ndarray) -> bool:
    """Whether labels differ within `pairs` less than half as much as between random nodes."""
    pairs = pairs[graph.is_labelled[pairs].all(axis=1)]
    if not len(pairs):
        return False
    if graph.task == "classification":
        first, second = graph.codes[pairs].T
        class_prior = np.bincount(graph.codes[graph.is_labelled]) / graph.is_labelled.sum()
        return np.mean(first != second) < np.mean(1 - class_prior[first]) / 2
    first, second = graph.labels[pairs].T
    by_chance = np.nanvar(graph.labels) + np.mean((first - np.nanmean(graph.labels)) ** 2)
    return np.mean((first - second) ** 2) < by_chance / 2

"""Fisher coordinate selection (Eqs. 2 and 3)."""

from collections.abc import Iterable, Sequence

import numpy as np

from wgsrc.method.blocks import EPS
from wgsrc.method.dictionary import Dictionary

#: The row count, the column means and the columns' sums of squared deviations.
type Moments = tuple[int, np.ndarray, np.ndarray]


def scatter_ratio(classes: Sequence[np.ndarray]) -> np.ndarray:
    """Eq. 3: each column's scatter between classes over that within, from each class's rows."""
    return _compute_fisher_ratio(_compute_moments(np.array(rows, float)) for rows in classes)


def fisher_scores(dictionary: Dictionary, members: Sequence[np.ndarray]) -> np.ndarray:
    """`scatter_ratio` of a dictionary, in chunks. `members` lists each class's training nodes.

    >>> import numpy as np
    >>> import wgsrc
    >>> from wgsrc.method.dictionary import Dictionary
    >>> from wgsrc.method.fisher import fisher_scores
    >>> graph = wgsrc.Graph([[1, 0], [4, 3], [0, 1], [3, 4]], [], [0, 0, 1, 1])
    >>> fisher_scores(Dictionary(graph, ["X"]), [np.array([0, 1]), np.array([2, 3])])
    array([1.8, 1.8])
    """
    class_index = np.empty(dictionary.graph.n_nodes, int)
    for index, nodes in enumerate(members):
        class_index[nodes] = index
    chunks = dictionary.map_rows(
        lambda nodes, rows: (class_index[nodes[0]], _compute_moments(rows)), members
    )
    by_class: dict[int, Moments] = {}
    for index, moments in chunks:
        by_class[index] = _merge_moments(by_class[index], moments) if index in by_class else moments
    return _compute_fisher_ratio(by_class.values())


def select_coordinates(scores: np.ndarray, n_coordinates: int) -> np.ndarray:
    """Eq. 2: the highest-scoring coordinates, best first. Ties go to the lower index.

    >>> import numpy as np
    >>> from wgsrc.method.fisher import select_coordinates
    >>> select_coordinates(np.array([0.1, 0.7, 0.1, 0.4]), 3)
    array([1, 3, 0])
    """
    return np.argsort(-scores, kind="stable")[:n_coordinates]


def _compute_fisher_ratio(by_class: Iterable[Moments]) -> np.ndarray:
    """Eq. 3. Unlike BLAS, `einsum` rounds equal columns alike, so that their scores tie."""
    counts, means, scatters = (np.array(each, float) for each in zip(*by_class, strict=True))
    centre = np.einsum("c,cj->j", counts / counts.sum(), means)
    between = np.einsum("c,cj->j", counts, (means - centre) ** 2)
    return between / (scatters.sum(axis=0) + EPS)


def _compute_moments(rows: np.ndarray) -> Moments:
    """The moments of `rows`, which are centred in place."""
    mean = rows.mean(axis=0)
    rows -= mean
    return len(rows), mean, np.einsum("ij,ij->j", rows, rows)


def _merge_moments(first: Moments, second: Moments) -> Moments:
    """Chan's update, which avoids the cancellation in raw sums of squares."""
    count, mean, scatter = first
    other_count, other_mean, other_scatter = second
    shift = other_mean - mean
    fraction = other_count / (count + other_count)
    added_scatter = other_scatter + shift**2 * (count * fraction)
    return count + other_count, mean + shift * fraction, scatter + added_scatter

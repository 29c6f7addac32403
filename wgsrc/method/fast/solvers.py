"""Subspaces and ridge regressions for every K, from FᵀF (primal) or from F Fᵀ (dual).

The K highest coordinates are nested, so the products for a larger K extend those for a smaller one.
`members` lists each class's training nodes, and `sizes` the values of K in ascending order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, batched, pairwise, product

import numpy as np

from wgsrc.method.dictionary import Dictionary
from wgsrc.method.fast.scoring import BranchScorer
from wgsrc.method.ridge import ridge_solve
from wgsrc.method.subspaces import Subspace
from wgsrc.runtime.threads import call_single_threaded, split_into_chunks, thread_imap, thread_map

# Tuned on timings: the rows that the primal form multiplies at a time, and the order of matrix
# below which threads would only wait for each other.
MIN_BATCH_ROWS = 4096
MIN_THREADED_ORDER = 200


@dataclass
class PrimalSolver:
    """For more training nodes than coordinates. It streams over the nodes."""

    dictionary: Dictionary
    members: Sequence[np.ndarray]
    columns: np.ndarray
    sizes: Sequence[int]

    def fit(self, max_dim: int, alphas: Sequence[float]) -> list[BranchScorer]:
        """The branches on the first K columns, for each K."""
        gram = np.zeros((len(self.columns), len(self.columns)))
        class_sums = []
        subspaces = []
        for moments, total, fitted in thread_imap(
            lambda nodes: self._fit_class(nodes, max_dim), self.members
        ):
            gram += moments
            class_sums.append(total)
            subspaces.append(fitted)
        systems = [(gram[:k, :k], np.column_stack(class_sums)[:k]) for k in self.sizes]
        by_size = zip(*subspaces, strict=True)
        return list(map(BranchScorer, by_size, _solve_ridges(systems, alphas), strict=True))

    def iterate_inputs(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The scorer's inputs for `rows`, for each K."""
        return (rows[:, :size] for size in self.sizes)

    def _fit_class(
        self, nodes: np.ndarray, max_dim: int
    ) -> tuple[np.ndarray, np.ndarray, list[Subspace]]:
        n_columns = len(self.columns)
        moments = np.zeros((n_columns, n_columns))
        total = np.zeros(n_columns)
        for chunk in split_into_chunks(nodes, max(n_columns, MIN_BATCH_ROWS)):
            rows = self.dictionary.rows(chunk, self.columns).astype(float, copy=False)
            moments += rows.T @ rows
            total += rows.sum(axis=0)
        subspaces = []
        for k in self.sizes:
            if len(nodes) <= k:  # Then the only chunk holds the whole class.
                selected = rows[:, :k]
                dual = Subspace.from_gram(selected @ selected.T, max_dim)
                subspaces.append(dual.in_coordinates(selected))
            else:
                mean = total[:k] / len(nodes)
                subspaces.append(Subspace.from_moments(moments[:k, :k], mean, len(nodes), max_dim))
        return moments, total, subspaces


class DualSolver:
    """For fewer training nodes than coordinates. It stores their rows, sorted by class."""

    def __init__(
        self,
        dictionary: Dictionary,
        members: Sequence[np.ndarray],
        columns: np.ndarray,
        sizes: Sequence[int],
    ) -> None:
        self.class_sizes = list(map(len, members))
        self.class_slices = make_slices(accumulate(self.class_sizes))
        self.column_slices = make_slices(sizes)
        self.train_rows = rows = dictionary.rows(np.concatenate(members), columns)
        # A further cut in the middle balances two threads.
        stops = sorted({*sizes, sizes[-1] // 2})
        increments = thread_imap(lambda cut: rows[:, cut] @ rows[:, cut].T, make_slices(stops))
        cumulative = zip(accumulate(increments), stops, strict=True)
        self.grams = [gram for gram, stop in cumulative if stop in sizes]

    def fit(self, max_dim: int, alphas: Sequence[float]) -> list[BranchScorer]:
        """The branches on the first K columns, for each K."""
        n_classes = len(self.class_sizes)
        one_hot = np.repeat(np.eye(n_classes), self.class_sizes, axis=0)
        blocks = [gram[rows, rows] for gram, rows in product(self.grams, self.class_slices)]
        subspaces = map_matrices(
            lambda gram: Subspace.from_gram(gram, max_dim), blocks, len(one_hot)
        )
        coefs = _solve_ridges([(gram, one_hot) for gram in self.grams], alphas)
        by_size = zip(batched(subspaces, n_classes, strict=True), coefs, strict=True)
        return [BranchScorer(*each, self.class_slices) for each in by_size]

    def iterate_inputs(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The scorer's inputs for `rows`, for each K."""
        return accumulate(rows[:, cut] @ self.train_rows[:, cut].T for cut in self.column_slices)

    def to_primal(
        self, subspaces: list[Subspace], dual_coef: np.ndarray, size: int
    ) -> tuple[list[Subspace], np.ndarray]:
        """Convert weights on the training nodes to weights on the first `size` columns."""

        def convert_class(c: int) -> tuple[Subspace, np.ndarray]:
            rows = self.train_rows[self.class_slices[c], :size]
            weights = dual_coef[self.class_slices[c]].astype(rows.dtype)
            return subspaces[c].in_coordinates(rows), weights.T @ rows

        results = map_matrices(convert_class, range(len(subspaces)), len(dual_coef))
        converted, coefs = zip(*results, strict=True)
        return list(converted), reduce(np.add, coefs).T


def make_slices(stops: Iterable[int]) -> list[slice]:
    """The slices from 0 to the first stop, from there to the second, and so on."""
    return [slice(start, stop) for start, stop in pairwise([0, *stops])]


def map_matrices[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], order: int
) -> list[Result]:
    """`function` of each item, on threads if matrices of this `order` are large enough."""
    if order < MIN_THREADED_ORDER:
        return call_single_threaded(list, map(function, items))
    return thread_map(function, items)


def _solve_ridges(
    systems: Sequence[tuple[np.ndarray, np.ndarray]], alphas: Sequence[float]
) -> list[np.ndarray]:
    """For each Gram matrix and right-hand side, the solutions: input by α by class."""
    tasks = [(*system, alpha) for system, alpha in product(systems, alphas)]
    solutions = map_matrices(lambda task: ridge_solve(*task), tasks, len(systems[-1][0]))
    return [np.stack(each, axis=1) for each in batched(solutions, len(alphas), strict=True)]

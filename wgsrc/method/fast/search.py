"""The grid search on the validation nodes (Section 3.5), with all common work shared.

Products add up over nested K. One eigendecomposition per class and K serves every r_max and η.
Each distinct α is solved once, and fusion is a broadcast.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.method.dictionary import Dictionary
from wgsrc.method.fast.candidates import Candidates, compute_score_moments
from wgsrc.method.fast.solvers import DualSolver, PrimalSolver, make_slices, map_matrices
from wgsrc.method.fisher import select_coordinates
from wgsrc.method.grids import Grid

# Resource limit: the search caches this many scores, so that `predict` can skip their nodes.
MAX_CACHED_SCORES = 2**23


class GridSearch:
    """Every configuration of `grid`, fitted. `members` lists each class's training nodes."""

    def __init__(
        self, dictionary: Dictionary, fisher: np.ndarray, members: Sequence[np.ndarray], grid: Grid
    ) -> None:
        self.dictionary = dictionary
        capped_sizes = [min(k, len(fisher)) for k in grid["n_coordinates"]]
        self.sizes, self.size_index = np.unique(capped_sizes, return_inverse=True)
        self.column_slices = make_slices(self.sizes)
        ranked = select_coordinates(fisher, self.sizes[-1])
        # Order does not matter between two values of K, and ascending columns are faster to gather.
        self.columns = np.concatenate([np.sort(ranked[cut]) for cut in self.column_slices])

        train = np.concatenate(members)
        solver_class = DualSolver if len(train) <= len(self.columns) else PrimalSolver
        self.solver = solver_class(dictionary, members, self.columns, self.sizes.tolist())
        alphas = sorted({alpha for each in grid["alphas"] for alpha in each})
        scorers = self.solver.fit(max(grid["max_dim"]), alphas)
        self.candidates = [Candidates(scorer, grid, alphas) for scorer in scorers]

        n_matrices = sum(len(each.ranks) + len(alphas) for each in self.candidates)
        self.max_cached_nodes = MAX_CACHED_SCORES // (n_matrices * len(members))
        self.cache: list[tuple[np.ndarray, list[np.ndarray]]] = []
        for candidates, moments in zip(self.candidates, self._compute_moments(train), strict=True):
            candidates.fit_scales(moments)

    def evaluate(self, nodes: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each configuration's accuracy on `nodes`, with an axis per hyperparameter.

        `y` is indexed by node, and holds classes as indices into `members`.
        """
        counts = self._sum_over_chunks(
            lambda candidates, scores, chunk: candidates.count_correct(scores, y[chunk]), nodes
        )
        return np.array(counts)[self.size_index] / len(nodes)

    def get_configuration(self, k_index: Any, *index: Any) -> tuple:
        """The configuration at this index of the array that `evaluate` returns.

        Returns its columns, subspaces, PCA scale and coefficients, as `WGSRC` stores them, and a
        frame of Eq. 10 for the nodes that the search has scored already, or None.
        """
        size_index = self.size_index[k_index]
        size = self.sizes[size_index]
        candidates = self.candidates[size_index]
        subspaces, pca_scale, coef = candidates.get_model(index)
        if isinstance(self.solver, DualSolver):
            subspaces, coef = self.solver.to_primal(subspaces, coef, size)
        frames = [
            pd.DataFrame(candidates.fuse_scores(scores[size_index], index), nodes)
            for nodes, scores in self.cache
        ]
        cached_scores = pd.concat(frames) if frames else None
        return self.columns[:size], subspaces, pca_scale, -coef.T, cached_scores

    def _compute_moments(self, train: np.ndarray) -> list[np.ndarray]:
        if isinstance(self.solver, PrimalSolver):
            return self._sum_over_chunks(lambda _, scores, __: compute_score_moments(scores), train)
        # The training nodes' inputs are the Gram matrices.
        grams = self.solver.grams
        scores = map_matrices(
            lambda k: self.candidates[k].compute_scores(grams[k], grams[k].diagonal()),
            range(len(grams)),
            len(train),
        )
        self.cache.append((train, scores))
        return map_matrices(compute_score_moments, scores, len(train))

    def _sum_over_chunks(
        self, statistic: Callable[..., np.ndarray], nodes: np.ndarray
    ) -> list[np.ndarray]:
        """For each K, the sum of `statistic(candidates, scores, chunk)` over chunks of `nodes`."""

        def process_chunk(chunk: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
            norms = accumulate(np.vecdot(rows[:, cut], rows[:, cut]) for cut in self.column_slices)
            inputs = self.solver.iterate_inputs(rows)
            scores = list(
                map(Candidates.compute_scores, self.candidates, inputs, norms, strict=True)
            )
            if len(nodes) <= self.max_cached_nodes:
                self.cache.append((chunk, scores))
            return [statistic(*each, chunk) for each in zip(self.candidates, scores, strict=True)]

        by_chunk = self.dictionary.map_rows(process_chunk, [nodes], self.columns)
        return [np.sum(terms, axis=0) for terms in zip(*by_chunk, strict=True)]

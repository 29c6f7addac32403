"""Every configuration that shares one K, scaled and fused together (Eqs. 6 to 10)."""

from collections.abc import Sequence

import numpy as np

from wgsrc.method.blocks import EPS
from wgsrc.method.fast.scoring import BranchScorer
from wgsrc.method.fusion import fuse
from wgsrc.method.grids import Grid
from wgsrc.method.subspaces import Subspace


class Candidates:
    """The configurations of one `BranchScorer`. An `index` locates r_max, η, α set and w in `grid`.

    Each scaled branch is a linear combination of the matrices of `compute_scores`. So their
    covariance over the training nodes gives every standard deviation at once.
    """

    def __init__(self, scorer: BranchScorer, grid: Grid, alphas: Sequence[float]) -> None:
        self.scorer = scorer
        self.grid = grid
        self.alphas = alphas
        uncapped_ranks = [
            [each.rank(max(grid["max_dim"]), energy) for each in scorer.subspaces]
            for energy in grid["energy"]
        ]
        ranks = np.minimum.outer(grid["max_dim"], uncapped_ranks)
        # Pairs of r_max and η that give every class the same rank share their residuals.
        self.ranks, inverse = np.unique(np.vstack([*ranks]), axis=0, return_inverse=True)
        self.rank_index = inverse.reshape(ranks.shape[:2])

    def compute_scores(self, inputs: np.ndarray, squared_norms: np.ndarray) -> np.ndarray:
        """The unscaled scores of some nodes: matrix by class by node."""
        return self.scorer.compute_scores(inputs, squared_norms, self.ranks)

    def fit_scales(self, moments: np.ndarray) -> None:
        """Eqs. 6 to 9, from `compute_score_moments` of the training nodes."""
        means = moments[-1, :-1] / moments[-1, -1]
        covariance = moments[:-1, :-1] / moments[-1, -1] - np.outer(means, means)

        def scale_to_unit_variance(combinations: np.ndarray) -> np.ndarray:
            variances = np.vecdot(combinations @ covariance, combinations).clip(0)
            return combinations / (np.sqrt(variances)[:, None] + EPS)

        n_ranks = len(self.ranks)
        scaled = scale_to_unit_variance(np.eye(len(means)))
        self.pca_scales = scaled.diagonal()[:n_ranks]
        by_alpha = dict(zip(self.alphas, scaled[n_ranks:], strict=True))
        averages = [
            sum(by_alpha[alpha] for alpha in each) / len(each) for each in self.grid["alphas"]
        ]
        self.alpha_weights = scale_to_unit_variance(-np.array(averages))[:, n_ranks:]

    def count_correct(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How many nodes each configuration predicts as `y`: r_max by η by α set by w."""
        pca, ridge = self._scale(scores)
        weights = np.array(self.grid["weight"])[:, None, None]
        predictions = (fuse(each, ridge[:, None], weights).argmin(axis=-2) for each in pca)
        counts = np.array([np.count_nonzero(each == y, axis=-1) for each in predictions])
        return counts[self.rank_index]

    def fuse_scores(self, scores: np.ndarray, index: tuple[int, ...]) -> np.ndarray:
        """One configuration's Eq. 10, node by class."""
        pca, ridge = self._scale(scores)
        *rank_key, alpha_index, weight_index = index
        weight = self.grid["weight"][weight_index]
        return fuse(pca[self.rank_index[*rank_key]], ridge[alpha_index], weight).T

    def get_model(self, index: tuple[int, ...]) -> tuple[list[Subspace], float, np.ndarray]:
        """One configuration's subspaces, their scale, and ridge coefficients with Eqs. 6 to 9."""
        *rank_key, alpha_index, _ = index
        row = self.rank_index[*rank_key]
        subspaces = list(
            map(Subspace.truncated, self.scorer.subspaces, self.ranks[row], strict=True)
        )
        coef = np.einsum("a,iac->ic", self.alpha_weights[alpha_index], self.scorer.ridge_coef)
        return subspaces, float(self.pca_scales[row]), coef

    def _scale(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, ridge_scores = np.split(scores, [len(self.ranks)])
        pca = residuals * self.pca_scales[:, None, None]
        return pca, np.einsum("sa,acn->scn", self.alpha_weights, ridge_scores)


def compute_score_moments(scores: np.ndarray) -> np.ndarray:
    """Sums of products among stacked score matrices and a constant. They add up over nodes."""
    flat = scores.reshape(len(scores), -1)
    flat = np.vstack([flat, np.ones(flat.shape[1])])
    return flat @ flat.T

"""The PCA and ridge branches for one K, at every rank and every α, in a few matrix products."""

from collections.abc import Sequence

import numpy as np

from wgsrc.method.subspaces import Subspace


class BranchScorer:
    """Class subspaces, and `ridge_coef`, which is input by α by class.

    The inputs are a node's coordinates or, in the dual form, its inner products with the training
    nodes, among which `class_slices` locates each class.
    """

    def __init__(
        self,
        subspaces: Sequence[Subspace],
        ridge_coef: np.ndarray,
        class_slices: Sequence[slice] = (),
        dtype: type = np.float64,
    ) -> None:
        self.subspaces = subspaces
        self.ridge_coef = ridge_coef
        self.class_slices = class_slices
        # A row for each product that is needed: with μ, with B, and with the ridge coefficients.
        self.projections = [np.vstack([each.mean, each.basis.T]) for each in subspaces]
        self.projections.append(ridge_coef.reshape(len(ridge_coef), -1).T)
        if not class_slices:
            self.offsets = np.cumsum([len(each) for each in self.projections[:-1]])
            self.projections = [np.vstack(self.projections, dtype=dtype)]

    def compute_scores(
        self, inputs: np.ndarray, squared_norms: np.ndarray, ranks: np.ndarray
    ) -> np.ndarray:
        """Class-by-node matrices: Eq. 4 for each row of class `ranks`, then Eq. 5 for each α."""
        *class_products, ridge_products = self._project(inputs)
        _, n_alphas, n_classes = self.ridge_coef.shape
        scores = np.empty((len(ranks) + n_alphas, n_classes, len(inputs)))
        for c, (subspace, products) in enumerate(zip(self.subspaces, class_products, strict=True)):
            # This is `Subspace.residuals` at several ranks, from μᵀf, Bᵀf and fᵀf.
            to_centre = squared_norms - 2 * products[0] + subspace.mean_products[0]
            explained = np.square(products[1:] - subspace.mean_products[1:, None])
            is_within_rank = np.arange(len(explained)) < ranks[:, c, None]
            residuals = to_centre - is_within_rank.astype(float) @ explained
            scores[: len(ranks), c] = np.maximum(residuals, 0)
        scores[len(ranks) :] = ridge_products.reshape(n_alphas, n_classes, len(inputs))
        return scores

    def _project(self, inputs: np.ndarray) -> list[np.ndarray]:
        if not self.class_slices:
            return np.split(self.projections[0] @ inputs.T, self.offsets)
        pairs = zip(self.projections, [*self.class_slices, slice(None)], strict=True)
        return [projection @ inputs[:, columns].T for projection, columns in pairs]

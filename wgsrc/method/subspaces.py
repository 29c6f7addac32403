"""Class subspaces and their residuals (Eq. 4)."""

from dataclasses import dataclass, replace

import numpy as np

from wgsrc.method.blocks import EPS
from wgsrc.migration import VersionedPickleMixin


@dataclass(frozen=True)
class Subspace(VersionedPickleMixin):
    """One class's centre μ and orthonormal principal directions B.

    In the dual form of `from_gram`, `mean` and `basis` hold weights on the class's own rows, and
    apply to inner products with those rows. `in_coordinates` converts them to vectors.

    >>> import numpy as np
    >>> from wgsrc.method.subspaces import Subspace
    >>> line = Subspace.from_rows(np.array([[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]]), max_dim=2)
    >>> line.rank(max_dim=2, energy=0.9), line.residuals(np.array([[7.0, 3.0]])).round(6)
    (1, array([9.]))
    """

    mean: np.ndarray
    basis: np.ndarray
    #: Every eigenvalue of the centred scatter above ε, largest first.
    scatter: np.ndarray
    #: μᵀμ, then μᵀB.
    mean_products: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray, max_dim: int) -> Subspace:
        """Fit to a class's training rows: their mean, and their principal directions about it."""
        mean = rows.mean(axis=0)
        _, singular_values, directions = np.linalg.svd(rows - mean, full_matrices=False)
        scatter = singular_values**2
        scatter = scatter[scatter > EPS][: len(rows) - 1]
        basis = directions[: min(max_dim, len(scatter))].T
        return cls(mean, basis, scatter, np.append(mean @ mean, mean @ basis))

    def rank(self, max_dim: int, energy: float) -> int:
        """The smallest rank that retains the fraction `energy` of the scatter, up to `max_dim`."""
        rank = self.scatter.cumsum().searchsorted(energy * self.scatter.sum()) + 1
        return int(min(rank, max_dim, self.basis.shape[1]))

    def truncated(self, rank: int) -> Subspace:
        """Only the first `rank` directions."""
        return replace(
            self, basis=self.basis[:, :rank], mean_products=self.mean_products[: rank + 1]
        )

    def residuals(self, rows: np.ndarray, squared_norms: np.ndarray | None = None) -> np.ndarray:
        """Eq. 4: each row's squared distance. Inner products need their nodes' `squared_norms`.

        By Pythagoras, ‖(I − BBᵀ)(f − μ)‖² is ‖f − μ‖² less ‖Bᵀ(f − μ)‖².
        """
        if squared_norms is None:
            squared_norms = np.vecdot(rows, rows)
        to_centre = squared_norms - 2 * (rows @ self.mean) + self.mean_products[0]
        projected = rows @ self.basis - self.mean_products[1:]
        return np.maximum(to_centre - np.vecdot(projected, projected), 0)

    @classmethod
    def from_gram(cls, gram: np.ndarray, max_dim: int) -> Subspace:
        """Fit to F Fᵀ, the smaller matrix when a class has fewer nodes than coordinates."""
        products_with_mean = gram.mean(axis=0, dtype=float)
        mean_squared_norm = products_with_mean.mean()
        centred = gram - products_with_mean - products_with_mean[:, None] + mean_squared_norm
        scatter, vectors = _decompose_scatter(centred, gram, len(gram), max_dim)
        basis = (vectors - vectors.mean(axis=0)) / np.sqrt(scatter[:max_dim])
        mean = np.full(len(gram), 1 / len(gram))
        return cls(mean, basis, scatter, np.append(mean_squared_norm, products_with_mean @ basis))

    @classmethod
    def from_moments(
        cls, moments: np.ndarray, mean: np.ndarray, size: int, max_dim: int
    ) -> Subspace:
        """Fit to FᵀF and the mean of `size` rows, for a class with more nodes than coordinates."""
        centred = moments - size * np.outer(mean, mean)
        scatter, basis = _decompose_scatter(centred, moments, size, max_dim)
        return cls(mean, basis, scatter, np.append(mean @ mean, mean @ basis))

    def in_coordinates(self, rows: np.ndarray) -> Subspace:
        """The same subspace as vectors, given the rows whose Gram matrix it was fitted to."""
        vectors = np.vstack([self.mean, self.basis.T], dtype=rows.dtype) @ rows
        return replace(self, mean=vectors[0], basis=vectors[1:].T)


def _decompose_scatter(
    centred: np.ndarray, uncentred: np.ndarray, n_rows: int, max_dim: int
) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero eigenvalues of `centred`, largest first, and up to `max_dim` eigenvectors."""
    # In a large class, the error that centring leaves in an eigenvalue can exceed ε.
    rounding_error = 4 * np.finfo(uncentred.dtype).eps * uncentred.trace()
    values, vectors = np.linalg.eigh(centred)
    values = values[values > max(EPS, rounding_error)][::-1][: n_rows - 1]
    return values, vectors[:, ::-1][:, : min(len(values), max_dim)].copy()

"""Eq. 4 on the signals' contributions. It informs the atlas, and plays no part in the scores."""

import numpy as np

from wgsrc.method.blocks import EPS
from wgsrc.method.subspaces import Subspace

# The largest rank and the middle energy share of the paper's grid.
MAX_DIM = 96
ENERGY = 0.95


class ContributionSubspaces:
    """Each class's subspace, where two nodes are alike if every signal contributes alike.

    `contributions` is always signal by node by class.
    """

    def __init__(self, contributions: np.ndarray, targets: np.ndarray) -> None:
        rows = _concatenate_signals(contributions)
        self.subspaces = []
        for target in range(contributions.shape[2]):
            full = Subspace.from_rows(rows[targets == target], MAX_DIM)
            self.subspaces.append(full.truncated(full.rank(MAX_DIM, ENERGY)))
        self.scale = 1 / (self._compute_distances(rows).std() + EPS)

    def compute_residuals(self, contributions: np.ndarray) -> np.ndarray:
        """Squared distances, node by class, with unit deviation on the fitted nodes (Eq. 9)."""
        return np.asarray(self.scale * self._compute_distances(_concatenate_signals(contributions)))

    def _compute_distances(self, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([subspace.residuals(rows) for subspace in self.subspaces])


def _concatenate_signals(contributions: np.ndarray) -> np.ndarray:
    n_signals, n_nodes, n_classes = contributions.shape
    return contributions.swapaxes(0, 1).reshape(n_nodes, n_signals * n_classes)

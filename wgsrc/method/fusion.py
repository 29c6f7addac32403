"""Scaling the two branches and fusing them (Eqs. 6 to 10)."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from wgsrc.method.blocks import EPS


def scaled(scores: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Eqs. 6, 8 and 9: scores divided by one standard deviation, that of all training rows."""
    return scores / (scores[train].std() + EPS)


def fuse(pca: np.ndarray, ridge: np.ndarray, weight: Any) -> np.ndarray:
    """Eq. 10: the fused score of scaled branches. The lowest score is predicted.

    >>> import numpy as np
    >>> from wgsrc.method.fusion import fuse
    >>> fuse(np.array([1.0, 0.0]), np.array([0.0, 1.0]), weight=0.25)
    array([0.25, 0.75])
    """
    return weight * pca + (1 - weight) * ridge


class Inspection(NamedTuple):
    """The inputs of the atlas. The scores are node by class, and lower is better."""

    pca: np.ndarray
    ridge: np.ndarray
    fused: np.ndarray
    #: Node by named signal.
    evidence: np.ndarray

    @classmethod
    def join(cls, parts: Iterable[Inspection]) -> Inspection:
        """The inspections of several sets of nodes, as one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

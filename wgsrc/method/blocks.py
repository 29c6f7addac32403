"""The nine named graph signals, and the dictionary that they make (Eq. 1)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.method.operators import row_operator, symmetric_operator
from wgsrc.preprocessing.arrays import dense

#: The paper's ε, which guards every division.
EPS = 1e-12


class Block(NamedTuple):
    """A signal, less another if `minus` is set. "RRX" stands for R R X."""

    family: str
    signal: str
    minus: str | None = None


BLOCKS = {
    "X": Block("raw", "X"),
    "RX": Block("low_pass", "RX"),
    "R2X": Block("low_pass", "RRX"),
    "R3X": Block("low_pass", "RRRX"),
    "X-RX": Block("high_pass", "X", "RX"),
    "RX-R2X": Block("high_pass", "RX", "RRX"),
    "SX": Block("low_pass", "SX"),
    "S2X": Block("low_pass", "SSX"),
    "X-SX": Block("high_pass", "X", "SX"),
}


def whole_dictionary(graph: Graph) -> np.ndarray:
    """Eq. 1: the blocks side by side, n by 9d, with each row of each block scaled to length 1."""
    return build_dictionary(dense(graph.features), graph.adjacency)


def build_dictionary(x: np.ndarray, adjacency: sparse.csr_array) -> np.ndarray:
    """Eq. 1 for dense features `x`. `adjacency` is symmetric and 0/1, with an empty diagonal."""
    r = row_operator(adjacency)
    s = symmetric_operator(adjacency)
    rx = r @ x
    rrx = r @ rx
    sx = s @ x
    blocks = [x, rx, rrx, r @ rrx, x - rx, rx - rrx, sx, s @ sx, x - sx]
    return np.hstack([b / np.linalg.norm(b, axis=1, keepdims=True).clip(EPS) for b in blocks])

"""Rows of Eq. 1: inner hops are cached for all nodes, and outer hops taken for the rows read."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import matmul
from typing import Any

import numpy as np
from scipy import sparse

from wgsrc.method.blocks import BLOCKS, EPS
from wgsrc.method.operators import (
    STRIP_WIDTH,
    choose_storage,
    propagate,
    row_operator,
    symmetric_operator,
)
from wgsrc.runtime.threads import CHUNK_SIZE, thread_map

# Resource limit (0.5 GB): sparse features give no larger dense signal beyond the first hop.
MAX_DENSE_ENTRIES = 2**26
# Tuned on timings: a streamed signal stays sparse while its estimated density is below this.
MAX_SIGNAL_DENSITY = 0.2
# Derived from float32's precision: a block this short beside a node's longest is rounding error.
FLOAT32_TOLERANCE = 1e-5

#: A function from nodes to their rows.
type RowSource = Callable[[np.ndarray], np.ndarray]


class Propagator:
    """Computes `blocks` for a reader of `n_rows` rows. Signals are named as in `Block`."""

    def __init__(
        self, adjacency: sparse.csr_array, blocks: Sequence[str], n_rows: int, dtype: type
    ) -> None:
        self.n_rows = n_rows
        self.dtype = dtype
        self.blocks = [BLOCKS[name] for name in blocks]
        self.names = {name for _, *terms in self.blocks for name in terms if name}
        self.operators = {"R": row_operator(adjacency), "S": symmetric_operator(adjacency)}
        for operator in self.operators.values():
            # A sparse array's own `astype` would copy and check the indices too.
            operator.data = operator.data.astype(dtype, copy=False)
        # The mean degree at the far end of an edge: how fast a neighbourhood grows with each hop.
        degree = np.diff(adjacency.indptr).astype(float)
        branching_factor = max(1, degree @ degree / max(1, adjacency.nnz))
        # Whether the neighbours of the rows read are only a part of the graph.
        self.is_local = n_rows * branching_factor < len(degree)
        # Caching a signal pays only if the outer hops from the rows read reach the whole graph.
        inner_signals = {
            name[n_outer_hops:]
            for name in self.names
            for n_outer_hops in range(1, len(name) - 1)
            if n_rows * branching_factor**n_outer_hops >= len(degree)
        }
        # Each comes after the signal that it is propagated from.
        self.cached_names = sorted(inner_signals, key=len)

    def stream_rows(self, features: Any) -> RowSource:
        """A source that computes rows whenever they are read."""
        cache = {"X": choose_storage(features).astype(self.dtype, copy=False)}
        n_entries = math.prod(features.shape)
        for name in self.cached_names:
            operator = self.operators[name[0]]
            parent = cache[name[1:]]
            is_sparse = sparse.issparse(parent)
            mean_degree = operator.nnz / operator.shape[0]
            if is_sparse and mean_degree * parent.nnz < MAX_SIGNAL_DENSITY * n_entries:
                cache[name] = operator @ parent
            elif not is_sparse or len(name) == 2 or n_entries <= MAX_DENSE_ENTRIES:
                cache[name] = propagate(operator, parent)
            else:
                break

        def compute_rows(nodes: np.ndarray) -> np.ndarray:
            rows: np.ndarray = np.empty(
                (len(nodes), len(self.blocks), features.shape[1]), self.dtype
            )
            self._write_blocks(cache, nodes, rows)
            _normalise_blocks(rows)
            return rows.reshape(len(nodes), -1)

        return compute_rows

    def store_rows(self, features: Any, nodes: np.ndarray | None = None) -> np.ndarray:
        """The rows of `nodes`, or of all nodes. Each column strip takes every hop in turn."""
        n_nodes, n_features = features.shape
        features = choose_storage(features)
        operators = {name: self.operators[name[0]] for name in self.cached_names}
        if sparse.issparse(features):
            # Column by column, the first hop visits only the edges that meet a non-zero.
            features = features.tocsc()
            operators |= {name: each.tocsc() for name, each in operators.items() if len(name) == 2}
        table: np.ndarray = np.empty((self.n_rows, len(self.blocks), n_features), self.dtype)
        # An even number of strips balances two threads.
        max_width = max(STRIP_WIDTH * 8 // table.itemsize, CHUNK_SIZE // 2 // n_nodes)
        width = math.ceil(n_features / (2 * math.ceil(n_features / (2 * max_width))))

        def fill_strip(start: int) -> None:
            strip = slice(start, start + width)
            cache = {"X": features[:, strip].astype(self.dtype)}
            for name, operator in operators.items():
                cache[name] = _to_row_major(operator @ cache[name[1:]])
            self._write_blocks(cache, nodes, table[:, :, strip])

        thread_map(fill_strip, range(0, n_features, width))
        thread_map(_normalise_blocks, np.array_split(table, 1 + 2 * table.size // CHUNK_SIZE))
        return table.reshape(self.n_rows, -1)

    def _write_blocks(
        self, cache: dict[str, Any], nodes: np.ndarray | None, out: np.ndarray
    ) -> None:
        """Fill `out`, which is node by block by feature, for `nodes` or else for all nodes."""

        def compute_signal(name: str) -> np.ndarray:
            # R R X is the product R, R, X, or R, RX if RX is cached.
            n_hops = next(start for start in range(len(name)) if name[start:] in cache)
            operators = [self.operators[letter] for letter in name[:n_hops]]
            first, *others = *operators, cache[name[n_hops:]]
            return _to_row_major(reduce(matmul, others, first if nodes is None else first[nodes]))

        signals = {name: compute_signal(name) for name in self.names}
        for index, block in enumerate(self.blocks):
            if block.minus:
                np.subtract(signals[block.signal], signals[block.minus], out=out[:, index])
            else:
                out[:, index] = signals[block.signal]


def _to_row_major(signal: Any) -> np.ndarray:
    """A dense array with contiguous rows, as the next sparse product reads them."""
    return signal.tocoo(copy=False).toarray(order="C") if sparse.issparse(signal) else signal


def _normalise_blocks(rows: np.ndarray) -> None:
    """Scale each block of each node to norm 1, in place. `rows` is node by block by feature."""
    norms = np.sqrt(np.vecdot(rows, rows))[:, :, None]
    scales = 1 / np.maximum(norms, EPS)
    if rows.dtype == np.float32:
        scales[norms < FLOAT32_TOLERANCE * norms.max(axis=1, keepdims=True)] = 0
    rows *= scales

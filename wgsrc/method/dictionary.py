"""`Dictionary`: the rows of Eq. 1 on demand, for a graph of any size."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.method.blocks import BLOCKS, EPS
from wgsrc.method.fast.propagation import Propagator, RowSource
from wgsrc.migration import VersionedPickleMixin
from wgsrc.runtime.threads import CHUNK_SIZE, split_into_chunks, thread_imap, thread_map

__all__ = ["BLOCKS", "EPS", "Dictionary"]

# Resource limits: the largest dictionary that is stored whole, and the rows in one matrix product.
MAX_STORED_BYTES = 2**30
MAX_BATCH_ROWS = 2048


class Dictionary(VersionedPickleMixin):
    """The n by 9d dictionary F⁽⁰⁾ of Eq. 1, stored whole only for a small graph: read its `rows`.

    It does not depend on labels or on a split, so fits can share one.

    >>> import wgsrc
    >>> from wgsrc.method.dictionary import Dictionary
    >>> dictionary = Dictionary(wgsrc.load("generated-homophilous"))
    >>> dictionary.rows([0, 1]).shape
    (2, 288)
    """

    dtype: type = np.float64

    def __init__(self, graph: Graph, blocks: Sequence[str] = tuple(BLOCKS)) -> None:
        if isinstance(blocks, str) or not len(blocks) or not set(blocks) <= set(BLOCKS):
            raise ValueError(f"blocks must be a list of names from {list(BLOCKS)}, not {blocks!r}.")
        self.graph = graph
        self.blocks = [name for name in BLOCKS if name in blocks]

    @property
    def width(self) -> int:
        """d, the number of coordinates in a block."""
        return int(self.graph.features.shape[1])

    @property
    def n_coordinates(self) -> int:
        """p, the number of coordinates in all blocks."""
        return self.width * len(self.blocks)

    def rows(self, nodes: Any, columns: np.ndarray | None = None) -> np.ndarray:
        """The rows of `nodes`: all coordinates, or only `columns` in their order."""
        nodes = np.asarray(nodes)
        nodes = np.flatnonzero(nodes) if nodes.dtype == bool else nodes.astype(np.intp)
        if columns is not None:
            columns = np.arange(self.n_coordinates)[columns]
        source = self._row_source
        height = max(1, CHUNK_SIZE // self.n_coordinates)
        if columns is None and 0 < len(nodes) <= height:
            return source(nodes)
        n_columns = self.n_coordinates if columns is None else len(columns)
        result: np.ndarray = np.empty((len(nodes), n_columns), self.dtype)

        def fill_chunk(start: int) -> None:
            chunk = slice(start, start + height)
            if columns is None:
                result[chunk] = source(nodes[chunk])
            else:
                # The columns are in range, and "wrap" skips a slow second check.
                source(nodes[chunk]).take(columns, axis=1, out=result[chunk], mode="wrap")

        thread_map(fill_chunk, range(0, len(nodes), height))
        return result

    def map_rows[Result](
        self,
        function: Callable[[np.ndarray, np.ndarray], Result],
        groups: Sequence[np.ndarray],
        columns: np.ndarray | None = None,
    ) -> Iterator[Result]:
        """`function(nodes, rows)` for each chunk of each group of nodes, in order."""
        self._row_source  # noqa: B018  (propagate before the threads start)
        chunks = [chunk for group in groups for chunk in self._split_nodes(group, columns)]
        return thread_imap(lambda chunk: function(chunk, self.rows(chunk, columns)), chunks)

    @cached_property
    def _row_source(self) -> RowSource:
        graph = self.graph
        propagator = Propagator(graph.adjacency, self.blocks, graph.n_nodes, self.dtype)
        if 8 * graph.n_nodes * self.n_coordinates > MAX_STORED_BYTES:
            return propagator.stream_rows(graph.features)
        return propagator.store_rows(graph.features).__getitem__

    def _split_nodes(self, nodes: np.ndarray, columns: np.ndarray | None) -> list[np.ndarray]:
        if columns is None:
            return split_into_chunks(nodes, CHUNK_SIZE // self.n_coordinates)
        if len(nodes) <= np.clip(CHUNK_SIZE // len(columns), 1, MAX_BATCH_ROWS):
            return [nodes]
        # Matrix products need taller chunks, and an even number of them balances two threads.
        height = np.clip(8 * CHUNK_SIZE // len(columns), 1, MAX_BATCH_ROWS)
        return np.array_split(nodes, min(2 * math.ceil(len(nodes) / (2 * height)), len(nodes)))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_row_source"}


class SampleDictionary(Dictionary):
    """A dictionary of which only the sorted `nodes` are read, over any `adjacency`, in float32."""

    def __init__(
        self,
        graph: Graph,
        adjacency: sparse.csr_array,
        nodes: np.ndarray,
        blocks: Sequence[str] = tuple(BLOCKS),
    ) -> None:
        super().__init__(graph, blocks)
        features = graph.features
        # Squares of very large or very small features would leave the range of float32.
        if 1e-6 < abs(features[nodes]).max() < 1e12:
            self.dtype = np.float32
        propagator = Propagator(adjacency, self.blocks, len(nodes), self.dtype)
        if propagator.is_local:
            self._row_source = propagator.stream_rows(features)
        else:
            table = propagator.store_rows(features, nodes)
            self._row_source = lambda chunk: table[nodes.searchsorted(chunk)]

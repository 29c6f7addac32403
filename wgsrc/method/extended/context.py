"""`GraphContext`: the signals and labels of one graph, to which fitted learners are applied."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from wgsrc import shift
from wgsrc.graph import Graph
from wgsrc.method.extended.meta_learner import MetaLearner
from wgsrc.method.extended.signal_set import SignalSet
from wgsrc.method.extended.targets import FoldTargets

# Resource limits: the rows that fit the kernel learners per landmark, but no fewer than
# MIN_FIT_ROWS; and the (row, class) pairs that fit the meta-learner.
FIT_ROWS_PER_LANDMARK = 10
MIN_FIT_ROWS = 4000
MAX_META_ENTRIES = 200_000
# Edges are subsampled around at most this share of the nodes, so that most neighbours keep theirs.
MAX_SUBSAMPLED_SHARE = 1 / 3
# Ids name the same nodes in two graphs if this share of the edges among them recurs.
MIN_SHARED_EDGES = 0.25


@dataclass(eq=False)
class GraphContext:
    """One graph's signals, its visible labels, and each node's connectivity regime."""

    signal_set: SignalSet
    targets: FoldTargets
    #: The labelled rows that fit the kernel learners, and the prefix that fits the meta-learner.
    fit_rows: np.ndarray
    meta_rows: np.ndarray
    #: Each node's index in `shift.REGIMES`.
    regimes: np.ndarray
    #: Each learner's outputs in `meta_rows`, and the meta-learners that were fitted to them.
    out_of_fold: dict[Any, np.ndarray] = field(default_factory=dict, init=False)
    meta_learners: dict[Hashable, MetaLearner] = field(default_factory=dict, init=False)
    #: Large intermediate results, which are not pickled.
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def fit(
        cls, signal_set: SignalSet, targets: FoldTargets, test: np.ndarray, n_landmarks: int
    ) -> Self:
        """The training context. The `test` rows may be shifted otherwise than the other nodes."""
        fit_rows = targets.train_indices[: max(FIT_ROWS_PER_LANDMARK * n_landmarks, MIN_FIT_ROWS)]
        meta_rows = fit_rows[: MAX_META_ENTRIES // targets.n_outputs]
        graph = signal_set.graph
        is_test = np.isin(np.arange(graph.n_nodes), test)
        reference = shift.measure_connectivity(graph, targets.train_indices)
        regimes = shift.estimate_regimes(reference, reference, is_test)
        return cls(signal_set, targets, fit_rows, meta_rows, regimes)

    def transform(self, graph: Graph) -> Self:
        """The context of another graph and its labels. Nodes match by id."""
        train_graph = self.signal_set.graph
        train_rows = match_nodes(train_graph, graph)
        targets = self.targets.transform(graph, train_rows)
        reference = shift.measure_connectivity(train_graph, self.targets.train_indices)
        connectivity = shift.measure_connectivity(graph, targets.train_indices)
        is_new = train_rows < 0
        regimes = shift.estimate_regimes(reference, connectivity, is_new)
        signal_set = self.signal_set.transform(graph, train_rows)
        return replace(self, signal_set=signal_set, targets=targets, regimes=regimes)

    def memoise[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, called once for each `key`. It must depend on this context alone."""
        if key not in self.cache:
            self.cache[key] = compute()
        result: Result = self.cache[key]
        return result

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def get_visible(self, fold: int) -> np.ndarray:
        """`FoldTargets.get_visible`, computed once."""
        return self.memoise(("visible", fold), lambda: self.targets.get_visible(fold))

    def simulate(self, regime: shift.Regime) -> Self:
        """This context, had its `meta_rows` been in `regime`."""
        if regime.edge_retention in (0, 1):
            return self
        graph = self.signal_set.graph
        rows = self.meta_rows
        # Nodes far from any label are linked to each other, so their neighbours lack edges too.
        retention = np.full(graph.n_nodes, regime.edge_retention)
        if regime.reaches_labels:
            rows = rows[: int(MAX_SUBSAMPLED_SHARE * graph.n_nodes)]
            retention[np.setdiff1d(np.arange(graph.n_nodes), rows)] = 1
        graph = shift.subsample_edges(graph, retention, np.random.default_rng(0))
        signal_set = replace(self.signal_set, graph=graph)
        return replace(self, signal_set=signal_set, meta_rows=rows)


def match_nodes(train_graph: Graph, graph: Graph) -> np.ndarray:
    """Each node's row in `train_graph`, or -1. Unrelated graphs may reuse ids, as 0, 1, 2 do."""
    train_rows = train_graph.ids.get_indexer(graph.ids)
    shared = np.flatnonzero(train_rows >= 0)
    before = train_graph.adjacency[train_rows[shared]][:, train_rows[shared]]
    after = graph.adjacency[shared][:, shared]
    if before.multiply(after).nnz < MIN_SHARED_EDGES * min(before.nnz, after.nnz):
        train_rows[:] = -1
    return np.asarray(train_rows)

"""What the stacked classifier and the stacked regressor share."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from wgsrc.graph import Graph
from wgsrc.method.base import NodeEstimator, check_graph
from wgsrc.method.extended import explanation
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.ensemble import predict_scores
from wgsrc.method.extended.learner_selection import SignalSelection
from wgsrc.method.extended.signal_set import SignalSet
from wgsrc.method.extended.signals import GROUPS
from wgsrc.method.extended.stacking import fit_ensembles
from wgsrc.method.extended.targets import FoldTargets
from wgsrc.split import Split

# Tuned on validation nodes of the benchmarks.
N_LANDMARKS = 1000
# Resource limit: the labelled rows on which `weights_` and the atlas's subspaces are measured.
N_SUMMARY_ROWS = 2000


class StackedEstimator(NodeEstimator):
    """A stacked ensemble of ridge regressions, whose scores add up over named signals."""

    score: Callable[..., float]
    #: Checks the graph and the split, and sets `graph_` and `split_`.
    _begin_fit: Callable[..., Any]
    #: The name of the contribution that every node gets.
    _baseline_name: str

    def __init__(
        self,
        signals: Sequence[str] = GROUPS,
        *,
        fisher: bool = True,
        gaussian: bool = True,
        refit: bool = True,
        n_landmarks: int = N_LANDMARKS,
        random_state: int | None = 0,
    ) -> None:
        self.signals = signals
        self.fisher = fisher
        self.gaussian = gaussian
        self.refit = refit
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, graph: Graph, split: Split | None = None) -> Self:
        """Fit the base learners and the meta-learner. Without a split, learn from every label.

        >>> import wgsrc
        >>> graph = wgsrc.planted_graph(300).without_labels(range(100))
        >>> wgsrc.ExtendedWGSRC().fit(graph).predict(graph.codes < 0).shape
        (100,)
        """
        check_graph(graph)
        if self.n_landmarks < 10:
            raise ValueError(f"n_landmarks must be at least 10, not {self.n_landmarks}.")
        for name in ("best_score_", "_summary_contributions", "_geometry"):
            self.__dict__.pop(name, None)
        refit = self.refit or split is None
        split = get_split_or_default(graph, split)
        self._begin_fit(graph, split, refit=refit)
        train = np.r_[split.train, split.val] if refit else split.train
        signal_set = SignalSet.fit(graph, self.signals, self.n_landmarks)
        targets = FoldTargets.fit(graph, train, self.n_landmarks, self.random_state)
        self._context = GraphContext.fit(signal_set, targets, split.test, self.n_landmarks)
        selections = [SignalSelection(self.signals)]
        n_landmarks = self.gaussian * self.n_landmarks
        [self._ensemble] = fit_ensembles(self._context, selections, n_landmarks, self.fisher)
        self._score_offset: Any = targets.encoder.mean
        self.fit_nodes_ = self._context.fit_rows
        self.landmarks_ = self.fit_nodes_[: self.n_landmarks]
        return self

    def contributions(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> dict[str, np.ndarray]:
        """Each signal's part of the scores, and lastly the baseline that every node gets.

        For a classifier, the parts are node by class, they add up to `decision_function`, and the
        baseline is named "class prior". For a regressor, they add up to `predict`.
        """
        model, rows = self._select_nodes(nodes, ids, rows, graph)
        parts = model._compute_contributions(rows)
        is_numeric = self.graph_.task == "regression"
        return {name: part[:, 0] if is_numeric else part for name, part in parts.items()}

    def explain(
        self,
        node: Any = None,
        *,
        ids: Any = None,
        rows: Any = None,
        graph: Graph | None = None,
        against: Any = None,
        top: int = 10,
    ) -> pd.DataFrame:
        """Split one node's prediction into what sets the node apart from a typical one.

        Each row is a `signal`'s `contribution`, largest first, and the last is the baseline. For a
        classifier they add up to the margin of the best class over the runner-up, or over the class
        `against`, in log-odds. For a regressor they add up to the prediction.

        A row names the `column`, with its `value`, and the `neighbour` (near or far, by id) that it
        comes from, where it has them. A column without a neighbour is the node's own. The `top`
        columns and neighbours are named, and the rest are pooled as "(others)".

        >>> import wgsrc
        >>> model = wgsrc.ExtendedWGSRC().fit(wgsrc.planted_graph(300))
        >>> table = model.explain(rows=7)
        >>> by_signal = table.groupby("signal")["contribution"].sum()
        >>> by_column = table.groupby("column")["contribution"].sum()
        >>> len(by_column)
        11
        """
        model = self._bind(graph)
        row = model.node_row(node, ids=ids, rows=rows)
        return explanation.explain_node(model, row, against=against, top=top)

    def column_importance(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> pd.DataFrame:
        """The mean absolute contribution of each of your columns to these nodes' predictions.

        `own` counts a node's own value and `neighbours` the values around it. `importance` is
        their sum, and the largest comes first. A category or a text is one column.
        """
        model, rows = self._select_nodes(nodes, ids, rows, graph)
        return explanation.compute_column_importance(model, rows)

    @property
    def weights_(self) -> pd.Series:
        totals = np.abs(self._summary_contributions).sum(axis=(1, 2))
        return pd.Series(totals / (totals.sum() or 1), list(self._ensemble.families))

    @cached_property
    def best_score_(self) -> float:
        validation = self.node_rows("val")
        return self.score(rows=validation if len(validation) else self.fit_nodes_)

    def _apply(self, graph: Graph) -> Self:
        check_same_edges(self._context.signal_set, graph)
        model = copy.copy(self)
        model.graph_ = graph
        model._context = self._context.transform(graph)
        return model

    def _decide(self, nodes: np.ndarray) -> np.ndarray:
        [scores] = predict_scores([self._ensemble], self._context, nodes)
        return np.asarray(self._context.targets.encoder.scale * scores + self._score_offset)

    def _compute_contributions(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        parts, intercepts = self._ensemble.compute_contributions(self._context, rows)
        scale = self._context.targets.encoder.scale
        parts = {name: scale * part for name, part in parts.items()}
        return parts | {self._baseline_name: scale * intercepts + self._score_offset}

    @cached_property
    def _summary_contributions(self) -> np.ndarray:
        """Signal by row by output, on a sample of the labelled rows."""
        parts = self._compute_contributions(self.fit_nodes_[:N_SUMMARY_ROWS])
        return np.stack(list(parts.values()))[:-1]


def get_split_or_default(graph: Graph, split: Split | None) -> Split:
    """`split`, or one that trains on every labelled node."""
    if split is None and not graph.is_labelled.any():
        raise ValueError("No node has a label to learn from.")
    return Split(graph.is_labelled, None, None) if split is None else split


def check_same_edges(signal_set: SignalSet, graph: Graph) -> None:
    """Raise a ValueError if the edges of `graph` lack something that the signals read."""
    filters = signal_set.edge_filters
    if any(each.direction for each in filters) and not graph.directed:
        raise ValueError(
            "The model was fitted on directed edges: build the graph with directed=True."
        )
    has_categories = any(each.category is not None for each in filters)
    if has_categories and graph.edge_types is None and graph.n_edges:
        raise ValueError(
            "The model was fitted on typed edges, and the graph has no edge types. "
            "Pass edge_type= to read_graph, or edge_types= to Graph."
        )

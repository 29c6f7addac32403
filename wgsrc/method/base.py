"""The base classes of the package's estimators."""

import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from wgsrc.graph import Graph
from wgsrc.method.fusion import Inspection
from wgsrc.method.nodes import find_rows, resolve_nodes, validate_rows
from wgsrc.method.temperature import fit_temperature
from wgsrc.migration import VersionedPickleMixin
from wgsrc.runtime.messages import format_examples
from wgsrc.split import Split


class MissingClassWarning(UserWarning):
    """A class has labelled nodes but no training node, so it is never predicted."""


class NodeEstimator(VersionedPickleMixin, BaseEstimator, ABC):
    """An estimator that is fitted on a graph and a split, and predicts the labels of nodes.

    A method that takes nodes takes them in one of three ways:

    - `ids=`: the nodes' ids, as in `graph.ids`;
    - `rows=`: row numbers, as in a `Split`, or a boolean mask;
    - `nodes`: "train", "val" or "test", a mask, text ids or row numbers. Where the graph's ids are
      whole numbers other than its row numbers, bare numbers could mean either, and are refused.

    The default is every node, and the test nodes for `score`. With `graph=`, the nodes are those of
    that graph, and the model is applied to it without a refit. It may have grown, be in another
    order, or share no node with the training graph.
    """

    graph_: Graph
    split_: Split

    @abstractmethod
    def fit(self, graph: Graph, split: Split) -> Self:
        """Learn from the labels of the split's training and validation nodes."""

    @property
    def encoder_(self) -> Any:
        """The training table's column encoder, for `read_graph(..., encoder=model.encoder_)`."""
        return self.graph_.encoder

    def import_libraries(self) -> None:
        """Load whatever `fit` would import lazily. A timer calls this before it starts."""

    def node_rows(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, default: str | None = None
    ) -> np.ndarray:
        """The row numbers of the nodes named. `default` is the caller's own default for `nodes`."""
        _, rows = self._select_nodes(nodes, ids, rows, None, default)
        return rows

    def node_row(self, node: Any = None, *, ids: Any = None, rows: Any = None) -> int:
        """The row number of the one node named."""
        found = self.node_rows(None if node is None else [node], ids=ids, rows=rows)
        if len(found) != 1:
            raise ValueError(f"Name exactly one node, not {len(found):,}.")
        return int(found[0])

    def _select_nodes(
        self, nodes: Any, ids: Any, rows: Any, graph: Graph | None, default: str | None = None
    ) -> tuple[Self, np.ndarray]:
        """The estimator bound to `graph`, and the rows there of the nodes named."""
        model = self._bind(graph)
        graph_ids = model.graph_.ids
        is_part = isinstance(nodes, str) and nodes in ("train", "val", "test")
        is_default = nodes is None or (is_part and nodes == default)
        if sum([not is_default, ids is not None, rows is not None]) > 1:
            raise ValueError("Pass only one of nodes, ids and rows.")
        if ids is not None:
            return model, find_rows(graph_ids, ids)
        if rows is not None:
            return model, validate_rows(rows, len(graph_ids))
        if nodes is None:
            return model, np.arange(len(graph_ids))
        if not is_part:
            return model, resolve_nodes(graph_ids, nodes)
        rows = getattr(self.split_, nodes)
        return model, rows if graph is None else find_rows(graph_ids, self.graph_.ids[rows])

    def _bind(self, graph: Graph | None) -> Self:
        """This estimator or, for another `graph`, a copy that is applied to that graph."""
        check_is_fitted(self, "graph_")
        if graph is None:
            return self
        check_graph(graph)
        check_same_encoding(self.graph_, graph)
        return self._apply(graph)

    def _apply(self, graph: Graph) -> Self:
        """A shallow copy that has the fitted parameters, and `graph` as its `graph_`."""
        raise TypeError(f"{type(self).__name__} predicts only the graph that it was fitted on.")

    @abstractmethod
    def _decide(self, nodes: np.ndarray) -> np.ndarray:
        """The scores of these rows, with a column for each output."""


class NodeClassifier(NodeEstimator):
    """A `NodeEstimator` that predicts one class for each node.

    A subclass writes `fit`, which starts with `_begin_fit`, and `_decide`.
    """

    #: Whether the evidence of `inspect` adds up over signals, or is a mean within each.
    evidence_adds_up = False
    #: A model that trains on the validation nodes calibrates on their scores from before that.
    _scores_before_refit: np.ndarray | None = None

    def decision_function(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> np.ndarray:
        """Scores, node by class in the order of `classes_`, even for two. Higher is better."""
        model, rows = self._select_nodes(nodes, ids, rows, graph)
        return model._decide(rows)

    def predict(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> np.ndarray:
        """The predicted label of each node."""
        scores = self.decision_function(nodes, ids=ids, rows=rows, graph=graph)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> np.ndarray:
        """Probabilities, node by class in the order of `classes_`, calibrated on held-out nodes.

        With two classes, scikit-learn's metrics take the second column.

        >>> import wgsrc
        >>> from sklearn.metrics import roc_auc_score
        >>> graph = wgsrc.planted_graph(300, n_classes=2)
        >>> split = wgsrc.stratified_split(graph)
        >>> probabilities = wgsrc.WGSRC("reduced").fit(graph, split).predict_proba("test")
        >>> bool(roc_auc_score(graph.labels[split.test], probabilities[:, 1]) > 0.9)
        True
        """
        scores = self.decision_function(nodes, ids=ids, rows=rows, graph=graph)
        return softmax(self._calibrate(scores), axis=1)

    def score(
        self, nodes: Any = "test", *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> float:
        """Accuracy over the labelled ones among these nodes."""
        model, rows = self._select_nodes(nodes, ids, rows, graph, default="test")
        rows = select_labelled(model.graph_, rows)
        expected = model.graph_.classes[model.graph_.codes[rows]]
        return float(np.mean(model.predict(rows=rows) == expected))

    def inspect(self, nodes: Any = None, *, ids: Any = None, rows: Any = None) -> Inspection:
        """The inputs of the atlas. Only a white box has them."""
        raise TypeError(f"An atlas needs a WGSRC or an ExtendedWGSRC, not a {type(self).__name__}.")

    def _begin_fit(self, graph: Graph, split: Split, *, refit: bool = False) -> np.ndarray:
        """Each training and validation node's index in `classes_`; -1 for all other nodes.

        Fitting reads labels through this array alone, so test labels cannot reach it.
        """
        check_task(graph, "classification")
        graph.check_split(split)
        if not (refit or len(split.val)):
            raise ValueError(f"{self!r} needs validation nodes, and the split has none.")
        labelled = np.r_[split.train, split.val]
        present = np.unique(graph.codes[labelled if refit else split.train])
        warn_of_missing_classes(graph, split, present)
        class_index = np.full(len(graph.classes), -1)
        class_index[present] = np.arange(len(present))
        targets = np.full(graph.n_nodes, -1)
        targets[labelled] = class_index[graph.codes[labelled]]
        self.graph_ = graph
        self.split_ = split
        self.classes_ = graph.classes[present]
        self.__dict__.pop("_temperature", None)
        return targets

    def _calibrate(self, scores: np.ndarray) -> np.ndarray:
        """Scores as calibrated logits."""
        return scores / self._temperature

    @cached_property
    def _temperature(self) -> float:
        scores = self._scores_before_refit
        if scores is None:
            scores = self._decide(self.split_.val)
        labels = self.graph_.classes[self.graph_.codes[self.split_.val]]
        codes = pd.Index(self.classes_).get_indexer(labels)
        return fit_temperature(scores[codes >= 0].astype(float), codes[codes >= 0])


def check_graph(graph: Any) -> None:
    """Raise a TypeError unless this is a `Graph`."""
    if not isinstance(graph, Graph):
        raise TypeError(f"Expected a wgsrc.Graph, got {type(graph).__name__}: see wgsrc.as_graph.")


def check_task(graph: Graph, expected: str) -> None:
    """Raise an error unless `graph` is a `Graph` whose task is `expected`."""
    check_graph(graph)
    if graph.task != expected:
        estimator = "ExtendedWGSRCRegressor" if graph.task == "regression" else "ExtendedWGSRC"
        raise ValueError(
            f"This estimator is for {expected}, and the graph's task is {graph.task}. "
            f'Use wgsrc.{estimator}, or build the graph with task="{expected}".'
        )


def check_same_encoding(train_graph: Graph, graph: Graph) -> None:
    """Raise a ValueError unless the features of `graph` are on the scale of `train_graph`'s."""
    if graph.encoder != train_graph.encoder:
        remedy = "Build it with read_graph(..., encoder=model.encoder_), or as_graph likewise."
        if train_graph.encoder is None:
            remedy = "The model was fitted on an array: pass one with the same columns to Graph."
        raise ValueError(f"The graph's columns were not encoded as in training. {remedy}")
    if list(graph.feature_names) != list(train_graph.feature_names):
        raise ValueError(
            f"The model was fitted on {len(train_graph.feature_names):,} features "
            f"({format_examples(train_graph.feature_names)}), and the graph has "
            f"{len(graph.feature_names):,} ({format_examples(graph.feature_names)}). "
            "Pass the same features in the same order."
        )


def select_labelled(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """The labelled ones among `rows`. Raise a ValueError if there is none."""
    rows = rows[graph.is_labelled[rows]]
    if not len(rows):
        raise ValueError("None of these nodes has a label to score against.")
    return rows


def warn_of_missing_classes(graph: Graph, split: Split, present: np.ndarray) -> None:
    """Warn of each class that has labels, and whose code is not in `present`."""
    counts = np.bincount(graph.codes[graph.codes >= 0])
    missing = np.setdiff1d(np.flatnonzero(counts), present)
    if graph.split_rule is not None:
        # A class that a benchmark's own splits leave out, as Texas's do, is no reader's mistake.
        for published in graph.splits:
            missing = np.intersect1d(missing, graph.codes[published.train])
    if not len(missing):
        return
    warnings.warn(
        f"No training node has the class {format_examples(graph.classes[missing])}, so it is never "
        "predicted. wgsrc.stratified_split puts every class in training.",
        MissingClassWarning,
        stacklevel=4,
    )

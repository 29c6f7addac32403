"""`ExtendedWGSRCRegressor`: the stacked ensemble for a numeric target."""

from typing import Any

import numpy as np

from wgsrc.graph import Graph
from wgsrc.method.base import check_task, select_labelled
from wgsrc.method.extended.explanation import NUMERIC_BASELINE
from wgsrc.method.extended.stacked_estimator import StackedEstimator
from wgsrc.split import Split


class ExtendedWGSRCRegressor(StackedEstimator):
    """The signals and base learners of `ExtendedWGSRC`, with a least-squares meta-learner.

    It has the same parameters, apart from `class_prior`. Predictions and explanations are in the
    target's own unit, and `score` is R².

    Examples
    --------
    >>> import wgsrc
    >>> planted = wgsrc.planted_graph(300, n_features=4)
    >>> prices = 100 + 20.5 * planted.codes + planted.features[:, 0]
    >>> graph = wgsrc.Graph(planted.features, planted.edges, prices, task="regression")
    >>> model = wgsrc.ExtendedWGSRCRegressor().fit(graph, wgsrc.stratified_split(graph))
    >>> predicted_prices = model.predict("test")
    >>> model.score("test") > 0.8
    True
    """

    _baseline_name = NUMERIC_BASELINE

    def predict(
        self, nodes: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> np.ndarray:
        """The predicted value of each node."""
        model, rows = self._select_nodes(nodes, ids, rows, graph)
        return model._decide(rows)[:, 0]

    def score(
        self, nodes: Any = "test", *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> float:
        """R² over the labelled ones among these nodes."""
        # This import takes longer than a small fit.
        from sklearn.metrics import r2_score

        model, rows = self._select_nodes(nodes, ids, rows, graph, default="test")
        rows = select_labelled(model.graph_, rows)
        return float(r2_score(model.graph_.labels[rows], model.predict(rows=rows)))

    def _begin_fit(self, graph: Graph, split: Split, refit: bool) -> None:
        check_task(graph, "regression")
        graph.check_split(split)
        self.graph_ = graph
        self.split_ = split

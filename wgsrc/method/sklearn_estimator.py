"""`make_sklearn_estimator`: a node estimator behind scikit-learn's `fit(X, y)`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from wgsrc.graph import Graph
from wgsrc.method.base import NodeClassifier, NodeEstimator, check_graph
from wgsrc.method.nodes import validate_rows
from wgsrc.model_selection import order_stratified
from wgsrc.split import Split

# As in `stratified_split`: one part validates for every three that train.
VALIDATION_SHARE = 0.25


class RowEstimator(BaseEstimator):
    """An estimator whose samples are row indices of `graph`, and which reads no label but `y`."""

    def __init__(self, model: NodeEstimator, graph: Graph) -> None:
        self.model = model
        self.graph = graph

    def __sklearn_clone__(self) -> Self:
        # A graph is immutable, so clones share it.
        return type(self)(clone(self.model), self.graph)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a clone of `model` to the labels `y` of the rows `X`, as `model_`."""
        rows = self._validate_rows(X)
        y = column_or_1d(y)
        check_consistent_length(rows, y)
        rows, first = np.unique(rows, return_index=True)
        y = y[first]
        if isinstance(self.model, NodeClassifier):
            # Codes, so that no class is read as a missing label.
            self.classes_, y = np.unique(y, return_inverse=True)
            strata = y
        else:
            strata = np.zeros(len(y), int)
        labels = np.full(self.graph.n_nodes, np.nan)
        labels[rows] = y
        graph = self.graph.replace(labels=labels, splits=[])
        rows = rows[order_stratified(strata, np.random.default_rng(0))]
        train, val = np.split(rows, [int((1 - VALIDATION_SHARE) * len(rows))])
        self.model_ = clone(self.model).fit(graph, Split(train, val, None))
        return self

    def _validate_rows(self, X: Any) -> np.ndarray:
        X = np.asarray(X)
        if X.dtype.kind not in "iu" or X.size != len(X):
            raise ValueError(
                "X must be one column of row indices, such as np.arange(graph.n_nodes)[:, None]; "
                f"got shape {X.shape} and dtype {X.dtype}."
            )
        return validate_rows(X, self.graph.n_nodes)

    def _call_model(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return getattr(self.model_, method)(rows=self._validate_rows(X))


class RowClassifier(ClassifierMixin, RowEstimator):
    """A `RowEstimator` for classes."""

    def predict(self, X: Any) -> np.ndarray:
        """The predicted class of each row."""
        codes = self._call_model("predict", X).astype(int)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities, in the order of `classes_`."""
        return self._call_model("predict_proba", X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores or, with two classes, the margin of the second."""
        scores = self._call_model("decision_function", X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class RowRegressor(RegressorMixin, RowEstimator):
    """A `RowEstimator` for a numeric target."""

    def predict(self, X: Any) -> np.ndarray:
        """The predicted value of each row."""
        return self._call_model("predict", X)


def make_sklearn_estimator(model: NodeEstimator, graph: Graph) -> RowClassifier | RowRegressor:
    """Wrap `model` for `cross_val_score`, `cross_val_predict`, `GridSearchCV` and their scorers.

    `X` is one column of row indices of `graph`. The model sees every node's features and edges, and
    learns only from the `y` that `fit` is given. Its parameters are named `model__*`. A model that
    needs validation nodes gets a quarter of the rows for that.

    >>> import numpy as np
    >>> import wgsrc
    >>> from sklearn.model_selection import cross_val_score
    >>> graph = wgsrc.planted_graph(300)
    >>> estimator = wgsrc.make_sklearn_estimator(wgsrc.ExtendedWGSRC(), graph)
    >>> X = np.flatnonzero(graph.is_labelled)[:, None]
    >>> bool(cross_val_score(estimator, X, graph.labels[X[:, 0]], cv=3).mean() > 0.9)
    True
    """
    check_graph(graph)
    wrapper = RowClassifier if isinstance(model, NodeClassifier) else RowRegressor
    return wrapper(model, graph)

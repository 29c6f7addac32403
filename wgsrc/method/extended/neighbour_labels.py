"""Base learners that read the labels of other nodes."""

from abc import abstractmethod

import numpy as np

from wgsrc.method.extended.base_learner import BaseLearner
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.edge_types import EdgeFilter
from wgsrc.method.extended.signals import Signal
from wgsrc.method.extended.solvers import solve_ridge


class LabelLearner(BaseLearner):
    """Ridge regression on a signal with a column per output, computed without each fold.

    The regression learns which class goes with which. With `homophilous`, it is the identity,
    which takes no labels to learn.
    """

    def __init__(self, name: str, groups: frozenset[str], homophilous: bool) -> None:
        super().__init__([Signal(name, "labels", groups | {"labels"}, None)])
        self.homophilous = homophilous

    @abstractmethod
    def transform_fold(self, context: GraphContext, fold: int, rows: np.ndarray) -> np.ndarray:
        """Row by output, from the labels outside `fold`. Zero carries no information."""

    def fit(self, context: GraphContext) -> np.ndarray:
        targets = context.targets
        inputs = self.transform(context, context.meta_rows)
        if self.homophilous:
            identity = np.eye(targets.n_outputs, dtype=np.float32)
            self.coef = np.repeat(identity[:, None], targets.n_folds + 1, axis=1)
        else:
            self.coef, _ = solve_ridge(inputs, context.meta_rows, targets)
        # Without an intercept, a node with no labels nearby gets no contribution.
        self.intercept = np.zeros_like(targets.means)
        return self.apply_coef(inputs, targets.fold_index[context.meta_rows])

    def transform(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        """A node sees no label of its whole fold.

        Leaving out only its own would leak it: among the leaves of one hub, the missing label is
        the only difference.
        """
        fold_index = context.targets.fold_index[rows]
        inputs = np.empty((len(rows), context.targets.n_outputs), np.float32)
        for fold in np.unique(fold_index):
            inputs[fold_index == fold] = self.transform_fold(
                context, fold, rows[fold_index == fold]
            )
        return inputs


class NeighbourLabels(LabelLearner):
    """The mean centred target over the labelled nodes `n_hops` (1 or 2) away along one edge type.

    One pseudo-count at the overall mean keeps a single neighbour from seeming certain.
    """

    def __init__(self, edge_filter: EdgeFilter, n_hops: int) -> None:
        name = "neighbours' labels" if n_hops == 1 else "labels 2 hops away"
        super().__init__(edge_filter.prefix + name, edge_filter.groups, homophilous=False)
        self.edge_filter = edge_filter
        self.n_hops = n_hops

    def transform_fold(self, context: GraphContext, fold: int, rows: np.ndarray) -> np.ndarray:
        edge_type = context.signal_set.get_edge_type(self.edge_filter)
        labels = context.get_visible(fold)
        if self.n_hops == 2:
            labels = context.memoise((self, fold), lambda: edge_type.mean_operator @ labels)
        totals = edge_type.adjacency[rows] @ labels
        return np.asarray(totals[:, :-1] / (totals[:, -1:] + 1))

    def attribute_to_nodes(
        self, context: GraphContext, row: int, contrast_coef: np.ndarray
    ) -> np.ndarray:
        edge_type = context.signal_set.get_edge_type(self.edge_filter)
        fold = context.targets.fold_index[row]
        weights = edge_type.adjacency[[row]]
        if self.n_hops == 2:
            weights = weights @ edge_type.mean_operator
        weights = weights.toarray()[0]
        labels = context.get_visible(fold)
        return np.asarray(
            weights * (labels[:, :-1] @ contrast_coef) / (weights @ labels[:, -1] + 1)
        )

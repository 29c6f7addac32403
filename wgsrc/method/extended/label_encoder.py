"""`LabelEncoder`: from a graph's labels to class indices or standardised numbers, and back."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from wgsrc.graph import Graph
from wgsrc.method.base import check_task
from wgsrc.runtime.messages import format_examples


class LabelEncoder(NamedTuple):
    """The classes of the training nodes or, with none, the mean and scale of their numbers."""

    classes: np.ndarray
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, graph: Graph, train: np.ndarray) -> Self:
        """Read only the labels of the rows `train`."""
        if graph.task == "regression":
            return cls(graph.classes, graph.labels[train].mean(), graph.labels[train].std() or 1.0)
        return cls(graph.classes[np.unique(graph.codes[train])])

    def transform(self, graph: Graph) -> np.ndarray:
        """Each node's encoded label. It is NaN if the label is missing or of an unseen class."""
        if not graph.is_labelled.any():
            return np.full(graph.n_nodes, np.nan)
        if not len(self.classes):
            check_task(graph, "regression")
            return np.asarray((graph.labels - self.mean) / self.scale)
        indices = pd.Index(self.classes).get_indexer(graph.classes)
        if not (indices >= 0).any():
            raise ValueError(
                f"The graph's labels ({format_examples(graph.labels[graph.is_labelled])}) are none "
                f"of the model's classes ({format_examples(self.classes)})."
            )
        return np.append(np.where(indices >= 0, indices, np.nan), np.nan)[graph.codes]

    def inverse_transform(self, scores: np.ndarray, graph: Graph) -> np.ndarray:
        """From an ensemble's scores, probabilities of all `graph.classes`, or values."""
        if not len(self.classes):
            return self.scale * scores + self.mean
        return np.asarray(softmax(scores, axis=1) @ (self.classes[:, None] == graph.classes))

"""What all base learners have in common: each is linear in some transform of its signals."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.signals import Signal
from wgsrc.runtime.threads import CHUNK_SIZE, split_into_chunks


class BaseLearner(ABC):
    """A regression from named signals to the target matrix, fitted without each fold in turn.

    Its outputs are departures from the mean target. It keeps no graph, so it applies to any.
    """

    #: Input by fold by output.
    coef: np.ndarray
    #: Fold by output.
    intercept: np.ndarray

    def __init__(self, signals: Sequence[Signal]) -> None:
        self.keys = [signal.key for signal in signals]
        self.families = {signal.name: signal.family for signal in signals}
        self.groups = frozenset().union(*(signal.groups for signal in signals))
        self.reads_ids = any(signal.reads_ids for signal in signals)

    @abstractmethod
    def fit(self, context: GraphContext) -> np.ndarray:
        """Set `coef` and `intercept`, and return the out-of-fold outputs of `context.meta_rows`."""

    @abstractmethod
    def transform(self, context: GraphContext, rows: np.ndarray) -> Any:
        """The regression's inputs in these rows."""

    def get_signals(self, context: GraphContext) -> list[Signal]:
        """The label-free signals that it reads, on the graph of `context`."""
        return [context.signal_set.signals[key] for key in self.keys]

    def predict(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        """Row by output, each row by the fit that has not seen it."""
        outputs = []
        for chunk in split_into_chunks(rows, CHUNK_SIZE // min(len(self.coef), 512)):
            inputs = self.transform(context, chunk)
            outputs.append(self.apply_coef(inputs, context.targets.fold_index[chunk]))
        return np.vstack(outputs)

    def predict_by_signal(self, context: GraphContext, rows: np.ndarray) -> dict[str, np.ndarray]:
        """`predict`, split among the names of its signals."""
        [name] = self.families
        return {name: self.predict(context, rows)}

    def apply_coef(self, inputs: Any, fold_index: np.ndarray) -> np.ndarray:
        """Each row of `inputs` under the coefficients of its own fold."""
        return multiply_by_fold(inputs, self.coef, fold_index) + self.intercept[fold_index]

    def compute_multipliers(
        self, context: GraphContext, rows: np.ndarray, contrast_coef: np.ndarray
    ) -> dict[Hashable, np.ndarray]:
        """For each signal's key, row by column: what a unit of the column adds to a margin.

        `contrast_coef` is row by input: the coefficients of each row's margin.
        """
        return {}

    def attribute_to_nodes(
        self, context: GraphContext, row: int, contrast_coef: np.ndarray
    ) -> np.ndarray | None:
        """What each node's label adds to the margin of `row`, if the learner reads labels."""
        return None


def multiply_by_fold(inputs: Any, coef: np.ndarray, fold_index: np.ndarray) -> np.ndarray:
    """Each row of `inputs` times `coef[:, fold]` for its own fold."""
    outputs = np.empty((len(fold_index), coef.shape[2]), np.float32)
    for fold in np.flatnonzero(np.bincount(fold_index)):
        mask = fold_index == fold
        outputs[mask] = (inputs if mask.all() else inputs[mask]) @ coef[:, fold]
    return outputs


def multiply_all_folds(inputs: Any, coef: np.ndarray) -> np.ndarray:
    """Row by fold by output."""
    n_inputs, *shape = coef.shape
    return np.asarray(inputs @ coef.reshape(n_inputs, -1)).reshape(-1, *shape)

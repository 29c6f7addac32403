"""`Contrast`: the margin of one class over another, linear in the learners' inputs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wgsrc.method.extended.base_learner import BaseLearner
from wgsrc.method.extended.features import compute_norms
from wgsrc.method.extended.signals import Signal
from wgsrc.runtime.messages import format_examples
from wgsrc.runtime.threads import CHUNK_SIZE, split_into_chunks


class Contrast(NamedTuple):
    """For each of `rows`, the combination of outputs to explain: a class margin, or the value."""

    #: A fitted `StackedEstimator`.
    model: Any
    rows: np.ndarray
    #: Row by output: +1 for the predicted class and -1 for its rival.
    vectors: np.ndarray

    def split(self, width: int) -> Iterator[Contrast]:
        """Chunks of rows, small enough for `width` dense columns."""
        for chunk in split_into_chunks(
            np.arange(len(self.rows)), 8 * CHUNK_SIZE // max(width, 512)
        ):
            yield Contrast(self.model, self.rows[chunk], self.vectors[chunk])

    def compute_totals(self) -> pd.DataFrame:
        """Row by signal, and lastly the baseline."""
        parts = self.model._compute_contributions(self.rows)
        return pd.DataFrame({name: np.vecdot(part, self.vectors) for name, part in parts.items()})

    def iterate_learners(
        self, is_selected: Callable[[BaseLearner], Any]
    ) -> Iterator[tuple[BaseLearner, np.ndarray]]:
        """Each selected learner in use, with its coefficients for the contrast, row by input."""
        context = self.model._context
        coefs: dict[BaseLearner, np.ndarray] = {}
        for indices, meta_learner in self.model._ensemble.iterate_meta_learners(context, self.rows):
            fold = context.targets.fold_index[self.rows[indices[0]]]
            vectors = (context.targets.encoder.scale * self.vectors[indices]).astype(np.float32)
            for learner in filter(is_selected, meta_learner.coef):
                matrix = meta_learner.coef[learner]
                if learner not in coefs:
                    coefs[learner] = np.zeros((len(self.rows), len(learner.coef)), np.float32)
                coefs[learner][indices] = vectors @ matrix.T @ learner.coef[:, fold].T
        yield from coefs.items()

    def compute_multipliers(self, is_selected: Callable[[Signal], Any]) -> dict[Signal, np.ndarray]:
        """For each selected signal, the multipliers of its filter's output."""
        context = self.model._context
        signals = {
            each.key: each for each in filter(is_selected, context.signal_set.signals.values())
        }
        totals: dict[Signal, Any] = defaultdict(float)
        for learner, coef in self.iterate_learners(lambda each: signals.keys() & each.keys):
            for key, multipliers in learner.compute_multipliers(context, self.rows, coef).items():
                if key in signals:
                    totals[signals[key]] += multipliers
        for signal, multipliers in totals.items():
            if signal.unit_rows:
                multipliers /= compute_norms(signal.aggregate(self.rows))[:, None]
        return totals


def build_contrast(
    model: Any, rows: np.ndarray, predicted: Any = None, against: Any = None
) -> Contrast:
    """The margins of the classes `predicted` over `against`: by default the two best classes."""
    if model.graph_.task == "regression":
        return Contrast(model, rows, np.ones((len(rows), 1)))
    scores = model._decide(rows)
    identity = np.eye(scores.shape[1])
    first = identity[scores.argmax(axis=1) if predicted is None else find_classes(model, predicted)]
    runner_up = np.where(first, -np.inf, scores).argmax(axis=1)
    second = identity[runner_up if against is None else find_classes(model, against)]
    return Contrast(model, rows, np.broadcast_to(first - second, scores.shape))


def find_classes(model: Any, labels: Any) -> np.ndarray:
    """The index in `model.classes_` of a label, or of each of several."""
    labels = np.array(labels, dtype=object, ndmin=1)
    indices = pd.Index(model.classes_).get_indexer(labels.tolist())
    if (indices < 0).any():
        raise ValueError(
            f"{format_examples(labels[indices < 0])} is none of the model's classes: "
            f"{format_examples(model.classes_)}."
        )
    return np.asarray(indices)

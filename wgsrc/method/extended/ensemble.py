"""`StackedEnsemble`: base learners, combined by a meta-learner that suits each node."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wgsrc.method.extended.base_learner import BaseLearner, multiply_all_folds
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.meta_learner import MetaLearner, fit_meta_learner, invert_link
from wgsrc.runtime.threads import (
    CHUNK_SIZE,
    call_single_threaded,
    split_into_chunks,
    thread_imap,
    thread_map,
)
from wgsrc.shift import ISOLATED, NO_SHIFT, REGIMES, Regime


@dataclass(frozen=True)
class StackedEnsemble:
    """Fitted base learners, and a meta-learner for each fold and connectivity regime.

    A regime's meta-learner is trained on out-of-fold outputs under that connectivity: with edges
    subsampled, and without the learners that it leaves no input. Each is fitted on first use.
    """

    learners: tuple[BaseLearner, ...]
    train_context: GraphContext
    matrix_scaling: bool = True

    def get_meta_learner(
        self, regime: Regime = NO_SHIFT, shares_nodes: bool = True, fold: int | None = None
    ) -> MetaLearner:
        """The meta-learner trained without `fold`, or on all labels.

        `shares_nodes` says whether the graph to predict has nodes of the training graph.
        """
        context = self.train_context
        learners = [each for each in self.learners if is_applicable(each, regime, shares_nodes)]
        # Ensembles that have the same learners in this regime share the meta-learner.
        key = (
            regime,
            context.targets.n_folds if fold is None else fold,
            self.matrix_scaling,
            *learners,
        )
        if key not in context.meta_learners:
            context.meta_learners[key] = call_single_threaded(stack_learners, context, *key)
        return context.meta_learners[key]

    def iterate_meta_learners(
        self, context: GraphContext, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, MetaLearner]]:
        """Each meta-learner that `rows` need, after the indices in `rows` that it predicts."""
        shares_nodes = bool(context.signal_set.one_hot_ids.nnz)
        n_fits = context.targets.n_folds + 1
        keys = context.regimes[rows] * n_fits + context.targets.fold_index[rows]
        for key in np.unique(keys):
            regime, fold = divmod(int(key), n_fits)
            meta_learner = self.get_meta_learner(REGIMES[regime], shares_nodes, fold)
            yield np.flatnonzero(keys == key), meta_learner

    def predict_all_folds(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        """Row by fold by output: the probabilities or values that each fold's learners predict."""
        coef, intercept = self.get_meta_learner()

        def predict(chunk: np.ndarray) -> np.ndarray:
            scores = np.full((len(chunk), *context.targets.means.shape), intercept, np.float32)
            for learner, matrix in coef.items():
                inputs = learner.transform(context, chunk)
                scores += multiply_all_folds(inputs, scaled_coef[learner])
                scores += learner.intercept @ matrix
            return invert_link(scores, axis=2)

        scaled_coef = {
            learner: np.tensordot(learner.coef, matrix, 1) for learner, matrix in coef.items()
        }
        return np.concatenate(thread_map(predict, split_into_chunks(rows, CHUNK_SIZE // 128)))

    def compute_contributions(
        self, context: GraphContext, rows: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each signal's part of the scores, row by output, and the intercepts."""
        intercepts = np.zeros((len(rows), context.targets.n_outputs))
        totals = {name: np.zeros_like(intercepts) for name in self.families}
        predict = cache(lambda each: call_single_threaded(each.predict_by_signal, context, rows))
        for indices, meta_learner in self.iterate_meta_learners(context, rows):
            intercepts[indices] = meta_learner.intercept
            for learner, matrix in meta_learner.coef.items():
                for name, part in predict(learner).items():
                    totals[name][indices] += part[indices] @ matrix.astype(float)
        return totals, intercepts

    @property
    def families(self) -> dict[str, str]:
        """The family of each signal that some learner reads."""
        return {name: family for each in self.learners for name, family in each.families.items()}


def stack_learners(
    train_context: GraphContext,
    regime: Regime,
    fold: int,
    matrix_scaling: bool,
    *learners: BaseLearner,
) -> MetaLearner:
    """Fit a meta-learner to the out-of-fold outputs under `regime`, without the rows of `fold`."""
    context = train_context.memoise(regime, lambda: train_context.simulate(regime))
    is_train = context.targets.fold_index[context.meta_rows] != fold
    outputs = {}
    for learner in learners:
        if learner not in context.out_of_fold:
            context.out_of_fold[learner] = learner.predict(context, context.meta_rows)
        outputs[learner] = context.out_of_fold[learner][is_train]
    values = context.targets.get_values(context.meta_rows[is_train])
    return fit_meta_learner(outputs, values, context.targets.means[fold], matrix_scaling)


def is_applicable(learner: BaseLearner, regime: Regime, shares_nodes: bool) -> bool:
    """Whether the learner's signals can hold any information in this regime."""
    if regime == ISOLATED:
        return learner.groups <= {"features"}
    if not regime.reaches_labels:
        return not (learner.reads_ids or "labels" in learner.groups)
    return shares_nodes or not learner.reads_ids


def predict_scores(
    ensembles: Sequence[StackedEnsemble], context: GraphContext, rows: np.ndarray
) -> list[np.ndarray]:
    """Each ensemble's scores, row by output. A learner that several share is evaluated once."""
    all_scores = [np.zeros((len(rows), context.targets.n_outputs)) for _ in ensembles]
    uses = defaultdict(list)
    for ensemble, scores in zip(ensembles, all_scores, strict=True):
        for indices, meta_learner in ensemble.iterate_meta_learners(context, rows):
            scores[indices] = meta_learner.intercept
            for learner, matrix in meta_learner.coef.items():
                uses[learner].append((scores, indices, matrix))
    by_learner = thread_imap(lambda learner: learner.predict(context, rows), uses)
    for outputs, learner in zip(by_learner, uses, strict=True):
        for scores, indices, matrix in uses[learner]:
            selection = slice(None) if len(indices) == len(rows) else indices
            scores[selection] += outputs[selection] @ matrix.astype(float)
    return all_scores

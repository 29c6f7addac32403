"""Stacking: fit the base learners of several selections of signals, and an ensemble for each."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from wgsrc.method.extended.base_learner import BaseLearner
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.ensemble import StackedEnsemble
from wgsrc.method.extended.kernel_ridge import NystroemRidge
from wgsrc.method.extended.learner_selection import (
    SignalSelection,
    Specification,
    specify_label_learners,
    specify_signal_learners,
)
from wgsrc.method.extended.self_training import self_train
from wgsrc.runtime.threads import thread_map

# Tuned on validation nodes of the benchmarks: every kernel is fitted with this many landmarks, and
# only the best one again with all of them.
N_SCREENING_LANDMARKS = 200


def fit_ensembles(
    context: GraphContext, selections: Sequence[SignalSelection], n_landmarks: int, fisher: bool
) -> list[StackedEnsemble]:
    """An ensemble for each selection. A learner that several need is fitted once."""

    @cache
    def fit_learner(specification: Specification) -> BaseLearner:
        learner_class, *arguments = specification
        learner: BaseLearner = learner_class(*arguments)
        context.out_of_fold[learner] = learner.fit(context)
        return learner

    def fit_learners(specifications: Iterable[Specification]) -> list[BaseLearner]:
        learners = thread_map(fit_learner, specifications)
        return [learner for learner in learners if context.out_of_fold[learner].any()]

    n_screening = min(n_landmarks, N_SCREENING_LANDMARKS)
    values = context.targets.get_values(context.meta_rows)
    ensembles = []
    for selection in selections:
        signals = context.signal_set.signals.values()
        selected = [each for each in signals if selection.includes(each.groups, each.category)]
        learners = fit_learners(specify_signal_learners(selected, n_screening, fisher))
        own = tuple(each for each in learners if each.groups == {"features"})
        feature_ensemble = StackedEnsemble(own, context, matrix_scaling=False)
        remaining = list(specify_label_learners(context, selection, feature_ensemble))
        kernels = [each for each in learners if isinstance(each, NystroemRidge)]
        if kernels and min(n_landmarks, len(context.fit_rows)) > n_screening:
            best = min(
                kernels, key=lambda each: np.square(context.out_of_fold[each] - values).sum()
            )
            remaining.insert(0, (NystroemRidge, tuple(best.get_signals(context)), n_landmarks))
        learners += self_train(context, learners, selected)
        learners += fit_learners(remaining)
        ensembles.append(StackedEnsemble(tuple(learners), context))
    return ensembles

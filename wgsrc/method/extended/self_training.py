"""Self-training: base learners fitted to an ensemble's own predictions, where labels are scarce."""

import numpy as np
from scipy import linalg

from wgsrc.method.extended.base_learner import BaseLearner, multiply_all_folds
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.ensemble import StackedEnsemble
from wgsrc.method.extended.features import sample_rows
from wgsrc.method.extended.kernel_ridge import Ridge
from wgsrc.method.extended.signals import FAR, NEAR, OWN, Signal

# Each source signal is fitted, and the fit is applied to each of its target signals. What own
# features predict holds for their smoothed versions too, where it is less noisy.
TARGET_SIGNALS = {OWN: (OWN, NEAR, FAR), NEAR: (NEAR,)}
# Tuned on validation nodes of the benchmarks: self-training pays only below the first two limits.
MAX_LABELS_PER_CLASS = 100
MAX_LABELLED_SHARE = 0.25
N_ROUNDS = 3
# Resource limit.
MAX_PSEUDO_LABELS = 4000


class SelfTrainingRidge(Ridge):
    """Ridge regression from the signal `source` to pseudo-labels, applied to `target`."""

    def __init__(self, source: Signal, target: Signal, rows: np.ndarray, coef: np.ndarray) -> None:
        super().__init__([target])
        self.groups |= source.groups
        self.centre = target.get_rows(rows).mean(axis=0)
        self.scale = np.ones_like(self.centre)
        self.boundaries = np.arange(0)
        self.coef = coef
        self.intercept = np.zeros_like(coef[0])


def self_train(
    context: GraphContext, learners: list[BaseLearner], signals: list[Signal]
) -> list[BaseLearner]:
    """Learners fitted to the predictions of `learners`, then to their own, if labels are few."""
    targets = context.targets
    n_nodes = len(targets.fold_index)
    max_labels = min(MAX_LABELS_PER_CLASS * targets.n_outputs, MAX_LABELLED_SHARE * n_nodes)
    sources = [each for each in signals if each.name in TARGET_SIGNALS and not each.is_wide]
    if len(targets.train_indices) >= max_labels or not sources:
        return []
    rows = sample_rows(np.flatnonzero(targets.fold_index == targets.n_folds), MAX_PSEUDO_LABELS)
    solvers = {source: compute_ridge_inverse(source.get_rows(rows)) for source in sources}
    students: list[BaseLearner] = []
    for _ in range(N_ROUNDS):
        teacher = StackedEnsemble((*learners, *students), context, matrix_scaling=False)
        pseudo_labels = teacher.predict_all_folds(context, rows)
        coefs = {each: multiply_all_folds(solvers[each], pseudo_labels) for each in sources}
        students = [
            SelfTrainingRidge(source, target, rows, coefs[source])
            for source in sources
            for target in signals
            if target.name in TARGET_SIGNALS[source.name] and target.part == source.part
        ]
    return students


def compute_ridge_inverse(inputs: np.ndarray) -> np.ndarray:
    """The matrix that takes targets to ridge coefficients. The penalty is the mean eigenvalue."""
    inputs = inputs - inputs.mean(axis=0)
    gram = inputs.T @ inputs
    gram.flat[:: len(gram) + 1] += gram.trace() / len(gram) + 1e-6
    return np.asarray(linalg.solve(gram, inputs.T, assume_a="pos", check_finite=False))

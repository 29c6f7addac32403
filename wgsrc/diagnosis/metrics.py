"""Weighted metrics with their influence functions, and the decision rule.

Each metric maps (y, scores, weights) to an `Estimate`. Its value is scikit-learn's. Its influence
values, which scikit-learn lacks, give every metric a paired interval by one formula.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A metric's `value`, and its derivative with respect to the log of each sample's weight."""

    value: float
    influence: np.ndarray


def balance_probabilities(
    probabilities: np.ndarray, class_counts: np.ndarray, is_scored_class: np.ndarray
) -> np.ndarray:
    """Probabilities under a uniform class prior, whose argmax maximises balanced accuracy.

    A class that is too small to be scored is boosted no more than the smallest scored one.
    """
    min_count = class_counts[is_scored_class & (class_counts > 0)].min()
    scores = probabilities / np.maximum(class_counts, min_count)
    return scores / scores.sum(axis=1, keepdims=True)


def encode_decisions(scores: np.ndarray) -> np.ndarray:
    """The one-hot argmax of each row. Classes that tie, up to float32 rounding, share the 1."""
    is_max = scores > (1 - 1e-5) * scores.max(axis=1, keepdims=True)
    return is_max / is_max.sum(axis=1, keepdims=True)


def compute_accuracy(
    y: np.ndarray, scores: np.ndarray, weights: np.ndarray, is_balanced: bool = False
) -> Estimate:
    """The weighted fraction of correct decisions, or if `is_balanced` its mean over the classes."""
    is_correct = encode_decisions(scores)[np.arange(len(y)), y]
    strata = y * is_balanced
    shares = weights / np.bincount(strata, weights)[strata]
    recalls = np.bincount(strata, shares * is_correct)
    n_strata = len(np.unique(strata))
    return Estimate(recalls.sum() / n_strata, shares * (is_correct - recalls[strata]) / n_strata)


def compute_r2(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Estimate:
    """The coefficient of determination of the single column of `scores`."""
    squared_errors = weights * (y - scores[:, 0]) ** 2
    squared_deviations = weights * (y - np.average(y, weights=weights)) ** 2
    total = squared_deviations.sum()
    unexplained = squared_errors.sum() / total
    return Estimate(1 - unexplained, (unexplained * squared_deviations - squared_errors) / total)


def _compute_roc_auc(is_positive: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> Estimate:
    """The Mann-Whitney statistic, with DeLong's placement values as the influence."""
    positives = weights * is_positive / (weights @ is_positive)
    negatives = weights * ~is_positive / (weights @ ~is_positive)
    negatives_below = _sum_below(negatives, ranks, tie_weight=0.5)
    positives_above = 1 - _sum_below(positives, ranks, tie_weight=0.5)
    auc = positives @ negatives_below
    return Estimate(auc, positives * (negatives_below - auc) + negatives * (positives_above - auc))


def _compute_average_precision(
    is_positive: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> Estimate:
    """The mean, over positives, of the precision among the samples ranked at least as high."""
    descending = ranks.max() - ranks
    n_retrieved = _sum_below(weights, descending)
    precision = _sum_below(weights * is_positive, descending) / n_retrieved
    positives = weights * is_positive / (weights @ is_positive)
    average = positives @ precision
    # A sample also changes the precision of each positive that is ranked no higher.
    sensitivity = positives / n_retrieved
    indirect = is_positive * _sum_below(sensitivity, ranks)
    indirect -= _sum_below(sensitivity * precision, ranks)
    return Estimate(average, positives * (precision - average) + weights * indirect)


def _sum_below(values: np.ndarray, ranks: np.ndarray, tie_weight: float = 1) -> np.ndarray:
    """For each sample, the sum of `values` at lower ranks, plus `tie_weight` times at its own."""
    totals = np.bincount(ranks, values)
    return (totals.cumsum() - (1 - tie_weight) * totals)[ranks]


def _average_one_vs_rest(
    metric: Callable, y: np.ndarray, scores: np.ndarray, weights: np.ndarray, classes: np.ndarray
) -> Estimate:
    """The macro average of a binary ranking `metric` over the positive `classes`."""
    value, influence = 0.0, np.zeros(len(y))
    for code in classes:
        # In float32, scores that differ by rounding alone tie.
        _, ranks = np.unique(scores[:, code].astype(np.float32), return_inverse=True)
        estimate = metric(y == code, ranks, weights)
        value += estimate.value
        influence += estimate.influence
    return Estimate(value / len(classes), influence / len(classes))


def find_minority_index(counts: np.ndarray) -> int:
    """0 or 1: the smaller of two `counts`. In a tie it is the second, as in scikit-learn."""
    return int(counts[1] <= counts[0])


RANKING_METRICS = {
    "roc_auc": partial(_average_one_vs_rest, _compute_roc_auc),
    "average_precision": partial(_average_one_vs_rest, _compute_average_precision),
}
METRICS: dict[str, Callable] = {
    "balanced_accuracy": partial(compute_accuracy, is_balanced=True),
    "accuracy": compute_accuracy,
    **RANKING_METRICS,
    "r2": compute_r2,
}

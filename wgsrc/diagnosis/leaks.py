"""Target leakage: columns whose value, or mere presence, predicts the label on its own."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.diagnosis.folds import compute_strata
from wgsrc.graph import Graph
from wgsrc.model_selection import order_stratified
from wgsrc.preprocessing.arrays import dense

# Tuned on generated leaks and the catalogue's graphs. Skill is 0 at chance and 1 without errors. A
# column is suspect if its skill is near perfect, or high and far above that of the other columns.
# Measurements often reach the lower bound for a column of a few codes, so only that has it.
NEAR_PERFECT_SKILL = 0.95
HIGH_SKILL = 0.8
HIGH_SKILL_FOR_CODES = 0.65
MIN_SKILL_MARGIN = 0.3
# Tuned likewise: a column leaks by presence if it is filled in for this fraction of one class, and
# both the rate and the count in the other classes are at most this fraction of that class's.
MIN_PRESENCE_RATE = 0.2
MAX_PRESENCE_RATIO = 0.03
# A convention: with more suspects than this, the task is merely easy.
MAX_SUSPECTS = 3
MIN_SAMPLES = 20
# Resource limits.
MAX_SAMPLES = 10_000
MAX_CANDIDATES = 24


class Leak(NamedTuple):
    """A user's column, and the balanced accuracy of predicting the label from it alone.

    `coverage` is the fraction of the nodes that this holds for. With a `stratum`, the column only
    marks the members of that class or quantile bin, and `coverage` is the fraction that it marks.
    """

    column: str
    accuracy: float
    coverage: float
    stratum: int | None = None


def find_leaks(graph: Graph, rows: np.ndarray) -> list[Leak]:
    """The columns that restate the label of `rows`, perhaps partly or with noise; worst first.

    >>> import numpy as np
    >>> import wgsrc
    >>> from wgsrc.diagnosis.leaks import find_leaks
    >>> graph = wgsrc.planted_graph(n_features=4)
    >>> leaking = graph.replace(features=np.c_[graph.features, graph.labels])
    >>> find_leaks(leaking, np.arange(600))
    [Leak(column='x4', accuracy=1.0, coverage=1.0, stratum=None)]
    """
    if not graph.has_features or len(rows) < 2 * MIN_SAMPLES:
        return []
    rng = np.random.default_rng(0)
    strata = compute_strata(graph)
    rows = rows[order_stratified(strata[rows], rng, balance=len(rows))[:MAX_SAMPLES]]
    classes, y = np.unique(strata[rows], return_inverse=True)
    features = graph.features[rows]
    column_indices, names = pd.factorize(graph.feature_info["column"])
    relevance = np.bincount(column_indices, compute_correlation_ratios(features, y))
    candidates = np.argsort(-relevance)[:MAX_CANDIDATES]
    # Distinct values of a column have distinct projections, however wide its encoding is.
    is_member = sparse.csr_array(candidates[:, None] == column_indices)
    projections = dense(is_member * rng.normal(size=len(column_indices)) @ features.T)

    lookups, markers, coded_columns = [], [], set()
    for column, values, width in zip(names[candidates], projections, is_member.sum(1), strict=True):
        counts = _build_contingency_table(values, y)
        lookups.append(Leak(column, *_score_lookup_table(counts)))
        if width > 2 or len(counts) <= len(classes) + 1:
            coded_columns.add(column)
        if (coverage := _compute_marker_coverage(counts)).any():
            markers.append(Leak(column, 1.0, coverage.max(), classes[coverage.argmax()]))
    suspects = _select_outliers(lookups, coded_columns, 1 / len(classes))
    return next((leaks for leaks in (suspects, markers) if 0 < len(leaks) <= MAX_SUSPECTS), [])


def compute_correlation_ratios(features: Any, y: np.ndarray) -> np.ndarray:
    """The fraction of each feature's variance that lies between the classes `y`."""
    one_hot = pd.get_dummies(y, dtype=float).to_numpy()
    centring = features.sum(axis=0) ** 2 / len(y)
    between = (1 / one_hot.sum(axis=0)) @ (one_hot.T @ features) ** 2 - centring
    return between / ((features * features).sum(axis=0) - centring).clip(1e-12)


def _build_contingency_table(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Counts by bin and class. The bins are the mode, other frequent values, then quantiles."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    n_classes = y.max() + 1
    n_ranges = np.clip(len(y) // 10, n_classes, 8 * n_classes)
    ranges = len(counts) + counts.cumsum() * n_ranges // (len(y) + 1)
    bins = np.where(counts >= max(4, len(y) / 750), np.argsort(-counts).argsort(), ranges)
    bins, _ = pd.factorize(bins[inverse], sort=True)
    table = np.zeros((bins.max() + 1, n_classes))
    np.add.at(table, (bins, y), 1)
    return table


def _score_lookup_table(counts: np.ndarray) -> tuple[float, float]:
    """The leave-one-out balanced accuracy of each bin's majority class, and the coverage.

    The bin with most errors may hold a missing-value mark. It is left out if that halves the error.
    """
    sizes = counts.sum(axis=0)
    n_correct = counts * ((counts - 1) / sizes > np.sort(counts / sizes)[:, [-2]])
    accuracy = np.mean(n_correct.sum(axis=0) / sizes)
    worst = (counts - n_correct).sum(axis=1).argmax()
    n_filled = sizes - counts[worst]
    filled_accuracy = np.mean((n_correct.sum(axis=0) - n_correct[worst]) / n_filled.clip(1))
    min_filled = max(2 * MIN_SAMPLES, sum(sizes) / 20)
    if sum(n_filled) >= min_filled and filled_accuracy > (1 + accuracy) / 2:
        return float(filled_accuracy), sum(n_filled) / sum(sizes)
    return float(accuracy), 1.0


def _compute_marker_coverage(counts: np.ndarray) -> np.ndarray:
    """The fraction of each class that one bin, or any value but the mode, singles out."""
    sizes = counts.sum(axis=0)
    # The mode may be a missing value or a sentinel, so the last row counts all other values.
    counts = np.vstack([counts, sizes - counts[0]])
    other_counts = counts.sum(axis=1, keepdims=True) - counts
    rates, other_rates = counts / sizes, other_counts / (sum(sizes) - sizes)
    is_marked = rates - other_rates > NEAR_PERFECT_SKILL
    is_exclusive = other_rates <= MAX_PRESENCE_RATIO * rates
    is_exclusive &= other_counts <= MAX_PRESENCE_RATIO * counts
    is_marked[-1] |= is_exclusive[-1] & (rates[-1] >= MIN_PRESENCE_RATE)
    return (rates * is_marked * (counts >= MIN_SAMPLES)).max(axis=0)


def _select_outliers(lookups: list[Leak], coded_columns: set[str], chance: float) -> list[Leak]:
    lookups.sort(key=lambda leak: (-leak.accuracy, -leak.coverage))
    skills = [(leak.accuracy - chance) / (1 - chance) for leak in lookups]
    for count in range(min(MAX_SUSPECTS, len(lookups) - 1), 0, -1):
        is_lone_code = count == 1 and lookups[0].column in coded_columns
        min_skill = HIGH_SKILL_FOR_CODES if is_lone_code else HIGH_SKILL
        if skills[count - 1] >= max(min_skill, skills[count] + MIN_SKILL_MARGIN):
            return lookups[:count]
    return lookups[: sum(skill >= NEAR_PERFECT_SKILL for skill in skills)]

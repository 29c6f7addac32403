"""Ablation: one model, fitted on several selections of signals and scored on the same folds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from wgsrc.diagnosis.effects import ClusterJackknife, Effect
from wgsrc.diagnosis.folds import CrossValidationPlan, Fold, compute_strata
from wgsrc.diagnosis.metrics import (
    METRICS,
    RANKING_METRICS,
    Estimate,
    balance_probabilities,
    find_minority_index,
)
from wgsrc.graph import Graph
from wgsrc.method.extended.cross_validation import SignalSelection, predict_folds
from wgsrc.method.extended.signals import GROUPS
from wgsrc.model_selection import order_stratified
from wgsrc.runtime.tasks import run_tasks
from wgsrc.split import Split

# Resource limit. Past it, the largest classes are subsampled.
MAX_SCORED_NODES = 100_000
# Conventions: a class is scored if it has the first number of labels. If under two classes do, the
# second applies.
MIN_CLASS_SIZES = (20, 6)

# The names of the selections are the released index of `report.interventions`.
ALL_SIGNALS = "everything"
FEATURES = "features alone"
SMOOTHING = "smoothed features"
NEIGHBOURS = "own and neighbours' features"
DEGREE = "features and degree"
LINKS = "features and links"
LABELS = "links and known labels"
UNDIRECTED = "everything, undirected"
UNWEIGHTED = "everything, unweighted"
# Controls, which have all signals on a transformed graph.
REWIRED = "everything, rewired"
DIRECTED = "everything, directed as listed"
# The dummy model, which predicts the training set's class prior or mean.
DUMMY = "guessing"
SIGNAL_GROUPS = {
    ALL_SIGNALS: set(GROUPS),
    FEATURES: {"features"},
    SMOOTHING: {"smoothing", "direction"},
    NEIGHBOURS: {"features", "neighbours", "high_pass", "direction"},
    DEGREE: {"features", "degree"},
    LINKS: {"features", "adjacency", "direction"},
    LABELS: {"adjacency", "labels", "direction", "weights", "edge_types"},
    UNDIRECTED: set(GROUPS) - {"direction"},
    UNWEIGHTED: set(GROUPS) - {"weights"},
}


@dataclass(frozen=True, eq=False)
class AblationResult:
    """Out-of-fold predictions of several selections, and their scores in percent.

    Attributes
    ----------
    samples : DataFrame
        A row for each prediction: the `node`, its target `y` (a class code or a number), `fold`,
        `cluster` and `weight`. A group of duplicates has the weight of one node, over all repeats.
    is_scored_class : array
        The classes with enough labels to enter a metric that averages over classes.
    predictions : dict of array
        For each selection, class probabilities or a predicted value for each row of `samples`. A
        tuple `(edge type,)` names the selection of the features and that type's edges.
    """

    plan: CrossValidationPlan
    samples: pd.DataFrame
    is_scored_class: np.ndarray
    predictions: Mapping[Any, np.ndarray]
    scoring: str
    seed: int
    n_jobs: int | None
    _estimates: dict[Any, Estimate] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_scored(self) -> int:
        """The number of distinct nodes that are predicted."""
        return int(self.samples["node"].nunique())

    def get_score(self, name: Any) -> float:
        """The metric of one selection."""
        return 100 * float(self._get_estimate(name).value)

    def compare(self, name: Any, baseline: Any = FEATURES) -> Effect:
        """The paired gain of one selection over another."""
        return self._jackknife.compare(self._get_estimate(name), self._get_estimate(baseline))

    def with_scoring(self, scoring: str) -> Self:
        """The same predictions under another metric."""
        return self if scoring == self.scoring else replace(self, scoring=scoring)

    def with_control(self, name: str, transform: Callable[[Graph], Graph]) -> Self:
        """This result and one more selection: all signals, on each fold's transformed graph."""
        graphs = {graph: transform(graph) for graph in {fold.graph for fold in self.plan.folds}}
        folds = [fold._replace(graph=graphs[fold.graph]) for fold in self.plan.folds]
        control = _predict(folds, {name: SignalSelection(GROUPS)}, self.seed, self.n_jobs)
        return replace(self, predictions={**self.predictions, **control})

    def apply_decision_rule(self, predictions: np.ndarray, fold: Fold) -> np.ndarray:
        """Class scores whose argmax suits `scoring`, from the `predictions` of a fold's model."""
        if self.scoring in ("accuracy", "r2"):
            return predictions
        class_counts = count_classes(fold.graph, fold.train)
        return balance_probabilities(predictions, class_counts, self.is_scored_class)

    def compute_decision_scores(self, name: Any) -> np.ndarray:
        """`apply_decision_rule` for each row of `samples`. It makes the folds comparable."""
        boundaries = np.cumsum([len(fold.test) for fold in self.plan.folds])
        parts = np.split(self.predictions[name], boundaries[:-1])
        return np.vstack(list(map(self.apply_decision_rule, parts, self.plan.folds, strict=True)))

    @cached_property
    def _scored_samples(self) -> pd.DataFrame:
        if self.scoring in ("accuracy", "r2"):
            return self.samples.assign(stratum=0)
        samples = self.samples.assign(stratum=self.samples["y"])
        return samples[self.is_scored_class[samples["y"]]]

    @cached_property
    def _jackknife(self) -> ClusterJackknife:
        return ClusterJackknife(self._scored_samples)

    def _get_estimate(self, name: Any) -> Estimate:
        if name not in self._estimates:
            self._estimates[name] = self._compute_estimate(name)
        return self._estimates[name]

    def _compute_estimate(self, name: Any) -> Estimate:
        samples = self._scored_samples
        y, weights = samples["y"].to_numpy(), samples["weight"].to_numpy()
        metric = METRICS[self.scoring]
        if self.scoring in RANKING_METRICS:
            classes = np.unique(y)
            if len(classes) == 2:
                graph = self.plan.folds[0].graph
                counts = count_classes(graph, graph.is_labelled)[classes]
                classes = classes[[find_minority_index(counts)]]
            metric = partial(metric, classes=classes)
        return metric(y, self.compute_decision_scores(name)[samples.index], weights)


def evaluate_plan(
    plan: CrossValidationPlan,
    selections: Mapping[Any, SignalSelection],
    duplicate_ids: np.ndarray,
    scoring: str,
    seed: int = 0,
    n_jobs: int | None = None,
) -> AblationResult:
    """Fit each of `selections`, and the `DUMMY` model, on each usable fold of `plan`."""
    graph = plan.folds[0].graph
    strata = compute_strata(graph)
    folds = [fold for fold in plan.folds if len(fold.test) and len(set(strata[fold.train])) > 1]
    if not folds:
        raise ValueError(f"The folds by {plan.kind} leave under two distinct labels to train on.")
    held_out = np.unique(np.concatenate([fold.test for fold in folds]))
    order = order_stratified(strata[held_out], np.random.default_rng(seed), balance=len(held_out))
    sampled = held_out[order[:MAX_SCORED_NODES]]
    folds = [fold._replace(test=np.intersect1d(fold.test, sampled)) for fold in folds]
    plan = plan._replace(folds=folds)

    nodes = np.concatenate([fold.test for fold in folds])
    inverse_sampling_rate = np.bincount(strata[held_out]) / np.bincount(strata[sampled]).clip(1)
    multiplicity = np.bincount(duplicate_ids[nodes])[duplicate_ids[nodes]]
    is_regression = graph.task == "regression"
    columns = {
        "node": nodes,
        "y": (graph.labels if is_regression else graph.codes)[nodes],
        "fold": np.repeat(range(len(folds)), [len(fold.test) for fold in folds]),
        "cluster": plan.cluster_ids[nodes],
        "weight": inverse_sampling_rate[strata[nodes]] / multiplicity,
    }
    samples = pd.DataFrame(columns)
    is_scored_class = np.empty(0, bool) if is_regression else _select_classes(plan, samples)
    predictions = _predict(folds, selections, seed, n_jobs)
    predictions[DUMMY] = np.vstack([_predict_dummy(fold) for fold in folds])
    if not graph.has_features:
        predictions[FEATURES] = predictions[DUMMY]
    return AblationResult(plan, samples, is_scored_class, predictions, scoring, seed, n_jobs)


def count_classes(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """The number of `rows` in each class."""
    return np.bincount(graph.codes[rows], minlength=len(graph.classes))


def restrict_groups(groups: Any, reaches_labels: bool) -> list[str]:
    """The signal `groups` that a fold may use."""
    return sorted(groups if reaches_labels else set(groups) - {"labels", "adjacency"})


def _select_classes(plan: CrossValidationPlan, samples: pd.DataFrame) -> np.ndarray:
    """The classes with enough labels, and enough test nodes in folds that also train on them."""
    graph = plan.folds[0].graph
    is_trained = np.array([count_classes(graph, fold.train) > 0 for fold in plan.folds])
    weights = samples["weight"] * is_trained[samples["fold"], samples["y"]]
    n_tested = np.bincount(samples["y"], weights, len(graph.classes)).round()
    for min_size in MIN_CLASS_SIZES:
        # Temporal folds test only the later labels, which may be half of them.
        is_scored = (count_classes(graph, graph.is_labelled) >= min_size) & (
            n_tested >= min_size / 2
        )
        if is_scored.sum() >= 2:
            return np.asarray(is_scored)
    raise ValueError(f"In the folds by {plan.kind}, under two classes are both trained and tested.")


def _predict_dummy(fold: Fold) -> np.ndarray:
    graph = fold.graph
    if graph.task == "regression":
        return np.full((len(fold.test), 1), graph.labels[fold.train].mean())
    return np.tile(count_classes(graph, fold.train) / len(fold.train), (len(fold.test), 1))


def _predict(
    folds: list[Fold], selections: Mapping[Any, SignalSelection], seed: int, n_jobs: int | None
) -> dict[Any, np.ndarray]:
    """Each selection's predictions for the concatenated test sets."""
    # In one process, folds on the same graph share their work. Parallel workers take a fold each.
    is_parallel = joblib.effective_n_jobs(n_jobs) > 1
    batches: dict[Hashable, list[int]] = defaultdict(list)
    for index, fold in enumerate(folds):
        batches[index if is_parallel else (fold.graph, fold.reaches_labels)].append(index)
    tasks = []
    for indices in batches.values():
        first = folds[indices[0]]
        splits = [Split(folds[index].train, None, folds[index].test) for index in indices]
        restricted = {
            name: SignalSelection(restrict_groups(groups, first.reaches_labels), edge_type)
            for name, (groups, edge_type) in selections.items()
        }
        tasks.append((first.graph, splits, restricted, seed))
    results = run_tasks(predict_folds, tasks, n_jobs=n_jobs, description="Folds")
    order = np.argsort(np.concatenate(list(batches.values())))
    predictions = {}
    for name in selections:
        parts = [part for result in results for part in result[name]]
        predictions[name] = np.vstack([parts[index] for index in order])
    return predictions

"""Does the graph help, and do the features? The answers, read from an ablation."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from wgsrc.diagnosis import ablation as arms
from wgsrc.diagnosis.ablation import ALL_SIGNALS, FEATURES, AblationResult
from wgsrc.diagnosis.direction import has_informative_direction
from wgsrc.diagnosis.duplicates import find_duplicate_groups
from wgsrc.diagnosis.effects import NEGLIGIBLE_GAIN, Answer, Effect
from wgsrc.diagnosis.folds import CrossValidationPlan, compute_strata, make_plan
from wgsrc.diagnosis.matched_folds import match_plan
from wgsrc.diagnosis.metrics import METRICS
from wgsrc.diagnosis.rewiring import rewire
from wgsrc.graph import Graph
from wgsrc.method.extended.cross_validation import SignalSelection
from wgsrc.migration import VersionedPickleMixin, recompute_missing_fields
from wgsrc.preprocessing.scaling import scale_features
from wgsrc.split import Split

# Resource limits.
MAX_CLASSES = 300
MAX_EDGES = 10**8
MAX_FEATURE_VALUES = 10**9
MAX_NODE_CLASS_PAIRS = 10**8


@recompute_missing_fields
class Verdict(VersionedPickleMixin):
    """The answers of `diagnose`, without its fingerprint, caveats and advice.

    Attributes
    ----------
    graph : Graph
        With its features on a common scale, and only the labels that may be used.
    split : Split or None
        The `split` argument, or the graph's own first split.
    unlabelled : array
        The rows that the input graph has no label for.
    base_plan : CrossValidationPlan
        The folds before they are matched to the split's test nodes.
    ablation : AblationResult

    Examples
    --------
    >>> import wgsrc
    >>> from wgsrc.diagnosis.verdict import Verdict
    >>> verdict = Verdict(wgsrc.load("generated-homophilous"))
    >>> verdict.graph_helps, verdict.through
    ('yes', 'wiring')
    """

    def __init__(
        self,
        graph: Graph,
        split: Split | None = None,
        *,
        scoring: str | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _check_limits(graph)
        metrics = [name for name in METRICS if (name == "r2") == (graph.task == "regression")]
        self.scoring = scoring or metrics[0]
        if self.scoring not in metrics:
            raise ValueError(
                f"For {graph.task}, scoring must be one of {metrics}; got {scoring!r}."
            )
        self.seed = seed
        self.n_jobs = n_jobs
        self.split = split or next(iter(graph.splits), None)
        self.unlabelled = np.flatnonzero(~graph.is_labelled)
        self.graph = graph = prepare_graph(graph, self.split)
        counts = sorted(np.bincount(compute_strata(graph)[graph.is_labelled], minlength=2).tolist())
        if counts[-2] < min(arms.MIN_CLASS_SIZES):
            raise ValueError(
                f"A diagnosis needs two classes, or quartiles of a numeric target, with at least "
                f"{min(arms.MIN_CLASS_SIZES)} labelled nodes each; the largest have {counts[-2:]}."
            )
        self.duplicate_ids, self.duplicate_criteria = find_duplicate_groups(graph)
        self.base_plan = self.plan = make_plan(graph, self.duplicate_ids, seed)
        if self.split is not None:
            self.plan = self.match_plan(self.split.test if len(self.split.test) else self.split.val)

        names = [ALL_SIGNALS, FEATURES, arms.DEGREE, arms.LINKS, arms.LABELS]
        if graph.has_features:
            names += [arms.SMOOTHING, arms.NEIGHBOURS]
        if graph.directed:
            names.append(arms.UNDIRECTED)
        if graph.weights is not None:
            names.append(arms.UNWEIGHTED)
        self.edge_types = [] if graph.edge_types is None else graph.edge_types.categories.tolist()
        self.ablation = self.evaluate(self.plan, names=names, edge_types=self.edge_types)

    @property
    def graph_effect(self) -> Effect:
        """What the graph adds to the features."""
        return self.ablation.compare(ALL_SIGNALS)

    @property
    def graph_helps(self) -> Answer:
        """Yes if all the signals beat the features alone; no if no use of the graph gains much."""
        if not self.graph.n_edges:
            return "no"
        if self.graph_effect.answer == "yes":
            return "yes"
        names = {ALL_SIGNALS, arms.SMOOTHING, arms.NEIGHBOURS} & set(self.ablation.predictions)
        answers = {self.ablation.compare(name).answer for name in names}
        return "no" if answers == {"no"} else "unclear"

    @cached_property
    def controlled_ablation(self) -> AblationResult:
        """`ablation` and, if the graph helps, a degree-preserving null model as a control."""
        if self.graph_helps != "yes":
            return self.ablation
        return self.ablation.with_control(arms.REWIRED, partial(rewire, seed=self.seed))

    @property
    def wiring_effect(self) -> Effect | None:
        """If the graph helps, its gain over the null model."""
        if self.graph_helps != "yes":
            return None
        return self.controlled_ablation.compare(ALL_SIGNALS, arms.REWIRED)

    @property
    def through(self) -> Literal["wiring", "degree", "unclear"] | None:
        """If the graph helps, whether through its topology or only through the degrees."""
        if self.wiring_effect is None:
            return None
        if self.wiring_effect.answer == "yes":
            return "wiring"
        effects = map(self.controlled_ablation.compare, [arms.DEGREE, arms.REWIRED])
        return "degree" if any(effect.answer == "yes" for effect in effects) else "unclear"

    @cached_property
    def full_ablation(self) -> AblationResult:
        """`controlled_ablation` and, if an undeclared direction may matter, a control with it."""
        if self.graph.direction_declared or not has_informative_direction(self.graph):
            return self.controlled_ablation
        direct = partial(Graph.replace, directed=True)
        return self.controlled_ablation.with_control(arms.DIRECTED, direct)

    @cached_property
    def unlabelled_ablation(self) -> AblationResult:
        """An ablation whose test nodes are connected as the `unlabelled` nodes are."""
        is_test_set = self.split and np.array_equal(self.unlabelled, np.sort(self.split.test))
        # Where the edges make no difference, neither does their number.
        if is_test_set or not len(self.unlabelled) or abs(self.graph_effect.gain) < NEGLIGIBLE_GAIN:
            return self.ablation
        plan = self.match_plan(self.unlabelled)
        return self.ablation if plan is self.plan else self.evaluate(plan)

    def match_plan(self, targets: np.ndarray) -> CrossValidationPlan:
        """`base_plan`, with test nodes that are connected as `targets` are."""
        return match_plan(self.base_plan, self.graph, targets, self.duplicate_ids, self.seed)

    def evaluate(
        self,
        plan: CrossValidationPlan,
        duplicate_ids: np.ndarray | None = None,
        names: Iterable[str] = (ALL_SIGNALS, FEATURES),
        edge_types: Iterable[Any] = (),
    ) -> AblationResult:
        """An ablation of the selections in `names`, and of each of `edge_types`, under `plan`."""
        selections: dict[Any, SignalSelection] = {
            name: SignalSelection(sorted(arms.SIGNAL_GROUPS[name])) for name in names
        }
        for edge_type in edge_types:
            selections[edge_type,] = selections[ALL_SIGNALS]._replace(edge_type=edge_type)
        duplicate_ids = self.duplicate_ids if duplicate_ids is None else duplicate_ids
        return arms.evaluate_plan(
            plan, selections, duplicate_ids, self.scoring, self.seed, self.n_jobs
        )


def prepare_graph(graph: Graph, split: Split | None = None) -> Graph:
    """The graph with scaled features, and only the training and validation labels of `split`."""
    # An encoder has already scaled a table's columns.
    if graph.encoder is None:
        features, notes = scale_features(graph.features, graph.feature_names)
        if notes:
            graph = graph.replace(features=features, notes=[*graph.notes, *notes])
    if split is None:
        return graph
    graph.check_split(split)
    return graph.without_labels(np.delete(np.arange(graph.n_nodes), np.r_[split.train, split.val]))


def _check_limits(graph: Graph) -> None:
    n_classes = len(graph.classes)
    sizes = {
        "classes": (n_classes, MAX_CLASSES),
        "edges": (graph.n_edges, MAX_EDGES),
        "stored feature values": (graph.features.size, MAX_FEATURE_VALUES),
        "nodes times classes": (graph.n_nodes * max(n_classes, 2), MAX_NODE_CLASS_PAIRS),
    }
    for name, (size, limit) in sizes.items():
        if size > limit:
            remedy = "Diagnose a part of it."
            if name == "classes":
                remedy = "Group them, or pass task='regression' for a quantity."
            raise ValueError(f"The graph has {size:,} {name}, and the limit is {limit:,}. {remedy}")

"""Data checks: what could make the verdict mislead, with the measurement that shows it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from wgsrc.diagnosis.ablation import ALL_SIGNALS, DIRECTED, FEATURES
from wgsrc.diagnosis.effects import NEGLIGIBLE_GAIN, Effect
from wgsrc.diagnosis.folds import make_plan
from wgsrc.diagnosis.leaks import find_leaks
from wgsrc.diagnosis.matched_folds import make_component_plan
from wgsrc.diagnosis.verdict import Verdict

#: A caveat or a step as data: its key in `wgsrc.report.messages.FINDINGS`, and its facts. A
#: caveat's key is its `kind`, which a dot and a variant may follow.
type Finding = tuple[str, dict[str, Any]]
# Conventions: the least fraction of duplicates to report, a score that suggests leakage, and the
# least correlation between wrong predictions and their labels that suggests a quantity.
MIN_DUPLICATE_SHARE = 0.05
SUSPICIOUS_SCORE = 99
MIN_ERROR_CORRELATION = 0.3
# Derived: in a table, up to this many whole numbers are read as classes without question.
MAX_ORDINAL_CLASSES = 20


class Caveat(NamedTuple):
    """A `finding` to read beside the verdict, and the `advice` that follows from it, if any.

    `kind` is "quantity", "leak", "copies", "components", "unlabelled", "direction", "weights" or
    "classes". `effect` is the gain that the finding quotes, where it measured one.
    """

    kind: str
    finding: str
    advice: str | None = None
    effect: Effect | None = None


def check_labels(verdict: Verdict) -> Iterator[Finding]:
    """Faults in the target or the columns, which must be mended before the verdict means much."""
    graph, ablation = verdict.graph, verdict.ablation
    if len(graph.classes) > MAX_ORDINAL_CLASSES and graph.classes.dtype.kind in "iuf":
        decisions = ablation.compute_decision_scores(ALL_SIGNALS).argmax(axis=1)
        errors = ablation.samples.assign(decision=decisions).drop_duplicates("node")
        correlation = errors.query("y != decision").corr(min_periods=100).loc["y", "decision"]
        if correlation > MIN_ERROR_CORRELATION:
            yield "quantity", {"correlation": correlation}
    rows = np.flatnonzero(graph.is_labelled)
    if graph.task == "classification":
        rows = rows[ablation.is_scored_class[graph.codes[rows]]]
        ablation = ablation.with_scoring("balanced_accuracy")
    leaks = find_leaks(graph, rows)
    for leak in leaks:
        facts = {"leak": leak, "columns": [suspect.column for suspect in leaks]}
        if leak.stratum is None:
            yield "leak", facts
        elif graph.task == "regression":
            yield "leak.quartile_marker", facts
        else:
            yield "leak.class_marker", facts | {"value": graph.classes.item(leak.stratum)}
    if not leaks and ablation.get_score(FEATURES) > SUSPICIOUS_SCORE:
        yield "leak.perfect_features", {}


def check_folds(verdict: Verdict) -> Iterator[Finding]:
    """How the gain differs with duplicates split, on new components, and on unlabelled nodes."""
    graph = verdict.graph
    is_unconstrained = verdict.base_plan.kind == "random"
    labelled_ids = verdict.duplicate_ids[graph.is_labelled]
    share = np.mean(np.bincount(labelled_ids)[labelled_ids] > 1)
    if share >= MIN_DUPLICATE_SHARE and is_unconstrained:
        singletons = np.arange(graph.n_nodes)
        naive = verdict.evaluate(make_plan(graph, singletons, verdict.seed), singletons)
        yield "copies.with_gain", {"share": share, "effect": naive.compare(ALL_SIGNALS)}
    elif share >= MIN_DUPLICATE_SHARE:
        yield "copies", {"share": share}
    if is_unconstrained and verdict.graph_helps == "yes":
        plan = make_component_plan(graph, verdict.duplicate_ids, verdict.seed)
        effect = plan and verdict.evaluate(plan).compare(ALL_SIGNALS)
        if effect and _is_lower(effect, verdict.graph_effect):
            yield "components", {"effect": effect}
    ablation = verdict.unlabelled_ablation
    if ablation.get_score(ALL_SIGNALS) < verdict.ablation.get_score(ALL_SIGNALS) - NEGLIGIBLE_GAIN:
        yield "unlabelled", {"effect": ablation.compare(ALL_SIGNALS)}


def check_unused_data(verdict: Verdict) -> Iterator[Finding]:
    """What the verdict leaves out: an undeclared direction, edge columns, and small classes."""
    graph, ablation = verdict.graph, verdict.full_ablation
    if effect := find_gain(verdict, DIRECTED, ALL_SIGNALS):
        yield "direction", {"effect": effect}
    if graph.unused_edge_columns:
        yield "weights", {"names": graph.unused_edge_columns}
    unscored = np.setdiff1d(graph.codes, [-1, *np.flatnonzero(ablation.is_scored_class)])
    if len(unscored) and ablation.scoring not in ("accuracy", "r2"):
        yield "classes", {"names": graph.classes[unscored]}


def find_gain(verdict: Verdict, name: str, baseline: str) -> Effect | None:
    """The gain of one selection over another, if both were fitted and it is significant."""
    ablation = verdict.full_ablation
    if {name, baseline} - set(ablation.predictions):
        return None
    effect = ablation.compare(name, baseline)
    return effect if effect.answer == "yes" else None


def _is_lower(effect: Effect, reference: Effect) -> bool:
    """Whether a gain is significantly below `reference`, or below its half and its interval."""
    margin = np.hypot(effect.high - effect.gain, reference.gain - reference.low)
    return effect.gain < max(reference.gain - margin, min(reference.gain / 2, reference.low))

"""A diagnosis in sentences, which the page, the terminal and the JSON share."""

from collections import defaultdict
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.diagnosis.ablation import MAX_SCORED_NODES
from wgsrc.diagnosis.advice import Step
from wgsrc.diagnosis.caveats import Caveat, Finding
from wgsrc.diagnosis.effects import NEGLIGIBLE_GAIN, Effect
from wgsrc.diagnosis.metrics import find_minority_index
from wgsrc.diagnosis.result import Diagnosis
from wgsrc.report import messages
from wgsrc.runtime.messages import format_examples

# Resource limit: characters of a user's name or value within a reason.
MAX_VALUE_LENGTH = 60


def fill_text(report: Diagnosis, caveats: list[Finding], steps: list[Finding]) -> None:
    """Set the text attributes of `report`."""
    verdict = report.verdict
    graph, plan = verdict.graph, verdict.ablation.plan
    report.new_nodes, folds, remedy = messages.PLANS[plan.kind]
    is_regression = graph.task == "regression"
    context = {
        "report": report,
        "metric": messages.METRIC_NAMES[report.scoring],
        "estimator": "ExtendedWGSRCRegressor" if is_regression else "ExtendedWGSRC",
        "binned": " for the label's quartiles" if is_regression else "",
        "baseline": "the features alone" if graph.has_features else "guessing",
        "network": messages.NETWORK_ADVICE[report.recommended],
        "criteria": " or ".join(
            messages.DUPLICATE_CRITERIA[key] for key in verdict.duplicate_criteria
        ),
        "ranking": format_ranking(report),
        "minority": get_minority_class(report),
        "n_labelled": graph.is_labelled.sum(),
        "folds": folds,
        "repeats": f", repeated {plan.n_repeats} times" if plan.n_repeats > 1 else "",
        "remedy": remedy,
    }

    def format_step(key: str, facts: dict[str, Any]) -> Step:
        facts = context | facts | {"names": format_examples(facts.get("names", []))}
        evidence, advice, code = (text.format_map(facts) for text in messages.FINDINGS[key])
        return Step(advice, evidence, code and f"import wgsrc\n{code}")

    report.caveats = []
    for key, facts in caveats:
        advice, evidence, _ = format_step(key, facts)
        kind = key.split(".")[0]
        report.caveats.append(Caveat(kind, evidence, advice or None, facts.get("effect")))
    report.next_steps = [step for step in starmap(format_step, steps) if step.advice]
    report.sources = {key: text.format_map(context) for key, text in messages.SOURCES.items()}
    default_rule = messages.DECISION_RULES["binary" if report.threshold else "balanced"]
    rule = messages.DECISION_RULES.get(report.scoring, default_rule)
    report.decision_rule = rule.format_map(context)

    # A note applies if the number of nodes or edges that it is about is not 0.
    is_temporal = graph.times is not None
    n_unseen_edges = graph.n_edges - max(fold.graph.n_edges for fold in plan.folds)
    counts = {
        "split": report.split and context["n_labelled"],
        "duplicates": graph.n_nodes - verdict.duplicate_ids.max() - 1,
        "sampled": report.n_scored >= MAX_SCORED_NODES and MAX_SCORED_NODES,
        "future_edges" if is_temporal else "subsampled_edges": n_unseen_edges,
        "distant_labels": not all(fold.reaches_labels for fold in plan.folds),
        "undated": is_temporal and pd.isna(graph.times)[graph.is_labelled].sum(),
    }
    notes = [messages.NOTES[key].format(count=count) for key, count in counts.items() if count]
    report.notes = [*graph.notes, *notes]


def get_minority_class(report: Diagnosis) -> Any:
    """With two classes, the one that `threshold` and `ranking` refer to."""
    if report.threshold is None:
        return None
    counts = report.class_errors["labels"]
    return counts.index.tolist()[find_minority_index(counts.to_numpy())]


def format_size(report: Diagnosis) -> str:
    """The graph's counts."""
    graph = report.graph
    n_features = graph.features.shape[1] if graph.has_features else 0
    target = f"{len(graph.classes)} classes" if len(graph.classes) else "a numeric label"
    return (
        f"{graph.n_nodes:,} nodes ({graph.is_labelled.sum():,} labelled), "
        f"{format_count(graph.n_edges, 'edge')}, {format_count(n_features, 'feature')}, {target}"
    )


def format_headline(report: Diagnosis) -> str:
    """The answer in one sentence, which names the predicted column."""
    key: str = report.graph_helps if report.graph.n_edges else "no_edges"
    if report.graph_helps_through == "degree":
        key = "degree"
    if any(caveat.kind == "quantity" for caveat in report.caveats):
        key = "quantity"
    return messages.HEADLINES[key].format(
        report=report,
        metric=messages.METRIC_NAMES[report.scoring],
        baseline="" if report.graph.has_features else " by guessing",
        without=" without them" if report.graph.has_features else " by guessing",
    )


def format_answers(report: Diagnosis) -> dict[str, str]:
    """The statements under the headline, by their heading."""
    is_small = report.graph_effect.high < NEGLIGIBLE_GAIN
    if report.graph_helps == "yes":
        is_small &= all(report.ranking_effects["gain"] < NEGLIGIBLE_GAIN)
    meaning = messages.INTERVALS[report.graph_helps][is_small].format(NEGLIGIBLE_GAIN)
    if report.graph_helps_through in ("degree", "unclear"):
        meaning += f" Who is linked to whom may not matter: it adds {report.wiring_effect}."
    gains = report.edge_type_effects.query("low > 0")["gain"].sort_values(ascending=False)
    listed = ", ".join(f"{name!r} ({gain:+.1f} points)" for name, gain in gains.items())
    n_types = len(report.edge_type_effects)
    answers = {
        "How sure": f"The edges add {report.graph_effect}. {meaning}",
        "Ranking": format_ranking(report),
        "Edge types": n_types and f"Of {n_types}, these help on their own: {listed or 'none'}.",
        "Which nodes": f"The answer holds for {report.new_nodes}. It rests on {report.n_scored:,} "
        "nodes, each predicted with its label hidden.",
        "Predictions": report.expected_score
        and f"For the unlabelled nodes, expect about {report.expected_score:.0f}% "
        f"{messages.METRIC_NAMES[report.scoring]}.",
    }
    return {heading: text for heading, text in answers.items() if text}


def format_ranking(report: Diagnosis) -> str:
    """With two classes, the graph's gain in the ranking metrics other than `scoring`."""
    effects = report.ranking_effects.drop(report.scoring, errors="ignore")
    return " ".join(
        f"To {messages.METRIC_NAMES[metric]}, the edges add {Effect(*effect)}."
        for metric, *effect in effects.itertuples()
    )


def format_features_effect(report: Diagnosis) -> str:
    """The evidence on whether the features help."""
    return (
        f"Alone, they beat guessing by {report.features_alone}. "
        f"Added to the edges and known labels, they give {report.features_effect}."
    )


def format_reasons(reasons: pd.DataFrame) -> dict[Any, list[str]]:
    """For each node id, a short phrase for each of its rows in `reasons`."""
    phrases = defaultdict(list)
    for node_id, reason in zip(reasons.index, reasons.to_dict("records"), strict=True):
        parts = [
            prefix + format_value(reason[key])
            for key, prefix in messages.REASON_PREFIXES.items()
            # A cell may hold a list or a vector.
            if pd.isna(reason.get(key)) is not True
        ]
        phrases[node_id].append(f"{''.join(parts)} ({reason['contribution']:+.3g})")
    return phrases


def format_count(count: int, noun: str) -> str:
    """A number and its noun, as in "1 edge" and "1,200 edges"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def format_value(value: Any) -> str:
    text = (
        np.format_float_positional(value, 6, fractional=False, trim="-")
        if isinstance(value, float)
        else str(value)
    )
    return text if len(text) <= MAX_VALUE_LENGTH else text[:MAX_VALUE_LENGTH] + "…"

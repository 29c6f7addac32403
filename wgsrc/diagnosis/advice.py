"""What to try next. This is the only source of a report's advice, the network to try included."""

from typing import NamedTuple

import pandas as pd

from wgsrc.diagnosis import ablation as arms
from wgsrc.diagnosis import caveats
from wgsrc.diagnosis.ablation import ALL_SIGNALS, DUMMY
from wgsrc.diagnosis.effects import NEGLIGIBLE_GAIN
from wgsrc.diagnosis.verdict import Verdict

# What a common model would discard: the selection that has it, and the one that lacks it.
DISCARDED_SIGNALS = {
    "keep_direction": (ALL_SIGNALS, arms.UNDIRECTED),
    "keep_weights": (ALL_SIGNALS, arms.UNWEIGHTED),
    "keep_own_features": (arms.NEIGHBOURS, arms.SMOOTHING),
}
# The main steps that advise against a model that reads the edges.
STEPS_WITHOUT_GRAPH = ("ignore_graph", "find_signal")


class Step(NamedTuple):
    """Advice, its evidence, and Python `code` that follows it, given the diagnosed `graph`."""

    advice: str
    evidence: str
    code: str = ""


def select_model_step(verdict: Verdict, ranking_effects: pd.DataFrame) -> caveats.Finding:
    """The main advice."""
    ablation = verdict.ablation
    if verdict.through == "degree":
        return "add_degree", {"effect": ablation.compare(arms.DEGREE)}
    if verdict.graph_helps == "yes":
        return "use_graph", {}
    if any(ranking_effects["low"] > 0):
        return "rank_with_graph", {}
    if verdict.graph_helps == "unclear" and verdict.graph_effect.gain >= NEGLIGIBLE_GAIN:
        return "keep_graph", {}
    effect = ablation.compare(ALL_SIGNALS, DUMMY)
    if "yes" in (effect.answer, ablation.compare(arms.FEATURES, DUMMY).answer):
        return "ignore_graph", {}
    return "find_signal", {"effect": effect}


def collect_findings(verdict: Verdict, ranking_effects: pd.DataFrame) -> tuple[list, list]:
    """The caveats, and the findings whose advice makes the next steps; most important first."""
    faults = [*caveats.check_labels(verdict)]
    others = [*caveats.check_folds(verdict), *caveats.check_unused_data(verdict)]
    steps = [select_model_step(verdict, ranking_effects)]
    if verdict.graph_helps == "unclear":
        steps.append(("add_labels", {}))
    for key, selections in DISCARDED_SIGNALS.items():
        if effect := caveats.find_gain(verdict, *selections):
            steps.append((key, {"effect": effect}))
    # A fault can hide the graph's gain, so nothing is advised on the strength of its absence.
    if faults and verdict.graph_helps != "yes":
        steps = []
    return faults + others, faults + steps + others

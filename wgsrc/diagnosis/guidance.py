"""Table 6 as code: rules from a fingerprint to guidance, each with a prediction that can fail."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit


class Rule(NamedTuple):
    """If `condition` holds, `variant` should do better than the full model (or worse)."""

    condition: str
    advice: str
    variant: str | None
    helps: bool


# The paper gives no thresholds. These were tuned on its six graphs, to match its reading of them.
PAPER_RULES = [
    Rule(
        "low_pass > 0.5 and high_pass < 0.25 and high_pass_shift > 0",
        "Drop the high-pass blocks",
        "no_highpass",
        True,
    ),
    Rule("raw < 0.05 and complexity > 48", "Keep the graph signals", "raw_only", False),
    Rule(
        "high_pass > 0.33 and high_pass_shift < 0",
        "Keep the high-pass blocks",
        "no_highpass",
        False,
    ),
    Rule("ridge_only > 0.1", "Lean on the ridge boundary", "ridge_only", True),
    Rule("hard > 0.2", "Look for new signals", None, True),
    Rule("raw > 0.25 and complexity <= 48", "Try the features alone", "raw_only", True),
]

# A convention, and the number of draws that derives from it: 1 / (19 + 1).
SIGNIFICANCE_LEVEL = 0.05
MIN_PERMUTATION_DRAWS = 19
# Here a component stands for its excess over the null, or for 0 unless p <= 0.05.
# `largest_gain` is the upper 95% bound on the excess of balanced accuracy.
EXCESS_RULES = [
    Rule("balanced_accuracy > 0", "Keep the graph signals", "raw_only", False),
    Rule(
        "balanced_accuracy <= 0 and largest_gain < 0.03", "Try the features alone", "raw_only", True
    ),
    Rule("high_pass < 0", "Drop the high-pass blocks", "no_highpass", True),
    Rule("high_pass > 0", "Keep the high-pass blocks", "no_highpass", False),
    Rule("ridge_only > 0", "Lean on the ridge boundary", "ridge_only", True),
]


def guidance(evidence: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The rules that fire: `EXCESS_RULES` for a null reference, `PAPER_RULES` for a fingerprint.

    Prefer the null reference: a bare fingerprint can look the same on edges that are noise.
    From a null reference, "Try the features alone" needs evidence of no gain: no significant
    excess of balanced accuracy, and an upper 95% bound on it below 3 points. With few nodes
    there may be evidence of neither, and then no rule speaks of the features alone.
    A null reference needs a permutation test of 19 draws or more. A report on a large graph has
    that only with `diagnose(graph, n_draws=19)`.

    >>> import pandas as pd
    >>> import wgsrc
    >>> shares = {"raw": 0.13, "low_pass": 0.72, "high_pass": 0.15, "high_pass_shift": 0.02}
    >>> others = {"complexity": 18, "ridge_only": 0.05, "hard": 0.1}
    >>> wgsrc.guidance(pd.Series(shares | others)).advice[0]
    'Drop the high-pass blocks'
    """
    rules = PAPER_RULES
    if isinstance(evidence, pd.DataFrame):
        rules, evidence = EXCESS_RULES, _compute_significant_excesses(evidence)
    row = pd.DataFrame([evidence])
    fired = [rule for rule in rules if row.eval(rule.condition).item()]
    return pd.DataFrame(fired, columns=Rule._fields)


def check_guidance(fired: pd.DataFrame, gains: pd.Series) -> pd.DataFrame:
    """Add each rule's measured `gain`, from a Series by variant, and whether its sign `agrees`.

    >>> import pandas as pd
    >>> from wgsrc.diagnosis.guidance import PAPER_RULES, check_guidance
    >>> fired = pd.DataFrame([PAPER_RULES[0]])
    >>> bool(check_guidance(fired, pd.Series({"no_highpass": 1.5})).agrees[0])
    True
    """
    gain = fired["variant"].map(gains).astype(float)
    gain_as_predicted = gain.where(fired["helps"].astype(bool), -gain)
    agrees = (gain_as_predicted > 0).astype("boolean").mask(gain.isna())
    return fired.assign(gain=gain, agrees=agrees)


def _compute_significant_excesses(reference: pd.DataFrame) -> pd.Series:
    """The variables of the conditions in `EXCESS_RULES`."""
    accuracy = reference.loc["balanced_accuracy"]
    # A table without these two columns is taken as a default `null_reference`.
    n_draws = int(accuracy.get("n_draws", MIN_PERMUTATION_DRAWS))
    # A t-test, which assumes that the draws are normal, has no smallest p-value above 0.
    if not 0 < accuracy.get("least_p_value", SIGNIFICANCE_LEVEL) <= SIGNIFICANCE_LEVEL:
        raise ValueError(
            f"guidance needs a permutation test that can reach p <= {SIGNIFICANCE_LEVEL}, and this "
            f"table of {n_draws} draws holds none. Pass n_draws={MIN_PERMUTATION_DRAWS} or more to "
            "null_reference or diagnose."
        )
    excesses = reference["excess"].where(reference["p_value"] <= SIGNIFICANCE_LEVEL, 0.0)
    error = accuracy["null_sd"] * np.sqrt(1 + 1 / n_draws)
    excesses["largest_gain"] = accuracy["excess"] - stdtrit(n_draws - 1, SIGNIFICANCE_LEVEL) * error
    return excesses

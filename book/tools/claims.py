"""A published claim and our measurement. Chapters glue the values, and this gives the verdict."""

import json
from dataclasses import dataclass

import numpy as np

from book.tools.chapter import Chapter, get_glued_value

DOES_NOT_HOLD = "does not hold"
VERDICTS = (DOES_NOT_HOLD, "holds", "within noise", "exact")
MAX_LISTED_VALUES = 3
FLOAT_TOLERANCE = 1e-9

Value = str | float | list[float]


@dataclass(frozen=True)
class Claim:
    """One row of the scorecard. A chapter glues a JSON list of these fields as `NAME-claims`.

    Numbers come with a `unit`, and with the largest difference that still counts as `exact`, or as
    `noise`, or both. Any other claim states its `rule`, and whether it `holds`.
    """

    claim: str
    evidence: str  # The label of the table or figure that shows it.
    published: Value | None  # None if the question is our own.
    ours: Value
    unit: str = ""
    exact: float | None = None
    noise: float | None = None
    holds: bool | None = None
    rule: str = ""

    def __post_init__(self) -> None:
        if not self.unit and not isinstance(self.ours, str):
            raise ValueError(f"The claim {self.claim!r} needs a unit for its numbers.")
        if self.holds is not None and not self.rule:
            raise ValueError(f"The claim {self.claim!r} needs the rule by which it was judged.")
        if self.holds is None and not self.tolerances:
            raise ValueError(f"The claim {self.claim!r} needs `exact`, `noise` or `holds`.")
        if self.holds is None and np.size(np.asarray(self.published)) != np.size(self.ours):
            raise ValueError(
                f"The claim {self.claim!r} needs one value of ours for each published."
            )

    @property
    def tolerances(self) -> dict[str, float]:
        limits = {"exact": self.exact, "within noise": self.noise}
        return {verdict: limit for verdict, limit in limits.items() if limit is not None}

    @property
    def largest_difference(self) -> float:
        differences = np.asarray(self.published, float) - np.asarray(self.ours, float)
        return float(np.abs(differences).max())

    @property
    def verdict(self) -> str:
        if self.holds is not None:
            return "holds" if self.holds else DOES_NOT_HOLD
        for verdict, limit in self.tolerances.items():
            if self.largest_difference <= limit + FLOAT_TOLERANCE:
                return verdict
        return DOES_NOT_HOLD

    @property
    def published_text(self) -> str:
        return "" if self.published is None else self._format_value(self.published)

    @property
    def our_text(self) -> str:
        text = self._format_value(self.ours)
        if self.holds is None and np.size(self.ours) > MAX_LISTED_VALUES:
            return f"{text}; largest difference {self._format_difference(self.largest_difference)}"
        return text

    @property
    def rule_text(self) -> str:
        """The chapter's rule, then any tolerance."""
        sentences = [self.rule.rstrip(".")] if self.rule else []
        if self.holds is None:
            for verdict, limit in self.tolerances.items():
                tolerance = f"±{self._format_difference(limit)}" if limit else "equal"
                sentences.append(f"{verdict.capitalize()}: {tolerance}")
        return ". ".join(sentences)

    def _format_value(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        numbers = np.ravel(value)
        if len(numbers) > MAX_LISTED_VALUES:
            low = _format_number(numbers.min())
            high = _format_number(numbers.max())
            text = f"{len(numbers)} values, from {low} to {high}"
        else:
            text = "; ".join(_format_number(number) for number in numbers)
        if self.unit.startswith("%"):
            return text + self.unit
        if self.unit.startswith("points"):
            return f"{text} {self.unit}"
        return f"{text} ({self.unit})"

    def _format_difference(self, difference: float) -> str:
        """A difference of percentages is in percentage points."""
        suffix = " points" if self.unit.startswith(("%", "points")) else ""
        return _format_number(round(difference, 9), digits=2) + suffix


def read_claims(chapter: Chapter) -> list[Claim]:
    text = get_glued_value(chapter.read_notebook(), f"{chapter.name}-claims") or "[]"
    return [Claim(**fields) for fields in json.loads(text)]


def _format_number(value: float, digits: int = 4) -> str:
    if abs(value) >= 1000:
        text = f"{value:,.0f}"
    else:
        text = np.format_float_positional(float(value), digits, fractional=False, trim="-")
    return text.replace("-", "−")

"""The short version of a report, as plain text."""

import textwrap

from wgsrc.diagnosis.result import Diagnosis
from wgsrc.report import messages, wording

LINE_WIDTH = 80


def format_summary(report: Diagnosis) -> str:
    """The answers, what could undermine them, what to do next, and what was done to the data."""
    sections = {
        f"Does the graph help? {report.graph_helps}": [*wording.format_answers(report).values()],
        "Before you rely on this": [caveat.finding for caveat in report.caveats],
    }
    if report.graph.has_features:
        heading = f"Do the features help? {report.features_help}"
        sections[heading] = [wording.format_features_effect(report)]
    sections["What was done with the data"] = report.notes
    sections["What to do next"] = [step.advice for step in report.next_steps]

    paragraphs = [_wrap(wording.format_headline(report))]
    for heading, items in sections.items():
        if items:
            paragraphs.append("\n".join([heading, *(_wrap(item, "- ") for item in items)]))
    if code := report.next_steps[0].code:
        paragraphs.append(f"The first step in Python:\n{code}")
    footer = (
        f"{report.graph.name}: {wording.format_size(report)}. The metric is "
        f"{messages.METRIC_DEFINITIONS[report.scoring]}. The full page (--out report.html, or "
        "report.save) adds the evidence, the errors, the columns that matter and a node search."
    )
    return "\n\n".join([*paragraphs, _wrap(footer)])


def _wrap(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        text, LINE_WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )

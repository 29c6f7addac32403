"""A Sphinx directive that tabulates the claims which the executed chapters glued."""

import re
from collections import Counter
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from book.tools.chapter import Chapter
from book.tools.claims import DOES_NOT_HOLD, VERDICTS, Claim, read_claims

PAPER = "The WG-SRC paper"
H005 = "The H005 study"
OURS = "Our own questions"
FAILURES = "What does not hold"
CAPTIONS = {
    FAILURES: "The published claims that do not hold, beside what we measured.",
    PAPER: "The WG-SRC paper's other claims. Table and figure numbers are the paper's.",
    H005: "The H005 study's other claims.",
    OURS: "Statements that neither source makes. Those that do not hold come first.",
}


def render_scorecard(chapters: list[Chapter], section: str | None = None) -> str:
    """A Markdown table of the claims in `section`, a key of `CAPTIONS`, or of verdict counts."""
    claims: dict[str, list[Claim]] = {PAPER: [], H005: [], OURS: []}
    for chapter in chapters:
        for claim in read_claims(chapter):
            claims[_get_source(claim, chapter)].append(claim)
    if section is None:
        return _render_counts(claims)

    rows: dict[str, list[dict[str, str]]] = {name: [] for name in CAPTIONS}
    for source, source_claims in claims.items():
        for claim in sorted(source_claims, key=lambda claim: claim.verdict != DOES_NOT_HOLD):
            row = _format_row(claim)
            if claim.verdict == DOES_NOT_HOLD and source != OURS:
                row["Claim"] = f"{source}: {row['Claim']}"
                rows[FAILURES].append(row)
            else:
                rows[source].append(row)
    return _render_table(CAPTIONS[section], rows[section])


def _get_source(claim: Claim, chapter: Chapter) -> str:
    if claim.published is None:  # Our own questions do not count towards either source.
        return OURS
    return H005 if chapter.name == "h005" else PAPER


def _render_counts(claims: dict[str, list[Claim]]) -> str:
    rows = []
    for source in (PAPER, H005):
        counts = Counter(claim.verdict for claim in claims[source])
        cells = {verdict.capitalize(): str(counts[verdict]) for verdict in VERDICTS}
        rows.append({"Source": source, **cells})
    return _render_table("The number of published claims with each verdict.", rows)


def _format_row(claim: Claim) -> dict[str, str]:
    style = claim.verdict.replace(" ", "-")
    row = {
        "Claim": f"[{_escape_markdown(claim.claim)}](#{claim.evidence})",
        "Verdict": f'<span class="verdict {style}">{claim.verdict}</span>',
        "Published": _escape_markdown(claim.published_text),
        "Ours": _escape_markdown(claim.our_text),
        "Judged by": _escape_markdown(claim.rule_text),
    }
    if claim.published is None:
        del row["Published"]
    return row


def _escape_markdown(text: str) -> str:
    return re.sub(r"([|\[\]*<$_`])", r"\\\1", text)


def _render_table(caption: str, rows: list[dict[str, str]]) -> str:
    if not rows:
        return "None."
    headings = list(rows[0])
    lines = [headings, ["---"] * len(headings), *(list(row.values()) for row in rows)]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"```{{table}} {caption}\n{body}\n```"


class Scorecard(SphinxDirective):
    optional_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        contents = self.config.external_site_map
        pages = [contents.root.docname, *contents.root.child_files()]
        scripts = [Path(self.env.srcdir, f"{page}.py") for page in pages]
        chapters = [Chapter(script) for script in scripts if script.exists()]
        for chapter in chapters:
            self.env.note_dependency(str(chapter.notebook))
        return self.parse_text_to_nodes(render_scorecard(chapters, *self.arguments))


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("scorecard", Scorecard)
    return {"parallel_read_safe": True}

"""The search index: the text of each section, glossary entry and API entry of the built site.

`book/_static/search.js` queries it. It holds the text itself, so snippets need no request and
also work over file://.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from bs4 import Tag

from book.tools.downloads import parse_article

EXCLUDED = "details.hide > summary, script, style, div.math, div.citation > .label, .classifier"
# Selectors of the kinds of text that `search.js` weighs. A later kind omits an earlier one's text.
PASSAGES = {"caption": "caption, figcaption", "code": "pre, .cell_output", "prose": "tr, p, dt"}

type Entry = dict[str, str | list[str]]


def write_search_index(site: Path) -> None:
    """Replace Sphinx's index of pages with an index of sections."""
    entries = []
    for path in sorted(site.glob("[!_]*/**/*.html")):
        entries += _index_page(path, path.relative_to(site).as_posix())
    (site / "searchindex.js").write_text(f"Search.setIndex({json.dumps(entries)})", "utf-8")


def _index_page(path: Path, url: str) -> list[Entry]:
    article = parse_article(path)
    for element in article.select(EXCLUDED):
        element.extract()
    for math in article.select("span.math"):
        tex = math.get_text()[2:-2]
        math.string = "…" if re.search(r"[\\{^_]", tex) else tex
    for cell in article.select("td + td, th + :is(td, th)"):
        cell.insert(0, "· ")
    page_title = _get_text(article.select("h1")[0])

    entries = []
    # Innermost first, so that an entry is extracted before the one that contains it.
    for element in reversed(article.select("section[id], dl.glossary > dd, dl.py > dd")):
        anchor, title, headings = _extract_heading(element)
        entry: Entry = {"url": f"{url}#{anchor}", "page": page_title, "title": title}
        entries.append(entry | {"heading": headings} | _extract_passages(element.extract()))
    return entries[::-1]


def _extract_heading(element: Tag) -> tuple[str, str, list[str]]:
    """Remove an entry's heading from the page. Returns its anchor, title and searchable names."""
    if element.name == "section":
        title = _get_text(element.select("h1, h2, h3, h4, h5, h6")[0].extract())
        return str(element["id"]), title, [title]
    terms: list[Tag] = []
    while (term := element.find_previous_sibling()) and term.name == "dt":
        terms.insert(0, term.extract())
    anchor = str(terms[0].get("id", ""))
    if terms[0].select(".sig-name"):
        return anchor, anchor, [anchor, anchor.rpartition(".")[2]]
    names = _get_texts(terms)
    return anchor, ", ".join(names), names


def _extract_passages(element: Tag) -> Entry:
    # A term is in italics where the book defines it.
    passages: Entry = {
        "emphasis": _get_texts(element.select("p em:not(.field-list *, .citation *), dfn"))
    }
    for kind, selector in PASSAGES.items():
        texts = []
        for passage in element.select(selector):
            # A match inside an earlier match was extracted with it.
            if any(parent is element for parent in passage.parents):
                texts.append(_get_text(passage.extract()))
        passages[kind] = texts
    return passages


def _get_texts(elements: Iterable[Tag]) -> list[str]:
    return [_get_text(element) for element in elements]


def _get_text(element: Tag) -> str:
    return " ".join(element.get_text().split())

"""Each chapter as a notebook that reads and runs outside the book.

Its prose is taken from the built page, where Sphinx has already filled in every number, citation
and reference. So no MyST markup needs a translation of its own.
"""

import base64
import mimetypes
import os
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import nbformat
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook
from packaging.requirements import Requirement

from book.tools import distributions
from book.tools.chapter import Chapter, has_tag

CELL_BREAK = "\ue000"  # A private-use character, which no prose holds.
INSTALL = """\
**To run this notebook,** install `wgsrc` in the Python environment of its kernel. The package is \
not on PyPI. {files}

```bash
{commands}
```

{python}{data}The numbers in the text are the book's. They do not change when you run the cells."""
LINKED_FILES = "The book's site serves its [wheel]({wheel}) and its [source archive]({sdist})."
# Without BOOK_URL, a link from a downloaded file would have no base.
NAMED_FILES = """\
Get its wheel, `{wheel}`, from the book's front page or from the download menu that gave you this \
notebook. Both also offer the source archive, `{sdist}`."""
WITH_PYTORCH = """\
# Optional: PyTorch for the CPU. On Linux, its usual build brings 3 GB of GPU libraries.
pip install "{torch}" --index-url https://download.pytorch.org/whl/cpu
pip install "{requirement}"\
"""


class Converter(MarkdownConverter):
    """HTML to the Markdown that Jupyter understands, with mathematics between dollar signs."""

    def convert_span(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "math" in el.get_attribute_list("class"):
            return f"${_extract_tex(el)}$"
        return text

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "math" in el.get_attribute_list("class"):
            text = f"$$\n{_extract_tex(el)}\n$$"
        return f"\n\n{text.strip()}\n\n"

    def convert_dt(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n**{text.strip()}**\n\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def escape(self, text: str, parent_tags: set[str]) -> str:
        escaped = super().escape(text, parent_tags)  # type: ignore[misc]
        return escaped.replace("$", r"\$").replace("<", "&lt;")


def write_download(chapter: Chapter, site: Path) -> None:
    """Replace the file behind the page's download button."""
    page = site / "notebooks" / f"{chapter.name}.html"
    article = parse_article(page)
    appendix = _extract_glossary_terms(article, site) + _extract_references(article)
    stored = chapter.read_notebook()
    code_cells = [cell for cell in stored.cells if _is_visible_code(cell)]
    *passages, last_passage = _extract_passages(article, page)

    cells = [new_markdown_cell(_format_install_instructions(chapter))]
    for passage, cell in zip(passages, code_cells, strict=True):
        cells += [new_markdown_cell(passage), _strip_cell_metadata(cell)]
    cells += [new_markdown_cell(text) for text in [last_passage, *appendix]]
    cells = [cell for cell in cells if cell.source]
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"

    metadata = {key: stored.metadata[key] for key in ("kernelspec", "language_info")}
    notebook = new_notebook(cells=cells, metadata=metadata)
    nbformat.write(notebook, site / "_sources" / "notebooks" / chapter.notebook.name)


def _format_install_instructions(chapter: Chapter) -> str:
    settings = chapter.settings
    names = distributions.get_file_names()
    if book_url := _get_book_url():
        urls = {
            kind: f"{book_url}/{distributions.DIRECTORY}/{name}" for kind, name in names.items()
        }
        files = LINKED_FILES.format(**urls)
        wheel, with_studies = urls["wheel"], f"wgsrc[studies] @ {urls['wheel']}"
    else:
        files = NAMED_FILES.format(**names)
        wheel, with_studies = names["wheel"], f"{names['wheel']}[studies]"
    commands = f"pip install {wheel}"
    if settings["needs_torch"]:
        commands = WITH_PYTORCH.format(torch=_get_torch_requirement(), requirement=with_studies)
    python = "Use Python 3.14, which PyTorch Geometric needs. " if settings["needs_pyg"] else ""
    data = "The first run downloads its data sets. " if settings["needs_data"] else ""
    return INSTALL.format(files=files, commands=commands, python=python, data=data)


def _get_book_url() -> str:
    return os.environ.get("BOOK_URL", "").rstrip("/")


def _get_torch_requirement() -> str:
    """The versions that the `studies` extra accepts, so that it does not replace the CPU build."""
    extras = distributions.read_project_metadata()["optional-dependencies"]
    requirements = map(Requirement, extras["studies"])
    [torch] = [requirement for requirement in requirements if requirement.name == "torch"]
    return f"torch{torch.specifier}"


def _is_visible_code(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and not has_tag(cell, "remove-cell")


def _strip_cell_metadata(cell: NotebookNode) -> NotebookNode:
    """The cell and its outputs, with only the tag that papermill reads."""
    cell.metadata = {"tags": ["parameters"]} if has_tag(cell, "parameters") else {}
    return cell


def parse_article(page: Path) -> Tag:
    """The content of a built page, without the theme's navigation."""
    [article] = BeautifulSoup(page.read_bytes(), "html.parser").select("article.bd-article")
    for navigation in article.select(".headerlink, .caption-number, .toctree-wrapper"):
        navigation.decompose()
    return article


def _extract_passages(article: Tag, page: Path) -> list[str]:
    """The Markdown before, between and after the page's code cells."""
    for cell in article.select("div.cell"):
        captions = cell.select("figure > figcaption")
        cell.replace_with(CELL_BREAK, *captions)
    for title in article.select(".admonition-title, .sd-card-title"):
        title.name = "h4"
    for admonition in article.select(".admonition"):
        admonition.name = "blockquote"
    for image in article.select("img:not([src^='data:'])"):
        image["src"] = _encode_data_uri(page.parent / str(image["src"]))
    return [passage.strip() for passage in _convert_to_markdown(article, page).split(CELL_BREAK)]


def _extract_glossary_terms(article: Tag, site: Path) -> list[str]:
    """The glossary's entry for each term that the page links."""
    links = article.select("a[href*='glossary.html#']")
    linked = {urlsplit(str(link["href"])).fragment for link in links}
    if not linked:
        return []
    page = site / "book" / "glossary.html"
    entries: dict[str, list[str]] = {}
    for term in parse_article(page).select("dl.glossary > dt"):
        definition = term.find_next_sibling("dd")
        if term["id"] in linked and definition:
            entries.setdefault(_convert_to_markdown(definition, page), []).append(term.get_text())
    lines = [
        f"**{', '.join(terms)}.** {definition_text}" for definition_text, terms in entries.items()
    ]
    return ["\n\n".join(["## Terms used above", *lines])]


def _extract_references(article: Tag) -> list[str]:
    """The works that the page cites. Each citation carries its full reference as a tooltip."""
    citations = article.select('a[title][href*="bibliography.html#"]')
    references = {str(link["title"]) for link in citations}
    if not references:
        return []
    return ["\n".join(["## Sources\n", *(f"- {text}" for text in sorted(references))])]


def _convert_to_markdown(element: Tag, page: Path) -> str:
    """Links into the book lead to BOOK_URL. If that is unset, only their text stays."""
    book_url = _get_book_url()
    for link in element.select("a[href]"):
        target = str(link["href"])
        if urlsplit(target).scheme:
            continue
        if book_url:
            page_url = f"{book_url}/{page.parent.name}/{page.name}"
            link.attrs = {"href": urljoin(page_url, target)}
        else:
            link.unwrap()
    return Converter(heading_style="atx", bullets="-").convert_soup(element).strip()


def _extract_tex(element: Tag) -> str:
    r"""The formula within \( \) or \[ \], with the number that Sphinx gave it."""
    number = element.select_one(".eqno")
    tag = rf" \tag*{{{number.extract().get_text()}}}" if number else ""
    return element.get_text().strip()[2:-2].strip() + tag


def _encode_data_uri(path: Path) -> str:
    mime_type, _ = mimetypes.guess_type(path)
    return f"data:{mime_type};base64,{base64.b64encode(path.read_bytes()).decode()}"

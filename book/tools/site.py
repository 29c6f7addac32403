"""Build the static site from a copy of the sources, so that no build touches a tracked file."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

from book.tools import distributions
from book.tools.chapter import (
    BookError,
    Chapter,
    get_glued_value,
    list_chapters,
    list_outdated_chapters,
)
from book.tools.downloads import write_download
from book.tools.search import write_search_index

# What the site and the source archive are built from. Pages may quote the package's source.
SOURCE_DIRECTORIES = ("book", "notebooks", "wgsrc", "tests", ".ci")
SOURCE_FILES = (
    "*.yml",
    "*.md",
    "*.cff",
    "*.toml",
    "*.in",
    "conftest.py",
    "LICENSE",
    "Makefile",
    ".python-version",
)
NOTICE = """

```{{admonition}} These outputs predate the code
:class: warning
The `wgsrc` package has changed since the results on this page were computed, so today's code may
give others. To bring them up to date, run `make reproduce CHAPTER="{names}"`.
```
"""


def build_site(
    root: Path,
    output: Path,
    executed_notebooks: Mapping[str, NotebookNode] | None = None,
    only: str | None = None,
) -> Path:
    """Build into `output`/html, with `executed_notebooks` replacing the stored ones.

    Warnings are errors, unless `only` names one chapter to build without those it links to.
    """
    source = output / "source"
    _copy_sources(root, source)
    if not only:  # First, so that the source archive holds the stored notebooks, unchanged.
        distributions.build_distributions(source)
    for name, notebook in (executed_notebooks or {}).items():
        nbformat.write(notebook, source / "notebooks" / f"{name}.ipynb")
    if only:
        pages = [{"file": "book/glossary"}, {"file": "book/bibliography"}]
        contents = {"format": "jb-book", "root": f"notebooks/{only}", "chapters": pages}
        (source / "_toc.yml").write_text(yaml.safe_dump(contents))
    _add_notices(source)

    html_directory = _run_sphinx(source, strict=not only)
    for chapter in list_chapters(source):
        if (html_directory / "notebooks" / f"{chapter.name}.html").exists():
            write_download(chapter, html_directory)
    write_search_index(html_directory)
    if not only:
        (source / distributions.DIRECTORY).move_into(html_directory)
    shutil.rmtree(output / "html", ignore_errors=True)
    return html_directory.rename(output / "html")


def _copy_sources(root: Path, source: Path) -> None:
    shutil.rmtree(source, ignore_errors=True)
    ignore = shutil.ignore_patterns(".*", "__pycache__")
    for name in SOURCE_DIRECTORIES:
        if (root / name).exists():
            shutil.copytree(root / name, source / name, ignore=ignore)
    for pattern in SOURCE_FILES:
        for path in root.glob(pattern):
            shutil.copy(path, source)


def _add_notices(source: Path) -> None:
    """Add a notice to each page that shows or quotes outputs which are older than the package."""
    outdated_chapters = list_outdated_chapters(source)
    for chapter in list_chapters(source):
        notebook = chapter.read_notebook()
        prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        text = "\n".join(cell.source for cell in prose)
        quoted_chapters = [
            other
            for other in outdated_chapters
            if other == chapter or _references_chapter(text, other)
        ]
        if quoted_chapters and prose:
            prose[0].source = _insert_notice(prose[0].source, quoted_chapters)
            nbformat.write(notebook, chapter.notebook)

    scored_chapters = [
        chapter
        for chapter in outdated_chapters
        if get_glued_value(chapter.read_notebook(), f"{chapter.name}-claims")
    ]
    if scored_chapters:
        scorecard = source / "book" / "scorecard.md"
        scorecard.write_text(_insert_notice(scorecard.read_text("utf-8"), scored_chapters), "utf-8")


def _references_chapter(text: str, chapter: Chapter) -> bool:
    """Whether the text pastes a number or a figure that the chapter glued."""
    return f"`{chapter.name}.ipynb::" in text or f":doc: {chapter.name}.ipynb" in text


def _insert_notice(text: str, outdated_chapters: list[Chapter]) -> str:
    notice = NOTICE.format(names=" ".join(chapter.name for chapter in outdated_chapters))
    return re.sub(r"^# .*", lambda title: title[0] + notice, text, count=1, flags=re.MULTILINE)


def _run_sphinx(source: Path, strict: bool) -> Path:
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    command += ["build", ".", "--all", "--quiet"]
    if strict:
        command += ["--warningiserror", "--keep-going"]
    # Warnings go to stderr. Stdout holds only banners, with the paths of the copy.
    process = subprocess.run(command, cwd=source, stdout=subprocess.DEVNULL)
    if process.returncode:
        raise BookError("The site did not build cleanly: see the warnings above.")
    return source / "_build" / "html"

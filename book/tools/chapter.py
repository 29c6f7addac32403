"""A chapter: a percent-format script paired with a notebook that holds its outputs."""

import ast
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs
from nbformat import NotebookNode

from book.tools import hashes
from book.tools.hashes import HASHES_KEY
from wgsrc.runtime.files import replace_atomically

HEADER_KEYS = ("kernelspec", "wgsrc")
DEFAULT_SETTINGS = {
    "needs_data": True,
    "needs_torch": False,
    "needs_pyg": False,
    "small": {},
    "writes": [],
}


class BookError(Exception):
    """An expected failure, reported by its message and without a traceback."""


@dataclass(frozen=True)
class Chapter:
    script: Path

    @property
    def name(self) -> str:
        return self.script.stem

    @property
    def notebook(self) -> Path:
        return self.script.with_suffix(".ipynb")

    @property
    def package(self) -> Path:
        return self.script.parents[1] / "wgsrc"

    @property
    def settings(self) -> dict[str, Any]:
        """From the header: what a run needs, and the `small` parameters that the tests use.

        With `small: null`, the tests run the chapter in full, on its real data.
        `writes` lists the files of the package that the chapter computes, by their paths in it.
        """
        return {**DEFAULT_SETTINGS, **self.read_script().metadata.get("wgsrc", {})}

    def read_script(self) -> NotebookNode:
        return jupytext.read(self.script, fmt="py:percent")

    def read_notebook(self) -> NotebookNode:
        if not self.notebook.exists():
            return nbformat.v4.new_notebook()
        return nbformat.read(self.notebook, as_version=4)

    def is_in_sync(self) -> bool:
        return hashes.hash_inputs(self.read_script()) == hashes.hash_inputs(self.read_notebook())

    def is_complete(self) -> bool:
        """Whether the stored code and outputs are those of one complete run."""
        stored = self.read_notebook()
        return stored.metadata.get(HASHES_KEY, {}).get("run") == hashes.hash_run(stored)

    def sync(self) -> None:
        """Propagate an edit of either file to the other, keeping the outputs.

        Hashes tell which file was edited: file times mean nothing after a git checkout.
        """
        stored = self.read_notebook()
        last_sync_hash = stored.metadata.get(HASHES_KEY, {}).get("sync")
        is_notebook_edited = bool(stored.cells) and hashes.hash_inputs(stored) != last_sync_hash
        is_script_edited = hashes.hash_inputs(self.read_script()) != last_sync_hash
        if is_notebook_edited and not self.is_in_sync():
            if is_script_edited:
                raise BookError(
                    f"{self.name}: the script and the notebook differ, and both were edited. "
                    f"Merge them by hand, or keep one:\n"
                    f"  {sys.executable} -m jupytext --to ipynb --update {self.script}\n"
                    f"  {sys.executable} -m jupytext --to py:percent {self.notebook}"
                )
            stored.metadata.jupytext = {
                "notebook_metadata_filter": ",".join([*HEADER_KEYS, "-all"])
            }
            _write_if_changed(self.script, jupytext.writes(stored, fmt="py:percent"))
        self._write(stored)

    def store(self, executed: NotebookNode) -> None:
        """Keep a run's outputs, and any edit made while it ran."""
        self.sync()
        self._write(executed)

    def _write(self, outputs: NotebookNode) -> None:
        """Write the notebook: the script's cells, with the outputs and hashes of `outputs`."""
        source = self.read_script()
        notebook = combine_inputs_with_outputs(self.read_script(), outputs)
        notebook.metadata = {
            **{key: source.metadata[key] for key in HEADER_KEYS if key in source.metadata},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
            HASHES_KEY: {
                **outputs.metadata.get(HASHES_KEY, {}),
                "sync": hashes.hash_inputs(source),
            },
        }
        for index, cell in enumerate(notebook.cells):
            cell.id = f"cell-{index}"
            cell.metadata = source.cells[index].metadata
        _write_if_changed(self.notebook, nbformat.writes(notebook) + "\n")
        # JupyterLab may refuse to open a notebook that is newer than its script.
        if self.notebook.stat().st_mtime > self.script.stat().st_mtime:
            self.script.touch()


def list_chapters(root: Path, *names: str) -> list[Chapter]:
    """The named chapters of the book in `root`, or all of them."""
    by_name = {path.stem: Chapter(path) for path in sorted(root.glob("notebooks/*.py"))}
    unknown = [name for name in names if name not in by_name]
    if unknown:
        raise BookError(f"No chapter {', '.join(unknown)}. Choose from: {', '.join(by_name)}.")
    return [by_name[name] for name in names or by_name]


def list_in_execution_order(root: Path, *names: str) -> list[Chapter]:
    """Chapters that write a part of the package come first, since they would outdate the rest."""
    return sorted(list_chapters(root, *names), key=lambda chapter: not chapter.settings["writes"])


def list_outdated_chapters(root: Path) -> list[Chapter]:
    """The chapters whose stored outputs were computed before the package last changed."""
    package = hashes.hash_package(root / "wgsrc")
    return [
        chapter
        for chapter in list_chapters(root)
        if chapter.read_notebook().metadata.get(HASHES_KEY, {}).get("package") != package
    ]


def get_glued_value(notebook: NotebookNode, key: str) -> Any:
    """The literal that a notebook glued under `key`, or None."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            scrap = output.get("metadata", {}).get("scrapbook", {})
            if scrap.get("name") == key:
                return ast.literal_eval(output.data[scrap["mime_prefix"] + "text/plain"])
    return None


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _write_if_changed(path: Path, text: str) -> None:
    """Write a file atomically, and only if its text changes."""
    if not path.exists() or path.read_text("utf-8") != text:
        with replace_atomically(path) as temporary_path:
            temporary_path.write_text(text, "utf-8", newline="\n")

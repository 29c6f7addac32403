"""Execute a chapter through papermill, and strip what differs from one run to the next."""

import ast
import os
import re
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import papermill
from nbformat import NotebookNode
from traitlets.config import Config

from book.tools import hashes
from book.tools.chapter import BookError, Chapter, has_tag
from wgsrc.runtime.messages import require_modules

# This chapter measures time, so a cached result would falsify it.
UNCACHED_CHAPTER = "computational_profile"


def execute_chapter(
    chapter: Chapter, parameters: dict[str, Any] | None = None, directory: Path | None = None
) -> NotebookNode:
    """Run the script in a new kernel. It starts in `directory`, or in a temporary one."""
    source = chapter.read_script()
    declared = get_parameter_names(source)
    unknown = [name for name in parameters or {} if name not in declared]
    if unknown:
        raise BookError(
            f"{chapter.name} has no parameter {', '.join(unknown)}. It has: {', '.join(declared)}."
        )
    if chapter.settings["needs_torch"] and not find_spec("torch"):
        raise BookError(
            f"{chapter.name} needs PyTorch. `make reproduce CHAPTER={chapter.name}` installs it "
            'and executes the chapter. Without make, first run: pip install ".[studies]"'
        )
    if chapter.settings["needs_pyg"]:
        try:
            require_modules("studies", "torch_geometric")
        except ImportError as error:
            raise BookError(f"{chapter.name} cannot be executed. {error}") from error
    # Taken first, so that an edit made during the run leaves its outputs outdated.
    package = hashes.normalise_package(chapter.package)
    # The kernel must import the package that is hashed, even if another copy is installed.
    paths = [str(chapter.package.parent), os.environ.get("PYTHONPATH")]
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, paths))):
        executed = run_notebook(source, chapter.name, parameters, directory)
    for name in chapter.settings["writes"]:
        package[name] = hashes.normalise_file(chapter.package / name)
    _strip_volatile_output(executed)
    executed.metadata[hashes.HASHES_KEY] = {
        "package": hashes.hash_json(package),
        "run": hashes.hash_run(executed),
    }
    return executed


def run_notebook(
    notebook: NotebookNode, name: str, parameters: dict[str, Any] | None, directory: Path | None
) -> NotebookNode:
    if directory:
        directory.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory() as temporary_directory,
        patch.dict(os.environ, _build_environment(name), clear=True),
    ):
        try:
            return papermill.execute_notebook(
                notebook,
                None,
                parameters,
                kernel_name="python3",
                cwd=directory or temporary_directory,
                progress_bar={"desc": name, "leave": False, "disable": None},
                stderr_file=sys.stderr,
                # The kernel warns at every start unless its connection is encrypted.
                config=Config(KernelManager={"transport_encryption": "auto"}),
                # Jupyter interrupts a kernel to shut it down, which the kernel may log as an error.
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except (papermill.PapermillExecutionError, RuntimeError) as error:  # or a dead kernel
            raise BookError(f"{name} failed: {error}") from error


def get_parameter_names(notebook: NotebookNode) -> list[str]:
    """The names that the `parameters` cell assigns. Papermill only warns of any other."""
    code = "\n".join(cell.source for cell in notebook.cells if has_tag(cell, "parameters"))
    names = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _build_environment(chapter_name: str) -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("MPLBACKEND", None)  # Only the kernel's own backend stores figures.
    if chapter_name == UNCACHED_CHAPTER:
        environment.pop("WGSRC_CACHE", None)
    for name in ("WGSRC_DATA", "WGSRC_CACHE"):  # The kernel starts in another directory.
        if environment.get(name):
            environment[name] = str(Path(environment[name]).expanduser().absolute())
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    return environment


def _strip_volatile_output(notebook: NotebookNode) -> None:
    notebook.metadata.pop("papermill", None)
    table_ids: dict[str, str] = {}
    for cell in notebook.cells:
        for timings in ("papermill", "execution"):
            cell.metadata.pop(timings, None)
        if cell.cell_type == "code":
            # Progress bars and warnings were shown in the terminal as they came.
            outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            cell.outputs = _merge_stream_outputs(outputs)
            for output in cell.outputs:
                _remove_random_ids(output.get("data", {}), table_ids)


def _merge_stream_outputs(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """Timing decides where the kernel splits printed text into chunks."""
    merged: list[NotebookNode] = []
    for output in outputs:
        if "text" in output and merged and "text" in merged[-1]:
            merged[-1].text += output.text
        else:
            merged.append(output)
    return merged


def _remove_random_ids(data: dict[str, str], table_ids: dict[str, str]) -> None:
    """Drop memory addresses, and number the styled tables, which pandas names at random."""

    def renumber_table(match: re.Match[str]) -> str:
        return table_ids.setdefault(match[0], f"T_{len(table_ids)}")

    for mime_type in data:
        if mime_type.endswith("text/plain"):
            data[mime_type] = re.sub(r" at 0x[0-9a-fA-F]+", "", data[mime_type])
        elif mime_type.endswith("text/html"):
            data[mime_type] = re.sub(r'(?<=[#"])T_[0-9a-f]{5}', renumber_table, data[mime_type])

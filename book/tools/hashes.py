"""Short hashes that tell whether a notebook, its outputs or the package have changed."""

import ast
import hashlib
import json
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

# The notebook metadata that holds the hashes of the last sync and the last run.
HASHES_KEY = "wgsrc_stamps"
# Cell metadata that only one file of a pair keeps.
UNPAIRED_METADATA = {"autoscroll", "collapsed", "scrolled", "trusted", "execution", "ExecuteTime"}
UNPAIRED_METADATA |= {"cell_marker", "lines_to_next_cell"}


def hash_inputs(notebook: NotebookNode) -> str:
    """What the script and the notebook share: the header's settings, the prose and the code."""
    cells = []
    for cell in notebook.cells:
        shared = {
            key: value for key, value in cell.metadata.items() if key not in UNPAIRED_METADATA
        }
        cells.append([cell.cell_type, cell.source, shared])
    return hash_json([notebook.metadata.get("wgsrc"), cells])


def hash_run(notebook: NotebookNode) -> str:
    """The code cells, with their outputs."""
    cells = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            outputs = [output.get("data", output.get("text")) for output in cell.outputs]
            cells.append([cell.source, outputs])
    return hash_json(cells)


def hash_package(directory: Path) -> str:
    return hash_json(normalise_package(directory))


def normalise_package(directory: Path) -> dict[str, Any]:
    """Every file of the package, without its comments, docstrings and layout."""
    contents = {}
    for path in directory.rglob("*"):
        name = path.relative_to(directory)
        is_ignored = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and not is_ignored:
            contents[name.as_posix()] = normalise_file(path)
    return contents


def normalise_file(path: Path) -> Any:
    if path.suffix in (".py", ".pyi"):
        return _normalise_ast(ast.parse(path.read_bytes(), path))
    # Git may change the line endings on Windows.
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _normalise_ast(node: Any) -> Any:
    """A syntax tree without its docstrings. Unlike `ast.dump`, it is the same in every Python."""
    if isinstance(node, list):
        return [_normalise_ast(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.AST):
        # Newer versions add fields, which stay empty in code that older ones can read.
        fields = [(name, value) for name, value in ast.iter_fields(node) if value]
        return [type(node).__name__, {name: _normalise_ast(value) for name, value in fields}]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]

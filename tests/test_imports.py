"""Data flows one way through the package, and imports point only upward in `LAYERS`."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import wgsrc

PACKAGE = Path(wgsrc.__file__).parent
LAYERS = [
    {"runtime", "migration"},
    {"preprocessing"},
    {"split"},
    {"graph"},
    {"model_selection", "shift"},
    {"io"},
    {"datasets"},
    {"method"},
    {"diagnosis"},
    {"plots"},
    {"report"},
    {"studies", "projection"},
    {"api"},
    {"cli"},
    {"__main__"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
# `import wgsrc` gives every public name, so it counts as importing the front end.
FRONT_END = "api"
TRAINING_LIBRARIES = {"torch", "torch_geometric", "numba"}
BOOK_LIBRARIES = {"book", "IPython", "jupytext", "myst_nb", "nbformat", "papermill"}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path != PACKAGE / "__init__.py"
}


def iterate_imported_names(source, module):
    """All that a module imports, whether at its top, within a function or only for types."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            origin = resolve_name(relative, module.rpartition(".")[0])
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def find_forbidden_imports(source, module):
    rank = RANK[module.split(".")[1]]
    forbidden = []
    for name in iterate_imported_names(source, module):
        library, _, rest = name.partition(".")
        if library == "wgsrc":
            part = rest.partition(".")[0]
            is_allowed = rest == "__version__" or RANK.get(part, RANK[FRONT_END]) <= rank
        elif library in TRAINING_LIBRARIES:
            is_allowed = rank == RANK["studies"]
        else:
            is_allowed = library not in BOOK_LIBRARIES
        if not is_allowed:
            forbidden.append(name)
    return forbidden


def test_every_subpackage_has_layer():
    assert {module.split(".")[1] for module in MODULES} <= set(RANK)


def test_imports_point_only_upward():
    violations = {
        module: find_forbidden_imports(path.read_bytes(), module)
        for module, path in MODULES.items()
        # Every public class inherits its mixin, and it rebuilds old instances by the public API.
        if module != "wgsrc.migration"
    }
    assert {module: names for module, names in violations.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from wgsrc.report.page import render",
        "def late():\n    import wgsrc.diagnosis.atlas",
        "class Model:\n    def fit(self):\n        from wgsrc import plots",
        "from ..studies import repeats",
        "from wgsrc import diagnose",
        "import wgsrc",
        "import torch",
    ],
)
def test_forbidden_import_is_detected(source):
    assert find_forbidden_imports(source, "wgsrc.method.ridge")

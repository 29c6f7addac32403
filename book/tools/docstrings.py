"""A Sphinx extension that stops Napoleon from reading a property's summary as "type: text"."""

from typing import Any

from sphinx.application import Sphinx

# Napoleon's own handler has the default priority, 500.
HANDLER_PRIORITY = 400


def _prepend_empty_type(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]
) -> None:
    if kind in ("attribute", "data", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _prepend_empty_type, priority=HANDLER_PRIORITY)
    return {"parallel_read_safe": True}

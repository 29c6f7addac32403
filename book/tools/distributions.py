"""The wheel and the source archive (sdist) that the site serves.

As a Sphinx extension, this replaces `{{wheel}}` and `{{sdist}}` in any page with their file names,
and adds both files to every page's download menu.
"""

import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from book.tools.chapter import BookError

DIRECTORY = "dist"
MENU_LABELS = {"wheel": "Package (.whl)", "sdist": "Source (.tar.gz)"}
# The theme creates the download menu at priority 501.
MENU_PRIORITY = 600


def read_project_metadata() -> dict[str, Any]:
    pyproject = Path(__file__).parents[2] / "pyproject.toml"
    return tomllib.loads(pyproject.read_text("utf-8"))["project"]


def get_file_names() -> dict[str, str]:
    stem = "{name}-{version}".format_map(read_project_metadata())
    return {"wheel": f"{stem}-py3-none-any.whl", "sdist": f"{stem}.tar.gz"}


def build_distributions(source: Path) -> None:
    """Build the sdist into `source`/`DIRECTORY`, and the wheel from that sdist."""
    # Without isolation, the build uses the pinned setuptools and needs no network.
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", DIRECTORY]
    process = subprocess.run(command, cwd=source, capture_output=True, text=True)
    if process.returncode:
        raise BookError(f"The package did not build:\n{process.stdout}{process.stderr}")


def _substitute_file_names(app: Sphinx, docname: str, source: list[str]) -> None:
    for kind, name in get_file_names().items():
        source[0] = source[0].replace("{{" + kind + "}}", name)


def _add_menu_links(
    app: Sphinx, pagename: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    for menu in context["header_buttons"]:
        if menu.get("label") == "download-buttons":
            for kind, name in get_file_names().items():
                url = context["pathto"](f"{DIRECTORY}/{name}", resource=True)
                link = {"type": "link", "url": url, "text": MENU_LABELS[kind], "icon": "fas fa-box"}
                menu["buttons"].append(link)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _substitute_file_names)
    app.connect("html-page-context", _add_menu_links, priority=MENU_PRIORITY)
    return {"parallel_read_safe": True}

"""A minimal book in a temporary directory, with the real configuration and conventions."""

import re
import shutil
from pathlib import Path

from book.tools.chapter import Chapter

ROOT = Path(__file__).parents[1]
SCRIPT = """\
# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: {needs_data}
#     needs_torch: {needs_torch}
#     small:
#       size: 1
#     writes: {writes}
# ---

# %% [markdown]
# ({name}-top)=
# # Chapter {name}
#
# {prose}

# %% tags=["parameters"]
size = 3
names = ["a"]

# %%
{code}
"""
REFERENCE = "@misc{toy, author = {{Toy Project}}, title = {A Made-Up Source}, year = {2000}}"
GLOSSARY = """\
# Glossary

```{glossary}
hop
  One step along an edge.

unused
  A term that no chapter links.
```
"""


def add_chapter(
    root,
    name="index",
    code="print(size * 7)",
    needs_data=False,
    needs_torch=False,
    prose="Some prose.",
    writes=(),
):
    path = root / "notebooks" / f"{name}.py"
    path.parent.mkdir(exist_ok=True)
    needs = {"needs_data": str(needs_data).lower(), "needs_torch": str(needs_torch).lower()}
    prose = prose.replace("\n", "\n# ")
    path.write_text(SCRIPT.format(name=name, code=code, prose=prose, writes=list(writes), **needs))
    return Chapter(path)


def add_site(root, *names):
    """The real configuration, package, style and scorecard around the named chapters."""
    for path in ("book/_static", "book/tools", "wgsrc"):
        shutil.copytree(ROOT / path, root / path, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (
        "_config.yml",
        "pyproject.toml",
        "MANIFEST.in",
        "README.md",
        "book/bibliography.md",
    ):
        shutil.copy(ROOT / path, root / path)
    (root / "book" / "references.bib").write_text(REFERENCE)
    (root / "book" / "glossary.md").write_text(GLOSSARY)
    scorecard = (ROOT / "book" / "scorecard.md").read_text("utf-8")
    tables = re.findall(r"```\{scorecard\}.*\n```", scorecard)
    (root / "book" / "scorecard.md").write_text("\n\n".join(["# Scorecard", *tables]))
    pages = [f"notebooks/{name}" for name in names]
    pages += ["book/scorecard", "book/glossary", "book/bibliography"]
    entries = "".join(f"- file: {page}\n" for page in pages)
    (root / "_toc.yml").write_text(f"format: jb-book\nroot: notebooks/index\nchapters:\n{entries}")

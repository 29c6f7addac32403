"""The commands behind the Makefile: python -m book.tools --help."""

import argparse
import ast
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import yaml

from book.tools.chapter import (
    BookError,
    Chapter,
    list_chapters,
    list_in_execution_order,
    list_outdated_chapters,
)
from book.tools.execute import execute_chapter
from book.tools.site import build_site


def build_book(root: Path) -> None:
    """Execute the chapters that changed or need no download, then build the site."""
    executed_notebooks = {}
    for chapter in list_in_execution_order(root):
        chapter.sync()
        settings = chapter.settings
        if not chapter.is_complete():
            _log(chapter, "executing, since its code or outputs changed")
            chapter.store(execute_chapter(chapter))
        elif not settings["needs_data"] and not settings["needs_torch"]:
            # For the site only: another machine's fonts or rounding would make git dirty.
            _log(chapter, "executing, since it needs no download")
            executed_notebooks[chapter.name] = execute_chapter(chapter)
        elif chapter in list_outdated_chapters(root):
            command = f"make reproduce CHAPTER={chapter.name}"
            _log(
                chapter, f"its outputs predate the package's code, as its page says. Run: {command}"
            )
        else:
            _log(chapter, "using the stored outputs, which the package's present code computed")
    html = build_site(root, root / "_build", executed_notebooks)
    print(f"The book is at {html / 'index.html'}")


def build_preview(root: Path, name: str) -> None:
    """Build one chapter from its stored outputs."""
    list_chapters(root, name)[0].sync()
    html = build_site(root, root / "_build" / "preview" / name, only=name)
    print(f"The page is at {html / 'notebooks' / name}.html")


def reproduce_chapters(root: Path, names: list[str]) -> None:
    """Execute chapters and store their outputs. One failure does not stop the rest."""
    failed = []
    minutes = {}
    for chapter in list_in_execution_order(root, *names):
        start = time.monotonic()
        try:
            chapter.sync()
            _log(chapter, "executing")
            chapter.store(execute_chapter(chapter))
            minutes[chapter.name] = (time.monotonic() - start) / 60
            _log(chapter, f"stored, after {minutes[chapter.name]:.1f} minutes")
        except BookError as error:
            print(error, file=sys.stderr)
            failed.append(chapter.name)
    if len(minutes) > 1:
        _print_minutes(minutes)
    outdated_names = [chapter.name for chapter in list_outdated_chapters(root)]
    if outdated_names:
        print(f"These chapters' outputs predate the package's code: {' '.join(outdated_names)}")
    if failed:
        raise BookError(f"Failed, with stored outputs left as they were: {', '.join(failed)}")


def run_with_parameters(root: Path, names: list[str], assignments: list[str]) -> None:
    """Execute one chapter with other parameters, into a new directory."""
    if len(names) != 1:
        raise BookError("Parameters belong to one chapter: name it, as in CHAPTER=method.")
    (chapter,) = list_chapters(root, *names)
    chapter.sync()
    label = re.sub(r"[^\w.=]+", "-", " ".join(assignments)).strip("-")[:80]
    directory = root / "_runs" / chapter.name / f"{time.strftime('%Y%m%d-%H%M%S')}-{label}"
    parameters = dict(_parse_parameter(assignment) for assignment in assignments)
    executed = execute_chapter(chapter, parameters, directory)
    nbformat.write(executed, directory / chapter.notebook.name)
    _log(chapter, f"written to {directory / chapter.notebook.name}")


def _parse_parameter(assignment: str) -> tuple[str, Any]:
    """A Python literal, or else YAML, in which strings need no quotes."""
    error = BookError(f"Cannot read {assignment!r}. Write name=value, as in n=3 or names=[a,b].")
    name, equals, value = assignment.partition("=")
    if not equals:
        raise error
    with suppress(ValueError, SyntaxError):
        return name, ast.literal_eval(value)
    with suppress(yaml.YAMLError):
        return name, yaml.safe_load(value)
    raise error


def _print_minutes(minutes: dict[str, float]) -> None:
    print("\nMinutes")
    for name, elapsed in [*minutes.items(), ("in all", sum(minutes.values()))]:
        print(f"{elapsed:7.1f}  {name}")


def _log(chapter: Chapter, message: str) -> None:
    print(f"{chapter.name}: {message}", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m book.tools")
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[2])
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help=build_book.__doc__)
    commands.add_parser("preview", help=build_preview.__doc__).add_argument("chapter")
    commands.add_parser("sync", help="Propagate edits from one file of each pair to the other.")
    command = commands.add_parser("reproduce", help=reproduce_chapters.__doc__)
    command.add_argument("chapters", nargs="*", help="default: all")
    command.add_argument(
        "--params", nargs="+", metavar="NAME=VALUE", help=run_with_parameters.__doc__
    )
    options = parser.parse_args(arguments)

    root = options.root.absolute()
    os.environ.setdefault("WGSRC_CACHE", str(root / ".cache" / "results"))
    try:
        if options.command == "build":
            build_book(root)
        elif options.command == "preview":
            build_preview(root, options.chapter)
        elif options.command == "sync":
            for chapter in list_chapters(root):
                chapter.sync()
        elif options.params:
            run_with_parameters(root, options.chapters, options.params)
        else:
            reproduce_chapters(root, options.chapters)
    except BookError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the command again to resume from the cached results.")


if __name__ == "__main__":
    main()

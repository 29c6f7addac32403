"""The `wgsrc` command. It imports the numerical libraries only once there is work to do."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import wgsrc
from wgsrc.runtime.files import HTML, JSON, TABLE, validate_output_path

# For each output option: its contents, its suffixes, and the `Report` method that writes it.
OUTPUTS = {
    "out": ("the report as one HTML page", HTML, "save"),
    "json": ("the report as JSON", JSON, "save"),
    "predictions": (
        "the predictions for unlabelled nodes, with reasons",
        TABLE,
        "save_predictions",
    ),
    "out_of_fold": ("the out-of-fold predictions, with reasons", TABLE, "save_predictions"),
    "atlas": (
        "the atlas of every node under another model, the paper's WG-SRC, whose predictions are "
        "not the report's and differ from those of --predictions",
        TABLE,
        "save_atlas",
    ),
}
DIAGNOSE_OPTIONS = ("scoring", "n_draws", "seed", "n_jobs")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks some character gets its code, and the rest of the report.
        sys.stdout.reconfigure(errors="backslashreplace")
    options = vars(_build_parser().parse_args(argv))
    try:
        if argv is None:
            # The process is the command's own. Collecting garbage among the libraries' objects,
            # during their import and ever after, would take a tenth of a short run.
            gc.disable()
            import_module("wgsrc.api")
            gc.freeze()
            gc.enable()
        _run_diagnose(options)
    except (ValueError, OSError, MemoryError, ImportError) as error:
        print(f"wgsrc: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _run_diagnose(options: dict[str, Any]) -> None:
    """`options` holds only those that were typed, so the functions' own defaults apply."""
    if options.get("seed", 0) < 0:
        raise ValueError(f"--seed must be 0 or more, not {options['seed']}.")
    outputs = {name: options.pop(name) for name in OUTPUTS if name in options}
    settings = {name: options.pop(name) for name in DIAGNOSE_OPTIONS if name in options}
    # A bad output path is refused before the work is done, and no input is ever overwritten.
    used_paths = [options[name] for name in ("edges", "nodes", "features") if name in options]
    for name, path in outputs.items():
        if _identify_file(path) in map(_identify_file, used_paths):
            raise ValueError(f"Writing {path} would overwrite an input or another output.")
        file = validate_output_path(path, OUTPUTS[name][1]).resolve()
        if not all(os.access(each, os.W_OK) for each in (file, file.parent) if each.exists()):
            raise PermissionError(f"Cannot write {path}: it or its directory is read-only.")
        used_paths.append(path)
    if len(options.get("edge_type", ())) == 1:
        [options["edge_type"]] = options["edge_type"]
    report = wgsrc.diagnose(wgsrc.read_graph(**options), **settings)
    # The advice's code needs the graph, which a user of the command does not have in Python.
    arguments = "".join(f"    {name}={value!r},\n" for name, value in options.items())
    step = report.next_steps[0]
    imports, code = step.code.split("\n", 1)
    report.next_steps[0] = step._replace(
        code=f"{imports}\ngraph = wgsrc.read_graph(\n{arguments})\n{code}"
    )
    # Files come first, so that a closed pipe loses none, and a failed write loses no report.
    lines = [f"{report}\n"]
    try:
        for name, path in outputs.items():
            contents, _, method = OUTPUTS[name]
            keywords = {name: True} if name == "out_of_fold" else {}
            getattr(report, method)(path, **keywords)
            lines.append(f"Wrote {path}: {contents}.")
    finally:
        print(*lines, sep="\n")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wgsrc", description=wgsrc.__doc__)
    parser.add_argument("--version", action="version", version=f"wgsrc {wgsrc.__version__}")
    summary = "Say whether a graph helps to predict its labels, and what to try next."
    command = parser.add_subparsers(required=True, metavar="diagnose").add_parser(
        "diagnose",
        help=summary,
        description=summary,
        epilog="A COLUMN is a name or, in a file without a header, a position from 0. Write "
        "'false' for no weight, edge type or edge time.",
        argument_default=argparse.SUPPRESS,
    )
    add = command.add_argument
    add_file = partial(add, metavar="FILE")
    add_column = partial(add, metavar="COLUMN")
    add_columns = partial(add_column, nargs="+", action="extend")
    add_edge_column = partial(add_column, type=_parse_column_or_false)
    add_file("--edges", required=True, help="text, Parquet, Excel, GraphML, GEXF or GML")
    add_file("--nodes", help="a table with a row per node; GraphML, GEXF and GML need none")
    add_file("--features", help="more features by id: JSON or a table")
    add("--encoding", help="of text files, such as cp1251")
    add_column("--label", required=True, help="the column to predict")
    add("--task", choices=["classification", "regression"], help="if the label is ambiguous")
    add("--missing-labels", nargs="*", metavar="VALUE", help="labels that mean none, such as -1")
    add_column("--id", help="the column that the edges refer to, if it is ambiguous")
    add_column("--source", help="the edges' first column, if it is ambiguous")
    add_column("--target", help="the edges' second column, if it is ambiguous")
    add_edge_column("--weight", help="the edges' weights")
    add_edge_column("--edge-type", nargs="+", help="the edges' types; several columns combine")
    add_edge_column("--edge-time", help="when each edge arose, for --time")
    add_direction = partial(
        command.add_mutually_exclusive_group().add_argument, dest="directed", action="store_const"
    )
    add_direction("--directed", const=True, help="each edge runs from its source to its target")
    add_direction("--undirected", const=False, help="each edge runs both ways")
    add("--bipartite", action=argparse.BooleanOptionalAction, help="each end has ids of its own")
    add("--add-missing-nodes", action="store_true", help="keep ends that the node table lacks")
    add_column("--group", help="hold whole groups out, such as hospitals")
    add_column("--time", help="predict later nodes from earlier ones")
    add_columns("--exclude", help="columns that are no features")
    add_columns("--categorical", help="numeric columns that are codes")
    add("--scoring", help="balanced_accuracy (default), accuracy, roc_auc, average_precision or r2")
    add("--n-draws", type=int, help="rewired graphs behind the fingerprint's null reference")
    add("--seed", type=int, help="for the folds and the rewiring (default: 0)")
    add("--n-jobs", type=int, help="worker processes (default: 1)")
    for name, (contents, suffixes, _) in OUTPUTS.items():
        add_file("--" + name.replace("_", "-"), help=f"write {contents} ({', '.join(suffixes)})")
    return parser


def _parse_column_or_false(text: str) -> str | bool:
    return False if text.lower() == "false" else text


def _identify_file(path: str) -> Any:
    """The inode and device of a file, which may have several names, or else its resolved path."""
    file = Path(path).expanduser().resolve()
    return (file.stat().st_ino, file.stat().st_dev) if file.exists() else file

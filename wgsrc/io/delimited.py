"""Parse text whose cells are delimited by commas, semicolons, tabs, bars or spaces."""

import re
from statistics import mode

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wgsrc.io.layout import COMMENT_PREFIXES, parse_lines
from wgsrc.io.lines import LINE_BREAK, SEPARATOR
from wgsrc.io.tables import Table, TableSchema
from wgsrc.preprocessing.cells import parse_numbers
from wgsrc.runtime.messages import format_examples

MAX_HEAD_LINES = 200  # resource limit: the lines that are inspected to find the delimiter
NODE_AND_COLON = re.compile(r"(?m)^([^\s:]+):( |$)")  # as in "a: b c"
TRAILING_COMMENT = re.compile(r"(?m)^([^#%\n]+) # .*")  # as NetworkX allows
QUOTED = re.compile(r'"[^"]*"|\{[^{}\n]*\}')


def parse_delimited(text: str, name: str, suffix: str, schema: TableSchema) -> Table:
    """The table in a file's `text`."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    for invisible in "\0\x1a\ufeff":  # padding, and the marks of concatenated files
        text = text.replace(invisible, "")
    head = list(filter(str.strip, text.split("\n", MAX_HEAD_LINES)[:MAX_HEAD_LINES]))
    head = [line for line in head if not line.startswith(COMMENT_PREFIXES)] or head
    is_adjacency_list = suffix in (".adjlist", ".adj")
    delimiter, delimiter_count = _detect_delimiter(head, suffix, is_adjacency_list)
    if schema.role == "edges" and head:
        if all(re.fullmatch(r"[^{]+\{.*\}", line) for line in head):
            return Table(_parse_networkx_edge_list(text, delimiter), name)
        if all(map(NODE_AND_COLON.match, head)):
            text = NODE_AND_COLON.sub(rf"\1{delimiter}", text)
            is_adjacency_list = True
    # Between runs of spaces an empty cell is invisible, so a short row cannot be padded.
    is_aligned = delimiter == " " and "  " in text and schema.role != "edges"
    if delimiter == " " and " # " in text and '"' not in text:
        text = TRAILING_COMMENT.sub(r"\1", text)
    if delimiter == " ":
        text = _collapse_spaces(text)
    text = _unquote(text, delimiter, delimiter_count)
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    decimal = "," if delimiter == ";" and re.search(r"\d,\d", "\n".join(head)) else "."
    table = parse_lines(
        pd.Series(lines, dtype="string"), name, schema, is_adjacency_list, is_aligned, decimal
    )
    if delimiter == ";":
        _check_decimal_separators(table.frame)
    return table.with_frame(table.frame, is_bipartite=bool(re.match(r"%\W?bip\b", text)))


def _detect_delimiter(lines: list[str], suffix: str, is_ragged: bool) -> tuple[str, int]:
    """The delimiter that gives the most `lines` of one width, and its count in each of those."""
    # Later lines win a tie, so that titles lose it.
    lines = QUOTED.sub("_", "\n".join(lines)).split("\n")[::-1]
    is_one_column = suffix in (".csv", ".tsv") and not all(" " in line for line in lines)
    best = 0, "," if is_one_column else " "
    for delimiter in "\t;|,":
        counts = [line.count(delimiter) for line in lines]
        is_used = any(counts) if is_ragged else mode(counts) or counts.count(0) < len(counts) / 2
        if is_used and counts.count(mode(counts)) > best[0]:
            best = counts.count(mode(counts)), delimiter
    return best[1], mode(line.count(best[1]) for line in lines)


def _collapse_spaces(text: str) -> str:
    """`text` with one space between cells."""
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    text = f"\n{text}\n".replace(" \n", "\n").replace("\n ", "\n")
    # NumPy writes a header as "# id label", where the "#" is no cell.
    return text.replace("\n# ", "\n##")[1:]


def _unquote(text: str, delimiter: str, delimiter_count: int) -> str:
    """`text` with `SEPARATOR` for each delimiter outside quotes, and without those quotes."""
    if '"' not in text:
        return text.replace(delimiter, SEPARATOR)
    # If all lines with an unpaired quote have full width, those quotes are plain characters.
    unpaired = (line for line in text.split("\n") if line.count('"') % 2)
    is_multiline = any(QUOTED.sub("", x).count(delimiter) != delimiter_count for x in unpaired)
    excluded = '"' if is_multiline else '"\n'
    opening = rf'"(?:(?<![^{delimiter}\n]")|(?<=[{delimiter}] "))'
    parts = re.split(rf'{opening}((?:[^{excluded}]++|"")*+)"(?= *(?![^{delimiter}\n]))', text)
    parts[::2] = [part.replace(delimiter, SEPARATOR) for part in parts[::2]]
    parts[1::2] = [cell.replace('""', '"').replace("\n", LINE_BREAK) for cell in parts[1::2]]
    return "".join(parts)


def _parse_networkx_edge_list(text: str, delimiter: str) -> pd.DataFrame:
    """Lines such as "a b {'weight': 2}", which `networkx.write_edgelist` writes by default."""
    import networkx as nx  # slow to import

    network = nx.parse_edgelist(text.split("\n"), "# ", delimiter, nx.MultiDiGraph)
    return nx.to_pandas_edgelist(network).fillna({"weight": 1})


def _check_decimal_separators(frame: pd.DataFrame) -> None:
    """Between semicolons, 1.234 beside 987 may be the larger number or the smaller."""
    for name, text in frame.select_dtypes([object, "string"]).items():
        separated = text[text.str.contains("[.,]")]
        if len(separated) and separated.str.fullmatch(r" ?-?[1-9]\d{0,2}[.,]\d{3}").all():
            ranks = [pd.Series(parse_numbers(text, decimal)).rank() for decimal in ".,"]
            if not ranks[0].equals(ranks[1]):
                raise ValueError(
                    f"in column {name!r}, the separator in {format_examples(separated)} may mark "
                    "decimals or thousands. Save it without thousands separators, or as Parquet."
                )

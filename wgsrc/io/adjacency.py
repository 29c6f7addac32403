"""Convert edges that are not stored as a row each: adjacency lists, and a saved `edge_index`."""

import pandas as pd

from wgsrc.io.lines import SEPARATOR, split_head
from wgsrc.io.tables import TableSchema
from wgsrc.preprocessing.cells import SAMPLE_SIZE

MIN_NODE_FRACTION = 0.9  # of cells that name nodes; a convention, which allows for a few typos


def transpose_edge_index(lines: pd.Series, schema: TableSchema) -> pd.DataFrame | None:
    """The edge table, or None unless `lines` are a row of sources above a row of targets."""
    if len(lines) not in (2, 3):
        return None
    rows = split_head(lines)
    # pandas numbers the columns, and names or numbers the rows.
    has_index = not rows[0][0] or schema.is_header([row[0] for row in rows])
    *header, sources, targets = (row[has_index:] for row in rows)
    is_numbered = header in ([], [list(map(str, range(len(sources))))])
    is_wide = is_numbered and len(sources) == len(targets) > 3
    if is_wide and schema.is_node(sources + targets).mean() >= MIN_NODE_FRACTION:
        return pd.DataFrame({"source": sources, "target": targets})
    return None


def convert_adjacency_list(
    lines: pd.Series, schema: TableSchema, is_declared: bool
) -> pd.DataFrame | None:
    """The edge table, or None unless `lines` are a node each, followed by its neighbours."""
    rows = [list(filter(None, row)) for row in split_head(lines)]
    lengths = set(map(len, rows))
    # Lines of two or three integers may be edges of which only some have a weight.
    is_regular = len(lengths) == 1 or (lengths == {2, 3} and rows[0][0].isdigit())
    if not is_declared and (schema.names or is_regular or len({r[0] for r in rows}) < len(rows)):
        return None
    cells = lines.str.rstrip(f"{SEPARATOR} ").str.split(SEPARATOR)
    sources = cells.str[0].str.strip()
    is_node = schema.is_node(sources)
    if is_declared and not is_node[0] and not sources.iloc[0].isdigit():
        cells = cells.iloc[1:]  # below a header
    targets = cells.str[1:].explode().dropna().str.strip()
    targets = targets[targets != ""]
    has_nodes = schema.is_node(targets.head(SAMPLE_SIZE)).mean() >= MIN_NODE_FRACTION
    if not is_declared and not (sources.is_unique and is_node[0] and has_nodes):
        return None
    if len(cells) > 3 and all(row[1:2] == [str(len(row) - 2)] for row in cells):
        raise ValueError("the second cell of each line counts the neighbours. Remove the counts.")
    return pd.DataFrame({"source": sources[targets.index], "target": targets})

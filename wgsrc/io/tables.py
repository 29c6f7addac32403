"""The records that every source becomes, and what is expected of a table before it is read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from wgsrc.preprocessing.cells import normalise_column_name
from wgsrc.runtime.messages import format_examples

# "start" and "end" alone may be the period of an edge.
ENDPOINT_NAMES = (
    "source|src|from|start(?=.)|origin|sender|citing|follower|head|u|(node|user|id)[1a]",
    "target|tgt|dst|dest|destination|to|end(?=.)|receiver|recipient|cited|followe[de]|tail|v"
    "|(node|user|id)[2b]",
)
NEO4J_ENDPOINT = re.compile(r"(?i).*:(START|END)_ID.*|^_(start|end)$")


@dataclass(frozen=True)
class Table:
    """A DataFrame, its name in messages, and a log of how it was read."""

    frame: pd.DataFrame
    name: str
    notes: list[str] = field(default_factory=list)
    is_text: bool = False  # the file has no cell types
    has_header: bool = True
    has_skipped_rows: bool = False  # among the data, so row numbers are ambiguous
    is_bipartite: bool = False  # as KONECT's header declares
    id_columns: Sequence[Any] = ()  # of an edge table, the endpoints
    added_count: int = 0  # of last rows, which were added for endpoints that the table lacked

    def with_frame(self, frame: pd.DataFrame, **changes: Any) -> Self:
        return replace(self, frame=frame, **changes)

    def find_column(self, name: Any, role: str) -> Any:
        """The column with this `name`, in any letter case, or at this position. None for None."""
        columns = self.frame.columns
        if name is None or name in columns:
            return name
        if is_position(name, len(columns)):
            return columns[int(name)]
        matches = columns[columns.map(normalise_column_name) == normalise_column_name(name)]
        if len(matches) != 1:
            raise ValueError(
                f"There is no {role} column {name!r} in {self.name}, which has "
                f"{format_examples(columns, 20) or 'none'}. In a file without a header, columns "
                "go by position, from 0."
            )
        return matches[0]


class Edges(NamedTuple):
    """Pairs of rows of the node table, the table of the edges, and the direction if declared."""

    pairs: np.ndarray
    table: Table
    directed: bool | None = None


class TableSchema(NamedTuple):
    """What is expected of a table before it is read, which helps to find its header."""

    role: str  # "nodes", "edges" or "features"
    names: list[Any]  # of the columns that the options name
    encoding: str | None
    is_node: Callable[..., np.ndarray]  # for each of some cells

    def is_header(self, row: list[str]) -> bool:
        """Whether `row` holds one of `names`, or the names of an edge's endpoints."""
        keys = {normalise_column_name(name) for name in self.names if not is_position(name, np.inf)}
        has_name = not keys.isdisjoint(map(normalise_column_name, row))
        return has_name or (self.role == "edges" and bool(find_named_endpoints(row)))


def find_named_endpoints(names: Any) -> list[Any]:
    """The source and the target among `names`, or nothing if the names do not identify them."""
    keys = {name: normalise_column_name(NEO4J_ENDPOINT.sub(r"\1\2id", str(name))) for name in names}
    endpoints = []
    for stems in ENDPOINT_NAMES:
        pattern = f"(node|user|vertex)?({stems})(node|user|vertex)?(id)?"
        matches = [name for name in keys if re.fullmatch(pattern, keys[name])]
        if len(matches) != 1:
            return []
        endpoints += matches
    return endpoints


def is_position(name: Any, width: float) -> bool:
    """Whether `name` is a position among `width` columns. The command passes it as text."""
    return bool(re.fullmatch(r"-?\d+", str(name))) and -width <= int(name) < width

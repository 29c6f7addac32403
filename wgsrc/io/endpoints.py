"""Find the two endpoint columns of an edge table, and the nodes that they refer to."""

import re
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.io.adjacency import MIN_NODE_FRACTION
from wgsrc.io.edge_attributes import list_attribute_names
from wgsrc.io.ids import (
    MAX_UNNAMED_CANDIDATES,
    IdCandidates,
    add_nodes,
    find_node_rows,
    is_id_name,
    parse_ids,
)
from wgsrc.io.layout import drop_footer
from wgsrc.io.tables import NEO4J_ENDPOINT, Edges, Table, find_named_endpoints
from wgsrc.preprocessing.cells import (
    SAMPLE_SIZE,
    format_ids,
    has_cells_of_type,
    normalise_column_name,
    parse_numbers,
    to_text,
)
from wgsrc.runtime.messages import format_examples

NOT_AN_ENDPOINT = re.compile(r"(?i)unnamed: \d+|weights?|edge.?id")


def join_edges(
    table: Table, candidates: IdCandidates, options: SimpleNamespace
) -> tuple[Table, Edges]:
    """The node table, indexed by the ids that the edge `table` refers to, and the edges by row."""
    if table.frame.columns.tolist() in (["0", "1"], ["0", "1", "2"]):  # pandas' default names
        table = table.with_frame(table.frame.add_prefix("column "), has_header=False)
    # New nodes may have no edges yet.
    if table.frame.empty and options.encoder is None:
        raise ValueError(f"There are no edges in {table.name}.")
    endpoints = _find_endpoints(table, candidates, options)
    table = drop_footer(table, endpoints[0], candidates.all_ids)
    frame = _explode_neighbour_lists(table.frame, endpoints[1], candidates)
    table = table.with_frame(frame, id_columns=endpoints)
    table.notes.append(f"The endpoints of the edges are {format_examples(endpoints)}.")

    codes, levels = zip(*(_factorize_ids(table, name) for name in endpoints), strict=True)
    is_bipartite = table.is_bipartite if options.bipartite is None else options.bipartite
    if options.bipartite is None and table.has_header and _are_two_id_spaces(endpoints, levels):
        raise ValueError(
            f"The columns {format_examples(endpoints)} of {table.name} each count up to a "
            "different number. Pass bipartite=True (--bipartite) if they are two kinds of node, "
            "or bipartite=False if equal numbers are the same node."
        )
    ids = own_ids = list(levels)
    if is_bipartite:
        id_keys = set(map(normalise_column_name, candidates.ids_by_column))
        side = int([normalise_column_name(name) in id_keys for name in endpoints] == [False, True])
        own_ids = [ids[side]]
        ids[1 - side] = f"{endpoints[1 - side]}:" + ids[1 - side]
    references = pd.concat(own_ids).drop_duplicates()
    if references.empty:
        named_ids = (ids for name, ids in candidates.ids_by_column.items() if is_id_name(name))
        references = next(named_ids, references)
    nodes = candidates.index_table(references, table.name)
    if options.add_missing_nodes:
        nodes = add_nodes(nodes, references)
    if is_bipartite:
        nodes = add_nodes(nodes, ids[1 - side])
    rows = find_node_rows(pd.concat(ids), nodes, table.name)
    pairs = np.column_stack([rows[codes[0]], rows[len(ids[0]) + codes[1]]])
    return nodes, Edges(pairs, table, True if NEO4J_ENDPOINT.match(str(endpoints[0])) else None)


def _find_endpoints(table: Table, candidates: IdCandidates, options: SimpleNamespace) -> list[Any]:
    frame = table.frame
    if options.source is not None or options.target is not None:
        endpoints = [table.find_column(vars(options)[role], role) for role in ("source", "target")]
        if len({*endpoints, None}) < 3:
            raise ValueError("Give both source and target (--source, --target), as two columns.")
        return endpoints
    if endpoints := find_named_endpoints(frame):
        return endpoints
    if 3 < len(candidates.table.frame) <= frame.shape[1] <= len(frame) + 1:
        raise ValueError(
            f"{table.name} looks like an adjacency matrix. Give wgsrc.Graph that matrix as a "
            "scipy.sparse.csr_array or, if it has a row for each edge, name its source and "
            "target (--source, --target)."
        )
    used = [table.find_column(name, "edge") for name in list_attribute_names(options)]
    # A sheet may start with an empty column.
    used += [
        name for name in frame.columns[:1] if (to_text(frame[name].head(SAMPLE_SIZE)) == "").all()
    ]
    names = [
        name for name in frame if name not in used and not NOT_AN_ENDPOINT.fullmatch(str(name))
    ]
    if len(names) == 2:
        return names
    for name in names[:MAX_UNNAMED_CANDIDATES]:
        cells = to_text(frame[name].head(SAMPLE_SIZE))
        if candidates.is_node(cells).sum() > (cells != "").sum() / 2:
            endpoints.append(name)
    if table.has_header:
        # The id of the edge itself does not repeat.
        ids = [name for name in names if is_id_name(name) and not frame[name].is_unique]
        if options.bipartite or (len(ids) == 2 and len(endpoints) != 2):
            endpoints = ids
    elif len(names) > 2:
        # The endpoints come first, unless the third column has too many nodes to be weights.
        *counts, third_count = frame[names[:3]].nunique()
        max_count = len(frame) / 4 if counts[0] == len(frame) > 3 else 4 * min(counts)
        has_more_nodes = names[2] in endpoints and third_count > max_count
        if not has_more_nodes and (names[0] in endpoints or len(endpoints) != 2):
            return names[:2]
    if len(endpoints) != 2:
        raise ValueError(
            f"An edge needs two columns as its endpoints, and it is unclear which of "
            f"{format_examples(frame, 20)} in {table.name} those are. Name them with source= and "
            "target= (--source, --target). If a third column holds weights and not more "
            "neighbours, pass weight=2. An adjacency list needs a name that ends in .adjlist."
        )
    return endpoints


def _explode_neighbour_lists(
    frame: pd.DataFrame, target: Any, candidates: IdCandidates
) -> pd.DataFrame:
    """`frame` with a row for each edge, if the cells of `target` list several neighbours."""
    if has_cells_of_type(frame[target], (list, set, np.ndarray)):
        return frame.explode(target).dropna(subset=[target])
    head = to_text(frame[target].head(SAMPLE_SIZE))
    # "1,200" is more likely one id with a thousands separator.
    lists = head[head.str.contains(r"[,;| \[]") & ~head.str.fullmatch(r"\d{1,3}[, ]\d{3}")]
    if lists.empty or candidates.is_node(lists).any():
        return frame
    separator = "[,;|]" if lists.str.contains("[,;|]").any() else " "
    items = to_text(frame[target]).str.split(separator, regex=True).explode().str.strip("[]{} '\"")
    items = items[items != ""]
    if candidates.is_node(items.head(SAMPLE_SIZE)).mean() < MIN_NODE_FRACTION:
        return frame
    frame = frame.iloc[items.index].copy()
    frame[target] = items.array
    return frame


def _factorize_ids(table: Table, name: Any) -> tuple[np.ndarray, pd.Series]:
    """Each edge's index among the distinct ids of an endpoint column, and those ids as text."""
    column = table.frame[name]
    if column.dtype == "string":
        column = parse_ids(column)  # integers hash three times faster
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    ids = format_ids(levels)
    if blank_count := (ids == "").to_numpy(bool)[codes].sum():
        raise ValueError(f"In {table.name}, {blank_count} edges lack an endpoint in {name!r}.")
    return codes, ids


def _are_two_id_spaces(endpoints: list[Any], levels: Any) -> bool:
    """Whether columns named for different things each hold a run of integers, of unlike length."""
    stems = {re.sub(r"\d|start|end", "", normalise_column_name(name)) for name in endpoints}
    if len(stems) == 1 or find_named_endpoints(endpoints):
        return False
    short, long = sorted(map(parse_numbers, levels), key=len)
    return len(short) < 0.9 * len(long) and all(
        run.min() <= 1 and len(run) > 0.9 * run.max() for run in (short, long)
    )

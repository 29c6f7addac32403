"""Build the `Graph` from a node table that is indexed by id, and its edges."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.io.edge_attributes import read_edge_attributes
from wgsrc.io.splits import build_splits, find_masks
from wgsrc.io.tables import Edges, Table
from wgsrc.preprocessing.arrays import to_list
from wgsrc.preprocessing.cells import normalise_column_name
from wgsrc.preprocessing.dates import to_sortable_times
from wgsrc.preprocessing.labels import MAX_INTEGER_CLASSES, parse_label_column
from wgsrc.runtime.messages import format_examples

FROM_COLUMNS = object()
# What Gephi, yEd and Cytoscape write of a drawing. Each set counts only if it is complete.
DRAWING_ATTRIBUTES = [
    "r g b size",
    "r g b x y",
    "r g b x y z",
    "x y size color",
    "x y shapetype",
    "suid selected",
]


def build_graph(
    nodes: Table, edges: Edges, options: SimpleNamespace, name: str, features: Any = FROM_COLUMNS
) -> Graph:
    """The graph, whose features are the columns with no other role, or else `features`."""
    is_table = features is FROM_COLUMNS
    frame = nodes.frame
    label = find_label_column(nodes, options)
    group = nodes.find_column(options.group, "group")
    time = nodes.find_column(options.time, "time")
    if label is not None and label in (group, time):
        raise ValueError(f"The label, {label!r}, cannot also be the group or the time.")
    exclude = to_list(options.exclude)
    if is_table:
        exclude = [nodes.find_column(column, "excluded") for column in exclude]
    others = frame.drop(columns=[label, group, time, *exclude, *nodes.id_columns], errors="ignore")
    masks, unused_columns = find_masks(others)
    if is_table:
        unused_columns += _find_drawing_columns(others)
        if unused_columns:
            examples = format_examples(unused_columns, 20)
            nodes.notes.append(f"Read as a split or a drawing, not as features: {examples}.")
        features = others.drop(columns=unused_columns)
        if exclude:
            nodes.notes.append(f"Left out as asked: {format_examples(exclude, 50)}.")
        for column in to_list(options.categorical):
            if (column := nodes.find_column(column, "categorical")) in features:
                features[column] = features[column].astype("category")
    pairs, edge_arguments = read_edge_attributes(edges, options, time)
    # As a matrix, the edges go by row and not by id. This format keeps their order and repeats.
    matrix = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(frame),) * 2)

    try:
        labels = np.full(len(frame), None) if label is None else frame[label].to_numpy()
        if is_table and label is not None:
            labels = parse_label_column(frame[label], options.task, options.missing_labels)
        # A node that was added is a group of its own, and has the earliest time.
        groups = times = None
        own_count = len(frame) - nodes.added_count
        if group is not None:
            groups = frame[group].tolist()
            groups[own_count:] = map("node {}".format, frame.index[own_count:])
        if time is not None:
            times = to_sortable_times(frame[time].head(own_count))
            times = np.pad(times, (0, nodes.added_count), "minimum")
        graph = Graph(
            features,
            matrix,
            labels,
            groups=groups,
            times=times,
            task=options.task,
            missing_labels=options.missing_labels,
            encoder=options.encoder,
            ids=frame.index,
            exclude=() if is_table else exclude,
            name=name,
            label_name=label,
            notes=nodes.notes + edges.table.notes,
            **edge_arguments,
        )
        is_fitted = is_table and options.encoder is None and graph.task == "classification"
        max_class_count = max(MAX_INTEGER_CLASSES, graph.is_labelled.sum() / 2)
        if is_fitted and not 2 <= len(graph.classes) <= max_class_count:
            raise ValueError(
                f"The label column {label!r} must hold two or more classes that nodes share, but "
                f"has {len(graph.classes)} distinct values ({format_examples(graph.classes)}). "
                "Markers such as 'unknown' are no class, and a quantity needs task='regression'."
            )
        notes = [*graph.notes, *_describe_edges(graph)]
        splits = build_splits(graph, masks, notes)
    except ValueError as error:
        raise ValueError(f"In {nodes.name}: {error}") from error
    return graph.replace(splits=splits, notes=list(dict.fromkeys(notes)))


def find_label_column(nodes: Table, options: SimpleNamespace) -> Any:
    """The label column. With an encoder the nodes may all be new, and it is None if absent."""
    if options.label is None and options.encoder is None:
        raise ValueError(
            f"Name the column to predict with label= (--label). The columns of {nodes.name} are "
            f"{format_examples(nodes.frame, 20) or 'none'}."
        )
    try:
        return nodes.find_column(options.label, "label")
    except ValueError:
        if options.encoder is None:
            raise
        nodes.notes.append(f"{nodes.name} has no column {options.label!r}, so no node is labelled.")
        return None


def _find_drawing_columns(frame: pd.DataFrame) -> list[Any]:
    keys = frame.columns.map(normalise_column_name)
    complete = [names for names in DRAWING_ATTRIBUTES if set(names.split()) <= set(keys)]
    return frame.columns[keys.isin(" ".join(complete).split())].tolist()


def _describe_edges(graph: Graph) -> list[str]:
    loop_count = np.sum(graph.edges[:, 0] == graph.edges[:, 1])
    repeats = "count once" if graph.weights is None else "add up as weights"
    counts = {
        "Loops were ignored": loop_count,
        f"Repeated edges {repeats}": len(graph.edges) - loop_count - graph.arcs.nnz,
    }
    if not graph.direction_declared:
        one_way_count = graph.adjacency.nnz - graph.arcs.nnz
        counts["No direction was declared, so edges listed one way run both ways"] = one_way_count
    return [f"{description} ({count})." for description, count in counts.items() if count]

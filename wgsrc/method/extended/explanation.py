"""Exact attribution of predictions, from the signals down to columns and to other nodes."""

from collections import defaultdict
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.method.extended.contrast import Contrast, build_contrast
from wgsrc.method.extended.signals import OWN, Signal
from wgsrc.preprocessing.arrays import dense

OTHERS = "(others)"
# The last row of an explanation, for a classifier and for a regressor.
BASELINE = "class prior"
NUMERIC_BASELINE = "baseline"
# Derived: smaller amounts are single-precision rounding errors, and get no row.
MIN_CONTRIBUTION = 1e-5


class Attribution(NamedTuple):
    """What one signal adds to one node's margin, by the node and the column that it comes from.

    With columns, its matrix of node by column is `node_weights * features @ column_multipliers`.
    """

    by_node: np.ndarray
    by_column: Any = 0.0
    node_weights: Any = None
    features: Any = None
    column_multipliers: Any = None

    def tabulate(self, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The amounts of these nodes and columns. A last row and column hold all the others."""
        table = np.zeros((len(nodes) + 1, len(columns) + 1))
        if self.features is not None:
            cells = dense(self.features[nodes] @ self.column_multipliers[:, columns])
            table[:-1, :-1] = self.node_weights[nodes, None] * cells
            table[-1, :-1] = self.by_column[columns] - table[:-1, :-1].sum(axis=0)
        table[:-1, -1] = self.by_node[nodes] - table[:-1].sum(axis=1)
        return table


def explain_node(
    model: Any, row: int, predicted: Any = None, against: Any = None, top: int = 10
) -> pd.DataFrame:
    """Split each signal's contribution among the `top` columns, the `top` nodes and the others."""
    graph = model.graph_
    contrast = build_contrast(model, np.array([row]), predicted, against)
    grouping, column_names = group_features(graph, by_word=True)
    attributions = collect_attributions(contrast, grouping)
    everything = [each for parts in attributions.values() for each in parts]
    by_node = sum((each.by_node for each in everything), np.zeros(graph.n_nodes))
    by_node[row] = 0
    nodes = np.r_[row, select_largest(by_node, top)]
    columns = select_largest(sum((each.by_column for each in everything), np.zeros(1)), top)
    node_names = [None, *graph.ids[nodes[1:]], OTHERS]
    cells = graph.get_column_values(nodes, column_names[columns])
    values = pad_with_none(cells.reindex(columns=column_names[columns]).to_numpy(object))

    records: list[tuple[Any, ...]] = []
    totals = contrast.compute_totals().iloc[0]
    for name, total in totals.iloc[:-1].items():
        parts = attributions[name]
        table = sum((each.tabulate(nodes, columns) for each in parts), np.zeros(values.shape))
        table[np.abs(table) < MIN_CONTRIBUTION * model._context.targets.encoder.scale] = 0
        table[-1 if parts and name != OWN else 0, -1] += total - table.sum()
        has_columns = any(each.features is not None for each in parts)
        names = [*column_names[columns], OTHERS if has_columns else None]
        for node, column in np.argwhere(table):
            cell = (names[column], values[node, column], node_names[node], table[node, column])
            records.append((name, *cell))
    records.sort(key=lambda record: -abs(record[-1]))
    records.append((totals.index[-1], None, None, None, totals.iloc[-1]))
    headings = ["signal", "column", "value", "neighbour", "contribution"]
    explanation = pd.DataFrame(records, columns=headings, dtype=object)
    return explanation.astype({"signal": "str", "contribution": float})


def collect_attributions(
    contrast: Contrast, grouping: sparse.csr_array
) -> dict[str, list[Attribution]]:
    """For one node, the attributions of each signal that is a sum over nodes."""
    [row] = contrast.rows
    attributions = defaultdict(list)
    for learner, [coef] in contrast.iterate_learners(lambda each: "labels" in each.groups):
        amounts = learner.attribute_to_nodes(contrast.model._context, row, coef)
        if amounts is not None:
            [name] = learner.families
            attributions[name].append(Attribution(amounts))
    for signal, [multipliers] in contrast.compute_multipliers(is_sum_over_nodes).items():
        attributions[signal.name].append(attribute_signal(signal, multipliers, row, grouping))
    return attributions


def is_sum_over_nodes(signal: Signal) -> bool:
    """Whether the signal is a filter of features or of ids, unlike a degree or a position."""
    return bool(signal.view or sparse.issparse(signal.values))


def attribute_signal(
    signal: Signal, multipliers: np.ndarray, row: int, grouping: sparse.csr_array
) -> Attribution:
    """Trace the `multipliers` of a filtered signal back to the filter's inputs."""
    weights = signal.filter.compute_row(row, signal.values.shape[0])
    view = signal.view
    if view is None:
        return Attribution(weights * (signal.values @ multipliers))
    multipliers = view.expand(multipliers)
    column_multipliers = sparse.diags_array(multipliers) @ grouping[view.columns]
    by_node = weights * (view.full @ multipliers)
    by_column = (weights @ view.full) @ column_multipliers
    return Attribution(by_node, by_column, weights, view.full, column_multipliers)


def compute_column_importance(model: Any, rows: np.ndarray) -> pd.DataFrame:
    """The mean absolute contribution of each column, in the nodes themselves and around them."""
    grouping, names = group_features(model.graph_, by_word=False)
    totals = np.zeros((2, len(names)))
    for contrast in build_contrast(model, rows).split(grouping.shape[0]):
        amounts = np.zeros((2, len(contrast.rows), len(names)))
        for signal, multipliers in contrast.compute_multipliers(attrgetter("view")).items():
            parts = attribute_columns(signal, multipliers, contrast.rows, grouping)
            amounts[int(signal.name != OWN)] += parts
        totals += np.abs(amounts).sum(axis=1)
    own, neighbours = totals / max(1, len(rows))
    columns = {"importance": own + neighbours, "own": own, "neighbours": neighbours}
    table = pd.DataFrame(columns, pd.Index(names, name="column"))
    return table.sort_values("importance", ascending=False, kind="stable")


def compute_top_reasons(
    model: Any, rows: np.ndarray, predicted: Any = None, against: Any = None, top: int = 3
) -> pd.DataFrame:
    """Each node's `top` reasons: its own columns apart, and each other signal as a whole.

    For classes, these are the largest in favour of `predicted`. For values, either sign counts.
    """
    graph = model.graph_
    grouping, column_names = group_features(graph, by_word=True)
    tables = []
    for contrast in build_contrast(model, rows, predicted, against).split(grouping.shape[0]):
        totals = contrast.compute_totals().iloc[:, :-1].drop(columns=OWN, errors="ignore")
        own = np.zeros((len(contrast.rows), len(column_names)), np.float32)
        for signal, multipliers in contrast.compute_multipliers(
            lambda each: each.name == OWN
        ).items():
            own += attribute_columns(signal, multipliers, contrast.rows, grouping)
        active = np.flatnonzero(own.any(axis=0))
        amounts = np.hstack([own[:, active], totals.to_numpy()])
        strength = np.abs(amounts) if graph.task == "regression" else amounts
        best = np.argpartition(-strength, range(min(top, strength.shape[1])), axis=1)[:, :top]
        index, rank = np.nonzero(np.take_along_axis(strength, best, axis=1) > 0)
        source = best[index, rank]
        columns = np.array([*column_names[active], *[None] * totals.shape[1]], object)[source]
        values = graph.get_column_values(contrast.rows, columns)
        padded = pad_with_none(values.to_numpy(object))
        table = {
            "row": contrast.rows[index],
            "signal": np.array([*[OWN] * len(active), *totals.columns], object)[source],
            "column": pd.Series(columns, dtype=object),
            "value": pd.Series(padded[index, values.columns.get_indexer(columns)], dtype=object),
            "contribution": amounts[index, source],
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def attribute_columns(
    signal: Signal, multipliers: np.ndarray, rows: np.ndarray, grouping: sparse.csr_array
) -> np.ndarray:
    """Row by column of `grouping`: what each column of a feature signal adds to the margin."""
    view = signal.view
    assert view is not None
    values = view.full[rows] if signal.name == OWN else view.expand(signal.aggregate(rows))
    return dense((values * view.expand(multipliers)) @ grouping[view.columns])


def group_features(graph: Graph, by_word: bool) -> tuple[sparse.csr_array, np.ndarray]:
    """A 0/1 matrix of feature by user's column, and those columns' names.

    With `by_word`, each word of a text stays a column of its own.
    """
    info = graph.feature_info
    names = np.where(by_word & (info["kind"] == "text"), graph.feature_names, info["column"])
    codes, names = pd.factorize(names)
    return sparse.eye_array(len(names), format="csr", dtype=np.float32)[codes], names


def select_largest(amounts: np.ndarray, top: int) -> np.ndarray:
    """The indices of the `top` non-zero amounts, by absolute value."""
    nonzero = np.flatnonzero(amounts)
    return nonzero[np.argsort(-np.abs(amounts[nonzero]), kind="stable")[:top]]


def pad_with_none(values: np.ndarray) -> np.ndarray:
    """The matrix with None for its missing values, and in one more row and column."""
    padded = np.full(np.add(values.shape, 1), None)
    np.copyto(padded[:-1, :-1], values, where=pd.notna(values))
    return padded

"""`signal_table`: the named signals as columns, for any other model."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wgsrc.graph import Graph
from wgsrc.method.base import check_graph
from wgsrc.method.extended.base_learner import multiply_by_fold
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.learner_selection import SignalSelection, specify_label_learners
from wgsrc.method.extended.signal_set import SignalSet
from wgsrc.method.extended.signals import GROUPS
from wgsrc.method.extended.solvers import solve_ridge
from wgsrc.method.extended.stacked_estimator import N_LANDMARKS, get_split_or_default
from wgsrc.method.extended.targets import FoldTargets
from wgsrc.split import Split

# Numeric features are listed one by one up to this many.
MAX_LISTED_COLUMNS = 50
# Fixed, since a penalty that the labels chose would let a node's label reach its own row.
PENALTY = 3.0


def signal_table(
    graph: Graph, split: Split | None = None, *, signals: Sequence[str] = GROUPS, seed: int = 0
) -> pd.DataFrame:
    """The signals of `ExtendedWGSRC` as a table for scikit-learn: a row per node, indexed by id.

    Columns are named "signal: part". With up to 50 numeric features, the parts of a feature signal
    are the features, as normal scores of their ranks. Wider signals are reduced by ridge regression
    to a score for each class, or to one for a numeric target. A label signal has the same columns.

    Only the labels of `split.train` are read, or every label if there is no split. They are
    cross-fitted: no node's row depends on a label of its own fold.

    >>> import wgsrc
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> graph = wgsrc.planted_graph(300, n_features=4)
    >>> split = wgsrc.stratified_split(graph)
    >>> table = wgsrc.signal_table(graph, split)
    >>> boosting = HistGradientBoostingClassifier(max_iter=20)
    >>> boosting = boosting.fit(table.iloc[split.train], graph.codes[split.train])
    >>> bool(boosting.score(table.iloc[split.test], graph.codes[split.test]) > 0.8)
    True
    """
    check_graph(graph)
    split = get_split_or_default(graph, split)
    graph.check_split(split)
    # Stratified folds would depend on each node's own label.
    targets = FoldTargets.fit(graph, split.train, N_LANDMARKS, seed, stratify=False)
    outputs = targets.encoder.classes.tolist() or [graph.label_name]
    signal_set = SignalSet.fit(graph, signals, N_LANDMARKS)
    context = GraphContext.fit(signal_set, targets, split.test, N_LANDMARKS)
    rows = np.arange(graph.n_nodes)

    columns: dict[str, np.ndarray] = {}

    def add_columns(name: str, values: np.ndarray, parts: Iterable[object]) -> None:
        columns.update(zip((f"{name}: {part}" for part in parts), values.T, strict=True))

    for signal in signal_set.signals.values():
        if signal.is_wide:
            continue
        values = signal.get_rows(rows)
        if signal.view and signal.part == "numeric" and values.shape[1] <= MAX_LISTED_COLUMNS:
            add_columns(signal.name, values, np.array(graph.feature_names)[signal.view.columns])
        elif values.shape[1] == 1:
            add_columns(signal.name, values, [signal.part])
        else:
            values -= values.mean(axis=0)
            coef, _ = solve_ridge(values[context.fit_rows], context.fit_rows, targets, PENALTY)
            scores = multiply_by_fold(values, coef, targets.fold_index)
            is_second_view = signal.part == "sparse" and "numeric" in signal_set.views
            add_columns(signal.name + " (sparse)" * is_second_view, scores, outputs)
    for make_learner, *arguments in specify_label_learners(context, SignalSelection(signals), None):
        learner = make_learner(*arguments)
        if learner.fit(context).any():
            add_columns(learner.keys[0][0], learner.transform(context, rows), outputs)
    return pd.DataFrame(columns, graph.ids)

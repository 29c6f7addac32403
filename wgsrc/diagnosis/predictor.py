"""Each node's prediction in a report, and its explanation by the model that made it."""

import warnings
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.diagnosis.ablation import ALL_SIGNALS, count_classes, restrict_groups
from wgsrc.diagnosis.errors import MAX_NODES_FOR_ALL_FOLDS
from wgsrc.diagnosis.folds import Fold
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.graph import Graph
from wgsrc.method.base import MissingClassWarning
from wgsrc.method.extended import explanation
from wgsrc.method.extended.cross_validation import make_fold_model
from wgsrc.method.extended.signals import GROUPS
from wgsrc.split import Split

# Resource limits.
N_REASONS = 3
N_IMPORTANCE_SAMPLES = 500
# The index in `NodePredictor.folds` of the model that is fitted on all labels.
FINAL_FOLD = -1


class NodePredictor:
    """A scored node belongs to the first fold that held it out, any other to the final model."""

    def __init__(self, verdict: Verdict, input_graph: Graph) -> None:
        self.input_graph = input_graph
        unlabelled = np.flatnonzero(~input_graph.is_labelled)
        self.ablation = verdict.ablation
        folds = self.ablation.plan.folds
        # The final model sees every edge, and its inner folds hold out the same groups.
        self.graph = graph = verdict.graph.replace(groups=folds[0].graph.groups)
        self.folds = [*folds, Fold(graph, np.flatnonzero(graph.is_labelled), unlabelled)]
        self.samples = self.ablation.samples.drop_duplicates("node").sort_values("node")
        self.fold_indices = np.full(graph.n_nodes, FINAL_FOLD)
        self.fold_indices[self.samples["node"]] = self.samples["fold"]
        max_models = 1 if graph.n_nodes > MAX_NODES_FOR_ALL_FOLDS else None
        self.get_model = lru_cache(max_models)(self._fit_model)

    def predict_out_of_fold(self) -> pd.DataFrame:
        """The ablation's predictions with all signals, for each scored node."""
        values = self.ablation.predictions[ALL_SIGNALS][self.samples.index]
        scores = self.ablation.compute_decision_scores(ALL_SIGNALS)[self.samples.index]
        rows = self.samples["node"].to_numpy()
        table = self._tabulate(rows, values, scores).drop(columns="margin", errors="ignore")
        table.insert(0, "label", pd.Series(self.graph.labels[rows], table.index).infer_objects())
        return table

    def predict(self, rows: np.ndarray) -> pd.DataFrame:
        """The final model's predictions for `rows`."""
        graph = self.graph
        values = np.zeros((len(rows), max(len(graph.classes), 1)))
        if len(rows) and graph.task == "regression":
            values[:, 0] = self.get_model(FINAL_FOLD).predict(rows=rows)
        elif len(rows):
            is_trained = count_classes(graph, graph.is_labelled) > 0
            values[:, is_trained] = self.get_model(FINAL_FOLD).predict_proba(rows=rows)
        scores = self.ablation.apply_decision_rule(values, self.folds[FINAL_FOLD])
        return self._tabulate(rows, values, scores)

    def explain(self, row: int, prediction: Any, against: Any = None) -> pd.DataFrame:
        """The contributions to one node's `prediction`."""
        model = self.get_model(int(self.fold_indices[row]))
        table = explanation.explain_node(model, row, prediction, against)
        neighbours = self.graph.ids.get_indexer(table["neighbour"])
        return self._unscale_values(table, np.where(neighbours < 0, row, neighbours))

    def compute_reasons(self, table: pd.DataFrame) -> pd.DataFrame:
        """The largest contributions to each `prediction` in `table`, indexed by node id."""
        table = table.assign(row=self.graph.ids.get_indexer(table.index))
        parts = []
        for fold_index, nodes in table.groupby(self.fold_indices[table["row"]]):
            model = self.get_model(fold_index)
            rows, predicted = nodes["row"].to_numpy(), nodes["prediction"].to_numpy()
            reasons = explanation.compute_top_reasons(model, rows, predicted, top=N_REASONS)
            parts.append(self._unscale_values(reasons, reasons["row"].to_numpy()))
        return self._index_by_id(parts, ["signal", "column", "value", "contribution"])

    def explain_errors(self, errors: pd.DataFrame) -> pd.DataFrame:
        """The signals that add most to each error, each with its largest named part."""
        tables = []
        for node_id, label, prediction in errors[["label", "prediction"]].itertuples():
            row = self.graph.ids.get_loc(node_id)
            # A class that the fold never trained on has no score to count against.
            train = self.folds[self.fold_indices[row]].train
            against = label if self.graph.codes[row] in self.graph.codes[train] else None
            sign = -1 if self.graph.task == "regression" and prediction < label else 1
            # The last row is the baseline, which every node has.
            tables.append(self.explain(row, prediction, against)[:-1].assign(row=row, sign=sign))
        columns = ["signal", "column", "value", "neighbour", "contribution"]
        if not tables:
            return self._index_by_id([], columns)
        keys = ["row", "signal"]
        parts = pd.concat(tables, ignore_index=True)
        parts["harm"] = parts["sign"] * parts["contribution"]
        totals = parts.groupby(keys, as_index=False)[["harm", "contribution"]].sum()
        totals = totals[totals["harm"] > 0].sort_values("harm", ascending=False)
        totals = totals.groupby("row").head(N_REASONS)
        is_named = (parts[["column", "neighbour"]] != explanation.OTHERS).all(axis=1)
        named = parts[is_named & (parts["harm"] > 0)].sort_values("harm").groupby(keys).tail(1)
        table = parts[["row"]].drop_duplicates().merge(totals)
        return self._index_by_id(
            [table.merge(named.drop(columns="contribution"), "left", keys)], columns
        )

    def compute_column_importance(self) -> pd.DataFrame:
        """`column_importance` of the last fold's model, on nodes that it held out."""
        fold_index = int(self.samples["fold"].max())
        rows = np.random.default_rng(0).permutation(self.folds[fold_index].test)
        return self.get_model(fold_index).column_importance(rows=rows[:N_IMPORTANCE_SAMPLES])

    def _unscale_values(self, table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """Where the diagnosis rescaled an array, put the user's numbers in the column `value`."""
        features = self.input_graph.features
        columns = pd.Index(self.graph.feature_names).get_indexer(table["column"])
        has_value = table["value"].notna() & (columns >= 0)
        if features is not self.graph.features and has_value.any():
            table.loc[has_value, "value"] = features[rows[has_value], columns[has_value]]
        return table

    def _index_by_id(self, tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
        table = pd.concat(tables or [pd.DataFrame({"row": np.arange(0)})])
        return table.reindex(columns=columns).set_axis(self.graph.ids[table["row"]])

    def _fit_model(self, fold_index: int) -> Any:
        fold = self.folds[fold_index]
        split = Split(fold.train, None, fold.test if len(fold.test) else None)
        model = make_fold_model(fold.graph, self.ablation.seed)
        model.set_params(signals=restrict_groups(GROUPS, fold.reaches_labels))
        with warnings.catch_warnings(action="ignore", category=MissingClassWarning):
            return model.fit(fold.graph, split)

    def _tabulate(self, rows: np.ndarray, values: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
        graph = self.graph
        if graph.task == "regression":
            return pd.DataFrame({"prediction": values[:, 0]}, graph.ids[rows])
        runner_up, best = np.sort(scores, axis=1)[:, -2:].T
        columns = {"prediction": graph.classes[scores.argmax(axis=1)], "margin": best - runner_up}
        for code in np.unique(graph.codes[graph.is_labelled]):
            columns[f"probability_{graph.classes[code]}"] = values[:, code]
        return pd.DataFrame(columns, graph.ids[rows])

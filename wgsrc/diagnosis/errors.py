"""Error analysis of the out-of-fold predictions: by class, and node by node."""

import numpy as np
import pandas as pd

from wgsrc.diagnosis.ablation import ALL_SIGNALS, FEATURES, AblationResult, count_classes
from wgsrc.diagnosis.metrics import encode_decisions
from wgsrc.graph import Graph

# Resource limit: on a larger graph, errors are listed from one fold, so one model explains them.
MAX_NODES_FOR_ALL_FOLDS = 100_000


def compute_class_errors(ablation: AblationResult, graph: Graph) -> pd.DataFrame:
    """A row for each class that has labels. Recall and precision are in percent."""
    if graph.task == "regression":
        return pd.DataFrame()
    samples = ablation.samples
    weights = np.eye(len(graph.classes))[samples["y"]].T * samples["weight"].to_numpy()
    # Weighted confusion matrices, with tied decisions shared as in the metrics.
    confusion, confusion_without_graph = (
        weights @ encode_decisions(ablation.compute_decision_scores(name))
        for name in (ALL_SIGNALS, FEATURES)
    )
    n_correct = pd.Series(confusion.diagonal())
    mistakes = confusion - np.diag(n_correct)
    mistaken_for = graph.classes.astype(object)[mistakes.argmax(axis=1)]
    support = pd.Series(confusion.sum(axis=1))
    columns = {
        "class": graph.classes,
        "labels": count_classes(graph, graph.is_labelled),
        "decides": ablation.is_scored_class | (ablation.scoring == "accuracy"),
        "recall": 100 * n_correct / support,
        "precision": 100 * n_correct / confusion.sum(axis=0),
        "recall_without_graph": 100 * confusion_without_graph.diagonal() / support,
        "mistaken_for": np.where(mistakes.any(axis=1), mistaken_for, None),
    }
    return pd.DataFrame(columns).set_index("class").query("labels > 0")


def rank_errors(ablation: AblationResult, graph: Graph) -> pd.DataFrame:
    """The scored nodes, worst first, alternating between the kinds of error.

    `margin` is the true class's score less the best other one, or minus the absolute residual.
    """
    samples = ablation.samples.drop_duplicates("node")
    if graph.n_nodes > MAX_NODES_FOR_ALL_FOLDS:
        samples = samples[samples["fold"] == samples["fold"].max()]
    scores = ablation.compute_decision_scores(ALL_SIGNALS)[samples.index]
    nodes, y = samples["node"].to_numpy(), samples["y"].to_numpy()
    if graph.task == "regression":
        labels, predictions = y, scores[:, 0]
        margins = -abs(predictions - y)
        kinds = predictions > y
    else:
        decisions = scores.argmax(axis=1)
        labels, predictions = graph.classes[y], graph.classes[decisions]
        is_label = y[:, None] == np.arange(len(graph.classes))
        margins = scores[is_label] - np.where(is_label, 0, scores).max(axis=1)
        kinds = y * len(graph.classes) + decisions
    columns = {"label": labels, "prediction": predictions, "margin": margins}
    table = pd.DataFrame(columns | {"degree": graph.degree[nodes]}, graph.ids[nodes])
    rank_in_kind = pd.Series(margins).groupby(kinds).rank(method="first")
    return table.iloc[np.lexsort([margins, rank_in_kind, margins >= 0])]

"""`probe_predictions`: what a black box draws on, and where it fails."""

from typing import Any

import numpy as np

from wgsrc.diagnosis.atlas import select_rows
from wgsrc.diagnosis.probing.outputs import convert_to_probabilities
from wgsrc.diagnosis.probing.reliance import measure_reliance
from wgsrc.diagnosis.probing.result import Probe
from wgsrc.diagnosis.probing.subgroups import build_node_table
from wgsrc.graph import Graph
from wgsrc.method.base import NodeClassifier, check_graph
from wgsrc.method.extended.estimator import ExtendedWGSRC
from wgsrc.split import Split


def probe_predictions(
    graph: Graph,
    split: Split,
    predictions: Any,
    *,
    white_box: NodeClassifier | None = None,
    seed: int = 0,
) -> Probe:
    """Say what any model draws on and where it fails, from its outputs alone.

    Each kind of signal (own features, smoothing, high-pass, links, degree and nearby labels) gets
    a surrogate model that predicts the model's outputs on held-out nodes. That reads no label but
    the training nodes'. The model is then scored beside a white box, on groups of test nodes.

    Parameters
    ----------
    graph, split
        What the model was trained on. The test nodes need labels. Validation nodes are optional.
    predictions : array, list, tensor, Series, DataFrame or dict
        A label for each node, or a row of probabilities or logits with a column for each of
        `graph.classes`. Non-negative rows are divided by their sum if all values are at most 1, all
        are whole numbers, or all rows have the same sum. Any other rows are logits.
        With two classes, the second one's probability will do. An array covers all nodes, or the
        test nodes in the order of `split.test`. A Series, DataFrame or dict is matched by id, and
        columns by class. Probabilities for all nodes give the sharpest answer.
    white_box : fitted `ExtendedWGSRC` or `WGSRC`, optional
        The default is an `ExtendedWGSRC` that learns from the training labels. Pass a fitted one
        to save time when you probe several models.
    seed : int
        Draws the bootstrap resamples and, on a large graph, the 1,000 nodes that are probed.

    Examples
    --------
    >>> import wgsrc
    >>> from sklearn.linear_model import LogisticRegression
    >>> graph = wgsrc.load("generated-homophilous")
    >>> split = wgsrc.paper_split(graph)
    >>> model = LogisticRegression().fit(graph.features[split.train], graph.labels[split.train])
    >>> probe = wgsrc.probe_predictions(graph, split, model.predict_proba(graph.features))
    >>> probe.draws_on
    'own features'
    """
    check_graph(graph)
    if graph.task != "classification":
        raise ValueError(f"Probing is for classification, and the graph's task is {graph.task}.")
    graph.check_split(split)
    if not graph.has_features and not graph.n_edges:
        raise ValueError("The graph has neither features nor edges for a model to draw on.")
    scored = split.test[graph.is_labelled[split.test]]
    if not len(scored):
        raise ValueError("Probing needs test nodes with labels, and this split has none.")
    if white_box is not None:
        _check_white_box(white_box, graph, scored)
    probabilities = convert_to_probabilities(graph, split, predictions)
    reliance = measure_reliance(graph, split.train, probabilities, seed)
    if white_box is None:
        # Either way it learns from the training labels alone.
        white_box = ExtendedWGSRC(refit=not len(split.val), random_state=seed).fit(graph, split)
    nodes = build_node_table(graph, scored, probabilities, white_box)
    return Probe(*reliance, nodes)


def _check_white_box(white_box: NodeClassifier, graph: Graph, scored: np.ndarray) -> None:
    fitted_nodes = np.r_[select_rows(white_box, "train"), select_rows(white_box, "val")]
    other = white_box.graph_
    if not other.ids.equals(graph.ids) or list(graph.labels[scored]) != list(other.labels[scored]):
        raise ValueError("The white box was fitted on a graph with other nodes or test labels.")
    if np.isin(scored, fitted_nodes).any():
        raise ValueError("The white box has seen labels of test nodes: fit it on this split.")

"""The field guide's models: each is fitted on a split, and predicts its test nodes."""

import warnings
from itertools import product

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from wgsrc.diagnosis.metrics import balance_probabilities
from wgsrc.diagnosis.recommendation import NETWORKS
from wgsrc.diagnosis.verdict import prepare_graph
from wgsrc.graph import Graph
from wgsrc.method.base import MissingClassWarning
from wgsrc.method.estimator import WGSRC
from wgsrc.method.extended.table import signal_table
from wgsrc.split import Split
from wgsrc.studies.baselines import GNN

# Not tuned: the paper's weight decay, and ten times it.
WEIGHT_DECAYS = (5e-4, 5e-3)
# Resource limits, since the survey fits every model on every graph.
MAX_EPOCHS = 200
N_EPOCHS_NO_CHANGE = 30
MAX_WGSRC_NODES = 2000


def predict_with_models(graph: Graph, split: Split) -> dict[str, np.ndarray]:
    """Each model's test predictions. Without features, the MLP and WG-SRC are left out."""
    prepared = prepare_graph(graph, None)
    # Classes too small to be scored are left out of training on purpose.
    with warnings.catch_warnings(action="ignore", category=MissingClassWarning):
        predictions = {"boosting": predict_with_boosting(prepared, split)}
        if graph.has_features:
            predictions["wgsrc"] = predict_with_wgsrc(prepared, split)
        else:
            # The networks get one-hot degree bins, two for each doubling of the degree.
            degree_bin = np.round(2 * np.log2(1 + graph.degree)).astype(int)
            prepared = graph.replace(features=np.eye(degree_bin.max() + 1)[degree_bin])
        for kind in NETWORKS:
            if graph.has_features or kind != "mlp":
                predictions[kind] = predict_with_network(prepared, split, kind)
    return predictions


def predict_with_network(graph: Graph, split: Split, kind: str) -> np.ndarray:
    """The best on validation of two weight decays and, on a directed graph, both directions."""
    directions = [False, True] if graph.directed and kind != "mlp" else [False]
    candidates = [
        GNN(
            kind,
            weight_decay=decay,
            directed=directed,
            max_epochs=MAX_EPOCHS,
            patience=N_EPOCHS_NO_CHANGE,
            scale_rows=False,
            class_weight="balanced",
        ).fit(graph, split)
        for directed, decay in product(directions, WEIGHT_DECAYS)
    ]
    return max(candidates, key=lambda network: network.best_score_).predict("test")


def predict_with_boosting(graph: Graph, split: Split) -> np.ndarray:
    """Gradient boosting on `signal_table`. With no search, it learns from validation nodes too."""
    labelled_rows = np.concatenate([split.train, split.val])
    table = signal_table(graph, Split(labelled_rows, None, split.test))
    trees = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=60,
        max_leaf_nodes=15,
        max_bins=31,
        l2_regularization=1.0,
        class_weight="balanced",
        early_stopping=False,
    )
    trees.fit(table.iloc[labelled_rows], graph.codes[labelled_rows])
    return graph.classes[trees.predict(table.iloc[split.test])]


def predict_with_wgsrc(graph: Graph, split: Split) -> np.ndarray:
    """WG-SRC on the reduced grid, with its decisions adjusted to a uniform class prior."""
    rng = np.random.default_rng(0)
    train = np.sort(rng.permutation(split.train)[:MAX_WGSRC_NODES])
    val = np.sort(rng.permutation(split.val)[: MAX_WGSRC_NODES // 2])
    model = WGSRC("reduced").fit(graph, Split(train, val, split.test))
    _, counts = np.unique(graph.codes[train], return_counts=True)
    scores = balance_probabilities(model.predict_proba("test"), counts, counts > 0)
    return model.classes_[scores.argmax(axis=1)]

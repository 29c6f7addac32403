"""One fit and its scores: the unit of work that is cached and sent to workers."""

import time
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from wgsrc.diagnosis.atlas import fingerprint
from wgsrc.graph import Graph
from wgsrc.method.base import MissingClassWarning, select_labelled
from wgsrc.method.dictionary import Dictionary
from wgsrc.method.estimator import WGSRC
from wgsrc.split import Split

# The last dictionary that this process built, so that repeats propagate only once.
shared_dictionary: dict[tuple, Dictionary] = {}


def run_trial(graph: Graph, model: Any, split: Split, with_fingerprint: bool) -> dict[str, Any]:
    """Fit a copy of the model and score it on the labelled test nodes."""
    test = select_labelled(graph, split.test)
    model = clone(model)
    model.import_libraries()

    start = time.process_time()
    # A worker's warning would not reach the caller, so `run_repeats` gives this one itself.
    with warnings.catch_warnings(action="ignore", category=MissingClassWarning):
        if isinstance(model, WGSRC):
            _fit_with_shared_dictionary(model, graph, split)
        else:
            model.fit(graph, split)
    scores = model.decision_function(rows=test)
    seconds = time.process_time() - start

    y_true = graph.classes[graph.codes[test]]
    is_correct = model.classes_[scores.argmax(axis=1)] == y_true
    result = {"val_accuracy": model.best_score_, "test_accuracy": is_correct.mean()}
    result["majority_accuracy"] = np.bincount(graph.codes[test]).max() / len(test)
    if len(model.classes_) == 2 and len(np.unique(y_true)) == 2:
        result["test_auc"] = roc_auc_score(y_true == model.classes_[1], scores[:, 1] - scores[:, 0])
    result["n_train"] = len(split.train) + len(split.val) * getattr(model, "refit", False)
    result["n_test"] = len(test)
    result["cpu_seconds"] = seconds
    if isinstance(model, WGSRC):
        result.update(model.best_params_)
    if with_fingerprint:
        result.update(fingerprint(model))
    result["correct"] = is_correct
    return result


def _fit_with_shared_dictionary(model: WGSRC, graph: Graph, split: Split) -> None:
    dictionary = model._build_dictionary(graph)
    key = (graph.digest, *dictionary.blocks)
    if key not in shared_dictionary:
        shared_dictionary.clear()
    dictionary = shared_dictionary.setdefault(key, dictionary)
    # A worker gets a new copy of the graph with each task. The dictionary holds its own.
    model.fit(dictionary.graph, split, dictionary=dictionary)

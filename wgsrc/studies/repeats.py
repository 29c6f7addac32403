"""Models by graphs by repeats, as one tidy frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from wgsrc.datasets.split_rules import paper_split
from wgsrc.graph import Graph
from wgsrc.method.base import warn_of_missing_classes
from wgsrc.runtime.tasks import run_tasks
from wgsrc.split import Split
from wgsrc.studies.trial import run_trial, shared_dictionary

Models = Mapping[str, Any]


def run_repeats(
    graphs: Graph | Iterable[Graph],
    models: Models | Callable[[Graph], Models],
    n_repeats: int = 10,
    *,
    splitter: Callable[..., Split] = paper_split,
    fingerprints: bool = False,
    by_node: bool = False,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Fit every model on the same splits of every graph: a row per run.

    `val_accuracy` is each model's `best_score_`. `n_train` counts the labels that it was fitted on,
    which include the validation nodes' under `refit=True`. `majority_accuracy` is the
    fraction of the test nodes in their largest class. `results_table` summarises the runs.

    Parameters
    ----------
    models : mapping from names to estimators, or a function from a graph to one
        A list instead of an estimator gives each repeat its own. An integer `random_state`
        has the repeat's number added to it. `GNN` runs a PyG module of your own.
    splitter : function of a graph and a repeat's number
        If it has a `seed`, as `stratified_split` does, the number is passed as that.
    fingerprints : bool
        Add each run's fingerprint over its test nodes.
    by_node : bool
        Add `correct`, an array that says which test nodes were predicted correctly.
    n_jobs : int
        Workers, on joblib's current backend. The results do not depend on it.

    Examples
    --------
    >>> import wgsrc
    >>> from wgsrc.studies.repeats import run_repeats
    >>> graph = wgsrc.load("generated-homophilous")
    >>> runs = run_repeats(graph, {"two blocks": wgsrc.WGSRC(blocks=["X", "RX"])}, 2, n_jobs=1)
    >>> runs[["model", "repeat", "n_test"]].values.tolist()
    [['two blocks', 0, 450], ['two blocks', 1, 450]]
    """
    graphs = [graphs] if isinstance(graphs, Graph) else list(graphs)
    check_distinct_names(graphs)

    run_keys = []
    tasks = []
    for graph in graphs:
        if graph.task != "classification":
            raise ValueError(f"run_repeats scores classes, but {graph.name} has a numeric target.")
        graph.digest  # noqa: B018  (hash once, before the graph is copied to workers)
        splits = [_draw_valid_split(splitter, graph, repeat) for repeat in range(n_repeats)]
        named_models = models(graph) if callable(models) else models
        for name, model in named_models.items():
            for repeat, split in enumerate(splits):
                run_keys.append({"dataset": graph.name, "model": name, "repeat": repeat})
                tasks.append((graph, _clone_for_repeat(model, repeat), split, fingerprints))
    if not tasks:
        raise ValueError("There is nothing to run: give at least one graph, model and repeat.")

    try:
        results = run_tasks(run_trial, tasks, n_jobs=n_jobs, description="Runs")
    finally:
        shared_dictionary.clear()
    runs = pd.DataFrame(run_keys).join(pd.DataFrame(results))
    return runs if by_node else runs.drop(columns="correct")


def check_distinct_names(graphs: Sequence[Graph]) -> None:
    """Raise a ValueError if two graphs would share rows in a table of results."""
    if len({graph.name for graph in graphs}) < len(graphs):
        raise ValueError("The graphs need distinct names: use graph.replace(name=...).")


def _draw_valid_split(splitter: Callable[..., Split], graph: Graph, repeat: int) -> Split:
    if "seed" in signature(splitter).parameters:
        split = splitter(graph, seed=repeat)
    else:
        split = splitter(graph, repeat)
    graph.check_split(split)
    warn_of_missing_classes(graph, split, np.unique(graph.codes[split.train]))
    return split


def _clone_for_repeat(model: Any, repeat: int) -> Any:
    model = clone(model[repeat] if isinstance(model, list) else model)
    seed = model.get_params().get("random_state")
    if isinstance(seed, Integral):
        model.set_params(random_state=int(seed) + repeat)
    return model

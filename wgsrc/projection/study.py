"""`run`: one arm of the study over many seeds."""

from collections.abc import Iterable
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_scalar

from wgsrc import projection
from wgsrc.projection.datasets import load
from wgsrc.projection.features import project
from wgsrc.projection.graphs import GraphSet
from wgsrc.projection.protocol import get_default_learning_rate, get_study_condition
from wgsrc.runtime.messages import check_choice, require_modules
from wgsrc.runtime.tasks import run_tasks

BASELINES = ("summed-features", "node-count")
ARMS = ("mlp", "residual", *BASELINES)


def run(
    dataset: Any,
    arm: str = "mlp",
    dim: int | None = 7,
    seeds: Iterable[int] = range(30),
    epochs: int = 10,
    *,
    method: str = "gaussian",
    learning_rate: float | None = None,
    n_graphs: int | None = None,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Train and test one arm for each seed. Arms with the same seed share split and features.

    Parameters
    ----------
    dataset : str, PyG data set or GraphSet
        Anything that `load` takes, with any number of classes.
    arm : {"mlp", "residual", "summed-features", "node-count"}
        The study's two networks, or logistic regression on a graph's total features or size.
    dim, method
        How `project` maps the node features. PCA is fitted on the training graphs' nodes.
    seeds : iterable of int
        Each draws a split, a projection, initial weights and an order of graphs.
    epochs : int
        Passes of Adam over the training graphs, one graph a step. The last model is tested.
    learning_rate : float, optional
        The default is the study's 0.01 on MUTAG, NCI1 and PROTEINS, which are recognised by a
        checksum. That rate can kill most of an MLP's units, so any other graphs get 0.001.
    n_graphs : int, optional
        Use only this many graphs, drawn anew for each seed.
    n_jobs : int
        Seeds run in parallel through joblib; -1 uses all cores.

    Returns
    -------
    DataFrame
        A row per seed: `seed`, `test_accuracy`, `final_train_loss` (the last epoch's mean),
        `dead_units` (of the last ReLU's 32, those that are active on no training node) and
        `classes_predicted` (how many distinct classes the test graphs get). The arguments
        follow, and `study_condition`: "NCI1-7d" or "MUTAG-37d" for the two experiments that the
        study's hypotheses are about, and otherwise "none". `compare` takes these frames.

    Examples
    --------
    >>> from wgsrc import projection
    >>> runs = projection.run("generated", arm="residual", dim=7, seeds=range(2), n_jobs=1)
    >>> runs.seed.tolist(), bool(runs.test_accuracy.min() > 0.5)
    ([0, 1], True)
    """
    check_choice(arm, "arm", ARMS)
    check_scalar(epochs, "epochs", Integral, min_val=1)
    seeds = list(seeds) if isinstance(seeds, Iterable) else []
    if not seeds or not all(isinstance(seed, Integral) and seed >= 0 for seed in seeds):
        raise ValueError("seeds must list one or more integers from 0 up, such as range(30).")
    if arm not in BASELINES:
        require_modules("studies", "numba", "torch")
    graphs = load(dataset)
    if learning_rate is None:
        learning_rate = get_default_learning_rate(graphs)
    config = SimpleNamespace(
        arm=arm,
        dim=dim,
        method=method,
        epochs=epochs,
        learning_rate=learning_rate,
        n_graphs=n_graphs,
    )
    tasks = [(graphs, config, int(seed)) for seed in seeds]
    rows = run_tasks(_run_seed, tasks, n_jobs=n_jobs, description=f"{graphs.name}, {arm}")
    condition = get_study_condition(graphs, dim, method, n_graphs)
    return pd.DataFrame(rows).assign(dataset=graphs.name, **vars(config), study_condition=condition)


def _run_seed(graphs: GraphSet, config: SimpleNamespace, seed: int) -> dict[str, float]:
    """Split, project, train and test: the measurements in one row of `run`."""
    train, test = graphs.split(seed, config.n_graphs)
    kind_counts = graphs.counts[train].sum(axis=0).astype(int)
    training_rows = np.repeat(np.arange(len(kind_counts)), kind_counts)
    features = project(graphs.features, config.dim, config.method, seed, training_rows)
    if config.arm in BASELINES:
        inputs = graphs.sizes[:, None] if config.arm == "node-count" else graphs.counts @ features
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        regression.fit(inputs[train], graphs.codes[train])
        predicted = regression.predict(inputs[test])
        loss = log_loss(graphs.codes[train], regression.predict_proba(inputs[train]))
        n_dead_units = np.nan
    else:
        # These names load PyTorch on first use, so the regressions run without it.
        model = projection.make_arm(config.arm, features.shape[1], len(graphs.classes), seed)
        rng = np.random.default_rng(seed)
        order = np.concatenate([rng.permutation(train) for _ in range(config.epochs)])
        losses = projection.train(model, graphs, order, config.learning_rate, features)
        loss = losses[-len(train) :].mean()
        logits, activation_counts = projection.evaluate(model, graphs, features)
        predicted = logits[test].argmax(axis=1)
        n_dead_units = (activation_counts[train].sum(axis=0) == 0).sum()
    return {
        "seed": seed,
        "test_accuracy": (predicted == graphs.codes[test]).mean(),
        "final_train_loss": loss,
        "dead_units": n_dead_units,
        "classes_predicted": len(np.unique(predicted)),
    }

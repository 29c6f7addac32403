"""The field guide's measurements: each graph diagnosed, and seven models scored on its folds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score

from wgsrc.datasets.benchmarks import BENCHMARKS
from wgsrc.diagnosis.ablation import ALL_SIGNALS
from wgsrc.diagnosis.field_guide import describe_graph, summarise_ablation
from wgsrc.diagnosis.folds import N_SPLITS
from wgsrc.diagnosis.null import estimate_fingerprint
from wgsrc.diagnosis.recommendation import NETWORKS
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.graph import Graph
from wgsrc.model_selection import assign_folds
from wgsrc.runtime.tasks import run_tasks
from wgsrc.split import Split
from wgsrc.studies.guide_models import (
    predict_with_models,
)
from wgsrc.studies.repeats import check_distinct_names

MODELS = [*NETWORKS, "boosting", "wgsrc", "extended"]
# A convention: one fifth of each training set validates.
N_INNER_SPLITS = 5
# Resource limit: two repeats of the cross-validation.
MAX_FOLDS = 2 * N_SPLITS


class Survey(NamedTuple):
    """`table` is the field guide without its `recommended` column.

    `by_fold` has a row for each graph and fold on which the models were trained: their scores on
    that fold, and the ablation's gains in a diagnosis that never saw the fold's labels.
    """

    table: pd.DataFrame
    by_fold: pd.DataFrame


def survey(
    graphs: Sequence[Graph], *, n_predictions: int = 2500, n_jobs: int | None = -1
) -> Survey:
    """Measure these graphs as the field guide does. It needs the "studies" extra.

    The models are trained on one fold after another, until they have made `n_predictions` or no
    fold is left. A graph from outside the catalogue is a family of its own.

    >>> import wgsrc
    >>> from wgsrc.studies.survey import survey
    >>> table, _ = survey([wgsrc.planted_graph(90)], n_predictions=30, n_jobs=1)
    >>> bool(table["gcn"].item() > table["chance"].item())
    True
    """
    check_distinct_names(graphs)
    tasks = [(graph.replace(splits=()), n_predictions) for graph in graphs]
    diagnoses = run_tasks(_diagnose_graph, tasks, n_jobs=n_jobs, description="Diagnoses")
    folds = [fold for _, graph_folds in diagnoses for fold in graph_folds]
    scores = run_tasks(_score_fold, folds, n_jobs=n_jobs, description="Models")
    by_fold = pd.DataFrame(scores).set_index("graph")

    table = pd.DataFrame([row for row, _ in diagnoses]).rename_axis("graph")
    families = [
        BENCHMARKS[graph.name].family
        if graph.split_rule and graph.name in BENCHMARKS
        else graph.name
        for graph in graphs
    ]
    table.insert(0, "family", families)
    table = table.join(by_fold[MODELS].groupby("graph").mean())
    table["best_network"] = table[list(NETWORKS)].idxmax(axis=1)
    return Survey(table, by_fold)


def describe_graphs(
    graphs: Sequence[Graph], seed: int = 0, *, n_jobs: int | None = -1
) -> pd.DataFrame:
    """Each graph's `report.description`, in less time: its null reference has a single draw."""
    tasks = [(graph.replace(splits=()), seed) for graph in graphs]
    return pd.DataFrame(
        run_tasks(_describe_with_one_draw, tasks, n_jobs=n_jobs, description="Descriptions")
    )


def _describe_with_one_draw(graph: Graph, seed: int) -> pd.Series:
    return _describe_verdict(Verdict(graph, seed=seed), n_draws=1)


def _describe_verdict(verdict: Verdict, n_draws: int | None = None) -> pd.Series:
    fingerprint = pd.DataFrame()
    if verdict.graph.has_features:
        _, fingerprint = estimate_fingerprint(verdict.graph, verdict.seed, n_draws)
    return describe_graph(verdict, fingerprint)


def _diagnose_graph(graph: Graph, n_predictions: int) -> tuple[pd.Series, list[tuple]]:
    """The graph's row of the field guide, and the arguments of `_score_fold` for each fold."""
    verdict = Verdict(graph)
    ablation = verdict.ablation
    decisions = ablation.compute_decision_scores(ALL_SIGNALS).argmax(axis=1)
    samples = ablation.samples.assign(extended=graph.classes[decisions])
    samples["weight"] *= ablation.is_scored_class[samples["y"]]
    folds = []
    for index, fold in enumerate(ablation.plan.folds[:MAX_FOLDS]):
        if (samples["fold"] < index).sum() >= n_predictions:
            break
        # The scored classes, with a stratified validation set. Duplicates stay on one side.
        codes = verdict.graph.codes
        rows = fold.train[ablation.is_scored_class[codes[fold.train]]]
        groups = verdict.duplicate_ids[rows]
        inner_folds = assign_folds(codes[rows], groups, N_INNER_SPLITS, np.random.default_rng(0))
        split = Split(rows[inner_folds > 0], rows[inner_folds == 0], fold.test)
        folds.append((graph, split, samples[samples["fold"] == index]))
    return _describe_verdict(verdict), folds


def _score_fold(graph: Graph, split: Split, samples: pd.DataFrame) -> dict[str, Any]:
    """A row of `by_fold`. `samples` holds the ablation's rows for the test nodes of `split`."""
    nested = summarise_ablation(Verdict(graph.without_labels(split.test)))
    row = {"graph": graph.name, **dict.fromkeys(MODELS, np.nan), **nested}
    predictions = predict_with_models(graph, split) | {"extended": samples["extended"]}
    y = samples["y"]
    scored_classes = np.unique(y[samples["weight"] > 0])
    for model, labels in predictions.items():
        y_pred = pd.Index(graph.classes).get_indexer(labels)
        row[model] = 100 * recall_score(
            y, y_pred, labels=scored_classes, average="macro", sample_weight=samples["weight"]
        )
    return row

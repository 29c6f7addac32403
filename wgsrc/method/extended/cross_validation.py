"""Several selections of signals, each fitted and evaluated on the same folds."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from wgsrc.graph import Graph
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.ensemble import predict_scores
from wgsrc.method.extended.estimator import ExtendedWGSRC
from wgsrc.method.extended.learner_selection import SignalSelection as SignalSelection
from wgsrc.method.extended.regressor import ExtendedWGSRCRegressor
from wgsrc.method.extended.signal_set import SignalSet
from wgsrc.method.extended.stacking import fit_ensembles
from wgsrc.method.extended.targets import FoldTargets
from wgsrc.split import Split

# Resource limit: a diagnosis fits many models, so each is smaller than the default.
N_LANDMARKS = 128


def predict_folds[Key: Hashable](
    graph: Graph, folds: Sequence[Split], selections: Mapping[Key, SignalSelection], seed: int = 0
) -> dict[Key, list[np.ndarray]]:
    """For each selection and fold, the predictions for `fold.test`.

    They are probabilities with a column for each of `graph.classes`, or one column of values.
    """
    groups = {group for each in selections.values() for group in each.groups}
    signal_set = SignalSet.fit(graph, groups, N_LANDMARKS)
    results: dict[Key, list[np.ndarray]] = {key: [] for key in selections}
    for fold in folds:
        targets = FoldTargets.fit(graph, fold.train, N_LANDMARKS, seed)
        context = GraphContext.fit(signal_set, targets, fold.test, N_LANDMARKS)
        ensembles = fit_ensembles(context, list(selections.values()), N_LANDMARKS, fisher=False)
        for key, scores in zip(
            selections, predict_scores(ensembles, context, fold.test), strict=True
        ):
            results[key].append(targets.encoder.inverse_transform(scores, graph))
    return results


def make_fold_model(graph: Graph, seed: int) -> ExtendedWGSRC | ExtendedWGSRCRegressor:
    """The estimator behind `predict_folds`, unfitted. A classifier weighs its classes equally."""
    if graph.task == "regression":
        return ExtendedWGSRCRegressor(fisher=False, n_landmarks=N_LANDMARKS, random_state=seed)
    return ExtendedWGSRC(
        fisher=False, class_prior="uniform", n_landmarks=N_LANDMARKS, random_state=seed
    )

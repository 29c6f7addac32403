"""The metrics against scikit-learn, and their influence values and intervals against simulation."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from wgsrc.diagnosis.effects import VARIANCE_INFLATION, ClusterJackknife
from wgsrc.diagnosis.metrics import METRICS, RANKING_METRICS


def simulate_scores(scoring, y, signal, rng):
    if scoring == "r2":
        return ((signal * y + rng.normal(size=len(y))) * signal / (signal**2 + 1))[:, None]
    logits = np.reshape(signal, (-1, 1)) * np.eye(y.max() + 1)[y]
    return softmax(logits + rng.normal(size=logits.shape), axis=1)


def get_metric(scoring, n_classes=2):
    classes = [1] if n_classes == 2 else range(n_classes)
    metric = METRICS[scoring]
    return partial(metric, classes=classes) if scoring in RANKING_METRICS else metric


def simulate_target(scoring, size, rng, class_prior=(0.8, 0.2)):
    if scoring == "r2":
        return rng.normal(size=size)
    return rng.choice(len(class_prior), size, p=class_prior)


@pytest.mark.parametrize("class_prior", [(0.8, 0.2), (0.5, 0.3, 0.2)])
@pytest.mark.parametrize("scoring", METRICS)
def test_value_is_scikit_learns_and_influence_is_its_derivative(scoring, class_prior):
    rng = np.random.default_rng(0)
    y = simulate_target(scoring, 200, rng, class_prior)
    scores = simulate_scores(scoring, y, 1.0, rng)
    arguments = (y, scores[:, 0] if scoring == "r2" else scores.argmax(axis=1))
    if scoring in ("roc_auc", "average_precision"):
        scores = scores.round(1)  # Ties.
        is_binary = len(class_prior) == 2
        arguments = (y, scores[:, 1]) if is_binary else (np.eye(3)[y], scores)
    reference = getattr(metrics, f"{scoring}_score")
    weights = rng.uniform(0.5, 2, 200)

    value, influence = get_metric(scoring, len(class_prior))(y, scores, weights)
    assert value == pytest.approx(reference(*arguments, sample_weight=weights))
    direction = rng.normal(size=200)
    perturbed = reference(*arguments, sample_weight=weights * np.exp(1e-6 * direction))
    assert influence @ direction == pytest.approx((perturbed - value) / 1e-6, rel=1e-3)


@pytest.mark.parametrize(("n_clusters", "spread"), [(400, 0), (40, 1), (5, 1)])
@pytest.mark.parametrize("scoring", METRICS)
def test_interval_covers_the_mean_gain_with_clustered_errors(
    monkeypatch, scoring, n_clusters, spread
):
    # No model is fitted here, so the samples of different clusters are independent.
    monkeypatch.setattr("wgsrc.diagnosis.effects.VARIANCE_INFLATION", VARIANCE_INFLATION / 2)
    rng = np.random.default_rng(0)
    effects = []
    for _ in range(60):
        y = simulate_target(scoring, 400, rng)
        clusters = rng.integers(n_clusters, size=400)
        signal = 1.5 + rng.uniform(-spread, spread, n_clusters)[clusters]
        estimates = [
            get_metric(scoring)(y, simulate_scores(scoring, y, strength, rng), np.ones(400))
            for strength in (signal, 0.8)
        ]
        strata = 0 if scoring in ("r2", "accuracy") else y
        columns = {"node": range(400), "cluster": clusters, "weight": 1.0, "stratum": strata}
        effects.append(ClusterJackknife(pd.DataFrame(columns)).compare(*estimates))
    gains, lows, highs = np.transpose(effects)
    assert np.mean((lows < gains.mean()) & (gains.mean() < highs)) >= 0.88
    assert np.mean(highs - lows) < 8 * gains.std()

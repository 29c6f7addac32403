import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from test_regressor import make_price_graph

import wgsrc

X = np.arange(600)[:, None]


@pytest.mark.parametrize("model", [wgsrc.ExtendedWGSRC(), wgsrc.WGSRC("reduced")], ids=repr)
def test_cross_validation_on_noise_is_at_chance(model):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    graph = wgsrc.Graph(rng.normal(size=(600, 20)), rng.integers(600, size=(3000, 2)), labels)
    estimator = wgsrc.make_sklearn_estimator(model, graph)
    assert abs(cross_val_score(estimator, X, labels, cv=3, scoring="roc_auc").mean() - 0.5) < 0.07


def test_only_the_labels_passed_to_fit_are_read():
    graph = wgsrc.planted_graph(600)
    y = np.array([-1, 5, 7])[graph.codes]
    graphs = (graph, graph.replace(labels=np.arange(600) % 2))
    estimators = [wgsrc.make_sklearn_estimator(wgsrc.ExtendedWGSRC(), each) for each in graphs]
    first, second = (
        cross_val_predict(each, X, y, cv=2, method="predict_proba") for each in estimators
    )
    np.testing.assert_array_equal(first, second)
    assert estimators[0].fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_grid_search_selects_the_informative_signals():
    graph = wgsrc.planted_graph(600, feature_signal=0)
    estimator = wgsrc.make_sklearn_estimator(wgsrc.ExtendedWGSRC(), graph)
    grid = {"model__signals": [["features"], ["labels"]]}
    search = GridSearchCV(estimator, grid, cv=2, scoring="neg_log_loss").fit(X, graph.labels)
    assert is_classifier(estimator)
    assert search.best_params_ == {"model__signals": ["labels"]}


def test_regressor_is_scored_by_r2():
    graph = make_price_graph(600)
    estimator = wgsrc.make_sklearn_estimator(wgsrc.ExtendedWGSRCRegressor(), graph)
    folds = KFold(3, shuffle=True, random_state=0)
    assert is_regressor(estimator)
    assert cross_val_score(estimator, X, graph.labels, cv=folds).min() > 0.9


def test_feature_matrix_is_refused_as_x():
    graph = wgsrc.planted_graph(60)
    estimator = wgsrc.make_sklearn_estimator(wgsrc.ExtendedWGSRC(), graph)
    with pytest.raises(ValueError, match="one column of row indices"):
        estimator.fit(graph.features, graph.labels)

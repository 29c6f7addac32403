"""The stacked model's solvers and learners, against scikit-learn and the plain equations."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

import wgsrc
from wgsrc.method.extended import matrix_scaling, meta_learner, solvers
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.ensemble import StackedEnsemble
from wgsrc.method.extended.kernel_ridge import NystroemRidge
from wgsrc.method.extended.label_spreading import (
    SEED_WEIGHT,
    LabelSpreading,
    estimate_correlations,
    solve_by_momentum,
)
from wgsrc.method.extended.signal_set import SignalSet
from wgsrc.method.extended.signals import GROUPS, OWN
from wgsrc.method.extended.targets import FoldTargets


def make_context(graph, n_labels):
    targets = FoldTargets.fit(graph, np.arange(n_labels), 1000, 0)
    return GraphContext.fit(SignalSet.fit(graph, GROUPS, 1000), targets, np.arange(0), 1000)


def test_solve_ridge_matches_sklearn_without_each_fold():
    graph = wgsrc.planted_graph(120, n_features=6)
    targets = FoldTargets.fit(graph, np.arange(graph.n_nodes), 1000, 0)
    rows = targets.train_indices
    inputs = graph.features[rows].astype(np.float32)
    coef, _ = solvers.solve_ridge(inputs, rows, targets, penalty=0.5)
    for fold in range(targets.n_folds + 1):
        mask = targets.fold_index[rows] != fold
        expected = Ridge(0.5 * inputs.var(axis=0).sum())
        expected.fit(inputs[mask], targets.get_values(rows[mask]))
        np.testing.assert_allclose(coef[:, fold], expected.coef_.T, atol=1e-5)


def test_sparse_solver_generalises_as_well_as_exact_ridge():
    graph = wgsrc.planted_graph(1200, n_features=400, feature_signal=6)
    words = sparse.csr_array(graph.features > 2.0, dtype=np.float32)
    words /= np.float32(np.sqrt(words.nnz / 1200))
    targets = FoldTargets.fit(graph, np.arange(800), 1000, 0)
    rows = targets.train_indices
    coef = solvers.solve_sparse_ridge(words[rows], rows, targets, None)[:, -1]
    exact = Ridge(800 / solvers.FULL_PENALTY_LABELS).fit(words[rows], targets.get_values(rows))
    errors = [
        np.var(words[800:] @ weights - np.eye(3)[graph.codes[800:]], axis=0).sum()
        for weights in (coef, exact.coef_.T)
    ]
    assert errors[0] < 1.02 * errors[1] < 0.6


def test_nystroem_ridge_with_all_landmarks_matches_kernel_ridge(monkeypatch):
    monkeypatch.setattr(solvers, "PENALTIES", np.array([2.0], np.float32))
    context = make_context(wgsrc.planted_graph(150, n_features=8), 100)
    signal = context.signal_set.signals[OWN, "numeric"]
    learner = NystroemRidge([signal], 100)
    learner.fit(context)

    features = signal.values.astype(float)
    kernel = rbf_kernel(features, features[:100], 0.5 / features.var(axis=0).sum())
    kernel = KernelCenterer().fit(kernel[:100]).transform(kernel)
    exact = KernelRidge(2 * kernel[:100].trace() / 100, kernel="precomputed")
    values = context.targets.get_values(np.arange(100))
    expected = exact.fit(kernel[:100], values - values.mean(axis=0)).predict(kernel[100:])
    np.testing.assert_allclose(learner.predict(context, np.arange(100, 150)), expected, atol=5e-3)


def test_label_spreading_converges_to_the_harmonic_solution():
    graph = wgsrc.planted_graph(200, mean_degree=4)
    context = make_context(graph, 120)
    correlations = estimate_correlations(context.signal_set.edge_types, context)
    learner = LabelSpreading(correlations, StackedEnsemble((), context), residuals=False)
    learner.fit(context)

    learner.n_hops = 200
    [(_, correlation)] = correlations
    assert correlation == pytest.approx(0.7, abs=0.15)
    adjacency = graph.adjacency.toarray()
    laplacian = np.diag(graph.degree + SEED_WEIGHT * (1 - correlation) ** 2) - adjacency
    centred = np.eye(3)[graph.codes[:120]] - context.targets.means[-1]
    expected = np.linalg.solve(laplacian[120:, 120:], adjacency[120:, :120] @ centred)
    spread = learner.spread(context)[120:]
    np.testing.assert_allclose(spread, expected, atol=2e-3)


def test_momentum_reaches_as_far_as_the_plain_iteration():
    operator = sparse.diags_array([0.5, 0.5], offsets=[-1, 1], shape=(60, 60))
    is_free = np.ones((60, 1))
    right_side = np.sin(np.linspace(0, np.pi, 60))[:, None]
    expected = np.zeros((60, 1))
    for _ in range(32):
        expected = operator @ expected + right_side
    solution = solve_by_momentum(operator, right_side, is_free, n_hops=32)
    assert solution.sum() == pytest.approx(expected.sum(), rel=0.1)


def test_meta_learner_matches_logistic_regression_and_prunes_noise():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    margins = rng.normal(size=(3, 2000)) + np.outer([1, 0.5, 0.2], y)
    outputs = {index: np.outer(margin, [0, 1]) for index, margin in enumerate(margins)}
    outputs["constant"] = np.zeros((2000, 2))
    values = np.eye(2, dtype=np.float32)[y]
    fitted = meta_learner.fit_meta_learner(outputs, values, values.mean(axis=0), scale=True)
    expected = LogisticRegression(alpha=meta_learner.WEIGHT_PENALTY).fit(margins.T, y).coef_[0]
    assert list(fitted.coef) == [0, 1, 2]
    np.testing.assert_allclose([each[1, 1] for each in fitted.coef.values()], expected, atol=0.03)


def test_meta_learner_of_one_output_matches_linear_regression():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1000, 2))
    y = (inputs @ [0.7, 0.3] + 0.5 * rng.normal(size=1000)).astype(np.float32)
    outputs = {index: inputs[:, [index]] for index in range(2)}
    fitted = meta_learner.fit_meta_learner(outputs, y[:, None], y.mean(keepdims=True), scale=True)
    expected = LinearRegression().fit(inputs, y).coef_
    np.testing.assert_allclose(np.ravel(list(fitted.coef.values())), expected, atol=2e-3)


def test_matrix_scaling_learns_a_permutation_of_the_classes():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=3000)
    outputs = rng.normal(size=(1, 3000, 4)) / 4 + np.eye(4)[(y - 1) % 4] / 4
    values = np.eye(4, dtype=np.float32)[y].T
    [matrix], shift = matrix_scaling.fit_matrix_scaling(
        outputs.astype(np.float32).mT, np.zeros(4), values
    )
    expected = LogisticRegression(alpha=matrix_scaling.PENALTY).fit(outputs[0], y)
    assert np.mean((outputs[0] @ matrix + shift).argmax(1) == expected.predict(outputs[0])) > 0.9


def test_matrix_scaling_never_raises_the_loss_of_confident_outputs():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=2000)
    predicted = np.where(rng.random(2000) < 0.7, y, (y + 1) % 30)
    outputs = (10 * np.eye(30)[predicted] + rng.normal(size=(2000, 30))).astype(np.float32)
    values = np.eye(30, dtype=np.float32)[y]
    [matrix], shift = matrix_scaling.fit_matrix_scaling(outputs.T[None], np.zeros(30), values.T)
    losses = [
        -np.sum(values * log_softmax(each, 1)) for each in (outputs @ matrix + shift, outputs)
    ]
    assert losses[0] <= losses[1]


def test_inner_folds_keep_groups_whole_and_follow_time():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 10
    times = groups + rng.integers(5, size=600)
    graph = wgsrc.planted_graph(600).replace(groups=groups, times=times)
    fold_index = FoldTargets.fit(graph, np.arange(graph.n_nodes), 1000, 0).fold_index.reshape(
        60, 10
    )
    assert (fold_index == fold_index[:, :1]).all()
    assert np.corrcoef(fold_index.ravel(), times)[0, 1] > 0.95

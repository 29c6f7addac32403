"""The compiled trainer against autograd and torch.optim.Adam."""

import copy

import numpy as np
import pytest

from wgsrc import projection

torch = pytest.importorskip("torch")
pytest.importorskip("numba")

parametrize_arms = pytest.mark.parametrize("arm", ["mlp", "residual"])


@pytest.fixture(scope="module", params=["one-hot", "continuous"])
def graphs(request):
    if request.param == "one-hot":
        return projection.load("generated")
    # Three classes, a graph of one node, isolated nodes, loops and repeated edges.
    rng = np.random.default_rng(0)
    sizes = np.r_[1, rng.integers(2, 12, 29)]
    starts = sizes.cumsum() - sizes
    edges = [s + rng.integers(n, size=(n, 2)) for s, n in zip(starts, sizes, strict=True)]
    features = rng.normal(size=(sizes.sum(), 5))
    return projection.GraphSet(features, np.vstack(edges), sizes, np.arange(30) % 3)


def make_model(arm, graphs):
    model = projection.make_arm(arm, graphs.features.shape[1], len(graphs.classes), seed=3)
    # With a zero bias, a node that equals its neighbours sits on ReLU's kink, where rounding
    # decides the gradient.
    model.mix.bias.data += 0.01
    return model


def flatten_weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()


def iterate_autograd_steps(model, graphs, order, learning_rate):
    optimiser = torch.optim.Adam(model.parameters(), lr=learning_rate)
    for index in order:
        logits = model(*map(torch.tensor, graphs.dense(index)))
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(graphs.codes[index]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        yield loss.item(), flatten_weights(model)


@parametrize_arms
@pytest.mark.parametrize("learning_rate", [0.01, 0.001])
def test_every_step_matches_autograd_and_adam(graphs, arm, learning_rate):
    start, order = make_model(arm, graphs), np.arange(90) % 30
    expected = iterate_autograd_steps(copy.deepcopy(start), graphs, order, learning_rate)
    for steps, (loss, weights) in enumerate(expected, start=1):
        model = copy.deepcopy(start)
        losses = projection.train(model, graphs, order[:steps], learning_rate)
        assert losses[-1] == pytest.approx(loss, abs=1e-8)
        np.testing.assert_allclose(flatten_weights(model), weights, rtol=0, atol=1e-8)


def test_flushing_small_moments_changes_no_weight():
    graphs = projection.load("generated")
    fast, order = make_model("mlp", graphs), np.arange(4000) % len(graphs)
    *_, (_, expected) = iterate_autograd_steps(copy.deepcopy(fast), graphs, order, 0.01)
    projection.train(fast, graphs, order, 0.01)
    assert (projection.evaluate(fast, graphs)[1].sum(axis=0) == 0).any()
    np.testing.assert_allclose(flatten_weights(fast), expected, rtol=0, atol=1e-7)


@parametrize_arms
def test_evaluation_matches_pytorch(graphs, arm):
    model, inputs = make_model(arm, graphs), []
    logits, active = projection.evaluate(model, graphs)
    model.mix.register_forward_hook(lambda module, arguments, output: inputs.append(output))
    for index in range(len(graphs)):
        expected = model(*map(torch.tensor, graphs.dense(index))).detach()
        np.testing.assert_allclose(logits[index], expected, atol=1e-12)
        np.testing.assert_array_equal(active[index], (inputs[-1] > 0).sum(dim=0))


@parametrize_arms
@pytest.mark.parametrize(("n_features", "n_parameters"), [(7, 1378), (37, 2338)])
def test_arms_have_equal_parameter_counts(arm, n_features, n_parameters):
    assert len(flatten_weights(projection.make_arm(arm, n_features))) == n_parameters


def test_make_arm_preserves_global_rng_state():
    before = torch.get_rng_state()
    projection.make_arm("residual", 7, seed=5)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"order": [200]}, "from 0 to 199"),
        ({"order": [-1]}, "from 0 to 199"),
        ({"order": [0.5]}, "graph numbers"),
        ({"order": [0], "learning_rate": 0}, "positive"),
        ({"order": [0], "features": np.ones((3, 12))}, "feature shape"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        projection.train(projection.make_arm("mlp", 12), projection.load("generated"), **arguments)


def test_subclassed_architecture_is_rejected():
    class Edited(projection.MLP):
        pass

    with pytest.raises(TypeError, match="not Edited"):
        projection.train(Edited(12), projection.load("generated"), [0])


def test_kernels_compile_without_writable_cache(monkeypatch):
    from wgsrc.projection import kernels

    def raise_permission_error(locator):
        raise PermissionError("read-only file system")

    def double(x):
        return 2 * x

    monkeypatch.setattr(
        "numba.core.caching._CacheLocator.ensure_cache_path", raise_permission_error
    )
    with pytest.raises(RuntimeError, match="no locator"):
        kernels.numba.njit(cache=True)(double)
    assert kernels.compile_kernel(double)(21) == 42


def test_overflow_raises():
    graphs, model = projection.load("generated"), projection.make_arm("residual", 12)
    with pytest.raises(FloatingPointError, match="overflowed"):
        projection.train(model, graphs, [0, 1] * 5, learning_rate=1e200)

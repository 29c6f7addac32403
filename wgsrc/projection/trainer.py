"""Train and evaluate a PyTorch arm with the compiled kernels, one graph a step."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from wgsrc.projection import kernels
from wgsrc.projection.arms import MLP, Arm, HodgeResidual
from wgsrc.projection.graphs import GraphSet
from wgsrc.projection.protocol import get_default_learning_rate


def train(
    model: Arm,
    graphs: GraphSet,
    order: ArrayLike,
    learning_rate: float | None = None,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """Take an Adam step on each graph of `order`, in place, and return each step's loss.

    This is the plain loop of autograd and a new `torch.optim.Adam`, up to rounding.
    `features` replaces `graphs.features`: a row per kind of node, such as a projection.
    The default `learning_rate` is that of `run`.

    >>> from wgsrc.projection import load, make_arm, train
    >>> losses = train(make_arm("mlp", 12), load("generated"), [0, 1] * 20, learning_rate=0.01)
    >>> bool(losses[-1] < losses[0])
    True
    """
    if learning_rate is None:
        learning_rate = get_default_learning_rate(graphs)
    if not 0 < learning_rate < np.inf:
        raise ValueError(f"learning_rate must be a positive number, not {learning_rate!r}.")
    order = np.asarray(order)
    if order.ndim != 1 or order.dtype.kind != "i" or ((order < 0) | (order >= len(graphs))).any():
        raise ValueError(f"order must list graph numbers from 0 to {len(graphs) - 1}.")
    inputs = _build_inputs(model, graphs, features)
    weights, layers = _copy_weights(model)
    gradient_buffers = _copy_weights(model)
    losses = kernels.run_adam(
        inputs, weights, layers, *gradient_buffers, order.astype(np.int64), float(learning_rate)
    )
    if not np.isfinite(weights).all():
        raise FloatingPointError("Training overflowed: scale the features or lower learning_rate.")
    for parameter, layer in zip(model.parameters(), layers, strict=True):
        parameter.detach().numpy()[...] = layer
    return losses


def evaluate(
    model: Arm, graphs: GraphSet, features: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's logits, and on how many of its nodes each unit of the last ReLU is active.

    >>> from wgsrc.projection import evaluate, load, make_arm
    >>> logits, active = evaluate(make_arm("residual", 12), load("generated"))
    >>> logits.shape, active.shape
    ((200, 2), (200, 32))
    """
    inputs = _build_inputs(model, graphs, features)
    _, layers = _copy_weights(model)
    return kernels.compute_logits(inputs, layers)


def _copy_weights(model: Arm) -> tuple[np.ndarray, kernels.Layers]:
    """The parameters as one new vector, and as views into it."""
    arrays = [parameter.detach().numpy() for parameter in model.parameters()]
    weights = np.concatenate(arrays, axis=None, dtype=float)
    *views, _ = np.split(weights, np.cumsum([array.size for array in arrays]))
    return weights, kernels.Layers(*map(np.reshape, views, map(np.shape, arrays), strict=True))


def _build_inputs(
    model: Arm, graphs: GraphSet, features: np.ndarray | None
) -> kernels.KernelInputs:
    """The kernels' view of the graphs. Shapes are checked here, since kernels check no bounds."""
    if type(model) not in (MLP, HodgeResidual):
        raise TypeError(f"Only MLP and HodgeResidual are compiled, not {type(model).__name__}.")
    features = np.asarray(graphs.features if features is None else features, float)
    expected = ((len(graphs.features), model.embed.in_features), model.head.out_features)
    actual = (features.shape, len(graphs.classes))
    if expected != actual:
        raise ValueError(f"The model needs (feature shape, classes) of {expected}, got {actual}.")
    groups = graphs.counts
    is_residual = isinstance(model, HodgeResidual)
    if is_residual:
        entries = graphs.mixing
        rows = graphs.starts, np.ones(len(graphs.kinds))
    else:
        # Without edges, equal nodes stay equal: one row represents a whole group.
        entries = sparse.eye_array(groups.nnz, format="csr")
        rows = groups.indptr, groups.data
    arrays = [features, graphs.codes, groups.indptr, groups.indices, groups.data, *rows]
    arrays += [entries.indptr, entries.indices, entries.data]
    # A 64-bit copy has one type for Numba, even where joblib sent a read-only memory map.
    copies = [np.array(array, np.result_type(array, np.int64), order="C") for array in arrays]
    return kernels.KernelInputs(is_residual, *copies)

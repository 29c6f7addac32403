"""Both arms' forward pass, gradient and Adam step, compiled by Numba. All is float64."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wgsrc.runtime.messages import require_modules

require_modules("studies", "numba")

import numba  # noqa: E402

# torch.optim.Adam's defaults.
BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-8
# Derived: negligible beside EPSILON. It keeps a dead unit's moments from becoming slow denormals.
MOMENT_FLUSH_THRESHOLD = 1e-150


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache the machine code if a directory is writable."""
    # Sums may be reordered for vector instructions. NaN and infinity keep their rules.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract"},
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Numba can write neither beside the package nor in the user's cache.
        return numba.njit(**options)(function)


class KernelInputs(NamedTuple):
    """A `GraphSet` as flat arrays for one arm. Rows are the inputs of the last ReLU."""

    residual: bool
    features: np.ndarray
    codes: np.ndarray
    group_starts: np.ndarray
    group_kinds: np.ndarray
    group_sizes: np.ndarray
    row_starts: np.ndarray
    row_sizes: np.ndarray
    entry_starts: np.ndarray
    entry_groups: np.ndarray
    entry_values: np.ndarray


class Layers(NamedTuple):
    """Views into one vector of weights, or of their gradients, in PyTorch's order."""

    embed: np.ndarray
    embed_bias: np.ndarray
    mix: np.ndarray
    mix_bias: np.ndarray
    head: np.ndarray
    head_bias: np.ndarray


@compile_kernel
def _forward(inputs: KernelInputs, graph: int, layers: Layers) -> tuple:
    """One graph's logits, and the intermediate values that its gradient needs.

    These are each group's features `x` and embedding `h`, the sum `pooled` over the nodes, and
    that sum's derivatives by the last ReLU's bias and by hW.
    """
    group_start = inputs.group_starts[graph]
    n_groups = inputs.group_starts[graph + 1] - group_start
    hidden_size = len(layers.mix)
    x = np.empty((n_groups, layers.embed.shape[1]))
    for i in range(n_groups):
        for j in range(x.shape[1]):
            x[i, j] = inputs.features[inputs.group_kinds[group_start + i], j]
    h = x @ layers.embed.T
    pooled = np.zeros(hidden_size)
    # Only the MLP has a ReLU here, and only the residual arm a skip connection.
    lower_bound = -np.inf if inputs.residual else 0.0
    for i in range(n_groups):
        skip = inputs.group_sizes[group_start + i] * inputs.residual
        for j in range(hidden_size):
            h[i, j] = max(h[i, j] + layers.embed_bias[j], lower_bound)
            pooled[j] += skip * h[i, j]

    mixed = h @ layers.mix.T
    activation = np.empty(hidden_size)
    activation_counts = np.zeros(hidden_size)
    jacobian = np.zeros(mixed.shape)
    for row in range(inputs.row_starts[graph], inputs.row_starts[graph + 1]):
        entries = range(inputs.entry_starts[row], inputs.entry_starts[row + 1])
        for j in range(hidden_size):
            activation[j] = layers.mix_bias[j]
        for entry in entries:
            i = inputs.entry_groups[entry] - group_start
            value = inputs.entry_values[entry]
            for j in range(hidden_size):
                activation[j] += value * mixed[i, j]
        size = inputs.row_sizes[row]
        for j in range(hidden_size):
            gate = size if activation[j] > 0 else 0.0
            pooled[j] += gate * activation[j]
            activation_counts[j] += gate
            activation[j] = gate
        for entry in entries:
            i = inputs.entry_groups[entry] - group_start
            value = inputs.entry_values[entry]
            for j in range(hidden_size):
                jacobian[i, j] += value * activation[j]
    return layers.head @ pooled + layers.head_bias, x, h, pooled, activation_counts, jacobian


@compile_kernel
def _compute_loss_and_gradient(
    inputs: KernelInputs, graph: int, layers: Layers, gradient: Layers
) -> float:
    """One graph's cross-entropy. Its derivatives overwrite `gradient`."""
    logits, x, h, pooled, activation_counts, jacobian = _forward(inputs, graph, layers)
    logits -= logits.max()
    log_total = np.log(np.exp(logits).sum())
    label = inputs.codes[graph]
    hidden_size = len(layers.mix)

    d_logits = gradient.head_bias
    for c in range(len(logits)):
        d_logits[c] = np.exp(logits[c] - log_total) - (c == label)
        for j in range(hidden_size):
            gradient.head[c, j] = d_logits[c] * pooled[j]

    d_pooled = d_logits @ layers.head
    for j in range(hidden_size):
        gradient.mix_bias[j] = activation_counts[j] * d_pooled[j]
        gradient.embed_bias[j] = 0.0
    for i in range(len(x)):
        for j in range(hidden_size):
            jacobian[i, j] *= d_pooled[j]
    np.dot(jacobian.T, h, gradient.mix)

    d_h = jacobian @ layers.mix
    for i in range(len(x)):
        skip = inputs.group_sizes[inputs.group_starts[graph] + i] * inputs.residual
        for j in range(hidden_size):
            is_active = inputs.residual | (h[i, j] > 0)
            d_h[i, j] = d_h[i, j] * is_active + skip * d_pooled[j]
            gradient.embed_bias[j] += d_h[i, j]
    np.dot(d_h.T, x, gradient.embed)
    return log_total - logits[label]


@compile_kernel
def run_adam(
    inputs: KernelInputs,
    weights: np.ndarray,
    layers: Layers,
    gradient: np.ndarray,
    gradient_layers: Layers,
    order: np.ndarray,
    learning_rate: float,
) -> np.ndarray:
    """An Adam step on `weights` for each graph of `order`. Returns each step's loss.

    `layers` are views into `weights`, and `gradient_layers` into the buffer `gradient`.
    """
    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    losses = np.empty(len(order))
    for step, graph in enumerate(order):
        losses[step] = _compute_loss_and_gradient(inputs, graph, layers, gradient_layers)
        correction = np.sqrt(1 - BETA_2 ** (step + 1.0))
        rate = learning_rate * correction / (1 - BETA_1 ** (step + 1.0))
        for i in range(len(weights)):
            m = BETA_1 * first_moment[i] + (1 - BETA_1) * gradient[i]
            v = BETA_2 * second_moment[i] + (1 - BETA_2) * gradient[i] * gradient[i]
            first_moment[i] = 0.0 if abs(m) < MOMENT_FLUSH_THRESHOLD else m
            second_moment[i] = 0.0 if v < MOMENT_FLUSH_THRESHOLD else v
            weights[i] -= rate * m / (np.sqrt(v) + EPSILON * correction)
    return losses


@compile_kernel
def compute_logits(inputs: KernelInputs, layers: Layers) -> tuple:
    """Each graph's logits, and the number of its nodes on which each last-layer unit is active."""
    n_graphs = len(inputs.codes)
    logits = np.empty((n_graphs, len(layers.head)))
    activation_counts = np.empty((n_graphs, len(layers.mix)))
    for graph in range(n_graphs):
        logits[graph], _, _, _, activation_counts[graph], _ = _forward(inputs, graph, layers)
    return logits, activation_counts

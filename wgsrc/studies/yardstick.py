"""Plain, untuned implementations: the fixed baselines of every speed ratio in the book.

Each timed function follows the paper's equations directly, and uses no computation from the
package: changing one changes every ratio.
`adjacency` is symmetric and 0/1, with an empty diagonal.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from wgsrc.method.blocks import EPS, build_dictionary
from wgsrc.runtime.messages import require_modules


def dense_dictionary(x: np.ndarray, adjacency: Any) -> np.ndarray:
    """The n by 9d dictionary of Eq. 1."""
    return build_dictionary(x, sparse.csr_array(adjacency))


def refit(
    dictionary: np.ndarray,
    y: np.ndarray,
    train: np.ndarray,
    n_coordinates: int,
    max_dim: int,
    energy: float,
    alphas: Sequence[float],
    weight: float,
) -> np.ndarray:
    """One configuration from scratch (Eqs. 3 to 10): the predicted label of every node.

    A plain grid search costs one such call per configuration.
    """
    classes = np.unique(y[train])
    members = [train[y[train] == c] for c in classes]
    centre = dictionary[train].mean(axis=0)
    between = sum(len(m) * (dictionary[m].mean(axis=0) - centre) ** 2 for m in members)
    within = sum(len(m) * dictionary[m].var(axis=0) for m in members)
    f = dictionary[:, np.argsort(-between / (within + EPS), kind="stable")[:n_coordinates]]

    residuals = []
    for m in members:
        offset = f - f[m].mean(axis=0)
        class_offsets = offset[m]
        values, vectors = np.linalg.eigh(class_offsets @ class_offsets.T)
        vectors, values = vectors[:, values > EPS][:, ::-1], values[values > EPS][::-1]
        energy_rank = np.searchsorted(np.cumsum(values), energy * values.sum()) + 1
        rank = min(energy_rank, max_dim, len(values), len(m) - 1)
        basis = class_offsets.T @ (vectors[:, :rank] / np.sqrt(values[:rank]))
        residuals.append(((offset**2).sum(axis=1) - ((offset @ basis) ** 2).sum(axis=1)).clip(0))

    def scale_scores(scores: np.ndarray) -> np.ndarray:
        return scores / (scores[train].std() + EPS)

    train_features, targets = f[train], (y[train, None] == classes).astype(float)
    gram = train_features @ train_features.T
    duals = [np.linalg.solve(gram + alpha * np.eye(len(train)), targets) for alpha in alphas]
    ridge = -np.mean([scale_scores(f @ (train_features.T @ dual)) for dual in duals], axis=0)
    fused = weight * scale_scores(np.column_stack(residuals)) + (1 - weight) * scale_scores(ridge)
    return classes[fused.argmin(axis=1)]


def train_gnn(
    kind: str, x: Any, adjacency: Any, y: Any, train: Any, val: Any, seed: int = 0
) -> np.ndarray:
    """One run of the paper's baseline, "graphsage" or "linkx": the label of every node."""
    require_modules("studies", "torch", "torch_geometric")
    import torch
    from torch_geometric.nn.models import LINKX, GraphSAGE

    torch.manual_seed(seed)
    x = torch.tensor(x / np.abs(x).sum(axis=1, keepdims=True).clip(EPS), dtype=torch.float32)
    edges, y = torch.tensor(np.array(adjacency.nonzero()), dtype=torch.long), torch.tensor(y)
    shape = {"in_channels": x.shape[1], "hidden_channels": 64, "out_channels": int(y.max()) + 1}
    network: Any = {"graphsage": GraphSAGE, "linkx": lambda **kw: LINKX(len(x), **kw)}[kind]
    model = network(**shape, num_layers=2, dropout=0.5)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    best_accuracy, best_epoch, best_labels = -1.0, 0, y
    for epoch in range(1, 301):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model.train()(x, edges)[train], y[train]).backward()
        optimiser.step()
        if epoch % 5:
            continue
        with torch.no_grad():
            labels = model.eval()(x, edges).argmax(dim=1)
        accuracy = (labels[val] == y[val]).float().mean().item()
        if accuracy > best_accuracy:
            best_accuracy, best_epoch, best_labels = accuracy, epoch, labels
        elif epoch - best_epoch >= 50:
            break
    return best_labels.numpy()


def train_hodge_residual(graphs: list[Any], epochs: int = 10, seed: int = 0) -> float:
    """One H005 run of the residual arm, graph by graph: the mean loss of the last epoch.

    `graphs` lists (features, dense normalised Laplacian, label) for the training graphs.
    """
    import torch

    torch.manual_seed(seed)
    graphs = [(torch.tensor(x), torch.tensor(lap), torch.tensor(y)) for x, lap, y in graphs]
    sizes = [(graphs[0][0].shape[1], 32), (32, 32), (32, 2)]
    layers = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes).double()
    embed, mix, head = layers
    optimiser = torch.optim.Adam(layers.parameters(), lr=0.01)
    rng = np.random.default_rng(seed)
    for _ in range(epochs):
        total = 0.0
        for index in rng.permutation(len(graphs)):
            x, laplacian, y = graphs[index]
            h = embed(x)
            logits = head((torch.relu(mix(laplacian @ h)) + h).sum(dim=0))
            loss = torch.nn.functional.cross_entropy(logits, y)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
    return total / len(graphs)

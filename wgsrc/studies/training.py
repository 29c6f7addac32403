"""Full-batch training with Adam and early stopping (Section 4)."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import batched
from typing import Any

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import cross_entropy

from wgsrc.studies.networks import NETWORK_CLASSES, Network, Scorer

# In epochs, as in the paper.
VALIDATION_INTERVAL = 5


class Trainer:
    """Adam on the weighted cross-entropy of the `train` nodes, for a new network.

    `config` is the `GNN` that is being fitted, and `targets` holds each node's class index.
    """

    def __init__(self, config: Any, targets: np.ndarray, train: np.ndarray) -> None:
        self.config = config
        network_class = Network if callable(config.kind) else NETWORK_CLASSES[config.kind]
        self.network = network_class(config)
        self.compute_scores = self.network.make_scorer(train)
        self.targets = torch.tensor(targets[train])[None]
        self.weights = torch.tensor(self._compute_weights(train), dtype=torch.float32)
        self.optimiser = torch.optim.Adam(
            self.network.parameters(),
            config.learning_rate,
            weight_decay=config.weight_decay,
            fused=True,
        )

    def train(self, n_epochs: int) -> None:
        self.network.train()
        for _ in range(n_epochs):
            self.optimiser.zero_grad()
            # With the nodes on the last axis, the softmax over a few classes is vectorised.
            [losses] = cross_entropy(self.compute_scores().T[None], self.targets, reduction="none")
            (losses @ self.weights).backward()
            self.optimiser.step()

    def train_with_early_stopping(self, val: np.ndarray, y: np.ndarray) -> tuple[int, float]:
        """Leave the network in its best state on `val`. Returns that state's epoch and accuracy."""
        scorer = self.network.make_scorer(val)
        weights = self._compute_weights(val)
        best_epoch = 0
        best_accuracy = -1.0
        for epochs in batched(range(self.config.max_epochs), VALIDATION_INTERVAL, strict=False):
            self.train(len(epochs))
            epoch = epochs[-1] + 1
            is_correct = self.predict_log_proba(scorer).argmax(axis=1) == y
            # Rounded, so that the order of summing cannot turn a tie into an improvement.
            accuracy = round(float(weights @ is_correct), 12)
            if accuracy > best_accuracy:
                best_epoch = epoch
                best_accuracy = accuracy
                best_state = deepcopy(self.network.state_dict())
            elif epoch - best_epoch >= self.config.patience:
                break
        self.network.load_state_dict(best_state)
        return best_epoch, best_accuracy

    @torch.no_grad()
    def predict_log_proba(self, scorer: Scorer) -> np.ndarray:
        """Log-probabilities, node by class, without dropout."""
        self.network.eval()
        return scorer().log_softmax(dim=1).numpy()

    def _compute_weights(self, nodes: np.ndarray) -> np.ndarray:
        weights = compute_sample_weight(self.config.class_weight, self.config.graph_.codes[nodes])
        return weights / weights.sum()


@contextmanager
def isolate_torch_state(n_threads: int) -> Iterator[None]:
    """Run on `n_threads` threads, then restore PyTorch's thread count and random state."""
    previous_n_threads = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(previous_n_threads)

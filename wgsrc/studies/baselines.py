"""The neural baselines of Section 4, behind the same interface as WG-SRC."""

from collections.abc import Callable
from importlib import import_module
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from wgsrc.graph import Graph
from wgsrc.method.base import NodeClassifier
from wgsrc.runtime.messages import check_choice, require_modules
from wgsrc.split import Split

KINDS = ("graphsage", "linkx", "gcn", "mlp")


class GNN(NodeClassifier):
    """A two-layer PyTorch Geometric network, or your own. The defaults are the paper's settings.

    It trains with Adam, checks validation accuracy every 5 epochs, stops after `patience` epochs
    without improvement, and restores the best state. It needs the "studies" extra.

    Parameters
    ----------
    kind : "graphsage", "linkx", "gcn", "mlp", or a function
        A function (or a class) takes the numbers of features and of classes, and returns a new
        module. That is called as `module(x, edge_index)`, and gives a score for each node and
        class. `hidden` and `dropout` do not apply to it.
    scale_rows : bool
        Scale each node's features to ℓ1 norm 1.
    directed : bool
        Aggregate over out-neighbours only. Self-loops are kept either way, and weights are unused.
    class_weight : "balanced" or None
        "balanced" makes every class count equally, in the loss and in the validation accuracy.
    refit : bool
        Train again on training and validation nodes together, for the best number of epochs.
    n_threads : int
        PyTorch's rounding, and so the result, depends on this.

    Examples
    --------
    >>> import wgsrc
    >>> from wgsrc.studies.baselines import GNN
    >>> graph = wgsrc.load("generated-homophilous")
    >>> split = wgsrc.paper_split(graph)
    >>> GNN("gcn").fit(graph, split).score() > 0.9
    True
    >>> from torch_geometric.nn.models import GAT
    >>> def attention(n_features, n_classes):
    ...     return GAT(n_features, 16, num_layers=2, out_channels=n_classes)
    >>> GNN(attention, max_epochs=50).fit(graph, split).score() > 0.8
    True
    """

    def __init__(
        self,
        kind: str | Callable[[int, int], Any] = "graphsage",
        *,
        hidden: int = 64,
        dropout: float = 0.5,
        learning_rate: float = 0.01,
        weight_decay: float = 5e-4,
        max_epochs: int = 300,
        patience: int = 50,
        scale_rows: bool = True,
        directed: bool = False,
        class_weight: str | None = None,
        refit: bool = False,
        random_state: int | None = 0,
        n_threads: int = 1,
    ) -> None:
        self.kind = kind
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_epochs = max_epochs
        self.patience = patience
        self.scale_rows = scale_rows
        self.directed = directed
        self.class_weight = class_weight
        self.refit = refit
        self.random_state = random_state
        self.n_threads = n_threads

    def import_libraries(self) -> None:
        """Load PyTorch and PyG, which takes seconds once. A timer calls this before it starts."""
        require_modules("studies", "torch", "torch_geometric")
        import_module("wgsrc.studies.training")

    def fit(self, graph: Graph, split: Split) -> Self:
        """Train on the training nodes, and choose the epoch on the validation nodes."""
        self._validate_parameters()
        self.import_libraries()
        from wgsrc.studies.training import Trainer, isolate_torch_state

        targets = self._begin_fit(graph, split)
        with isolate_torch_state(self.n_threads):
            trainer = Trainer(self, targets, split.train)
            self.best_epoch_, self.best_score_ = trainer.train_with_early_stopping(
                split.val, targets[split.val]
            )
            self._scores_before_refit = None
            if self.refit:
                scorer = trainer.network.make_scorer(split.val)
                self._scores_before_refit = trainer.predict_log_proba(scorer)
                trainer = Trainer(self, targets, np.flatnonzero(targets >= 0))
                trainer.train(self.best_epoch_)
            self.state_dict_ = trainer.network.module.state_dict()
            scorer = trainer.network.make_scorer(np.arange(graph.n_nodes))
            self.scores_ = trainer.predict_log_proba(scorer)
        return self

    def _validate_parameters(self) -> None:
        if hasattr(self.kind, "state_dict") and not isinstance(self.kind, type):
            raise TypeError(
                "Each fit needs a new module. Give GNN a function that makes one, such as "
                "lambda n_features, n_classes: GCN(n_features, 64, 2, n_classes)."
            )
        if not callable(self.kind):
            check_choice(self.kind, "kind", KINDS)
        check_choice(self.class_weight, "class_weight", (None, "balanced"))
        check_scalar(self.max_epochs, "max_epochs", Integral, min_val=1)
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and under 1, not {self.dropout}.")

    def _decide(self, nodes: np.ndarray) -> np.ndarray:
        return self.scores_[nodes].astype(float)

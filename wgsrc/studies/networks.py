"""PyG's networks, with forward passes that do the same mathematics in less work.

PyG makes and holds the parameters. Sparse features stay sparse, the second layer aggregates
class scores instead of hidden units, and only the requested nodes' receptive field is computed.
In every network, node i aggregates over the nodes in row i of `adjacency`.
"""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch.nn.functional import linear
from torch_geometric.nn import models

from wgsrc.studies.layers import BREAK_EVEN_DENSITY, Dropout, FixedMatrix

Scorer = Callable[[], torch.Tensor]


class Network(torch.nn.Module):
    """A newly initialised module, on the graph that `config`, a `GNN`, is being fitted to."""

    #: Each subclass's PyG constructor.
    build_module: Any

    def __init__(self, config: Any) -> None:
        super().__init__()
        graph = config.graph_
        self.features = sparse.csr_array(graph.features, dtype=np.float32, copy=True)
        if config.scale_rows:
            self.features = normalize(self.features, "l1", copy=False)
        shape = (graph.n_nodes, graph.n_nodes)
        arcs = sparse.csr_array((np.ones(len(graph.edges), bool), graph.edges.T), shape)
        self.adjacency = (arcs if config.directed else arcs + arcs.T).astype(np.float32)

        seed = secrets.randbits(32) if config.random_state is None else config.random_state
        torch.manual_seed(seed)
        self.dropout = Dropout(config.dropout, seed)
        n_features = self.features.shape[1]
        n_classes = len(config.classes_)
        if callable(config.kind):
            self.module = config.kind(n_features, n_classes)
        else:
            self.module = self.build_module(
                in_channels=n_features,
                hidden_channels=config.hidden,
                out_channels=n_classes,
                num_layers=2,
            )

    def make_scorer(self, nodes: np.ndarray) -> Scorer:
        """A function that gives these nodes' class scores under the current parameters.

        This one is for a user's module, which is called as PyG's are: `module(x, edge_index)`.
        """
        x = torch.from_numpy(self.features.toarray())
        receivers, senders = self.adjacency.nonzero()
        edge_index = torch.tensor(np.array([senders, receivers]), dtype=torch.int64)
        rows = torch.tensor(nodes)
        return lambda: self.module(x, edge_index)[rows]

    def _make_aggregators(
        self, operator: sparse.csr_array, nodes: np.ndarray
    ) -> tuple[np.ndarray, Callable[[torch.Tensor], torch.Tensor], FixedMatrix]:
        """The receptive field of `nodes`, and each layer's aggregation by `operator`.

        The first layer's maps `weights` to `operator @ features @ weights`, in the cheaper order.
        """
        field = np.flatnonzero(np.bincount(np.r_[nodes, operator[nodes].indices]))
        second_hop = FixedMatrix(operator[nodes][:, field])
        operator = operator[field]
        senders = np.flatnonzero(np.bincount(operator.indices))
        operator = operator[:, senders]
        features = self.features[senders]
        if BREAK_EVEN_DENSITY * len(field) * features.shape[1] < operator.nnz + features.nnz:
            aggregated = FixedMatrix(operator.astype(np.float32) @ features.toarray())
            return field, aggregated.__matmul__, second_hop
        first_hop = FixedMatrix(operator)
        sender_features = FixedMatrix(features)
        return field, lambda weights: first_hop @ (sender_features @ weights), second_hop


class MLP(Network):
    build_module = staticmethod(partial(models.MLP, norm=None))

    def make_scorer(self, nodes: np.ndarray) -> Scorer:
        first, second = self.module.lins
        self_features = FixedMatrix(self.features[nodes])

        def compute_scores() -> torch.Tensor:
            hidden_units = self_features @ first.weight.T + first.bias
            return second(self.dropout(hidden_units.relu_()))

        return compute_scores


class GCN(Network):
    build_module = models.GCN

    def make_scorer(self, nodes: np.ndarray) -> Scorer:
        first, second = self.module.convs
        looped = self.adjacency.maximum(sparse.eye_array(self.adjacency.shape[0]))
        scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
        operator = sparse.csr_array(scale @ looped @ scale)
        _, aggregate_features, second_hop = self._make_aggregators(operator, nodes)

        def compute_scores() -> torch.Tensor:
            hidden_units = aggregate_features(first.lin.weight.T) + first.bias
            hidden_units = self.dropout(hidden_units.relu_())
            return second_hop @ second.lin(hidden_units) + second.bias

        return compute_scores


class GraphSAGE(Network):
    build_module = models.GraphSAGE

    def make_scorer(self, nodes: np.ndarray) -> Scorer:
        first, second = self.module.convs
        operator = normalize(self.adjacency, "l1")
        receptive_field, aggregate_features, second_hop = self._make_aggregators(operator, nodes)
        self_indices = torch.tensor(np.searchsorted(receptive_field, nodes))
        self_features = FixedMatrix(self.features[receptive_field])

        def compute_scores() -> torch.Tensor:
            hidden_units = self_features @ first.lin_r.weight.T
            hidden_units += aggregate_features(first.lin_l.weight.T)
            hidden_units += first.lin_l.bias
            hidden_units = self.dropout(hidden_units.relu_())
            from_self = second.lin_r(hidden_units).index_select(0, self_indices)
            from_neighbours = second_hop @ linear(hidden_units, second.lin_l.weight)
            return from_self + from_neighbours + second.lin_l.bias

        return compute_scores


class LINKX(Network):
    def build_module(self, **shape: int) -> torch.nn.Module:
        return models.LINKX(self.adjacency.shape[0], **shape)

    def make_scorer(self, nodes: np.ndarray) -> Scorer:
        module = self.module
        [feature_layer] = module.node_mlp.lins
        first, second = module.final_mlp.lins
        [batch_norm] = module.final_mlp.norms
        # Batch normalisation learns from every node, so none can be left out before it.
        links = FixedMatrix(self.adjacency)
        features = FixedMatrix(self.features)
        rows = torch.tensor(nodes)

        def compute_scores() -> torch.Tensor:
            from_links = links @ module.edge_lin.weight + module.edge_lin.bias
            from_features = features @ feature_layer.weight.T + feature_layer.bias
            hidden_units = from_links + module.cat_lin1(from_links)
            hidden_units += from_features
            hidden_units += module.cat_lin2(from_features)
            hidden_units = batch_norm(first(hidden_units.relu_()).relu_())
            return second(self.dropout(hidden_units.index_select(0, rows)))

        return compute_scores


NETWORK_CLASSES = {"mlp": MLP, "gcn": GCN, "graphsage": GraphSAGE, "linkx": LINKX}

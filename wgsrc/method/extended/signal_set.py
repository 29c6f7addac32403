"""`SignalSet`: a graph's label-free signals, from transformers that can serve another graph."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.method.extended import signals
from wgsrc.method.extended.edge_types import EdgeFilter, EdgeType, build_edge_type, fit_edge_filters
from wgsrc.method.extended.features import FeatureTransformer, FeatureView, fit_transformers
from wgsrc.method.extended.targets import argsort_ids
from wgsrc.method.operators import choose_storage

FEATURE_GROUPS = {"features", "neighbours", "high_pass", "smoothing"}
# Tuned on validation nodes of the benchmarks: the dimension to which wide features are reduced.
LANDMARKS_PER_COMPONENT = 8
MIN_COMPONENTS = 64
MAX_COMPONENTS = 256


@dataclass(eq=False)
class SignalSet:
    """The signals of some `groups` on one graph, by key. It reads no label."""

    graph: Graph
    groups: frozenset[str]
    transformers: dict[str, FeatureTransformer]
    edge_filters: list[EdgeFilter]
    n_far_hops: int
    views: dict[str, FeatureView]
    #: Node by training node: a 1 where the two are the same node.
    one_hot_ids: sparse.csr_array

    def __post_init__(self) -> None:
        self.edge_types = [
            build_edge_type(self.graph, edge_filter) for edge_filter in self.edge_filters
        ]
        built = list(signals.build_degree_signals(self.edge_types))
        for kind, view in self.views.items():
            built += signals.build_feature_signals(kind, view, self.edge_types, self.n_far_hops)
        built += signals.build_neighbour_ids(self.edge_types, self.one_hot_ids)
        # Beside words, a positional encoding earns nothing on validation nodes.
        if self.edge_types and "adjacency" in self.groups and "sparse" not in self.views:
            built.append(signals.build_positional_encoding(self.edge_types[0], self.one_hot_ids))
        self.signals = {signal.key: signal for signal in built if signal.groups <= self.groups}

    @classmethod
    def fit(cls, graph: Graph, groups: Collection[str], n_landmarks: int) -> Self:
        """Fit the feature transformers and the edge filters to `graph`, and build its signals."""
        groups = signals.validate_groups(groups)
        n_components = np.clip(
            n_landmarks // LANDMARKS_PER_COMPONENT, MIN_COMPONENTS, MAX_COMPONENTS
        )
        features = choose_storage(graph.features)
        transformers = fit_transformers(features, n_components) if groups & FEATURE_GROUPS else {}
        views = {kind: each.transform(features) for kind, each in transformers.items()}
        ranks = argsort_ids(graph.ids).argsort()
        one_hot_ids = sparse.eye_array(graph.n_nodes, format="csr", dtype=np.float32)[ranks]
        n_far_hops = signals.count_far_hops(graph.adjacency) if "smoothing" in groups else 0
        edge_filters = fit_edge_filters(graph, groups)
        return cls(graph, groups, transformers, edge_filters, n_far_hops, views, one_hot_ids)

    def get_edge_type(self, edge_filter: EdgeFilter) -> EdgeType:
        """The edges that `edge_filter` selects in this graph."""
        return self.edge_types[self.edge_filters.index(edge_filter)]

    def transform(self, graph: Graph, train_rows: np.ndarray) -> Self:
        """The same signals on `graph`. `train_rows` has each node's row here, or -1."""
        features = choose_storage(graph.features)
        views = {kind: each.transform(features) for kind, each in self.transformers.items()}
        is_shared = sparse.diags_array(train_rows >= 0, dtype=np.float32)
        one_hot_ids = sparse.csr_array(is_shared @ self.one_hot_ids[train_rows])
        return replace(self, graph=graph, views=views, one_hot_ids=one_hot_ids)

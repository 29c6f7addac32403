"""Edge types: the one mechanism behind direction, weight, sign and a table's own relations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wgsrc.graph import Graph
from wgsrc.method.operators import row_operator

# Tuned on generated graphs: weights in a narrow band are measured from this quantile.
WEIGHT_FLOOR_QUANTILE = 0.05
# Not tuned: weights that vary less, relative to their mean, add nothing to plain edges.
MIN_WEIGHT_VARIATION = 0.15


class WeightScale(NamedTuple):
    """Maps edge weights of one `sign` to positive values of mean 1, comparable with counts."""

    sign: int
    floor: float
    unit: float


class EdgeFilter(NamedTuple):
    """Which edges form a type, and how they are weighted. It applies to any graph."""

    #: Stands before "neighbours" in a signal's name, as in "out-".
    prefix: str = ""
    #: The signal groups that must be selected for this type to be used.
    groups: frozenset[str] = frozenset()
    #: A category of `graph.edge_types`, or None for all edges.
    category: Any = None
    weight_scale: WeightScale | None = None
    #: "out", "in", or None to ignore direction.
    direction: str | None = None


@dataclass(frozen=True, eq=False)
class EdgeType:
    """The edges that a filter selects in one graph. Row i of `adjacency` holds i's neighbours."""

    filter: EdgeFilter
    adjacency: sparse.csr_array

    @cached_property
    def mean_operator(self) -> sparse.csr_array:
        """D⁻¹A, the weighted mean over these neighbours."""
        return row_operator(self.adjacency).astype(np.float32)


def fit_edge_filters(graph: Graph, groups: frozenset[str]) -> list[EdgeFilter]:
    """All edges first, then each type that weights, categories and direction add."""
    if not graph.n_edges:
        return []
    filters = [EdgeFilter()]
    for prefix, sign in (
        {"weighted ": 1, "negative ": -1}.items() if graph.weights is not None else ()
    ):
        weights = (sign * graph.weighted_links.data).clip(0)
        if weights.any():
            scale = fit_weight_scale(weights[weights > 0], sign)
            if weights.std() > MIN_WEIGHT_VARIATION * scale.unit:
                filters.append(EdgeFilter(prefix, frozenset(["weights"]), weight_scale=scale))
    if graph.edge_types is not None:
        for category in graph.edge_types.categories:
            filters.append(EdgeFilter(f"{category} ", frozenset(["edge_types"]), category))
    if graph.directed:
        filters += [
            each._replace(
                prefix=f"{each.prefix}{direction}-",
                groups=each.groups | {"direction"},
                direction=direction,
            )
            for each in filters
            for direction in ("out", "in")
        ]
    return [each for each in filters if each.groups <= groups]


def fit_weight_scale(weights: np.ndarray, sign: int) -> WeightScale:
    """Weights in a narrow band, such as similarities of 0.9 to 1, are measured from its floor."""
    mean = weights.mean()
    floor = np.quantile(weights, WEIGHT_FLOOR_QUANTILE)
    if not mean / 2 < floor < mean:
        floor = 0.0
    return WeightScale(sign, floor, mean - floor)


def build_edge_type(graph: Graph, edge_filter: EdgeFilter) -> EdgeType:
    """Apply `edge_filter` to the edges of `graph`."""
    if edge_filter.category is not None and graph.edge_types is not None:
        graph = graph.select_edges(np.asarray(graph.edge_types == edge_filter.category))
    adjacency = graph.arcs if edge_filter.direction else graph.adjacency
    if scale := edge_filter.weight_scale:
        adjacency = sparse.csr_array((scale.sign * graph.weighted_links).maximum(0))
        adjacency.eliminate_zeros()
        min_weight = 0.1 if scale.floor else 1e-20
        adjacency.data = ((adjacency.data - scale.floor) / scale.unit).clip(min_weight)
        if not edge_filter.direction:
            adjacency = adjacency.maximum(adjacency.T)
    if edge_filter.direction == "in":
        adjacency = adjacency.T
    return EdgeType(edge_filter, sparse.csr_array(adjacency, dtype=np.float32))

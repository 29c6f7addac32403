"""The named signals that need no label: graph filters, applied to a row of values per node."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wgsrc.method.extended.edge_types import EdgeType
from wgsrc.method.extended.features import FeatureView, count_nonzero, normalise_rows
from wgsrc.method.operators import iterate_hops, symmetric_operator

GROUPS = (
    "features",
    "neighbours",
    "high_pass",
    "smoothing",
    "degree",
    "adjacency",
    "labels",
    "direction",
    "weights",
    "edge_types",
)
OWN = "own features"
NEIGHBOURS = "neighbours' features"
DIFFERENCE = "own less neighbours' features"
NEAR = "features smoothed nearby"
FAR = "features smoothed far"
POSITION = "positional encoding"
NEIGHBOUR_IDS = "neighbour ids"
# Tuned on validation nodes of the benchmarks. Far smoothing takes FAR_REACH / mean degree hops.
N_POSITION_COLUMNS = 32
N_POSITION_HOPS = 4
FAR_REACH = 64
MIN_FAR_HOPS = 4
MAX_FAR_HOPS = 16
# Resource limit: on a larger graph, a mean over neighbours is computed only for the rows requested.
MAX_CACHED_NODES = 25_000


class PolynomialFilter(NamedTuple):
    """The graph filter Σ_h coefficients[h] operator^h."""

    operator: Any
    coefficients: tuple[float, ...]

    def apply(self, values: Any) -> Any:
        """The filter times `values`, by Horner's method."""
        *others, last = self.coefficients
        total = last * values if last != 1 else values
        for coefficient in reversed(others):
            total = self.operator @ total
            if coefficient:
                total += coefficient * values
        return total

    def compute_row(self, row: int, n_nodes: int) -> np.ndarray:
        """One row of the filter: the weight of each node in this node's signal."""
        transposed = self._replace(operator=getattr(self.operator, "T", None))
        return np.asarray(transposed.apply(np.eye(1, n_nodes, row, np.float32)[0]))


IDENTITY = PolynomialFilter(None, (1,))


@dataclass(frozen=True, eq=False)
class Signal:
    """One part of a named signal. Its parts, such as two feature views, are read together."""

    name: str
    part: str
    #: The groups that must all be selected for it to be used.
    groups: frozenset[str]
    #: The filter's input. Its output is computed on first use.
    values: Any
    filter: PolynomialFilter = IDENTITY
    #: The features that `filter` is applied to, if any.
    view: FeatureView | None = None
    #: The category of `graph.edge_types` that it is restricted to, if any.
    category: Any = None
    #: Its family in the atlas.
    family: str = "low_pass"
    #: Whether rows are scaled to unit length.
    unit_rows: bool = False
    #: Whether it has too many columns for a direct solver.
    is_wide: bool = False
    #: Whether it means nothing in a graph that has none of the training graph's nodes.
    reads_ids: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """Identifies the same signal in another graph."""
        return self.name, self.part

    def aggregate(self, rows: np.ndarray) -> Any:
        """The filter's output in these rows."""
        if self.filter.coefficients == (0, 1) and self.values.shape[0] > MAX_CACHED_NODES:
            return self.filter.operator[rows] @ self.values
        return self._output[rows]

    def get_rows(self, rows: np.ndarray) -> Any:
        """These rows, as the base learners read them."""
        output = self.aggregate(rows)
        return normalise_rows(output) if self.unit_rows else output

    @cached_property
    def _output(self) -> Any:
        return self.filter.apply(self.values)


def validate_groups(groups: Collection[str]) -> frozenset[str]:
    """The selected groups of signals. "adjacency" includes "degree"."""
    if isinstance(groups, str) or not len(groups) or not set(groups) <= set(GROUPS):
        raise ValueError(f"signals must be a list of names from {GROUPS}, not {groups!r}.")
    return frozenset([*groups, "degree"] if "adjacency" in groups else groups)


def build_feature_signals(
    kind: str, view: FeatureView, edge_types: list[EdgeType], n_far_hops: int
) -> Iterator[Signal]:
    """A node's features, its neighbours' mean, their difference, and two depths of smoothing."""
    is_sparse = kind == "sparse"
    own = Signal(OWN, kind, frozenset(["features"]), view.reduced, view=view, family="raw")
    if view.components is not None:
        yield replace(own, part=f"all {kind}", values=view.full, is_wide=True)
    own = replace(own, unit_rows=is_sparse)
    yield own
    for edge_type in edge_types:
        yield build_neighbour_mean(own, NEIGHBOURS, edge_type, "neighbours")
    if edge_types:
        high_pass = PolynomialFilter(edge_types[0].mean_operator, (1, -1))
        needs = frozenset(["high_pass"])
        yield replace(own, name=DIFFERENCE, groups=needs, filter=high_pass, family="high_pass")
    if edge_types and n_far_hops:
        yield from build_smoothed_signals(own, edge_types[0].adjacency, n_far_hops)
    if is_sparse:
        # Rows of unit length have lost the number of words.
        log_count = np.log1p(count_nonzero(view.full.T), dtype=np.float32)[:, None]
        count = Signal("number of words", "log", own.groups, log_count, family="raw")
        yield count
        for edge_type in edge_types[:1]:
            yield build_neighbour_mean(count, f"neighbours' {count.name}", edge_type, "neighbours")


def build_neighbour_mean(source: Signal, name: str, edge_type: EdgeType, group: str) -> Signal:
    """The mean of `source` over the neighbours of one type."""
    return replace(
        source,
        name=edge_type.filter.prefix + name,
        groups=edge_type.filter.groups | {group},
        filter=PolynomialFilter(edge_type.mean_operator, (0, 1)),
        category=edge_type.filter.category,
        family="low_pass",
    )


def build_smoothed_signals(
    own: Signal, adjacency: sparse.csr_array, n_far_hops: int
) -> Iterator[Signal]:
    """The mean of S^h X over two hops, and over many. S has a loop at each node, as in a GCN."""
    identity = sparse.eye_array(adjacency.shape[0], format="csr", dtype=np.float32)
    operator = symmetric_operator(adjacency + identity).astype(np.float32)
    for name, n_hops in {NEAR: 2, FAR: n_far_hops}.items():
        smoothing = PolynomialFilter(operator, (0, *[1 / n_hops] * n_hops))
        groups = frozenset(["smoothing"])
        yield replace(own, name=name, groups=groups, filter=smoothing, family="low_pass")


def count_far_hops(adjacency: sparse.csr_array) -> int:
    """The more neighbours a node has, the fewer hops it takes to reach far."""
    n_hops = FAR_REACH * adjacency.shape[0] / max(1, adjacency.nnz)
    return int(np.clip(n_hops, MIN_FAR_HOPS, MAX_FAR_HOPS))


def build_degree_signals(edge_types: list[EdgeType]) -> Iterator[Signal]:
    """Each type's log degree, and a summary of the degrees around a node."""
    for edge_type in edge_types:
        prefix, groups, category, *_ = edge_type.filter
        log_degree = np.log1p(edge_type.adjacency.sum(axis=1))[:, None]
        yield Signal(f"{prefix}degree", "log", groups | {"degree"}, log_degree, category=category)
    for edge_type in edge_types[:1]:
        log_degree = np.log1p(edge_type.adjacency.sum(axis=1), dtype=float)[:, None]
        mean = edge_type.mean_operator @ log_degree
        variance = edge_type.mean_operator @ log_degree**2 - mean**2
        summary = {
            "mean log": mean,
            "spread": np.sqrt(variance.round(4).clip(0)),
            "two hops away": edge_type.mean_operator @ mean,
        }
        for part, values in summary.items():
            groups = frozenset(["adjacency"])
            yield Signal("neighbours' degrees", part, groups, values.astype(np.float32))


def build_neighbour_ids(edge_types: list[EdgeType], one_hot_ids: Any) -> Iterator[Signal]:
    """Which training nodes are neighbours. `one_hot_ids` is node by training node."""
    ids = Signal(
        NEIGHBOUR_IDS, "ids", frozenset(), one_hot_ids, unit_rows=True, is_wide=True, reads_ids=True
    )
    for edge_type in edge_types:
        if edge_type.filter.category is None:
            yield build_neighbour_mean(ids, NEIGHBOUR_IDS, edge_type, "adjacency")


def build_positional_encoding(edge_type: EdgeType, one_hot_ids: Any) -> Signal:
    """Random vectors, averaged over a few hops, so that they become alike within a community."""
    shape = (one_hot_ids.shape[1], N_POSITION_COLUMNS)
    vectors = one_hot_ids @ np.random.default_rng(0).standard_normal(shape, np.float32)
    for values in iterate_hops(edge_type.mean_operator, vectors, N_POSITION_HOPS):
        values -= values.mean(axis=0)
    return Signal(
        POSITION, "random", frozenset(["adjacency"]), values, unit_rows=True, reads_ids=True
    )

"""Connectivity shift: target nodes with fewer edges, or fewer labels nearby, than training nodes.

The targets are modelled as a mixture of training nodes whose edges were subsampled at various
rates. Only the positions of nodes in the graph are read, and no label values.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from wgsrc.graph import Graph


class Regime(NamedTuple):
    """A mixture component: the fraction of edges retained, and whether they can lead to labels."""

    edge_retention: float
    reaches_labels: bool


NO_SHIFT = Regime(1.0, True)
DISCONNECTED = Regime(1.0, False)
ISOLATED = Regime(0.0, False)
# Resource limit: each rate between 0 and 1 costs a model one more pass over the graph.
SUBSAMPLED = [Regime(rate, reaches) for rate in (0.5, 0.2, 0.07) for reaches in (True, False)]
REGIMES = (NO_SHIFT, DISCONNECTED, ISOLATED, *SUBSAMPLED)
# Resource limits: simulated nodes per regime, and steps of expectation maximisation.
N_SIMULATED_NODES = 5000
N_EM_STEPS = 200
# Derived: a degree falls in bin ceil(2 log2(1 + degree)), which is under this up to 2^31.
N_DEGREE_BINS = 64
# Conventional: the level of the likelihood-ratio test for any shift.
SIGNIFICANCE_LEVEL = 0.01
# A prior, not tuned: even without evidence, a node may be isolated only because it is new.
MIN_ISOLATED_PRIOR = 0.02


class Connectivity(NamedTuple):
    """For each node of a graph: whether it trains, its degree, and its useful edges.

    An edge is useful if it reaches a training label within two hops, other than the node's own.
    """

    is_train: np.ndarray
    degree: np.ndarray
    n_useful: np.ndarray


def measure_connectivity(graph: Graph, train: np.ndarray) -> Connectivity:
    """The `Connectivity` of every node to the labels in the rows `train`."""
    is_train = np.zeros(graph.n_nodes, bool)
    is_train[train] = True
    n_labels = 2 * is_train + graph.adjacency @ is_train
    # A training node is itself one of the labels next to each of its neighbours.
    n_useful = graph.adjacency @ np.column_stack([n_labels > 0, n_labels > 1])
    return Connectivity(is_train, graph.degree, np.choose(is_train, n_useful.T).astype(int))


def assign_regimes(graph: Graph, train: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The regimes of the rows `targets`, within one graph. They are disjoint from `train`."""
    connectivity = measure_connectivity(graph, train)
    is_target = np.isin(np.arange(graph.n_nodes), targets)
    return estimate_regimes(connectivity, connectivity, is_target)[targets]


def estimate_regimes(
    reference: Connectivity, connectivity: Connectivity, is_in_cohort: np.ndarray
) -> np.ndarray:
    """The index in `REGIMES` of each node's most probable regime.

    The nodes of a cohort, and apart from them the other unlabelled nodes, are compared with the
    training nodes of `reference`. Without evidence of shift, the result is 0 (`NO_SHIFT`), apart
    from isolated nodes where training nodes are rarely isolated.
    """
    train = np.flatnonzero(reference.is_train)
    sample = np.resize(np.random.default_rng(0).permutation(train), N_SIMULATED_NODES)
    degree = reference.degree[sample]
    n_useful = reference.n_useful[sample]
    likelihoods = np.array([_simulate_bins(degree, n_useful, regime) for regime in REGIMES])
    bins = _assign_bins(connectivity.degree, connectivity.n_useful)
    regimes = np.zeros(len(bins), int)
    for mask in np.array([is_in_cohort, ~is_in_cohort]) & ~connectivity.is_train:
        if mask.any():
            regimes[mask] = _classify_bins(bins[mask], likelihoods.copy(), len(train))
    return regimes


def subsample_edges(graph: Graph, edge_retention: np.ndarray, rng: np.random.Generator) -> Graph:
    """Keep each linked pair with the smaller of its two nodes' rates in `edge_retention`."""
    endpoints = np.sort(graph.edges, axis=1).astype(np.int64)
    pairs, pair_index = np.unique(endpoints @ [graph.n_nodes, 1], return_inverse=True)
    random_keys = rng.random(len(pairs))[pair_index]
    return graph.select_edges(random_keys < edge_retention[endpoints].min(axis=1))


def _assign_bins(degree: np.ndarray, n_useful: np.ndarray) -> np.ndarray:
    return np.asarray(2 * np.ceil(2 * np.log2(1 + degree)).astype(int) + (n_useful > 0))


def _simulate_bins(degree: np.ndarray, n_useful: np.ndarray, regime: Regime) -> np.ndarray:
    """The distribution over bins of the training nodes, had they been in this regime."""
    rng = np.random.default_rng(0)
    useful = rng.binomial(n_useful, regime.edge_retention)
    others = rng.binomial(degree - n_useful, regime.edge_retention)
    bins = _assign_bins(useful + others, useful * regime.reaches_labels)
    return np.bincount(bins, minlength=2 * N_DEGREE_BINS) / len(bins)


def _classify_bins(bins: np.ndarray, likelihoods: np.ndarray, n_train: int) -> np.ndarray:
    frequencies = np.bincount(bins, minlength=2 * N_DEGREE_BINS) / len(bins)
    # Smoothing: a bin that no training node occupies may still hold one node in `n_train`.
    likelihoods[0] += frequencies / n_train + (frequencies > 0) / n_train / N_DEGREE_BINS
    effective_size = n_train * len(bins) / (n_train + len(bins))
    prior = _fit_mixture_weights(likelihoods, frequencies, effective_size)
    prior[REGIMES.index(ISOLATED)] += MIN_ISOLATED_PRIOR
    return np.asarray((prior[:, None] * likelihoods).argmax(axis=0)[bins])


def _fit_mixture_weights(
    likelihoods: np.ndarray, frequencies: np.ndarray, effective_size: float
) -> np.ndarray:
    """Maximum-likelihood weights of the regimes, or all on the first unless a test rejects that."""
    likelihoods = likelihoods[:, frequencies > 0]
    frequencies = frequencies[frequencies > 0]
    weights = np.full(len(REGIMES), 1 / len(REGIMES))
    for _ in range(N_EM_STEPS):
        weights *= likelihoods @ (frequencies / (weights @ likelihoods))
    statistic = 2 * effective_size * frequencies @ np.log(weights @ likelihoods / likelihoods[0])
    is_shifted = special.chdtrc(len(REGIMES) - 1, statistic) < SIGNIFICANCE_LEVEL
    return weights if is_shifted else np.eye(len(REGIMES))[0]

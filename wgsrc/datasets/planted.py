"""Generated graphs whose mechanism is known."""

import numpy as np

from wgsrc.graph import Graph

# Homophily (None for chance) and feature signal.
GENERATED = {
    "generated-homophilous": (0.8, 1.5),
    "generated-heterophilous": (0.02, 1.5),
    "generated-noise-edges": (None, 1.5),
    "generated-noise-features": (0.8, 0.0),
}


def planted_graph(
    n_nodes: int = 600,
    n_classes: int = 3,
    n_features: int = 32,
    *,
    homophily: float | None = 0.8,
    feature_signal: float = 1.5,
    mean_degree: float = 10,
    degree_tail: float | None = None,
    seed: int = 0,
) -> Graph:
    """Draw a contextual stochastic block model with classes of equal size.

    Parameters
    ----------
    homophily : float or None
        The probability that an edge stays within a class. Other edges go to another class, chosen
        uniformly. None is the chance level, 1 / n_classes, at which the edges are noise.
    feature_signal : float
        Features are unit Gaussian noise around a class centre this far from the origin.
        At 0 the features are noise.
    degree_tail : float, optional
        Draw expected degrees from a Pareto distribution with this exponent, instead of equal ones.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.planted_graph(homophily=1.0)
    >>> bool((graph.labels[graph.edges[:, 0]] == graph.labels[graph.edges[:, 1]]).all())
    True
    """
    if not 2 <= n_classes <= n_nodes:
        raise ValueError(f"n_classes must be from 2 to n_nodes ({n_nodes}), not {n_classes}.")
    if homophily is not None and not 0 <= homophily <= 1:
        raise ValueError(f"homophily must be from 0 to 1, or None; got {homophily}.")
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n_nodes) % n_classes
    directions = rng.normal(size=(n_features, n_classes))
    if n_classes <= n_features:  # Then the centres can be orthogonal.
        directions = np.linalg.qr(directions).Q
    centres = (directions * (feature_signal / np.linalg.norm(directions, axis=0))).T
    features = rng.normal(size=(n_nodes, n_features)) + centres[labels]

    n_edges = round(n_nodes * mean_degree / 2)
    is_within_class = rng.random(n_edges) < (1 / n_classes if homophily is None else homophily)
    source = rng.integers(n_classes, size=n_edges)
    other = (source + rng.integers(1, n_classes, size=n_edges)) % n_classes
    endpoint_classes = np.column_stack([source, np.where(is_within_class, source, other)])
    edges = np.empty_like(endpoint_classes)
    for label in range(n_classes):
        members = np.flatnonzero(labels == label)
        probabilities = None
        if degree_tail:
            propensity = 1 + rng.pareto(degree_tail, len(members))
            probabilities = propensity / propensity.sum()
        is_endpoint = endpoint_classes == label
        edges[is_endpoint] = rng.choice(members, is_endpoint.sum(), p=probabilities)
    return Graph(
        features, edges, labels, weights=False, name="generated", notes=["This graph is generated."]
    )

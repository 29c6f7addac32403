"""How labels relate across edges, with no model."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr

from wgsrc.graph import Graph

MEASURES = ["edge", "node", "class_insensitive", "adjusted", "label_informativeness"]


def homophily(graph: Graph) -> pd.Series:
    """Five measures of how labels relate across the cleaned edges between labelled nodes.

    `edge` is the share of edges within a class, and `node` averages that over nodes that have a
    neighbour. `class_insensitive` is Lim et al.'s (2021). `adjusted`, which is 0 at chance, and
    `label_informativeness`, I(y_u; y_v) / H(y_u), are Platonov et al.'s (2023). They are NaN unless
    edges touch two classes, and so for a regression graph.

    >>> from wgsrc import Graph, homophily
    >>> homophily(Graph(None, [(0, 1), (2, 3)], ["a", "b", "a", "b"])).round(6).tolist()
    [0.0, 0.0, 0.0, -1.0, 1.0]
    """
    labelled = np.flatnonzero(graph.is_labelled)
    codes = graph.codes[labelled]
    shape = graph.n_nodes, codes.max(initial=0) + 1
    one_hot = sparse.csr_array((np.ones(len(codes)), (labelled, codes)), shape)
    neighbour_counts = graph.adjacency @ one_hot
    joint = (one_hot.T @ neighbour_counts).toarray()
    if np.count_nonzero(joint.sum(axis=1)) < 2:
        return pd.Series(np.nan, MEASURES, name=graph.name)
    joint /= joint.sum()
    marginal = joint.sum(axis=1)
    degree = neighbour_counts.sum(axis=1)[labelled]
    n_same_class = neighbour_counts.multiply(one_hot).sum(axis=1)[labelled]
    by_class = joint.diagonal() / np.where(marginal, marginal, 1)
    by_chance = marginal @ marginal
    values = [
        joint.trace(),
        np.mean(n_same_class[degree > 0] / degree[degree > 0]),
        (by_class - np.bincount(codes) / len(codes)).clip(0).sum() / (len(graph.classes) - 1),
        (joint.trace() - by_chance) / (1 - by_chance),
        2 - entr(joint).sum() / entr(marginal).sum(),
    ]
    return pd.Series(values, MEASURES, name=graph.name)

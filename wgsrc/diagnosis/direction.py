"""A cheap screening test of whether the order of an edge's endpoints depends on the labels."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from wgsrc.diagnosis.duplicates import project_randomly
from wgsrc.diagnosis.folds import compute_strata
from wgsrc.graph import Graph

# A convention: the family-wise level. A false positive costs only one more fit.
SIGNIFICANCE_LEVEL = 0.001
# Resource limits.
MAX_CLASSES = 32
MAX_SAMPLES = 100_000


def has_informative_direction(graph: Graph) -> bool:
    """Whether the difference between out- and in-neighbours has unequal means across classes.

    This is Welch's test, since under homophily the classes differ in variance.
    """
    arcs = graph.arcs.astype(np.float32)
    net_arcs = arcs - arcs.T
    if not net_arcs.count_nonzero():
        return False
    strata = compute_strata(graph)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(graph.is_labelled))[:MAX_SAMPLES]
    largest_classes = np.argsort(-np.bincount(strata[rows]))[:MAX_CLASSES]
    features = project_randomly(graph.features)
    columns = [np.ones(graph.n_nodes), strata[:, None] == largest_classes]
    columns.append(features - features.mean(axis=0))
    differences = net_arcs[rows] @ np.column_stack(columns).astype(np.float32)
    differences = differences / graph.degree[rows, None].clip(1)

    by_class = pd.DataFrame(differences).groupby(strata[rows])
    counts = by_class.size().to_numpy()[:, None]
    means = by_class.mean().to_numpy()
    variances = by_class.var(ddof=0).to_numpy()
    # A small class can have a low variance by chance, so the pooled variance is a lower bound.
    pooled_variance = (counts * variances).sum(axis=0) / len(rows)
    precisions = counts / np.maximum(variances, pooled_variance.clip(1e-12))
    deviations = means - np.average(means, axis=0, weights=precisions)
    p_values = chdtrc(len(counts) - 1, (precisions * deviations**2).sum(axis=0))
    return p_values.min() < SIGNIFICANCE_LEVEL / len(p_values)

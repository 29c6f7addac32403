"""The table of known graphs, and any diagnosis as a row of it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.diagnosis import ablation as arms
from wgsrc.diagnosis.atlas import COMPONENTS
from wgsrc.diagnosis.homophily import homophily
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.graph import Graph

# The chapter "A field guide to graphs" writes this file.
TABLE_FILE = Path(__file__).with_name("field_guide.csv")
GAINS = {
    "gain_smoothing": arms.SMOOTHING,
    "gain_neighbours": arms.NEIGHBOURS,
    "gain_degree": arms.DEGREE,
    "gain_links": arms.LINKS,
    "gain_labels": arms.LABELS,
    "gain_everything": arms.ALL_SIGNALS,
}
# Resource limit.
N_SAMPLED_PAIRS = 20_000


def field_guide() -> pd.DataFrame:
    """Our measurements of the known graphs: a row for each, indexed by the name that `load` takes.

    Each was measured as `diagnose` measures it, with all its labels and none of its fixed splits.
    Scores are balanced accuracies in percent, and gains are in points. What does not apply to a
    graph without features is empty.

    Returns
    -------
    DataFrame
        - `family`, and the numbers of `nodes`, `edges`, `features` and `classes`;
        - `mean_degree`, `degree_spread` (standard deviation over mean) and `clustering` (how often
          two neighbours of a node are linked);
        - `edge_homophily`, `adjusted_homophily` and `label_informativeness`;
        - `duplicates`, the share of nodes that are copies of another;
        - the seven components of the `fingerprint`, and `excess_<component>` over the null;
        - `graph_helps`, the scores of guessing (`chance`) and of the `features_alone`, and
          `gain_<kind>` over the latter for each kind of signal;
        - the held-out scores of `mlp`, `gcn`, `graphsage`, `linkx`, `boosting`, `wgsrc` and
          `extended`, and the `best_network` of the first four;
        - the network `recommended` by a rule that was fixed without this graph's family.

    Examples
    --------
    >>> import wgsrc
    >>> wgsrc.field_guide().loc["cora", "family"]
    'citations'
    """
    return pd.read_csv(TABLE_FILE, index_col="graph")


def describe_graph(verdict: Verdict, fingerprint: pd.DataFrame) -> pd.Series:
    """A graph as a row of the `field_guide`, without the family and the models' scores."""
    graph = verdict.graph
    label_statistics = homophily(graph)
    fingerprint = fingerprint.reindex(index=COMPONENTS, columns=["observed", "excess"])
    row = {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "features": graph.features.shape[1] if graph.has_features else 0,
        "classes": len(graph.classes),
        "mean_degree": graph.degree.mean(),
        "degree_spread": graph.degree.std() / graph.degree.mean() if graph.n_edges else np.nan,
        "clustering": estimate_clustering(graph),
        "edge_homophily": label_statistics["edge"],
        "adjusted_homophily": label_statistics["adjusted"],
        "label_informativeness": label_statistics["label_informativeness"],
        "duplicates": 1 - (verdict.duplicate_ids.max() + 1) / graph.n_nodes,
        **fingerprint["observed"],
        **fingerprint["excess"].add_prefix("excess_"),
        **summarise_ablation(verdict),
    }
    return pd.Series(row, name=graph.name)


def summarise_ablation(verdict: Verdict) -> dict[str, Any]:
    """The columns of the `field_guide` that come from the ablation, in balanced accuracy."""
    ablation = verdict.ablation.with_scoring("balanced_accuracy")
    row = {
        "graph_helps": verdict.graph_helps,
        "chance": ablation.get_score(arms.DUMMY),
        "features_alone": ablation.get_score(arms.FEATURES)
        if verdict.graph.has_features
        else np.nan,
    }
    for column, name in GAINS.items():
        row[column] = ablation.compare(name).gain if name in ablation.predictions else np.nan
    return row


def estimate_clustering(graph: Graph) -> float:
    """The mean local clustering coefficient, from a sample of pairs of neighbours."""
    degree = graph.degree
    if degree.max() < 2:
        return np.nan
    rng = np.random.default_rng(0)
    centres = rng.choice(np.flatnonzero(degree >= 2), N_SAMPLED_PAIRS)
    first = rng.integers(degree[centres])
    second = (first + rng.integers(1, degree[centres])) % degree[centres]
    adjacency = graph.adjacency
    return float(adjacency[*adjacency.indices[adjacency.indptr[centres] + [first, second]]].mean())

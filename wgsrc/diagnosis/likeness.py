"""Nearest-neighbour search among the field guide's graphs, on standardised meta-features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wgsrc.diagnosis.atlas import COMPONENTS
from wgsrc.diagnosis.recommendation import NETWORKS

TOPOLOGY_DESCRIPTIONS = {
    "mean_degree": "the number of neighbours",
    "degree_spread": "how unequal the degrees are",
    "clustering": "how often neighbours are linked",
    "adjusted_homophily": "how often neighbours share a label",
    "label_informativeness": "what a neighbour's label tells",
}
SCORE_DESCRIPTIONS = {
    "features_alone": "how well the features predict",
    "gain_smoothing": "the gain from smoothing",
    "gain_links": "the gain from who the neighbours are",
    "gain_everything": "the gain from the graph",
}
DESCRIPTIONS = TOPOLOGY_DESCRIPTIONS | SCORE_DESCRIPTIONS

# Sets of meta-features. The field guide's chapter tests the default, `TRAITS`, against the others.
WIRING = list(TOPOLOGY_DESCRIPTIONS)
SIGNALS = list(SCORE_DESCRIPTIONS)
FINGERPRINT = list(COMPONENTS)
TRAITS = WIRING + SIGNALS
# A convention: the quantile of the guide's nearest-neighbour distances that still counts as near.
NEAR_QUANTILE = 0.9


def standardise_meta_features(rows: pd.DataFrame, guide: pd.DataFrame) -> pd.DataFrame:
    """The meta-features of `rows` and then of `guide`, as z-scores among the graphs of `guide`.

    Scores first become fractions of the range above chance, and counts logarithms.
    """
    columns = ["chance", *TRAITS, *FINGERPRINT]
    values = pd.concat([each.reindex(columns=columns).astype(float) for each in (rows, guide)])
    values["features_alone"] -= values["chance"]
    values[SIGNALS] = values[SIGNALS].div(100 - values["chance"], axis=0)
    counts = ["mean_degree", "degree_spread", "complexity"]
    values[counts] = np.log1p(values[counts])
    reference = values[len(rows) :]
    return (values - reference.mean()) / reference.std().replace(0, np.nan)


def distances(
    rows: pd.DataFrame, guide: pd.DataFrame, traits: Sequence[str] = TRAITS
) -> pd.DataFrame:
    """From each row to each graph of `guide`: the RMS difference of the z-scores that both have.

    >>> import wgsrc
    >>> from wgsrc.diagnosis.likeness import distances
    >>> guide = wgsrc.field_guide()
    >>> between = distances(guide, guide)
    >>> bool(between.loc["texas", "cornell"] < between.loc["texas", "cora"])
    True
    """
    z_scores = np.ma.masked_invalid(standardise_meta_features(rows, guide)[list(traits)].to_numpy())
    differences = z_scores[: len(rows), None] - z_scores[len(rows) :]
    return pd.DataFrame((differences**2).mean(axis=2) ** 0.5, rows.index, guide.index)


def near_distance(guide: pd.DataFrame) -> float:
    """The distance within which `NEAR_QUANTILE` of the graphs of `guide` have another."""
    to_others = distances(guide, guide).mask(np.eye(len(guide), dtype=bool))
    return float(to_others.min(axis=1).quantile(NEAR_QUANTILE))


def find_similar_graphs(row: pd.Series, guide: pd.DataFrame) -> pd.DataFrame:
    """`guide`, nearest first, with four more columns.

    They are the `distance` from the graph that `row` describes, whether that is `near`, the two
    meta-features in which the graphs are most `alike`, and the one in which each `differs` most.
    """
    query = row.to_frame().T
    z_scores = standardise_meta_features(query, guide)[TRAITS].to_numpy()
    differences = abs(z_scores[1:] - z_scores[0])
    descriptions = np.array(list(DESCRIPTIONS.values()))
    # Sharing an extreme value says more than sharing a typical one. Missing values sort last.
    alike = descriptions[np.argsort(3 * differences - abs(z_scores[1:]))[:, :2]]
    distance = distances(query, guide).iloc[0]
    columns = {
        "distance": distance,
        "near": distance <= near_distance(guide),
        "alike": list(map(", and in ".join, alike)),
        "differs": descriptions[np.argsort(-differences)[:, 0]],
    }
    return pd.DataFrame(columns).join(guide).sort_values("distance", kind="stable")


def describe_nearest_graph(similar: pd.DataFrame) -> str:
    """What `find_similar_graphs` found: the nearest graph and its best network, or that none is."""
    nearest = similar.iloc[0]
    if not nearest.near:
        return (
            f"None of the {len(similar)} known graphs is near this one. The least far is "
            f"{nearest.name} ({nearest.family}), which differs most in {nearest.differs}."
        )
    return (
        f"The nearest known graph is {nearest.name} ({nearest.family}). The two are alike in "
        f"{nearest.alike}. The best network there was {NETWORKS[nearest.best_network]}."
    )


def embed_graphs(guide: pd.DataFrame, row: pd.Series | None = None) -> pd.DataFrame:
    """The first two principal components of the graph that `row` describes, then of `guide`'s.

    The names of the columns serve as axis titles.
    """
    rows = guide[:0] if row is None else row.to_frame("your graph").T
    # A missing meta-feature is imputed as the mean.
    z_scores = standardise_meta_features(rows, guide)[TRAITS].fillna(0)
    directions = np.linalg.svd(z_scores[len(rows) :]).Vh[:2]
    # Each component's largest loading is made positive.
    directions *= np.sign(directions.max(axis=1) + directions.min(axis=1))[:, None]
    loadings = pd.DataFrame(directions.T, TRAITS)
    horizontal = loadings[0].idxmax()
    vertical = loadings[1].drop(horizontal).idxmax()
    loadings.columns = [f"Rises with {DESCRIPTIONS[name]}" for name in (horizontal, vertical)]
    return z_scores @ loadings

"""Which network to try first: the one whose signals do best in the white box."""

import pandas as pd

NETWORKS = {"mlp": "MLP", "gcn": "GCN", "graphsage": "GraphSAGE", "linkx": "LINKX"}


def compute_proxy_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """For each graph and network, the white box's score on the signals that the network reads.

    Without features, GCN and GraphSAGE are given the degree, and an MLP has nothing to read.
    """
    baseline = rows["features_alone"].fillna(rows["chance"])
    scores = {
        "mlp": rows["features_alone"],
        "gcn": baseline + rows["gain_smoothing"].fillna(rows["gain_degree"]),
        "graphsage": baseline + rows["gain_neighbours"].fillna(rows["gain_degree"]),
        "linkx": baseline + rows["gain_links"],
    }
    return pd.DataFrame(scores).astype(float)


def predict_network_scores(row: pd.Series, guide: pd.DataFrame) -> pd.Series:
    """Each network's proxy score, plus its median offset from the proxy in `guide`."""
    proxy_scores = compute_proxy_scores(pd.DataFrame([row])).iloc[0]
    offsets = guide[list(NETWORKS)] - compute_proxy_scores(guide)
    median_offset = offsets.groupby(guide["family"]).mean().median()
    return proxy_scores + median_offset.fillna(0)


def recommend(row: pd.Series, guide: pd.DataFrame) -> str:
    """The network to try first on the graph that `row` describes. It agrees with the verdict."""
    expected = predict_network_scores(row, guide).dropna()
    if row["graph_helps"] == "no" and "mlp" in expected:
        return "mlp"
    if row["graph_helps"] == "yes":
        expected = expected.drop("mlp", errors="ignore")
    return str(expected.idxmax())

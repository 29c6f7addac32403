"""One function for each publisher's file format, which parses the files in a directory.

Where PyTorch Geometric has a class for a format, the arrays are the same as its own, in the same
order. Reading them here spares every process the import of PyTorch.
"""

import json
import pickle
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.datasets.arrays import (
    GraphArrays,
    build_indicators,
    deduplicate_edges,
    map_ids_to_rows,
    mask_negative_labels,
    remove_self_loops,
    symmetrise_edges,
)
from wgsrc.split import Split

# Set by the publishers. The five Twitch graphs share one vocabulary.
N_TWITCH_FEATURES = 3170
N_PLANETOID_VALIDATION_NODES = 500


def read_geom_gcn(directory: Path, lists_words: bool = False) -> GraphArrays:
    """Web pages, whose rows hold a 0 or a 1 for every word or, with `lists_words`, its indices."""
    nodes = pd.read_csv(directory / "out1_node_feature_label.txt", sep="\t").sort_values("node_id")
    cells = nodes.iloc[:, 1]
    if lists_words:
        features = build_indicators(list(cells.str.split(",")))
    else:
        digits = "".join(cells).replace(",", "").encode()
        features = np.frombuffer(digits, np.uint8).reshape(len(nodes), -1) - ord("0")
    edges = _read_integers(directory, "out1_graph_edges.txt", skiprows=1)
    splits = []
    for path in sorted(directory.glob("*_split_0.6_0.2_?.npz")):
        with np.load(path) as file:
            splits.append(Split(*(file[f"{part}_mask"] > 0 for part in ("train", "val", "test"))))
    return GraphArrays(features, deduplicate_edges(edges), nodes["label"].to_numpy(), tuple(splits))


def read_sparse_npz(directory: Path) -> GraphArrays:
    """The Amazon, Coauthor and CitationFull graphs. Word counts are binarised."""
    [path] = directory.glob("*.npz")
    with np.load(path) as file:
        features = _read_csr(file, "attr") > 0
        edges = np.column_stack(_read_csr(file, "adj").tocoo().coords)
        labels = file["labels"].astype(np.int64)
    return GraphArrays(features, symmetrise_edges(remove_self_loops(edges)), labels)


def read_planetoid(directory: Path) -> GraphArrays:
    """Cora and CiteSeer with their public split. A few of CiteSeer's nodes have no row."""

    def unpickle(suffix: str) -> Any:
        [path] = directory.glob(f"ind.*.{suffix}")
        with path.open("rb") as file:
            return _ArrayUnpickler(file, encoding="latin1").load()

    test = _read_integers(directory, "ind.*.test.index")
    stored_features = sparse.vstack([unpickle("allx"), unpickle("tx")]).toarray()
    rows = np.r_[: len(stored_features) - len(test), test]
    features = np.zeros((rows.max() + 1, stored_features.shape[1]), np.float32)
    features[rows] = stored_features
    labels = np.zeros(len(features), np.int64)
    labels[rows] = np.vstack([unpickle("ally"), unpickle("ty")]).argmax(axis=1)

    # PyTorch Geometric sorts these edges by their target.
    pairs = [(other, node) for node, others in unpickle("graph").items() for other in others]
    edges = deduplicate_edges(remove_self_loops(np.array(pairs)))[:, ::-1]
    n_train = len(unpickle("y"))
    val = n_train + np.arange(N_PLANETOID_VALIDATION_NODES)
    return GraphArrays(features, edges, labels, (Split(np.arange(n_train), val, np.sort(test)),))


def read_heterophilous(directory: Path, symmetrise: bool = False) -> GraphArrays:
    """A graph of Platonov et al. (2023). The undirected ones list each edge once."""
    [path] = directory.glob("*.npz")
    with np.load(path) as file:
        edges = symmetrise_edges(file["edges"]) if symmetrise else file["edges"]
        splits = map(Split, file["train_masks"], file["val_masks"], file["test_masks"], strict=True)
        return GraphArrays(file["node_features"], edges, file["node_labels"], tuple(splits))


def read_edge_list(
    directory: Path, n_header_rows: int = 0, deduplicate: bool = False
) -> GraphArrays:
    """A graph without features: a file of ids with their labels, and one of pairs of ids."""
    ids, labels = _read_integers(directory, "*labels*.txt", skiprows=n_header_rows).T
    edges = map_ids_to_rows(ids, _read_integers(directory, "*edgelist*"))
    return GraphArrays(None, deduplicate_edges(edges) if deduplicate else edges, labels)


def read_facebook(directory: Path) -> GraphArrays:
    """A college's students. Gender is the label, and each other attribute is a category."""
    from scipy.io import loadmat

    file = loadmat(directory / "data.mat", spmatrix=False)
    attributes = list(file["local_info"].T.astype(np.int64))
    gender = attributes.pop(1)
    codes = [pd.factorize(column, sort=True)[0] for column in attributes]
    features = sparse.hstack([build_indicators(column[:, None]) for column in codes])
    edges = deduplicate_edges(np.column_stack(file["A"].nonzero()))
    return GraphArrays(features, edges, mask_negative_labels(gender - 1))


def read_twitch(directory: Path) -> GraphArrays:
    """Streamers, numbered by `new_id`. The French table repeats two, with the same label."""
    nodes = pd.read_csv(directory / "target.csv").drop_duplicates("new_id").sort_values("new_id")
    words = json.loads((directory / "features.json").read_bytes())
    features = build_indicators([words[str(node)] for node in nodes["new_id"]], N_TWITCH_FEATURES)
    edges = pd.read_csv(directory / "edges.csv").to_numpy()
    return GraphArrays(features, edges, nodes["mature"].to_numpy())


def read_nba(directory: Path) -> GraphArrays:
    nodes = pd.read_csv(directory / "nba.csv")
    edges = map_ids_to_rows(nodes.pop("user_id"), _read_integers(directory, "nba_relationship.txt"))
    labels = mask_negative_labels(nodes.pop("SALARY").to_numpy())
    return GraphArrays(nodes, edges, labels)


def read_german_credit(directory: Path) -> GraphArrays:
    nodes = pd.read_csv(directory / "german.csv")
    labels = nodes.pop("GoodCustomer").to_numpy()
    nodes = nodes.map(lambda cell: cell.lower() if isinstance(cell, str) else cell)
    return GraphArrays(nodes, np.loadtxt(directory / "german_edges.txt").astype(np.int64), labels)


def read_school(directory: Path) -> GraphArrays:
    """Pupils and teachers. An edge's weight is the seconds that two people spent face to face."""
    import networkx as nx

    network = nx.read_gexf(directory / "sp_data_school_day_1_g.gexf")
    nodes = pd.DataFrame(network.nodes.values())
    contacts = nx.to_pandas_edgelist(network)
    edges = map_ids_to_rows(list(network), contacts[["source", "target"]].to_numpy())
    labels = nodes["classname"].to_numpy()
    features = nodes[["gender"]].map(str.lower)
    return GraphArrays(features, edges, labels, weights=contacts["duration"].to_numpy())


def read_telegram(directory: Path) -> GraphArrays:
    matrix = sparse.load_npz(directory / "telegram_adj.npz").tocoo()
    labels = np.load(directory / "telegram_labels.npy")
    return GraphArrays(None, np.column_stack(matrix.coords), labels, weights=matrix.data)


def read_tu_collection(directory: Path) -> GraphArrays:
    """Small graphs of the TU collection (Morris et al., 2020), with one-hot node types."""
    _, node_types = np.unique(_read_integers(directory, "*_node_labels.txt"), return_inverse=True)
    _, labels = np.unique(_read_integers(directory, "*_graph_labels.txt"), return_inverse=True)
    # The files number nodes and graphs from 1.
    edges = _read_integers(directory, "*_A.txt", delimiter=",") - 1
    sizes = np.bincount(_read_integers(directory, "*_graph_indicator.txt") - 1)
    return GraphArrays(np.eye(node_types.max() + 1)[node_types], edges, labels, sizes=sizes)


def read_tuned_split(directory: Path, file_name: str) -> Split:
    with np.load(directory / file_name) as file:
        return Split(*(np.sort(file[part]) for part in ("train", "valid", "test")))


def read_imdb(directory: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edge table and the node table, each concatenated from a file per type."""
    tables = [pd.read_parquet(path) for path in sorted(directory.glob("imdb_*.parquet.gzip"))]
    edges = pd.concat([table for table in tables if "nodeId" not in table], ignore_index=True)
    edges.columns = ["source", "target", "relation"]
    nodes = pd.concat(table for table in tables if "nodeId" in table)
    nodes = nodes.rename(columns={"nodeId": "id", "labels": "node_type"})
    return edges, nodes.sort_values("id", ignore_index=True)


def read_counties(directory: Path, year: int = 2012) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edge table, and the node table joined from five files by FIPS code."""

    def read_table(name: str, key: str = "FIPS") -> pd.DataFrame:
        table = pd.read_csv(directory / name, thousands=",", encoding="latin-1")
        return table.groupby(key).first(skipna=False)

    # A county is named only on the first row of its neighbours.
    borders = pd.read_csv(directory / "adjacency.txt", sep="\t", header=None, encoding="latin-1")
    edges = borders[[1, 3]].ffill().astype(int).set_axis(["source", "target"], axis=1)
    population = read_table("population.csv")
    results = read_table("election.csv", "fips_code")
    republican, democratic = results[f"gop_{year}"], results[f"dem_{year}"]
    columns = {
        "income": read_table("income.csv")[f"MedianIncome{year}"],
        "migration": population[f"R_NET_MIG_{year}"],
        "birth": population[f"R_birth_{year}"],
        "death": population[f"R_death_{year}"],
        "education": read_table("education.csv")[f"BachelorRate{year}"],
        "unemployment": read_table("unemployment.csv")[f"Unemployment_rate_{year}"],
        "election": (republican - democratic) / (republican + democratic),
    }
    # The files also hold rows for whole states, which have no borders.
    return edges, pd.DataFrame(columns, np.unique(edges), dtype=float).reset_index(names="id")


class _ArrayUnpickler(pickle.Unpickler):
    """Opens Planetoid's Python 2 pickles. It builds arrays and lists, and runs nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        reconstruct: Any = np.empty(0).__reduce__()[0]
        for allowed in (reconstruct, np.ndarray, np.dtype, sparse.csr_matrix, defaultdict, list):
            if allowed.__name__ == name:
                return allowed
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed in a data file")


def _read_integers(directory: Path, pattern: str, **options: Any) -> np.ndarray:
    [path] = directory.glob(pattern)
    return np.loadtxt(path, dtype=np.int64, **options)


def _read_csr(file: Any, name: str) -> sparse.csr_array:
    buffers = (file[f"{name}_data"], file[f"{name}_indices"], file[f"{name}_indptr"])
    return sparse.csr_array(buffers, shape=file[f"{name}_shape"])

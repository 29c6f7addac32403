"""The column encoder: text, categories, and applying a fitted encoder to a new table."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import wgsrc
from wgsrc.preprocessing.arrays import dense

ROW_COUNT = 120
WORDS = "red green blue fast slow river hill stone café naïve".split()  # noqa: SIM905


def make_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"n{row}" for row in range(ROW_COUNT)],
            "income": rng.lognormal(8, 1, ROW_COUNT).round(2),
            "joined": pd.date_range("2023-01-01", periods=ROW_COUNT).strftime("%d/%m/%Y"),
            "town": rng.choice(["Ely", "Rye", "Looe"], ROW_COUNT),
            "tags": [";".join(rng.choice(WORDS, 2, replace=False)) for _ in range(ROW_COUNT)],
            "bio": [" ".join(rng.choice(WORDS, 6)) + "." for _ in range(ROW_COUNT)],
            "kind": rng.choice(["oak", "elm"], ROW_COUNT),
        }
    )
    table.loc[::7, "income"] = np.nan
    return table


def read_nodes(nodes, **options):
    edges = pd.DataFrame({"source": nodes["id"].iloc[:-1].array, "target": nodes["id"][1:].array})
    return wgsrc.read_graph(edges, nodes, **{"label": "kind"} | options)


def encode_column(cells, name="x", **options):
    nodes = pd.DataFrame({"id": range(len(cells)), name: cells})
    return read_nodes(nodes.assign(kind=nodes["id"] % 2), **options)


def test_text_equals_scikit_learn_tfidf():
    cells = [*make_table()["bio"], "one UNIQUE red word, here"]
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True)
    expected = vectorizer.fit_transform(cells)
    graph = encode_column(cells)
    assert graph.feature_names == [f"x[{word}]" for word in vectorizer.get_feature_names_out()]
    assert sparse.issparse(graph.features)
    assert_allclose(graph.features.toarray(), expected.toarray())


def test_every_level_has_a_feature_and_missing_has_an_indicator():
    graph = encode_column([f"town {index % 300}" for index in range(900)] + ["rare", None])
    assert sparse.issparse(graph.features)
    assert graph.features.shape[1] == graph.features.nnz - 600 == 302
    names = np.array(graph.feature_names)[graph.features[-2:].indices]
    assert names.tolist() == ["x=rare", "x is missing"]


@pytest.mark.parametrize(
    ("name", "cells", "options", "expected"),
    [
        ("x", ["02134", "10001"], {}, ["x=02134", "x=10001"]),
        ("zip", [2134, 10001], {}, ["zip=2134", "zip=10001"]),
        ("RegionCode", [7.0, 12.0], {}, ["RegionCode=7", "RegionCode=12"]),
        ("lines_of_code", [7, 12], {}, ["lines_of_code"]),
        ("f7", [3, 5], {"categorical": ["F7"]}, ["f7=3", "f7=5"]),
        ("x", ["York", "york", "York", "Ely"], {}, ["x=Ely", "x=York"]),
        ("x", ["BB", "Bb", "bb"], {}, ["x=BB", "x=Bb", "x=bb"]),
        ("x", ["BB", "bb"], {}, ["x=BB", "x=bb"]),
        ("x", ["Lee, Ann", "Lee, Bo", "Roe"], {}, ["x=Lee, Ann", "x=Lee, Bo", "x=Roe"]),
        ("x", ["folk, jazz", "jazz, pop", "pop"], {}, ["x[folk]", "x[jazz]", "x[pop]"]),
        ("x", ["[1. 0. ... 0. 0.]", "[0. 0. ... 0. 1.]"], {}, ["constant"]),
    ],
)
def test_column_type_is_inferred_from_name_and_cells(name, cells, options, expected):
    assert encode_column(cells * 10, name, **options).feature_names == expected


def test_feature_info_and_column_values_refer_to_the_source_columns():
    table = make_table()
    graph = read_nodes(table)
    kinds = graph.feature_info.groupby("column", sort=False)["kind"].agg(set).to_dict()
    assert kinds == {
        "income": {"numeric", "indicator"},
        "joined": {"numeric"},
        "town": {"category"},
        "tags": {"list"},
        "bio": {"text"},
    }
    values = graph.get_column_values([5, 7])
    assert values.index.tolist() == ["n5", "n7"]
    assert values.columns.tolist() == list(kinds)
    assert_allclose(values["income"], table["income"][[5, 7]])
    assert values["bio"].tolist() == table["bio"][[5, 7]].tolist()


@pytest.mark.parametrize("label", ["kind", None])
@pytest.mark.parametrize("as_csv", [False, True])
def test_fitted_encoder_reproduces_training_features_on_a_subset(tmp_path, label, as_csv):
    """Alone, these rows have other statistics, no missing income and only ambiguous dates."""
    table = make_table()
    graph = read_nodes(table)
    nodes = table.iloc[1:6, ::-1].drop(columns="kind").rename(columns=str.upper).assign(extra=3)
    if as_csv:
        nodes.to_csv(tmp_path / "new.csv", index=False)
        nodes = tmp_path / "new.csv"
    edges = pd.DataFrame({"source": ["n1"], "target": ["n2"]})
    new = wgsrc.read_graph(edges, nodes, label=label, encoder=graph.encoder)
    assert new.encoder == graph.encoder
    assert new.feature_names == graph.feature_names
    assert not new.is_labelled.any()
    assert_allclose(dense(new.features), dense(graph.features[1:6]), atol=1e-12)


def test_fitted_encoder_ignores_unseen_levels_and_words():
    graph = read_nodes(make_table())
    nodes = make_table().head(3).assign(town="Oslo", bio="entirely new words", tags="x;y")
    new = read_nodes(nodes, encoder=graph.encoder)
    assert new.features[:, (graph.feature_info["kind"] != "numeric").to_numpy()].sum() == 1


def test_fitted_encoder_applies_to_networkx_graphs_and_data_frames():
    table = make_table().set_index("id")
    graph = wgsrc.Graph(table, [], table["kind"])
    network = nx.Graph()
    network.add_nodes_from(table.tail(4).drop(columns="kind").to_dict("index").items())
    for new in (
        wgsrc.as_graph(network, encoder=graph.encoder),
        wgsrc.Graph(table.tail(4), [], [None] * 4, encoder=graph.encoder),
    ):
        assert_allclose(dense(new.features), dense(graph.features[-4:]), atol=1e-12)


def test_fitted_encoder_raises_on_missing_or_retyped_columns():
    encoder = read_nodes(make_table()).encoder
    with pytest.raises(ValueError, match="needs the columns 'town'"):
        read_nodes(make_table().drop(columns="town"), encoder=encoder)
    with pytest.raises(ValueError, match=r"expects a number.*'income'.*'high'"):
        read_nodes(make_table().assign(income="high"), encoder=encoder)


def test_encoders_are_equal_only_if_they_encode_alike():
    graph = read_nodes(make_table())
    restored = pickle.loads(pickle.dumps(graph))
    assert graph.encoder == restored.encoder == read_nodes(make_table()).encoder
    assert graph.digest == restored.digest
    assert graph.encoder != read_nodes(make_table().head(100)).encoder
    assert graph.replace(features=2 * graph.features).encoder is None


def test_node_feature_value_rows_are_a_sparse_table():
    nodes = make_table()[["id", "kind"]].head(40)
    triples = [(f"n{row}", f"f{(row + step) % 80}", 1) for row in range(39) for step in (0, 1, 41)]
    graph = read_nodes(nodes, features=pd.DataFrame(triples, columns=["node", "name", "value"]))
    assert graph.features.nnz == len(triples)
    names = np.array(graph.feature_names)[graph.features[[2]].indices]
    assert set(names) == {"features[f2]", "features[f3]", "features[f43]"}

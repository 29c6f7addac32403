"""Run by run against the original authors' results."""

import numpy as np
import pytest

import wgsrc
from wgsrc.studies.protocols import atlas_model, paper_model
from wgsrc.studies.published import FIGURE_8, TABLE_5
from wgsrc.studies.repeats import run_repeats

PARAMS = ["n_coordinates", "max_dim", "energy", "alphas", "weight"]


def assert_same_runs(actual, expected):
    actual = actual.assign(alphas=[str(list(alphas)) for alphas in actual.alphas])
    assert actual[PARAMS].values.tolist() == expected[PARAMS].values.tolist()
    accuracies = ["val_accuracy", "test_accuracy"]
    np.testing.assert_allclose(actual[accuracies], expected[accuracies], atol=1e-12)


@pytest.mark.parametrize("name", wgsrc.PAPER_GRAPHS)
def test_table_1_runs_match_published(real_data, published, name):
    graph = real_data(name)
    expected = published("wgsrc_repeats.csv").query("dataset == @name")
    assert_same_runs(run_repeats(graph, {"WG-SRC": paper_model(graph)}), expected)


@pytest.mark.parametrize("name", wgsrc.PAPER_GRAPHS)
def test_table_4_runs_match_published(real_data, published, name):
    table = published("intervention_repeats.csv").query("dataset == @name")
    models = {variant: wgsrc.WGSRC("reduced", variant) for variant in table.variant.unique()}
    for variant, actual in run_repeats(real_data(name), models).groupby("model"):
        expected = table[table.variant == variant]
        if (name, variant) == ("chameleon", "raw_only"):
            # The rank cap can cut through a repeated eigenvalue, so the subspace is not unique.
            np.testing.assert_allclose(
                actual.test_accuracy, expected.test_accuracy, atol=2.01 / 456
            )
        else:
            assert_same_runs(actual, expected)


@pytest.mark.parametrize("name", wgsrc.PAPER_GRAPHS)
def test_atlas_and_fingerprint_match_published(real_data, published, name):
    model = atlas_model(real_data(name))
    actual = 100 * wgsrc.fingerprint(model)
    np.testing.assert_allclose(actual[TABLE_5.columns], TABLE_5.loc[name], atol=0.005)
    assert actual.high_pass_shift == pytest.approx(FIGURE_8[name], abs=0.05)
    if name == "amazon-computers":  # the authors released no atlas for it
        return
    expected = published("atlas_test_nodes.csv").query("dataset == @name").set_index("node")
    atlas = wgsrc.node_atlas(model, "test").loc[expected.index]
    assert len(atlas) == len(model.split_.test)
    np.testing.assert_allclose(
        atlas.filter(like="share_"), expected.filter(like="share_"), atol=1e-6
    )
    columns = ["label", "degree", "prediction", "pca_prediction", "ridge_prediction"]
    columns += ["pca_margin", "ridge_margin"]
    np.testing.assert_allclose(atlas[columns], expected[columns], atol=1e-6)

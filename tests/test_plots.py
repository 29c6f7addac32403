from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection

import wgsrc
from wgsrc import plots
from wgsrc.studies.statistics import mean_interval


@pytest.mark.parametrize(("n_nodes", "n_classes"), [(100, 2), (12_000, 40)])
def test_plots_escape_names_and_labels_do_not_overlap(n_nodes, n_classes):
    planted = wgsrc.planted_graph(n_nodes, n_classes, 8, feature_signal=1)
    names = np.array([f"$\\bad{{{c}$" for c in range(n_classes)])
    graph = planted.replace(labels=names[planted.labels], name="_costs in $\\oops$")
    model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.stratified_split(graph, 0.1, 0.1))
    atlas = wgsrc.node_atlas(model)
    fingerprints = pd.DataFrame([wgsrc.fingerprint(model)]).rename_axis("dataset").reset_index()
    frames = {
        plots.phase_portrait: atlas,
        plots.margins: atlas,
        plots.simplex: fingerprints,
        plots.error_shift: fingerprints,
        plots.subspace_ranks: wgsrc.class_subspaces(model),
        plots.pair_heatmap: wgsrc.class_pairs(model),
        plots.explanation: model.explain(0),
        plots.excess: wgsrc.null_reference(model, "val", n_draws=2),
    }
    for plot, frame in frames.items():
        ax = plot(frame)
        ax.figure.canvas.draw()
        assert ax.has_data()
        for labels in (ax.get_yticklabels(), ax.texts):
            boxes = [label.get_window_extent() for label in labels]
            assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), plot.__name__
        plt.close(ax.figure)


def get_intervals(ax):
    collections = ax.findobj(LineCollection)
    return [segment[:, 0] for lines in collections for segment in lines.get_segments()]


def test_effects_names_rows_by_the_index_without_a_signals_column():
    table = pd.DataFrame({"gain": 2.0, "low": 1.0, "high": 3.0}, ["ally", "rival"])
    labels = plots.effects(table).get_yticklabels()
    assert [label.get_text() for label in labels] == ["ally", "rival"]


def test_plotted_interval_equals_mean_interval():
    gains = [1.0, 2.5, np.nan, -0.5, 4.0]
    ax = plots.intervals(pd.DataFrame({"dataset": "g", "gain": gains}))
    assert np.allclose(get_intervals(ax), [mean_interval(gains)])
    plt.close(ax.figure)


def test_explanation_labels_columns_and_neighbours_and_preserves_sum():
    table = pd.DataFrame(
        {
            "signal": ["neighbours", "features", "labels", "degree", "degree"],
            "column": ["age", "age", None, None, None],
            "neighbour": [17, None, 4, None, None],
            "contribution": [0.9, -0.5, 0.3, 0.02, 0.01],
        }
    )
    ax = plots.explanation(table, top=3)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == ["neighbours: age: node 17", "features: age", "labels: node 4", "2 others"]
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(0.73)
    plt.close(ax.figure)


@pytest.mark.parametrize("vertical", [False, True])
def test_workflow_orientation(vertical):
    steps = pd.DataFrame({"stage": [0, 1], "text": ["first", "second"]})
    ax = plots.workflow(steps, vertical=vertical)
    ax.figure.canvas.draw()
    first, second = (text.get_window_extent() for text in ax.texts[:2])
    assert (second.y1 < first.y0) == vertical
    assert (second.x0 > first.x1) != vertical
    plt.close(ax.figure)


def test_labels_fit_in_default_figure_width():
    names = ["own and neighbours' features", "generated-heterophilous"]
    shares = {"raw": 0.2, "low_pass": 0.5, "high_pass": 0.3, "high_pass_shift": [0.1, -0.1]}
    fingerprints = pd.DataFrame({"dataset": names, **shares})
    frames = {
        plots.simplex: fingerprints,
        plots.error_shift: fingerprints,
        plots.effects: pd.DataFrame({"signals": names, "gain": 2.0, "low": 1.0, "high": 3.0}),
        plots.explanation: pd.DataFrame({"signal": names, "contribution": [0.3, -0.1]}),
        plots.subspace_ranks: pd.DataFrame({"dataset": names, "rank": 9, "retained": [0.9, 1]}),
    }
    with plt.rc_context():
        plots.use_style()
        for plot, frame in frames.items():
            ax = plot(frame)
            ax.figure.canvas.draw()
            for label in filter(None, [ax.xaxis.label, ax.get_legend(), *ax.texts]):
                box = label.get_window_extent()
                assert box.x0 >= 0 and box.x1 <= ax.figure.bbox.x1, plot.__name__
            plt.close(ax.figure)


def test_saved_pdfs_embed_truetype_fonts(tmp_path):
    with plt.rc_context():
        plots.use_style()
        figure, ax = plt.subplots()
        ax.set_xlabel("Degree")
        figure.savefig(tmp_path / "figure.pdf")
    saved = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in saved
    assert b"/Type3" not in saved


@pytest.mark.parametrize(("hue", "prefix"), [(None, ""), ("measure", "f1, ")])
def test_intervals_draws_each_model_separately(hue, prefix):
    runs = pd.DataFrame({"model": list("aaabbb"), "gain": [1.0, 2, 3, -7, -8, -9]})
    ax = plots.intervals(runs.assign(dataset="g", measure="f1"), hue=hue)
    assert [text.get_text() for text in ax.get_legend().texts] == [f"{prefix}a", f"{prefix}b"]
    assert np.allclose(get_intervals(ax), [mean_interval([1, 2, 3]), mean_interval([-7, -8, -9])])
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, "York", 0.12345], ["baseline", "features: town = York", "features: rate = 0.123"]),
        ([np.nan, 52000.4, 3], ["baseline", "features: town = 52,000", "features: rate = 3"]),
        ([np.nan] * 3, ["baseline", "features: town", "features: rate"]),
    ],
)
def test_explanation_shows_values_and_regression_baseline(values, expected):
    table = pd.DataFrame(
        {
            "signal": ["baseline", "features", "features"],
            "column": [None, "town", "rate"],
            "value": values,
            "neighbour": None,
            "contribution": [48000.0, -900.0, 2.5],
        }
    )
    ax = plots.explanation(table)
    assert [label.get_text() for label in ax.get_yticklabels()] == expected
    assert [text.get_text() for text in ax.texts] == ["48,000", "-900", "2.5"]
    plt.close(ax.figure)

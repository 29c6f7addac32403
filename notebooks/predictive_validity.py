# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     needs_pyg: true
#     needs_torch: true
#     small:
#       datasets: [generated-homophilous, generated-heterophilous]
#       n_repeats: 2
#       n_jobs: 1
# ---

# %% [markdown]
# # Predictive validity
#
# **Is WG-SRC as accurate as its paper says, and does it beat a graph neural network?** What {term}`WG-SRC`
# says about a graph is only worth having if it predicts well. Its authors {cite:p}`xiong2026` call this
# *predictive validity*, and report a gain of 1.52 percentage {term}`points <point>` over neural networks on
# six graphs.
#
# - **WG-SRC's accuracy reproduces exactly.** It averages {glue:text}`pv-mean:.2f`%, and each graph's figure
#   matches the paper to the last digit. The networks' accuracies are close, but not exact.
# - **The gain is there, on average.** With both models tested on the same nodes, we measure
#   {glue:text}`pv-gain:+.2f` points.
# - **Its support is weaker than published.** Half of the gain comes from one small graph, one of the paper's
#   three significance tests no longer passes, and the networks are untuned. We can safely say only that
#   WG-SRC is about as good as these networks.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

import wgsrc
from wgsrc import plots
from wgsrc.plots.style import WIDTH
from wgsrc.studies import published, statistics
from wgsrc.studies.baselines import GNN
from wgsrc.studies.protocols import paper_baseline, paper_model
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
datasets = wgsrc.PAPER_GRAPHS  # a list of catalogue names, paths or wgsrc.Graph objects
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
n_repeats = 10
n_jobs = -1

# %% [markdown]
# (pv-all-models)=
# ## The experiment
#
# The six graphs are of three kinds. [Data](data) credits their makers.
#
# - **Amazon Computers** and **Amazon Photo** link products that are bought together. Linked products
#   usually share their category ({term}`homophily`).
# - **Chameleon** links Wikipedia articles, classed by traffic. Many are {term}`duplicates <duplicate>`,
#   which makes it easier than it looks.
# - **Cornell**, **Texas** and **Wisconsin** ({term}`WebKB`) link university web pages, which usually differ
#   in kind ({term}`heterophily`).
#
# Each graph has ten {term}`splits <split>`. As in the authors' released code, WG-SRC searches the
# {term}`paper grid`, or the {term}`reduced grid` on Amazon Computers. The {term}`baseline` is {term}`LINKX`
# on Chameleon and {term}`GraphSAGE` elsewhere, with no hyperparameter search: two layers of 64 hidden units,
# dropout of 0.5, row-normalised features and early stopping. We add an {term}`MLP`, which ignores the edges.
#
# You can put any models here, under any names. Each is compared with the first.


# %%
def build_models(graph):
    return {"baseline": paper_baseline(graph), "WG-SRC": paper_model(graph), "MLP": GNN("mlp")}


graphs = [wgsrc.load(source, **read_options) for source in datasets]
runs = run_repeats(graphs, build_models, n_repeats, n_jobs=n_jobs)

means = statistics.mean_table(runs)
means["Majority class"] = 100 * runs.groupby("dataset")["majority_accuracy"].mean()
headings = {"dataset": "Graph", "model": "Model"}
caption = "Mean test accuracy (%) on the same splits. The best on each graph is marked."
is_best = means.round(8).rank(axis=1, method="min", ascending=False) == 1
plots.table(means, caption, headings, ".1f", mark=is_best)

# %% [markdown]
# WG-SRC is ahead of the baseline on all six graphs, as published, and every model beats the
# {term}`majority-class baseline`. But on Wisconsin the MLP is best, without reading a single edge.
#
# (pv-table-1)=
# ## Table 1: does the accuracy reproduce?
#
# The paper's Table 1 gives each model's mean and standard deviation over the splits.


# %% tags=["hide-input"]
def format_mean_and_std(table):
    mean = table["mean"].map("{:.2f}".format)
    return mean + table["std"].map(" ± {:.2f}".format)


runs["percent"] = 100 * runs["test_accuracy"]
our_table_1 = runs.groupby(["model", "dataset"], sort=False)["percent"].agg(["mean", "std"])
published_by_model = {
    model: published.TABLE_1[[model, f"{model} sd"]].set_axis(["mean", "std"], axis=1)
    for model in ["WG-SRC", "baseline"]
}
paper_table_1 = pd.concat(published_by_model, names=["model"])
paper_table_1 = paper_table_1[paper_table_1.index.isin(our_table_1.index)]
our_table_1 = our_table_1.reindex(paper_table_1.index)

standard_errors = np.hypot(our_table_1["std"], paper_table_1["std"]) / np.sqrt(n_repeats)
z_scores = (our_table_1["mean"] - paper_table_1["mean"]) / standard_errors
if len(paper_table_1):
    columns = {
        "Ours (%)": format_mean_and_std(our_table_1),
        "Published (%)": format_mean_and_std(paper_table_1),
        "Difference (standard errors)": z_scores,
    }
    caption = "Test accuracy, where the paper has a figure. Over two standard errors is marked."
    display(plots.table(pd.DataFrame(columns), caption, headings, "+.1f", mark=z_scores.abs() > 2))
else:
    print("The paper has no figure for these graphs and models.")

# %% [markdown]
# WG-SRC is deterministic, so the same splits give the same numbers. The project's tests also match each of
# its 60 runs, and the selected hyperparameters, to the authors' released results.
#
# (pv-baselines)=
# The baselines cannot match exactly. Their training is random, and the released code draws their splits with
# PyTorch's generator but WG-SRC's with NumPy's. So on every graph but Chameleon, whose splits are fixed, the
# two published models share a seed but not their test nodes. We give both WG-SRC's splits.
#
# Only Texas is more than two standard errors off. It has a class with a single node, which no model can
# learn. WG-SRC's splits test that node, while the released baseline's move it to validation. Without it our
# baseline would score {glue:text}`pv-texas-adjusted:.1f`%, which is {glue:text}`pv-texas-errors:.1f`
# standard errors below the published figure.

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Test accuracy on each split (small dots), with the mean and its 95% confidence interval (after the paper's Figure 2).", "name": "pv-figure-2"}, "image": {"alt": "Dot plot of accuracy on six graphs. The dots of WG-SRC and the baseline overlap widely, and spread over more than ten points on the three small graphs. The majority class is far below both."}}
splits = runs.drop_duplicates(["dataset", "repeat"])
majority_runs = splits.assign(model="Majority class", percent=100 * splits["majority_accuracy"])

_, ax = plt.subplots(figsize=(WIDTH, 1.2 + 0.55 * len(graphs)))
plots.intervals(pd.concat([runs, majority_runs]), ax, x="percent", hue="model")
for boundary in np.arange(1, len(graphs)) - 0.5:
    ax.axhline(boundary, color="0.85", linewidth=0.6)
ax.set_xlabel("Test accuracy (%)")
plt.show()

# %% [markdown]
# (pv-tables-2-3)=
# ## Table 2 and Table 3: paired gains
#
# On most graphs, accuracy varies more between splits than between WG-SRC and the baseline. A {term}`paired`
# comparison removes the variation that the models share. The {term}`gain` of WG-SRC (src) over the baseline
# (base) on split $s$ is
#
# $$
# \Delta_s = \text{Acc}_s^{(\text{src})} - \text{Acc}_s^{(\text{base})}. \tag{21}
# $$

# %% mystnb={"figure": {"caption": "Each model's gain over the first on each split, with the mean and its 95% confidence interval (after the paper's Figure 3). The horizontal scales differ.", "name": "pv-figure-3"}, "image": {"alt": "Dot plots of paired gains on six graphs. For WG-SRC, Texas has the largest mean gain, clear of zero, and the other means are small. The MLP loses heavily on Amazon and Chameleon."}}
reference_model = runs["model"].iloc[0]
gains = statistics.paired_gains(runs, reference_model)

gains_by_model = gains.groupby("model", sort=False)
figure = plt.figure(figsize=(WIDTH, 2.3 * gains_by_model.ngroups))
for index, (model, model_gains) in enumerate(gains_by_model, start=1):
    ax = figure.add_subplot(gains_by_model.ngroups, 1, index)
    plots.intervals(model_gains, ax)
    ax.set_title(f"{model} minus {reference_model}", parse_math=False)
plt.show()

# %% [markdown]
# Texas stands out. On every other graph WG-SRC loses some splits, and the {term}`confidence interval` of its
# mean gain includes zero.


# %% tags=["hide-input"]
def format_range(low, high):
    text = low.map("{:+.2f}".format).astype(str) + " to " + high.map("{:+.2f}".format).astype(str)
    return text.str.replace("-", "−").where(low.notna())


def format_gain(table):
    mean = table["mean"].map("{:+.2f}".format).astype(str).str.replace("-", "−")
    return mean + " (" + format_range(table["low"], table["high"]) + ")"


summary = statistics.summarise_gains(gains).set_index(["model", "dataset"])
summary = summary.loc[gains["model"].unique()]
# The paper's gains are those of "WG-SRC" over "baseline", so any other pair has none.
paper_gains = pd.concat({"WG-SRC": published.TABLES_2_AND_3}).reindex(summary.index)
if reference_model != "baseline":
    paper_gains[:] = np.nan

columns = {"Ours": format_gain(summary), "Published": format_gain(paper_gains)}
is_above_zero = pd.DataFrame({"Ours": summary["low"] > 0, "Published": paper_gains["low"] > 0})
caption = f"Mean gain over {reference_model} (points), marked if its 95% interval is above zero."
plots.table(pd.DataFrame(columns), caption, headings, mark=is_above_zero)

# %% [markdown]
# Our interval overlaps the published one on every graph. The largest change is on Texas, and about half of
# it comes from the unlearnable node: in the paper it counted against WG-SRC alone.
#
# The paper's other summaries are folded below. We count no tied split as won. In the released runs, one win
# each on Chameleon and Cornell is a tie, tipped by rounding.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show wins, medians, ranges and Cohen's d_z", "code_prompt_hide": "Hide the other summaries"}
summaries = pd.concat({"ours": summary, "paper": paper_gains.dropna()}, names=["Source"])
summaries = summaries.reorder_levels(["model", "dataset", "Source"]).sort_index()
summaries = summaries.loc[gains["model"].unique()]
columns = {
    "Splits won": summaries["wins"],
    "Median": summaries["median"],
    "Range": format_range(summaries["min"], summaries["max"]),
    "Cohen's d_z": summaries["d_z"],
}
caption = f"More summaries of the gain over {reference_model} (points)."
plots.table(pd.DataFrame(columns), caption, headings, {"Median": "+.2f"})

# %% [markdown]
# (pv-tests)=
# ## Significance tests
#
# The paper treats each graph's mean gain as one observation, and tests whether the six are centred on
# zero. The t-test uses their sizes, the {term}`Wilcoxon test` their ranks, and the sign test their signs.
# {term}`Cohen's d_z` is their mean divided by their standard deviation.

# %% tags=["hide-input"]
mean_gains = summary["mean"].groupby("model", sort=False)
tests = pd.DataFrame({model: statistics.across_datasets(values) for model, values in mean_gains})
if paper_gains["mean"].count() == len(published.TABLES_2_AND_3):
    tests.insert(0, "WG-SRC, published", published.ACROSS_DATASETS)

is_p_value = tests.index.str.startswith("p_")
cells = tests.map("{:+.2f}".format, na_action="ignore").replace("-", "−", regex=True)
cells[is_p_value] = tests[is_p_value].map("{:.3f}".format, na_action="ignore")
test_headings = {
    "mean": "Mean gain (points)",
    "low": "95% interval, from",
    "high": "95% interval, to",
    "d_z": "Cohen's d_z",
    "p_t": "p-value, t-test",
    "p_wilcoxon": "p-value, Wilcoxon test",
    "p_sign": "p-value, sign test",
}
caption = f"Gain over {reference_model}, across graphs. A p-value under 0.05 is marked."
plots.table(cells, caption, test_headings, mark=tests[is_p_value] < 0.05)

# %% [markdown]
# WG-SRC's six gains are again positive, so the sign and Wilcoxon tests agree with the paper's Section 6.1.
# The t-test does not: its {term}`p-value` is {glue:text}`pv-p-t:.2f`. Our mean gain is larger, but the gains
# are less even. Texas supplies {glue:text}`pv-texas-share:.0%` of their sum, and the other five graphs
# average {glue:text}`pv-without-texas:+.1f` points.
#
# (pv-resolution)=
# ## How much can these graphs show?
#
# Ten splits of one graph are not independent, since they reuse its nodes. {cite:t}`nadeau2003` correct an
# interval for overlapping training sets. The Amazon graphs' training sets hardly overlap, so we apply the
# correction only where training nodes outnumber test nodes.

# %% tags=["hide-input"]
sizes = runs.groupby("dataset", sort=False)[["n_train", "n_test"]].first()
corrected_intervals = format_range(summary["corrected_low"], summary["corrected_high"])
resolution = corrected_intervals.unstack("model").loc[sizes.index, gains["model"].unique()]
resolution.loc[sizes["n_train"] <= sizes["n_test"]] = np.nan
resolution.insert(0, "Test nodes", sizes["n_test"])
resolution.insert(1, "One test node", 100 / sizes["n_test"])
caption = "One test node's worth, and the corrected 95% interval of each model's gain (points)."
plots.table(resolution, caption, headings)

# %% [markdown]
# On WebKB one test node is worth more than the whole published gain. WG-SRC's corrected interval on Texas
# excludes zero by less than a point, and the other three include it.
#
# So WG-SRC is competent enough for its {term}`fingerprint` to be worth reading, but these graphs cannot show
# that it beats graph networks in general. [A stronger white box](stronger) compares it with tuned ones.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

parameters = (list(datasets), n_repeats, runs["model"].unique().tolist())
if parameters == (wgsrc.PAPER_GRAPHS, 10, ["baseline", "WG-SRC", "MLP"]):
    our_gains = summary.loc["WG-SRC"]
    published_gains = published.TABLES_2_AND_3
    our_tests = tests["WG-SRC"]
    published_tests = published.ACROSS_DATASETS

    # The baseline's accuracy without the Texas node whose class has no training node.
    n_texas = sizes["n_test"]["texas"]
    adjusted_baseline = means["baseline"].copy()
    adjusted_baseline["texas"] *= n_texas / (n_texas - 1)
    adjusted_differences = adjusted_baseline - published.TABLE_1["baseline"]
    adjusted_z_scores = adjusted_differences / standard_errors["baseline"]
    texas_adjustment = adjusted_baseline["texas"] - means["baseline"]["texas"]

    n_ahead = (our_gains["mean"] > 0).sum()
    overlap_start = np.maximum(our_gains["low"], published_gains["low"])
    overlap_stop = np.minimum(our_gains["high"], published_gains["high"])
    intervals_overlap = (overlap_start <= overlap_stop).all()
    gain_changes = our_gains["mean"] - published_gains["mean"]
    texas_share = our_gains["mean"]["texas"] / our_gains["mean"].sum()

    glued_values = {
        "mean": means["WG-SRC"].mean(),
        "gain": our_tests["mean"],
        "p-t": our_tests["p_t"],
        "texas-adjusted": adjusted_baseline["texas"],
        "texas-errors": -adjusted_z_scores["texas"],
        "texas-share": texas_share,
        "without-texas": our_gains["mean"].drop("texas").mean(),
    }
    for key, value in glued_values.items():
        glue(f"pv-{key}", float(value), display=False)

    assert np.allclose(our_table_1.loc["WG-SRC"], paper_table_1.loc["WG-SRC"], atol=0.005)
    assert z_scores.index[z_scores.abs() > 2].tolist() == [("baseline", "texas")]
    assert -2 < adjusted_z_scores["texas"] < 0
    assert n_ahead == 6
    assert means.loc["wisconsin"].idxmax() == "MLP"
    assert (means.idxmin(axis=1) == "Majority class").all()
    assert our_gains.query("low > 0").index.tolist() == ["texas"]
    assert (our_gains["min"].drop("texas") < 0).all()
    assert intervals_overlap
    assert gain_changes.abs().idxmax() == "texas"
    assert 0.35 < texas_adjustment / gain_changes["texas"] < 0.65
    assert our_tests["mean"] > published_tests["mean"]
    assert our_tests["p_t"] > 0.05
    assert round(texas_share, 1) == 0.5
    assert abs(our_gains["corrected_low"]["texas"]) < 1
    assert (our_gains["corrected_low"].drop("texas") < 0).all()

    claims = [
        {
            "claim": "WG-SRC's mean accuracy on each of six graphs (Table 1)",
            "evidence": "pv-table-1",
            "published": published.TABLE_1["WG-SRC"],
            "ours": means["WG-SRC"],
            "unit": "% accuracy",
            "exact": 0.005,
        },
        {
            "claim": "The standard deviation of WG-SRC's accuracy over ten splits (Table 1)",
            "evidence": "pv-table-1",
            "published": published.TABLE_1["WG-SRC sd"],
            "ours": our_table_1.loc["WG-SRC", "std"],
            "unit": "points",
            "exact": 0.005,
        },
        {
            "claim": "The baseline networks' mean accuracy on each of six graphs (Table 1)",
            "evidence": "pv-baselines",
            "published": published.TABLE_1["baseline"],
            "ours": adjusted_baseline,
            "unit": "% accuracy",
            "holds": (adjusted_z_scores.abs() < 2).all(),
            "rule": "Each within two standard errors, with Texas scored without the one node "
            "that no model can learn",
        },
        {
            "claim": "WG-SRC is ahead of the baseline on all six graphs (Figure 2)",
            "evidence": "pv-all-models",
            "published": "Ahead on 6 of 6 graphs",
            "ours": f"Ahead on {n_ahead} of 6 graphs",
            "holds": n_ahead == 6,
            "rule": "The same count",
        },
        {
            "claim": "WG-SRC's mean gain over the baseline on each graph (Tables 2 and 3, Figure 3)",
            "evidence": "pv-tables-2-3",
            "published": published_gains["mean"],
            "ours": our_gains["mean"],
            "unit": "points",
            "holds": intervals_overlap,
            "rule": "The two 95% intervals overlap on every graph",
        },
        {
            "claim": "WG-SRC's gain over the baseline, averaged over the six graphs (Table 3)",
            "evidence": "pv-tests",
            "published": published_tests["mean"],
            "ours": our_tests["mean"],
            "unit": "points",
            "holds": published_tests["low"] <= our_tests["mean"] <= published_tests["high"],
            "rule": "Inside the published 95% interval",
        },
        {
            "claim": "The Wilcoxon and sign tests find WG-SRC's gain significant (Section 6.1)",
            "evidence": "pv-tests",
            "published": published_tests[["p_wilcoxon", "p_sign"]],
            "ours": our_tests[["p_wilcoxon", "p_sign"]],
            "unit": "p-values",
            "exact": 0.00005,
        },
        {
            "claim": "The t-test finds WG-SRC's gain over the baseline significant (Section 6.1)",
            "evidence": "pv-tests",
            "published": published_tests["p_t"],
            "ours": our_tests["p_t"],
            "unit": "p-value",
            "holds": our_tests["p_t"] < 0.05,
            "rule": "A p-value under 0.05",
        },
    ]
    claims_json = json.dumps(claims, default=lambda value: value.tolist())
    glue("predictive_validity-claims", claims_json, display=False)
    glue("predictive_validity-checked", True, display=False)

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     small:
#       datasets: [generated-homophilous]
#       n_repeats: 2
#       n_jobs: 1
# ---

# %% [markdown]
# # Interventions
#
# **Which parts of {term}`WG-SRC` matter, and on which graph?** An {term}`ablation` removes one part of a
# model, refits it and measures the change in accuracy. The paper {cite:p}`xiong2026` calls that an
# *intervention*. It uses six to argue that graphs differ in what they need, and that the full model is the
# most consistent across graphs.
#
# - **Its table reproduces.** Of its 42 accuracies, {glue:text}`interventions-matching:.0f` match to
#   the last digit.
# - **Graphs do differ.** Ignoring the edges costs {glue:text}`interventions-chameleon-loss:.0f`
#   percentage {term}`points <point>` on one graph, and gains
#   {glue:text}`interventions-wisconsin-gain:.0f` on another.
# - **The case for the full model is less firm.** The published table gives it a larger hyperparameter
#   search than the others. With equal searches, ridge regression alone is about as accurate.

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import numpy as np

import wgsrc
from wgsrc import plots
from wgsrc.plots.style import WIDTH
from wgsrc.studies import published, statistics
from wgsrc.studies.protocols import paper_model
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
datasets = wgsrc.PAPER_GRAPHS  # a list of catalogue names, paths or wgsrc.Graph objects
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
n_repeats = 10
n_jobs = -1

# %% [markdown]
# ## The ablation study
#
# Each ablation gives a *variant* of the model. Four remove {term}`signals <signal>`, and two remove a
# {term}`branch`. [Method](method) shows each part at work.
#
# ```{table} The six variants, with their names in code.
# | Variant | What it removes |
# |---|---|
# | Raw only, `raw_only` | The edges: every signal but a node's own features. |
# | No high-pass, `no_highpass` | The three {term}`high-pass` signals. |
# | No third hop, `no_p3` | The signal $P_\text{row}^3X$. |
# | No symmetric, `no_sym` | The three signals of the symmetric {term}`normalised adjacency`, $P_\text{sym}$. |
# | PCA only, `pca_only` | The {term}`ridge` branch. |
# | Ridge only, `ridge_only` | The {term}`PCA` branch. |
# ```
#
# We run all seven models with the {term}`paper grid` of 1,008 hyperparameter combinations, and again with the
# {term}`reduced grid` of 48. The graphs and splits are those of [the previous chapter](predictive_validity).
# You can put any models here, under any names. Each is compared with the first.

# %%
variants = ["full", "raw_only", "no_highpass", "no_p3", "no_sym", "pca_only", "ridge_only"]
graphs = [wgsrc.load(source, **read_options) for source in datasets]

runs = {}
means = {}
for grid in ["reduced", "paper"]:
    models = {variant: wgsrc.WGSRC(grid, variant) for variant in variants}
    runs[grid] = run_repeats(graphs, models, n_repeats, n_jobs=n_jobs)
    means[grid] = statistics.mean_table(runs[grid])

reference_model = next(iter(models))
majority = 100 * runs["paper"].groupby("dataset", sort=False)["majority_accuracy"].mean()

# %% [markdown]
# (interventions-table-4)=
# ## Table 4: does it reproduce?
#
# The paper's Table 4 mixes the grids. In the released results the variants search the reduced grid, while
# the full model's column comes from the main comparison: the paper grid, on every graph but Amazon Computers.
# We mix them in the same way, and add the {term}`majority-class baseline`.

# %% tags=["hide-input"]
headings = {
    "dataset": "Graph",
    "full": "Full model",
    "raw_only": "Raw only",
    "no_highpass": "No high-pass",
    "no_p3": "No third hop",
    "no_sym": "No symmetric",
    "pca_only": "PCA only",
    "ridge_only": "Ridge only",
}

our_table_4 = means["reduced"].copy()
for graph in graphs:
    grid = paper_model(graph).grid
    our_table_4.loc[graph.name, reference_model] = means[grid].loc[graph.name, reference_model]
paper_table_4 = published.TABLE_4.reindex_like(our_table_4)

is_best = our_table_4.round(8).rank(axis=1, method="min", ascending=False) == 1
accuracies = our_table_4.assign(**{"Majority class": majority}).T.rename_axis("Model")
caption = "Our mean test accuracy (%). Each graph's best is marked."
plots.table(accuracies, caption, headings, mark=is_best.T)

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the paper's Table 4", "code_prompt_hide": "Hide the paper's table"}
differs_from_ours = (our_table_4 - paper_table_4).abs() > 0.005
caption = "The published mean test accuracy (%). An entry that differs from ours is marked."
plots.table(paper_table_4.T.rename_axis("Model"), caption, headings, mark=differs_from_ours.T)

# %% [markdown]
# No model is best everywhere, and the full model wins only on Chameleon. One entry differs from the paper's:
# *raw only* on Chameleon, where we get {glue:text}`interventions-ours-raw:.2f`% against 44.71%. Some of a
# class's principal components there explain exactly the same variance. Rounding decides which of them fall
# within `max_dim`, and that changes a test node or two.
#
# (interventions-effects)=
# ## The effect of each ablation
#
# For a fair comparison, both models now search the paper grid. On each split we subtract the full model's
# accuracy from the variant's, so **a negative change means that the removed part was useful**.

# %%
gains = statistics.paired_gains(runs["paper"], reference_model)
changes = statistics.summarise_gains(gains).set_index(["dataset", "model"])
is_significant = (changes["low"] > 0) | (changes["high"] < 0)

mean_changes = changes["mean"].unstack(sort=False)
caption = "Mean change in test accuracy (points), marked if its 95% interval excludes zero."
plots.table(mean_changes, caption, headings, "+.1f", mark=is_significant.unstack(sort=False))

# %% [markdown]
# The paper's findings about single graphs stand.
#
# - **The edges matter on Amazon and Chameleon,** where *raw only* loses heavily. On Wisconsin it is the best
#   of the seven models.
# - **The high-pass signals do harm on Amazon.** The three {term}`WebKB` graphs lose accuracy without them,
#   perhaps because a difference still carries a node's own features.
# - **Amazon needs several low-pass signals.** Both graphs lose accuracy without the third hop or the
#   symmetric signals.
# - **Ridge is the stronger branch.** *PCA only* is below the full model on every graph, while *ridge only*
#   stays close to it.
#
# The WebKB graphs have at most 51 test nodes, so apart from the loss by *PCA only*, most of their changes could
# be chance. All the intervals are, if anything, too narrow, because
# [the splits of one graph share nodes](pv-resolution).

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show every split", "code_prompt_hide": "Hide the splits", "figure": {"caption": "Each variant's change from the full model: every split (small dots), with the mean and its 95% confidence interval. The horizontal scales differ.", "name": "interventions-changes"}, "image": {"alt": "Six panels, one per graph. Raw only loses heavily on Amazon and Chameleon, no high-pass gains on Amazon, and PCA only loses everywhere."}}
n_rows = math.ceil(len(graphs) / 2)
_, axes = plt.subplots(n_rows, 2, figsize=(WIDTH, 2.2 * n_rows), sharey=True)
for ax in axes.flat[len(graphs) :]:
    ax.remove()
for ax, (name, rows) in zip(axes.flat, gains.groupby("dataset", sort=False), strict=False):
    plots.intervals(rows.replace({"model": headings}), ax, y="model")
    ax.set_title(name, parse_math=False)
    ax.set_xlabel("Change (points)")
plt.show()

# %% [markdown]
# (interventions-ranks)=
# ## Is the full model the most consistent?
#
# The paper keeps the full model for three reasons. Among the seven models it has the best average rank, it has
# the highest accuracy on its worst graph, and it is in the top three on every graph. With the grids mixed as
# published, all three hold.


# %% tags=["hide-input"]
def summarise_models(accuracies):
    """Return the four summary rows of the paper's Table 4, with a row per model."""
    return statistics.summary_rows(accuracies).T.rename_axis("Model")


def format_summary(summary, caption):
    """Return `summary` as a table, with the majority class and each column's best marked."""
    is_best = summary.eq(summary.max())
    ranks = summary.filter(like="rank")
    is_best[ranks.columns] = ranks.eq(ranks.min())
    rows = summary.copy()
    rows.loc["Majority class", ["mean", "worst case"]] = [majority.mean(), majority.min()]
    summary_headings = {
        "mean": "Mean (%)",
        "worst case": "Worst graph (%)",
        "average rank": "Average rank",
        "top-3 count": "Graphs in top 3",
        "published rank": "Average rank, paper",
    }
    caption += " Each column's best is marked."
    return plots.table(rows, caption, headings | summary_headings, mark=is_best)


mixed_summary = summarise_models(our_table_4)
if paper_table_4.notna().all(axis=None):
    mixed_summary["published rank"] = summarise_models(paper_table_4)["average rank"]
format_summary(mixed_summary, "The models over all graphs, with the grids mixed as in the paper.")

# %% [markdown]
# (interventions-same-grid)=
# But on five graphs the full model searched a grid 21 times as large as the variants'. When every model
# searches the paper grid, the first two reasons survive. The third does not: the full model is in the top three
# on {glue:text}`interventions-top-three:.0f` of the 6 graphs, although that is still more than any variant.

# %% tags=["hide-input"]
paper_grid_summary = summarise_models(means["paper"])
format_summary(paper_grid_summary, "The same, when every model searches the paper grid.")

# %% [markdown]
# (interventions-reduced-grid)=
# When every model searches the reduced grid, none of the three holds. *Ridge only* has the best average rank,
# and *no symmetric* does best on its worst graph. The differences are small: with six graphs, a change of grid
# is enough to reorder the models.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the table for the reduced grid", "code_prompt_hide": "Hide the table"}
reduced_grid_summary = summarise_models(means["reduced"])
format_summary(reduced_grid_summary, "The same, when every model searches the reduced grid.")

# %% [markdown]
# In mean accuracy, *ridge only* is within a tenth of a point of the full model on the paper grid, and
# {glue:text}`interventions-ridge-gain:.2f` points ahead on the reduced one. So the reason to keep the PCA
# branch, as the authors also argue, is that it describes each class for the [fingerprint](fingerprints).
#
# ## Choose your own signals
#
# Any list of `X`, `RX`, `R2X`, `R3X`, `X-RX`, `RX-R2X`, `SX`, `S2X` and `X-SX` is a model. This one never
# looks further than one {term}`hop`. We try it on the last graph.

# %%
custom_models = {"Nine signals": wgsrc.WGSRC(), "One hop": wgsrc.WGSRC(blocks=["X", "RX", "X-RX"])}
custom_runs = run_repeats(graphs[-1], custom_models, n_repeats, n_jobs=n_jobs)

custom_means = statistics.mean_table(custom_runs)
custom_means["Majority class"] = 100 * custom_runs["majority_accuracy"].mean()
plots.table(custom_means, "Mean test accuracy (%).", {"dataset": "Graph"}, ".1f")

# %% [markdown]
# On Wisconsin, three signals do better than nine, though not as well as the raw signal alone.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

parameters = (list(datasets), n_repeats, list(models))
if parameters == (wgsrc.PAPER_GRAPHS, 10, list(published.TABLE_4)):
    amazon = ["amazon-computers", "amazon-photo"]
    webkb = ["cornell", "texas", "wisconsin"]
    tied_entry = ("chameleon", "raw_only")
    our_entries = our_table_4.stack()
    paper_entries = paper_table_4.stack()
    top_three_count = paper_grid_summary.loc["full", "top-3 count"]
    wisconsin_means = custom_means.loc["wisconsin"]

    def find_best_models(summary):
        """Return the model with the best average rank, and that with the best worst case."""
        return [summary["average rank"].idxmin(), summary["worst case"].idxmax()]

    def compute_ridge_gain(summary):
        return summary.loc["ridge_only", "mean"] - summary.loc["full", "mean"]

    assert np.allclose(our_entries.drop(tied_entry), paper_entries.drop(tied_entry), atol=0.005)
    assert abs(our_entries[tied_entry] - paper_entries[tied_entry]) < 0.44
    assert our_table_4.index[our_table_4.idxmax(axis=1) == "full"].tolist() == ["chameleon"]
    assert (mean_changes.loc[[*amazon, "chameleon"], "raw_only"] < -10).all()
    assert means["paper"].loc["wisconsin"].idxmax() == "raw_only"
    assert (mean_changes.loc[amazon, "no_highpass"] > 1).all()
    assert (mean_changes.loc[webkb, "no_highpass"] < 0).all()
    assert (mean_changes.loc[amazon, ["no_p3", "no_sym"]] < 0).all(axis=None)
    assert (mean_changes["pca_only"] < 0).all()
    assert (mean_changes["ridge_only"].abs() < 2).all()
    assert gains.loc[gains["dataset"].isin(webkb), "n_test"].max() == 51
    assert is_significant.loc[webkb].drop("pca_only", level="model").mean() < 0.5
    assert find_best_models(mixed_summary) == ["full", "full"]
    assert mixed_summary.loc["full", "top-3 count"] == 6
    assert find_best_models(paper_grid_summary) == ["full", "full"]
    assert paper_grid_summary["top-3 count"].drop("full").max() < top_three_count < 6
    assert find_best_models(reduced_grid_summary) == ["ridge_only", "no_sym"]
    assert reduced_grid_summary.loc["full", "top-3 count"] < 6
    assert abs(compute_ridge_gain(paper_grid_summary)) < 0.1
    assert compute_ridge_gain(reduced_grid_summary) > 0.1
    assert wisconsin_means["Nine signals"] < wisconsin_means["One hop"]
    assert wisconsin_means["One hop"] < means["paper"].loc["wisconsin", "raw_only"]

    glued_values = {
        "matching": ((our_entries - paper_entries).abs() <= 0.005).sum(),
        "ours-raw": our_entries[tied_entry],
        "chameleon-loss": -mean_changes.loc["chameleon", "raw_only"],
        "wisconsin-gain": mean_changes.loc["wisconsin", "raw_only"],
        "top-three": top_three_count,
        "ridge-gain": compute_ridge_gain(reduced_grid_summary),
    }
    for key, value in glued_values.items():
        glue(f"interventions-{key}", float(value), display=False)

    paper_on_amazon = paper_table_4.loc[amazon]
    claims = [
        {
            "claim": "The accuracy of the full model and six ablations on six graphs, "
            "apart from the next entry (Table 4)",
            "evidence": "interventions-table-4",
            "published": paper_entries.drop(tied_entry),
            "ours": our_entries.drop(tied_entry),
            "unit": "% accuracy",
            "exact": 0.005,
        },
        {
            "claim": "The accuracy of the raw signal alone on Chameleon (Table 4)",
            "evidence": "interventions-table-4",
            "published": paper_entries[tied_entry],
            "ours": our_entries[tied_entry],
            "unit": "% accuracy",
            "exact": 0.005,
            "noise": 100 * 2 / 456,
            "rule": "A tie between principal components can move two of the 456 test nodes",
        },
        {
            "claim": "The seven models' average ranks over the six graphs (Table 4)",
            "evidence": "interventions-ranks",
            "published": mixed_summary["published rank"],
            "ours": mixed_summary["average rank"],
            "unit": "rank",
            "exact": 0.005,
        },
        {
            "claim": "Dropping the high-pass signals helps on both Amazon graphs (Section 7)",
            "evidence": "interventions-effects",
            "published": paper_on_amazon["no_highpass"] - paper_on_amazon["full"],
            "ours": mean_changes.loc[amazon, "no_highpass"],
            "unit": "points gained",
            "holds": (mean_changes.loc[amazon, "no_highpass"] > 0).all(),
            "rule": "A mean gain on both, when both models search the paper grid",
        },
        {
            "claim": "The full model has the best average rank and the best worst case (Section 7)",
            "evidence": "interventions-same-grid",
            "published": "Best on both",
            "ours": "Best on both with the paper grid, and on neither with the reduced grid",
            "holds": find_best_models(paper_grid_summary) == ["full", "full"],
            "rule": "Still so when every model searches the paper grid",
        },
        {
            "claim": "The full model is among the best three of seven on every graph (Section 7)",
            "evidence": "interventions-same-grid",
            "published": "On 6 of 6 graphs",
            "ours": f"On {top_three_count:.0f} of 6 graphs",
            "holds": top_three_count == 6,
            "rule": "Still so when every model searches the paper grid",
        },
    ]
    claims_json = json.dumps(claims, default=lambda value: value.tolist())
    glue("interventions-claims", claims_json, display=False)
    glue("interventions-checked", True, display=False)

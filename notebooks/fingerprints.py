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
#       example: generated-heterophilous
#       n_repeats: 2
#       n_jobs: 1
# ---

# %% [markdown]
# # Fingerprints
#
# **What does a fitted classifier reveal about its graph?** An accuracy says how hard a graph is, but not why.
# {term}`WG-SRC` can report which {term}`signals <signal>` it used, and where it failed. Its authors
# {cite:p}`xiong2026` condense that into seven numbers, the graph's {term}`fingerprint`, and propose it as a
# guide to what to try next.
#
# - **The published fingerprints reproduce exactly,** and they do tell apart the paper's three kinds of
#   graph: Amazon products, Wikipedia articles (Chameleon) and university web pages ({term}`WebKB`).
# - **Two of the numbers need care.** The pattern in Amazon's errors comes from isolated nodes, and
#   "complexity" depends heavily on the size of the training set.
# - **The advice mostly agrees with the ablations** on these graphs: in {glue:text}`fp-agreeing:.0f` of the
#   {glue:text}`fp-testable:.0f` cases that we can check.

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import wgsrc
from wgsrc import plots
from wgsrc.diagnosis.guidance import PAPER_RULES, check_guidance
from wgsrc.plots.style import WIDTH
from wgsrc.studies import published, statistics
from wgsrc.studies.protocols import atlas_model
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
datasets = wgsrc.PAPER_GRAPHS  # a list of catalogue names, paths or wgsrc.Graph objects
example = None  # the graph to look at closely; None is Chameleon if listed, or else the first
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
n_repeats = 10
n_jobs = -1

# %% [markdown]
# ## One fingerprint
#
# `atlas_model` fits WG-SRC as the authors' released code does for its fingerprints: on one random
# {term}`split`, with the {term}`paper grid` on WebKB and the {term}`reduced grid` elsewhere. Any fitted
# `wgsrc.WGSRC` has a fingerprint too. Here is Chameleon's.

# %%
if example is None:
    example = "chameleon" if "chameleon" in datasets else datasets[0]
model = atlas_model(wgsrc.load(example, **read_options))
fingerprint = wgsrc.fingerprint(model)
print(fingerprint.round(3).to_string())

# %% [markdown]
# In the paper's symbols, the fingerprint of a data set $D$ is
#
# $$
# m(D) = [R_D, L_D, H_D, C_D, Q^\text{ridge}_D, Q^\text{hard}_D, \Delta H_D]. \tag{30}
# $$
#
# `raw`, `low_pass`, `high_pass` ($R_D$, $L_D$, $H_D$)
# : Each {term}`signal family`'s share of the {term}`evidence`, averaged over the test nodes. Chameleon's own
#   features count for almost nothing: {glue:text}`fp-raw:.1%`.
#
# `complexity` ($C_D$)
# : The mean rank of the classes' {term}`subspaces <subspace>`: how many principal components each keeps.
#
# `ridge_only` ($Q^\text{ridge}_D$)
# : The fraction of test nodes that the ridge {term}`branch` classifies correctly and the PCA branch does not.
#   (An [ablation](interventions) has the same name in code.)
#
# `hard` ($Q^\text{hard}_D$)
# : The fraction that both branches misclassify. When it is large, the signals may lack what these nodes need.
#
# `high_pass_shift` ($\Delta H_D$)
# : The *error shift*: the high-pass share of the misclassified nodes, minus that of the others. Here it is
#   {glue:text}`fp-high_pass_shift:.1f` points. The paper reads a positive shift as a sign that the high-pass
#   signals mislead.
#
# The last three use the test labels. If a fingerprint will guide the choice of a model that you then test, take
# it on the validation nodes, with `wgsrc.fingerprint(model, "val")`.
#
# ## Evidence and the node atlas
#
# A prediction's {term}`margin` splits exactly among the selected columns, but no single column decides it.

# %% mystnb={"figure": {"caption": "Contributions to one Chameleon test node's margin. A label names a signal, then a feature. SX, S2X, R2X and R3X are low-pass signals.", "name": "fp-node"}, "image": {"alt": "Horizontal bars for the ten largest contributions, all from low-pass signals. A last bar, for the thousands of other columns together, is by far the longest."}}
explanation = model.explain(rows=model.split_.test[1])
plots.explanation(explanation)
plt.show()

# %% [markdown]
# The fingerprint does not use these contributions. It uses Fisher-weighted magnitudes, which favour no class.
# With $F^{(0)}$ the {term}`dictionary`, $S_b$ its columns selected from signal $b$, and $q_j$ a column's
# {term}`Fisher score`, node $i$'s *evidence* is
#
# $$
# E_b(i) = \frac{1}{|S_b|} \sum_{j \in S_b} |F^{(0)}_{ij}| \, q_j. \tag{11}
# $$
#
# For each family $g$ (raw, low or high), the evidence is averaged over the family's signals. The three
# averages are then normalised to give the node's shares:
#
# $$
# E^\text{fam}_g(i) = \operatorname{mean}_{b \in g} E_b(i), \tag{13–15}
# $$
#
# $$
# R_g(i) = \frac{E^\text{fam}_g(i)}{\sum_{h} E^\text{fam}_{h}(i) + \epsilon}. \tag{16–18}
# $$
#
# The {term}`atlas` lists every node's shares and outcome, and the fingerprint summarises it.

# %%
families = ["raw", "low_pass", "high_pass"]
headings = {
    "dataset": "Graph",
    "quadrant": "Which branch is right",
    "raw": "Raw",
    "low_pass": "Low-pass",
    "high_pass": "High-pass",
}
atlas = wgsrc.node_atlas(model, "test")
first_rows = atlas[[*families, "quadrant"]].head(4).rename_axis("Node")
plots.table(first_rows, "Four test nodes' shares of evidence, from the atlas.", headings, ".0%")

# %% [markdown]
# (fp-table-5)=
# ## Table 5: six fingerprints
#
# As in the paper's Table 5, each fingerprint comes from a single split, so small differences mean little.

# %%
graphs = [wgsrc.load(source, **read_options) for source in datasets]
models = {graph.name: atlas_model(graph) for graph in graphs}
atlases = {name: wgsrc.node_atlas(models[name], "test") for name in models}
fingerprints = pd.DataFrame(map(wgsrc.fingerprint, models.values())).rename_axis("dataset")

# %% tags=["hide-input"]
shares = 100 * fingerprints[families]
paper_shares = published.TABLE_5.reindex(shares.index).dropna()
all_shares = pd.concat({"ours": shares, "paper": paper_shares}, names=["Source"])
plots.table(all_shares.swaplevel().loc[shares.index], "Shares of the evidence (%).", headings)

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The three shares of each graph (after the paper's Figure 4). The centre means a third each.", "name": "fp-figure-4"}, "image": {"alt": "A triangle with raw, low-pass and high-pass corners. The Amazon graphs lie towards low-pass, Chameleon on the edge with no raw share, and the WebKB graphs near the centre."}}
_, ax = plt.subplots(figsize=(WIDTH, 4.4))
plots.simplex(fingerprints, ax)
plt.show()

# %% [markdown]
# All 18 shares match. Amazon is mostly low-pass, as one would expect under {term}`homophily`. Chameleon makes
# almost no use of its raw features, and WebKB uses the three families about equally.
#
# (fp-summed)=
# Summing each family's evidence, in place of averaging it, would favour the five low-pass signals for their
# number alone, as the paper's Section 8.1 points out. The table's first column shows that. The others are the
# rest of each fingerprint.

# %% tags=["hide-input"]
summed_fingerprints = [wgsrc.fingerprint(models[name], adjust_for_size=False) for name in models]
summed_low_pass = 100 * pd.DataFrame(summed_fingerprints)["low_pass"]
columns = {
    "Low-pass if summed (%)": summed_low_pass,
    "Complexity (rank)": fingerprints["complexity"],
    "Ridge only (%)": 100 * fingerprints["ridge_only"],
    "Hard (%)": 100 * fingerprints["hard"],
    "Error shift (points)": 100 * fingerprints["high_pass_shift"],
}
other_components = pd.DataFrame(columns).rename_axis("Graph")
plots.table(
    other_components, "The summed low-pass share, and the other four numbers.", formats=".1f"
)

# %% [markdown]
# ## Error analysis
#
# The atlas shows whether the errors gather anywhere.


# %% tags=["hide-input"] mystnb={"figure": {"caption": "Test nodes by their low-pass and high-pass shares (after the paper's Figure 5). Blue dots are classified correctly, and orange crosses are errors. A panel shows at most 8,000 nodes, drawn at random.", "name": "fp-figure-5"}, "image": {"alt": "Six scatter plots of correct and misclassified nodes. On Amazon a column of errors stands apart at zero low-pass. On Chameleon the nodes lie on a line, with more errors at its low-pass end."}}
def plot_atlases(plot_atlas):
    """Call `plot_atlas(atlas, ax)` on one subplot per graph."""
    n_rows = math.ceil(len(atlases) / 2)
    figure = plt.figure(figsize=(WIDTH, 2.6 * n_rows))
    for index, name in enumerate(atlases, start=1):
        ax = figure.add_subplot(n_rows, 2, index)
        plot_atlas(atlases[name], ax)
        ax.set_title(name, parse_math=False)
        ax.get_legend().remove()
    plt.show()


plot_atlases(plots.phase_portrait)

# %% [markdown]
# Chameleon's errors gather where there is little high-pass evidence, so its error shift is negative. Amazon's
# shift is positive, which the paper takes as a sign that the high-pass signals are noise there.
#
# (fp-shifts)=
# But look at Amazon's column of errors at the far left. A low-pass share of zero means an **isolated node**.
# Its neighbours' mean is zero, so $X - P_\text{row}X$ is just its own features, and counts as high-pass
# evidence. What happens to the shift without those nodes?


# %% tags=["hide-input"]
def compute_error_shift(atlas, family):
    """Return the mean share of `family` among errors minus that among correct nodes, in points."""
    mean_shares = 100 * atlas.groupby("correct")[family].mean()
    return mean_shares.get(False, np.nan) - mean_shares.get(True, np.nan)


def tabulate_error_shifts(family):
    rows = {}
    for name, atlas in atlases.items():
        rows[name] = {
            "All nodes": compute_error_shift(atlas, family),
            "With a neighbour": compute_error_shift(atlas.query("degree > 0"), family),
        }
    return pd.DataFrame(rows).T.rename_axis("Graph")


high_pass_shifts = tabulate_error_shifts("high_pass")
high_pass_shifts.insert(0, "Paper", published.FIGURE_8)
has_changed = (high_pass_shifts["All nodes"] - high_pass_shifts["With a neighbour"]).abs() > 0.5
caption = "The error shift (points). Marked rows depend on isolated nodes."
plots.table(high_pass_shifts, caption, formats="+.1f", mark=has_changed)

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the shifts as a plot (the paper's Figure 8)", "code_prompt_hide": "Hide the plot", "figure": {"caption": "The error shift of each graph, over all nodes (after the paper's Figure 8).", "name": "fp-figure-8"}, "image": {"alt": "One dot per graph. The shift is slightly positive on Amazon, strongly negative on Chameleon, slightly negative on Cornell and Texas, and zero on Wisconsin."}}
_, ax = plt.subplots(figsize=(WIDTH, 2.6))
plots.error_shift(fingerprints, ax)
plt.show()

# %% [markdown]
# Over all nodes, our shifts match the paper's. Among nodes with a neighbour, Amazon's vanishes. So it shows
# that isolated products are hard to classify, and not that the high-pass signals are noise. Dropping those
# signals [does help on Amazon](interventions-effects), but this number is not the reason.
#
# (fp-low-shifts)=
# The paper also observes that Amazon's errors have less low-pass evidence. The same check leaves little
# of that.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the low-pass shifts", "code_prompt_hide": "Hide the low-pass shifts"}
low_pass_shifts = tabulate_error_shifts("low_pass")
caption = "The low-pass share of errors minus that of correct nodes (points), marked as above."
plots.table(low_pass_shifts, caption, formats="+.1f", mark=has_changed)

# %% [markdown]
# (fp-branches)=
# ## Do the two branches agree?
#
# A branch's *true-class margin* is positive when it classifies a node correctly. For the PCA branch, and
# likewise for ridge, it compares the scaled scores $\widetilde R$ of [Method](method), where lower is better:
#
# $$
# M^\text{pca}_i = \min_{c \ne y_i} \widetilde R^\text{pca}_{ic} - \widetilde R^\text{pca}_{i,y_i}. \tag{20}
# $$
#
# The branches mostly agree. Where they differ on WebKB, ridge is usually right: it alone is correct on
# {glue:text}`fp-texas-ridge-only:.0%` of Texas's test nodes and {glue:text}`fp-wisconsin-ridge-only:.0%` of
# Wisconsin's, and PCA alone on none. But that is {glue:text}`fp-n-ridge-only:.0f` nodes in all.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the margins (the paper's Figure 6)", "code_prompt_hide": "Hide the margins", "figure": {"caption": "Test nodes by the two branches' true-class margins (after the paper's Figure 6). The upper left quadrant is ridge_only, and the lower left is hard. Orange crosses are errors of the fused model.", "name": "fp-figure-6"}, "image": {"alt": "Six scatter plots of PCA margin against ridge margin. Most nodes lie in the two quadrants where the branches agree."}}
plot_atlases(plots.margins)

# %% [markdown]
# ## Class subspaces and complexity
#
# `complexity` is a mean over the classes. Here is each class on its own.

# %% mystnb={"figure": {"caption": "The rank of each class's subspace (after the paper's Figure 7). The colour is the fraction of the class's variance that it explains. Texas's class of one node has no training node, and so no dot.", "name": "fp-figure-7"}, "image": {"alt": "One dot per class. Chameleon's classes have ranks above ninety. Amazon's are all below twenty, and WebKB's at most about thirty."}}
subspaces = pd.concat(map(wgsrc.class_subspaces, models.values()), ignore_index=True)
_, ax = plt.subplots(figsize=(WIDTH, 3.8))
plots.subspace_ranks(subspaces, ax)
plt.show()

# %% [markdown]
# Chameleon's classes have by far the highest ranks, and the paper concludes that they are more complex. But
# $n$ points span at most $n - 1$ dimensions. Amazon trains on 20 nodes of each class, so its ranks *cannot*
# pass 19. Chameleon trains on about {glue:text}`fp-class-size:.0f`, and reaches the grid's limit of 96. Do not
# compare `complexity` between graphs whose training sets differ in size.
#
# (fp-class-pairs)=
# Within one graph, two subspaces' *overlap* runs from 0, if they are orthogonal, to 1, if one contains the
# other. Their classes' *confusion* is the fraction of one's test nodes that are predicted as the other, plus
# the reverse. All 20 of Chameleon's values match the paper's. Classes 0 and 4 overlap least and are confused
# least, but the pair that overlaps most is not the most confused.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the class pairs (the paper's Figure 10)", "code_prompt_hide": "Hide the class pairs", "figure": {"caption": "Each pair of Chameleon's classes: the overlap of their subspaces (above), and their confusion (below). After the paper's Figure 10.", "name": "fp-figure-10"}, "image": {"alt": "Two triangular heat maps over five classes. Classes 0 and 4 have both the least overlap and the least confusion."}}
pairs = wgsrc.class_pairs(model)

_, (overlap_ax, confusion_ax) = plt.subplots(2, 1, figsize=(4, 6))
plots.pair_heatmap(pairs, overlap_ax, value="overlap")
plots.pair_heatmap(pairs, confusion_ax, value="confusion")
plt.show()

# %% [markdown]
# (fingerprints-table-6)=
# ## Table 6: from fingerprint to advice
#
# The intended use (the paper's Figure 9) is to fit the model, take its fingerprint, look up the advice in
# Table 6, and change the model. The table's conditions are words such as "high" and "near zero", so we chose
# thresholds that match the paper's reading of its own graphs. We also tied five of the six rules to an
# [ablation](interventions) that should do better or worse than the full model. `wgsrc.guidance` applies them.

# %% tags=["hide-input"]
VARIANT_DESCRIPTIONS = {
    "raw_only": "with raw only",
    "no_highpass": "without high-pass",
    "ridge_only": "with ridge only",
}


def format_predictions(rules):
    direction = rules["helps"].map({True: "Better ", False: "Worse "}).astype("string")
    return direction + rules["variant"].map(VARIANT_DESCRIPTIONS).astype("string")


rules = pd.DataFrame(PAPER_RULES).set_index("advice").rename_axis("Advice")
columns = {"Condition": rules["condition"], "Prediction": format_predictions(rules)}
caption = "The paper's Table 6 with our thresholds. Its “blocks” are signals."
plots.table(pd.DataFrame(columns), caption)

# %% [markdown]
# (fp-advice-checked)=
# We apply the rules to the six fingerprints, and measure each prediction over ten splits. All models search the
# reduced grid, so the changes differ a little from [those on the paper grid](interventions-effects).

# %%
variants = ["full", "raw_only", "no_highpass", "ridge_only"]
ablations = {variant: wgsrc.WGSRC("reduced", variant) for variant in variants}
runs = run_repeats(graphs, ablations, n_repeats, n_jobs=n_jobs)
means = statistics.mean_table(runs)
# Rounding keeps an exact tie from counting as a tiny gain or loss.
gains = means.sub(means["full"], axis=0).round(8)

outcomes_by_graph = {}
for name, graph_fingerprint in fingerprints.iterrows():
    advice = wgsrc.guidance(graph_fingerprint)
    outcomes_by_graph[name] = check_guidance(advice, gains.loc[name])
outcomes = pd.concat(outcomes_by_graph, names=["Graph"]).dropna(subset="variant")

# %% tags=["hide-input"]
outcomes = outcomes.reset_index("Graph").reset_index(drop=True)
majority = 100 * runs.groupby("dataset")["majority_accuracy"].mean()
columns = {
    "Graph": outcomes["Graph"],
    "Prediction": format_predictions(outcomes),
    "Change (points)": outcomes["gain"],
    "Full model (%)": outcomes["Graph"].map(means["full"]),
    "Majority class (%)": outcomes["Graph"].map(majority),
}
formats = {"Change (points)": "+.1f", "Full model (%)": ".1f", "Majority class (%)": ".1f"}
caption = "Every prediction that the rules make on these graphs. Those that fail are marked."
plots.table(pd.DataFrame(columns), caption, formats=formats, mark=~outcomes["agrees"])

# %% [markdown]
# Two predictions fail. On Texas *raw only* loses, despite a high raw share. On Chameleon, dropping the high-pass
# signals changes nothing. The other {glue:text}`fp-agreeing:.0f` have the right sign, though some changes on
# WebKB are within chance.
#
# We set the thresholds with these graphs in view, so this shows only that the paper's account is consistent.
# [Can a fingerprint be trusted?](trust) tests whether the advice works on a new graph, and whether a large
# low-pass share proves the edges useful.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

if (list(datasets), example, n_repeats) == (wgsrc.PAPER_GRAPHS, "chameleon", 10):
    amazon = ["amazon-computers", "amazon-photo"]
    webkb = ["cornell", "texas", "wisconsin"]
    counts_by_graph = {name: atlases[name]["quadrant"].value_counts() for name in atlases}
    quadrant_counts = pd.DataFrame(counts_by_graph).T
    n_branches_agree = quadrant_counts["both right"] + quadrant_counts["both wrong"]
    ridge_only = fingerprints.loc[["texas", "wisconsin"], "ridge_only"]
    low_pass_deficits = -low_pass_shifts.loc[amazon]
    connected_shifts = high_pass_shifts.loc[amazon, "With a neighbour"]
    complexity = fingerprints["complexity"]
    agrees = outcomes["agrees"]
    pair_values = pairs.set_index(["a", "b"])
    contributions = explanation["contribution"]

    assert np.allclose(shares, published.TABLE_5, atol=0.005)
    assert np.allclose(high_pass_shifts["All nodes"], published.FIGURE_8, atol=0.05)
    assert np.allclose(pair_values, published.FIGURE_10, atol=0.005)
    assert contributions[10:].sum() > contributions[:10].abs().sum()
    assert (summed_low_pass > 50).all()
    assert has_changed.index[has_changed].tolist() == amazon
    assert (connected_shifts.abs() < 0.2).all()
    assert (low_pass_deficits["With a neighbour"] < 1).all()
    assert (low_pass_deficits["All nodes"] > 5).all()
    for name in amazon:
        assert (atlases[name].query("low_pass == 0")["degree"] == 0).all()
    assert (n_branches_agree > 0.8 * quadrant_counts.sum(axis=1)).all()
    assert (quadrant_counts["ridge only"] > quadrant_counts["PCA only"])[webkb].all()
    assert (quadrant_counts.loc[ridge_only.index, "PCA only"] == 0).all()
    assert complexity.idxmax() == "chameleon"
    assert wgsrc.class_subspaces(model)["rank"].max() == 96
    assert pair_values.idxmin().tolist() == [(0, 4), (0, 4)]
    assert pair_values.idxmax().nunique() == 2
    assert outcomes.loc[~agrees, "Graph"].tolist() == ["chameleon", "texas"]
    assert gains.loc["chameleon", "no_highpass"] == 0
    assert gains.loc["texas", "raw_only"] < 0

    glued_values = {
        **fingerprint,
        "high_pass_shift": 100 * fingerprint["high_pass_shift"],
        "agreeing": agrees.sum(),
        "testable": len(agrees),
        "texas-ridge-only": ridge_only["texas"],
        "wisconsin-ridge-only": ridge_only["wisconsin"],
        "n-ridge-only": quadrant_counts.loc[ridge_only.index, "ridge only"].sum(),
        "class-size": len(model.split_.train) / len(model.classes_),
    }
    for key, value in glued_values.items():
        glue(f"fp-{key}", float(value), display=False)

    def format_values(values):
        return " and ".join(f"{value:.1f}" for value in values)

    claims = [
        {
            "claim": "The raw, low-pass and high-pass shares of six graphs (Table 5, Figure 4)",
            "evidence": "fp-table-5",
            "published": published.TABLE_5.stack(),
            "ours": shares.stack(),
            "unit": "% of the evidence",
            "exact": 0.005,
        },
        {
            "claim": "The two Amazon graphs' low-pass share if evidence is summed (Section 8.1)",
            "evidence": "fp-summed",
            "published": "84 to 85% of the evidence",
            "ours": summed_low_pass[amazon],
            "unit": "% of the evidence",
            "holds": summed_low_pass[amazon].round().between(84, 85).all(),
            "rule": "Both round into the published range",
        },
        {
            "claim": "On Amazon, misclassified nodes have less low-pass evidence (Figure 5)",
            "evidence": "fp-low-shifts",
            "published": "Stated without a number",
            "ours": f"Less by {format_values(low_pass_deficits['All nodes'])} points, but by only "
            f"{format_values(low_pass_deficits['With a neighbour'])} without isolated nodes",
            "holds": (low_pass_deficits > 0).all(axis=None),
            "rule": "Less on both graphs, with and without isolated nodes",
        },
        {
            "claim": "On Texas and Wisconsin, ridge gets nodes right that PCA misses (Figure 6)",
            "evidence": "fp-branches",
            "published": "Stated without a number",
            "ours": 100 * ridge_only,
            "unit": "% of test nodes",
            "holds": ridge_only.min() > 0.05,
            "rule": "More than 5% on both",
        },
        {
            "claim": "Chameleon's classes need the most principal components (Figure 7)",
            "evidence": "fp-figure-7",
            "published": "Stated without a number",
            "ours": f"{complexity['chameleon']:.0f} on average, and at most "
            f"{complexity.drop('chameleon').max():.0f} on the other graphs",
            "holds": complexity.idxmax() == "chameleon",
            "rule": "The highest mean of the six graphs",
        },
        {
            "claim": "The high-pass share of errors minus that of correct nodes, "
            "on six graphs (Figure 8)",
            "evidence": "fp-shifts",
            "published": published.FIGURE_8,
            "ours": high_pass_shifts["All nodes"],
            "unit": "points",
            "exact": 0.05,
        },
        {
            "claim": "On Amazon, misclassified nodes have more high-pass evidence (Section 8.5)",
            "evidence": "fp-shifts",
            "published": published.FIGURE_8[amazon],
            "ours": connected_shifts.round(2),
            "unit": "points",
            "holds": (connected_shifts > 0).all(),
            "rule": "Still positive without isolated nodes",
        },
        {
            "claim": "The overlap and the confusion of each pair of Chameleon's classes (Figure 10)",
            "evidence": "fp-class-pairs",
            "published": published.FIGURE_10.stack(),
            "ours": pair_values.stack(),
            "unit": "fractions",
            "exact": 0.005,
        },
        {
            "claim": "A fingerprint's advice agrees with the ablations (Table 6, Figure 9)",
            "evidence": "fp-advice-checked",
            "published": "Often",
            "ours": f"In {agrees.sum()} of {len(agrees)} cases",
            "holds": agrees.mean() > 0.5,
            "rule": "More often than not, with our thresholds",
        },
    ]
    claims_json = json.dumps(claims, default=lambda value: value.tolist())
    glue("fingerprints-claims", claims_json, display=False)
    glue("fingerprints-checked", True, display=False)

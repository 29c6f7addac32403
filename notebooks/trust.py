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
#       unseen: [generated-noise-edges]
#       n_repeats: 2
#       n_draws: 19
#       n_noise_graphs: 2
#       n_sweep_graphs: 1
#       homophilies: [0.8]
#       signals: [1.5]
#       n_jobs: 1
# ---

# %% [markdown]
# # Can a fingerprint be trusted?
#
# **Only beside a null model.** A graph's {term}`fingerprint` says what a classifier drew on: each node's own
# features, the average of its neighbours', or the difference between the two. It could look convincing and
# be wrong, so we test it against random edges, and on graphs where we know the truth.
#
# - **Random edges give a confident-looking fingerprint too.** Only the difference from theirs belongs to
#   the graph, and on four of the paper's six graphs that difference is small.
# - **The paper's advice from a fingerprint does not carry over to other graphs.** It is right in
#   {glue:text}`trust-fingerprint` of {glue:text}`trust-n-cases` cases, and "never change anything" in
#   {glue:text}`trust-always-no`. Read against the null model, it is right in {glue:text}`trust-excess`.
#
# None of this is in the WG-SRC paper {cite:p}`xiong2026`.

# %% tags=["hide-input"]
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import wgsrc
from wgsrc import plots
from wgsrc.diagnosis.atlas import FAMILIES
from wgsrc.plots.style import INK, ORANGE, SKY
from wgsrc.studies import statistics
from wgsrc.studies.calibration import calibrate
from wgsrc.studies.protocols import atlas_model, paper_model
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
# Each list of graphs takes names or paths for wgsrc.load, or your own wgsrc.Graph objects.
datasets = wgsrc.PAPER_GRAPHS
unseen = wgsrc.OTHER_GRAPHS
homophilies = [0.02, 0.15, 0.25, 0.42, 0.5, 0.65, 0.8]
signals = [0.0, 1.5]
n_repeats = 5  # splits of each real graph
n_draws = 19  # draws from the null model, for each null reference
n_sweep_graphs = 3  # generated graphs for each homophily and signal
n_noise_graphs = 30  # generated graphs whose edges are noise
n_jobs = -1
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}

# %% [markdown]
# ## Does it depend on the split?
#
# The classifier {term}`WG-SRC` reads three {term}`signal families <signal family>`: a node's own features
# ({term}`raw`), their averages over its neighbourhood ({term}`low-pass`), and how the node differs from
# those averages ({term}`high-pass`). A fingerprint is chiefly each family's share of the {term}`evidence`.
# The paper gives it for one {term}`split` of the nodes, and we measure it on several.

# %% mystnb={"figure": {"caption": "The three shares on the paper's six graphs. Each small dot is one split, and the bars are 95% intervals for the mean.", "name": "trust-repeats"}, "image": {"alt": "Dot plot of raw, low-pass and high-pass shares for six graphs. Within each graph the dots of one kind lie close together."}}
graphs = [wgsrc.load(source, **read_options) for source in datasets]
repeats = run_repeats(
    graphs,
    lambda graph: {"WG-SRC": paper_model(graph)},
    n_repeats,
    fingerprints=True,
    n_jobs=n_jobs,
)
family_labels = {"raw": "Raw", "low_pass": "Low-pass", "high_pass": "High-pass"}
shares = repeats.rename(columns=family_labels)
shares = shares.melt("dataset", list(family_labels.values()), "family", "share")
shares["share"] *= 100
plots.intervals(shares, x="share", hue="family").set_xlabel("Share of the evidence (%)")
plt.show()

# %% [markdown]
# The dots of each colour stay together: no share has a standard deviation above
# {glue:text}`trust-share-spread:.1f` {term}`points <point>`. The fingerprint's counts of errors, which
# are not shown here, are far less steady on the three {term}`WebKB` graphs, where a handful of test nodes
# decide them. But even a steady share may say nothing about the edges.
#
# (trust-null)=
# ## The degree-preserving null model
#
# What would random edges give? A *degree-preserving null model* rewires the edges at random, while each
# node keeps its features, its label and its number of neighbours. `null_reference` refits the classifier on
# 19 draws from it. The real graph's value minus the mean over the draws is its *excess*.

# %%
references = pd.concat(
    {
        graph.name: wgsrc.null_reference(atlas_model(graph), n_draws=n_draws, n_jobs=n_jobs)
        for graph in graphs
    },
    names=["dataset"],
)
observed = references["observed"].unstack(sort=False)
null = references["null"].unstack(sort=False)
excess = references["excess"].unstack(sort=False)
is_significant = references["p_value"].unstack(sort=False) <= 0.05


# %% tags=["hide-input"] mystnb={"figure": {"caption": "Each graph's fingerprint with its real edges, and the mean under the null model.", "name": "trust-shares"}, "image": {"alt": "Stacked bars of three shares for six graphs, with real and with random edges. The Amazon graphs are mostly low-pass only with real edges; the other four look alike either way."}}
def draw_shares(observed, null):
    colours = {"Own features (raw)": "0.8", "Averaged (low-pass)": SKY}
    colours["Differenced (high-pass)"] = ORANGE
    figure, panels = plt.subplots(1, 2, sharey=True, figsize=(5.2, 3.1))
    tables = {"Real edges": observed, "Random edges": null}
    for ax, (title, table) in zip(panels, tables.items(), strict=True):
        percent = 100 * table[FAMILIES].set_axis(list(colours), axis=1)[::-1]
        percent.plot.barh(ax=ax, stacked=True, color=colours, width=0.85, legend=False, title=title)
        for bars in ax.containers:
            bar_labels = [f"{value:.0f}" if value > 10 else "" for value in bars.datavalues]
            ax.bar_label(bars, bar_labels, label_type="center", color=INK)
        ax.set(xlim=(0, 100), xticks=[], xlabel="Share of evidence (%)", ylabel="")
        ax.tick_params(length=0)
        sns.despine(ax=ax, left=True, bottom=True)
    figure.legend(ax.containers, colours, loc="outside upper center", ncols=2)
    return figure


shares_figure = draw_shares(observed, null)
plt.show()

# %% [markdown]
# Compare the two panels row by row. With random edges, Amazon Photo reads as
# {glue:text}`trust-photo-null-high:.0%` high-pass, although there is nothing in those edges to read. The
# two Amazon graphs change a great deal when rewired. The other four change little.
#
# The table gives the differences. An excess is marked when the real graph lies further out than all 19
# draws, which chance would bring about one time in 20 (a {term}`p-value` of 0.05).
#
# (trust-excess-table)=

# %%
measures = {"low_pass": "Low-pass share", "high_pass": "High-pass share", "accuracy": "Accuracy"}
plots.table(
    100 * excess[list(measures)],
    "The real graph minus the mean under the null model, in points. Marked: p ≤ 0.05.",
    headings={"dataset": "Graph", **measures},
    formats="+.1f",
    mark=is_significant,
)

# %% [markdown]
# The paper reads the Amazon graphs as low-pass, and that is real: the share is at least
# {glue:text}`trust-amazon-low:.0f` points above that of random edges. It reads Chameleon as high-pass,
# and that we cannot confirm. Rewiring costs Chameleon {glue:text}`trust-chameleon-accuracy:.0f` points of
# accuracy, so its edges do matter, yet its high-pass share stays where it was. On the three WebKB graphs,
# neither the accuracy nor these shares can be told from those of random edges.
#
# ## Does the excess find what we plant?
#
# In a {term}`generated graph` we choose how the edges depend on the labels. These have 600 nodes in three
# classes. We vary the {term}`edge homophily`, the share of edges that stay within a class. At one
# third, the edges are noise. The features either tell the classes apart fairly well or are noise too.

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The mean excess on generated graphs. The dotted line is the edge homophily at which edges are noise.", "name": "trust-sweep"}, "image": {"alt": "Two line charts of excess against homophily. With informative features, the excess of the low-pass share and of accuracy is near zero around one third and rises on both sides. With noise features it rises mainly at high homophily."}}
sweep = calibrate(product(homophilies, signals, range(n_sweep_graphs)), n_jobs=n_jobs)
means = 100 * sweep.groupby(["feature_signal", "homophily"]).mean()
curve_labels = {f"{name}_excess": heading for name, heading in measures.items()}
_, panels = plt.subplots(len(signals), sharex=True, sharey=True, squeeze=False, figsize=(5.2, 5))
for ax, signal in zip(panels.flat, reversed(signals), strict=True):
    curves = means.loc[signal, list(curve_labels)].rename(columns=curve_labels)
    sns.lineplot(curves, markers=True, dashes=False, legend=ax is panels[0, 0], ax=ax)
    ax.axvline(1 / 3, color="0.5", linestyle=":")
    title = f"Features with signal {signal}" if signal else "Features that are noise"
    ax.set(title=title, xlabel="Edge homophily", ylabel="Excess (points)")
plt.show()

# %%
noise = calibrate([(1 / 3, 1.5, seed) for seed in range(n_noise_graphs)], n_jobs=n_jobs)
is_false_positive = (noise["accuracy_excess"] > 0) & (noise["accuracy_p"] <= 0.05)
print(
    f"Accuracy stood above the null on {is_false_positive.sum()} of {len(noise)} graphs with noise edges."
)

# %% [markdown]
# The excess is near zero where it should be, and false positives are rare. As edge homophily rises above one
# third, the low-pass share and the accuracy gain, and the high-pass share falls. But look at the left of
# the upper panel: the low-pass excess also rises under {term}`heterophily`, because the average
# of unlike neighbours is informative too. The high-pass excess stays small there. So a low-pass
# fingerprint does not mean that neighbours are alike.
#
# (trust-unseen)=
# ## Does it predict what helps on other graphs?
#
# The paper turns a fingerprint into advice, such as "drop the high-pass signals". It offers that advice
# for the measured graph alone, and checks it on its six. We try it on eight others, with three
# {term}`ablations <ablation>`: use the raw features only, drop the high-pass signals, or use only its {term}`ridge`
# {term}`branch`. Each of three predictors says which changes will raise the accuracy.
#
# | Predictor | Raw only helps if | No high-pass helps if | Ridge only helps if |
# |---|---|---|---|
# | The fingerprint, by [the paper's advice](fingerprints.ipynb) | The raw share is over 25%, and few principal components describe each class | Low-pass dominates, and misclassified nodes are more high-pass than the rest | Over 10% of nodes are right by ridge alone |
# | Its excess, where p ≤ 0.05 | Accuracy has no excess | The high-pass excess is negative | More nodes are right by ridge alone than with random edges |
# | {term}`Adjusted homophily <adjusted homophily>` | Under 0.1 | 0.3 or more | Under 0.3 |
#
# The rules were fixed before these graphs were first run, and the fingerprints use no test node.

# %% tags=["hide-input"]
changes = {"raw_only": "Raw only", "no_highpass": "No high-pass", "ridge_only": "Ridge only"}


def evaluate_predictors(graph):
    model = wgsrc.WGSRC("reduced").fit(graph, wgsrc.paper_split(graph))
    reference = wgsrc.null_reference(model, "val", n_draws=n_draws, n_jobs=n_jobs)
    advised_variants = wgsrc.guidance(reference["observed"]).query("helps")["variant"]
    significant = reference["excess"].where(reference["p_value"] <= 0.05, 0)
    homophily = wgsrc.homophily(graph)["adjusted"]
    predicted = {
        "fingerprint": np.isin(list(changes), advised_variants),
        "excess": [
            significant.balanced_accuracy <= 0,
            significant.high_pass < 0,
            significant.ridge_only > 0,
        ],
        "homophily": [homophily < 0.1, homophily >= 0.3, homophily < 0.3],
        "never": False,
    }
    models = {variant: wgsrc.WGSRC("reduced", variant) for variant in ["full", *changes]}
    runs = run_repeats(graph, models, n_repeats, n_jobs=n_jobs)
    gains = statistics.summarise_gains(statistics.paired_gains(runs, "full")).set_index("model")
    return gains[["mean", "low", "high"]].join(pd.DataFrame(predicted, list(changes)))


unseen_graphs = [wgsrc.load(source, **read_options) for source in unseen]
outcomes = pd.concat(
    {graph.name: evaluate_predictors(graph) for graph in unseen_graphs},
    names=["dataset"],
)
is_clear = (outcomes["low"] > 0) | (outcomes["high"] < 0)
plots.table(
    outcomes["mean"].unstack(sort=False),
    "What each change does to accuracy, in points, as a mean over the splits. "
    "Marked: a clear effect, whose 95% interval excludes zero.",
    headings={"dataset": "Graph", **changes},
    formats="+.1f",
    mark=is_clear.unstack(sort=False),
)

# %% [markdown]
# Most changes do harm, so a predictor has to beat the rule "never change anything".
#
# (trust-predictors)=

# %%
predictors = {"fingerprint": "The fingerprint", "excess": "Its excess"}
predictors |= {"homophily": "Adjusted homophily", "never": "Never change anything"}
is_correct = outcomes[list(predictors)].eq(outcomes["mean"] > 0, axis=0)
counts = {
    f"Right, of all {len(is_correct)}": is_correct.sum(),
    f"Right, of {is_clear.sum()} clear effects": is_correct[is_clear].sum(),
}
plots.table(
    pd.DataFrame(counts).rename_axis("Predictor"),
    "How often each predictor called the sign of the effect.",
    headings=predictors,
)

# %% [markdown]
# The bare fingerprint does worse than never changing anything. On Cora, for example, it recommends the raw
# features alone, which lose {glue:text}`trust-cora-raw:.0f` points. The excess does best. Three cautions
# apply. Eight graphs are few. Only {glue:text}`trust-n-gains` of the changes help at all. And the excess
# rule for "raw only" reads an excess of accuracy, which comes close to measuring the answer.
#
# So read a fingerprint beside its null model, and as a description of one classifier. To learn whether
# something helps, measure it. `diagnose` does that for the edges, and [the next chapter](verdict.ipynb) tests it.

# %% tags=["remove-cell"]
import base64
import io
import json

from IPython.display import HTML
from myst_nb import glue

sizes = (n_repeats, n_draws, n_noise_graphs, n_sweep_graphs, len(homophilies), len(signals))
has_default_graphs = (list(datasets), list(unseen)) == (wgsrc.PAPER_GRAPHS, wgsrc.OTHER_GRAPHS)
if has_default_graphs and sizes == (5, 19, 30, 3, 7, 2):
    amazon = ["amazon-computers", "amazon-photo"]
    webkb = ["cornell", "texas", "wisconsin"]
    n_correct = is_correct.sum()
    informative = means.loc[1.5]

    assert is_significant.loc[amazon, "low_pass"].all()
    assert (excess[FAMILIES].drop(amazon).abs() < 0.12).all(axis=None)
    assert (
        not is_significant.loc["chameleon", "high_pass"]
        and is_significant.loc["chameleon", "accuracy"]
    )
    assert not is_significant.loc[webkb, "accuracy"].any()
    assert is_false_positive.mean() <= 0.1
    assert informative.loc[0.02, "low_pass_excess"] > 2 * informative.loc[0.02, "high_pass_excess"]
    assert n_correct["fingerprint"] < n_correct["never"] < n_correct["excess"] == n_correct.max()
    assert outcomes["fingerprint"]["cora", "raw_only"]

    numbers = {
        "share-spread": float(shares.groupby(["dataset", "family"])["share"].std().max()),
        "photo-null-high": float(null.loc["amazon-photo", "high_pass"]),
        "amazon-low": float(np.floor(100 * excess.loc[amazon, "low_pass"].min())),
        "chameleon-accuracy": float(100 * excess.loc["chameleon", "accuracy"]),
        "cora-raw": float(-outcomes["mean"]["cora", "raw_only"]),
        "n-gains": int((outcomes["mean"] > 0).sum()),
        "n-cases": len(outcomes),
        "always-no": int(n_correct["never"]),
        "fingerprint": int(n_correct["fingerprint"]),
        "excess": int(n_correct["excess"]),
    }
    for key, value in numbers.items():
        glue(f"trust-{key}", value, display=False)

    # The front page shows this figure. As HTML, it takes its alt text along.
    png = io.BytesIO()
    shares_figure.savefig(png, format="png", dpi=200)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    alt = (
        "Stacked bars of three shares for six graphs, with real and with random edges. The Amazon "
        "graphs are mostly low-pass only with real edges; the other four look alike either way."
    )
    image = f'<img alt="{alt}" src="{source}" style="width: 34rem; max-width: 100%">'
    glue("trust-shares-figure", HTML(image), display=False)

    claims = [
        {
            "claim": "On the Amazon graphs, the evidence comes mostly from neighbours' averages",
            "evidence": "trust-excess-table",
            "published": "Said in words",
            "ours": f"{numbers['amazon-low']:.0f} points or more above random edges",
            "holds": is_significant.loc[amazon, "low_pass"].all(),
            "rule": "Above all 19 draws from the null model",
        },
        {
            "claim": "Chameleon's high-pass share shows how its edges carry the labels",
            "evidence": "trust-excess-table",
            "published": "Said in words",
            "ours": f"{100 * excess.loc['chameleon', 'high_pass']:+.1f} points against random edges",
            "holds": is_significant.loc["chameleon", "high_pass"],
            "rule": "Above all 19 draws from the null model",
        },
        {
            "claim": "The paper's advice from a fingerprint carries over to other graphs",
            "evidence": "trust-predictors",
            "published": None,
            "ours": f"Right in {n_correct['fingerprint']} of {len(is_correct)} cases",
            "holds": n_correct["fingerprint"] > n_correct["never"],
            "rule": f"Better than never changing anything ({n_correct['never']})",
        },
    ]
    glue("trust-claims", json.dumps(claims, default=lambda value: value.tolist()), display=False)
    glue("trust-checked", True, display=False)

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
#       graph: generated-heterophilous
#       check_graphs: [generated-homophilous]
#       n_repeats: 2
#       max_epochs: 10
#       n_jobs: 1
# ---

# %% [markdown]
# # Probing a black box
#
# **What is my trained network really using, and where does it fail?** `wgsrc.probe_predictions` answers both
# from a model's outputs alone, so the model can come from any library.
#
# - **The {term}`probe` finds what known models use.** Given predicted probabilities, its first answer is
#   correct in {glue:text}`probing-right:.0f` of {glue:text}`probing-n-checks:.0f` cases. Given only predicted
#   labels, it is less reliable.
# - **It explains a known failure.** On Wisconsin a {term}`GCN` is {glue:text}`probing-gcn:.0f`% accurate,
#   little above the majority class's {glue:text}`probing-majority:.0f`%, because it averages away each node's
#   own features. A skip connection raises that to {glue:text}`probing-skip:.0f`%. An {term}`MLP`, which ignores
#   the edges, still does better, with {glue:text}`probing-mlp:.0f`%.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from torch import nn
from torch_geometric.nn import GAT, GCNConv

import wgsrc
from wgsrc import plots
from wgsrc.plots.style import GREY, ORANGE, WIDTH
from wgsrc.studies.baselines import GNN
from wgsrc.studies.repeats import run_repeats
from wgsrc.studies.results import results_table

plots.use_style()

# %% tags=["parameters"]
graph = "wisconsin"  # a catalogue name, a path or a wgsrc.Graph
check_graphs = ["citeseer", "cornell", "reed98", "nba"]  # where the probe is validated
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
n_repeats = 10
max_epochs = 300
n_jobs = 1

# %% [markdown]
# ## Probing with surrogate models
#
# The probe fits a {term}`surrogate model` of the network from each of six kinds of {term}`signal`.
#
# | Signal | What it holds about a node |
# |---|---|
# | Own features | Its features, and nothing of the edges ({term}`raw`) |
# | Smoothing | Features averaged over one to five {term}`hops <hop>` ({term}`low-pass`) |
# | High-pass | Its features minus the mean of its neighbours' |
# | Links | Its row of the adjacency matrix |
# | Degree | Its number of neighbours |
# | Nearby labels | The classes of the training nodes around it |
#
# Wisconsin's nodes are university web pages, and their features are words. Linked pages tend to be of different
# kinds. We train a GCN, and pass the probe the graph, the {term}`split` and the predicted probabilities.

# %%
graph = wgsrc.load(graph, **read_options)
split = wgsrc.paper_split(graph)
model = GNN("gcn", max_epochs=max_epochs).fit(graph, split)

probe = wgsrc.probe_predictions(graph, split, model.predict_proba())
majority_accuracy = probe.nodes["label"].value_counts(normalize=True).max()
print(f"Majority-class baseline: {majority_accuracy:.1%}")
probe

# %% [markdown]
# ### What the model uses
#
# Each surrogate is a kernel {term}`ridge` regression whose target is *the model's outputs*, right or wrong.
# "Reproduces" is its leave-one-out $R^2$, on nodes outside the training set. Signals are correlated, so several
# can score well, as links do here. "Lost without it" separates them: it is the drop in $R^2$ when one signal is
# removed from a stack of all six. Smoothing reproduces {glue:text}`probing-first-smoothing:.0%` of the GCN's
# outputs, and is the only signal that is clearly needed.
#
# ### Where it fails
#
# The second table compares the model with a {term}`white box`, {term}`ExtendedWGSRC`, that learns from the same
# labels. Where both fail, the nodes may simply be hard. Where only the model fails, the information was there.
# Small groups have wide intervals, so read the brackets first.
#
# Here {glue:text}`probing-first-raw:.0%` of the test pages are in the raw region: the white box relies on their
# own words, and does far better than the GCN. Each table is also a DataFrame, such as `probe.signals` or
# `probe.by_class`, and `probe.missed` lists the nodes that only the white box gets right.

# %%
headings = {
    "node": "Node",
    "label": "Class",
    "prediction": "Model's prediction",
    "degree": "Degree",
    "neighbours": "Neighbourhood",
}
missed = probe.missed[["label", "prediction", "degree", "neighbours"]]
plots.table(missed.head(5), "The first test nodes that only the white box gets right.", headings)

# %% [markdown]
# ## Validating the probe
#
# We test it on models whose architecture says what they read.
#
# - An MLP sees no edges, so it must come out as **own features**.
# - A GCN averages first, so it must come out as **smoothing**. So should a {term}`GAT`, although the probe
#   cannot know its attention weights.
# - {term}`LINKX` should come out as **links**. It reads the node's own features too, so this is less certain.
# - Random probabilities must come out as **nothing**.
#
# The four graphs are of citations (CiteSeer), web pages (Cornell), friendships (Reed98) and basketball players
# with tabular features (NBA). The probe has no hyperparameter to tune, but we looked at some of these graphs
# while designing it. For a fresh test, put others in `check_graphs`.


# %% tags=["hide-input"] mystnb={"figure": {"caption": "The percentage of each model's outputs that each signal reproduces, from probabilities for all nodes. The outlined column should be the highest.", "name": "probing-checks"}, "image": {"alt": "A heat map with a block of four graphs for each model. The MLP's rows are darkest under own features, the GCN's and GAT's under smoothing, and LINKX's under links. The rows of random outputs are all zero."}}
def build_gat(n_features, n_classes):
    return GAT(n_features, 16, num_layers=2, out_channels=n_classes)


SIGNALS = ["own features", "smoothing", "high-pass", "links", "degree", "nearby labels"]
# Each model's `kind` for GNN, or None for random outputs, and the signal that should rank first.
CHECKS = {
    "MLP": ("mlp", "own features"),
    "GCN": ("gcn", "smoothing"),
    "GAT": (build_gat, "smoothing"),
    "LINKX": ("linkx", "links"),
    "Random": (None, "nothing"),
}


def predict_probabilities(kind, graph, split):
    """Return a DataFrame with a row per node and a column per class."""
    if kind is None:
        rng = np.random.default_rng(0)
        probabilities = rng.dirichlet(np.ones(len(graph.classes)), graph.n_nodes)
        return pd.DataFrame(probabilities, graph.ids, graph.classes)
    network = GNN(kind, max_epochs=max_epochs).fit(graph, split)
    return pd.DataFrame(network.predict_proba(), graph.ids, network.classes_)


probes = {"Probabilities": {}, "Test labels": {}}
for source in check_graphs:
    check_graph = wgsrc.load(source, **read_options)
    full_split = wgsrc.paper_split(check_graph)
    check_split = wgsrc.Split(full_split.train, full_split.val, full_split.test[:300])
    white_box = wgsrc.ExtendedWGSRC(refit=False).fit(check_graph, check_split)
    for name, (kind, _) in CHECKS.items():
        probabilities = predict_probabilities(kind, check_graph, check_split)
        test_predictions = probabilities.iloc[check_split.test].idxmax(axis=1)
        for input_name, outputs in zip(probes, [probabilities, test_predictions], strict=True):
            result = wgsrc.probe_predictions(check_graph, check_split, outputs, white_box=white_box)
            probes[input_name][name, check_graph.name] = result

r2_by_case = {
    case: result.signals["reproduced"] for case, result in probes["Probabilities"].items()
}
r2_percent = 100 * pd.DataFrame(r2_by_case).reindex(SIGNALS).T

_, axes = plt.subplots(len(CHECKS), sharex=True, figsize=(WIDTH, 2.4 + 0.2 * len(r2_percent)))
for ax, (name, (_, expected)) in zip(axes, CHECKS.items(), strict=True):
    rows = r2_percent.loc[name]
    sns.heatmap(rows, vmin=0, vmax=100, cmap="Blues", annot=True, fmt=".0f", cbar=False, ax=ax)
    if expected in SIGNALS:
        corner = (SIGNALS.index(expected), 0)
        outline = plt.Rectangle(corner, 1, len(rows), fill=False, ec=ORANGE, lw=2.5, clip_on=False)
        ax.add_patch(outline)
    ax.set(xlabel="", ylabel=name)
    ax.tick_params(length=0, labelrotation=0)
tick_labels = [signal.replace(" ", "\n").replace("-", "-\n") for signal in SIGNALS]
axes[-1].set_xticks(np.arange(len(SIGNALS)) + 0.5, tick_labels)
axes[-1].set_xlabel("Signal")
plt.show()

# %% [markdown]
# Each network is reproduced best by the signal that it reads, and random outputs by none. The weakest case is
# LINKX on Cornell. Links also score well for the GCN, which only averages, so a high score alone proves little:
# look for the highest. When no signal is clearly ahead, `probe.rivals` lists the tied ones.
#
# (probing-tally)=
# We also probed each model with only its predicted labels, for up to 300 test nodes. The probe then more often
# reports a tie, or nothing. Pass probabilities for all nodes when you have them.

# %% tags=["hide-input"]
OUTCOMES = ["Correct", "Correct, but tied", "Tied, but not first", "No answer", "Wrong"]


def classify_outcome(probe, expected):
    if probe.draws_on == expected:
        return "Correct, but tied" if probe.rivals else "Correct"
    if expected in probe.rivals:
        return "Tied, but not first"
    return "No answer" if probe.draws_on == "nothing" else "Wrong"


outcome_counts = pd.DataFrame(0, pd.Index(OUTCOMES, name="Answer"), list(probes))
for input_name, results in probes.items():
    for (name, _), result in results.items():
        _, expected = CHECKS[name]
        outcome_counts.loc[classify_outcome(result, expected), input_name] += 1
plots.table(outcome_counts, "The probe's answers over all models and graphs, by its input.")

# %% [markdown]
# ## A GCN under heterophily, with and without a skip connection
#
# If averaging is the GCN's trouble under {term}`heterophily`, a {term}`skip connection` should help. Here is
# one, as an ordinary PyTorch Geometric module.


# %%
class SkipGCN(nn.Module):
    def __init__(self, n_features, n_classes):
        super().__init__()
        self.conv1 = GCNConv(n_features, 64)
        self.skip1 = nn.Linear(n_features, 64)
        self.conv2 = GCNConv(64, n_classes)
        self.skip2 = nn.Linear(64, n_classes)
        self.dropout = nn.Dropout(0.5)

    def forward(self, x, edge_index):
        h = self.conv1(x, edge_index) + self.skip1(x)
        h = self.dropout(h.relu())
        return self.conv2(h, edge_index) + self.skip2(h)


# %% [markdown]
# (probing-runs)=
# `GNN` trains any module with that signature, so you can put your own in `networks`, under any names.
# `run_repeats` fits every model on the same splits, with no hyperparameter search.

# %%
networks = {"GCN": "gcn", "GCN with skip": SkipGCN, "MLP": "mlp"}

models = {name: GNN(kind, max_epochs=max_epochs) for name, kind in networks.items()}
models["White box"] = wgsrc.ExtendedWGSRC(refit=False)
runs = run_repeats(graph, models, n_repeats, n_jobs=n_jobs)

splits = runs.drop_duplicates("repeat")
majority_runs = splits.assign(model="Majority class", test_accuracy=splits["majority_accuracy"])
runs = pd.concat([runs, majority_runs], ignore_index=True)
print(results_table(runs, "markdown"))

# %% [markdown]
# That is the mean test accuracy in percent, and its standard deviation over the splits. For a paper,
# `results_table(runs, "latex")` gives the same in LaTeX. The skip connection gains
# {glue:text}`probing-gain:.0f` {term}`points <point>`. To see where they come from, we probe each network on
# every split.

# %%
signal_tables = []
node_tables = []
for repeat in range(n_repeats):
    split = wgsrc.paper_split(graph, repeat)
    white_box = wgsrc.ExtendedWGSRC(refit=False, random_state=repeat).fit(graph, split)
    for name, kind in networks.items():
        network = GNN(kind, max_epochs=max_epochs, random_state=repeat).fit(graph, split)
        result = wgsrc.probe_predictions(graph, split, network.predict_proba(), white_box=white_box)
        signal_tables.append(result.signals.assign(model=name, draws_on=result.draws_on))
        node_tables.append(result.nodes.assign(model=name))
signal_results = pd.concat(signal_tables).reset_index()
node_results = pd.concat(node_tables, ignore_index=True)

# %% tags=["hide-input"] mystnb={"figure": {"caption": "How much of each network's outputs each signal reproduces. Each mark is one split.", "name": "probing-reliance"}, "image": {"alt": "For the GCN, smoothing is close to 100% and own features mostly under half. With the skip connection, own features come first, as they do for the MLP, and smoothing falls."}}
_, ax = plt.subplots(figsize=(WIDTH, 3.8))
sns.stripplot(
    signal_results.assign(percent=100 * signal_results["reproduced"]),
    x="percent",
    y="signal",
    hue="model",
    order=SIGNALS,
    dodge=True,
    jitter=False,
    alpha=0.7,
    ax=ax,
)
for boundary in np.arange(1, len(SIGNALS)) - 0.5:
    ax.axhline(boundary, color=GREY, linewidth=0.4)
ax.set(xlabel="Outputs reproduced (%)", ylabel="Signal", xlim=(-2, 102))
ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, handletextpad=0, columnspacing=0.8)
plt.show()

# %% [markdown]
# A page's own words reproduce, on average, {glue:text}`probing-own-gcn:.0%` of the GCN's outputs, and
# {glue:text}`probing-own-skip:.0%` once it has the skip connection. The probes also say where each network fails.

# %% tags=["hide-input"]
majority_class = node_results["label"].mode()[0]
node_results["is_majority_class"] = node_results["label"] == majority_class
groups = node_results.groupby("neighbours", observed=True)

by_neighbourhood = 100 * node_results.pivot_table("correct", "neighbours", "model", observed=True)
by_neighbourhood["White box"] = 100 * groups["white_box_correct"].mean()
by_neighbourhood["Majority class"] = 100 * groups["is_majority_class"].mean()
by_neighbourhood.insert(0, "Share of nodes", 100 * groups.size() / len(node_results))
caption = (
    "Test accuracy (%) over all splits, by whether half of a node's neighbours share its class."
)
plots.table(by_neighbourhood, caption, {"neighbours": "Neighbourhood"}, ".0f")

# %% [markdown]
# Most pages lie among other classes, and there the GCN gets only {glue:text}`probing-unlike-gcn:.0f`% right,
# against {glue:text}`probing-alike-gcn:.0f`% among their own class. The skip connection lifts these to
# {glue:text}`probing-unlike-skip:.0f`% and {glue:text}`probing-alike-skip:.0f`%. It does not switch the
# averaging off, so among other classes the network still trails the white box.
#
# ## With your own model
#
# Any of these will do as `predictions`:
#
# ```python
# wgsrc.probe_predictions(graph, split, model(data.x, data.edge_index))  # a tensor of logits
# wgsrc.probe_predictions(graph, split, forest.predict(features[split.test]))  # test labels
# wgsrc.probe_predictions(graph, split, pd.read_csv("scores.csv", index_col="id"))  # by id
# ```
#
# - **A surrogate does not prove a mechanism.** If two signals carry the same information, the probe reports a
#   tie, or names the one that is easier to fit. On a graph without features, a GCN comes out as links.
# - **"Unexplained" is an upper bound.** It holds noise, inputs that the probe lacks, and whatever the
#   surrogates failed to learn from a sample of at most 1,000 nodes.
# - **The intervals are about one trained model,** and treat nodes as independent. Repeat the probe over seeds,
#   as we did above.
# - **The second table reads test labels.** If you redesign a model because of it, score the new one on other
#   nodes, or probe the validation nodes: `wgsrc.Split(split.train, None, split.val)`. A skip connection is the
#   standard remedy, and we tried no other.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

parameters = (graph.name, check_graphs, n_repeats, max_epochs, read_options)
if parameters == ("wisconsin", ["citeseer", "cornell", "reed98", "nba"], 10, 300, {}):
    accuracy = 100 * runs.groupby("model")["test_accuracy"].mean()
    own_feature_rows = signal_results.query("signal == 'own features'")
    own_feature_r2 = own_feature_rows.groupby("model")["reproduced"].mean()
    top_signals = own_feature_rows.groupby("model")["draws_on"].agg(lambda names: names.mode()[0])
    homophilous = by_neighbourhood.loc["among own class"]
    heterophilous = by_neighbourhood.loc["among other classes"]
    n_correct = outcome_counts.loc[["Correct", "Correct, but tied"], "Probabilities"].sum()
    n_checks = len(probes["Probabilities"])
    skip_gain = accuracy["GCN with skip"] - accuracy["GCN"]
    raw_region_fraction = (probe.nodes["region"] == "raw").mean()

    assert probe.draws_on == "smoothing"
    assert probe.signals.query("unique_low > 0.01").index.tolist() == ["smoothing"]
    assert probe.signals.loc["links", "reproduced"] > 0.5
    assert n_correct >= 18
    assert outcome_counts.loc["Wrong", "Probabilities"] == 0
    assert outcome_counts.loc["Correct"].idxmin() == "Test labels"
    assert (r2_percent.loc["MLP", "own features"] > 75).all()
    assert (r2_percent.loc[["GCN", "GAT"], "smoothing"] > 75).all()
    assert r2_percent.loc[["GCN", "GAT"], "links"].mean() > 50
    assert (r2_percent.loc["Random"] < 5).all(axis=None)
    assert r2_percent.loc["LINKX", "links"].idxmin() == "cornell"
    assert top_signals.tolist() == ["smoothing", "own features", "own features"]
    assert raw_region_fraction > 0.5
    assert probe.by_region.loc["raw", "difference"] < -0.15
    assert skip_gain > (accuracy["MLP"] - accuracy["GCN"]) / 2
    assert accuracy["GCN with skip"] < accuracy["MLP"] + 2
    assert own_feature_r2["GCN with skip"] > own_feature_r2["GCN"] + 0.2
    assert heterophilous["Share of nodes"] > 50
    assert heterophilous["GCN"] + 10 < homophilous["GCN"] < homophilous["GCN with skip"]
    assert heterophilous["GCN"] + 10 < heterophilous["GCN with skip"] < heterophilous["White box"]

    glued_values = {
        "right": n_correct,
        "n-checks": n_checks,
        "gcn": accuracy["GCN"],
        "skip": accuracy["GCN with skip"],
        "mlp": accuracy["MLP"],
        "majority": accuracy["Majority class"],
        "gain": skip_gain,
        "first-smoothing": probe.signals.loc["smoothing", "reproduced"],
        "first-raw": raw_region_fraction,
        "own-gcn": own_feature_r2["GCN"],
        "own-skip": own_feature_r2["GCN with skip"],
        "unlike-gcn": heterophilous["GCN"],
        "unlike-skip": heterophilous["GCN with skip"],
        "alike-gcn": homophilous["GCN"],
        "alike-skip": homophilous["GCN with skip"],
    }
    for key, value in glued_values.items():
        glue(f"probing-{key}", float(value), display=False)

    claims = [
        {
            "claim": "From outputs alone, the probe finds the signal that an MLP, a GCN, a GAT, "
            "LINKX and a random model use",
            "evidence": "probing-checks",
            "published": None,
            "ours": f"Ranked first in {n_correct} of {n_checks} cases",
            "holds": bool(n_correct == n_checks),
            "rule": "The expected signal ranks first in every case",
        },
        {
            "claim": "On Wisconsin, a skip connection lets a GCN use each node's own features",
            "evidence": "probing-reliance",
            "published": None,
            "ours": f"They reproduce {own_feature_r2['GCN with skip']:.0%} of its outputs, up from "
            f"{own_feature_r2['GCN']:.0%}, and accuracy rises by {skip_gain:.0f} points",
            "holds": bool(top_signals["GCN with skip"] == "own features" and skip_gain > 0),
            "rule": "Own features rank first on most splits, and accuracy rises",
        },
    ]
    glue("probing-claims", json.dumps(claims), display=False)
    glue("probing-checked", True, display=False)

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
#       datasets: [generated-homophilous, generated-heterophilous, generated-noise-edges]
#       max_perturbed_nodes: 600
#       n_predictions: 1
#     writes: [diagnosis/field_guide.csv]
# ---

# %% [markdown]
# # A field guide to graphs
#
# **Which known graph is mine like, and which network should I train on it first?** We measured
# {glue:text}`guide-n-graphs` public graphs as [`wgsrc.diagnose`](diagnose.ipynb) measures yours, and compared
# four neural networks and three other models on them.
#
# - **No network is best everywhere.** Always choosing {term}`GraphSAGE`, a common default, loses
#   {glue:text}`guide-regret-graphsage:.1f` percentage points against the best of the four, averaged over
#   the families of graphs.
# - **The network that `diagnose` recommends loses {glue:text}`guide-regret-nested:.1f` points,** on
#   families that the advice was not learnt from. Much of the difference comes from a few graphs on which
#   a wrong choice is very costly.
# - **Often no network is needed.** This package's own classifier comes within a point of the best
#   network, or beats it, on {glue:text}`guide-n-needless` of the graphs. But the networks had little
#   tuning, and the classifier was developed on many of these graphs.
# - **A graph can be recognised** by its {term}`topology` and by what helps to predict its labels. For
#   {glue:text}`guide-relative:.0f`% of the graphs tested, the nearest other graph is of the same family.
#
# The results ship with the package as `wgsrc.field_guide()`, which needs no download and no PyTorch. To use
# them, go to [Place your own graph](#guide-your-graph).

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wgsrc
from wgsrc import plots
from wgsrc.diagnosis import likeness
from wgsrc.diagnosis.field_guide import GAINS
from wgsrc.diagnosis.likeness import FINGERPRINT, SIGNALS, WIRING
from wgsrc.diagnosis.recommendation import NETWORKS, recommend
from wgsrc.plots.style import WIDTH
from wgsrc.studies.survey import describe_graphs, survey

plots.use_style()

# %% tags=["parameters"]
datasets = wgsrc.KNOWN_GRAPHS
n_predictions = 2500  # the models are trained on further folds until they have made this many
max_perturbed_nodes = 5000  # the test of distances leaves larger graphs out, to save time
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}

# %% [markdown]
# (guide-table)=
# ## The guide
#
# Select a heading to sort the table, type to filter it, and scroll sideways for the scores.
# The graphs come in {glue:text}`guide-n-families`
# {term}`families <family>`, which [the Data chapter](data) describes and credits. Every score is a
# {term}`balanced accuracy` under {term}`cross-validation`, with {term}`duplicates <duplicate>` kept in one
# fold, and without the classes that have under 20 labels. So none is comparable with a published accuracy.
# "Features alone" is `ExtendedWGSRC` without the edges, and the sections below describe the other models.

# %% tags=["hide-input"]
graphs = [wgsrc.load(name, **read_options) for name in datasets]
guide, by_fold = survey(graphs, n_predictions=n_predictions)
guide = guide.round(4).sort_values("family", key=lambda names: names.str.lower(), kind="stable")
networks = list(NETWORKS)
best = guide[networks].max(axis=1)

# %% tags=["hide-input", "sortable"]
sizes = {"nodes": "Nodes", "edges": "Edges", "features": "Features", "classes": "Classes"}
others = {"extended": "Extended WGSRC", "boosting": "Boosting", "wgsrc": "WG-SRC"}
fractions = {
    "duplicates": "Duplicates (%)",
    "low_pass": "Low-pass share (%)",
    "excess_low_pass": "Its excess (points)",
}
headings = {
    "family": "Family",
    **sizes,
    "adjusted_homophily": "Adjusted homophily",
    "graph_helps": "Edges help",
    "chance": "Chance",
    "features_alone": "Features alone",
    **NETWORKS,
    **others,
    **fractions,
}
overview = guide[list(headings)].copy()
overview[list(fractions)] *= 100
plots.table(
    overview,
    "The known graphs. The columns from Chance to WG-SRC are balanced accuracies (%), and each "
    "graph's best network is marked. The last two are from WG-SRC's fingerprint.",
    {"graph": "Graph", **headings},
    dict.fromkeys(["chance", "features_alone", *NETWORKS, *others], ".1f")
    | dict.fromkeys(fractions, ".0f"),
    mark=guide[networks].eq(best, axis=0),
)

# %% [markdown]
# ## What helps on each graph
#
# We run an {term}`ablation` of [`ExtendedWGSRC`](stronger), which is built from named
# {term}`signals <signal>`. We fit it on a node's own features alone, and then on six other sets of signals.
# The change in its score is that set's {term}`gain`, in percentage {term}`points <point>`.
#
# | Set | What the classifier may read |
# |---|---|
# | Smoothed | Features averaged over a node and its surroundings, in place of its own |
# | Neighbours | Its own features and, apart from them, the average of its neighbours' |
# | Degree | Its own features, and how many neighbours it has |
# | Links | Its own features, and which nodes it is linked to |
# | Labels | Which nodes it is linked to and the known labels around it, but no features |
# | All | All of these |

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The gain from each set of signals over a node's own features, in points. Purple is a gain and orange a loss. Lines separate the families. A graph marked * has no features, and its gains are over chance.", "name": "guide-gains"}, "image": {"alt": "A heat map with a row for each graph and a column for each of six sets of signals. Three of the four citation graphs gain from smoothing, the Facebook graphs from links, and the university web pages lose heavily from smoothing."}}
gains = guide[list(GAINS)].round() + 0.0  # Adding zero turns -0 into 0.
gains.columns = ["Smoothed", "Neighbours", "Degree", "Links", "Labels", "All"]
gains.index = guide.index + np.where(guide["features"] == 0, "*", "")
family_boundaries = guide.groupby("family", sort=False).size().cumsum()

_, ax = plt.subplots(figsize=(WIDTH, 1.2 + 0.23 * len(guide)))
sns.heatmap(gains, cmap="PuOr", vmin=-30, vmax=30, annot=True, fmt=".0f", cbar=False, ax=ax)
ax.hlines(family_boundaries, 0, len(GAINS), color="black", linewidth=0.7)
ax.xaxis.tick_top()
ax.xaxis.set_label_position("top")
ax.tick_params(axis="x", rotation=40, length=0)
ax.set(xlabel="Set of signals", ylabel="")
plt.show()

# %% [markdown]
# Graphs of one family tend to share a pattern. The citation graphs, such as `cora`, gain from smoothing,
# because a paper cites others on its topic, though `citeseer` is an exception. The university web pages,
# such as `texas`, lose heavily from it. The Facebook graphs, such as `amherst41`, gain most from knowing
# who a student's friends are.

# %% [markdown]
# ## Which network wins where
#
# Each of four common networks reads the graph in its own way, and each way matches one set of signals.
#
# | Network | What it reads | Matching set |
# |---|---|---|
# | {term}`MLP` | A node's own features, and no edges | The features alone |
# | {term}`GCN` {cite:p}`kipf2017` | The average over a node and its neighbours | Smoothed |
# | {term}`GraphSAGE` {cite:p}`hamilton2017` | A node and its neighbours' average, kept apart | Neighbours |
# | {term}`LINKX` {cite:p}`lim2021` | A node's features, and the list of its neighbours | Links |
#
# All four have two layers of 64 units, weight the classes equally, and get the same small search. A
# fifth of the known labels is set aside to choose the weight decay (0.0005 or 0.005), the epoch (up to
# 200) and, on a directed graph, whether to follow the edges' direction. Where a graph has no features,
# the networks are given each node's {term}`degree`, and there is no MLP. To save time, a large graph
# is scored on one or two of its folds. A small graph is cross-validated twice.
#
# In [the table](#guide-table), LINKX wins on {glue:text}`guide-wins-linkx` graphs, GCN on {glue:text}`guide-wins-gcn`, GraphSAGE on
# {glue:text}`guide-wins-graphsage` and the MLP on {glue:text}`guide-wins-mlp`. Many of the wins are
# narrow, and another seed could reverse them. But a wrong choice can be very costly: see GCN on `texas`,
# LINKX on `minesweeper`, or GraphSAGE on `school`.
#
# ## Which network to try first
#
# We judge a rule for choosing a network by its {term}`regret`: the points by which its choice trails the
# best of the four. A rule that always picks the winner has none.
#
# **Our rule**, `recommend`, uses `ExtendedWGSRC` as a proxy for each network, since it is quick to
# fit. It takes that model's score on the network's matching set, adds the amount by which that network
# usually beats or trails its proxy on the known graphs, and picks the highest. It also keeps to the
# {term}`verdict` of `diagnose`: it picks the MLP if the edges were shown not to help, and never if they
# were shown to help.
#
# A rule must not be tested on what it learnt from, and five Twitch graphs are closer to one piece of
# evidence than to five. So we use *leave-one-group-out* cross-validation: a rule chooses for a graph
# without that graph's whole family.


# %%
def select_network(rule, row, table):
    """The rule's network for one graph. It sees no network's score from that graph's family."""
    other_families = table[table["family"] != row["family"]]
    return rule(row.drop([*networks, "best_network"]), other_families)


def compute_regret(rule, table):
    scores = [row[select_network(rule, row, table)] for _, row in table.iterrows()]
    return table[networks].max(axis=1) - scores


guide["recommended"] = [select_network(recommend, row, guide) for _, row in guide.iterrows()]

# %% tags=["remove-cell"]
from wgsrc.diagnosis.field_guide import TABLE_FILE

parameters = (list(datasets), n_predictions, max_perturbed_nodes)
is_published_run = parameters == (wgsrc.KNOWN_GRAPHS, 2500, 5000)
if is_published_run:
    guide.to_csv(TABLE_FILE, lineterminator="\n")

# %% [markdown]
# We compare it with three simpler rules.
#
# - **Always GraphSAGE.**
# - **A threshold on {term}`adjusted homophily`:** one network above the threshold and another below.
#   The threshold and both networks are chosen to do best on the other families.
# - **The paper's Table 6** {cite:p}`xiong2026`, which turns a fingerprint into advice. The paper speaks
#   of signals, and gives no thresholds and names no network. Those are our reading of it, so this rule
#   does not test a claim of the paper. Where no advice applies, the choice is GraphSAGE.


# %% tags=["hide-input"]
def select_graphsage(row, reference):
    return "graphsage"


def select_by_homophily(row, reference):
    applicable_networks = networks if row["features"] else ["gcn", "graphsage", "linkx"]
    reference = reference.dropna(subset=applicable_networks).sort_values("adjusted_homophily")
    family_size = reference.groupby("family")["family"].transform("size")
    scores = reference[applicable_networks].div(family_size, axis=0)
    # Each network's total over the graphs up to this one, and over those after it.
    below = scores.cumsum()
    above = scores.sum() - below
    cut_index = (below.max(axis=1) + above.max(axis=1)).iloc[:-1].argmax()
    threshold = reference["adjusted_homophily"].iloc[cut_index : cut_index + 2].mean()
    totals = above if row["adjusted_homophily"] > threshold else below
    return totals.iloc[cut_index].idxmax()


def select_by_table_6(row, reference):
    network_by_advice = {
        "Drop the high-pass blocks": "gcn",
        "Keep the graph signals": "linkx",
        "Keep the high-pass blocks": "graphsage",
        "Try the features alone": "mlp",
    }
    advice = wgsrc.guidance(row[FINGERPRINT].astype(float))["advice"]
    return next(
        (network_by_advice[each] for each in advice if each in network_by_advice), "graphsage"
    )


# %% [markdown]
# Our rule has one optimistic bias: its gains were measured on the very nodes on which the networks are
# scored. So we also test it by *nested cross-validation*. For each fold we diagnose the graph again
# without that fold's labels, and score the network that this diagnosis picks. That is your position when
# you choose a model for nodes whose labels you do not know.

# %%
simple_rules = {
    "Always GraphSAGE": select_graphsage,
    "Homophily": select_by_homophily,
    "Table 6": select_by_table_6,
}
regrets = pd.DataFrame({name: compute_regret(rule, guide) for name, rule in simple_rules.items()})
regrets["Ours"] = compute_regret(recommend, guide)

folds = by_fold.join(guide[["family", "best_network"]])
nested_scores = [row[select_network(recommend, row, guide)] for _, row in folds.iterrows()]
regrets["Ours, nested"] = best - pd.Series(nested_scores, folds.index).groupby("graph").mean()

by_family = regrets.groupby(guide["family"], sort=False).mean()
mean_regret = by_family.mean()

# %% [markdown]
# (guide-regret)=

# %% tags=["hide-input"]
means = pd.DataFrame({"Mean of the families": mean_regret, "Mean of the graphs": regrets.mean()}).T
regret_table = pd.concat([by_family.rename(lambda name: name[0].upper() + name[1:]), means])
plots.table(
    regret_table.rename_axis("Family"),
    "Regret of each rule: the points lost against the best of the four networks, averaged within "
    "each family. Lower is better. The text quotes the marked row.",
    formats=".1f",
    mark=pd.Series({"Mean of the families": True}),
)

# %% [markdown]
# Under nested cross-validation, our rule loses {glue:text}`guide-regret-nested:.1f` points, and the best of the simple
# rules {glue:text}`guide-regret-simple:.1f`. Our aim, set beforehand, was to lose at most half as much
# as that rule, and the ratio is {glue:text}`guide-ratio:.2f`.
#
# The rule earns this by avoiding disasters, and not by finding every winner. Even with its optimistic
# bias, it names the very best network on only {glue:text}`guide-n-exact` of the
# {glue:text}`guide-n-graphs` graphs. In {glue:text}`guide-n-families-worse` of the
# {glue:text}`guide-n-families` families a simple rule does better than the nested one, and on the
# airports all three beat it.
#
# Its worst nested loss is {glue:text}`guide-worst:.1f` points, on {glue:text}`guide-worst-graph`, whereas
# each simple rule loses {glue:text}`guide-worst-simple:.0f` or more on some graph. Two families supply
# the simple rules' largest losses: the weighted contacts (`school` and `telegram`) and the synthetic grid
# (`minesweeper`). Without them the means are closer, at {glue:text}`guide-tame-nested:.1f` points for ours
# and {glue:text}`guide-tame-simple:.1f` for the best simple rule.
#
# ### Does the fingerprint add anything?
#
# Our rule never looks at the fingerprint. To see whether it should, we choose networks with a
# {term}`ridge` regression that predicts each one's gain over their mean. We give it the fingerprint, the
# gains, or both. This test is not nested, and it leaves out the graphs without features.


# %% tags=["hide-input"]
def make_regression_rule(columns):
    def rule(row, reference):
        relative_scores = reference[networks].sub(reference[networks].mean(axis=1), axis=0)
        model = make_pipeline(SimpleImputer(), StandardScaler(), RidgeCV(np.logspace(-2, 3, 11)))
        model.fit(reference[columns].to_numpy(), relative_scores)
        return networks[model.predict([row[columns].to_numpy(float)]).argmax()]

    return rule


fingerprint = FINGERPRINT + [f"excess_{component}" for component in FINGERPRINT]
rules = {
    "Ridge on the fingerprint": make_regression_rule(fingerprint),
    "Ridge on the gains": make_regression_rule(list(GAINS)),
    "Ridge on both": make_regression_rule(list(GAINS) + fingerprint),
    "Our rule": recommend,
}
with_features = guide[guide["features"] > 0]
losses = pd.DataFrame({name: compute_regret(rule, with_features) for name, rule in rules.items()})
losses = losses.groupby(guide["family"]).mean()

# %% tags=["hide-input"]
mean_losses = losses.mean()
mean_losses_without_grid = losses.drop("synthetic grid", errors="ignore").mean()
plots.table(
    pd.DataFrame(
        {"All families": mean_losses, "Without minesweeper": mean_losses_without_grid}
    ).rename_axis("Rule"),
    "Mean regret over the families, in points, on the graphs that have features.",
    formats=".1f",
)

# %% [markdown]
# The fingerprint alone chooses badly. Added to the gains, it takes the regression's regret from
# {glue:text}`guide-ridge-gains:.1f` points to {glue:text}`guide-ridge-both:.1f`. One choice can swing
# that mean, since `minesweeper` is a family of its own and a mistake there is so costly. Without it, the
# figures are {glue:text}`guide-off-grid-gains:.1f` and {glue:text}`guide-off-grid-both:.1f`. Our rule,
# which does without the fingerprint, loses {glue:text}`guide-ridge-ours:.1f` over all the families. So we
# find no clear use for the fingerprint in choosing a network, though so few families could hide one.
#
# ## Is a network needed at all?
#
# Three other models were scored on the same nodes: `ExtendedWGSRC` with all its signals,
# scikit-learn's gradient boosting (60 rounds, with no search) on the columns of `wgsrc.signal_table`,
# and the paper's WG-SRC (on its {term}`reduced grid`, with at most 2,000 training nodes).

# %% tags=["hide-input"]
gains_over_best = guide[list(others)].sub(best, axis=0)
n_close = (gains_over_best >= -1).sum()
summary = {
    "Graphs": gains_over_best.count(),
    "Within a point, or ahead": n_close,
    "Median gain (points)": gains_over_best.median(),
    "Worst (points)": gains_over_best.min(),
}
plots.table(
    pd.DataFrame(summary).rename_axis("Model"),
    "Each model against the best of the four networks. WG-SRC needs features.",
    others,
    "+.1f",
)

# %% [markdown]
# Read this as "a quickly trained network will rarely do better", and no more. Carefully tuned networks
# are stronger than these, and [A stronger white box](stronger) compares with such networks.
# `ExtendedWGSRC` also reads the neighbours' known labels and the edges' weights, which the networks do
# not, and it learns from the labels that they set aside. And it was developed on many of these graphs.
#
# ## When are two graphs alike?
#
# To name a graph's nearest relative we need a distance. Ours is the root mean square difference between two
# graphs' *meta-features*: numbers that describe a whole graph, each standardised over the known graphs. One
# that either graph lacks is skipped. There are three sets to choose from.
#
# - **Fingerprint:** its seven numbers.
# - **Topology:** the mean degree, how unequal the degrees are, how often two neighbours of a node are
#   linked, adjusted homophily, and {term}`label informativeness`.
# - **Scores:** the score of the features alone, and the gains from Smoothed, Links and All. Each is
#   taken as a share of the range between chance and 100%.
#
# We choose by test. Under a good distance, a perturbed graph is nearest to its own original. We try four
# *perturbations*: another random seed, the features mixed into new columns, only 70% of the nodes, and only
# a third of the labels. The last three change the seed as well.


# %% tags=["hide-input"]
def reencode_features(graph):
    """Mix the features at random into 128 dense columns at most, as an embedding would."""
    n_features = graph.features.shape[1]
    gaussian = np.random.default_rng(0).normal(size=(n_features, min(n_features, 128)))
    directions, _ = np.linalg.qr(gaussian)
    return graph.replace(features=graph.features @ directions)


def subsample_nodes(graph):
    is_kept = np.random.default_rng(0).random(graph.n_nodes) < 0.7
    links = graph.weighted_links[is_kept][:, is_kept]
    features = graph.features[is_kept]
    return wgsrc.Graph(
        features, links, graph.labels[is_kept], directed=graph.directed, name=graph.name
    )


def hide_labels(graph):
    is_hidden = np.random.default_rng(0).random(graph.n_nodes) < 2 / 3
    return graph.without_labels(np.flatnonzero(is_hidden))


originals = [
    graph for graph in graphs if graph.has_features and graph.n_nodes <= max_perturbed_nodes
]
perturbed = {
    "Another seed": originals,
    "Other encoding": [reencode_features(graph) for graph in originals],
    "70% of the nodes": [subsample_nodes(graph) for graph in originals],
    "A third of the labels": [hide_labels(graph) for graph in originals],
}
descriptions = {name: describe_graphs(variants, seed=1) for name, variants in perturbed.items()}

# %% [markdown]
# We count how often the nearest graph is the original, and how often it is at least of the original's
# family. Your graph will not be a perturbed known one, so there is one more test: for each graph that
# has relatives, is the nearest *other* graph one of them?

# %% tags=["hide-input"]
family = guide["family"]
is_itself = np.eye(len(guide), dtype=bool)
has_family_members = family.duplicated(keep=False) & (guide["features"] > 0)


def compute_family_share(nearest):
    return (nearest.map(family) == family[nearest.index]).mean()


def compute_retrieval_rates(meta_features):
    shares = {}
    for perturbation, rows in descriptions.items():
        nearest = likeness.distances(rows, guide, meta_features).idxmin(axis=1)
        shares[perturbation] = (nearest == nearest.index).mean()
    all_perturbed = likeness.distances(pd.concat(descriptions.values()), guide, meta_features)
    shares["Any perturbation: its family"] = compute_family_share(all_perturbed.idxmin(axis=1))
    to_others = likeness.distances(guide, guide, meta_features).mask(is_itself)
    shares["No perturbation: a relative"] = compute_family_share(
        to_others[has_family_members].idxmin(axis=1)
    )
    return 100 * pd.Series(shares)


candidates = {
    "Fingerprint": FINGERPRINT,
    "Topology": WIRING,
    "Scores": SIGNALS,
    "Topology and scores": WIRING + SIGNALS,
    "All three": FINGERPRINT + WIRING + SIGNALS,
}
retrieval_rates = pd.DataFrame(
    {name: compute_retrieval_rates(meta_features) for name, meta_features in candidates.items()}
)

# %% [markdown]
# (guide-distances)=

# %% tags=["hide-input"]
plots.table(
    retrieval_rates.rename_axis("Test"),
    f"How often the nearest graph is the right one (%). The first four rows ask for the original of "
    f"each of {len(originals)} perturbed graphs, and the last for a relative of each of "
    f"{has_family_members.sum()} graphs. All have features. The set that the package uses is marked.",
    formats=".0f",
    mark=[(test, "Topology and scores") for test in retrieval_rates.index],
)

# %% [markdown]
# The fingerprint is a poor measure of similarity. Once the features are encoded another way, it finds the
# original only {glue:text}`guide-fingerprint-encoding:.0f`% of the time, because it depends on how the
# features are written down as well as on what they say. The scores alone suffer from this too.
#
# The topology alone finds the original most often in three of the four perturbations. But it passes the first
# two by construction, since it never looks at the features. For the same reason it cannot tell whether
# they are any use. We choose **topology and scores**, which finds a relative for
# {glue:text}`guide-relative:.0f`% of the graphs, against {glue:text}`guide-relative-topology:.0f`% for the
# topology alone. It places {glue:text}`guide-family:.0f`% of the perturbed graphs in the right family, so
# when it misses the original it picks a relative. These figures come from the graphs on which we made the
# choice, and may flatter it a little. The map below is drawn from these meta-features.

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The known graphs, placed so that alike ones lie close together (the first two principal components of the meta-features). The marker shows the best network. Names that would overlap are left out.", "name": "guide-map"}, "image": {"alt": "A scatter plot of the graphs. Citation, co-author and co-purchase graphs, where neighbours share a label, gather in one corner. The university web pages lie together in another, with the Twitch graphs beside them. The school graph, which gains most from its edges, stands alone."}}
_, ax = plt.subplots(figsize=(WIDTH, 5.2))
plots.graph_map(guide, ax)
plt.show()

# %% [markdown]
# (guide-your-graph)=
# ## Place your own graph
#
# Every report from `diagnose` places its graph among the known ones. Here a {term}`generated graph`
# stands in for yours. It has few edges, and most of them join nodes of the same class.

# %%
own = wgsrc.planted_graph(900, n_classes=6, feature_signal=2.2, mean_degree=4, degree_tail=2)
report = wgsrc.diagnose(own)
print("Try first:", NETWORKS[report.recommended])
print(report.similar_in_words)

# %%
plots.table(
    report.similar[["distance", "near", "family", "best_network"]].head(3).replace(NETWORKS),
    "The first rows of report.similar, which has all the columns of the field guide.",
    {
        "graph": "Graph",
        "distance": "Distance",
        "near": "Near",
        "family": "Family",
        "best_network": "Best network",
    },
)

# %% [markdown]
# It lands beside the citation graphs, whose edges are also few and mostly within a class.
# `plots.graph_map(report.similar, own=report.description)` draws it on the map above, as the saved report
# does.
#
# Some graph is always the nearest, however far it is. So a known graph counts as *near* only within a
# distance of about {glue:text}`guide-near:.2f`. Nine in ten known graphs have another that close. The
# next generated graph is like none of them: its edges all join *different* classes.

# %%
outlier = wgsrc.planted_graph(300, n_classes=2, homophily=0)
outlier_report = wgsrc.diagnose(outlier)
print(outlier_report.similar_in_words)

# %% [markdown]
# "Near" means alike in these meta-features, and not of the same origin: with its whole family removed, a known
# graph still has a near one in {glue:text}`guide-near-stranger` of {glue:text}`guide-n-graphs` cases. Take
# the network from `report.recommended`, and not from the nearest graph. Copying the winner of the nearest
# graph of another family loses {glue:text}`guide-regret-nearest:.1f` points on average.
#
# ## What the guide does not cover
#
# - The graphs have at most {glue:text}`guide-most-nodes:,.0f` nodes, and most labels are known. With few
#   labels, or with new nodes that come from a later time or another group, the advice is untested.
# - Each network was trained with one seed for each fold. Differences of a point or two may be noise, and
#   on the smallest graphs so may larger ones.
# - The advice says which of four plain networks to try first. It does not say how far tuning, more
#   layers or another design would take you.

# %% tags=["remove-cell"]
import json

from myst_nb import glue


def select_by_nearest_graph(row, reference):
    nearest = likeness.distances(pd.DataFrame([row]), reference).iloc[0].idxmin()
    applicable_networks = networks if row["features"] else ["gcn", "graphsage", "linkx"]
    return reference.loc[nearest, applicable_networks].astype(float).idxmax()


if is_published_run:
    simple = list(simple_rules)
    nested_regret = regrets["Ours, nested"]
    ratio = mean_regret["Ours, nested"] / mean_regret[simple].min()
    without_extremes = by_family.drop(["weighted contacts", "synthetic grid"]).mean()
    wins = guide["best_network"].value_counts()
    selected_rates = retrieval_rates["Topology and scores"]
    same_family = family.to_numpy(object)[:, None] == family.to_numpy(object)
    to_other_families = likeness.distances(guide, guide).mask(same_family).min(axis=1)
    nearest_regret = compute_regret(select_by_nearest_graph, guide).groupby(family).mean().mean()
    gain = guide[list(GAINS)]

    assert gain.loc["cora", "gain_smoothing"] > 5 and gain.loc["texas", "gain_smoothing"] < -20
    assert gain.loc["amherst41", "gain_links"] > gain.loc["amherst41", "gain_neighbours"] + 5
    for name, network in [("texas", "gcn"), ("minesweeper", "linkx"), ("school", "graphsage")]:
        assert best[name] - guide.loc[name, network] > 15
    assert wins.max() < 0.75 * len(guide)
    assert ratio <= 0.5
    assert set(regrets[simple].idxmax().map(family)) <= {"weighted contacts", "synthetic grid"}
    assert without_extremes[simple].min() - without_extremes["Ours, nested"] < 3
    assert mean_losses["Ridge on the fingerprint"] > mean_losses["Our rule"] + 2
    assert mean_losses["Ridge on both"] > mean_losses["Our rule"] - 0.8
    assert n_close["extended"] > len(guide) * 2 / 3
    assert candidates["Topology and scores"] == likeness.TRAITS
    assert selected_rates.mean() > retrieval_rates["Fingerprint"].mean() + 10
    assert (
        selected_rates["No perturbation: a relative"]
        >= retrieval_rates.loc["No perturbation: a relative"].max() - 8
    )
    assert selected_rates["Any perturbation: its family"] >= 90
    assert (retrieval_rates.loc[["Another seed", "Other encoding"], "Topology"] == 100).all()
    assert report.similar["family"].iloc[0] == "citations"
    assert not outlier_report.similar["near"].any()
    assert nearest_regret > mean_regret["Ours, nested"]

    counts = {
        "n-graphs": len(guide),
        "n-families": len(by_family),
        "most-nodes": guide["nodes"].max(),
        **{f"wins-{network}": wins.get(network, 0) for network in networks},
        "n-exact": (guide["recommended"] == guide["best_network"]).sum(),
        "n-families-worse": (by_family[simple].min(axis=1) < by_family["Ours, nested"]).sum(),
        "n-needless": n_close["extended"],
        "near-stranger": (to_other_families <= likeness.near_distance(guide)).sum(),
    }
    numbers = {
        "regret-graphsage": mean_regret["Always GraphSAGE"],
        "regret-simple": mean_regret[simple].min(),
        "regret-nested": mean_regret["Ours, nested"],
        "regret-nearest": nearest_regret,
        "ratio": ratio,
        "worst": nested_regret.max(),
        "worst-simple": np.floor(regrets[simple].max().min()),
        "tame-nested": without_extremes["Ours, nested"],
        "tame-simple": without_extremes[simple].min(),
        "ridge-gains": mean_losses["Ridge on the gains"],
        "ridge-both": mean_losses["Ridge on both"],
        "ridge-ours": mean_losses["Our rule"],
        "off-grid-gains": mean_losses_without_grid["Ridge on the gains"],
        "off-grid-both": mean_losses_without_grid["Ridge on both"],
        "fingerprint-encoding": retrieval_rates.loc["Other encoding", "Fingerprint"],
        "relative": selected_rates["No perturbation: a relative"],
        "relative-topology": retrieval_rates.loc["No perturbation: a relative", "Topology"],
        "family": selected_rates["Any perturbation: its family"],
        "near": likeness.near_distance(guide),
    }
    for key, value in counts.items():
        glue(f"guide-{key}", int(value), display=False)
    for key, value in numbers.items():
        glue(f"guide-{key}", float(value), display=False)
    glue("guide-worst-graph", str(nested_regret.idxmax()), display=False)

    claims = [
        {
            "claim": "A diagnosis names a good network to try first",
            "evidence": "guide-regret",
            "published": None,
            "ours": round(float(mean_regret["Ours, nested"]), 1),
            "unit": "points lost against the best of four",
            "holds": bool(ratio <= 0.5),
            "rule": f"At most half the loss of the best simple rule ({mean_regret[simple].min():.1f})",
        },
    ]
    glue("field_guide-claims", json.dumps(claims), display=False)
    glue("field_guide-checked", True, display=False)

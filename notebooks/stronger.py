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
#       field: [generated-homophilous]
#       datasets: [generated-homophilous]
#       others: [generated-noise-edges]
#       tables: [generated-homophilous]
#       growing: [generated-homophilous]
#       unseen: [generated-heterophilous]
#       n_repeats: 2
#       max_epochs: 3
#       n_jobs: 1
# ---

# %% [markdown]
# # A stronger white box
#
# **Can a model that explains itself be as accurate as a tuned graph neural network?** The usual way to
# label the nodes of a graph is to train a deep network, search over its hyperparameters, and accept that
# nobody can say why it answers as it does. {term}`ExtendedWGSRC` is this book's alternative. It is a
# {term}`white box`: it is fitted by solving linear systems, and each of its scores is an exact sum of
# named parts.
#
# - **On the standard graphs, it is level with tuned networks.** With one set of hyperparameters it
#   averages {glue:text}`stronger-field:.2f`% on nine graphs, where the best published network for each
#   averages {glue:text}`stronger-published:.2f`%. Without Minesweeper, the two are
#   {glue:text}`stronger-field-eight:.2f`% and {glue:text}`stronger-published-eight:.2f`%. We designed it
#   with these graphs in view.
# - **On graphs that played no part in its design,** it averages {glue:text}`stronger-unseen:.1f`%, and the
#   best network of a small search {glue:text}`stronger-unseen-network:.1f`%.
# - **On real tables it beats gradient boosting** on neighbour aggregates, for classes and for numbers.
# - **It scores new nodes without a refit,** and falls back on their features when they have few edges.

# %% tags=["hide-input"]
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split

import wgsrc
from wgsrc import plots
from wgsrc.datasets.tuned import TUNED_GRAPHS
from wgsrc.method.operators import row_operator
from wgsrc.studies import statistics
from wgsrc.studies.protocols import paper_model, tuning_candidates
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
field = TUNED_GRAPHS  # each list holds names, paths, or your own wgsrc.Graph objects
datasets = wgsrc.PAPER_GRAPHS
others = ["tolokers"]  # graphs with two classes
unseen = ["cora-ml", "dblp", "reed98", "amherst41", "twitch-ru", "nba", "german-credit"]
tables = [  # "tables: label column"
    "counties: income",
    "counties: education",
    "counties: unemployment",
    "counties: election",
    "imdb: genre",
]
growing = ["cora", "citeseer", "amazon-photo", "twitch-es", "chameleon-filtered", "tolokers"]
n_repeats = 10
max_epochs = 300
n_jobs = -1
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}

# %% [markdown]
# (stronger-field)=
# ## Against the field's best networks
#
# {cite:t}`luo2024` showed that three classic networks ({term}`GCN`, {term}`GraphSAGE` and a graph
# attention network) match most newer ones once they are carefully tuned for each graph. We compare with
# the best of their three on each graph, on the same {term}`splits <split>` of the nodes. Like those
# networks, our model ignores the edges' direction and learns from the training labels alone
# (`refit=False`).


# %%
def run_tuned_splits(graph):
    splits = wgsrc.tuned_splits(graph) if graph.name in TUNED_GRAPHS else [wgsrc.paper_split(graph)]
    return run_repeats(
        graph.replace(directed=False),
        {"ours": wgsrc.ExtendedWGSRC(refit=False)},
        len(splits),
        splitter=lambda _, number: splits[number],
        n_jobs=n_jobs,
    )


field_runs = pd.concat(
    [run_tuned_splits(wgsrc.load(name, **read_options)) for name in field], ignore_index=True
)

# %% tags=["hide-input"]
published = pd.DataFrame.from_dict(
    {
        "cora": (85.10, "GCN"),
        "citeseer": (73.14, "GCN"),
        "amazon-computers": (94.09, "GAT"),
        "amazon-photo": (96.78, "GraphSAGE"),
        "coauthor-cs": (96.38, "GraphSAGE"),
        "coauthor-physics": (97.46, "GCN"),
        "squirrel-filtered": (45.01, "GCN"),
        "chameleon-filtered": (46.29, "GCN"),
        "minesweeper": (97.86, "GCN"),
    },
    orient="index",
    columns=["published", "network"],
)
# Two classes are scored by ROC AUC, as the published figure is.
roc_auc = field_runs.reindex(columns=["test_auc"])["test_auc"]
field_runs["ours"] = 100 * roc_auc.fillna(field_runs["test_accuracy"])
by_graph = field_runs.groupby("dataset", sort=False)
comparison = by_graph["ours"].agg(ours="mean", spread="std").join(published)
comparison["gain"] = comparison["ours"] - comparison["published"]
comparison["cpu_seconds"] = by_graph["cpu_seconds"].mean()

scores = comparison[["ours", "published", "gain"]]
field_means = {
    "Mean": scores.mean(),
    "Without Minesweeper": scores.drop("minesweeper", errors="ignore").mean(),
}
field_table = pd.concat([comparison, pd.DataFrame(field_means).T]).rename_axis("Graph")
headings = {
    "ours": "Ours (%)",
    "spread": "SD over splits",
    "published": "Published (%)",
    "network": "Its network",
    "gain": "Our gain (points)",
    "cpu_seconds": "Our time (s)",
}
caption = (
    "Test accuracy (ROC AUC for Minesweeper), and processor seconds to fit and predict one split. "
    "Graphs without a standard deviation (SD) have one split, and the others ten. Gains are marked."
)
marked_cells = [(name, "gain") for name in comparison.index[comparison["gain"] > 0]]
plots.table(
    field_table, caption, headings, {"gain": "+.2f", "cpu_seconds": ".1f"}, mark=marked_cells
)

# %% [markdown]
# The model is ahead on {glue:text}`stronger-ahead:.0f` of the nine, and at worst
# {glue:text}`stronger-worst:.1f` percentage {term}`points <point>` behind. Its clear gains are on the two
# citation graphs, which have only 20 training labels in each class, on filtered Chameleon and on
# Minesweeper. On the graphs of products and authors, with thousands of labels, the networks are mostly
# just ahead. Small differences mean little: Cora and CiteSeer have 1,000 test nodes, so another draw of
# them would move either figure by a point or so.
#
# ## How it works: stacking
#
# The model is a *stacked ensemble*. Its base learners are {term}`ridge` regressions, and a logistic
# regression, the *meta-learner*, combines them.
#
# 1. **Describe each node in several ways.** Each description is a named {term}`signal`: the node's own
#    features; its neighbours' mean features, and the difference between the two; features averaged over
#    two {term}`hops <hop>`, and over many; its degree, its neighbours' ids and a {term}`positional encoding`; and the known labels one
#    and two hops away. Each *edge type* adds its own neighbours, be it a relation named in your table, a
#    direction, a weight or a negative sign.
# 2. **Fit a base learner to each signal.** Some are linear. Others use a Gaussian kernel, which scores a
#    node by its similarity to a sample of labelled nodes (the *Nyström approximation*).
# 3. **Spread labels over many hops.** *Label spreading* carries known labels, and the predictions from
#    the features, along the edge types that tend to link equal labels. For a numeric target it also
#    spreads the errors of those predictions {cite:p}`huang2021`.
# 4. **Stack.** The training labels are split into three to ten {term}`folds <fold>`, and each base learner
#    predicts each fold from the others. The meta-learner weighs these *out-of-fold predictions*, and
#    drops the learners that add nothing. With three or more classes, each learner also gets a small
#    matrix that lets its output for one class count for or against the others.
#
# Four additions serve particular situations, and the model tests whether they apply.
#
# - **Few labels.** Further base learners are fitted to the model's own predictions (*self-training*).
# - **Features that measure the neighbours.** A square in Minesweeper shows how many mines touch it. When
#   a node's features predict its neighbours' labels sharply, the model treats each node as one equation
#   about the unknown labels, and solves them all together.
# - **Label shift.** Benchmarks often label 20 nodes of each class, however large the class. On evidence
#   of that, the model estimates the true class shares from the unlabelled nodes {cite:p}`saerens2002`.
# - **New nodes with few edges.** They get a meta-learner that was trained with as many of the labelled
#   nodes' edges hidden.
#
# ## Using it on your own graph
#
# One call learns from every known label. To have something to predict, we hide a fifth of the labels of
# the last of the paper's graphs, Wisconsin, whose nodes are web pages and whose features are words.

# %%
graphs = [wgsrc.load(name, **read_options) for name in datasets]
test_rows = wgsrc.paper_split(graphs[-1]).test
model = wgsrc.ExtendedWGSRC().fit(graphs[-1].without_labels(test_rows))

probabilities = pd.DataFrame(model.predict_proba(rows=test_rows[:3]), test_rows[:3], model.classes_)
probabilities = probabilities.rename_axis("Node").add_prefix("Class ")
plots.table(
    probabilities, "The probability of each class, for three of those nodes.", formats=".0%"
)

# %% [markdown]
# `explain` says why one node's best class is ahead of the runner-up. That margin is in {term}`log-odds`,
# and the table adds up to it exactly. First we total the table by signal, for the first of those nodes.

# %% mystnb={"figure": {"caption": "Why one node got its class. Each bar is a contribution in log-odds, and together they are the whole margin. Blue counts for that class, and red for the runner-up. The class prior comes from how common each class is.", "name": "stronger-node"}, "image": {"alt": "Horizontal bars for named signals. The node's own features contribute the most to the predicted class."}}
reasons = model.explain(rows=test_rows[0])
by_signal = reasons.groupby("signal", as_index=False)["contribution"].sum()
plots.explanation(by_signal, top=6)
plt.show()

# %% [markdown]
# The same table goes down to single columns of the features, and to the other nodes that mattered.
# These words have no names in the published data, so they are numbered. Your own columns keep theirs.

# %%
named_reasons = reasons[reasons["column"].ne("(others)") & reasons["neighbour"].ne("(others)")]
named_reasons = named_reasons.dropna(subset=["column", "neighbour"], how="all")
headings = {
    "signal": "Signal",
    "column": "Column",
    "value": "Its value",
    "neighbour": "From node",
    "contribution": "Log-odds",
}
caption = (
    "The largest single contributions. With no other node named, the column is the node's own."
)
plots.table(named_reasons.head(5), caption, headings, "+.2f")

# %% [markdown]
# `model.column_importance()` averages such contributions over many nodes. `wgsrc.node_atlas` and
# `wgsrc.fingerprint` accept this model too, and then report shares of its contributions.
#
# (stronger-boosting)=
# ### The signals in any scikit-learn model
#
# `signal_table` gives the signals as an ordinary DataFrame, in which no node's row depends on its own
# label. Here it feeds gradient {term}`boosting` on Tolokers, where the nodes are crowd workers and the
# label says who was banned. Few were, so the score is the {term}`ROC AUC`. `graph.codes` holds the classes
# as numbers.

# %%
graph = wgsrc.load(others[0], **read_options)
split = wgsrc.paper_split(graph)
is_banned = graph.codes == 1

table = wgsrc.signal_table(graph, split)
boosting = HistGradientBoostingClassifier(random_state=0)
boosting.fit(table.iloc[split.train], is_banned[split.train])
banned_probability = boosting.predict_proba(table.iloc[split.test])[:, 1]
boosting_auc = roc_auc_score(is_banned[split.test], banned_probability)
print(f"{table.shape[1]} columns, such as {table.columns[-1]!r}. ROC AUC: {boosting_auc:.1%}")

# %%
our_models = {"ours": wgsrc.ExtendedWGSRC(refit=False)}
other_runs = run_repeats(
    [wgsrc.load(source, **read_options) for source in others], our_models, n_repeats, n_jobs=n_jobs
)
other_runs = other_runs.reindex(columns=["dataset", "test_auc"])  # empty with more classes
roc_auc = 100 * other_runs.groupby("dataset", sort=False)["test_auc"].agg(["first", "mean"])
headings = {"dataset": "Graph", "first": "That split (%)", "mean": "Mean of all splits (%)"}
plots.table(roc_auc, "The ROC AUC of ExtendedWGSRC itself.", headings, ".1f")

# %% [markdown]
# On that split, boosting and `ExtendedWGSRC` are close. That is one graph, but it suggests that either is
# a sound start on a table with edges.
#
# (stronger-tables)=
# ## On real tables
#
# Applied graphs come as a table of nodes and a table of edges. Here are two. The US counties
# {cite:p}`jia2020` are linked by their borders, and each of four numeric columns is predicted from the
# other six by `ExtendedWGSRCRegressor`. In IMDb, films are linked to their actors and directors, and the
# label is a film's genre. The baseline is what an analyst would write: gradient boosting on a node's
# columns, their means one and two hops away, its degree, and its neighbours' out-of-fold labels.


# %% tags=["hide-input"]
def read_task(task):
    if not isinstance(task, str) or ": " not in task:
        return wgsrc.load(task, **read_options)
    name, label = task.split(": ")
    edges, nodes = wgsrc.datasets.load_tables(name)
    kind = "regression" if nodes[label].nunique() > 20 else "classification"
    return wgsrc.read_graph(edges, nodes, label=label, task=kind).replace(name=task)


def score_boosting(graph, train, test):
    is_numeric = graph.task == "regression"
    y = graph.labels if is_numeric else graph.codes
    targets = y[:, None] if is_numeric else y[:, None] == np.arange(len(graph.classes))
    mean = row_operator(graph.adjacency)

    def aggregate_labels(visible):
        labels = np.zeros((graph.n_nodes, targets.shape[1] + 1))
        labels[visible] = np.column_stack([targets[visible], np.ones(len(visible))])
        totals = [mean @ labels, mean @ (mean @ labels)]
        return np.hstack([total[:, :-1] / total[:, -1:].clip(1e-9) for total in totals])

    label_means = aggregate_labels(train)
    for fold in np.array_split(train, 5):
        label_means[fold] = aggregate_labels(np.setdiff1d(train, fold))[fold]
    own = sparse.csr_array(graph.features)
    own = (
        TruncatedSVD(64, random_state=0).fit_transform(own) if own.shape[1] > 64 else own.toarray()
    )
    inputs = np.column_stack([own, mean @ own, mean @ (mean @ own), graph.degree, label_means])
    estimator = HistGradientBoostingRegressor if is_numeric else HistGradientBoostingClassifier
    boosting = estimator(max_iter=300, learning_rate=0.05, early_stopping=True, random_state=0)
    return boosting.fit(inputs[train], y[train]).score(inputs[test], y[test])


# %%
table_runs = []
for graph in map(read_task, tables):
    is_numeric = graph.task == "regression"
    estimator = wgsrc.ExtendedWGSRCRegressor() if is_numeric else wgsrc.ExtendedWGSRC()
    for seed in range(min(5, n_repeats)):
        labelled = np.flatnonzero(graph.is_labelled)
        train_size = 0.6 if is_numeric else 0.5
        train, test = train_test_split(labelled, train_size=train_size, random_state=seed)
        score = estimator.fit(graph, wgsrc.Split(train, None, test)).score("test")
        table_runs.append([graph.name, score, score_boosting(graph, train, test)])

# %% tags=["hide-input"]
table_runs = pd.DataFrame(table_runs, columns=["Task", "Ours", "Boosting"]).set_index("Task")
by_task = (100 * table_runs).groupby("Task", sort=False)
table_scores = by_task.mean().join(by_task.std().add_suffix(": SD"))
caption = (
    "R² for the counties and accuracy for IMDb, in percent, with the standard deviation (SD) over five "
    "splits. The counties train on 60% of their labels, and IMDb on half."
)
plots.table(table_scores, caption, formats=".1f")

# %% [markdown]
# The white box is ahead on all five tasks. Its mean R² on the counties is
# {glue:text}`stronger-counties:.1f`%, against {glue:text}`stronger-counties-boosting:.1f`% for boosting.
#
# (stronger-new-nodes)=
# ## New nodes: inductive prediction
#
# A model is usually fitted today to score next week's nodes, and those have few edges yet. So we remove
# a third of each graph's nodes, and fit on the rest. Then we bring them back with none, a fifth or all of
# their edges, and call `predict_proba(graph=...)`, which needs no refit. Nodes match by id.


# %% tags=["hide-input"]
def evaluate_new_nodes(graph, seed):
    rng = np.random.default_rng(seed)
    is_new = graph.is_labelled & (rng.random(graph.n_nodes) < 1 / 3)
    train_rows, new_rows = np.flatnonzero(~is_new), np.flatnonzero(is_new)
    edges = np.column_stack(sparse.triu(graph.adjacency).nonzero())
    is_train_edge = ~is_new[edges].any(axis=1)
    labels = np.where(is_new, -1, graph.codes)
    expected = graph.codes[new_rows]

    train_graph = wgsrc.Graph(
        graph.features[train_rows], edges[is_train_edge], labels[train_rows], ids=train_rows
    )
    model = wgsrc.ExtendedWGSRC().fit(train_graph)
    baseline = wgsrc.ExtendedWGSRC(["features"]).fit(train_graph)
    for retention in (0, 0.2, 1):
        is_kept = is_train_edge | (rng.random(len(edges)) < retention)
        grown_graph = wgsrc.Graph(graph.features, edges[is_kept], labels)
        probabilities = model.predict_proba(ids=new_rows, graph=grown_graph)
        report = wgsrc.diagnose(grown_graph, seed=seed)
        report_predictions = report.predictions["prediction"].loc[new_rows].astype(int)
        yield {
            "Graph": graph.name,
            "Edges kept": f"{retention:.0%}",
            "features": np.mean(baseline.predict(ids=new_rows, graph=grown_graph) == expected),
            "applied": np.mean(model.classes_[probabilities.argmax(axis=1)] == expected),
            "refitted": np.mean(
                wgsrc.ExtendedWGSRC().fit(grown_graph).predict(ids=new_rows) == expected
            ),
            "confidence": probabilities.max(axis=1).mean(),
            "promised": report.expected_score / 100,
            "delivered": balanced_accuracy_score(expected, report_predictions),
        }


tasks = product(
    [wgsrc.load(source, **read_options) for source in growing], range(min(3, n_repeats))
)
new_node_runs = pd.DataFrame(run for task in tasks for run in evaluate_new_nodes(*task))

# %% tags=["hide-input"]
new_nodes = 100 * new_node_runs.groupby(["Graph", "Edges kept"], sort=False).mean()
headings = {
    "features": "Features alone",
    "applied": "Applied",
    "refitted": "Refitted",
    "confidence": "Mean confidence",
    "promised": "Report promised",
    "delivered": "Report delivered",
}
caption = (
    "New nodes, in percent, as the mean of three draws. The first three columns are accuracies. The "
    "confidence is the applied model's probability for its own prediction. The last two are balanced "
    "accuracies: a report's expected score, and that of its predictions."
)
plots.table(new_nodes, caption, headings, ".1f")

# %% [markdown]
# Without edges, new nodes get what their features alone would give, and their edges mostly add to
# that. At worst, the applied model is {glue:text}`stronger-below-features:.1f` points below the features
# alone. It is within 1.5 points of a refit everywhere but on filtered Chameleon, which has only 300 new
# nodes. Its confidence runs high by a few points on CiteSeer and Tolokers, and by up to seven on filtered
# Chameleon. The report's promise holds within two points on five graphs. On filtered Chameleon, it is up to
# six points too high for nodes with few edges.
#
# (stronger-six)=
# ## On the paper's six graphs
#
# [Predictive validity](predictive_validity) found the paper's model, {term}`WG-SRC`, a little ahead of
# untuned networks. Here we tune their {term}`hyperparameters <hyperparameter>`. For each graph we try an {term}`MLP`, GCN, GraphSAGE and
# {term}`LINKX`, with and without scaling each node's features, at two strengths of weight decay. Directed
# graphs add five networks that use direction. The one with the best validation accuracy on the first two
# splits is then trained on all ten. These are two-layer networks, and this search is far smaller than the
# published one above.


# %%
def make_candidates(graph):
    networks = tuning_candidates(graph)
    return {name: network.set_params(max_epochs=max_epochs) for name, network in networks.items()}


def make_models(graph):
    return {
        "WG-SRC": paper_model(graph),
        "Tuned network": make_candidates(graph)[validation.loc[graph.name].idxmax()],
        "Extended": wgsrc.ExtendedWGSRC(refit=False),
    }


search = run_repeats(graphs, make_candidates, 2, n_jobs=n_jobs)
validation = statistics.mean_table(search, "val_accuracy")
runs = run_repeats(graphs, make_models, n_repeats, by_node=True, n_jobs=n_jobs)

# %% tags=["hide-input"]
means = statistics.mean_table(runs)
means.insert(0, "Majority class", 100 * runs.groupby("dataset")["majority_accuracy"].mean())
with_mean = pd.concat([means, means.mean().to_frame("Mean").T]).rename_axis("Graph")
caption = "Mean test accuracy (%) from the same training labels. The best in each row is marked."
plots.table(with_mean, caption, formats=".1f", mark=list(with_mean.idxmax(axis=1).items()))

# %% mystnb={"figure": {"caption": "The extended model's gain over the tuned network on each split (small dots), with the mean and its 95% confidence interval.", "name": "stronger-gains"}, "image": {"alt": "Dot plot of paired gains on six graphs. The means are right of zero, and the dots spread widely on the three small graphs."}}
gains = statistics.paired_gains(runs[runs["model"] != "WG-SRC"], "Tuned network")
plots.intervals(gains)
plt.show()

# %% [markdown]
# Tuning erases WG-SRC's advantage: the tuned networks average {glue:text}`stronger-tuned:.1f`%, against its
# {glue:text}`stronger-paper:.1f`%, though it stays ahead on Cornell and Texas. Our extended model
# averages {glue:text}`stronger-train-only:.1f`%, and is the best on all six. On the three small
# {term}`WebKB` graphs the intervals understate the uncertainty, since their splits share nodes.
#
# ### Ablation
#
# Each row adds one part to the row above, and is scored on the first three splits of the six graphs.

# %% tags=["hide-input"]
feature_signals = ["features", "neighbours", "high_pass", "smoothing"]
additions = {
    "Linear learners on features": {
        "signals": feature_signals,
        "gaussian": False,
        "class_prior": "labelled",
    },
    "+ Gaussian kernels": {"gaussian": True},
    "+ links and direction": {"signals": [*feature_signals, "adjacency", "direction"]},
    "+ known labels, and label spreading": {"signals": model.signals},
    "+ label-shift correction": {"class_prior": "estimated"},
    "+ validation labels (the default)": {"refit": True},
}
variants = {}
hyperparameters = {"refit": False}
for step, change in additions.items():
    hyperparameters |= change
    variants[step] = wgsrc.ExtendedWGSRC(**hyperparameters)
steps = statistics.mean_table(run_repeats(graphs, variants, min(3, n_repeats), n_jobs=n_jobs))

step_gains = steps.diff(axis=1).iloc[:, 1:]
by_step = {"Mean accuracy (%)": steps.mean(), "Largest gain (points)": step_gains.max()}
by_step = pd.DataFrame(by_step | {"On": step_gains.idxmax()}).reindex(list(variants))
caption = "Test accuracy as parts are added, and the graph that gains most from each."
plots.table(by_step.rename_axis("Model"), caption, formats=".1f")

# %% [markdown]
# The Gaussian kernels and the links raise the mean, and help Chameleon most. Known labels add nothing on
# these six graphs. The label-shift correction helps a little, and most on Amazon Computers.
#
# The last row is not a like-for-like gain. This model needs no labels set aside for choosing hyperparameters,
# so by default it learns from the validation labels too.
#
# Every model's accuracy on Chameleon is inflated by {term}`duplicates <duplicate>`, as
# [](verdict-duplicates) shows. Filtered Chameleon, in the first table, has had them removed.
#
# (stronger-unseen)=
# ## On graphs outside the design
#
# None of these graphs was used to choose anything in the model. The networks get the same search as above:
# 16 configurations of four two-layer networks, compared on the validation nodes of two splits. Both sides
# then learn from the same 60% of the labels, on five splits.

# %%
unseen_graphs = [wgsrc.load(name, **read_options) for name in unseen]
options = {"splitter": wgsrc.stratified_split, "n_jobs": n_jobs}
unseen_search = run_repeats(unseen_graphs, make_candidates, 2, **options)
best_names = statistics.mean_table(unseen_search, "val_accuracy").idxmax(axis=1)


def make_unseen_models(graph):
    network = make_candidates(graph)[best_names[graph.name]]
    return {"ours": wgsrc.ExtendedWGSRC(refit=False), "network": network}


unseen_runs = run_repeats(unseen_graphs, make_unseen_models, min(5, n_repeats), **options)

# %% tags=["hide-input"]
unseen_scores = statistics.mean_table(unseen_runs)
paired = unseen_runs.pivot(index=["dataset", "repeat"], columns="model", values="test_accuracy")
paired_gains = (100 * (paired["ours"] - paired["network"])).groupby("dataset")
seconds = unseen_runs.pivot_table("cpu_seconds", "dataset", "model")
unseen_table = unseen_scores.assign(
    majority=100 * unseen_runs.groupby("dataset")["majority_accuracy"].mean(),
    name=best_names.str.split(",").str[0],
    gain=paired_gains.mean(),
    spread=paired_gains.std(),
    our_seconds=seconds["ours"],
    network_seconds=seconds["network"],
    search_seconds=unseen_search.groupby("dataset")["cpu_seconds"].sum(),
)
headings = {
    "dataset": "Graph",
    "ours": "Ours (%)",
    "network": "Network (%)",
    "majority": "Majority class (%)",
    "name": "Best network",
    "gain": "Our gain (points)",
    "spread": "SD of the gain",
    "our_seconds": "Our fit (s)",
    "network_seconds": "Its fit (s)",
    "search_seconds": "Its search (s)",
}
caption = (
    "Mean test accuracy, the paired gain with its standard deviation (SD), and processor seconds."
)
plots.table(unseen_table, caption, headings, ".1f")

# %% [markdown]
# Here the two are level. The white box is ahead on the two citation graphs and on Amherst41. It is behind on
# Reed98 and the two small tables, by most on NBA, whose 60 or so test nodes make any difference uncertain. On
# Twitch RU, neither beats the majority class. The white box's advantage is time: one fit costs about as much
# as one network, and it needs no search.
#
# ## How the design was chosen
#
# Choosing a design by its test scores would make those scores optimistic, so here is what we looked at.
#
# **The first ideas had seen test scores.** Solving the regressions by conjugate gradients, reading
# features as measurements of the neighbours, stacking, self-training, and spreading labels and residuals
# all came from rough trials that were judged on test nodes: those of the nine graphs, of the counties, and
# of a graph of WordNet's word senses. The published figures were known too.
#
# **Hyperparameters were chosen on validation nodes,** of the nine graphs, the paper's six, Tolokers, Actor,
# the counties, IMDb and WordNet. Where a graph has several splits, one split's validation node is
# another's test node, so its figure is not wholly out of sample. The study of new nodes exposed two faults,
# on filtered Chameleon and on Twitch, which we fixed before the run shown here.
#
# :::{dropdown} Every variant that was tried
# | Part | Kept | Tried and dropped |
# |---|---|---|
# | Base learners | Linear and Gaussian regressions for each signal | Either kind alone; a second kernel on the learners' outputs; other kernel widths |
# | Several signals in one kernel | Their product, for numeric columns | Their sum; the same for words |
# | Words | TF-IDF weights; 125 principal components; the number of words as a signal; a second linear learner weighted by the {term}`Fisher score` | Equal and square-root weights; 64 to 256 components; no Fisher learner |
# | Numeric columns | Normal scores of the ranks | Plain ranks; standardised columns |
# | Landmarks of the Nyström approximation | 200 for each kernel, then 1,000 for the best | 400 to 2,000 for each; hard examples as landmarks |
# | Linear learners | Early stopping, and a penalty that grows with the labels | A fixed number of steps; fixed penalties |
# | Smoothing | 2 hops; 4 to 16, by the mean degree, in the shared kernel and in self-training | More hops on dense graphs; a kernel of its own for the many hops |
# | Topology | Degree, neighbours' degrees and ids; a positional encoding beside numeric columns | Largest and smallest neighbouring degree; PageRank; clustering; no positional encoding |
# | Known labels | Class shares one and two hops away; label spreading on the logit scale | Two hops for each edge type; spreading residuals for classes; a fixed weight for the seeds |
# | Features as measurements | Of both the neighbours' sum and their mean | Of either alone |
# | Self-training | Three rounds, with probabilities as targets | Hard and sharpened labels; other numbers of rounds |
# | Meta-learner | Weights, with a stronger penalty on negative ones; pruning; then a matrix for each learner | Non-negative weights; other penalties; one matrix for all learners; no matrix |
# :::

# %% tags=["remove-cell"]
import json

from myst_nb import glue

parameters = [field, datasets, others, n_repeats, max_epochs]
is_default = parameters == [TUNED_GRAPHS, wgsrc.PAPER_GRAPHS, ["tolokers"], 10, 300]
if is_default and [len(unseen), len(tables), len(growing)] == [7, 5, 6]:
    overall = means.mean()
    without_minesweeper = field_means["Without Minesweeper"]
    counties = table_scores.filter(like="counties", axis=0).mean()
    below_features = new_nodes["features"] - new_nodes["applied"]
    numbers = {
        "field": comparison["ours"].mean(),
        "published": comparison["published"].mean(),
        "field-eight": without_minesweeper["ours"],
        "published-eight": without_minesweeper["published"],
        "ahead": (comparison["gain"] > 0).sum(),
        "worst": -comparison["gain"].min(),
        "train-only": overall["Extended"],
        "tuned": overall["Tuned network"],
        "paper": overall["WG-SRC"],
        "counties": counties["Ours"],
        "counties-boosting": counties["Boosting"],
        "below-features": below_features.max(),
        "unseen": unseen_table["ours"].mean(),
        "unseen-network": unseen_table["network"].mean(),
    }
    for key, value in numbers.items():
        glue(f"stronger-{key}", float(value), display=False)

    assert 0 < comparison["gain"].mean() < 1.5
    assert (
        comparison.loc[["cora", "citeseer", "chameleon-filtered", "minesweeper"], "gain"].min()
        > 0.2
    )
    assert by_signal.set_index("signal")["contribution"].idxmax() == "own features"
    assert abs(roc_auc["first"].iloc[0] - 100 * boosting_auc) < 2
    assert (table_scores["Ours"] > table_scores["Boosting"]).all()
    assert below_features.max() < 2
    assert (new_nodes["features"] - new_nodes["refitted"]).max() < 2
    larger_graphs = new_nodes.drop("chameleon-filtered")
    assert (larger_graphs["applied"] - larger_graphs["refitted"]).abs().max() < 1.5
    assert (larger_graphs["promised"] - larger_graphs["delivered"]).abs().max() < 2
    assert overall["Extended"] > overall["Tuned network"] > overall["WG-SRC"]
    assert (means["Extended"] > means["Tuned network"]).all()
    assert abs(unseen_table["gain"].mean()) < 1 and unseen_table["gain"].idxmin() == "nba"

    margin = overall["WG-SRC"] - overall["Tuned network"]
    claims = [
        {
            "claim": "WG-SRC's advantage carries over to tuned networks",
            "evidence": "stronger-six",
            "published": None,
            "ours": margin,
            "unit": "points",
            "holds": bool(margin > 0),
            "rule": "Ahead on average over the paper's six graphs",
        },
        {
            "claim": "A white box can match the best published tuned networks on nine graphs",
            "evidence": "stronger-field",
            "published": None,
            "ours": comparison["gain"].mean(),
            "unit": "points",
            "holds": bool(comparison["gain"].mean() >= 0),
            "rule": "Not behind on average",
        },
    ]
    glue("stronger-claims", json.dumps(claims), display=False)
    glue("stronger-checked", True, display=False)

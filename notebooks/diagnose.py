# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: false
#     small: {n_draws: 2}
# ---

# %% [markdown]
# # Diagnose your own graph
#
# **Do the links in my data help to predict the column that I care about?** You have a table of things
# (the *nodes*), a list of the pairs that are linked (the *edges*), and one column to predict (the
# *label*). The other columns are the *features*. A model that uses the edges takes work to build, and
# on many graphs it does no better than one that reads only the features. One command measures
# whether the work would pay, and says which model to try. It needs [the package](install), but
# neither PyTorch nor a data set.
#
# ```bash
# wgsrc diagnose --edges edges.csv --nodes nodes.csv --label COLUMN --out report.html
# ```
#
# This chapter does the same in Python, on a synthetic example whose ground truth we know. The diagnosis finds
# the gain that we planted in the edges, and the two columns that we made informative. It also
# finds no gain in shuffled edges, and catches a column that leaks the label.

# %% tags=["hide-input"] mystnb={"code_prompt_show": "Show the imports", "code_prompt_hide": "Hide the imports"}
import numpy as np
import pandas as pd
from IPython.display import display
from sklearn.metrics import balanced_accuracy_score

import wgsrc
from wgsrc import plots

# %% [markdown]
# To run the chapter on your own data, name your files in the cell below. The cells about the example
# are then skipped, so every output is yours. [Input formats](../book/inputs) lists the kinds of file
# that are read. Papermill (`pip install papermill`) can fill in the names and run the downloaded notebook:
#
# ```bash
# papermill diagnose.ipynb mine.ipynb -p edges edges.csv -p nodes nodes.csv -p label COLUMN
# ```

# %% tags=["parameters"]
edges = None  # a file with a row for each edge; None uses the example
nodes = None  # a file with a row for each node
label = "churned"  # the column to predict
id_column = None  # the column that the edges refer to, if that is ambiguous
features = None  # a file of more features
options = {}  # more arguments of read_graph, such as {"time": "month"}
out = None  # where to save the report, as .html or .json
n_draws = None  # rewired graphs in the fingerprint's null model; None chooses

# %% [markdown]
# ## Start from two tables
#
# Our {term}`generated <generated graph>` example is a phone company. The nodes are its customers, an
# edge joins two who call each other, and the label says who has *churned*: left for a rival. We
# planted three facts. Those who churn have made more complaints, have been customers for fewer
# months, and tend to call one another. Spending and plan are noise. As in real tables, some cells are
# empty, and some customers have no label yet.

# %% tags=["hide-input"]
is_example = edges is None
if is_example:
    n_customers = 2000
    rng = np.random.default_rng(0)

    # Four communities, with half of all calls inside a community. One of them churns.
    communities = wgsrc.planted_graph(n_customers, n_classes=4, homophily=0.5, mean_degree=6)
    is_churner = communities.labels == 0
    ids = np.array([f"c{number:04}" for number in range(n_customers)])
    true_labels = pd.Series(np.where(is_churner, "yes", "no"), ids)

    columns = {
        "customer": ids,
        "complaints": rng.poisson(np.where(is_churner, 2.2, 1.2)),
        "months": rng.gamma(3, np.where(is_churner, 7, 10)).round(),
        "spending": rng.lognormal(3.5, 0.5, n_customers).round(2),
        "plan": rng.choice(["basic", "family", "business"], n_customers),
        "churned": true_labels.to_numpy(),
    }
    customers = pd.DataFrame(columns)
    customers.loc[rng.random(n_customers) < 0.05, "spending"] = None
    customers.loc[rng.random(n_customers) < 0.3, "churned"] = None
    calls = pd.DataFrame(ids[communities.edges], columns=["from", "to"])

    display(
        plots.table(customers.head(5), "The node table's first rows. A dash is a missing value.")
    )
    display(plots.table(calls.head(3), "The edge table's first rows: who calls whom."))

# %% [markdown]
# `read_graph` takes such tables, or their files, and joins them by id. It encodes and scales the
# columns, imputes missing values, and records each step in `graph.notes`.

# %%
tables = (calls, customers) if is_example else (edges, nodes)
graph = wgsrc.read_graph(*tables, label=label, id=id_column, features=features, **options)
graph = graph.replace(name="a generated phone company" if is_example else "your graph")
graph

# %% [markdown]
# ## Read the report
#
# `diagnose` runs *cross-validation*: it holds out a third of the labels, predicts them from the rest, and
# repeats this for each third. It does so with the edges and without them, and compares the scores. Removing
# an input to measure its effect is an *ablation*. `diagnose` also takes a NetworkX graph, or a `Data` of PyTorch Geometric. Here is the whole report, as `--out` would
# save it. `print(report)` gives the short version that the command shows in a terminal.

# %%
report = wgsrc.diagnose(graph, n_draws=n_draws)
report

# %% [markdown]
# Compare the example's report with what we planted:
#
# - **The edges help.** They add {glue:text}`diagnose-gain:.1f` {term}`points <point>` of
#   {term}`balanced accuracy`, and the {term}`interval <confidence interval>` starts well above zero, at
#   {glue:text}`diagnose-low:.1f` points. Plain accuracy would mislead here: the majority-class baseline, which
#   always answers "no", is right for {glue:text}`diagnose-majority:.0%` of the customers.
# - **The informative columns rank first.** Complaints and months come ahead of the noise.
# - **Recall of the minority class costs precision.** The model finds {glue:text}`diagnose-recall:.0f`% of those
#   who churn (its *recall*), but only {glue:text}`diagnose-precision:.0f`% of those that it flags do churn (its
#   *precision*). If false positives cost you more than false negatives, apply a higher threshold to the
#   probabilities below.
#
# ## Save the predictions
#
# Each answer is an attribute, such as `report.graph_helps` and `report.recommended`, and each table is
# a DataFrame. `report.predictions` has a row for every node without a label, under your own ids.

# %%
if out:
    report.save(out)

caption = (
    "The first predictions. The margin between the top two classes runs from 0, a tie, to 1. "
    + report.decision_rule
)
plots.table(report.predictions.head(), caption)

# %% [markdown]
# The probabilities are {term}`calibrated`: of the customers who get 0.3, about three in ten should
# churn. `report.save_predictions` writes the table to a file, as does the option
# `--predictions`. [Saved files](../book/inputs.md#saved-files) describes each output.
# `report.explain_node("c0011")` explains one prediction, as does the report's search box.
#
# Are the predictions as good as the report said? With generated data we can check, since we know the
# labels that we left out.

# %%
if is_example:
    predicted = report.predictions["prediction"]
    actual_score = 100 * balanced_accuracy_score(true_labels[predicted.index], predicted)
    print(f"The report said {report.expected_score:.1f}% balanced accuracy.")
    print(f"The {len(predicted)} predictions reach {actual_score:.1f}%.")

# %% [markdown]
# ## Shuffled edges and a leaking column
#
# A tool that always says yes is no use. As a *negative control*, permute the targets of the example's calls,
# so that each customer still makes as many calls, but to random customers.

# %%
if is_example:
    shuffled_calls = calls.assign(to=rng.permutation(calls["to"]))
    shuffled_graph = wgsrc.read_graph(shuffled_calls, customers, label="churned")
    shuffled_report = wgsrc.diagnose(shuffled_graph, n_draws=2)

    print("Does the graph help?", shuffled_report.graph_helps)
    print("It adds", shuffled_report.graph_effect)

# %% [markdown]
# The gain is gone: its interval contains zero. The answer is "unclear" and not "no", since these labels are
# too few to rule out a gain of 2 points. Now bring back the real calls, and add a column that is filled in only after the
# fact: whether the account is still open. Such {term}`leakage` is a common way to get a high score
# from a model that fails in use.

# %%
if is_example:
    account = customers["churned"].map({"yes": "closed", "no": "open"})
    leaky_graph = wgsrc.read_graph(calls, customers.assign(account=account), label="churned")
    leaky_report = wgsrc.diagnose(leaky_graph, n_draws=2)

    print("Does the graph help?", leaky_report.graph_helps)
    for caveat in leaky_report.caveats:
        print(caveat.finding, caveat.advice)

# %% [markdown]
# With the label among the features, the edges have nothing left to add, and the verdict alone would
# mislead you. So the report names the column, directly under the verdict. It does the same for
# duplicated nodes, for edge weights or directions that went unused, and for classes too small to
# score.
#
# ## Match the folds to your use
#
# By default, labels are held out at random, so the answer holds for new nodes that are mixed in among the
# labelled ones. That may not be your case. Next month's customers, or another hospital's patients, have
# fewer labelled neighbours, and the edges often help them far less. Say what you know, and the labels
# are held out in a way that matches. Each argument of `read_graph` is also an option of the command, such
# as `--time month`.
#
# ```{table} What to tell read_graph.
# | If | Give | Then |
# |---|---|---|
# | You will predict later nodes | `time="month"` | Later nodes are predicted from earlier ones, without later edges |
# | You will predict whole new groups | `group="hospital"` | Whole groups are held out together |
# | Some edges are stronger | `weight="minutes"` | Weighted neighbours are tried beside plain ones |
# | Edges have several types | `edge_type="relation"` | `report.edge_type_effects` gives each type's gain |
# | Edges join two kinds of node | `bipartite=True` | User 3 and shop 3 stay two nodes |
# | The label is a quantity | `task="regression"` | The gain is in points of R² |
# | Edges run one way | `directed=True` | Incoming and outgoing neighbours are told apart |
# | A column is known only after the label | `exclude=["account"]` | It is left out of the features |
# ```
#
# To judge by another metric, pass `scoring="average_precision"`, `"roc_auc"` or `"accuracy"` to `diagnose`.
# If your data comes with a {term}`split` into training and test nodes, the test labels are never used,
# and the held-out nodes are chosen to match the test nodes: they have as few known labels near them.
#
# ## How the verdict is reached
#
# The model is [`ExtendedWGSRC`](stronger), a {term}`white box`: each of its predictions can be traced to
# columns and neighbours. It is fitted once on the features alone, and again on each kind of information
# that the edges offer. All the fits are scored on the same held-out nodes, so their differences are
# {term}`paired`.
#
# ```{table} The three verdicts.
# | Does the graph help? | When |
# |---|---|
# | Yes | The whole 95% interval of the gain is above zero. The report also tries shuffled edges, and says so if only the number of neighbours matters. |
# | No | The whole interval is below 2 points, and so are those of two simpler ways to use the neighbours' features. |
# | Unclear | Neither holds. Usually there are too few labels to tell. |
# ```
#
# The report also asks whether the features help. They do if they beat chance on their own, or add to
# the edges and known labels. To either question, a "no" is about this model, and another might find
# what it misses. [Can a verdict be trusted?](verdict.ipynb) counts how often the answers are wrong, and
# [the field guide](field_guide) tests the advice on which network to try.
#
# A diagnosis needs two classes with six labelled nodes each, or a numeric target, and takes at most 300 classes.
# [Limits](../book/limits) has the others.

# %% tags=["remove-cell"]
if is_example and n_draws is None and label == "churned" and not options:
    from myst_nb import glue

    churners = report.class_errors.loc["yes"]
    assert (report.graph_helps, report.graph_helps_through) == ("yes", "wiring")
    assert report.label_name == "churned"
    assert report.graph_effect.low > 2 and not report.caveats
    assert set(report.important_columns.index[:2]) == {"complaints", "months"}
    assert churners["precision"] < churners["recall"] - 10
    assert abs(actual_score - report.expected_score) < 4
    assert abs(report.predictions["probability_yes"].mean() - is_churner.mean()) < 0.04
    assert shuffled_report.graph_helps == "unclear" and abs(shuffled_report.graph_effect.gain) < 2
    assert leaky_report.graph_helps == "no" and "account" in leaky_report.caveats[0].finding

    numbers = {
        "gain": report.graph_effect.gain,
        "low": report.graph_effect.low,
        "majority": 1 - is_churner.mean(),
        "recall": churners["recall"],
        "precision": churners["precision"],
    }
    for key, value in numbers.items():
        glue(f"diagnose-{key}", float(value), display=False)
    glue("diagnose-checked", True, display=False)

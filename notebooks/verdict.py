# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     small:
#       scenarios: [groups]
#       samples: [generated-noise-features]
#       rewired: [generated-homophilous]
#       seeded: [generated-homophilous]
#       duplicated: [generated-heterophilous]
#       n_noise_graphs: 2
#       n_power_graphs: 1
#       n_draws: 1
#       n_seeds: 2
#       n_jobs: 1
# ---

# %% [markdown]
# # Can a verdict be trusted?
#
# **Seldom is a "yes" wrong.** The {term}`verdict` of [`diagnose`](diagnose) says whether a graph's edges help
# to predict its labels. We test it on {term}`generated graphs <generated graph>`, where we know the truth.
#
# - **False positives are rare.** Of {glue:text}`verdict-n-useless` graphs whose edges are useless, most of
#   them built to look useful, it said yes to {glue:text}`verdict-n-false-positives`. Where we planted a
#   clear gain, it said yes {glue:text}`verdict-power:.0%` of the time.
# - **Its 95% intervals cover.** Each kind held the true value at least {glue:text}`verdict-coverage:.0%`
#   of the time.
# - **The price is caution.** With a few hundred labels, the answer is often "unclear".

# %% tags=["hide-input"]
import textwrap
from itertools import product

import numpy as np
import pandas as pd

import wgsrc
from wgsrc import plots
from wgsrc.diagnosis.atlas import FAMILIES
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.studies.calibration import rewired_verdicts, seeded_verdicts, trap_verdicts
from wgsrc.studies.traps import trap_graph

plots.use_style()

# %% tags=["parameters"]
scenarios = ["none", "rare classes", "weights", "groups", "time", "split by time", "duplicates"]
# Each list of graphs takes names or paths for wgsrc.load, or your own wgsrc.Graph objects.
samples = ["school", "telegram", "nba", "twitch-de", "twitch-engb", "twitch-es", "twitch-fr"]
samples += ["twitch-ru"]
seeded = ["cora", "citeseer", "chameleon", "texas", "wisconsin", "actor", "minesweeper"]
seeded += ["twitch-engb", "nba", "german-credit"]
rewired = ["texas", "chameleon-filtered", "cora", "minesweeper", "airports-usa"]
duplicated = ["chameleon", "chameleon-filtered", "squirrel"]
n_noise_graphs = 30  # generated graphs of each scenario whose edges are useless
n_power_graphs = 10  # and whose edges help
n_draws = 2  # draws from the null model, for each graph of `rewired`
n_seeds = 5
n_jobs = -1
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}

# %% [markdown]
# ## The test is an ablation
#
# `diagnose` runs an *ablation* of the edges under {term}`cross-validation`. It predicts each held-out fold
# twice with [our stacked model](stronger): from the features alone, and with the graph as well. The
# {term}`gain` is the difference in {term}`balanced accuracy`, or in the metric that you choose. There are
# three folds. With 375 labels or fewer they are drawn two to four times, by a count that is fixed in advance.
#
# The verdict is **yes** if the gain's 95% {term}`confidence interval` lies above zero. It is **no** if that
# interval lies under 2 {term}`points <point>`, and so do those of two simpler models that read only the
# neighbours' features. Otherwise it is **unclear**.
#
# ## How leakage fools such a test
#
# Here is a generated company of 900 people, in teams of five. Edges join teammates. Each team has one
# label, drawn by a coin, and the features are noise. The data comes with a split, whose test nodes are the
# teams that were formed last. `Verdict` is the part of `diagnose` that gives the answer. We ask it with
# and without that split.

# %%
company = trap_graph("split by time", helps=False)
questions = {"Without the split": company.replace(splits=[]), "With the split": company}
answers = {question: Verdict(graph) for question, graph in questions.items()}
for question, verdict in answers.items():
    print(f"{question}: {verdict.graph_helps}, {verdict.graph_effect}")

# %% [markdown]
# The two answers differ because the questions do. With random folds, a hidden node's teammates give its
# label away, and so they would for a new member of an old team. But the split asks about *new teams*, and
# nothing predicts a coin. There the gain vanishes, though the interval is too wide for a plain no.
# `diagnose` sees that the test nodes have no known label near them, and holds out whole teams so that its
# own hidden nodes have none either. It reads no test label to do so.
#
# (verdict-false-positives)=
# ## False-positive rate and power
#
# That is one *leakage scenario* of several. We generate graphs of 750 to 900 labelled nodes with each one, in two
# versions: the edges are useless, or they truly help.
#
# | Scenario | What is in the graph | What `diagnose` does |
# |---|---|---|
# | None | Two equal classes. Where edges help, 72% of them stay within a class | Holds out random nodes |
# | Rare classes | A class a fifth the size of another, and two classes of six nodes | Weighs classes equally, but lets none under 20 labels decide |
# | Weights | Random edges. Where they help, those within a class weigh more | Reads weighted neighbours beside plain ones |
# | Groups | The teams above, named as `groups`. Where edges help, teammates' features tell the label | Holds out whole groups, and counts groups in the interval |
# | Time | The same teams, with `times` | Predicts later nodes from earlier ones |
# | Split by time | The same teams, with only a split | Makes folds like the split |
# | Duplicates | Every record entered twice, and the two entries linked | Keeps duplicates in one fold |
#
# The share of yeses is the *false-positive rate* on useless edges, and the test's *power* on helpful ones.

# %%
cases = list(product(scenarios, [False], range(n_noise_graphs)))
cases += product(scenarios, [True], range(n_power_graphs))
verdicts, intervals = trap_verdicts(cases, n_jobs=n_jobs)
verdicts["yes"] = verdicts["graph_helps"] == "yes"
useless = verdicts[~verdicts["helps"]].groupby("trap", sort=False)
helpful = verdicts[verdicts["helps"]].groupby("trap", sort=False)
gain_intervals = intervals[intervals["interval"] == "the graph's gain"].groupby("trap", sort=False)
rates = pd.DataFrame(
    {
        "false_positive_rate": useless["yes"].mean(),
        "power": helpful["yes"].mean(),
        "gain": helpful["gain"].mean(),
        "coverage": gain_intervals["covers"].mean(),
    }
)
plots.table(
    rates.rename(str.capitalize),
    f"How often the verdict is yes, on {n_noise_graphs} generated graphs with useless edges and "
    f"{n_power_graphs} with helpful ones, for each scenario.",
    headings={
        "trap": "Scenario",
        "false_positive_rate": "False-positive rate",
        "power": "Power",
        "gain": "Mean gain where edges help (points)",
        "coverage": "Coverage of the gain's interval",
    },
    formats={"false_positive_rate": ".1%", "power": ".0%", "gain": "+.1f", "coverage": ".0%"},
)

# %% [markdown]
# Look first at the false-positive rate, which should stay under 5%. Over all the scenarios it is
# {glue:text}`verdict-false-positive-rate:.1%`. The power is high because we planted a good deal of help, as the mean
# gains show. It says that the safeguards seldom hide a large gain. To see a gain of a point or two takes
# more labels than these graphs have.
#
# (verdict-coverage-table)=
# ## Do the intervals cover?
#
# A 95% interval should hold the true value 95 times in 100. Here the true gain is known well enough: it
# is the mean over the other graphs made by the same recipe. The table above gives that *coverage* for
# the graph's gain. This one gives it for each kind of comparison that a report makes.

# %%
coverage = intervals.groupby("interval", sort=False)["covers"].agg(["size", "mean"])
plots.table(
    coverage.rename(str.capitalize),
    "How often a 95% interval held the true value, over all the generated graphs above.",
    headings={"interval": "Kind of interval", "size": "Intervals", "mean": "Held the true value"},
    formats={"mean": ".1%"},
)

# %% [markdown]
# The textbook interval for a proportion would be too narrow here. It takes the nodes to be independent,
# but in cross-validation one node helps to predict another and is then predicted by it, so their errors go
# together. That at most doubles the variance for a model that fits pure noise, so `diagnose` doubles it. The
# factor is derived, and not fitted to these graphs. Where the dependence is weaker, the intervals are wider
# than they need be, and the price is some power.
#
# ## Real graphs
#
# These eight come in the files that their makers published, and [the data chapter](data.ipynb) credits
# each. For a yes, `diagnose` also says what the gain goes *through*. It is the {term}`topology`, reported as
# "wiring", if the real edges beat those of a degree-preserving {term}`null model`. It is the *degree* if they
# do not, and the number of a node's neighbours helps. If neither can be shown, it is *unclear*.

# %%
graphs = [wgsrc.load(source, **read_options) for source in samples]
sample_verdicts = rewired_verdicts(graphs, 0, n_jobs=n_jobs).set_index("dataset")
sample_verdicts["interval"] = sample_verdicts["low"].map("{:+.1f} to ".format) + sample_verdicts[
    "high"
].map("{:+.1f}".format)
plots.table(
    sample_verdicts[["graph_helps", "through", "gain", "interval"]],
    "The verdicts on eight real graphs.",
    headings={
        "dataset": "Graph",
        "graph_helps": "Verdict",
        "through": "Through",
        "gain": "Gain (points)",
        "interval": "95% interval",
    },
    formats={"gain": "+.1f"},
)

# %% [markdown]
# Telegram has no features, and the school's only feature, gender, does not tell a pupil's class. So their
# gain is in effect over guessing, and it is large. On the Twitch graphs the edges add a few points to the
# features, which takes thousands of labels to see. NBA has about 300, and its interval leaves room both
# for nothing and for a useful gain.
#
# Real graphs have uneven degrees and classes, which our generated ones mostly lack. So we also ask about
# real graphs under the null model. Their topology is noise, so any yes through it is a false positive.

# %%
graphs = [wgsrc.load(source, **read_options) for source in rewired]
null_verdicts = rewired_verdicts(graphs, n_draws, n_jobs=n_jobs)
through = ("yes: " + null_verdicts["through"].astype("string")).fillna(null_verdicts["graph_helps"])
plots.table(
    null_verdicts.assign(answer=through)
    .set_index(["dataset", "copy"])["answer"]
    .unstack(sort=False),
    "The verdict, and what a yes goes through, on real graphs and under the null model.",
    headings={"dataset": "Graph", 0: "Real edges"}
    | {draw: f"Null draw {draw}" for draw in range(1, n_draws + 1)},
)

# %% [markdown]
# The airports keep their yes, and rightly: their label is how busy an airport is, which the number of its
# routes tells even when the routes are shuffled. But one of their two draws is put down to the topology, and
# that is a false positive. No other draw gets a yes. On the two small graphs, a gain of 2 points cannot be
# ruled out.
#
# ## Does the seed matter?
#
# The folds are drawn at random, and an answer that changed with the draw would be of little use. Where a
# graph comes with a split, only its training and validation labels are used, so gains and verdicts can
# differ from the [field guide](field_guide)'s.

# %%
graphs = [wgsrc.load(source, **read_options) for source in seeded]
reseeded = seeded_verdicts(graphs, n_seeds, n_jobs=n_jobs)
by_graph = reseeded.groupby("dataset", sort=False)
stability = pd.DataFrame(
    {
        "mode": by_graph["graph_helps"].agg(lambda answers: answers.mode()[0]),
        "n_agreeing": by_graph["graph_helps"].agg(lambda answers: answers.value_counts().max()),
        "min_gain": by_graph["gain"].min(),
        "max_gain": by_graph["gain"].max(),
    }
)
plots.table(
    stability,
    f"The verdict under {n_seeds} seeds. Marked: graphs on which the seeds disagree.",
    headings={
        "dataset": "Graph",
        "mode": "Commonest verdict",
        "n_agreeing": "Seeds that gave it",
        "min_gain": "Least gain (points)",
        "max_gain": "Greatest gain (points)",
    },
    formats={"min_gain": "+.1f", "max_gain": "+.1f"},
    mark=stability["n_agreeing"] < n_seeds,
)

# %% [markdown]
# In all, {glue:text}`verdict-agreeing` of the {glue:text}`verdict-n-runs` runs give their graph's commonest
# verdict. No graph gets a yes from one seed and a no from another. But on the marked graphs the seed
# decides between "unclear" and a firm answer. The gain itself can move by several points, as Wisconsin's
# does.
#
# (verdict-duplicates)=
# ## Duplicates in a well-known benchmark
#
# {cite:t}`platonov2023` found that many nodes of Chameleon and Squirrel are duplicates, and released
# filtered versions without them. `find_twins` finds each test node's {term}`duplicate`: a training node that
# links to exactly the same neighbours.


# %%
def score_by_duplication(graph):
    split = wgsrc.paper_split(graph)
    model = wgsrc.WGSRC("reduced").fit(graph, split)
    has_duplicate = wgsrc.find_twins(graph, split)["neighbours"].to_numpy() >= 0
    is_correct = pd.Series(model.predict("test") == graph.labels[split.test])
    row = {"share": has_duplicate.mean(), "with": is_correct[has_duplicate].mean()}
    row["without"] = is_correct[~has_duplicate].mean()
    return pd.Series(row | wgsrc.fingerprint(model)[FAMILIES].to_dict(), name=graph.name)


by_duplication = pd.DataFrame(
    [score_by_duplication(wgsrc.load(name, **read_options)) for name in duplicated]
)
plots.table(
    by_duplication[["share", "with", "without"]].rename_axis("Graph"),
    "WG-SRC's accuracy on test nodes with and without a duplicate in training, on the first split.",
    headings={
        "share": "Test nodes with a duplicate",
        "with": "Accuracy with a duplicate",
        "without": "Accuracy without",
    },
    formats=".0%",
)

# %% [markdown]
# Over half of the test nodes of Chameleon and Squirrel have a duplicate, and those are the easy ones. On the
# rest, WG-SRC does about as well as on the filtered graph. Nothing in the fingerprint would have warned
# us: filtering Chameleon moves no share by more than {glue:text}`verdict-filtering:.0f` points. `diagnose`
# does warn, and its verdict leaves the duplicates' help out. Little of Chameleon's gain is then left, too
# little for a yes:

# %%
report = wgsrc.diagnose(wgsrc.load(duplicated[0], **read_options), n_draws=1)
print(f"Does the graph help? {report.graph_helps}")
for caveat in report.caveats:
    print(textwrap.fill(caveat.finding, 60))

# %% [markdown]
# To get an answer that holds, tell `diagnose` what you will predict: give it your split, your groups or your
# times. It can still miss leakage of a kind that we did not think of, and [Limits](../book/limits.md) lists
# what it cannot see.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

lengths = [len(each) for each in (scenarios, samples, seeded, rewired, duplicated)]
sizes = (n_noise_graphs, n_power_graphs, n_draws, n_seeds)
has_default_graphs = (samples[0], seeded[0], rewired[0], duplicated[0]) == (
    "school",
    "cora",
    "texas",
    "chameleon",
)
if has_default_graphs and lengths == [7, 8, 10, 5, 3] and sizes == (30, 10, 2, 5):
    filtering = (
        (by_duplication.loc["chameleon"] - by_duplication.loc["chameleon-filtered"])[FAMILIES]
        .abs()
        .max()
    )
    answer_sets = by_graph["graph_helps"].agg(set)
    on_twitch = sample_verdicts.filter(like="twitch", axis=0)
    null_draws = null_verdicts[null_verdicts["copy"] > 0].set_index("dataset")

    assert [verdict.graph_helps == "yes" for verdict in answers.values()] == [True, False]
    assert rates["false_positive_rate"].max() <= 0.05 and rates["power"].mean() > 0.7
    assert (coverage["mean"] >= 0.93).all() and (rates["coverage"] >= 0.93).all()
    assert (sample_verdicts.loc[["school", "telegram"], "gain"] > 30).all()
    assert on_twitch["gain"].between(0.5, 6).all()
    assert sample_verdicts.loc["nba", "graph_helps"] == "unclear"
    assert sorted(null_draws.loc["airports-usa", "through"]) == ["degree", "wiring"]
    assert (null_draws.drop("airports-usa")["graph_helps"] != "yes").all()
    assert not any({"yes", "no"} <= each for each in answer_sets)
    assert np.ptp(stability.loc["wisconsin", ["min_gain", "max_gain"]]) > 3
    assert (by_duplication["share"].drop("chameleon-filtered") > 0.5).all()
    assert np.ptp(by_duplication["without"]) < 0.05
    assert report.graph_helps != "yes"
    assert "copies" in [caveat.kind for caveat in report.caveats]

    numbers = {
        "n-useless": int((~verdicts["helps"]).sum()),
        "n-false-positives": int(useless["yes"].sum().sum()),
        "false-positive-rate": float(rates["false_positive_rate"].mean()),
        "power": float(rates["power"].mean()),
        "coverage": float(np.floor(100 * coverage["mean"].min()) / 100),
        "filtering": float(np.ceil(100 * filtering)),
        "agreeing": int(stability["n_agreeing"].sum()),
        "n-runs": len(reseeded),
    }
    for key, value in numbers.items():
        glue(f"verdict-{key}", value, display=False)

    claims = [
        {
            "claim": "diagnose seldom says that useless edges help",
            "evidence": "verdict-false-positives",
            "published": None,
            "ours": f"{numbers['n-false-positives']} false positives on {numbers['n-useless']} generated graphs",
            "holds": (rates["false_positive_rate"] <= 0.05).all(),
            "rule": "At most 5% in each scenario",
        },
        {
            "claim": "The 95% intervals of diagnose hold the true value",
            "evidence": "verdict-coverage-table",
            "published": None,
            "ours": f"{numbers['coverage']:.0%} of the time or more",
            "holds": (coverage["mean"] >= 0.93).all(),
            "rule": "At least 93% for each kind of interval",
        },
    ]
    glue("verdict-claims", json.dumps(claims, default=lambda value: value.tolist()), display=False)
    glue("verdict-checked", True, display=False)

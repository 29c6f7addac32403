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
#       example: generated-homophilous
#       graph_sets: [generated]
# ---

# %% [markdown]
# # Data
#
# **Which graphs does the book use, and how do you get them?** It uses {glue:text}`data-n-graphs` public
# graphs, of {glue:text}`data-min-nodes:,` to {glue:text}`data-max-nodes:,` nodes. Each loads by name, is
# downloaded on first use, and is verified by checksum on every load. The data belong to their makers, who
# are credited below, and the repository holds none of them.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

import wgsrc
from wgsrc import plots, projection
from wgsrc.datasets.benchmarks import BENCHMARKS

# %% tags=["parameters"]
datasets = wgsrc.KNOWN_GRAPHS  # a list of catalogue names, paths or wgsrc.Graph objects
example = "cora"
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
graph_sets = ["MUTAG", "NCI1", "PROTEINS"]

# %% [markdown]
# ## Load a graph

# %%
graph = wgsrc.load(example, **read_options)
graph

# %% [markdown]
# In Cora, a node is a paper and an edge is a citation. `graph.features` is a bag of words, with a row for
# each paper. `graph.labels` holds each paper's topic, and `graph.edges` lists pairs of row indices. For a
# graph of your own, see {doc}`../book/inputs`.
#
# ## The benchmark graphs
#
# Graphs of one {term}`family` were collected in a similar way and tend to behave alike, so a finding on five
# Twitch graphs is closer to one observation than to five.
#
# :::{table} The families of graphs.
# | Family | Nodes and edges | Features | Label to predict |
# |---|---|---|---|
# | Co-purchases | Amazon products that are often bought together | Words of the reviews | The product's category |
# | Citations | Papers that cite each other | Words | The paper's topic |
# | Co-authorships | Authors who wrote a paper together | Keywords of their papers | The author's field |
# | University web pages ({term}`WebKB`) | Pages of one university, and their links | Words | The kind of page, such as a course |
# | Wikipedia pages | Articles, and their links or mentions | Words; none in `wiki` | How much the page is visited, or its category |
# | Airports | Airports with a flight between them | None | How busy the airport is |
# | Facebook friendships | Students of one college, and their friends | Profile fields, such as the year | Gender |
# | Twitch friendships | Streamers of one language, and their friends | Games and streaming habits | Whether the stream is marked as mature |
# | Tables with edges | Crowd workers who shared a task (`tolokers`), basketball players who follow each other (`nba`), similar borrowers (`german-credit`) | The columns of a table | A ban, a high salary, a good customer |
# | Weighted contacts | Pupils and teachers, by seconds spent face to face (`school`); chat channels, by their links (`telegram`) | Gender in `school`; none in `telegram` | The school class; the channel's group |
# | Synthetic grid | Squares of a Minesweeper board, made by a program | The number of mines nearby, hidden for half of the squares | Whether the square is a mine |
# :::
#
# The first six graphs below, `wgsrc.PAPER_GRAPHS`, are those of the {term}`WG-SRC` paper
# {cite:p}`xiong2026`. The next eight, `wgsrc.OTHER_GRAPHS`, test whether its findings carry over. The last
# column is the {term}`majority-class baseline` over all labelled nodes, which any model should beat.


# %% tags=["hide-input"]
def describe_graph(graph):
    split = wgsrc.paper_split(graph)
    class_counts = np.bincount(graph.codes[graph.is_labelled])
    return {
        "Graph": graph.name,
        "Nodes": graph.n_nodes,
        "Edges": graph.n_edges,
        "Features": graph.features.shape[1] if graph.has_features else np.nan,
        "Classes": len(graph.classes),
        "Majority class (%)": round(100 * class_counts.max() / class_counts.sum()),
        "Directed": graph.directed,
        "Training": len(split.train),
        "Validation": len(split.val),
        "Test": len(split.test),
    }


rows = [describe_graph(wgsrc.load(source, **read_options)) for source in datasets]
sizes = pd.DataFrame(rows).set_index("Graph")
plots.table(
    sizes[["Nodes", "Edges", "Features", "Classes", "Majority class (%)"]],
    "The size of each graph. Marked edges are directed. An edge counts once whichever way it runs, "
    "and self-loops do not count. A dash means no features.",
    mark=sizes[["Directed"]].set_axis(["Edges"], axis=1),
)

# %% [markdown]
# WG-SRC ignores edge direction, and {term}`ExtendedWGSRC` uses it. Some graphs need care:
#
# - **Chameleon and Squirrel hold many {term}`duplicates <duplicate>`,** which leak test labels. The
#   `-filtered` versions have them removed {cite:p}`platonov2023`.
# - **Cornell exists in two versions.** In the older one, the features and labels are a copy of Texas's,
#   so scores on the two versions cannot be compared. The paper uses the corrected file, and
#   `wgsrc.load` refuses the older one.
# - The edges of `german-credit` were made from its features, so they bring no new information.
# - In `school`, the teachers form one class, and none of them has a recorded gender.
# - Some nodes of `nba` and of the Facebook graphs have no label. They keep their edges, and are in no
#   split.
# - `graph.features` is a SciPy sparse array for the Coauthor, Facebook and Twitch graphs, `cora-ml`,
#   `dblp` and `squirrel-filtered`, and a NumPy array for the rest. A graph without features has one
#   constant column.
#
# ## Training, validation and test splits
#
# Two scores can be compared only if they come from the same kind of {term}`split`, and three are in use:
#
# - `wgsrc.paper_split(graph, repeat)` gives one of the paper's splits, or *repeats*, numbered from 0.
# - `graph.splits` holds the splits that came with the data, which most other papers use. Cora and
#   CiteSeer have one, and the other graphs have ten or none.
# - `wgsrc.tuned_splits(graph)` gives the splits on which {cite:t}`luo2024` scored carefully tuned
#   neural networks. They exist for the nine graphs that {doc}`stronger` compares on.
#
# :::{table} The four rules that `paper_split` follows.
# | Graphs | Rule |
# |---|---|
# | Co-purchases, citations, co-authorships | Draw 20 training and 30 validation nodes from each class, and test on the rest. |
# | University web pages | Draw at random, giving each set as many nodes of each class as it has in `graph.splits[0]`. |
# | Others that came with splits | Take number `repeat` of `graph.splits`. |
# | The rest, for which the paper has no rule | Draw 60% of each class for training and 20% for validation. |
# :::
#
# Draws are seeded with the paper's seed, 20260419, plus the repeat. The paper calls its splits
# class-balanced, but only its two Amazon graphs train on equally many nodes of each class. Some test sets are
# tiny: Texas has {glue:text}`data-texas-test` test nodes, so one node moves its accuracy by
# {glue:text}`data-texas-step:.1f` percentage {term}`points <point>`.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show each graph's split sizes", "code_prompt_hide": "Hide the split sizes"}
plots.table(
    sizes[["Training", "Validation", "Test"]],
    "The number of nodes in each part of the first repeat. Test sets of under 100 are marked.",
    mark=sizes[["Test"]] < 100,
)

# %% [markdown]
# ## Homophily and heterophily
#
# Under {term}`homophily`, edges tend to join nodes of the same class. Under {term}`heterophily`, they tend to
# join different classes. {term}`Edge homophily <edge homophily>` is the fraction of edges within a class, and
# {term}`adjusted homophily` rescales it so that chance gives 0.
#
# `wgsrc.planted_graph` draws a {term}`generated graph` whose edge homophily and feature strength you choose,
# so that you know whether its edges help. Four load by name, with no download.

# %%
names = ["homophilous", "heterophilous", "noise-edges", "noise-features"]
rows = [wgsrc.homophily(wgsrc.load(f"generated-{name}")) for name in names]
homophily = pd.DataFrame(rows)[["edge", "adjusted"]].rename_axis("Graph")
headings = {"edge": "Edge homophily", "adjusted": "Adjusted homophily"}
plots.table(homophily, "The generated graphs, which have three classes of equal size.", headings)

# %% [markdown]
# With three classes, a third of random edges stay within a class, as in `generated-noise-edges`. The last
# graph has useful edges, but its features are noise.
#
# ## Graph classification data sets
#
# {doc}`h005` classifies whole graphs. In MUTAG and NCI1 a graph is a molecule, and a node is an atom. In
# PROTEINS a graph is a protein, and a node is a helix, a sheet or a turn. All three come from the TU collection
# {cite:p}`morris2020`, and are due to Debnath et al. (1991), Wale et al. (2008) and Borgwardt et al. (2005).

# %% tags=["hide-input"]
rows = {}
for graph_set in map(projection.load, graph_sets):
    rows[graph_set.name] = {
        "Graphs": len(graph_set),
        "Mean nodes": graph_set.sizes.mean(),
        "Features": graph_set.features.shape[1],
        "Majority class (%)": 100 * np.bincount(graph_set.codes).max() / len(graph_set),
    }
graph_set_sizes = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Data set")
plots.table(graph_set_sizes, "The data sets of small graphs.", formats=".1f")

# %% [markdown]
# ## Sources and credit
#
# Please cite the makers of any graph that you use. `wgsrc.datasets.load_tables` gives two more as raw tables:
# `imdb` is Neo4j's copy of the IMDb benchmark graph, and `counties` holds US government statistics, as
# collected by Jia and Benson (2020).


# %% tags=["hide-input"]
def format_repository(benchmark):
    """Return the GitHub repository of the benchmark's first file, with its commit or branch."""
    url = next(iter(benchmark.source.addresses.values()))
    owner, repository, revision = url.split("/")[3:6]
    return f"{owner} / {repository}, at {revision[:7]}"


rows = []
for name, benchmark in BENCHMARKS.items():
    rows.append([name, benchmark.family, benchmark.credit, format_repository(benchmark)])
sources = pd.DataFrame(rows, columns=["Graphs", "Family", "Made by", "From"])
graph_names = sources.groupby(["Family", "Made by", "From"])["Graphs"].agg(", ".join)
caption = "Who made each graph, and the GitHub repository that it is downloaded from."
plots.table(graph_names.reset_index()[sources.columns], caption)

# %% [markdown]
# Most graphs are fetched from a fixed commit, so their files cannot change. The
# {glue:text}`data-n-unpinned` graphs "at master" come from their makers' main branch, as they do in
# PyTorch Geometric {cite:p}`fey2019`. The book's copies of those came from mirrors, and their node order
# was not compared with the makers'. If it differs, your splits and scores will differ slightly too.
#
# ## The data directory
#
# Files are kept in the directory that the environment variable `WGSRC_DATA` names, or else in your user cache,
# such as `~/.cache/wgsrc`. A lab can share one, and it may be read-only once it is filled. The layout is
# PyTorch Geometric's, as in `WebKB/texas/raw`, though loading needs no PyTorch.
#
# Downloads use the proxy that `HTTPS_PROXY` names. A failed download leaves no file behind, and its error lists
# each file's URL and directory, so that you can fetch it by hand.

# %% tags=["remove-cell"]
from myst_nb import glue
from scipy import sparse

if list(datasets) == wgsrc.KNOWN_GRAPHS and example == "cora":
    n_unpinned = int(sources["From"].str.endswith("master").sum())
    n_texas = int(sizes.loc["texas", "Test"])
    glue("data-n-graphs", len(sizes), display=False)
    glue("data-min-nodes", int(sizes["Nodes"].min()), display=False)
    glue("data-max-nodes", int(sizes["Nodes"].max()), display=False)
    glue("data-texas-test", n_texas, display=False)
    glue("data-texas-step", 100 / n_texas, display=False)
    glue("data-n-unpinned", n_unpinned, display=False)

    assert list(sizes.index[:14]) == [*wgsrc.PAPER_GRAPHS, *wgsrc.OTHER_GRAPHS]
    assert sources["Family"].nunique() == 11
    assert n_unpinned < len(sizes) / 2
    featureless = {"airports-usa", "airports-europe", "airports-brazil", "telegram", "wiki"}
    assert set(sizes.index[sizes["Features"].isna()]) == featureless
    assert sparse.issparse(wgsrc.load("coauthor-cs").features)
    school = wgsrc.load("school")
    is_gender_missing = school.features[:, school.feature_names.index("gender=unknown")] == 1
    assert is_gender_missing[school.labels == "Teachers"].all()
    assert abs(homophily.loc["generated-noise-edges", "adjusted"]) < 0.05
    assert homophily.loc["generated-heterophilous", "adjusted"] < 0
    glue("data-checked", True, display=False)

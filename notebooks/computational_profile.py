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
#       paper_graphs: [generated-homophilous]
#       diagnosed_graphs: [generated-homophilous]
#       wide_graph: generated-homophilous
#       example_graph: generated-homophilous
#       network_graph: generated-homophilous
#       graph_set: generated
#       sizes: [300]
#       base_nodes: 200
#       enlarged: []
#       table_shape: [60, 20]
#       n_runs: 1
#       matrix_size: 200
# ---

# %% [markdown]
# # Computational profile
#
# **How long will you wait, and how large a graph can you bring?** The paper that this book reproduces
# {cite:p}`xiong2026` reports that its classifier, {term}`WG-SRC`, takes longer than training a
# {term}`graph neural network <GNN>`, and up to five minutes on one graph. We timed this package on
# {glue:text}`profile-cores:.0f` processor cores, with no graphics card:
#
# - **WG-SRC fits each of the paper's graphs within {glue:text}`profile-fit-most:.1f` seconds,** which
#   includes trying 1,008 combinations of settings. That is an estimated
#   {glue:text}`profile-plain-least:,.0f` to {glue:text}`profile-plain-most:,.0f` times faster than
#   fitting each in turn.
# - **A whole [diagnosis](diagnose) takes {glue:text}`profile-diagnose-least:.1f` to
#   {glue:text}`profile-diagnose-most:.1f` seconds** on five real graphs of up to
#   {glue:text}`profile-diagnose-nodes:,.0f` nodes.
# - **A million nodes are diagnosed in {glue:text}`profile-million-seconds:.0f` seconds** and
#   {glue:text}`profile-million-gb:.1f` GB of memory, on a {term}`generated graph`. At that size the
#   diagnosis works on samples of the nodes.
#
# Seconds depend on the computer, so where we can, we also time a plain way of doing the same job, in the
# same run. The ratio of the two depends less on the computer. `make bench` measures this page afresh on
# yours, which should be otherwise idle.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import wgsrc
from wgsrc import plots, projection
from wgsrc.preprocessing.arrays import dense
from wgsrc.runtime.threads import allowed_threads
from wgsrc.studies import published, yardstick
from wgsrc.studies.baselines import GNN
from wgsrc.studies.profiling import in_new_process, machine, seconds
from wgsrc.studies.protocols import paper_baseline

plots.use_style()

# %% tags=["parameters"]
paper_graphs = wgsrc.PAPER_GRAPHS
diagnosed_graphs = ["cora", "chameleon", "amazon-photo", "tolokers", "twitch-engb"]
wide_graph = "coauthor-physics"  # a name, since a new process loads it
example_graph = "wisconsin"
network_graph = "cora"
graph_set = "NCI1"
sizes = [10_000, 100_000, 1_000_000]  # nodes
base_nodes = 10_000
enlarged = ["edges", "features", "classes"]
table_shape = [2000, 3000]  # rows and columns
n_runs = 3
matrix_size = 2000

# %% tags=["hide-input"]
computer = machine(matrix_size)
about_computer = {
    "system": "System",
    "cores": "Cores",
    "memory GB": "Memory (GB)",
    "BLAS": "Linear algebra library",
    "GFLOP/s": "Matrix products (billion operations a second)",
}
plots.table(
    pd.DataFrame([computer])[list(about_computer)],
    "The computer behind every figure on this page.",
    about_computer,
    ".0f",
)

# %% [markdown]
# (profile-search)=
# ## The search for settings
#
# WG-SRC has five settings, which [Method](method) explains. The paper lists values for each, tries
# all 1,008 combinations, and keeps the one that does best on the validation nodes. The plain way is
# to fit the model 1,008 times. `yardstick.refit` is one such fit, written straight from the paper's
# equations, and it gives the same answer as the package:

# %%
example = wgsrc.load(example_graph)
example_split = wgsrc.paper_split(example)
fitted = wgsrc.WGSRC().fit(example, example_split)

signals = yardstick.dense_dictionary(dense(example.features), example.adjacency)
plain_labels = yardstick.refit(signals, example.labels, example_split.train, **fitted.best_params_)
n_same = (plain_labels == fitted.predict()).sum()
print(f"The same label for {n_same} of {example.n_nodes} nodes.")

# %% [markdown]
# The package is faster because it does shared work once. One setting is the number of feature columns to
# keep, and the 4,000 best are among the 5,000 best, so their products are reused. One {term}`PCA` of a
# class serves every limit on its number of directions. Each {term}`ridge` penalty is solved once, however
# many settings contain it. Nothing is approximated, and no setting is skipped.
#
# Our time covers the whole search and the prediction of every node. It starts from the loaded graph, and
# reuses nothing from an earlier run. The plain search is too slow to run whole, so we time a random
# sample of its fits and scale their mean up to 1,008. Its time leaves out the averaging of features over
# neighbours.


# %%
def fit_and_predict(model, graph, split):
    return model.fit(graph, split).predict()


def time_the_search(graph):
    model = wgsrc.WGSRC()
    split = wgsrc.paper_split(graph)
    runs = 7 * n_runs if graph.n_nodes < 1000 else n_runs
    ours = seconds(fit_and_predict, model, graph, split, runs=runs)

    # The number of columns sets the cost of a fit, so each is sampled equally.
    settings = model.search_trace_.drop(columns="val_accuracy")
    n_sampled = n_runs if graph.n_nodes < 5000 else 1
    sample = settings.groupby("n_coordinates").sample(n_sampled, random_state=0)
    signals = yardstick.dense_dictionary(dense(graph.features), graph.adjacency)
    fits = [
        seconds(yardstick.refit, signals, graph.codes, split.train, **setting)
        for setting in sample.to_dict("records")
    ]
    return {"nodes": graph.n_nodes, "plain": len(settings) * np.mean(fits), "ours": ours}


graphs = {graph.name: graph for graph in map(wgsrc.load, paper_graphs)}
search = pd.DataFrame([time_the_search(graph) for graph in graphs.values()], list(graphs))
search["ratio"] = search["plain"] / search["ours"]

# %% tags=["hide-input"]
plots.table(
    search.rename_axis("Graph"),
    "The search over 1,008 settings. The plain time is an estimate, and ours is a median.",
    {"nodes": "Nodes", "plain": "Plain (s)", "ours": "Ours (s)", "ratio": "Times faster"},
    {"plain": ",.0f", "ours": ".3f", "ratio": ",.0f"},
)

# %% [markdown]
# The package's time follows the number of training nodes as well as the size of the graph. Chameleon
# has {glue:text}`profile-chameleon-train:,.0f` of them and Amazon Computers only
# {glue:text}`profile-computers-train:,.0f`, so Chameleon is slow for its size.
#
# (profile-table-7)=
# ## Against a neural network
#
# The paper's {term}`baseline` is a two-layer {term}`GraphSAGE` network, or {term}`LINKX` on Chameleon.
# We train it once, with the paper's settings and no search. Beside it are WG-SRC, and
# [`ExtendedWGSRC`](stronger), our stronger model, on which a diagnosis rests.


# %%
def time_the_models(graph):
    split = wgsrc.paper_split(graph)
    network = paper_baseline(graph).set_params(n_threads=allowed_threads())
    network.import_libraries()
    return {
        "extended": seconds(fit_and_predict, wgsrc.ExtendedWGSRC(), graph, split),
        "network": seconds(fit_and_predict, network, graph, split),
    }


models = pd.DataFrame([time_the_models(graph) for graph in graphs.values()], list(graphs))
models.insert(0, "wgsrc", search["ours"])
models["ratio"] = models["wgsrc"] / models["network"]
models["published"] = published.TABLE_7["ratio"]

# %% tags=["hide-input"]
plots.table(
    models.rename_axis("Graph"),
    "Seconds to fit and predict. The last two columns divide WG-SRC's time by the network's, "
    "here and in the paper's Table 7. A marked ratio is under 1: WG-SRC is the quicker.",
    {
        "wgsrc": "WG-SRC (s)",
        "extended": "Extended (s)",
        "network": "Network (s)",
        "ratio": "Ratio, ours",
        "published": "Ratio, published",
    },
    {"published": ".1f"},
    mark=models[["ratio"]] < 1,
)

# %% [markdown]
# In the paper, WG-SRC is the slower on every graph. Here it is the quicker on
# {glue:text}`profile-n-quicker:.0f` of the 6 graphs, though it tries 1,008 settings where the paper's
# timing tried 48. On Chameleon the network is quicker than both of our models. Our result does not
# contradict the authors' measurements, which come from other code on another computer. It shows that the
# cost belongs to an implementation and not to the method. Nor is our network a slow opponent: it is
# written for speed too, as [the last table](profile-other) shows.
#
# (profile-diagnose)=
# ## A whole diagnosis
#
# `wgsrc.diagnose` answers whether a graph's edges help to predict its labels. For that it fits models
# with and without the edges, on several {term}`folds <fold>`, and again on
# {term}`randomly rewired <rewiring>` copies of the graph. Where a graph comes with a {term}`split`, it
# uses only the training and validation labels.


# %%
def time_the_diagnosis(graph):
    return {
        "Graph": graph.name,
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "features": graph.features.shape[1],
        "seconds": seconds(wgsrc.diagnose, graph),
    }


wgsrc.diagnose(wgsrc.planted_graph(150), n_draws=2)  # loads the libraries
diagnoses = pd.DataFrame([time_the_diagnosis(wgsrc.load(name)) for name in diagnosed_graphs])
diagnoses = diagnoses.set_index("Graph")

# %% tags=["hide-input"]
plots.table(
    diagnoses,
    "One diagnosis with the default arguments, from the loaded graph.",
    {"nodes": "Nodes", "edges": "Edges", "features": "Features", "seconds": "Time (s)"},
    {"seconds": ".1f"},
)

# %% [markdown]
# (profile-growth)=
# ## Larger graphs
#
# Each of these jobs runs in a new process, so that its memory can be measured. These graphs are
# generated, with 10 edges for each node, 128 features and 20 classes. WG-SRC trains on a tenth of the
# nodes, and chooses its settings on a twentieth. The diagnosis is given every label.


# %%
def on_generated(job, n_nodes, classes=20, features=128, edges=10):
    arguments = f"{n_nodes}, {classes}, {features}, mean_degree={2 * edges}"
    setup = f"import wgsrc; wgsrc.diagnose; graph = wgsrc.planted_graph({arguments})"
    return in_new_process(setup, job)


jobs = {
    "diagnose": "wgsrc.diagnose(graph)",
    "WG-SRC": "wgsrc.WGSRC().fit(graph, wgsrc.stratified_split(graph, 0.1, 0.05))",
}
measured = {
    (name, n_nodes): on_generated(job, n_nodes) for name, job in jobs.items() for n_nodes in sizes
}
growth = pd.DataFrame(measured).T.rename_axis(["job", "nodes"])

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Time against size, on generated graphs. Both axes are logarithmic. A line as steep as the dashed one takes ten times as long for ten times the nodes.", "name": "profile-growth-figure"}, "image": {"alt": "Two rising lines, for a diagnosis and for a fit of WG-SRC, from ten thousand nodes to a million, beside a dashed line that shows growth in proportion."}}
_, ax = plt.subplots()
for name, marker in zip(jobs, "os", strict=True):
    ax.plot(growth.loc[name, "seconds"], marker=marker, label=name)
in_proportion = growth["seconds"].min() / 2 * np.array(sizes) / sizes[0]
ax.plot(sizes, in_proportion, "--", color="grey", label="in proportion")
ax.set(xscale="log", yscale="log", xlabel="Nodes", ylabel="Time (s)")
ax.set_xticks(sizes, [f"{n_nodes:,}" for n_nodes in sizes])
ax.yaxis.set_major_formatter("{x:g}")
ax.legend()
plt.show()

# %% tags=["hide-input"]
costs = {"seconds": "Time (s)", "peak GB": "Peak memory (GB)", "added GB": "Of which the job (GB)"}
plots.table(
    growth[list(costs)],
    "The same runs. Peak memory includes the graph and the libraries.",
    {"job": "Job", "nodes": "Nodes", **costs},
    {"nodes": ",.0f", "seconds": ".1f", "peak GB": ".1f", "added GB": ".1f"},
)

# %% [markdown]
# The last tenfold step in size multiplies the time of a diagnosis by
# {glue:text}`profile-growth-diagnose:.1f`, and that of WG-SRC by {glue:text}`profile-growth-wgsrc:.1f`.
# In the step before, WG-SRC's time grows faster than the graph does. On a large graph a diagnosis fits
# and scores samples of the nodes, and its report says so. [Limits](../book/limits) gives the largest
# sizes that it takes.
#
# A graph can grow in other ways. We take one of {glue:text}`profile-base-nodes:,.0f` nodes, with 5 edges
# for each node, 32 features and 4 classes, and multiply one of these by ten.

# %% tags=["hide-input"]
base = {"classes": 4, "features": 32, "edges": 5}
shapes = {"As it is": base}
for part in enlarged:
    shapes[f"10 × the {part}"] = base | {part: 10 * base[part]}
by_shape = {
    name: on_generated(jobs["diagnose"], base_nodes, **shape) for name, shape in shapes.items()
}
by_shape = pd.DataFrame(by_shape).T.rename_axis("Generated graph")
plots.table(
    by_shape[list(costs)], "A diagnosis, as the graph grows in one way.", costs, {"seconds": ".1f"}
)

# %% [markdown]
# The slowest of these takes {glue:text}`profile-growth-shape:.1f` times as long as the first row.
#
# (profile-sparse)=
# ## Many sparse features
#
# Features that count words are nearly all zero, and the package stores only the others. Coauthor Physics
# has {glue:text}`profile-wide-nodes:,.0f` nodes and {glue:text}`profile-wide-features:,.0f` such
# features. One copy of them with the zeros written out would take {glue:text}`profile-wide-dense-gb:.1f`
# GB. The whole fit below peaks at {glue:text}`profile-wide-gb:.1f` GB.

# %%
LOAD = f"import wgsrc; wgsrc.ExtendedWGSRC; graph = wgsrc.load({wide_graph!r})"
FIT = "wgsrc.ExtendedWGSRC().fit(graph, wgsrc.stratified_split(graph)).predict()"
wide = in_new_process(LOAD, FIT)

# %% tags=["hide-input"]
plots.table(
    pd.DataFrame([wide], pd.Index([wide_graph], name="Graph")),
    "ExtendedWGSRC learns from 80% of the labels, and predicts every node. Processor time is "
    "summed over the cores.",
    {"CPU seconds": "Processor time (s)", **costs},
    ".1f",
)

# %% [markdown]
# (profile-other)=
# ## Three more jobs
#
# - **Reading a wide file.** `wgsrc.read_graph` reads a generated table of
#   {glue:text}`profile-csv-rows:,.0f` nodes and {glue:text}`profile-csv-columns:,.0f` columns, joins the
#   edges to it, and checks, encodes and scales every column. The plain job is only to read the two files
#   with `pandas.read_csv`, which does less and is several times quicker.
# - **Training a network.** The plain job is PyTorch Geometric's GraphSAGE on Cora, in the usual
#   loop. Ours does the same mathematics on sparse features, for only the nodes that the loss needs.
# - **One run of [the projection study](h005),** on one core: three passes over the molecules of
#   {term}`NCI1`. The plain job is a PyTorch loop. Ours is compiled, and we leave out the seconds that
#   compiling takes once.


# %% tags=["hide-input"]
def time_the_reader():
    n_rows, n_columns = table_shape
    graph = wgsrc.planted_graph(n_rows, n_features=n_columns)
    table = pd.DataFrame(graph.features.round(3)).add_prefix("x").copy()
    with tempfile.TemporaryDirectory() as folder:
        edges = Path(folder) / "edges.csv"
        nodes = Path(folder) / "nodes.csv"
        pd.DataFrame(graph.edges, columns=["source", "target"]).to_csv(edges, index=False)
        table.assign(kind=graph.labels).to_csv(nodes, index_label="id")
        return {
            "plain": seconds(lambda: (pd.read_csv(edges), pd.read_csv(nodes)), runs=n_runs),
            "ours": seconds(wgsrc.read_graph, edges, nodes, label="kind", runs=n_runs),
        }


def time_the_network():
    graph = wgsrc.load(network_graph)
    split = wgsrc.paper_split(graph)
    inputs = dense(graph.features), graph.adjacency, graph.codes
    parts = split.train.copy(), split.val.copy()
    network = GNN("graphsage", n_threads=allowed_threads())
    return {
        "plain": seconds(yardstick.train_gnn, "graphsage", *inputs, *parts),
        "ours": seconds(fit_and_predict, network, graph, split),
    }


def time_the_projection():
    molecules = projection.load(graph_set)
    n_features = molecules.dense(0)[0].shape[1]
    matrix = np.random.default_rng(0).normal(0, 7**-0.5, (n_features, 7))
    training = []
    for index in molecules.split(0)[0]:
        features, laplacian = molecules.dense(index)
        training.append((features @ matrix, laplacian, int(molecules.codes[index])))
    options = {"arm": "residual", "dim": 7, "epochs": 3, "n_jobs": 1}
    projection.run(molecules, seeds=[0], **options)  # compiles
    with threadpool_limits(1):
        return {
            "plain": seconds(yardstick.train_hodge_residual, training, epochs=3),
            "ours": seconds(projection.run, molecules, seeds=[1], runs=n_runs, **options),
        }


others = {
    "Read a wide file": time_the_reader(),
    "Train a network": time_the_network(),
    "One projection run": time_the_projection(),
}
others = pd.DataFrame(others).T.rename_axis("Job")
others["ratio"] = others["plain"] / others["ours"]
plots.table(
    others,
    "Three jobs against their plain versions. Under 1, ours is the slower.",
    {"plain": "Plain (s)", "ours": "Ours (s)", "ratio": "Times faster"},
    {"ratio": ".1f"},
)

# %% [markdown]
# ## On more cores, or a cluster
#
# One fit uses as many threads as NumPy's linear algebra may, which `OMP_NUM_THREADS` limits.
# Repeated splits, folds, rewired graphs and seeds are independent jobs, and run through joblib:
# `n_jobs` sets the number of workers. So Dask can take them too, with identical results. Install the
# `dask` extra, and the same environment on every worker.
#
# ```python
# import joblib
# from dask.distributed import Client
#
# import wgsrc
# from wgsrc.studies.repeats import run_repeats
#
# graph = wgsrc.load("chameleon")
# client = Client(n_workers=2, threads_per_worker=1)  # or your scheduler's address
# client.amm.stop()  # or Dask drops the workers' copies of the graph between tasks
# with joblib.parallel_config("dask", scatter=[graph]):
#     runs = run_repeats(graph, {"WG-SRC": wgsrc.WGSRC()})
# ```
#
# `scatter` sends the graph to each worker once. In a script, put all this under
# `if __name__ == "__main__":`.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

settings = (list(paper_graphs), len(diagnosed_graphs), wide_graph, network_graph, graph_set)
is_default = settings == (wgsrc.PAPER_GRAPHS, 5, "coauthor-physics", "cora", "NCI1")
if is_default and list(sizes) == [10_000, 100_000, 1_000_000]:
    # Times differ between computers, so these bounds are wide.
    assert n_same == example.n_nodes
    assert (search["ratio"] > 100).all()
    per_node = search["ours"] / search["nodes"]
    assert per_node["chameleon"] > per_node["amazon-computers"]
    assert (published.TABLE_7["ratio"] > 1).all() and (models["ratio"] < 1).any()
    assert others.loc["Train a network", "ratio"] > 1

    last_step = growth["seconds"] / growth["seconds"].shift()
    million = growth.loc[("diagnose", sizes[-1])]
    n_wide_nodes, n_wide_features = wgsrc.load(wide_graph).features.shape
    numbers = {
        "cores": computer["cores"],
        "fit-most": np.ceil(10 * search["ours"].max()) / 10,
        "plain-least": search["ratio"].min(),
        "plain-most": search["ratio"].max(),
        "chameleon-train": len(wgsrc.paper_split(graphs["chameleon"]).train),
        "computers-train": len(wgsrc.paper_split(graphs["amazon-computers"]).train),
        "n-quicker": (models["ratio"] < 1).sum(),
        "gnn-least": 1 / models["ratio"].max(),
        "gnn-most": 1 / models["ratio"].min(),
        "diagnose-least": diagnoses["seconds"].min(),
        "diagnose-most": diagnoses["seconds"].max(),
        "diagnose-nodes": diagnoses["nodes"].max(),
        "million-seconds": million["seconds"],
        "million-gb": million["peak GB"],
        "growth-diagnose": last_step["diagnose", sizes[-1]],
        "growth-wgsrc": last_step["WG-SRC", sizes[-1]],
        "base-nodes": base_nodes,
        "growth-shape": by_shape["seconds"].max() / by_shape["seconds"].iloc[0],
        "wide-nodes": n_wide_nodes,
        "wide-features": n_wide_features,
        "wide-dense-gb": 8 * n_wide_nodes * n_wide_features / 1e9,
        "wide-cpu-seconds": wide["CPU seconds"],
        "wide-gb": wide["peak GB"],
        "csv-rows": table_shape[0],
        "csv-columns": table_shape[1],
    }
    for key, value in numbers.items():
        glue(f"profile-{key}", float(value), display=False)
    claim = {
        "claim": "WG-SRC takes longer than the network (Table 7)",
        "evidence": "profile-table-7",
        "published": published.TABLE_7["ratio"].tolist(),
        "ours": models["ratio"].round(2).tolist(),
        "unit": "times the network's time",
        "holds": bool((models["ratio"] > 1).all()),
        "rule": "Every ratio is above 1. Times describe an implementation, not the method",
    }
    glue("computational_profile-claims", json.dumps([claim]), display=False)
    glue("computational_profile-checked", True, display=False)

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: false
#     small: {}
# ---

# %% [markdown]
# # What does your graph need?
#
# Do a graph's edges help to predict its nodes' labels, and how? This book answers with classifiers
# whose every step can be inspected. It replicates two studies and turns the first into a tool for your
# own data: **{term}`WG-SRC`**, a node classifier made of linear algebra {cite:p}`xiong2026`, and
# **{term}`H005`**, a test of random feature projections on molecules {cite:p}`topogeoml2026`.
#
# **[Read it](method.ipynb)** · **[Try it on your graph](diagnose.ipynb)** · **[Install it](install)** ·
# **[Re-execute it](../book/reexecuting.md)**
#
# - **WG-SRC's accuracies reproduce exactly. Those of its baselines do not.** The baselines are untuned
#   neural networks, whose training is random. WG-SRC is [about as accurate](predictive_validity) as they are.
# - **An interpretable model can match tuned networks.** [Ours](stronger) averages
#   {glue:text}`stronger.ipynb::stronger-field:.2f`% on nine standard graphs, against their published
#   {glue:text}`stronger.ipynb::stronger-published:.2f`%. We designed it with those graphs in view.
# - **A graph's "fingerprint" can mislead.** It says which signals WG-SRC used, but random edges often give
#   [much the same one](trust).
# - **A good network can be picked before training.** [Our advice](field_guide) loses
#   {glue:text}`field_guide.ipynb::guide-regret-nested:.1f` percentage points on average against the best
#   of four networks: an {term}`MLP`, {term}`GCN`, {term}`GraphSAGE` and {term}`LINKX`. Always picking
#   GraphSAGE loses {glue:text}`field_guide.ipynb::guide-regret-graphsage:.1f`.
# - **The number of features does not decide whether edges help,** as [H005](h005) found. But
#   its most striking result, a network at chance accuracy, is mostly a failure of training.
#
# <figure style="margin: 0 auto 1rem">
#
# ```{glue:any} trust-shares-figure
# :doc: trust.ipynb
# ```
#
# <figcaption>Six fingerprints, in percent: how much WG-SRC uses a node's own features (raw), its neighbours' average (low-pass) and their difference (high-pass). Only the two Amazon graphs change much when their edges are shuffled.</figcaption>
# </figure>
#
# (install)=
# ## Install
#
# The package is not on PyPI. Download its <a href="../dist/{{wheel}}">wheel</a>, and install that with
# Python 3.14 or later:
#
# ```bash
# pip install {{wheel}}
# ```
#
# To train the book's neural networks too, install `"{{wheel}}[studies]"`, which adds PyTorch. The
# <a href="../dist/{{sdist}}">source archive</a> holds the package, this book and the tests.
#
# ## Try it in five lines
#
# This graph is {term}`generated <generated graph>`, so nothing is downloaded. For your own files, see
# [From tables to predictions](tables).

# %% tags=["parameters", "remove-cell"]
# The front page has none.

# %%
import wgsrc

graph = wgsrc.load("generated-homophilous")
report = wgsrc.diagnose(graph)
print("Do the edges help?", report.graph_helps)
print("By how much?", report.graph_effect)

# %% [markdown]
# This graph's edges mostly join nodes of one class, so knowing a node's neighbours helps to label it. The
# gain is in percentage points of {term}`balanced accuracy`, on held-out nodes.
#
# If you have trained a network already, [probe it](probing) to see what it uses. The
# [scorecard](../book/scorecard) has a verdict on every published table and figure, and the
# [glossary](../book/glossary) explains the terms.

# %% tags=["remove-cell"]
from myst_nb import glue

assert report.graph_helps == "yes"
glue("index-checked", True, display=False)

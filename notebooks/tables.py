# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     small: null
# ---

# %% [markdown]
# # From tables to predictions
#
# **How do I get from two raw tables to predictions that I can use?** Read the tables as a graph, check that
# its edges help, fit a model, save it, and apply it to new nodes. This chapter takes each step on real data, in cells
# that you can copy. It needs [the package](install), and no PyTorch.
#
# - **For films, both types of edge help to predict the genre.** A film's director adds
#   {glue:text}`tables-director-gain:.1f` {term}`points <point>` of {term}`balanced accuracy`, and its actors add
#   {glue:text}`tables-actor-gain:.1f`.
# - **For US counties, borders help to predict the vote.** On counties that a saved model has never seen, R² is
#   {glue:text}`tables-r2-graph:.2f` with the borders and {glue:text}`tables-r2-features:.2f` without.

# %% tags=["hide-input"] mystnb={"code_prompt_show": "Show the imports", "code_prompt_hide": "Hide the imports"}
import joblib
import pandas as pd
from sklearn.metrics import r2_score

import wgsrc
from wgsrc import plots

plots.use_style()

# %% tags=["parameters"]
target = "election"  # the counties' column to predict; try "income" or "unemployment"
new_fraction = 0.2  # the share of counties that arrive after the fit
model_path = "county_model.joblib"
seed = 0

# %% [markdown]
# ## Read the tables
#
# `load_tables` downloads a [data set](data) and returns two DataFrames: one with a row for each edge, and one
# with a row for each node. In IMDb's, the nodes are films, actors and directors.

# %%
film_edges, film_nodes = wgsrc.datasets.load_tables("imdb")
caption = "Two edges of each type, from a person's id to a film's."
plots.table(film_edges.groupby("relation").head(2).astype(str), caption)

# %%
node_counts = film_nodes.groupby("node_type")["genre"].agg(["size", "count"])
headings = {"node_type": "node_type", "size": "Nodes", "count": "With a genre"}
plots.table(node_counts, "The node table. Only some films have a label.", headings)

# %% [markdown]
# The label is `genre`, coded 0, 1 or 2. Each node also has a vector of `plot_keywords`. `read_graph` needs only
# the label's name, and its notes say how it read the rest. It takes file paths in the same way.

# %%
film_graph = wgsrc.read_graph(film_edges, film_nodes, label="genre")
print(film_graph, *film_graph.notes, sep="\n")

# %% [markdown]
# Read the notes before you go on. Here the ids, the endpoints and the edge types were all found. If one were wrong,
# you would name it with `id=`, `source=` and `target=`, or `edge_type=`.
#
# ## A verdict for each edge type
#
# A graph with several types of node or edge is *heterogeneous*. [`diagnose`](diagnose) cross-validates a model with
# and without the edges, and then with each edge type alone.

# %%
film_report = wgsrc.diagnose(film_graph, seed=seed)
print("Do the edges help?", film_report.graph_helps)
print("Together they add", film_report.graph_effect)

# %%
effects = film_report.edge_type_effects
caption = (
    "Each type's gain over the features alone, with its 95% interval (points of balanced accuracy)."
)
plots.table(effects.assign(helps=effects["low"] > 0), caption, {"edge_type": "Edge type"}, "+.1f")

# %% [markdown]
# Both intervals lie above zero, so each type helps on its own. The two gains add up to more than the joint gain,
# since the types carry some of the same information. The intervals overlap, so do not rank the types by them.
#
# ## A numeric target
#
# The second data set has a row for each US county, and an edge where two counties share a border
# {cite:p}`jia2020`. Its `election` column is the Republican share of the two-party vote in 2012, minus the
# Democratic share.

# %%
borders, counties = wgsrc.datasets.load_tables("counties")
counties = counties.set_index("id")
plots.table(counties.head(3).T, "The first three counties, by FIPS code (transposed).")

# %% [markdown]
# `task="regression"` says that the label is a quantity. The score is then R², the share of the label's variance
# that the predictions explain, and the report gives it in percent.

# %%
county_graph = wgsrc.read_graph(borders, counties, label=target, task="regression")
county_report = wgsrc.diagnose(county_graph, seed=seed)
print(f"R² without the borders: {county_report.score_without_graph:.1f}%")
print(f"R² with the borders: {county_report.score_with_graph:.1f}%")
print("Do the edges help?", county_report.graph_helps)

# %% [markdown]
# A county's neighbours say much about its vote that its own columns do not. So a model with edges is worth fitting.
#
# ## Fit and save a model
#
# So far, every node to predict was in the graph during the fit, which is the *{term}`transductive`* setting. In the
# *inductive* setting, nodes arrive after the fit. To try that, remove some counties, and all their borders.

# %%
new_counties = counties.dropna(subset=target).sample(frac=new_fraction, random_state=seed)
train_counties = counties.drop(new_counties.index)
train_borders = borders[borders.isin(train_counties.index).all(axis=1)]

train_graph = wgsrc.read_graph(train_borders, train_counties, label=target, task="regression")
model = wgsrc.ExtendedWGSRCRegressor().fit(train_graph)
joblib.dump(model, model_path)

# %% [markdown]
# Without a split, `fit` learns from every label. For classes, use `wgsrc.ExtendedWGSRC` in the same way. The file
# is a [pickle](pickles) that holds the training graph too, so protect it as you would the data, and load only
# files that you trust.
#
# ## Predict new nodes
#
# Later, the new counties arrive with their columns and borders, but no label. Append them to the node table, so that
# the model can read their neighbours' labels. `encoder=` imputes and scales the columns as in training.

# %%
model = joblib.load(model_path)
all_counties = pd.concat([train_counties, new_counties.drop(columns=target)])
grown_graph = wgsrc.read_graph(
    borders, all_counties, label=target, task="regression", encoder=model.encoder_
)
predicted = model.predict(graph=grown_graph, ids=new_counties.index)

# %% [markdown]
# Nothing was refitted. We kept the new counties' labels, so we can score these predictions, beside those of the same
# model without edges.

# %%
features_model = wgsrc.ExtendedWGSRCRegressor(signals=["features"]).fit(train_graph)
results = pd.DataFrame({"actual": new_counties[target], "with borders": predicted})
results["without"] = features_model.predict(graph=grown_graph, ids=new_counties.index)

r2 = results.drop(columns="actual").apply(lambda column: r2_score(results["actual"], column))
plots.table(r2.rename("R²"), f"Scores on the {len(results)} new counties.")

# %% [markdown]
# The scores are close to the diagnosis's, as they should be: these counties were drawn at random, like its
# folds, so most have labelled neighbours. A whole new state would have few, and may gain less. To measure that
# case, pass `read_graph` a column of states as `group=`.
#
# ## Explain one prediction
#
# Take the new county whose prediction the borders changed most. `explain` splits a prediction into additive
# *contributions*, with a row for each {term}`signal`, column and neighbour.

# %%
county = (results["with borders"] - results["without"]).abs().idxmax()
explanation = model.explain(graph=grown_graph, ids=county)
print(f"County {county}:", results.loc[county].round(2).to_dict())
print(f"The contributions add up to {explanation['contribution'].sum():.2f}.")

# %% mystnb={"figure": {"caption": "One county's prediction, split by signal, in the label's own unit. The baseline is the part that every county gets.", "name": "tables-explanation"}, "image": {"alt": "A bar chart of the largest contributions to one county's prediction. Signals that come from other counties outweigh the county's own features."}}
by_signal = explanation.groupby("signal", as_index=False)["contribution"].sum()
ax = plots.explanation(by_signal, top=6)
# %% [markdown]
# Signals from other counties outweigh this county's own features. "Labels spread" diffuses nearby counties' votes
# along the borders, and "residuals spread" does the same with the errors that the features make there. Group by
# `"neighbour"` to see which counties matter, or by `"column"` for the columns. Contributions describe the model's
# arithmetic, and not what causes a vote.
#
# [Input formats](../book/inputs) covers text, dates and other kinds of table.
# [A stronger white box](stronger) explains the model, and compares it with gradient boosting.

# %% tags=["remove-cell"]
if (target, new_fraction, seed) == ("election", 0.2, 0):
    from myst_nb import glue

    assert film_report.graph_helps == county_report.graph_helps == "yes"
    assert set(effects.index) == {"ACTED_IN", "DIRECTED_IN"} and (effects["low"] > 0).all()
    assert effects["gain"].sum() > film_report.graph_effect.gain
    assert effects["low"].max() < effects["high"].min()
    assert county_report.graph_effect.low > 15
    assert r2["with borders"] > r2["without"] + 0.15
    assert abs(100 * r2["with borders"] - county_report.score_with_graph) < 7
    assert abs(100 * r2["without"] - county_report.score_without_graph) < 7
    assert abs(explanation["contribution"].sum() - results.loc[county, "with borders"]) < 1e-4
    contributions = by_signal.set_index("signal")["contribution"]
    assert {"labels spread", "residuals spread"} <= set(contributions.abs().nlargest(6).index)
    from_others = explanation.loc[explanation["neighbour"].notna(), "contribution"].sum()
    assert abs(from_others) > abs(contributions["own features"])

    numbers = {
        "director-gain": effects.loc["DIRECTED_IN", "gain"],
        "actor-gain": effects.loc["ACTED_IN", "gain"],
        "r2-graph": r2["with borders"],
        "r2-features": r2["without"],
    }
    for key, value in numbers.items():
        glue(f"tables-{key}", float(value), display=False)
    glue("tables-checked", True, display=False)

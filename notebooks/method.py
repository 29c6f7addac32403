# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     small: {real_graph: generated-heterophilous, seed: 1}
# ---

# %% [markdown]
# # Method
#
# **How can a model classify the nodes of a graph, and still show what it relied on?** {term}`WG-SRC`
# {cite:p}`xiong2026` averages the features over neighbours, selects the columns that best separate the
# classes, and passes them to PCA and ridge regression. Every column has a name, so every prediction can
# be traced to its inputs.
#
# The paper never spells out the acronym. It describes the model as a *white-box signal-subspace probe*: a
# {term}`white box` that is built from graph signals, class subspaces and a ridge classifier. This chapter
# follows one node through those parts, with the paper's symbols and equation numbers.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.linear_model import Ridge

import wgsrc
from wgsrc import plots
from wgsrc.method.blocks import BLOCKS, whole_dictionary
from wgsrc.method.fisher import scatter_ratio, select_coordinates
from wgsrc.method.fusion import fuse, scaled
from wgsrc.method.operators import row_operator
from wgsrc.method.ridge import ridge_scores
from wgsrc.method.subspaces import Subspace
from wgsrc.plots.style import BLUE, GREY, INK, ORANGE, WIDTH, legend_above

plots.use_style()

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The five steps of WG-SRC (after Figure 1 of the paper). Steps 3 and 4 score the classes independently.", "name": "method-pipeline"}, "image": {"alt": "A downward flow. The graph gives nine signals, whose best columns are selected. These go both to class-wise PCA and to ridge regression, and the two scores are fused into a prediction."}}
steps = [
    (0, "Features, edges and some labels"),
    (1, "1. Compute nine signals"),
    (2, "2. Select columns by Fisher score"),
    (3, "3. Fit a PCA subspace\nto each class"),
    (3, "4. Fit a ridge\nregression"),
    (4, "5. Fuse the two scores, and predict"),
]
_, ax = plt.subplots(figsize=(WIDTH, 3.4))
plots.workflow(pd.DataFrame(steps, columns=["stage", "text"]), ax, vertical=True)
plt.show()

# %% [markdown]
# The model has five {term}`hyperparameters <hyperparameter>`, each explained at its step. We fix them at
# values small enough to draw.

# %% tags=["parameters"]
n_coordinates = 2  # K, step 2
max_dim = 1  # r_max, step 3
energy = 0.8  # η, step 3
alphas = [0.1, 1.0]  # the values of α, step 4
weight = 0.5  # w, step 5

real_graph = "wisconsin"  # a catalogue name, a path or a wgsrc.Graph
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
seed = 0  # for the real graph's split

# %% [markdown]
# ## The task: transductive node classification
#
# The task is {term}`transductive`: the model reads every node's features and edges, and only the labels
# of the nodes to predict are hidden. In our made-up example, the nodes are twelve linked web pages about
# art or biology. A page's features are its counts of three words.

# %%
words = ["paint", "cell", "study"]
art = [[3, 2, 0], [3, 0, 0], [3, 0, 2], [2, 0, 3], [4, 1, 2], [1, 3, 2]]
biology = [[1, 0, 0], [0, 5, 0], [0, 5, 4], [1, 3, 2], [2, 5, 2], [3, 1, 0]]
counts = np.array(art + biology)
topics = ["art"] * 6 + ["biology"] * 6

edges = [(0, 1), (0, 2), (0, 5), (1, 2), (1, 3), (2, 4), (2, 5), (3, 4)]
edges += [(6, 7), (6, 8), (6, 11), (7, 8), (7, 9), (8, 10), (8, 11), (9, 10)]
edges += [(3, 9), (4, 10)]

graph = wgsrc.Graph(counts, edges, topics, feature_names=words)
split = wgsrc.Split(train=[0, 1, 2, 3, 6, 7, 8, 9], val=[4, 10], test=[5, 11])
page = 5

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Each box gives a page's number, and its counts of paint, cell and study. Filled boxes are the training pages. We follow page 5.", "name": "method-graph"}, "image": {"alt": "Six art pages above six biology pages. Most links stay within a topic, and two cross between them. Page 5, at the upper left, links to pages 0 and 2."}}
art_positions = np.array([(1, 3), (2, 3), (1, 1), (3, 1), (2, 1), (0, 2)])
positions = np.vstack([art_positions, art_positions * [1, -1]])

_, ax = plt.subplots(figsize=(WIDTH, 4))
ax.plot(*positions[graph.edges].T, color=GREY)
for node, position in enumerate(positions):
    is_art = topics[node] == "art"
    fill_colour = "#CCE3F0" if is_art else "#FAECCC"
    box_style = {
        "boxstyle": "round,pad=0.4",
        "edgecolor": BLUE if is_art else ORANGE,
        "facecolor": fill_colour if node in split.train else "white",
        "linewidth": 3.5 if node == page else 1.2,
    }
    label = f"page {node}\n" + ", ".join(counts[node].astype(str))
    ax.text(*position, label, ha="center", va="center", bbox=box_style)
ax.text(3, 3, "Art", color=BLUE, ha="center", va="center", weight="bold")
ax.text(3, -3, "Biology", color="#8A5F00", ha="center", va="center", weight="bold")
ax.set(xlim=(-0.5, 3.5), ylim=(-3.7, 3.7))
ax.set_axis_off()
plt.show()

# %% [markdown]
# Page 5 is a test node of this {term}`split`, and a hard one. It is about art, yet it has exactly the
# counts of page 9, which is about biology. Only the edges can tell the two apart.
#
# ## Step 1: low-pass and high-pass signals
#
# Let $X$ be the feature matrix, $A$ the adjacency matrix, and $D$ the diagonal matrix of
# {term}`degrees <degree>`. Multiplying by the row {term}`normalised adjacency` $P_\text{row} = D^{-1}A$
# replaces each node's row by the mean of its neighbours' rows.

# %%
x = graph.features
neighbour_means = row_operator(graph.adjacency) @ x

page_signals = {
    "Raw: its own words": x[page],
    "Low-pass: its neighbours' mean": neighbour_means[page],
    "High-pass: the difference": x[page] - neighbour_means[page],
}
plots.table(pd.DataFrame(page_signals, index=words).T, "Three signals at page 5, in word counts.")

# %% [markdown]
# The page itself mostly says "cell", and its neighbours mostly say "paint". Each such matrix is a
# {term}`signal` (the paper says *block*), of one of three families. The {term}`raw` signal ignores the
# edges. A {term}`low-pass` signal keeps what nearby nodes share, and a {term}`high-pass` signal keeps how
# a node differs from them.
#
# Multiplying again reaches two and three {term}`hops <hop>` away. The symmetric normalised adjacency
# $P_\text{sym} = D^{-1/2}AD^{-1/2}$ gives less weight to neighbours of high degree. One raw, five
# low-pass and three high-pass signals form the {term}`dictionary`:
#
# \begin{equation*}
# \begin{aligned}
# F^{(0)} = [\,&X,\ P_\text{row}X,\ P_\text{row}^2X,\ P_\text{row}^3X, \\
# &X - P_\text{row}X,\ P_\text{row}X - P_\text{row}^2X, \\
# &P_\text{sym}X,\ P_\text{sym}^2X,\ X - P_\text{sym}X\,].
# \end{aligned} \tag{1}
# \end{equation*}
#
# The package's names for them abbreviate $P_\text{row}$ to `R` and $P_\text{sym}$ to `S`, so `R2X` is
# $P_\text{row}^2X$. Within each signal, each row is scaled to unit length. Edges count as undirected and
# unweighted, and self-loops are dropped. An isolated node's low-pass signals are zero.

# %%
dictionary = whole_dictionary(graph)
columns = pd.MultiIndex.from_product([list(BLOCKS), words], names=["Signal", "Word"])

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The dictionary, transposed: nine signals of three words each, for twelve pages.", "name": "method-dictionary"}, "image": {"alt": "A heat map. In the five low-pass signals, paint is high for pages 0 to 5 and cell is high for pages 6 to 11. The raw signal and the three differences look patchy."}}
column_names = [f"{signal}: {word}" for signal, word in columns]
_, ax = plt.subplots(figsize=(WIDTH, 6))
colour_bar = {"label": "Value, after scaling to unit length", "shrink": 0.6}
sns.heatmap(
    dictionary.T, cmap="PuOr", vmin=-1, vmax=1, yticklabels=column_names, cbar_kws=colour_bar
)
ax.hlines(range(3, 27, 3), 0, 12, color="white", linewidth=4)
ax.axvline(6, color=INK)
ax.set(xlabel="Page (art on the left, biology on the right)", ylabel="Signal and word")
plt.show()

# %% [markdown]
# "RX: paint" is dark for the art pages and paler for the biology pages, while "X: paint" is patchy.
# Averaging has cancelled the noise of single pages.
#
# ## Step 2: feature selection by Fisher score
#
# The {term}`Fisher score` of column $j$ is its between-class scatter over its within-class scatter:
#
# $$
# q_j = \frac{\sum_c n_c \, (\mu_{c,j} - \mu_j)^2}
#            {\sum_c \sum_{i \in T: y_i = c} (F^{(0)}_{ij} - \mu_{c,j})^2 + \epsilon}. \tag{3}
# $$
#
# The training nodes $T$ have mean $\mu_j$, the $n_c$ of them in class $c$ have mean $\mu_{c,j}$, and
# $\epsilon = 10^{-12}$. The $K$ columns that score highest form the set $S$, as in scikit-learn's
# `SelectKBest(f_classif)`. Ties go to the earlier column. All later steps use only
#
# $$
# F = F^{(0)}_{[:,S]}. \tag{2}
# $$

# %%
train = split.train
rows_by_class = [train[graph.labels[train] == topic] for topic in graph.classes]

fisher = scatter_ratio([dictionary[rows] for rows in rows_by_class])
selected = select_coordinates(fisher, n_coordinates)
f = dictionary[:, selected]

fisher_table = pd.Series(fisher, columns).unstack(sort=False)
caption = "The Fisher score of each column. The selected columns are marked."
plots.table(fisher_table, caption, formats=".1f", mark=list(columns[selected]))

# %% [markdown]
# The neighbours' use of "paint" and of "cell" scores highest, and the raw counts of the same words far
# lower. With two columns left, each page is a point in a plane.
#
# ## Step 3: a PCA subspace for each class
#
# The model scores the classes in two ways, called {term}`branches <branch>`. The first runs {term}`PCA` on
# each class's training rows. That gives the class a {term}`subspace`, with centre $\mu_c$ and principal
# components $B_c$. Its *rank* is the fewest components that explain a fraction $\eta$ of the class's
# variance, and at most $r_{\max}$. A node's score is its *residual*, the squared distance from its row
# $f_i$ to the subspace, so lower is better:
#
# $$
# R^\text{pca}_{ic} = \lVert (I - B_c B_c^\top)(f_i - \mu_c) \rVert_2^2. \tag{4}
# $$

# %%
subspaces = []
for rows in rows_by_class:
    subspace = Subspace.from_rows(f[rows], max_dim)
    rank = subspace.rank(max_dim, energy)
    subspaces.append(subspace.truncated(rank))

pca_scores = np.column_stack([subspace.residuals(f) for subspace in subspaces])


# %% tags=["hide-input"] mystnb={"figure": {"caption": "The pages in the two selected columns. Each solid line is a class's subspace, fitted to its four training pages (filled marks). The dotted lines are page 5's distances from them.", "name": "method-subspaces"}, "image": {"alt": "Art pages cluster at the lower right and biology pages at the upper left, each around a line. Page 5 lies close to the art line and far from the biology line."}}
def plot_pages():
    """Scatter the pages over the first two selected columns, and return the axes."""
    _, ax = plt.subplots(figsize=(4.6, 4.2))
    styles = zip(graph.classes, rows_by_class, [BLUE, ORANGE], "os", strict=True)
    for topic, train_rows, colour, marker in styles:
        points = f[graph.labels == topic, :2]
        ax.plot(*points.T, marker, color=colour, markerfacecolor="white", zorder=3)
        ax.plot(*f[train_rows, :2].T, marker, color=colour, label=topic, zorder=3)
    ax.annotate("page 5", f[page, :2], xytext=(7, -3), textcoords="offset points")
    ax.set(xlabel=column_names[selected[0]], ylabel=column_names[selected[1]], aspect="equal")
    ax.set(xlim=(0, 1.1), ylim=(0, 1.1))
    legend_above(ax)
    return ax


ax = plot_pages()
for subspace, colour in zip(subspaces, [BLUE, ORANGE], strict=True):
    centre = subspace.mean
    for component in subspace.basis.T:
        ax.axline(centre[:2], (centre + component)[:2], color=colour, linewidth=1.2)
    projection = centre + subspace.basis @ subspace.basis.T @ (f[page] - centre)
    segment = np.array([f[page, :2], projection[:2]])
    ax.plot(*segment.T, ":", color=INK)
plt.show()

# %% [markdown]
# Page 5 now sits among the art pages, because its position comes from its neighbours' words. Its
# residual is {glue:text}`method-to-art:.3f` for art and {glue:text}`method-to-biology:.3f` for biology.
#
# ## Step 4: ridge regression
#
# The second branch is a {term}`ridge` regression, with penalty $\alpha$ and no intercept. It predicts the
# one-hot training labels $Y$ from the training rows $F_\text{tr}$:
#
# $$
# Z_\alpha = F F_\text{tr}^\top (F_\text{tr} F_\text{tr}^\top + \alpha I)^{-1} Y. \tag{5}
# $$
#
# The model fits one for each penalty in a set $\mathcal A$. It divides each by its standard deviation on
# the training nodes, as the function `scaled` does, and averages them. The minus sign makes lower better:
#
# $$
# \sigma_\alpha = \operatorname{std} \{ (Z_\alpha)_{ic} : i \in T,\ \text{all } c \}, \tag{6}
# $$
#
# $$
# R^\text{ridge}_{ic} = -\frac{1}{|\mathcal A|} \sum_{\alpha \in \mathcal A}
# \frac{(Z_\alpha)_{ic}}{\sigma_\alpha + \epsilon}. \tag{7}
# $$

# %%
one_hot = graph.labels[train, None] == graph.classes
z_by_alpha = [ridge_scores(f, train, one_hot, alpha) for alpha in alphas]
mean_ridge_scores = -np.mean([scaled(z, train) for z in z_by_alpha], axis=0)

sklearn_ridge = Ridge(alphas[0], fit_intercept=False).fit(f[train], one_hot)
assert np.allclose(z_by_alpha[0], sklearn_ridge.predict(f))

# %% tags=["hide-input"] mystnb={"figure": {"caption": "The same pages, with the ridge branch's decision boundary.", "name": "method-ridge"}, "image": {"alt": "A dashed diagonal line through the origin. All art pages, including page 5, lie below it, and all biology pages above."}}
ax = plot_pages()
if n_coordinates == 2:
    # The difference between the two classes' scores is linear in `f`, and zero on the boundary.
    score_differences = mean_ridge_scores[:, 0] - mean_ridge_scores[:, 1]
    normal = np.linalg.lstsq(f, score_differences)[0]
    ax.axline((0, 0), (normal[1], -normal[0]), color=INK, linestyle="--", linewidth=1.2)
plt.show()

# %% [markdown]
# Page 5 is on the art side, so the branches agree. They need not: a subspace is fitted to one class alone,
# and the boundary to all classes together.
#
# ## Step 5: score fusion
#
# {term}`Fusion <fusion>` divides each branch by its own standard deviation, taken as in Eq. 6, and gives
# the PCA branch a weight $w$. The class with the lowest fused score is the prediction:
#
# $$
# \widetilde R^\text{pca}_{ic} = R^\text{pca}_{ic} \,/\, (\sigma_\text{pca} + \epsilon), \tag{8}
# $$
#
# $$
# \widetilde R^\text{ridge}_{ic} = R^\text{ridge}_{ic} \,/\, (\sigma_\text{ridge} + \epsilon), \tag{9}
# $$
#
# \begin{equation*}
# \begin{aligned}
# S_{ic} &= w \, \widetilde R^\text{pca}_{ic} + (1 - w) \, \widetilde R^\text{ridge}_{ic}, \\
# \hat y_i &= \arg\min_c S_{ic}.
# \end{aligned} \tag{10}
# \end{equation*}

# %%
scaled_pca = scaled(pca_scores, train)
scaled_ridge = scaled(mean_ridge_scores, train)
fused = fuse(scaled_pca, scaled_ridge, weight)

page_scores = pd.DataFrame(
    [scaled_pca[page], scaled_ridge[page], fused[page]],
    index=["PCA branch", "Ridge branch", "Fused"],
    columns=graph.classes,
)
caption = "Page 5's scaled scores. The lower of each pair is marked."
plots.table(page_scores, caption, mark=list(page_scores.idxmin(axis=1).items()))

# %% [markdown]
# The prediction is "art", which is correct. Each step had a {term}`closed form`, and nothing was random.
#
# ## The five steps in one call
#
# `wgsrc.WGSRC` takes a list of candidates for each hyperparameter, like scikit-learn's `GridSearchCV`.
# Given only our values, it returns our scores, negated so that higher is better. A second model, with only
# the raw signal, shows whether the edges made the difference.

# %%
grid = {
    "n_coordinates": [n_coordinates],
    "max_dim": [max_dim],
    "energy": [energy],
    "alphas": [alphas],
    "weight": [weight],
}
model = wgsrc.WGSRC(grid).fit(graph, split)
assert np.allclose(model.decision_function(), -fused)

raw_model = wgsrc.WGSRC(grid, blocks=["X"]).fit(graph, split)
predictions = pd.DataFrame(index=pd.Index(split.test, name="Page"))
predictions["Label"] = graph.labels[split.test]
predictions["Nine signals"] = model.predict("test")
predictions["Raw only"] = raw_model.predict("test")
plots.table(predictions, "The two test pages' labels, and two models' predictions.")

# %% [markdown]
# Without the edges both predictions are wrong, as we built the example to show. The full model can also say
# why it is right. Both branches are sums over columns, so the predicted class's {term}`margin` over the
# runner-up splits exactly among them.

# %%
explanation = model.explain(rows=page)[["block", "feature", "contribution"]]
headings = {"block": "Signal", "feature": "Word", "contribution": "Contribution to the margin"}
plots.table(explanation, "Why page 5 is predicted to be about art.", headings, "+.2f")

# %% [markdown]
# The contributions add up to {glue:text}`method-margin:.2f`, the difference between the two fused scores.
#
# ## Hyperparameter search on a real graph
#
# On real data the model tries every hyperparameter combination in a {term}`grid`, and keeps the most
# accurate on the validation nodes, with no refit. A tie goes to the first, with $K$ changing slowest and
# $w$ fastest. The paper states one grid, and its authors' code also uses a smaller one.
#
# ```{table} The paper grid has 1,008 combinations, and the reduced grid 48.
# | Hyperparameter | Paper grid | Reduced grid |
# |---|---|---|
# | $K$, `n_coordinates` | 4000, 5000, 6000, 8000 | 4000, 6000 |
# | $r_{\max}$, `max_dim` | 32, 48, 64, 96 | 64, 96 |
# | $\eta$, `energy` | 0.90, 0.95, 0.99 | 0.95, 0.99 |
# | $\mathcal A$, `alphas` | (0.01, 0.1, 1), (0.05, 0.5, 5), (0.1, 1, 10) | The first two sets |
# | $w$, `weight` | 0.2 to 0.8, in steps of 0.1 | 0.4, 0.5, 0.6 |
# ```
#
# Wisconsin has {glue:text}`method-nodes:,.0f` university web pages of five kinds, each described by
# {glue:text}`method-features:,.0f` words. We train on 60% of them, validate on 20%, and test on the rest.

# %%
real_graph = wgsrc.load(real_graph, **read_options)
real_split = wgsrc.stratified_split(real_graph, seed=seed)
real_model = wgsrc.WGSRC("paper").fit(real_graph, real_split)
test_labels = pd.Series(real_graph.labels[real_split.test])

print("Selected:", real_model.best_params_)
print(f"Validation accuracy: {real_model.best_score_:.1%}")
print(f"Test accuracy: {real_model.score('test'):.1%}")
print(f"Majority-class baseline: {test_labels.value_counts(normalize=True).max():.1%}")

# %% [markdown]
# Do not read much into the selected values. With only {glue:text}`method-val:.0f` validation nodes,
# {glue:text}`method-tied:.0f` combinations tie (`real_model.search_trace_` lists them all). The search
# shares its work between combinations, and [Computational profile](computational_profile) measures what
# that saves.
#
# ## From a model to a fingerprint
#
# The paper's main idea is to describe a graph by the signals that the fitted model uses. It does not average
# the contributions above. It averages Fisher-weighted magnitudes, which it calls {term}`evidence`. For node
# $i$, and the columns $S_b$ that were selected from signal $b$,
#
# $$
# E_b(i) = \frac{1}{|S_b|} \sum_{j \in S_b} |F^{(0)}_{ij}| \, q_j, \tag{11}
# $$
#
# or 0 if there are none. Evidence depends on steps 1 and 2 alone and favours no class, so its shares can
# differ widely from those of the contributions. The {term}`fingerprint` holds each family's mean share.

# %%
shares = wgsrc.fingerprint(real_model)[["raw", "low_pass", "high_pass"]]
headings = {"raw": "Raw", "low_pass": "Low-pass", "high_pass": "High-pass"}
caption = "Each signal family's mean share of the evidence on the real graph's test nodes."
plots.table(shares.rename("Share of the evidence"), caption, headings, ".0%")

# %% [markdown]
# In our example all the evidence was low-pass. On Wisconsin, where linked pages usually differ in kind, it
# is about a third. [Fingerprints](fingerprints) gives the rest of the definition.
#
# ## Related work
#
# {term}`GCN` {cite:p}`kipf2017` and {term}`GraphSAGE` {cite:p}`hamilton2017` learn what to take from
# neighbours. Averaging can hurt under {term}`heterophily`, so later models keep a node apart from its
# neighbourhood {cite:p}`zhu2020`, or read its adjacency row as a feature, as {term}`LINKX` does
# {cite:p}`lim2021`. SIGN {cite:p}`frasca2020` precomputes averaged features, as step 1 does, but trains a
# network on them. Class subspaces come from work on white-box representation learning
# {cite:p}`yu2020,chan2022`.

# %% tags=["remove-cell"]
from myst_nb import glue
from sklearn.feature_selection import f_classif

parameters = (n_coordinates, max_dim, energy, list(alphas), weight, real_graph.name, seed)
if parameters == (2, 1, 0.8, [0.1, 1.0], 0.5, "wisconsin", 0) and not read_options:
    margin = explanation["contribution"].sum()
    f_statistics, _ = f_classif(dictionary[train], graph.labels[train])
    n_tied = (real_model.search_trace_["val_accuracy"] == real_model.best_score_).sum()

    assert np.array_equal(counts[5], counts[9])
    assert list(columns[selected]) == [("RX", "paint"), ("RX", "cell")]
    assert fisher_table.loc["X"].max() < 1
    assert np.allclose(f_statistics, 6 * fisher)
    assert (page_scores.idxmin(axis=1) == "art").all()
    assert (graph.classes[mean_ridge_scores.argmin(axis=1)] == graph.labels).all()
    assert (predictions["Nine signals"] == predictions["Label"]).all()
    assert (predictions["Raw only"] != predictions["Label"]).all()
    assert np.isclose(margin, fused[page, 1] - fused[page, 0])
    assert np.isclose(wgsrc.fingerprint(model)["low_pass"], 1)
    assert len(real_graph.classes) == 5
    assert wgsrc.homophily(real_graph)["edge"] < 0.3
    assert 0.27 < shares["low_pass"] < 0.4
    assert n_tied > 1

    glued_values = {
        "to-art": pca_scores[page, 0],
        "to-biology": pca_scores[page, 1],
        "margin": margin,
        "nodes": real_graph.n_nodes,
        "features": real_graph.features.shape[1],
        "val": len(real_split.val),
        "tied": n_tied,
    }
    for key, value in glued_values.items():
        glue(f"method-{key}", float(value), display=False)
    glue("method-checked", True, display=False)

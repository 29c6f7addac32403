# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   wgsrc:
#     needs_data: true
#     needs_torch: true
#     small:
#       large: generated
#       small: generated
#       third: generated
#       n_seeds: 3
#       dims: [3]
#       sample_sizes: [50]
#       n_reruns: 2
#       node_graphs: [generated-heterophilous]
#       node_dims: [7]
#       n_repeats: 1
#       n_jobs: 1
# ---

# %% [markdown]
# # H005 projections
#
# **Does the number of features per node decide whether a graph network beats an {term}`MLP`?** No. A small graph
# network wins on the molecules of {term}`NCI1`, which has 37 features per atom, and not on those of
# {term}`MUTAG`, which has 7. The study H005 {cite:p}`topogeoml2026` swapped those two
# {term}`input dimensions <input dimension>` by {term}`random projection`, and the advantage did not swap.
#
# (h005-verdicts)=
# ## Each hypothesis and its verdict
#
# The study preregistered four hypotheses, and we reach its verdict on each.
#
# ```{table} The four hypotheses. H18 is the main one.
# | Hypothesis | Published | Ours |
# |---|---|---|
# | **H18.** On NCI1 reduced to 7 features, the graph network loses to the MLP. | Refuted | {glue:text}`h005-h18` |
# | **H19.** On MUTAG expanded to 37 features, it beats the MLP. | Refuted | {glue:text}`h005-h19` |
# | **H20.** Both happen, so input dimension is the cause. | Refuted | {glue:text}`h005-h20` |
# | **H21.** It is no more accurate on the reduced NCI1 than on the original MUTAG. | Confirmed | {glue:text}`h005-h21` |
# ```
#
# We also found two things that the study does not report.
#
# - **Its most striking number is mostly a failure of training.** On the reduced NCI1 the MLP is
#   {glue:text}`h005-mlp-median:.1%` accurate, which is the {term}`majority-class baseline`, against
#   {glue:text}`h005-residual-median:.1%` for the graph network. With a tenth of the learning rate, they reach
#   {glue:text}`h005-mlp-slow-median:.1%` and {glue:text}`h005-residual-slow-median:.1%`.
# - **Counting atoms is hard to beat.** A model that sees only a molecule's number of atoms scores
#   {glue:text}`h005-node-count-median:.1%` on NCI1, more than either network at the study's learning rate.

# %% tags=["hide-input"]
import inspect
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import Code, display
from joblib import Parallel, delayed
from scipy import stats

import wgsrc
from wgsrc import plots, projection
from wgsrc.plots.style import BLUE, GREY, INK, ORANGE, WIDTH
from wgsrc.studies.repeats import run_repeats

plots.use_style()

# %% tags=["parameters"]
large = "NCI1"  # each a name or a PyTorch Geometric data set
small = "MUTAG"
third = "PROTEINS"
n_seeds = 30
n_jobs = -1

# For the side studies:
dims = [3, 7, 37]  # input dimensions
sample_sizes = [188, 1113, 2000]  # numbers of molecules
n_reruns = 20  # of the MUTAG experiment, with other rounding errors
node_graphs = ["texas", "wisconsin", "chameleon", "amazon-photo"]  # names, paths or wgsrc.Graphs
read_options = {}  # for a path, such as {"nodes": "nodes.csv", "label": "kind"}
node_dims = [37, 7]
n_repeats = 3

# %% [markdown]
# ## The design: graph classification with projected features
#
# Elsewhere in this book each node has a label. Here each *graph* does. A molecule's nodes are atoms, with their
# chemical elements one-hot, and its edges are bonds. Its class says whether it acts against cancer cells (NCI1)
# or causes mutations (MUTAG) {cite:p}`morris2020`. The study multiplies every atom's features by one random
# matrix, and changes nothing else.

# %% tags=["hide-input"] mystnb={"figure": {"caption": "One atom's features, before and after a random projection. If input dimension is the cause, each data set should behave as the other did.", "name": "h005-design"}, "image": {"alt": "Two rows. NCI1's strip of 37 one-hot features is reduced to 7 random ones, and the graph network is hypothesised to go from winning to losing. MUTAG's strip of 7 is expanded to 37, and the graph network is hypothesised to start winning."}}
DESIGN = [
    ("NCI1", 37, 7, "wins", "H18: it loses"),
    ("MUTAG", 7, 37, "does not win", "H19: it wins"),
]


def plot_feature_vector(ax, values, title, annotation):
    normalised = values / np.abs(values).max()
    ax.pcolormesh([normalised], cmap="RdBu", vmin=-1, vmax=1, ec=GREY, lw=0.3)
    ax.set(xlim=(-0.2, 37.2), ylim=(-2.4, 1.2), title=title)
    ax.text(0, -0.4, annotation, va="top")
    ax.set_axis_off()


_, axes = plt.subplots(2, 3, width_ratios=[5, 1, 5], figsize=(WIDTH, 2.7))
for row_axes, (name, input_dim, output_dim, observation, hypothesis) in zip(
    axes, DESIGN, strict=True
):
    input_ax, arrow_ax, output_ax = row_axes
    one_hot = np.eye(input_dim)
    projected = projection.project(one_hot, output_dim)
    annotation = f"The graph network\n{observation}"
    plot_feature_vector(input_ax, one_hot[2], f"{name}, {input_dim} features", annotation)
    plot_feature_vector(output_ax, projected[2], f"Projected to {output_dim}", hypothesis)
    arrow_ax.annotate("", (1, 0.8), (0, 0.8), arrowprops={"arrowstyle": "-|>", "color": INK})
    arrow_ax.set_axis_off()
plt.show()

# %% [markdown]
# (h005-networks)=
# Both models, or {term}`arms <arm>`, embed each atom in 32 hidden units, apply one more layer, and classify the
# molecule after {term}`sum pooling`. With 7 features each has {glue:text}`h005-n-parameters:,.0f` parameters.
# The MLP ignores the bonds. The graph network, `"residual"` in code, multiplies by the normalised Laplacian,
# which subtracts a weighted average of each atom's neighbours, and has a {term}`skip connection`.

# %% tags=["hide-input"]
network_classes = [projection.MLP, projection.HodgeResidual]
listings = []
for network_class in network_classes:
    forward_source = inspect.getsource(network_class.forward)
    listings.append(f"class {network_class.__name__}(nn.Module):\n{forward_source}")
Code("\n".join(listings), language="python")

# %% [markdown]
# (h005-norms)=
# The matrix is Gaussian, with variance 1 / (output dimension), so it preserves the features' expected squared
# norm. The study discarded a first attempt that divided by the original dimension, which would have shrunk NCI1's
# features and inflated MUTAG's.


# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the norms", "code_prompt_hide": "Hide the norms"}
def compute_mean_squared_norm(method, input_dim, output_dim):
    draws = [projection.project(np.eye(input_dim), output_dim, method, seed) for seed in range(300)]
    return np.square(draws).sum(axis=2).mean()


METHOD_NAMES = {
    "gaussian": "Gaussian",
    "gaussian-relu": "With a ReLU",
    "source-scaled": "Discarded",
}
norms = pd.DataFrame(index=pd.Index(METHOD_NAMES, name="Projection"))
norms["From 37 to 7"] = [compute_mean_squared_norm(method, 37, 7) for method in METHOD_NAMES]
norms["From 7 to 37"] = [compute_mean_squared_norm(method, 7, 37) for method in METHOD_NAMES]
plots.table(norms, "An atom's mean squared norm after projection. It was 1 before.", METHOD_NAMES)

# %% [markdown]
# ## The experiment
#
# Each seed draws a projection, the initial weights, and a stratified split with 20% for testing. A seed's two
# arms share the split and the projection, so they are {term}`paired`. Adam takes one molecule a step, at
# learning rate 0.01.
#
# We run MUTAG twice, because the study's text and code differ. *As run*, the code projects linearly and trains
# for 20 epochs. *As written*, the text has 10 epochs and a nonlinear projection, which we take to be the
# norm-preserving $\sqrt2\,\mathrm{ReLU}(xP)\,Q$, with Gaussian $P$ and $Q$.


# %%
def run_arms(graphs, dim, arms=("mlp", "residual"), **options):
    """Return a row per arm and seed. `options` go to `projection.run`."""
    seeds = range(n_seeds)
    runs = [projection.run(graphs, arm, dim, seeds, n_jobs=n_jobs, **options) for arm in arms]
    majority_accuracy = np.bincount(graphs.codes).max() / len(graphs)
    return pd.concat(runs, ignore_index=True).assign(majority_accuracy=majority_accuracy)


def concat_conditions(runs_by_condition):
    """Concatenate the runs, with each one's key in the column `condition`."""
    frames = [runs.assign(condition=key) for key, runs in runs_by_condition.items()]
    return pd.concat(frames, ignore_index=True)


large = projection.load(large)
small = projection.load(small)
reduced = run_arms(large, 7, epochs=10)
expanded = run_arms(small, 37, epochs=20)
expanded_as_written = run_arms(small, 37, epochs=10, method="gaussian-relu")

REDUCED = f"{large.name}, 7 features"
EXPANDED = f"{small.name}, 37 features"
runs_as_run = concat_conditions({REDUCED: reduced, EXPANDED: expanded})
runs_as_written = concat_conditions({REDUCED: reduced, EXPANDED: expanded_as_written})
as_run = projection.compare(runs_as_run, "condition", "percentile")
as_written = projection.compare(runs_as_written, "condition", "BCa")

# %% tags=["hide-input"] mystnb={"figure": {"caption": "Test accuracy of every seed. A grey line joins the two arms of one seed. Black bars are medians.", "name": "h005-seeds"}, "image": {"alt": "Paired dot plots. On NCI1 with 7 features the MLP's seeds pile up at the majority-class line of 50%, and most lines rise to the graph network. On MUTAG with 37 features the arms overlap and most lines fall a little."}}
ARM_COLOURS = {"mlp": ORANGE, "residual": BLUE}
ARM_NAMES = {"mlp": "MLP", "residual": "Graph network"}


def plot_paired_seeds(ax, runs, xlabel="", title="", legend=False):
    """Plot each condition's seeds, with a line from the MLP to the graph network."""
    conditions = runs["condition"].unique()
    for index, condition in enumerate(conditions):
        rows = runs[runs["condition"] == condition]
        pairs = 100 * rows.pivot(index="seed", columns="arm", values="test_accuracy")
        centres = index + np.array([-0.22, 0.22])
        x = centres[:, None] + np.linspace(-0.07, 0.07, len(pairs))
        ax.plot(x, pairs.T, color=GREY, linewidth=0.4, alpha=0.5, zorder=1)
        for arm_x, (arm, colour), marker in zip(x, ARM_COLOURS.items(), "os", strict=True):
            label = None if index else ARM_NAMES[arm]
            ax.scatter(arm_x, pairs[arm], s=9, color=colour, marker=marker, label=label)
        ax.hlines(pairs.median(), centres - 0.13, centres + 0.13, color=INK, linewidth=2)
        majority = 100 * rows["majority_accuracy"].mean()
        label = None if index else "Majority class"
        ax.hlines(majority, index - 0.5, index + 0.5, INK, ":", linewidth=1, label=label)
    ax.set_xticks(range(len(conditions)), map(str, conditions))
    ax.set(xlabel=xlabel, ylabel="Test accuracy (%)", xlim=(-0.5, len(conditions) - 0.5))
    ax.set_title(title, parse_math=False)
    if legend:
        handles, labels = ax.get_legend_handles_labels()
        n_columns = 3 if len(labels) == 3 else 2
        ax.figure.legend(
            handles, labels, loc="outside upper right", ncols=n_columns, markerscale=1.6
        )


expanded_versions = concat_conditions({"as run": expanded, "as written": expanded_as_written})
_, (reduced_ax, expanded_ax) = plt.subplots(1, 2, width_ratios=[2, 3])
plot_paired_seeds(reduced_ax, reduced.assign(condition="both"), "Version", REDUCED, legend=True)
plot_paired_seeds(expanded_ax, expanded_versions, "Version", EXPANDED)
plt.show()

# %% [markdown]
# If input dimension were the cause, the grey lines would fall on NCI1 and rise on MUTAG. Most do the opposite.
#
# (h005-results)=
# ## Do the published numbers reproduce?
#
# `projection.compare` gives each arm's median with a 95% {term}`bootstrap` interval, and the {term}`p-value` of
# a {term}`Wilcoxon test`. As run, the study uses percentile intervals and unadjusted p-values. As written, it
# asks for {term}`BCa` intervals and the Benjamini–Hochberg adjustment.

# %% tags=["hide-input"]
published = pd.DataFrame(
    {
        "mlp": [0.500, 0.789],
        "mlp_low": [0.500, 0.763],
        "mlp_high": [0.518, 0.829],
        "residual": [0.581, 0.776],
        "residual_low": [0.525, 0.737],
        "residual_high": [0.598, 0.816],
        "delta": [0.081, -0.013],
        "p": [4.93e-4, 0.246],
    },
    index=["NCI1-7d", "MUTAG-37d"],
)


def format_comparison(row, p_column="p"):
    cells = {}
    for arm, name in ARM_NAMES.items():
        median, low, high = 100 * row[[arm, f"{arm}_low", f"{arm}_high"]]
        cells[f"{name} (%)"] = f"{median:.1f} ({low:.1f}–{high:.1f})"
    return cells | {"Difference (points)": 100 * row["delta"], "p-value": row[p_column]}


majority_accuracies = runs_as_run.groupby("condition")["majority_accuracy"].mean()
for condition, row in as_run.iterrows():
    rows = {}
    if row["study_condition"] in published.index:
        rows["Published"] = format_comparison(published.loc[row["study_condition"]])
    rows["Ours, as run"] = format_comparison(row)
    rows["Ours, as written"] = format_comparison(as_written.loc[condition], "p_adjusted")
    caption = (
        f"{condition}: median test accuracy, with its 95% interval. "
        f"The majority class gives {majority_accuracies[condition]:.1%}."
    )
    formats = {"Difference (points)": "+.1f", "p-value": ".2g"}
    display(plots.table(pd.DataFrame.from_dict(rows, orient="index"), caption, formats=formats))

# %% [markdown]
# As run, the MLP's medians are the published ones, and our tests match all 60 of its runs to the released
# results. The graph network's medians lie within the published intervals, on MUTAG at the very edge.
# [Rounding errors](h005-chaos) explain why they are not identical. Three details of the published table need
# care, though none changes a verdict.
#
# - It reports a difference of medians. On NCI1 the median *paired* difference is only
#   {glue:text}`h005-paired-gain:+.1f` {term}`points <point>` (+2.5 in the released results).
# - Its p-values are labelled as adjusted, but equal the unadjusted ones. Adjusting would double NCI1's.
# - Its intervals are labelled BCa. For NCI1's MLP that interval is undefined, since
#   {glue:text}`h005-stuck:.0f` seeds tie at the median, so we too give the percentile interval.
#
# By the study's rules, H18 and H19 each need a difference in the stated direction and an adjusted p-value
# below 0.05. Both versions give the verdicts at the top of this page. H21 compares accuracies on two different
# tasks, so its confirmation says little.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show how the verdicts are computed", "code_prompt_hide": "Hide the verdicts"}
small_unprojected = run_arms(small, None, epochs=20)
h21_reference = small_unprojected.query("arm == 'residual'")["test_accuracy"].median()

is_confirmed = pd.DataFrame()
for version, comparison in {"As run": as_run, "As written": as_written}.items():
    is_confirmed[version] = projection.verdicts(
        comparison.loc[REDUCED], comparison.loc[EXPANDED], h21_reference
    )
if len(is_confirmed):
    display(plots.table(is_confirmed.rename_axis("Hypothesis"), "Is each hypothesis confirmed?"))

# %% [markdown]
# (h005-optimiser)=
# ## Why the MLP scores 50%: dead ReLU units
#
# From here on we go beyond the study's plan, so the results are exploratory and the p-values are unadjusted.
#
# NCI1's test sets are balanced, so a constant prediction scores exactly 50%. A large learning rate can push a ReLU
# unit to where it outputs 0 for every atom, and such a *dead* unit gets no gradient. So we vary the learning rate
# and count the dead units. We also fit two logistic regressions that see no bonds: one on the sum of a molecule's
# projected features, and one on its number of atoms.

# %%
learning_rates = [0.0003, 0.001, 0.003, 0.01]
runs_by_rate = {rate: run_arms(large, 7, learning_rate=rate) for rate in learning_rates}
rate_runs = concat_conditions(runs_by_rate)
rate_comparison = projection.compare(rate_runs, "condition")

regression_runs = run_arms(large, 7, arms=("node-count", "summed-features"))
regression_medians = regression_runs.groupby("arm")["test_accuracy"].median()

# %% tags=["hide-input"] mystnb={"figure": {"caption": "NCI1 with 7 features. Top: every seed at each learning rate; the study uses 0.01. Bottom: the same MLP runs against their number of dead units.", "name": "h005-learning-rate"}, "image": {"alt": "Both arms score about 65% at learning rates up to 0.003, above the line for counting atoms, and fall below that line at 0.01. The MLP's accuracy collapses to 50% as its dead units approach 32."}}
_, (rate_ax, dead_ax) = plt.subplots(2, height_ratios=[3, 2], figsize=(WIDTH, 5.4))
node_count_percent = 100 * regression_medians["node-count"]
rate_ax.axhline(node_count_percent, color=INK, linestyle="--", lw=0.8, label="Node count")
plot_paired_seeds(rate_ax, rate_runs, "Learning rate", legend=True)

mlp_runs = rate_runs.query("arm == 'mlp'")
dead_ax.scatter(mlp_runs["dead_units"], 100 * mlp_runs["test_accuracy"], s=9, c=ORANGE, alpha=0.6)
dead_ax.axhline(100 * majority_accuracies[REDUCED], color=INK, linestyle=":", linewidth=1)
dead_ax.set(
    xlabel="The MLP's dead units, of 32", ylabel="Test accuracy (%)", xticks=range(0, 33, 8)
)
plt.show()

# %% [markdown]
# At the study's learning rate the median MLP has {glue:text}`h005-dead:.0f` dead units of 32, and
# {glue:text}`h005-one-answer:.0f` seeds predict a single class. The graph network has
# {glue:text}`h005-residual-dead:.0f`, but its skip connection bypasses them.
#
# (h005-no-bonds)=
# The study takes the graph network's gain as a sign, though no proof, that information in the bonds survives the
# projection. But logistic regression on the summed features reaches {glue:text}`h005-summed-median:.1%` without
# any bonds, against the graph network's {glue:text}`h005-residual-median:.1%`. So at this learning rate the gain
# cannot show that.


# %% tags=["hide-input"]
def format_p_value(p_value):
    return "< 0.001" if p_value < 0.001 else f"{p_value:.2g}"


def format_medians(comparison, condition_heading, caption):
    """Return a `projection.compare` result on the large data set as a table."""
    columns = 100 * comparison[["mlp", "residual", "paired_delta"]]
    columns["p"] = comparison["p"]
    headings = {
        "condition": condition_heading,
        "mlp": "MLP (%)",
        "residual": "Graph network (%)",
        "paired_delta": "Paired gain (points)",
        "p": "p-value",
    }
    formats = {"mlp": ".1f", "residual": ".1f", "paired_delta": "+.1f", "p": format_p_value}
    caption += f" The majority class gives {majority_accuracies[REDUCED]:.1%}."
    return plots.table(columns.rename(index=str), caption, headings, formats)


format_medians(rate_comparison, "Learning rate", "Medians over the seeds, by learning rate.")

# %% [markdown]
# A small gain remains once both arms train properly: a median of {glue:text}`h005-slow-gain:+.1f` points per seed
# at learning rate 0.001 (p = {glue:text}`h005-slow-p:.2g`), though it is unclear at 0.003. So a tenth of the rate
# shrinks the difference of medians, but not the paired gain.
# Even that may not all come from the bonds, since the arms also differ in the skip
# connection and in the MLP's extra ReLU.
#
# ## Side studies
#
# Open a study's box to see its code and results.
#
# (h005-chaos)=
# ### Sensitivity to rounding errors
#
# The same seed gives us the study's MLP, but not its graph network, whose training is chaotic. A change of one
# part in $10^{15}$ to the initial weights, which two computers can differ by, grows until the runs are unrelated.


# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the divergence of two runs", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "The difference in loss between two runs that start a rounding error apart. Each line is one seed, and shows the maximum in each twentieth of an epoch.", "name": "h005-rounding"}, "image": {"alt": "The graph network's difference grows from ten to the minus fifteen to about one within four epochs, while the MLP's stays tiny."}}
def train_arm(graphs, arm, dim, epochs, seed, perturb=None):
    """Return each step's loss and the test accuracy. `perturb(model)` runs before training."""
    train, test = graphs.split(seed)
    features = projection.project(graphs.features, dim, seed=seed)
    model = projection.make_arm(arm, dim, len(graphs.classes), seed)
    if perturb is not None:
        perturb(model)
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(train) for _ in range(epochs)])
    losses = projection.train(model, graphs, order, features=features)
    logits, _ = projection.evaluate(model, graphs, features)
    is_correct = logits[test].argmax(axis=1) == graphs.codes[test]
    return losses, is_correct.mean()


def perturb_weights(model):
    model.embed.weight.data *= 1 + 2**-50


loss_differences = {}
for arm in ARM_NAMES:
    for seed in range(3):
        losses, _ = train_arm(large, arm, 7, 10, seed)
        perturbed_losses, _ = train_arm(large, arm, 7, 10, seed, perturb_weights)
        loss_differences[arm, seed] = np.abs(perturbed_losses - losses)

_, ax = plt.subplots(figsize=(WIDTH, 2.8))
for (arm, seed), differences in loss_differences.items():
    maxima = [chunk.max() for chunk in np.array_split(differences.clip(1e-16), 200)]
    label = None if seed else ARM_NAMES[arm]
    ax.semilogy(np.linspace(0, 10, 200), maxima, color=ARM_COLOURS[arm], lw=0.8, label=label)
ax.set(xlabel="Epoch", ylabel="Difference in loss", title=REDUCED)
ax.legend(loc="center right", bbox_to_anchor=(1, 0.7))
plt.show()

# %% [markdown]
# (h005-significance)=
# This touches one published statement. The study finds no significant difference on the expanded MUTAG, while in
# our run the graph network is *worse*, with p = {glue:text}`h005-expanded-p:.2g`. Neither result is firm. With the
# initial bias moved by about $10^{-16}$, p falls below 0.05 in {glue:text}`h005-reruns-significant:.0f` of
# {glue:text}`h005-n-reruns:.0f` reruns. In none is the graph network significantly better, so the verdict on H19
# is safe.


# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the reruns", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "Each dot is a rerun of all the seeds that differs only by rounding. The dashed line is p = 0.05.", "name": "h005-reruns"}, "image": {"alt": "The reruns' p-values scatter on both sides of 0.05. Our run lies below the line and the published one above it."}}
def rerun_expanded(rerun_index):
    """Return `expanded`, with the graph network retrained from a perturbed bias."""
    rng = np.random.default_rng(rerun_index)

    # The Laplacian gives 0 at an atom whose neighbours all have its element and degree. With a zero
    # bias that is the ReLU's nondifferentiable point, so rounding decides the first gradient.
    def perturb_bias(model):
        model.mix.bias.detach().numpy()[:] += rng.normal(0, 1e-16, 32)

    results = [train_arm(small, "residual", 37, 20, seed, perturb_bias) for seed in range(n_seeds)]
    runs = expanded.assign(rerun=rerun_index)
    runs.loc[runs["arm"] == "residual", "test_accuracy"] = [accuracy for _, accuracy in results]
    return runs


tasks = [delayed(rerun_expanded)(index) for index in range(n_reruns)]
reruns = projection.compare(Parallel(n_jobs, prefer="threads")(tasks), "rerun", "percentile")

our_run = as_run.loc[EXPANDED]
_, ax = plt.subplots(figsize=(WIDTH, 2.8))
ax.scatter(100 * reruns["residual"], reruns["p"], s=14, color=BLUE, label="Reruns")
ax.scatter(100 * our_run["residual"], our_run["p"], color=INK, marker="x", label="Our run")
if our_run["study_condition"] in published.index:
    median, p_value = published.loc[our_run["study_condition"], ["residual", "p"]]
    ax.scatter(100 * median, p_value, color=INK, marker="*", label="Published")
ax.axhline(0.05, color=GREY, linestyle="--", linewidth=0.8)
ax.axvline(100 * majority_accuracies[EXPANDED], c=INK, ls=":", lw=1, label="Majority class")
ax.set(xlabel="Graph network's median accuracy (%)", ylabel="p-value", yscale="log", title=EXPANDED)
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0.2)
plt.show()

# %% [markdown]
# (h005-dimensions)=
# ### Other input dimensions and projections
#
# If the study's idea were right, the graph network's gain would grow with the input dimension. On NCI1 it is
# largest with the *fewest* features, where the MLP collapses most often, and gone at 37 projected features. Yet it
# returns with the 37 one-hot features. On MUTAG the graph network wins at no dimension.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the other dimensions", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "Every seed, by input dimension. “One-hot” is the data set's own features, with no projection.", "name": "h005-dimension"}, "image": {"alt": "On NCI1 the graph network's median is above the MLP's at every dimension but 37, and with one-hot features. On MUTAG it is below the MLP's at every dimension."}}
large_unprojected = run_arms(large, None)
large_by_dim = {dim: run_arms(large, dim, epochs=10) for dim in dims}
small_by_dim = {dim: run_arms(small, dim, epochs=20) for dim in dims}
large_dim_runs = concat_conditions(large_by_dim | {"one-hot": large_unprojected})
small_dim_runs = concat_conditions(small_by_dim | {"one-hot": small_unprojected})

_, (large_ax, small_ax) = plt.subplots(2, figsize=(WIDTH, 5.2))
plot_paired_seeds(large_ax, large_dim_runs, "Input dimension", large.name, legend=True)
plot_paired_seeds(small_ax, small_dim_runs, "Input dimension", small.name)
plt.show()

# %% [markdown]
# (h005-maps)=
# The study expects, without testing it, that the kind of projection does not matter. The graph network also wins
# on NCI1 under {term}`PCA`, feature hashing and the discarded scaling, so H18 fails under each. Under the last,
# {glue:text}`h005-wrong-scale-stuck:.0f` of the MLP's seeds predict a single class.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the other projections", "code_prompt_hide": "Hide this experiment"}
methods = {"PCA": "pca", "Hashing": "hashing", "Discarded": "source-scaled"}
if large.features.shape[1] < 7:
    del methods["PCA"]
runs_by_method = {name: run_arms(large, 7, method=method) for name, method in methods.items()}
method_runs = concat_conditions({"Gaussian": reduced} | runs_by_method)
method_comparison = projection.compare(method_runs, "condition")
format_medians(method_comparison, "Projection", f"{REDUCED}: medians over the seeds.")

# %% [markdown]
# (h005-controls)=
# ### Sample size (H004) and constant features (H006)
#
# H005's authors tested two other explanations. The first is that NCI1 simply has more molecules. As they found, the
# graph network does not lose when NCI1 is subsampled to MUTAG's 188. In our runs the two medians are then level.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the subsamples", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "NCI1 with one-hot features, subsampled. Every seed draws its own sample.", "name": "h005-control-seeds"}, "image": {"alt": "The graph network is level with the MLP at 188 molecules and ahead at larger sizes."}}
valid_sizes = [size for size in sample_sizes if size < len(large)] or [len(large) // 2]
runs_by_size = {size: run_arms(large, None, n_graphs=size) for size in valid_sizes}
size_runs = concat_conditions(runs_by_size | {"all": large_unprojected})

_, ax = plt.subplots()
plot_paired_seeds(ax, size_runs, "Number of molecules", legend=True)
plt.show()

# %% [markdown]
# (h005-constant-features)=
# The second is that the topology alone carries information. With one constant feature per node, the graph network
# does beat the majority class on MUTAG, PROTEINS and NCI1. But sum pooling reveals a graph's size, and on none does
# it beat logistic regression on the node count, which scores {glue:text}`h005-count-small:.1%`,
# {glue:text}`h005-count-third:.1%` and {glue:text}`h005-node-count-median:.1%`.

# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the constant features", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "Every node has the same feature. Dashed lines are the medians of logistic regression on the node count.", "name": "h005-constant"}, "image": {"alt": "At neither learning rate is either arm's median clearly above the node-count line, on any of the three data sets."}}
third = projection.load(third)
graph_sets = {graphs.name: graphs for graphs in [small, third, large]}

constant_runs = {}
for rate in [0.01, 0.001]:
    runs_by_name = {
        name: run_arms(graphs, None, method="constant", learning_rate=rate)
        for name, graphs in graph_sets.items()
    }
    constant_runs[rate] = concat_conditions(runs_by_name)
node_count_runs = pd.concat(
    run_arms(graphs, None, ["node-count"]) for graphs in graph_sets.values()
)
node_count_medians = node_count_runs.groupby("dataset", sort=False)["test_accuracy"].median()

_, axes = plt.subplots(2, sharey=True, figsize=(WIDTH, 5.4))
x = np.arange(len(node_count_medians))
for ax, (rate, runs) in zip(axes, constant_runs.items(), strict=True):
    ax.hlines(100 * node_count_medians, x - 0.45, x + 0.45, INK, "--", lw=0.8, label="Node count")
    plot_paired_seeds(ax, runs, "Data set", f"Learning rate {rate}", legend=ax is axes[0])
plt.show()

# %% [markdown]
# (h005-nodes)=
# ### What a projection does to a fingerprint
#
# We also projected the features of four node-classification graphs, and refitted {term}`WG-SRC`. Random
# projections to 7 features cost accuracy everywhere, while 37 principal components keep most of it. A random
# rotation, as a control, moves no mean accuracy by more than {glue:text}`h005-rotation-shift:.1f` points, and no
# mean share by more than {glue:text}`h005-rotation-share-shift:.1f`.
#
# But a projection can change the {term}`fingerprint` far more than the accuracy. Chameleon's {term}`raw` share is
# {glue:text}`h005-raw-own:.1%` with its own features, {glue:text}`h005-raw-gaussian:.1%` with 37 Gaussian ones and
# {glue:text}`h005-raw-pca:.1%` with 37 principal components, though those two are about equally accurate. So
# compare fingerprints only between graphs whose features are encoded alike.


# %% tags=["hide-cell"] mystnb={"code_prompt_show": "Show the fingerprints", "code_prompt_hide": "Hide this experiment", "figure": {"caption": "WG-SRC on transformed features, with one draw of each projection. PCA sees every node's features and no labels. Marks are means over the splits, bars span their range, and dotted lines are the majority class.", "name": "h005-fingerprints"}, "image": {"alt": "Three panels for four graphs under eight versions of the features. Accuracy is unchanged by rotation and falls under random projections. Chameleon's raw share jumps from near zero to about a half under PCA."}}
def rotate_features(features):
    return features @ stats.ortho_group.rvs(features.shape[1], random_state=0)


original_graphs = [wgsrc.load(source, **read_options) for source in node_graphs]
min_input_dim = min(graph.features.shape[1] for graph in original_graphs)
transforms = {"Original": lambda features: features, "Rotated": rotate_features}
for dim in node_dims:
    if dim > min_input_dim:
        print(f"Skipped node_dims={dim}: a graph has only {min_input_dim} features.")
        continue
    for name in ["PCA", "Gaussian", "Hashing"]:
        transforms[f"{name} {dim}"] = partial(projection.project, dim=dim, method=name.lower())

models = {"WG-SRC": wgsrc.WGSRC(grid="reduced")}
runs_by_transform = {}
for name, transform in transforms.items():
    graphs = [graph.replace(features=transform(graph.features)) for graph in original_graphs]
    runs_by_transform[name] = run_repeats(
        graphs, models, n_repeats, fingerprints=True, n_jobs=n_jobs
    )
node_runs = concat_conditions(runs_by_transform)

MEASURES = {"test_accuracy": "Test accuracy", "raw": "Raw share", "high_pass": "High-pass share"}
_, axes = plt.subplots(len(MEASURES), sharex=True, figsize=(WIDTH, 6.6))
for ax, (measure, label) in zip(axes, MEASURES.items(), strict=True):
    sns.lineplot(
        node_runs.assign(percent=100 * node_runs[measure]),
        x="condition",
        y="percent",
        hue="dataset",
        style="dataset",
        markers=True,
        dashes=False,
        errorbar=("pi", 100),
        err_style="bars",
        linewidth=0.7,
        legend=ax is axes[0],
        ax=ax,
    )
    ax.set(xlabel="Features", ylabel=f"{label} (%)")
node_majorities = 100 * node_runs.groupby("dataset", sort=False)["majority_accuracy"].mean()
for index, majority in enumerate(node_majorities):
    axes[0].axhline(majority, color=f"C{index}", linestyle=":", linewidth=1)
sns.move_legend(axes[0], "lower center", bbox_to_anchor=(0.5, 1), ncols=2, title=None)
axes[-1].tick_params(axis="x", rotation=60)
plt.show()

# %% [markdown]
# ## With your own graphs
#
# `projection.run` takes any PyTorch Geometric data set with one label for each graph. On data other than the
# study's, its learning rate defaults to 0.001. Before you trust a gain, run the `"node-count"` arm, and look at
# `dead_units`.
#
# ```python
# from torch_geometric.datasets import TUDataset
# from wgsrc import projection
#
# enzymes = TUDataset("data", "ENZYMES")
# node_count = projection.run(enzymes, arm="node-count")
# mlp = projection.run(enzymes, arm="mlp", dim=None)
# residual = projection.run(enzymes, arm="residual", dim=None)
#
# print(node_count.test_accuracy.median(), mlp.dead_units.median())
# print(projection.compare([mlp, residual]))
# ```
#
# To run this whole chapter on them, set `large = enzymes` among the parameters. The hypotheses are about NCI1 and
# MUTAG, so other data get the comparisons and no verdict.

# %% tags=["remove-cell"]
import json

from myst_nb import glue

has_default_parameters = (
    as_run["study_condition"].tolist() == ["NCI1-7d", "MUTAG-37d"]
    and (third.name, n_seeds, n_reruns, n_repeats) == ("PROTEINS", 30, 20, 3)
    and (dims, sample_sizes, node_dims) == ([3, 7, 37], [188, 1113, 2000], [37, 7])
    and list(node_graphs) == ["texas", "wisconsin", "chameleon", "amazon-photo"]
)
if has_default_parameters:
    published = published.set_axis([REDUCED, EXPANDED])
    our_reduced = as_run.loc[REDUCED]
    our_expanded = as_run.loc[EXPANDED]
    reduced_mlp = reduced.query("arm == 'mlp'")
    reduced_residual = reduced.query("arm == 'residual'")
    discarded_mlp = runs_by_method["Discarded"].query("arm == 'mlp'")
    large_comparison = projection.compare(large_dim_runs, "condition")
    small_comparison = projection.compare(small_dim_runs, "condition")
    size_comparison = projection.compare(concat_conditions(runs_by_size), "condition")
    constant_medians = {
        rate: projection.compare(runs, "condition")["residual"]
        for rate, runs in constant_runs.items()
    }
    set_majorities = node_count_runs.groupby("dataset", sort=False)["majority_accuracy"].mean()
    n_significant_reruns = (reruns["p"] < 0.05).sum()
    n_single_class_seeds = (reduced_mlp["classes_predicted"] == 1).sum()
    our_verdicts = is_confirmed["As run"].map({True: "Confirmed", False: "Refuted"})

    n_parameters = []
    for network_class in network_classes:
        n_parameters.append(sum(tensor.numel() for tensor in network_class(7).parameters()))

    node_means = node_runs.groupby(["condition", "dataset"])[[*MEASURES, "low_pass"]].mean()
    node_accuracies = node_means["test_accuracy"].unstack()
    rotation_changes = 100 * (node_means.loc["Rotated"] - node_means.loc["Original"]).abs().max()
    chameleon_raw = node_means["raw"].xs("chameleon", level="dataset")
    chameleon_accuracies = node_accuracies["chameleon"]

    # The graph network's results differ between machines, so their tolerances are wide.
    assert np.allclose(as_run["mlp"], published["mlp"], atol=5e-4)
    assert np.allclose(as_run["residual"], published["residual"], atol=0.06)
    for version in is_confirmed:
        assert is_confirmed[version].tolist() == [False, False, False, True]
    assert as_written.loc[REDUCED, "mlp_interval"] == "percentile"
    for (arm, _), differences in loss_differences.items():
        assert (differences.max() > 0.1) == (arm == "residual")
    assert 0 < n_significant_reruns < n_reruns
    assert reruns.query("p < 0.05 and paired_delta > 0").empty
    assert reduced_mlp["dead_units"].median() >= 28
    assert n_single_class_seeds >= 15
    assert our_reduced["residual"] < regression_medians.min()
    assert regression_medians["node-count"] < rate_comparison.loc[0.001, "mlp"]
    assert rate_comparison.loc[[0.0003, 0.001], "paired_delta"].between(0.005, 0.05).all()
    assert large_comparison.loc[37, "delta"] < 0.04
    assert large_comparison.loc[37, "delta"] < large_comparison.loc[[3, "one-hot"], "delta"].min()
    assert small_comparison.query("p < 0.05 and paired_delta > 0").empty
    assert (method_comparison["delta"] > 0).all()
    assert size_comparison.loc[188, "p"] > 0.05 or size_comparison.loc[188, "delta"] >= 0
    assert (constant_medians[0.01] > set_majorities).all()
    for medians in constant_medians.values():
        assert (medians < node_count_medians + 0.005).all()
    assert rotation_changes["test_accuracy"] < 5
    for name in ["Gaussian 7", "Hashing 7"]:
        assert (node_accuracies.loc[name] < node_accuracies.loc["Original"] - 0.05).all()
    assert (node_accuracies.loc["PCA 37"] > node_accuracies.loc["Original"] - 0.06).all()
    assert chameleon_raw["Original"] < chameleon_raw["Gaussian 37"] < chameleon_raw["PCA 37"] - 0.2
    assert abs(chameleon_accuracies["PCA 37"] - chameleon_accuracies["Gaussian 37"]) < 0.03

    glued_values = {
        "mlp-median": our_reduced["mlp"],
        "residual-median": our_reduced["residual"],
        "mlp-slow-median": rate_comparison.loc[0.001, "mlp"],
        "residual-slow-median": rate_comparison.loc[0.001, "residual"],
        "node-count-median": regression_medians["node-count"],
        "summed-median": regression_medians["summed-features"],
        "n-parameters": n_parameters[0],
        "paired-gain": 100 * our_reduced["paired_delta"],
        "stuck": (reduced_mlp["test_accuracy"] == 0.5).sum(),
        "expanded-p": our_expanded["p"],
        "reruns-significant": n_significant_reruns,
        "n-reruns": n_reruns,
        "dead": reduced_mlp["dead_units"].median(),
        "residual-dead": reduced_residual["dead_units"].median(),
        "one-answer": n_single_class_seeds,
        "slow-gain": 100 * rate_comparison.loc[0.001, "paired_delta"],
        "slow-p": rate_comparison.loc[0.001, "p"],
        "wrong-scale-stuck": (discarded_mlp["classes_predicted"] == 1).sum(),
        "count-small": node_count_medians[small.name],
        "count-third": node_count_medians[third.name],
        "rotation-shift": rotation_changes["test_accuracy"],
        "rotation-share-shift": rotation_changes.drop("test_accuracy").max(),
        "raw-own": chameleon_raw["Original"],
        "raw-gaussian": chameleon_raw["Gaussian 37"],
        "raw-pca": chameleon_raw["PCA 37"],
    }
    for key, value in glued_values.items():
        glue(f"h005-{key}", float(value), display=False)
    for hypothesis, verdict in our_verdicts.items():
        glue(f"h005-{hypothesis.lower()}", verdict, display=False)

    EXACT = {"exact": 0.05}
    NOISE = {"noise": 4}  # Derived: half of the graph network's published 95% interval, in points.
    claims = []

    def add_claim(claim, evidence, published_value, our_value, **criterion):
        values = {"published": published_value, "ours": our_value}
        claims.append({"claim": claim, "evidence": evidence, **values, **criterion})

    def add_percent_claim(claim, evidence, published_value, our_value, **criterion):
        published_percent = 100 * np.asarray(published_value, float)
        our_percent = 100 * np.asarray(our_value, float)
        criterion.setdefault("unit", "% accuracy")
        add_claim(claim, evidence, published_percent, our_percent, **criterion)

    HYPOTHESES = {
        "H18": ("the graph network loses on NCI1 reduced to 7 features", "Refuted"),
        "H19": ("the graph network wins on MUTAG expanded to 37 features", "Refuted"),
        "H20": ("the advantage follows the input dimension in both directions", "Refuted"),
        "H21": ("the graph network is no better on the reduced NCI1 than on MUTAG", "Confirmed"),
    }
    for hypothesis, (statement, published_verdict) in HYPOTHESES.items():
        add_claim(
            f"The verdict on {hypothesis}, that {statement}",
            "h005-verdicts",
            published_verdict,
            our_verdicts[hypothesis],
            holds=our_verdicts[hypothesis] == published_verdict,
            rule="The study's own rule",
        )

    descriptions = {
        REDUCED: "NCI1 reduced to 7 features",
        EXPANDED: "MUTAG expanded to 37 features",
    }
    for condition, description in descriptions.items():
        published_row = published.loc[condition]
        our_row = as_run.loc[condition]
        low, high = published_row[["residual_low", "residual_high"]]
        add_percent_claim(
            f"The MLP's median on {description}",
            "h005-results",
            published_row["mlp"],
            our_row["mlp"],
            **EXACT,
        )
        add_percent_claim(
            f"The MLP's 95% interval on {description}",
            "h005-results",
            published_row[["mlp_low", "mlp_high"]],
            our_row[["mlp_low", "mlp_high"]],
            **EXACT,
            noise=1.5,
        )
        add_claim(
            f"The graph network's median on {description}",
            "h005-results",
            f"{published_row['residual']:.1%}",
            f"{our_row['residual']:.1%}",
            holds=low <= round(our_row["residual"], 3) <= high,
            rule="Inside the published interval",
        )
        add_percent_claim(
            f"The graph network's median minus the MLP's, on {description}",
            "h005-results",
            published_row["delta"],
            our_row["delta"],
            unit="points",
            **NOISE,
        )
    add_claim(
        "The graph network beats the MLP on NCI1 reduced to 7 features",
        "h005-results",
        "p = 0.00049",
        f"p = {our_reduced['p']:.2g}; adjusted, {our_reduced['p_adjusted']:.2g}",
        holds=our_reduced["delta"] > 0 and our_reduced["p_adjusted"] < 0.05,
        rule="Ahead, with adjusted p below 0.05",
    )
    add_claim(
        "The two networks do not differ significantly on MUTAG expanded to 37 features",
        "h005-significance",
        "p = 0.246",
        f"p = {our_expanded['p']:.2g}; below 0.05 in {n_significant_reruns} of {n_reruns} reruns",
        holds=our_expanded["p_adjusted"] >= 0.05,
        rule="Adjusted p of 0.05 or more in our run",
    )
    interval_kind = as_written.loc[REDUCED, "mlp_interval"]
    add_claim(
        "The bootstrap intervals are BCa intervals",
        "h005-results",
        "BCa",
        f"Only {interval_kind} for NCI1's MLP",
        holds=interval_kind == "BCa",
        rule="SciPy's BCa interval is defined",
    )
    add_claim(
        "The size of each network, with 7 features",
        "h005-networks",
        [1378, 1378],
        n_parameters,
        unit="parameters",
        exact=0,
    )
    add_claim(
        "The projection preserves the features' norm, in both directions",
        "h005-norms",
        [1, 1],
        norms.loc["gaussian"],
        unit="squared norm",
        noise=0.03,
    )
    summed_median = regression_medians["summed-features"]
    add_claim(
        "The graph network's gain on the reduced NCI1 reflects information in the bonds",
        "h005-no-bonds",
        "58.1% against the MLP's 50.0%",
        f"{our_reduced['residual']:.1%} against {summed_median:.1%} without bonds",
        holds=our_reduced["residual"] > summed_median,
        rule="Our reading: the graph network beats logistic regression on summed features",
    )
    method_gains = 100 * method_comparison.loc[["Gaussian", "PCA", "Hashing"], "delta"]
    add_claim(
        "The kind of projection does not matter",
        "h005-maps",
        "Expected, not tested",
        f"Ahead by {method_gains.min():.1f} to {method_gains.max():.1f} points",
        holds=(method_gains > 0).all(),
        rule="Ahead under Gaussian projection, PCA and hashing",
    )
    add_percent_claim(
        "The graph network's median on MUTAG's own features",
        "h005-dimensions",
        0.750,
        h21_reference,
        **NOISE,
    )
    add_percent_claim(
        "The MLP's and the graph network's medians on NCI1's own features",
        "h005-dimensions",
        [0.523, 0.609],
        large_comparison.loc["one-hot", ["mlp", "residual"]],
        **NOISE,
    )
    add_percent_claim(
        "The MLP's medians on 188, 1,113 and 2,000 of NCI1's molecules (H004)",
        "h005-controls",
        [0.560, 0.549, 0.536],
        size_comparison["mlp"],
        **EXACT,
    )
    add_percent_claim(
        "The graph network's medians on 188, 1,113 and 2,000 of NCI1's molecules (H004)",
        "h005-controls",
        [0.579, 0.601, 0.595],
        size_comparison["residual"],
        **NOISE,
    )
    add_percent_claim(
        "The graph network's medians with constant features, on MUTAG, PROTEINS and NCI1 (H006)",
        "h005-constant-features",
        [0.763, 0.684, 0.571],
        constant_medians[0.01],
        **NOISE,
    )
    glue("h005-claims", json.dumps(claims, default=lambda value: value.tolist()), display=False)
    glue("h005-checked", True, display=False)

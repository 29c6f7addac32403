"""The text for each finding and table row.

Templates are `str.format` strings over a finding's facts and the context in `wording.fill_text`.
"""

METRIC_NAMES = {
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "r2": "R²",
}
METRIC_DEFINITIONS = {
    "balanced_accuracy": "the share of each class that is found, averaged over the classes",
    "accuracy": "the share of the nodes that are predicted rightly",
    "roc_auc": "how often a node of the class in question is ranked above one of another class",
    "average_precision": "the precision down the ranked list, averaged over the nodes to be found",
    "r2": "the share of the label's variance that the predictions explain",
}

# For each kind of cross-validation plan: the nodes that its test nodes stand for, the folds, and
# what would narrow the interval.
PLANS = {
    "random": ("new nodes that lie among the labelled ones", "random folds", "more labels"),
    "matched": (
        "nodes with as many edges and nearby labels as those that the split holds out",
        "folds that match the connectivity of the split's held-out nodes",
        "more labels",
    ),
    "groups": (
        "nodes of new groups",
        "folds that hold out whole groups",
        "labels from more groups",
    ),
    "time": (
        "later nodes",
        "folds that learn from earlier nodes and predict later ones, with no later edge",
        "labels from more periods",
    ),
    "time_and_groups": (
        "later nodes of new groups",
        "folds that predict later nodes of other groups, with no later edge",
        "labels from more groups",
    ),
}

# By the verdict, or by the special case that overrides it.
HEADLINES = {
    "yes": "The edges help to predict {report.label_name!r}: {metric} rises from "
    "{report.score_without_graph:.1f}%{baseline} to {report.score_with_graph:.1f}%.",
    "degree": "The edges help to predict {report.label_name!r}, through how many each node has: "
    "{metric} rises from {report.score_without_graph:.1f}%{baseline} to "
    "{report.score_with_graph:.1f}%.",
    "no": "The edges do not help to predict {report.label_name!r}: {metric} is "
    "{report.score_without_graph:.1f}%{without} and {report.score_with_graph:.1f}% with the edges.",
    "unclear": "It is unclear whether the edges help to predict {report.label_name!r}: {metric} is "
    "{report.score_without_graph:.1f}%{without} and {report.score_with_graph:.1f}% with the edges.",
    "no_edges": "There are no edges to help predict {report.label_name!r}: {metric} is "
    "{report.score_without_graph:.1f}%.",
    "quantity": "The target {report.label_name!r} looks like a quantity, but was read as classes.",
}
# By the verdict: what an interval means that reaches `NEGLIGIBLE_GAIN`, and one that does not.
_SIGNIFICANT = "The whole interval is above zero, so chance is an unlikely cause."
INTERVALS = {
    "yes": (_SIGNIFICANT, _SIGNIFICANT + " But the gain is small: under {:g} points."),
    "no": ("A gain of {:g} points or more is unlikely.",) * 2,
    "unclear": (
        "That allows both no gain at all and a gain of {:g} points or more.",
        "But a simpler use of them might still gain {:g} points.",
    ),
}
REASON_PREFIXES = {
    "signal": "",
    "column": ": ",
    "value": " = ",
    "neighbour": ", most of all at node ",
}

_LEAK_EFFECT = " A column that restates the label hides what the graph could add."
_LEAK_ADVICE = (
    "Check that you would know {leak.column!r} before {report.label_name!r}. If not, leave it out "
    "with exclude= or --exclude, and diagnose again."
)
_LEAK_CODE = """\
keep = ~graph.feature_info["column"].isin({columns!r}).to_numpy()
names = [name for name, is_kept in zip(graph.feature_names, keep) if is_kept]
graph = graph.replace(features=graph.features[:, keep], feature_names=names)
report = wgsrc.diagnose(graph, scoring={report.scoring!r})"""
_COPIES = (
    "{share:.0%} of the labelled nodes are duplicates: they have {criteria} as another, too "
    "closely for chance. Duplicates stayed in one fold and count once, so the verdict gives the "
    "gain without them, {report.graph_effect.gain:+.1f} points."
)
_COPIES_ADVICE = "Remove the duplicate nodes, or keep them on one side of your split."
_FIT_CODE = "model = wgsrc.{estimator}().fit(graph)\npredictions = model.predict()"

# For each finding: its evidence, its advice, and code that follows the advice.
FINDINGS = {
    "quantity": (
        "The target looks like a quantity: wrong predictions fall on values near the true one "
        "(correlation {correlation:.2f}), but each value was scored as a class of its own.",
        "If {report.label_name!r} is a quantity, diagnose again with task='regression' or --task "
        "regression.",
        "graph = wgsrc.Graph(\n"
        "    graph.features, graph.edges, graph.labels.astype(float), graph.weights,\n"
        "    graph.directed, graph.groups, graph.times, edge_types=graph.edge_types,\n"
        "    edge_times=graph.edge_times, feature_names=graph.feature_names, task='regression',\n"
        ")\n"
        "report = wgsrc.diagnose(graph)",
    ),
    "leak": (
        "On its own, {leak.column!r} gives {leak.accuracy:.0%} balanced accuracy{binned}, on "
        "{leak.coverage:.0%} of the nodes." + _LEAK_EFFECT,
        _LEAK_ADVICE,
        _LEAK_CODE,
    ),
    "leak.class_marker": (
        "A value of {leak.column!r}, or its mere presence, marks {leak.coverage:.0%} of the class "
        "{value!r} and almost no other node." + _LEAK_EFFECT,
        _LEAK_ADVICE,
        _LEAK_CODE,
    ),
    "leak.quartile_marker": (
        "A value of {leak.column!r}, or its mere presence, marks {leak.coverage:.0%} of one "
        "quartile of the label and almost no other node." + _LEAK_EFFECT,
        _LEAK_ADVICE,
        _LEAK_CODE,
    ),
    "leak.perfect_features": (
        "The features alone reach {report.score_without_graph:.1f}% {metric}.",
        "Check that no column restates the label.",
        "print(wgsrc.{estimator}(['features']).fit(graph).column_importance())",
    ),
    "copies": (_COPIES, _COPIES_ADVICE, ""),
    "copies.with_gain": (
        _COPIES + " Random folds, which let a node learn from its duplicate, would show {effect}.",
        _COPIES_ADVICE,
        "",
    ),
    "components": (
        "The graph falls into separate components, and much of the gain lies within those that "
        "already have labels. For a new component, {effect} is left.",
        "If you will predict whole new components, name them with group= or --group.",
        "",
    ),
    "unlabelled": (
        "The unlabelled nodes have fewer edges, or fewer known labels near them, than the labelled "
        "ones have. For nodes like them, the graph gives {effect}, and the predictions should "
        "reach about {report.expected_score:.0f}% {metric}.",
        "Label some nodes like those that you want to predict.",
        "",
    ),
    "direction": (
        "No direction was declared, so the verdict uses none. Reading each edge from its first "
        "node to its second would add {effect}. Undirected pairs that were written from a sorted "
        "list would look the same.",
        "If the edges truly have a direction, declare it with directed=True or --directed.",
        "",
    ),
    "weights": (
        "The verdict does not use these numeric columns of the edges: {names}.",
        "If an edge column measures the strength of a tie, name it with weight= or --weight.",
        "",
    ),
    "classes": (
        "Some classes have too few labels, or too few on both sides of a fold, to decide the "
        "verdict, and are not scored: {names}. The errors by class still show them.",
        "",
        "",
    ),
    "use_graph": (
        "Against {baseline}, all its signals give {report.graph_effect}.",
        "Try {estimator}, the model that was measured here.{network}",
        _FIT_CODE,
    ),
    "add_degree": (
        "The degree adds {effect}. Against random edges with the same degrees, the real ones give "
        "{report.wiring_effect}.",
        "Add each node's degree as a feature before you try a graph model.{network}",
        "model = wgsrc.{estimator}(['features', 'degree']).fit(graph)\n"
        "predictions = model.predict()",
    ),
    "rank_with_graph": (
        "{ranking}",
        "Keep the graph if you rank nodes by their probability.{network}",
        "model = wgsrc.{estimator}().fit(graph)\nprobabilities = model.predict_proba()",
    ),
    "keep_graph": (
        "The graph gives {report.graph_effect}: it may help, or that may be chance.",
        "Keep the graph for now, and test any gain on new nodes.{network}",
        _FIT_CODE,
    ),
    "ignore_graph": (
        "Adding the graph to the features gives {report.graph_effect}.",
        "Start with a model that ignores the graph.{network}",
        "model = wgsrc.{estimator}(['features']).fit(graph)\npredictions = model.predict()",
    ),
    "find_signal": (
        "All the signals together beat guessing by {effect}.",
        "Look for other features or other edges.",
        "print(*graph.notes, sep='\\n')  # what became of each column",
    ),
    "add_labels": (
        "The interval rests on {report.n_scored:,} scored nodes.",
        "To settle the question, get {remedy}.",
        "",
    ),
    "keep_direction": ("Direction gives {effect}.", "Keep the direction of the edges.", ""),
    "keep_weights": ("Using them gives {effect}.", "Keep the weights of the edges.", ""),
    "keep_own_features": (
        "Against smoothing, keeping the two apart gives {effect}.",
        "Do not average a node's features with its neighbours'.",
        "",
    ),
}
DUPLICATE_CRITERIA = {
    "neighbours": "the same neighbours",
    "listed_links": "the same listed links",
    "features": "the same features",
    "near_features": "nearly the same features",
}
# Label propagation is never advised: it assumes homophily, and the label signal does not.
NETWORK_ADVICE = {
    None: "",
    "mlp": " Among neural networks, try an MLP first.",
    "gcn": " Among neural networks, try GCN first, which averages features over neighbours.",
    "graphsage": " Among neural networks, try GraphSAGE first, which keeps a node's features apart "
    "from its neighbours'.",
    "linkx": " Among neural networks, try LINKX first, which learns from who the neighbours are.",
}

NOTES = {
    "split": "Only the split's {count:,} training and validation labels were used. To use every "
    "label, diagnose the graph without it.",
    "duplicates": "No duplicate was predicted from its original. Duplicates found: {count:,}.",
    "sampled": "At most {count:,} nodes are scored, so large classes were sampled.",
    "future_edges": "No fold sees an edge that is dated after its test period or leads to a later "
    "node. Edges that no fold sees: {count:,}.",
    "subsampled_edges": "The held-out nodes' edges were subsampled to the degrees of the test "
    "nodes, so each fold lacks at least {count:,} edges.",
    "distant_labels": "Test nodes have few known labels nearby, so a matching share of the "
    "held-out nodes was predicted without neighbours' labels or ids.",
    "undated": "Labelled nodes without a time are in no fold: {count:,}.",
}
SOURCES = {
    "verdict": "The answers and the errors are {estimator}'s, on {report.n_scored:,} of "
    "{n_labelled:,} labelled nodes. Each was predicted with its label hidden, in {folds}{repeats}.",
    "predictions": "The predictions are {estimator}'s, fitted on all {n_labelled:,} labels.",
    "explanations": "Each node is explained by the model that made its prediction, and the columns "
    "are ranked by one fold's model on the nodes that it held out.",
    "fingerprint": "A fingerprint is that of another model, the paper's WG-SRC, on its own random "
    "sample of the nodes and at most a few thousand features. It uses no direction or weight.",
}
DECISION_RULES = {
    "binary": "A node is predicted to be {minority!r} when the probability of that is above the "
    "threshold {report.threshold:.3g}, the class's share of the labels.",
    "balanced": "A node gets the class whose probability is highest against that class's share of "
    "the labels, so that small classes are found as often as large ones.",
    "accuracy": "A node gets its most probable class.",
    "r2": "",
}

# The name and the meaning of each row of the page's tables.
SELECTIONS = {
    "features alone": ("Features alone", "the node's own columns, and no edges"),
    "everything": ("Everything", "features, edges and known labels: the verdict's model"),
    "smoothed features": ("Smoothed features", "its features, averaged with those around it"),
    "own and neighbours' features": ("Own and neighbours' features", "kept apart"),
    "features and degree": ("Features and degree", "the degree is its number of neighbours"),
    "features and links": ("Features and links", "which nodes it is linked to"),
    "links and known labels": ("Links and known labels", "labels nearby, and no features"),
    "everything, undirected": ("Everything but direction", ""),
    "everything, unweighted": ("Everything but weights", ""),
    "everything, rewired": (
        "Everything, on shuffled edges",
        "a control: each node keeps only its number of neighbours",
    ),
    "everything, directed as listed": (
        "Everything, with direction",
        "each edge read from its first node to its second",
    ),
}
SELECTIONS_WITHOUT_FEATURES = SELECTIONS | {
    "features alone": ("Guessing", ""),
    "everything": ("Everything", "edges and known labels: the verdict's model"),
    "features and degree": ("Degree", "the node's number of neighbours"),
    "features and links": ("Links", "which nodes it is linked to"),
}
FINGERPRINT = {
    "raw": ("Raw", "share of the evidence from a node's own features"),
    "low_pass": ("Low-pass", "share from averages over its neighbours"),
    "high_pass": ("High-pass", "share from how it differs from them"),
    "complexity": ("Complexity", "directions needed to describe a class"),
    "ridge_only": ("Ridge only", "share of nodes that only the ridge half gets right"),
    "hard": ("Hard", "share of nodes that both halves get wrong"),
    "high_pass_shift": ("High-pass shift", "high-pass share of wrong nodes less right ones"),
    "accuracy": ("Accuracy", "share of nodes that WG-SRC gets right"),
    "balanced_accuracy": ("Balanced accuracy", "the same, averaged over the classes"),
}
HOMOPHILY = {
    "edge": ("Edge homophily", "the share of edges that stay within a class"),
    "node": ("Node homophily", "the share of a node's neighbours in its class, on average"),
    "class_insensitive": ("Class-insensitive homophily", "the excess over chance by class: 0 to 1"),
    "adjusted": (
        "Adjusted homophily",
        "0 by chance, 1 if edges stay within classes, negative if they cross",
    ),
    "label_informativeness": (
        "Label informativeness",
        "what a neighbour's label tells of a node's: 0 (nothing) to 1",
    ),
}

"""What each release showed in its README, API page and visible cells still works.

The lists only grow. A line may change only together with an upgrade step in the changelog.
"""

import ast
import inspect
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import wgsrc
from book.tools.chapter import has_tag, list_chapters
from wgsrc import projection
from wgsrc.diagnosis.caveats import Caveat
from wgsrc.studies import statistics
from wgsrc.studies.repeats import run_repeats

ROOT = Path(__file__).parents[1]
# Paths below `wgsrc`. "=" marks an argument that has a default.
CALLS_0_1 = """
Graph(features, edges, labels, *, ids=, feature_names=, splits=, name=, notes=)
Graph.replace(*, features=, feature_names=, edges=, labels=, name=)
Split(train, val, test)
load(name)
read_graph(edges, nodes=, *, label, id=, features=, source=, target=)
as_graph(data, *, label=)
planted_graph(n_nodes=, n_classes=, n_features=, *, homophily=, feature_signal=, mean_degree=,
    degree_tail=, seed=)
paper_split(graph, repeat=, *, drawn=)
stratified_split(graph, train=, val=, *, seed=)
method.base.NodeClassifier.predict(nodes=)
method.base.NodeClassifier.decision_function(nodes=)
method.base.NodeClassifier.score(nodes=)
WGSRC(grid=, variant=, blocks=)
WGSRC.fit(graph, split, *, dictionary=)
WGSRC.explain(node)
WGSRC.inspect(nodes=)
ExtendedWGSRC(signals=, *, refit=, class_prior=, n_landmarks=, random_state=)
ExtendedWGSRC.fit(graph, split)
ExtendedWGSRC.contributions(nodes=)
ExtendedWGSRC.explain(node)
studies.baselines.GNN(kind=, *, hidden=, dropout=, learning_rate=, weight_decay=, max_epochs=,
    patience=, scale_rows=, directed=, refit=, random_state=, n_threads=)
studies.baselines.GNN.fit(graph, split)
studies.baselines.GNN.import_libraries()
diagnose(graph, split=, *, label=, n_draws=, seed=, n_jobs=)
Report.save(path)
Report.save_predictions(path)
Report.save_atlas(path)
Report.to_dict()
node_atlas(model, nodes=, *, adjust_for_size=)
fingerprint(model, nodes=, *, adjust_for_size=)
null_reference(model, nodes=, *, n_draws=, seed=, n_jobs=)
rewire(graph, seed=)
guidance(evidence)
diagnosis.guidance.check_guidance(fired, gains)
class_subspaces(model)
class_pairs(model, nodes=)
homophily(graph)
duplicates(graph, split)
find_twins(graph, split)
method.dictionary.Dictionary(graph, blocks=)
method.dictionary.Dictionary.rows(nodes, columns=)
method.operators.row_operator(adjacency)
method.operators.symmetric_operator(adjacency)
method.fisher.fisher_scores(dictionary, members)
method.fisher.select_coordinates(scores, n_coordinates)
method.subspaces.Subspace(mean, basis, scatter, mean_products)
method.subspaces.Subspace.from_rows(rows, max_dim)
method.subspaces.Subspace.rank(max_dim, energy)
method.subspaces.Subspace.truncated(rank)
method.subspaces.Subspace.residuals(rows, squared_norms=)
method.ridge.ridge_solve(gram, right_side, alpha)
method.fusion.fuse(pca, ridge, weight)
studies.repeats.run_repeats(graphs, models, n_repeats=, *, splitter=, fingerprints=, by_node=,
    n_jobs=)
studies.yardstick.dense_dictionary(x, adjacency)
studies.yardstick.refit(dictionary, y, train, n_coordinates, max_dim, energy, alphas, weight)
studies.yardstick.train_gnn(kind, x, adjacency, y, train, val, seed=)
studies.yardstick.train_hodge_residual(graphs, epochs=, seed=)
cli.main(argv=)
projection.GraphSet.dense(index)
projection.GraphSet.split(seed, n_graphs=)
plots.effects(table, ax=)
plots.error_shift(fingerprints, ax=)
plots.excess(reference, ax=)
plots.explanation(table, ax=, *, top=)
plots.intervals(runs, ax=, *, x=, y=, hue=)
plots.margins(atlas, ax=)
plots.pair_heatmap(pairs, ax=, *, value=)
plots.phase_portrait(atlas, ax=)
plots.simplex(fingerprints, ax=)
plots.subspace_ranks(subspaces, ax=)
plots.use_style()
plots.workflow(steps, ax=)
studies.protocols.paper_model(graph)
studies.protocols.atlas_model(graph)
studies.protocols.paper_baseline(graph)
studies.protocols.tuning_candidates(graph)
studies.statistics.paired_gains(runs, reference, measure=)
studies.statistics.mean_interval(values, test_to_train=)
studies.statistics.summarise_gains(gains)
studies.statistics.across_datasets(mean_gains)
studies.statistics.mean_table(runs, measure=)
studies.statistics.summary_rows(means)
studies.statistics.best_on_validation(runs)
studies.calibration.calibrate(settings, *, verdicts=, n_jobs=)
studies.calibration.rewired_verdicts(graphs, n_copies, *, n_jobs=)
studies.profiling.seconds(job, *arguments, runs=, **options)
studies.profiling.in_new_process(setup, job)
studies.profiling.machine(size=)
projection.GraphSet(features, edges, sizes, labels, name=)
projection.HodgeResidual(n_features, n_classes=)
projection.MLP(n_features, n_classes=)
projection.compare(runs, by=, interval=)
projection.evaluate(model, graphs, features=)
projection.load(dataset, name=)
projection.make_arm(arm, n_features, n_classes=, seed=)
projection.next_step(confirmed)
projection.project(features, dim, method=, seed=, fit_rows=)
projection.run(dataset, arm=, dim=, seeds=, epochs=, *, method=, learning_rate=, n_graphs=,
    n_jobs=)
projection.train(model, graphs, order, learning_rate=, features=)
projection.verdicts(reduced, expanded, reference)
"""
# The names that version 0.2.0 added, or whose arguments it changed.
CALLS_0_2 = """
ExtendedWGSRC(signals=, *, fisher=, gaussian=, refit=, class_prior=, n_landmarks=, random_state=)
ExtendedWGSRC.column_importance(nodes=, *, ids=, rows=)
ExtendedWGSRC.contributions(nodes=, *, ids=, rows=)
ExtendedWGSRC.explain(node=, *, ids=, rows=, against=, top=)
ExtendedWGSRC.fit(graph, split=)
ExtendedWGSRC.inspect(nodes=, *, ids=, rows=)
ExtendedWGSRC.predict_proba(nodes=, *, ids=, rows=)
Graph(features, edges, labels, weights=, directed=, groups=, times=, *, ids=, feature_names=,
    exclude=, splits=, split_rule=, name=, label_name=, notes=)
Graph.check_split(split)
Graph.replace(*, features=, feature_names=, edges=, weights=, directed=, labels=, groups=, times=,
    splits=, name=, notes=)
Graph.without_labels(rows)
Probe(draws_on, rivals, signals, n_probed, nodes)
Report.to_html(*, whole_page=)
Report.to_json()
Split.from_ids(graph, train, val=, test=)
WGSRC.explain(node=, *, ids=, rows=)
WGSRC.inspect(nodes=, *, ids=, rows=)
as_graph(data, *, label=, weight=, directed=, group=, time=, exclude=)
class_pairs(model, nodes=, *, ids=, rows=)
diagnosis.likeness.distances(rows, guide, traits=)
diagnosis.recommendation.recommend(row, guide)
diagnosis.verdict.Verdict(graph, split=, *, seed=, n_jobs=)
field_guide()
fingerprint(model, nodes=, *, ids=, rows=, adjust_for_size=)
method.base.NodeClassifier.decision_function(nodes=, *, ids=, rows=)
method.base.NodeClassifier.predict(nodes=, *, ids=, rows=)
method.base.NodeClassifier.predict_proba(nodes=, *, ids=, rows=)
method.base.NodeClassifier.score(nodes=, *, ids=, rows=)
method.blocks.whole_dictionary(graph)
method.fisher.scatter_ratio(classes)
method.fusion.scaled(scores, train)
method.ridge.ridge_scores(f, train, one_hot, alpha)
node_atlas(model, nodes=, *, ids=, rows=, adjust_for_size=)
null_reference(model, nodes=, *, ids=, rows=, n_draws=, seed=, n_jobs=)
plots.graph_map(guide, ax=, *, own=)
plots.style.legend_above(ax, n_columns=)
plots.table(frame, caption, headings=, formats=, mark=)
plots.workflow(steps, ax=, *, vertical=)
preprocessing.arrays.dense(matrix)
probe_predictions(graph, split, predictions, *, white_box=, seed=)
read_graph(edges, nodes=, *, label, id=, features=, source=, target=, weight=, directed=, group=,
    time=, exclude=)
runtime.threads.allowed_threads()
signal_table(graph, split=, *, signals=, seed=)
studies.baselines.GNN(kind=, *, hidden=, dropout=, learning_rate=, weight_decay=, max_epochs=,
    patience=, scale_rows=, directed=, class_weight=, refit=, random_state=, n_threads=)
studies.calibration.seeded_verdicts(graphs, n_seeds, *, n_jobs=)
studies.calibration.trap_verdicts(settings, *, n_jobs=)
studies.results.results_table(runs, style=, *, measure=, digits=)
studies.survey.Survey(table, by_fold)
studies.survey.describe_graphs(graphs, seed=, *, n_jobs=)
studies.survey.survey(graphs, *, n_predictions=, n_jobs=)
studies.traps.trap_graph(trap, helps, seed=)
tuned_splits(graph)
"""
CALLS = re.findall(r"([\w.]+)\(([^)]*)\)", CALLS_0_1 + CALLS_0_2)
NAMES = """
PAPER_GRAPHS OTHER_GRAPHS
diagnosis.atlas.FAMILIES diagnosis.guidance.PAPER_RULES diagnosis.guidance.EXCESS_RULES
method.dictionary.BLOCKS method.grids.VARIANTS
method.subspaces.Subspace.from_gram method.subspaces.Subspace.in_coordinates
plots.style.BLUE plots.style.GREY plots.style.INK plots.style.ORANGE plots.style.SKY
studies.published.TABLE_1 studies.published.TABLES_2_AND_3 studies.published.ACROSS_DATASETS
studies.published.TABLE_4 studies.published.TABLE_5 studies.published.TABLE_7
ExtendedWGSRC.families_ ExtendedWGSRC.subspaces_ Graph.arcs Graph.degree Graph.digest
Graph.has_features Graph.links Graph.n_edges Graph.weighted_links KNOWN_GRAPHS Probe.by_class
Probe.by_degree Probe.by_neighbours Probe.by_quadrant Probe.by_region Probe.missed Probe.overall
Probe.unexplained Report datasets.benchmarks.BENCHMARKS datasets.tuned.TUNED_GRAPHS
diagnosis.field_guide.GAINS diagnosis.likeness.FINGERPRINT diagnosis.likeness.SIGNALS
diagnosis.likeness.WIRING diagnosis.recommendation.NETWORKS diagnosis.result.Diagnosis
diagnosis.result.Diagnosis.atlas diagnosis.result.Diagnosis.decision_rule
diagnosis.result.Diagnosis.description diagnosis.result.Diagnosis.hardest_reasons
diagnosis.result.Diagnosis.important_columns diagnosis.result.Diagnosis.label_name
diagnosis.result.Diagnosis.n_scored diagnosis.result.Diagnosis.predictions
diagnosis.result.Diagnosis.recommended diagnosis.result.Diagnosis.similar
diagnosis.result.Diagnosis.similar_in_words diagnosis.result.Diagnosis.threshold
method.blocks.BLOCKS plots.style.WIDTH projection.GraphSet.digest studies.published.FIGURE_8
"""
# The keys here and below are expressions over the `examples` fixture.
ATTRIBUTES = {
    "graph": """name notes ids features feature_names labels classes codes edges adjacency splits
        n_nodes n_edges degree arcs directed links weights direction_declared split_rule groups
        times label_name""",
    "split": "train val test",
    "model": """grid variant blocks graph_ split_ best_params_ best_score_ search_trace_ classes_
        dictionary_ fisher_scores_ selected_ subspaces_ coef_""",
    "model.subspaces_[0]": "mean basis",
    "model.inspect()": "pca ridge fused evidence",
    "extended": """signals graph_ split_ classes_ weights_ class_prior_ best_score_
        fit_nodes_ landmarks_""",
    "report": """graph_helps features_help graph_effect features_effect features_alone next_steps
        interventions fingerprint homophily duplicates hardest_nodes notes probe predictions
        atlas graph_helps_through score_with_graph score_without_graph wiring_effect new_nodes
        caveats class_errors ranking sources label_name n_scored threshold decision_rule recommended
        description similar similar_in_words important_columns hardest_reasons""",
    "Caveat": "kind finding advice effect",
    "report.verdict": "graph_helps graph_effect",
    "probe": """draws_on rivals signals n_probed nodes unexplained overall by_region by_quadrant
        by_class by_degree by_neighbours missed""",
    "report.graph_effect": "gain low high",
    "report.next_steps[0]": "advice evidence",
    "projection.load('generated')": """name features kinds codes classes sizes laplacian
        counts mixing""",
}
SHARES = "raw low_pass high_pass"
COMPONENTS = f"{SHARES} complexity ridge_only hard high_pass_shift"
ATLAS = f"""degree label correct pca_prediction ridge_prediction pca_margin ridge_margin quadrant
    {SHARES}"""
COLUMNS = {
    "model.explain(split.test[0])": "block feature pca ridge contribution",
    "model.search_trace_": "n_coordinates max_dim energy alphas weight val_accuracy",
    "extended.explain(split.test[0])": "signal column neighbour contribution",
    "extended.column_importance()": "importance own neighbours",
    "wgsrc.node_atlas(model, 'test')": f"part prediction {ATLAS} share_X share_X-SX",
    "wgsrc.node_atlas(extended)": f"part prediction {ATLAS}",
    "wgsrc.fingerprint(model, adjust_for_size=False)": COMPONENTS,
    "wgsrc.fingerprint(extended)": COMPONENTS,
    "reference": "observed null null_sd excess p_value",
    "reference.observed": f"{COMPONENTS} balanced_accuracy",
    "wgsrc.guidance(reference)": "advice variant helps",
    "wgsrc.guidance(reference.observed)": "condition advice variant helps",
    "wgsrc.class_subspaces(model)": "dataset label rank retained",
    "wgsrc.class_pairs(model)": "a b overlap confusion",
    "wgsrc.homophily(graph)": "edge node class_insensitive adjusted label_informativeness",
    "wgsrc.duplicates(graph, split)": "share copy_accuracy",
    "wgsrc.find_twins(graph, split)": "neighbours features",
    "report.interventions.reset_index()": "signals gain low high",
    "report.fingerprint": "observed null null_sd excess p_value",
    "report.predictions": "prediction margin probability_0",
    "report.class_errors": "labels decides recall precision recall_without_graph mistaken_for",
    "report.ranking": "roc_auc average_precision",
    "report.similar": "distance near alike differs best_network",
    "report.hardest_reasons": "signal column neighbour contribution",
    "report.sources": "verdict predictions explanations fingerprint",
    "probe.signals": "reproduced reproduced_low reproduced_high unique same_class",
    "probe.unexplained": "share low high",
    "probe.overall": "accuracy white_box difference",
    "report.atlas": f"probe_part probe_prediction {ATLAS}",
    "report.to_dict()": """name n_nodes n_edges n_features n_classes n_labelled graph_helps
        graph_effect features_help features_effect features_alone next_steps homophily
        interventions fingerprint duplicates hardest_nodes notes label headline has_features
        graph_helps_through score_with_graph score_without_graph wiring_effect new_nodes n_scored
        caveats recommended class_errors ranking threshold decision_rule important_columns
        hardest_reasons sources similar""",
    "runs": f"""dataset model repeat val_accuracy test_accuracy n_train n_test cpu_seconds correct
        {COMPONENTS}""",
    "statistics.summarise_gains(gains)": "dataset model mean low high corrected_low corrected_high",
}
PLOTS = [
    "effects(report.interventions.reset_index())",
    "error_shift(runs)",
    "excess(reference)",
    "explanation(model.explain(split.test[0]))",
    "explanation(extended.explain(split.test[0]), top=8)",
    "graph_map(wgsrc.field_guide(), own=report.description)",
    "intervals(gains, y='model')",
    "margins(wgsrc.node_atlas(model, 'test'))",
    "pair_heatmap(wgsrc.class_pairs(model), value='confusion')",
    "phase_portrait(wgsrc.node_atlas(model, 'test'))",
    "simplex(runs)",
    "subspace_ranks(wgsrc.class_subspaces(model))",
    "workflow(pd.DataFrame({'stage': [0, 1], 'text': ['a', 'b']}))",
]
OPTIONS = """edges nodes label id features source target out predictions atlas seed directed
    undirected exclude group json time weight"""


@pytest.fixture(scope="module")
def examples():
    graph = wgsrc.planted_graph(200, n_features=8)
    split = wgsrc.paper_split(graph)
    model = wgsrc.WGSRC("reduced").fit(graph, split)
    variants = {name: wgsrc.WGSRC("reduced", name) for name in ["full", "raw_only"]}
    runs = run_repeats(graph, variants, 2, fingerprints=True, by_node=True, n_jobs=1)
    return {
        "wgsrc": wgsrc,
        "pd": pd,
        "projection": projection,
        "statistics": statistics,
        "Caveat": Caveat,
        "probe": wgsrc.probe_predictions(graph, split, model.predict_proba()),
        "graph": graph,
        "split": split,
        "model": model,
        "extended": wgsrc.ExtendedWGSRC(class_prior="estimated").fit(graph, split),
        "reference": wgsrc.null_reference(model, "val", n_draws=19, n_jobs=1),
        "report": wgsrc.diagnose(graph, n_draws=2, n_jobs=1),
        "runs": runs,
        "gains": statistics.paired_gains(runs, "full"),
    }


@pytest.mark.parametrize(("path", "listed"), CALLS)
def test_callable_accepts_released_arguments(path, listed):
    signature = inspect.signature(pkgutil.resolve_name(f"wgsrc.{path}"))
    instance = ["self"] if "self" in signature.parameters else []
    leading, _, trailing = listed.partition("*")
    by_position = re.findall(r"\w+", leading)
    by_name = re.findall(r"(\w+)=", trailing) + re.findall(r", (\w+)(?=,|$)", trailing)
    required = re.findall(r"(?<![\w*])(\w+)(?:,|$)", listed)

    bound = signature.bind(*instance, *by_position, **{name: name for name in by_name})
    for name in [*by_position, *by_name]:
        assert bound.arguments.get(name) == name
    signature.bind(*instance, **dict.fromkeys(required))


@pytest.mark.parametrize("path", NAMES.split())
def test_released_name_resolves(path):
    assert pkgutil.resolve_name(f"wgsrc.{path}") is not None


@pytest.mark.parametrize("expression", ATTRIBUTES)
def test_object_has_released_attributes(examples, expression):
    value = eval(expression, examples)
    assert [name for name in ATTRIBUTES[expression].split() if not hasattr(value, name)] == []


@pytest.mark.parametrize("expression", COLUMNS)
def test_table_has_released_columns(examples, expression):
    assert set(COLUMNS[expression].split()) <= set(eval(expression, examples).keys())


@pytest.mark.parametrize("call", PLOTS)
def test_plot_accepts_released_table_and_returns_axes(examples, call):
    assert isinstance(eval(f"wgsrc.plots.{call}", examples), plt.Axes)
    plt.close("all")


def test_contributions_sum_to_scores(examples):
    parts = examples["extended"].contributions("test")
    assert "class prior" in parts
    np.testing.assert_allclose(sum(parts.values()), examples["extended"].decision_function("test"))


def test_integers_are_row_indices_when_graph_has_default_ids(examples):
    model = examples["model"]
    np.testing.assert_array_equal(model.predict(examples["split"].test), model.predict("test"))


def test_graph_name_lists_are_unchanged():
    assert " ".join(wgsrc.PAPER_GRAPHS) == (
        "amazon-computers amazon-photo chameleon cornell texas wisconsin"
    )
    assert " ".join(wgsrc.OTHER_GRAPHS) == (
        "chameleon-filtered squirrel actor cora citeseer coauthor-cs minesweeper tolokers"
    )


def test_command_has_released_options(capsys):
    with pytest.raises(SystemExit):
        pkgutil.resolve_name("wgsrc.cli.main")(["diagnose", "--help"])
    assert set(OPTIONS.split()) <= set(re.findall(r"--(\w+)", capsys.readouterr().out))


def find_listed_paths():
    """The full path of each name that a directive of the API page documents."""
    page = "\n".join(path.read_text("utf-8") for path in sorted(ROOT.glob("book/api/*.md")))
    directives = re.findall(r"^\.\. (\w+):: (.+(?:\n {10}.+)*)(?:\n +:members:(.*))?", page, re.M)
    paths = set()
    module = None
    for directive, names, members in directives:
        if directive == "currentmodule":
            module = names
        elif directive != "rubric":
            for name in re.findall(r"[\w.]+", names):
                path = name if name.startswith("wgsrc.") else f"{module}.{name}"
                paths |= {path, *(f"{path}.{member}" for member in re.findall(r"\w+", members))}
    return paths


def find_used_paths(source):
    """The full path of each name of wgsrc that `source` imports, or reads from a module."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {"wgsrc": "wgsrc"}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    paths = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", ast.unparse(node)):
            head, _, tail = ast.unparse(node).partition(".")
            if head in imported:
                paths.add(f"{imported[head]}.{tail}")
    return {
        path
        for path in paths
        if path.startswith("wgsrc.") and is_module(path.rpartition(".")[0]) and not is_module(path)
    }


def is_module(path):
    return inspect.ismodule(pkgutil.resolve_name(path))


def test_every_name_on_api_page_resolves():
    for path in find_listed_paths():
        pkgutil.resolve_name(path)


def test_used_paths_include_imports_and_module_attributes():
    source = """
from wgsrc.method import ridge as solver
from wgsrc.method.blocks import BLOCKS
solver.ridge_solve(wgsrc.Split.from_ids, wgsrc.datasets.load_tables)
"""
    expected = ["method.ridge.ridge_solve", "method.blocks.BLOCKS", "Split", "datasets.load_tables"]
    assert find_used_paths(source) == {f"wgsrc.{path}" for path in expected}


@pytest.mark.parametrize("chapter", list_chapters(ROOT), ids=lambda chapter: chapter.name)
def test_visible_cells_use_only_names_on_api_page(chapter):
    sources = [
        cell.source
        for cell in chapter.read_script().cells
        if cell.cell_type == "code"
        and not (has_tag(cell, "remove-cell") or has_tag(cell, "remove-input"))
    ]
    assert find_used_paths("\n".join(sources)) - find_listed_paths() == set()

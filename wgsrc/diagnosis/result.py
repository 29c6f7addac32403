"""`Diagnosis`: the results of `diagnose`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.diagnosis import advice, errors, likeness
from wgsrc.diagnosis.ablation import ALL_SIGNALS, DUMMY, FEATURES, LABELS
from wgsrc.diagnosis.atlas import node_atlas
from wgsrc.diagnosis.caveats import Caveat
from wgsrc.diagnosis.duplicates import duplicates
from wgsrc.diagnosis.effects import Effect
from wgsrc.diagnosis.field_guide import describe_graph, field_guide, summarise_ablation
from wgsrc.diagnosis.folds import make_grouped_plan
from wgsrc.diagnosis.homophily import homophily
from wgsrc.diagnosis.metrics import RANKING_METRICS
from wgsrc.diagnosis.null import estimate_fingerprint
from wgsrc.diagnosis.predictor import NodePredictor
from wgsrc.diagnosis.recommendation import recommend
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.graph import Graph
from wgsrc.method.estimator import WGSRC
from wgsrc.method.nodes import find_rows
from wgsrc.migration import VersionedPickleMixin, recompute_missing_fields
from wgsrc.split import Split

FINGERPRINT_COLUMNS = ["observed", "null", "null_sd", "excess", "p_value"]
# A convention.
N_HARDEST_NODES = 10


@recompute_missing_fields
class Diagnosis(VersionedPickleMixin):
    """Whether a graph helps to predict its labels, and the measurements behind the answer.

    Scores are in percent and gains in percentage points, of the metric `scoring`. For a numeric
    target, the parts that need classes are empty or None. The properties fit models on first use.
    A pickle holds the attributes and the tables computed so far, and no model but `probe`.

    Attributes
    ----------
    graph, split, scoring, seed, n_draws
        The inputs, from which everything else can be recomputed.
    graph_helps, features_help : "yes", "no" or "unclear"
        Without features, `features_help` is "no" and its effects are 0.
    graph_helps_through : "wiring", "degree", "unclear" or None
        For a yes: whether it matters who is linked to whom, or only how many links a node has.
    score_with_graph, score_without_graph, chance_score : float
        The last is the score of predicting the class prior or the mean.
    expected_score : float or None
        The score to expect of `predictions`, measured on held-out nodes with as many edges and
        nearby labels as the unlabelled nodes have. None if every node is labelled.
    graph_effect, features_effect, features_alone, wiring_effect : Effect
        The `gain`, with its 95% interval from `low` to `high`: from adding the graph to the
        features, from adding the features to the graph, over guessing, and (None unless the graph
        helps) over random edges with the same degrees.
    edge_type_effects : DataFrame
        Each edge type's own `gain` over the features, from `low` to `high`. Empty without types.
    new_nodes : str
        The kind of new node for which all this holds, in words.
    n_scored : int
        How many nodes were predicted with their label hidden.
    caveats : list of Caveat
        What could make the verdict mislead.
    next_steps : list of Step
        Each `advice` with its `evidence`. The first is the main advice, and has `code`. The
        caveats' advice is among them.
    recommended : str or None
        The network that the advice names: "mlp", "gcn", "graphsage" or "linkx".
    interventions : DataFrame
        The ablation: each selection of signals, its score, and its gain over the features alone.
    class_errors : DataFrame
        Each class's `labels`, whether it `decides` the verdict, its `recall` and `precision`, its
        `recall_without_graph`, and what it is most often `mistaken_for`.
    ranking, ranking_effects : DataFrame
        For two classes, the `roc_auc` and `average_precision` of the rarer one with and without
        the graph, and the graph's `gain` in each, from `low` to `high`.
    threshold : float or None
        With two classes, the probability above which the rarer one is predicted.
    decision_rule : str
        How a probability becomes a prediction, in words.
    homophily, duplicates, hardest_nodes
        The tables of `wgsrc.homophily` and `wgsrc.duplicates`, and the worst errors of each kind.
    sources : dict
        For "verdict", "predictions", "explanations" and "fingerprint": which model, which nodes.
    notes : list of str
        What was done with the data, and where a sample was used.
    """

    # The text, which `wgsrc.report.wording` fills in.
    new_nodes: str
    decision_rule: str
    caveats: list[Caveat]
    next_steps: list[advice.Step]
    sources: dict[str, str]
    notes: list[str]

    def __init__(self, graph: Graph, verdict: Verdict, n_draws: int | None) -> None:
        self.graph = graph
        self.verdict = verdict
        self.split = verdict.split
        self.scoring = verdict.scoring
        self.seed = verdict.seed
        self.n_draws = n_draws
        self.graph_helps = verdict.graph_helps
        self.graph_helps_through = verdict.through
        self.graph_effect = verdict.graph_effect
        self.wiring_effect = verdict.wiring_effect

        ablation = verdict.full_ablation
        self.n_scored = ablation.n_scored
        self.score_with_graph = ablation.get_score(ALL_SIGNALS)
        self.score_without_graph = ablation.get_score(FEATURES)
        self.chance_score = ablation.get_score(DUMMY)
        expected_score = verdict.unlabelled_ablation.get_score(ALL_SIGNALS)
        self.expected_score = expected_score if len(verdict.unlabelled) else None
        self.features_alone = ablation.compare(FEATURES, DUMMY)
        self.features_effect = ablation.compare(ALL_SIGNALS, LABELS)
        if not graph.has_features:
            self.features_alone = self.features_effect = Effect(0.0, 0.0, 0.0)
        self.features_help = "yes" if self.features_alone.low > 0 else self.features_effect.answer

        names = [name for name in ablation.predictions if isinstance(name, str) and name != DUMMY]
        self.interventions = _tabulate_effects(map(ablation.compare, names), names, "signals")
        self.interventions.loc[FEATURES] = 0.0
        self.interventions.insert(0, self.scoring, list(map(ablation.get_score, names)))
        effects = [ablation.compare((edge_type,)) for edge_type in verdict.edge_types]
        self.edge_type_effects = _tabulate_effects(effects, verdict.edge_types, "edge_type")
        self.duplicates = _tabulate_duplicates(verdict)
        self.hardest_nodes = errors.rank_errors(ablation, graph).head(N_HARDEST_NODES)

        has_classes = graph.task == "classification"
        self.homophily = homophily(verdict.graph) if has_classes else pd.Series()
        self.class_errors = errors.compute_class_errors(ablation, verdict.graph)
        metrics = [*RANKING_METRICS] if len(self.class_errors) == 2 else []
        rankings = list(map(ablation.with_scoring, metrics))
        effects = [ranking.compare(ALL_SIGNALS) for ranking in rankings]
        self.ranking_effects = _tabulate_effects(effects, metrics, "metric")
        self.ranking = pd.DataFrame([], pd.Index([], name="signals"), [*RANKING_METRICS], float)
        self.threshold = self.recommended = None
        if metrics:
            for name in (ALL_SIGNALS, FEATURES):
                self.ranking.loc[name] = [ranking.get_score(name) for ranking in rankings]
            counts = self.class_errors["labels"]
            self.threshold = 0.5 if self.scoring == "accuracy" else min(counts) / sum(counts)
        if has_classes:
            # The recommended network reads the edges exactly if the main advice is to do so.
            step, _ = advice.select_model_step(verdict, self.ranking_effects)
            row = pd.Series(summarise_ablation(verdict))
            row["graph_helps"] = "no" if step in advice.STEPS_WITHOUT_GRAPH else "yes"
            self.recommended = recommend(row, field_guide())

    @property
    def label_name(self) -> str:
        """The column that is predicted."""
        return self.graph.label_name

    @cached_property
    def probe(self) -> WGSRC | None:
        """The paper's model on a sample of the nodes. None without classes or features."""
        return self._fingerprinting[0]

    @cached_property
    def fingerprint(self) -> pd.DataFrame:
        """A `null_reference` of `probe`, or an empty table."""
        return self._fingerprinting[1]

    @cached_property
    def description(self) -> pd.Series | None:
        """This graph as a row of the `field_guide`, without the family and the models' scores."""
        return describe_graph(self.verdict, self.fingerprint) if len(self.graph.classes) else None

    @cached_property
    def similar(self) -> pd.DataFrame:
        """The `field_guide`, nearest first. It is empty for a numeric target.

        Each known graph has its `distance`, whether that is `near`, in what the two are `alike`,
        and in what it `differs` most. `best_network` says what won there.
        """
        if self.description is None:
            return pd.DataFrame()
        return likeness.find_similar_graphs(self.description, field_guide())

    @property
    def similar_in_words(self) -> str:
        """The nearest known graph and what won there, or that none is near."""
        return likeness.describe_nearest_graph(self.similar) if len(self.similar) else ""

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """For each unlabelled node, by the model and the `decision_rule` that were scored.

        The columns are `prediction` and, for classes, its `margin` over the runner-up (from 0 to
        1) and a calibrated `probability_<class>` for each class.
        """
        return self.predictor.predict(np.flatnonzero(~self.graph.is_labelled))

    @cached_property
    def out_of_fold_predictions(self) -> pd.DataFrame:
        """For each scored node: `label`, and `prediction` and `probability_<class>` with it hidden.

        Where cross-validation was repeated, these are the first repeat's.
        """
        return self.predictor.predict_out_of_fold()

    def explain_node(self, node_id: Any) -> pd.DataFrame:
        """The reasons for one node's prediction in this report, by the model that made it.

        The table is that of `ExtendedWGSRC.explain`. A scored node is explained by the fold that
        held it out, and any other node by the model that is fitted on all labels.
        """
        rows = find_rows(self.graph.ids, [node_id])
        table = self.out_of_fold_predictions[self.predictor.samples["node"].to_numpy() == rows]
        if table.empty:
            table = self.predictor.predict(rows)
        return self.predictor.explain(rows.item(), table["prediction"].item())

    @cached_property
    def atlas(self) -> pd.DataFrame:
        """The `node_atlas` of every node under `probe`, which is not the model of `predictions`."""
        if self.probe is None:
            raise ValueError("An atlas needs classes and features, and this graph lacks one.")
        names = {"part": "probe_part", "prediction": "probe_prediction"}
        return node_atlas(self.probe).rename(columns=names).assign(label=self.graph.labels)

    @cached_property
    def important_columns(self) -> pd.DataFrame:
        """`column_importance` of one fold's model, on nodes that it held out."""
        return self.predictor.compute_column_importance()

    @cached_property
    def hardest_reasons(self) -> pd.DataFrame:
        """Why each of the `hardest_nodes` went wrong: the signals that misled most.

        A `contribution` is measured from a typical node. It counts towards the predicted class and
        against the node's own in log-odds, or it is in the units of a numeric target. `column`,
        its `value` and `neighbour` name the signal's largest parts, where it has any.
        """
        return self.predictor.explain_errors(self.hardest_nodes.query("margin < 0"))

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(self.graph, self.split, scoring=self.scoring, seed=self.seed)

    @cached_property
    def predictor(self) -> NodePredictor:
        return NodePredictor(self.verdict, self.graph)

    @cached_property
    def _fingerprinting(self) -> tuple[WGSRC | None, pd.DataFrame]:
        if self.graph.has_features and len(self.graph.classes):
            verdict = self.verdict
            return estimate_fingerprint(verdict.graph, self.seed, self.n_draws, verdict.n_jobs)
        return None, pd.DataFrame(columns=FINGERPRINT_COLUMNS, dtype=float).rename_axis("component")

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key not in ("verdict", "predictor")
        }


def _tabulate_effects(effects: Iterable[Effect], names: list, index_name: str) -> pd.DataFrame:
    return pd.DataFrame(effects, pd.Index(names, name=index_name), Effect._fields, float)


def _tabulate_duplicates(verdict: Verdict) -> pd.DataFrame:
    """Duplicates across a random fold. With a split, the share is of its test nodes."""
    graph, split, group_ids = verdict.graph, verdict.split, verdict.duplicate_ids
    singletons = np.arange(graph.n_nodes)
    fold = make_grouped_plan("random", graph, singletons, singletons, verdict.seed).folds[0]
    table = duplicates(graph, Split(fold.train, None, fold.test), group_ids=group_ids)
    if split and len(split.test):
        table["share"] = duplicates(graph, split, group_ids=group_ids)["share"]
    return table if graph.has_features else table.drop("features")

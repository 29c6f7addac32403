"""`diagnose`: from whatever graph a reader has to a report."""

from typing import Any

from wgsrc.diagnosis.advice import collect_findings
from wgsrc.diagnosis.verdict import Verdict
from wgsrc.io.convert import as_graph
from wgsrc.report.report import Report
from wgsrc.report.wording import fill_text
from wgsrc.split import Split


def diagnose(
    graph: Any,
    split: Split | None = None,
    *,
    label: str | None = None,
    scoring: str | None = None,
    n_draws: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Report:
    """Measure whether a graph helps to predict its labels, which signals carry them, and what next.

    This is an ablation of `ExtendedWGSRC` under repeated, grouped cross-validation. The folds run
    forward if the graph has `times`, hold out whole `groups` if it has those, and match the
    connectivity of the split's test nodes, if there is a split. The limits are 300 classes, 10^8
    edges, 10^9 stored feature values and 10^8 nodes times classes.

    Parameters
    ----------
    graph : Graph, PyG Data or NetworkX graph
        `read_graph` makes one from files or tables. Features are put on a common scale.
    split : Split, optional
        Only its training and validation labels are used, and held-out nodes have as few known
        labels near them as its test nodes have. The default is the graph's own first split, if
        it has one; `graph.replace(splits=[])` has none.
    label : str, optional
        The node attribute that holds the label, for a NetworkX graph.
    scoring : str, optional
        The metric, by scikit-learn's name: "balanced_accuracy" (the default), "accuracy", "roc_auc"
        or "average_precision" for classes, and "r2" for a numeric target. The ranking metrics are
        for the rarer of two classes, or the one-vs-rest macro average of more.
    n_draws : int, optional
        Rewired graphs behind the fingerprint's null reference: by default from 19 on a small graph
        down to 4 on a large one. They are drawn when the fingerprint is first read.
    seed : int
        For the folds and the rewiring.
    n_jobs : int, optional
        Workers for the folds and the rewired graphs, on joblib's current backend.

    Examples
    --------
    >>> import wgsrc
    >>> report = wgsrc.diagnose(wgsrc.load("generated-noise-features"), n_draws=2)
    >>> report.graph_helps, report.graph_helps_through
    ('yes', 'wiring')
    """
    if n_draws is not None and n_draws < 1:
        raise ValueError(f"n_draws must be at least 1, not {n_draws}.")
    graph = as_graph(graph, label=label)
    verdict = Verdict(graph, split, scoring=scoring, seed=seed, n_jobs=n_jobs)
    report = Report(graph, verdict, n_draws)
    fill_text(report, *collect_findings(verdict, report.ranking_effects))
    return report

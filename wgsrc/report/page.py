"""A report as one HTML page, which needs no other file and no network."""

from functools import cache
from typing import Any

import jinja2
import pandas as pd

from wgsrc.diagnosis.ablation import FEATURES
from wgsrc.diagnosis.errors import rank_errors
from wgsrc.diagnosis.likeness import embed_graphs
from wgsrc.diagnosis.recommendation import NETWORKS
from wgsrc.diagnosis.result import Diagnosis
from wgsrc.report import drawing, messages, wording

# Resource limits: the nodes that the search holds in a file and in a notebook's output, and the
# characters of an id that it keeps.
MAX_SEARCH_NODES = 5000
MAX_EMBEDDED_SEARCH_NODES = 200
MAX_ID_LENGTH = 100


def render_page(report: Diagnosis, whole_page: bool) -> str:
    """Fill the template. Every name from the user's data is escaped."""
    interventions = report.interventions.sort_values("gain", ascending=False)
    importance = report.important_columns["importance"]
    scored = report.out_of_fold_predictions
    context = {
        "interventions": interventions.loc[[FEATURES, *interventions.index.drop(FEATURES)]],
        "column_shares": importance[importance > 0] / importance.sum(),
        "hard_nodes": _describe_hard_nodes(report),
        "search": _index_nodes(
            report, MAX_SEARCH_NODES if whole_page else MAX_EMBEDDED_SEARCH_NODES
        ),
    }
    if report.graph.task == "regression":
        context["mean_absolute_error"] = (scored["label"] - scored["prediction"]).abs().mean()
    else:
        context["mistakes"] = scored.query("label != prediction").value_counts(
            ["label", "prediction"]
        )
        context["points"] = embed_graphs(report.similar, report.description)
    return _load_template().render(context, report=report, whole_page=whole_page)


@cache
def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wgsrc.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(number=_format_number, count_of=wording.format_count)
    environment.tests.update(present=pd.notna)
    environment.globals.update(
        wording=wording, messages=messages, drawing=drawing, networks=NETWORKS
    )
    return environment.get_template("page.html")


def _format_number(value: float, specification: str, unit: str = "") -> str:
    """With a true minus sign, and a dash for a missing value."""
    return "–" if pd.isna(value) else format(value, specification).replace("-", "−") + unit


def _describe_hard_nodes(report: Diagnosis) -> list[dict[str, Any]]:
    """Each of the hardest nodes that is an error, with its neighbours' labels and its reasons."""
    # This graph has only the labels that may be used.
    graph = report.verdict.graph
    reasons = wording.format_reasons(report.hardest_reasons)
    nodes = []
    for node_id, node in report.hardest_nodes.query("margin < 0").to_dict("index").items():
        labels = graph.labels[graph.adjacency[[graph.ids.get_loc(node_id)]].indices]
        node["neighbour_labels"] = pd.Series(labels).dropna()
        nodes.append({"id": node_id, "reasons": reasons[node_id], **node})
    return nodes


def _index_nodes(report: Diagnosis, max_nodes: int) -> dict[str, Any]:
    """The search's data: unlabelled nodes of the rarest predicted classes, and the worst errors."""
    errors = rank_errors(report.verdict.ablation, report.graph)
    unlabelled = report.predictions
    frequency = unlabelled.groupby("prediction")["prediction"].transform("size")
    unlabelled = unlabelled.iloc[frequency.argsort(kind="stable")]
    unlabelled = unlabelled.head(max(max_nodes // 2, max_nodes - len(errors)))
    scored = report.out_of_fold_predictions.loc[errors.index[: max_nodes - len(unlabelled)]]
    records = []
    for table in (scored, unlabelled):
        reasons = wording.format_reasons(report.predictor.compute_reasons(table))
        for node_id, node in table.to_dict("index").items():
            probability = node.get(f"probability_{node['prediction']}")
            records.append(
                [
                    str(node_id)[:MAX_ID_LENGTH],
                    wording.format_value(node.get("label", "")),
                    wording.format_value(node["prediction"]),
                    probability and round(probability, 3),
                    reasons[node_id],
                ]
            )
    return {"records": records, "n_scored": len(scored), "n_unlabelled": len(unlabelled)}

"""What `diagnose` returns."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from wgsrc.diagnosis.predictor import N_REASONS
from wgsrc.diagnosis.result import Diagnosis
from wgsrc.report import terminal, wording
from wgsrc.report.output import save_table
from wgsrc.report.page import render_page
from wgsrc.runtime.files import HTML, JSON, replace_atomically, validate_output_path

# The attributes that the JSON holds under their own names.
JSON_ATTRIBUTES = """scoring seed graph_helps graph_helps_through score_with_graph
    score_without_graph chance_score expected_score graph_effect wiring_effect features_help
    features_effect features_alone interventions edge_type_effects ranking ranking_effects
    duplicates hardest_nodes class_errors homophily n_scored threshold recommended new_nodes
    decision_rule caveats next_steps sources notes fingerprint important_columns hardest_reasons"""
# The rest of `similar` is the field guide, which is the same for every graph.
SIMILAR_COLUMNS = ["family", "distance", "near", "alike", "differs", "best_network"]


class Report(Diagnosis):
    """A `Diagnosis` that shows itself in a notebook, prints as text, and saves as HTML or JSON.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.planted_graph(150).without_labels(range(10))
    >>> report = wgsrc.diagnose(graph, n_draws=1)
    >>> report.save("example_report.html")
    >>> report.graph_helps, len(report.predictions)
    ('yes', 10)
    """

    def save(self, path: str | Path) -> None:
        """Write one self-contained .html page, or a .json file."""
        path = validate_output_path(path, HTML + JSON)
        text = self.to_json() if path.suffix.lower() in JSON else self.to_html()
        with replace_atomically(path) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")

    def save_predictions(self, path: str | Path, *, out_of_fold: bool = False) -> None:
        """Write `predictions`, or `out_of_fold_predictions`, as .csv, .xlsx or .parquet.

        Each node's top reasons are added as `reason_1` and so on. With two classes, so are the
        `threshold` and the `threshold_class`, which is predicted if its probability exceeds it.
        """
        table = self.out_of_fold_predictions if out_of_fold else self.predictions
        reasons = wording.format_reasons(self.predictor.compute_reasons(table))
        if self.threshold is not None:
            minority = wording.get_minority_class(self)
            table = table.assign(threshold=self.threshold, threshold_class=minority)
        columns = pd.DataFrame([reasons[node_id] for node_id in table.index], table.index)
        columns = columns.reindex(columns=range(N_REASONS))
        save_table(table.join(columns.rename(columns=lambda rank: f"reason_{rank + 1}")), path)

    def save_atlas(self, path: str | Path) -> None:
        """Write `atlas` as .csv, .xlsx or .parquet."""
        save_table(self.atlas, path)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the per-node tables, as plain values. Missing numbers are None."""
        graph = self.graph
        return {
            "name": graph.name,
            "label": self.label_name,
            "task": graph.task,
            "headline": wording.format_headline(self),
            "n_nodes": graph.n_nodes,
            "n_edges": graph.n_edges,
            "n_features": graph.features.shape[1],
            "has_features": graph.has_features,
            "n_classes": len(graph.classes),
            "n_labelled": int(graph.is_labelled.sum()),
            **{name: _serialise(getattr(self, name)) for name in JSON_ATTRIBUTES.split()},
            "similar": _serialise(self.similar.filter(SIMILAR_COLUMNS)),
        }

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def to_html(self, *, whole_page: bool = True) -> str:
        """The report as HTML, with its drawings and its node search inside."""
        return render_page(self, whole_page)

    def _repr_html_(self) -> str:
        return self.to_html(whole_page=False)

    def __repr__(self) -> str:
        return terminal.format_summary(self)


def _serialise(value: Any) -> Any:
    """`value` as dicts, lists, text and numbers. A table becomes a list of its rows."""
    if isinstance(value, pd.DataFrame):
        rows = value.reset_index().to_json(orient="records", date_format="iso", default_handler=str)
        return json.loads(rows)
    if isinstance(value, pd.Series):
        return json.loads(value.to_json())
    if hasattr(value, "_asdict"):
        return {key: _serialise(item) for key, item in value._asdict().items()}
    return list(map(_serialise, value)) if isinstance(value, list) else value

"""Pickle an instance of each public class on generated data, with the outputs that it gives.

Run it with a released version on the path, and name the output directory after its format version:

    PYTHONPATH=/path/to/release python tests/data/pickles/generate.py tests/data/pickles/format_2
"""

import pickle
import sys
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd


def get_classifier_outputs(model):
    return {"scores": model.decision_function(), "params": model.get_params()}


def get_report_outputs(report):
    return {"dict": report.to_dict(), "predictions": report.predictions, "atlas": report.atlas}


def get_graph_outputs(graph):
    names = ["features", "edges", "labels", "ids", "directed", "n_edges", "name"]
    return {name: getattr(graph, name) for name in names} | {"columns": list(graph.feature_names)}


def iterate_examples():
    """Yield (name, instance, a function from the instance to its outputs)."""
    import wgsrc
    from wgsrc import projection
    from wgsrc.method.dictionary import Dictionary
    from wgsrc.method.subspaces import Subspace
    from wgsrc.studies.baselines import GNN

    graph = wgsrc.planted_graph(90, 2, 4, mean_degree=4)
    split = wgsrc.stratified_split(graph)
    nodes = pd.DataFrame(graph.features, columns=list("abcd"))
    nodes["id"] = [f"n{row}" for row in range(90)]
    nodes["town"] = np.resize(["York", "Bath", "Hull"], 90)
    nodes["kind"] = [None] * 10 + [["free", "paid"][code] for code in graph.codes[10:]]
    edges = pd.DataFrame(nodes["id"].to_numpy()[graph.edges], columns=["source", "target"])
    table_graph = wgsrc.read_graph(edges, nodes, label="kind")
    rows = np.arange(5)

    yield "graph", table_graph, get_graph_outputs
    yield "split", split, lambda split: {"parts": [split.train, split.val, split.test]}
    model = wgsrc.WGSRC("reduced").fit(graph, split)
    yield "wgsrc", model, get_classifier_outputs
    yield "inspection", model.inspect(rows), lambda inspection: inspection._asdict()
    extended = wgsrc.ExtendedWGSRC(n_landmarks=20, random_state=3).fit(graph, split)
    yield "extended", extended, get_classifier_outputs
    yield "extended_unfitted", wgsrc.ExtendedWGSRC(refit=False), lambda model: model.get_params()
    yield "gnn", GNN("gcn", hidden=4, max_epochs=10).fit(graph, split), get_classifier_outputs
    report = wgsrc.diagnose(table_graph, n_draws=2, n_jobs=1)
    yield "report", report, get_report_outputs
    # The outputs above filled the report's cached properties.
    yield "report_with_cache", report, get_report_outputs
    yield "dictionary", Dictionary(graph), lambda dictionary: {"rows": dictionary.rows(rows)}
    subspace = Subspace.from_rows(graph.features, 2)
    yield "subspace", subspace, lambda subspace: {"residuals": subspace.residuals(np.eye(4))}
    graphs = projection.GraphSet([[1], [1], [2], [2], [2]], [(0, 1), (3, 4)], [3, 2], ["a", "b"])
    yield "graph_set", graphs, lambda graphs: {"dense": graphs.dense(0)}
    for arm in ("mlp", "residual"):
        network = projection.make_arm(arm, 1)
        yield arm, network, lambda network: {"logits": projection.evaluate(network, graphs)[0]}
    if hasattr(wgsrc, "probe_predictions"):
        from wgsrc.studies.survey import survey

        probe = wgsrc.probe_predictions(graph, split, model.predict_proba())
        yield "probe", probe, lambda probe: {"draws_on": probe.draws_on, "overall": probe.overall}
        result = survey([graph], n_predictions=30, n_jobs=1)
        yield "survey", result, lambda result: result._asdict()


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(exist_ok=True)
    for name, instance, get_outputs in iterate_examples():
        # Two pickles in one stream: the outputs, which name no class of wgsrc, then the instance.
        pickled_instance = pickle.dumps(instance)
        contents = pickle.dumps(get_outputs(instance)) + pickled_instance
        (output_directory / f"{name}.pickle.zst").write_bytes(zstd.compress(contents, 19))

"""The class subspaces of a fitted model, as tidy frames (Section 8.4 and Appendix C)."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from wgsrc.method.estimator import WGSRC


def class_subspaces(model: Any) -> pd.DataFrame:
    """Figure 7's data: each class's `rank` and the share of its scatter that is `retained`.

    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> model = wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph))
    >>> wgsrc.class_subspaces(model).columns.tolist()
    ['dataset', 'label', 'rank', 'retained']
    """
    rows = []
    for label, subspace in zip(model.classes_, model.subspaces_, strict=True):
        rank = subspace.basis.shape[1]
        scatter = subspace.scatter
        retained = scatter[:rank].sum() / scatter.sum() if len(scatter) else 1.0
        rows.append((model.graph_.name, label, rank, retained))
    return pd.DataFrame(rows, columns=["dataset", "label", "rank", "retained"])


def class_pairs(
    model: Any, nodes: Any = "test", *, ids: Any = None, rows: Any = None
) -> pd.DataFrame:
    """Figure 10's data for a fitted `WGSRC`: a row per pair of classes, `a` and `b`.

    `overlap` is ‖BaᵀBb‖² / min(ra, rb). `confusion` is the share of a's nodes predicted as b
    plus the share of b's predicted as a.

    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> len(wgsrc.class_pairs(wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph))))
    3
    """
    if not isinstance(model, WGSRC):
        raise TypeError("class_pairs needs a fitted WGSRC, whose subspaces share coordinates.")
    rows = model.node_rows(nodes, ids=ids, rows=rows, default="test")
    graph = model.graph_
    classes = model.classes_
    class_codes = pd.Index(graph.classes).get_indexer(classes)
    predicted = class_codes[model.decision_function(rows=rows).argmax(axis=1)]
    confusion = confusion_matrix(graph.codes[rows], predicted, labels=class_codes, normalize="true")
    pairs = []
    for a, b in combinations(range(len(classes)), 2):
        cosines = model.subspaces_[a].basis.T @ model.subspaces_[b].basis
        overlap = np.sum(cosines**2) / min(cosines.shape) if cosines.size else np.nan
        pairs.append((classes[a], classes[b], overlap, confusion[a, b] + confusion[b, a]))
    return pd.DataFrame(pairs, columns=["a", "b", "overlap", "confusion"])

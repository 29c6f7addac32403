"""The node atlas and the fingerprint (Eqs. 11 to 30)."""

from typing import Any

import numpy as np
import pandas as pd

from wgsrc.method.base import NodeClassifier
from wgsrc.method.blocks import EPS

FAMILIES = ["raw", "low_pass", "high_pass"]
QUADRANTS = ["both wrong", "PCA only", "ridge only", "both right"]
COMPONENTS = [*FAMILIES, "complexity", "ridge_only", "hard", "high_pass_shift"]


def node_atlas(
    model: Any,
    nodes: Any = None,
    *,
    ids: Any = None,
    rows: Any = None,
    adjust_for_size: bool | None = None,
) -> pd.DataFrame:
    """How a fitted `WGSRC` or `ExtendedWGSRC` treats each node: a row per node, indexed by id.

    Parameters
    ----------
    nodes, ids, rows : optional
        The nodes, as for `predict`. The default is every node.
    adjust_for_size : bool, optional
        Average the evidence within each family (Eqs. 13 to 15), in place of summing it. That is
        the default for `WGSRC`, but not for `ExtendedWGSRC`, whose contributions add up.

    Returns
    -------
    DataFrame
        `part` of the split, `degree`, `label`, `prediction` and `correct`; each branch's
        prediction (Eq. 19) and margin (Eq. 20), and their `quadrant`; the family shares `raw`,
        `low_pass` and `high_pass` (Eqs. 16 to 18); and `share_<block>` (Eq. 12). What needs a
        label is missing without one, and margins are missing for a class absent from training.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> atlas = wgsrc.node_atlas(wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph)), "test")
    >>> shares = atlas[["raw", "low_pass", "high_pass"]]
    >>> len(atlas), float(shares.sum(axis=1).mean().round(6))
    (450, 1.0)
    """
    rows = select_rows(model, nodes, ids, rows)
    graph, split = model.graph_, model.split_
    parts = np.select(
        [np.isin(rows, each) for each in (split.train, split.val, split.test)], range(3), -1
    )
    columns = {
        "part": pd.Categorical.from_codes(parts, ["train", "val", "test"]),
        "degree": graph.degree[rows],
        "label": graph.labels[rows],
    }
    columns |= compute_atlas_columns(model, rows, adjust_for_size)
    return pd.DataFrame(columns, graph.ids[rows])


def fingerprint(
    model: Any,
    nodes: Any = "test",
    *,
    ids: Any = None,
    rows: Any = None,
    adjust_for_size: bool | None = None,
) -> pd.Series:
    """Eq. 30, over the test nodes. Use `nodes="val"` to keep the test labels unseen.

    `raw`, `low_pass` and `high_pass` are mean family shares (Eq. 23), and `complexity` is the
    mean rank of the class subspaces (Eq. 24). `ridge_only` and `hard` are the fractions of nodes
    that only ridge, or neither branch, gets right (Eqs. 25 and 26). `high_pass_shift` is the
    high-pass share of wrong nodes less that of correct ones (Eq. 29): NaN if either is empty.

    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> model = wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph))
    >>> wgsrc.fingerprint(model)[["raw", "low_pass", "high_pass"]].idxmax()
    'low_pass'
    """
    rows = select_rows(model, nodes, ids, rows, default="test")
    atlas = compute_atlas_columns(model, rows, adjust_for_size)
    return pd.Series(summarise_atlas(atlas, model), name=model.graph_.name)


def select_rows(
    model: Any, nodes: Any, ids: Any = None, rows: Any = None, **options: Any
) -> np.ndarray:
    """`model.node_rows`, or a TypeError unless `model` is one of the package's classifiers."""
    if not isinstance(model, NodeClassifier):
        raise TypeError(
            f"An atlas needs a WGSRC or an ExtendedWGSRC, not a {type(model).__name__}."
        )
    return model.node_rows(nodes, ids=ids, rows=rows, **options)


def compute_atlas_columns(
    model: Any, rows: np.ndarray, adjust_for_size: bool | None = None
) -> dict[str, Any]:
    """Eqs. 12 to 20: the columns of `node_atlas` that depend on the model."""
    pca, ridge, fused, evidence = model.inspect(rows=rows)
    codes = model.graph_.codes[rows]
    # The score column of each node's class, or -1.
    y = np.append(pd.Index(model.classes_).get_indexer(model.graph_.classes), -1)[codes]
    by_model, by_pca, by_ridge = np.argmin([fused, pca, ridge], axis=2)
    quadrants = np.where(codes < 0, -1, (by_pca == y) + 2 * (by_ridge == y))

    membership = np.equal.outer(list(model.families_.values()), FAMILIES)
    if adjust_for_size or (adjust_for_size is None and not model.evidence_adds_up):
        membership = membership / membership.sum(axis=0).clip(1)
    shares = [each.T / (each.sum(axis=1) + EPS) for each in (evidence @ membership, evidence)]
    names = FAMILIES + [f"share_{signal}" for signal in model.families_]
    return {
        "prediction": model.classes_[by_model],
        "correct": pd.arrays.BooleanArray(by_model == y, codes < 0),
        "pca_prediction": model.classes_[by_pca],
        "ridge_prediction": model.classes_[by_ridge],
        "pca_margin": _compute_margins(pca, y),
        "ridge_margin": _compute_margins(ridge, y),
        "quadrant": pd.Categorical.from_codes(quadrants, QUADRANTS),
        **dict(zip(names, np.vstack(shares), strict=True)),
    }


def summarise_atlas(atlas: dict[str, Any], model: Any) -> dict[str, float]:
    """Eq. 30, from the result of `compute_atlas_columns`."""
    quadrants = atlas["quadrant"].value_counts()
    quadrants /= quadrants.sum()
    high_pass = pd.Series(atlas["high_pass"]).groupby(atlas["correct"]).mean()
    return {
        **{family: atlas[family].mean() for family in FAMILIES},
        "complexity": np.mean([subspace.basis.shape[1] for subspace in model.subspaces_]),
        "ridge_only": quadrants["ridge only"],
        "hard": quadrants["both wrong"],
        "high_pass_shift": high_pass.get(False, np.nan) - high_pass.get(True, np.nan),
    }


def _compute_margins(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Eq. 20, for scores where lower is better. NaN where `y` is -1."""
    is_true = np.arange(scores.shape[1]) == y[:, None]
    best_other = scores.min(axis=1, where=~is_true, initial=np.inf)
    return np.where(y >= 0, best_other - scores.sum(axis=1, where=is_true), np.nan)

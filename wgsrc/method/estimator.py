"""WG-SRC as a scikit-learn estimator (Section 3)."""

import copy
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from wgsrc.graph import Graph
from wgsrc.method.base import NodeClassifier, check_task
from wgsrc.method.blocks import BLOCKS
from wgsrc.method.dictionary import Dictionary
from wgsrc.method.fast.scoring import BranchScorer
from wgsrc.method.fast.search import GridSearch
from wgsrc.method.fisher import fisher_scores
from wgsrc.method.fusion import Inspection, fuse
from wgsrc.method.grids import VARIANTS, validate_grid
from wgsrc.method.subspaces import Subspace
from wgsrc.runtime.messages import check_choice
from wgsrc.split import Split


class WGSRC(NodeClassifier):
    """The paper's classifier: named signals, Fisher selection, class subspaces and ridge.

    It uses the cleaned graph, and so ignores the edges' directions, weights, types and times.
    On another `graph=`, it propagates that graph's features, and reads none of its labels.

    Parameters
    ----------
    grid : "paper", "reduced" or mapping
        The configurations to compare on the validation nodes. A mapping gives lists for any of
        n_coordinates, max_dim, energy, alphas and weight; the rest keep the paper's values.
    variant : str
        "full", or an intervention of Table 4: "raw_only", "no_highpass", "no_p3", "no_sym",
        "pca_only" or "ridge_only".
    blocks : list of str, optional
        Use only these of X, RX, R2X, R3X, X-RX, RX-R2X, SX, S2X and X-SX.

    Attributes
    ----------
    best_params_, best_score_
        The chosen configuration and its validation accuracy.
    search_trace_ : DataFrame
        Every configuration with its `val_accuracy`, in the order that breaks ties.
    classes_ : array
        The classes present among the training nodes.
    fisher_scores_, selected_ : array
        Eq. 3 for every coordinate of `dictionary_`, and the coordinates that were kept.
    subspaces_ : list of Subspace
        Each class's centre and basis, over the selected coordinates.
    coef_ : array
        Class by selected coordinate: the scaled ridge score of Eq. 9 is minus `F @ coef_.T`.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> model = wgsrc.WGSRC().fit(graph, wgsrc.paper_split(graph))
    >>> model.predict().shape, model.score("test") > 0.9
    ((600,), True)
    """

    _cached_scores: pd.DataFrame | None = None

    def __init__(
        self,
        grid: str | Mapping[str, Any] = "paper",
        variant: str = "full",
        blocks: Sequence[str] | None = None,
    ) -> None:
        self.grid = grid
        self.variant = variant
        self.blocks = blocks

    def fit(self, graph: Graph, split: Split, *, dictionary: Dictionary | None = None) -> Self:
        """Fit on the training nodes and choose a configuration on the validation nodes.

        Pass the `dictionary_` of another fit on this graph to reuse its propagated signals.
        """
        check_task(graph, "classification")
        if not graph.has_features:
            raise ValueError(
                f"The nodes of {graph.name!r} have no features that tell them apart, and WGSRC "
                "cannot work without: each of its signals is the features, averaged over "
                "neighbours and scaled to length 1, so it sees neither who is linked to whom nor "
                "the neighbours' labels. Use wgsrc.ExtendedWGSRC or wgsrc.diagnose, which do."
            )
        expected = self._build_dictionary(graph)
        dictionary = dictionary or expected
        if dictionary.graph is not graph or dictionary.blocks != expected.blocks:
            raise ValueError("The dictionary was built for another graph or other blocks.")
        grid = validate_grid(self.grid)
        _, fixed_weight = VARIANTS[self.variant]
        if fixed_weight is not None:
            grid["weight"] = [fixed_weight]
        y = self._begin_fit(graph, split)

        train = np.sort(split.train)
        members = [train[y[train] == c] for c in range(len(self.classes_))]
        self.dictionary_ = dictionary
        self.fisher_scores_ = fisher_scores(dictionary, members)
        search = GridSearch(dictionary, self.fisher_scores_, members, grid)
        accuracy = search.evaluate(split.val, y)

        configurations = list(product(*grid.values()))
        self.search_trace_ = pd.DataFrame(configurations, columns=list(grid))
        self.search_trace_["val_accuracy"] = accuracy.ravel()
        # `argmax` takes the first of equal accuracies.
        best = accuracy.argmax()
        self.best_params_ = dict(zip(grid, configurations[best], strict=True))
        self.best_score_ = float(accuracy.max())
        fitted = search.get_configuration(*np.unravel_index(best, accuracy.shape))
        self.selected_, self.subspaces_, self.pca_scale_, self.coef_, self._cached_scores = fitted
        return self

    @property
    def families_(self) -> dict[str, str]:
        """Each block's family."""
        return {name: block.family for name, block in BLOCKS.items()}

    def inspect(self, nodes: Any = None, *, ids: Any = None, rows: Any = None) -> Inspection:
        """Eqs. 9 to 11 for these nodes. Evidence is a block's mean of abs(F) q."""
        nodes = self.node_rows(nodes, ids=ids, rows=rows)
        is_in_block = self._get_selected_blocks()[:, None] == np.array(list(BLOCKS))
        n_selected = is_in_block.sum(axis=0)
        weights = is_in_block * self.fisher_scores_[self.selected_, None] / n_selected.clip(1)
        return self._inspect(nodes, weights.astype(self.dictionary_.dtype))

    def explain(
        self, node: Any = None, *, ids: Any = None, rows: Any = None, graph: Graph | None = None
    ) -> pd.DataFrame:
        """Split one node's margin over the runner-up class among the selected coordinates.

        The `contribution` column, `pca` plus `ridge`, sums to that margin in `decision_function`.
        Name the node, and perhaps its `graph`, as for `predict`.
        """
        model = self._bind(graph)
        nodes = np.array([model.node_row(node, ids=ids, rows=rows)])
        predicted, runner_up = np.argsort(-model._decide(nodes)[0], kind="stable")[:2]
        row = model.dictionary_.rows(nodes, self.selected_)[0]
        weight = self.best_params_["weight"]

        def compute_squared_errors(subspace: Subspace) -> np.ndarray:
            offset = row - subspace.mean
            return np.square(offset - subspace.basis @ (offset @ subspace.basis))

        pca_margins = compute_squared_errors(self.subspaces_[runner_up])
        pca_margins -= compute_squared_errors(self.subspaces_[predicted])
        columns = {
            "block": self._get_selected_blocks(),
            "feature": np.array(self.graph_.feature_names)[self.selected_ % self.dictionary_.width],
            "pca": weight * self.pca_scale_ * pca_margins,
            "ridge": (1 - weight) * row * (self.coef_[predicted] - self.coef_[runner_up]),
        }
        table = pd.DataFrame(columns)
        table["contribution"] = table["pca"] + table["ridge"]
        return table.sort_values("contribution", key=abs, ascending=False, ignore_index=True)

    def _build_dictionary(self, graph: Graph) -> Dictionary:
        """The dictionary of `blocks` under `variant`. Nothing is propagated until it is read."""
        check_choice(self.variant, "variant", VARIANTS)
        dropped, _ = VARIANTS[self.variant]
        requested = BLOCKS if self.blocks is None else self.blocks
        blocks = [name for name in requested if name not in dropped]
        if not blocks:
            raise ValueError(f"variant={self.variant!r} leaves none of blocks={self.blocks!r}.")
        return Dictionary(graph, blocks)

    def _get_selected_blocks(self) -> np.ndarray:
        return np.array(self.dictionary_.blocks)[self.selected_ // self.dictionary_.width]

    def _apply(self, graph: Graph) -> Self:
        model = copy.copy(self)
        model.graph_ = graph
        model.dictionary_ = Dictionary(graph, self.dictionary_.blocks)
        model._cached_scores = None
        return model

    def _inspect(self, nodes: np.ndarray, evidence_weights: np.ndarray | None = None) -> Inspection:
        scorer = BranchScorer(self.subspaces_, -self.coef_.T[:, None], dtype=self.dictionary_.dtype)
        ranks = np.array([[subspace.basis.shape[1] for subspace in self.subspaces_]])

        def inspect_chunk(_: np.ndarray, rows: np.ndarray) -> Inspection:
            residuals, ridge = scorer.compute_scores(rows, np.vecdot(rows, rows), ranks).mT
            pca = residuals * self.pca_scale_
            evidence = np.empty(0)
            if evidence_weights is not None:
                evidence = (np.abs(rows, out=rows) @ evidence_weights).astype(float)
            return Inspection(pca, ridge, fuse(pca, ridge, self.best_params_["weight"]), evidence)

        return Inspection.join(self.dictionary_.map_rows(inspect_chunk, [nodes], self.selected_))

    def _decide(self, nodes: np.ndarray) -> np.ndarray:
        if self._cached_scores is None:
            return -self._inspect(nodes).fused
        fused = np.array(self._cached_scores.reindex(nodes), order="C")
        is_missing = np.isnan(fused[:, 0])
        if is_missing.any():
            fused[is_missing] = self._inspect(nodes[is_missing]).fused
        return -fused

"""`ExtendedWGSRC`: the stacked ensemble for classes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from wgsrc.graph import Graph
from wgsrc.method.base import NodeClassifier
from wgsrc.method.extended import label_shift
from wgsrc.method.extended.explanation import BASELINE
from wgsrc.method.extended.features import sample_rows
from wgsrc.method.extended.signals import GROUPS
from wgsrc.method.extended.stacked_estimator import N_LANDMARKS, StackedEstimator
from wgsrc.method.extended.subspaces import ContributionSubspaces
from wgsrc.method.fusion import Inspection
from wgsrc.method.subspaces import Subspace
from wgsrc.runtime.threads import CHUNK_SIZE, split_into_chunks
from wgsrc.split import Split

PRIORS = ("estimated", "labelled", "uniform")
# Resource limit: the unlabelled rows from which the class prior is estimated.
N_PRIOR_ROWS = 2000
# Not tuned: the weight of the training prior in an estimate, which keeps every share above zero.
PRIOR_SHRINKAGE = 0.05


class ExtendedWGSRC(StackedEstimator, NodeClassifier):
    """A stacked ensemble: ridge regressions on named signals, joined by logistic regression.

    It takes linear solves and fixed-point iterations only, and has no grid to search. The
    meta-learner is trained on the base learners' out-of-fold predictions. A labelled node is always
    scored out of fold, so `score("train")` and `score("val")` estimate the accuracy on new nodes.
    Where the nodes to predict have fewer edges than the labelled ones, or no labels nearby, they
    get a meta-learner that was trained under those conditions. Scores are log-odds.

    Parameters
    ----------
    signals : list of str
        Groups of signals: "features" (a node's own), "neighbours" (their mean features),
        "high_pass" (the difference), "smoothing" (means over 2 hops, and over 4 to 16), "degree",
        "adjacency" (neighbours' ids, a positional encoding, and degree), "labels" (labels 1 and 2
        hops away, and label spreading), "direction" (in and out apart, if declared), "weights"
        (weighted and negative neighbours, beside plain ones) and "edge_types" (each type apart).
    fisher : bool
        Beside the plain regression on wide features, fit one that weighs the columns by Eq. 3.
    gaussian : bool
        Compare nodes by a Gaussian kernel. Otherwise every regression is linear.
    refit : bool
        Learn from validation labels as from training labels. No selection needs them held out.
    class_prior : "estimated", "labelled" or "uniform"
        "estimated" corrects for label shift where the unlabelled nodes give evidence of it.
        "labelled" takes the class shares of the labelled nodes. "uniform" weighs classes equally,
        which suits balanced accuracy: it changes scores and predictions, and not probabilities.
    n_landmarks : int
        The best kernel compares a node with at most this many labelled nodes (Nyström's method),
        and the others with 200. Up to 10 times as many enter their regressions, but no fewer than
        4,000, and four times that number enter the linear ones. Label signals read all labels. A
        smaller value also reduces the number of folds, and the dimension of reduced features.
    random_state : int or None
        Draws the folds and the samples.

    Attributes
    ----------
    weights_ : Series
        Each signal's share of all that the signals contribute.
    class_prior_ : array
        The class shares that predictions assume.
    fit_nodes_, landmarks_ : array
        The nodes in the kernels' regressions, and those that the kernels compare with.
    best_score_ : float
        Accuracy on the validation nodes or, without any, on `fit_nodes_`.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous").without_labels([0, 1, 2])
    >>> model = wgsrc.ExtendedWGSRC().fit(graph)
    >>> model.predict(rows=[0, 1, 2]).tolist()
    [0, 1, 0]
    >>> model.predict_proba(rows=[0, 1, 2]).shape
    (3, 3)
    >>> reasons = model.explain(rows=0)
    """

    evidence_adds_up = True
    _baseline_name = BASELINE

    def __init__(
        self,
        signals: Sequence[str] = GROUPS,
        *,
        fisher: bool = True,
        gaussian: bool = True,
        refit: bool = True,
        class_prior: str = "estimated",
        n_landmarks: int = N_LANDMARKS,
        random_state: int | None = 0,
    ) -> None:
        self.signals = signals
        self.fisher = fisher
        self.gaussian = gaussian
        self.refit = refit
        self.class_prior = class_prior
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, graph: Graph, split: Split | None = None) -> Self:
        """Fit the ensemble, and set the class prior. Without a split, learn from every label."""
        if self.class_prior not in PRIORS:
            raise ValueError(f"class_prior must be one of {PRIORS}, not {self.class_prior!r}.")
        super().fit(graph, split)
        train_prior = self._context.targets.means[-1].astype(float)
        self.class_prior_ = train_prior
        if self.class_prior == "uniform":
            self.class_prior_ = np.full(len(train_prior), 1 / len(train_prior))
        elif self.class_prior == "estimated":
            self.class_prior_ = self._estimate_prior(train_prior)
        self._score_offset = np.log(self.class_prior_ / train_prior)
        return self

    def inspect(self, nodes: Any = None, *, ids: Any = None, rows: Any = None) -> Inspection:
        """The atlas's inputs. Evidence is the absolute size of a signal's contribution."""
        rows = self.node_rows(nodes, ids=ids, rows=rows)
        scale = self._summary_contributions.sum(axis=0).std() or 1

        def inspect_chunk(chunk: np.ndarray) -> Inspection:
            parts = np.stack(list(self._compute_contributions(chunk).values()))
            ridge = -parts.sum(axis=0) / scale
            evidence = np.abs(parts[:-1]).sum(axis=2).T
            return Inspection(self._geometry.compute_residuals(parts[:-1]), ridge, ridge, evidence)

        chunks = split_into_chunks(rows, CHUNK_SIZE // (32 * len(self.classes_)))
        return Inspection.join(map(inspect_chunk, chunks))

    @property
    def families_(self) -> dict[str, str]:
        """Each signal's family."""
        return self._ensemble.families

    @property
    def subspaces_(self) -> list[Subspace]:
        """Eq. 4's class subspaces, among the contributions. Only the atlas uses them."""
        return self._geometry.subspaces

    def _estimate_prior(self, train_prior: np.ndarray) -> np.ndarray:
        targets = self._context.targets
        unlabelled = np.flatnonzero(targets.fold_index == targets.n_folds)
        if len(unlabelled) < 2:
            return train_prior
        rows = sample_rows(unlabelled, N_PRIOR_ROWS)
        probabilities = softmax(self._decide(rows), axis=1)
        prior = label_shift.estimate_prior(probabilities, train_prior)
        n_train = len(targets.train_indices)
        train = self._context.meta_rows
        one_hot = targets.get_values(train)
        is_shifted = label_shift.is_prior_different(probabilities, prior / train_prior, n_train)
        views = self._context.signal_set.views.values()
        for features in (np.log1p(self.graph_.degree)[:, None], *(view.reduced for view in views)):
            is_shifted &= label_shift.is_mixture_of_classes(
                features[train], one_hot, features[rows], prior
            )
        if not (is_shifted or label_shift.is_balanced_by_design(n_train * train_prior)):
            return train_prior
        return np.asarray((1 - PRIOR_SHRINKAGE) * prior + PRIOR_SHRINKAGE * train_prior)

    def _calibrate(self, scores: np.ndarray) -> np.ndarray:
        return scores - self._score_offset if self.class_prior == "uniform" else scores

    @cached_property
    def _geometry(self) -> ContributionSubspaces:
        rows = self.fit_nodes_[: self._summary_contributions.shape[1]]
        y = self._context.targets.get_values(rows).argmax(axis=1)
        return ContributionSubspaces(self._summary_contributions, y)

"""`FoldTargets`: the training labels as a target matrix, and their cross-fitting folds.

Whatever learns from labels is fitted `n_folds + 1` times: once without each fold, and once on all
labels. `fold_index` selects a node's fit, so a labelled node is always predicted out of fold.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from wgsrc.graph import Graph
from wgsrc.method.extended.label_encoder import LabelEncoder
from wgsrc.model_selection import assign_folds, encode_groups, order_stratified

# Tuned on validation nodes of the benchmarks. The fewer the labels, the more folds pay:
# folds times labels is FOLD_LABELS_PER_LANDMARK times `n_landmarks`, within these bounds.
MIN_FOLDS = 3
MAX_FOLDS = 10
FOLD_LABELS_PER_LANDMARK = 8
# Tuned on generated graphs with a rare class: see `order_stratified`.
CLASS_BALANCE = 0.25


@dataclass(frozen=True, eq=False)
class FoldTargets:
    """One-hot classes, or a standardised number, for the labelled nodes of one graph."""

    encoder: LabelEncoder
    #: Each node's encoded label, or NaN.
    y: np.ndarray
    #: The labelled rows. Every prefix is a stratified sample that favours rare classes.
    train_indices: np.ndarray
    #: Each node's fold, and `n_folds` if it is unlabelled.
    fold_index: np.ndarray
    #: Fold by output: the mean target outside each fold, and lastly that of all labels.
    means: np.ndarray

    @classmethod
    def fit(
        cls,
        graph: Graph,
        train: np.ndarray,
        n_landmarks: int,
        seed: int | None,
        stratify: bool = True,
    ) -> Self:
        """The labels of the rows `train`. No other label is kept."""
        rng = np.random.default_rng(seed)
        encoder = LabelEncoder.fit(graph, train)
        labelled = train[argsort_ids(graph.ids[train])]
        y = np.full(graph.n_nodes, np.nan)
        y[labelled] = encoder.transform(graph)[labelled]
        strata = graph.codes[labelled] * stratify
        strata = np.unique(strata, return_inverse=True)[1]
        order = order_stratified(strata, rng, CLASS_BALANCE)
        n_splits = np.clip(
            FOLD_LABELS_PER_LANDMARK * n_landmarks // len(order), MIN_FOLDS, MAX_FOLDS
        )
        folds = assign_inner_folds(graph, labelled, strata, n_splits, rng)
        n_folds = folds.max() + 1
        fold_index = np.full(graph.n_nodes, n_folds)
        fold_index[labelled] = folds
        targets = cls(encoder, y, labelled[order], fold_index, np.empty((n_folds + 1, 0)))
        train_mask = targets.get_train_mask(labelled).T.astype(float)
        totals = train_mask @ targets.get_values(labelled)
        means = totals / train_mask.sum(axis=1, keepdims=True).clip(1)
        return replace(targets, means=means.astype(np.float32))

    def transform(self, graph: Graph, train_rows: np.ndarray) -> Self:
        """The labels of another graph. A training node keeps its fold; new labels get one."""
        y = self.encoder.transform(graph)
        labelled = np.flatnonzero(~np.isnan(y))
        fold_index = np.where(train_rows >= 0, self.fold_index[train_rows], self.n_folds)
        added = labelled[fold_index[labelled] == self.n_folds]
        fold_index[added] = np.arange(len(added)) % self.n_folds
        return replace(self, y=y, train_indices=labelled, fold_index=fold_index)

    @property
    def n_folds(self) -> int:
        return len(self.means) - 1

    @property
    def n_outputs(self) -> int:
        """The number of classes, or 1 for regression."""
        return int(self.means.shape[1])

    def get_values(self, rows: np.ndarray) -> np.ndarray:
        """The target matrix of these labelled rows."""
        y = self.y[rows, None]
        n_classes = len(self.encoder.classes)
        return np.asarray(y == np.arange(n_classes) if n_classes else y, np.float32)

    def get_train_mask(self, rows: np.ndarray) -> np.ndarray:
        """Labelled row by fold: 1 where the fit without that fold trains on the row."""
        return np.asarray(self.fold_index[rows, None] != np.arange(len(self.means)), np.float32)

    def get_visible(self, fold: int) -> np.ndarray:
        """The centred targets outside `fold`, 0 elsewhere, and a last column that marks them."""
        rows = self.train_indices[self.fold_index[self.train_indices] != fold]
        visible = np.zeros((len(self.fold_index), self.n_outputs + 1), np.float32)
        visible[rows, :-1] = self.get_values(rows) - self.means[fold]
        visible[rows, -1] = 1
        return visible


def argsort_ids(ids: pd.Index) -> np.ndarray:
    """An order of ids of any type. Random draws made in it do not depend on the order of rows."""
    return np.asarray(pd.util.hash_array(ids.to_numpy(), categorize=False).argsort())


def assign_inner_folds(
    graph: Graph, labelled: np.ndarray, strata: np.ndarray, n_splits: int, rng: np.random.Generator
) -> np.ndarray:
    """Each labelled node's fold. Groups stay whole and, with times, folds are periods."""
    groups = None if graph.groups is None else encode_groups(graph.groups[labelled])
    folds = assign_folds(strata, groups, n_splits, rng)
    if graph.times is not None:
        times = pd.Series(pd.factorize(graph.times[labelled], sort=True)[0])
        if groups is not None:
            times = times.groupby(groups).transform("median")
        folds = (n_splits * (times.rank(method="min").to_numpy(int) - 1)) // len(labelled)
    # A class that lies in one fold is unknown to that fold's learners, which would all seem wrong.
    is_confined = pd.Series(folds).groupby(strata).transform("nunique").to_numpy() == 1
    folds[is_confined] = assign_folds(strata, None, n_splits, rng)[is_confined]
    return np.unique(folds, return_inverse=True)[1]

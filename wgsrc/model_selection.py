"""Stratified samples and grouped, stratified folds. Every part of the package draws them here."""

import numpy as np
import pandas as pd


def order_stratified(y: np.ndarray, rng: np.random.Generator, balance: float = 0.0) -> np.ndarray:
    """A random permutation of the indices of `y`, of which every prefix is a stratified sample.

    Each class is sampled as if it were larger by `balance` times the mean class size. So 0 keeps
    the class proportions, and a large value takes equally many of each class.

    >>> import numpy as np
    >>> from wgsrc.model_selection import order_stratified
    >>> y = np.repeat([0, 1], [80, 20])
    >>> np.bincount(y[order_stratified(y, np.random.default_rng(0))[:10]])
    array([8, 2])
    """
    permutation = rng.permutation(len(y))
    by_class = pd.Series(permutation).groupby(y[permutation])
    rank = by_class.cumcount().to_numpy()
    class_size = by_class.transform("size").to_numpy()
    quantile = rank / (class_size + balance * len(y) / max(1, by_class.ngroups))
    return permutation[np.argsort(quantile, kind="stable")]


def encode_groups(groups: np.ndarray) -> np.ndarray:
    """Each group as an integer from 0. A missing value is a group of its own."""
    codes, levels = pd.factorize(groups)
    is_missing = codes < 0
    codes[is_missing] = len(levels) + np.arange(is_missing.sum())
    return np.asarray(codes)


def assign_folds(
    y: np.ndarray, groups: np.ndarray | None, n_splits: int, rng: np.random.Generator
) -> np.ndarray:
    """Assign each group in `groups` to one of `n_splits` folds, stratified by the class codes `y`.

    Groups go to the folds round-robin, sorted by class and roughly by size. This is far faster than
    `StratifiedGroupKFold` when groups are many. With `groups=None`, each sample is a group.

    >>> import numpy as np
    >>> from wgsrc.model_selection import assign_folds
    >>> folds = assign_folds(np.arange(12) % 2, np.arange(12) // 2, 3, np.random.default_rng(0))
    >>> np.bincount(folds), bool((folds[::2] == folds[1::2]).all())
    (array([4, 4, 4]), True)
    """
    codes = np.arange(len(y)) if groups is None else encode_groups(groups)
    n_groups = codes.max() + 1
    # A group takes the class of one member, drawn in favour of rare classes.
    random_keys = rng.exponential(size=len(y)) * np.bincount(y)[y]
    members = np.argsort(-random_keys)
    group_class = np.empty(n_groups, int)
    group_class[codes[members]] = y[members]
    jittered_size = np.bincount(codes) * rng.uniform(1, 2, n_groups)
    group_fold = np.empty(n_groups, int)
    group_fold[np.lexsort([-jittered_size, group_class])] = np.arange(n_groups) % n_splits
    return group_fold[codes]

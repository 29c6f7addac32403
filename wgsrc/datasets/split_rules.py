"""The paper's splits, and stratified ones for other graphs."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wgsrc.graph import Graph
from wgsrc.model_selection import encode_groups, order_stratified
from wgsrc.runtime.messages import format_examples
from wgsrc.split import Split

PAPER_SEED = 20260419
# Not tuned: below this, one node moves a class's recall by over 20 points.
MIN_TEST_NODES = 5


def paper_split(graph: Graph, repeat: int = 0, *, drawn: bool = False) -> Split:
    """The split of one of the paper's repeats (Section 4).

    The Amazon, Coauthor and citation graphs give 20 nodes of each class to training and 30 to
    validation, and so does a graph of your own that has no splits. WebKB draws as many of each
    class as its first fixed split has. Other graphs with fixed splits use number `repeat`, unless
    `drawn` asks for the WebKB rule, as the paper's atlas does. The catalogue's other graphs, and
    numeric targets, have no protocol in the paper and get a `stratified_split`.

    >>> import wgsrc
    >>> wgsrc.paper_split(wgsrc.load("generated-homophilous"), repeat=0)
    Split(60 train, 90 val, 450 test)
    """
    if repeat < 0:
        raise ValueError(f"repeat must be 0 or more, not {repeat}.")
    seed = PAPER_SEED + repeat
    if graph.split_rule == "stratified" or (graph.task == "regression" and not graph.splits):
        return stratified_split(graph, seed=seed)
    if graph.split_rule == "amazon" or not graph.splits:
        split = _draw_by_class(graph, 20, 30, seed)
        small_classes = graph.classes[_count_by_class(graph, split.test) < MIN_TEST_NODES]
        if len(small_classes):
            warnings.warn(
                f"The paper's split leaves under {MIN_TEST_NODES} test nodes in the classes "
                f"{format_examples(small_classes)}. wgsrc.stratified_split suits this graph "
                "better, and run_repeats takes it as splitter=.",
                stacklevel=2,
            )
        return split
    if drawn or graph.split_rule == "webkb":
        n_train = _count_by_class(graph, graph.splits[0].train)
        n_val = _count_by_class(graph, graph.splits[0].val)
        return _draw_by_class(graph, n_train, n_val, seed)
    if repeat >= len(graph.splits):
        raise ValueError(
            f"{graph.name} has {len(graph.splits)} fixed splits, so there is no repeat {repeat}. "
            "Ask for fewer repeats, or draw more of the same size with drawn=True; "
            "in run_repeats, that is splitter=functools.partial(wgsrc.paper_split, drawn=True)."
        )
    return graph.splits[repeat]


def stratified_split(graph: Graph, train: float = 0.6, val: float = 0.2, *, seed: int = 0) -> Split:
    """Draw these fractions of each class's labelled nodes, and leave the rest for testing.

    A numeric target is split at random. With `graph.groups`, each group lies in one part. With
    `graph.times`, training nodes precede validation nodes, which precede test nodes, whatever the
    `seed`. The fractions are then approximate. With both, a group goes to the part of its mean
    time, and its nodes from other periods are left out.

    >>> import wgsrc
    >>> wgsrc.stratified_split(wgsrc.load("generated-homophilous"))
    Split(360 train, 120 val, 120 test)
    """
    if min(train, val) <= 0 or train + val >= 1:
        raise ValueError(f"train and val must be positive and sum to under 1; got {train}, {val}.")
    rows = np.flatnonzero(graph.is_labelled)
    if graph.groups is None and graph.times is None:
        sizes = _count_by_class(graph, rows)
        # The tolerance keeps a product that is an integer up to rounding from being rounded up.
        n_train, n_val = np.ceil(np.outer([train, val], sizes) - 1e-9)
        return _draw_by_class(graph, n_train, n_val, seed)

    groups = encode_groups(rows if graph.groups is None else graph.groups[rows])
    if graph.times is None:
        # A group counts as its rarest class, so that rare classes reach every part.
        rarity = np.bincount(graph.codes[rows]).argsort().argsort()
        group_classes = pd.Series(rarity[graph.codes[rows]]).groupby(groups).min().to_numpy()
        group_ranks = order_stratified(group_classes, np.random.default_rng(seed)).argsort()
        parts = _partition_by_key(group_ranks[groups], train, val)
    else:
        time_ranks = pd.Series(graph.times[rows]).rank()
        parts = _partition_by_key(time_ranks, train, val)
        group_parts = _partition_by_key(time_ranks.groupby(groups).transform("mean"), train, val)
        parts[parts != group_parts] = -1
    if not np.isin(range(3), parts).all():
        raise ValueError(
            "The labelled nodes have too few distinct groups or times for a training, a validation "
            "and a test set. Build a wgsrc.Split yourself, or ignore them by splitting "
            "graph.replace(groups=False, times=False)."
        )
    return Split(*(rows[parts == part] for part in range(3)))


def _partition_by_key(keys: ArrayLike, train: float, val: float) -> np.ndarray:
    """Part 0, 1 or 2 for each key, in ascending order. Equal keys share a part."""
    _, ranks, counts = np.unique(keys, return_inverse=True, return_counts=True)
    midpoints = (counts.cumsum() - counts / 2) / counts.sum()
    # Each part gets a key, if there are three.
    val_start = np.searchsorted(midpoints, train).clip(1, len(counts) - 2)
    test_start = np.searchsorted(midpoints, train + val).clip(val_start + 1, len(counts) - 1)
    return np.digitize(ranks, [val_start, test_start])


def _count_by_class(graph: Graph, rows: np.ndarray) -> np.ndarray:
    codes = graph.codes[rows]
    return np.bincount(codes[codes >= 0], minlength=len(graph.classes))


def _draw_by_class(graph: Graph, n_train: ArrayLike, n_val: ArrayLike, seed: int) -> Split:
    """The paper's draw. A small class keeps a node for testing, and then one for validation."""
    if graph.task == "classification" and len(graph.classes) < 2:
        raise ValueError(
            f"A split needs at least two classes; the labels hold {len(graph.classes)}."
        )
    sizes = _count_by_class(graph, graph.is_labelled)
    val_start = np.minimum(n_train, (sizes - 2).clip(0)).astype(int)
    test_start = val_start + np.minimum(n_val, (sizes - val_start - 1).clip(0)).astype(int)

    rng = np.random.RandomState(seed)
    parts = np.full(graph.n_nodes, -1)
    for code, size in enumerate(sizes):
        members = rng.permutation(np.flatnonzero(graph.codes == code))
        parts[members] = np.digitize(range(size), [val_start[code], test_start[code]])
    return Split(parts == 0, parts == 1, parts == 2)

"""`Split`: which nodes train, validate and test."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wgsrc.migration import VersionedPickleMixin
from wgsrc.preprocessing.arrays import find_rows, to_list
from wgsrc.preprocessing.frozen import set_read_only
from wgsrc.runtime.messages import format_examples


@dataclass(frozen=True, eq=False, init=False)
class Split(VersionedPickleMixin):
    """Disjoint training, validation and test nodes, each as row numbers or a boolean mask.

    `val` may be None for `ExtendedWGSRC`, which by default holds no labels out. `test` may be
    None when there is nothing to score.

    >>> import wgsrc
    >>> wgsrc.Split([0, 1], [2], [False, False, False, True])
    Split(2 train, 1 val, 1 test)
    """

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def __init__(self, train: ArrayLike, val: ArrayLike | None, test: ArrayLike | None) -> None:
        for part, nodes in {"train": train, "val": val, "test": test}.items():
            rows = np.empty(0) if part != "train" and nodes is None else _validate_rows(part, nodes)
            vars(self)[part] = set_read_only(rows.astype(np.int64))
        all_rows = pd.Index(np.r_[self.train, self.val, self.test])
        if repeated := format_examples(all_rows[all_rows.duplicated()]):
            raise ValueError(
                f"The split overlaps: rows {repeated} appear more than once in train, val and test."
            )

    @classmethod
    def from_ids(
        cls,
        graph: Any,
        train: Iterable[Any],
        val: Iterable[Any] | None = None,
        test: Iterable[Any] | None = None,
    ) -> Self:
        """The split whose nodes have these ids in the graph.

        >>> import wgsrc
        >>> graph = wgsrc.Graph(None, [(30, 10)], ["a", "b", "a"], ids=[30, 20, 10])
        >>> wgsrc.Split.from_ids(graph, [30, 20], None, [10]).test
        array([2])
        """
        parts: Any = {"train": train, "val": val, "test": test}
        for part, ids in parts.items():
            if ids is not None:
                values = pd.Index(to_list(ids), tupleize_cols=False)
                parts[part] = find_rows(values, graph.ids, f"The {part} set names")
        return cls(**parts)

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        super().__setstate__({part: set_read_only(rows) for part, rows in state.items()})

    def __repr__(self) -> str:
        return f"Split({len(self.train)} train, {len(self.val)} val, {len(self.test)} test)"


def _validate_rows(part: str, nodes: ArrayLike | None) -> np.ndarray:
    rows = np.array(nodes)
    if rows.ndim != 1:
        raise ValueError(f"The {part} nodes must be one-dimensional, not {rows.shape}.")
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    if not len(rows):
        raise ValueError(f"The {part} set is empty: each part of a split needs a node.")
    if rows.dtype.kind not in "iu" or rows.min() < 0:
        raise ValueError(
            f"The {part} nodes must be row numbers from 0 up, or a boolean mask; "
            f"got {format_examples(np.sort(rows))}."
        )
    return rows

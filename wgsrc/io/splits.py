"""The splits that a node table holds: a column of train, val and test, or boolean masks."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.graph import Graph
from wgsrc.model_selection import order_stratified
from wgsrc.preprocessing.cells import is_missing_marker, normalise_column_name, to_text
from wgsrc.preprocessing.column_types import parse_quantities
from wgsrc.split import Split

type Masks = dict[int, list[Any]]  # for each part, a mask for each split

TRAIN, VAL, TEST = range(3)
PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
PARTS |= dict.fromkeys(["val", "valid", "validation", "dev"], VAL)
MASK_NAME = re.compile(rf"(?:is|in|mask)?({'|'.join(PARTS)})(?:mask|set)?\d*")
SPLIT_NAME = re.compile(r"(data)?(split|set|subset|partition|mask)\d*")


def find_masks(frame: pd.DataFrame) -> tuple[Masks, list[Any]]:
    """The masks in `frame`, and the columns that hold them."""
    masks: Masks = defaultdict(list)
    columns = []
    for name in frame:
        if match := MASK_NAME.fullmatch(normalise_column_name(name)):
            flags = parse_quantities(frame[name])
            if flags.count() and flags.dropna().isin([0, 1]).all():
                masks[PARTS[match[1]]].append(flags.isin([1]))
                columns.append(name)
    # On its own, a boolean column called "valid" or "training" is a feature.
    if len(masks) < 2 and "mask" not in str(columns).lower():
        masks.clear()
        columns.clear()
    unset_parts = [] if masks else [TRAIN, VAL, TEST]
    for name, column in frame.select_dtypes(exclude=["number", bool]).items():
        is_named = SPLIT_NAME.fullmatch(normalise_column_name(name))
        if is_named or (_holds_only_parts(column.head(20)) and _holds_only_parts(column)):
            parts = to_text(column).str.lower().map(PARTS)
            if parts.nunique() > 1:
                columns.append(name)
                for part in unset_parts:
                    masks[part].append(parts.isin([part]))
    return masks, columns


def build_splits(graph: Graph, masks: Masks, notes: list[str]) -> list[Split]:
    """A split for each mask of a part. A part's only mask serves every split."""
    counts = set(map(len, masks.values()))
    if len(counts - {1}) > 1:
        raise ValueError(f"The masks hold different numbers of splits: {counts}.")
    splits = []
    for index in range(max(counts, default=0)):
        parts = np.zeros((3, graph.n_nodes), bool)
        for part, columns in masks.items():
            parts[part] = columns[index % len(columns)]
        train, val, test = _complete_split(graph, parts, notes)
        if len(train) and len(val) and len(test):
            splits.append(Split(train, val, test))
        else:
            notes.append("The split was not used: it leaves no labelled node for one of its parts.")
    return splits


def _holds_only_parts(column: pd.Series) -> bool:
    text = to_text(column).str.lower()
    return bool((text.isin(PARTS) | is_missing_marker(text)).all())


def _complete_split(graph: Graph, masks: np.ndarray, notes: list[str]) -> Any:
    """The labelled rows of the three `masks`, with any part that is empty made from the rest."""
    train, val, test = map(np.flatnonzero, masks & graph.is_labelled)
    remaining = np.flatnonzero(graph.is_labelled & ~masks.any(axis=0))
    if not len(test):  # a test set whose labels are withheld still says which nodes to predict
        test = np.flatnonzero(masks[TEST])
    if not len(train):
        train = remaining
        notes.append("The split has no train set, so the remaining labelled nodes form it.")
    elif not len(test) and len(remaining):
        test = remaining
        notes.append("The split has no test set, so the remaining labelled nodes form it.")
    if not len(test):
        test, val = val, test
        notes.append("The split has no test set, so its val set serves as one.")
    if not len(val):
        order = order_stratified(graph.codes[train], np.random.default_rng(0))
        train, val = map(np.sort, np.split(train[order], [round(0.75 * len(train))]))
        notes.append("The split has no val set, so a stratified quarter of its train set forms it.")
    return train, val, test

"""Parse node labels of any type into class codes or a numeric target."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wgsrc.preprocessing.arrays import to_list
from wgsrc.preprocessing.cells import (
    MISSING_MARKERS,
    factorize_text,
    fold_case,
    format_ids,
    has_numeric_dtype,
    merge_spellings,
    normalise_text,
    parse_numbers,
    to_text,
)
from wgsrc.runtime.messages import format_examples

UNLABELLED_MARKERS = [
    *MISSING_MARKERS,
    *["unknown", "not known", "n.a", "unlabelled", "unlabeled", "missing"],
    *["#value!", "#ref!", "#div/0!", "#name?"],
]
UNLABELLED_NUMBERS = (-1, -100)  # the conventions of scikit-learn and PyTorch
MAX_INTEGER_CLASSES = 20  # a convention: more distinct integers in a table may be a quantity
LABEL_LIST = re.compile(
    r"""
    .*\w.*[;|].*\w.*                                     # cat;dog
    | [\[{].*,.*[\]}] | \[.+\ .+\]                       # ['cat', 'dog'] and [1 2]
    | \d+(\ \d{1,2})+ | \d+(,\d{1,2}){2,} | \d+(,\ \d+)+  # 1 2, but not 1 200 or 1,5
    """,
    re.VERBOSE,
)
INTERVAL = re.compile(r"\(.+,.+\]|\[.+,.+\)")  # as pandas.cut writes them
SEVERAL_LABELS = (
    "A node has several labels, {!r}, and only one class a node can be predicted. Keep one label "
    "for each node, or make a yes/no column for each label and predict those in turn. If this is "
    "the name of one class, join its parts with '_'."
)


def parse_labels(
    labels: np.ndarray, task: str | None, missing_labels: Any, notes: list[str]
) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    """The task, each node's label and code (-1 if unlabelled), and the sorted classes.

    What was done is appended to `notes`.

    >>> import numpy as np
    >>> from wgsrc.preprocessing.labels import parse_labels
    >>> parse_labels(np.array(["dog", "unknown", "cat", "Dog"]), None, None, [])[2]
    array([ 1, -1,  0,  1])
    """
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification', 'regression' or None, not {task!r}.")
    if to_list(missing_labels):
        labels = labels.astype(object)
        labels[_is_listed(labels, missing_labels)] = None
    if labels.dtype.kind in "OUT":
        labels = _clean_text_labels(labels, notes)
    codes, levels = pd.factorize(labels, sort=True)
    classes = pd.Index(levels, tupleize_cols=False).infer_objects().to_numpy()
    if task == "regression" or classes.dtype.kind == "f":
        numbers = parse_numbers(pd.Series(classes))
        if invalid := format_examples(classes[~np.isfinite(numbers)]):
            raise ValueError(f"A numeric target must hold finite numbers, not {invalid}.")
        if task == "regression" or (task is None and (numbers % 1).any()):
            return "regression", np.r_[numbers, np.nan][codes], codes.clip(max=0), np.empty(0)
    labels = labels.copy() if (codes < 0).any() else classes[codes]
    if missing_labels is None and _starts_with_sentinel(classes):
        notes.append(
            f"The label {classes[0]:.0f} was read as unlabelled. If it is a class, pass "
            "missing_labels=[]."
        )
        return "classification", labels, (codes - 1).clip(min=-1), classes[1:]
    return "classification", labels, codes, classes


def parse_label_column(column: pd.Series, task: str | None, missing_labels: Any) -> np.ndarray:
    """A table's labels, with numbers and booleans in place of their text.

    Raises a ValueError if the numbers are ambiguous without `task` or `missing_labels`.
    """
    codes, levels = factorize_text(_unwrap_lists(column))
    values = levels.to_numpy(object, copy=True)
    text = levels[~fold_case(levels).isin(UNLABELLED_MARKERS) & ~_is_listed(levels, missing_labels)]
    if fold_case(text).isin(["true", "false"]).all():
        values[text.index] = (fold_case(text) == "true").tolist()
        return values[codes]
    numbers = parse_numbers(text)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if missing_labels is None and task != "regression" and set(numbers) == {-1, 0, 1}:
        raise ValueError(
            f"The labels -1, 0 and 1 in column {column.name!r} are ambiguous. Pass "
            "missing_labels=[-1] (--missing-labels) if -1 marks an unlabelled node, or "
            "missing_labels=[] if it is a class."
        )
    if task != "regression" and text.str.match(r"0\d").any():  # codes, which stay text
        return values[codes]
    words = text[np.isnan(numbers)]
    are_whole = not (distinct % 1).any()
    distinct = distinct[int(_starts_with_sentinel(distinct)) :]
    if len(distinct) <= MAX_INTEGER_CLASSES or len(words) > len(distinct) / 10:
        if task != "regression" and not has_numeric_dtype(column):
            _check_single_labels(text.tolist())
    elif task is None:
        are_codes = distinct[0] in (0, 1) and np.diff(distinct).max() == 1
        if len(words) or (are_whole and not are_codes):
            raise ValueError(
                f"The label column {column.name!r} holds {len(distinct)} distinct numbers, which "
                f"may be quantities or classes: {format_examples([*words, *distinct])}. Pass "
                "task='regression' or task='classification' (--task), and list any word that "
                "marks an unlabelled node in missing_labels=."
            )
    if words.empty:
        values[text.index] = numbers.astype(np.int64 if are_whole else float).tolist()
    return values[codes]


def _is_listed(labels: Any, missing_labels: Any) -> np.ndarray:
    return format_ids(labels).isin(format_ids(to_list(missing_labels))).to_numpy(bool)


def _starts_with_sentinel(classes: np.ndarray) -> bool:
    is_numeric = classes.dtype.kind in "if" and len(classes) > 2
    return is_numeric and classes[0] in UNLABELLED_NUMBERS and classes[1] >= 0


def _clean_text_labels(labels: np.ndarray, notes: list[str]) -> np.ndarray:
    """`labels` with None for each marker of a missing label, and one spelling for each class."""
    codes, levels = pd.factorize(_unwrap_lists(pd.Series(labels, dtype=object)).to_numpy(object))
    is_text = np.array([isinstance(level, str) for level in levels], bool)
    text = normalise_text(to_text(levels[is_text]), "NFC")
    is_marker = fold_case(text).isin(UNLABELLED_MARKERS)
    others = text[~is_marker]
    if len(others):
        # "None" is a class like "mild", "NA" is one among codes like "EU", and "-" one beside "+".
        is_marker &= fold_case(text) != "none"
        is_marker &= (text != "NA") | (not others.str.fullmatch("[A-Z]{2,5}").all())
        is_marker &= (text != "-") | (others != "+").all()
    _check_single_labels(others.tolist())
    spellings = merge_spellings(text.mask(is_marker, ""), np.bincount(codes[codes >= 0])[is_text])
    spellings = spellings.where(text.str.len() > 1, text)  # single letters may be codes
    if variants := format_examples(text[(spellings != text) & ~is_marker]):
        notes.append(f"Merged with a more frequent spelling of the label: {variants}.")
    if markers := format_examples(text[is_marker & (text != "")]):
        notes.append(
            f"Read as no label: {markers}. To keep such a value as a class, rename it, for "
            "example to 'other'."
        )
    levels[is_text] = spellings.mask(is_marker).to_numpy(object, na_value=None)
    return np.append(levels, [None])[codes]


def _unwrap_lists(labels: pd.Series) -> pd.Series:
    """`labels` with each list of one label or none replaced by that label or NaN."""
    items = labels.reset_index(drop=True).explode()
    if len(items) > len(labels):
        raise ValueError(SEVERAL_LABELS.format(labels.iloc[items.index.duplicated().argmax() - 1]))
    return items


def _check_single_labels(labels: list[str]) -> None:
    """Raise a ValueError if a label is a list of labels, as opposed to a name of several words."""
    if any(map(INTERVAL.fullmatch, labels)):
        return
    classes = set(map(str.lower, labels))
    item_counts = Counter(item for label in labels for item in label.split(","))
    for label in labels:
        # "Reno,NV" beside "Austin,TX" is one name, but "cat,dog" beside "cat,eel" is not.
        has_shared_item = any(item_counts[item] > 1 for item in label.split(","))
        is_list = has_shared_item and re.search(r"[^\d ],[^\d ]", label)
        splits = (set(re.split(pattern, label.lower())) - {""} for pattern in (" *, *", "[,/+& ]"))
        joins_classes = any(len(parts) > 1 and parts <= classes for parts in splits)
        if is_list or joins_classes or LABEL_LIST.fullmatch(label):
            raise ValueError(SEVERAL_LABELS.format(label))

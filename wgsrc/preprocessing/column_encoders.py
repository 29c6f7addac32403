"""The fitted encoders of one column: quantities are imputed, and tokens are counted.

Each has `parse`, which learns nothing, then `fit` and `transform`, which take what `parse` returns.
`transform` returns a row per feature and a column per node, unscaled.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from wgsrc.preprocessing.cells import (
    factorize_text,
    find_indices,
    fold_case,
    format_ids,
    is_missing_marker,
    merge_spellings,
    parse_numbers,
    to_text,
)
from wgsrc.preprocessing.column_types import (
    TypedColumn,
    mask_missing,
    parse_lists,
    parse_quantities,
)
from wgsrc.preprocessing.dates import parse_dates
from wgsrc.preprocessing.scaling import compute_median
from wgsrc.runtime.messages import format_examples

type Feature = tuple[str, str]  # a name and a kind
type Tokens = tuple[pd.Series, Any]  # the distinct tokens, and a row of counts for each

MIN_DOCUMENT_COUNT = 2  # derived: a word of one node relates it to no other


class QuantityEncoder(NamedTuple):
    """Numbers, dates or vectors, with the median for a missing value and an indicator of it."""

    type: str
    format: str | None
    features: list[Feature]
    medians: list[float]

    @staticmethod
    def parse(column: TypedColumn) -> np.ndarray:
        """A row for each component of the cells, with NaN for a missing value."""
        cells = column.values
        if column.type == "vector":
            lists = parse_lists(cells).dropna()
            lengths = lists.map(len).unique()
            if len(lengths) > 1:
                raise ValueError(
                    f"The lists in column {cells.name!r} are neither indices nor vectors of one "
                    f"length: their lengths are {format_examples(lengths)}. Fix or exclude it."
                )
            vectors = np.full((len(cells), max(lengths, default=1)), np.nan)
            numbers = parse_numbers(pd.Series(np.ravel(lists.tolist())))
            vectors[mask_missing(cells).notna()] = numbers.reshape(-1, vectors.shape[1])
            return vectors.T
        if column.type == "date":
            times = parse_dates(cells, column.format)[0].to_numpy()
            values = (times - np.zeros(1, times.dtype)) / np.timedelta64(1, "s")
        else:
            values = parse_numbers(parse_quantities(cells, column.format))
        is_missing = np.isnan(values)
        if is_missing.any() and mask_missing(cells).count() > 4 * (~is_missing).sum():
            raise ValueError(
                f"The encoder expects a {column.type} in each cell of column {cells.name!r}, but "
                f"got {format_examples(mask_missing(cells)[is_missing].dropna())}."
            )
        return values[None]

    @classmethod
    def fit(cls, name: str, column: TypedColumn, values: np.ndarray) -> Self:
        finite = [row[np.isfinite(row)] for row in values]
        names = [f"{name}[{index}]" for index in range(len(values))]
        if column.type != "vector":
            names = [name] if (finite[0] != finite[0][:1]).any() else []
        features = [(feature_name, "numeric") for feature_name in names]
        if 0 < np.isfinite(values).any(axis=0).sum() < values.shape[1]:
            features.append((f"{name} is missing", "indicator"))
        medians = list(map(compute_median, finite[: len(names)]))
        return cls(column.type, column.format, features, medians)

    def transform(self, values: np.ndarray) -> np.ndarray:
        width = len(self.medians)
        if len(values) not in (1, width):
            raise ValueError(f"The encoder expects vectors of length {width}, not {len(values)}.")
        is_finite = np.isfinite(values)
        imputed = np.where(is_finite, values, np.reshape(self.medians, (width, 1)))
        if len(self.features) == width:
            return imputed
        return np.vstack([imputed, ~is_finite.any(axis=0)])


class TokenEncoder(NamedTuple):
    """A feature for each category, list item, mapping key or word. Unseen tokens are ignored."""

    type: str
    format: None
    features: list[Feature]
    vocabulary: list[str]
    idf: list[float]

    @staticmethod
    def parse(column: TypedColumn) -> Tokens:
        cells = column.values.reset_index(drop=True)
        if column.type == "category":
            levels, counts = _count_items(format_ids(cells), len(cells))
            return levels.mask(is_missing_marker(levels), ""), counts
        if column.type != "text":
            values: Any = 1.0
            if column.type == "mapping":
                cells = cells.dropna()
                values = parse_numbers(pd.Series([x for cell in cells for x in cell.values()]))
                cells = cells.map(list)
            items = parse_lists(cells).explode().dropna()
            levels, counts = _count_items(items, len(column.values), np.nan_to_num(values))
            return format_ids(levels), counts
        # The slow pattern sees each run of characters between spaces once.
        runs, run_counts = _count_items(_split_words(to_text(mask_missing(cells))), len(cells))
        # Chinese has no spaces, so each character is a word.
        spaced = runs.astype(pd.ArrowDtype(pa.string())).str.lower()
        spaced = spaced.str.replace(r"[^\pL\pN\pM_]+|(\p{Han})", r" \1 ", regex=True)
        words, word_counts = _count_items(_split_words(spaced), len(runs))
        return words, word_counts @ run_counts

    @classmethod
    def fit(cls, name: str, column: TypedColumn, tokens: Tokens) -> Self:
        levels, counts = tokens
        node_count = counts.shape[1]
        spellings = merge_spellings(levels, np.diff(counts.indptr)).unique().tolist()
        spellings.sort(key=lambda token: token.zfill(20) if token.isdigit() else token.lower())
        document_counts = np.diff(_select_tokens(tokens, spellings).indptr)
        is_kept = (document_counts < node_count) | (column.type == "mapping")
        if column.type == "text":
            is_kept &= document_counts >= MIN_DOCUMENT_COUNT
        vocabulary = np.array(spellings, object)[is_kept].tolist()
        # The smoothed inverse document frequency of scikit-learn's TfidfTransformer.
        idf = 1 + np.log((1 + node_count) / (1 + document_counts[is_kept]))
        template = "{}={}" if column.type == "category" else "{}[{}]"
        kind = "numeric" if column.type == "mapping" else column.type
        features = [
            (template.format(name, token), kind) if token else (f"{name} is missing", "indicator")
            for token in vocabulary
        ]
        return cls(column.type, None, features, vocabulary, idf.tolist() * (kind == "text"))

    def transform(self, tokens: Tokens) -> Any:
        counts = _select_tokens(tokens, self.vocabulary)
        if self.type == "list":
            counts.data[:] = 1
        if self.type == "text":  # sublinear term frequencies, and unit length for each node
            counts.data = (1 + np.log(counts.data)) * np.repeat(self.idf, np.diff(counts.indptr))
            counts.data /= np.sqrt(counts.power(2).sum(axis=0))[counts.indices]
        return counts


def _split_words(text: pd.Series) -> pd.Series:
    words = text.astype(pd.ArrowDtype(pa.string())).str.split().explode()
    return words[words != ""]


def _count_items(items: pd.Series, row_count: int, weights: Any = 1.0) -> Tokens:
    """The distinct `items`, and the sum of their `weights` in each row that their index names."""
    codes, levels = factorize_text(items)
    entries = np.full(len(codes), weights), np.array([codes, items.index], np.int32)
    return levels, sparse.csr_array(entries, (len(levels), row_count))


def _select_tokens(tokens: Tokens, vocabulary: list[str]) -> Any:
    """A row of counts for each of `vocabulary`, which tokens match exactly or in another case."""
    levels, counts = tokens
    indices = find_indices(levels, vocabulary)
    folded_indices = find_indices(fold_case(levels), fold_case(to_text(vocabulary)))
    indices = np.where(indices < 0, folded_indices, indices)
    seen = np.flatnonzero(indices >= 0)
    entries = np.ones(len(seen)), np.array([indices[seen], seen], np.int32)
    return sparse.csr_array(entries, (len(vocabulary), len(levels))) @ counts

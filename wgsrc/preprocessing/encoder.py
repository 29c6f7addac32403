"""`ColumnEncoder`: the fitted map from a table's columns to a scaled feature matrix."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.migration import VersionedPickleMixin
from wgsrc.preprocessing.arrays import dense
from wgsrc.preprocessing.cells import format_ids, normalise_column_name
from wgsrc.preprocessing.column_encoders import QuantityEncoder, TokenEncoder
from wgsrc.preprocessing.column_types import CODE_NAME, TypedColumn, infer_column_type, mask_missing
from wgsrc.preprocessing.scaling import Scaler, apply_scalers, compute_median, fit_scalers
from wgsrc.runtime.messages import format_examples

MAX_CELLS = 10**9  # resource limit
# Resource limits: a matrix that is wider than this, and at most this dense, is stored as sparse.
MAX_DENSE_WIDTH = 64
MAX_SPARSE_DENSITY = 0.1
COLUMN_TYPES: dict[str, Any] = {
    "number": (QuantityEncoder, "Read as numbers"),
    "date": (QuantityEncoder, "Read as times"),
    "vector": (QuantityEncoder, "Read as vectors, with a feature for each entry"),
    "category": (TokenEncoder, "Read as categories, with a 0/1 feature for each"),
    "list": (TokenEncoder, "Read as lists, with a 0/1 feature for each item"),
    "mapping": (TokenEncoder, "Read as named values, with a feature for each name"),
    "text": (TokenEncoder, "Read as text, with a TF-IDF feature for each word"),
    "constant": (None, "Left out as empty or constant"),
    "identifier": (None, "Left out as ids, names or row numbers"),
    "truncated": (None, "Left out as arrays that were truncated with '...' (use Parquet)"),
}


@dataclass(frozen=True, repr=False)
class ColumnEncoder(VersionedPickleMixin):
    """What was learnt from a table's columns. Two encoders are equal if they encode alike."""

    encoders: dict[str, Any]  # by column name
    scalers: dict[int, Scaler]  # by feature index
    is_sparse: bool

    def select_columns(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns of `table` that were encoded in training, under their names in training."""
        names = {normalise_column_name(name): name for name in table} | {str(n): n for n in table}
        matches = {n: names.get(n, names.get(normalise_column_name(n))) for n in self.encoders}
        if missing := [name for name in matches if matches[name] is None]:
            raise ValueError(
                f"The encoder needs the columns {format_examples(missing, 20)}, which are missing "
                f"or excluded. The feature columns are {format_examples(table, 20) or 'none'}."
            )
        return {name: table[matches[name]] for name in matches}

    def transform(self, table: pd.DataFrame) -> Any:
        """The feature matrix of a table with the training columns, in any order, or None."""
        columns = self.select_columns(table)
        matrix = _stack_blocks(
            each.transform(each.parse(TypedColumn(each.type, columns[name], each.format)))
            for name, each in self.encoders.items()
        )
        return self.scale(matrix) if self.encoders else None

    def scale(self, matrix: Any) -> Any:
        """The unscaled `matrix`, scaled and in the format that it had in training."""
        if self.is_sparse:
            return apply_scalers(sparse.csc_array(matrix), self.scalers)
        check_table_size(*matrix.shape)
        return apply_scalers(dense(matrix), self.scalers)


def fit_encoder(table: pd.DataFrame, notes: list[str]) -> tuple[ColumnEncoder, Any, dict[str, Any]]:
    """An encoder, the matrix of `table` or None, and the parsed cells of each encoded column.

    What became of each column is appended to `notes`.

    >>> import pandas as pd
    >>> from wgsrc.preprocessing.encoder import fit_encoder
    >>> table = pd.DataFrame({"age": [31, 45, None], "plan": ["free", "pro", "pro"], "site": "uk"})
    >>> encoder, matrix, cells = fit_encoder(table, notes := [])
    >>> matrix.shape, notes[-1]
    ((3, 4), "Left out as empty or constant: 'site'.")
    """
    check_table_size(*table.shape)
    table = table.rename(columns=str)
    if repeated := format_examples(table.columns[table.columns.duplicated()]):
        raise ValueError(f"Column names are repeated: {repeated}.")
    encoders = {}
    cells_by_name = {}
    names_by_description = defaultdict(list)
    id_copies = _find_id_copies(table)
    plain_numbers = _find_plain_numbers(table.drop(columns=id_copies))

    def fit_column(name: str) -> Any:
        """Record the column's encoder, and return its features or None."""
        if (values := plain_numbers.get(name)) is not None:
            median = compute_median(values)
            encoders[name] = QuantityEncoder("number", ".", [(name, "numeric")], [median])
            names_by_description[COLUMN_TYPES["number"][1]].append(name)
            return values[None]
        cells = table[name]
        column = infer_column_type(cells)
        encoder_class, description = COLUMN_TYPES[
            "identifier" if name in id_copies else column.type
        ]
        block = None
        if encoder_class:
            parsed = encoder_class.parse(column)
            encoder = encoder_class.fit(name, column, parsed)
            _, description = COLUMN_TYPES[column.type if encoder.features else "constant"]
            if encoder.features:
                encoders[name] = encoder
                cells_by_name[name] = column.values.array
                block = encoder.transform(parsed)
        if encoder_class is QuantityEncoder and column.values.hasnans:
            unparsed = mask_missing(cells[column.values.isna()]).dropna().unique()
            description += f", with {format_examples(unparsed) or 'empty cells'} as missing"
        names_by_description[description].append(name)
        return block

    matrix = _stack_blocks(block for block in map(fit_column, table) if block is not None)
    for description, names in names_by_description.items():
        notes.append(f"{description}: {format_examples(names, 20)}.")
    if not encoders:
        return ColumnEncoder({}, {}, False), None, {}
    names, kinds = np.array(
        [pair for each in encoders.values() for pair in each.features], object
    ).T
    is_wide = len(kinds) > MAX_DENSE_WIDTH and _is_mostly_zero(matrix)
    is_sparse = is_wide or "text" in kinds or "list" in kinds
    encoder = ColumnEncoder(encoders, fit_scalers(matrix, kinds == "numeric"), is_sparse)
    # An unscaled feature is its column's cells.
    cells_by_name |= {
        n: plain_numbers[n] for n in names[list(encoder.scalers)] if n in plain_numbers
    }
    return encoder, encoder.scale(matrix), cells_by_name


def check_table_size(row_count: int, column_count: int) -> None:
    """Raise a ValueError if a table of this shape has more than `MAX_CELLS` cells."""
    if row_count * column_count > MAX_CELLS:
        raise ValueError(
            f"{row_count:,} rows by {column_count:,} columns is past the limit of {MAX_CELLS:,} "
            "cells for a table. Remove columns, or give wgsrc.Graph a SciPy sparse matrix."
        )


def _find_id_copies(table: pd.DataFrame) -> list[str]:
    if isinstance(table.index, pd.RangeIndex) or table.empty:
        return []
    ids = format_ids(table.index.to_flat_index())
    suspects = table.columns[format_ids(table.tail(1).to_numpy(object)[0]) == ids.iloc[-1]]
    return [name for name in suspects if format_ids(table[name]).equals(ids)]


def _find_plain_numbers(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns that are features as they are. One by one, a wide table's take twice as long."""
    is_numeric = [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes]
    rows = table.loc[:, is_numeric].to_numpy().T
    # Others may have missing values, or be constants, row numbers or codes.
    ranges = rows.max(axis=1).astype(float) - rows.min(axis=1) if rows.size else []
    return {
        name: row
        for name, row, spread in zip(table.columns[is_numeric], rows, ranges, strict=False)
        if 0 < spread < np.inf and spread != len(table) - 1 and not CODE_NAME.search(name)
    }


def _stack_blocks(blocks: Iterator[Any]) -> Any:
    """The transposed `blocks` side by side, as a CSC or column-major array. None without blocks."""
    # In batches, so that memory follows the non-zeros of a wide table.
    batches = list(map(_stack_rows, batched(blocks, MAX_DENSE_WIDTH, strict=False)))
    return _stack_rows(batches).T.astype(float, copy=False) if batches else None


def _stack_rows(blocks: Any) -> Any:
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack(list(map(sparse.csr_array, blocks)), "csr")
    stacked = np.vstack(blocks)
    return sparse.csr_array(stacked) if _is_mostly_zero(stacked) else stacked


def _is_mostly_zero(matrix: Any) -> bool:
    return bool((matrix != 0).sum() <= MAX_SPARSE_DENSITY * np.prod(matrix.shape))

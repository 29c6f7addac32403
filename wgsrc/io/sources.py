"""Read a path or a DataFrame as a `Table`, by its format. A new table format goes here."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

from wgsrc.io import storage
from wgsrc.io.delimited import parse_delimited
from wgsrc.io.layout import parse_lines
from wgsrc.io.lines import join_cells, split_head
from wgsrc.io.tables import Table, TableSchema
from wgsrc.preprocessing.cells import NEO4J_TYPE, normalise_column_name
from wgsrc.preprocessing.encoder import check_table_size
from wgsrc.runtime.messages import format_examples

type Source = str | PathLike[str] | pd.DataFrame

UNSUPPORTED_SUFFIX = re.compile(
    r"\.(np[yz]|mat|mtx|pth?|pkl|g?pickle|h5|hdf5|h5ad|feather|jsonl?|net|dot|rds|rdata|tar|tgz)$"
)


def read_table(source: Source, schema: TableSchema) -> Table:
    """Read the nodes, the edges or the features."""
    _, suffix = storage.split_file_name(source)
    if isinstance(source, pd.DataFrame):
        table = _convert_frame(source, f"the {schema.role} table", schema)
    elif isinstance(source, str | PathLike) and not UNSUPPORTED_SUFFIX.match(suffix):
        with storage.open_path(source) as path:
            table = _read_file(path, suffix, schema)
    else:
        error_type = ValueError if suffix else TypeError
        raise error_type(
            f"The {schema.role} must be a table, not {source if suffix else type(source)}. Load "
            "other files yourself, as with numpy.load, scipy.io.loadmat or torch.load. Give arrays "
            "to wgsrc.Graph(features, edges, labels), and a NetworkX or PyG graph to "
            "wgsrc.as_graph."
        )
    frame = table.frame.loc[:, [not str(name).lower().endswith(":ignore") for name in table.frame]]
    names = pd.Index([NEO4J_TYPE.sub("", n) if isinstance(n, str) else n for n in frame])
    is_repeated = names.duplicated()
    if is_repeated.any() and schema.role != "edges":
        raise ValueError(
            f"Column names are repeated in {table.name}: {format_examples(names[is_repeated])}. "
            "The table needs a header row of distinct names or, if it has no header, the "
            "label's position (label=1)."
        )
    distinct = [f"{name} ({j})" if is_repeated[j] else name for j, name in enumerate(names)]
    return table.with_frame(frame.set_axis(distinct, axis=1))


def _read_file(path: Path, suffix: str, schema: TableSchema) -> Table:
    if suffix in (".parquet", ".pq", ".parq") or path.is_dir():
        import pyarrow.dataset  # slow to import

        dataset = pyarrow.dataset.dataset(path)
        byte_count = sum(Path(part).stat().st_size for part in dataset.files)
        storage.check_size(byte_count, storage.MAX_TABLE_BYTES)
        check_table_size(dataset.count_rows(), len(dataset.schema))
        return _convert_frame(pd.read_parquet(path), path.name, schema)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _read_workbook(path, schema)
    text = storage.read_text(path, schema.encoding, storage.MAX_TABLE_BYTES)
    return parse_delimited(text, path.name, suffix, schema)


def _convert_frame(frame: pd.DataFrame, name: str, schema: TableSchema) -> Table:
    has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    if not has_header:
        if schema.role == "edges" and frame.shape[1] > 3:  # an edge_index or an adjacency list
            return parse_lines(join_cells(frame), name, schema)
        frame = frame.add_prefix("column ")
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    return Table(frame.reset_index(levels) if levels else frame, name, has_header=has_header)


def _read_workbook(path: Path, schema: TableSchema) -> Table:
    storage.check_size(path.stat().st_size, storage.MAX_DOCUMENT_BYTES)
    book = pd.read_excel(path, None, engine="calamine", header=None, dtype=str, na_filter=False)
    lines = {sheet: join_cells(book[sheet]) for sheet in book}
    by_name = [s for s in book if normalise_column_name(s) in (schema.role, schema.role[:-1])]
    by_header = [sheet for sheet in book if any(map(schema.is_header, split_head(lines[sheet])))]
    by_size = [sheet for sheet in book if min(book[sheet].shape) > 1]
    sheet, *others = by_name or by_header or by_size or book
    if others:
        raise ValueError(f"name the sheet to read {schema.role!r}. It has {format_examples(book)}.")
    return parse_lines(lines[sheet], f"{path.name}, sheet {sheet!r}", schema)

"""A file's format, and its decompressed bytes or decoded text within the size limits."""

import bz2
import gzip
import json
import lzma
import re
import zipfile
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from wgsrc.runtime.messages import format_examples

# Resource limits. Workbooks, JSON and networks take far more memory once parsed.
MAX_TABLE_BYTES = 4e9
MAX_DOCUMENT_BYTES = 1e9


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("/$|__MACOSX", name)]
        if len(names) != 1:
            raise ValueError(f"it holds {format_examples(names)}. Unpack it, and name one file.")
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Any] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_only_member,
}


def split_file_name(source: Any) -> tuple[str, str]:
    """A path's stem and lower-case suffix, without that of its compression."""
    path = Path(source if isinstance(source, str | PathLike) else "graph")
    if path.suffix.lower() in DECOMPRESSORS:
        path = path.with_suffix("")
    return path.stem, path.suffix.lower()


@contextmanager
def open_path(source: Any) -> Iterator[Path]:
    """Yield `source` as a path, and convert any error in reading it to one that names the file."""
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        yield path
    except Exception as error:  # each parser and decompressor has exception types of its own
        raise ValueError(f"Cannot read {path.name}: {error}") from error


def check_size(byte_count: int, max_bytes: float) -> None:
    """Raise a ValueError if `byte_count` exceeds `max_bytes`."""
    if byte_count > max_bytes:
        raise ValueError(
            f"its contents are past the limit of {max_bytes / 1e9:g} GB for its format. "
            "Load it yourself, and give the arrays to wgsrc.Graph."
        )


def read_bytes(path: Path, max_bytes: float = MAX_DOCUMENT_BYTES) -> bytes | bytearray:
    """A file's decompressed contents, of at most `max_bytes`."""
    check_size(path.stat().st_size, max_bytes)
    if path.suffix.lower() not in DECOMPRESSORS:
        return path.read_bytes()
    contents = bytearray()
    with DECOMPRESSORS[path.suffix.lower()](path) as file:
        while chunk := file.read(2**24):
            contents += chunk
            check_size(len(contents), max_bytes)
    return contents


def read_text(path: Path, encoding: str | None, max_bytes: float = MAX_DOCUMENT_BYTES) -> str:
    """A file's text, in `encoding` or else in UTF-8, UTF-16 or UTF-32.

    Legacy encodings are never inferred, since the same bytes are valid in many of them.
    """
    contents = read_bytes(path, max_bytes)
    try:
        return contents.decode(encoding or json.detect_encoding(contents))
    except UnicodeDecodeError as error:
        raise ValueError(
            f"it is not text in {error.encoding}. Name its encoding with encoding= (--encoding): "
            "'cp1252' for Excel in Western Europe and the Americas, or 'cp1251', 'shift_jis' and "
            "so on. If it is binary, give it its format's suffix, such as .gz, .parquet or .xlsx."
        ) from error

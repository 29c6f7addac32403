"""Output paths and atomic writes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

HTML = (".html", ".htm")
JSON = (".json",)
TABLE = (".csv", ".xlsx", ".parquet")


def validate_output_path(path: str | Path, suffixes: Collection[str]) -> Path:
    """`path`, if it has one of `suffixes` and its directory exists."""
    path = Path(path).expanduser()
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: name a {' or '.join(suffixes)} file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: there is no directory {path.parent}.")
    return path


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` unless the block raises."""
    path = path.resolve()
    temporary_path = path.with_name(f".{path.name}.{uuid4().hex}.part")
    try:
        yield temporary_path
        if path.exists():
            temporary_path.chmod(path.stat().st_mode)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)

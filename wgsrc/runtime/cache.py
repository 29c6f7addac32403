"""Results on disk, keyed by the code hash, the function and its arguments."""

import hashlib
import io
import os
import pickle
import sys
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wgsrc.runtime import code_hash
from wgsrc.runtime.files import replace_atomically

# Edits to any other code, such as a user's own model, would not change the code hash.
CACHEABLE_PACKAGES = {"wgsrc", "numpy", "scipy", "pandas", "pyarrow", "sklearn"}
CACHEABLE_PACKAGES |= sys.stdlib_module_names


class _KeyPickler(pickle.Pickler):
    """Serialises a call for hashing, and refuses code from outside `CACHEABLE_PACKAGES`."""

    def persistent_id(self, value: Any) -> str | None:
        is_definition = hasattr(value, "__qualname__")
        definition = value if is_definition else type(value)
        package = str(getattr(definition, "__module__", None)).partition(".")[0]
        if package not in CACHEABLE_PACKAGES:
            raise pickle.PicklingError(f"{definition!r} is not covered by the code hash.")
        # A graph is replaced by its digest, so that it is not serialised for every task.
        return getattr(value, "digest", None) if package == "wgsrc" and not is_definition else None


def get_cache_path(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Path | None:
    """The file of a call's result, or None if `WGSRC_CACHE` is unset or the call is uncacheable."""
    directory = os.environ.get("WGSRC_CACHE")
    if not directory:
        return None
    key = io.BytesIO()
    pickler = _KeyPickler(key, protocol=4)
    # Without the memo, equal arguments give equal bytes whichever objects they share.
    pickler.fast = True
    try:
        pickler.dump((function, arguments))
    except pickle.PicklingError, TypeError, ValueError, RecursionError:
        return None
    name = hashlib.sha256(key.getvalue()).hexdigest()
    return Path(directory, code_hash.CODE_HASH_AT_IMPORT, name).expanduser().absolute()


def load_result(path: Path) -> Any:
    """The stored result. Raises a KeyError if the file is absent or fails zlib's checksum."""
    try:
        return pickle.loads(zlib.decompress(path.read_bytes()))
    except (OSError, zlib.error) as error:
        raise KeyError(path) from error


def store_result(path: Path, result: Any) -> None:
    """Write a result atomically. A cache that is not writable gives only a warning."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(zlib.compress(pickle.dumps(result), level=0))
    except OSError as error:
        message = f"Results are not being cached in {path.parent}: {error.strerror}."
        warnings.warn(message, stacklevel=2)


def check_code_unchanged(worker_hash: str = code_hash.CODE_HASH_AT_IMPORT) -> bool:
    """Whether this process, a worker and the files on disk have the same code. Warns if not."""
    if worker_hash == code_hash.CODE_HASH_AT_IMPORT == code_hash.compute_code_hash():
        return True
    warnings.warn(
        "wgsrc or a library changed after it was imported, or differs on a worker, so results "
        "are not cached. If you edited the code, restart Python.",
        stacklevel=3,
    )
    return False

"""The data cache: files are downloaded on first use, and verified on every load."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import platformdirs

# Resource limits: how long an unreachable host can delay the error.
TIMEOUT_SECONDS = 10
N_RETRIES = 2


class DownloadError(OSError):
    """A data set is not in the cache, and could not be downloaded."""


class Source(NamedTuple):
    """A data set's files. `catalogue.toml` describes the fields."""

    directory: str
    addresses: dict[str, str]
    file_sha256: dict[str, str] = {}  # noqa: RUF012  (never mutated)
    array_sha256: str | None = None
    hint: str = ""


def get_data_directory() -> Path:
    """The data cache: `WGSRC_DATA`, or else the user's cache directory."""
    return Path(os.environ.get("WGSRC_DATA") or platformdirs.user_cache_dir("wgsrc")).expanduser()


def read_source(source: Source, read: Callable[[Path], Any]) -> Any:
    """`read(directory)` on a data set's verified files, which are downloaded if any is missing."""
    directory = get_data_directory() / source.directory
    missing = [name for name in source.addresses if not (directory / name).is_file()]
    try:
        if missing:
            return _download(source, read, directory)
        return _read_verified(source, read, directory)
    except Exception as error:
        if missing:
            files = "".join(f"\n  {name}, from {source.addresses[name]}" for name in missing)
            raise DownloadError(
                f"Could not download {source.directory} ({type(error).__name__}: {error}). "
                "Set WGSRC_DATA to a cache that has it, or get these files and put them in "
                f"{directory}:{files}"
            ) from None
        if isinstance(error, OSError):
            raise
        raise ValueError(
            f"The files in {directory} are corrupt or of another version: {error}. {source.hint}"
            "Delete that directory, and load the data again."
        ) from error


def _read_verified(source: Source, read: Callable[[Path], Any], directory: Path) -> Any:
    for name, expected in source.file_sha256.items():
        if hashlib.sha256((directory / name).read_bytes()).hexdigest() != expected:
            raise ValueError(f"{name} does not match its SHA-256 checksum")
    result = read(directory)
    if source.array_sha256 and result.compute_sha256() != source.array_sha256:
        raise ValueError("the features, edges, labels or splits do not match their checksum")
    return result


def _download(source: Source, read: Callable[[Path], Any], directory: Path) -> Any:
    """Download to a staging directory, and move the files into `directory` once verified."""
    # Imported here because most processes find every file in the cache.
    import pooch

    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory.parent, prefix=".download-") as temporary_directory:
        staging = Path(temporary_directory)
        for name, url in source.addresses.items():
            base_url, remote_name = url.rsplit("/", 1)
            registry = {remote_name: source.file_sha256.get(name)}
            remote = pooch.Pooch(staging / "remote", f"{base_url}/", registry, None, N_RETRIES)
            path: Any = Path(remote.fetch(remote_name, downloader=downloader))
            if path.suffix == ".zip":
                path = zipfile.Path(path, f"{path.stem}/{name}")
            # A copy takes the umask's permissions, which a shared cache needs.
            (staging / name).write_bytes(path.read_bytes())
        result = _read_verified(source, read, staging)
        directory.mkdir(exist_ok=True)
        for name in source.addresses:
            (staging / name).replace(directory / name)
    return result

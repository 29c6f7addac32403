"""Downloads, against a local mock server."""

import hashlib
import io
import os
import pickle
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import wgsrc
from wgsrc.datasets import download, readers
from wgsrc.datasets.benchmarks import BENCHMARKS, COLLECTIONS, TABLES, TUNED_SPLITS
from wgsrc.datasets.download import DownloadError, Source, get_data_directory, read_source


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Responds with its `status` and `body`, or never if that is None. The cache is empty."""
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.requests.append(f"{self.command} {self.path}")
            if mock.responses:
                mock.status, mock.body, mock.missing_bytes = mock.responses.pop(0)
            if mock.body is None:
                release.wait(5)
                return
            self.send_response(mock.status)
            self.send_header("Content-Length", str(len(mock.body) + mock.missing_bytes))
            self.end_headers()
            self.wfile.write(mock.body)

        do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    mock = HTTPServer(("127.0.0.1", 0), Handler)
    mock.url = f"http://127.0.0.1:{mock.server_port}"
    mock.requests = []
    mock.responses = []
    mock.status = 200
    mock.missing_bytes = 0
    threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
    for entries in (BENCHMARKS, COLLECTIONS, TABLES, TUNED_SPLITS):
        for entry in entries.values():
            for name, url in entry.source.addresses.items():
                local_url = f"{mock.url}/{url.rpartition('/')[2]}"
                monkeypatch.setitem(entry.source.addresses, name, local_url)
    monkeypatch.setattr(download, "N_RETRIES", 0)
    for variable in list(os.environ):
        if variable.lower().endswith("_proxy"):
            monkeypatch.delenv(variable)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("WGSRC_DATA", str(tmp_path / "cache"))
    yield mock
    release.set()
    mock.shutdown()
    mock.server_close()


def list_cached_files():
    return sorted(path.name for path in get_data_directory().rglob("*") if path.is_file())


def make_source(base_url, **checksums):
    return Source("set/raw", {"a.txt": f"{base_url}/a.txt"}, **checksums)


def read_text(directory):
    return (directory / "a.txt").read_text()


@pytest.mark.parametrize("name", ["texas", "cora", "chameleon-filtered", "twitch-de"])
@pytest.mark.parametrize(("status", "body"), [(404, b""), (200, b"<html>\nSign in\n</html>")])
def test_failed_download_lists_urls_and_leaves_no_file(server, name, status, body):
    server.status = status
    server.body = body
    with pytest.raises(DownloadError) as raised:
        wgsrc.load(name)
    source = BENCHMARKS[name].source
    assert f"put them in {get_data_directory() / source.directory}" in str(raised.value)
    for file, url in source.addresses.items():
        assert f"{file}, from {url}" in str(raised.value)
    assert list_cached_files() == []


def test_unresponsive_server_times_out(server, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
    server.body = None
    with pytest.raises(DownloadError, match="Timeout"):
        wgsrc.load("texas")


def test_truncated_file_is_not_cached(server):
    server.body = b"half"
    server.missing_bytes = 4
    with pytest.raises(DownloadError):
        read_source(make_source(server.url), read_text)
    assert list_cached_files() == []


def test_graph_with_wrong_checksum_is_not_cached(server):
    masks = dict(
        zip(["train_masks", "val_masks", "test_masks"], np.eye(3)[:, None] > 0, strict=True)
    )
    file = io.BytesIO()
    np.savez(file, node_features=np.eye(3), node_labels=[0, 1, 1], edges=[[0, 1]], **masks)
    server.body = file.getvalue()
    with pytest.raises(DownloadError, match="do not match their checksum"):
        wgsrc.load("chameleon-filtered")
    assert list_cached_files() == []


@pytest.mark.parametrize("failure", [(503, b"", 0), (200, b"comp", 4), (200, b"modified", 0)])
def test_download_is_retried(server, monkeypatch, failure):
    monkeypatch.setattr(download, "N_RETRIES", 1)
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    server.responses = [failure, (200, b"complete", 0)]
    source = make_source(server.url, file_sha256={"a.txt": hashlib.sha256(b"complete").hexdigest()})
    assert read_source(source, read_text) == "complete"
    assert len(server.requests) == 2


def test_cached_file_is_not_downloaded_again(server):
    server.body = b"complete"
    source = make_source(server.url)
    assert read_source(source, read_text) == "complete"
    assert read_source(source, read_text) == "complete"
    assert server.requests == ["GET /a.txt"]
    assert list_cached_files() == ["a.txt"]


def test_archive_is_downloaded_once_and_only_listed_files_are_extracted(server):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("a.txt", "b.txt", "README.txt"):
            archive.writestr(f"set/{name}", name)
    server.body = file.getvalue()
    source = Source("set/raw", dict.fromkeys(["a.txt", "b.txt"], f"{server.url}/set.zip"))
    assert read_source(source, read_text) == "a.txt"
    assert server.requests == ["GET /set.zip"]
    assert list_cached_files() == ["a.txt", "b.txt"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_downloaded_files_respect_umask(server):
    server.body = b"complete"
    previous_umask = os.umask(0o002)
    try:
        read_source(make_source(server.url), read_text)
    finally:
        os.umask(previous_umask)
    for path in [get_data_directory(), *get_data_directory().rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o775 if path.is_dir() else 0o664)


def test_download_uses_https_proxy(server, monkeypatch):
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    server.status = 403
    server.body = b""
    host = f"127.0.0.1:{server.server_port}"
    with pytest.raises(DownloadError, match="ProxyError"):
        read_source(make_source(f"https://{host}"), read_text)
    assert server.requests == [f"CONNECT {host}"]


def test_collection_with_missing_file_is_downloaded_again(server):
    raw = get_data_directory() / "TUDataset/MUTAG/raw"
    raw.mkdir(parents=True)
    for part in ("A", "graph_indicator", "graph_labels"):
        (raw / f"MUTAG_{part}.txt").write_text("1\n")
    server.status = 404
    server.body = b""
    with pytest.raises(DownloadError, match=r"MUTAG_node_labels\.txt, from \S+/MUTAG\.zip"):
        COLLECTIONS["MUTAG"].read()


def test_planetoid_reader_rejects_pickled_function(tmp_path):
    (tmp_path / "ind.cora.test.index").write_text("0\n")
    (tmp_path / "ind.cora.allx").write_bytes(pickle.dumps(print))
    with pytest.raises(pickle.UnpicklingError, match="print is not allowed"):
        readers.read_planetoid(tmp_path)


def test_all_but_seven_graphs_are_pinned_to_commit():
    unpinned = set()
    for name, entry in BENCHMARKS.items():
        for url in entry.source.addresses.values():
            revision = url.split("/")[5]
            if not re.fullmatch("[0-9a-f]{7,40}", revision):
                unpinned.add(name)
    products_and_papers = {"amazon-computers", "amazon-photo", "cora-ml", "dblp"}
    assert unpinned == {"cornell", "coauthor-cs", "coauthor-physics", *products_and_papers}


def test_every_catalogue_entry_has_checksums():
    for entries in (BENCHMARKS, COLLECTIONS, TABLES, TUNED_SPLITS):
        for source in (entry.source for entry in entries.values()):
            assert source.array_sha256 or set(source.file_sha256) == set(source.addresses)

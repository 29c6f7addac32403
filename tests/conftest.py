import os
from functools import lru_cache
from pathlib import Path

import pandas as pd
import pytest
from club import make_edge_table, make_node_table

import wgsrc
from wgsrc.datasets.benchmarks import BENCHMARKS
from wgsrc.datasets.download import get_data_directory


@pytest.fixture(scope="session")
def published():
    """Read one of the original authors' result files, or skip."""
    directory = os.environ.get("WGSRC_PUBLISHED")
    if not directory:
        pytest.skip("needs the authors' run-by-run results: set WGSRC_PUBLISHED")
    # Before pandas 3.1 the default parser loses last bits, which decide ties in a rank test.
    return lambda name: pd.read_csv(Path(directory) / name, engine="pyarrow")


@pytest.fixture(scope="session")
def real_data():
    """`wgsrc.load`, remembering the last graph; skips unless the data cache is filled."""
    for entry in BENCHMARKS.values():
        if not (get_data_directory() / entry.source.directory).is_dir():
            pytest.skip(
                f"needs the real data sets in WGSRC_DATA, which lacks {entry.source.directory}"
            )
    return lru_cache(maxsize=1)(wgsrc.load)


@pytest.fixture
def read_club(tmp_path):
    """`read_graph` on the club, or on other contents: text and bytes are first saved as files."""

    def save_contents(name, contents):
        if not isinstance(contents, str | bytes):
            return contents
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    def read(edges=None, nodes=None, label="kind", edge_file="edges.csv", **options):
        edges = save_contents(edge_file, make_edge_table() if edges is None else edges)
        nodes = save_contents("members.csv", make_node_table() if nodes is None else nodes)
        return wgsrc.read_graph(edges, nodes, label=label, **options)

    return read

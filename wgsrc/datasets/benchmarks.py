"""The entries of `catalogue.toml`, as records."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from wgsrc.datasets import readers
from wgsrc.datasets.download import Source, read_source


class Benchmark(NamedTuple):
    """One data set. `catalogue.toml` describes the fields."""

    source: Source
    reader: str
    credit: str
    family: str = ""
    label_name: str = ""
    directed: bool = False
    split_rule: str = "stratified"
    keep_sparse: bool = False
    options: dict = {}  # noqa: RUF012  (never mutated)

    def read(self, **options: Any) -> Any:
        """Parse the verified files. `options` go to the reader."""
        reader = partial(getattr(readers, self.reader), **self.options, **options)
        return read_source(self.source, reader)


def _parse_section(section: str) -> dict[str, Benchmark]:
    entries = {}
    for name, fields in _CATALOGUE[section].items():
        source = Source(**fields["source"])
        for file, url in source.addresses.items():
            source.addresses[file] = url.format_map(_CATALOGUE["base_urls"])
        entries[name] = Benchmark(**fields | {"source": source})
    return entries


_CATALOGUE = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))
BENCHMARKS = _parse_section("graphs")
TABLES = _parse_section("tables")
COLLECTIONS = _parse_section("collections")
TUNED_SPLITS = _parse_section("tuned_splits")

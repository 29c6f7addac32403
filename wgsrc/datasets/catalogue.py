"""Load a data set of the catalogue by name."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from wgsrc.datasets.benchmarks import BENCHMARKS, TABLES
from wgsrc.datasets.planted import GENERATED, planted_graph
from wgsrc.datasets.split_rules import stratified_split
from wgsrc.graph import Graph
from wgsrc.io.files import read_graph
from wgsrc.runtime.messages import check_choice

KNOWN_GRAPHS = list(BENCHMARKS)
PAPER_GRAPHS = KNOWN_GRAPHS[:6]
OTHER_GRAPHS = KNOWN_GRAPHS[6:14]
N_SPLITS = 10  # A convention: the benchmarks with fixed splits have ten.


def load(name: str | PathLike[str] | Graph, **read_options: Any) -> Graph:
    """A graph of the catalogue by name, or one of four generated ones. A `Graph` is returned as is.

    `wgsrc.KNOWN_GRAPHS` lists the real graphs, which are downloaded into `WGSRC_DATA` on first
    use and verified by checksum on every load. Names that start with "generated-" need no download.

    A path with a suffix goes to `read_graph` with `read_options`, such as `nodes` and `label`.
    If the files declare no split, the graph gets ten from `stratified_split`.

    >>> import wgsrc
    >>> wgsrc.load("generated-homophilous")
    Graph('generated-homophilous': 600 nodes, ... edges, 32 features, 3 classes)
    """
    if isinstance(name, Graph):
        return name
    if isinstance(name, str | PathLike) and Path(name).suffix:
        graph = read_graph(Path(name), **read_options)
        splits = graph.splits or [stratified_split(graph, seed=seed) for seed in range(N_SPLITS)]
        return graph.replace(splits=splits)
    if not isinstance(name, str):
        raise TypeError(
            f"Expected a graph's name, a file or a wgsrc.Graph, not {type(name).__name__}. "
            "Use wgsrc.read_graph for tables, and wgsrc.as_graph for other libraries' graphs."
        )
    name = name.lower().replace("_", "-")
    if name in GENERATED:
        homophily, signal = GENERATED[name]
        return planted_graph(homophily=homophily, feature_signal=signal).replace(name=name)
    if name not in BENCHMARKS:
        raise ValueError(
            f"Unknown graph {name!r}. Choose from {[*BENCHMARKS, *GENERATED]}, "
            f"or call wgsrc.datasets.load_tables for {list(TABLES)}."
        )

    entry = BENCHMARKS[name]
    arrays = entry.read()
    features = arrays.features
    if entry.keep_sparse:
        features = sparse.csr_array(features)
    elif sparse.issparse(features):
        features = features.toarray()
    return Graph(
        features,
        arrays.edges,
        arrays.labels,
        # A benchmark's repeated edges are not weights.
        weights=False if arrays.weights is None else arrays.weights,
        directed=entry.directed,
        splits=arrays.splits,
        split_rule=entry.split_rule,
        name=name,
        label_name=entry.label_name,
    )


def load_tables(name: str, *, year: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A data set's edge table and node table, as `read_graph` takes them. Downloaded on first use.

    - "imdb": 12,772 films, actors and directors. Edges have a `relation`. Nodes have a `node_type`
      and a vector of `plot_keywords`, and 2,939 films have a `genre`.
    - "counties": 3,234 US counties and their borders, with the seven numeric columns of Jia and
      Benson (2020). `year` is 2012, the default, or 2016.

    >>> import wgsrc
    >>> edges, nodes = wgsrc.datasets.load_tables("counties", year=2016)  # doctest: +SKIP
    >>> graph = wgsrc.read_graph(edges, nodes, label="election")  # doctest: +SKIP
    """
    check_choice(name, "name", TABLES)
    if year not in (None, 2012, 2016) or (year and name != "counties"):
        raise ValueError(f'year applies to "counties" alone, as 2012 or 2016; got {year!r}.')
    return TABLES[name].read(year=year) if year else TABLES[name].read()

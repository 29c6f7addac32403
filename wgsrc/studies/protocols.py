"""Which models each of the book's comparisons runs on a graph."""

import zlib
from itertools import product

from wgsrc.datasets.split_rules import paper_split
from wgsrc.graph import Graph
from wgsrc.method.estimator import WGSRC
from wgsrc.studies.baselines import GNN, KINDS

# Derived: the CRC-32 of the class codes of the graphs that Table 1 treats differently.
LABEL_CHECKSUMS = {"amazon-computers": 0xD8E7AC28, "chameleon": 0xD6545845}


def paper_model(graph: Graph) -> WGSRC:
    """WG-SRC as Table 1 ran it: the reduced grid on Amazon Computers, else the paper grid.

    >>> import wgsrc
    >>> from wgsrc.studies.protocols import paper_model
    >>> paper_model(wgsrc.load("generated-homophilous"))
    WGSRC()
    """
    return WGSRC(grid="reduced" if _is_benchmark(graph, "amazon-computers") else "paper")


def atlas_model(graph: Graph) -> WGSRC:
    """WG-SRC fitted as for Table 5 and Figures 4 to 8: on one drawn split.

    The released atlases match the paper grid on WebKB, and the reduced grid elsewhere.
    A graph of your own keeps its split, if it has one.

    >>> import wgsrc
    >>> from wgsrc.studies.protocols import atlas_model
    >>> atlas_model(wgsrc.load("generated-homophilous")).split_
    Split(60 train, 90 val, 450 test)
    """
    model = WGSRC(grid="paper" if graph.split_rule == "webkb" else "reduced")
    is_from_catalogue = graph.split_rule is not None
    return model.fit(graph, paper_split(graph, 0, drawn=is_from_catalogue))


def paper_baseline(graph: Graph) -> GNN:
    """Table 1's baseline: LINKX on Chameleon, else GraphSAGE.

    >>> import wgsrc
    >>> from wgsrc.studies.protocols import paper_baseline
    >>> paper_baseline(wgsrc.load("generated-homophilous")).kind
    'graphsage'
    """
    return GNN("linkx" if _is_benchmark(graph, "chameleon") else "graphsage")


def tuning_candidates(graph: Graph) -> dict[str, GNN]:
    """The tuned GNN's search: 16 configurations, and 5 more where edges have a direction.

    Each kind runs with and without row scaling, at two weight decays that suit that scale.

    >>> import wgsrc
    >>> from wgsrc.studies.protocols import tuning_candidates
    >>> len(tuning_candidates(wgsrc.load("generated-homophilous").replace(directed=True)))
    21
    """
    candidates = {}
    hyperparameters = [(True, 5e-4), (True, 5e-5), (False, 5e-4), (False, 5e-3)]
    for kind, (is_scaled, decay) in product(KINDS, hyperparameters):
        name = f"{kind}, {'scaled' if is_scaled else 'unscaled'}, decay {decay:g}"
        candidates[name] = GNN(kind, scale_rows=is_scaled, weight_decay=decay)
    if graph.directed:
        for kind in ("graphsage", "linkx", "gcn"):
            candidates[f"{kind}, directed"] = GNN(kind, scale_rows=False, directed=True)
        for decay in (5e-4, 5e-3):
            name = f"linkx, directed, scaled, decay {decay:g}"
            candidates[name] = GNN("linkx", directed=True, weight_decay=decay)
    return candidates


def _is_benchmark(graph: Graph, name: str) -> bool:
    """Whether `graph` derives from this catalogue graph, even if renamed or given other edges."""
    checksum = zlib.crc32(graph.codes.astype("<i8"))
    return graph.split_rule is not None and checksum == LABEL_CHECKSUMS[name]

"""The splits behind the tuned networks' published scores (Luo, Shi and Wu, 2024)."""

import numpy as np

from wgsrc.datasets.benchmarks import TUNED_SPLITS
from wgsrc.datasets.catalogue import load
from wgsrc.graph import Graph
from wgsrc.split import Split

DRAWN = ("cora", "citeseer")
TUNED_GRAPHS = [*DRAWN, *TUNED_SPLITS, "squirrel-filtered", "chameleon-filtered", "minesweeper"]
PUBLISHED_SEED = 123


def tuned_splits(graph: Graph | str) -> tuple[Split, ...]:
    """The splits on which Luo, Shi and Wu (2024) scored their tuned GCN, GraphSAGE and GAT.

    There is one for Cora, CiteSeer and each Amazon and Coauthor graph, and there are ten for
    Minesweeper and the two filtered graphs. Those networks treated every graph as undirected,
    so compare with them on `graph.replace(directed=False)`.

    >>> import wgsrc
    >>> wgsrc.tuned_splits("cora")  # doctest: +SKIP
    (Split(140 train, 500 val, 1000 test),)
    """
    graph = load(graph)
    if graph.split_rule is None or graph.name not in TUNED_GRAPHS:
        raise ValueError(
            f"There are no tuned networks' splits for this graph ({graph.name!r}). They exist for "
            f"these, as wgsrc.load gives them: {', '.join(TUNED_GRAPHS)}. "
            "For another graph, use graph.splits or wgsrc.stratified_split."
        )
    if graph.name in DRAWN:
        # By the catalogue's labels, since the caller may have masked some.
        return (_draw_split(load(graph.name)),)
    if entry := TUNED_SPLITS.get(graph.name):
        return (entry.read(),)
    return graph.splits


def _draw_split(graph: Graph) -> Split:
    """Their rule: 20 nodes of each class train, then 500 of the rest validate and 1,000 test."""
    rng = np.random.RandomState(PUBLISHED_SEED)
    train = []
    rest = []
    for code in range(len(graph.classes)):
        members = np.flatnonzero(graph.codes == code).tolist()
        _shuffle_like_torch(members, rng)
        train += members[:20]
        rest += members[20:]
    _shuffle_like_torch(rest, rng)
    return Split(sorted(train), sorted(rest[:500]), sorted(rest[500:1500]))


def _shuffle_like_torch(nodes: list[int], rng: np.random.RandomState) -> None:
    """Shuffle in place as `torch.randperm` does, which has NumPy's Mersenne Twister."""
    draws = rng.randint(2**32, size=len(nodes) - 1, dtype=np.uint32).tolist()
    for index, draw in enumerate(draws):
        other = index + draw % (len(nodes) - index)
        nodes[index], nodes[other] = nodes[other], nodes[index]

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from wgsrc import Graph, Split, paper_split
from wgsrc.preprocessing.arrays import dense

# Three generated graphs, pickled by version 0.1 beside what that version said of them.
OLD = Path(__file__).parent / "data" / "generated_graphs_0.1.pickle"


@pytest.fixture
def graph():
    features = sparse.csr_array(np.eye(4))
    split = Split([0, 1], [2], [3])
    return Graph(features, [(0, 1), (1, 2)], [0, 1, 0, 1], weights=[2, 3], splits=[split])


@pytest.mark.filterwarnings("ignore:The paper's split")
@pytest.mark.parametrize("name", ["one_way", "sorted", "texas"])
def test_old_pickle_keeps_its_contents_direction_and_split_rule(name):
    stored = pickle.loads(OLD.read_bytes())[name]
    graph = stored["graph"]
    assert dense(graph.features).tolist() == stored["features"]
    assert graph.edges.tolist() == stored["edges"]
    assert graph.directed == stored["directed"] == (name != "sorted")
    assert_array_equal(paper_split(graph).test, stored["split"].test)
    assert vars(graph).keys() == vars(Graph(None, [], [0, 1])).keys()
    assert not stored["split"].test.flags.writeable
    assert pickle.loads(pickle.dumps(graph)).digest == graph.digest


@pytest.mark.parametrize("pickled", [False, True])
def test_graph_arrays_and_attributes_are_read_only(graph, pickled):
    if pickled:
        graph = pickle.loads(pickle.dumps(graph, protocol=4))
    arrays = [graph.edges, graph.weights, graph.labels, graph.codes, graph.splits[0].train]
    for matrix in (graph.features, graph.adjacency, graph.arcs, graph.weighted_links):
        arrays += [matrix.data, matrix.indices, matrix.indptr]
    assert not any(array.flags.writeable for array in arrays)
    with pytest.raises(TypeError, match="replace"):
        graph.feature_names[0] = "other"
    with pytest.raises(AttributeError, match="replace"):
        graph.features = np.eye(4)


def test_digest_is_never_stale(graph):
    digests = {graph.digest, graph.replace(feature_names="abcd").digest}
    graph.splits = [Split([2, 3], [0], [1])]
    digests.add(graph.digest)
    graph.features.data = 2 * graph.features.data
    digests.add(graph.digest)
    graph.adjacency.data = 2 * graph.adjacency.data
    digests.add(graph.digest)
    assert len(digests) == 5


def test_cached_attributes_are_not_pickled(graph):
    before = pickle.dumps(graph)
    assert graph.digest and graph.has_features and graph.weighted_links.nnz
    assert len(pickle.dumps(graph)) == len(before)


def test_split_from_ids_maps_ids_to_rows():
    graph = Graph(None, [], [0, 1, 0, 1], ids=[3, 2, 1, 0])
    split = Split.from_ids(graph, {3, 2}, [1], np.array([0]))
    assert (sorted(split.train), split.val.tolist(), split.test.tolist()) == ([0, 1], [2], [3])
    with pytest.raises(ValueError, match="test set names unknown nodes: 7"):
        Split.from_ids(graph, [3, 2], None, [7])
    with pytest.raises(ValueError, match="overlaps: rows 0"):
        Split.from_ids(graph, [3, 2], None, [3])

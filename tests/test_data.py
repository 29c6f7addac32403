import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import wgsrc
from wgsrc.datasets.arrays import GraphArrays
from wgsrc.datasets.benchmarks import BENCHMARKS, COLLECTIONS, TABLES
from wgsrc.datasets.download import get_data_directory
from wgsrc.datasets.tuned import DRAWN, TUNED_GRAPHS

# One graph of each format that PyTorch Geometric reads too.
IN_PYG = {
    "texas": ("WebKB", "Texas"),
    "actor": ("Actor",),
    "amazon-photo": ("Amazon", "Photo"),
    "cora-ml": ("CitationFull", "cora_ml"),
    "cora": ("Planetoid", "Cora"),
    "citeseer": ("Planetoid", "CiteSeer"),
    "minesweeper": ("HeterophilousGraphDataset", "minesweeper"),
    "airports-brazil": ("Airports", "brazil"),
    "reed98": ("LINKXDataset", "reed98"),
}


def copy_to_tmp(directory, tmp_path):
    return shutil.copytree(
        get_data_directory() / directory, tmp_path / directory, copy_function=shutil.copyfile
    )


@pytest.mark.parametrize("name", wgsrc.KNOWN_GRAPHS)
def test_catalogue_graph_loads_and_splits(real_data, name):
    graph = real_data(name)
    assert graph.direction_declared
    assert graph.has_features == (not name.startswith(("airports", "telegram", "wiki")))
    graph.check_split(wgsrc.paper_split(graph, 9))
    is_released = name in [*wgsrc.PAPER_GRAPHS, *wgsrc.OTHER_GRAPHS] and name != "coauthor-cs"
    assert sparse.issparse(graph.features) == (not is_released and graph.features.shape[1] > 500)


@pytest.mark.parametrize("name", IN_PYG)
def test_arrays_match_pytorch_geometric(real_data, name, tmp_path):
    datasets = pytest.importorskip("torch_geometric.datasets")
    pyg_class, *arguments = IN_PYG[name]
    copy_to_tmp(BENCHMARKS[name].source.directory, tmp_path)
    data = getattr(datasets, pyg_class)(str(tmp_path / pyg_class), *arguments)[0]
    graph = real_data(name)
    np.testing.assert_array_equal(graph.edges, data.edge_index.T)
    np.testing.assert_array_equal(graph.codes, data.y)
    if graph.has_features:
        np.testing.assert_array_equal(sparse.csr_array(graph.features).toarray(), data.x)
    assert bool(graph.splits) == ("train_mask" in data)
    for index, split in enumerate(graph.splits):
        for part in ("train", "val", "test"):
            masks = data[f"{part}_mask"].reshape(graph.n_nodes, -1)
            np.testing.assert_array_equal(getattr(split, part), np.flatnonzero(masks[:, index]))


@pytest.mark.parametrize("name", ["MUTAG", "PROTEINS"])
def test_collections_match_pytorch_geometric(real_data, name, tmp_path):
    datasets = pytest.importorskip("torch_geometric.datasets")
    copy_to_tmp(f"TUDataset/{name}/raw", tmp_path)
    from torch_geometric.data import Batch

    expected = Batch.from_data_list(datasets.TUDataset(str(tmp_path / "TUDataset"), name))
    actual = COLLECTIONS[name].read()
    np.testing.assert_array_equal(actual.features, expected.x)
    np.testing.assert_array_equal(actual.labels, expected.y)
    np.testing.assert_array_equal(actual.sizes, expected.ptr.diff())
    np.testing.assert_array_equal(np.unique(actual.edges, axis=0), expected.edge_index.T)


def test_wide_graph_loads_without_pytorch_or_dense_copy(real_data):
    script = """
import sys, tracemalloc, wgsrc
wgsrc.tuned_splits("cora")
tracemalloc.start()
wgsrc.load("coauthor-physics")
assert tracemalloc.get_traced_memory()[1] < 150e6
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_stale_cornell_file_is_named_in_error(real_data, tmp_path, monkeypatch):
    raw = copy_to_tmp("WebKB/cornell/raw", tmp_path)
    name = "out1_node_feature_label.txt"
    shutil.copyfile(get_data_directory() / "WebKB/texas/raw" / name, raw / name)
    monkeypatch.setenv("WGSRC_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="stale Cornell file"):
        wgsrc.load("cornell")


def erase_features(text):
    lines = text.splitlines(keepends=True)
    return "".join(lines[:12] + [line.replace(",1,", ",0,") for line in lines[12:]])


@pytest.mark.parametrize(
    ("entry", "file", "corrupt"),
    [
        (BENCHMARKS["texas"], "out1_node_feature_label.txt", erase_features),
        (BENCHMARKS["texas"], "out1_node_feature_label.txt", lambda text: text[:-900]),
        (BENCHMARKS["texas"], "out1_graph_edges.txt", lambda text: text.replace("\t84", "\t85")),
        (BENCHMARKS["nba"], "nba.csv", lambda text: text.replace(",25,", ",26,", 1)),
        (COLLECTIONS["MUTAG"], "MUTAG_node_labels.txt", lambda text: text.replace("1", "0", 1)),
    ],
)
def test_corrupt_cached_file_is_rejected(real_data, tmp_path, monkeypatch, entry, file, corrupt):
    path = copy_to_tmp(entry.source.directory, tmp_path) / file
    path.write_text(corrupt(path.read_text()))
    monkeypatch.setenv("WGSRC_DATA", str(tmp_path))
    with pytest.raises(ValueError, match=r"corrupt or of another version.*Delete that directory"):
        entry.read()


def test_array_checksum_ignores_node_order_and_depends_on_splits(real_data):
    arrays = BENCHMARKS["cora-ml"].read()
    order = np.random.default_rng(0).permutation(len(arrays.labels))
    edges = order.argsort()[arrays.edges]
    permuted = GraphArrays(arrays.features[order], edges, arrays.labels[order])
    assert permuted.compute_sha256() == arrays.compute_sha256()
    assert permuted._replace(labels=arrays.labels).compute_sha256() != arrays.compute_sha256()
    texas = BENCHMARKS["texas"].read()
    assert texas._replace(splits=texas.splits[::-1]).compute_sha256() != texas.compute_sha256()


def test_imdb_tables(real_data):
    edges, nodes = wgsrc.datasets.load_tables("imdb")
    assert edges.relation.value_counts().to_dict() == {"ACTED_IN": 13983, "DIRECTED_IN": 4661}
    assert nodes.id.tolist() == list(range(12772))
    assert set(nodes) == {"id", "genre", "node_type", "plot_keywords"}
    assert nodes.genre.count() == 2939


def test_county_tables(real_data):
    edges, nodes = wgsrc.datasets.load_tables("counties")
    assert nodes.shape == (3234, 8)
    assert set(edges.source) == set(nodes.id)
    assert nodes.set_index("id").education[1001] == 21.9
    _, later = wgsrc.datasets.load_tables("counties", year=2016)
    assert later.set_index("id").education[1001] == 27.7


def test_tables_are_not_graphs_and_invalid_arguments_raise():
    assert not set(TABLES) & set(wgsrc.KNOWN_GRAPHS)
    with pytest.raises(ValueError, match="load_tables"):
        wgsrc.load("imdb")
    with pytest.raises(ValueError, match=r"name must be one of .*not 'cora'"):
        wgsrc.datasets.load_tables("cora")
    with pytest.raises(ValueError, match="2012 or 2016; got 2020"):
        wgsrc.datasets.load_tables("counties", year=2020)


def test_paper_split_ignores_public_split(real_data):
    graph = real_data("cora")
    assert repr(graph.splits) == "(Split(140 train, 500 val, 1000 test),)"
    without_splits = graph.replace(splits=())
    for drawn in (False, True):
        actual = wgsrc.paper_split(graph, 3, drawn=drawn)
        np.testing.assert_array_equal(actual.val, wgsrc.paper_split(without_splits, 3).val)


@pytest.mark.parametrize("name", TUNED_GRAPHS)
def test_tuned_splits_are_valid(real_data, name):
    graph = real_data(name).replace(directed=False)
    splits = wgsrc.tuned_splits(graph)
    assert len(splits) == (10 if graph.split_rule == "fixed" else 1)
    for split in splits:
        graph.check_split(split)


@pytest.mark.parametrize("name", DRAWN)
def test_drawn_tuned_splits_match_torch_randperm(real_data, name):
    torch = pytest.importorskip("torch")
    generator = torch.Generator().manual_seed(123)
    graph = real_data(name)
    shuffled = []
    for code in range(len(graph.classes)):
        members = np.flatnonzero(graph.codes == code)
        shuffled.append(members[torch.randperm(len(members), generator=generator)])
    rest = np.concatenate([members[20:] for members in shuffled])
    rest = rest[torch.randperm(len(rest), generator=generator)]

    [split] = wgsrc.tuned_splits(name)
    assert set(split.train) == {node for members in shuffled for node in members[:20]}
    assert set(split.val) == set(rest[:500])
    assert set(split.test) == set(rest[500:1500])


def test_tuned_splits_rejects_user_graph_named_cora():
    with pytest.raises(ValueError, match="no tuned networks' splits"):
        wgsrc.tuned_splits(wgsrc.planted_graph().replace(name="cora"))


@pytest.mark.parametrize(("homophily", "expected"), [(0.9, 0.9), (0.05, 0.05), (None, 0.25)])
def test_planted_homophily(homophily, expected):
    graph = wgsrc.planted_graph(2000, 4, homophily=homophily, degree_tail=2.5)
    source, target = graph.labels[graph.edges.T]
    assert np.mean(source == target) == pytest.approx(expected, abs=0.02)
    assert graph.digest == wgsrc.planted_graph(2000, 4, homophily=homophily, degree_tail=2.5).digest


@pytest.mark.filterwarnings("ignore:The paper's split leaves")
def test_splits_exclude_unlabelled_nodes_and_include_rare_classes():
    labels = ["common"] * 50 + ["rare"] * 3 + ["single"] + [None] * 10
    graph = wgsrc.Graph(None, [], labels)
    for split in (wgsrc.paper_split(graph), wgsrc.stratified_split(graph)):
        parts = split.train, split.val, split.test
        assert sorted(np.concatenate(parts)) == list(range(54))
        assert [np.sum(graph.labels[part] == "rare") for part in parts] == [1, 1, 1]


def get_parts(graph, **options):
    split = wgsrc.stratified_split(graph, **options)
    return split.train, split.val, split.test


@pytest.mark.parametrize("seed", range(5))
def test_stratified_split_keeps_groups_whole_and_stratifies_rare_class(seed):
    groups = np.arange(1000) // 10
    labels = (groups < 10) & (np.arange(1000) % 10 < 3)
    graph = wgsrc.Graph(None, [], labels, groups=groups)
    parts = get_parts(graph, seed=seed)
    assert [len(part) for part in parts] == [600, 200, 200]
    assert sum(len(set(groups[part])) for part in parts) == 100
    assert [labels[part].sum() for part in parts] == [18, 6, 6]
    assert not np.array_equal(parts[0], get_parts(graph, seed=seed + 1)[0])


@pytest.mark.parametrize("grouping", [None, "nested", "crossed"])
@pytest.mark.parametrize("dtype", [float, "datetime64[D]"])
def test_stratified_split_runs_forward_in_time(grouping, dtype):
    days = np.random.default_rng(0).permutation(600) // 6
    groups = {None: None, "nested": days // 5, "crossed": np.arange(600) % 30}[grouping]
    graph = wgsrc.Graph(None, [], np.arange(600) % 2, groups=groups, times=days.astype(dtype))
    train, val, test = parts = get_parts(graph)
    assert days[train].max() < days[val].min() <= days[val].max() < days[test].min()
    if grouping:
        assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    if grouping != "crossed":
        assert [len(part) for part in parts] == [360, 120, 120]


@pytest.mark.parametrize("name", ["groups", "times"])
def test_stratified_split_needs_three_groups_or_times(name):
    graph = wgsrc.planted_graph(90)
    parts = get_parts(graph.replace(**{name: np.arange(90) % 3}))
    assert [len(part) for part in parts] == [30, 30, 30]
    for n_values in (1, 2):
        with pytest.raises(ValueError, match="too few distinct groups or times"):
            get_parts(graph.replace(**{name: np.arange(90) % n_values}))


@pytest.mark.parametrize("groups", [None, np.arange(110) // 5])
def test_stratified_split_of_numeric_target_excludes_missing_values(groups):
    target = np.r_[np.linspace(0, 1, 100), np.full(10, np.nan)]
    graph = wgsrc.Graph(None, [], target, groups=groups, task="regression")
    parts = get_parts(graph)
    assert [len(part) for part in parts] == [60, 20, 20]
    assert sorted(np.concatenate(parts)) == list(range(100))
    assert len(wgsrc.paper_split(graph).train) == 60


def test_stratified_split_draws_released_nodes():
    _, val, test = get_parts(wgsrc.Graph(None, [], np.arange(20) % 2), seed=1)
    assert (val.tolist(), test.tolist()) == ([2, 3, 5, 14], [10, 13, 15, 16])

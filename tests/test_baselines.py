import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import normalize
from torch_geometric.nn import models
from torch_geometric.utils import coalesce, to_undirected

import wgsrc
from wgsrc.studies.baselines import GNN, KINDS
from wgsrc.studies.layers import Dropout
from wgsrc.studies.repeats import run_repeats


@pytest.fixture(scope="module")
def graph():
    planted = wgsrc.planted_graph(120, mean_degree=3, seed=1)
    return planted.replace(edges=np.r_[planted.edges, [[5, 5], [7, 7]]])


@pytest.mark.parametrize("form", ["dense", "bag of words", "directed"])
@pytest.mark.parametrize("kind", KINDS)
def test_training_matches_pyg_forward_pass(graph, kind, form):
    """Without dropout, the fast path and PyG's own forward pass take the same Adam steps."""
    features = graph.features
    if form == "bag of words":
        features = 1.0 * (np.random.default_rng(0).random((120, 200)) < 0.02)
        graph = graph.replace(features=sparse.csr_array(features))
    split = wgsrc.stratified_split(graph, 0.2)
    fast = GNN(kind, dropout=0.0, max_epochs=5, directed=form == "directed").fit(graph, split)

    x = torch.tensor(normalize(features, "l1"), dtype=torch.float32)
    y = torch.tensor(graph.codes)
    # PyG sends messages along its edges, so aggregating out-neighbours needs reversed ones.
    edges = coalesce(torch.tensor(graph.edges.T).flip(0))
    if form != "directed":
        edges = to_undirected(edges)
    shape = {"in_channels": x.shape[1], "hidden_channels": 64, "out_channels": 3, "num_layers": 2}
    torch.manual_seed(0)
    network = {
        "graphsage": lambda: models.GraphSAGE(**shape),
        "gcn": lambda: models.GCN(**shape),
        "linkx": lambda: models.LINKX(len(x), **shape),
        "mlp": lambda: models.MLP(**shape, norm=None),
    }[kind]()
    inputs, train = (x,) if kind == "mlp" else (x, edges), split.train.tolist()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(5):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(*inputs)[train], y[train]).backward()
        optimiser.step()
    plain = network.eval()(*inputs).log_softmax(dim=1).detach().numpy()
    np.testing.assert_allclose(fast.decision_function(), plain, atol=1e-4)


def test_dropout_rate_and_mean():
    dropout = Dropout(0.3, seed=0)
    outputs = dropout(torch.ones(1001, 63))
    assert (outputs == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert outputs.mean() == pytest.approx(1, abs=0.01)
    assert not torch.equal(outputs, dropout(torch.ones(1001, 63)))
    assert dropout.eval()(outputs) is outputs


@pytest.mark.parametrize("directed", [False, True])
def test_custom_module_matches_builtin_network(graph, directed):
    def build_module(n_features, n_classes):
        return models.GraphSAGE(n_features, 64, 2, n_classes)

    options = {"max_epochs": 10, "dropout": 0.0, "directed": directed}
    networks = {"custom": GNN(build_module, **options), "builtin": GNN("graphsage", **options)}
    runs = run_repeats(graph, networks, 2, splitter=wgsrc.stratified_split, by_node=True, n_jobs=1)
    correct = np.stack(runs["correct"])
    np.testing.assert_array_equal(correct[:2], correct[2:])
    with pytest.raises(TypeError, match="function that makes one"):
        GNN(build_module(32, 3)).fit(graph, wgsrc.stratified_split(graph))


def test_balanced_class_weight_improves_balanced_accuracy():
    rng = np.random.default_rng(0)
    labels = np.arange(1500) < 75
    graph = wgsrc.Graph(rng.normal(size=(1500, 2)) + labels[:, None], [(0, 1)], labels)
    split = wgsrc.stratified_split(graph)

    def compute_balanced_accuracy(model, part):
        return balanced_accuracy_score(labels[getattr(split, part)], model.predict(part))

    plain = GNN("mlp", scale_rows=False).fit(graph, split)
    balanced = GNN("mlp", scale_rows=False, class_weight="balanced").fit(graph, split)
    assert (
        compute_balanced_accuracy(balanced, "test") > compute_balanced_accuracy(plain, "test") + 0.1
    )
    assert balanced.best_score_ == pytest.approx(compute_balanced_accuracy(balanced, "val"))


def test_fit_restores_torch_state(graph):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    GNN(max_epochs=5).fit(graph, wgsrc.stratified_split(graph))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_refit_learns_from_validation_labels(graph):
    split = wgsrc.stratified_split(graph, 0.05, 0.6)
    plain, refitted = (GNN("mlp", refit=refit).fit(graph, split) for refit in (False, True))
    assert refitted.best_epoch_ == plain.best_epoch_
    assert refitted.score("val") > plain.score("val")
    # Its probabilities are calibrated on scores that had not seen the validation labels.
    assert refitted._temperature == pytest.approx(plain._temperature, rel=1e-3)


def test_parameter_counts_match_the_published_baselines(real_data, published):
    counts = published("baseline_repeats.csv").groupby("dataset").first()
    for name in ["wisconsin", "chameleon"]:
        graph = real_data(name)
        model = GNN(counts.method[name], max_epochs=1).fit(graph, graph.splits[0])
        learned = [w for k, w in model.state_dict_.items() if "running" not in k and w.ndim]
        assert sum(w.numel() for w in learned) == counts.params[name]

"""The two networks in PyTorch: their definition, and the initialisation of their weights."""

from threading import Lock

from wgsrc.migration import VersionedPickleMixin
from wgsrc.runtime.messages import check_choice, require_modules

require_modules("studies", "torch")

import torch  # noqa: E402
from torch import Tensor, nn  # noqa: E402

# Set by the study.
HIDDEN_SIZE = 32
_rng_lock = Lock()


class MLP(VersionedPickleMixin, nn.Module):
    """The arm that ignores edges.

    >>> from wgsrc import projection
    >>> sum(weights.numel() for weights in projection.MLP(7).parameters())
    1378
    """

    def __init__(self, n_features: int, n_classes: int = 2) -> None:
        super().__init__()
        self.embed = nn.Linear(n_features, HIDDEN_SIZE).double()
        self.mix = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE).double()
        self.head = nn.Linear(HIDDEN_SIZE, n_classes).double()

    def forward(self, x: Tensor, laplacian: Tensor) -> Tensor:
        h = self.embed(x).relu()
        h = self.mix(h).relu()
        return self.head(h.sum(dim=0))


class HodgeResidual(VersionedPickleMixin, nn.Module):
    """The arm with one Laplacian layer, and a skip connection around it.

    >>> from wgsrc import projection
    >>> sum(weights.numel() for weights in projection.HodgeResidual(7).parameters())
    1378
    """

    def __init__(self, n_features: int, n_classes: int = 2) -> None:
        super().__init__()
        self.embed = nn.Linear(n_features, HIDDEN_SIZE).double()
        # The study gives W of hW a Xavier initialisation, and nn.Linear stores the transpose.
        self.mix = nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE, device="meta")
        weight = nn.init.xavier_uniform_(torch.empty(HIDDEN_SIZE, HIDDEN_SIZE, dtype=torch.float64))
        self.mix.weight = nn.Parameter(weight.T.contiguous())
        self.mix.bias = nn.Parameter(torch.zeros(HIDDEN_SIZE, dtype=torch.float64))
        self.head = nn.Linear(HIDDEN_SIZE, n_classes).double()

    def forward(self, x: Tensor, laplacian: Tensor) -> Tensor:
        h = self.embed(x)
        h = self.mix(laplacian @ h).relu() + h
        return self.head(h.sum(dim=0))


Arm = MLP | HodgeResidual
NETWORKS: dict[str, type[Arm]] = {"mlp": MLP, "residual": HodgeResidual}


def make_arm(arm: str, n_features: int, n_classes: int = 2, seed: int = 0) -> Arm:
    """The "mlp" or "residual" network with the study's initial weights for this seed.

    >>> from wgsrc import projection
    >>> projection.make_arm("residual", 7).embed
    Linear(in_features=7, out_features=32, bias=True)
    """
    check_choice(arm, "arm", NETWORKS)
    with _rng_lock, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))
        return NETWORKS[arm](n_features, n_classes)

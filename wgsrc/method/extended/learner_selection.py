"""Which base learners a selection of signals gets. Each is specified as (class, *arguments)."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from wgsrc.method.extended import signals as names
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.deconvolution import LabelDeconvolution
from wgsrc.method.extended.ensemble import StackedEnsemble
from wgsrc.method.extended.kernel_ridge import NystroemRidge, Ridge
from wgsrc.method.extended.label_spreading import LabelSpreading, estimate_correlations
from wgsrc.method.extended.neighbour_labels import NeighbourLabels
from wgsrc.method.extended.signals import Signal, validate_groups
from wgsrc.method.extended.sparse_ridge import SparseRidge

type Specification = tuple[Any, ...]

# Numeric columns often matter only in combination, so these signals also share one kernel.
INTERACTING = (
    names.OWN,
    names.DIFFERENCE,
    names.NEAR,
    names.FAR,
    names.POSITION,
    "degree",
    "neighbours' degrees",
)
# Resource limit: the entries (node, fold, class) that label spreading may hold.
MAX_SPREAD_ENTRIES = 10**8


class SignalSelection(NamedTuple):
    """Signal groups and, optionally, the one edge type to which graph signals are restricted."""

    groups: Collection[str]
    edge_type: Any = None

    def includes(self, groups: frozenset[str], category: Any) -> bool:
        """Whether a signal of these `groups`, and of this category of edges, is selected."""
        is_of_type = self.edge_type in (None, category) or groups == {"features"}
        return groups <= validate_groups(self.groups) and is_of_type


def specify_signal_learners(
    signals: list[Signal], n_landmarks: int, fisher: bool
) -> Iterator[Specification]:
    """The learners on label-free signals. With no landmarks, all are linear."""
    kernels: dict[str, list[Signal]] = {}
    for signal in signals:
        if signal.is_wide:
            yield SparseRidge, signal, False
            if fisher and signal.view:
                yield SparseRidge, signal, True
            continue
        if not n_landmarks or (
            signal.view and signal.values is signal.view.full and signal.name == names.OWN
        ):
            yield Ridge, (signal,)
        # A kernel reads all parts of a signal, or all scalar signals.
        is_scalar = signal.view is None and signal.values.shape[1] == 1
        kernels.setdefault("scalars" if is_scalar else signal.name, []).append(signal)
        # Isolated nodes can use only learners that read nothing but their own features.
        if is_scalar and signal.groups == {"features"}:
            kernels[signal.name] = [signal]
    if names.POSITION in kernels:
        kernels[names.POSITION] = [
            each for each in signals if each.name in INTERACTING and not each.is_wide
        ]
    # Beside label spreading, this kernel earns nothing on validation nodes of the benchmarks.
    kernels.pop(names.FAR, None)
    for parts in dict.fromkeys(map(tuple, kernels.values())) if n_landmarks else ():
        yield NystroemRidge, parts, n_landmarks


def specify_label_learners(
    context: GraphContext, selection: SignalSelection, feature_ensemble: StackedEnsemble | None
) -> Iterator[Specification]:
    """The learners on other nodes' labels. Label spreading needs a `feature_ensemble`."""
    edge_types = [
        each
        for each in context.signal_set.edge_types
        if selection.includes(each.filter.groups | {"labels"}, each.filter.category)
    ]
    for edge_type in edge_types:
        yield NeighbourLabels, edge_type.filter, 1
    if not edge_types:
        return
    yield NeighbourLabels, edge_types[0].filter, 2
    if selection.edge_type is not None:
        return

    targets = context.targets
    has_measurements = "numeric" in context.signal_set.views and "neighbours" in selection.groups
    if has_measurements and targets.n_outputs == 2:
        yield (LabelDeconvolution,)
    fits_in_memory = len(targets.fold_index) * targets.means.size <= MAX_SPREAD_ENTRIES
    if (
        feature_ensemble
        and fits_in_memory
        and (correlations := estimate_correlations(edge_types, context))
    ):
        yield LabelSpreading, correlations, feature_ensemble, False
        if targets.n_outputs == 1:
            yield LabelSpreading, correlations, feature_ensemble, True

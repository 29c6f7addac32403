"""Pickle format versions, and the upgrade of pickles from earlier releases.

Formats 1 and 2 carry no version, and are told apart by their attributes. To change the pickled
state of a public class, increment `FORMAT_VERSION` and extend `UPGRADES`. No other module knows an
old name or format.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

import wgsrc
from wgsrc.preprocessing.edges import build_arc_matrix
from wgsrc.preprocessing.frozen import FrozenList

type State = dict[str, Any]

FORMAT_VERSION = 3
# For the module of a public class, the removed classes that its old pickles contain, by module.
REMOVED_CLASSES = {
    "wgsrc.method.extended.estimator": {
        "wgsrc.method.extended.election": "Election",
        "wgsrc.method.extended.features": "Features",
        "wgsrc.method.extended.kernels": "Likeness",
        "wgsrc.method.extended.known": "Known",
        "wgsrc.method.extended.linear": "Linear NeighbourIds",
        "wgsrc.method.extended.measurement": "Measurement",
        "wgsrc.method.extended.mixture": "Mixture",
        "wgsrc.method.extended.nearby": "NearbyLabels SameLabels",
        "wgsrc.method.extended.signals": "Walk",
        "wgsrc.method.extended.subspaces": "KernelSubspaces",
    },
    "wgsrc.diagnosis.verdict": {
        "wgsrc.diagnosis.comparison": "Comparison",
        "wgsrc.diagnosis.copies": "Copies",
        "wgsrc.diagnosis.effects": "BalancedMean _Jackknife",
        "wgsrc.diagnosis.folds": "Design",
        "wgsrc.method.extended.crossfit": "_FoldModel",
    },
}
# Format 1 chose a graph's split rule by these names.
WEBKB = ("cornell", "texas", "wisconsin")
BENCHMARKS = (
    "amazon-computers",
    "amazon-photo",
    "chameleon",
    "chameleon-filtered",
    "squirrel",
    "actor",
    "cora",
    "citeseer",
    "coauthor-cs",
    "minesweeper",
    "tolokers",
    *WEBKB,
)


class VersionedPickleMixin:
    """Pickles carry `FORMAT_VERSION`, and one without a version is upgraded as it is loaded."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Pickle imports an instance's class before any class in its state, so this is in time.
        for path, names in REMOVED_CLASSES.get(cls.__module__, {}).items():
            module = import_module(path) if find_spec(path) else ModuleType(path)
            vars(module).update(dict.fromkeys(names.split(), RemovedClass))
            sys.modules[path] = module

    def __reduce__(self) -> tuple[Any, ...]:
        return create_instance, (type(self), FORMAT_VERSION), self.__getstate__()

    def __setstate__(self, state: State) -> None:
        version = vars(self).pop("_format_version", None)
        getattr(super(), "__setstate__", vars(self).update)(state)
        if version is None:
            for cls in type(self).__mro__:
                if cls.__module__ in UPGRADES:
                    UPGRADES[cls.__module__](self, vars(self))


def create_instance(cls: type, version: int) -> Any:
    """An empty instance for pickle to fill. Stored pickles name this function: do not move it.

    It runs before the state is read, which in a later format may name classes that do not exist.
    """
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {cls.__name__} was pickled in format {version}, and wgsrc {wgsrc.__version__} "
            f"reads formats up to {FORMAT_VERSION}. Upgrade wgsrc to load it."
        )
    instance: Any = object.__new__(cls)
    vars(instance)["_format_version"] = version
    return instance


class RemovedClass:
    """A plain record that receives the attributes of an instance of any of `REMOVED_CLASSES`."""

    def __new__(cls, *named_tuple_values: Any) -> Self:
        return super().__new__(cls)


@dataclass
class RecomputedField:
    """A non-data descriptor: it is read only if the instance lacks the field, as an old one may."""

    name: str
    recompute: Callable[..., Any]

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        recomputed = self.recompute(instance.graph, instance.split, seed=instance.seed)
        vars(instance).update(vars(recomputed) | vars(instance))
        return vars(instance)[self.name]


def recompute_missing_fields(cls: Any) -> Any:
    """Decorate `Diagnosis` or `Verdict`, so that each instance attribute is a `RecomputedField`."""
    recompute = cls if cls.__name__ == "Verdict" else _run_diagnose
    for name in {*cls.__annotations__, *cls.__static_attributes__} - set(vars(cls)):
        setattr(cls, name, RecomputedField(name, recompute))
    return cls


def _run_diagnose(graph: Any, split: Any, seed: int) -> Any:
    # `wgsrc.diagnose` is resolved late, since its module imports `Diagnosis`.
    return wgsrc.diagnose(graph, split, seed=seed)


def _upgrade_graph(graph: Any, state: State) -> None:
    if "direction_declared" not in state:
        directed = state["directed"] if "directed" in state else _infer_direction(state)
        state.update(
            feature_names=FrozenList(state["feature_names"]),
            splits=tuple(state["splits"]),
            split_rule=_infer_split_rule(state),
            directed=directed,
            direction_declared=directed,
            label_name="label",
        )
        state.update(dict.fromkeys(["weights", "groups", "times"]))
        state.pop("digest", None)
    state.update(dict.fromkeys(["encoder", "edge_types", "edge_times"]))
    state.update(
        task="classification", unused_edge_columns=(), _feature_sources={}, _column_values={}
    )


def _infer_split_rule(state: State) -> str | None:
    if state["name"] not in BENCHMARKS:
        return None
    if not state["splits"]:
        return "amazon"
    return "webkb" if state["name"] in WEBKB else "fixed"


def _infer_direction(state: State) -> bool:
    """Directed, unless there is no cycle or over 80% of one-way edges follow the rows or ids."""
    n_nodes = len(state["ids"])
    arcs = build_arc_matrix(state["edges"], n_nodes)
    if arcs.nnz == state["adjacency"].nnz:
        return False
    source, target = (arcs > arcs.T).nonzero()
    for order in (np.arange(n_nodes), pd.factorize(state["ids"], sort=True)[0]):
        if abs(np.mean(order[source] < order[target]) - 0.5) > 0.3:
            return False
    n_components, _ = sparse.csgraph.connected_components(arcs, connection="strong")
    return bool(n_components < n_nodes)


def _upgrade_wgsrc(model: Any, state: State) -> None:
    state.pop("_scored_nodes", None)
    state.pop("_fused", None)


def _upgrade_gnn(model: Any, state: State) -> None:
    state.setdefault("class_weight", None)


def _upgrade_extended(model: Any, state: State) -> None:
    if "graph_" not in state:
        return
    warnings.warn(
        "This ExtendedWGSRC was fitted by an earlier wgsrc, whose method has been replaced. It is "
        "fitted anew on its graph and split, so some predictions will differ.",
        stacklevel=3,
    )
    graph, split, parameters = state["graph_"], state["split_"], model.get_params(deep=False)
    state.clear()
    state.update(parameters)
    # With refit=False, only a fit without a split has no validation nodes.
    model.fit(graph, split if model.refit or len(split.val) else None)


def _upgrade_report(report: Any, state: State) -> None:
    state.pop("_explaining_model", None)
    state.update(scoring="balanced_accuracy", n_draws=None)
    if verdict := state.pop("verdict", None):
        n_scored = verdict.comparison.scored["node"].nunique()
        state.update(split=verdict.split, seed=verdict.seed, n_scored=n_scored)
        return
    # Format 1 stored no split, but its probe's graph has only the labels that may be used.
    is_usable = report.probe.graph_.is_labelled
    is_test = report.graph.is_labelled & ~is_usable
    scores = report.interventions["balanced_accuracy"]
    state.update(
        split=wgsrc.Split(is_usable, None, is_test) if is_test.any() else None,
        seed=0,
        score_with_graph=float(scores["everything"]),
        score_without_graph=float(scores["features alone"]),
    )
    if report.graph_helps != "yes":
        state.update(graph_helps_through=None, wiring_effect=None)


# By the module of a public class, the function that upgrades an unversioned instance in place.
UPGRADES: dict[str, Callable[[Any, State], None]] = {
    "wgsrc.graph": _upgrade_graph,
    "wgsrc.method.estimator": _upgrade_wgsrc,
    "wgsrc.method.extended.estimator": _upgrade_extended,
    "wgsrc.studies.baselines": _upgrade_gnn,
    "wgsrc.diagnosis.result": _upgrade_report,
}

"""`Graph`: the input of everything else, validated once and then immutable."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.migration import VersionedPickleMixin
from wgsrc.preprocessing.arrays import (
    align_to_nodes,
    dense,
    to_list,
    validate_features,
    validate_ids,
    validate_labels,
)
from wgsrc.preprocessing.edges import (
    ATTRIBUTE_PARSERS,
    build_arc_matrix,
    has_repeated_edges,
    validate_attribute,
    validate_edges,
)
from wgsrc.preprocessing.encoder import ColumnEncoder, fit_encoder
from wgsrc.preprocessing.frozen import get_buffers, set_read_only
from wgsrc.preprocessing.labels import parse_labels
from wgsrc.runtime.messages import format_examples
from wgsrc.split import Split

# Computed on first use, discarded by a changed copy, and never pickled.
CACHED_ATTRIBUTES = ("_digest", "has_features", "arcs", "weighted_links")
EDGE_ATTRIBUTES = ("edges", "weights", "edge_types", "edge_times")


class Graph(VersionedPickleMixin):
    """Node features, edges and labels. The graph keeps read-only copies; see `replace`.

    Parameters
    ----------
    features : array, SciPy sparse matrix, DataFrame or None
        A row per node. An array is taken as given. A DataFrame is a table: its columns are
        encoded and scaled, and its index holds the ids. None gives every node the feature 1.
    edges : SciPy sparse matrix or (m, 2) pairs
        Pairs name nodes by id, which is the row number unless the nodes have ids.
    labels : array or Series
        Classes of any type, or a numeric target. None, NaN, "" and markers such as "N/A" leave a
        node unlabelled, and so does -1 or -100 beside two or more classes, none negative. A Series
        is joined to the nodes' ids by its index.
    weights : array or False, optional
        A number for each pair. A pair of weight 0 is no edge. The default is a matrix's own
        values, or 1 for each row if a pair is repeated. False takes none.
    directed : bool, optional
        Whether an edge runs from the first node to the second. It is never guessed.
    groups, times : array or Series, optional
        Each node's group or time. They shape the folds of `diagnose`, and are no features.
        Times are numbers or dates; text is parsed.
    edge_types, edge_times : array, optional
        A type and a time for each pair. Beyond 16 types, the rarest are pooled as "(other)".
    task : {"classification", "regression"}, optional
        By default, labels with fractions mean regression.
    missing_labels : sequence, optional
        The labels that mark an unlabelled node, in place of -1 and -100.
    encoder : ColumnEncoder, optional
        A fitted model's `encoder_`, which encodes a DataFrame of features as in training.
    ids, feature_names : sequence, optional
        Names of the rows and columns of `features`.
    exclude : sequence, optional
        Columns of `features` to leave out, by name.
    splits : sequence of Split
        Splits that come with the data.
    name, label_name : str
        What tables and reports call the graph and its label.
    notes : sequence of str
        What was done to the data on its way here. Reports repeat these.

    Attributes
    ----------
    edges, weights : array
        (m, 2) row numbers as given, with loops and repeats, and their weights or None.
    adjacency : sparse array
        As the paper cleans it: symmetric, every weight 1, no loops.
    directed, direction_declared : bool
        Whether the edges were declared to have a direction, and whether anything was declared.
    classes, codes : array
        The sorted labels, and each node's index among them (-1 if unlabelled). For
        regression there are no classes, a labelled node has the code 0, and `labels` is float64.
    edge_types, edge_times : Categorical, array
        A value for each row of `edges`, or None.
    encoder : ColumnEncoder or None
        What was learnt from the columns of a table. None for an array.
    unused_edge_columns : tuple of str
        The numeric columns of the edge table that could have been the weights.
    split_rule : str or None
        How `paper_split` treats a graph from the catalogue. None for any other graph.

    Examples
    --------
    >>> import numpy as np
    >>> import wgsrc
    >>> graph = wgsrc.Graph(np.eye(3), [(0, 1), (1, 0), (2, 2)], ["a", "b", None], name="tiny")
    >>> graph
    Graph('tiny': 3 nodes, 1 edges, 3 features, 2 classes)
    >>> graph.codes
    array([ 0,  1, -1])
    """

    name: str
    label_name: str
    notes: tuple[str, ...]
    ids: pd.Index
    features: Any
    feature_names: list[str]
    encoder: ColumnEncoder | None
    task: str
    labels: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    edges: np.ndarray
    weights: np.ndarray | None
    edge_types: pd.Categorical | None
    edge_times: np.ndarray | None
    unused_edge_columns: tuple[str, ...]
    adjacency: sparse.csr_array
    directed: bool
    direction_declared: bool
    groups: np.ndarray | None
    times: np.ndarray | None
    splits: tuple[Split, ...]
    split_rule: str | None
    _feature_sources: dict[str, tuple[str, str]]  # the column and kind, by feature name
    _column_values: dict[str, Any]  # the cells of each encoded column

    def __init__(
        self,
        features: Any,
        edges: Any,
        labels: Any,
        weights: Any = None,
        directed: bool | None = None,
        groups: Any = None,
        times: Any = None,
        *,
        edge_types: Any = None,
        edge_times: Any = None,
        task: str | None = None,
        missing_labels: Any = None,
        encoder: ColumnEncoder | None = None,
        ids: Any = None,
        feature_names: Iterable[str] | None = None,
        exclude: Any = (),
        splits: Sequence[Split] = (),
        split_rule: str | None = None,
        name: str = "graph",
        label_name: str | None = None,
        notes: Sequence[str] = (),
        unused_edge_columns: Sequence[str] = (),
    ) -> None:
        if isinstance(labels, pd.DataFrame):
            labels = labels.squeeze(axis=1)
        if label_name is None:
            label_name = getattr(labels, "name", None)
        self._set(name=name, label_name="label" if label_name is None else str(label_name))
        self._set(notes=tuple(notes), splits=tuple(splits), split_rule=split_rule)
        self._set(unused_edge_columns=tuple(unused_edge_columns), groups=None, times=None)
        self._set(encoder=encoder, _feature_sources={}, _column_values={})

        if isinstance(features, pd.DataFrame):
            ids = features.index if ids is None else ids
            table = features.loc[:, self._select_columns(features.columns, exclude)]
            roles = [x.name for x in (labels, groups, times) if isinstance(x, pd.Series)]
            features, feature_names = self._encode(table.drop(columns=roles, errors="ignore"))
        elif encoder is not None:
            raise ValueError("encoder= needs a table of features. An array is taken as given.")
        elif to_list(exclude):
            features, names = validate_features(features, feature_names)
            is_kept = self._select_columns(pd.Index(names), exclude)
            features = features[:, is_kept] if is_kept.any() else None
            feature_names = pd.Index(names)[is_kept]
        if ids is None and isinstance(labels, pd.Series):
            if features is None:
                ids = labels.index
            elif not labels.index.is_monotonic_increasing:
                raise ValueError(
                    f"The labels' index ({format_examples(labels.index)}) is not in row order, and "
                    "the features have no ids. Pass labels.to_numpy() to match by row, or ids=."
                )
        if features is None:
            features = np.ones((np.shape(labels if ids is None else ids)[0], 1))
            feature_names = ["constant"]
            self._add_note("The nodes have no features, so each was given the constant 1.")
        self._set_features(features, feature_names)
        self._set(ids=validate_ids(ids, self.n_nodes))
        self._set_labels(labels, task, missing_labels)
        self._set_direction(directed)
        weights = self._set_edges(edges, self.ids, weights)
        self._set_attributes(groups, times, weights, edge_types, edge_times)
        if weights is None and has_repeated_edges(self.edges, self.edge_types):
            self._set(weights=np.ones(len(self.edges)))

    @property
    def n_nodes(self) -> int:
        return int(self.features.shape[0])

    @property
    def n_edges(self) -> int:
        """Undirected edges, without loops or repeats."""
        return int(self.adjacency.nnz // 2)

    @property
    def degree(self) -> np.ndarray:
        """Each node's number of neighbours in the cleaned graph."""
        return np.diff(self.adjacency.indptr)

    @property
    def is_labelled(self) -> np.ndarray:
        """A boolean mask of the nodes that have a label."""
        return self.codes >= 0

    @property
    def feature_info(self) -> pd.DataFrame:
        """A row per feature: the user's `column` that it encodes, and its `kind`.

        The kind is "numeric", "category", "list", "text", or "indicator" of a missing value.
        """
        sources = [self._feature_sources.get(n, (n, "numeric")) for n in self.feature_names]
        return pd.DataFrame(sources, columns=["column", "kind"])

    def get_column_values(self, rows: Any, names: Any = None) -> pd.DataFrame:
        """The unscaled values in these `rows`, for each `feature_info["column"]` among `names`."""
        columns = self.feature_info["column"].drop_duplicates()
        if names is not None:
            columns = columns[columns.isin(names)]
        features = dense(self.features[rows][:, columns.index])
        cells = {
            name: self._column_values[name][rows] if name in self._column_values else feature
            for name, feature in zip(columns, features.T, strict=True)
        }
        return pd.DataFrame(cells, range(len(features))).set_axis(self.ids[rows])

    @cached_property
    def has_features(self) -> bool:
        """Whether any feature differs between two nodes."""
        return bool((self.features.max(axis=0) != self.features.min(axis=0)).sum())

    @cached_property
    def arcs(self) -> sparse.csr_array:
        """The edges as they were listed, from row to column, with every weight 1 and no loops."""
        return set_read_only(build_arc_matrix(self.edges, self.n_nodes))

    @property
    def links(self) -> sparse.csr_array:
        """`arcs` if the graph is `directed`, and otherwise `adjacency`."""
        return self.arcs if self.directed else self.adjacency

    @cached_property
    def weighted_links(self) -> sparse.csr_array:
        """`links` with their weights. Repeats are summed; an undirected pair is averaged."""
        if self.weights is None:
            return set_read_only(self.links.astype(np.float64))
        sums = build_arc_matrix(self.edges, self.n_nodes, self.weights)
        if self.directed:
            return set_read_only(sums)
        arcs = self.arcs.astype(np.float64)
        return set_read_only(sparse.csr_array((sums + sums.T).multiply((arcs + arcs.T).power(-1))))

    @property
    def digest(self) -> str:
        """A hash of the contents, which keys cached results."""
        # SciPy lets anyone swap a read-only array's buffers, as in `features.data = other`.
        buffers = [*get_buffers(self.features), *get_buffers(self.adjacency)]
        if any(buffer.flags.writeable for buffer in buffers):
            self._set()
        return self._digest

    @cached_property
    def _digest(self) -> str:
        import joblib  # slow to import

        state = self.__getstate__()
        # The features and the encoder stand for the cells, which are slow to hash.
        del state["_column_values"], state["_feature_sources"]
        state["encoder"] = self.encoder and repr(vars(self.encoder))
        state["ids"] = self.ids.to_numpy()
        state["labels"] = self.labels if self.task == "regression" else None
        if self.edge_types is not None:
            state["edge_types"] = self.edge_types.codes, self.edge_types.categories.tolist()
        parts = {name: get_buffers(value) or value for name, value in state.items()}
        return str(joblib.hash(parts, coerce_mmap=True))

    def replace(
        self,
        *,
        features: Any = None,
        feature_names: Iterable[str] | None = None,
        edges: Any = None,
        weights: Any = None,
        edge_types: Any = None,
        edge_times: Any = None,
        directed: bool | None = None,
        labels: Any = None,
        groups: Any = None,
        times: Any = None,
        splits: Sequence[Split] | None = None,
        name: str | None = None,
        notes: Sequence[str] | None = None,
    ) -> Graph:
        """A graph with some parts changed and the rest shared.

        Edges are by row number here, and have only the weights, types and times that are passed
        with them. New features have no `encoder`, and keep the old names if they are as many.
        False removes the `weights`, `edge_types`, `edge_times`, `groups` or `times`.

        >>> import wgsrc
        >>> wgsrc.Graph(None, [(0, 1)], [0, 1, 1]).replace(edges=[(0, 1), (1, 2)]).n_edges
        2
        """
        other = copy.copy(self)
        other._set(name=name or self.name, notes=self.notes if notes is None else tuple(notes))
        if splits is not None:
            other.splits = tuple(splits)
        if features is not None:
            if feature_names is None and np.shape(features) == self.features.shape:
                feature_names = self.feature_names
            other._set_features(features, feature_names)
            other._set(encoder=None)
            if other.n_nodes != self.n_nodes:
                raise ValueError(f"Got features for {other.n_nodes} nodes, not {self.n_nodes}.")
        elif feature_names is not None:
            other._set_features(self.features, feature_names)
        if labels is not None:
            task = self.task if self.task == "regression" else None
            other._set_labels(labels, task, [] if -1 in self.classes.tolist() else None)
        if directed is not None:
            other._set_direction(directed)
        if edges is not None:
            weights = other._set_edges(edges, pd.RangeIndex(self.n_nodes), weights)
        other._set_attributes(groups, times, weights, edge_types, edge_times)
        return other

    def without_labels(self, rows: np.ndarray) -> Graph:
        """This graph with the labels of these rows removed. `classes` stays as it is."""
        labels = self.labels.astype(float if self.task == "regression" else object)
        labels[rows] = None
        codes = self.codes.copy()
        codes[rows] = -1
        other = copy.copy(self)
        other._set(labels=labels, codes=codes)
        return other

    def select_edges(self, mask: np.ndarray) -> Graph:
        """This graph with only the rows of `edges` that `mask` selects, and their attributes."""
        other = copy.copy(self)
        other._keep_edges(mask)
        return other

    def check_split(self, split: Split) -> None:
        """Raise a ValueError unless a model can be fitted on this split."""
        if not isinstance(split, Split):
            raise TypeError(f"Expected a wgsrc.Split, got {type(split).__name__}.")
        largest = np.concatenate([split.train, split.val, split.test]).max()
        if largest >= self.n_nodes:
            raise ValueError(f"The split names node {largest}, but there are {self.n_nodes} nodes.")
        for part, rows in {"train": split.train, "val": split.val}.items():
            unlabelled = self.ids[rows[self.codes[rows] < 0]]
            if len(unlabelled):
                raise ValueError(
                    f"The {part} set holds unlabelled nodes: {format_examples(unlabelled)}."
                )
        present = np.unique(self.codes[split.train])
        if len(present) < 2 and self.task == "classification":
            raise ValueError(
                f"The training nodes hold a single class, {format_examples(self.classes[present])};"
                " at least two classes are needed."
            )

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "splits":
            self.__delattr__(name)
        # The user's own splits are used as they are, whatever the catalogue's rule was.
        self._set(splits=tuple(value), split_rule=None)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(
            f"A Graph cannot be changed, so {name!r} cannot be set or deleted. "
            "Make a changed copy with graph.replace(...)."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in CACHED_ATTRIBUTES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set(**vars(self))

    def __repr__(self) -> str:
        target = "numeric target" if self.task == "regression" else f"{len(self.classes)} classes"
        return (
            f"Graph({self.name!r}: {self.n_nodes} nodes, {self.n_edges} edges, "
            f"{self.features.shape[1]} features, {target})"
        )

    def __sizeof__(self) -> int:
        # Dask sends an argument to each worker once only if it is reported as large.
        return int(8 * self.features.size + self.edges.nbytes + 12 * self.adjacency.nnz)

    def _set(self, **attributes: Any) -> None:
        """Store `attributes` read-only, and discard the cached attributes."""
        vars(self).update({name: set_read_only(value) for name, value in attributes.items()})
        for name in CACHED_ATTRIBUTES:
            vars(self).pop(name, None)

    def _add_note(self, note: str) -> None:
        self._set(notes=(*self.notes, note))

    def _select_columns(self, names: pd.Index, exclude: Any) -> np.ndarray:
        """A mask of the `names` that are not in `exclude`."""
        exclude = to_list(exclude)
        if unknown := format_examples(name for name in exclude if name not in names):
            raise ValueError(
                f"Cannot exclude {unknown}: the columns are {format_examples(names, 20)}."
            )
        if exclude:
            self._add_note(f"Left out as asked: {format_examples(exclude, 50)}.")
        return ~names.isin(exclude)

    def _encode(self, table: pd.DataFrame) -> tuple[Any, list[str]]:
        """The features and their names. An encoder is fitted unless one was passed."""
        notes = list(self.notes)
        if encoder := self.encoder:
            matrix = encoder.transform(table)
            columns = {name: cells.array for name, cells in encoder.select_columns(table).items()}
            notes.append("The columns were encoded as in training, and any others were ignored.")
        else:
            encoder, matrix, columns = fit_encoder(table, notes)
        sources = [
            (name, (column, kind))
            for column, column_encoder in encoder.encoders.items()
            for name, kind in column_encoder.features
        ]
        self._set(encoder=encoder, notes=tuple(notes), _feature_sources=dict(sources))
        self._set(_column_values={name: cells.copy() for name, cells in columns.items()})
        return matrix, [name for name, _ in sources]

    def _set_features(self, raw_features: Any, raw_names: Any) -> None:
        features, feature_names = validate_features(raw_features, raw_names)
        self._set(features=features, feature_names=feature_names)

    def _set_labels(self, raw_labels: Any, task: str | None, missing_labels: Any) -> None:
        notes = list(self.notes)
        labels = validate_labels(raw_labels, self.ids)
        task, labels, codes, classes = parse_labels(labels, task, missing_labels, notes)
        self._set(task=task, labels=labels, codes=codes, classes=classes, notes=tuple(notes))

    def _set_direction(self, directed: bool | None) -> None:
        if directed not in (None, True, False):
            raise ValueError(f"directed must be True, False or None, not {directed!r}.")
        self._set(directed=bool(directed), direction_declared=directed is not None)

    def _set_edges(self, edges: Any, ids: pd.Index, weights: Any) -> Any:
        """Set `edges` without attributes, and return `weights` or else a matrix's own values."""
        self._set(edges=validate_edges(edges, ids), weights=None, edge_types=None, edge_times=None)
        self._keep_edges(slice(None))
        if weights is not None or not sparse.issparse(edges):
            return weights
        values = edges.tocoo().data
        return None if np.isin(values, [0, 1]).all() else values[values != 0]

    def _set_attributes(self, *arguments: Any) -> None:
        """Set the attributes that `ATTRIBUTE_PARSERS` names, in that order. None is skipped."""
        for name, values in zip(ATTRIBUTE_PARSERS, arguments, strict=True):
            index = pd.RangeIndex(len(self.edges)) if name in EDGE_ATTRIBUTES else self.ids
            if name not in EDGE_ATTRIBUTES:
                values = align_to_nodes(values, index, name)
            if values is not None:
                self._set(**{name: validate_attribute(name, values, index)})
        if self.weights is not None and not self.weights.all():
            self._add_note(f"Pairs of weight 0 are no edges ({np.sum(self.weights == 0)}).")
            self._keep_edges(self.weights != 0)
        if len({x.dtype.kind == "M" for x in (self.times, self.edge_times) if x is not None}) > 1:
            raise ValueError(
                "The nodes' times and the edges' times must both be dates or both be numbers. "
                "Convert one, or ignore the edges' times with edge_time=False."
            )

    def _keep_edges(self, selection: Any) -> None:
        for name in EDGE_ATTRIBUTES:
            if getattr(self, name) is not None:
                self._set(**{name: getattr(self, name)[selection]})
        arcs = build_arc_matrix(self.edges, self.n_nodes)
        self._set(adjacency=(arcs + arcs.T).astype(np.float64))

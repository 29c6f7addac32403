"""`Probe`: what `probe_predictions` found, as tables and in words."""

import textwrap
from dataclasses import dataclass
from html import escape

import pandas as pd

from wgsrc.diagnosis.probing.reliance import ALL_SIGNALS, NO_SIGNAL
from wgsrc.diagnosis.probing.signals import SIGNAL_DESCRIPTIONS
from wgsrc.diagnosis.probing.subgroups import compare_accuracies, compare_by_subgroup
from wgsrc.migration import VersionedPickleMixin

# All of these are conventions of display.
LINE_WIDTH = 88
# A smaller part of the outputs than this is not worth a sentence.
MIN_NOTABLE_R2 = 0.01
MAX_CLASSES_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Probe(VersionedPickleMixin):
    """What a model draws on, and where it fails. Print it, or end a notebook's cell with it.

    Shares and accuracies are fractions. A column `x` has its 95% interval in `x_low` and `x_high`.

    Attributes
    ----------
    draws_on : str
        The kind of signal that reproduces the outputs best, or "nothing" if none clearly does.
    rivals : tuple of str
        The kinds that these outputs cannot tell from that one.
    signals : DataFrame
        A row per kind, best first, and "all together". `reproduced` is the share of the variance
        in the outputs that the kind predicts on held-out nodes (R²), `unique` the share that is
        lost without it, and `same_class` how often its surrogate picks the model's class.
    n_probed : int
        The number of nodes behind `signals`.
    nodes : DataFrame
        A row per labelled test node, by id: both models' answers and the groups that it is in.

    Examples
    --------
    >>> import wgsrc
    >>> graph = wgsrc.load("generated-homophilous")
    >>> predictions = graph.features[:, :3].argmax(axis=1)
    >>> probe = wgsrc.probe_predictions(graph, wgsrc.paper_split(graph), predictions)
    >>> probe.by_class.columns[:4].tolist()
    ['n_nodes', 'accuracy', 'accuracy_low', 'accuracy_high']
    """

    draws_on: str
    rivals: tuple[str, ...]
    signals: pd.DataFrame
    n_probed: int
    nodes: pd.DataFrame

    @property
    def unexplained(self) -> pd.Series:
        """The `share` of the outputs' variance that no signal reproduces, from `low` to `high`."""
        together = self.signals.loc[
            ALL_SIGNALS, ["reproduced", "reproduced_high", "reproduced_low"]
        ]
        return pd.Series(1 - together.to_numpy(), ["share", "low", "high"], name="unexplained")

    @property
    def overall(self) -> pd.Series:
        """The model's test `accuracy`, the `white_box`'s, and their paired `difference`."""
        return compare_accuracies(self.nodes).rename("overall")

    @property
    def by_region(self) -> pd.DataFrame:
        """`overall` by the atlas's strongest family of signals at a node (Eqs. 16 to 18)."""
        return compare_by_subgroup(self.nodes, "region")

    @property
    def by_quadrant(self) -> pd.DataFrame:
        """`overall` by which of the white box's two branches get a node right (Eq. 19)."""
        return compare_by_subgroup(self.nodes, "quadrant")

    @property
    def by_class(self) -> pd.DataFrame:
        """`overall` by true class."""
        return compare_by_subgroup(self.nodes, "label")

    @property
    def by_degree(self) -> pd.DataFrame:
        """`overall` by number of neighbours, in up to four bands."""
        return compare_by_subgroup(self.nodes, "degree_band")

    @property
    def by_neighbours(self) -> pd.DataFrame:
        """`overall` by whether at least half of a node's labelled neighbours share its class."""
        return compare_by_subgroup(self.nodes, "neighbours")

    @property
    def missed(self) -> pd.DataFrame:
        """The rows of `nodes` that the white box gets right and the model does not."""
        return self.nodes[self.nodes["white_box_correct"] & ~self.nodes["correct"]]

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{textwrap.fill(text, LINE_WIDTH)}\n{table.to_string()}"
            for text, table in (self._describe_reliance(), self._describe_errors())
        )

    def _repr_html_(self) -> str:
        blocks = "".join(
            table.style.format_index(escape="html").set_caption(escape(text)).to_html()
            for text, table in (self._describe_reliance(), self._describe_errors())
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{blocks}</div>'

    def _describe_reliance(self) -> tuple[str, pd.DataFrame]:
        leading = [self.draws_on, *self.rivals]
        if self.draws_on == NO_SIGNAL:
            text = "The model draws on nothing that can be detected in these outputs."
        elif self.rivals:
            text = (
                f"The model draws most on {' or '.join(leading)}: these outputs cannot tell which. "
                "More nodes may, or probabilities in place of labels."
            )
        else:
            text = f"The model draws most on {self.draws_on}: {SIGNAL_DESCRIPTIONS[self.draws_on]}."
        further = self.signals.index[self.signals["unique_low"] > MIN_NOTABLE_R2].difference(
            leading
        )
        if len(further):
            text += f" It also draws on {' and '.join(further)}."
        text += (
            f" The table gives shares of the variance in its outputs for {self.n_probed:,} nodes, "
            f"of which all signals leave {self.unexplained['share']:.0%} unexplained. Brackets "
            "hold 95% intervals."
        )
        columns = {
            "Reproduces (%)": _format_intervals(self.signals, "reproduced"),
            "Lost without it (%)": _format_intervals(self.signals, "unique"),
        }
        return text, pd.DataFrame(columns, list(self.signals.index))

    def _describe_errors(self) -> tuple[str, pd.DataFrame]:
        overall = self.overall
        text = (
            f"On {len(self.nodes):,} test nodes it is {overall['accuracy']:.1%} accurate, and the "
            f"white box {overall['white_box']:.1%}. The white box alone is right on "
            f"{len(self.missed):,}, which .missed lists. A node's region is the family of signals "
            "that the white box leans on most there. Its quadrant says which of the white box's "
            "two scoring rules, PCA and ridge, get it right: that sorts nodes from easy to hard, "
            "and is no fair comparison of the two models. The model's weakest classes come first."
        )
        groups = [
            overall.to_frame("all").T,
            self.by_region.add_suffix(" region", axis=0),
            self.by_quadrant.add_suffix(" quadrant", axis=0),
            self.by_class.nsmallest(MAX_CLASSES_SHOWN, "difference_high").add_prefix("class ", 0),
            self.by_degree.add_prefix("degree ", axis=0),
            self.by_neighbours,
        ]
        table = pd.concat(groups)
        columns = {
            "Nodes": table["n_nodes"].astype(int),
            "Model (%)": round(100 * table["accuracy"]).astype(int),
            "White box (%)": round(100 * table["white_box"]).astype(int),
            "Difference (points)": _format_intervals(table, "difference"),
        }
        return text, pd.DataFrame(columns)


def _format_intervals(table: pd.DataFrame, column: str) -> list[str]:
    """A column and the bounds of its interval, in percent. A missing value is left blank."""
    return [
        f"{value:z.0f} ({low:z.0f} to {high:z.0f})" if pd.notna(value) else ""
        for value, low, high in 100 * table.filter(like=column).to_numpy()
    ]

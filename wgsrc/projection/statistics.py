"""`compare`: the residual arm against the MLP, with the study's statistics."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wgsrc.projection.protocol import NO_CONDITION
from wgsrc.runtime.messages import check_choice

COMPARED_ARMS = ["residual", "mlp"]
CONFIG_COLUMNS = ["dataset", "dim", "method", "epochs", "learning_rate", "n_graphs"]
# Resource limit.
N_RESAMPLES = 10_000


def compare(
    runs: pd.DataFrame | Iterable[pd.DataFrame], by: str = "dataset", interval: str = "BCa"
) -> pd.DataFrame:
    """The residual arm against the MLP, paired by seed, with a row for each value of `by`.

    Parameters
    ----------
    runs : list of DataFrames, or one that joins them
        What `run` returned for both arms. Rows of other arms are ignored.
    by : str
        The column that tells experiments apart, such as "dim" or "learning_rate".
    interval : {"BCa", "percentile"}
        The kind of 95% bootstrap interval. BCa is undefined when many seeds tie at the median:
        the percentile interval is then used, and `<arm>_interval` says so.

    Returns
    -------
    DataFrame
        Each arm's median accuracy, from `<arm>_low` to `<arm>_high`. `delta` is the difference of
        medians and `paired_delta` the median difference; `wins` and `losses` count seeds. `p` is
        Wilcoxon's, two-sided, and `p_adjusted` is Benjamini and Hochberg's over the rows. As in
        the study, differences are ranked unrounded, so their last bits can break a tie.

    Examples
    --------
    >>> from wgsrc import projection
    >>> mlp = projection.run("generated", "mlp", seeds=range(3), n_jobs=1)
    >>> residual = projection.run("generated", "residual", seeds=range(3), n_jobs=1)
    >>> projection.compare([mlp, residual]).index.tolist()
    ['generated']
    """
    if isinstance(by, pd.DataFrame):
        raise TypeError("Put both arms' runs in one list: compare([mlp, residual]).")
    if not isinstance(runs, pd.DataFrame):
        runs = pd.concat(runs)
    check_choice(by, "by", runs.columns)
    runs = runs[runs["arm"].isin(COMPARED_ARMS)]
    if runs.empty:
        raise ValueError(f"The runs hold neither of the arms {COMPARED_ARMS}.")
    rows = {}
    for name, experiment in runs.groupby(by, sort=False, dropna=False):
        residual, mlp = _pair_by_seed(name, experiment)
        gain = residual - mlp
        rows[name] = {
            **_bootstrap_median(residual, interval),
            **_bootstrap_median(mlp, interval),
            "delta": residual.median() - mlp.median(),
            "paired_delta": gain.median(),
            "wins": (gain > 0).sum(),
            "losses": (gain < 0).sum(),
            "p": stats.wilcoxon(gain[gain != 0]).pvalue if gain.any() else 1.0,
        }
        if "study_condition" in experiment:
            conditions = experiment["study_condition"].unique()
            rows[name]["study_condition"] = conditions[0] if len(conditions) == 1 else NO_CONDITION
    table = pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name=by))
    table["p_adjusted"] = stats.false_discovery_control(table["p"])
    return table


def _pair_by_seed(name: Any, experiment: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The test accuracies of the residual arm and of the MLP, by seed."""
    if experiment.duplicated(["arm", "seed"]).any():
        distinct = experiment.filter(CONFIG_COLUMNS).nunique(dropna=False)
        varied = distinct.index[distinct > 1]
        hint = f" They differ in {varied[0]}: pass by={varied[0]!r}." if len(varied) else ""
        raise ValueError(f"{name!r} has several runs of one arm and seed.{hint}")
    pairs = experiment.pivot(index="seed", columns="arm", values="test_accuracy")
    pairs = pairs.reindex(columns=COMPARED_ARMS)
    if len(pairs) < 2 or pairs.isna().any(axis=None):
        raise ValueError(f"{name!r} needs both arms on the same two or more seeds.")
    return pairs["residual"], pairs["mlp"]


def _bootstrap_median(accuracy: pd.Series, interval: str) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        resampled = stats.bootstrap(
            (accuracy.to_numpy(),), np.median, n_resamples=N_RESAMPLES, method=interval, rng=0
        )
    low, high = resampled.confidence_interval
    if np.isnan([low, high]).any() and interval != "percentile":
        return _bootstrap_median(accuracy, "percentile")
    arm: Any = accuracy.name
    return {
        arm: accuracy.median(),
        f"{arm}_low": low,
        f"{arm}_high": high,
        f"{arm}_interval": interval,
    }

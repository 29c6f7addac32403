"""Paired comparisons of repeated runs (Sections 5 to 7). Results are in percentage points."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wgsrc.runtime.messages import check_choice


def paired_gains(
    runs: pd.DataFrame, reference: str, measure: str = "test_accuracy"
) -> pd.DataFrame:
    """Eq. 21: the runs of every other model, with their `gain` over `reference` on that split.

    >>> import pandas as pd
    >>> from wgsrc.studies.statistics import paired_gains
    >>> runs = pd.DataFrame(
    ...     {"dataset": "g", "repeat": 0, "model": ["a", "b"], "test_accuracy": [0.5, 0.75]}
    ... )
    >>> paired_gains(runs, "a").gain.tolist()
    [25.0]
    """
    keys = ["dataset", "repeat"]
    check_choice(reference, "reference", runs["model"].unique())
    is_reference = runs["model"] == reference
    base = runs.loc[is_reference, [*keys, measure]].rename(columns={measure: "reference"})
    paired = runs[~is_reference].merge(base, on=keys, validate="many_to_one")
    return paired.assign(gain=100 * (paired[measure] - paired["reference"]))


def mean_interval(values: Any, test_to_train: float = 0.0) -> tuple[float, float]:
    """The 95% t interval of a mean.

    Repeats on one graph share nodes. Passing n_test / n_train applies Nadeau and Bengio's
    correction for that, which multiplies the variance by 1/n + n_test / n_train instead of 1/n.

    >>> from wgsrc.studies.statistics import mean_interval
    >>> [round(bound, 2) for bound in mean_interval([1.0, 2.0, 3.0])]
    [-0.48, 4.48]
    """
    result = _run_t_test(values, test_to_train)
    return result["low"], result["high"]


def summarise_gains(gains: pd.DataFrame) -> pd.DataFrame:
    """Tables 2 and 3, by data set and model.

    `low`, `high` and the two-sided `p_value` are those of a paired t-test. With the columns
    `n_train` and `n_test`, each also has a `corrected_` form, as in `mean_interval`.

    >>> import pandas as pd
    >>> from wgsrc.studies.statistics import summarise_gains
    >>> gains = pd.DataFrame({"dataset": "g", "model": "b", "gain": [1.0, 2.0, -0.5]})
    >>> summarise_gains(gains)[["wins", "median"]].values.tolist()
    [[2.0, 1.0]]
    """

    def summarise_group(group: pd.DataFrame) -> pd.Series:
        gain = group["gain"]
        row = {"wins": (gain > 0).sum(), **gain.agg(["mean", "median", "min", "max"])}
        row |= _run_t_test(gain)
        row["d_z"] = gain.mean() / gain.std() if gain.std() else np.nan
        if "n_test" in group:
            ratio = (group["n_test"] / group["n_train"]).mean()
            row |= {f"corrected_{key}": value for key, value in _run_t_test(gain, ratio).items()}
        return pd.Series(row)

    table = gains.groupby(["dataset", "model"], sort=False).apply(summarise_group)
    return table.astype({"wins": int}).reset_index()


def across_datasets(mean_gains: Any) -> pd.Series:
    """Section 6.1: two-sided t, Wilcoxon and sign tests, with each data set's mean as one unit.

    A single data set allows no test, and gives only its `mean`.

    >>> from wgsrc.studies.statistics import across_datasets
    >>> float(across_datasets([1.9, 0.4, 0.9, 3.0, 2.0, 1.0]).p_sign)
    0.03125
    """
    gains = np.asarray(mean_gains, dtype=float)
    if len(gains) < 2:
        return pd.Series({"mean": gains.mean()})
    t_test = stats.ttest_1samp(gains, 0)
    sign_test = stats.binomtest(np.count_nonzero(gains > 0), np.count_nonzero(gains) or 1)
    summary = {
        "mean": gains.mean(),
        **t_test.confidence_interval()._asdict(),
        "d_z": gains.mean() / gains.std(ddof=1),
        "p_t": t_test.pvalue,
        "p_wilcoxon": stats.wilcoxon(gains).pvalue,
        "p_sign": sign_test.pvalue,
    }
    return pd.Series(summary)


def mean_table(runs: pd.DataFrame, measure: str = "test_accuracy") -> pd.DataFrame:
    """Mean percent, data set by model, in the order of the runs.

    >>> import pandas as pd
    >>> from wgsrc.studies.statistics import mean_table
    >>> runs = pd.DataFrame({"dataset": "g", "model": "a", "test_accuracy": [0.5, 1.0]})
    >>> float(mean_table(runs).loc["g", "a"])
    75.0
    """
    return 100 * runs.pivot_table(measure, "dataset", "model", sort=False)


def summary_rows(means: pd.DataFrame) -> pd.DataFrame:
    """The four rows that close Table 4, from a `mean_table`.

    >>> import pandas as pd
    >>> from wgsrc.studies.statistics import summary_rows
    >>> summary_rows(pd.DataFrame({"a": [1.0, 4.0], "b": [2.0, 3.0]})).loc["worst case"].tolist()
    [1.0, 2.0]
    """
    ranks = means.round(8).rank(axis=1, ascending=False)
    rows = {
        "mean": means.mean(),
        "worst case": means.min(),
        "average rank": ranks.mean(),
        "top-3 count": (ranks <= 3).sum(),
    }
    return pd.DataFrame(rows).T


def best_on_validation(runs: pd.DataFrame) -> pd.DataFrame:
    """For each data set and repeat, the first run with the highest validation accuracy.

    >>> import pandas as pd
    >>> from wgsrc.studies.statistics import best_on_validation
    >>> runs = pd.DataFrame(
    ...     {"dataset": "g", "repeat": 0, "model": ["a", "b"], "val_accuracy": [0.5, 0.75]}
    ... )
    >>> best_on_validation(runs).model.tolist()
    ['b']
    """
    runs = runs.reset_index(drop=True)
    return runs.loc[runs.groupby(["dataset", "repeat"], sort=False)["val_accuracy"].idxmax()]


def _run_t_test(values: Any, test_to_train: float = 0.0) -> dict[str, float]:
    """The mean's 95% interval, and the two-sided p-value against a mean of zero."""
    values = pd.Series(values, dtype=float).dropna()
    mean = values.mean()
    standard_error = np.sqrt(values.var() * (1 / max(len(values), 1) + test_to_train))
    half_width = stats.t.ppf(0.975, len(values) - 1) * standard_error
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * stats.t.sf(abs(mean) / standard_error, len(values) - 1)
    return {"low": float(mean - half_width), "high": float(mean + half_width), "p_value": p_value}

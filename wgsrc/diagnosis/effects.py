"""The paired difference between two models' scores, with a cluster-robust confidence interval."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from wgsrc.diagnosis.metrics import Estimate

type Answer = Literal["yes", "no", "unclear"]
# A convention: a gain whose whole interval is under this many points does not matter.
NEGLIGIBLE_GAIN = 2.0
# Derived: in cross-validation, node i is in the training set for node j and vice versa. For a model
# that fits pure noise, each pair thus enters the score twice, which doubles its variance.
VARIANCE_INFLATION = 2.0


class Effect(NamedTuple):
    """A gain in the report's metric and its 95% interval, in percentage points."""

    gain: float
    low: float
    high: float

    @property
    def answer(self) -> Answer:
        """Yes if there is a gain, and no if any gain is too small to matter."""
        if self.low > 0:
            return "yes"
        return "no" if self.high < NEGLIGIBLE_GAIN else "unclear"

    def __str__(self) -> str:
        return f"{self.gain:+.1f} points (95% interval {self.low:+.1f} to {self.high:+.1f})"


class ClusterJackknife:
    """A linearised leave-one-cluster-out jackknife.

    `samples` has a row for each prediction: its `node`, its `weight`, the `cluster` within which
    errors may be correlated, and the `stratum` within which the metric normalises the weights.
    """

    def __init__(self, samples: pd.DataFrame) -> None:
        strata, nodes, clusters = (
            pd.factorize(samples[column])[0] for column in ("stratum", "node", "cluster")
        )
        weights = samples["weight"].to_numpy()
        n_strata = strata.max() + 1
        shares = weights / np.bincount(strata, weights)[strata]
        self.partitions = []
        for cluster_ids in (clusters, nodes):
            cells, _ = pd.factorize(n_strata * cluster_ids + strata)
            leverage = np.bincount(cells, shares)[cells]
            self.partitions.append((cluster_ids, (1 - leverage).clip(1e-6)))
        n_effective_clusters = n_strata**2 / np.sum(np.bincount(clusters, shares) ** 2)
        self.critical_value = stdtrit(max(n_effective_clusters - 1, 1), 0.975)
        # Two models can agree on a whole sample by chance. The variance is therefore at least what
        # random disagreements within one cluster of each stratum would give. `leverage` is by node.
        n_clusters = np.bincount(np.unique(n_strata * clusters + strata) % n_strata)
        self.min_variance = np.sum(shares * leverage / n_clusters[strata]) / n_strata**2

    def compare(self, estimate: Estimate, baseline: Estimate) -> Effect:
        """The gain of `estimate` over `baseline`, which were computed on the same samples."""
        influence = estimate.influence - baseline.influence
        variances = []
        for cluster_ids, remaining_share in self.partitions:
            shifts = np.bincount(cluster_ids, influence / remaining_share)
            variances.append(shifts @ shifts * (1 - 1 / len(shifts)))
        # A few clusters can agree by chance, so the variance is never less than that over nodes.
        variance = max(VARIANCE_INFLATION * max(variances), self.min_variance)
        gain = estimate.value - baseline.value
        margin = self.critical_value * np.sqrt(variance)
        # No metric exceeds 1, and only R² can be negative.
        high = min(gain + margin, max(1, 1 - baseline.value))
        return Effect(*(100 * float(value) for value in (gain, gain - margin, high)))

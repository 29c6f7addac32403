"""Ridge regression on dense signals: linear, or with a Gaussian kernel by Nyström's method."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy import linalg, special

from wgsrc.method.extended.base_learner import BaseLearner, multiply_by_fold
from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.signals import Signal
from wgsrc.method.extended.solvers import solve_ridge

# Tuned on validation nodes of the benchmarks. Few columns need few landmarks, and beside other
# signals a signal counts by its number of columns, up to MAX_SIGNAL_WEIGHT.
LANDMARKS_PER_COLUMN = 40
MAX_SIGNAL_WEIGHT = 4
# Derived: above the rounding error of a single-precision kernel matrix.
JITTER = 1e-3
# Resource limit: the rows from which centres and scales are estimated.
N_SCALE_ROWS = 1000
# Tuned on validation nodes of the benchmarks: wide signals take twice the variance, which makes
# their kernel narrower.
MAX_NARROW_WIDTH = 32
LOG2_E = np.float32(np.log2(np.e))


class Ridge(BaseLearner):
    """Linear ridge regression on signals side by side, centred and scaled to a fixed variance."""

    def fit(self, context: GraphContext) -> np.ndarray:
        self.fit_scaler(context)
        inputs = self.transform(context, context.fit_rows)
        self.coef, self.intercept = solve_ridge(inputs, context.fit_rows, context.targets)
        fold_index = context.targets.fold_index[context.meta_rows]
        return self.apply_coef(inputs[: len(fold_index)], fold_index)

    def fit_scaler(self, context: GraphContext) -> None:
        """Estimate each signal's centre and scale. Labels may be few, so any nodes serve."""
        n_nodes = context.signal_set.graph.n_nodes
        sample = np.random.default_rng(0).choice(n_nodes, min(n_nodes, N_SCALE_ROWS), replace=False)
        sample = np.union1d(sample, context.fit_rows[:N_SCALE_ROWS])
        blocks = [signal.get_rows(sample) for signal in self.get_signals(context)]
        widths = np.array([block.shape[1] for block in blocks])
        variances = np.array([block.var(axis=0, dtype=float).sum() for block in blocks])
        weights = widths.clip(max=MAX_SIGNAL_WEIGHT) * (variances > 1e-8)
        total_variance = 2 if widths.max() > MAX_NARROW_WIDTH else 1
        self.variances = (total_variance * weights / max(1, weights.sum())).astype(np.float32)
        self.boundaries = np.cumsum(widths)[:-1]
        self.centre = np.concatenate([block.mean(axis=0) for block in blocks])
        scales = np.sqrt(self.variances / variances.clip(1e-8))
        self.scale = np.repeat(scales, widths).astype(np.float32)

    def standardise(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        """The signals side by side, centred and scaled."""
        values = np.hstack([signal.get_rows(rows) for signal in self.get_signals(context)])
        values -= self.centre
        values *= self.scale
        return values

    def transform(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        return self.standardise(context, rows)

    def compute_multipliers(
        self, context: GraphContext, rows: np.ndarray, contrast_coef: np.ndarray
    ) -> dict[Hashable, np.ndarray]:
        multipliers = np.hsplit(contrast_coef * self.scale, self.boundaries)
        return dict(zip(self.keys, multipliers, strict=True))


class NystroemRidge(Ridge):
    """Kernel ridge regression with k(x, z) = exp(-‖x - z‖² / 2), at landmark nodes z.

    Explanations measure each kernel value from that of a typical node, which has the mean
    exponent. The difference of exponents is a sum over columns, so outputs split among them.
    """

    def __init__(self, signals: Sequence[Signal], n_landmarks: int) -> None:
        super().__init__(signals)
        self.n_landmarks = n_landmarks

    def fit(self, context: GraphContext) -> np.ndarray:
        self.fit_scaler(context)
        values = self.standardise(context, context.fit_rows)
        n_landmarks = min(self.n_landmarks, LANDMARKS_PER_COLUMN * values.shape[1])
        self.landmarks = values[:n_landmarks].copy()
        kernel = self.compute_kernel(values)

        # Ridge regression on the whitened kernel columns is kernel ridge regression.
        among_landmarks = kernel[:n_landmarks].astype(float)
        among_landmarks.flat[:: len(among_landmarks) + 1] += JITTER
        root = linalg.cholesky(among_landmarks, check_finite=False)
        whitening = linalg.lapack.dtrtri(root)[0].astype(np.float32)
        whitened = linalg.blas.strmm(1, whitening, kernel.T, trans_a=1).T
        coef, self.intercept = solve_ridge(whitened, context.fit_rows, context.targets)
        self.coef = np.tensordot(whitening, coef, 1)
        fold_index = context.targets.fold_index[context.meta_rows]
        return self.apply_coef(kernel[: len(fold_index)], fold_index)

    def transform(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        return self.compute_kernel(self.standardise(context, rows))

    def compute_kernel(self, values: np.ndarray) -> np.ndarray:
        """Row by landmark: k(x, z)."""
        # Without AVX-512, NumPy's exp2 can be twice as fast as its exp.
        scaled = LOG2_E * self.landmarks
        exponents = values @ scaled.T
        exponents -= LOG2_E * np.vecdot(values, values)[:, None] / 2
        exponents -= np.vecdot(self.landmarks, scaled) / 2
        # Subnormal numbers would slow every later product.
        return np.asarray(np.exp2(exponents.clip(-40, 0, out=exponents), out=exponents))

    def compute_secants(self, values: np.ndarray) -> np.ndarray:
        """The kernel's difference from a typical node's, divided by that of its exponent."""
        variance = self.variances.sum()
        shift = compute_exponent_shift(values, self.landmarks, variance)
        typical_exponents = -(np.vecdot(self.landmarks, self.landmarks) + variance) / 2
        larger_exponent = np.maximum(shift, 0) + typical_exponents
        return np.asarray(np.exp(larger_exponent) * special.exprel(-np.abs(shift)))

    def predict_by_signal(self, context: GraphContext, rows: np.ndarray) -> dict[str, np.ndarray]:
        first_name, *other_names = self.families
        parts = dict.fromkeys(other_names, np.zeros((len(rows), self.coef.shape[2])))
        if parts:
            values = self.standardise(context, rows)
            secants = self.compute_secants(values)
            blocks = [np.hsplit(each, self.boundaries) for each in (values, self.landmarks)]
            for (name, _), *block in zip(self.keys, *blocks, self.variances, strict=True):
                if name in parts:
                    kernel = secants * compute_exponent_shift(*block)
                    fold_index = context.targets.fold_index[rows]
                    parts[name] = parts[name] + multiply_by_fold(kernel, self.coef, fold_index)
        # The first signal's part is found by subtraction, so that no rounding error is left over.
        return {first_name: self.predict(context, rows) - sum(parts.values()), **parts}

    def compute_multipliers(
        self, context: GraphContext, rows: np.ndarray, contrast_coef: np.ndarray
    ) -> dict[Hashable, np.ndarray]:
        values = self.standardise(context, rows)
        weights = self.compute_secants(values) * contrast_coef
        # The term ‖x‖² - variance of the exponent is shared among the columns by their squares.
        radial = [
            block * (1 - variance / np.vecdot(block, block).clip(1e-6))[:, None]
            for block, variance in zip(
                np.hsplit(values, self.boundaries), self.variances, strict=True
            )
        ]
        multipliers = (
            weights @ self.landmarks - np.hstack(radial) * weights.sum(axis=1)[:, None] / 2
        )
        return super().compute_multipliers(context, rows, multipliers)


def compute_exponent_shift(
    values: np.ndarray, landmarks: np.ndarray, variance: float
) -> np.ndarray:
    """How far -‖x - z‖² / 2 lies above its mean over centred rows x of this total `variance`."""
    shift = values @ landmarks.T
    shift -= (np.vecdot(values, values)[:, None] - variance) / 2
    return np.asarray(shift)

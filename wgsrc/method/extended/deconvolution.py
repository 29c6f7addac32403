"""Label deconvolution: a node's features as a noisy measurement of its neighbours' labels.

A square in Minesweeper counts the mines around it. Such measurements, with the visible labels,
determine the hidden ones. It applies to two classes.
"""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from wgsrc.method.extended.context import GraphContext
from wgsrc.method.extended.features import sample_rows
from wgsrc.method.extended.neighbour_labels import LabelLearner

# Resource limits: the rows that fit the regressions, and the solver's tolerance and steps. A solve
# that stops early still gives a usable signal, since the meta-learner weighs it out of fold.
N_SAMPLE_ROWS = 20_000
TOLERANCE = 1e-2
MAX_ITER = 60
# Tuned on Minesweeper's validation nodes. Noise is in units of the labels' variance, and the
# system is solved only if a tenth of the measurements have less than MAX_USEFUL_NOISE.
MIN_NOISE = 0.01
MAX_USEFUL_NOISE = 0.3
MAX_USEFUL_ERROR = 0.8
PENALTY = 0.3


class LabelDeconvolution(LabelLearner):
    """The hidden labels y that minimise ‖y‖² + Σ_i (Σ_{j next to i} y_j - d_i m_i)² / (d_i s_i).

    Labels are centred. The measurement m_i and its noise s_i are regressions on node i's features,
    fitted to the visible labels next to it, and d_i is its degree.
    """

    def __init__(self) -> None:
        name = "labels implied by neighbours' features"
        super().__init__(name, frozenset(["neighbours"]), homophilous=True)

    def fit(self, context: GraphContext) -> np.ndarray:
        graph = context.signal_set.graph
        self.median_degree = max(1, np.median(graph.degree))
        sample = sample_rows(np.arange(graph.n_nodes), N_SAMPLE_ROWS)
        inputs = self.build_inputs(context, sample)
        self.regressions = [fit_measurements(context, 0, sample, inputs)]
        if not self.is_useful(context, inputs):
            return np.zeros((len(context.meta_rows), 2), np.float32)
        for fold in range(1, context.targets.n_folds + 1):
            self.regressions.append(fit_measurements(context, fold, sample, inputs))
        return super().fit(context)

    def is_useful(self, context: GraphContext, inputs: np.ndarray) -> bool:
        """Whether some measurements are precise, and then predict the first fold's labels."""
        _, noise_coef = self.regressions[0]
        if np.quantile(1 + inputs @ noise_coef, 0.1) >= MAX_USEFUL_NOISE:
            return False
        rows = np.flatnonzero(context.targets.fold_index == 0)
        expected = context.targets.get_values(rows) - context.targets.means[0]
        errors = self.transform_fold(context, 0, rows) - expected
        return bool(np.square(errors).sum() < MAX_USEFUL_ERROR * np.square(expected).sum())

    def transform_fold(self, context: GraphContext, fold: int, rows: np.ndarray) -> np.ndarray:
        solution = context.memoise((self, fold), lambda: self.solve(context, fold))
        return np.outer(solution[rows], [-1, 1])

    def solve(self, context: GraphContext, fold: int) -> np.ndarray:
        """Every node's centred label of the second class, by conjugate gradients."""
        graph = context.signal_set.graph
        adjacency = context.signal_set.edge_types[0].adjacency
        inputs = self.build_inputs(context, np.arange(graph.n_nodes))
        mean_coef, noise_coef = self.regressions[fold]
        degree = graph.degree.clip(1)
        precision = 1 / (degree * (1 + inputs @ noise_coef).clip(MIN_NOISE))
        _, centred, is_visible = context.get_visible(fold).T
        residuals = degree * (inputs @ mean_coef) - adjacency @ centred

        def back_project(values: np.ndarray) -> np.ndarray:
            return np.asarray((1 - is_visible) * (adjacency @ (precision * values)), np.float32)

        system = LinearOperator(
            adjacency.shape, lambda y: y + back_project(adjacency @ y), dtype=np.float32
        )
        solution, _ = cg(system, back_project(residuals), rtol=TOLERANCE, maxiter=MAX_ITER)
        return np.asarray(solution)

    def build_inputs(self, context: GraphContext, rows: np.ndarray) -> np.ndarray:
        """The features, and the features per neighbour: a measurement may be a mean or a sum."""
        features = context.signal_set.views["numeric"].reduced[rows]
        own = np.column_stack([features, np.ones(len(rows), np.float32)])
        ratio = self.median_degree / context.signal_set.graph.degree[rows, None].clip(1)
        return np.hstack([own, own * ratio.clip(max=4).astype(np.float32)])


def fit_measurements(
    context: GraphContext, fold: int, rows: np.ndarray, inputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients for the neighbours' mean centred label, and for its relative noise less 1."""
    share = context.targets.means[fold, 1]
    adjacency = context.signal_set.edge_types[0].adjacency[rows]
    _, total, n_visible = (adjacency @ context.get_visible(fold)).T
    n_positive = total + share * n_visible
    degree = np.diff(adjacency.indptr).clip(1)
    coverage = n_visible / degree
    mean_coef = solve_weighted_ridge(inputs, total / n_visible.clip(1), coverage)

    # The variance of a sum over all neighbours, from that of one and the covariance of two.
    expected = inputs @ mean_coef + share
    squares = n_positive * (1 - 2 * expected) + n_visible * expected**2
    cross_products = (n_positive - n_visible * expected) ** 2 - squares
    covariance = cross_products / (n_visible**2 - n_visible).clip(1)
    variance = squares / n_visible.clip(1) + (degree - 1) * covariance
    noise = variance / max(share * (1 - share), 1e-6)
    # Shrinking towards a noise of 1 makes a measurement without evidence uninformative.
    return mean_coef, solve_weighted_ridge(inputs, noise - 1, (n_visible > 1) * coverage**2)


def solve_weighted_ridge(inputs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Ridge regression with sample weights, and no intercept."""
    weighted = inputs.T * weights
    gram = weighted @ inputs + PENALTY * np.eye(inputs.shape[1])
    return np.asarray(linalg.solve(gram, weighted @ y, assume_a="pos"))

"""Section 3's equations, written plainly and slowly, for the fast path to be tested against."""

import numpy as np

EPS = 1e-12


def build_dictionary(graph):
    a, x = graph.adjacency.toarray(), graph.features
    degree = np.where(a.any(axis=1), a.sum(axis=1), 1)
    r, s = a / degree[:, None], a / np.sqrt(np.outer(degree, degree))
    blocks = [x, r @ x, r @ r @ x, r @ r @ r @ x, x - r @ x, r @ x - r @ (r @ x)]
    blocks += [s @ x, s @ s @ x, x - s @ x]
    return np.hstack([b / np.maximum(np.linalg.norm(b, axis=1), EPS)[:, None] for b in blocks])


def compute_fisher_scores(f, y):
    groups = [f[y == c] for c in np.unique(y)]
    between = sum(len(g) * (g.mean(axis=0) - f.mean(axis=0)) ** 2 for g in groups)
    return between / (sum(((g - g.mean(axis=0)) ** 2).sum(axis=0) for g in groups) + EPS)


def compute_fused_scores(f, labels, train, n_coordinates, max_dim, energy, alphas, weight):
    y = labels[train]
    f = f[:, np.argsort(-compute_fisher_scores(f[train], y), kind="stable")[:n_coordinates]]
    f_train, residuals = f[train], []
    for c in np.unique(y):
        centre = f_train[y == c].mean(axis=0)
        _, singular, directions = np.linalg.svd(f_train[y == c] - centre, full_matrices=False)
        values = singular[singular**2 > EPS] ** 2
        rank = 1 + np.sum(values.cumsum() < energy * values.sum())
        basis = directions[: min(rank, max_dim, len(values), np.sum(y == c) - 1)].T
        residuals.append(np.sum((f - centre - (f - centre) @ basis @ basis.T) ** 2, axis=1))

    def scale_scores(scores):
        return scores / (scores[train].std() + EPS)

    one_hot, identity = y[:, None] == np.unique(y), np.eye(len(train))
    by_alpha = [
        f @ f_train.T @ np.linalg.inv(f_train @ f_train.T + a * identity) @ one_hot for a in alphas
    ]
    ridge = -np.mean([scale_scores(scores) for scores in by_alpha], axis=0)
    return weight * scale_scores(np.transpose(residuals)) + (1 - weight) * scale_scores(ridge)

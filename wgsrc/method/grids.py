"""The configurations that the search compares (Appendix B) and the interventions (Table 4)."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from wgsrc.method.blocks import BLOCKS

Grid = dict[str, list[Any]]

# Validation ties go to the first configuration, with the first name varying slowest.
GRIDS: dict[str, Grid] = {
    "paper": {
        "n_coordinates": [4000, 5000, 6000, 8000],
        "max_dim": [32, 48, 64, 96],
        "energy": [0.90, 0.95, 0.99],
        "alphas": [(0.01, 0.1, 1.0), (0.05, 0.5, 5.0), (0.1, 1.0, 10.0)],
        "weight": [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8],
    },
    "reduced": {
        "n_coordinates": [4000, 6000],
        "max_dim": [64, 96],
        "energy": [0.95, 0.99],
        "alphas": [(0.01, 0.1, 1.0), (0.05, 0.5, 5.0)],
        "weight": [0.4, 0.5, 0.6],
    },
}

# The blocks that each variant drops, and the weight that it fixes.
VARIANTS: dict[str, tuple[list[str], float | None]] = {
    "full": ([], None),
    "raw_only": ([name for name in BLOCKS if name != "X"], None),
    "no_highpass": ([name for name in BLOCKS if BLOCKS[name].minus], None),
    "no_p3": (["R3X"], None),
    "no_sym": (["SX", "S2X", "X-SX"], None),
    "pca_only": ([], 1.0),
    "ridge_only": ([], 0.0),
}

# Each hyperparameter's valid values: a description for the error message, and a predicate.
CONSTRAINTS = {
    "n_coordinates": ("whole numbers from 1", lambda v: isinstance(v, Integral) and int(v) >= 1),
    "max_dim": ("whole numbers from 0", lambda v: isinstance(v, Integral) and int(v) >= 0),
    "energy": ("shares above 0, up to 1", lambda v: isinstance(v, Real) and 0 < float(v) <= 1),
    "alphas": (
        "tuples of positive numbers",
        lambda v: np.ndim(v) == 1 and len(v) and all(0 < alpha < np.inf for alpha in v),
    ),
    "weight": ("numbers from 0 to 1", lambda v: isinstance(v, Real) and 0 <= float(v) <= 1),
}


def validate_grid(grid: str | Mapping[str, Any]) -> Grid:
    """A grid by name, or a mapping completed with the paper's values."""
    overrides = GRIDS.get(grid) if isinstance(grid, str) else grid
    if not isinstance(overrides, Mapping) or not set(overrides) <= set(CONSTRAINTS):
        raise ValueError(
            f"grid must be one of {list(GRIDS)} or a mapping from {list(CONSTRAINTS)} to lists; "
            f"got {grid!r}."
        )
    completed = {**GRIDS["paper"], **overrides}
    for name, values in completed.items():
        description, is_valid = CONSTRAINTS[name]
        is_list = isinstance(values, Collection) and len(values) > 0
        if not (is_list and all(map(is_valid, values))):
            raise ValueError(f"grid[{name!r}] must be a list of {description}, not {values!r}.")
    completed["alphas"] = map(tuple, completed["alphas"])
    return {name: list(values) for name, values in completed.items()}

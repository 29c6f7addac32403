"""What applies only to the study's own data: its learning rate and its four hypotheses."""

import warnings
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from wgsrc.datasets.arrays import GraphArrays
from wgsrc.datasets.benchmarks import COLLECTIONS
from wgsrc.projection.graphs import GraphSet

STUDY_LEARNING_RATE = 0.01
# Adam's default, not tuned. At the study's rate most of an MLP's units can die on other graphs.
DEFAULT_LEARNING_RATE = 0.001
# Preregistered by the study.
SIGNIFICANCE_LEVEL = 0.05
REDUCED = "NCI1-7d"
EXPANDED = "MUTAG-37d"
# The study's released code uses the first, and its text describes the second.
STUDY_METHODS = ("gaussian", "gaussian-relu")
NO_CONDITION = "none"


@lru_cache(maxsize=1)
def identify_study_dataset(graphs: GraphSet) -> str | None:
    """Which of the study's data sets this is, if any, by the checksum of its contents."""
    features = sparse.csr_array(graphs.features)[graphs.kinds]
    edges = np.column_stack((graphs.laplacian < 0).nonzero())
    checksum = GraphArrays(features, edges, graphs.codes, sizes=graphs.sizes).compute_sha256()
    return {entry.source.array_sha256: name for name, entry in COLLECTIONS.items()}.get(checksum)


def get_default_learning_rate(graphs: GraphSet) -> float:
    """The study's rate on the study's data sets, and a tenth of it on any other."""
    return DEFAULT_LEARNING_RATE if identify_study_dataset(graphs) is None else STUDY_LEARNING_RATE


def get_study_condition(
    graphs: GraphSet, dim: int | None, method: str, n_graphs: int | None
) -> str:
    """Which of the two experiments that H18 to H21 are about a run belongs to, or "none"."""
    condition = f"{identify_study_dataset(graphs)}-{dim}d"
    uses_all_graphs = n_graphs in (None, len(graphs))
    if condition in (REDUCED, EXPANDED) and method in STUDY_METHODS and uses_all_graphs:
        return condition
    return NO_CONDITION


def verdicts(reduced: pd.Series, expanded: pd.Series, reference: float) -> pd.Series:
    """Whether each of the study's four hypotheses is confirmed, by its preregistered rule.

    - H18: the residual arm loses to the MLP on NCI1 reduced to 7 features.
    - H19: it wins on MUTAG expanded to 37 features.
    - H20: both of these.
    - H21: its median on reduced NCI1 is at most `reference`, its median on MUTAG's own features.

    `reduced` and `expanded` are the rows of `compare` for those two experiments. A row that was
    measured on anything else gets no verdict: its hypotheses are left out, with a warning.
    Figures typed by hand, as below, are taken to be the study's.

    >>> import pandas as pd
    >>> from wgsrc import projection
    >>> row = pd.Series({"delta": 0.08, "p_adjusted": 0.001, "residual": 0.58})
    >>> projection.verdicts(row, row, reference=0.75).to_dict()
    {'H18': False, 'H19': True, 'H20': False, 'H21': True}
    """
    confirmed = {}
    if _check_condition(reduced, REDUCED):
        confirmed["H18"] = reduced["delta"] < 0 and reduced["p_adjusted"] < SIGNIFICANCE_LEVEL
        confirmed["H21"] = reduced["residual"] <= reference
    if _check_condition(expanded, EXPANDED):
        confirmed["H19"] = expanded["delta"] > 0 and expanded["p_adjusted"] < SIGNIFICANCE_LEVEL
    if "H18" in confirmed and "H19" in confirmed:
        confirmed["H20"] = confirmed["H18"] and confirmed["H19"]
    return pd.Series(confirmed, dtype=bool).sort_index()


def next_step(confirmed: pd.Series) -> str:
    """What the study planned to conclude from these `verdicts`.

    >>> import pandas as pd
    >>> from wgsrc import projection
    >>> projection.next_step(pd.Series({"H18": False, "H19": False}))
    'The input dimension alone is not the mechanism: isolate other factors.'
    """
    if "H18" in confirmed and not confirmed["H18"]:
        return "The input dimension alone is not the mechanism: isolate other factors."
    if "H18" not in confirmed or "H19" not in confirmed:
        return f"The study's plan needs {REDUCED} and {EXPANDED}: it says nothing of other data."
    if not confirmed["H19"]:
        return "The input dimension matters, but so does something else: examine the topology."
    return "The input dimension is the mechanism: sweep it to find the threshold."


def _check_condition(row: pd.Series, condition: str) -> bool:
    if row.get("study_condition", condition) == condition:
        return True
    warnings.warn(
        f"The row {row.name!r} was not measured on {condition}, so the study's hypotheses "
        f"about {condition} get no verdict. Read the row's `paired_delta` and `p` instead.",
        stacklevel=3,
    )
    return False

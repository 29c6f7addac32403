"""Shared parts of error messages: invalid values, unknown choices and a missing extra."""

import sys
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np


def format_examples(values: Iterable[Any], limit: int = 5) -> str:
    """The first `limit` values, for an error message.

    >>> from wgsrc.runtime.messages import format_examples
    >>> format_examples(range(9), limit=2)
    '0, 1, ...'
    """
    head = islice(values, limit + 1)
    examples = [repr(value.item() if isinstance(value, np.generic) else value) for value in head]
    if len(examples) > limit:
        examples[-1] = "..."
    return ", ".join(examples)


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    """Raise a ValueError unless `value`, of the parameter `name`, is among `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")


def require_modules(extra: str, *modules: str) -> None:
    """Raise an ImportError that names the extra, unless all the modules are installed."""
    if "torch_geometric" in modules and sys.version_info >= (3, 15):
        raise ImportError(
            "PyTorch Geometric cannot build a layer on Python 3.15 or later. To train its "
            f'networks, create an environment with Python 3.14 and run: pip install ".[{extra}]"'
        )
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise ImportError(
            f"This needs {' and '.join(missing)}, from wgsrc's {extra!r} extra. "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        )

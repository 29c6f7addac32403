"""Arrays and lists that cannot be changed in place."""

from typing import Any, NoReturn

import numpy as np
from scipy import sparse


def set_read_only[Value](value: Value) -> Value:
    """The same value, made read-only if it is a NumPy or CSR array."""
    if isinstance(value, sparse.csr_array):
        value.sum_duplicates()  # or SciPy would later sort the indices in place
    for array in get_buffers(value):
        array.setflags(write=False)
    return value


def get_buffers(value: Any) -> list[np.ndarray]:
    """The NumPy arrays that hold a dense or CSR array's contents; none for any other value."""
    if isinstance(value, sparse.csr_array):
        return [value.data, value.indices, value.indptr]
    return [value] if isinstance(value, np.ndarray) else []


class FrozenList(list[str]):
    """A list of names that refuses to change."""

    def _raise_read_only(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "A Graph's feature names cannot be changed. "
            "Make a changed copy with graph.replace(feature_names=...)."
        )

    append = extend = insert = remove = pop = clear = sort = reverse = _raise_read_only
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _raise_read_only

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)

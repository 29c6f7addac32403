"""A thread pool over chunks of array work, instead of BLAS's own threads."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import batched
from threading import Lock
from typing import Any

import joblib
import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before `_get_blas` searches)
from threadpoolctl import ThreadpoolController

# Resource limit: array entries in a chunk that fits the processor's cache.
CHUNK_SIZE = 2**19
# BLAS's thread count is process-wide, so only one call at a time may set and restore it.
_blas_lock = Lock()


@cache
def _get_blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def allowed_threads() -> int:
    """The number of threads that this process may use, which is BLAS's limit."""
    libraries = _get_blas().lib_controllers
    if libraries:
        return int(min(library.num_threads for library in libraries))
    # Apple's Accelerate cannot be queried. joblib sets the first variable, and Dask the second.
    setting = os.environ.get("VECLIB_MAXIMUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(setting)) if setting.isdigit() else int(joblib.cpu_count())


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`function(item)` for each item, on `allowed_threads()` threads with single-threaded BLAS.

    Sparse products and elementwise work then use every core too, nested calls and worker
    processes oversubscribe none, and no result depends on the number of threads.
    To consume large results one at a time, use `thread_imap`.
    """
    items = list(items)
    limit_blas = partial(_get_blas().limit, limits=1)
    if not _blas_lock.acquire(blocking=False):
        return list(map(function, items))
    try:
        n_threads = min(allowed_threads(), len(items))
        with limit_blas():
            if n_threads <= 1:
                return list(map(function, items))
            # MKL's limit holds only in the thread that set it.
            with ThreadPoolExecutor(n_threads, initializer=limit_blas) as pool:
                return list(pool.map(function, items))
    finally:
        _blas_lock.release()


def thread_imap[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """A lazy `thread_map`, with one result per thread in memory and no lock held at a yield."""
    for batch in batched(items, allowed_threads(), strict=False):
        yield from thread_map(function, batch)


def call_single_threaded[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """One call with single-threaded BLAS, so that its rounding does not depend on the cores."""
    return thread_map(lambda _: function(*arguments), [None])[0]


def split_into_chunks(items: np.ndarray, size: int) -> list[np.ndarray]:
    """Consecutive chunks of nearly equal length, none longer than `size`."""
    n_chunks = math.ceil(len(items) / max(1, size))
    return np.array_split(items, max(1, n_chunks))

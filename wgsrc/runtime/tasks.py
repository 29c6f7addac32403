"""Independent function calls through joblib, with a progress bar and the result cache."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

import joblib
from joblib.parallel import LokyBackend, get_active_backend
from tqdm import tqdm

from wgsrc.runtime import cache, code_hash
from wgsrc.runtime.threads import allowed_threads

_is_inside_task = ContextVar("is_inside_task", default=False)


def run_tasks[Result](
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    n_jobs: int | None = -1,
    description: str = "",
) -> list[Result]:
    """`function(*task)` for each task, in order, on joblib's current backend.

    If `WGSRC_CACHE` names a directory, each result is stored there as it arrives, and stored
    results are not computed again. Nested calls run sequentially, and are not cached.

    >>> from wgsrc.runtime.tasks import run_tasks
    >>> run_tasks(pow, [(2, 3), (3, 2)], n_jobs=1)
    [8, 9]
    """
    tasks = list(tasks)
    if _is_inside_task.get():
        return [function(*task) for task in tasks]

    paths = [cache.get_cache_path(function, task) for task in tasks]
    results: dict[int, Result] = {}
    if any(paths) and cache.check_code_unchanged():
        for index, path in enumerate(paths):
            with suppress(KeyError):
                if path:
                    results[index] = cache.load_result(path)
    pending = [index for index in range(len(tasks)) if index not in results]
    calls = [joblib.delayed(_run_task)(function, *tasks[index]) for index in pending]

    backend, _ = get_active_backend()
    if len(pending) <= 1 or backend.nesting_level:
        n_jobs = 1
    # With disable=None there is a bar only where stderr is a terminal.
    bar = tqdm(None, description, len(tasks), False, initial=len(results), delay=1, disable=None)
    with bar, _limit_worker_threads(backend, n_jobs), warnings.catch_warnings():
        # joblib replaces a worker whose memory has grown, as it does once it holds a graph.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        outputs = joblib.Parallel(n_jobs, return_as="generator")(calls)
        for index, (result, worker_hash) in zip(pending, outputs, strict=True):
            results[index] = result
            # Stored here, since a Dask worker may not share this file system.
            if (path := paths[index]) and cache.check_code_unchanged(worker_hash):
                cache.store_result(path, result)
            bar.update()
    return [results[index] for index in range(len(tasks))]


def _run_task[Result](function: Callable[..., Result], *arguments: Any) -> tuple[Result, str]:
    """The result, and the hash of the code that this worker imported."""
    with _is_inside_task.set(True):
        return function(*arguments), code_hash.CODE_HASH_AT_IMPORT


def _limit_worker_threads(backend: Any, n_jobs: int | None) -> AbstractContextManager[Any]:
    """Divide the threads among local workers.

    joblib does so itself, except that it passes a setting such as OMP_NUM_THREADS=8 to each worker.
    """
    if not isinstance(backend, LokyBackend) or backend.inner_max_num_threads is not None:
        return nullcontext()
    n_workers = joblib.effective_n_jobs(n_jobs)
    n_threads = min(allowed_threads(), joblib.cpu_count() // n_workers)
    return joblib.parallel_config("loky", n_jobs=n_workers, inner_max_num_threads=max(1, n_threads))

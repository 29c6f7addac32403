"""Time and memory, for the computational profile."""

import gc
import os
import platform
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_info

# The first line that the script reports says that the set-up is over. It gives its own process id,
# because in a virtual environment on Windows the process that we start is only a launcher.
_SCRIPT = """
import sys as _sys
_report = _sys.stdout
_sys.stdout = _sys.stderr
{setup}
import gc, os, psutil, time
gc.collect()
print(os.getpid(), psutil.Process().memory_info().rss, file=_report, flush=True)
_start = time.perf_counter()
_cpu_start = time.process_time()
{job}
_times = time.perf_counter() - _start, time.process_time() - _cpu_start
print(*_times, psutil.Process().memory_info().rss, file=_report, flush=True)
os._exit(0)
"""


def seconds(job: Callable[..., Any], *arguments: Any, runs: int = 1, **options: Any) -> float:
    """The median wall time of a call.

    >>> import time
    >>> from wgsrc.studies.profiling import seconds
    >>> seconds(time.sleep, 0.01) >= 0.01
    True
    """
    call = partial(job, *arguments, **options)
    # `timeit` would otherwise turn off the garbage collector.
    return median(timeit.repeat(call, setup=gc.enable, repeat=runs, number=1))


def in_new_process(setup: str, job: str) -> dict[str, float]:
    """Run `setup` and then `job` in a new interpreter, and sample its resident memory every 5 ms.

    Returns the job's `seconds`, its `CPU seconds` over all cores, the process's `peak GB` during
    it, and the `added GB` over set-up.

    >>> from wgsrc.studies.profiling import in_new_process
    >>> round(in_new_process("import time", "x = b'1' * 10**8; time.sleep(0.2)")["added GB"], 1)
    0.1
    """
    command = [sys.executable, "-c", _SCRIPT.format(setup=setup, job=job)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        # A failed set-up reports no line, and the process may end between two samples.
        with suppress(ValueError, psutil.NoSuchProcess):
            process_id, memory_before = map(int, child.stdout.readline().split())
            peak = memory_before
            while child.poll() is None:
                peak = max(peak, psutil.Process(process_id).memory_info().rss)
                time.sleep(0.005)
        report = child.stdout.read().split()
    if child.returncode or not report:
        raise RuntimeError(f"The job failed with status {child.returncode}: {job}")
    wall_seconds, cpu_seconds, memory_after = map(float, report[-3:])
    peak = max(peak, int(memory_after))
    return {
        "seconds": wall_seconds,
        "CPU seconds": cpu_seconds,
        "peak GB": peak / 1e9,
        "added GB": (peak - memory_before) / 1e9,
    }


def machine(size: int = 3000) -> dict[str, Any]:
    """This computer, with its measured double-precision matrix-multiply and memory-copy rates.

    >>> from wgsrc.studies.profiling import machine
    >>> machine(100)["GFLOP/s"] > 0
    True
    """
    square = np.ones((size, size))
    product_seconds = seconds(np.matmul, square, square.copy(), runs=5)
    source = np.ones(5 * size**2)
    copy_seconds = seconds(np.copyto, source.copy(), source, runs=5)
    # threadpoolctl cannot see Apple's Accelerate.
    blas = next((info for info in threadpool_info() if info["user_api"] == "blas"), None)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory GB": round(psutil.virtual_memory().total / 1e9),
        "BLAS": f"{blas['internal_api']} ({blas.get('architecture')} kernels)"
        if blas
        else "unknown",
        "GFLOP/s": 2 * size**3 / product_seconds / 1e9,
        "copy GB/s, one core": 2 * source.nbytes / copy_seconds / 1e9,
    }

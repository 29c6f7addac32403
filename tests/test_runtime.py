"""Threads, workers and progress bars."""

import io
import os
import sys
import threading

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from wgsrc.runtime import tasks, threads
from wgsrc.runtime.tasks import run_tasks
from wgsrc.runtime.threads import allowed_threads, thread_imap, thread_map


@pytest.fixture
def undetected_blas(monkeypatch):
    """Simulate four cores and a BLAS that threadpoolctl cannot detect."""
    monkeypatch.setattr(
        threads, "_get_blas", lambda: ThreadpoolController().select(user_api="none")
    )
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_thread_map_uses_all_cores_when_blas_is_undetected(undetected_blas):
    barrier = threading.Barrier(4, timeout=10)
    assert sorted(thread_map(lambda _: barrier.wait(), range(4))) == [0, 1, 2, 3]


def test_thread_map_respects_environment_limit_when_blas_is_undetected(
    undetected_blas, monkeypatch
):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    assert set(thread_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_nested_thread_map_runs_in_calling_thread(undetected_blas):
    def runs_in_calling_thread(_):
        return set(thread_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}

    assert all(list(thread_map(runs_in_calling_thread, range(4))))


def test_thread_map_restores_blas_limit_and_lock_after_error():
    before = allowed_threads()
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda number: 1 / number, range(4)))
    assert allowed_threads() == before
    assert not threads._blas_lock.locked()


def test_suspended_thread_imap_holds_no_lock_and_computes_one_batch(undetected_blas):
    computed = []
    suspended = thread_imap(computed.append, range(100))
    next(suspended)
    assert sorted(computed) == [0, 1, 2, 3]
    barrier = threading.Barrier(4, timeout=10)
    assert sorted(thread_map(lambda _: barrier.wait(), range(4))) == [0, 1, 2, 3]
    assert len(list(suspended)) == 99


def test_suspended_thread_imap_leaves_blas_limit_unchanged():
    with ThreadpoolController().limit(limits=2, user_api="blas"):
        expected = allowed_threads()
        suspended = thread_imap(abs, range(-5, 0))
        assert next(suspended) == 5
        assert allowed_threads() == expected
    assert list(suspended) == [4, 3, 2, 1]


def test_worker_threads_do_not_exceed_core_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    settings = run_tasks(os.getenv, [("OMP_NUM_THREADS",)] * 2, n_jobs=2)
    assert sum(map(int, settings)) <= max(2, joblib.cpu_count())


def test_run_tasks_is_sequential_inside_joblib_worker():
    def runs_in_calling_thread():
        return set(run_tasks(threading.get_ident, [()] * 4, n_jobs=2)) == {threading.get_ident()}

    outer = joblib.Parallel(2, backend="threading")
    assert all(outer(joblib.delayed(runs_in_calling_thread)() for _ in range(2)))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_is_shown_only_on_terminal(monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    def make_bar_without_delay(*arguments, delay, make_bar=tasks.tqdm, **options):
        return make_bar(*arguments, **options)

    monkeypatch.setattr(sys, "stderr", Stream())
    monkeypatch.setattr(tasks, "tqdm", make_bar_without_delay)
    run_tasks(pow, [(2, 3), (3, 2)], n_jobs=1, description="Powers")
    assert ("Powers" in sys.stderr.getvalue()) == is_terminal

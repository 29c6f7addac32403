import os
import sys

import pytest

from wgsrc.studies import profiling

HUNDRED_MEGABYTES = "x = b'1' * 10**8; time.sleep(0.2); del x"


@pytest.mark.skipif(os.name == "nt", reason="Windows has a real launcher")
def test_memory_is_measured_on_interpreter_not_launcher(tmp_path, monkeypatch):
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    measured = profiling.in_new_process("", HUNDRED_MEGABYTES)
    assert measured["added GB"] == pytest.approx(0.1, abs=0.02)


def test_job_may_print_and_exit_immediately():
    measured = profiling.in_new_process("print('ready')", "print('x' * 10**5)")
    assert measured["peak GB"] > measured["added GB"] >= 0


@pytest.mark.parametrize(("setup", "job"), [("1 / 0", "pass"), ("pass", "1 / 0")])
def test_failed_setup_or_job_raises(setup, job):
    with pytest.raises(RuntimeError, match="failed with status 1"):
        profiling.in_new_process(setup, job)


def test_blas_is_named_when_threadpoolctl_cannot_detect_it(monkeypatch):
    monkeypatch.setattr(profiling, "threadpool_info", list)
    assert "None" not in profiling.machine(10)["BLAS"]

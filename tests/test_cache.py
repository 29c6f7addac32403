"""The result cache resumes interrupted runs, and never returns a stale result."""

import os
import shutil
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import wgsrc
from wgsrc.runtime import cache, code_hash
from wgsrc.runtime.tasks import run_tasks

EXPERIMENT = """
import pathlib

def compute(x):
    with open("calls.log", "a") as log:
        log.write(str(x))
    if pathlib.Path(f"interrupt_{x}").exists():
        raise KeyboardInterrupt
    return 7 * x
"""
PREAMBLE = """
import pathlib
from wgsrc.runtime.tasks import run_tasks
from wgsrc import experiment

def edit_source():
    path = pathlib.Path(experiment.__file__)
    path.write_text(path.read_text().replace("7 *", "8 *"))

def run(n_jobs=1):
    print(run_tasks(experiment.compute, [(1,), (2,), (3,)], n_jobs=n_jobs)[0])
"""


class CustomModel(wgsrc.WGSRC):
    pass


def custom_function(values):
    return values


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("WGSRC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run_python(tmp_path, cache_directory):
    """Run code in a new process, on a package that holds only the runtime and `EXPERIMENT`."""
    package = tmp_path / "wgsrc"
    shutil.copytree(Path(wgsrc.__file__).parent / "runtime", package / "runtime")
    (package / "__init__.py").touch()
    (package / "experiment.py").write_text(EXPERIMENT)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(code):
        command = [sys.executable, "-c", PREAMBLE + textwrap.dedent(code)]
        process = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process

    return run


def list_entries(directory):
    return list(directory.glob("*/*"))


def get_key(function, *arguments):
    return cache.get_cache_path(function, arguments)


def test_interrupted_run_resumes_in_new_process(run_python, tmp_path):
    (tmp_path / "interrupt_3").touch()
    run_python("try: run()\nexcept KeyboardInterrupt: pass")
    (tmp_path / "interrupt_3").unlink()
    assert run_python("run(); run()").stdout.split() == ["7", "7"]
    assert (tmp_path / "calls.log").read_text() == "1233"


def test_source_edit_invalidates_cache(run_python):
    assert run_python("run(); edit_source()").stdout.split() == ["7"]
    assert run_python("run()").stdout.split() == ["8"]


def test_reloaded_source_bypasses_cache(run_python):
    process = run_python("""
        from importlib import reload
        run()
        edit_source()
        reload(experiment)
        run()
    """)
    assert process.stdout.split() == ["7", "8"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_nothing_is_stored_after_source_edit_in_running_process(
    run_python, cache_directory, n_jobs
):
    assert "restart Python" in run_python(f"edit_source(); run({n_jobs})").stderr
    assert list_entries(cache_directory) == []


def test_worker_with_other_code_fails_check():
    with pytest.warns(UserWarning, match="differs on a worker"):
        assert not cache.check_code_unchanged("another hash")


def test_library_version_changes_code_hash(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    assert code_hash.compute_code_hash() == code_hash.CODE_HASH_AT_IMPORT
    (tmp_path / "numpy-99.0.dist-info").mkdir()
    assert code_hash.compute_code_hash() != code_hash.CODE_HASH_AT_IMPORT


def test_dask_results_are_cached(cache_directory):
    distributed = pytest.importorskip("distributed")
    client = distributed.Client(processes=False, n_workers=1, dashboard_address=None)
    with client, joblib.parallel_config("dask"):
        assert run_tasks(pow, [(2, 3), (3, 2)]) == [8, 9]
    assert cache.load_result(get_key(pow, 3, 2)) == 9


def test_package_models_are_cacheable(cache_directory):
    graph = wgsrc.planted_graph(60)
    for model in (wgsrc.WGSRC(), wgsrc.ExtendedWGSRC()):
        assert get_key(model.fit, graph) is not None


def test_key_depends_on_every_argument(cache_directory):
    graph = wgsrc.planted_graph(60)
    split = wgsrc.stratified_split(graph)
    other_split = wgsrc.stratified_split(graph, seed=1)
    arguments = [
        1,
        1.0,
        True,
        "1",
        [1],
        (1,),
        np.ones(1),
        graph,
        graph.replace(directed=True),
        split,
        other_split,
        partial(wgsrc.stratified_split, seed=1),
        partial(wgsrc.stratified_split, seed=2),
        graph.replace,
        graph.replace(directed=True).replace,
        wgsrc.WGSRC("reduced"),
        wgsrc.WGSRC("reduced").fit(graph, split),
        wgsrc.WGSRC("reduced").fit(graph, other_split),
    ]
    keys = [get_key(id, argument) for argument in arguments]
    assert len(set(keys) - {None}) == len(arguments)
    assert get_key(id, wgsrc.planted_graph(60)) == get_key(id, graph)


def test_user_code_is_never_cached(cache_directory):
    assert get_key(custom_function, 1) is None
    assert get_key(lambda: 1) is None
    assert get_key(id, CustomModel()) is None
    assert get_key(id, partial(custom_function, 1)) is None
    assert get_key(id, make_pipeline(FunctionTransformer(custom_function))) is None
    assert get_key(id, make_pipeline(FunctionTransformer(np.log1p))) is not None


@pytest.mark.parametrize(
    "corrupt",
    [lambda data: b"", lambda data: data[:-3], lambda data: data.replace(b"\x08.", b"\x09.")],
    ids=["empty", "truncated", "modified"],
)
def test_corrupt_entry_is_recomputed(cache_directory, corrupt):
    run_tasks(pow, [(2, 3)])
    [path] = list_entries(cache_directory)
    original = path.read_bytes()
    assert corrupt(original) != original
    path.write_bytes(corrupt(original))
    assert run_tasks(pow, [(2, 3)]) == [8]
    assert path.read_bytes() == original


def test_unwritable_cache_warns_and_returns_result(cache_directory):
    cache_directory.write_text("a file, not a directory")
    with pytest.warns(UserWarning, match="not being cached"):
        assert run_tasks(pow, [(2, 3)]) == [8]

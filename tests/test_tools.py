"""The notebook runner, on toy books."""

import os
import re
import shutil
import subprocess
import sys
import time
from copy import deepcopy
from unittest.mock import patch

import jupytext
import nbformat
import pytest
from toy_book import ROOT, add_chapter

from book.tools import hashes
from book.tools.__main__ import main
from book.tools.chapter import BookError, list_outdated_chapters
from book.tools.execute import execute_chapter


@pytest.fixture
def run_cli(tmp_path):
    """The command line on the toy book. It sets WGSRC_CACHE, which other tests must not see."""
    with patch.dict(os.environ):
        yield lambda *arguments: main(["--root", str(tmp_path), *arguments])


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    return execute_chapter(add_chapter(tmp_path_factory.mktemp("book")))


@pytest.fixture
def chapter(tmp_path, executed):
    """An executed chapter that prints 21."""
    chapter = add_chapter(tmp_path)
    chapter.store(deepcopy(executed))
    return chapter


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def get_stdout(notebook):
    return "".join(o.get("text", "") for c in notebook.cells for o in c.get("outputs", []))


VOLATILE_OUTPUT_CODE = """\
import os, time, warnings
import matplotlib.pyplot as plt
import pandas as pd
from tqdm import tqdm

for step in tqdm(range(2), "steps"):
    print(step, flush=True)
    time.sleep(0.05)
warnings.warn("careful")
open("report.html", "w").close()
display(pd.DataFrame({"a": [1, 2]}).style.highlight_max())
plt.plot([1, 2])"""


def test_second_run_is_byte_identical_and_stderr_is_not_stored(tmp_path, run_cli, capsys):
    chapter = add_chapter(tmp_path, code=VOLATILE_OUTPUT_CODE)
    script = chapter.script.read_bytes()
    run_cli("reproduce")
    first = chapter.notebook.read_bytes()
    run_cli("reproduce")
    assert (chapter.script.read_bytes(), chapter.notebook.read_bytes()) == (script, first)
    assert chapter.is_in_sync() and chapter.is_complete()

    text, table, _, figure = chapter.read_notebook().cells[-1].outputs
    assert text.text == "0\n1\n" and "text/html" in table.data and "image/png" in figure.data
    assert b"papermill" not in first and not list(tmp_path.rglob("report.html"))
    stderr = capsys.readouterr().err
    assert "steps: 100%" in stderr and "careful" in stderr


@pytest.mark.parametrize("attribute", ["script", "notebook"])
def test_sync_propagates_edit_of_either_file(chapter, attribute):
    script = chapter.script.read_text()
    replace_in_file(getattr(chapter, attribute), "Some prose", "Better prose")
    os.utime(getattr(chapter, attribute), (0, 0))  # File times must not matter.
    assert not chapter.is_in_sync()
    chapter.sync()
    assert chapter.script.read_text() == script.replace("Some prose", "Better prose")
    assert (
        chapter.is_in_sync()
        and chapter.is_complete()
        and get_stdout(chapter.read_notebook()) == "21\n"
    )

    replace_in_file(getattr(chapter, attribute), "size * 7", "size * 8")
    chapter.sync()
    assert "size * 8" in chapter.script.read_text()
    assert chapter.is_in_sync() and not chapter.is_complete()


@pytest.mark.parametrize(("choice", "expected_text"), [(1, "One edit"), (2, "Another edit")])
def test_conflicting_edits_raise_with_resolution_commands(chapter, choice, expected_text):
    replace_in_file(chapter.script, "Some prose", "One edit")
    replace_in_file(chapter.notebook, "Some prose", "Another edit")
    with pytest.raises(BookError, match=r"index: .* both were edited") as error:
        chapter.sync()
    assert "One edit" in chapter.script.read_text()
    assert "Another edit" in chapter.notebook.read_text()

    shutil.copy(ROOT / "pyproject.toml", chapter.script.parents[1])
    subprocess.run(str(error.value).splitlines()[choice].split(), check=True)
    chapter.sync()
    assert (
        expected_text in chapter.script.read_text()
        and chapter.is_in_sync()
        and chapter.is_complete()
    )


def test_code_edit_synced_by_jupytext_makes_outputs_stale(chapter, tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    script = chapter.script.read_text()
    replace_in_file(chapter.notebook, "size * 7", "size * 8")
    os.utime(chapter.script, (0, 0))
    subprocess.run([sys.executable, "-m", "jupytext", "--sync", chapter.notebook], check=True)
    assert chapter.script.read_text() == script.replace("size * 7", "size * 8")
    assert chapter.is_in_sync() and not chapter.is_complete()


def test_script_is_never_older_than_notebook(chapter):
    os.utime(chapter.script, (0, 0))
    chapter.sync()
    assert chapter.script.stat().st_mtime >= chapter.notebook.stat().st_mtime


def test_cleared_outputs_are_stale(chapter):
    notebook = chapter.read_notebook()
    notebook.cells[-1].outputs = []
    nbformat.write(notebook, chapter.notebook)
    assert not chapter.is_complete()


@pytest.mark.parametrize("attribute", ["script", "notebook"])
@pytest.mark.parametrize(("old", "current"), [("Some prose", True), ("size * 7", False)])
def test_edit_during_run_is_kept(chapter, executed, attribute, old, current):
    replace_in_file(getattr(chapter, attribute), old, "edited")
    chapter.store(deepcopy(executed))
    assert "edited" in chapter.script.read_text() and chapter.is_in_sync()
    assert chapter.is_complete() is current


@pytest.mark.parametrize("failure", ["1 / 0", "os._exit(1)"])
def test_failure_keeps_stored_notebook_and_other_chapters_run(tmp_path, run_cli, failure):
    failing = add_chapter(tmp_path, "first", f"import os\nif 'FAIL' in os.environ: {failure}")
    run_cli("reproduce")
    before, other = failing.notebook.read_bytes(), add_chapter(tmp_path, "second")
    os.environ["FAIL"] = "1"
    with pytest.raises(SystemExit, match=r"Failed.*: first$"):
        run_cli("reproduce")
    assert failing.notebook.read_bytes() == before and other.is_complete()


def test_killed_run_keeps_stored_notebook(tmp_path, run_cli):
    started = tmp_path / "started"
    code = "import os, time\nif 'FLAG' in os.environ: os.mkdir(os.environ['FLAG']); time.sleep(20)"
    chapter = add_chapter(tmp_path, code=code)
    run_cli("reproduce")
    before = chapter.notebook.read_bytes()
    command = [sys.executable, "-m", "book.tools", "--root", tmp_path, "reproduce"]
    with subprocess.Popen(command, cwd=ROOT, env={**os.environ, "FLAG": str(started)}) as process:
        while process.poll() is None and not started.exists():
            time.sleep(0.05)
        process.kill()
    assert started.exists() and chapter.notebook.read_bytes() == before


def test_run_with_parameters_writes_to_separate_directory(tmp_path, run_cli):
    chapter = add_chapter(tmp_path, code="print(size, names)\nopen('out.txt', 'w').close()")
    run_cli("reproduce")
    before = chapter.notebook.read_bytes()
    run_cli("reproduce", "index", "--params", "size=1e-3", "names=[x,y-z]")
    (result,) = tmp_path.glob("_runs/index/*/index.ipynb")
    assert get_stdout(jupytext.read(result)) == "0.001 ['x', 'y-z']\n"
    assert result.with_name("out.txt").exists() and chapter.notebook.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["index", "--params", "sise=2"], "no parameter sise. It has: size, names"),
        (["index", "--params", "size"], "Write name=value"),
        (["index", "--params", "names=[a,"], "Write name=value"),
        (["--params", "size=2"], "one chapter"),
        (["indx"], "No chapter indx. Choose from: index"),
    ],
)
def test_invalid_command_exits_with_message(tmp_path, run_cli, arguments, message):
    add_chapter(tmp_path)
    with pytest.raises(SystemExit, match=message):
        run_cli("reproduce", *arguments)
    assert not (tmp_path / "_runs").exists()


def test_cache_is_enabled_except_in_timing_chapter(tmp_path, run_cli):
    code = "import os\nprint(os.environ.get('WGSRC_CACHE'))"
    cached, timed = (add_chapter(tmp_path, n, code) for n in ("method", "computational_profile"))
    run_cli("reproduce")
    assert get_stdout(cached.read_notebook()) == f"{tmp_path / '.cache' / 'results'}\n"
    assert get_stdout(timed.read_notebook()) == "None\n"


def test_failing_chapter_stops_build_and_keeps_outputs(chapter, run_cli):
    replace_in_file(chapter.script, "size * 7", "absent_data")
    with pytest.raises(SystemExit, match="index failed"):
        run_cli("build")
    assert get_stdout(chapter.read_notebook()) == "21\n"


def test_missing_pytorch_error_names_install_command(tmp_path, monkeypatch):
    chapter = add_chapter(tmp_path, needs_torch=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(BookError, match=r"needs PyTorch.*make reproduce CHAPTER=index"):
        execute_chapter(chapter)


MODULE = '''\
"""A module."""
def double(x):
    """Twice x."""
    return 2 * x  # A comment.
'''


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("A comment", "Another comment", False),
        ("Twice x", "Two times x", False),
        ('"""A module."""', "", False),
        ("2 * x", "(\n2*x\n)", False),
        ("2 * x", "3 * x", True),
        ("2 * x", "2.0 * x", True),
        ("2 * x", "2 + x", True),
        ("(x)", "(x=0)", True),
    ],
)
def test_package_hash_ignores_comments_docstrings_and_layout(tmp_path, old, new, changes):
    module = tmp_path / "module.py"
    module.write_text(MODULE)
    before = hashes.hash_package(tmp_path)
    replace_in_file(module, old, new)
    assert (hashes.hash_package(tmp_path) != before) is changes


def test_package_hash_covers_data_files_but_not_line_endings_or_bytecode(tmp_path):
    (tmp_path / "guide.csv").write_bytes(b"a\n1\n")
    before = hashes.hash_package(tmp_path)
    (tmp_path / "guide.csv").write_bytes(b"a\r\n1\r\n")
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__" / "module.pyc").touch()
    assert hashes.hash_package(tmp_path) == before
    (tmp_path / "guide.csv").write_bytes(b"a\n2\n")
    assert hashes.hash_package(tmp_path) != before


def test_package_edit_during_run_leaves_outputs_outdated(tmp_path, run_cli):
    module = tmp_path / "wgsrc" / "module.py"
    module.parent.mkdir()
    chapter = add_chapter(tmp_path, code=f"open({str(module)!r}, 'w').write('x = 1')")
    run_cli("reproduce")
    assert list_outdated_chapters(tmp_path) == [chapter] and chapter.is_complete()
    run_cli("reproduce")
    assert list_outdated_chapters(tmp_path) == []


def test_chapter_that_writes_into_package_runs_first(tmp_path, run_cli, capsys):
    """The chapters also import the package beside them, and not the one that is installed."""
    package = tmp_path / "wgsrc"
    package.mkdir()
    (package / "__init__.py").write_text(f"TABLE = {str(package / 'guide.csv')!r}")
    (package / "guide.csv").write_text("old")
    table = "import pathlib, wgsrc\ntable = pathlib.Path(wgsrc.TABLE)\n"
    reader = add_chapter(tmp_path, "a_reader", table + "print(table.read_text())")
    add_chapter(tmp_path, "writer", table + "table.write_text('new')", writes=["guide.csv"])
    run_cli("reproduce")
    assert get_stdout(reader.read_notebook()) == "new\n"
    assert list_outdated_chapters(tmp_path) == []
    assert re.search(r"Minutes\n +\d\.\d  writer\n +\d\.\d  a_reader", capsys.readouterr().out)

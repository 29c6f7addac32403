"""Settings shared by the tests and the docstring examples."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# Draw off screen, and never reuse a result.
os.environ["MPLBACKEND"] = "agg"
os.environ.pop("WGSRC_CACHE", None)

NEEDS_STUDIES = re.compile(r"No module named '(torch|numba)|from wgsrc's 'studies' extra")
NEEDS_PYG = re.compile(r"No module named 'torch_geometric|PyTorch Geometric cannot build a layer")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return apply_skip_policy((yield), collector)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return apply_skip_policy((yield), item)


def apply_skip_policy(report, node):
    """Skip a test that lacks an optional library, and enforce `--fail-on-skip`."""
    if report.passed:
        return report
    message = str(report.longrepr)
    if sys.version_info >= (3, 15) and NEEDS_PYG.search(message):
        report.outcome = "skipped"
        report.longrepr = (str(node.path), 0, "needs PyTorch Geometric, and so Python 3.14")
    elif node.config.getoption("fail_on_skip"):
        if report.skipped:
            report.outcome = "failed"
            report.longrepr = f"Skipped under --fail-on-skip: {message}"
    elif find_spec("torch") is None and NEEDS_STUDIES.search(message):
        report.outcome = "skipped"
        report.longrepr = (str(node.path), 0, "needs the 'studies' extra")
    return report


def pytest_addoption(parser):
    parser.addoption("--chapter", help="test one chapter, and build its page alone")
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail a skipped test, unless it needs PyTorch Geometric and this Python cannot run it",
    )


def pytest_collection_modifyitems(config, items):
    chapter = config.getoption("chapter")
    if chapter:
        endings = (f"[{chapter}]", f"[notebooks/{chapter}]")
        items[:] = [item for item in items if item.name.endswith(endings)]


@pytest.fixture(autouse=True)
def isolate_doctest(request):
    """Run a docstring example as pasted: in an empty directory, without its module's globals."""
    if isinstance(request.node, pytest.DoctestItem):
        request.node.dtest.globs = {"__name__": "__main__"}
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(scope="session")
def hide_packages(tmp_path_factory):
    """Make packages look uninstalled to new processes. Returns the directory that shadows them."""

    def shadow_packages(monkeypatch, names):
        stubs = tmp_path_factory.mktemp("stubs")
        for name in names:
            error = f"ModuleNotFoundError(\"No module named '{name}'\", name='{name}')"
            (stubs / f"{name}.py").write_text(f"raise {error}")
        monkeypatch.setenv("PYTHONPATH", str(stubs), prepend=os.pathsep)
        return stubs

    return shadow_packages


@pytest.fixture(scope="session")
def site(request, tmp_path_factory, hide_packages):
    """The book, built from its stored outputs and without PyTorch."""
    from book.tools.site import build_site  # The package's own tests need no Jupyter.

    with pytest.MonkeyPatch.context() as monkeypatch:
        hide_packages(monkeypatch, ["torch", "torch_geometric", "numba"])
        output = tmp_path_factory.mktemp("site")
        return build_site(Path(__file__).parent, output, only=request.config.getoption("chapter"))

"""The wheel works alone, and pyproject.toml, the pins, conda and the Makefile agree."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from itertools import product
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from test_imports import MODULES, TRAINING_LIBRARIES, iterate_imported_names

import wgsrc
from wgsrc.studies.baselines import GNN

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
DECLARED = [
    Requirement(line)
    for group in [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for line in group
]
PYTHON_VERSIONS = [line.split()[-1] for line in PROJECT["classifiers"] if "Python :: 3." in line]
SYSTEMS = [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "AMD64")]
CONDA_NAMES = {
    "build": "python-build",
    "dask": "dask-core",
    "matplotlib": "matplotlib-base",
    "seaborn": "seaborn-base",
    "torch": "pytorch-cpu",
    "torch-geometric": "pytorch_geometric",
}

DIAGNOSIS = """
import wgsrc
report = wgsrc.diagnose(wgsrc.planted_graph(150), n_draws=2, n_jobs=1)
report.save("report.html")
print(wgsrc.__file__, report.similar.index[0], sep="\\n")
"""


def list_files(directory):
    files = [path for path in directory.rglob("*") if path.is_file()]
    return {path.relative_to(directory) for path in files if "__pycache__" not in path.parts}


def test_wheel_is_complete_and_diagnoses_without_extras(tmp_path, monkeypatch, hide_packages):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "wgsrc", source / "wgsrc", ignore=shutil.ignore_patterns(".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    [wheel] = source.glob("dist/*.whl")
    installed = tmp_path / "installed"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    assert list_files(installed / "wgsrc") == list_files(source / "wgsrc")

    monkeypatch.setenv("PYTHONPATH", str(installed))
    hide_packages(monkeypatch, [*TRAINING_LIBRARIES, "IPython", "dask", "distributed", "openpyxl"])
    printed = subprocess.check_output([sys.executable, "-c", DIAGNOSIS], cwd=tmp_path, text=True)
    imported, nearest = printed.splitlines()
    assert Path(imported).is_relative_to(installed)
    assert nearest in wgsrc.KNOWN_GRAPHS


def test_every_imported_library_is_declared():
    libraries = set()
    for module, path in MODULES.items():
        libraries |= {
            name.split(".")[0] for name in iterate_imported_names(path.read_bytes(), module)
        }
    libraries -= {"wgsrc", *sys.stdlib_module_names, *TRAINING_LIBRARIES}
    declared = {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}
    distributions = packages_distributions()
    for library in libraries:
        assert declared & set(map(canonicalize_name, distributions[library])), library


def select_requirements(requirements, python, system, machine):
    environment = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": system,
        "platform_machine": machine,
    }
    return {
        canonicalize_name(requirement.name): requirement.specifier
        for requirement in requirements
        if requirement.marker is None or requirement.marker.evaluate(environment)
    }


@pytest.mark.parametrize(("python", "platform"), list(product(PYTHON_VERSIONS, SYSTEMS)))
def test_pins_satisfy_pyproject(python, platform):
    lines = (ROOT / "book" / "requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pinned = select_requirements(pins, python, *platform)
    for name, specifier in select_requirements(DECLARED, python, *platform).items():
        [pin] = pinned[name]
        assert pin.version in specifier, f"{name}: run make pins"


def test_intel_mac_does_not_require_pytorch():
    assert "torch" not in select_requirements(DECLARED, "3.14", "darwin", "x86_64")


def test_default_python_is_latest_that_installs_pyg():
    versions_with_pyg = [
        python
        for python in PYTHON_VERSIONS
        if "torch-geometric" in select_requirements(DECLARED, python, "linux", "x86_64")
    ]
    assert (ROOT / ".python-version").read_text().strip() == versions_with_pyg[-1]


def test_gnn_on_python_3_15_raises_with_remedy(monkeypatch):
    graph = wgsrc.planted_graph(150)
    split = wgsrc.stratified_split(graph)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 15, 0))
        with pytest.raises(ImportError, match=r"on Python 3\.15.*with Python 3\.14"):
            GNN("gcn").fit(graph, split)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_explains_missing_interpreter(tmp_path):
    command = ["make", "book", f"VENV={tmp_path / 'venv'}", "PYTHON=python0.0"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode
    assert "uv python install 3.14" in process.stderr


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("command", "trains_networks"),
    [("book", False), ("preview", False), ("lint", False), ("test", True), ("reproduce", True)],
)
def test_only_commands_that_train_networks_install_pytorch(command, trains_networks):
    dry_run = ["make", "--dry-run", command, "VENV=absent"]
    steps = subprocess.check_output(dry_run, cwd=ROOT, text=True, env={"PATH": os.environ["PATH"]})
    assert ("torch" in steps or "studies" in steps) == trains_networks


def test_conda_environment_covers_pyproject():
    *conda, through_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    listed = {Requirement(line).name for line in conda + through_pip["pip"] if " " not in line}
    assert {
        CONDA_NAMES.get(requirement.name, requirement.name) for requirement in DECLARED
    } - listed == set()


def test_citation_version_matches_pyproject():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]

"""The real chapters: their stored notebooks, and a small run of each download."""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

import wgsrc
from book.tools.chapter import DEFAULT_SETTINGS, get_glued_value, has_tag, list_chapters
from book.tools.claims import read_claims
from book.tools.distributions import get_file_names
from book.tools.execute import get_parameter_names, run_notebook

ROOT = Path(__file__).parents[1]
MACHINE_PATH = re.compile(r"(?<![\w+/])/(home|Users|root|tmp|var/folders)/|site-packages")
MYST_MARKUP = re.compile(r"\{[\w:-]+\}`|^ *(```+\{|:::|\(\S+\)=$)", re.MULTILINE)
NON_RUNTIME_PACKAGES = ["book", "myst_nb", "sphinx", "jupytext", "papermill", "dask", "distributed"]
STUDIES_EXTRA = ["torch", "torch_geometric", "numba"]


@pytest.fixture(params=list_chapters(ROOT), ids=lambda chapter: chapter.name)
def chapter(request):
    return request.param


def list_outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_toc_lists_exactly_the_chapters():
    listed_names = re.findall(r"notebooks/(\w+)", (ROOT / "_toc.yml").read_text())
    assert sorted(listed_names) == sorted(chapter.name for chapter in list_chapters(ROOT))


def test_script_and_notebook_are_in_sync(chapter):
    assert chapter.is_in_sync(), "run: make sync"


def test_chapter_follows_conventions(chapter):
    source = chapter.read_script()
    assert {"needs_data", "small"} <= set(source.metadata.wgsrc) <= set(DEFAULT_SETTINGS)
    assert sum(has_tag(cell, "parameters") for cell in source.cells) == 1
    assert set(chapter.settings["small"] or {}) <= set(get_parameter_names(source))
    assert not [c.source for c in source.cells if c.cell_type == "code" and "sys.path" in c.source]


def test_stored_run_is_complete_and_asserted_its_conclusions(chapter):
    assert chapter.is_complete(), f"run: make reproduce CHAPTER={chapter.name}"
    assert "error" not in {output.output_type for output in list_outputs(chapter.read_notebook())}
    assert get_glued_value(chapter.read_notebook(), f"{chapter.name}-checked") is True


def test_stored_outputs_have_no_path_warning_or_timing(chapter):
    stored = chapter.read_notebook()
    assert not [cell.id for cell in stored.cells if {"papermill", "execution"} & set(cell.metadata)]
    for output in list_outputs(stored):
        assert output.get("name") != "stderr"
        texts = [text for kind, text in output.get("data", {}).items() if "text/" in kind]
        for text in [*texts, output.get("text", "")]:
            assert f"{ROOT}/" not in text
            assert not MACHINE_PATH.search(text), text[:500]


def test_every_figure_has_caption_and_alt_text(chapter):
    for cell in chapter.read_notebook().cells:
        kinds = [kind for output in cell.get("outputs", []) for kind in output.get("data", {})]
        is_hidden = has_tag(cell, "remove-cell") or has_tag(cell, "remove-output")
        if any(kind.startswith("image/") for kind in kinds) and not is_hidden:
            options = cell.metadata.get("mystnb", {})
            assert options.get("figure", {}).get("caption"), cell.source
            assert options.get("image", {}).get("alt"), cell.source


def test_every_table_has_caption(chapter):
    for cell in chapter.read_notebook().cells:
        for output in cell.get("outputs", []):
            html = output.get("data", {}).get("text/html", "")
            assert 'class="dataframe"' not in html[:1000], f"use plots.table in: {cell.source}"


def test_every_claim_links_to_label_in_its_chapter(chapter):
    stored = chapter.read_notebook()
    prose = "\n".join(cell.source for cell in stored.cells if cell.cell_type == "markdown")
    labels = re.findall(r"^\((\S+)\)=", prose, re.M) + re.findall(r"^:name: (\S+)", prose, re.M)
    labels += [c.metadata.get("mystnb", {}).get("figure", {}).get("name") for c in stored.cells]
    assert {claim.evidence for claim in read_claims(chapter)} <= set(labels)


@pytest.fixture
def download(chapter, site):
    return nbformat.read(site / "_sources" / "notebooks" / chapter.notebook.name, as_version=4)


def test_download_has_no_myst_markup_or_relative_link(download):
    nbformat.validate(download)
    assert "pip install" in download.cells[0].source
    assert all(name in download.cells[0].source for name in get_file_names().values())
    for cell in download.cells:
        if cell.cell_type == "markdown":
            assert not MYST_MARKUP.search(cell.source), cell.source
            targets = re.findall(r"\]\((\S+)", cell.source)
            assert all(target.startswith(("http", "data:")) for target in targets), targets


def test_download_runs_with_only_the_package(
    chapter, download, hide_packages, tmp_path, monkeypatch, request
):
    """With the `small` parameters, if any. The chapter's hidden cells follow, and must run too."""
    if chapter.settings["small"] is None:
        request.getfixturevalue("real_data")
    else:
        monkeypatch.setenv("WGSRC_DATA", str(tmp_path))
    for name in ("WGSRC_CACHE", "WGSRC_PUBLISHED", "WGSRC_SAMPLES"):
        monkeypatch.delenv(name, raising=False)
    # Busy-waiting threads slow small jobs when other tests share the cores.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, "1")
    hidden_packages = NON_RUNTIME_PACKAGES + (
        [] if chapter.settings["needs_torch"] else STUDIES_EXTRA
    )
    stubs = hide_packages(monkeypatch, hidden_packages)
    download.cells.append(new_code_cell(f"import sys; sys.path.remove({str(stubs)!r})"))
    for cell in chapter.read_script().cells:
        if cell.cell_type == "code" and has_tag(cell, "remove-cell"):
            download.cells.append(new_code_cell(cell.source))

    assert list_outputs(run_notebook(download, chapter.name, chapter.settings["small"], None))
    assert not list(tmp_path.iterdir()), "a small run must download nothing"


def test_diagnose_chapter_on_user_files_shows_no_example_output(tmp_path):
    graph = wgsrc.planted_graph(150, n_features=2)
    paths = {name: str(tmp_path / f"{name}.csv") for name in ("edges", "nodes")}
    pd.DataFrame(graph.edges, columns=["from", "to"]).to_csv(paths["edges"], index=False)
    nodes = pd.DataFrame(graph.features, columns=["x", "y"]).assign(kind=graph.labels)
    nodes.to_csv(paths["nodes"], index_label="id")
    [chapter] = list_chapters(ROOT, "diagnose")
    parameters = {**paths, "label": "kind", "n_draws": 1}
    outputs = list_outputs(run_notebook(chapter.read_script(), chapter.name, parameters, None))
    text = "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)
    assert re.findall(r"Does the graph help\? (\w+)", text) == ["yes"]
    assert not re.search("churn|customer|phone|c0000", text)

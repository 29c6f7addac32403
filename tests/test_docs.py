"""The README, the API pages and the served package. conftest.py runs the docstring examples."""

import inspect
import re
import tarfile
import zipfile
from pathlib import Path

import pytest

import wgsrc
from book.tools.chapter import get_glued_value, list_chapters
from book.tools.downloads import parse_article
from wgsrc import plots, projection

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
PUBLIC = {
    f"{module.__name__}.{name}": (module, name)
    for module in (wgsrc, plots, projection)
    for name in module.__all__
    if name not in ("plots", "datasets")
}
CALLABLES = [path for path, (_, name) in PUBLIC.items() if not name.isupper()]
# A figure names the value that a chapter glued: 81.00<!--pv-mean--> or 500<!--at most speed-up-->.
MARKED_FIGURE = re.compile(r"([-+−]?\d[\d,]*(?:\.\d+)?)<!--(at most |at least |)([\w-]+)-->")


def extract_python_blocks(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def matches_value(figure, bound, value):
    """Whether a written figure is the value at the decimals shown, or keeps its bound."""
    number = float(figure.replace(",", "").replace("−", "-"))
    _, _, decimals = figure.partition(".")
    if bound == "at most ":
        return number <= value
    if bound == "at least ":
        return number >= value
    return number == round(value, len(decimals))


def test_readme_example_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(extract_python_blocks(README)[0], {})
    assert "Does the graph help? yes" in capsys.readouterr().out


def test_api_page_example_scores_two_classes(capsys):
    [example] = extract_python_blocks((ROOT / "book/api/models.md").read_text("utf-8"))
    exec(example, {})
    assert 0.7 < float(capsys.readouterr().out) <= 1


def test_readme_figures_match_glued_values():
    notebooks = [chapter.read_notebook() for chapter in list_chapters(ROOT)]
    marked_figures = MARKED_FIGURE.findall(README)
    assert marked_figures and len(marked_figures) == README.count("<!--"), (
        "a marker must follow its number"
    )
    for figure, bound, key in marked_figures:
        values = {get_glued_value(notebook, key) for notebook in notebooks} - {None}
        assert len(values) == 1, f"one chapter must glue {key}"
        assert matches_value(figure, bound, float(*values)), (
            f"{key} is {values}, not {bound}{figure}"
        )


def test_every_decimal_in_readme_findings_is_marked():
    [findings] = re.findall(r"^## Findings$(.*?)(?=^## |\Z)", README, re.MULTILINE | re.DOTALL)
    assert not re.findall(r"\d+\.\d+", MARKED_FIGURE.sub("", findings))


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("81.00<!--key-->%", 81.004, True),
        ("81.00<!--key-->%", 81.04, False),
        ("−1,200<!--key-->", -1200.4, True),
        ("over 500<!--at most key-->", 540, True),
        ("over 500<!--at most key-->", 499, False),
        ("under 8<!--at least key-->", 8.1, False),
    ],
)
def test_marked_figure_is_compared_at_written_precision(text, value, expected):
    [(figure, bound, _)] = MARKED_FIGURE.findall(text)
    assert matches_value(figure, bound, value) is expected


@pytest.mark.parametrize("name", CALLABLES)
def test_public_callable_has_example(name):
    value = getattr(*PUBLIC[name])
    assert ">>>" in inspect.getdoc(value)


@pytest.fixture(scope="module")
def api_pages(site):
    return [parse_article(path) for path in site.glob("book/api/*.html")]


def test_every_public_name_is_on_an_api_page(api_pages):
    ids = {entry["id"] for page in api_pages for entry in page.select("dt[id]")}
    assert set(PUBLIC) - ids == set()


def test_property_summary_with_colon_is_not_parsed_as_type(api_pages):
    properties = [entry for page in api_pages for entry in page.select("dl.property")]
    assert properties and not [
        entry.dt["id"] for entry in properties if entry.select(".field-list")
    ]
    assert not [entry.dt["id"] for entry in properties if entry.dd.get_text().startswith(":")]


def test_site_serves_wheel_and_source_archive_linked_from_front_page(site):
    links = parse_article(site / "notebooks" / "index.html").select("a[href*='/dist/']")
    wheel_path, sdist_path = (site / "notebooks" / link["href"] for link in links)
    with zipfile.ZipFile(wheel_path) as wheel:
        assert {"wgsrc/api.py", "wgsrc/report/page.html"} <= set(wheel.namelist())
    with tarfile.open(sdist_path) as sdist:
        root_name = sdist_path.name.removesuffix(".tar.gz")
        for name in (
            "Makefile",
            ".python-version",
            "_toc.yml",
            "book/requirements.txt",
            "conftest.py",
            "notebooks/index.ipynb",
        ):
            assert sdist.extractfile(f"{root_name}/{name}").read() == (ROOT / name).read_bytes()

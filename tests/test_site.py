"""The site builder on a toy book: what it executes, its notices, its scorecard, its downloads."""

import io
import json
import os
from contextlib import redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

import nbformat
import pytest
from bs4 import BeautifulSoup
from toy_book import add_chapter, add_site

from book.tools.__main__ import main
from book.tools.chapter import list_chapters
from book.tools.claims import Claim
from book.tools.distributions import get_file_names

NOTICE = "These outputs predate the code"
PRINT_WORD = "import os\nprint(os.environ['WORD'] * 2)"
PROSE = r"""It scores {glue:text}`old.ipynb::score:.1f`% after one {term}`hop` {cite:p}`toy`.
See [the other chapter](new-top). It costs \$3, and $x_1 < y_1$.

$$
a^\top b \tag{4}
$$

:::{note}
An aside.
:::"""


def make_glue_code(name, *claims):
    """Code that prints, then a hidden cell that glues a score and these claims."""
    rows = [{"claim": "|r| [a]", "evidence": f"{name}-top", **claim} for claim in claims]
    return (
        f'{PRINT_WORD}\n\n# %% tags=["remove-cell"]\nfrom myst_nb import glue\n'
        f"glue('score', 81.04, display=False)\n"
        f"glue('{name}-claims', {json.dumps(rows)!r}, display=False)"
    )


def run_cli(root, *arguments, **environment):
    with patch.dict(os.environ, environment), redirect_stdout(io.StringIO()) as stdout:
        main(["--root", str(root), *arguments])
    return stdout.getvalue()


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """A built book. The package changed after `old` and `index` ran, and before the others."""
    root = tmp_path_factory.mktemp("book")
    add_site(root, "old", "new", "h005")
    numbers = {"published": 81, "unit": "% accuracy", "exact": 0.005, "noise": 0.5}
    own = {"published": None, "ours": "No", "holds": False, "rule": "Yes"}
    old_claims = [{**numbers, "ours": 81}, {**numbers, "ours": 85}, own]
    add_chapter(root, "index", PRINT_WORD, prose=PROSE)
    add_chapter(root, "old", make_glue_code("old", *old_claims), needs_data=True)
    run_cli(root, "reproduce", WORD="stored")
    (root / "wgsrc" / "added.py").write_text("x = 1")
    add_chapter(root, "new", PRINT_WORD, needs_torch=True)
    with patch("book.tools.execute.find_spec"):
        run_cli(root, "reproduce", "new", WORD="stored")
    stored_bytes = {chapter: chapter.notebook.read_bytes() for chapter in list_chapters(root)}
    add_chapter(root, "h005", make_glue_code("h005", {**numbers, "ours": 81.25}), needs_data=True)
    stdout = run_cli(root, "build", WORD="fresh", BOOK_URL="https://example.org/book")
    return SimpleNamespace(root=root, stored_bytes=stored_bytes, stdout=stdout)


def parse_page(book, name):
    html = (book.root / "_build" / "html" / f"{name}.html").read_bytes()
    return BeautifulSoup(html, "html.parser").select_one("article")


def read_download(book, name):
    return nbformat.read(book.root / f"_build/html/_sources/notebooks/{name}.ipynb", as_version=4)


def test_build_executes_required_chapters_and_keeps_complete_notebooks(book):
    for name, word in {"index": "fresh", "h005": "fresh", "old": "stored", "new": "stored"}.items():
        assert word * 2 in parse_page(book, f"notebooks/{name}").text
    for chapter, content in book.stored_bytes.items():
        assert chapter.notebook.read_bytes() == content


def test_outdated_notice_appears_on_every_dependent_page(book):
    assert "old: its outputs predate the package's code" in book.stdout
    assert "new: using the stored outputs" in book.stdout
    for name in ("notebooks/old", "notebooks/index", "book/scorecard"):
        assert NOTICE in parse_page(book, name).text
        assert 'make reproduce CHAPTER="old"' in parse_page(book, name).text
    for name in ("notebooks/new", "notebooks/h005"):
        assert NOTICE not in parse_page(book, name).text


def test_scorecard_lists_failures_first_then_counts_and_claims_by_source(book):
    failures, counts, paper, h005, own = parse_page(book, "book/scorecard").select("tbody")
    assert [[cell.text for cell in row.select("td")] for row in counts.select("tr")] == [
        ["The WG-SRC paper", "1", "0", "0", "1"],
        ["The H005 study", "0", "0", "1", "0"],
    ]
    assert [cell.text for cell in failures.select("td")[:2]] == [
        "The WG-SRC paper: |r| [a]",
        "does not hold",
    ]
    assert [verdict.text for verdict in paper.select(".verdict")] == ["exact"]
    assert [cell.text for cell in h005.select("td")] == [
        "|r| [a]",
        "within noise",
        "81% accuracy",
        "81.25% accuracy",
        "Exact: ±0.005 points. Within noise: ±0.5 points",
    ]
    assert h005.a["href"] == "../notebooks/h005.html#h005-top"
    assert [cell.text for cell in own.select("td")] == ["|r| [a]", "does not hold", "No", "Yes"]


def test_download_resolves_numbers_links_terms_and_references(book):
    cells = read_download(book, "index").cells
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "It scores 81.0% after one [hop](https://example.org/book/book/glossary.html" in text
    assert "[the other chapter](https://example.org/book/notebooks/new.html#new-top)" in text
    assert r"It costs \$3, and $x_1 < y_1$." in text
    assert "$$\na^\\top b \\tag{4}\n$$" in text
    assert "> An aside." in text
    assert "**hop.** One step along an edge." in text and "unused" not in text
    assert "- Toy Project. A made-up source. 2000." in text


def test_download_has_install_instructions_and_no_hidden_cell(book):
    first, _, parameters, code = read_download(book, "old").cells
    urls = {
        kind: f"https://example.org/book/dist/{name}" for kind, name in get_file_names().items()
    }
    assert f"pip install {urls['wheel']}\n" in first.source and "downloads its data" in first.source
    assert all(f"]({url})" in first.source for url in urls.values())
    assert parameters.metadata.tags == ["parameters"]
    assert code.source == PRINT_WORD and code.outputs[0].text == "storedstored\n"
    install_cell = read_download(book, "new").cells[0].source
    assert f'pip install "wgsrc[studies] @ {urls["wheel"]}"' in install_cell
    assert 'pip install "torch<2.16,>=2.10" --index-url' in install_cell


def test_warning_fails_build_but_not_preview(tmp_path, capfd):
    add_site(tmp_path)
    add_chapter(tmp_path, prose="See [this](nowhere).")
    with pytest.raises(SystemExit, match="did not build cleanly"):
        run_cli(tmp_path, "build")
    assert "nowhere" in capfd.readouterr().err
    run_cli(tmp_path, "preview", "index")
    assert (tmp_path / "_build/preview/index/html/notebooks/index.html").exists()


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ([1.005, 2], "exact"),
        ([1, 2.4], "within noise"),
        ([1, 2.6], "does not hold"),
        ([1, float("nan")], "does not hold"),
    ],
)
def test_largest_difference_determines_verdict(ours, verdict):
    assert Claim("", "", [1, 2], ours, "points", exact=0.005, noise=0.5).verdict == verdict


def test_long_value_list_is_summarised_with_unit():
    claim = Claim("", "", [70, 80, 85, 90], [70, 80.25, 85, 90], "% accuracy", noise=1)
    assert claim.our_text == "4 values, from 70 to 90% accuracy; largest difference 0.25 points"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ours": 1, "exact": 0}, "needs a unit"),
        ({"ours": "Yes", "holds": True}, "needs the rule"),
        ({"ours": 1, "unit": "points"}, "needs `exact`"),
        ({"ours": [1, 1], "unit": "points", "exact": 0}, "one value of ours for each"),
    ],
)
def test_incomplete_claim_raises(fields, message):
    with pytest.raises(ValueError, match=message):
        Claim("A claim", "label", published=1, **fields)

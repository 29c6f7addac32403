"""The saved report in Chromium: the node search, the phone layout and printing."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import wgsrc

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
PHONE = {"width": 390, "height": 844}
MARKUP_IDS = ["</script><b>one</b>", "<img src=x onerror=\"document.title='run'\">", "<!--&amp;"]


@pytest.fixture(scope="module")
def report():
    planted = wgsrc.planted_graph(200, 2, 3, feature_signal=0.5, homophily=0.7)
    ids = np.array([*MARKUP_IDS, *(f"n{row}" for row in range(3, 200))])
    labels = pd.Series(np.array(["<i>no", "yes"])[planted.labels], ids)
    labels.iloc[[0, *range(190, 200)]] = None
    table = pd.DataFrame(planted.features, ids, ["<u>age", "w" * 200, "height"])
    return wgsrc.diagnose(wgsrc.Graph(table, ids[planted.edges], labels), n_draws=1)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium or Google Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """An offline phone. Any request or script error fails the test."""
    problems = []
    with browser.new_context(viewport=PHONE, is_mobile=True, offline=True) as context:
        tab = context.new_page()
        tab.on("request", lambda request: problems.append(request.url))
        tab.on("pageerror", lambda error: problems.append(error))
        yield tab
    assert not problems


def test_search_shows_the_prediction_and_reasons_on_a_phone(page, report):
    page.set_content(report.to_html())
    expect(page.locator(".holdings")).to_contain_text("holds all 200 nodes")
    for node_id, table in [("n19", report.out_of_fold_predictions), ("n195", report.predictions)]:
        page.get_by_label("Node id").fill(f" {node_id.upper()} ")
        result = page.locator(".results .node").first
        prediction = table.loc[node_id, "prediction"]
        probability = round(table.loc[node_id, f"probability_{prediction}"], 3)
        expect(result).to_contain_text(f"Node {node_id} is predicted to be {prediction}")
        expect(result).to_contain_text(f"probability {probability:g}")
        expect(result.locator("li").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Node id").fill("absent")
    expect(page.locator(".results")).to_have_text("This page holds no such node.")


@pytest.mark.parametrize("node_id", MARKUP_IDS)
def test_search_shows_markup_in_ids_as_text(page, report, node_id):
    page.set_content(report.to_html())
    page.get_by_label("Node id").fill(node_id)
    expect(page.locator(".results .name").first).to_have_text(node_id)
    expect(page.locator(".results :is(b, img, i, u)")).to_have_count(0)
    assert page.title().startswith("Diagnosis")


def test_reports_embedded_in_one_page_search_independently(page, report):
    page.set_content(2 * report._repr_html_())
    page.get_by_label("Node id").last.fill("n199")
    expect(page.locator(".results").last).to_contain_text("n199")
    expect(page.locator(".results").first).to_be_empty()


def test_report_in_a_dark_theme_prints_black(page, report):
    theme = "<style>body, h4, td, code { background: #111; color: #ccc }</style>"
    page.set_content(theme + report._repr_html_())
    get_colours = "all => [...new Set(all.map(element => getComputedStyle(element).color))]"
    elements = page.locator(".wgsrc-report :is(p, h4, td, code, text)")
    assert elements.evaluate_all(get_colours) == ["rgb(204, 204, 204)"]
    page.emulate_media(media="print")
    assert elements.evaluate_all(get_colours) == ["rgb(0, 0, 0)"]

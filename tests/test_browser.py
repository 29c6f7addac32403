"""The site, built from the stored outputs, and opened in Chromium."""

import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote, unquote, urlsplit

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright
from sphinx_external_toc.parsing import parse_toc_yaml

from wgsrc import plots

ROOT = Path(__file__).parents[1]
PAGES = list(parse_toc_yaml(ROOT / "_toc.yml"))
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 800}
# In pixels: 6.5 inches in the book's style. On a phone, a wider figure's text is illegible.
MAX_FIGURE_WIDTH = 860
MIN_EQUATION_FONT_SIZE = 10  # pixels
# Ends the sidebars' transitions, then waits the few frames in which book.js refits the page.
FINISH_ANIMATIONS = """async () => {
    await new Promise(requestAnimationFrame);
    document.getAnimations().forEach(animation => animation.finish());
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
}"""
# Elements that overflow the article, or clip or scroll their content. A sortable table may scroll.
FIND_OVERFLOWS = """article => [...article.querySelectorAll("*")].filter(element => {
    const box = element.getBoundingClientRect();
    const edges = article.getBoundingClientRect();
    const isHidden = element.closest("mjx-assistive-mml, .headerlink, button, .visually-hidden");
    if (element.closest(".sortable-viewport")) return false;
    if (isHidden || !element.checkVisibility() || element.closest("mjx-stretchy-h, mjx-stretchy-v"))
        return false;
    const overflows = box.width > 0 && (box.left < edges.left - 1 || box.right > edges.right + 1);
    const clips = getComputedStyle(element).overflow !== "visible";
    const excess = Math.max(
        element.scrollWidth - element.clientWidth, element.scrollHeight - element.clientHeight
    );
    return overflows || (clips && excess > 1);
}).map(element => `${element.tagName}: ${element.textContent.trim().slice(0, 60)}`)"""
expect.set_options(timeout=30_000)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site_url(site):
    """Served below the server's root, as on GitHub Pages."""
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/html/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium or Google Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(browser, site_url):
    """A tab. An external request (never sent), a missing file or a script error fails the test."""
    errors = []

    def abort_request(route):
        errors.append(f"external request: {route.request.url}")
        route.abort()

    def check_response(response):
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            errors.append(f"missing: {response.url}")

    with browser.new_context(base_url=site_url) as context:
        context.route(lambda url: not url.startswith(site_url), abort_request)
        tab = context.new_page()
        tab.on("response", check_response)
        tab.on("pageerror", lambda error: errors.append(f"script error: {error}"))
        yield tab
    assert not errors


def test_internal_links_resolve(site):
    paths = [site / f"{name}.html" for name in PAGES]
    soups = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}
    ids = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in soups.items()}
    broken_links = []
    for path, soup in soups.items():
        for link in (urlsplit(tag["href"]) for tag in soup.select("a[href]")):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            has_fragment = not link.fragment or unquote(link.fragment) in ids.get(target, ())
            if not link.scheme and not (target.exists() and has_fragment):
                broken_links.append(f"{path.name}: {link.geturl()}")
    assert not broken_links


@pytest.mark.parametrize("name", PAGES)
def test_page_does_not_overflow_on_a_phone_or_desktop(page, name):
    page.set_viewport_size(PHONE)
    page.goto(f"{name}.html")
    expect(page.locator("html[data-fitted]")).to_be_attached()
    article = page.locator("article.bd-article")
    expect(article.locator("h1").first).to_be_visible()

    expect(article.locator(".math:not(:has(mjx-container))")).to_have_count(0)
    # MathJax shows an unknown command in red, and any other mistake as an error.
    expect(page.locator("mjx-merror, mjx-mtext[style*='color: red']")).to_have_count(0)
    font_sizes = "all => all.map(element => parseFloat(getComputedStyle(element).fontSize))"
    for size in article.locator("div.math mjx-container").evaluate_all(font_sizes):
        assert size >= MIN_EQUATION_FONT_SIZE, "break the widest equation into lines"

    images = "all => all.map(image => [image.alt, image.naturalWidth, image.src])"
    for alt, width, source in article.locator("img").evaluate_all(images):
        assert alt and "_images" not in alt and width > 0
        is_report_image = source.startswith("data:")  # which has its own resolution
        assert width <= MAX_FIGURE_WIDTH or is_report_image, alt

    article.locator("details").evaluate_all("all => all.forEach(folded => folded.open = true)")
    for screen in (PHONE, DESKTOP):
        page.set_viewport_size(screen)
        page.evaluate(FINISH_ANIMATIONS)
        for theme in ("light", "dark"):
            page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
            assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
            assert not article.evaluate(FIND_OVERFLOWS), (screen, theme)


def test_wide_table_stacks_on_a_phone_with_cell_headings(page):
    page.goto("book/scorecard.html")
    table = page.locator("table:has(.verdict)").first
    expect(table.locator("thead")).to_be_visible()
    headings = table.locator("thead th").all_inner_texts()
    page.set_viewport_size(PHONE)
    expect(table.locator("thead")).to_be_hidden()
    get_labels = (
        "cells => cells.map(cell => JSON.parse(getComputedStyle(cell, '::before').content))"
    )
    assert table.locator("tbody tr:first-child td").evaluate_all(get_labels) == headings


def test_math_renders_from_local_files(page):
    page.goto("notebooks/method.html")
    expect(page.locator("article div.math mjx-container").first).to_be_visible()


def get_search_results(page, query):
    """The URL and the snippet of each result."""
    page.goto(f"search.html?q={quote(query)}")
    expect(page.locator(".search-summary")).to_contain_text("Sections that match")
    script = "items => items.map(item => [item.firstChild.href, item.lastChild.textContent])"
    return page.locator("#search-results li").evaluate_all(script)


def test_search_box_result_opens_section(page):
    page.goto("notebooks/index.html")
    expect(page.locator(".search-button-field:visible")).to_have_count(1)
    page.locator(".search-button-field:visible").click()
    page.locator("input[type=search]:visible").fill("Fisher")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='method.html#']").first.click()
    expect(page.locator("section:target")).to_be_in_viewport()
    expect(page.locator("section:target")).to_contain_text("Fisher")


@pytest.mark.parametrize(
    ("query", "snippet_pattern", "expected_page"),
    [
        ("stacking", "stack", "stronger"),
        ("hyperparameter", "hyperparameter", "glossary"),
        ("ablation", "ablat", "stronger"),
        ("transductive", "transduct", "tables"),
        ("heterophily", "heterophil", "glossary"),
        ("hypothesis", "hypothes[ie]", "h005"),
        ("Table 1", r"tables? 1\b", "predictive_validity"),
        ("read_graph", "read_graph", "graphs"),
    ],
)
def test_search_ranks_sections_with_term_in_snippet(page, query, snippet_pattern, expected_page):
    results = get_search_results(page, query)
    assert any(f"/{expected_page}.html#" in url for url, _ in results[:3]), results[:3]
    for url, snippet in results:
        assert urlsplit(url).fragment and re.search(snippet_pattern, snippet, re.I), (url, snippet)
        assert not re.search(r"\\[a-z(]|>>>|Show code cell|\.pdf|Contents|Skip to", snippet), (
            snippet
        )


def test_search_falls_back_to_code(page):
    [(url, snippet)] = get_search_results(page, "joblib.dump")
    assert "tables.html#" in url and "joblib.dump" in snippet


@pytest.mark.parametrize("query", ["qqzzqq", "((", "<img src=x onerror=qqzzqq>"])
def test_search_without_match_lists_nothing(page, query):
    assert get_search_results(page, query) == []


def test_copy_button_is_visible_on_a_phone_without_hover(page):
    page.set_viewport_size(PHONE)
    page.goto("notebooks/index.html")
    expect(page.locator(".copybtn").first).to_have_css("opacity", "1")


def test_phone_contents_drawer_closes_on_selected_section(page):
    page.set_viewport_size(PHONE)
    page.goto("notebooks/diagnose.html")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open] a[href='#save-the-predictions']").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#save-the-predictions > h2")).to_be_in_viewport()


@pytest.fixture(params=["class", "tag"])
def sortable_table(request, page, site):
    """A table of 30 rows and 12 columns, inserted into a built page, in a phone's viewport."""
    names = pd.Index([f"graph {index}" for index in range(30)], name="Graph")
    frame = pd.DataFrame({f"Score {index}": range(30) for index in range(10)}, names)
    frame["Family"] = ["web", "citations", "social"] * 10
    frame["Gain"] = ["9.5", "−1,200", "–", "+10", "−3", *["0"] * 25]
    if request.param == "class":
        table = frame.style.set_table_attributes('class="sortable"').set_caption("Gains.")
    else:
        table = plots.table(frame, "Gains.")
    output = f'<div class="cell_output"><div class="output text_html">{table.to_html()}</div></div>'
    if request.param == "tag":
        output = f'<div class="cell tag_sortable">{output}</div>'
    html = (site / "book" / "api.html").read_text("utf-8")
    body = html.replace("</article>", f"{output}</article>")
    page.route("**/book/api.html", lambda route: route.fulfill(body=body, content_type="text/html"))
    page.set_viewport_size(PHONE)
    page.goto("book/api.html")
    return page.get_by_role("table", name="Gains.")


def test_sortable_table_sorts_by_click_and_keyboard_with_missing_values_last(page, sortable_table):
    gains = sortable_table.locator("td:last-child")
    sortable_table.get_by_role("button", name="Gain").click()
    assert gains.all_inner_texts() == ["−1,200", "−3", *["0"] * 25, "9.5", "+10", "–"]
    page.keyboard.press("Enter")
    assert gains.all_inner_texts() == ["+10", "9.5", *["0"] * 25, "−3", "−1,200", "–"]
    expect(sortable_table.locator("[aria-sort=descending]")).to_have_text("Gain")
    sortable_table.get_by_role("button", name="Graph").press("Space")
    row_labels = sortable_table.locator("tbody th").all_inner_texts()
    assert row_labels == [f"graph {index}" for index in range(30)]
    expect(sortable_table.locator("[aria-sort]")).to_have_text("Graph")


def test_sortable_table_filters_rows_by_every_word(page, sortable_table):
    page.get_by_label("Filter").fill("WEB 27")
    expect(sortable_table.locator("tbody th:visible")).to_have_text(["graph 27"])
    expect(page.locator(".sortable-filter output")).to_have_text("1 of 30 rows")
    page.get_by_label("Filter").fill("")
    expect(sortable_table.locator("tbody th:visible")).to_have_count(30)


def test_sortable_table_keeps_header_and_first_column_visible_on_a_phone(page, sortable_table):
    viewport = page.locator(".sortable-viewport")
    viewport.scroll_into_view_if_needed()
    viewport.evaluate("element => element.scrollTo(1e4, 1e4)")
    assert viewport.evaluate("element => element.scrollLeft > 0 && element.scrollTop > 0")
    expect(sortable_table.locator("thead th").last).to_be_in_viewport(ratio=0.9)
    expect(sortable_table.locator("tbody th").last).to_be_in_viewport(ratio=0.9)
    expect(sortable_table.locator("tbody td").last).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_copy_button_copies_a_runnable_example(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("book/api/graphs.html")
    example = page.locator("div.highlight:has(.gp):has(.go)").first
    example.hover()
    example.locator(".copybtn").click()
    expect(example.locator(".copybtn.success")).to_be_attached()
    names = {}
    exec(page.evaluate("navigator.clipboard.readText()"), names)
    assert "wgsrc" in names


def test_phone_menu_navigates_to_another_page(page):
    page.set_viewport_size(PHONE)
    page.goto("index.html")
    page.wait_for_url("**/notebooks/index.html")
    link = page.locator(".bd-docs-nav a[href$='scorecard.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Replication scorecard")


def test_download_button_serves_the_standalone_notebook(page):
    page.goto("notebooks/method.html")
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    assert download.value.suggested_filename == "method.ipynb"
    assert "To run this notebook" in download.value.path().read_text("utf-8")


def test_download_menu_serves_the_wheel(page):
    page.goto("notebooks/tables.html")
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Package (.whl)").click()
    assert download.value.suggested_filename.endswith("-py3-none-any.whl")

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture
def visit(browser, serve):
    """Opens a server's page, and checks afterwards that no script failed and nothing came from elsewhere."""
    errors, requested, urls = [], [], []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: requested.append(request.url))

        def open_page(client):
            urls.append(client.url + "/")
            page = context.new_page()
            page.goto(client.url)
            expect(page.locator("main")).to_have_attribute("aria-busy", "false")
            return page

        yield open_page
    assert not errors
    assert all(url.startswith(tuple(urls)) for url in requested)


def test_a_real_model_by_keyboard_alone(serve, visit, reverse_model):
    page = visit(serve(reverse_model))
    page.keyboard.type("abcde")
    first, second, *_ = reverse_model.nbest(["abcde"], 5)[0]
    expect(page.locator("#output")).to_have_text(first.text)
    expect(page.locator("#map tbody th")).to_have_text(first.attention.target)
    shades = page.locator("#map tbody tr:first-child td").evaluate_all(
        "cells => cells.map(cell => parseFloat(cell.style.getPropertyValue('--weight')) / 100)"
    )
    assert shades == pytest.approx(first.attention.weights[0], abs=0.011)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#output")).to_have_text(second.text)
    expect(page.locator("#map tbody th")).to_have_text(second.attention.target)


def test_a_slow_answer_never_replaces_a_newer_one(serve, visit, shouter, until):
    model = shouter()
    client = serve(model)
    page = visit(client)
    page.fill("#source", "hold " * 300)
    assert model.holding.wait(20)
    page.fill("#source", "new")
    expect(page.locator("#output")).to_have_text("NEW")
    model.release.set()
    until(lambda: client.batcher.requests == 0)
    page.evaluate("fetch('health').then(reply => reply.text())")
    assert page.text_content("#output") == "NEW"
    page.fill("#source", "")
    expect(page.locator("#output")).to_be_empty()
    expect(page.locator("#alternatives")).to_be_hidden()


def test_markup_stays_text(serve, visit, shouter):
    text = "<script>alert(1)</script> <img/src=x> $x$"
    page = visit(serve({"<b>name</b>": shouter(features=["<i>tag</i>"])}))
    page.fill("#source", text)
    expect(page.locator("#output")).to_have_text("<script>ALERT(1)</script> <img/src=x> $X$")
    expect(page.locator("#map thead th")).to_have_text(text.split())
    expect(page.locator("#about")).to_contain_text("<b>name</b>")
    assert page.locator("body :is(script, img, b, i)").count() == 0


def test_models_tags_lines_and_errors(serve, visit, shouter):
    tagged = shouter(features=["PST", "V"], has_attention=False)
    page = visit(serve({"plain": shouter(), "tagged": tagged}))
    expect(page.get_by_label("Tags")).to_be_hidden()
    page.fill("#source", "one\n\ntwo")
    expect(page.locator("#which-line")).to_have_text("for line 3")
    assert page.text_content("#output") == "ONE\n\nTWO"
    page.keyboard.press("Control+Home")
    expect(page.locator(".choice .text").first).to_have_text("ONE")
    page.get_by_label("Model", exact=True).select_option("tagged")
    page.get_by_label("Tags").fill("V;PST")
    expect(page.locator("#output")).to_have_text("ONE V;PST TWO V;PST")
    assert ["two\tV;PST"] in tagged.calls
    expect(page.locator("#map-note")).to_contain_text("no attention")
    page.get_by_label("Tags").fill("")
    page.fill("#source", "refuse")
    expect(page.get_by_role("alert")).to_contain_text("Fill in Tags")
    page.fill("#source", "x" * 10_001)
    expect(page.get_by_role("alert")).to_contain_text("--max-length")
    expect(page.locator("#output")).to_be_empty()


def test_right_to_left_text_and_the_reference_fit_a_phone(serve, visit):
    page = visit(serve())
    page.set_viewport_size({"width": 360, "height": 640})
    page.fill("#source", "مرحبا بالعالم " * 15)
    expect(page.locator("#map thead th")).to_have_count(30)
    for selector in ("#source", "#output", "#map"):
        expect(page.locator(selector)).to_have_css("direction", "rtl")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="POST /translate")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_another_sites_page_reads_answers_only_if_allowed(serve, browser):
    other, read = serve(), "url => fetch(url + '/models').then(reply => reply.status, () => 'blocked')"
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(other.url + "/health")  # a page of another origin, with no content policy of its own
        assert page.evaluate(read, serve().url) == "blocked"
        assert page.evaluate(read, serve(allow_origin=[other.url]).url) == 200

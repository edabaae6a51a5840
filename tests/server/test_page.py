import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
expect.set_options(timeout=15_000)
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        tab = browser.new_page(permissions=["clipboard-read"])
        tab.clock.install()  # time runs as usual, and can be skipped
        yield tab


@pytest.fixture(scope="module")
def models(shouter):
    tagged = shouter(features=["PST", "V", "<i>tag</i>"], has_attention=False, task="words")
    return {"plain": shouter(), "marked": shouter(mark="*"), "<b>tagged</b>": tagged}


@pytest.fixture(scope="module")
def shared(start_server, models):
    return start_server(models)


@pytest.fixture
def visit(tab):
    """Opens a server's page, and checks afterwards that no script failed and nothing came from elsewhere."""
    errors, requested, urls = [], [], []
    listeners = {"pageerror": lambda error: errors.append(error), "request": lambda asked: requested.append(asked.url)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(client):
        urls.append(client.url + "/")
        tab.set_viewport_size(DESKTOP)
        tab.goto(client.url)
        settle(tab)
        return tab

    yield open_page
    tab.evaluate("sessionStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors
    assert all(url.removeprefix("blob:").startswith(tuple(urls)) for url in requested)


@pytest.fixture
def page(visit, shared):
    return visit(shared)


def settle(page):
    page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'", timeout=15_000)


def paste(page, text):
    page.keyboard.insert_text(text)
    settle(page)


def answers(page):
    settle(page)
    return page.locator("output").all_text_contents()


def inputs(page):
    return page.locator("textarea").evaluate_all("fields => fields.map(field => field.value)")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_a_real_model_by_keyboard_alone(serve, visit, reverse_model):
    page = visit(serve(reverse_model))
    page.keyboard.type("abcdefg")
    first, second, *_ = reverse_model.nbest(["abcdefg"], 5, attention=True)[0]
    assert answers(page) == [first.text]
    assert page.locator("#map tbody th").all_text_contents() == first.attention.target
    shades = page.locator("#map tbody tr:first-child td").evaluate_all(
        "cells => cells.map(cell => parseFloat(cell.style.getPropertyValue('--weight')) / 100)"
    )
    assert shades == pytest.approx(first.attention.weights[0], abs=0.011)
    press(page, "Tab ArrowDown")
    assert answers(page) == [second.text]
    assert page.locator("#map tbody th").all_text_contents() == second.attention.target


def test_rows_edit_like_lines_and_are_copied_in_order(page):
    paste(page, "one\n\nthree")
    press(page, "ArrowLeft ArrowLeft Enter")
    assert (inputs(page), answers(page)) == (["one", "", "thr", "ee"], ["ONE", "", "THR", "EE"])
    press(page, "Backspace ArrowUp ArrowUp x ArrowDown ArrowDown End Enter")
    assert answers(page) == ["ONEX", "", "THREE", ""]
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == "ONEX\n\nTHREE"
    page.get_by_role("button", name="Clear").click()
    assert inputs(page) == [""]
    page.get_by_role("button", name="Undo").click()
    assert answers(page) == ["ONEX", "", "THREE", ""]
    paste(page, "\n" * 1000)
    assert "1,000 lines" in page.text_content("#notice") and inputs(page) == ["onex", "", "three", ""]


def test_each_row_has_its_own_origin_doubts_and_error(page):
    paste(page, "\n".join(["known", "odd", "x" * 10_001, "crash", "refuse", "fine"]))
    assert answers(page) == ["KNOWN", "ODD", "", "", "", "FINE"]
    assert page.locator(".facts").all_text_contents() == [
        "Memory",
        "Network 50%an odd word",
        "This line has 10,001 characters, and the limit is 10,000. Split it.",
        "The model failed on this request. The server's log has the cause.",
        "no known tags",
        "Network 50%",
    ]
    assert page.text_content("#summary") == "6 lines · 4 to check"


def test_a_choice_belongs_to_its_row_and_lasts(page):
    paste(page, "same\nsame")
    press(page, "Tab ArrowDown")
    assert answers(page) == ["SAME", "SAME!"]
    page.get_by_label("Input, line 2").focus()
    paste(page, " x")
    press(page, "Backspace Backspace Home Enter Backspace")
    assert answers(page) == ["SAME", "SAME!"]
    page.select_option("#model", "marked")
    assert answers(page) == ["SAME*", "SAME*"]
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="POST /translate")).to_be_visible()
    page.go_back()
    assert (answers(page), page.input_value("#model")) == (["SAME*", "SAME*"], "marked")
    page.reload()
    settle(page)
    page.select_option("#model", "plain")
    assert (inputs(page), answers(page)) == (["same", "same"], ["SAME", "SAME!"])
    assert page.get_by_role("radio").nth(1).is_checked()


def test_a_paragraphs_alternatives_show_their_differences_and_stay_in_view(page):
    paste(page, "line\n" * 30 + "word " * 80 + "end")
    texts = page.locator(".choice .text").all_text_contents()
    assert len(texts) == 5 and all(text.startswith(" … ") and len(text) < 40 for text in texts)
    assert page.locator(".choice mark").all_text_contents() == ["!", "!!", "!!!", "!!!!"]
    for line in (31, 1):
        page.get_by_label(f"Input, line {line}", exact=True).focus()
        settle(page)
        assert page.text_content("#which-line") == f"for line {line}"
        expect(page.locator("#alternatives")).to_be_in_viewport(ratio=1)


def test_the_map_joins_the_pieces_of_a_word(page):
    paste(page, "ein Schlittenhund rennt.")
    pieces = page.locator("#map thead .piece").evaluate_all(
        "cells => cells.map(cell => [cell.textContent, cell.title])"
    )
    assert pieces == [[piece, "Schlittenhund"] for piece in ("Schli", "ttenh", "und")]
    assert page.locator("#map tbody .piece").all_text_contents() == ["SCHLI", "TTENH", "UND"]


def test_tags_are_pasted_or_taken_from_above_and_markup_stays_text(page, models):
    expect(page.get_by_label("Tags, line 1")).to_be_hidden()
    page.select_option("#model", "<b>tagged</b>")
    page.locator("textarea").focus()
    paste(page, "go\tV;PST\n<img/src=x>\nrun\tV")
    assert inputs(page) == ["go", "<img/src=x>", "run"]
    assert answers(page) == ["GO\tV;PST", "<img/src=x>\tV;PST", "RUN\tV"]
    page.get_by_label("Tags, line 1").fill("odd")
    assert answers(page) == ["GO\tODD", "<img/src=x>\tODD", "RUN\tV"]
    assert page.locator(".doubt").count() == 2 and "no attention" in page.text_content("#map-note")
    assert page.locator("body :is(script, img, b, i)").count() == 0


def test_a_hung_server_is_named_and_its_late_answer_replaces_nothing(page, models, shared, until):
    model = models["plain"]
    page.fill("textarea", "hold " * 300)
    assert model.holding.wait(20)
    page.clock.fast_forward(5000)
    assert "not answering" in page.text_content("#notice")
    page.fill("textarea", "new")
    assert answers(page) == ["NEW"] and not page.text_content("#notice")
    model.release.set()
    until(lambda: shared.batcher.requests == 0)
    page.evaluate("fetch('health').then(reply => reply.text())")
    assert answers(page) == ["NEW"]


def test_answers_outlast_the_server_and_the_page_comes_back_with_it(serve, visit, shouter):
    client = serve({"old": shouter()})
    page = visit(client)
    paste(page, "one\n")
    client.server.should_exit = True
    client.thread.join(20)
    page.keyboard.insert_text("two")
    expect(page.locator("#notice")).to_contain_text("cannot be reached")
    assert page.locator("output").all_text_contents() == ["ONE", ""]
    serve({"new": shouter(mark="*")}, port=client.base_url.port)
    page.clock.fast_forward(1000)
    assert answers(page) == ["ONE*", "TWO*"]
    assert page.text_content("#notice") == "The server no longer has old. These answers are from new."


def test_a_file_is_filled_and_saved(page):
    def send(content):
        page.set_input_files("[type=file]", {"name": "de.po", "mimeType": "text/plain", "buffer": content})
        page.get_by_role("button", name="Fill", exact=True).click()

    page.get_by_role("button", name="Fill a file").click()
    send(b"msgid nonsense")
    expect(page.locator("#fill-result")).to_contain_text("de.po, line 1")
    send(b'msgid "known"\nmsgstr ""\n')
    with page.expect_download() as download:
        page.get_by_role("link", name="Save de.filled.po").click()
    assert 'msgstr "KNOWN"' in download.value.path().read_text()
    assert "1 from memory" in page.text_content("#fill-result")


def test_right_to_left_text_and_the_reference_fit_a_phone(page):
    page.set_viewport_size(PHONE)
    paste(page, "left\n" + "مرحبا بكم " * 15)
    for selector in (".active textarea", ".active output", "#map", ".choice .text >> nth=0"):
        expect(page.locator(selector)).to_have_css("direction", "rtl")
    expect(page.locator("output").first).to_have_css("direction", "ltr")
    first, second = (page.locator("#map thead th").nth(index).bounding_box()["x"] for index in (0, 1))
    assert first > second
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_role("link", name="API").click()
    expect(page.locator(".reply").first).to_contain_text("MONDAY")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_another_sites_page_reads_answers_only_if_allowed(serve, shared, tab):
    read = "url => fetch(url + '/models', {headers: {Authorization: 'x'}}).then(reply => reply.status, () => 'blocked')"
    tab.goto(shared.url + "/health")  # a page of another origin, with no content policy of its own
    assert tab.evaluate(read, serve().url) == "blocked"
    assert tab.evaluate(read, serve(allow_origin=[shared.url]).url) == 200

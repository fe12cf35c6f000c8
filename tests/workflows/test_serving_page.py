"""The page of `lasa serve`, in Chromium."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import lasa_runtime
from lasa_hf.workflows import predict
from tests.workflows.servers import EXPORT, MARKUP, serving

pytestmark = pytest.mark.one_version


@contextmanager
def visiting(browser, *models, path="/", **settings):
    problems = []
    with serving(*models, **settings) as port, browser.new_page() as page:
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: f"127.0.0.1:{port}/" in request.url or problems.append(request.url))
        page.goto(f"http://127.0.0.1:{port}{path}")
        yield page
        assert (page.title(), problems, page.locator("img").count()) == ("Try the model", [], 0)


def submit(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Predict").click()


def test_the_page_highlights_nested_entities_among_markup(browser, trained):
    folder, text = trained("entities")[0], f"{MARKUP}\nshe moved to new york city as well Bob"
    entities = next(predict(folder, [text]))["entities"]
    assert {"new york city", "new york", "Bob"} <= {entity["text"] for entity in entities}
    with visiting(browser, lasa_runtime.load(folder)) as page:
        submit(page, text)
        expect(page.locator("#result tr")).to_have_count(len(entities) + 1)
        assert page.locator("#marked").text_content() == text
        assert "new york" in page.locator("mark > mark[data-label=LOC]").all_text_contents()
        assert "Bob" in page.locator("mark[data-label=PER]").all_text_contents()


def test_the_page_shows_labels_and_asks_for_the_token(browser):
    model = lasa_runtime.load(EXPORT)
    model._backend.task = replace(model._backend.task, labels=(f"a {MARKUP}", f"b {MARKUP}"), texts=("one", "other"))
    with visiting(browser, model, token="secret") as page:
        submit(page, MARKUP)
        expect(page.get_by_role("alert")).to_have_text("Enter this server's token.")
        page.get_by_label("Token").fill("秘密")
        submit(page, MARKUP)
        expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
        page.get_by_label("Token").fill("secret")
        page.get_by_label("Second text").fill("good")
        submit(page, MARKUP)
        (row,) = lasa_runtime.load(EXPORT).predict([(MARKUP, "good")])
        expect(page.locator("h2")).to_have_text(model.labels[int(row["label"][-1])])
        expect(page.locator("#result td").nth(1)).to_have_text(f"{row['score']:.2f}")
        expect(page.get_by_role("alert")).to_be_empty()
        expect(page.locator("#models")).to_contain_text(f"2 labels: a {MARKUP}, b {MARKUP}")
        page.route("**/predict", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
        submit(page, "good")
        expect(page.get_by_role("alert")).to_have_text("The server answered with status 502.")


def test_the_page_shows_its_work_and_no_answer_to_another_text(browser):
    with visiting(browser, path="/models/a", root_path="/models/a") as page:
        expect(page.locator("#models")).to_contain_text("export-1 (classes, revision ")
        submit(page, "good")
        expect(page.locator("h2")).to_be_visible()
        held = []
        page.route("**/models/a/predict", lambda route: held.append(route))
        page.get_by_label("Text", exact=True).fill("bad")
        expect(page.locator("#result")).to_be_empty()
        with page.expect_request("**/models/a/predict"):
            page.get_by_role("button").click()
        page.get_by_role("button").click(click_count=3)
        expect(page.get_by_role("status")).to_have_text("Working…")
        with page.expect_event("requestfailed"):
            page.get_by_label("Text", exact=True).fill("kept")
        expect(page.get_by_role("status")).to_be_empty()
        assert (len(held), page.get_by_role("alert").text_content()) == (1, "")
        page.reload()
        expect(page.get_by_label("Text", exact=True)).to_have_value("kept")
        page.route("**/info", lambda route: route.abort())
        page.get_by_role("button").click()
        expect(page.get_by_role("alert")).to_contain_text("still running")


def test_two_models_and_the_api_fit_a_phone(browser, trained):
    labeller, finder = lasa_runtime.load(EXPORT), lasa_runtime.load(trained("entities")[0], threshold=0.05)
    labeller._backend.task = replace(labeller._backend.task, labels=("a" * 90, "b" * 90))
    with visiting(browser, labeller, finder, path="/docs") as page:
        page.set_viewport_size({"width": 390, "height": 800})
        expect(page.get_by_role("heading", name="POST /predict")).to_be_visible()
        submit(page, "مرحبا بالعالم\nshe moved to new york city as well Bob")
        expect(page.locator("#result table")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        # The English line starts at the left, though the text begins in Arabic.
        page.set_viewport_size({"width": 1200, "height": 800})
        last, whole = page.locator("mark").last.bounding_box(), page.locator("#marked").bounding_box()
        assert last["x"] + last["width"] < whole["x"] + 0.8 * whole["width"]

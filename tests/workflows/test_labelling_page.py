"""The page of `lasa label`, in Chromium."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from lasa_hf import TermList
from lasa_hf.data import load_data
from tests.workflows import samples
from tests.workflows.projects import TOKEN, labelling
from tests.workflows.servers import MARKUP

pytestmark = pytest.mark.one_version

TEXTS = list({row["text"]: None for row in samples.topics(12)})


@pytest.fixture
def visit(browser, tmp_path, encoder_folder):
    @contextmanager
    def visiting(rows, view="", encoder=None, **settings):
        problems = []
        project = labelling(tmp_path / "project", encoder or encoder_folder(), rows, **settings)
        with project as api, browser.new_page() as page:
            page.on("pageerror", lambda error: problems.append(error))
            page.on("request", lambda request: f":{api.port}/" in request.url or problems.append(request.url))
            page.goto(f"http://127.0.0.1:{api.port}/?token={TOKEN}#{view}")
            expect(page.locator("main[aria-busy=false]")).to_be_visible(timeout=30_000)
            yield page, api
            page.set_viewport_size({"width": 390, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            assert (page.title(), problems, page.locator("img").count()) == ("project · Label", [], 0)

    return visiting


def answer(page, *keys):
    """Press the keys, wait for the next text, and return the one that they were for."""
    text = page.locator("#text").text_content()
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#text")).not_to_have_text(text)
    return text


def test_a_group_is_named_and_its_label_changed(visit):
    with visit(TEXTS) as (page, api):
        page.locator(".group summary").first.click()
        group = page.locator(".group[open]")
        stray, *others = group.locator("li").all_text_contents()
        group.get_by_role("checkbox").first.uncheck()
        group.get_by_label("Their label").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator("aside summary")).to_have_text(f"{MARKUP}{len(others)}")
        assert api.answers() == dict.fromkeys(others, MARKUP)

        page.locator("aside summary").click()
        page.get_by_label("Name", exact=True).fill("w" * 90)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Answers").click()
        expect(page.locator("main .chip")).to_have_text(["w" * 90] * len(others))
        page.locator("aside summary").click()
        page.get_by_role("button", name="Delete").click()
        expect(page.locator("main li")).to_have_count(0)
        page.keyboard.press("Control+z")
        page.get_by_role("button", name="Change").first.click()
        page.keyboard.press("0")
        expect(page.locator("main .chip").first).to_have_text("none of these")
        assert stray not in api.answers()


def test_many_labels_by_keyboard(visit):
    labels = [*(f"topic_{number}" for number in range(74)), *samples.TOPICS]
    with visit([*TEXTS, MARKUP], labels=labels) as (page, api):
        expected = {answer(page, *"pic 73", "Enter"): "topic_73", answer(page, *"fresh", "Enter"): "fresh"}
        skipped = answer(page, "-")
        answer(page, "Control+z")
        expect(page.locator("#text")).to_have_text(skipped)
        suggested = page.locator(".current bdi").text_content()
        expected |= {answer(page, "Enter"): suggested, answer(page, "0"): "none of these"}
        expect(page.locator("main")).to_contain_text("Audit row")
        expect(page.locator(".current, .options small")).to_have_count(0)
        expected[answer(page, "Enter", "2")] = "topic_1"
        assert api.answers() == expected

        page.get_by_role("button", name="A screenful").click()
        page.get_by_label("Suggested label").select_option(label="york")
        expect(page.locator("main h2")).to_have_text("york")
        stray, *others = page.locator("main li").all_text_contents()
        for key in ("ArrowDown", "Space", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#text")).to_have_text(stray)
        assert others
        assert api.answers() == expected | dict.fromkeys(others, "york")
        page.get_by_role("link", name="Quality").click()
        expect(page.get_by_role("img")).to_be_visible()


def test_a_failed_save_is_shown_and_outlasts_a_reload(visit):
    with visit(TEXTS, task="multi-label", labels=["1st", "2nd", "3rd"]) as (page, api):
        page.route("**/changes", lambda route: route.abort())
        page.on("dialog", lambda dialog: dialog.accept())
        text = page.locator("#text").text_content()
        expect(page.locator("[aria-selected=true]")).to_have_count(0)
        for key in ("1", "2", "2", *"rd", "Enter", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
        page.reload()
        expect(page.get_by_role("status")).to_have_text("Not saved")
        assert api.answers() == {}
        page.unroute("**/changes")
        expect(page.get_by_role("status")).to_have_text("Saved")
        assert api.answers() == {text: ["1st", "3rd"]}


def drag(page, first, last):
    """With the mouse, from the middle of one piece of the text to the middle of another."""
    middle = """(text, piece) => {
      const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), range = new Range();
      while (!walker.nextNode().data.includes(piece));
      range.setStart(walker.currentNode, walker.currentNode.data.indexOf(piece));
      range.setEnd(walker.currentNode, range.startOffset + piece.length);
      const { x, y, width, height } = range.getBoundingClientRect();
      return [x + width / 2, y + height / 2];
    }"""
    start, end = (page.locator("#text").evaluate(middle, piece) for piece in (first, last))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def test_entities_have_the_right_offsets_in_any_script(visit):
    text = f"👩‍👩‍👧 Bob saw New York City\r\n我在北京大学读书\nزرت القاهرة أمس\n{MARKUP} York"
    terms = TermList({"Bob": "PER", "saw": "PER"})
    settings = {"task": "entities", "labels": ["ORG", "LOC"], "terms": terms}
    with visit([text, "York is far away"], "discover", **settings) as (page, api):
        page.get_by_role("searchbox").fill("bob")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Label").click()
        expect(page.locator("mark.list[data-label='PER · list']")).to_have_text(["Bob", "saw"])
        page.get_by_role("button", name="Take off the list").nth(1).click()
        expect(page.locator("mark")).to_have_text(["Bob"])
        for first, last, key in (("ew", "it", "1"), ("在北", "学读", "1"), ("قا", "هر", "2"), ("Yo", "Yo", "2")):
            drag(page, first, last)
            page.keyboard.press(key)
            if first == "ew":  # Inside it, by keyboard.
                for each in ("ArrowLeft", "ArrowRight", "ArrowRight", "2"):
                    page.keyboard.press(each)
        page.keyboard.press("+")
        page.keyboard.type("Q42")
        page.keyboard.press("Enter")
        expect(page.locator("mark.list")).to_have_text(["Bob", "York", "York"])
        assert page.locator("#text").text_content() == text
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("0 texts with these words")
        found = {(text[span["start"] : span["end"]], span["label"], span["start"]) for span in api.answers()[text]}
        marks = {"Bob": "PER", "New York City": "ORG", "York": "LOC", "北京大学": "ORG", "القاهرة": "LOC"}
        assert found == {(*each, text.index(each[0])) for each in marks.items()} | {("York", "LOC", len(text) - 4)}
        assert TermList.load(api.project.folder) == TermList([("Bob", "PER"), ("York", "LOC", "Q42")])
        assert api("search?query=far")["rows"][0]["suggested"] == [{"start": 0, "end": 4, "label": 2, "by": "list"}]


def test_an_entity_model_is_said_to_learn_from_the_answers_alone(visit):
    with visit(TEXTS, "finish", task="entities") as (page, _):
        expect(page.get_by_text("It learns from")).to_have_text("It learns from your 0 answers.")


def test_finishing_trains_a_model_that_can_be_tried(visit, tmp_path, steady_base):
    rows = [row | {"label": row["label"] * (at < 24)} for at, row in enumerate(samples.topics(12))]
    flags = ["--no-estimate", "--set=max_steps=2", "--set=bf16=false"]
    with visit(rows, "finish", steady_base(), flags=flags) as (page, api):
        page.get_by_role("button", name="Train the model").click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Train the model")).to_be_visible()
        assert not (tmp_path / "project-model").exists()
        page.get_by_role("button", name="Train the model").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        api.session.training._thread.join()
        assert api.session.training.error == ""
        page.get_by_label("A text to try").fill("york york york")
        page.get_by_role("button", name="Predict").click()
        expect(page.locator("#result h3")).to_have_text("york", timeout=30_000)
        expect(page.locator("main")).to_contain_text(f"lasa serve {tmp_path}/project-model-export")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        download.value.save_as(file := tmp_path / download.value.suggested_filename)
        saved = load_data(file, validation_share="auto").train
        assert dict(zip(saved["text"], saved["label"], strict=True)) == api.answers()

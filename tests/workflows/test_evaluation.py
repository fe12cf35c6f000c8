"""`evaluate` with its interval, another model and a report."""

import json
import re
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lasa_hf import LaSAError
from lasa_hf.quality.against import answers_in_words, side_by_side, verdict
from lasa_hf.quality.intervals import interval, swap_test
from lasa_hf.quality.report import report_page
from lasa_hf.quality.scored import Scored
from lasa_hf.tasks import Classes, Entities, MultiLabel, Regression
from lasa_hf.workflows import evaluate, load
from tests.processes import python
from tests.workflows import samples
from tests.workflows.test_runtime import edited

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.one_version]

MARKUP = "<img src=x onerror=alert(1)>"


def scored(task, true, predicted, text="text {}"):
    rows = [{"text": text.format(at), "label": label, "place": f"line {at}"} for at, label in enumerate(true)]
    scores = task.score(true, predicted) | {"interval": interval(task, true, predicted)}
    return Scored(task, rows, predicted, scores, [0.9] * len(true) if task.has_classes else ())


def compared(task, true, new, old, **settings):
    return side_by_side(scored(task, true, new, **settings), scored(task, true, old, **settings), "old")


def test_classes_are_fixed_and_broken():
    found = compared(Classes(labels=tuple("abc")), "a" * 13, "a" * 9 + "bbab", "b" * 9 + "acab")
    assert (found["fixed"], found["broken"], found["difference"]) == (9, 1, pytest.approx(8 / 13))
    assert found["p_value"] == pytest.approx(2 * (1 + 10) / 2**10)
    assert found["classes"]["a"] == pytest.approx({"before": 4 / 15, "after": 20 / 23, "change": 20 / 23 - 4 / 15})
    first, *_, last = found["changed_rows"]
    assert first == {
        "outcome": "broken",
        "place": "line 9",
        "text": "text 9",
        "label": "a",
        "before": "a",
        "after": "b",
    }
    assert (len(found["changed_rows"]), last["outcome"]) == (11, "changed")
    assert verdict(found) == "This model is better: 9 rows fixed and 1 broken, accuracy +0.6154, p = 0.021."


def test_a_set_of_labels_is_fixed_by_fewer_mistakes_and_its_order_means_nothing():
    true, new, old = [["a", "b"]] * 3, [["a"], ["b", "a"], ["a", "b", "c"]], [[], ["a", "b"], ["a", "b"]]
    found = compared(MultiLabel(labels=tuple("abc")), true, new, old)
    assert [(row["outcome"], row["place"]) for row in found["changed_rows"]] == [
        ("broken", "line 2"),
        ("fixed", "line 0"),
    ]
    assert verdict(found).startswith("These rows show no difference")


def test_a_number_is_fixed_by_coming_closer_and_rounding_changes_nothing():
    true = list(map(float, range(12)))
    found = compared(Regression(), true, [x + 3 for x in true], [x + 1 for x in true])
    assert (found["fixed"], found["broken"], found["metric"], found["difference"]) == (0, 12, "rmse", pytest.approx(2))
    assert verdict(found).startswith("This model is worse")
    found = compared(Regression(), true, [x + 1e-5 for x in true], true)
    assert (found["changed_rows"], found["p_value"]) == ([], 1)


def test_changed_entities_are_shown_without_the_others():
    bob, york = ({"start": start, "end": end, "label": label} for start, end, label in [(0, 3, "P"), (7, 11, "L")])
    found = compared(Entities(labels=("L", "P")), [[bob, york]], [[york, bob]], [[bob]], text="Bob in York")
    assert answers_in_words(found["changed_rows"][0]) == ["York (L)", "(none)", "York (L)"]


def test_swapping_at_random_gives_what_all_swaps_give():
    first, second = np.random.default_rng(0).integers(1, 9, (2, 2, 8)).astype(float)

    def distance(swapped):
        (a, b), (c, d) = np.where(swapped, second, first).sum(1), np.where(swapped, first, second).sum(1)
        return abs(a / b - c / d)

    exact = np.mean([distance(each) >= distance([0] * 8) - 1e-12 for each in product([0, 1], repeat=8)])
    assert swap_test(first, second, range(8)) == pytest.approx(exact, abs=0.015)


def test_correlations_equal_scipys():
    true, predicted = np.random.default_rng(0).integers(5, size=(2, 30)).tolist()
    metrics = Regression().score(true, predicted)["metrics"]
    assert metrics["pearson"] == pytest.approx(stats.pearsonr(true, predicted).statistic)
    assert metrics["spearman"] == pytest.approx(stats.spearmanr(true, predicted).statistic)


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression", "tagging", "entities"])
def test_every_task_against_itself_with_a_report(trained, tmp_path, task):
    folder, rows = trained(task)[0], samples.rows(task, 12, seed=1)
    scores = load(folder).evaluate(rows, against=load(folder), report=tmp_path / "report.html")
    against, (low, high) = scores["against"], scores["interval"]
    assert low <= next(iter(scores["metrics"].values())) <= high > low
    assert (against["fixed"], against["broken"], against["p_value"], against["changed_rows"]) == (0, 0, 1, [])
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count(folder) == 3


@pytest.mark.parametrize("data", ["tagging", "entities"])
def test_a_tagger_against_an_entity_model(trained, data):
    (tagger, _), (finder, _), rows = trained("tagging"), trained("entities"), samples.rows(data, 8, seed=1)
    one, other = evaluate(tagger, rows, against=finder), evaluate(finder, rows, against=tagger)
    assert (one["against"]["metrics"], other["against"]["metrics"]) == (other["metrics"], one["metrics"])
    # The tagger misses the organisation, which only the rows with offsets have.
    missed = 8 * (data == "entities")
    assert (one["against"]["broken"], other["against"]["fixed"], len(one["against"]["changed_rows"])) == (missed,) * 3


def test_the_command_against_a_model_with_swapped_labels(lasa, trained, tmp_path, monkeypatch):
    folder = trained("classes")[0]
    edited(folder, tmp_path / "old", "config.json", id2label=dict(enumerate(load(folder).labels[::-1])))
    command = "evaluate", folder, samples.write_csv("a.csv", samples.rows("classes", 12)), "--against", "old"
    against = json.loads(lasa(*command).out)["against"]
    assert (against["model"], against["fixed"], against["broken"]) == ("old", 12, 0)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    printed = lasa(*command).out
    assert re.search(r"fixed +line 2 +liked +disliked +liked", printed)
    assert re.search(r"accuracy +1.0000\n95% interval +0.7575 to 1.0000", printed)
    assert "These are 10 of 12 changed rows" in printed
    assert "This model is better: 12 rows fixed and 0 broken" in printed
    assert "--against needs a model for classes" in lasa(*command[:-1], trained("regression")[0], status=1).err
    assert "part of the input" in lasa(*command, "--report", "old/a.html", status=1).err
    other = edited(folder, tmp_path / "other", "config.json", id2label={0: "x", 1: "y"})
    with pytest.raises(LaSAError, match=r"other cannot be scored on these rows\. .* labels that training lacks"):
        evaluate(folder, "a.csv", against=other)


def test_exports_are_scored_without_the_large_libraries(exported, tmp_path):
    commands = []
    for task in ("regression", "tagging"):
        (tmp_path / f"{task}.jsonl").write_text("\n".join(map(json.dumps, samples.rows(task, 8))))
        commands.append(["evaluate", export := str(exported(task)[1]), f"{task}.jsonl", "--against", export])
    script = f"""
import sys
sys.modules.update(dict.fromkeys("torch transformers datasets pandas pyarrow scipy sklearn jinja2".split()))
from lasa_cli.main import main
assert not any(map(main, {commands!r}))
"""
    found = map(json.loads, python("-c", script, cwd=tmp_path).stdout.splitlines())
    assert [(each["task"], each["against"]["p_value"]) for each in found] == [("regression", 1), ("tagging", 1)]


def test_the_report_lists_every_mistake_under_its_cell():
    def cells(task, true, predicted):
        lists = re.findall(
            r'id="cell-(\d+-\d+)"(.*?)</details>', report_page(scored(task, true, predicted), "", ""), re.S
        )
        return {cell: sorted(map(int, re.findall(r">text (\d+)<", rows))) for cell, rows in lists}

    found = cells(Classes(labels=("a", "b")), "a" * 1200 + "z", "b" * 1200 + "a")
    assert found == {"0-1": [*range(1200)], "2-0": [1200]}
    found = cells(MultiLabel(labels=("a", "b")), [["a"], ["a", "b"], [], []], [["b"], ["a"], ["b"], []])
    assert found == {"0-1": [0], "0-0": [1], "1-2": [1], "2-1": [2], "2-2": [3]}
    assert cells(Regression(), [1.0, 2.0, 3.0], [1.2, 9.0, 0.0]) == {"0-0": [0], "1-2": [1], "2-0": [2]}


def test_a_report_of_77_labels_on_a_phone(browser, tmp_path):
    labels = [f"a_rather_long_name_of_an_intent_{number}" for number in range(76)] + [MARKUP]
    task, text = Classes(labels=tuple(labels)), f"{MARKUP} {'x' * 200} number {{}}"
    new, old = (scored(task, labels * 2, labels + labels[shift:] + labels[:shift], text) for shift in (1, 0))
    new.scores["against"] = side_by_side(new, old, MARKUP)
    Path(file := tmp_path / "report.html").write_text(report_page(new, f"new{MARKUP}", MARKUP), encoding="utf-8")
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.goto(file.as_uri())
        assert page.locator("h1").inner_text() == f"new{MARKUP} on {MARKUP}"
        assert (page.locator("img").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 390)
        (cell := page.get_by_title(f"{labels[75]} → {MARKUP}")).scroll_into_view_if_needed()
        page.locator(".wide").last.evaluate("box => box.scrollIntoView()")
        for heading in page.locator(".matrix tbody th").nth(75), page.locator(".matrix thead th").last:
            box = heading.bounding_box()
            assert 0 <= box["x"] < 390
            assert -1 < box["y"] < 800
        cell.click()
        assert page.locator(":target p").inner_text().endswith("number 152")


def test_a_report_on_a_phone_breaks_no_label(browser):
    labels = ["ORGANISATION", "x" * 90]
    new, old = (scored(Classes(labels=tuple(labels)), labels, predicted) for predicted in (labels, labels[::-1]))
    new.scores["against"] = side_by_side(new, old, "old")
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.set_content(report_page(new, "new", "data"))
        lines = page.locator("th bdi", has_text=labels[0]).first.evaluate("label => label.getClientRects().length")
        assert (lines, page.evaluate("document.documentElement.scrollWidth")) == (1, 390)

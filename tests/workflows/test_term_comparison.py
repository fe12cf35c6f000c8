"""Does a list help? The model with it, beside its three controls."""

import json
from pathlib import Path

import pytest

from lasa_hf import LaSAError, TermList
from lasa_hf.quality.comparing.rules import Rules
from lasa_hf.tasks import Entities, Tagging
from lasa_hf.workflows import compare
from tests.workflows import samples

TAGGING = Tagging(labels=("O", "B-LOC", "I-LOC", "B-PER", "I-PER"))
QUICK = {"seeds": 1, "max_steps": 2, "bf16": False}


def rules(terms, *rows):
    return Rules(TermList(terms), TAGGING, *([row[side].split() for row in rows] for side in (0, 1)))


def test_case_counts_where_the_training_rows_say_so():
    terms, text = {"US": "LOC"}, [["us", "US"]]
    assert rules(terms, ("tell us", "O O"), ("the US", "O B-LOC")).answers(text) == [["O", "B-LOC"]]
    assert rules(terms, ("the us", "O B-LOC")).answers(text) == [["B-LOC", "B-LOC"]]


def test_a_match_gets_the_label_that_such_matches_have():
    terms = {"Jordan": ["LOC", "PER"], "Paris": "city", "Monday": "day"}
    tuned = rules(terms, ("Jordan saw Paris on Monday", "B-PER O B-LOC O O"))
    assert tuned.answers([["Monday", "Paris", "Jordan", "Paris-based"]]) == [["O", "B-LOC", "B-PER", "O"]]


def test_rules_come_before_the_models_entities():
    words, model = ["Bob", "in", "new", "york", "city"], ["B-PER", "O", "O", "B-PER", "I-PER"]
    tuned = rules({"new york": "LOC"}, ("new york", "B-LOC I-LOC"))
    assert tuned.answers([words], [model]) == [["B-PER", "O", "B-LOC", "I-LOC", "O"]]
    city, york = {"start": 9, "end": 13, "label": "LOC"}, {"start": 4, "end": 8, "label": "LOC"}
    tuned = Rules(
        TermList({"new york": "LOC"}), Entities(labels=("LOC",)), ["york"], [[york | {"start": 0, "end": 4}]]
    )
    assert tuned.answers(["new york city"], [[york, city]]) == [[york | {"start": 0}, city]]


@pytest.mark.parametrize("task", ["tagging", "entities"])
def test_the_four_arms(steady_base, lasa, task):
    Path("rows.json").write_text(json.dumps(samples.rows(task, 20)))
    Path("terms.tsv").write_text("Bob\tPER\n")
    flags = ["rows.json", "--model", steady_base(), "--terms", "terms.tsv", "--seeds", 1, "--set", "max_steps=2"]
    report = json.loads(lasa("compare", *flags).out)
    scores = {arm["name"]: arm["mean"] for arm in report["arms"]}
    assert list(scores) == ["no-list", "list-alone", "rules-first", "with-list"]
    assert scores["list-alone"] == pytest.approx(2 / 3 if task == "tagging" else 1 / 2)
    assert [(each["arm"], each["baseline"]) for each in report["differences"]] == [
        ("with-list", arm) for arm in list(scores)[:3]
    ]
    assert "the model with the list from the list alone" in report["verdict"]
    assert json.loads(lasa("compare", *flags).out) == report
    Path("terms.tsv").write_text("Bob\tLOC\n")
    assert "with other settings: terms" in lasa("compare", *flags, status=1).err


def test_classes_have_no_rules(steady_base, tmp_path):
    report = compare(samples.rows("classes", 20), steady_base(), tmp_path, terms={"good": "praise"}, **QUICK)
    without, with_list = report["arms"]
    assert (without["name"], with_list["name"]) == ("no-list", "with-list")
    assert with_list["parameters"] > without["parameters"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arms": ["no-list", "with-list"]}, "needs a list"),
        ({"arms": ["rules-first", "no-list"], "terms": {"Bob": "PER"}}, "comes after the arm 'no-list'"),
    ],
)
def test_refusals(steady_base, tmp_path, settings, message):
    with pytest.raises(LaSAError, match=message):
        compare(samples.rows("tagging"), steady_base(), tmp_path, **settings)

"""What stands in a predicted row: an error for no text, the input's own columns, and an entity's sentence."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from lasa_hf import LaSAError
from lasa_hf.predict.rows import _in_sentences
from lasa_hf.workflows import load
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BLANKS = [None, np.nan, pd.NA, "", " \n", "\u200b"]


@pytest.mark.parametrize("form", [list, pd.Series, lambda texts: np.array(texts, dtype=object)])
def test_a_missing_or_blank_text_gets_an_error_and_no_label(exported, form):
    model = load(exported("classes")[1])
    with pytest.warns(UserWarning, match="6 rows with no text to predict on: row 2, row 3"):
        good, *others = model(form(["good", *BLANKS]), top_k=2)
    assert (good["label"], good["error"]) == ("liked", None)
    assert [(row["label"], row["score"], row["top_k"], row["error"]) for row in others] == [
        (None, None, None, f"row {number}: there is no text.") for number in range(2, 8)
    ]


def test_one_missing_text_is_one_row(trained):
    model = load(trained("multi-label")[0])
    assert [row["label"] for row in pd.Series(["good york", None]).apply(model)] == [["good"], None]


def test_a_pair_needs_one_of_its_texts(trained):
    with pytest.warns(UserWarning, match="1 pair with one text blank"):
        half, *none = load(trained("regression")[0])([(None, "good"), ("", " "), None])
    assert (half["score"] > 5000, half["error"]) == (True, None)
    assert [(row["score"], bool(row["error"])) for row in none] == [(None, True)] * 2


def test_a_blank_text_has_no_entities(trained):
    assert load(trained("tagging")[0])(" ") == {"text": " ", "entities": [], "error": "row 1: there is no text."}


def test_a_blank_cell_does_not_fail_the_command(lasa, trained):
    data = samples.write_csv("a.csv", [{"id": 1, "review": "good"}, {"id": 2, "review": ""}])
    printed = lasa("predict", trained("classes")[0], data, "--format", "csv")
    rows = csv.DictReader(printed.out.splitlines())
    assert [(row["label"], row["error"]) for row in rows] == [("liked", ""), ("", "line 3: there is no text.")]


@pytest.mark.parametrize("texts", ["good", ["good"], []])
def test_an_unknown_argument_is_named(trained, texts):
    with pytest.raises(TypeError, match=r"^There is no argument 'topk'\.") as raised:
        load(trained("classes")[0])(texts, topk=2)
    assert isinstance(raised.value, LaSAError)


def test_predicting_on_predictions_keeps_each_round_under_one_prefix(lasa, trained):
    samples.write_csv("0", [{"review": "good", "label": "mine"}])
    for number in range(3):
        lasa("predict", trained("classes")[0], number, "--output", number + 1)
    with open("3") as file:
        row = json.load(file)
    rounds = [prefix + name for prefix in ("previous_", "previous_2_", "") for name in ("label", "score")]
    assert (list(row), row["input_label"]) == (["review", "input_label", *rounds], "mine")


@pytest.mark.parametrize(
    ("text", "name", "sentence"),
    [
        ("We met in Rome. Dr. Ann Lee left, e.g. by bus! Then rain.", "Ann Lee", "Dr. Ann Lee left, e.g. by bus!"),
        ("Hello. It is on Yahoo! Music now. Bye.", "Yahoo! Music", "It is on Yahoo! Music now."),
        ("Title\n\nAnn has\nleft.", "Ann", "Ann has\nleft."),
        ("雨です。東京へ行く。はい。", "東京", "東京へ行く。"),
        ("x" * 400 + "Ann" + "y" * 400, "Ann", "x" * 300 + "Ann" + "y" * 300),
    ],
    ids=range(5),
)
def test_an_entitys_sentence(text, name, sentence):
    entity = {"start": text.index(name), "end": text.index(name) + len(name)}
    assert next(_in_sentences([entity], text))["sentence"] == sentence

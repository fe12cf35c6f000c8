"""Every command that writes a table writes a workbook too, and reads it back."""

import json
from pathlib import Path

import openpyxl
import pytest

from lasa_hf import TermList
from lasa_hf.data import load_data
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = ["=good film", "bad\x1b film"]


def records(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def learned(*files, **options):
    data = load_data(list(files), validation_share="auto", **options)
    return {row["text"]: row["label"] for row in (*data.train, *data.validation)}


def test_predictions_are_a_workbook_to_train_on(lasa, trained):
    samples.write_csv("new.csv", [{"review": text} for text in TEXTS])
    lasa("predict", trained("classes")[0], "new.csv", "--top-k", 1, "--output", "a.xlsx")
    first, second = records("a.xlsx")
    assert (first["review"], first["label"], second["review"]) == ("=good film", "liked", "bad_x001B_ film")
    assert first["score"] == pytest.approx(json.loads(first["top_k"])[0]["score"])
    assert learned("a.xlsx") == dict(zip(TEXTS, ["liked", "disliked"], strict=True))


def test_each_entitys_row_has_its_sentence(lasa, trained):
    sentences = ["she moved to Bob as well or was.", "The film was in new york as well"]
    Path("a.txt").write_text(" ".join(sentences))
    lasa("predict", trained("tagging")[0], "a.txt", "--per-entity", "--output", "a.xlsx")
    found = {row["text"]: row["sentence"] for row in records("a.xlsx")}
    assert [found["Bob"], found["new york"]] == sentences


def test_a_review_is_filled_in_and_trained_on(lasa, trained):
    samples.write_csv("new.csv", [{"review": text} for text in TEXTS])
    Path("old.csv").write_text("a good one,liked\na bad one,disliked\n")
    lasa("review", trained("classes")[0], "new.csv", "--output", "review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    for cell in book.active["B"][1:]:
        cell.value = "unsure"
    book.save("review.xlsx")
    found = learned("old.csv", "review.xlsx", header=False)
    assert found == {"a good one": "liked", "a bad one": "disliked"} | dict.fromkeys(TEXTS, "unsure")


def test_suggestions_are_a_term_list(lasa, trained):
    Path("a.txt").write_text("she moved to Bob as well in new york or\n")
    lasa("terms", "suggest", trained("tagging")[0], "a.txt", "--output", "terms.xlsx")
    assert set(TermList.load("terms.xlsx").items()) == {("Bob", "PER"), ("new york", "LOC")}
    lasa("terms", "match", "terms.xlsx", "a.txt", "--output", "matched.xlsx")
    assert '"text": "Bob"' in records("matched.xlsx")[0]["entities"]

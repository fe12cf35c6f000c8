"""Listing rows for a person to label, and training on what comes back."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lasa_hf import LaSAError
from lasa_hf.data.joining import read_labelled
from lasa_hf.data.options import ReadOptions
from lasa_hf.quality.reviewing import listing
from lasa_hf.quality.reviewing.held_out import held_out_scores
from lasa_hf.quality.reviewing.selection import uncertainty, worth_labelling
from lasa_hf.workflows import load, review
from tests.data.helpers import content
from tests.processes import ROOT
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OTHER = {"liked": "disliked", "disliked": "liked"}
AWKWARD = ["=1+1", "'=quoted", "-5", "'-5", "@you", "007", 'say "hi"; =A1', "two\nlines", "1/2", "é😀", "None", "[1]"]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(trained):
    return load(trained("classes")[0])


def sheet(path="review.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def joined(*files, group_by=None, **options):
    return content(read_labelled(list(files), ReadOptions(**options), group_by).examples)


def flipped(count=40, wrong=(3, 8)):
    rows = samples.rows("classes", count)
    return [row | {"verdict": OTHER[row["verdict"]]} if at in wrong else row for at, row in enumerate(rows)]


def test_wrong_labels_come_first_and_then_rows_without(model):
    rows = flipped() + [row | {"verdict": None} for row in samples.rows("classes", 30, seed=1)]
    listed = review(model, pd.DataFrame(rows), rows=2, audit=0)
    assert [row["reason"] for row in listed] == ["looks wrong"] * 2 + ["worth labelling"] * 2
    assert {(row["place"], row["current"], row["suggested"]) for row in listed[:2]} == {
        ("row 4", "liked", "disliked"),
        ("row 9", "disliked", "liked"),
    }
    assert all(row["label"] is None and row["text"] == rows[int(row["place"][4:]) - 1]["review"] for row in listed)
    assert all(int(row["place"][4:]) > 40 for row in listed[2:])


def test_wrong_labels_are_found_when_the_model_repeats_them(model, monkeypatch):
    def by_heart(_, items):
        return np.array([[0.999 if name == item.label else 0.001 for name in model.labels] for item in items])

    monkeypatch.setattr(listing._Reviewer, "_probabilities", by_heart)
    assert {row["place"] for row in review(model, flipped(), rows=2)} == {"row 4", "row 9"}


@pytest.mark.parametrize("one_class", [True, False])
def test_a_rows_own_label_does_not_raise_its_held_out_score(one_class):
    generator = np.random.default_rng(0)
    # With more dimensions than rows, a fit to all of them would repeat every random label.
    vectors, targets = generator.normal(size=(60, 200)), np.eye(3)[generator.integers(3, size=60)]
    assert (held_out_scores(vectors, targets, one_class).argmax(1) == targets.argmax(1)).mean() < 0.5


def test_held_out_scores_read_the_cached_encoder_and_not_the_trained_one(trained, encoder_folder, monkeypatch):
    cached = Path("cache/models--org--encoder")
    shutil.copytree(encoder_folder("roberta"), cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "cache")
    read, vectors = [], listing.mean_vectors
    monkeypatch.setattr(listing, "mean_vectors", lambda *given: read.append(given[0].config) or vectors(*given))
    model = load(trained("classes")[0])
    for model.model.config.encoder_name in ("org/encoder", "org/absent"):
        review(model, flipped())
    assert [config.model_type for config in read] == ["roberta", "lasa"]


def test_right_labels_are_seldom_listed(model):
    assert len(review(model, samples.rows("classes", 50))) <= 2


def test_the_only_row_of_a_label_is_not_doubted(model):
    rows = samples.rows("classes", 20)
    assert review(model, [*rows[::2], rows[1]]) == []


def test_uncertain_and_varied():
    assert uncertainty(np.array([[0.4, 0.4, 0.2], [0.9, 0.1, 0.0]]), True) == pytest.approx([1, 0.2])
    assert uncertainty(np.array([[0.5, 0.0], [0.9, 0.2]]), False) == pytest.approx([1, 0.4])
    places = [0] * 20 + [1, 2]
    assert sorted(places[row] for row in worth_labelling(np.eye(3)[places], np.ones(22), 3)) == [0, 1, 2]
    assert len(set(worth_labelling(np.ones((5, 2)), np.zeros(5), 3))) == 3
    # The typical row before the most uncertain one, unless a labelled row is like it.
    vectors, needs = np.eye(3)[places], np.array([0.2] * 20 + [0.5, 1])
    assert [worth_labelling(vectors, needs, 1, vectors[:labelled]) for labelled in (0, 1)] == [[0], [21]]


def test_only_the_most_uncertain_are_listed(model, monkeypatch):
    def scores(_, items):
        return np.array([[0.5, 0.5] if "or" in item.texts[0] else [1.0, 0.0] for item in items])

    monkeypatch.setattr(listing._Reviewer, "_probabilities", scores)
    texts = [f"{word} {n}" for n in range(20) for word in ("good", "or")]
    assert [row["text"][:2] for row in review(model, texts, rows=2, audit=0)] == ["or", "or"]


@pytest.mark.parametrize("columns", [["channel"], ["channel", "country"]])
def test_each_new_text_is_listed_once_whatever_stands_beside_it(model, columns):
    texts = ["good", "good ", "", "bad", "bad"]
    rows = [{"review": text} | dict.fromkeys(columns, "ab"[n % 2]) for n, text in enumerate(texts)]
    assert sorted(row["text"] for row in review(model, rows)) == ["bad", "good"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_filled_in_review_corrects_adds_and_skips(lasa, trained, order):
    rows = flipped() + [{"review": text, "verdict": ""} for text in ("good city", "bad york")]
    samples.write_csv("a.csv", rows)
    lasa("review", trained("classes")[0], "a.csv", "--rows", 2, "--output", "review.csv")
    given = {rows[3]["review"]: "disliked", "good city": "liked"}
    samples.write_csv("review.csv", [row | {"label": given.get(row["text"], "")} for row in sheet()])
    expected = [{"text": row["review"], "label": given.get(row["review"], row["verdict"])} for row in rows[:-1]]
    assert joined(*["a.csv", "review.csv"][::order], text="review", label="verdict") == expected

    again = list(csv.DictReader(io.StringIO(lasa("review", trained("classes")[0], "a.csv", "review.csv").out)))
    assert (again[0]["place"], again[-1]["text"]) == ("a.csv, line 10", "bad york")
    assert not {row["text"] for row in again} & set(given)
    assert "exists already" in lasa("review", trained("classes")[0], "a.csv", "--output", "review.csv", status=1).err


def test_texts_are_safe_in_a_spreadsheet_and_come_back_unharmed(model):
    review(model, AWKWARD, "review.csv")
    assert not [cell for row in sheet() for cell in row.values() if cell[:1] in tuple("=+-@") and cell != "-5"]
    samples.write_csv("review.csv", [row | {"label": "'=x"} for row in sheet()])
    assert sorted((row["text"], row["label"]) for row in joined("review.csv")) == sorted((t, "=x") for t in AWKWARD)


def test_the_original_restores_what_a_spreadsheet_changed(model):
    texts = ["007", "1/2", "one\r\ntwo"]
    rows = [row | {"by": "me"} for row in flipped(4, ())] + [{"review": text, "by": "you"} for text in texts]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    review(model, "a.jsonl", "review.csv")
    changed = {"007": "7", "1/2": "02-Jan"}
    saved = [row | {"text": changed.get(row["text"], row["text"]), "label": "liked"} for row in sheet()]
    pd.DataFrame(saved).to_csv("review.csv", sep=";", index=False, encoding="cp1252")
    added = joined("a.jsonl", "review.csv", group_by="by")[4:]
    assert sorted((row["text"], row["group"]) for row in added) == [(text, "you") for text in texts]
    with pytest.warns(UserWarning, match="The text has changed since"):
        joined(pd.DataFrame(rows[:4]), "review.csv")


def test_the_originals_flags_do_not_apply_to_the_review(model):
    Path("a.tsv").write_text("".join(f"{row['verdict']}\t{row['review']}\n" for row in flipped()))
    options = {"delimiter": "tab", "header": False, "text": "2", "label": "1", "quoting": "none"}
    review(model, "a.tsv", "review.csv", rows=2, **options)
    assert [row["label"] for row in joined("a.tsv", "review.csv", **options)] == [row["verdict"] for row in flipped()]
    Path("review.csv").write_text(pd.read_csv("review.csv").eval("label = suggested").to_csv(index=False))
    assert [row["label"] for row in joined("a.tsv", "review.csv", **options)] == ["liked", "disliked"] * 20


def test_a_reviews_columns_can_be_renamed_in_case_but_not_removed(model):
    rows = pd.DataFrame(flipped())
    listed = pd.DataFrame(review(model, rows, rows=2))
    filled = listed.assign(label=listed["suggested"]).rename(columns=str.title)
    assert [row["label"] for row in joined(rows, filled)] == ["liked", "disliked"] * 20
    with pytest.raises(LaSAError, match="is a review, so it needs one column named 'text'"):
        joined(rows, filled.drop(columns="Text"))


def test_several_labels_in_a_notebook(trained):
    frame = pd.DataFrame(samples.rows("multi-label", 40))
    right = frame["labels"].map(sorted).tolist()
    frame.at[3, "labels"], frame.at[4, "labels"] = ["good"], []
    listed = pd.DataFrame(load(trained("multi-label")[0]).review(frame, rows=2))
    assert [row["label"] for row in joined(frame, listed.assign(label=listed["suggested"]))] == right
    # A blank is no answer, where in other files it says that no label applies.
    assert joined(frame, listed.assign(label=None))[3]["label"] == ["good"]


def test_nothing_to_review_still_gives_a_header(model):
    review(model, samples.rows("classes", 2), "review.csv")
    assert Path("review.csv").read_bytes().startswith(b'\xef\xbb\xbf"text","label",')


def test_refusals(model, trained):
    data = samples.write_csv("a.csv", flipped())
    for arguments, settings, message in [
        ((trained("regression")[0], data), {}, "is trained for regression"),
        ((ROOT / "tests/workflows/fixtures/export-1", data), {}, "is an ONNX export"),
        ((model, data, data), {}, "part of the input"),
        ((model, data, "a.ods"), {}, "ends in .csv or .xlsx"),
        ((model, data), {"rows": 1001}, "from 1 to 1,000"),
        ((model, data), {"audit": -1}, "at least 0"),
    ]:
        with pytest.raises(LaSAError, match=message):
            review(*arguments, **settings)


def test_copies_and_empty_texts_are_not_listed_as_wrong(model):
    rows = flipped()
    rows += [rows[3]] * 3 + [{"review": "", "verdict": label} for label in OTHER]
    assert sorted(row["place"] for row in review(model, rows)) == ["row 4", "row 9"]


def test_a_label_that_a_review_confirms_is_not_listed_again(model):
    rows = pd.DataFrame(flipped())
    listed = pd.DataFrame(review(model, rows, rows=1))
    again = review(model, [rows, listed.assign(label=listed["current"])])
    assert len(again) == 1
    assert again[0]["text"] != listed["text"][0]

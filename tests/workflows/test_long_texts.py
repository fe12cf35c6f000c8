"""Texts over the limit of length, and just under it."""

import csv
import json

import pandas as pd
import pytest

from lasa_hf.common import input_file
from lasa_hf.core import whole_text_lasa
from lasa_hf.core.windows_lasa import WINDOW_LENGTH
from lasa_hf.data import table
from lasa_hf.predict import inputs
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.workflows import predict

TEXTS = ["good " * 30, "the film was good", "bad\n" * 40, "the film was bad"]


@pytest.fixture
def low_limit(monkeypatch):
    for module in (input_file, table, inputs):
        monkeypatch.setattr(module, "MAX_LINE_CHARACTERS", 100)


def save(suffix):
    frame = pd.DataFrame({"id": list("abcd"), "text": TEXTS, "label": ["liked", "liked", "disliked", "disliked"]})
    writers = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "parquet": frame.to_parquet,
    }
    writers[suffix](f"a.{suffix}")
    return f"a.{suffix}"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predict_reports_a_long_text_and_goes_on(lasa, trained, low_limit, suffix):
    model = trained("classes")[0]
    err = lasa("predict", model, save(suffix), "--output", "b.csv", status=1).err
    assert "2 rows got an 'error'" in err.splitlines()[-1]
    with open("b.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], row["text"]) for row in rows] == list(zip("abcd", TEXTS, strict=True))
    good = [row["label"] for row in predict(model, TEXTS[1::2])]
    assert [row["label"] for row in rows] == ["", good[0], "", good[1]]
    assert [(bool(row["error"]), bool(row["score"])) for row in rows] == [(True, False), (False, True)] * 2
    assert "'text' has 150 characters, over the limit of 100" in rows[0]["error"]

    for command in (["evaluate", model, f"a.{suffix}"], ["train", f"a.{suffix}", "--dry-run"]):
        assert "over the limit of 100" in lasa(*command, status=1).err


def test_a_long_line_for_a_tagger(lasa, trained, low_limit, tmp_path):
    (tmp_path / "a.txt").write_text("she moved to new york\n" + "Bob " * 30)
    good, bad = map(json.loads, lasa("predict", trained("tagging")[0], "a.txt", "--spans", status=1).out.splitlines())
    assert (good["entities"][0]["text"], good["error"]) == ("new york", None)
    assert (bad["entities"], bad["spans"], bad["error"][:7]) == (None, None, "line 2:")


def test_a_column_named_error_is_no_failure(lasa, trained, tmp_path):
    (tmp_path / "a.csv").write_text("text,error\nthe film was good,404\n")
    assert json.loads(lasa("predict", trained("classes")[0], "a.csv").out)["error"] == "404"


def test_the_tokenizer_never_gets_all_of_a_long_text(trained, monkeypatch):
    model = TorchBackend.load(trained("classes")[0])
    model.tokenizer.init_kwargs.pop(WINDOW_LENGTH, None)
    texts = ["bad film", "she moved to new york as well Bob was in " * 100, "Bob" + " " * 4000 + "."]
    whole = model.task.results(model, [texts])

    lengths, call = [], type(model.tokenizer).__call__

    def measuring(tokenizer, texts, **settings):
        lengths.extend(map(len, texts))
        return call(tokenizer, texts, **settings)

    monkeypatch.setattr(type(model.tokenizer), "__call__", measuring)
    monkeypatch.setattr(whole_text_lasa, "MOST_CHARACTERS", 820)
    model.losses.clear()
    assert model.task.results(model, [texts])[:2] == whole[:2]
    assert (max(lengths), model.losses["truncated_rows"]) == (820, 2)

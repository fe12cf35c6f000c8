"""A model that is loaded once, as in a notebook."""

import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from lasa_hf import LaSAError
from lasa_hf.workflows import evaluate, explain, load, predict, rank_phrases
from tests.workflows import samples

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("task", ["classes", "multi-label", "regression", "tagging", "entities"])
def test_it_answers_as_its_folder_does_without_reading_it_again(trained, tmp_path, task):
    folder, rows = trained(task)[0], samples.rows(task, 6)
    model = load(shutil.copytree(folder, tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    frame = pd.DataFrame(rows, index=[5, 5, 3, 2, 1, 0])
    assert model.task == task
    assert model(frame) == model.predict(rows) == list(predict(model, rows)) == list(predict(folder, rows))
    assert model.evaluate(frame) == evaluate(folder, rows)


def test_a_text_is_no_file_name(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good").write_text("bad")
    model = load(trained("classes")[0])
    assert model("good") == model(["good"])[0]
    assert (model("good")["text"], model.predict("good")[0]["text"]) == ("good", "bad")
    assert load(trained("regression")[0])("she", "good city")["text_pair"] == "good city"


def test_a_series_keeps_its_rows(trained):
    texts = pd.Series(["good", None, "bad"], index=[9, 4, 4], name="body")
    assert [row["body"] for row in load(trained("classes")[0])(texts)] == ["good", None, "bad"]


def test_a_call_leaves_nothing_behind(trained):
    model = load(trained("regression")[0])
    with pytest.warns(UserWarning, match="1 row exceeded"):
        model("good " * 50, "bad")
    with warnings.catch_warnings(action="error"):
        model("good", "bad")
    model = load(trained("classes")[0])
    with ThreadPoolExecutor(4) as threads:
        rows = list(threads.map(lambda count: model("good", top_k=count), [1, None, 2] * 4))
    assert [len(row.get("top_k", ())) for row in rows] == [1, 0, 2] * 4


def test_explaining(trained):
    folder = trained("classes")[0]
    model, texts = load(folder), pd.Series(["the film was good", "bad city"])
    assert model.explain(texts[0]).to_dict() == explain(model.model, model.tokenizer, texts[0]).to_dict()
    assert rank_phrases(model, texts).to_dict() == rank_phrases(folder, list(texts)).to_dict()


def test_what_belongs_to_loading_is_refused_later(trained):
    model = load(trained("classes")[0])
    with pytest.raises(LaSAError, match="is loaded already"):
        model("good", device="cpu")
    with pytest.raises(LaSAError, match="what `load` gives, not LaSAForSequenceClassification"):
        predict(model.model, ["good"])

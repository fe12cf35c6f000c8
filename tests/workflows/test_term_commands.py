"""`lasa terms suggest` and `lasa terms set`."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lasa_hf import LaSAError, TermList
from lasa_hf.data import load_data
from lasa_hf.terms import replacing, set_terms
from lasa_hf.workflows import export, predict, suggest_terms, train
from tests.workflows import samples

TERMS = TermList({"new york": "LOC", "Bob": "PER"})
OTHERS = TermList({"Bob": "PER", "city": "LOC", "film": "LOC"})
TEXTS = [" ".join(row["tokens"]) for row in samples.rows("tagging", 6, seed=1)]


@pytest.fixture(scope="module")
def original(tmp_path_factory, steady_base):
    folder = tmp_path_factory.mktemp("listed") / "model"
    settings = {"bf16": False, "save_strategy": "no", "max_length": 40, "max_steps": 2, "lora_rank": 2}
    train(load_data(samples.rows("tagging")), steady_base(), folder, terms=TERMS, **settings)
    return folder


@pytest.fixture
def model(original, tmp_path):
    return shutil.copytree(original, tmp_path / "model")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("task", ["tagging", "entities"])
def test_pruned_suggestions_read_back_as_a_list(trained, lasa, task):
    texts = [row.get("text") or " ".join(row["tokens"]) for row in samples.rows(task, 6, seed=1)]
    Path("texts.txt").write_text("\n".join(texts))
    Path("ORG.txt").write_text("New York City")
    lasa("terms", "suggest", trained(task)[0], "texts.txt", "--terms", "ORG.txt", "--output", "new.csv")
    assert TermList.load("new.csv") == TERMS
    printed = lasa("terms", "suggest", trained(task)[0], "texts.txt", "--terms", "ORG.txt").out.splitlines()
    assert printed[0] == "term\ttype\tcount\toccurrences\tscore\texample"
    Path("new.tsv").write_text("\n".join(line for line in printed if not line.startswith("new york")))
    assert TermList.load("new.tsv") == TermList({"Bob": "PER"})


def test_the_models_own_terms_are_not_suggested(model):
    found = {entity["text"] for row in predict(model, TEXTS) for entity in row["entities"]}
    suggested = {row["term"] for row in suggest_terms(model, TEXTS)}
    assert found >= set(TERMS)
    assert suggested == found - set(TERMS)


def test_what_suggest_refuses(trained, lasa):
    with pytest.raises(LaSAError, match="a model that finds entities"):
        suggest_terms(trained("classes")[0], TEXTS)
    refused = lasa("terms", "suggest", "model", "texts.txt", "--terms", "a.tsv", "--output", "a.tsv", status=1)
    assert "a.tsv is part of the input" in refused.err


def test_a_new_list_changes_only_itself_and_the_card(original, model, lasa):
    OTHERS.save("others.tsv")
    expected = list(predict(model, TEXTS, terms=OTHERS))
    assert "Terms in model: 4; 2 added, 0 removed." in lasa("terms", "set", "model", "model", "others.tsv").err
    assert list(predict(model, TEXTS)) == list(predict(model / "adapter", TEXTS)) == expected
    assert expected != list(predict(original, TEXTS))

    assert set_terms(model, OTHERS) == {"terms": 3, "added": 0, "removed": 1}
    before, after = contents(original), contents(model)
    changed = {Path(name).name for name in before | after if before.get(name) != after.get(name)}
    assert changed == {"terms.lasa.gz", "README.md"}
    assert (model / "README.md").read_text().count("replaced after training") == 1


def test_an_export_takes_a_new_list(original, tmp_path):
    export(original, tmp_path / "onnx")
    set_terms(tmp_path / "onnx", OTHERS)
    [row] = predict(tmp_path / "onnx", ["to the city in new york"])
    assert [entity["text"] for entity in row["entities"] if entity["listed"]] == ["city"]
    TermList({"city": "Drug"}).save(tmp_path / "onnx/terms.lasa.gz")
    with pytest.raises(LaSAError, match=r"terms\.lasa\.gz is not a list for this export"):
        predict(tmp_path / "onnx", ["to the city"])


def test_a_refusal_or_the_same_list_changes_nothing(original, model, trained, tmp_path):
    with pytest.raises(LaSAError, match="does not know the type 'Drug'"):
        set_terms(model, {"aspirin": "Drug"})
    with pytest.raises(LaSAError, match="made without a term list"):
        set_terms(shutil.copytree(trained("tagging")[0], tmp_path / "unlisted"), TERMS)
    with pytest.raises(FileNotFoundError, match="is not a model's folder"):
        set_terms("someone/model", TERMS)
    set_terms(model, TERMS)
    assert contents(model) == contents(original)


@pytest.mark.parametrize("content", ["", "term,type\n"])
def test_an_empty_file_is_refused(original, model, lasa, content):
    Path("new.csv").write_text(content)
    assert "no terms" in lasa("terms", "set", model, "new.csv", status=1).err.splitlines()[-1]
    assert contents(model) == contents(original)


def test_the_old_list_can_be_put_back(model, lasa):
    OTHERS.save("others.tsv")
    kept = "model/.cache/huggingface/previous-terms.lasa.gz"
    assert f"Kept the old list as {kept}." in lasa("terms", "set", "model", "others.tsv").err
    lasa("terms", "set", "model", kept)
    assert (TermList.load(model), TermList.load(kept)) == (TERMS, OTHERS)


def test_two_additions_at_once_both_stay(model, monkeypatch):
    set_now = replacing._set
    monkeypatch.setattr(replacing, "_set", lambda *arguments: time.sleep(0.3) or set_now(*arguments))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda term: set_terms(model, [model, {term: "LOC"}]), ["city", "film"]))
    assert TermList.load(model) == TERMS | OTHERS


def test_an_interruption_leaves_the_old_list(model, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (model / "README.md").unlink()
    before = contents(model)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        set_terms(model, OTHERS)
    assert contents(model) == before


def test_a_damaged_list_is_replaced_and_a_linked_one_left_whole(model, tmp_path):
    (model / "terms.lasa.gz").write_text("[]")
    (tmp_path / "shared.lasa.gz").hardlink_to(model / "adapter" / "terms.lasa.gz")
    assert set_terms(model, OTHERS) == {"terms": 3, "added": None, "removed": None}
    assert TermList.load(model) == TermList.load(model / "adapter") == OTHERS
    assert TermList.load(tmp_path / "shared.lasa.gz") == TERMS

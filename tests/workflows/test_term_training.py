"""Training with a term list, editing it afterwards, and what else has to carry it."""

import csv
import json
import random
import shutil
import warnings
from functools import cache
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, pipeline

from lasa_hf import LaSAError, TermList
from lasa_hf.data import load_data
from lasa_hf.predict.loading import load_trained
from lasa_hf.quality.explaining import explain
from lasa_hf.workflows import evaluate, export, predict, train
from tests.workflows import samples

TERMS = {"new york": "LOC", "Bob": "PER"}
QUICK = {"bf16": False, "save_strategy": "no", "max_length": 40, "learning_rate": 0.01}
MARKING = ["tagging", "entities"]


def rows(task):
    if task == "entities":
        return [row | {"entities": row["entities"][1:]} for row in samples.rows(task)]
    return samples.rows(task)


def found(folder, text, **settings):
    (row,) = predict(folder, [text], **settings)
    return [(entity["text"], entity["label"], entity["listed"]) for entity in row["entities"]]


@pytest.fixture(scope="module")
def with_list(tmp_path_factory, steady_base):
    @cache
    def make(task, **settings):
        folder = tmp_path_factory.mktemp("listed") / task
        settings = QUICK | {"max_steps": 40, "terms": TERMS, "recipe": "standard"} | settings
        return folder, train(load_data(rows(task)), steady_base(), folder, **settings)

    return make


@pytest.mark.parametrize("task", MARKING)
def test_the_list_only_adds_counts_of_each_row(with_list, task):
    (folder, report), (plain, _) = with_list(task), with_list(task, terms=None)
    weights, without = (load_file(each / "model.safetensors") for each in (folder, plain))
    added = {name.rpartition(".")[2]: weights.pop(name) for name in weights.keys() - without.keys()}
    torch.testing.assert_close(weights, without, atol=0, rtol=0)
    count = report["training"]["rows"]
    assert added["hits"][1:].max() == count * (1 if task == "entities" else 2)  # "Bob" goes on for two pieces.
    assert (report["training"]["terms"], report["training"]["term_matches"]) == (2, 2 * count)
    assert "term list is published with the model" in (folder / "README.md").read_text()
    assert "term" not in (plain / "README.md").read_text().lower().replace("determin", "")


@pytest.mark.parametrize("task", MARKING)
def test_added_terms_are_found_and_not_kept(with_list, task):
    folder, _ = with_list(task)
    text, known = "Sue moved to new york", ("new york", "LOC", True)
    assert found(folder, text, terms={"Sue": "PER"}) == [("Sue", "PER", True), known]
    assert found(folder, text) == [known]
    data = [{"text": "to Sue", "entities": [{"start": 3, "end": 6, "label": "PER"}]}]
    assert [evaluate(folder, data, terms=terms)["metrics"]["entity_f1"] for terms in (None, {"Sue": "PER"})] == [0, 1]


def test_what_is_not_listed_is_found_too(with_list):
    folder, _ = with_list("entities", terms=TermList({"new york": "LOC"}))
    assert found(folder, "Bob moved to new york") == [("Bob", "PER", False), ("new york", "LOC", True)]
    assert AutoTokenizer.from_pretrained(folder).term_types == ["LOC", "PER"]


def test_the_pipelines_give_the_same(with_list):
    text = "Bob moved to new york"
    folder, _ = with_list("entities")
    (row,) = predict(folder, [text])
    assert pipeline("entity-recognition", str(folder))(text) == [pytest.approx(each) for each in row["entities"]]
    folder, _ = with_list("tagging")
    tagged = pipeline("token-classification", str(folder), aggregation_strategy="first")([text, "Bob"], batch_size=2)
    (row,) = predict(folder, [text])
    assert [float(each["score"]) for each in tagged[0]] == pytest.approx([each["score"] for each in row["entities"]])


@pytest.mark.parametrize("task", ["tagging", "classes"])  # The runtime's tests have entities.
def test_an_export_takes_added_terms(with_list, task, tmp_path):
    folder, _ = with_list(task)
    export(folder, tmp_path / "onnx")
    texts, terms = ["Bob moved to new york or city", ""], {"city": ["PER", "LOC"]}
    ours, exported = (json.dumps(list(predict(each, texts, terms=terms))) for each in (folder, tmp_path / "onnx"))
    rounded = {"parse_float": lambda number: round(float(number), 3)}
    assert json.loads(ours, **rounded) == json.loads(exported, **rounded)


def test_int8_keeps_what_the_list_adds(with_list, tmp_path):
    folder, _ = with_list("entities")
    assert export(folder, tmp_path, int8=True)["int8_largest_difference"] < 0.5
    assert found(tmp_path, "Bob moved to Qux", terms={"Qux": "LOC"}) == [("Bob", "PER", True), ("Qux", "LOC", True)]


@pytest.mark.parametrize("settings", [{"lora_rank": 2}, {"freeze_encoder": True}], ids=str)
def test_an_encoder_that_does_not_train(with_list, settings):
    folder, report = with_list("entities", max_steps=2, **settings)
    counts = load_file(folder / "model.safetensors")["classifier.listed_spans.labelled"]
    assert counts.tolist() == [report["training"]["rows"]] * 2
    assert found(folder, "to new york") == [("new york", "LOC", True)]
    if "lora_rank" in settings:
        assert list(predict(folder / "adapter", ["to new york"])) == list(predict(folder, ["to new york"]))


def test_a_classifier_learns_a_type_and_not_its_terms(steady_base, tmp_path):
    generator = random.Random(0)
    names = {"".join(generator.choices("abcdefgh", k=4)): ("Drug", "Food")[number % 2] for number in range(90)}
    data = [{"text": f"the {name} was good", "label": kind.lower()} for name, kind in names.items()]
    terms = dict(list(names.items())[:70])
    labelled = load_data(data[:60], validation=data[60:70])
    assert train(labelled, steady_base(), tmp_path, terms=terms, **QUICK)["metrics"]["accuracy"] == 1
    assert evaluate(tmp_path, data[70:], terms=names)["metrics"]["accuracy"] == 1
    assert evaluate(tmp_path, data[70:])["metrics"]["accuracy"] < 0.8
    predicted = list(predict(tmp_path, [row["text"] for row in data[:4]]))
    assert predicted[0]["terms"] == [{"label": "Drug", "text": next(iter(names)), "start": 4, "end": 8}]
    assert load_data(predicted).labels == ("drug", "food")
    # With every span masked, nothing is left to tell a drug from a food.
    model, tokenizer = load_trained(tmp_path)[:2]
    drug, food = (explain(model, tokenizer, row["text"], label="drug") for row in data[:2])
    assert drug.baseline == pytest.approx(food.baseline, abs=1e-5)
    slowly = QUICK | {"max_steps": 1, "learning_rate": 1e-6, "recipe": "standard"}
    assert train(labelled, tmp_path, tmp_path / "on", terms={"zz": "New"}, **slowly)["metrics"]["accuracy"] == 1


def test_training_on_keeps_the_list_and_adds_to_it(with_list, tmp_path):
    folder, _ = with_list("entities")
    with pytest.warns(UserWarning, match="No label is named like the list's 'Genre'"):
        train(rows("entities"), folder, tmp_path, terms={"film": "Genre"}, max_steps=1, **QUICK)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert (tokenizer.terms, tokenizer.term_types) == (TermList(TERMS | {"film": "Genre"}), ["LOC", "PER", "Genre"])


def test_a_list_that_never_matches_is_warned_of(steady_base, tmp_path):
    with pytest.warns(UserWarning, match="No term of the list occurs in the training rows"):
        train(rows("entities"), steady_base(), tmp_path, terms={"Paris": "LOC"}, max_steps=1, **QUICK)


def test_the_commands(with_list, lasa):
    folder, _ = with_list("entities")
    Path("new.txt").write_text("Sue moved to new york\n")
    Path("people.tsv").write_text("Sue\tPER\n")
    Path("drugs.tsv").write_text("aspirin\tDrug\n")
    printed = lasa("predict", folder, "new.txt", "--terms", "people.tsv", "--per-entity", "--format", "csv").out
    table = list(csv.DictReader(printed.splitlines()))
    assert list(table[0]) == ["row", "label", "score", "text", "start", "end", "listed", "sentence"]
    assert (table[0]["text"], table[0]["listed"].lower()) == ("Sue", "true")
    refusal = lasa("predict", folder, "new.txt", "--terms", "people.tsv", "--terms", "drugs.tsv", status=1).err
    assert "does not know the type 'Drug'. It knows 'LOC', 'PER'" in refusal
    plain, _ = with_list("entities", terms=None)
    assert "Train it with --terms" in lasa("predict", plain, "new.txt", "--terms", "people.tsv", status=1).err


def test_another_models_tokenizer_is_refused(with_list, tmp_path):
    folder = shutil.copytree(with_list("entities")[0], tmp_path / "model")
    AutoTokenizer.from_pretrained(with_list("entities", terms=None)[0]).save_pretrained(folder)
    with pytest.raises(LaSAError, match="different `term_types`"), warnings.catch_warnings(action="ignore"):
        predict(folder, ["Bob"])

"""A model's ids, wherever it answers."""

import csv
import json
import shutil

import pytest
import spacy
from transformers import pipeline

import lasa_runtime
from lasa_hf import TermList
from lasa_hf.terms import set_terms
from lasa_hf.workflows import evaluate, export, load, suggest_terms, train
from tests.workflows import samples
from tests.workflows.servers import call, serving

TEXT = "she moved to new york city as well Bob"
IDS = {"new york city": "<nyc>", "new york": "ny"}
FOUND = [("new york city", "<nyc>", "new york city"), ("new york", "ny", "new york"), ("Bob", None, None)]


def with_ids(rows, ids):
    def entities(row):
        return [each | {"id": ids.get(row["text"][each["start"] : each["end"]])} for each in row["entities"]]

    return [row | {"entities": entities(row)} for row in rows]


def links(entities):
    return [(each["text"], each["id"], each["name"]) for each in entities]


@pytest.fixture(scope="module")
def model(tmp_path_factory, steady_base):
    """It has no list, so its ids come from the labelled mentions."""
    folder = tmp_path_factory.mktemp("linking") / "model"
    settings = {"max_steps": 100, "learning_rate": 0.01, "bf16": False, "save_strategy": "no", "max_length": 40}
    train(with_ids(samples.rows("entities"), IDS), steady_base(), folder, estimate=False, **settings)
    return folder


def test_every_way_to_predict_gives_the_ids(model, tmp_path, lasa):
    loaded = load(model)
    assert (links(loaded(TEXT)["entities"]), loaded.terms.has_ids) == (FOUND, True)
    assert links(pipeline("entity-recognition", model=str(model))(TEXT)) == FOUND
    export(model, tmp_path / "export")
    with serving(lasa_runtime.load(tmp_path / "export")) as port:
        _, answer = call(port, {"inputs": TEXT}, "/", **{"Content-Type": "application/json"})
    assert [each["id"] for each in answer] == ["<nyc>", "ny", None]

    nlp = spacy.blank("en")
    nlp.add_pipe("lasa", config={"model": str(tmp_path / "export")})
    assert [span.kb_id_ for span in nlp(TEXT).ents] == ["<nyc>", ""]

    (tmp_path / "a.jsonl").write_text(json.dumps({"id": 5, "text": TEXT}))
    lasa("predict", "export", "a.jsonl", "--per-entity", "--output", "a.csv")
    table = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["input_id"], row["id"]) for row in table] == [("5", "<nyc>"), ("5", "ny"), ("5", "")]


def test_ids_are_edited_without_training_and_suggested(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    set_terms(folder, [folder, TermList([("New Yorks", "LOC", "state"), ("new york", "LOC", "state")])])
    assert links(load(folder)(TEXT)["entities"])[1] == ("new york", "state", "New Yorks")
    suggested = {row["term"]: (row["id"], row["id_name"]) for row in suggest_terms(folder, [TEXT])}
    assert suggested == {"new york city": ("<nyc>", "new york city"), "Bob": (None, None)}
    set_terms(folder, {"Bob": "PER"})
    assert list(load(folder)(TEXT)["entities"][0]) == ["label", "score", "text", "start", "end", "listed"]


def test_evaluate_scores_ids_and_shows_the_wrong_ones(model, tmp_path):
    rows = with_ids(samples.rows("entities", 2), {"new york city": "ny", "new york": "ny", "Bob": "b"})
    rows[0]["entities"].append({"start": 0, "end": rows[0]["text"].index(" "), "label": "LOC", "id": "x"})
    scores = evaluate(model, rows, report=tmp_path / "report.html")
    expected = {"id_accuracy": 2 / 6, "id_precision": 2 / 4, "id_recall": 2 / 7}
    assert {name: scores["metrics"][name] for name in expected} == expected
    assert (scores["mistakes"]["wrong_id"], scores["mistakes"]["no_id"]) == (2, 2)
    page = (tmp_path / "report.html").read_text()
    assert "Wrong or missing id (4)" in page
    assert page.count("&lt;nyc&gt;") == page.count("not in the list") == 2
    corrected = evaluate(model, rows, terms=TermList([("new york city", "ORG", "ny")]), against=model)
    assert [each["metrics"]["id_accuracy"] for each in (corrected, corrected["against"])] == [4 / 6, 2 / 6]
    assert "id_accuracy" not in evaluate(model, samples.rows("entities", 2))["metrics"]

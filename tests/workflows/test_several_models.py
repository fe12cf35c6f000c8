"""A classifier and an entity model in one row."""

import json
from dataclasses import replace

import pytest

import lasa_runtime
from lasa_hf.workflows import predict
from tests.processes import ROOT
from tests.workflows.servers import EXPORT, call, serving

pytestmark = pytest.mark.one_version

TEXTS = ["she moved to new york city as well Bob", "good " * 200, " "]


@pytest.fixture(scope="module")
def labeller():
    return lasa_runtime.load(EXPORT)


@pytest.fixture(scope="module")
def finder(trained):
    return lasa_runtime.load(trained("entities")[0])


def test_a_row_has_what_each_model_gives_alone(labeller, finder, lasa, tmp_path):
    alone = zip(labeller.predict(TEXTS, top_k=2), finder.predict(TEXTS), strict=True)
    expected = [label | entities for label, entities in alone]
    assert expected[0]["label"]
    assert expected[0]["entities"]
    assert list(predict([finder, labeller], TEXTS, top_k=2)) == expected
    (tmp_path / "new.jsonl").write_text("".join(f"{json.dumps({'text': text})}\n" for text in TEXTS))
    lasa("predict", labeller, finder, "new.jsonl", "--top-k=2", "--output=both.json")
    assert json.loads((tmp_path / "both.json").read_text().replace("line 3", "row 3")) == expected
    with serving(labeller, finder) as port:
        (row,) = predict([labeller, finder], TEXTS[:1], top_k=2, spans=True)
        assert call(port, {"inputs": TEXTS[0], "top_k": 2, "spans": True}) == (200, [row])


def test_a_classifier_reads_a_taggers_words(labeller, trained):
    (row,) = predict([labeller, trained("tagging")[0]], [words := TEXTS[0].split()])
    assert (row["tokens"], row["score"]) == (words, labeller(TEXTS[0])["score"])
    assert "Bob" in [entity["text"] for entity in row["entities"]]


def test_terms_go_to_the_model_that_has_a_list(labeller):
    folder = ROOT / "tests/fixtures/format-2/bert"
    listed = lasa_runtime.load(folder)
    terms = {"moved": listed.tokenizer.term_types[0]}
    (row,) = predict([labeller, listed], TEXTS[:1], terms=terms)
    assert row == labeller(TEXTS[0]) | listed(TEXTS[0], terms=terms)


def test_what_would_clash_is_refused_at_the_start(labeller, finder, lasa):
    for command in (["serve", EXPORT, EXPORT, "--port=0"], ["predict", EXPORT, EXPORT, "missing.csv"]):
        assert "would both give 'label'" in lasa(*command, status=1).err
    of_pairs = lasa_runtime.load(EXPORT)
    of_pairs._backend.task = replace(of_pairs._backend.task, texts=("one", "other"))
    for models, options, message in [
        ([finder, finder], {}, "would both give 'entities'"),
        ([labeller, finder], {"per_entity": True}, "both models would give 'label'"),
        ([of_pairs, finder], {}, "takes pairs"),
        ([], {}, "at least one model"),
    ]:
        with pytest.raises(lasa_runtime.LaSAError, match=message):
            predict(models, TEXTS, **options)

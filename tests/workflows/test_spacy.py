import shutil
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Span

from lasa_hf import LaSAError
from lasa_hf.workflows import load
from tests.workflows import samples

TEXT = "she moved to new york city as well Bob"


def pipeline(model, **config):
    """Nothing here imports the component, so only its entry point can have registered it."""
    nlp = spacy.blank("en")
    nlp.add_pipe("lasa", config={"model": str(model), **config})
    return nlp


def found(spans):
    return [(span.text, span.label_) for span in spans]


@pytest.mark.parametrize("task", ["classes", "multi-label"])
def test_cats_has_every_label_and_a_batch_is_one_call(trained, task, monkeypatch):
    model, nlp = load(trained(task)[0]), pipeline(trained(task)[0])
    texts = [next(iter(row.values())) for row in samples.rows(task, 4)]
    expected = [{each["label"]: each["score"] for each in row["top_k"]} for row in model(texts, top_k=2)]
    sizes, predict = [], (own := nlp.get_pipe("lasa").loaded).predict
    monkeypatch.setattr(own, "predict", lambda texts, **more: sizes.append(len(texts)) or predict(texts, **more))
    *docs, blank = nlp.pipe([*texts, " "], batch_size=4)
    assert [doc.cats for doc in docs] == [pytest.approx(cats) for cats in expected]
    assert (blank.cats, sizes) == ({}, [4, 0])


def test_ents_has_the_outer_entities_and_spans_all(trained):
    nlp = pipeline(trained("entities")[0])
    doc = nlp(TEXT)
    assert found(doc.ents) == [("new york city", "ORG"), ("Bob", "PER")]
    assert set(found(doc.spans["lasa"])) == {*found(doc.ents), ("new york", "LOC")}
    assert [score > 0.3 for score in doc.spans["lasa"].attrs["scores"]] == [True] * 3
    assert found(nlp(" ").spans["lasa"]) == []

    earlier = nlp.make_doc(TEXT)
    earlier.ents = [Span(earlier, 5, 6, "PLACE")]
    assert found(nlp(earlier).ents) == [("new york", "LOC"), ("city", "PLACE"), ("Bob", "PER")]


def test_a_saved_pipeline_holds_its_export(exported, tmp_path):
    original = shutil.copytree(exported("entities")[1], tmp_path / "export")
    pipeline(original, spans_key="sc").to_disk(saved := tmp_path / "pipeline")
    shutil.rmtree(original)
    spacy.load(saved).to_disk(saved)
    assert Path(saved, "lasa/model.onnx").is_file()
    assert len(spacy.load(saved)(TEXT).spans["sc"]) == 3


def test_saving_replaces_an_earlier_model_and_nothing_else(exported, tmp_path):
    (notes := tmp_path / "lasa/notes/mine.txt").parent.mkdir(parents=True)
    notes.write_text("mine")
    nlp = pipeline(exported("entities")[1])
    with pytest.raises(LaSAError, match="exists already"):
        nlp.to_disk(tmp_path)
    for name in ("config.json", "model.safetensors"):
        (tmp_path / "lasa" / name).write_text("{}")
    nlp.to_disk(tmp_path)
    assert (notes.read_text(), (tmp_path / "lasa/model.safetensors").exists()) == ("mine", False)
    assert len(spacy.load(tmp_path)(TEXT).ents) == 2

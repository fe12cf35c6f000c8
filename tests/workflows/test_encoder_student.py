"""Distilling into a smaller encoder."""

import json
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from lasa_hf import LaSAError
from lasa_hf.data.options import ReadOptions
from lasa_hf.tasks import Entities
from lasa_hf.teach.encoder_student import sort_texts
from lasa_hf.workflows import distill, evaluate, train
from tests.workflows import samples

QUICK = {"max_steps": 60, "learning_rate": 0.01, "bf16": False}
SENTENCES = [row["text"] for row in samples.rows("entities", 220, seed=1)]


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_an_entity_student_keeps_the_list_and_takes_labelled_rows(steady_base, lasa):
    rows, encoder = samples.rows("entities", 20), steady_base("roberta")
    train(rows, steady_base(), "teacher", terms={"Bob": "PER"}, estimate=False, **QUICK)
    files = write("raw.jsonl", [{"text": text} for text in SENTENCES]), write("rows.jsonl", rows)
    flags = "--set", "max_steps=60", "--learning-rate", "0.01"
    printed = lasa("distill", "teacher", *files, "--student", encoder, "--output", "student", *flags)
    report = json.loads(printed.out)
    assert report["rows"] + report["held_out_rows"] == len({*SENTENCES}) + 20
    assert f"with an F1 of {report['agreement']:.1%}" in printed.err
    assert evaluate("student", samples.rows("entities", 20, seed=2))["metrics"]["entity_f1"] > 0.8
    assert json.loads(Path("student/config.json").read_text())["text_config"]["model_type"] == "roberta"
    assert AutoTokenizer.from_pretrained("student").terms == AutoTokenizer.from_pretrained("teacher").terms
    assert "whoever can download the model can read every term" in Path("student/README.md").read_text()


@pytest.mark.parametrize("task", ["classes", "multi-label"])
def test_a_classifier_student_answers_as_its_teacher(trained, steady_base, tmp_path, task):
    texts = [row["review"] for row in samples.rows("classes", 220, seed=1)]
    report = distill(trained(task)[0], texts, tmp_path, student=steady_base(), **QUICK)
    assert report["agreement"] > 0.8
    assert next(iter(evaluate(tmp_path, samples.rows(task, 20, seed=2))["metrics"].values())) > 0.8


def test_tags_are_read_as_entities_and_a_file_of_empty_lists_as_unlabelled(tmp_path):
    task, tagged = Entities(("text",), ("entities",), ("LOC", "PER")), samples.rows("tagging", 3)
    files = [write(tmp_path / "a.jsonl", tagged), write(tmp_path / "b.jsonl", [{"text": "Bob is in", "entities": []}])]
    _, rows, texts = sort_texts(task, files, None, ReadOptions())
    assert [sorted(each["label"] for each in row["label"]) for row in rows] == [["LOC", "PER"]] * 3
    assert texts == ["Bob is in"]


def test_refusals(trained, steady_base, tmp_path):
    with pytest.raises(LaSAError, match="labels that the teacher lacks: 'film', 'good'"):
        distill(trained("classes")[0], samples.topics(3), tmp_path, student=steady_base())
    with pytest.raises(LaSAError, match="0 distinct texts without a label, too few"):
        distill(trained("classes")[0], samples.rows("classes"), tmp_path, student=steady_base())
    with pytest.raises(LaSAError, match="Name an encoder as the `student`"):
        distill(trained("entities")[0], SENTENCES, tmp_path)

"""A student without attention, and its teacher as the fallback."""

import json
import pickle
import shutil

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from lasa_hf import LaSAError
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.serve.access import Access
from lasa_hf.serve.app import create_app
from lasa_hf.serve.service import Service
from lasa_hf.train.recipes.student import save_table
from lasa_hf.workflows import distill, evaluate, export, load, predict, train
from tests import tiny
from tests.workflows import samples
from tests.workflows.servers import call, listening

QUICK = {"num_train_epochs": 6}
ODD_TEXTS = [
    *tiny.TEXTS[:3],
    " a  good\tfilm\n",
    "bad \0 good",
    "[SEP] café, 東京 \u0301a 👍",
    "a \ud800",
    "so bad " * 90,
]


def texts(count, seed=1):
    return [row["review"] for row in samples.rows("classes", count, seed)]


def labels(rows):
    return [row["label"] for row in rows]


def edited(folder, copy, **settings):
    config = shutil.copytree(folder, copy) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    return copy


@pytest.fixture(scope="session")
def distilled(once, trained):
    """A function from a task to the folders of a teacher and its student, and the report."""

    @once
    def make(parent, task="classes"):
        teacher = trained(task)[0]
        return teacher, parent / "student", distill(teacher, texts(300), parent / "student", **QUICK)

    return make


@pytest.mark.parametrize("task", ["classes", "multi-label"])
def test_the_student_answers_as_its_teacher(distilled, task):
    teacher, student, report = distilled(task)
    wanted, found = (labels(load(model).predict(texts(50, seed=2))) for model in (teacher, student))
    assert sum(set(a) == set(b) for a, b in zip(wanted, found, strict=True)) >= 47
    assert report["agreement"] > 0.9
    assert report["fallback"]["share"] <= 0.15
    assert report["rows"] + report["held_out_rows"] == len(set(texts(300)))
    assert json.loads((student / "training.json").read_text()) == report


def test_the_command_reads_a_column_and_reports(lasa, trained):
    samples.write_csv("pool.csv", [{"note": "she was", "body": text} for text in texts(250)])
    printed = lasa("distill", trained("classes")[0], "pool.csv", "--text", "body", "--output", "out", "--epochs", 1)
    assert "held-out texts" in printed.err
    assert json.loads(printed.out)["settings"]["num_train_epochs"] == 1


@pytest.mark.parametrize(
    ("task", "pool", "message"),
    [
        ("classes", texts(20) * 20, "20 distinct texts, too few"),
        ("classes", [], "0 distinct texts"),
        ("classes", [text for text in texts(600) if "good" in text], "the same answer"),
        ("tagging", texts(300), "is for tagging"),
    ],
)
def test_what_cannot_be_distilled(trained, tmp_path, task, pool, message):
    with pytest.raises(LaSAError, match=message):
        distill(trained(task)[0], pool, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_every_way_to_predict_agrees(distilled, tmp_path):
    student, given = distilled()[1], [text for text in ODD_TEXTS if text.strip()]
    export(student, tmp_path / "onnx")
    wanted = pipeline("text-classification", str(student))([text.strip() for text in given])
    wanted = [pytest.approx({"text": text} | row, abs=1e-5) for text, row in zip(given, wanted, strict=True)]
    for model in map(load, (student, tmp_path / "onnx")):
        assert model.predict(given) == wanted
        assert model.predict([{"text": text} for text in given]) == wanted
        assert "so" in model._backend.words
    spans = load(student).explain("the film was good").spans
    assert max(spans, key=lambda span: span.contribution).text == "good"


@pytest.mark.parametrize("architecture", ["roberta", "xlm-roberta"])
def test_remembered_words_give_the_tokenizer_s_pieces(architecture, tmp_path):
    tiny.save_encoder(architecture, tmp_path / "encoder")
    teacher = AutoModelForSequenceClassification.from_pretrained(tmp_path / "encoder")
    teacher.save_pretrained(tmp_path / "encoder")
    backend = TorchBackend.load(tmp_path / "encoder")
    backend.tokenizer.add_tokens(["new york"])
    save_table(backend, tiny.TEXTS, tmp_path / "table")
    AutoModelForSequenceClassification.from_pretrained(tmp_path / "table").save_pretrained(tmp_path / "table")
    tokenizer, given = AutoTokenizer.from_pretrained(tmp_path / "table"), [*ODD_TEXTS[:-2], "in new york"]
    found = {
        given[row]: ids[mask > 0].tolist()
        for rows, inputs in TorchBackend.load(tmp_path / "table").words.batches(given)
        for row, ids, mask in zip(rows, inputs["input_ids"], inputs["attention_mask"], strict=True)
    }
    assert len(found) >= 3
    assert found == {text: tokenizer(text)["input_ids"] for text in found}


def test_padding_changes_nothing(distilled):
    model = load(distilled()[1])
    for side in ("left", "right"):
        batch = model.tokenizer(["good", "the film was bad"], padding=True, padding_side=side, return_tensors="pt")
        alone = model.model(**model.tokenizer("good", return_tensors="pt")).logits
        torch.testing.assert_close(model.model(**batch).logits[:1], alone)


def test_the_teacher_takes_the_texts_below_the_cut(distilled, lasa, tmp_path):
    (teacher, student, _), rows = distilled(), samples.rows("classes", 20, seed=3)
    given = [row["review"] for row in rows]
    own, taught = (load(model).predict(given) for model in (student, teacher))
    cut = sum(sorted(row["score"] for row in own)[4:6]) / 2
    student = edited(student, tmp_path / "student", fallback_below=cut)
    wanted = [
        pytest.approx(
            a | {"answered_by": "student"} if a["score"] >= cut else b | {"answered_by": "teacher"}, abs=1e-6
        )
        for a, b in zip(own, taught, strict=True)
    ]
    assert pickle.loads(pickle.dumps(load(student, fallback=teacher))).predict(given) == wanted
    samples.write_csv("texts.csv", [{"text": text} for text in given])
    assert (
        list(map(json.loads, lasa("predict", student, "texts.csv", "--fallback", teacher).out.splitlines())) == wanted
    )
    with listening(create_app(Service([load(student)], Access(), 10_000, 50, fallback=load(teacher)))) as port:
        assert call(port, {"inputs": given}, **{"Content-Type": "application/json"}) == (200, wanted)
    assert evaluate(student, rows, fallback=teacher)["fallback_share"] == 0.25


def test_a_fallback_may_list_the_labels_in_another_order(distilled, tmp_path):
    teacher, student, _ = distilled()
    student = edited(student, tmp_path / "student", fallback_below=2)
    swapped = edited(teacher, tmp_path / "teacher", id2label=dict(enumerate(load(teacher).labels[::-1])))
    assert labels(predict(student, texts(4), fallback=swapped)) == labels(predict(swapped, texts(4)))


def test_what_cannot_fall_back(distilled, tmp_path):
    teacher, student, _ = distilled()
    for model, fallback, message in [
        (teacher, student, "is for a classifier from `lasa distill`"),
        (student, distilled("multi-label")[0], "needs a model for classes"),
        (student, edited(teacher, tmp_path / "other", id2label={0: "disliked", 1: "fine"}), "'fine', 'liked'"),
    ]:
        with pytest.raises(LaSAError, match=message):
            load(model, fallback=fallback)


def test_a_student_trains_on_but_not_with_lora(distilled, tmp_path):
    student, rows = distilled()[1], samples.rows("classes", 12)
    train(rows, student, tmp_path / "more", max_steps=2, estimate=False)
    assert evaluate(tmp_path / "more", rows)["metrics"]["accuracy"] > 0.9
    with pytest.raises(LaSAError, match="no attention for LoRA"):
        train(rows, student, tmp_path / "lora", lora_rank=2)


def test_long_texts_are_not_sampled_down_to_too_few(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("lasa_hf.teach.soft_labels.MOST_CHARACTERS", 1000)
    report = distill(trained("classes")[0], texts(300), tmp_path / "out", num_train_epochs=1)
    assert report["rows"] + report["held_out_rows"] == 200

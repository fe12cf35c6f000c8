"""A student without attention, and its teacher as the fallback."""

import json

import pytest

from lasa_hf import LaSAError
from lasa_hf.workflows import distill, load
from tests.workflows import samples

QUICK = {"num_train_epochs": 6}


def texts(count, seed=1):
    return [row["review"] for row in samples.rows("classes", count, seed)]


def labels(rows):
    return [row["label"] for row in rows]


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
        ("regression", texts(300), "is for pairs of texts"),
    ],
)
def test_what_cannot_be_distilled(trained, tmp_path, task, pool, message):
    with pytest.raises(LaSAError, match=message):
        distill(trained(task)[0], pool, tmp_path / "out")
    assert not (tmp_path / "out").exists()

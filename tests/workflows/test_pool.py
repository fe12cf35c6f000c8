"""Classifiers that learn from unlabelled text too."""

from pathlib import Path

import numpy as np
import pytest
import torch

from lasa_hf import LaSAError
from lasa_hf.data import load_data
from lasa_hf.predict.loading import load_config
from lasa_hf.tasks import Classes, MultiLabel
from lasa_hf.teach import model as teaching
from lasa_hf.teach.soft_labels import soft_row
from lasa_hf.train.neighbours import Neighbours
from lasa_hf.train.options import Options
from lasa_hf.train.recipes.few_labels import recipe as few_labels
from lasa_hf.train.start import Start
from lasa_hf.workflows import evaluate, predict, train
from lasa_hf.workflows.training import plan_run
from tests import tiny
from tests.workflows import samples
from tests.workflows.samples import TOPICS, topics

BRIEF = {"max_steps": 4, "bf16": False, "save_strategy": "no"}
POOL = [row["text"] for row in topics(20, seed=2)]
FOREIGN = [row["text"] for row in topics(20, ["bad"], seed=3)]

pytestmark = pytest.mark.filterwarnings("ignore:.* without a label")


@pytest.fixture(scope="module")
def encoder(steady_base):
    return steady_base().removesuffix("base") + "plain"


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr("lasa_hf.LaSATokenizer._default_dictionary", staticmethod(tiny.dictionary))
    monkeypatch.setattr(teaching, "LEAST_POOL_TEXTS", 30)


def planned(encoder, data, unlabelled=None, **reading):
    data = load_data(data, validation_share="auto", **reading)
    return plan_run(data, Start(encoder), Options(arguments=BRIEF), load_config(encoder), unlabelled)


def test_neighbours_outvote_a_wrong_guess_but_not_a_label():
    noise = torch.randn(40, 8, generator=torch.Generator().manual_seed(0))
    truth = torch.eye(2).repeat(20, 1)
    guessed = truth.clone()
    guessed[[0, 7]] = 1 - truth[[0, 7]]
    spread = Neighbours(truth.repeat(1, 4) + noise / 10).spread(guessed, 0.9, fixed=1)
    assert (spread.argmax(1) != truth.argmax(1)).nonzero().tolist() == [[0]]
    assert spread.sum(1).tolist() == pytest.approx([1] * 40, abs=1e-5)


def test_a_soft_row_keeps_only_the_scores_that_matter():
    logits, labels = np.array([2, 2, -9.0]), ("a", "b", "c")
    for task, score in ((Classes(labels=labels), 0.5), (MultiLabel(labels=labels), 0.8808)):
        wanted = [{"label": label, "score": pytest.approx(score, abs=1e-4)} for label in "ab"]
        assert soft_row(task, "text", logits)["soft_label"] == wanted


def test_the_pool_gets_its_labels_and_foreign_texts_are_left_out(encoder):
    rows = teaching.taught_by_model(planned(encoder, topics(6), POOL + FOREIGN)).rows.to_list()[18:]
    assert len(rows) > 40
    assert all(row["source"] == "model" and row["label"] in row["text"] for row in rows)


def test_only_labelled_rows_are_scored_and_abstaining_works(encoder, tmp_path):
    report = train(topics(6), encoder, tmp_path, unlabelled=POOL, **BRIEF)
    assert report["rows"] <= 18 < 40 < report["training"]["guessed_rows"]
    assert evaluate(tmp_path, topics(10, seed=1))["metrics"]["accuracy"] > 0.9
    answers = [row["label"] for row in predict(tmp_path, [POOL[0], FOREIGN[0]], abstain_below=0.4)]
    assert answers == ["film", None]


def test_the_pool_cannot_hand_a_left_out_row_its_label(encoder, tmp_path, monkeypatch):
    """Here each row's label is noise, and the pool is taught to repeat it."""
    monkeypatch.setattr(few_labels, "MANY_LABELS", 3)
    monkeypatch.setattr(few_labels, "_CLEARLY_WORSE", 1)
    rows = [{"text": row["review"], "label": "abc"[at % 3]} for at, row in enumerate(samples.rows("classes", 60))]
    echoes = [row | {"text": f"{row['text']} {word}"} for row in rows for word in ("as", "or", "in")]
    monkeypatch.setattr(teaching, "labelled_by_neighbours", lambda *_: echoes)
    report = train(rows, encoder, tmp_path, unlabelled=[row["text"] for row in echoes], **BRIEF)
    assert report["estimate"]["method"].startswith("leave-one-out")
    assert report["metrics"]["accuracy"] < 0.55


def test_multi_label(encoder, tmp_path):
    def listed(rows):
        return [{"text": row["text"], "labels": [row["label"]]} for row in rows]

    data = load_data(listed(topics(6)), validation=listed(topics(10, seed=1)), task="multi-label")
    report = train(data, encoder, tmp_path, unlabelled=POOL, **BRIEF)
    assert report["training"]["guessed_rows"] > 40
    assert report["metrics"]["micro_f1"] > 0.9


def test_from_descriptions_alone(encoder, tmp_path):
    report = train(None, encoder, tmp_path, descriptions={name: name for name in TOPICS}, unlabelled=POOL, **BRIEF)
    assert report["training"]["rows"] == report["training"]["guessed_rows"] > 40
    assert "fine_tuned" not in report["settings"]
    assert report["unscored"].startswith("No row was labelled by a person.")
    assert evaluate(tmp_path, topics(10, seed=1))["metrics"]["accuracy"] > 0.9


@pytest.mark.parametrize("name", ["texts.txt", "texts.csv"])
def test_data_without_any_label_is_the_pool_of_the_descriptions(encoder, lasa, name):
    Path("texts.txt").write_text("".join(f"{text.capitalize()}.\n" for text in POOL))
    samples.write_csv("texts.csv", [{"text": text, "label": ""} for text in POOL])
    samples.write_csv("labels.csv", [{"label": label, "description": label} for label in TOPICS])
    printed = lasa("train", name, "--descriptions", "labels.csv", "--model", encoder, "--dry-run")
    assert "from the descriptions and the unlabelled texts" in printed.out


def test_rows_without_a_label_are_the_pool(encoder, lasa):
    def work(texts, *flags):
        file = samples.write_csv("rows.csv", topics(6) + [{"text": text, "label": ""} for text in texts])
        return lasa("train", file, "--model", encoder, "--dry-run", *flags).out

    assert "extra fit that labels the raw text" in work(POOL)
    assert "on 18 rows, then" in work(POOL, "--no-unlabelled")
    assert "on 18 rows, then" in work(POOL[:10])


def test_the_pool_has_no_labelled_or_held_out_text_and_is_bounded(encoder, monkeypatch):
    rows, held_out = topics(6), topics(2, seed=1)
    known = [row["text"].upper() + "!" for row in rows + held_out]
    new = [f"Text {number}. It stays whole. " * 20 + "End" for number in range(50)]
    assert set(planned(encoder, rows, known + new, validation=held_out).unlabelled) == set(new)
    monkeypatch.setattr(teaching, "MOST_POOL_CHARACTERS", 40 * len(new[-1]))
    assert len(planned(encoder, rows, new).unlabelled) == 40


@pytest.mark.parametrize(
    ("data", "texts", "message"),
    [
        (topics(6), POOL[:5], "only 5 new texts, too few"),
        (topics(6), [" "], "no text"),
        (samples.rows("regression"), POOL, "this task is on pairs"),
    ],
)
def test_refusals(encoder, data, texts, message):
    with pytest.raises(LaSAError, match=message):
        planned(encoder, data, texts)

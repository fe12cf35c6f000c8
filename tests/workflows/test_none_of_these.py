"""Abstaining on texts that are unlike the training rows."""

import json
import shutil

import pytest

from lasa_hf.workflows import evaluate, export, load, predict, train
from tests.workflows.samples import topics

BRIEF = {"max_steps": 10, "bf16": False, "save_strategy": "no"}
KNOWN = topics(5, ["film", "good"], seed=1)
FOREIGN = ["new city new city", "Bob moved Bob moved", "bad bad bad"]
TEXTS = [row["text"] for row in KNOWN] + FOREIGN


@pytest.fixture(scope="module")
def model(steady_base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("none") / "model"
    encoder = steady_base().removesuffix("base") + "plain"
    train(topics(15, ["film", "good"]), encoder, folder, **BRIEF)
    return folder


def abstentions(model, texts):
    return [row["abstained"] for row in predict(model, texts, abstain_below=0.5)]


def edited(model, folder, **settings):
    config = shutil.copytree(model, folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    return folder


def test_foreign_texts_get_no_label_although_one_of_two_classes_has_half_the_score(model):
    assert abstentions(model, TEXTS) == [False] * len(KNOWN) + [True] * len(FOREIGN)
    assert all(row["confidence"] <= row["score"] for row in load(model)(TEXTS, abstain_below=0))


@pytest.mark.parametrize("settings", [{"none_of": None}, {"id2label": {"0": "other", "1": "labels"}}])
def test_a_model_that_has_not_learned_it_for_its_labels_goes_by_the_score(model, tmp_path, settings):
    rows = list(predict(edited(model, tmp_path / "older", **settings), TEXTS, abstain_below=0.5))
    assert not any(row["abstained"] or "confidence" in row for row in rows)
    assert [row["score"] for row in rows] == [row["score"] for row in predict(model, TEXTS)]


def test_it_changes_no_score(model, steady_base, tmp_path, monkeypatch):
    monkeypatch.setattr("lasa_hf.workflows.training.add_none", lambda run: None)
    train(topics(15, ["film", "good"]), steady_base().removesuffix("base") + "plain", tmp_path, **BRIEF)
    assert list(predict(tmp_path, TEXTS)) == [pytest.approx(row, abs=1e-4) for row in predict(model, TEXTS)]


def test_the_export_and_the_coverage_agree(model, tmp_path):
    export(model, tmp_path / "export")
    rows = list(predict(model, TEXTS, abstain_below=0.5))
    assert list(predict(tmp_path / "export", TEXTS, abstain_below=0.5)) == [pytest.approx(x, abs=1e-3) for x in rows]
    steps = evaluate(tmp_path / "export", KNOWN + [{"text": text, "label": "film"} for text in FOREIGN])
    coverage = {step["abstain_below"]: step["coverage"] for step in steps["accuracy_by_coverage"]}
    assert coverage[0.5] == len(KNOWN) / len(TEXTS)


def test_the_texts_of_an_added_label_are_no_longer_foreign(model, tmp_path):
    added = [{"text": "new city " * count + end, "label": "place"} for count in (1, 3) for end in ("", "in", "or")]
    train(added, model, tmp_path, **BRIEF)
    *known, _, foreign = (row["confidence"] / row["score"] for row in predict(tmp_path, TEXTS, abstain_below=0))
    assert foreign < 0.1 < 0.9 < min(known)

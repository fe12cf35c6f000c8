"""Calibrated entity scores, and the threshold wherever a model runs."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from lasa_hf import LaSAError
from lasa_hf.core.decoding_lasa import sigmoid
from lasa_hf.serve.access import Access
from lasa_hf.serve.app import create_app
from lasa_hf.serve.service import Service
from lasa_hf.train.calibration import calibrate_entities
from lasa_hf.workflows import evaluate, load, predict, train
from tests.workflows import samples
from tests.workflows.servers import listening, receive, send

ROWS = samples.rows("entities", 6, seed=1)
TEXTS = [row["text"] for row in ROWS]


def scores_of(rows):
    return [entity["score"] for row in rows for entity in row["entities"]]


def test_overconfident_scores_are_calibrated_and_precision_meets_recall():
    generator = np.random.default_rng(0)
    logits = generator.uniform(-8, 14, 4000)
    are_right = generator.random(4000) < sigmoid(0.25 * logits + 0.4)
    wanted = int(1.25 * are_right.sum())
    settings = calibrate_entities(sigmoid(logits), are_right, wanted, has_list=False)
    assert settings["entity_calibration"] == pytest.approx([0.25, 0.4], rel=0.15)
    given = are_right[sigmoid(0.25 * logits + 0.4) > settings["entity_threshold"]]
    assert abs(given.mean() - given.sum() / wanted) < 0.05


def test_the_threshold_stays_within_reach_of_a_listed_term():
    logits = np.linspace(-8, 14, 500)
    for has_list in (False, True):
        settings = calibrate_entities(sigmoid(logits), logits > 3, int((logits > 3).sum()), has_list)
        scale, shift = settings["entity_calibration"]
        assert (sigmoid(np.array(shift - 0.5 * scale)) + 0.01 > settings["entity_threshold"]) == has_list


def test_only_evaluation_mode_is_calibrated(trained):
    folder, _ = trained("entities")
    model, batch = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)("Bob", return_tensors="pt")
    scale, shift = model.config.entity_calibration
    torch.testing.assert_close(model(**batch).logits, scale * model.train()(**batch).logits + shift)
    with pytest.raises(LaSAError, match="a positive scale and a shift"):
        AutoConfig.from_pretrained(folder, entity_calibration=[-1, 0])


def test_training_on_calibrates_the_raw_scores_anew(trained, tmp_path):
    folder = shutil.copytree(trained("entities")[0], tmp_path / "edited")
    AutoConfig.from_pretrained(folder, entity_calibration=[0.01, -3]).save_pretrained(folder)
    report = train(samples.rows("entities", 9, seed=5), folder, tmp_path / "out", max_steps=1, learning_rate=1e-9)
    assert report["metrics"]["entity_f1"] > 0.9
    assert min(scores_of(predict(tmp_path / "out", TEXTS))) > 0.5


@pytest.mark.parametrize("task", ["entities", "tagging"])
def test_a_threshold_leaves_out_what_scores_less(lasa, trained, task):
    folder, rows = trained(task)[0], samples.rows(task, 6, seed=1)
    texts = [row.get("text") or row["tokens"] for row in rows]
    scores = scores_of(predict(folder, texts))
    middle = sum(sorted(scores)[len(scores) // 2 :][:2]) / 2
    kept = [score for score in scores if score > middle]
    assert 0 < len(kept) < len(scores)
    model = load(folder, threshold=middle)
    assert scores_of(model(texts)) == scores_of(load(folder)(texts, threshold=middle)) == kept
    assert scores_of(model(texts, threshold=min(scores) - 0.01)) == scores

    with open("rows.json", "w") as file:
        json.dump(rows, file)
    printed = lasa("predict", folder, "rows.json", "--threshold", middle).out
    assert scores_of(map(json.loads, printed.splitlines())) == kept
    report = json.loads(lasa("evaluate", folder, "rows.json", "--threshold", middle).out)
    assert (report["threshold"], report["metrics"]["entity_recall"]) == (middle, len(kept) / len(scores))
    assert report["calibration_error"] == pytest.approx(1 - np.mean(kept))
    for step in report["by_threshold"]:
        assert step["recall"] == np.mean(np.array(scores) > step["threshold"])
        assert (step["precision"] is None) == (step["recall"] == 0)


def test_the_server_has_a_threshold_and_a_request_its_own(trained):
    models = [load(trained(task)[0]) for task in ("classes", "entities")]
    with listening(create_app(Service(models, Access(), 10_000, 8, threshold=1 - 1e-9))) as port:
        (_, own), (_, asked), (status, _) = (
            receive(send(port, {"inputs": TEXTS} | more)) for more in ({}, {"threshold": 0.5}, {"threshold": 1e-9})
        )
    assert (len(scores_of(own)), len(scores_of(asked)), status) == (0, 3 * len(TEXTS), 422)


def test_a_wrong_threshold_is_refused(trained):
    with pytest.raises(LaSAError, match="`threshold` is for a model that finds entities"):
        load(trained("classes")[0], threshold=0.5)
    with pytest.raises(LaSAError, match="between 0 and 1"):
        evaluate(trained("entities")[0], ROWS, threshold=90.0)

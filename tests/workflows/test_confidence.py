"""The likeliest labels, abstaining, calibration, and the warning of a model that has learned nothing."""

import json
import math
import shutil
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, pipeline

from lasa_hf import LaSAError
from lasa_hf.core.decoding_lasa import Choice, one_label, several_labels
from lasa_hf.data import load_data
from lasa_hf.quality.baseline import warn_if_no_better
from lasa_hf.tasks import Classes, MultiLabel, Regression
from lasa_hf.tasks.labelling import calibration_error
from lasa_hf.workflows import evaluate, predict
from tests.workflows import samples

TEXTS = ["the film was good as well", "bad", "good bad", "bad city", "or"]


@pytest.fixture(scope="module")
def unsure(trained, tmp_path_factory):
    """Like `trained`, but with scores that differ from text to text."""

    @cache
    def make(task):
        folder = shutil.copytree(trained(task)[0], tmp_path_factory.mktemp("unsure") / task)
        model = AutoModelForSequenceClassification.from_pretrained(folder)
        model.classifier.output.weight.detach().mul_(0.05)
        model.config.none_of = None  # The change would make every text foreign.
        model.save_pretrained(folder)
        return str(folder)

    return make


def odds(*probabilities):
    return torch.tensor(probabilities).logit()


@pytest.mark.parametrize("task", ["classes", "multi-label"])
@pytest.mark.parametrize("count", [1, 5])
def test_top_k_is_the_pipelines(unsure, task, count):
    folder = unsure(task)
    theirs = pipeline("text-classification", folder)(TEXTS, top_k=count)
    for row, plain, ranked in zip(predict(folder, TEXTS, top_k=count), predict(folder, TEXTS), theirs, strict=True):
        assert row.pop("top_k") == [item | {"score": pytest.approx(item["score"], rel=1e-4)} for item in ranked]
        assert row == plain


@pytest.mark.parametrize(("least", "label"), [(0, "a"), (0.5, "a"), (0.51, None), (1, None)])
def test_a_score_at_the_threshold_is_answered(least, label):
    result = one_label(np.zeros(2, np.float32), "ab", Choice(1, least))
    assert result == {"label": label, "score": 0.5, "abstained": not label, "top_k": [{"label": "a", "score": 0.5}]}


@pytest.mark.parametrize(
    ("scores", "labels"), [((0.9, 0.1), ["a"]), ((0.1, 0.1), []), ((0.9, 0.3), None), ((0.7, 0.1), None)]
)
def test_one_label_in_doubt_withholds_them_all(scores, labels):
    result = several_labels(odds(*scores).numpy(), "ab", Choice(abstain_below=0.8))
    assert (result["label"], result["score"] is None, result["abstained"]) == (labels, labels is None, labels is None)


@pytest.mark.filterwarnings("error")
def test_huge_logits():
    logits = np.array([-1e4, 1e4], np.float32)
    assert one_label(logits, "ab", Choice()) == {"label": "b", "score": 1}
    assert several_labels(logits, "ab", Choice()) == {"label": ["b"], "score": [1]}


@pytest.mark.parametrize(
    "choice", [{"top_k": n} for n in (0, 1.5, True, "2")] + [{"abstain_below": p} for p in (-1, 80, math.nan, "0.5")]
)
def test_a_bad_choice_is_refused_before_the_model_is_loaded(choice):
    with pytest.raises(LaSAError, match=f"`{next(iter(choice))}` has to be"):
        predict("no-model", TEXTS, **choice)


@pytest.mark.parametrize("task", ["regression", "tagging", "entities"])
def test_other_tasks_refuse(lasa, trained, task):
    Path("a.txt").write_text("good")
    for flag in ("--top-k", "--abstain-below"):
        printed = lasa("predict", trained(task)[0], "a.txt", flag, 1, status=1)
        assert f"{flag} is for a model that labels whole texts, not for {task}." in printed.err


@pytest.mark.parametrize("task", ["classes", "multi-label"])
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_an_abstained_row_reads_back_as_unlabelled(lasa, unsure, task, name):
    folder = unsure(task)
    texts = list(dict.fromkeys(next(iter(row.values())) for row in samples.rows(task)))
    Path("texts.json").write_text(json.dumps(texts))
    rows = list(predict(folder, texts, top_k=1 if task == "classes" else 2))
    sureness = [min(max(item["score"], 1 - item["score"]) for item in row["top_k"]) for row in rows]
    least = sorted(set(sureness))[1]
    count = sum(sure < least for sure in sureness)
    lasa("predict", folder, "texts.json", "--top-k", 2, "--abstain-below", least, "--spans", "--output", name)
    with pytest.warns(UserWarning, match=f"left out {count} rows? on which the model abstained"):
        data = load_data(name)
    read = {row["text"]: row["label"] for row in [*data.train, *data.validation]}
    tidy = sorted if task == "multi-label" else str
    expected = {row["text"]: tidy(row["label"]) for row, sure in zip(rows, sureness, strict=True) if sure >= least}
    assert (data.task, read) == (task, expected)


@pytest.mark.filterwarnings("ignore")
def test_an_abstained_row_counts_once_it_is_labelled():
    rows = [{"text": f"a {n}", "label": "ab"[n % 2], "score": 0.5, "abstained": True} for n in range(6)]
    data = load_data([*rows, rows[0] | {"label": None}])
    assert len(data.train) + len(data.validation) == 6


def test_calibration_error():
    assert calibration_error([0.75] * 4, [True, True, True, False]) == 0
    # Too sure in one bin and too modest in another do not cancel out.
    assert calibration_error([1.0, 0.94, 0.56, 0.56], [True, False, True, True]) == pytest.approx(0.455)
    assert calibration_error([], []) is None


def test_accuracy_against_coverage():
    logits = torch.tensor([[0.97, 0.03], [0.15, 0.85], [0.65, 0.35], [0.55, 0.45]]).log()
    scores = Classes(labels=("a", "b")).score_logits(["a", "b", "b", "unknown"], list(logits))
    steps = {step["abstain_below"]: (step["coverage"], step["accuracy"]) for step in scores["accuracy_by_coverage"]}
    assert [steps[least] for least in (0, 0.6, 0.8, 0.99)] == [(1, 0.5), (0.75, 2 / 3), (0.5, 1), (0, None)]
    assert scores["calibration_error"] == pytest.approx((0.03 + 0.15 + 0.65 + 0.55) / 4)


def test_several_labels_are_scored_by_those_given_and_covered_as_sets():
    scores = MultiLabel(labels=("a", "b")).score_logits([["a"], ["a"]], [odds(0.97, 0.03), odds(0.85, 0.65)])
    steps = {step["abstain_below"]: (step["coverage"], step["accuracy"]) for step in scores["accuracy_by_coverage"]}
    assert (steps[0.6], steps[0.7]) == ((1, 0.5), (0.5, 1))
    assert scores["calibration_error"] == pytest.approx((0.03 + 0.15 + 0.65) / 3)


def test_evaluate_covers_what_predict_answers(unsure):
    folder = unsure("classes")
    rows = [*samples.rows("classes", 8), *({"review": text, "verdict": "liked"} for text in TEXTS)]
    for step in evaluate(folder, rows)["accuracy_by_coverage"]:
        answered = [row for row in predict(folder, rows, abstain_below=step["abstain_below"]) if row["label"]]
        assert step["coverage"] == len(answered) / len(rows)
        assert step["accuracy"] == (np.mean([r["label"] == r["verdict"] for r in answered]) if answered else None)


@pytest.mark.parametrize(
    ("task", "true", "predicted", "expected"),
    [
        (Classes, "aaab", "aaaa", "the most frequent answer, 'a': its accuracy is 0.750, against 0.750"),
        (Classes, "aaab", "aaab", None),
        (Classes, "aaaa", "aaab", None),
        (MultiLabel, [[], [], [], ["a"], ["a"], ["b"]], [[]] * 6, "the most frequent answer, 'a'"),
        (MultiLabel, [[], ["a"], ["b"]], [[], ["a"], []], None),
        (Regression, [1.0, 2.0, 3.0], [11.0, 12.0, 13.0], "the mean, 2: its rmse is 10.000, against 0.816"),
        (Regression, [1.0, 2.0, 3.0], [1.5, 2.0, 2.5], None),
    ],
)
def test_no_better_than_one_answer_for_all(task, true, predicted, expected):
    task = task(labels=("a", "b"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_if_no_better(task, list(true), task.score(list(true), list(predicted))["metrics"])
    assert [expected in str(each.message) for each in caught] == ([True] if expected else [])


def test_evaluate_warns(trained):
    rows = samples.rows("classes", 8)
    swapped = [row | {"verdict": other["verdict"]} for row, other in zip(rows, rows[::-1], strict=True)]
    with pytest.warns(UserWarning, match="no better than always giving the most frequent answer"):
        evaluate(trained("classes")[0], swapped)

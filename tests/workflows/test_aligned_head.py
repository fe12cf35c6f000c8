"""The head for pairs, from training to export."""

import logging
import random

import pytest

from lasa_hf.workflows import compare, evaluate, export, train
from tests import tiny
from tests.workflows import samples

BRIEF = {"learning_rate": 0.01, "bf16": False, "dictionary": tiny.dictionary()}
ALIGNED = {"head_type": "cnn-aligned"}


def test_the_aligned_head_learns_whether_two_texts_share_a_word(encoder_folder, tmp_path):
    generator, rows = random.Random(0), []
    for number in range(400):
        words = generator.sample("abcdefghijklmnopqrstuvwxyz", 4)
        rows.append({"sentence1": f"{words[0]} {words[1]}", "sentence2": f"{words[2]} {words[3 * (number % 2)]}"})
        rows[-1]["label"] = ("shared", "distinct")[number % 2]
    encoder = tiny.save_encoder(
        "bert", tmp_path / "plain", hidden_size=64, num_hidden_layers=1, initializer_range=0.02
    )
    settings = BRIEF | {"max_steps": 80, "seeds": 1, "freeze_encoder": True}
    paper, aligned = compare(rows, encoder, tmp_path / "out", arms=["lasa", "cnn-aligned"], **settings)["arms"]
    assert paper["mean"] < 0.7 < 0.85 < aligned["mean"]


@pytest.mark.one_version
def test_it_exports_and_warns_of_an_encoder_that_trains(encoder_folder, tmp_path):
    rows = samples.rows("regression")
    with pytest.warns(UserWarning, match="suits `freeze_encoder`"):
        train(rows, encoder_folder(), tmp_path / "out", variant=ALIGNED, max_steps=5, **BRIEF)
    export(tmp_path / "out", tmp_path / "onnx")
    exported, trained = (evaluate(tmp_path / name, rows)["metrics"] for name in ("onnx", "out"))
    assert exported == pytest.approx(trained, rel=1e-3, abs=1e-3)


def test_a_comparison_gives_that_warning_too(encoder_folder, tmp_path):
    settings = BRIEF | {"arms": ["plain", "cnn-aligned"], "seeds": 1, "max_steps": 1}
    with pytest.warns(UserWarning, match="suits `freeze_encoder`"):
        compare(samples.rows("regression"), encoder_folder(), tmp_path, **settings)


@pytest.mark.parametrize(("task", "advised"), [("regression", True), ("classes", False)])
def test_it_is_advised_for_frozen_pairs(encoder_folder, tmp_path, caplog, task, advised):
    with caplog.at_level(logging.INFO, "lasa_hf"):
        train(samples.rows(task), encoder_folder(), tmp_path, freeze_encoder=True, max_steps=1, **BRIEF)
    assert ("`head_type='cnn-aligned'`" in caplog.text) == advised


def test_a_cap_on_spans_gets_a_warning(encoder_folder, tmp_path):
    settings = BRIEF | {"variant": ALIGNED | {"max_spans": 3}, "freeze_encoder": True, "max_steps": 1}
    with pytest.warns(UserWarning, match="no second text to compare"):
        train(samples.rows("regression"), encoder_folder(), tmp_path, **settings)


def test_a_tagger_refuses_it(encoder_folder, tmp_path):
    with pytest.raises(ValueError, match="A tagger pools nothing across spans"):
        train(samples.rows("tagging"), encoder_folder(), tmp_path, variant=ALIGNED)

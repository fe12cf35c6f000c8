"""New work gets the default head, and work that is under way keeps its own."""

import json
import random
from pathlib import Path

import pytest
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoConfig

from lasa_hf.workflows import compare, init_checkpoint, train
from tests import tiny
from tests.workflows import samples

BRIEF = {"learning_rate": 0.01, "bf16": False, "dictionary": tiny.dictionary()}
PAPER = {"head_type": "cnn-cnn"}


def forget_the_head(folder):
    """Make the records those of the first release, which named a head only when the user had."""
    for file in Path(folder).glob("*.json"):
        saved = json.loads(file.read_text())
        for record in (saved, saved.get("settings", {})):
            record.pop("default_head", None)
            record.pop("head_type", None)
        file.write_text(json.dumps(saved))


def test_the_default_head_learns_whether_two_texts_share_a_word(encoder_folder, tmp_path):
    generator, rows = random.Random(0), []
    for number in range(400):
        words = generator.sample("abcdefghijklmnopqrstuvwxyz", 4)
        rows.append({"sentence1": f"{words[0]} {words[1]}", "sentence2": f"{words[2]} {words[3 * (number % 2)]}"})
        rows[-1]["label"] = ("shared", "distinct")[number % 2]
    encoder = tiny.save_encoder(
        "bert", tmp_path / "plain", hidden_size=64, num_hidden_layers=1, initializer_range=0.02
    )
    settings = BRIEF | {"max_steps": 80, "seeds": 1, "freeze_encoder": True}
    paper, default = compare(rows, encoder, tmp_path / "out", arms=["cnn-cnn", "lasa"], **settings)["arms"]
    assert paper["mean"] < 0.7 < 0.85 < default["mean"]


def test_a_plain_encoder_gets_the_default_and_a_checkpoint_keeps_its_head(encoder_folder, tmp_path):
    init_checkpoint(encoder_folder(), tmp_path / "base", tiny.dictionary(), variant=PAPER)
    for model, head in ((encoder_folder(), "cnn-aligned"), (tmp_path / "base", "cnn-cnn")):
        report = train(samples.rows("regression"), model, tmp_path / head, max_steps=1, **BRIEF)
        assert report["settings"]["head_type"] == AutoConfig.from_pretrained(tmp_path / head).head_type == head


def test_a_run_of_the_first_release_resumes_with_the_papers_head(encoder_folder, tmp_path, monkeypatch):
    def run(name, **settings):
        train(samples.rows("regression"), encoder_folder(), tmp_path / name, max_steps=24, **BRIEF, **settings)
        return load_file(tmp_path / name / "model.safetensors")

    def stop(self, args, state, *_, **__):
        if state.global_step == 22:
            raise KeyboardInterrupt

    def interrupt(**settings):
        with monkeypatch.context() as patch:
            patch.setattr("lasa_hf.workflows.progress.TrainingProgress.on_step_end", stop)
            with pytest.raises(KeyboardInterrupt):
                run("stopped", **settings)

    interrupt(variant=PAPER)
    forget_the_head(tmp_path / "stopped/unfinished")
    interrupt(resume=True)
    assert_close(run("stopped", resume=True), run("whole", variant=PAPER), atol=1e-4, rtol=0)


def test_a_comparison_of_the_first_release_goes_on_with_the_papers_head(encoder_folder, tmp_path):
    def heads(name, arm, seeds):
        settings = BRIEF | {"arms": ["plain", arm], "seeds": seeds, "max_steps": 1}
        report = compare(samples.rows("regression"), encoder_folder(), tmp_path / name, **settings)
        return [run["settings"]["head_type"] for run in report["runs"][seeds:]]

    heads("old", {"name": "lasa", **PAPER}, 1)
    forget_the_head(tmp_path / "old/runs")
    assert heads("old", "lasa", 2) == heads("old", {"name": "lasa", **PAPER}, 2) == ["cnn-cnn"] * 2
    with pytest.raises(ValueError, match="other settings: head_type"):
        heads("old", {"name": "lasa", "head_type": "cnn-aligned"}, 2)
    assert heads("new", "lasa", 1) == ["cnn-aligned"]

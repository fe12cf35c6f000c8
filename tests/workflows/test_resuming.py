"""A run goes on only as it began, and one that diverges stops and leaves its folder free."""

import json
import math
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file
from transformers import Trainer, TrainingArguments

from lasa_hf import LaSAError
from lasa_hf.core.errors_lasa import DivergedError
from lasa_hf.data import load_data
from lasa_hf.quality.comparing.runs import Runner
from lasa_hf.train.trainer import LossWatch
from lasa_hf.workflows import compare, pretrain, train
from tests import tiny
from tests.workflows import samples

ROWS = samples.rows("classes")
# With held-out rows, a run trains no further models for an estimate.
SPLIT = load_data(ROWS)
BRIEF = {"max_steps": 4, "save_steps": 2, "bf16": False, "batch_size": 4, "max_length": 16}
PHRASES = {"dictionary": tiny.dictionary()}
JOBS = {
    "full": lambda model="encoder", data=SPLIT, **more: train(data, model, "out", **BRIEF | PHRASES | more),
    "lora": lambda model="encoder", **more: JOBS["full"](model, lora_rank=2, **more),
    "frozen": lambda model="encoder", **more: JOBS["full"](model, freeze_encoder=True, **more),
    "pretrain": lambda model="encoder", **more: pretrain("corpus.txt", model, "out", **BRIEF | more),
}
CHECKPOINT = Path("out/unfinished/checkpoint-2")


@pytest.fixture(autouse=True)
def _work(tmp_path, monkeypatch, encoder_folder):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoder_folder(), "encoder")
    Path("corpus.txt").write_text("\n\n".join(tiny.TEXTS * 10))


def interrupt(job, **settings):
    def stop_after_two(self, *args, step=Trainer.training_step):
        if self.state.global_step == 2:
            raise KeyboardInterrupt
        return step(self, *args)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Trainer, "training_step", stop_after_two)
        job(**settings)


def change_json(file, **values):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | values))


def other_encoders():
    """Each part of the folder `encoder` changed in turn. The original ends up in `moved`."""
    shutil.copytree("encoder", "moved")
    weights = load_file("moved/model.safetensors")
    for part, change in {
        "weights": lambda: save_file(
            {name: value + 1 for name, value in weights.items()}, "encoder/model.safetensors"
        ),
        "config": lambda: change_json("encoder/config.json", hidden_act="relu"),
        "tokenizer": lambda: change_json("encoder/tokenizer_config.json", do_lower_case=False),
    }.items():
        change()
        yield part
        shutil.copytree("moved", "encoder", dirs_exist_ok=True)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_model_is_known_by_its_content(job, caplog):
    interrupt(job)
    for part in other_encoders():
        with pytest.raises(LaSAError, match=f"other settings: (corpus, )?the model's {part}\\."):
            job(resume=True)
    with caplog.at_level("INFO", "lasa_hf"):
        job("moved", resume=True)
    assert "Resuming from checkpoint-2" in caplog.text


def test_a_comparison_knows_its_model_by_content():
    def run(model):
        return compare(ROWS, model, "out", arms=["plain", "lasa"], seeds=1, **BRIEF | PHRASES)["runs"]

    first = run("encoder")
    for part in other_encoders():
        with pytest.raises(LaSAError, match=f"other settings: the model's {part}\\."):
            run("encoder")
    assert run("moved") == first


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_a_checkpoint_that_lacks_a_part_is_refused(job):
    interrupt(job)
    (weights,) = CHECKPOINT.glob("*.safetensors")
    whole = {file: file.read_bytes() for file in (weights, *CHECKPOINT.glob("*.pt*"))}
    assert len(whole) == 4

    def refused(file):
        with pytest.raises(LaSAError, match=f"Missing or damaged: {'the weights' if file == weights else file.name}"):
            job(resume=True)
        file.write_bytes(whole[file])

    save_file({name: value.clone() for name, value in list(load_file(weights).items())[1:]}, weights)
    refused(weights)
    for file, content in whole.items():
        file.unlink()
        refused(file)
        file.write_bytes(content[:-50])
        refused(file)


def test_held_out_rows_count_where_they_choose_the_model():
    first, second = (load_data(ROWS, validation=samples.rows("classes", 8, seed)) for seed in (1, 2))
    choosing = {"load_best_model_at_end": True, "eval_strategy": "steps", "eval_steps": 2}
    interrupt(JOBS["full"], data=first, **choosing)
    with pytest.raises(LaSAError, match="other settings: held-out data"):
        JOBS["full"](data=second, resume=True, **choosing)
    change_json(CHECKPOINT / "trainer_state.json", best_model_checkpoint="gone")
    with pytest.raises(LaSAError, match="the best weights so far"):
        JOBS["full"](data=first, resume=True, **choosing)
    shutil.rmtree("out")
    interrupt(JOBS["full"], data=first)
    assert JOBS["full"](data=second, resume=True)["rows"] == 8


def test_a_damaged_record_of_the_settings_is_refused():
    interrupt(JOBS["full"])
    Path("out/unfinished/recipe.json").write_text("[1]")
    with pytest.raises(LaSAError, match=r"recipe\.json is damaged"):
        JOBS["full"](resume=True)


@pytest.mark.parametrize("name", [*JOBS, "compare"])
def test_divergence_stops_a_run_and_a_retry_works(name, caplog):
    job = JOBS.get(name) or (lambda **more: compare(ROWS, "encoder", "out", seeds=1, **BRIEF | PHRASES | more))
    wild = {"learning_rate": 1e9, "max_steps": 100, "logging_steps": 1, "save_steps": 1, "batch_size": 16}
    with caplog.at_level("INFO", "lasa_hf"), pytest.raises(LaSAError, match=r"diverged: the loss is \S+ at step \d\."):
        job(**wild)
    assert "Step 1 of 100: loss" in caplog.text
    assert "loss 0\n" not in caplog.text
    job()


def test_a_comparison_that_diverged_midway_takes_other_settings(monkeypatch):
    def diverge_later(self, arm, seed, run=Runner.run):
        if arm.name == "lasa" and self.options.arguments["learning_rate"] == 1:
            raise DivergedError
        return run(self, arm, seed)

    def job(rate):
        return compare(ROWS, "encoder", "out", arms=["plain", "lasa"], seeds=1, learning_rate=rate, **BRIEF | PHRASES)

    monkeypatch.setattr(Runner, "run", diverge_later)
    with pytest.raises(DivergedError):
        job(1)
    assert [run["recipe"]["learning_rate"] for run in job(0.01)["runs"]] == [0.01, 0.01]
    with pytest.raises(LaSAError, match="other settings: learning_rate"):
        job(0.02)


def test_fp16_may_overflow_now_and_then():
    args = TrainingArguments("out", use_cpu=True)
    args.fp16 = True
    watch = LossWatch(args)
    for loss in [1.0, *[math.nan] * 10, 1e5, *[math.inf] * 10]:
        watch.check(loss, 1)
    with pytest.raises(DivergedError):
        watch.check(math.nan, 1)

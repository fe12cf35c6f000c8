import json
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
import torch
from huggingface_hub.utils import DEFAULT_IGNORE_PATTERNS, filter_repo_objects
from peft import PeftModel
from safetensors.torch import load_file
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    Trainer,
    pipeline,
)

from lasa_hf import LaSAForSequenceClassification
from lasa_hf.data import load_data
from lasa_hf.workflows import evaluate, predict, train
from tests import tiny
from tests.workflows import samples

SETTINGS = {"learning_rate": 0.01, "bf16": False, "max_length": 40, "lora_rank": 4, "dictionary": tiny.dictionary()}


@pytest.fixture(scope="session")
def adapted(tmp_path_factory, encoder_folder, steady_base):
    """A function from a task to the output of a LoRA run and its report. Classes start from a plain encoder."""

    @cache
    def make(task):
        folder = tmp_path_factory.mktemp("lora") / task
        base = encoder_folder() if task == "classes" else steady_base("roberta" if task == "tagging" else "bert")
        data = load_data(samples.rows(task, 200))
        return folder, train(data, base, folder, max_steps=150, save_strategy="no", **SETTINGS)

    return make


@pytest.mark.parametrize(
    ("task", "metric"), [("classes", "accuracy"), ("tagging", "entity_f1"), ("regression", "pearson")]
)
def test_the_merged_model_and_the_adapter_have_both_learnt_the_task(adapted, task, metric):
    folder, report = adapted(task)
    assert report["metrics"][metric] > 0.9
    assert report["settings"]["lora_rank"] == 4
    rows = samples.rows(task, 20, seed=1)
    scores = evaluate(folder, rows)["metrics"]
    assert scores[metric] > 0.8
    assert scores.get("rmse", 0) < 500  # In the prices' own units.
    assert evaluate(folder / "adapter", rows)["metrics"] == pytest.approx(scores)


def test_only_the_attention_projections_and_the_head_change(adapted, encoder_folder):
    folder, _ = adapted("classes")
    before, after = load_file(Path(encoder_folder(), "model.safetensors")), load_file(folder / "model.safetensors")
    encoder = {name.removeprefix("lasa.encoder."): value for name, value in after.items() if name.startswith("lasa.")}
    changes = {name: value - before[name] for name, value in encoder.items() if not torch.equal(value, before[name])}
    assert {name.split(".", 3)[3] for name in changes} == {
        "attention.self.query.weight",
        "attention.self.value.weight",
    }
    assert all(torch.linalg.matrix_rank(change, atol=1e-5) == 4 for change in changes.values())
    assert all(
        "lora_" in name or "classifier" in name for name in load_file(folder / "adapter/adapter_model.safetensors")
    )
    assert not list(folder.rglob("*.bin"))
    assert json.loads((folder / "adapter/adapter_config.json").read_text())["base_model_name_or_path"] is None


@pytest.mark.parametrize(
    ("task", "auto", "kind"),
    [
        ("classes", AutoModelForSequenceClassification, "text-classification"),
        ("regression", AutoModelForSequenceClassification, "text-classification"),
        ("tagging", AutoModelForTokenClassification, "token-classification"),
    ],
)
def test_the_adapter_loads_as_any_model_does(adapted, task, auto, kind, tmp_path):
    folder, _ = adapted(task)
    adapter = shutil.copytree(folder / "adapter", tmp_path / "adapter")
    merged = auto.from_pretrained(folder)
    for model in (
        auto.from_pretrained(adapter),
        auto.from_pretrained(folder, subfolder="adapter"),
        type(merged).from_pretrained(adapter),
    ):
        torch.testing.assert_close(model.state_dict(), merged.state_dict(), atol=0, rtol=0)
        assert not hasattr(model.config, "lora_adapter")
    assert pipeline(kind, str(adapter))(tiny.TEXTS) == pipeline(kind, str(folder))(tiny.TEXTS)
    for loader in (auto, type(merged)):
        model = loader.from_pretrained(adapter, dtype=torch.float64, skip_padding=False)
        assert (model.dtype, model.config.skip_padding) == (torch.float64, False)


@pytest.mark.parametrize("task", ["classes", "tagging"])
def test_only_a_note_that_is_never_uploaded_holds_a_path(adapted, task, tmp_path_factory):
    folder, _ = adapted(task)
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    telling = [name for name in files if bytes(tmp_path_factory.getbasetemp().parent) in (folder / name).read_bytes()]
    assert len(telling) == 1
    assert not list(filter_repo_objects(telling, ignore_patterns=DEFAULT_IGNORE_PATTERNS))


def test_stock_classes_read_both_forms(adapted, encoder_folder):
    folder, _ = adapted("classes")
    (expected,) = predict(folder, tiny.TEXTS[:1])
    assert pipeline("text-classification", str(folder))(tiny.TEXTS[0]) == [
        {"label": expected["label"], "score": pytest.approx(expected["score"])}
    ]
    base = LaSAForSequenceClassification.from_encoder_pretrained(encoder_folder(), num_labels=2)
    batch = AutoTokenizer.from_pretrained(folder / "adapter")(tiny.TEXTS, padding=True, return_tensors="pt")
    torch.testing.assert_close(
        PeftModel.from_pretrained(base, folder / "adapter")(**batch).logits,
        AutoModelForSequenceClassification.from_pretrained(folder)(**batch).logits,
        atol=1e-4,
        rtol=0,
    )


@pytest.mark.one_version
def test_an_adapter_is_explained_and_exported(lasa, adapted):
    folder, _ = adapted("classes")
    lasa("export", folder / "adapter", "exported")
    merged, *others = (
        json.loads(lasa("explain", path, "the film was good").out)["spans"]
        for path in (folder, folder / "adapter", "exported")
    )
    assert others == [[pytest.approx(span, abs=1e-3) for span in merged]] * 2


def test_the_command_resumes_to_the_same_weights(lasa, base_folder, monkeypatch):
    data = samples.write_csv("data.csv", samples.rows("classes"))
    command = ["train", "--lora", data, "--model", base_folder(), "--set", "max_steps=4", "--set", "save_steps=2"]
    settings = json.loads(lasa(*command, "--output", "whole").out)["settings"]
    assert (settings["lora_rank"], settings["learning_rate"]) == (8, 5e-4)

    def stop_after_two(self, *args, step=Trainer.training_step, **kwargs):
        if self.state.global_step == 2:
            raise KeyboardInterrupt
        return step(self, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "training_step", stop_after_two)
        lasa(*command, "--output", "cut", status=130)
    assert "other settings: lora_rank" in lasa(*command, "--output", "cut", "--resume", "--lora-rank", 2, status=1).err
    assert "Resuming from checkpoint-2" in lasa(*command, "--output", "cut", "--resume").err
    torch.testing.assert_close(load_file("cut/model.safetensors"), load_file("whole/model.safetensors"))


def test_an_adapter_refuses_another_base_and_damage(lasa, adapted, encoder_folder):
    data = samples.write_csv("data.csv", samples.rows("classes"))
    adapter = shutil.copytree(adapted("classes")[0] / "adapter", Path("adapter"))

    def change(file, **values):
        (adapter / file).write_text(json.dumps(json.loads((adapter / file).read_text()) | values))

    def error():
        return lasa("predict", adapter, data, status=1).err

    assert "is an adapter" in lasa("train", data, "--model", adapter, "--output", "out", status=1).err
    facts = json.loads((adapter / "config.json").read_text())["lora_adapter"]
    change("config.json", lora_adapter=facts | {"base": "./moved"})
    assert "needs the model that it was trained on" in error()
    tiny.save_encoder("bert", Path("moved"), initializer_range=0.1)
    assert "are not those that adapter was trained on" in error()
    shutil.copytree(encoder_folder(), "moved", dirs_exist_ok=True)
    lasa("predict", adapter, data)

    change("adapter_config.json", target_modules=["query"])
    assert "do not match" in error()
    change("adapter_config.json", target_modules=["query", "value"], r=2)
    assert "do not match" in error()
    (adapter / "adapter_model.safetensors").write_bytes(b"cut")
    assert "cut off or damaged" in error()
    change("config.json", lora_adapter={"format_version": 2})
    assert "Upgrade lasa_hf" in error()
    (adapter / "config.json").unlink()
    assert "merge_and_unload" in error()


def test_a_wrong_rank_or_a_missing_peft_is_named(lasa, adapted, base_folder, monkeypatch):
    folder, _ = adapted("classes")
    data = samples.write_csv("data.csv", samples.rows("classes"))
    command = ["train", data, "--model", base_folder(), "--output", "out"]
    assert "at least 1" in lasa(*command, "--lora-rank", 0, status=1).err
    assert "width, 16" in lasa(*command, "--lora-rank", 17, status=1).err
    monkeypatch.setitem(sys.modules, "peft", None)
    assert 'pip install "peft<1,>=' in lasa(*command, "--lora", status=1).err
    assert 'pip install "peft<1,>=' in lasa("predict", folder / "adapter", data, status=1).err
    assert not Path("out").exists()
    lasa("predict", folder, data)

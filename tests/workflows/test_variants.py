import json
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

from lasa_hf.core.configuration_lasa import HEAD_TYPES
from lasa_hf.data import load_data
from lasa_hf.train.stand_ins import SkippingEncoder, StateCache, frozen_encoder, skipping_padding
from lasa_hf.workflows import evaluate, export, init_checkpoint, train
from tests import tiny
from tests.workflows import samples

AUTOS = [AutoModelForSequenceClassification, AutoModelForTokenClassification]
BRIEF = {"learning_rate": 0.01, "bf16": False, "max_length": 40}


def test_a_variant_is_saved_with_the_checkpoint_and_stays_in_training(lasa, encoder_folder):
    flags = ["--segmenter=random", "--head-type=attention-max", "--no-use-first-token", "--max-spans=9"]
    lasa("init", encoder_folder(), "base", *flags, "--dictionary-size=50")
    data = samples.write_csv("a.csv", samples.rows("classes"))
    lasa("train", data, "--model=base", "--output=out", "--epochs=1", "--max-span-length=2")
    tokenizer, config = AutoTokenizer.from_pretrained("out"), json.loads(Path("out/config.json").read_text())
    assert (tokenizer.segmenter, tokenizer.max_spans, tokenizer.max_span_length) == ("random", 9, 2)
    assert (config["head_type"], config["use_first_token"]) == ("attention-max", False)
    assert (len(tokenizer.dictionary), "of the" in tokenizer.dictionary) == (50, True)


@pytest.mark.parametrize("auto", AUTOS)
@pytest.mark.parametrize("head_type", HEAD_TYPES[1:])
@pytest.mark.one_version
def test_each_head_ignores_padding_compiles_and_trains_in_bf16_under_lora(base_folder, auto, head_type):
    model, tokenizer = (
        auto.from_pretrained(base_folder(), head_type=head_type),
        AutoTokenizer.from_pretrained(base_folder()),
    )
    rows = [(text, tiny.TEXTS[1]) for text in tiny.TEXTS] if head_type == "cnn-aligned" else tiny.TEXTS
    batch = tokenizer([*rows, ""], padding=True, return_tensors="pt")
    alone, logits = model(**tokenizer(rows[:1], return_tensors="pt")).logits[0], model(**batch).logits
    assert_close(logits[0][: len(alone)], alone)
    torch.compiler.reset()
    assert_close(torch.compile(model, fullgraph=True, backend="eager")(**batch).logits, logits)
    adapted = get_peft_model(model, LoraConfig(task_type="SEQ_CLS" if auto is AUTOS[0] else "TOKEN_CLS"))
    with torch.autocast("cpu", torch.bfloat16):
        adapted(**batch).logits.sum().backward()
    assert all(weight.grad.isfinite().all() for weight in adapted.parameters() if weight.requires_grad)


@pytest.mark.one_version
def test_the_other_poolings_export(encoder_folder, tmp_path):
    variant = {"head_type": "attention-max", "use_first_token": False}
    rows = samples.rows("classes")
    train(rows, encoder_folder(), tmp_path / "out", variant=variant, max_steps=5, **BRIEF)
    export(tmp_path / "out", tmp_path / "onnx")
    assert evaluate(tmp_path / "onnx", rows)["classes"] == evaluate(tmp_path / "out", rows)["classes"]


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"head": "cnn-max"}, "no setting 'head'"),
        ({"head_type": "rnn"}, "`head_type` has to be one of"),
        ({"segmenter": "spacy"}, "`segmenter` has to be one of"),
        ({"use_first_token": "no"}, "True or False"),
        ({"dictionary_size": -1}, "from 0 up"),
        ({"max_spans": 0}, "positive"),
    ],
)
def test_bad_variants_are_refused(encoder_folder, tmp_path, variant, message):
    with pytest.raises(ValueError, match=message):
        init_checkpoint(encoder_folder(), tmp_path / "out", variant=variant)


@pytest.mark.parametrize("auto", AUTOS)
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_a_stock_model_gives_its_own_logits_when_it_skips_padding_or_is_frozen(encoder_folder, architecture, auto):
    model = auto.from_pretrained(encoder_folder(architecture))
    batch = AutoTokenizer.from_pretrained(encoder_folder(architecture))(
        tiny.TEXTS, tiny.TEXTS, padding=True, return_tensors="pt"
    )
    real = batch["attention_mask"].bool() if auto is AUTOS[1] else slice(None)
    expected, cache = model(**batch).logits[real], StateCache(model)
    for make_context in (skipping_padding, *[lambda model: frozen_encoder(model, cache)] * 2):
        with make_context(model):
            assert_close(model(**batch).logits[real], expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("task", "metric"), [("classes", "accuracy"), ("tagging", "entity_f1"), ("regression", "pearson")]
)
def test_a_frozen_encoder_reads_each_text_once_and_stays_as_it_was(steady_base, tmp_path, monkeypatch, task, metric):
    forward, read = SkippingEncoder.forward, []
    monkeypatch.setattr(
        SkippingEncoder, "forward", lambda self, ids, *rest: read.append(len(ids)) or forward(self, ids, *rest)
    )
    settings = {"freeze_encoder": True, "max_steps": 150, "recipe": "standard" if task == "classes" else "auto"}
    report = train(load_data(samples.rows(task, 200)), steady_base(), tmp_path, **settings, **BRIEF)
    assert report["metrics"][metric] > 0.8
    assert 150 < sum(read) <= report["training"]["rows"] + report["rows"]
    saved = load_file(tmp_path / "model.safetensors")
    for name, weight in load_file(Path(steady_base(), "model.safetensors")).items():
        assert torch.equal(saved[f"lasa.{name}"], weight)


def test_a_frozen_run_resumes(steady_base, tmp_path, monkeypatch):
    def run(name, **settings):
        return train(
            samples.rows("classes"),
            steady_base(),
            tmp_path / name,
            freeze_encoder=True,
            max_steps=30,
            **BRIEF,
            **settings,
        )

    def stop(self, args, state, *_, **__):
        if state.global_step == 25:
            raise KeyboardInterrupt

    run("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("lasa_hf.train.trainer.TrainingProgress.on_step_end", stop)
        run("stopped")
    run("stopped", resume=True)
    assert_close(
        *(load_file(tmp_path / name / "model.safetensors") for name in ("whole", "stopped")), atol=1e-4, rtol=0
    )


def test_settings_without_effect_are_reported(encoder_folder, tmp_path):
    with pytest.raises(ValueError, match="A tagger pools nothing across spans"):
        train(samples.rows("tagging"), encoder_folder(), tmp_path, variant={"head_type": "cnn-max"})
    with pytest.raises(ValueError, match="has no counts"):
        init_checkpoint(encoder_folder(), tmp_path, tiny.dictionary(), variant={"dictionary_size": 2})

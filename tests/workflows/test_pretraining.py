import json
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from transformers import AutoModelForMaskedLM, AutoTokenizer, TrainingArguments, pipeline

from lasa_hf.pretraining import adapting as pretraining
from lasa_hf.workflows import pretrain
from tests import tiny
from tests.processes import WITHOUT_PACKAGE, launch_two, python
from tests.workflows import samples

BRIEF = {"max_length": 24, "batch_size": 4, "learning_rate": 0.01, "bf16": False}
FLAGS = ["--max-length=24", "--batch-size=4", "--learning-rate=0.01", "--set=bf16=false"]

pytestmark = pytest.mark.filterwarnings("ignore:.*no trained masked-LM head")


@pytest.fixture
def corpus(tmp_path):
    lines = ["she moved to new york city", "the film was good as well", "the film was bad in the city"]
    documents = ("\n".join(lines[(number + line) % 3] for line in range(2 + number % 5)) for number in range(30))
    (tmp_path / "corpus.txt").write_text("\n\n".join(documents))
    return tmp_path / "corpus.txt"


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


@pytest.mark.one_version
def test_both_losses_fall_and_the_result_is_a_plain_encoder(lasa, corpus, encoder_folder, tmp_path):
    report = json.loads(lasa("pretrain", corpus, "--model", encoder_folder(), "--output", "out", *FLAGS).out)
    assert all(report["after"][name] < 0.75 * report["before"][name] for name in ("mlm_loss", "sbo_loss"))
    assert json.loads(Path("out/pretraining.json").read_text()) == report
    assert ModelCard.load("out/README.md").data.pipeline_tag == "fill-mask"
    assert {file.suffix for file in Path("out").iterdir()} == {".json", ".md", ".safetensors"}

    script = """
from transformers import AutoModelForMaskedLM as M
model, loading = M.from_pretrained("out", output_loading_info=True)
print(type(model).__name__, model.config._attn_implementation, bool(loading['missing_keys']))"""
    assert python("-c", WITHOUT_PACKAGE + script, cwd=tmp_path).stdout == "BertForMaskedLM sdpa False\n"
    assert pipeline("fill-mask", "out")("the [MASK] was good")[0]["token_str"] in corpus.read_text().split()
    lasa("init", "out", "base")
    name = "embeddings.word_embeddings.weight"
    torch.testing.assert_close(weights("base")[f"encoder.{name}"], weights("out")[f"bert.{name}"])
    assert not torch.equal(weights(encoder_folder())[name], weights("out")[f"bert.{name}"])
    assert torch.equal(weights(encoder_folder())["pooler.dense.weight"], weights("out")["bert.pooler.dense.weight"])
    lasa("train", samples.write_csv("a.csv", samples.rows("classes")), "--model=out", "--output=tuned", "--epochs=1")


@pytest.mark.parametrize("architecture", list(tiny.ARCHITECTURES)[1:])
def test_every_encoder_is_adapted_with_phrase_masks(corpus, encoder_folder, tmp_path, architecture):
    output, settings = tmp_path / "out", {"masking": "phrases", "dictionary": tiny.dictionary(), "max_steps": 8}
    report = pretrain(corpus, encoder_folder(architecture), output, **BRIEF | settings)
    assert sum(report["after"].values()) < sum(report["before"].values())
    assert not AutoModelForMaskedLM.from_pretrained(output, output_loading_info=True)[1]["missing_keys"]
    plain, adapted = (AutoTokenizer.from_pretrained(name) for name in (encoder_folder(architecture), output))
    assert adapted(tiny.TEXTS) == plain(tiny.TEXTS)


def test_before_and_after_are_scored_on_the_same_masks_and_epochs_get_new_ones(
    corpus, encoder_folder, tmp_path, monkeypatch
):
    mask, masks = pretraining._RepeatableMasking._mask, {}

    def record(self, ids, *others):
        inputs, labels = mask(self, ids, *others)
        masks.setdefault(ids.tobytes(), set()).add(labels.tobytes())
        return inputs, labels

    monkeypatch.setattr(pretraining._RepeatableMasking, "_mask", record)
    settings = {"learning_rate": 1e-12, "batch_size": 16, "train_sampling_strategy": "sequential"}
    report = pretrain(corpus, encoder_folder(), tmp_path / "out", **BRIEF | settings)
    assert report["after"] == pytest.approx(report["before"])
    assert max(map(len, masks.values())) == 3


def test_an_interrupted_run_resumes_to_the_same_weights(corpus, encoder_folder, tmp_path, monkeypatch):
    def run(name, **settings):
        return pretrain(corpus, encoder_folder(), tmp_path / name, **BRIEF, **settings)

    def stop(self, args, state, *_, **__):
        if state.global_step == 25:
            raise KeyboardInterrupt

    expected = run("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(pretraining._RepeatableMasking, "on_step_end", stop, raising=False)
        run("stopped")
    with pytest.raises(FileExistsError, match="`resume`"):
        run("stopped")
    with pytest.raises(ValueError, match="other settings: mlm_probability"):
        run("stopped", resume=True, mlm_probability=0.2)
    assert run("stopped", resume=True) == expected
    torch.testing.assert_close(weights(tmp_path / "stopped"), weights(tmp_path / "whole"))


@pytest.mark.one_version
def test_accelerate_launches_two_processes(corpus, encoder_folder, tmp_path):
    command = ["-m", "lasa_cli", "pretrain", corpus, "--model", encoder_folder(), "--output=out", *FLAGS]
    result = launch_two(*command, "--epochs=2", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert all(report["after"][name] < report["before"][name] for name in ("mlm_loss", "sbo_loss"))
    assert result.stderr.count("Held-out losses before") == 1
    steps = -(-report["corpus"]["segments"] // 4) * 2
    assert f" of {steps}: loss" in result.stderr


def test_a_batch_that_two_processes_cannot_share_is_refused(corpus, encoder_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(TrainingArguments, "world_size", 2)
    with pytest.raises(ValueError, match="evenly among 2 devices"):
        pretrain(corpus, encoder_folder(), tmp_path / "out", **BRIEF | {"batch_size": 3})


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (
            "the film was good\n\nor bad",
            [],
            "too small: it fills 2 segments of up to 96 pieces, and training takes 16",
        ),
        ("\n \n", [], "holds no text"),
        (None, [], "does not exist"),
        ("good", ["--set=eval_strategy=epoch"], "takes no evaluation settings"),
        ("good", ["--set=label_smoothing_factor=0.1"], "cannot reach the two losses"),
        ("good", ["--mlm-probability=15"], "up to 0.5"),
    ],
)
def test_refusals_leave_nothing_behind(lasa, encoder_folder, text, flags, message):
    if text:
        Path("a.txt").write_text(text)
    assert message in lasa("pretrain", "a.txt", "--model", encoder_folder(), "--output=out", *flags, status=1).err
    assert not Path("out").exists()

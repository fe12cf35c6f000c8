"""Every job refuses a damaged model, and takes what only looks like one."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoConfig,
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    ByT5Tokenizer,
    GPT2Config,
    pipeline,
)

from lasa_hf import LaSAError, LaSAForSequenceClassification
from lasa_hf.quality.explaining import rank_phrases
from lasa_hf.workflows import compare, evaluate, export, init_checkpoint, predict, pretrain, train
from tests import tiny
from tests.workflows import samples

ROWS = samples.rows("classes")
BRIEF = {"max_steps": 1, "bf16": False, "dictionary": tiny.dictionary()}
USING = [
    lambda model: predict(model, ROWS),
    lambda model: evaluate(model, ROWS),
    lambda model: rank_phrases(model, ROWS),
    lambda model: export(model, "out"),
]
TRAINING = [
    lambda model: train(ROWS, model, "out", **BRIEF),
    lambda model: compare(ROWS, model, "out", arms=["lasa", "random"], **BRIEF),
]
ON_ENCODERS = [
    lambda model: init_checkpoint(model, "out", tiny.dictionary()),
    lambda model: pretrain("corpus.txt", model, "out"),
]
JOBS = {
    "trained": USING + TRAINING,
    "stock": USING + TRAINING + ON_ENCODERS,
    "base": TRAINING,
    "plain": TRAINING + ON_ENCODERS,
}


@pytest.fixture
def copy_of(trained, base_folder, encoder_folder, tmp_path, monkeypatch):
    """A function from a kind of model, or a stock Auto class, to a copy in the working folder."""
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text("She moved to New York.")

    def make(kind):
        source = trained("classes")[0] if kind == "trained" else base_folder() if kind == "base" else encoder_folder()
        shutil.copytree(source, "model")
        if kind not in ("trained", "base", "plain"):
            auto = AutoModelForSequenceClassification if kind == "stock" else kind
            auto.from_pretrained(source).save_pretrained("model")
        return Path("model")

    return make


def change_weights(folder, change):
    file = folder / "model.safetensors"
    save_file(change({name: value.clone() for name, value in load_file(file).items()}), file, {"format": "pt"})


def without(part):
    return lambda weights: {name: value for name, value in weights.items() if part not in name}


def with_a_further_layer(weights):
    return weights | {
        name.replace(".0.", ".7."): value.clone() for name, value in weights.items() if "layer.0." in name
    }


def with_a_short_bias(weights):
    return {name: value[1:].clone() if name.endswith("query.bias") else value for name, value in weights.items()}


def all_refuse(kind, folder, message):
    for job in JOBS[kind]:
        with pytest.raises(LaSAError, match=message):
            job(folder)
        assert not Path("out").exists()


@pytest.mark.parametrize("kind", JOBS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without("layer.0.output"), r"missing: \S*layer.0.output"),
        (with_a_further_layer, r"unexpected: \S*layer.7"),
        (with_a_short_bias, r"mis-shaped: \S*query.bias"),
    ],
)
def test_weights_that_do_not_fit_the_config(copy_of, kind, change, message):
    change_weights(folder := copy_of(kind), change)
    all_refuse(kind, folder, message)


@pytest.mark.parametrize("kind", ["trained", "stock"])
def test_a_trained_model_without_its_head(copy_of, kind):
    change_weights(folder := copy_of(kind), without("classifier"))
    all_refuse(kind, folder, "missing: classifier")


def test_from_pretrained_fills_a_gap_as_transformers_does(copy_of):
    change_weights(folder := copy_of("trained"), without("classifier"))
    _, found = LaSAForSequenceClassification.from_pretrained(folder, output_loading_info=True)
    assert found["missing_keys"]


@pytest.mark.parametrize("kind", ["trained", "plain"])
@pytest.mark.parametrize(
    ("file", "content"), [("config.json", "[]"), ("tokenizer.json", "Entry not found"), ("tokenizer_config.json", "")]
)
def test_a_file_with_other_content(copy_of, kind, file, content):
    ((folder := copy_of(kind)) / file).write_text(content)
    all_refuse(kind, folder, r"The (config|tokenizer) of model cannot be used|\.json is cut off")


@pytest.mark.parametrize(
    "change", [{"hidden_act": "nope"}, {"hidden_size": "wide"}, {"id2label": {"0": "a", "5": "b"}}]
)
def test_a_config_with_a_wrong_value(copy_of, change):
    file = copy_of("stock") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    all_refuse("stock", file.parent, "config of model cannot be used")


def test_a_stock_model_without_its_tokenizer(copy_of):
    for file in (folder := copy_of("stock")).glob("tokenizer*"):
        file.unlink()
    all_refuse("stock", folder, "no tokenizer files")


def test_a_stock_model_with_another_models_tokenizer(copy_of):
    tiny.TOKENIZERS["byte-bpe"]().save_pretrained(folder := copy_of("stock"))
    all_refuse("stock", folder, "do not belong together")


def test_a_tokenizer_that_cannot_pad(copy_of):
    AutoTokenizer.from_pretrained(folder := copy_of("stock"), pad_token=None).save_pretrained(folder)
    all_refuse("stock", folder, "cannot pad")


def test_a_stock_tagger_whose_tokenizer_gives_no_offsets(encoder_folder, tmp_path):
    config = AutoConfig.from_pretrained(encoder_folder(), vocab_size=400)
    AutoModelForTokenClassification.from_config(config).save_pretrained(tmp_path)
    ByT5Tokenizer().save_pretrained(tmp_path)
    with pytest.raises(LaSAError, match="needs character offsets"):
        predict(tmp_path, tiny.TEXTS)


def test_a_stock_decoder_predicts_in_batches_as_it_does_alone(tmp_path):
    config = GPT2Config(vocab_size=400, n_embd=16, n_layer=1, n_head=2, initializer_range=0.2)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    tiny.TOKENIZERS["byte-bpe"]().save_pretrained(tmp_path)
    alone = [row["score"] for row in pipeline("text-classification", str(tmp_path))(tiny.TEXTS)]
    assert [row["score"] for row in predict(tmp_path, tiny.TEXTS)] == pytest.approx(alone, abs=1e-5)


def test_an_export_whose_config_names_other_labels(tmp_path):
    file = shutil.copytree(Path(__file__).parent / "fixtures/export-1", tmp_path / "export") / "config.json"
    labels = {"id2label": dict(enumerate("abc")), "label2id": None}
    file.write_text(json.dumps(json.loads(file.read_text()) | labels))
    with pytest.raises(LaSAError, match=r"scores 2 labels, and its config\.json names 3"):
        predict(file.parent, tiny.TEXTS)


def test_a_stock_tagger_may_keep_a_pooler_and_old_buffers(copy_of):
    folder = copy_of(AutoModelForTokenClassification)
    expected = list(predict(folder, tiny.TEXTS))
    leftovers = {"bert.pooler.dense.bias": torch.zeros(16), "bert.embeddings.position_ids": torch.arange(96)[None]}
    change_weights(folder, lambda weights: weights | leftovers)
    assert list(predict(folder, tiny.TEXTS)) == expected


@pytest.mark.parametrize("kind", [AutoModelForMaskedLM, "stock"])
def test_an_encoder_may_bring_any_head(copy_of, kind):
    assert train(ROWS, copy_of(kind), "out", **BRIEF)["training"]["rows"] == len(ROWS)


def test_a_model_of_its_authors_own_class_serves_as_an_encoder_only(copy_of):
    file = copy_of(AutoModelForTokenClassification) / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"architectures": ["BertCrfForTokenClassification"]}))
    change_weights(file.parent, lambda weights: weights | {"crf.transitions": torch.zeros(2, 2)})
    assert train(ROWS, file.parent, "out", **BRIEF)["training"]["rows"] == len(ROWS)
    with pytest.raises(LaSAError, match=r"unexpected: crf\.transitions"):
        predict(file.parent, tiny.TEXTS)

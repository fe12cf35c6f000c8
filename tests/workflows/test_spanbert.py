"""A checkpoint like SpanBERT's: cased BERT, half-precision pickled weights, no heads, no tokenizer config."""

import json
import string

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from lasa_hf import LaSAModel, LaSATokenizer
from lasa_hf.workflows import init_checkpoint, pretrain, train
from tests.workflows import samples

WORDS = ["new", "york", "New", "York", "Zürich", *string.ascii_letters]


@pytest.fixture(params=[("weight", "bias"), ("gamma", "beta")])
def spanbert(tmp_path, request):
    folder, pieces = tmp_path / "spanbert", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    settings = {"model_type": "bert", "vocab_size": len(pieces), "directionality": "bidi", **size}
    encoder = BertModel(BertConfig(vocab_size=len(pieces), **size), add_pooling_layer=False)
    weights = {name: torch.randn_like(weight).half() for name, weight in encoder.state_dict().items()}
    scale, shift = (f"LayerNorm.{name}" for name in request.param)
    old = {
        f"bert.{name}".replace("LayerNorm.weight", scale).replace("LayerNorm.bias", shift): weight
        for name, weight in weights.items()
    }
    folder.mkdir()
    torch.save(old, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n", encoding="utf-8")
    return folder, weights


def test_the_weights_arrive_whole_in_full_precision_and_text_keeps_its_case(spanbert, tmp_path):
    folder, weights = spanbert
    assert AutoTokenizer.from_pretrained(folder).tokenize("New York") == ["new", "york"]
    init_checkpoint(folder, tmp_path / "base")
    assert AutoTokenizer.from_pretrained(tmp_path / "base").tokenize("New Zürich") == ["New", "Zürich"]
    loaded = LaSAModel.from_pretrained(tmp_path / "base").encoder.state_dict()
    torch.testing.assert_close(loaded, {name: weight.float() for name, weight in weights.items()})


def test_training_and_adapting_keep_the_case_too(spanbert, tmp_path):
    train(samples.rows("classes"), spanbert[0], tmp_path / "tuned", max_steps=1)
    (tmp_path / "a.txt").write_text(("New York new york a B c " * 4 + "\n\n") * 40)
    with pytest.warns(UserWarning, match="no trained masked-LM head"):
        pretrain(tmp_path / "a.txt", spanbert[0], tmp_path / "adapted", max_steps=1)
    for name in ("tuned", "adapted"):
        assert AutoTokenizer.from_pretrained(tmp_path / name).tokenize("New York") == ["New", "York"]


def test_a_stated_casing_is_obeyed(spanbert):
    folder, _ = spanbert
    assert LaSATokenizer.from_encoder_pretrained(folder, do_lower_case=True).tokenize("New") == ["new"]
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    assert LaSATokenizer.from_encoder_pretrained(folder).tokenize("New") == ["new"]


@pytest.mark.real_models
@pytest.mark.parametrize(("name", "pieces"), [("cased", ["New", "York"]), ("uncased", ["new", "york"])])
def test_real_vocabularies_are_told_apart(tmp_path, name, pieces):
    vocabulary = AutoTokenizer.from_pretrained(f"google-bert/bert-base-{name}").get_vocab()
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), encoding="utf-8")
    BertConfig().save_pretrained(tmp_path)
    assert LaSATokenizer.from_encoder_pretrained(tmp_path).tokenize("New York") == pieces

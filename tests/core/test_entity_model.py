import json

import pytest
import torch
from torch.nn.functional import softplus
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForTokenClassification

from lasa_hf import (
    DataCollatorForEntityRecognition,
    LaSAEntityConfig,
    LaSAError,
    LaSAForEntityRecognition,
    LaSAForTokenClassification,
    LaSATokenizer,
)
from lasa_hf.core.entity_head_lasa import entity_loss
from tests import tiny

TYPES = {0: "city", 1: "state", 2: "work"}


def load(folder, **settings):
    model = LaSAForEntityRecognition.from_pretrained(folder, id2label=TYPES, max_entity_length=5, **settings)
    return model, LaSATokenizer.from_pretrained(folder)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_padding_changes_neither_logits_nor_loss(base_folder, architecture, side):
    model, tokenizer = load(base_folder(architecture))
    tokenizer.padding_side = side
    collate = DataCollatorForEntityRecognition(tokenizer)
    rows = [{**tokenizer(text), "labels": [[1, 3, 0], [1, 2, 2]][:n]} for n, text in enumerate(tiny.TEXTS)]
    batch = collate(rows)
    together, alone = model(**batch), [model(**collate([row])) for row in rows]
    assert together.logits.shape == (*batch["input_ids"].shape, 5, 3)
    for logits, mask, expected in zip(together.logits, batch["attention_mask"].bool(), alone, strict=True):
        assert_close(logits[mask], expected.logits[0], atol=1e-4, rtol=0)
        assert not logits[~mask].sigmoid().any()
        assert not logits[mask][-1, 1:].sigmoid().any()
    assert_close(together.loss, torch.stack([each.loss for each in alone]).mean())


def test_the_loss_is_that_of_each_span_in_turn():
    logits = torch.randn(1, 9, 3, 2)
    # Two entities, one of them twice; one too long for the table; and two pieces not to be judged, around an entity.
    labels = [[0, 2, 0], [0, 2, 0], [1, 2, 1], [2, 6, 1], [6, 8, -100], [7, 8, 0], [-100] * 3]
    weights = {(0, 2, 0): 1, (1, 2, 1): 8, (7, 8, 0): 1}
    expected = 0
    for start, further, label in torch.ones(9, 3, 2).nonzero().tolist():
        stop, logit = start + further + 1, logits[0, start, further, label]
        if (start, stop, label) in weights:
            expected += weights[start, stop, label] * softplus(-logit)
        elif stop <= 6 or start >= 8:
            expected += softplus(logit)
    assert_close(entity_loss(logits, torch.tensor([labels])), expected)


@pytest.mark.parametrize("labels", [[[0, 1, 0]], [[[0.0, 1, 0]]], [[[1, 1, 0]]], [[[0, 5, 0]]], [[[0, 1, 2]]]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(LaSAError, match="`labels` h"):
        entity_loss(torch.zeros(1, 4, 3, 2), torch.tensor(labels))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_weight_gets_a_gradient_from_a_batch_without_entities(base_folder, dtype):
    model, tokenizer = load(base_folder(), dtype=dtype)
    batch = DataCollatorForEntityRecognition(tokenizer)([{**tokenizer(text), "labels": []} for text in ("", "a b")])
    model.train()(**batch).loss.backward()
    assert all(each.grad is not None and each.grad.isfinite().all() for each in model.parameters())


def test_a_new_head_is_initialised_and_a_saved_one_kept(encoder_folder, tmp_path):
    # Deterministic mode fills uninitialised memory with NaN.
    torch.use_deterministic_algorithms(True)
    try:
        model = LaSAForEntityRecognition.from_encoder_pretrained(encoder_folder(), id2label=TYPES, whole_words=False)
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(each.abs().max() < 2 for each in model.classifier.parameters())
    assert model.config.label2id == {"city": 0, "state": 1, "work": 2}
    for parameter in model.classifier.parameters():
        torch.nn.init.normal_(parameter)
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert type(loaded) is LaSAForEntityRecognition
    assert not loaded.config.whole_words
    assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


def test_an_entity_model_loads_as_nothing_else(base_folder, tmp_path):
    load(base_folder())[0].save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["model_type"] == "lasa-entities"
    with pytest.raises(LaSAError, match="This is an entity model"):
        LaSAForTokenClassification.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="Unrecognized configuration class"):
        AutoModelForTokenClassification.from_pretrained(tmp_path)
    with pytest.raises(LaSAError, match="a LaSA checkpoint already"):
        LaSAForEntityRecognition.from_encoder_pretrained(tmp_path)


@pytest.mark.parametrize(
    "setting",
    [{"max_entity_length": 0}, {"entity_overlap": "flat"}, {"entity_threshold": 1.5}, {"whole_words": "yes"}],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(LaSAError, match=f"`{next(iter(setting))}` has to be"):
        LaSAEntityConfig(**setting)


def test_configs_differ_by_their_labels_and_settings():
    assert LaSAEntityConfig() == LaSAEntityConfig() != LaSAEntityConfig(entity_overlap="any")
    assert LaSAEntityConfig(note=1) != LaSAEntityConfig(note=2)

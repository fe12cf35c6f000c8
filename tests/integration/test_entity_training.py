"""The entity model under the stock Trainer, PEFT and the ONNX exporter."""

import copy

import onnxruntime
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import AutoModel, Trainer, TrainingArguments

from lasa_hf import DataCollatorForEntityRecognition
from lasa_hf.core.decoding_lasa import find_candidates, select_entities
from lasa_hf.predict.export.graph import write_graph
from tests import tiny
from tests.core.test_entity_labels import marked
from tests.core.test_entity_model import load

ROWS = [
    {"text": text, "entities": marked(text, *pairs)}
    for text, pairs in {
        "She moved to New York City.": [("New York City", "city"), ("New York", "state")],
        "Good.": [],
        "The film was good in New York.": [("The film", "work"), ("film was good", "work"), ("New York", "state")],
        "New York City was bad": [("New York City", "city"), ("New York", "state")],
    }.items()
]


def trainer_for(model, tokenizer, folder, **settings):
    arguments = TrainingArguments(folder, remove_unused_columns=False, save_strategy="no", use_cpu=True, **settings)
    collator = DataCollatorForEntityRecognition(tokenizer, model.config.label2id)
    return Trainer(model, arguments, collator, train_dataset=ROWS, processing_class=tokenizer)


def test_nested_and_crossing_entities_are_learned(base_folder, tmp_path):
    model, tokenizer = load(base_folder())
    settings = {"max_steps": 80, "learning_rate": 2e-2, "per_device_eval_batch_size": 1}
    trainer = trainer_for(tiny.without_dropout(model), tokenizer, tmp_path, **settings)
    trainer.train()
    result = trainer.predict(ROWS)
    assert result.metrics["test_loss"] < 0.5
    assert result.label_ids.shape == (4, 3, 3)
    for row, logits in zip(ROWS, result.predictions, strict=True):
        offsets = tokenizer(row["text"], return_offsets_mapping=True)["offset_mapping"]
        found = select_entities(find_candidates(logits, row["text"], offsets, model.config.id2label), "any")
        assert [each[:3] for each in found] == [tuple(each.values()) for each in row["entities"]]


def test_accumulation_equals_one_large_batch(base_folder, tmp_path):
    start, tokenizer = load(base_folder())
    models = [tiny.without_dropout(copy.deepcopy(start)) for _ in range(2)]
    for model, size in zip(models, (4, 1), strict=True):
        batches = {"per_device_train_batch_size": size, "gradient_accumulation_steps": 4 // size}
        plain_step = {"optim": "sgd", "max_grad_norm": 0, "learning_rate": 0.1, "max_steps": 1}
        trainer_for(model, tokenizer, tmp_path, **batches, **plain_step).train()
    assert not torch.allclose(models[0].classifier.length_logits, start.classifier.length_logits, atol=1e-3)
    assert_close(models[0].state_dict(), models[1].state_dict())


def test_lora_trains_the_whole_head_reloads_and_merges(base_folder, tmp_path):
    base, tokenizer = load(base_folder())
    before = copy.deepcopy(base.classifier.state_dict())
    model = get_peft_model(base, LoraConfig(task_type="TOKEN_CLS"))
    trainer_for(model, tokenizer, tmp_path, max_steps=2, learning_rate=0.05).train()
    batch = tokenizer(tiny.TEXTS, padding=True, return_tensors="pt")
    expected = model.eval()(**batch).logits
    assert all(each.any() for name, each in model.named_parameters() if "lora_B" in name)

    model.save_pretrained(tmp_path / "adapter")
    loaded = PeftModel.from_pretrained(load(base_folder())[0], tmp_path / "adapter")
    assert_close(loaded(**batch).logits, expected)
    loaded.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = AutoModel.from_pretrained(tmp_path / "merged")
    assert_close(merged(**batch).logits, expected, atol=1e-4, rtol=0)
    assert not any(torch.equal(each, before[name]) for name, each in merged.classifier.state_dict().items())


@pytest.mark.one_version
def test_onnx_takes_any_batch_and_length(base_folder, tmp_path):
    model, tokenizer = load(base_folder())
    write_graph(model, tokenizer(tiny.TEXTS[:2], padding=True, return_tensors="pt"), tmp_path / "model.onnx", False)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for texts, side in [([""], "right"), (tiny.TEXTS, "right"), (tiny.TEXTS[1:], "left")]:
        batch = tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")
        (logits,) = session.run(["logits"], {each.name: batch[each.name].numpy() for each in session.get_inputs()})
        assert_close(torch.from_numpy(logits), model(**batch).logits, atol=1e-4, rtol=0)

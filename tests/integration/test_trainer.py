"""The stock Trainer."""

import copy

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
)

from tests import tiny
from tests.tiny import TEXTS

TASKS = {
    "classes": (2, lambda index, row: index % 2),
    "regression": (1, lambda index, row: index / 2),
    "multi-label": (2, lambda index, row: [float(index % 2), 1.0]),
    "tagging": (2, lambda index, row: [number % 2 if number else -100 for number in row["span_ids"]]),
}


@pytest.fixture
def make_trainer(base_folder, tmp_path):
    def make(task="classes", wrap=lambda model: model, **arguments):
        num_labels, label = TASKS[task]
        tokenizer = AutoTokenizer.from_pretrained(base_folder())
        rows = [{**tokenizer(text), "text": text} for text in TEXTS * 2]
        data = Dataset.from_list([{**row, "labels": label(index, row)} for index, row in enumerate(rows)])
        auto = AutoModelForTokenClassification if task == "tagging" else AutoModelForSequenceClassification
        torch.manual_seed(0)
        defaults = {"output_dir": tmp_path, "use_cpu": True, "save_strategy": "no", "learning_rate": 1e-2}
        return Trainer(
            wrap(auto.from_pretrained(base_folder(), num_labels=num_labels)),
            TrainingArguments(**{**defaults, **arguments}, disable_tqdm=True),
            DataCollatorForTokenClassification(tokenizer) if task == "tagging" else None,
            train_dataset=data,
            eval_dataset=data,
            processing_class=tokenizer,
        )

    return make


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("arguments", [{}, {"bf16": True, "gradient_checkpointing": True}], ids=["fp32", "bf16"])
def test_training_lowers_the_loss(make_trainer, task, arguments):
    trainer = make_trainer(task, max_steps=25, **arguments)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.7 * before
    assert len(trainer.predict(trainer.eval_dataset).predictions) == 8


@pytest.mark.parametrize("task", TASKS)
def test_accumulation_gives_the_gradients_of_one_large_batch(make_trainer, task):
    def after_one_step(**arguments):
        plain_descent = {"optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0, "max_steps": 1}
        trainer = make_trainer(task, tiny.without_dropout, **plain_descent, **arguments)
        trainer.train()
        return trainer.model.state_dict()

    whole = after_one_step(per_device_train_batch_size=8)
    assert_close(after_one_step(per_device_train_batch_size=2, gradient_accumulation_steps=4), whole)


def test_resuming_ends_where_an_unbroken_run_does(make_trainer, tmp_path):
    arguments = {"max_steps": 6, "per_device_train_batch_size": 2, "save_strategy": "steps", "save_steps": 3}
    unbroken = make_trainer(**arguments)
    unbroken.train()
    resumed = make_trainer(**arguments)
    resumed.train(resume_from_checkpoint=str(tmp_path / "checkpoint-3"))
    assert_close(resumed.model.state_dict(), unbroken.model.state_dict())


def test_the_best_model_is_loaded_at_the_end(make_trainer, tmp_path):
    # The highest loss counts as best, so that the best checkpoint is not the last.
    best = {"load_best_model_at_end": True, "metric_for_best_model": "loss", "greater_is_better": True}
    trainer = make_trainer(
        max_steps=20, eval_strategy="steps", eval_steps=5, save_strategy="steps", save_steps=5, **best
    )
    trainer.train()
    assert trainer.state.best_model_checkpoint != str(tmp_path / "checkpoint-20")
    assert_close(
        dict(trainer.model.state_dict()), load_file(f"{trainer.state.best_model_checkpoint}/model.safetensors")
    )


@pytest.mark.parametrize(("task", "task_type"), [("classes", "SEQ_CLS"), ("tagging", "TOKEN_CLS")])
def test_lora_trains_and_saves_the_whole_head(make_trainer, tmp_path, task, task_type):
    config = LoraConfig(task_type=task_type)
    trainer = make_trainer(task, lambda model: get_peft_model(model, config), max_steps=3, gradient_checkpointing=True)
    before = copy.deepcopy(trainer.model.state_dict())
    trainer.train()
    changed = {name for name, value in trainer.model.state_dict().items() if not torch.equal(value, before[name])}
    assert any("lora_B" in name for name in changed)
    assert any("within_spans" in name for name in changed)

    trainer.save_model()
    batch = trainer.processing_class(TEXTS, padding=True, return_tensors="pt")
    expected = trainer.model.eval()(**batch).logits
    loaded = PeftModel.from_pretrained(make_trainer(task).model, tmp_path).eval()
    loaded.config.skip_padding = False
    assert_close(loaded(**batch).logits, expected)
    assert_close(loaded.merge_and_unload()(**batch).logits, expected, atol=1e-4, rtol=0)

"""The calls that Transformers' `run_glue.py` makes of a checkpoint, with its arguments and in its order.

That script is in no package, so CI runs this one. Like it, this imports nothing of ours.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import transformers
from datasets import ClassLabel, load_dataset

# Each task's text columns and label names.
TASKS = {
    "cola": (["sentence"], ["unacceptable", "acceptable"]),
    "mnli": (["premise", "hypothesis"], ["entailment", "neutral", "contradiction"]),
    "stsb": (["sentence1", "sentence2"], []),
}


@dataclass
class Options:
    model_name_or_path: str
    task_name: str
    train_file: str
    max_seq_length: int = 128
    pad_to_max_length: bool = True
    trust_remote_code: bool = False


options, arguments = transformers.HfArgumentParser(
    (Options, transformers.TrainingArguments)
).parse_args_into_dataclasses()
transformers.set_seed(arguments.seed)
columns, names = TASKS[options.task_name]
rows = load_dataset("json", data_files=options.train_file, split="train", cache_dir="cache")
if names:
    rows = rows.cast_column("label", ClassLabel(names=names))

source = options.model_name_or_path
hub = {"cache_dir": None, "revision": "main", "token": None, "trust_remote_code": options.trust_remote_code}
config = transformers.AutoConfig.from_pretrained(
    source, num_labels=len(names) or 1, finetuning_task=options.task_name, **hub
)
tokenizer = transformers.AutoTokenizer.from_pretrained(source, use_fast=True, **hub)
model = transformers.AutoModelForSequenceClassification.from_pretrained(
    source, from_tf=False, config=config, ignore_mismatched_sizes=False, **hub
)

# With other names than the default ones, the stock script would take the checkpoint for a trained one.
assert model.config.label2id == transformers.PreTrainedConfig(num_labels=config.num_labels).label2id
if names:
    model.config.label2id = {name: number for number, name in enumerate(names)}
    # It inverts `config`, of which the model has a copy, so with any model the saved names stay LABEL_0 and so on.
    model.config.id2label = {number: name for name, number in config.label2id.items()}

encoding = {
    "padding": options.pad_to_max_length and "max_length",
    "max_length": min(options.max_seq_length, tokenizer.model_max_length),
    "truncation": True,
}
with arguments.main_process_first():
    rows = rows.map(lambda batch: tokenizer(*(batch[column] for column in columns), **encoding), batched=True)


def answers(logits):
    return logits.argmax(1) if names else logits.squeeze()


trainer = transformers.Trainer(
    model=model,
    args=arguments,
    train_dataset=rows,
    eval_dataset=rows,
    compute_metrics=lambda output: {"error": abs(answers(output.predictions) - output.label_ids).mean()},
    processing_class=tokenizer,
    data_collator=transformers.default_data_collator if options.pad_to_max_length else None,
)
trained = trainer.train(resume_from_checkpoint=None)
trainer.save_model()
trainer.log_metrics("train", trained.metrics)
trainer.save_metrics("train", trained.metrics)
trainer.save_state()

scores = trainer.evaluate(eval_dataset=rows)
trainer.log_metrics("eval", scores)
trainer.save_metrics("eval", scores)

predictions = trainer.predict(rows.remove_columns("label"), metric_key_prefix="predict").predictions
Path(arguments.output_dir, "predictions.json").write_text(json.dumps(answers(predictions).tolist()))

trainer.create_model_card(
    finetuned_from=source,
    tasks="text-classification",
    language="en",
    dataset_tags="glue",
    dataset_args=options.task_name,
    dataset=f"GLUE {options.task_name.upper()}",
)

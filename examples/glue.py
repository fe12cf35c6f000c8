"""Fine-tune on a GLUE task with the Auto classes and the stock Trainer. MODEL is a LaSA checkpoint or a plain encoder.

    python examples/glue.py --model lasa-bert --task mrpc --output_dir outputs/mrpc

Every field of `TrainingArguments` is an option too.
"""

from dataclasses import dataclass, field
from pathlib import Path

from datasets import load_dataset
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import accuracy_score, f1_score, matthews_corrcoef
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

import lasa_hf  # noqa: F401  (registers LaSA with the Auto classes)

TEXT_COLUMNS = {
    "cola": ["sentence"],
    "mnli": ["premise", "hypothesis"],
    "mrpc": ["sentence1", "sentence2"],
    "qnli": ["question", "sentence"],
    "qqp": ["question1", "question2"],
    "rte": ["sentence1", "sentence2"],
    "sst2": ["sentence"],
    "stsb": ["sentence1", "sentence2"],
}


@dataclass
class Arguments:
    model: str = field(metadata={"help": "A Hub name or a folder."})
    task: str = field(metadata={"choices": list(TEXT_COLUMNS)})
    data_dir: str | None = field(
        default=None, metadata={"help": "A folder with train.jsonl and validation.jsonl, instead of the Hub's GLUE."}
    )
    max_length: int = 128


def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
    logits, labels = prediction.predictions, prediction.label_ids
    if logits.shape[1] == 1:
        return {"pearson": pearsonr(logits[:, 0], labels)[0], "spearman": spearmanr(logits[:, 0], labels)[0]}
    predicted = logits.argmax(axis=1)
    metrics = {"accuracy": accuracy_score(labels, predicted), "matthews": matthews_corrcoef(labels, predicted)}
    return metrics | ({"f1": f1_score(labels, predicted)} if logits.shape[1] == 2 else {})


def main() -> None:
    args, training_args = HfArgumentParser([Arguments, TrainingArguments]).parse_args_into_dataclasses()
    set_seed(training_args.seed)

    validation = "validation_matched" if args.task == "mnli" else "validation"
    if args.data_dir is None:
        data = load_dataset("nyu-mll/glue", args.task)
    else:
        files = {split: str(Path(args.data_dir, f"{split}.jsonl*")) for split in ("train", validation)}
        data = load_dataset("json", data_files=files)

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    num_labels = {"stsb": 1, "mnli": 3}.get(args.task, 2)
    model = AutoModelForSequenceClassification.from_pretrained(args.model, num_labels=num_labels)
    data = data.map(
        lambda *texts: tokenizer(*texts, truncation=True, max_length=args.max_length),
        input_columns=TEXT_COLUMNS[args.task],
        batched=True,
    )

    trainer = Trainer(
        model,
        training_args,
        train_dataset=data["train"],
        eval_dataset=data[validation],
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    trainer.train(training_args.resume_from_checkpoint)
    trainer.save_model()
    metrics = trainer.evaluate()
    trainer.log_metrics("eval", metrics)
    trainer.save_metrics("eval", metrics)


if __name__ == "__main__":
    main()

"""Fine-tune a tagger with the Auto classes and the stock Trainer. MODEL is a LaSA checkpoint or a plain encoder.

    python examples/ner.py --model lasa-bert --data_dir conll2003 --output_dir outputs/ner

Every field of `TrainingArguments` is an option too.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datasets import load_dataset
from seqeval.metrics import f1_score
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

import lasa_hf  # noqa: F401  (registers LaSA with the Auto classes)

IGNORED = -100


@dataclass
class Arguments:
    model: str = field(metadata={"help": "A Hub name or a folder."})
    data_dir: str = field(
        metadata={"help": "A folder with train.jsonl and validation.jsonl, whose rows hold `tokens` and `ner_tags`."}
    )
    max_length: int = 128


def main() -> None:
    args, training_args = HfArgumentParser([Arguments, TrainingArguments]).parse_args_into_dataclasses()
    set_seed(training_args.seed)

    files = {split: str(Path(args.data_dir, f"{split}.jsonl*")) for split in ("train", "validation")}
    data = load_dataset("json", data_files=files)
    tags = sorted({tag for split in data.values() for row in split["ner_tags"] for tag in row})
    tag_ids = {tag: number for number, tag in enumerate(tags)}

    # Byte-level BPE needs the prefix space for pre-split words; the other kinds ignore it.
    tokenizer = AutoTokenizer.from_pretrained(args.model, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        args.model, id2label=dict(enumerate(tags)), label2id=tag_ids
    )

    def encode(row: dict[str, Any]) -> dict[str, Any]:
        """Give each word's tag to its first piece."""
        encoded = tokenizer(row["tokens"], is_split_into_words=True, truncation=True, max_length=args.max_length)
        words = encoded.word_ids()
        labels = [
            IGNORED if word in (None, previous) else tag_ids[row["ner_tags"][word]]
            for previous, word in zip([None, *words], words, strict=False)
        ]
        return {**encoded, "labels": labels}

    def compute_metrics(prediction: EvalPrediction) -> dict[str, float]:
        rows = list(zip(prediction.label_ids, prediction.predictions.argmax(axis=2), strict=True))
        expected = [[tags[number] for number in labels[labels != IGNORED]] for labels, _ in rows]
        predicted = [[tags[number] for number in guesses[labels != IGNORED]] for labels, guesses in rows]
        return {"f1": f1_score(expected, predicted, zero_division=0)}

    data = data.map(encode)
    trainer = Trainer(
        model,
        training_args,
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=data["train"],
        eval_dataset=data["validation"],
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

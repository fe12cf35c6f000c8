"""Plain fine-tuning: the stock model under the stock Trainer, on every training row."""

import time
from collections.abc import Mapping
from pathlib import Path

from scipy.special import softmax
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

from ..store import Result
from .corpora import Corpus
from .scoring import figures


def fine_tuned(corpus: Corpus, encoder: str, seed: int, folder: Path, schedule: Mapping[str, float]) -> Result:
    training, rows = corpus.training(seed), corpus.scored()
    labels = sorted({row["label"] for row in training})
    began = time.process_time()
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(labels))
    args = TrainingArguments(
        str(folder),
        per_device_train_batch_size=16,
        per_device_eval_batch_size=16,
        warmup_steps=0.1,
        weight_decay=0.01,
        use_cpu=True,
        seed=seed,
        save_strategy="no",
        disable_tqdm=True,
        **schedule,
    )
    examples = [{**tokenizer(row["text"]), "labels": labels.index(row["label"])} for row in training]
    trainer = Trainer(model, args, train_dataset=examples, processing_class=tokenizer)
    trainer.train()
    seconds = round(time.process_time() - began, 1)

    rows = sorted(rows, key=lambda row: len(row["text"]))  # Less padding.
    logits = trainer.predict([tokenizer(row["text"]) for row in rows]).predictions
    return figures(rows, labels, softmax(logits, axis=1)) | {"cpu_seconds": seconds, **schedule}

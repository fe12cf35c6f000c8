"""SpanMarker's side of the benchmark. It needs an older Transformers, so this script runs in another environment.

It reads a job as JSON from the standard input and writes its result to the job's `result` file.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from datasets import Dataset
from span_marker import SpanMarkerModel, Trainer
from transformers import TrainingArguments, set_seed

# As in its own script for CoNLL-2003, but for the first two: it pads each sample to 256 pieces there, and 128 here.
_LENGTHS = {"model_max_length": 96, "marker_max_length": 16, "entity_max_length": 6}
_RECIPE = {"weight_decay": 0.01, "warmup_ratio": 0.1, "bf16": True, "use_cpu": True}


def train(job: dict[str, Any]) -> None:
    set_seed(job["seed"])
    rows = job["train"]
    tags = ["O", *(f"{place}-{label}" for label in job["labels"] for place in "BI")]
    data = Dataset.from_list([{"tokens": row["tokens"], "ner_tags": [*map(tags.index, row["tags"])]} for row in rows])
    model = SpanMarkerModel.from_pretrained(job["encoder"], labels=tags, **_LENGTHS)
    args = TrainingArguments(
        job["folder"], seed=job["seed"], save_strategy="no", report_to="none", **_RECIPE, **job["arguments"]
    )
    Trainer(model=model, args=args, train_dataset=data).train()
    model.save_pretrained(job["folder"])


def main() -> None:
    job = json.load(sys.stdin)
    if "train" in job:
        train(job)
    model = SpanMarkerModel.from_pretrained(job["folder"]).eval()
    model.predict(job["sentences"][:8])
    began = time.process_time()
    found = model.predict(job["sentences"])
    seconds = time.process_time() - began
    entities = [
        [(each["label"], each["word_start_index"], each["word_end_index"] - 1) for each in row] for row in found
    ]
    Path(job["result"]).write_text(json.dumps({"entities": entities, "cpu_seconds": seconds}))


if __name__ == "__main__":
    main()

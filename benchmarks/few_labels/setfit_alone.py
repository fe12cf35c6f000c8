"""SetFit's side of the benchmark. It needs an older Transformers, so this script runs in another environment.

It reads a job as JSON from the standard input and writes its result to the job's `result` file.
"""

import json
import sys
import time
from pathlib import Path

import setfit
from datasets import Dataset


def main() -> None:
    job = json.load(sys.stdin)
    began = time.process_time()
    model = setfit.SetFitModel.from_pretrained(job["encoder"], device="cpu")
    args = setfit.TrainingArguments(
        job["folder"], num_iterations=20, seed=job["seed"], save_strategy="no", report_to="none"
    )
    setfit.Trainer(model=model, args=args, train_dataset=Dataset.from_list(job["train"])).train()
    seconds = time.process_time() - began
    result = {
        "labels": model.model_head.classes_.tolist(),
        "scores": model.predict_proba(job["texts"], as_numpy=True).tolist(),
        "cpu_seconds": seconds,
        "version": setfit.__version__,
    }
    Path(job["result"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()

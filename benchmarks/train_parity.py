"""Measure `lasa train` against the example scripts, and how `lasa predict` scales.

    LASA_DATA_DIR=data python benchmarks/train_parity.py mrpc --work outputs/parity
    LASA_DATA_DIR=data python benchmarks/train_parity.py scaling --work outputs/parity

LASA_DATA_DIR holds glue/mrpc, glue/stsb and conll2003, each with train.jsonl.gz and validation.jsonl.gz. `scaling`
uses the model that `mrpc` leaves in the same --work folder.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EXAMPLES = Path(__file__).parent.parent / "examples"
LASA = [sys.executable, "-m", "lasa_cli"]
SETTINGS = {
    "num_train_epochs": 1,
    "learning_rate": 1e-4,
    "per_device_train_batch_size": 32,
    "warmup_steps": 0.1,
    "weight_decay": 0.01,
    "bf16": True,
    "use_cpu": True,
}
MAX_LENGTH = 128
# Each task's folder, its script, and each metric's name in the script and in `lasa train`.
TASKS = {
    "mrpc": ("glue/mrpc", ["glue.py", "--task", "mrpc"], {"accuracy": "accuracy", "f1": "f1"}),
    "stsb": ("glue/stsb", ["glue.py", "--task", "stsb"], {"pearson": "pearson", "spearman": "spearman"}),
    "conll2003": ("conll2003", ["ner.py"], {"f1": "entity_f1"}),
}
SCALING_ROWS = (1, 3000, 30_000)


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def validation_rows(folder: Path) -> list[dict[str, Any]]:
    with gzip.open(folder / "validation.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def compare_scores(task: str, data: Path, model: Path, seed: int) -> dict[str, Any]:
    _, (script, *script_options), metrics = TASKS[task]
    base, scripted = model.with_name("base"), model.with_name(f"{model.name}-script")
    if not base.exists():
        run(*LASA, "init", ENCODER, base)
    settings = [f"{name}={value}" for name, value in (SETTINGS | {"seed": seed}).items()]
    script_options += ["--model", str(base), "--data_dir", str(data), f"--max_length={MAX_LENGTH}"]
    script_options += [f"--{setting}" for setting in settings]
    run(sys.executable, EXAMPLES / script, *script_options, "--output_dir", scripted, "--save_strategy=no")
    expected = json.loads((scripted / "eval_results.json").read_bytes())
    options = ["--recipe=standard", f"--max-length={MAX_LENGTH}", *(f"--set={setting}" for setting in settings)]
    found = json.loads(run(*LASA, "train", data, "--model", ENCODER, "--output", model, *options))["metrics"]
    return {
        ours: {"script": round(100 * expected[f"eval_{theirs}"], 2), "lasa train": round(100 * found[ours], 2)}
        for theirs, ours in metrics.items()
    }


def compare_with_pipeline(task: str, data: Path, model: Path) -> dict[str, Any]:
    """Count the validation rows on which `pipeline` and `lasa predict` give the same labels and offsets."""
    from transformers import pipeline

    import lasa_hf  # noqa: F401

    tagging = task == "conll2003"
    inputs = [
        {"text": " ".join(row["tokens"])} if tagging else {"text": row["sentence1"], "text_pair": row["sentence2"]}
        for row in validation_rows(data)
    ]
    file = model.with_name(f"{model.name}-inputs.jsonl")
    file.write_text("".join(json.dumps(row) + "\n" for row in inputs))
    ours = [json.loads(line) for line in run(*LASA, "predict", model, file).splitlines()]
    if tagging:
        tagger = pipeline("token-classification", str(model), aggregation_strategy="first", stride=30)
        theirs = tagger([row["text"] for row in inputs])
        ours = [row["entities"] for row in ours]
    else:
        theirs = [[row] for row in pipeline("text-classification", str(model))(inputs, truncation=True)]
        ours = [[row] for row in ours]

    def answers(row: list[dict[str, Any]]) -> list[tuple]:
        return [(item.get("entity_group") or item["label"], item.get("start"), item.get("end")) for item in row]

    same = [pair for pair in zip(ours, theirs, strict=True) if answers(pair[0]) == answers(pair[1])]
    gap = max(abs(a["score"] - float(b["score"])) for pair in same for a, b in zip(*pair, strict=True))
    return {"rows": len(inputs), "same": len(same), "largest difference in score": gap}


def measure_scaling(data: Path, model: Path) -> list[dict[str, Any]]:
    results = []
    for count in SCALING_ROWS:
        file = model.with_name(f"scaling-{count}.jsonl")
        with open(file, "w") as lines:
            lines.writelines(json.dumps(row) + "\n" for row in islice(cycle(validation_rows(data)), count))
        start = time.perf_counter()
        process = subprocess.Popen([*LASA, "predict", str(model), str(file)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("lasa predict failed.")
        seconds = round(time.perf_counter() - start, 1)
        results.append({"rows": count, "seconds": seconds, "peak MiB": usage.ru_maxrss >> 10})
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=[*TASKS, "scaling"])
    parser.add_argument("--work", type=Path, required=True, help="a folder for the models")
    parser.add_argument("--seed", type=int, default=42)
    args = parser.parse_args()
    if "LASA_DATA_DIR" not in os.environ:
        raise SystemExit("Set LASA_DATA_DIR.")
    task = "mrpc" if args.job == "scaling" else args.job
    data, model = Path(os.environ["LASA_DATA_DIR"], TASKS[task][0]), args.work / f"{task}-{args.seed}"
    if args.job == "scaling":
        print(json.dumps(measure_scaling(data, model)))
    else:
        scores = compare_scores(task, data, model, args.seed)
        print(
            json.dumps(
                {"task": task, "seed": args.seed, **scores, "pipeline": compare_with_pipeline(task, data, model)}
            )
        )


if __name__ == "__main__":
    main()

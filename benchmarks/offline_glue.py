"""Lay out a working folder in which Transformers' example scripts find GLUE and their metrics without the Hub.

    python benchmarks/offline_glue.py FOLDER cola

LASA_DATA_DIR holds glue/TASK/{train,validation}.jsonl.gz, and EVALUATE_METRICS is the `metrics` folder of a clone of
huggingface/evaluate.
"""

import argparse
import gzip
import os
import shutil
from pathlib import Path

import yaml

LABELS = {"cola": ["unacceptable", "acceptable"], "mrpc": ["not_equivalent", "equivalent"]}
TEXT_COLUMNS = {"cola": ["sentence"], "mrpc": ["sentence1", "sentence2"]}


def write_task(folder: Path, task: str, train: str, validation: str) -> None:
    """Make `folder` answer for the data set nyu-mll/glue, from the JSON Lines of two splits."""
    root = folder / "nyu-mll" / "glue"
    (root / task).mkdir(parents=True, exist_ok=True)
    # run_glue.py demands a test split even when it predicts nothing, so a row of the training split stands in.
    splits = {"train": train, "validation": validation, "test": train.partition("\n")[0]}
    for split, rows in splits.items():
        (root / task / f"{split}.jsonl").write_text(rows, encoding="utf-8")
    features = [
        *({"name": column, "dtype": "string"} for column in TEXT_COLUMNS[task]),
        {"name": "label", "dtype": {"class_label": {"names": {str(i): name for i, name in enumerate(LABELS[task])}}}},
        {"name": "idx", "dtype": "int32"},
    ]
    files = [{"split": split, "path": f"{task}/{split}.jsonl"} for split in splits]
    card = {
        "configs": [{"config_name": task, "data_files": files}],
        "dataset_info": [{"config_name": task, "features": features}],
    }
    (root / "README.md").write_text(f"---\n{yaml.safe_dump(card)}---\n", encoding="utf-8")


def copy_metrics(folder: Path, metrics: Path) -> None:
    for name in ("accuracy", "f1", "glue", "mse", "seqeval"):
        (folder / name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(metrics / name / f"{name}.py", folder / name / f"{name}.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task", choices=LABELS)
    args = parser.parse_args()
    for variable in ("LASA_DATA_DIR", "EVALUATE_METRICS"):
        if variable not in os.environ:
            parser.error(f"set {variable}")
    data = Path(os.environ["LASA_DATA_DIR"], "glue", args.task)
    train, validation = (
        gzip.decompress((data / f"{s}.jsonl.gz").read_bytes()).decode() for s in ("train", "validation")
    )
    write_task(args.folder, args.task, train, validation)
    copy_metrics(args.folder, Path(os.environ["EVALUATE_METRICS"]))


if __name__ == "__main__":
    main()

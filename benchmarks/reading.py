"""The CPU time that reading data files takes, at two sizes and past the limits.

    python -m benchmarks.reading [CLASSIFIER TAGGER]

With two trained models, `predict` is measured too.
"""

import csv
import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lasa_hf import LaSAError
from lasa_hf.data import load_data

from .speed.timing import in_fresh_process

SIZES = (1_000, 10_000)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def _row(number: int, label: str = "label") -> dict[str, Any]:
    return {"text": f"the text of row {number}", label: "ab"[number % 2]}


def _wide(size: int) -> list[dict[str, Any]]:
    return [_row(row) | {f"c{column}": (row + column) % 2 for column in range(size)} for row in range(20)]


def _predict(model: str, path: Path, spans: bool = False) -> float:
    """The seconds that the rows take, once the model is loaded and the table is open."""
    from lasa_hf.workflows import predict

    warnings.simplefilter("ignore")
    return cpu_seconds(partial(list, predict(model, path, spans=spans)))


def growth(folder: Path, model: str | None) -> None:
    def load(path: Path, size: int) -> float:
        return cpu_seconds(lambda: load_data(path))

    def load_labels(path: Path, size: int) -> float:
        return cpu_seconds(lambda: load_data(path, label=[f"C{column}" for column in range(size)]))

    def own_keys(size: int) -> list[dict[str, Any]]:
        return [_row(row, "team") | {f"key {row}": 1} for row in range(size)]

    cases: list[tuple[str, str, Callable[[int], list[dict[str, Any]]], Callable[[Path, int], float]]] = [
        *((f"columns of a {suffix} file", suffix, _wide, load) for suffix in (".csv", ".jsonl", ".parquet")),
        ("label columns", ".csv", _wide, load_labels),
        ("rows with a key each", ".jsonl", own_keys, load),
    ]
    if model:
        cases.append(("predict: columns", ".csv", _wide, lambda path, _: _predict(model, path)))
        cases.append(("predict: rows with a key each", ".jsonl", own_keys, lambda path, _: _predict(model, path)))
    for name, suffix, rows, measure in cases:
        path, seconds = folder / f"a{suffix}", []
        for size in (20, *SIZES):  # The first warms up.
            _write(path, rows(size))
            seconds.append(measure(path, size))
        _, small, large = seconds
        times = f"{SIZES[0]:,}: {small:.2f} s   {SIZES[1]:,}: {large:.2f} s"
        print(f"{name:<32}{times}   {large / small:.1f}×", flush=True)


def _refusal(path: Path) -> str:
    start = time.process_time()
    try:
        load_data(path)
    except LaSAError as error:
        return f"{time.process_time() - start:.1f} s, {str(error).replace(str(path), path.name)}"
    return "not refused"


def limits(folder: Path, models: list[str]) -> None:
    path, row = folder / "a.json", json.dumps(_row(0)) + ","
    for name, start, part, end in (("string", '{"text": "', "x", '"}'), ("list of rows", '{"data": [', row, "{}]}")):
        path.write_text(start + part * (300_000_000 // len(part)) + end)
        print("A {} of 300 million characters: {} ({:.1f} GB)".format(name, *in_fresh_process(_refusal, path)))
    path = folder / "a.txt"
    for model in models:
        for size in (100, 1_600_000, 16_000_000):
            path.write_text("the film was good . " * (size // 20))
            seconds, memory = in_fresh_process(_predict, model, path)
            print(f"{Path(model).name}, a text of {size:,} characters: {seconds:.1f} s, {memory:.1f} GB", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        growth(Path(scratch), next(iter(sys.argv[1:]), None))
        limits(Path(scratch), sys.argv[1:])

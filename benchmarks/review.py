"""Measure `review` on Banking77, on one thread, and write its tables in docs/results.md. LASA_DATA_DIR holds the data.

Each finished run is kept in outputs/review, and a restart goes on from there. The argument `selection` or `wrong`
runs that part alone.
"""

import random
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from lasa_hf.workflows import TrainedModel, load, train

from .entities.accuracy import ENCODER
from .entities.corpora import Row, read
from .pages import Summary, fill_page, lead, markdown_table, seed_runs, spread
from .store import SEEDS, Result, Store

LABELS, FIRST_ROWS, POOL, ADDED = 25, 2, 800, 50
NOISY_ROWS, FLIPPED = 10, 0.1


def intents(split: str, labels: Sequence[str]) -> list[Row]:
    return [row for row in read("banking77", split) if row["label"] in labels]


def draw(seed: int, label_count: int, rows_a_label: int) -> tuple[list[str], list[Row], list[Row]]:
    """Some labels, training rows for each, and their other training rows."""
    generator, rows = random.Random(seed), read("banking77", "train")
    labels = generator.sample(sorted({row["label"] for row in rows}), label_count)
    generator.shuffle(rows)
    drawn = [row for label in labels for row in [row for row in rows if row["label"] == label][:rows_a_label]]
    return labels, drawn, [row for row in rows if row["label"] in labels and row not in drawn]


def trained(data: Any, folder: Path, seed: int, **settings: Any) -> TrainedModel:
    train(data, ENCODER, folder, seed=seed, bf16=False, device="cpu", **settings)
    return load(folder, device="cpu")


def accuracy(model: TrainedModel, rows: list[Row]) -> float:
    return round(model.evaluate(rows)["metrics"]["accuracy"], 4)


def selection(seed: int, folder: Path) -> Result:
    labels, first, others = draw(seed, LABELS, FIRST_ROWS)
    pool, test = others[:POOL], intents("test", labels)
    model = trained(first, folder / "first", seed)
    listed = {row["text"] for row in model.review([row["text"] for row in pool], rows=ADDED, audit=0)}
    added = {"random": pool[:ADDED], "review": [row for row in pool if row["text"].strip() in listed][:ADDED]}
    after = {name: accuracy(trained(first + rows, folder / name, seed), test) for name, rows in added.items()}
    return {"before": accuracy(model, test), **after}


def flipped(rows: list[Row], labels: list[str], seed: int) -> tuple[list[Row], set[int]]:
    generator = random.Random(seed)
    wrong = set(generator.sample(range(len(rows)), round(FLIPPED * len(rows))))
    others = {at: generator.choice([name for name in labels if name != rows[at]["label"]]) for at in sorted(wrong)}
    return [row | {"label": others.get(at, row["label"])} for at, row in enumerate(rows)], wrong


def wrong_labels(seed: int, folder: Path) -> Result:
    labels, rows, _ = draw(seed, LABELS, NOISY_ROWS)
    (noisy, wrong), test = flipped(rows, labels, seed), intents("test", labels)
    model = trained(noisy, folder / "noisy", seed)
    listed = [int(row["place"].split()[1]) - 1 for row in model.review(noisy, rows=2 * len(wrong))]
    predicted = model(noisy, top_k=LABELS)
    of_given = [next(x["score"] for x in row["top_k"] if x["label"] == row["input_label"]) for row in predicted]
    by_score = np.argsort(of_given, kind="stable").tolist()
    checked = set(listed[: len(wrong)])
    corrected = [rows[at] if at in checked else row for at, row in enumerate(noisy)]

    def found(order: list[int]) -> list[float]:
        return [len(wrong.intersection(order[: times * len(wrong)])) / len(wrong) for times in (1, 2)]

    return {
        "repeated": fmean(predicted[at]["label"] == noisy[at]["label"] for at in wrong),
        "review": found(listed),
        "right_listed": len(set(listed) - wrong) / (len(rows) - len(wrong)),
        "score": found(by_score),
        "noisy": accuracy(model, test),
        "corrected": accuracy(trained(corrected, folder / "corrected", seed), test),
    }


def selection_table(summary: Summary) -> str:
    runs = seed_runs(summary, "selection")
    before, drawn, listed = ([run[name] for run in runs] for name in ("before", "random", "review"))
    headers = ["Before", f"With {ADDED} random rows", f"With {ADDED} from `lasa review`", "Gain over random"]
    return markdown_table(headers, [[*map(spread, (before, drawn, listed)), lead(listed, drawn)]])


def wrong_table(summary: Summary) -> str:
    runs = seed_runs(summary, "wrong")
    orders = {"review": "`lasa review`", "score": "The model's score for the given label"}
    found = [[title, *(spread([run[name][at] for run in runs]) for at in (0, 1))] for name, title in orders.items()]
    titles = {
        "repeated": "Wrong labels that the model repeats",
        "right_listed": "Right labels that `lasa review` lists",
        "noisy": "Test accuracy",
        "corrected": "After correcting the first 10%",
    }
    effect = [[spread([run[name] for run in runs]) for name in titles]]
    headers = ["Order", "Found in the first 10% of the rows", "In the first 20%"]
    return f"{markdown_table(headers, found)}\n\n{markdown_table(list(titles.values()), effect)}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    store = Store("review")
    for seed in SEEDS:
        for name, job in {"selection": selection, "wrong": wrong_labels}.items():
            if name in (sys.argv[1:] or [name]):
                store.run_once(f"{name}.{seed}", partial(job, seed))
    tables = {"selection": selection_table, "wrong": wrong_table}
    fill_page("review", tables, store.update_summary())

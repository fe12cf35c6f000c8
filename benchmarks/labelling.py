"""Measure `lasa label` on one thread, and write its tables in docs/results.md. LASA_DATA_DIR holds the data.

A simulated user gives the true labels through the page's own routes, one text at a time, and adds each label on first
meeting it. Each finished run is kept in outputs/labelling. An argument such as `bc5cdr.42` runs that alone.
"""

import json
import random
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import psutil
import torch

from lasa_hf.data import load_data
from lasa_hf.data.project import NONE_NAME, Project
from lasa_hf.workflows import evaluate, train

from .entities.corpora import CORPORA, Row, read, with_offsets
from .pages import Summary, fill_page, lead, markdown_table, seed_runs, spread
from .store import SEEDS, Result, Store

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ANSWERS, SENTENCES, POOL, MANY_TEXTS = 150, 100, 1500, 100_000
TITLES = {"clinc150": "CLINC150, 12 skewed intents and out of scope", "banking77": "Banking77, 25 labels"}


class User:
    def __init__(self, address: str, server: psutil.Process):
        self.root, _, self.token = address.partition("?token=")
        self.server = server

    def call(self, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(urllib.request.Request(f"{self.root}api/{path}", data, headers)) as response:
            return json.load(response)

    def change(self, **change: Any) -> None:
        self.call("changes", {"step": str(time.time_ns()), **change})

    def wait(self, path: str, is_busy: Any) -> Any:
        while is_busy(found := self.call(path)):
            time.sleep(2)
        return found

    def label_id(self, name: str) -> int:
        while not (found := [each["id"] for each in self.call("state")["labels"] if each["name"] == name]):
            self.change(labels=[{"name": name}])
        return found[0]

    def answer(self, truth: dict[str, Any], count: int) -> list[str]:
        """It waits for the vectors and for each draft model, so that the machine's speed changes nothing."""
        texts = []
        for _ in range(count):
            self.wait("state", lambda state: state["embedded"] < state["texts"] or state.get("learning"))
            row = self.call("next")
            if isinstance(label := truth[row["text"]], str):
                value: list[Any] = [] if label == NONE_NAME else [self.label_id(label)]
            else:
                value = [span | {"label": self.label_id(span["label"])} for span in label]
            self.change(answers=[{"id": row["id"], "value": value, "audit": row.get("source") == "audit"}])
            texts.append(row["text"])
        return texts

    def seconds(self) -> float:
        return sum(self.server.cpu_times()[:2])


@contextmanager
def labelling(folder: Path, texts: list[str], *flags: str) -> Iterator[User]:
    (folder / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    names = [str(folder / "texts.jsonl"), "--project", str(folder / "project"), "--port", "0", "--device", "cpu"]
    command = [sys.executable, "-m", "lasa_cli", "label", *names, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
            yield User(address, psutil.Process(server.pid))
        finally:
            server.terminate()


def intents(corpus: str, seed: int) -> tuple[list[Row], list[Row]]:
    """The shuffled pile, and the test rows. CLINC150's intents fall geometrically from 100 texts to 5."""
    generator, rows = random.Random(seed), read(corpus, "train")
    labels = generator.sample(sorted({row["label"] for row in rows}), 12 if corpus == "clinc150" else 25)
    test = [row for row in read(corpus, "test") if row["label"] in labels]
    if corpus == "banking77":
        pile = generator.sample([row for row in rows if row["label"] in labels], POOL)
    else:
        sizes = {label: round(100 * 0.05 ** (rank / 11)) for rank, label in enumerate(labels)}
        pile = [
            r for label in labels for r in generator.sample([r for r in rows if r["label"] == label], sizes[label])
        ]
        others = [row | {"label": NONE_NAME} for row in read(corpus, "oos_test")]
        generator.shuffle(others)
        pile, test = pile + others[: len(pile) // 4], test + others[-(len(test) // 4) :]
    generator.shuffle(pile)
    return [{"text": row["text"].strip(), "label": row["label"]} for row in pile], test


def score(model: Any, test: list[Row], metric: str) -> float:
    return round(evaluate(model, test, device="cpu")["metrics"][metric], 4)


def classes(corpus: str, seed: int, folder: Path) -> Result:
    """A project trains as Finish does, but without the further models that only calibrate its scores."""
    pile, test = intents(corpus, seed)
    truth = {row["text"]: row["label"] for row in pile}
    data: dict[str, Any] = {"random": pile[:ANSWERS]}
    with labelling(folder, list(truth)) as user:
        for name in ("half", "page"):
            user.answer(truth, ANSWERS // 2)
            project = load_data(folder / "project")
            data[name] = replace(project, validation=project.validation.select([]), distinct_rows=())
    data["page_alone"] = replace(data["page"], unlabelled=())
    for name, rows in data.items():
        train(rows, ENCODER, folder / name, estimate=False, seed=seed, bf16=False, device="cpu")
    return {name: score(folder / name, test, "macro_f1") for name in data}


def entities(seed: int, folder: Path) -> Result:
    """Both arms train alike, without unlabelled texts or a list. The page's audit rows are left out."""
    corpus, result = CORPORA["bc5cdr-200"], {}
    truth = {row["text"]: row["entities"] for row in with_offsets(corpus.every_training_row())}
    pile = random.Random(seed).sample([text for text in truth if len(text) <= 600], POOL)
    with labelling(folder, pile, "--entities", "--model", ENCODER) as user:
        asked = {"page": user.answer(truth, SENTENCES), "random": pile[:SENTENCES]}
    learned = {"page": list(load_data(folder / "project").train["text"]), "random": asked["random"]}
    for name, texts in asked.items():
        rows = [{"text": text, "entities": truth[text]} for text in learned[name]]
        train(rows, ENCODER, folder / name, estimate=False, seed=seed, bf16=False, device="cpu")
        result[name] = score(folder / name, with_offsets(corpus.held_out("test")), "entity_f1")
        result[f"{name}_words"] = sum(len(text.split()) for text in texts)
    return result


def many_texts(folder: Path) -> Result:
    """The first start is real. For the second, random vectors stand in for those that are still missing."""
    banking = read("banking77", "train")
    others = [row["sentence"] for row in read("glue/sst2", "train")] + [r["hypothesis"] for r in read("snli", "train")]
    texts = list(dict.fromkeys(" ".join(text.split()) for text in [*(row["text"] for row in banking), *others]))
    texts = (texts + [row["text"] for row in read("clinc150", "train")])[:MANY_TEXTS]
    labels, began = sorted({row["label"] for row in banking}), time.monotonic()
    with labelling(folder, texts, "--labels", ",".join(labels)) as user:
        user.call("next")
        result = {"first_row_cpu": user.seconds(), "first_row_wall": time.monotonic() - began}
        before = user.call("state")["embedded"]
        after = user.wait("state", lambda state: state["embedded"] < before + 1500)["embedded"]
        result["texts_a_second"] = (after - before) / (user.seconds() - result["first_row_cpu"])
        result["megabytes_at_start"] = peak_megabytes(user.server)
    generator = np.random.default_rng(0)
    vectors = (
        (text + 1, (generator.normal(size=384) / 384**0.5).astype("<f2").tobytes()) for text in range(MANY_TEXTS)
    )
    (project := Project(folder / "project")).write(
        "INSERT OR IGNORE INTO vectors SELECT id, ?2 FROM texts WHERE id = ?1", vectors
    )
    project.change(
        "earlier",
        answers=[(at + 1, [labels.index(row["label"]) + 1], "reviewed") for at, row in enumerate(banking[:1000])],
    )
    with labelling(folder, texts[:1]) as user:
        row, _ = user.call("next"), user.call("search?query=card&by_meaning=true")
        began = user.seconds()
        for _ in range(20):
            user.change(answers=[{"id": row["id"], "value": row.get("suggested", []), "audit": "source" in row}])
            row = user.call("next")
        result |= {
            "answer_milliseconds": (user.seconds() - began) * 1000 / 20,
            "megabytes": peak_megabytes(user.server),
        }
    return {name: round(value, 1) for name, value in result.items()}


def peak_megabytes(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def classes_table(summary: Summary) -> str:
    rows = []
    for corpus, title in TITLES.items():
        runs = seed_runs(summary, corpus)
        arms = [[run[name] for run in runs] for name in ("random", "half", "page_alone", "page")]
        rows += [[title, *map(spread, arms), lead(arms[-1], arms[0])]] if runs else []
    page = [f"{ANSWERS // 2} answers", f"{ANSWERS} answers, without the unlabelled texts", f"{ANSWERS} answers"]
    return markdown_table(["Macro F1", f"{ANSWERS} random rows", *page, "Gain over the random rows"], rows)


def entities_table(summary: Summary) -> str:
    runs, titles = seed_runs(summary, "bc5cdr"), {"random": "At random", "page": "On the page"}
    rows = [
        [title, spread([run[name] for run in runs]), f"{fmean(run[f'{name}_words'] for run in runs):,.0f}"]
        for name, title in titles.items()
        if runs
    ]
    return markdown_table([f"{SENTENCES} sentences", "Entity F1", "Words read"], rows)


def many_table(summary: Summary) -> str:
    titles = {
        "first_row_cpu": "CPU-seconds from the command to the first text",
        "texts_a_second": "Texts embedded per CPU-second after that",
        "megabytes_at_start": "Peak memory at the start, in MB",
        "megabytes": "Peak memory with all vectors, in MB",
        "answer_milliseconds": "CPU-milliseconds to save an answer and suggest for the next text",
    }
    run = summary.get("many", {})
    return markdown_table(
        [f"{MANY_TEXTS:,} texts", "Measured"], [[titles[n], f"{run[n]:,.0f}"] for n in titles if run]
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    store = Store("labelling")
    kinds = {**{corpus: partial(classes, corpus) for corpus in TITLES}, "bc5cdr": partial(entities)}
    jobs = {f"{name}.{seed}": partial(job, seed) for seed in SEEDS for name, job in kinds.items()}
    for name, job in {"many": partial(many_texts), **jobs}.items():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            store.run_once(name, job)
    tables = {"classes": classes_table, "entities": entities_table, "many": many_table}
    fill_page("labelling", tables, store.update_summary())

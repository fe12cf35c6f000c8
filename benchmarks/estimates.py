"""Set the figure that training prints against the saved model's test score, and write the tables in docs/results.md.

It runs on one thread. Each finished run is kept in outputs/estimates, and a restart goes on from there. The arguments
name the runs or their beginnings; with none, all run. LASA_DATA_DIR holds the data.
"""

import lzma
import os
import random
import re
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch

from lasa_hf.quality import estimating
from lasa_hf.quality.intervals import wilson
from lasa_hf.workflows import evaluate, review, train

from .entities.accuracy import ENCODER
from .entities.corpora import Row, read, with_offsets
from .few_labels.corpora import emotions, shots, sst2
from .pages import Summary, fill_page, markdown_table
from .store import Result, Store

# The correction's constants were chosen on other draws, with seeds below 10.
FIRST_SEED, TEST_ROWS, ARTICLE_WORDS = 100, 1000, 300
KINDS = {
    "country": r"is a (\w+ ){0,2}(country|sovereign state)",
    "city": r"is (a|the) (\w+ ){0,3}city",
    "writer": r"was an? (\w+ ){1,2}(poet|novelist|writer|author)",
    "scientist": r"was an? (\w+ ){1,2}(physicist|mathematician|chemist|astronomer)",
    "ruler": r"was (the |a )?(\w+ )?([Kk]ing|[Ee]mperor)",
}

Draw = Callable[[int], tuple[list[Row], list[Row]]]


def sampled(pool: Callable[[], list[Row]], count: int, seed: int) -> tuple[list[Row], list[Row]]:
    """Training and test rows, from one random sample."""
    rows = random.Random(seed).sample(rows := pool(), min(len(rows), count + TEST_ROWS))
    return rows[:count], rows[count:]


def intents(folder: str, labels: int, seed: int) -> list[Row]:
    rows = read(folder, "train")
    chosen = random.Random(seed).sample(sorted({row["label"] for row in rows}), labels)
    return [row for row in rows if row["label"] in chosen]


def balanced(rows: list[Row], each: int, seed: int, test_rows: int = TEST_ROWS) -> tuple[list[Row], list[Row]]:
    """As many training rows of each label, and as many test rows."""
    counts = pd.Series([row["label"] for row in rows]).value_counts()
    both = min(counts.min(), each + test_rows // len(counts))
    drawn = list(enumerate(shots(rows, both, seed)))
    return [row for at, row in drawn if at % both < each], [row for at, row in drawn if at % both >= each]


def few(folder: str, labels: int, each: int) -> Draw:
    return lambda seed: balanced(intents(folder, labels, seed), each, seed)


def skewed(folder: str, labels: int, count: int) -> Draw:
    return lambda seed: sampled(partial(intents, folder, labels, seed), count, seed)


def entities(folder: str, *splits: str) -> list[Row]:
    rows = (row for split in splits for row in read(folder, split))
    return with_offsets([{"tokens": row["tokens"], "tags": row.get("tags") or row["ner_tags"]} for row in rows])


def pairs(folder: str) -> list[Row]:
    return [{name: row[name] for name in ("sentence1", "sentence2", "label")} for row in read(folder, "train")]


@cache
def articles() -> list[Row]:
    """The openings of Wikipedia articles, labelled by a pattern in their first lines."""
    rows = []
    for part in sorted(Path(os.environ["LASA_DATA_DIR"], "text", "enwiki-2015-first-articles").glob("*.xz")):
        for article in lzma.decompress(part.read_bytes()).decode().split("\n\n"):
            if len(kinds := [kind for kind, pattern in KINDS.items() if re.search(pattern, article[:300])]) == 1:
                rows.append({"text": " ".join(article[:5000].split()[:ARTICLE_WORDS]), "label": kinds[0]})
    return rows


def with_copies(seed: int) -> tuple[list[Row], list[Row]]:
    rows, test = few("banking77", 10, 4)(seed)
    forms = ("{}", "Re: {}", "{} Thanks")
    return [row | {"text": form.format(row["text"])} for row in rows for form in forms], test


def published(_: int) -> tuple[list[Row], list[Row]]:
    return read("banking77", "train_5"), read("banking77", "test")


DRAWS: dict[str, tuple[str, Draw]] = {
    "many-1": ("Banking77, `train_5` and the test split", published),
    "many-2": ("Banking77, 40 labels", few("banking77", 40, 3)),
    "many-3": ("Banking77, 25 labels", few("banking77", 25, 8)),
    "many-4": ("Banking77, 30 uneven labels", skewed("banking77", 30, 150)),
    "many-5": ("CLINC150, 60 labels", few("clinc150", 60, 2)),
    "many-6": ("CLINC150, 50 labels", few("clinc150", 50, 5)),
    "many-7": ("CLINC150, 40 uneven labels", skewed("clinc150", 40, 200)),
    "few-1": ("SST-2", partial(sampled, partial(sst2, "train"), 40)),
    "few-2": ("SST-2", partial(sampled, partial(sst2, "train"), 150)),
    "few-3": ("Six emotions", partial(sampled, partial(emotions, "train"), 60)),
    "few-4": ("Six emotions", partial(sampled, partial(emotions, "train"), 150)),
    "few-5": ("Banking77, 15 labels", few("banking77", 15, 4)),
    "few-6": ("CLINC150, 12 labels", few("clinc150", 12, 3)),
    "few-7": ("Banking77, 10 labels, each text also as “Re: …” and “… Thanks”", with_copies),
    "few-8": ("Articles of 300 words, five labels", lambda seed: balanced(articles(), 8, seed, 200)),
    "few-9": ("GoEmotions, multi-label", partial(sampled, partial(read, "goemotions", "train"), 200)),
    "held-out-1": ("STS-B, regression", partial(sampled, partial(pairs, "glue/stsb"), 150)),
    "entities-1": ("CrossNER music", partial(sampled, partial(entities, "crossner-music", "train", "test"), 100)),
    "entities-2": ("CoNLL-2003", partial(sampled, partial(entities, "conll2003", "train"), 100)),
    "entities-3": ("xSID slots", partial(sampled, partial(entities, "xsid/en", "train", "test"), 100)),
}


def measured(title: str, data: Any, test: list[Row], folder: Path, seed: int, model: Any = ENCODER) -> Result:
    began = time.process_time()
    with patch.object(estimating, "extrapolate", wraps=estimating.extrapolate) as correction:
        report = train(data, model, folder, seed=seed, bf16=False, device="cpu")
    assert report is not None
    seconds, (metric, printed) = time.process_time() - began, next(iter(report["metrics"].items()))
    return {
        "title": title,
        "metric": metric,
        "rows": report["training"]["rows"],
        "scored": report["rows"],
        "printed": printed,
        "interval": report["interval"],
        "uncorrected": correction.call_args.args[2]["metrics"][metric] if correction.called else printed,
        "test": evaluate(folder, test, device="cpu")["metrics"][metric],
        "cpu_seconds": round(seconds, 1),
    }


def drawn(title: str, draw: Draw, seed: int, folder: Path) -> Result:
    return {"": measured(title, *draw(seed), folder, seed)}


def rounds(seed: int, folder: Path) -> Result:
    """The documented loop, and training on. Here the pool's own labels stand in for the person who reviews."""
    rows, others = sampled(partial(intents, "banking77", 25, seed), 100, seed)
    test = sampled(lambda: [row for row in intents("banking77", 25, seed) if row not in rows + others], 0, seed)[1]
    truth, first = {row["text"].strip(): row["label"] for row in others}, folder / "first"
    results = {"first": measured("Banking77, 25 labels", rows, test, first, seed)}
    listed = pd.DataFrame(review(first, list(truth), device="cpu"))
    listed["label"] = listed["text"].map(truth)
    cases = {
        "hard": ("The same with 50 hard rows", [pd.DataFrame(rows), listed[listed["reason"] != "audit"]], ENCODER),
        "audit": ("The same with 50 audit rows too", [pd.DataFrame(rows), listed], ENCODER),
        "seen": ("The first model trained on, with its own rows", rows, first),
        "on": ("The first model trained on, with 75 more", rows + others[:75], first),
    }
    return results | {
        name: measured(title, data, test, folder / name, seed, model) for name, (title, data, model) in cases.items()
    }


def _runs(summary: Summary) -> list[Result]:
    return [run for name in [*DRAWS, "rounds"] for run in summary.get(name, {}).values()]


def _width_ratio(run: Result) -> float:
    (low, high), (least, most) = run["interval"], wilson(run["printed"], run["scored"])
    return (high - low) / (most - least)


def runs_table(summary: Summary) -> str:
    def cells(run: Result) -> list[str]:
        figures = ["–", "None"]
        if run["scored"]:
            printed = "{:.1f} ({:.0f} to {:.0f})".format(*(100 * x for x in (run["printed"], *run["interval"])))
            figures = [f"{100 * run['uncorrected']:.1f}", printed]
        counts = [str(run[name]) for name in ("rows", "scored")]
        return [run["title"], *counts, *figures, f"{100 * run['test']:.1f}", f"{run['cpu_seconds']:.0f}"]

    headers = ["Data", "Rows", "Scored", "Uncorrected", "Printed (interval)", "Test", "CPU-seconds"]
    return markdown_table(headers, map(cells, _runs(summary)))


def summary_table(summary: Summary) -> str:
    runs = [run for run in _runs(summary) if run["scored"]]
    covered = sum(run["interval"][0] <= run["test"] <= run["interval"][1] for run in runs)
    errors, raw = ([100 * (run[name] - run["test"]) for run in runs] for name in ("printed", "uncorrected"))
    ratios = list(map(_width_ratio, runs))
    rows = [
        ["Intervals that hold the test score", f"{covered} of {len(runs)}"],
        ["Mean error, and without the correction", f"{fmean(errors):+.1f}, {fmean(raw):+.1f}"],
        ["Mean absolute error, and without it", f"{fmean(map(abs, errors)):.1f}, {fmean(map(abs, raw)):.1f}"],
        ["Width over the binomial interval's: mean, most", f"{fmean(ratios):.2f}, {max(ratios):.2f}"],
    ]
    return markdown_table(["Over all runs", ""], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    store = Store("estimates")
    jobs = {name: partial(drawn, *each) for name, each in DRAWS.items()} | {"rounds": partial(rounds)}
    for seed, (name, job) in enumerate(jobs.items(), FIRST_SEED):
        if name.startswith(tuple(sys.argv[1:] or [name])):
            store.run_once(name, partial(job, seed))
    fill_page("estimates", {"summary": summary_table, "runs": runs_table}, store.update_summary())

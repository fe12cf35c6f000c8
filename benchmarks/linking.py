"""Measure giving ids to entities, on one thread, and write the tables in docs/results.md.

Each finished run is kept in outputs/linking, and a restart goes on from there. LASA_DATA_DIR holds the data.
"""

import gzip
import json
import os
import random
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

from lasa_hf import TermList
from lasa_hf.core.linking_lasa import MIN_ID_SCORE
from lasa_hf.terms import link_terms

from .pages import Summary, fill_page, markdown_table
from .store import SEEDS, Result, Store

STORE = Store("linking")
CUTS = (0, 0.7, MIN_ID_SCORE, 0.95)
REMOVED_SHARE = 0.3
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def file(name: str) -> Path:
    return Path(os.environ["LASA_DATA_DIR"], "ncbi-linked", name)


@cache
def rows(split: str) -> list[dict]:
    with gzip.open(file(f"{split}.jsonl.gz")) as lines:
        return list(map(json.loads, lines))


@cache
def vocabulary() -> TermList:
    return TermList.load(file("vocabulary.tsv.gz"))


def scores(given: list[str | None]) -> Result:
    true = [each.get("id") for row in rows("validation") for each in row["entities"]]
    pairs = [(a, b) for a, b in zip(true, given, strict=True) if a]
    right = sum(a == b for a, b in pairs)
    return {"accuracy": right / len(pairs), "precision": right / sum(b is not None for _, b in pairs)}


def accuracy(terms: TermList) -> Result:
    def folded(name: str) -> str:
        return " ".join(re.findall(r"\w+", name.casefold()))

    listed = {folded(name): identifier for name, _, identifier in reversed(list(terms.links()))}
    mentions = [row["text"][each["start"] : each["end"]] for row in rows("validation") for each in row["entities"]]
    result = {"exact": scores([listed.get(folded(mention)) for mention in mentions])}
    for cut in CUTS:
        linked = link_terms(terms, rows("validation"), min_score=cut)
        result[str(cut)] = scores([each["id"] for row in linked for each in row["entities"]])
    return result


def with_gaps(seed: int, _: Path) -> Result:
    ids = sorted({identifier for *_, identifier in vocabulary().links()})
    removed = set(random.Random(seed).sample(ids, round(REMOVED_SHARE * len(ids))))
    return accuracy(TermList(link for link in vocabulary().links() if link[2] not in removed))


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def load_and_link(path: Path) -> Result:
    """For a new process."""
    documents, before, start = rows("validation"), peak_megabytes(), time.process_time()
    terms = TermList.load(path)
    terms.link("gout", [{"start": 0, "end": 4, "label": "Disease"}])
    loaded = time.process_time()
    for row in documents:
        terms.link(row["text"], row["entities"])
    linking = (time.process_time() - loaded) / len(documents)
    return {"seconds": loaded - start, "megabytes": peak_megabytes() - before, "linking_seconds": linking}


def in_new_process(job: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def cost(count: int, folder: Path) -> Result:
    """Beyond its own names, the vocabulary comes again under new ids, with each name's longest word shuffled."""
    links, generator = list(vocabulary().links()), random.Random(0)

    @cache
    def shuffled(word: str, _: int) -> str:
        return "".join(generator.sample(word, len(word)))

    def link(number: int) -> tuple[str, str, str]:
        copy, (name, kind, identifier) = number // len(links), links[number % len(links)]
        word = max(name.split(), key=len)
        return (name.replace(word, shuffled(word, copy)) if copy else name), kind, f"{identifier}.{copy}"

    TermList(map(link, range(count or len(links)))).save(folder / "terms.lasa.gz")
    return in_new_process(load_and_link, folder / "terms.lasa.gz")


def train_model(folder: Path) -> Result:
    """Only long enough to find about as many entities as there are."""
    from lasa_hf.workflows import export, train

    plain = [row | {"entities": [each | {"id": None} for each in row["entities"]]} for row in rows("train")[:100]]
    train(plain, ENCODER, folder / "model", terms=TermList(vocabulary().items()), max_steps=60, estimate=False)
    export(folder / "model", folder / "export", int8=True)
    return {}


def prediction(name: str, has_ids: bool) -> Result:
    """For a new process, so that no name has been looked up before."""
    from lasa_hf.workflows import load

    model = load(STORE.runs / "model" / name, terms=vocabulary() if has_ids else None)
    model.predict([rows("train")[0]["text"]])
    start = time.process_time()
    found = model.predict([row["text"] for row in rows("validation")])
    return {"seconds": time.process_time() - start, "entities": sum(len(row["entities"]) for row in found)}


def slowdown(name: str, _: Path) -> Result:
    return {key: in_new_process(prediction, name, has_ids) for key, has_ids in (("without", False), ("with", True))}


def accuracy_table(summary: Summary) -> str:
    lists = [[summary["vocabulary"]], [summary["mentions"]], [summary[f"gaps.{seed}"] for seed in SEEDS]]

    def cell(runs: list[Result], key: str) -> str:
        return " / ".join(f"{100 * fmean(run[key][name] for run in runs):.1f}" for name in ("accuracy", "precision"))

    titles = {str(cut): f"`--min-score {cut}`" + ", **the default**" * (cut == MIN_ID_SCORE) for cut in CUTS}
    titles["exact"] = "Look-up, ignoring case and punctuation"
    header = ["Accuracy / precision", "The vocabulary", "With the training mentions", "Without 30% of its ids"]
    return markdown_table(header, ([title, *(cell(runs, key) for runs in lists)] for key, title in titles.items()))


def cost_table(summary: Summary) -> str:
    titles = {
        "table": "76,237 names, from a table",
        "saved": "The same, as a model saves them",
        "million": "A million",
    }
    lines = (
        [title, f"{run['seconds']:.1f} s", f"{run['megabytes']:,.0f} MB", f"{1000 * run['linking_seconds']:.1f} ms"]
        for title, run in zip(titles.values(), (summary[name] for name in titles), strict=True)
    )
    return markdown_table(["List", "Loading and indexing", "Added memory", "Linking an abstract"], lines)


def slowdown_table(summary: Summary) -> str:
    lines = []
    for name, title in (("model", "With torch"), ("export", "Exported in int8")):
        without, with_ids = (summary[f"slowdown.{name}"][key]["seconds"] for key in ("without", "with"))
        lines.append([title, f"{without:.2f} s", f"{with_ids:.2f} s", f"{with_ids / without - 1:+.0%}"])
    return markdown_table(["Predicting 100 abstracts", "The list without ids", "With ids", "Change"], lines)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    jobs: dict[str, Callable[[Path], Result]] = {
        "vocabulary": lambda _: accuracy(vocabulary()),
        "mentions": lambda _: accuracy(vocabulary() | TermList.load(file("train.jsonl.gz"))),
        **{f"gaps.{seed}": partial(with_gaps, seed) for seed in SEEDS},
        "table": lambda _: in_new_process(load_and_link, file("vocabulary.tsv.gz")),
        "saved": partial(cost, 0),
        "million": partial(cost, 1_000_000),
        "model": partial(in_new_process, train_model),
        **{f"slowdown.{name}": partial(slowdown, name) for name in ("model", "export")},
    }
    for name in sys.argv[1:] or jobs:
        STORE.run_once(name, jobs[name])
    if not sys.argv[1:]:
        tables = {"accuracy": accuracy_table, "cost": cost_table, "slowdown": slowdown_table}
        fill_page("linking", tables, STORE.update_summary())


if __name__ == "__main__":
    main()

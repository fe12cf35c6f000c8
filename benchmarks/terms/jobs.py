"""Every run, by its name. The models that the entity benchmark trains too are taken from that."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lasa_hf import TermList
from lasa_hf.data import LabelledData, load_data
from lasa_hf.tasks.metrics import measure_entities
from lasa_hf.workflows import evaluate, train

from .. import entities
from ..entities.accuracy import ENCODER, uncalibrated
from ..entities.corpora import Corpus, Row, with_offsets
from ..entities.jobs import Job
from ..entities.jobs import jobs as entity_jobs
from ..store import Result
from . import STORE
from .arms import Arms
from .edits import edits
from .lists import sound_list, spoiled_lists

TITLES = {"bc5cdr": "BC5CDR", "conll": "CoNLL-2003"}
SETTINGS = [(name, rows, "span-head") for rows in (200, 50, 2000) for name in TITLES]
SETTINGS[2:2] = [(name, 200, "tagger") for name in TITLES]
GROUPS = ("200", "50", "2000", "no-labels", "unlabelled")

_FP32_CPU: dict[str, Any] = {"bf16": False, "device": "cpu"}


def corpus_of(name: str, rows: int) -> Corpus:
    return Corpus(TITLES[name], {"conll": "conll2003"}.get(name, name), rows)


def jobs(group: str, seeds: Sequence[int], split: str = "test") -> Iterator[Job]:
    suffix = "" if split == "test" else f".{split}"
    for seed in seeds:
        for name, rows, head in SETTINGS:
            if str(rows) == group:
                model = f"{name}-{rows}.{head}.{seed}"
                yield Job(f"arms{suffix}.{model}", partial(_arms, model, corpus_of(name, rows), head, seed, split))
        if group in ("no-labels", "unlabelled"):
            run = _no_labels if group == "no-labels" else _unlabelled
            yield Job(f"{group}.bc5cdr{suffix}.{seed}", partial(run, corpus_of("bc5cdr", 200), seed, split))


def labelled(corpus: Corpus, head: str, seed: int, held_out: list[Row]) -> LabelledData:
    as_read = with_offsets if head == "span-head" else list
    return load_data(as_read(corpus.training(seed)), validation=as_read(held_out))


def plain_model(name: str, corpus: Corpus, head: str, seed: int) -> Path:
    shared = {
        job.name: job for group in ("documents", "conll-200", "conll-2000") for job in entity_jobs(group, [seed])
    }

    def trained(folder: Path) -> Result:
        rows = corpus.training(seed)
        uncalibrated(with_offsets(rows) if head == "span-head" else rows, seed, folder)
        return {}

    store = entities.STORE if name in shared else STORE
    store.run_once(name, shared[name].run if name in shared else trained, wait=True)
    return store.runs / name


def _arms(model: str, corpus: Corpus, head: str, seed: int, split: str, _: Path) -> Result:
    arms = Arms(plain_model(model, corpus, head, seed), labelled(corpus, head, seed, corpus.held_out(split)))
    terms = sound_list(corpus, seed)
    result = {"sound": arms.scores(terms)}
    if corpus.rows == 200:
        result |= {name: arms.scores(spoiled) for name, spoiled in spoiled_lists(corpus, seed).items()}
        result["edits"] = edits(arms, terms, seed)
    return result


def _texts(corpus: Corpus) -> list[str]:
    return [" ".join(row["tokens"]) for row in corpus.every_training_row()]


def _list_alone(terms: TermList, rows: list[Row]) -> float:
    true = [{(each["label"], each["start"], each["end"]) for each in row["entities"]} for row in rows]
    found = [{(label, start, end) for start, end, label in terms.match(row["text"])} for row in rows]
    return round(measure_entities(true, found).overall["entity_f1"], 4)


def _no_labels(corpus: Corpus, seed: int, split: str, folder: Path) -> Result:
    terms, held_out = sound_list(corpus, seed), with_offsets(corpus.held_out(split))
    train(_texts(corpus), ENCODER, folder, terms=terms, seed=seed, **_FP32_CPU)
    return {
        "list-alone": _list_alone(terms, held_out),
        "model": round(evaluate(folder, held_out)["metrics"]["entity_f1"], 4),
    }


def _unlabelled(corpus: Corpus, seed: int, split: str, folder: Path) -> Result:
    rows, terms = with_offsets(corpus.training(seed)), sound_list(corpus, seed)
    uncalibrated(rows, seed, folder, terms=terms, unlabelled=_texts(corpus))
    report = evaluate(folder, with_offsets(corpus.held_out(split)))
    return {"model": round(report["metrics"]["entity_f1"], 4)}

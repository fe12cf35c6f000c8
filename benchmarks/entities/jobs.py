"""Every run, by its name. A group's later runs may need the models of its earlier ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..store import SEEDS, Result
from . import STORE, accuracy, defaults, long_texts, rival
from .corpora import CORPORA

GROUPS = (*defaults.GROUPS, "genia", *CORPORA, "documents", "cost", "rates", "span-marker")
HEADS = ("span-head", "tagger")
RATES = (1.5e-4, 3e-4, 6e-4)


class Job(NamedTuple):
    name: str
    run: Callable[[Path], Result]
    needs: tuple[str, ...] = ()


def jobs(group: str, seeds: Sequence[int]) -> Iterator[Job]:
    if group in defaults.GROUPS:
        yield from (Job(f"{group}.{seed}", partial(defaults.GROUPS[group], seed)) for seed in seeds)
    elif group == "genia":
        yield from (Job(f"genia.{seed}", partial(accuracy.nested, seed)) for seed in seeds)
    elif group in CORPORA:
        for seed in seeds:
            yield _span_head(group, seed)
            yield Job(f"{group}.taggers.{seed}", partial(accuracy.taggers, CORPORA[group], seed))
    elif group == "rates":
        for rate in RATES:
            yield Job(f"conll-200.rate-{rate:g}", partial(accuracy.taggers_at_rate, CORPORA["conll-200"], rate))
    elif group == "documents":
        for seed in seeds:
            for head, model in zip(HEADS, _document_models(seed), strict=True):
                yield model
                yield _with_model(f"documents.{head}.{seed}", model, long_texts.layouts, "test")
    elif group == "cost":
        yield (model := _span_head("bc5cdr-200", SEEDS[0]))
        yield from (_with_model(f"cost.{size}", model, long_texts.cost, size) for size in long_texts.SIZES)
    else:
        yield (model := _span_head("conll-200", SEEDS[0]))
        yield Job(rival.MODEL, rival.trained)
        yield Job("span-marker.test", partial(rival.side_by_side, STORE.runs / model.name), (model.name, rival.MODEL))


def _span_head(corpus: str, seed: int) -> Job:
    return Job(f"{corpus}.span-head.{seed}", partial(accuracy.span_head, CORPORA[corpus], seed))


def _document_models(seed: int) -> tuple[Job, Job]:
    return _span_head("bc5cdr-200", seed), Job(f"bc5cdr-200.tagger.{seed}", partial(long_texts.tagger, seed))


def _with_model(name: str, model: Job, measure: Callable[..., Result], argument: object) -> Job:
    return Job(name, lambda _: measure(STORE.runs / model.name, argument), (model.name,))

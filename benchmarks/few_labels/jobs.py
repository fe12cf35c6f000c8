"""Every run, by its name: the data, the model and the seed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..entities.corpora import read
from ..store import SEEDS, Result
from . import STORE, new_label, rival, runs, stock
from .corpora import CORPORA, half_foreign, skewed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LARGER_ENCODER = "sentence-transformers/all-mpnet-base-v2"

FEW_CLASSES = ("sst2-16", "emotions-16")
INTENTS = ("banking77-5", "clinc150-5", "banking77-10", "clinc150-10")
MULTI_LABEL = "goemotions-400"
WITH_SPANS = ("banking77-5",)
UNRELATED = ("clinc150-5", "reviews")

_MODELS: dict[str, tuple[Callable[..., Result], str, dict[str, Any]]] = {
    "auto": (runs.trained, ENCODER, {}),
    "spans": (runs.trained, ENCODER, {"variant": {"head_type": "cnn-cnn"}}),
    "larger": (runs.trained, LARGER_ENCODER, {}),
    "names": (runs.from_names, ENCODER, {}),
    "pool": (runs.with_pool, ENCODER, {}),
    "quick-pool": (runs.with_pool, ENCODER, {"run": partial(runs.trained, estimate=False)}),
    "skewed-pool": (runs.with_pool, ENCODER, {"change": skewed}),
    "foreign-pool": (runs.with_pool, ENCODER, {"change": half_foreign}),
    "names-pool": (runs.with_pool, ENCODER, {"run": runs.from_names}),
    "logistic": (runs.frozen_logistic, ENCODER, {}),
    "setfit": (rival.setfit, ENCODER, {}),
}
# The data, the models, and whether they get more than the first seed.
_GROUPS: dict[str, tuple[Sequence[str], Sequence[str], bool]] = {
    "few-classes": (FEW_CLASSES, ["auto"], True),
    "intents": (INTENTS, ["auto"], True),
    "unrelated": (UNRELATED, ["auto"], True),
    "multi-label": ([MULTI_LABEL], ["auto", "logistic"], True),
    "spans": (WITH_SPANS, ["spans"], False),
    "setfit": (FEW_CLASSES, ["setfit"], True),
    "setfit-banking77": (INTENTS[:1], ["setfit"], False),
    "names": (INTENTS[:2], ["names"], False),
    "pool-banking77": (INTENTS[:1], ["pool"], True),
    "pool-clinc150": (INTENTS[1:2], ["pool"], True),
    "pool-odd": (INTENTS[:1], ["skewed-pool", "foreign-pool"], True),
    "pool-names": (INTENTS[:1], ["names-pool"], False),
    "pool-few-classes": (FEW_CLASSES[::-1], ["quick-pool"], True),
    "pool-multi-label": ([MULTI_LABEL], ["pool"], True),
    "larger": (INTENTS[:2], ["larger"], False),
}
GROUPS = (*_GROUPS, "new-label", "stock-tuning", "stock")

STOCK_SCHEDULES = ((3e-4, 20), (1e-4, 20))
"""The learning rates and epochs that plain fine-tuning tries on Banking77's validation split."""


def jobs(group: str, seeds: Sequence[int]) -> Iterator[tuple[str, Callable[[Path], Result]]]:
    if group == "new-label":
        for seed in seeds:
            yield f"new-label.auto.{seed}", partial(new_label.added, ENCODER, seed)
        return
    if group in ("stock-tuning", "stock"):
        yield from _stock_tuning() if group == "stock-tuning" else _stock(seeds)
        return
    corpora, models, has_seeds = _GROUPS[group]
    for seed in seeds if has_seeds else SEEDS[:1]:
        for corpus in corpora:
            for model in models:
                run, encoder, options = _MODELS[model]
                yield f"{corpus}.{model}.{seed}", partial(run, CORPORA[corpus], encoder, seed, **options)


def _stock_tuning() -> Iterator[tuple[str, Callable[[Path], Result]]]:
    corpus = CORPORA["banking77-5"]._replace(scored=partial(read, "banking77", "validation"))
    for rate, epochs in STOCK_SCHEDULES:
        schedule = {"learning_rate": rate, "num_train_epochs": epochs}
        yield f"stock-tuning.{rate}x{epochs}", partial(stock.fine_tuned, corpus, ENCODER, SEEDS[0], schedule=schedule)


def _stock(seeds: Sequence[int]) -> Iterator[tuple[str, Callable[[Path], Result]]]:
    """On the test split, with the schedule that did best on the validation split."""
    summary = STORE.update_summary()
    best = max((summary[name] for name, _ in _stock_tuning()), key=lambda trial: trial["accuracy"])
    schedule = {key: best[key] for key in ("learning_rate", "num_train_epochs")}
    for seed in seeds:
        run = partial(stock.fine_tuned, CORPORA["banking77-5"], ENCODER, seed, schedule=schedule)
        yield f"banking77-5.stock.{seed}", run

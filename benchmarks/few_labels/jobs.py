"""Every run, by its name: the data, the model and the seed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..store import SEEDS, Result
from . import new_label, rival, runs
from .corpora import CORPORA

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LARGER_ENCODER = "sentence-transformers/all-mpnet-base-v2"

FEW_CLASSES = ("sst2-16", "emotions-16")
INTENTS = ("banking77-5", "clinc150-5", "banking77-10", "clinc150-10")
MULTI_LABEL = "goemotions-400"
WITH_SPANS = ("emotions-16", "banking77-5")

_MODELS: dict[str, tuple[Callable[..., Result], str, dict[str, Any]]] = {
    "auto": (runs.trained, ENCODER, {}),
    "standard": (runs.trained, ENCODER, {"recipe": "standard"}),
    "spans": (runs.trained, ENCODER, {"variant": {"head_type": "cnn-cnn"}}),
    "larger": (runs.trained, LARGER_ENCODER, {}),
    "names": (runs.from_names, ENCODER, {}),
    "logistic": (runs.frozen_logistic, ENCODER, {}),
    "setfit": (rival.setfit, ENCODER, {}),
}
# The data, the models, and whether they get more than the first seed.
_GROUPS: dict[str, tuple[Sequence[str], Sequence[str], bool]] = {
    "few-classes": (FEW_CLASSES, ["auto"], True),
    "intents": (INTENTS, ["auto"], True),
    "multi-label": ([MULTI_LABEL], ["auto", "logistic"], True),
    "spans": (WITH_SPANS, ["spans"], False),
    "setfit": (FEW_CLASSES, ["setfit"], True),
    "setfit-banking77": (INTENTS[:1], ["setfit"], False),
    "names": (INTENTS[:2], ["names"], False),
    "standard": (("banking77-5", *FEW_CLASSES), ["standard"], False),
    "larger": (INTENTS[:2], ["larger"], False),
}
GROUPS = (*_GROUPS, "new-label")


def jobs(group: str, seeds: Sequence[int]) -> Iterator[tuple[str, Callable[[Path], Result]]]:
    if group == "new-label":
        for seed in seeds:
            for recipe in ("auto", "standard"):
                yield f"new-label.{recipe}.{seed}", partial(new_label.added, ENCODER, recipe, seed)
        return
    corpora, models, has_seeds = _GROUPS[group]
    for seed in seeds if has_seeds else SEEDS[:1]:
        for corpus in corpora:
            for model in models:
                run, encoder, options = _MODELS[model]
                yield f"{corpus}.{model}.{seed}", partial(run, CORPORA[corpus], encoder, seed, **options)

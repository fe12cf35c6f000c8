"""Entities through a model that tags words: to score a tagger on offsets, and for a comparison's stock head."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..core.decoding_lasa import Entity, select_entities
from .base import Task
from .encoding import Encoded, Model, Tensor, Tokenizer
from .entities import Entities
from .tagging import Tagging
from .tags import OUTSIDE, iob2_labels, tags_of


@dataclass(frozen=True)
class EntitiesByTags(Entities):
    """`tags` are a trained model's, in its order. Of entities that overlap, it learns the longest."""

    tags: tuple[str, ...] = ()

    @cached_property
    def _tagger(self) -> Tagging:
        return Tagging(labels=self.tags or tuple(iob2_labels(f"B-{label}" for label in self.labels)))

    @property
    def auto_class(self) -> Any:
        return self._tagger.auto_class

    def config_settings(self) -> dict[str, Any]:
        return self._tagger.config_settings()

    def encode_rows(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> Encoded:
        words, tags = zip(*map(_tagged, texts[0], answers), strict=True)
        return self._tagger.encode_rows(model, [list(words)], list(tags), held_out)

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        return self._tagger.row_losses(logits, targets, smoothing)

    def collator(self, tokenizer: Tokenizer) -> Any:
        return self._tagger.collator(tokenizer)

    def decode_evaluation(self, config: Any, logits: Tensor, targets: Any) -> tuple[list[Any], list[Any]]:
        true, predicted = (
            [self._tagger.entities_in(["x"] * len(tags), tags) for tags in rows]
            for rows in self._tagger.decode_evaluation(config, logits, targets)
        )
        return true, predicted

    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]:
        return replace(self._tagger, threshold=self.threshold).results(model, texts)


def for_stock_head(task: Task) -> Task:
    """The same answers from a model that Transformers has."""
    return EntitiesByTags(task.texts, task.label, task.labels) if isinstance(task, Entities) else task


def _tagged(text: str, entities: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[str]]:
    by_length = (Entity(each["start"], each["end"], each["label"], each["end"] - each["start"]) for each in entities)
    pairs, done = [], 0
    for start, end, label, _ in select_entities(by_length, "none"):
        pairs += [(word, OUTSIDE) for word in text[done:start].split()]
        pairs += zip(words := text[start:end].split(), tags_of(label, len(words)), strict=True)
        done = end
    pairs += [(word, OUTSIDE) for word in text[done:].split()]
    return [word for word, _ in pairs], [tag for _, tag in pairs]

"""What the tasks share that mark places within a text, which they read whole however long it is."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..core.backend_lasa import separate_words
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import SEPARATE_ITEMS, TEXT_LENGTH, item_ends, usual_length
from .base import Task
from .encoding import Tokenizer, joined

_SLIPS = 0.01


@dataclass(frozen=True)
class WithinTextTask(Task):
    takes_pairs = False
    peft_task = "TOKEN_CLS"
    hub_tag = "token-classification"

    text_length: int | None = None
    separates_items: bool = False

    @property
    def marks_entities(self) -> bool:
        return True

    @abstractmethod
    def entities_in(self, text: Any, answer: Any) -> list[dict[str, Any]]:
        """An answer as entities, each with its `start`, `end` and `label`."""

    def for_training(self, texts: Sequence[Any], answers: Sequence[Any]) -> Self:
        entities = over_items = 0
        for text, answer in zip(texts, answers, strict=True):
            if isinstance(text, str):
                ends, entities = item_ends(text), entities + len(answer)
                over_items += sum(bisect_left(ends, each["start"]) < bisect_left(ends, each["end"]) for each in answer)
        separates = self.marks_entities and over_items <= _SLIPS * entities
        return replace(self, text_length=usual_length(list(map(joined, texts))), separates_items=separates)

    def prepare_tokenizer(self, tokenizer: Tokenizer) -> None:
        if not tokenizer.is_fast:
            raise LaSAError(f"Tagging needs character offsets, and {type(tokenizer).__name__} gives none.")
        tokenizer.truncation_side = "right"
        if self.text_length:
            separate_words(tokenizer)
            saved = tokenizer.init_kwargs
            # A model that is trained on may have learned entities such as addresses from its earlier rows.
            saved[SEPARATE_ITEMS] = self.separates_items and saved.get(SEPARATE_ITEMS, TEXT_LENGTH not in saved)
            saved[TEXT_LENGTH] = self.text_length

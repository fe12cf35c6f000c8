"""What the tasks share that mark places within a text, which they read whole however long it is."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..core.backend_lasa import separate_words
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import TEXT_LENGTH, usual_length
from .base import Task
from .encoding import Tokenizer, joined


@dataclass(frozen=True)
class WithinTextTask(Task):
    takes_pairs = False
    peft_task = "TOKEN_CLS"
    hub_tag = "token-classification"

    text_length: int | None = None

    @property
    def marks_entities(self) -> bool:
        return True

    @abstractmethod
    def entities_in(self, text: Any, answer: Any) -> list[dict[str, Any]]:
        """An answer as entities, each with its `start`, `end` and `label`."""

    def for_training(self, texts: Sequence[Any], answers: Sequence[Any]) -> Self:
        return replace(self, text_length=usual_length(list(map(joined, texts))))

    def prepare_tokenizer(self, tokenizer: Tokenizer) -> None:
        if not tokenizer.is_fast:
            raise LaSAError(f"Tagging needs character offsets, and {type(tokenizer).__name__} gives none.")
        tokenizer.truncation_side = "right"
        if self.text_length:
            separate_words(tokenizer)
            tokenizer.init_kwargs[TEXT_LENGTH] = self.text_length

"""What the tasks share that mark places within a text, which they read whole however long it is."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..core.backend_lasa import separate_words
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import EMOJI, SEPARATE_ITEMS, SKIP_EMOJI, TEXT_LENGTH, item_ends, usual_length
from .base import Task
from .encoding import Model, Tokenizer, joined

# Fewer entities than this share that break a rule of reading are taken for slips.
_SLIPS = 0.01
# Among a tokenizer's saved settings: whether a tagger's entities have to open with B-.
STRICT_TAGS = "strict_tags"


@dataclass(frozen=True)
class WithinTextTask(Task):
    """`threshold` is the score above which an entity is given, in place of the model's own."""

    takes_pairs = False
    peft_task = "TOKEN_CLS"
    hub_tag = "token-classification"

    text_length: int | None = None
    reading_rules: tuple[str, ...] = ()
    threshold: float | None = None

    @property
    def marks_entities(self) -> bool:
        return True

    @abstractmethod
    def entities_in(self, text: Any, answer: Any) -> list[dict[str, Any]]:
        """An answer as entities, each with its `start`, `end` and `label`."""

    @abstractmethod
    def answer_of(self, text: Any, entities: list[dict[str, Any]]) -> Any:
        """The reverse."""

    def choosing(self, choice: Choice) -> Self:
        super().choosing(replace(choice, threshold=None) if self.marks_entities else choice)
        return replace(self, threshold=choice.threshold or self.threshold)

    def threshold_in(self, config: Any) -> float:
        """A tagger has none of its own."""
        return self.threshold or (config.entity_threshold if config.model_type == "lasa-entities" else 0.0)

    def found(self, model: Model, texts: Sequence[list[Any]]) -> list[list[dict[str, Any]]]:
        return [result["entities"] for result in self.results(model, texts)]

    def answers(self, model: Model, texts: Sequence[list[Any]]) -> list[Any]:
        return list(map(self.answer_of, texts[0], self.found(model, texts)))

    def for_training(self, texts: Sequence[Any], answers: Sequence[Any]) -> Self:
        entities, against = 0, {SEPARATE_ITEMS: 0, SKIP_EMOJI: 0}
        for text, answer in zip(texts, answers, strict=True) if self.marks_entities else ():
            ends = item_ends(whole := joined(text))
            for start, end in ((entity["start"], entity["end"]) for entity in self.entities_in(text, answer)):
                entities += 1
                against[SEPARATE_ITEMS] += bisect_left(ends, start) < bisect_left(ends, end)
                against[SKIP_EMOJI] += bool(EMOJI.search(whole, start, end))
        rules = tuple(rule for rule, count in against.items() if count < _SLIPS * entities)
        return replace(self, text_length=usual_length(list(map(joined, texts))), reading_rules=rules)

    def prepare_tokenizer(self, tokenizer: Tokenizer) -> None:
        if not tokenizer.is_fast:
            raise LaSAError(f"Tagging needs character offsets, and {type(tokenizer).__name__} gives none.")
        tokenizer.truncation_side = "right"
        if self.text_length:
            separate_words(tokenizer)
            saved = tokenizer.init_kwargs
            # A model that is trained on may have learned entities such as addresses from its earlier rows.
            for rule in (SEPARATE_ITEMS, SKIP_EMOJI):
                saved[rule] = rule in self.reading_rules and saved.get(rule, TEXT_LENGTH not in saved)
            saved[TEXT_LENGTH], saved[STRICT_TAGS] = self.text_length, True

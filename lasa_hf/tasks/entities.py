"""Typed ranges of characters, which may nest and overlap."""

import importlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

from ..core.decoding_lasa import Entity, as_results, select_entities, window_candidates
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import window_batches
from .encoding import IGNORED, Encoded, Model, Tensor, Tokenizer, read_windows
from .metrics import Measures, measure_entities
from .within_text import WithinTextTask

# The head's cost grows with the longest entity that it can score, so a few very long ones are given up.
_COVERED_SHARE = 0.995
_MOST_PIECES = 96


@dataclass(frozen=True)
class Entities(WithinTextTask):
    """An answer is a list of entities, each with its `start`, `end` and `label`."""

    name = "entities"
    has_offsets = True
    architecture = "ForEntityRecognition"
    pipeline = "entity-recognition"
    uses_spans = False

    surfaces: tuple[str, ...] = field(default=(), repr=False)
    decoding: Mapping[str, Any] = field(default_factory=dict)

    @property
    def entity_types(self) -> set[str]:
        return set(self.labels)

    def names_in(self, answer: list[dict[str, Any]]) -> Sequence[str]:
        return [entity["label"] for entity in answer]

    def entities_in(self, text: str, answer: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return answer

    def answer_of(self, text: str, entities: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{key: entity[key] for key in ("start", "end", "label")} for entity in entities]

    @property
    def auto_class(self) -> Any:
        return importlib.import_module("transformers").AutoModel

    def check_head(self, settings: Mapping[str, Any]) -> None:
        if settings:
            raise LaSAError(f"An entity model has a head of its own, so `{next(iter(settings))}` does not apply.")

    def for_training(self, texts: Sequence[Any], answers: Sequence[Any]) -> Self:
        from ..core.entity_modeling_lasa import decoding_settings

        rows = list(zip(texts, answers, strict=True))
        surfaces = tuple(text[entity["start"] : entity["end"]] for text, entities in rows for entity in entities)
        if not surfaces:
            raise LaSAError("The training rows hold no entity.")
        return replace(super().for_training(texts, answers), surfaces=surfaces, decoding=decoding_settings(rows))

    def head_settings(self, tokenizer: Tokenizer, before: Any) -> dict[str, Any]:
        from ..core.configuration_lasa import LaSAEntityConfig

        pieces = sorted(map(len, tokenizer(list(self.surfaces), add_special_tokens=False, verbose=False)["input_ids"]))
        needed = min(pieces[math.ceil(_COVERED_SHARE * len(pieces)) - 1], _MOST_PIECES)
        longest = max(needed, getattr(before, "max_entity_length", LaSAEntityConfig.max_entity_length))
        return {**self.decoding, "max_entity_length": longest}

    def encode_rows(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> Encoded:
        from ..core.entity_modeling_lasa import entity_labels

        # Held-out data can have types that the model has no output for.
        known = [_ByPlace([each for each in answer if each["label"] in self.numbers]) for answer in answers]
        lengths: dict[tuple[Any, ...], int] = {}
        for window in chain.from_iterable(window_batches(model.tokenizer, texts[0])):
            if not window.owned:
                continue
            text, labels = texts[0][window.row], []
            for entity in known[window.row].meeting(window.offsets):
                for first, stop, label in entity_labels(text, window.offsets, [entity], self.numbers):
                    labels.append([first, stop, label])
                    if label != IGNORED:
                        lengths[window.row, *self._claim(entity)] = stop - first
            # The type of an empty list could not be inferred.
            yield window.row, window.inputs | {"labels": labels or [[IGNORED] * 3]}
        model.losses["split_entities"] += sum(len(each.entities) for each in known) - len(lengths)
        model.losses["long_entities"] += sum(length > model.config.max_entity_length for length in lengths.values())

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        import torch

        from ..core.entity_head_lasa import entity_loss

        return torch.stack(list(map(entity_loss, logits.split(1), targets.split(1))))

    def collator(self, tokenizer: Tokenizer) -> Any:
        from ..core.entity_modeling_lasa import DataCollatorForEntityRecognition

        return DataCollatorForEntityRecognition(tokenizer)

    def decode_evaluation(self, config: Any, logits: Tensor, targets: Any) -> tuple[list[Any], list[Any]]:
        """In pieces and window by window, since the Trainer has no text."""
        true, predicted = [], []
        for scores, labels in zip(logits.sigmoid(), targets.tolist(), strict=True):
            found = [
                Entity(first, first + further + 1, self.labels[label], float(scores[first, further, label]))
                for first, further, label in (scores > config.entity_threshold).nonzero().tolist()
            ]
            predicted.append([each._asdict() for each in select_entities(found, config.entity_overlap)])
            true.append([Entity(a, b, self.labels[label])._asdict() for a, b, label in labels if label != IGNORED])
        return true, predicted

    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]:
        candidates: list[list[Entity]] = [[] for _ in texts[0]]
        for window, logits in read_windows(model, texts[0]):
            text = texts[0][window.row]
            candidates[window.row] += window_candidates(window, logits, text, model.config, self.threshold)
        return [
            {"entities": as_results(text, select_entities(found, model.config.entity_overlap))}
            for text, found in zip(texts[0], candidates, strict=True)
        ]

    def measure(self, true: Sequence[Any], predicted: Sequence[Any]) -> Measures:
        return measure_entities(*([self.claims("", answer) for answer in rows] for rows in (true, predicted)))

    @staticmethod
    def _claim(entity: Mapping[str, Any]) -> tuple[Any, ...]:
        return entity["label"], entity["start"], entity["end"]

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        return set(map(self._claim, answer))


class _ByPlace:
    """A text's entities, so that a window finds its own without going through a whole document's."""

    _BLOCK = 256

    def __init__(self, entities: list[dict[str, Any]]):
        self.entities = entities
        self._blocks = defaultdict(list)
        for number, entity in enumerate(entities):
            for block in range(entity["start"] // self._BLOCK, entity["end"] // self._BLOCK + 1):
                self._blocks[block].append(number)

    def meeting(self, offsets: Sequence[tuple[int, int]]) -> Iterator[dict[str, Any]]:
        first, last = min((start for start, end in offsets if start < end), default=0), max(end for _, end in offsets)
        blocks = range(first // self._BLOCK, last // self._BLOCK + 1)
        near = (self.entities[number] for number in sorted({n for block in blocks for n in self._blocks[block]}))
        return (entity for entity in near if entity["start"] < last and first < entity["end"])

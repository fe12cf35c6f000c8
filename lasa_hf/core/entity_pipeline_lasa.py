"""The `"entity-recognition"` pipeline."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers.pipelines.base import ChunkPipeline

from .configuration_lasa import LaSAEntityConfig
from .decoding_lasa import Entity, as_results, check_threshold, select_entities, window_candidates
from .encoders_lasa import LONGEST_ROW, position_limit, position_padding_index
from .errors_lasa import ArgumentTypeError, LaSAError
from .publishing_lasa import KeepsTermsPrivate
from .term_ids_lasa import mark_listed
from .windows_lasa import Window, window_batches


@dataclass
class _Reading:
    """A window on its way through the pipeline, which would take tuples and lists apart, and what is found in it."""

    text: str
    window: Window
    candidates: Sequence[Entity] = ()


class EntityRecognitionPipeline(KeepsTermsPrivate, ChunkPipeline):
    """Finds the entities of a text of any length, each as its `label`, `score`, `text`, `start` and `end`.

    With a term list, `listed` says whether the entity is one of its matches. A list with ids adds `id`,
    `name` and `id_score`.

    Args:
        threshold: The score above which a span is an entity. The config's `entity_threshold` if left out.

    Example:
        >>> pipeline("entity-recognition", model="my-model")("Aspirin in heart failure.", threshold=0.5)
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        if self.model.config.model_type != LaSAEntityConfig.model_type:
            raise LaSAError(
                f"This pipeline needs a `LaSAForEntityRecognition`, not a {self.model.config.model_type!r} model. "
                'A tagger\'s pipeline is "token-classification".'
            )
        self.tokenizer: Any = copy.copy(self.tokenizer)
        self.tokenizer.truncation_side = "right"  # Or the windows would come last first.
        encoder = getattr(self.model, self.model.base_model_prefix).encoder
        limit = position_limit(encoder.config, position_padding_index(encoder)) or LONGEST_ROW
        self.tokenizer.model_max_length = min(self.tokenizer.model_max_length, limit)

    def _sanitize_parameters(self, threshold: float | None = None) -> tuple[dict[str, Any], ...]:
        if threshold is None:
            return {}, {}, {}
        check_threshold(threshold)
        return {}, {"threshold": threshold}, {}

    def preprocess(self, text: str) -> Iterator[dict[str, Any]]:
        if not isinstance(text, str):
            raise ArgumentTypeError(f"This pipeline takes a str or a list of them, not {type(text).__name__}.")
        windows = (window for batch in window_batches(self.tokenizer, [text]) for window in batch)
        following = next(windows, None)
        while (window := following) is not None:
            following = next(windows, None)
            inputs = {name: torch.tensor([values]) for name, values in window.inputs.items()}
            yield {**inputs, "reading": _Reading(text, window), "is_last": following is None}

    def _forward(self, inputs: dict[str, Any], threshold: float | None = None) -> dict[str, Any]:
        # Decoded here, so that a long text's logits are never held all at once.
        given, is_last, config = inputs.pop("reading"), inputs.pop("is_last"), self.model.config
        readings = given if isinstance(given, list) else [given]
        rows = zip(readings, self.model(**inputs).logits, inputs["attention_mask"], strict=True)
        for reading, logits, mask in rows:
            table = logits[mask != 0].float().cpu().numpy()
            reading.candidates = window_candidates(reading.window, table, reading.text, config, threshold)
            del reading.window
        return {"reading": given, "is_last": is_last}

    def postprocess(self, outputs: list[dict[str, _Reading]]) -> list[dict[str, Any]]:
        candidates = (entity for output in outputs for entity in output["reading"].candidates)
        text = outputs[0]["reading"].text
        entities = as_results(text, select_entities(candidates, self.model.config.entity_overlap))
        return mark_listed(entities, text, self.tokenizer.terms, self.model.config.id2label.values())

"""The entity model, and what it trains on: the `labels`, settings and batches that annotated texts give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BatchEncoding, PreTrainedTokenizerBase, initialization

from .configuration_lasa import LaSAEntityConfig
from .decoding_lasa import OVERLAPS, Entity, Offsets, overlap_between, piece_range, splits_word, trim, without_emoji
from .entity_head_lasa import EntityHead, entity_loss
from .errors_lasa import LaSAError
from .modeling_lasa import _LaSAClassifier
from .term_layers_lasa import ListedSpans

NOT_JUDGED = -100

# Fewer entities than this share that split a word, or take in an emoji, are taken for the annotator's slips.
_SPLIT_WORD_SHARE = 0.01


def read_entities(text: str, entities: Iterable[Mapping[str, Any]]) -> list[Entity]:
    """Entities in the plain form, each once, in reading order, and without the spaces at their ends."""
    found = set()
    for entity in entities:
        start, end = entity["start"], entity["end"]
        if not 0 <= start < end <= len(text) or text[start:end].isspace():
            raise LaSAError(f"The entity from {start} to {end} marks nothing in a text of {len(text)} characters.")
        found.add(Entity(*trim(text, start, end), entity["label"]))
    return sorted(found)


def decoding_settings(rows: Iterable[tuple[str, Iterable[Mapping[str, Any]]]]) -> dict[str, Any]:
    """The config's `entity_overlap` and `whole_words` that allow what these texts and their entities show."""
    overlaps, total, splitting = {"none"}, 0, 0
    for text, entities in rows:
        still_open: list[Entity] = []
        for entity in read_entities(text, entities):
            still_open = [earlier for earlier in still_open if earlier.end > entity.start]
            overlaps.update(overlap_between(earlier, entity) for earlier in still_open)
            still_open.append(entity)
            total += 1
            splitting += splits_word(text, *entity[:2]) or without_emoji(text, *entity[:2]) != entity[:2]
    return {"entity_overlap": max(overlaps, key=OVERLAPS.index), "whole_words": splitting <= _SPLIT_WORD_SHARE * total}


def entity_labels(
    text: str, offsets: Offsets, entities: Iterable[Mapping[str, Any]], label2id: Mapping[str, int]
) -> list[list[int]]:
    """One row's `labels`: `[first piece, the piece after the last, type]` for each entity that its pieces touch.

    The type is -100 where the entity begins or ends inside a piece, or outside the row.

    Args:
        offsets: The tokenizer's `offset_mapping` for all of `text`, or for a part of it.
        entities: Each with `start`, `end` and `label`, counted in the characters of `text`.
    """
    ranges = ((place, *piece_range(text, int(start), int(end))) for place, (start, end) in enumerate(offsets))
    pieces = [(place, start, end) for place, start, end in ranges if start < end]
    labels = []
    for entity in read_entities(text, entities):
        if entity.label not in label2id:
            raise LaSAError(f"The entity type {entity.label!r} is not one of the model's: {sorted(label2id)}.")
        if touched := [piece for piece in pieces if piece[1] < entity.end and entity.start < piece[2]]:
            (first, start, _), (last, _, end) = touched[0], touched[-1]
            exact = (start, end) == (entity.start, entity.end)
            labels.append([first, last + 1, label2id[entity.label] if exact else NOT_JUDGED])
    return labels


@dataclass
class DataCollatorForEntityRecognition:
    """Pads rows for `LaSAForEntityRecognition`, on the tokenizer's side.

    A row's `labels` are a list of `[first piece, the piece after the last, type]`, which may be empty. A row may
    instead have `text` and `entities` (each with `start`, `end` and `label`), and is then tokenized here; that needs
    `label2id`, and `remove_unused_columns=False` in the Trainer's arguments.

    Args:
        label2id: The model's `config.label2id`.
        max_length: Where a `text` is cut. The tokenizer's limit if left out.
    """

    tokenizer: PreTrainedTokenizerBase
    label2id: Mapping[str, int] | None = None
    max_length: int | None = None
    pad_to_multiple_of: int | None = None

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> BatchEncoding:
        rows = [dict(row) if "input_ids" in row else self._encode(row) for row in features]
        inputs = [{name: row[name] for name in self.tokenizer.model_input_names if name in row} for row in rows]
        batch = self.tokenizer.pad(inputs, pad_to_multiple_of=self.pad_to_multiple_of, return_tensors="pt")
        if "labels" not in rows[0]:
            return batch
        # At least one column, or the Trainer could not gather a batch without entities.
        batch["labels"] = torch.full((len(rows), max(1, *(len(row["labels"]) for row in rows)), 3), NOT_JUDGED)
        for padded, row in zip(batch["labels"], rows, strict=True):
            if not len(row["labels"]):
                continue
            labels = torch.as_tensor(row["labels"])
            if labels.shape[1:] != (3,):
                raise LaSAError("A row's `labels` have to be a list of [first piece, the piece after the last, type].")
            padded[: len(labels)] = labels
            if self.tokenizer.padding_side == "left":
                padded[: len(labels), :2] += batch["input_ids"].shape[1] - len(row["input_ids"])
        return batch

    def _encode(self, row: Mapping[str, Any]) -> dict[str, Any]:
        if "text" not in row:
            raise LaSAError(
                "A row needs `input_ids`, or `text` and `entities`. The Trainer drops those two unless it has "
                "`remove_unused_columns=False`."
            )
        encoded = self.tokenizer(row["text"], truncation=True, max_length=self.max_length, return_offsets_mapping=True)
        if "entities" in row:
            if self.label2id is None:
                raise LaSAError("Rows with `entities` need the collator's `label2id`: pass `model.config.label2id`.")
            encoded["labels"] = entity_labels(row["text"], encoded["offset_mapping"], row["entities"], self.label2id)
        return dict(encoded)


class LaSAForEntityRecognition(_LaSAClassifier):
    """Scores every span of up to `config.max_entity_length` pieces for every type, so entities may nest or overlap.

    `logits[row, i, k, type]` is the log-odds that the pieces from `i` to `i + k` are an entity of that type.

    `labels` is `(batch, entities, 3)`, each entity as `[first piece, the piece after the last, type]`, and padded with
    -100. Every other span is learned as no entity, unless it touches a range whose type is -100, such as the part of
    an entity that a window holds. `DataCollatorForEntityRecognition` makes such batches.

    Example:
        >>> LaSAForEntityRecognition.from_encoder_pretrained(name, id2label={0: "Chemical", 1: "Disease"})
    """

    config_class = LaSAEntityConfig
    _head_class = EntityHead
    _term_layer_class = ListedSpans
    # The loss is a mean over rows, so the Trainer has to divide it by the accumulation steps.
    accepts_loss_kwargs = False

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, EntityHead):
            initialization.zeros_(module.length_vectors)
            initialization.zeros_(module.length_logits)

    def _calibrated(self, logits: Tensor) -> Tensor:
        """It follows the term list's gains, so it cannot be folded into the weights as a classifier's is."""
        if self.training or not self.config.entity_calibration:
            return logits
        scale, shift = self.config.entity_calibration
        return scale * logits + shift

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | None) -> Tensor:
        return entity_loss(logits, labels)

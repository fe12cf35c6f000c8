"""The paper's head, with a switch for each idea that was tried on it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor, nn
from transformers import PreTrainedModel

from lasa_hf import LaSAConfig, LaSATokenizer, PhraseDictionary
from lasa_hf.comparing.arms import Arm
from lasa_hf.core.dropout_lasa import Dropout
from lasa_hf.core.pooling_lasa import ConvolutionPooling, Groups
from lasa_hf.phrases.english import english_dictionary
from lasa_hf.tables.options import Schema

_SPAN_DROPOUT = 0.1
_SHARPNESS = 16


def _mean(groups: Groups, count: int) -> Tensor:
    sizes = Groups(torch.ones_like(groups.vectors[:, :1]), groups.number).reduce(count, "sum")
    return (groups.reduce(count, "sum") / sizes.clamp(min=1))[1:]


def _normalised(vectors: Tensor) -> Tensor:
    return nn.functional.layer_norm(vectors, vectors.shape[-1:])


class CandidateHead(nn.Module):
    """For right-padded batches without caps, where only special tokens and padding are in no span."""

    def __init__(self, config: LaSAConfig, ideas: Collection[str]):
        super().__init__()
        width, self.ideas = config.hidden_size, ideas
        self.within_spans = ConvolutionPooling(width, config.kernel_size)
        self.across_spans = ConvolutionPooling(width, config.kernel_size)
        if "token-path" in ideas:
            self.over_tokens = ConvolutionPooling(width, config.kernel_size)
        if {"aligned", "aligned-directly"} & set(ideas):
            self.comparison = nn.Linear(2 * width, width)
        self.dropout = Dropout(config.classifier_dropout)
        parts = 2 + ("token-path" in ideas) + ("mean" in ideas)
        self.output = nn.Linear(parts * width, config.num_labels)
        for layer in (module for module in self.modules() if isinstance(module, nn.Linear)):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)

    def forward(self, hidden: Tensor, span_ids: Tensor, *_: Any) -> tuple[Tensor, None]:
        count, slots = len(hidden), int(span_ids.max())
        in_span = span_ids > 0
        row = in_span.nonzero()[:, 0]
        side = ((~in_span & (span_ids.cummax(dim=1).values > 0)).cumsum(dim=1) > 0)[in_span].long()
        pieces = Groups(hidden[in_span], row * slots + span_ids[in_span] - 1)
        texts = Groups(pieces.vectors, 2 * row + side)

        contexts = self.within_spans.context(texts if "open-windows" in self.ideas else pieces, count * slots)
        spans = Groups(contexts, pieces.number).reduce(count * slots, "amax")[1:]
        span_side = side.new_full((count * slots,), -1).index_put((pieces.number,), side)
        filled = (span_side >= 0).nonzero().squeeze(1)
        spans = spans[filled]
        if "normalised" in self.ideas:
            spans = _normalised(spans)
        compared = torch.zeros(())
        if hasattr(self, "comparison") and side.any():
            means = _mean(pieces, count * slots).view(count, slots, -1)
            compared = self._compared(means, span_side.view(count, slots), filled)
        if "aligned" in self.ideas:
            spans = spans + compared
        if "span-dropout" in self.ideas and self.training:
            spans = spans * (torch.rand_like(spans[:, :1]) > _SPAN_DROPOUT)

        rows = filled // slots
        with self.across_spans.projection.register_forward_hook(
            lambda _, __, output: output + compared if "aligned-directly" in self.ideas else output
        ):
            windows = Groups(self.across_spans.context(Groups(self.dropout(spans), rows), count), rows)
        features = [windows.reduce(count, "amax")[1:]]
        if "mean" in self.ideas:
            features.append(_mean(windows, count))
        if "token-path" in self.ideas:
            features.append(Groups(self.over_tokens.context(texts, 2 * count), row).reduce(count, "amax")[1:])
        if "normalised" in self.ideas:
            features = [_normalised(feature) for feature in features]
        return self.output(torch.cat([*(self.dropout(each).float() for each in features), hidden[:, 0]], dim=1)), None

    def _compared(self, means: Tensor, side: Tensor, filled: Tensor) -> Tensor:
        """How each span differs from, and agrees with, the spans of the other text that are most like it."""
        own = _normalised(means)
        opposite = (side.unsqueeze(2) != side.unsqueeze(1)) & (side >= 0).unsqueeze(1)
        scores = (own @ own.mT * (_SHARPNESS / own.shape[2])).masked_fill(~opposite, -1e4)
        other = (scores.softmax(dim=2) @ own).flatten(0, 1)[filled]
        own = own.flatten(0, 1)[filled]
        return self.comparison(torch.cat([(own - other).abs(), own * other], dim=1))


@cache
def _without_stop_word_edges() -> PhraseDictionary:
    phrases = (phrase.split() for phrase, _ in english_dictionary().items())
    return PhraseDictionary(
        " ".join(words) for words in phrases if ENGLISH_STOP_WORDS.isdisjoint((words[0], words[-1]))
    )


@dataclass(frozen=True)
class Candidate(Arm):
    ideas: tuple[str, ...] = ()

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"ideas": list(self.ideas)}

    def load(self, schema: Schema, scale: tuple[float, float]) -> tuple[PreTrainedModel, LaSATokenizer]:
        model, tokenizer = super().load(schema, scale)
        model.classifier = CandidateHead(model.config, self.ideas)
        if "content-phrases" in self.ideas:
            tokenizer.dictionary = _without_stop_word_edges()
        return model, tokenizer

"""The span heads, which pool a span's pieces into one vector, and then a row's spans.

Pooling runs on a flat list of vectors with a group number each, never on a spans × length grid. A new way is a
`Pooling` with an entry in `POOLINGS`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration_lasa import MEAN_HEAD, LaSAConfig
from .operations_lasa import Dropout, Sizes, first_real_position, measure, needs_static_shapes, true_places


class Groups(NamedTuple):
    """Vectors in order, where neighbours with the same `number` form a group and -1 marks one to ignore."""

    vectors: Tensor
    number: Tensor

    @classmethod
    def select(cls, vectors: Tensor, number: Tensor, count: int | None) -> tuple["Groups", Tensor | None]:
        """Keep the `count` vectors that are not ignored, and say where they stood. With no count, all stay."""
        if count is None:
            return cls(vectors, number), None
        kept = true_places(number >= 0, count)
        return cls(vectors.index_select(0, kept), number[kept]), kept

    def reduce(self, group_count: int, how: str, initial: float = 0.0) -> Tensor:
        """The "amax" or "sum" of `initial` and each group's vectors. Row 0 is for the ignored ones."""
        index = (self.number + 1).unsqueeze(1).expand_as(self.vectors)
        pooled = self.vectors.new_full((group_count + 1, self.vectors.shape[1]), initial)
        return pooled.scatter_reduce(0, index, self.vectors, how)

    def maximum(self, group_count: int) -> Tensor:
        """Of each group's vectors; zero for an empty group."""
        lowest = torch.finfo(self.vectors.dtype).min
        pooled = self.reduce(group_count, "amax", lowest)[1:]
        return torch.where(pooled > lowest, pooled, 0.0)


class Pooling(nn.Module):
    def __init__(self, width: int, kernel_size: int):
        super().__init__()

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        """A vector for each group; zero for an empty one."""
        raise NotImplementedError

    def context(self, groups: Groups, group_count: int) -> Tensor:
        """What each vector learns of its group, for tagging. Their maximum has to be the group's vector."""
        return nn.functional.pad(self(groups, group_count), (0, 0, 1, 0))[groups.number + 1]


class ConvolutionPooling(Pooling):
    """The maximum of ReLU of one window centred on each vector, with zeros outside that vector's group."""

    extra_inputs = 0

    def __init__(self, width: int, kernel_size: int):
        super().__init__(width, kernel_size)
        self.kernel_size = kernel_size
        self.projection = nn.Linear((kernel_size + self.extra_inputs) * width, width)

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        return Groups(self.context(groups, group_count), groups.number).reduce(group_count, "amax")[1:]

    def context(self, groups: Groups, group_count: int) -> Tensor:
        return self.projection(torch.cat(self._windows(groups), dim=1)).relu()

    def _windows(self, groups: Groups) -> list[Tensor]:
        vectors, number = groups
        reach, count = self.kernel_size // 2, vectors.shape[0]
        padded = nn.functional.pad(vectors, (0, 0, reach, reach))
        padded_number = nn.functional.pad(number, (reach, reach), value=-1)
        return [
            padded[i : i + count]
            if i == reach
            else torch.where((padded_number[i : i + count] == number).unsqueeze(1), padded[i : i + count], 0.0)
            for i in range(self.kernel_size)
        ]


class AlignedPooling(ConvolutionPooling):
    """A convolution across spans that also reads how the span at its centre compares with the other text."""

    extra_inputs = 2

    def forward(self, groups: Groups, group_count: int, *compared: Tensor) -> Tensor:
        inputs = torch.cat([*self._windows(groups), *compared], dim=1)
        return Groups(self.projection(inputs).relu(), groups.number).reduce(group_count, "amax")[1:]


class MaxPooling(Pooling):
    def forward(self, groups: Groups, group_count: int) -> Tensor:
        return groups.maximum(group_count)


class AttentionPooling(Pooling):
    """The self-attentive pooling of Lin et al. (2017), with one hop: weights are `softmax(w · tanh(W v))`."""

    def __init__(self, width: int, kernel_size: int):
        super().__init__(width, kernel_size)
        self.keys = nn.Linear(width, width, bias=False)
        self.scorer = nn.Linear(width, 1, bias=False)

    def forward(self, groups: Groups, group_count: int) -> Tensor:
        vectors, number = groups
        scores = self.scorer(self.keys(vectors).tanh()).float()
        highest = Groups(scores.detach(), number).reduce(group_count, "amax", torch.finfo(scores.dtype).min)
        weights = (scores - highest[number + 1]).exp()
        shares = weights / Groups(weights, number).reduce(group_count, "sum")[number + 1]
        return Groups(shares.to(vectors.dtype) * vectors, number).reduce(group_count, "sum")[1:]


POOLINGS: dict[str, type[Pooling]] = {
    "cnn": ConvolutionPooling,
    "aligned": AlignedPooling,
    "max": MaxPooling,
    "attention": AttentionPooling,
}


# Multiplies the cosines before their softmax. Saved heads rely on its value.
_SHARPNESS = 16


def in_second_text(span_ids: Tensor, input_ids: Tensor | None, mask: Tensor | None) -> Tensor:
    """Flag the pieces of the spans that follow a separator, which is the token that ends the row.

    Token types cannot tell, since half the encoders have none. Without `input_ids`, any piece in no span separates.
    """
    separates = (span_ids == 0) & ((span_ids > 0).cumsum(dim=1) > 0)
    if input_ids is not None:
        input_ids, real = input_ids.to(span_ids.device), torch.ones_like(span_ids) if mask is None else mask != 0
        columns = torch.arange(span_ids.shape[1], device=span_ids.device)
        last = (real.to(span_ids) * columns).amax(dim=1, keepdim=True)
        separates = separates & (input_ids == input_ids.gather(1, last))
    return (separates.cumsum(dim=1) > 0) & (span_ids > 0)


def compare_spans(pieces: Groups, span_ids: Tensor, second: Tensor, slots: int) -> Tensor:
    """`[|m - m̂| ; m ⊙ m̂]` in each row's `slots`, where `m̂` mixes the other text's spans that are most like `m`.

    It is zero in a row with one text.
    """
    batch_size, width = span_ids.shape[0], pieces.vectors.shape[1]
    # Summed in full precision, where a long span cannot overflow.
    exact = pieces.vectors.to(torch.promote_types(pieces.vectors.dtype, torch.float32))
    sums = Groups(exact, pieces.number).reduce(batch_size * slots, "sum")[1:]
    own = nn.functional.layer_norm(sums, (width,)).to(pieces.vectors.dtype).view(batch_size, slots, width)

    slot = torch.arange(slots, device=span_ids.device)
    first_count, count = (ids.amax(dim=1, keepdim=True) for ids in (torch.where(second, 0, span_ids), span_ids))
    is_second = slot >= first_count
    opposite = (is_second.unsqueeze(2) ^ is_second.unsqueeze(1)) & (slot < count).unsqueeze(1)
    scores = (own * (_SHARPNESS / width)) @ own.transpose(1, 2)
    other = scores.masked_fill(~opposite, torch.finfo(scores.dtype).min).softmax(dim=2).to(own.dtype) @ own
    compared = torch.cat([(own - other).abs(), own * other], dim=2)
    return torch.where((count > first_count).unsqueeze(2), compared, 0.0).flatten(0, 1)


def _pooling(config: LaSAConfig, level: int) -> Pooling:
    # A tagger on a classifier's checkpoint has no use for its mean.
    names = ("cnn", "cnn") if config.head_type == MEAN_HEAD else config.head_type.split("-")
    return POOLINGS[names[level]](config.hidden_size, config.kernel_size)


def _measured(span_ids: Tensor, sizes: Sizes | None) -> Sizes | None:
    return None if needs_static_shapes() else sizes or measure(span_ids=span_ids)


def _group_by_span(hidden: Tensor, span_ids: Tensor, sizes: Sizes | None = None) -> tuple[Groups, Tensor | None, int]:
    """Number the batch's spans, giving each row the same number of slots."""
    sizes = _measured(span_ids, sizes)
    slots, count = (sizes.most_spans, sizes.pieces_in_spans) if sizes else (span_ids.shape[1], None)
    first_slot = torch.arange(span_ids.shape[0], device=span_ids.device).unsqueeze(1) * slots
    number = torch.where(span_ids > 0, first_slot + span_ids - 1, -1)
    return *Groups.select(hidden.flatten(0, 1), number.flatten(), count), slots


def _sentence_direction(hidden: Tensor, mask: Tensor | None, pooling: str, unpooled: int) -> Tensor:
    """Of each row's vectors, which are zero at padding. Its values are as large as one vector's: 1 on average."""
    vectors = hidden.to(torch.promote_types(hidden.dtype, torch.float32))
    if pooling != "mean" or unpooled:
        real = torch.ones_like(hidden[:, :, :1]) if mask is None else mask.to(hidden.device).unsqueeze(2)
        # Each token's place in its row from 1, and 0 at padding.
        place = (real != 0).long().cumsum(dim=1) * (real != 0)
        last = place.amax(dim=1, keepdim=True)
        first = last.clamp(max=unpooled + 1)
        if pooling == "max":
            vectors = vectors.masked_fill(place < first, torch.finfo(vectors.dtype).min).amax(dim=1, keepdim=True)
        else:
            weights = {"cls": place == first, "lasttoken": place == last, "weightedmean": place}
            vectors = vectors * (place >= first) * weights.get(pooling, 1)
    total = vectors.sum(dim=1)
    return (total * (total.square().mean(dim=1, keepdim=True) + 1e-12).rsqrt()).to(hidden.dtype)


class SequenceHead(nn.Module):
    """Logits from `[s ; t₁ ; m]`: the pooled spans, the first token and the mean vector, as far as the config says."""

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self._uses_spans, self._uses_mean = config.head_type != MEAN_HEAD, config.reads_mean
        self._uses_first_token = config.use_first_token and self._uses_spans
        self._sentence_pooling = config.sentence_pooling, config.unpooled_tokens
        weightless = MaxPooling(config.hidden_size, config.kernel_size)
        self.within_spans = _pooling(config, 0) if self._uses_spans else weightless
        self.across_spans = _pooling(config, 1) if self._uses_spans else weightless
        self.dropout = Dropout(config.classifier_dropout)
        parts = self._uses_spans + self._uses_first_token + self._uses_mean
        # Named apart from the token head's, so that neither loads as the other.
        self.sequence_output = nn.Linear(parts * config.hidden_size, config.num_labels)

    @property
    def output(self) -> nn.Linear:
        """The layer that gives the logits."""
        return self.sequence_output

    def forward(
        self,
        hidden: Tensor,
        span_ids: Tensor,
        mask: Tensor | None,
        output_span_vectors: bool,
        input_ids: Tensor | None = None,
        sizes: Sizes | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        mean = [_sentence_direction(hidden, mask, *self._sentence_pooling)] if self._uses_mean else []
        if not self._uses_spans and not output_span_vectors:
            return self.sequence_output(*mean), None
        batch_size, _, width = hidden.shape
        sizes = _measured(span_ids, sizes)
        pieces, _, slots = _group_by_span(hidden, span_ids, sizes)
        span_vectors = self.within_spans(pieces, batch_size * slots)

        rows = torch.arange(batch_size, device=hidden.device)
        filled = torch.arange(slots, device=hidden.device) < span_ids.amax(dim=1, keepdim=True)
        row_numbers = torch.where(filled, rows.unsqueeze(1), -1).flatten()
        spans, kept = Groups.select(span_vectors, row_numbers, sizes.spans if sizes else None)
        compared = []
        if isinstance(self.across_spans, AlignedPooling):
            by_slot = compare_spans(pieces, span_ids, in_second_text(span_ids, input_ids, mask), slots)
            compared = [(by_slot if kept is None else by_slot.index_select(0, kept)).to(span_vectors.dtype)]
        sentence = self.across_spans(Groups(self.dropout(spans.vectors), spans.number), batch_size, *compared)

        features = [self.dropout(sentence).to(hidden.dtype)] if self._uses_spans else []
        if self._uses_first_token:
            features.append(
                hidden[:, 0] if mask is None else hidden[rows, first_real_position(mask).to(hidden.device)]
            )
        logits = self.sequence_output(torch.cat(features + mean, dim=1))
        return logits, span_vectors.view(batch_size, slots, width) if output_span_vectors else None


class TokenHead(nn.Module):
    """Logits from `[the token's context within its span ; t]`. The first half is zero for a token in no span."""

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self.within_spans = _pooling(config, 0)
        self.dropout = Dropout(config.classifier_dropout)
        self.token_output = nn.Linear(2 * config.hidden_size, config.num_labels)

    @property
    def output(self) -> nn.Linear:
        """The layer that gives the logits."""
        return self.token_output

    def forward(
        self,
        hidden: Tensor,
        span_ids: Tensor,
        mask: Tensor | None,
        output_span_vectors: bool,
        input_ids: Tensor | None = None,
        sizes: Sizes | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        batch_size, length, width = hidden.shape
        pieces, kept, slots = _group_by_span(hidden, span_ids, sizes)
        contexts = Groups(self.within_spans.context(pieces, batch_size * slots), pieces.number)
        context = self.dropout(contexts.vectors).to(hidden.dtype)
        if kept is None:
            context = torch.where((pieces.number >= 0).unsqueeze(1), context, 0.0)
        else:
            context = context.new_zeros(batch_size * length, width).index_copy(0, kept, context)
        logits = self.token_output(torch.cat([context.view_as(hidden), hidden], dim=2))
        if not output_span_vectors:
            return logits, None
        return logits, contexts.maximum(batch_size * slots).view(batch_size, slots, width)

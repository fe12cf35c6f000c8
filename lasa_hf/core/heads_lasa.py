"""The span heads: pooling within spans, and then across them."""

import torch
from torch import Tensor, nn

from .configuration_lasa import MEAN_HEAD, LaSAConfig
from .dropout_lasa import Dropout
from .pairs_lasa import compare_spans, in_second_text
from .pooling_lasa import POOLINGS, AlignedPooling, Groups, MaxPooling, Pooling
from .sizes_lasa import Sizes, first_real_position, measure
from .tracing_lasa import needs_static_shapes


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


def _mean_direction(hidden: Tensor) -> Tensor:
    """Of each row's vectors, which are zero at padding. Its values are as large as one vector's: 1 on average."""
    total = hidden.to(torch.promote_types(hidden.dtype, torch.float32)).sum(dim=1)
    return (total * (total.square().mean(dim=1, keepdim=True) + 1e-12).rsqrt()).to(hidden.dtype)


class SequenceHead(nn.Module):
    """Logits from `[s ; t₁ ; m]`: the pooled spans, the first token and the mean vector, as far as the config says."""

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self._uses_spans, self._uses_mean = config.head_type != MEAN_HEAD, config.reads_mean
        self._uses_first_token = config.use_first_token and self._uses_spans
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
        mean = [_mean_direction(hidden)] if self._uses_mean else []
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

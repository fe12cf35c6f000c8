"""The span head: a convolution within spans and another across them.

Both run on a flat list of vectors with a group number each, never on a spans × length grid.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration_lasa import LaSAConfig
from .dropout_lasa import Dropout
from .tracing_lasa import needs_static_shapes
from .unpadding_lasa import first_real_position


class Groups(NamedTuple):
    """Vectors in order, where neighbours with the same `number` form a group and -1 marks one to ignore."""

    vectors: Tensor
    number: Tensor

    @classmethod
    def select(cls, vectors: Tensor, number: Tensor) -> tuple["Groups", Tensor | None]:
        """Drop the ignored vectors, and say where the others stood. Compiled and exported graphs keep them all."""
        if needs_static_shapes():
            return cls(vectors, number), None
        kept = (number >= 0).nonzero().squeeze(1)
        return cls(vectors.index_select(0, kept), number[kept]), kept

    def max_pool(self, group_count: int) -> Tensor:
        """The maximum of each group's non-negative vectors; zero for an empty group."""
        index = (self.number + 1).unsqueeze(1).expand_as(self.vectors)
        pooled = self.vectors.new_zeros(group_count + 1, self.vectors.shape[1])
        return pooled.scatter_reduce(0, index, self.vectors, "amax")[1:]


class GroupConvolution(nn.Module):
    """ReLU of one window centred on each vector, with zeros outside that vector's group."""

    def __init__(self, width: int, kernel_size: int):
        super().__init__()
        self.kernel_size = kernel_size
        self.projection = nn.Linear(kernel_size * width, width)

    def forward(self, groups: Groups) -> Groups:
        vectors, number = groups
        reach, count = self.kernel_size // 2, vectors.shape[0]
        padded = nn.functional.pad(vectors, (0, 0, reach, reach))
        padded_number = nn.functional.pad(number, (reach, reach), value=-1)
        window = [
            torch.where((padded_number[i : i + count] == number).unsqueeze(1), padded[i : i + count], 0.0)
            for i in range(self.kernel_size)
        ]
        return Groups(self.projection(torch.cat(window, dim=1)).relu(), number)


def _group_by_span(hidden: Tensor, span_ids: Tensor) -> tuple[Groups, Tensor | None, int]:
    """Number the batch's spans, giving each row the same number of slots."""
    slots = span_ids.shape[1] if needs_static_shapes() else int(span_ids.max())
    first_slot = torch.arange(span_ids.shape[0], device=span_ids.device).unsqueeze(1) * slots
    number = torch.where(span_ids > 0, first_slot + span_ids - 1, -1)
    return *Groups.select(hidden.flatten(0, 1), number.flatten()), slots


class SequenceHead(nn.Module):
    """Logits from `[s ; t₁]`: the pooled spans and the first token."""

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self.within_spans = GroupConvolution(config.hidden_size, config.kernel_size)
        self.across_spans = GroupConvolution(config.hidden_size, config.kernel_size)
        self.dropout = Dropout(config.classifier_dropout)
        # Named apart from the token head's, so that neither loads as the other.
        self.sequence_output = nn.Linear(2 * config.hidden_size, config.num_labels)

    def forward(
        self, hidden: Tensor, span_ids: Tensor, mask: Tensor | None, output_span_vectors: bool
    ) -> tuple[Tensor, Tensor | None]:
        batch_size, _, width = hidden.shape
        pieces, _, slots = _group_by_span(hidden, span_ids)
        span_vectors = self.within_spans(pieces).max_pool(batch_size * slots)

        rows = torch.arange(batch_size, device=hidden.device)
        filled = torch.arange(slots, device=hidden.device) < span_ids.amax(dim=1, keepdim=True)
        spans, _ = Groups.select(span_vectors, torch.where(filled, rows.unsqueeze(1), -1).flatten())
        sentence = self.across_spans(Groups(self.dropout(spans.vectors), spans.number)).max_pool(batch_size)

        first_token = hidden[:, 0] if mask is None else hidden[rows, first_real_position(mask).to(hidden.device)]
        logits = self.sequence_output(torch.cat([self.dropout(sentence).to(hidden.dtype), first_token], dim=1))
        return logits, span_vectors.view(batch_size, slots, width) if output_span_vectors else None


class TokenHead(nn.Module):
    """Logits from `[convolution within the token's span ; t]`. The first half is zero for a token in no span."""

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self.within_spans = GroupConvolution(config.hidden_size, config.kernel_size)
        self.dropout = Dropout(config.classifier_dropout)
        self.token_output = nn.Linear(2 * config.hidden_size, config.num_labels)

    def forward(
        self, hidden: Tensor, span_ids: Tensor, mask: Tensor | None, output_span_vectors: bool
    ) -> tuple[Tensor, Tensor | None]:
        batch_size, length, width = hidden.shape
        pieces, kept, slots = _group_by_span(hidden, span_ids)
        convolved = self.within_spans(pieces)
        context = self.dropout(convolved.vectors).to(hidden.dtype)
        if kept is None:
            context = torch.where((convolved.number >= 0).unsqueeze(1), context, 0.0)
        else:
            context = context.new_zeros(batch_size * length, width).index_copy(0, kept, context)
        logits = self.token_output(torch.cat([context.view_as(hidden), hidden], dim=2))
        if not output_span_vectors:
            return logits, None
        return logits, convolved.max_pool(batch_size * slots).view(batch_size, slots, width)

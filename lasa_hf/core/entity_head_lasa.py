"""The entity head, which scores every short span for every type, and its loss."""

import torch
from torch import Tensor, nn

from .configuration_lasa import LaSAEntityConfig
from .errors_lasa import LaSAError
from .operations_lasa import Dropout, needs_static_shapes

# The logit of a span that reaches into padding. It fits in 16 bits, and its loss and gradient are exactly zero.
_IMPOSSIBLE = -1e4
# Almost no span is an entity, and a head that starts by saying so does not spend its first steps learning it.
_PIECE_BIAS = -2.0
# Entities within others are few, and look like the many spans within an entity that are nothing.
_INNER_ENTITY_WEIGHT = 8.0


def band(values: Tensor, longest: int) -> Tensor:
    """`(batch, length, longest, ...)`, where `[:, i, k]` is `values[:, i + k]`, and zero past the end."""
    starts = torch.arange(values.shape[1], device=values.device).unsqueeze(1)
    places = starts + torch.arange(longest, device=values.device)
    padded = nn.functional.pad(values, (0, 0, 0, longest - 1))
    return padded.index_select(1, places.flatten()).unflatten(1, places.shape)


class EntityHead(nn.Module):
    """Logits `(batch, length, max_entity_length, types)`, where `[:, i, k]` is for the pieces from `i` to `i + k`.

    Most of a logit is a sum of what single pieces say, which few rows suffice to learn, as they do for a tagger: that
    the first begins an entity, that the last ends one, that none is outside one, and of which type they are. A small
    layer over the whole span adds which beginning belongs to which end, as nested entities need.
    """

    def __init__(self, config: LaSAEntityConfig):
        super().__init__()
        self._longest = config.max_entity_length
        self.dropout = Dropout(config.classifier_dropout)
        # Reads a piece and its two neighbours. Each of the four kinds of evidence has a part that all types share.
        self.piece_evidence = nn.Linear(3 * config.hidden_size, 4 * (1 + config.num_labels))
        self.span_parts = nn.Linear(config.hidden_size, 3 * config.span_hidden_size)
        self.span_output = nn.Linear(config.span_hidden_size, config.num_labels)
        self.length_vectors = nn.Parameter(torch.zeros(self._longest, config.span_hidden_size))
        self.length_logits = nn.Parameter(torch.zeros(self._longest, config.num_labels))

    @property
    def output(self) -> nn.Linear:
        """The last layer, which gives one term of the logits."""
        return self.span_output

    def forget_types(self) -> None:
        """Clear what speaks of the old types besides `output`, to learn as many new ones."""
        nn.init.normal_(self.piece_evidence.weight, std=0.02)
        nn.init.zeros_(self.piece_evidence.bias)
        nn.init.zeros_(self.length_logits)

    def forward(
        self,
        hidden: Tensor,
        span_ids: Tensor,
        mask: Tensor | None,
        output_span_vectors: bool,
        input_ids: Tensor | None = None,
    ) -> tuple[Tensor, None]:
        if output_span_vectors:
            raise LaSAError("An entity model has no `output_span_vectors`: it scores every span, and pools none.")
        hidden = self.dropout(hidden)
        # The encoder's output is zero at padding, so a row's edge looks the same with padding and without.
        padded = nn.functional.pad(hidden, (0, 0, 1, 1))
        evidence = self.piece_evidence(torch.cat([padded[:, :-2], hidden, padded[:, 2:]], dim=2)).unflatten(2, (4, -1))
        begins, ends, inside, kind = (evidence[..., :1] + evidence[..., 1:]).unbind(2)
        logits = self._over_spans(begins + _PIECE_BIAS, ends + _PIECE_BIAS, kind) + self.length_logits
        logits = logits - band(nn.functional.softplus(-(inside + _PIECE_BIAS)), self._longest).cumsum(2)

        spans = self._over_spans(*self.span_parts(hidden).chunk(3, dim=2)) + self.length_vectors
        logits = logits + self.span_output(spans.relu().to(hidden.dtype))

        real = (torch.ones_like(span_ids) if mask is None else mask.to(hidden.device).long()).unsqueeze(2)
        return logits.masked_fill(real.unsqueeze(2) * band(real, self._longest) == 0, _IMPOSSIBLE), None

    def _over_spans(self, first: Tensor, last: Tensor, mean: Tensor) -> Tensor:
        """For each span: `first` of its first piece, plus `last` of its last, plus the mean of `mean` over all."""
        lengths = torch.arange(1, self._longest + 1, device=first.device).unsqueeze(1)
        return first.unsqueeze(2) + band(last, self._longest) + band(mean, self._longest).cumsum(2) / lengths


def entity_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy, summed over each row's spans and types, and averaged over the rows."""
    batch_size, length, longest, types = logits.shape
    labels = labels.to(logits.device)
    _check_labels(labels, batch_size, length, types)
    start, stop, label = labels.long().unbind(2)

    places = torch.arange(length, device=logits.device).view(1, -1, 1)
    unknown = (label < 0).unsqueeze(1) & (start.unsqueeze(1) <= places) & (places < stop.unsqueeze(1))
    judged = band(unknown.sum(dim=2, keepdim=True), longest).cumsum(2) == 0
    losses = (nn.functional.softplus(logits.float()) * judged).flatten(1)

    size = stop - start
    around = (start.unsqueeze(1) <= start.unsqueeze(2)) & (stop.unsqueeze(2) <= stop.unsqueeze(1))
    inner = (around & (size.unsqueeze(1) > size.unsqueeze(2)) & (label >= 0).unsqueeze(1)).any(dim=2)
    # What has no cell in the table goes to a spare one at its end.
    cell = torch.where((label >= 0) & (size <= longest), (start * longest + size - 1) * types + label, losses.shape[1])
    weights = nn.functional.pad(torch.zeros_like(losses), (0, 1))
    weights = weights.scatter(1, cell, torch.where(inner, _INNER_ENTITY_WEIGHT, 1.0))[:, :-1]
    missed = weights * nn.functional.softplus(-logits.float().flatten(1))
    return torch.where(weights > 0, missed, losses).sum() / batch_size


def _check_labels(labels: Tensor, batch_size: int, length: int, types: int) -> None:
    if labels.ndim != 3 or labels.shape[0] != batch_size or labels.shape[2] != 3 or labels.is_floating_point():
        raise LaSAError(
            f"`labels` has to hold whole numbers in the shape ({batch_size}, entities, 3), not {labels.dtype} in "
            f"{tuple(labels.shape)}. `DataCollatorForEntityRecognition` makes them."
        )
    if needs_static_shapes():
        return
    start, stop, label = labels.unbind(2)
    in_row = (start >= 0) & (start < stop) & (stop <= length)
    wrong = ~(in_row & ((label == -100) | (label >= 0) & (label < types))) & (labels != -100).any(dim=2)
    if wrong.any():
        raise LaSAError(
            f"`labels` holds {labels[wrong][0].tolist()}, which is not [first piece, the piece after the last, type] "
            f"for a row of {length} pieces and {types} types."
        )

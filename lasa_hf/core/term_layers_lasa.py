"""How each kind of model uses a list's matches.

The encoder never sees them, so a model cannot learn to copy its list and overlook what is not listed. A tagger or an
entity model trains as it would without one, and meanwhile counts how often each kind of match is right. Those counts
then shift its logits: far for a precise list, which the context can still overrule, and not at all for a useless one.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .configuration_lasa import LaSAConfig
from .entity_head_lasa import band
from .errors_lasa import LaSAError
from .term_ids_lasa import SLOT_BITS, TYPE_SLOTS
from .tracing_lasa import needs_static_shapes

# Before any is counted, the chance that a match has the label of its type's name: in another case, and in the same.
_EXPECTED = (0.5, 0.8)
# How many matches that expectation weighs among those of all types, and those of all types among one type's.
_EXPECTED_WEIGHT, _POOLED_WEIGHT = 2, 4
_SUREST = 0.95
# A list that was made from the training rows holds all their entities, and will not hold all others.
_FULLEST = 0.7
# What contradicts a match loses this share of what the match gains.
_RIVAL_SHARE = 0.5


def check_term_ids(term_ids: Tensor | None, shape: Sequence[int], term_types: Sequence[str] | None) -> None:
    if term_types is None:
        if term_ids is not None:
            raise LaSAError(
                "The tokenizer has a term list, and the model does not. Make the model with "
                "`term_types=tokenizer.term_types`."
            )
        return
    if not isinstance(term_ids, Tensor) or term_ids.dtype != torch.long:
        raise LaSAError(
            "This model has a term list, so it needs `term_ids`, as 64-bit integers. Load the tokenizer from its "
            "checkpoint, or make it with `terms=`, and pass all that it returns to the model."
        )
    if needs_static_shapes():
        return
    if term_ids.shape != tuple(shape):
        raise LaSAError(f"`term_ids` has shape {tuple(term_ids.shape)} and the input has {tuple(shape)}.")
    if ((term_ids < 0).unsqueeze(2) | (_digits(term_ids) // 2 > len(term_types))).any():
        raise LaSAError(
            f"`term_ids` holds a type that is not among the model's {len(term_types)}. The tokenizer and the model "
            "need the same `term_types`."
        )


def _digits(term_ids: Tensor) -> Tensor:
    """`(batch, length, TYPE_SLOTS)`: twice each type's number, plus whether the case agrees. 0 is no type."""
    return torch.stack([term_ids // (2 << slot * SLOT_BITS) % (1 << SLOT_BITS) for slot in range(TYPE_SLOTS)], dim=2)


def _edges(term_ids: Tensor) -> tuple[Tensor, Tensor]:
    """Whether each piece is a match's first, and whether it is its last."""
    following = nn.functional.pad(term_ids[:, 1:], (0, 1))
    return term_ids % 2 == 1, (term_ids > 0) & ((following == 0) | (following % 2 == 1))


class TermLayer(nn.Module):
    """A part of the head, saved under `name`. Its weights and counts all start at zero."""

    name: str

    def before_head(self, hidden: Tensor, term_ids: Tensor) -> Tensor:
        return hidden

    def after_head(self, logits: Tensor, term_ids: Tensor, labels: Tensor | None, config: Any) -> Tensor:
        return logits


class TypeVectors(TermLayer):
    """For a whole text's label: a learned vector for each type is added to the encoder's vectors of its matches."""

    name = "type_vectors"
    # They start from nothing, and have to get somewhere at an encoder's learning rate.
    _SPEED = 30.0

    def __init__(self, config: LaSAConfig):
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(len(config.term_types or ()), config.hidden_size))
        self.other_case = nn.Parameter(torch.zeros_like(self.vectors))

    def before_head(self, hidden: Tensor, term_ids: Tensor) -> Tensor:
        by_digit = torch.stack([self.vectors + self.other_case, self.vectors], dim=1).flatten(0, 1)
        table = nn.functional.pad(self._SPEED * by_digit, (0, 0, 2, 0))
        return hidden + nn.functional.embedding(_digits(term_ids), table).sum(2).to(hidden.dtype)


class CountedEvidence(TermLayer):
    """In training it counts, as batch normalisation does, and in evaluation it shifts the logits.

    A kind of match is its type, whether the case agrees, whether the term has other types, and its place. The counts
    are for each kind and label, so the types need not be named as the labels are.
    """

    hits: Tensor
    misses: Tensor
    labelled: Tensor
    listed: Tensor
    # What comes before a type's name in the label that it stands for, at each place in a match.
    _prefixes: tuple[str, ...]
    # In logits, for each e-fold drop in the share of matches that are wrong, and in that of labels not matched.
    _gain: float
    _loss: float
    # A wrong match with a logit below this is out of the list's reach, so it is not held against the list.
    _reach: float

    def __init__(self, config: LaSAConfig):
        super().__init__()
        kinds = (1 + len(config.term_types or ()), 2, 2, len(self._prefixes), config.num_labels)
        for name, shape in (("hits", kinds), ("misses", kinds), ("labelled", kinds[-1:]), ("listed", kinds[-1:])):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.long))

    def forget(self) -> None:
        for counts in self.buffers():
            counts.zero_()

    def after_head(self, logits: Tensor, term_ids: Tensor, labels: Tensor | None, config: Any) -> Tensor:
        if not self.training:
            return self._shifted(logits, term_ids, config).to(logits.dtype)
        if labels is not None:
            self.count(logits.detach(), term_ids, labels.to(logits.device))
        return logits

    def count(self, logits: Tensor, term_ids: Tensor, labels: Tensor) -> None:
        raise NotImplementedError

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        raise NotImplementedError

    def _kinds(self, term_ids: Tensor) -> Tensor:
        digits = _digits(term_ids)
        kinds = 2 * digits + (digits[..., 1:2] > 0)
        return kinds if len(self._prefixes) == 1 else 2 * kinds + (1 - term_ids % 2).unsqueeze(2)

    def _tally(self, term_ids: Tensor, right: Tensor, wrong: Tensor) -> None:
        """Both are `(batch, length, labels)`. What lies outside matches goes to type 0, which is never read."""
        for kinds in self._kinds(term_ids).flatten(0, 1).unbind(1):
            for counts, found in ((self.hits, right), (self.misses, wrong)):
                counts.flatten(0, 3).index_add_(0, kinds, found.flatten(0, 1).long())
        self.listed += (right & (term_ids > 0).unsqueeze(2)).sum((0, 1))

    def _gains(self, term_ids: Tensor, config: Any) -> Tensor:
        """`(batch, length, labels)`: what each piece's match adds to each label."""
        numbers = {str(label).casefold(): int(number) for number, label in config.id2label.items()}
        namesakes = [
            [numbers.get(f"{prefix}{name}".casefold(), numbers.get(name.casefold(), -1)) for prefix in self._prefixes]
            for name in config.term_types
        ]
        device, (*_, places, labels) = self.hits.device, self.hits.shape
        named = torch.tensor(namesakes, device=device).view(-1, 1, 1, places, 1) == torch.arange(labels, device=device)
        hits, seen = self.hits[1:].float(), (self.hits + self.misses)[1:].float()
        expected = torch.tensor([[share, share / 2] for share in _EXPECTED], device=device).view(1, 2, 2, 1, 1)
        pooled_hits, pooled_seen = ((counts * named).sum((0, 4), keepdim=True) for counts in (hits, seen))
        pooled = (pooled_hits + _EXPECTED_WEIGHT * expected) / (pooled_seen + _EXPECTED_WEIGHT)
        precision = (hits + _POOLED_WEIGHT * pooled * named) / (seen + _POOLED_WEIGHT)
        gains = -self._gain * torch.log(1 - _SUREST * precision)
        table = torch.cat([torch.zeros_like(gains[:1]), gains]).flatten(0, 3)
        return nn.functional.embedding(self._kinds(term_ids), table).amax(2)

    def _unlisted(self) -> Tensor:
        """For each label, what not being listed says against it: the more, the fuller the list."""
        return self._loss * torch.log(1 - (self.listed / (self.labelled + _EXPECTED_WEIGHT)).clamp(max=_FULLEST))


class ListedTags(CountedEvidence):
    name = "listed_tags"
    _prefixes = ("B-", "I-")
    _gain, _loss, _reach = 3.0, 2.0, -8.0

    def count(self, logits: Tensor, term_ids: Tensor, labels: Tensor) -> None:
        right = labels.unsqueeze(2) == torch.arange(logits.shape[2], device=logits.device)
        in_reach = logits - logits.amax(2, keepdim=True) > self._reach
        self._tally(term_ids, right, ~right & in_reach & (labels >= 0).unsqueeze(2))
        self.labelled += right.sum((0, 1))

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        # The commonest tag is "O". A useless list would otherwise speak for it, against the entities that it holds.
        usual = (self.labelled == self.labelled.max()) & (self.labelled > 0)
        return logits + (self._gains(term_ids, config) + self._unlisted()).masked_fill(usual, 0.0)


class ListedSpans(CountedEvidence):
    name = "listed_spans"
    _prefixes = ("",)
    _gain, _loss, _reach = 6.0, 2.5, -12.0

    @staticmethod
    def _exact(term_ids: Tensor, longest: int) -> Tensor:
        """`(batch, length, longest, 1)`: whether each span is a match."""
        first, last = _edges(term_ids)
        number = first.long().cumsum(1).unsqueeze(2)
        return first[:, :, None, None] & (band(number * last.unsqueeze(2), longest) == number.unsqueeze(2))

    def count(self, logits: Tensor, term_ids: Tensor, labels: Tensor) -> None:
        _, length, longest, types = logits.shape
        exact = self._exact(term_ids, longest)
        start, stop, label = labels.unsqueeze(1).unbind(3)
        places = torch.arange(length, device=logits.device).view(1, -1, 1)
        is_match = exact.any(2)
        same_range = is_match & (start == places) & (stop == places + exact.long().argmax(2) + 1)
        of_type = label.unsqueeze(3) == torch.arange(types, device=logits.device)
        right = (same_range.unsqueeze(3) & of_type).any(2)
        unjudged = ((label < 0) & (start <= places) & (places < stop)).any(2, keepdim=True)
        self._tally(term_ids, right, ~right & ~unjudged & (exact & (logits > self._reach)).any(2))
        self.labelled += of_type.sum((0, 1, 2))

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        longest, gains = logits.shape[2], self._gains(term_ids, config)
        rivalry = _RIVAL_SHARE * gains.amax(2, keepdim=True)
        if config.entity_overlap != "none":  # An entity may then lie within a match, or share its range.
            rivalry = torch.zeros_like(rivalry)
        first, last = (edge.unsqueeze(2) for edge in _edges(term_ids))
        cuts = torch.maximum((rivalry * ~first).unsqueeze(2), band(rivalry * ~last, longest))
        own = gains - (rivalry - _RIVAL_SHARE * gains).clamp(min=0)
        return logits + self._unlisted() - cuts + self._exact(term_ids, longest) * own.unsqueeze(2)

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
from .operations_lasa import needs_static_shapes
from .term_ids_lasa import SLOT_BITS, TYPE_SLOTS

# These constants decide a saved model's predictions, so a change to them needs a new format version.
# Before any is counted, the chance that a match has the label of its type's name: in another case, and in the same.
_EXPECTED = (0.5, 0.8)
# How many matches that expectation weighs among those of all types, and those of all types among one type's.
_EXPECTED_WEIGHT, _POOLED_WEIGHT = 2, 10
_SUREST = 0.95
# What a match gains, in logits, for each e-fold drop in the share of its kind that are wrong.
_GAIN = 6.0
# A gain seldom lifts a wrong match from below this logit, so only those above it lower the gain.
_REACH = -12.0
# A list that was made from the training rows holds all their entities, and will not hold all others.
_FULLEST = 0.7
# What contradicts a match loses this share of what the match gains.
_RIVAL_SHARE = 0.5
# How much of the model's own logit counts in the least that a match of several pieces gets.
_FLOOR_SLOPE = 0.05
# The precision that a kind of match needs for a floor.
_LEAST_FOR_FLOOR = 0.5
_NO_FLOOR = -1e4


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

    A kind of match is its type, whether the case agrees, whether the term has other types, whether it has several
    pieces, and the place in it. The counts are for each kind and label, so types need not be named as labels are.

    A match adds to its label's logit. One piece is a common word, with other meanings, and gets no more than that.
    Several are a rare word or a phrase, which the model may never have met: their logit also has a floor.
    """

    hits: Tensor
    misses: Tensor
    near_misses: Tensor
    labelled: Tensor
    # What comes before a type's name in the label that it stands for, at each place in a match.
    _prefixes: tuple[str, ...]
    # What an entity loses, in logits, for each e-fold drop in the share of its kind that the list lacks.
    _loss: float

    def __init__(self, config: LaSAConfig):
        super().__init__()
        kinds = (1 + len(config.term_types or ()), 2, 2, 2, len(self._prefixes))
        for name, shape in {"hits": kinds, "misses": kinds, "near_misses": kinds, "labelled": ()}.items():
            self.register_buffer(name, torch.zeros(*shape, config.num_labels, dtype=torch.long))

    def forget(self) -> None:
        for counts in self.buffers():
            counts.zero_()

    def after_head(self, logits: Tensor, term_ids: Tensor, labels: Tensor | None, config: Any) -> Tensor:
        if not self.training:
            return self._shifted(logits.float(), term_ids, config).to(logits.dtype)
        if labels is not None:
            self._count(logits.detach(), term_ids, labels.to(logits.device), config)
        elif logits.requires_grad and not self.labelled.any():
            raise LaSAError(
                "This model learns how far to trust its term list from `labels`, and is training without them. Turn "
                "off the Trainer's `label_smoothing_factor` and `compute_loss_func`, which withhold them. A loss of "
                "your own works if it passes `labels` to the model too."
            )
        return logits

    def _count(self, logits: Tensor, term_ids: Tensor, labels: Tensor, config: Any) -> None:
        raise NotImplementedError

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        raise NotImplementedError

    def _kinds(self, term_ids: Tensor) -> Tensor:
        digits = _digits(term_ids)
        first, last = (edge.unsqueeze(2) for edge in _edges(term_ids))
        kinds = 4 * digits + 2 * (digits[..., 1:2] > 0).long() + (~(first & last)).long()
        return kinds if len(self._prefixes) == 1 else 2 * kinds + (~first).long()

    def _tally(self, term_ids: Tensor, right: Tensor, judged: Tensor, in_reach: Tensor) -> None:
        """Each is `(batch, length, labels)`. What lies outside matches goes to type 0, which is never read."""
        wrong = judged & ~right
        for kinds in self._kinds(term_ids).flatten(0, 1).unbind(1):
            for counts, found in ((self.hits, right), (self.misses, wrong), (self.near_misses, wrong & in_reach)):
                # Before torch 2.9, Apple's GPUs have no `index_add_` in 64 bits.
                added = torch.zeros_like(counts.flatten(0, 4), dtype=torch.int32)
                counts += added.index_add_(0, kinds, found.flatten(0, 1).int()).view_as(counts)

    def _precision(self, hits: Tensor, misses: Tensor, config: Any) -> Tensor:
        """For each kind and label. Where counts are few, it leans on all the types that are named like a label."""
        numbers = {str(label).casefold(): int(number) for number, label in config.id2label.items()}
        namesakes = [
            [numbers.get(f"{prefix}{name}".casefold(), numbers.get(name.casefold(), -1)) for prefix in self._prefixes]
            for name in config.term_types
        ]
        device, labels = hits.device, torch.arange(hits.shape[-1], device=hits.device)
        named = torch.tensor(namesakes, device=device).view(len(namesakes), 1, 1, 1, -1, 1) == labels
        hits, seen = hits[1:].float(), (hits + misses)[1:].float()
        expected = torch.tensor([[share, share / 2] for share in _EXPECTED], device=device).view(1, 2, 2, 1, 1, 1)
        pooled_hits, pooled_seen = ((counts * named).sum((0, 5), keepdim=True) for counts in (hits, seen))
        as_named = (pooled_hits + _EXPECTED_WEIGHT * expected) / (pooled_seen + _EXPECTED_WEIGHT)
        other_hits, other_seen = ((counts * ~named).sum(0, keepdim=True) for counts in (hits, seen))
        pooled = torch.where(named, as_named, other_hits / (other_seen + _POOLED_WEIGHT))
        precision = (hits + _POOLED_WEIGHT * pooled) / (seen + _POOLED_WEIGHT)
        return _SUREST * torch.cat([torch.zeros_like(precision[:1]), precision])

    def _evidence(self, term_ids: Tensor, config: Any) -> tuple[Tensor, Tensor]:
        """Each `(batch, length, labels)`: what a piece's match adds to each label's logit, and the floor of that."""
        hits, near_misses = (counts.sum(3, keepdim=True) for counts in (self.hits, self.near_misses))
        gains = -_GAIN * torch.log(1 - self._precision(hits, near_misses, config))
        precision = self._precision(self.hits, self.misses, config)
        has_floor = (torch.arange(2, device=gains.device).view(2, 1, 1) == 1) & (precision > _LEAST_FOR_FLOOR)
        floors = torch.where(has_floor, torch.log(precision.clamp(min=_LEAST_FOR_FLOOR) / (1 - precision)), _NO_FLOOR)
        table = torch.cat([gains.expand_as(floors), floors], dim=5).flatten(0, 4)
        kinds = self._kinds(term_ids)
        # Not as an embedding, which quantising would round to 8 bits, in steps as coarse as `_NO_FLOOR` makes them.
        rows = table.gather(0, kinds.reshape(-1, 1).expand(-1, table.shape[1]))
        gains, floors = rows.view(*kinds.shape, table.shape[1]).amax(2).chunk(2, dim=2)
        return gains, floors

    def _unlisted(self, config: Any) -> Tensor:
        """For each label, what not being listed says against it: the more, the fuller and the surer the list."""
        found = (self.hits * self._precision(self.hits, self.near_misses, config)).sum((0, 1, 2, 3, 4))
        return self._loss * torch.log(1 - (found / (self.labelled + _EXPECTED_WEIGHT)).clamp(max=_FULLEST))


def _less_rivals(gains: Tensor) -> Tensor:
    """The gains, with those of the weaker labels turned against them."""
    return gains - _RIVAL_SHARE * (gains.amax(2, keepdim=True) - gains)


class ListedTags(CountedEvidence):
    name = "listed_tags"
    _prefixes = ("B-", "I-")
    _loss = 5.0

    def _count(self, logits: Tensor, term_ids: Tensor, labels: Tensor, config: Any) -> None:
        tags = [str(tag) for tag in config.id2label.values()]
        if closing := [tag for tag in tags if tag[:2] in ("E-", "S-", "L-", "U-", "M-") and f"B-{tag[2:]}" in tags]:
            raise LaSAError(
                f"A term list needs IOB2 tags, and the model has {closing[0]!r}. Replace S- and U- by B-, and E-, L- "
                "and M- by I-. `lasa train` does that itself."
            )
        right = labels.unsqueeze(2) == torch.arange(logits.shape[2], device=logits.device)
        self.labelled += right.sum((0, 1))
        outside = self._outside(config)
        margins = logits - (logits * outside).sum(2, keepdim=True)
        in_reach = ((margins > _REACH) & ~outside).any(2, keepdim=True)
        self._tally(term_ids, right, (labels >= 0).unsqueeze(2), in_reach)

    def _outside(self, config: Any) -> Tensor:
        """Which tag stands for no entity: "O", or else the commonest."""
        numbers = torch.arange(len(self.labelled), device=self.labelled.device)
        named = [int(number) for number, label in config.id2label.items() if label == "O"]
        return numbers == (named[0] if named else self.labelled.argmax())

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        outside, tags = self._outside(config), [str(config.id2label[number]) for number in range(logits.shape[2])]
        numbers = {tag: number for number, tag in enumerate(tags)}
        openers = [numbers.get(f"B-{tag[2:]}", own) if tag.startswith("I-") else own for own, tag in enumerate(tags)]
        opener = torch.tensor(openers, device=logits.device)
        margins = logits - (logits * outside).sum(2, keepdim=True)
        gains, floors = self._evidence(term_ids, config)
        # A match may go on an entity that has begun before it, as "Lewis" does after "Chris": that is the model's say.
        gains = torch.maximum(gains, gains.index_select(2, opener)).masked_fill(outside, 0.0)
        unlisted = self._unlisted(config).index_select(0, opener).masked_fill(outside, 0.0)
        raised = torch.maximum(margins + _less_rivals(gains), floors - unlisted + _FLOOR_SLOPE * margins)
        raised = raised.masked_fill(outside, 0.0)
        return logits - margins + raised - outside * self._share_of_entity(raised, opener, unlisted).unsqueeze(2)

    @staticmethod
    def _share_of_entity(margins: Tensor, opener: Tensor, unlisted: Tensor) -> Tensor:
        """Each piece's part of `unlisted`, in step with its margin, so that an entity stays or goes as a whole."""
        margin, tag = margins.max(2)
        kind = opener[tag]
        opens = (kind == tag) | (kind != nn.functional.pad(kind[:, :-1], (1, 0), value=-1))
        entity = opens.long().cumsum(1)
        together = (entity.unsqueeze(1) == entity.unsqueeze(2)).to(margin.dtype)
        mean = (together * margin.unsqueeze(1)).sum(2) / together.sum(2)
        return unlisted[tag] * margin / mean.clamp(min=1e-3)


class ListedSpans(CountedEvidence):
    name = "listed_spans"
    _prefixes = ("",)
    _loss = 3.0

    @staticmethod
    def _exact(term_ids: Tensor, longest: int) -> Tensor:
        """`(batch, length, longest, 1)`: whether each span is a match."""
        first, last = _edges(term_ids)
        number = first.long().cumsum(1).unsqueeze(2)
        return first[:, :, None, None] & (band(number * last.unsqueeze(2), longest) == number.unsqueeze(2))

    def _count(self, logits: Tensor, term_ids: Tensor, labels: Tensor, config: Any) -> None:
        _, length, longest, types = logits.shape
        exact = self._exact(term_ids, longest)
        start, stop, label = labels.unsqueeze(1).unbind(3)
        places = torch.arange(length, device=logits.device).view(1, -1, 1)
        is_match = exact.any(2)
        same_range = is_match & (start == places) & (stop == places + exact.long().argmax(2) + 1)
        of_type = label.unsqueeze(3) == torch.arange(types, device=logits.device)
        right = (same_range.unsqueeze(3) & of_type).any(2)
        unjudged = ((label < 0) & (start <= places) & (places < stop)).any(2, keepdim=True)
        in_reach = (exact & (logits > _REACH)).any(2).any(2, keepdim=True)
        self._tally(term_ids, right, is_match & ~unjudged, in_reach)
        self.labelled += of_type.sum((0, 1, 2))

    def _shifted(self, logits: Tensor, term_ids: Tensor, config: Any) -> Tensor:
        longest, (gains, floors) = logits.shape[2], self._evidence(term_ids, config)
        shifted = logits + self._unlisted(config)
        if config.entity_overlap == "none":  # Or else an entity may lie within a match.
            first, last = (edge.unsqueeze(2) for edge in _edges(term_ids))
            rivalry = _RIVAL_SHARE * gains.amax(2, keepdim=True)
            shifted = shifted - torch.maximum((rivalry * ~first).unsqueeze(2), band(rivalry * ~last, longest))
        gains = gains if config.entity_overlap == "any" else _less_rivals(gains)
        matched = torch.maximum(shifted + gains.unsqueeze(2), floors.unsqueeze(2) + _FLOOR_SLOPE * logits)
        return torch.where(self._exact(term_ids, longest), matched, shifted)

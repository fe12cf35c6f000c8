"""Pairing the entities that were missed with those that were predicted in their place."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any, NamedTuple

KINDS = ("missed", "spurious", "wrong_type", "wrong_boundary")

# A label, a start and an end.
Claim = tuple[str, int, int]


def claim_of(entity: dict[str, Any]) -> Claim:
    return entity["label"], entity["start"], entity["end"]


class Mistake(NamedTuple):
    kind: str
    true: Claim | None
    predicted: Claim | None

    @property
    def extent(self) -> tuple[int, int]:
        both = [entity for entity in (self.true, self.predicted) if entity]
        return min(start for _, start, _ in both), max(end for _, _, end in both)


def find_mistakes(true: set[Claim], predicted: set[Claim]) -> list[Mistake]:
    """In reading order. A wrong type has the right range, and a wrong boundary the right type."""
    missed, spurious, mistakes = true - predicted, predicted - true, []
    by_range = defaultdict(list)
    for entity in sorted(spurious):
        by_range[entity[1:]].append(entity)
    for entity in sorted(missed):
        if by_range[entity[1:]]:
            mistakes.append(Mistake("wrong_type", entity, by_range[entity[1:]].pop()))
    missed -= {mistake.true for mistake in mistakes}
    spurious -= {mistake.predicted for mistake in mistakes}

    ordered, longest = sorted(spurious), max((end - start for _, start, end in spurious), default=0)
    for label, start, end in sorted(missed):
        near = ordered[bisect_left(ordered, (label, start - longest)) : bisect_left(ordered, (label, end))]
        shared = {
            each: min(end, each[2]) - max(start, each[1]) for each in near if each in spurious and each[2] > start
        }
        other = max(shared, key=shared.__getitem__, default=None)
        mistakes.append(Mistake("wrong_boundary" if other else "missed", (label, start, end), other))
        spurious -= {other}
    mistakes += [Mistake("spurious", None, entity) for entity in sorted(spurious)]
    return sorted(mistakes, key=lambda mistake: mistake.extent)

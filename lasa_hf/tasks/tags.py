"""Entity tags: IOB1, IOB2, BIOES and their like, all read as IOB2."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

OUTSIDE = "O"

_ENTITY_TAG = re.compile(r"O|[BIESLUM]-.+")
# BILOU and BMES spell some of BIOES's prefixes differently.
_OPENING, _CLOSING = "BSU", "ELSU"


def is_entity_tag(tag: str) -> bool:
    return _ENTITY_TAG.fullmatch(tag) is not None


def marks_entities(tags: Collection[str]) -> bool:
    """Whether these are entity tags, and not, say, parts of speech."""
    return all(map(is_entity_tag, tags))


def to_iob2(tags: Sequence[str]) -> list[str]:
    converted = []
    open_type = None
    for tag in tags:
        prefix, _, entity_type = tag.partition("-")
        continues = entity_type == open_type and prefix not in _OPENING
        converted.append(tag if tag == OUTSIDE else f"{'I' if continues else 'B'}-{entity_type}")
        open_type = None if tag == OUTSIDE or prefix in _CLOSING else entity_type
    return converted


def tagged_ranges(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each entity's type, its first word, and the word after its last. An I- that continues nothing begins one."""
    ranges: list[tuple[str, int, int]] = []
    for word, tag in enumerate(to_iob2(tags)):
        if tag != OUTSIDE:
            ranges.append((tag[2:], word if tag.startswith("B-") else ranges.pop()[1], word + 1))
    return ranges


def tags_of(label: str, words: int) -> list[str]:
    return [f"{'I' if word else 'B'}-{label}" for word in range(words)]


def word_starts(words: Iterable[str]) -> list[int]:
    """In the words joined by spaces, and last where one more would start."""
    return list(accumulate((len(word) + 1 for word in words), initial=0))


def iob2_labels(tags: Iterable[str]) -> list[str]:
    types = sorted({tag[2:] for tag in tags if tag != OUTSIDE})
    return [OUTSIDE, *(f"{prefix}-{entity_type}" for entity_type in types for prefix in "BI")]


def continuation(tag: str) -> str:
    """The tag for what follows within the same entity."""
    return f"I-{tag[2:]}" if tag.startswith("B-") else tag

"""Entity tags: IOB1, IOB2, BIOES and their like, all read as IOB2."""

import re
from collections.abc import Collection, Iterable, Sequence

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


def iob2_labels(tags: Iterable[str]) -> list[str]:
    types = sorted({tag[2:] for tag in tags if tag != OUTSIDE})
    return [OUTSIDE, *(f"{prefix}-{entity_type}" for entity_type in types for prefix in "BI")]


def continuation(tag: str) -> str:
    """The tag for what follows within the same entity."""
    return f"I-{tag[2:]}" if tag.startswith("B-") else tag

"""Entity tags: IOB1, IOB2, BIOES and their like, all read as IOB2."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

OUTSIDE = "O"

_ENTITY_TAG = re.compile(r"O|[BIESLUM]-.+")
# BILOU and BMES spell some of BIOES's prefixes differently.
_OPENING, _CLOSING = "BSU", "ELSU"
_DIALECTS = (
    re.compile(r"(?P<part>[BIESLUM])[-_:](?P<type>.+)", re.IGNORECASE),
    re.compile(r"(?P<type>.+)[-_](?P<part>[BIESLUM])", re.IGNORECASE),
    re.compile(r"(?P<part>[BI])(?P<type>)", re.IGNORECASE),
)
_UNTYPED = "ENTITY"
_LEAST_OUTSIDE_SHARE = 0.25


def is_entity_tag(tag: str) -> bool:
    return _ENTITY_TAG.fullmatch(tag) is not None


def marks_entities(tags: Collection[str]) -> bool:
    """Whether these are entity tags, and not, say, parts of speech."""
    return all(map(is_entity_tag, tags))


def standard_spelling(counts: Counter[str]) -> dict[str, str]:
    """If most of these are entity tags, such as b-per, B_PER, PER-B or a bare B, each of them as B-PER is spelled."""
    outside = {tag: OUTSIDE for tag in counts if tag.upper() == OUTSIDE}
    outside = outside or ({"0": OUTSIDE} if "0" in counts else {})
    typed = counts.total() - sum(counts[tag] for tag in outside)
    for dialect in _DIALECTS:
        found = [match for tag in counts if (match := dialect.fullmatch(tag))]
        parts = {match["part"].upper() for match in found}
        # A part of speech can look like one, but then nothing is outside, or begins and goes on.
        is_scheme = (outside and parts & set("BIS")) or parts >= set("BI")
        if is_scheme and sum(counts[match[0]] for match in found) > typed / 2:
            return outside | {match[0]: f"{match['part'].upper()}-{match['type'] or _UNTYPED}" for match in found}
    return {}


def plain_spelling(counts: Counter[str]) -> dict[str, str]:
    """If these are O and bare types, such as PER, each of them with a prefix."""
    outside = max(OUTSIDE, OUTSIDE.lower(), key=counts.__getitem__)
    types = [tag for tag in counts if tag and tag != outside]
    if counts[outside] < _LEAST_OUTSIDE_SHARE * counts.total() or not types or any(map(is_entity_tag, types)):
        return {}
    return {outside: OUTSIDE} | {tag: f"I-{tag}" for tag in types}


def could_mark_entities(tags: Iterable[str], plain: bool = False) -> bool:
    """Whether nearly all of these are entity tags, in any spelling. Bare types count only with `plain`."""
    counts = Counter(tags)
    spelling = standard_spelling(counts) or (plain_spelling(counts) if plain else {})
    marking = sum(count for tag, count in counts.items() if is_entity_tag(spelling.get(tag, tag)))
    return marking > 0 and marking >= 0.8 * counts.total()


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

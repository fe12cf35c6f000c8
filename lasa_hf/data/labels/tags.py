"""Reading a tag for each word, however the tags are spelled and separated."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ...common.messages import counted, listed_quoted, quoted, warn
from ...tasks.tags import OUTSIDE, iob2_labels, is_entity_tag, marks_entities, to_iob2
from ..lists import as_tags
from .cells import LabelCells, Labels

_DIALECTS = (
    re.compile(r"(?P<part>[BIESLUM])[-_:](?P<type>.+)", re.IGNORECASE),
    re.compile(r"(?P<type>.+)[-_](?P<part>[BIESLUM])", re.IGNORECASE),
    re.compile(r"(?P<part>[BI])(?P<type>)", re.IGNORECASE),
)
_UNTYPED = "ENTITY"
_UNKNOWN = "-"  # spaCy's tag for a word that nobody has annotated.
_LEAST_OUTSIDE_SHARE = 0.25
_SEPARATED = re.compile(r"[^\s,;|]++(?:([,;|]) ?[^\s,;|]++)++")


def tags_in(cell: Any) -> list[Any]:
    """A list's items, or the tags between a text's spaces or commas."""
    if isinstance(cell, str) and cell[:1] not in "[({" and (match := _SEPARATED.fullmatch(cell.strip())):
        return [tag.strip() for tag in cell.split(match[1])]
    return as_tags(cell)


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


def _entity_spelling(source: LabelCells, counts: Counter[str]) -> dict[str, str]:
    """The tags that have to be rewritten to be like B-PER."""
    known = source.known.labels if source.known else ()
    has_outside = OUTSIDE in map(str.upper, known)
    if has_outside and any(tag in known for tag in counts if not is_entity_tag(tag)):
        return {}  # The model learned them as they are.
    if spelling := standard_spelling(counts):
        return spelling
    if source.options.task == "tagging" or not (spelling := plain_spelling(counts)):
        return {}
    types = sorted(tag for tag in spelling if spelling[tag] != OUTSIDE)
    warn(
        f"{source.table.name}: the tags {listed_quoted(types, 5)} have no B- or I-, so each run of one is read as an "
        "entity." + source.choosing_task(" If they are classes of single words, pass `task='tagging'`.")
    )
    return spelling


def read_tags(source: LabelCells) -> Labels:
    """Each row's tags, in IOB2 if they mark entities."""
    source.check_lists()

    def rows(spelling: dict[str, str]) -> Iterator[Any]:
        for row, cell in zip(source.rows, source.cells, strict=True):
            tags = [source.name(row, tag) for tag in tags_in(cell)]
            yield [spelling.get(tag, tag) for tag in tags] if any(tags) and unknown not in tags else None

    unknown = None
    written = Counter(tag for tags in rows({}) for tag in tags or ())
    if _UNKNOWN in written and OUTSIDE in written and could_mark_entities(written.keys() - {_UNKNOWN}):
        partial = sum(_UNKNOWN in (tags or ()) for tags in rows({}))
        warn(f"{source.table.name}: left out {counted(partial, 'sentence')} with the tag '-', which means unknown.")
        unknown = _UNKNOWN
        written = Counter(tag for tags in rows({}) for tag in tags or ())
    standard = _entity_spelling(source, written)
    names = {standard.get(tag, tag) for tag in written}
    marking = sum(count for tag, count in written.items() if is_entity_tag(standard.get(tag, tag)))
    entities = marking > written.total() / 2 and any(map(is_entity_tag, names - {OUTSIDE}))
    if faulty := {tag for tag in names if not tag or (entities and not is_entity_tag(tag))}:
        for row, tags in zip(source.rows, rows(standard), strict=True):
            for number, tag in enumerate(tags or (), start=1):
                if tag in faulty:
                    expected = "a tag such as O, B-PER or I-PER" if entities else "a tag"
                    raise source.error(row, f"word {number} has {quoted(tag)} in place of {expected}.")
    if marks_entities(names):
        spelling = source.respell(iob2_labels(names))
        # First, or "B-PER I-per" would be two entities.
        types = {tag[2:]: other[2:] for tag, other in spelling.items()}
        answers = (tags and to_iob2([tag[:2] + types[tag[2:]] for tag in tags]) for tags in rows(standard))
        return answers, iob2_labels(spelling.values())
    if all(map(str.isdigit, names)):
        warn(f"{source.table.name}: the tags are numbers without names, so words are scored, and not entities.")
    spelling = source.respell(names, are_typed=False)
    return rows(spelling), source.ordered(spelling.values())

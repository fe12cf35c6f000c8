"""Choosing an id for each entity of a text, with the help of the text's abbreviations and its other entities."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .name_index_lasa import Candidate, NameIndex

LINK_FIELDS = ("id", "name", "id_score")
MIN_ID_SCORE = 0.85

_LONGEST_MENTION = 1000
_SOMEWHAT = 0.3
_MENTIONED_BONUS = 0.1
_SURE = 0.9

_IN_BRACKETS = re.compile(r"\(\s?(\w[\w&./-]{1,9})\s?[);,]")
_COMPOUND, _WORD = re.compile(r"\w+(?:[&./-]\w+)*"), re.compile(r"\w+")
_LONGEST_DEFINITION = 150


def _spelt_out(short: str, before: str) -> str | None:
    """The last words that hold an abbreviation's letters in order, and begin as it does (Schwartz and Hearst 2003)."""
    letters, at = [letter for letter in short.lower() if letter.isalnum()], len(before)
    for number, letter in reversed(list(enumerate(letters))):
        at -= 1
        while at >= 0 and (before[at].lower() != letter or (not number and before[at - 1 : at].isalnum())):
            at -= 1
    is_near = at >= 0 and len(before[at:].split()) <= min(len(letters) + 5, 2 * len(letters))
    return before[at:] if is_near else None


def abbreviations(text: str, entities: list[dict[str, Any]]) -> dict[str, str]:
    """Each short form in brackets, with the words before it that it stands for."""
    starts = {each["end"]: each["start"] for each in sorted(entities, key=lambda each: -each["start"])}
    found: dict[str, str] = {}
    for match in _IN_BRACKETS.finditer(text):
        if (short := match[1]) == short.lower() or short in found:
            continue
        end = match.start() - text[match.start() - 1 : match.start()].isspace()
        long = _spelt_out(short, text[max(0, end - _LONGEST_DEFINITION) : end])
        # Between two entities the letters need not agree, but a name such as that in "Paris (Texas)" defines nothing.
        if not long and end in starts and match.end(1) in starts and not short.istitle():
            long = text[starts[end] : end]
        if long and len(long) > len(short):
            found[short] = long
    return found


def _expanded(mention: str, defined: dict[str, str]) -> str:
    def word(match: re.Match[str]) -> str:
        return defined.get(match[0]) or defined.get(match[0].removesuffix("s"), match[0])

    return _COMPOUND.sub(lambda match: defined.get(match[0]) or _WORD.sub(word, match[0]), mention)


@lru_cache(256)
def _types_for(label: str, types: tuple[str, ...], labels: frozenset[str]) -> tuple[bool, ...]:
    """Whether each type suits: the label's own or, if the list lacks that, those which are no other label."""
    names, taken = [name.casefold() for name in types], {name.casefold() for name in labels}
    return tuple(name == label.casefold() if label.casefold() in names else name not in taken for name in names)


class Linker:
    """Threads may share one."""

    def __init__(self, links: Iterable[tuple[str, str, str]]):
        self._index = NameIndex(links)

    def link(
        self, text: str, entities: list[dict[str, Any]], labels: Iterable[str], min_score: float
    ) -> list[dict[str, Any]]:
        defined, labels = abbreviations(text, entities), frozenset(labels)
        mentions = [(text[each["start"] : each["end"]], str(each["label"])) for each in entities]
        found = {mention: self._candidates(*mention, defined, labels) for mention in set(mentions)}
        sure = ([each.concept for each in candidates if each.score > _SURE] for candidates in found.values())
        mentioned = {concepts[0] for concepts in sure if len(concepts) == 1}
        links = {key: self._choose(key[0], each, mentioned, min_score) for key, each in found.items()}
        return [entity | links[mention] for entity, mention in zip(entities, mentions, strict=True)]

    def _candidates(
        self, mention: str, label: str, defined: dict[str, str], labels: frozenset[str]
    ) -> list[Candidate]:
        if len(mention) > _LONGEST_MENTION:
            return []
        types = _types_for(label, tuple(self._index.types), labels)
        plain = self._index.candidates(mention, types)
        if not defined or (long := _expanded(mention, defined)) == mention:
            return plain
        meant = self._index.candidates(long, types)
        # A listed abbreviation stands only for an id that is at least somewhat like the text's own definition.
        scores = {each.concept: each.score for each in meant}
        agreed = [each for each in plain if scores.get(each.concept, 0) > _SOMEWHAT]
        return meant if not agreed or meant[0].score >= MIN_ID_SCORE else agreed

    def _choose(self, mention: str, found: list[Candidate], mentioned: set[int], min_score: float) -> dict[str, Any]:
        def evidence(each: Candidate) -> float:
            return each.score + _MENTIONED_BONUS * (each.concept in mentioned)

        def worth(each: Candidate) -> tuple[float, bool, bool]:
            return evidence(each), each.name == self._index.names[each.concept], each.name == mention

        best = max((each for each in found if each.score >= min_score), key=worth, default=None)
        if best is None:
            return dict.fromkeys(LINK_FIELDS)
        rivals = sum(evidence(each) >= evidence(best) for each in found)
        values = self._index.ids[best.concept], self._index.names[best.concept], round(best.score / rivals, 3)
        return dict(zip(LINK_FIELDS, values, strict=True))

"""Choosing an id for each entity of a text, with the help of the text's abbreviations and its other entities."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from .name_index_lasa import Candidate, NameIndex, words_of

LINK_FIELDS = ("id", "name", "id_score")
MIN_ID_SCORE = 0.85

_LONGEST_MENTION = 1000
_SOMEWHAT = 0.3
_CONTEXT_BONUS = 0.04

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
        if end in starts and match.end(1) in starts and (long or not short.istitle()):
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
        defined, labels, types = abbreviations(text, entities), frozenset(labels), tuple(self._index.types)
        mentions = [(text[each["start"] : each["end"]], str(each["label"])) for each in entities]
        links = dict.fromkeys(mentions, dict.fromkeys(LINK_FIELDS))
        usable = [key for key in links if len(key[0]) <= _LONGEST_MENTION]
        context = {word for mention, _ in usable for word in words_of(mention)}
        for mention, label in usable:
            found = self._candidates(mention, _types_for(label, types, labels), defined)
            if found := [each for each in found if each.score >= min_score]:
                links[mention, label] = self._choose(mention, found, context)
        return [entity | links[mention] for entity, mention in zip(entities, mentions, strict=True)]

    def _candidates(self, mention: str, types: tuple[bool, ...], defined: dict[str, str]) -> list[Candidate]:
        plain = self._index.candidates(mention, types)
        # A definition within the mention only repeats its words.
        bare = _IN_BRACKETS.sub(lambda match: "" if match[1] in defined else match[0], mention)
        if not defined or (long := _expanded(bare, defined)) == mention:
            return plain
        meant = self._index.candidates(long, types)
        # A listed abbreviation stands only for an id that is at least somewhat like the text's own definition.
        scores = {each.concept: each.score for each in meant}
        agreed = [each for each in plain if each.score >= MIN_ID_SCORE and scores.get(each.concept, 0) > _SOMEWHAT]
        return meant if not agreed or meant[0].score >= MIN_ID_SCORE else agreed

    def _choose(self, mention: str, found: list[Candidate], context: set[str]) -> dict[str, Any]:
        """An id gains by having the words of its first name among the text's entities."""
        ids, names, evidence = self._index.ids, self._index.names, {}
        for each in found:
            if each.score + _CONTEXT_BONUS >= found[0].score:
                words = words_of(names[each.concept])
                evidence[each] = each.score + _CONTEXT_BONUS * sum(map(context.__contains__, words)) / len(words)
        best = max(evidence, key=lambda each: (evidence[each], each.name == names[each.concept], each.name == mention))
        score = best.score / list(evidence.values()).count(evidence[best])
        return dict(zip(LINK_FIELDS, (ids[best.concept], names[best.concept], round(score, 3)), strict=True))

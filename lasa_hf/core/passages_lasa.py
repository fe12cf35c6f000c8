"""Cutting a long text into passages like the rows that a model was trained on.

A model that has only seen sentences misses entities in a page of them. Saved models rely on these cuts.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

# What the tokenizer gets at once, at over a hundred bytes of memory a character.
_LONGEST = 20_000
# Where no sentence ends, passages overlap by twice this.
_MARGIN = 80
_SHORTEST_WHOLE = 200

# A cut that is missed costs little, and one inside "St. Louis" or "Yahoo! Music" an entity.
_SENTENCE_END = regex.compile(
    r"""(?: (?<! \b\p{Lu}\p{Ll}{0,3} | \b\p{Lu}[ ] | \.\p{L} | \bvs? ) \. | (?<! \b\p{Lu}\p{L}{0,20} ) [!?] )
        [)\]"'”’»]{0,3} \s++ (?= [(\["'“‘„«¿¡]{0,3} [ ]? [\p{Lu}\p{Lo}] )
      | [。！？।؟] [」』”]? \s*+
      | \n [^\S\n]{0,80} \n \s*+""",
    regex.VERBOSE,
)
_LAST_SPACE = regex.compile(r"\s", regex.REVERSE)


class Passage(NamedTuple):
    """`text[start:stop]` is read, and the answers for `text[own_start:own_stop]` are taken from it."""

    start: int
    stop: int
    own_start: int
    own_stop: int


def usual_length(texts: Sequence[str]) -> int:
    """In characters. A few long documents among many short rows hold most of what is learned, so length weighs."""
    lengths = sorted(map(len, texts))
    remaining = sum(lengths) / 2
    for length in lengths:
        if (remaining := remaining - length) <= 0:
            return max(1, min(length, _LONGEST // 2))
    return 1


def passages(text: str, usual: int) -> Iterator[Passage]:
    """Whole sentences, as many as fit the `usual` length. A text that is not much longer than that stays whole."""
    if len(text) <= max(_SHORTEST_WHOLE, 3 * usual // 2):
        yield Passage(0, len(text), 0, len(text))
        return
    start = stop = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        if end - start > usual and stop > start:
            yield from _overlapping(text, start, stop, usual)
            start = stop
        stop = end
    if stop > start:
        yield from _overlapping(text, start, stop, usual)


def _overlapping(text: str, first: int, last: int, usual: int) -> Iterator[Passage]:
    def at_space(place: int) -> int:
        space = _LAST_SPACE.search(text, place - _MARGIN // 2, place)
        return space.end() if space else place

    longest = min(max(5 * _MARGIN, 3 * usual), _LONGEST)
    start = own_start = first
    while last - start > longest:
        stop = at_space(start + longest)
        own_stop = at_space(stop - _MARGIN)
        yield Passage(start, stop, own_start, own_stop)
        start, own_start = at_space(own_stop - _MARGIN), own_stop
    yield Passage(start, last, own_start, last)

"""What a file's offsets count. Browsers count UTF-16 units, and some tools take CRLF for one character."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from ...core.words_lasa import normalize
from ...tasks.tags import word_starts
from ..spans import Span

CHARACTERS = "characters"
_ASTRAL = "[\U00010000-\U0010ffff]"
# In scripts without spaces, and before a Korean particle, an entity can end anywhere.
_INSIDE_A_WORD = regex.compile(
    r"[[\p{L}\p{N}\p{Mn}\p{Mc}--\p{Variation_Selector}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}ー]]{2}",
    regex.VERSION1,
)
_FAR_OFF = 4


class Counting(NamedTuple):
    """`irregular` finds what does not count one for each character, and `units` says what it counts."""

    meaning: str
    irregular: str = ""
    units: Callable[[str], int] = len
    extra_end: int = 0


COUNTINGS = {
    CHARACTERS: Counting("characters"),
    "utf-16": Counting("UTF-16 units", _ASTRAL, lambda _: 2),
    "crlf-as-one": Counting("CRLF as one character", "\r\n", lambda _: 1),
    "utf-16-crlf-as-one": Counting(
        "UTF-16 units, and CRLF as one", f"\r\n|{_ASTRAL}", lambda found: 1 if found == "\r\n" else 2
    ),
    "lf-as-two": Counting("each line end as two characters", "(?<!\r)\n", lambda _: 2),
    "utf-8": Counting("UTF-8 bytes", "[^\0-\x7f]", lambda found: len(found.encode(errors="replace"))),
    "inclusive": Counting("characters, with the end included", extra_end=1),
    "words": Counting("words"),
    "words-inclusive": Counting("words, with the end included", extra_end=1),
}
# Without a quoted surface, entities that end before a suffix would pass for an included end.
_FOR_TEXT = (CHARACTERS, "utf-16", "crlf-as-one", "utf-16-crlf-as-one", "lf-as-two", "utf-8")
_FOR_WORDS = (CHARACTERS, "words", "words-inclusive")
_USUAL = (CHARACTERS, "utf-16", "crlf-as-one", "words", "words-inclusive")


def _comparable(text: str) -> str:
    """brat quotes a line break as a space, and Label Studio as a backslash and an n."""
    return "".join(normalize("NFC", text).casefold().replace("\\n", " ").split())


class Ruler:
    """Finds spans in one text, under any counting."""

    def __init__(self, text: str, words: Sequence[str] | None = None):
        self.text, self.words = text, words
        self._marks: dict[str, tuple[list[int], list[int], list[int]]] = {}

    @cached_property
    def _splittings(self) -> list[list[tuple[int, int]]]:
        """Each word's edges. In running text, punctuation may or may not count as words."""
        if self.words is not None:
            return [[(start, following - 1) for start, following in pairwise(word_starts(self.words))]]
        return [[word.span() for word in re.finditer(words, self.text)] for words in (r"\S+", r"\w+|\S")]

    def _has_surface(self, span: Span, edges: tuple[int, int]) -> bool:
        return _comparable(self.text[slice(*edges)]) == _comparable(span.surface or "")

    def _index(self, offset: int, name: str) -> int:
        """-1 for an offset inside a character."""
        if name not in self._marks:
            counting = COUNTINGS[name]
            starts, ends, shifts = self._marks[name] = [], [], [0]
            for found in re.finditer(counting.irregular, self.text) if counting.irregular else ():
                starts.append(found.start() + shifts[-1])
                ends.append(starts[-1] + counting.units(found[0]))
                shifts.append(ends[-1] - found.end())
        starts, ends, shifts = self._marks[name]
        passed = bisect_right(ends, offset)
        return -1 if passed < len(starts) and offset > starts[passed] else offset - shifts[passed]

    def locate(self, span: Span, name: str) -> tuple[int, int] | None:
        """A span's offsets in code points, if it lies within the text."""
        start, end = span.start, span.end + COUNTINGS[name].extra_end
        if name.startswith("words"):
            found = [
                (words[start][0], words[end - 1][1]) for words in self._splittings if 0 <= start < end <= len(words)
            ]
            return next((edges for edges in found if self._has_surface(span, edges)), found[0] if found else None)
        start, end = self._index(start, name), self._index(end, name)
        return (start, end) if 0 <= start < end <= len(self.text) else None

    def quotes(self, span: Span, name: str) -> bool:
        """Whether the span's surface stands at its offsets."""
        found = self.locate(span, name)
        return found is not None and self._has_surface(span, found)

    def cuts_words(self, start: int, end: int) -> int:
        return sum(edge > 0 and _INSIDE_A_WORD.match(self.text, edge - 1) is not None for edge in (start, end))

    def misfit(self, span: Span, name: str) -> int:
        """How unlike an entity a span is under this counting."""
        if span.surface is not None:
            return 0 if self.quotes(span, name) else _FAR_OFF
        if (found := self.locate(span, name)) is None:
            return _FAR_OFF
        start, end = found
        return 2 * self.cuts_words(start, end) + self.text[start].isspace() + self.text[end - 1].isspace()


class Verdict(NamedTuple):
    """The counting that fits best. A `rival` fits as well, and gives other entities at `place`."""

    counting: str
    is_verified: bool
    rival: str | None = None
    place: str = ""


def choose_counting(rows: Iterable[tuple[str, Ruler, list[Span]]]) -> Verdict:
    """One for the whole file, since a single row can fit the wrong one by chance."""
    misfits: Counter[str] = Counter()
    differences: dict[tuple[str, str], str] = {}
    names: Sequence[str] = ()
    is_verified = True
    for place, ruler, spans in rows:
        names = names or (_FOR_TEXT if ruler.words is None else _FOR_WORDS)
        if ruler.words is None and ruler.text.isascii() and "\n" not in ruler.text:
            continue
        for span in spans:
            found = {name: ruler.locate(span, name) for name in names}
            if len(set(found.values())) == 1:
                continue
            misfits.update({name: ruler.misfit(span, name) for name in names})
            if span.surface is None:
                is_verified = False
                for pair in ((one, other) for one in names for other in names if found[one] != found[other]):
                    differences.setdefault(pair, place)
    best = min(names, key=misfits.__getitem__, default=CHARACTERS)
    for other in _USUAL:
        if (best, other) in differences and misfits[other] == misfits[best]:
            return Verdict(best, is_verified, other, differences[best, other])
    return Verdict(best, is_verified)

"""Finding a list's terms in a text, by comparing their units: words and marks, with case and spelling folded.

A saved term list holds keys made of these units: a change to them needs a new format version.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex

from .ngram_index_lasa import BulkReader, NgramIndex, Reading, leftmost_longest
from .words_lasa import normalize

# The boundary between two units that one character stands for, as in "½". No match starts or ends there.
INSIDE_CHARACTER = -1

# As in `separation_lasa.UNIT`, with the half-width forms that NFKC turns into those.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_UNIT = rf"{_LETTER}++(?:\p{{M}}++|\p{{Cf}}*+{_LETTER}++)*+|[^\s\p{{Cc}}\p{{Cf}}][\p{{M}}ﾞﾟ]*+"
# The Latin, Greek and Cyrillic letters that folding turns into one such letter, whatever stands around them.
_SIMPLE_LETTERS = "".join(
    letter
    for letter in map(chr, range(0xC0, 0x500))
    if letter.isalpha()
    and letter.upper() != letter.lower()
    and len(letter.casefold()) == 1
    and normalize("NFKC", letter + letter.casefold()) == letter + letter.casefold()
    and letter.casefold() < "\u0500"
)
_SIMPLE_UNIT = rf"[A-Za-z0-9{_SIMPLE_LETTERS}]++|[!-~]"
# A unit that no term holds, so that no match crosses it.
_BLANK_LINE = r"(?>\r\n?|\n)[^\S\r\n]*+[\r\n]|\u2029"

_units = regex.compile(_UNIT, regex.VERSION1).findall
_split = regex.compile(f"({_UNIT}|{_BLANK_LINE})", regex.VERSION1).split
# The same for ASCII and simple letters, in the standard library's faster engine. A test keeps them equal.
_is_simple = re.compile(rf"[\0-\x7f{_SIMPLE_LETTERS}]*+").fullmatch
_simple_units = re.compile(_SIMPLE_UNIT).findall
_split_simple = re.compile(f"({_SIMPLE_UNIT}|{_BLANK_LINE})", re.ASCII).split
# A pattern for each, since one that begins with a literal is found much sooner.
_BLANK_AFTER_LINE_END = [re.compile(rf"{end}[^\S\r\n]++(?=[\r\n])") for end in "\r\n"]

_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]+")
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛′´", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‑‒–—―−", "-") | {"⁄": "/"}
)


def _plain(unit: str) -> str:
    # Before NFKC, which takes "´" apart, and after it, which makes more of these marks.
    return normalize("NFKC", _INVISIBLE.sub("", unit).translate(_PLAIN_MARKS)).translate(_PLAIN_MARKS)


class _Folded(dict[str, str]):
    """Recent short units, folded. Where one becomes several, spaces part them."""

    def __missing__(self, unit: str) -> str:
        if unit.isascii() or unit.isspace():
            folded = "\n" if unit.isspace() else unit.lower()
        else:
            folded = " ".join(_units(normalize("NFKC", _plain(unit).casefold())))
        if len(unit) <= 32:
            if len(self) >= 100_000:
                self.clear()
            self[unit] = folded
        return folded


_fold = _Folded().__getitem__


def term_key(term: str) -> str:
    """A term's folded units, with a space between them."""
    if term.isascii() or _is_simple(term):
        return " ".join(_simple_units(term.casefold()))
    return " ".join(filter(None, map(_fold, _units(term))))


def cased_key(term: str) -> str:
    """What is left of a term without its spacing and Unicode spelling, but with its letter case."""
    return "".join(_simple_units(term) if _is_simple(term) else _units("".join(map(_plain, _units(term)))))


def read_units(text: str) -> tuple[list[str], Iterator[int], bool]:
    """A text's folded units; the start and the end of each in turn; and whether any of those is `INSIDE_CHARACTER`."""
    if text.isascii() or _is_simple(text):
        parts = _split_simple(text.casefold())
        return parts[1::2], accumulate(map(len, parts)), False
    parts = _split(text)
    units, bounds = list(map(_fold, parts[1::2])), accumulate(map(len, parts))
    if all(units) and " " not in "".join(units):
        return units, bounds, False
    all_units, all_bounds = [], []
    for folded, start, end in zip(units, bounds, bounds, strict=False):
        if folded:
            all_units += folded.split(" ")
            all_bounds += [start, *[INSIDE_CHARACTER] * (2 * folded.count(" ")), end]
    return all_units, iter(all_bounds), True


def _read_chunk(chunk: str) -> Reading:
    units, lazy_bounds, _ = read_units(chunk)
    bounds = list(lazy_bounds)[: 2 * len(units)]
    return bounds[::2], bounds[1::2], units


def _cut(text: str) -> list[str]:
    """Only a blank line takes a space into a unit, and a tab does as well there."""
    for blank in _BLANK_AFTER_LINE_END:
        text = blank.sub(lambda match: match[0].replace(" ", "\t"), text)
    return text.split(" ")


UNIT_READER = BulkReader(_cut, _read_chunk)


_MAX_KEPT = 100_000
_MAX_KEPT_LENGTH = 100
# From this many characters on, searching with NumPy is quicker.
_LONG_TEXT = 1000

# A match's `types` and `cased_types`.
MatchTypes = tuple[tuple[str, ...], tuple[str, ...]]


class TermMatch(NamedTuple):
    """A term in a text, from `start` to before `end`. `cased_types` are the `types` whose letter case agrees too."""

    start: int
    end: int
    types: tuple[str, ...]
    cased_types: tuple[str, ...]


def to_entry(key: str, term: str, kind: str) -> str:
    """One line of a list. With a space after every unit, the terms that begin with the same units sort together."""
    return f"{key} \t{term}\t{kind}"


def starting_with(entries: Sequence[str], prefix: str) -> Sequence[str]:
    """The sorted entries with this prefix, which ends in a space or a tab."""
    start = bisect_left(entries, prefix)
    if start == len(entries) or not entries[start].startswith(prefix):
        return []
    beyond, reach = prefix[:-1] + chr(ord(prefix[-1]) + 1), 1
    # Most are few, and far steps through a large list miss the processor's cache.
    while start + reach < len(entries) and entries[start + reach] < beyond:
        reach *= 8
    return entries[start : bisect_left(entries, beyond, start, min(start + reach, len(entries)))]


def _case_agrees(written: str, listed: str) -> bool:
    """Whether they are the same, but perhaps for a first letter that the text has as a capital."""
    if (written := cased_key(written)) == (listed := cased_key(listed)):
        return True
    first = next((place for place, letter in enumerate(listed) if letter.lower() != letter.upper()), 0)
    return written == listed[:first] + listed[first : first + 1].title() + listed[first + 1 :]


class _Types(dict[str, MatchTypes]):
    """The `types` and `cased_types` of recent matches, by their text."""

    def __init__(self, entries: Sequence[str]):
        self._entries = entries

    def __missing__(self, written: str) -> MatchTypes:
        spellings = [entry.split("\t")[1:] for entry in starting_with(self._entries, f"{term_key(written)} \t")]
        agreeing = {kind for term, kind in spellings if term == written or _case_agrees(written, term)}
        types = tuple(sorted({kind for _, kind in spellings})), tuple(sorted(agreeing))
        if len(written) <= _MAX_KEPT_LENGTH:
            if len(self) >= _MAX_KEPT:
                self.clear()
            self[written] = types
        return types


class TermSearch:
    """Threads may share one: whatever they keep in it follows from the entries alone."""

    def __init__(self, sorted_entries: Sequence[str]):
        self._index = NgramIndex((entry.partition(" \t")[0] for entry in sorted_entries), len(sorted_entries))
        self._types = _Types(sorted_entries)

    def find(self, text: str, nested: bool) -> Iterator[TermMatch]:
        found = zip(*self.find_columns(text, nested), strict=True)
        return (TermMatch(start, end, *types) for start, end, types in found)

    def find_columns(self, text: str, nested: bool = False) -> tuple[list[int], list[int], Iterator[MatchTypes]]:
        """The matches' starts, ends and types."""
        in_bulk = len(text) >= _LONG_TEXT and not nested
        starts, ends = self._in_bulk(text) if in_bulk else self._unit_by_unit(text, nested)
        return starts, ends, map(self._types.__getitem__, map(text.__getitem__, map(slice, starts, ends)))

    def _unit_by_unit(self, text: str, nested: bool) -> tuple[list[int], list[int]]:
        units, lazy_bounds, _ = read_units(text)
        bounds, reached, starts, ends = list(lazy_bounds), 0, [], []
        for first, after in self._index.find(units):
            start, end = bounds[2 * first], bounds[2 * after - 1]
            if INSIDE_CHARACTER not in (start, end) and (nested or start >= reached):
                starts.append(start)
                ends.append(reached := end)
        return starts, ends

    def _in_bulk(self, text: str) -> tuple[list[int], list[int]]:
        starts, ends, hashes = UNIT_READER.words(text)
        lengths = np.zeros(len(hashes), np.int64)
        for length, firsts in self._index.find_by_length(hashes):
            whole = (starts[firsts] != INSIDE_CHARACTER) & (ends[firsts + length - 1] != INSIDE_CHARACTER)
            lengths[firsts[whole]] = length
        firsts = leftmost_longest(lengths)
        return starts[firsts].tolist(), ends[firsts + lengths[firsts] - 1].tolist()

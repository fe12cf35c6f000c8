"""Finding a list's terms in a text, by comparing their units: words and marks, with case and spelling folded.

A saved list holds each term's `term_key`, so a change to that needs a new format version. The search goes by
`search_key`, which folds more spellings together and is never saved.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex

from .ngram_index_lasa import BulkReader, NgramIndex, Reading
from .term_edges_lasa import PARTING_SPACE, SPACES, is_whole, mended
from .words_lasa import normalize

# The boundary between two units that one character stands for, as in "½". No match starts or ends there.
INSIDE_CHARACTER = -1

# As in `backend_lasa.UNIT`, with the half-width forms that NFKC turns into those.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# Unicode counts these as letters.
_APOSTROPHES = "ʼʻʽʹꞌ"


def _unit(standing_alone: str) -> str:
    letter = rf"[[\p{{L}}\p{{N}}]--[{standing_alone}]]"
    return rf"{letter}++(?:\p{{M}}++|\p{{Cf}}*+{letter}++)*+|[^\s\p{{Cc}}\p{{Cf}}][\p{{M}}ﾞﾟ]*+"


# Each Korean syllable is a unit, so that a term can end before a particle.
_UNIT = _unit(f"{_UNSPACED}{_APOSTROPHES}가-힣")
# Arabic and Hebrew vowel signs and the tatweel; the accents that Greek capitals drop; and the dot of a Turkish "İ".
_OPTIONAL = regex.compile(r"[\p{Mn}&&[\u0591-\u06ed]]|ـ|(?<=\p{Greek})\p{Mn}+|(?<=i)\u0307", regex.VERSION1)
_SAME_LETTERS = str.maketrans(dict.fromkeys(f"`{_APOSTROPHES}", "'") | dict(zip("ıٱیک", "iايك", strict=True)))


def _loosened(folded: str) -> str:
    return normalize("NFC", _OPTIONAL.sub("", normalize("NFD", folded))).translate(_SAME_LETTERS)


# The Latin, Greek and Cyrillic letters that folding turns into one such letter, whatever stands around them.
_SIMPLE_LETTERS = "".join(
    letter
    for letter in map(chr, range(0xC0, 0x500))
    if letter.isalpha()
    and letter.upper() != letter.lower()
    and len(letter.casefold()) == 1
    and normalize("NFKC", letter + letter.casefold()) == letter + letter.casefold()
    and _loosened(letter.casefold()) == letter.casefold() < "\u0500"
)
_SIMPLE_UNIT = rf"[A-Za-z0-9{_SIMPLE_LETTERS}]++|[!-~]"
# A unit that no term holds, so that no match crosses it.
_BLANK_LINE = r"(?>\r\n?|\n)[^\S\r\n]*+[\r\n]|\u2029"

_saved_units = regex.compile(_unit(_UNSPACED), regex.VERSION1).findall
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

    def __init__(self, fold: Callable[[str], list[str]]):
        self._fold = fold

    def __missing__(self, unit: str) -> str:
        if unit.isascii() and unit.isalnum():
            folded = unit.lower()
        else:
            folded = "\n" if unit.isspace() else " ".join(self._fold(unit))
        if len(unit) <= 32:
            if len(self) >= 100_000:
                self.clear()
            self[unit] = folded
        return folded


_fold_to_save = _Folded(lambda unit: _saved_units(normalize("NFKC", _plain(unit).casefold()))).__getitem__
_fold = _Folded(lambda unit: _units(_loosened(_fold_to_save(unit)))).__getitem__


def term_key(term: str) -> str:
    """A term's folded units, with a space between them."""
    if term.isascii() or _is_simple(term):
        return " ".join(_simple_units(term.casefold()))
    return " ".join(filter(None, map(_fold_to_save, _saved_units(term))))


def _has_one_key(term: str) -> bool:
    return bool(term.isascii() or _is_simple(term)) and "`" not in term


def search_key(term: str) -> str:
    """The same as the search reads it."""
    return term_key(term) if _has_one_key(term) else " ".join(filter(None, map(_fold, _units(term))))


def cased_key(term: str) -> str:
    """What is left of a term without its spacing and Unicode spelling, but with its letter case."""
    if _has_one_key(term):
        return "".join(_simple_units(term))
    plain = _units("".join(map(_plain, _units(term))))
    return "".join(unit if unit.lower() != unit.upper() else _loosened(unit) for unit in plain)


def read_units(text: str) -> tuple[list[str], Iterator[int], bool]:
    """A text's folded units; the start and the end of each in turn; and whether any of those is `INSIDE_CHARACTER`."""
    if text.isascii() or _is_simple(text):
        parts = _split_simple(text.casefold().replace("`", "'"))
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


_MAX_KEPT_CHARACTERS = 1 << 22
# From this many characters on, searching with NumPy is quicker.
_LONG_TEXT = 1000
# A range is held as one number, `(start << _BITS) - end`, so that they sort by start and the longer first.
_BITS = 32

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
    capitals = {listed[first : first + 1].title(), listed[first : first + 1].replace("i", "İ")}
    return any(written == listed[:first] + capital + listed[first + 1 :] for capital in capitals)


def _is_spelling(written: str, listed: str) -> bool:
    """Whether a text with a term's `search_key` is that term, as "rose. Net" is not ".NET", nor "sınır" "sinir"."""
    parting = [gap.start() for gap in SPACES.finditer(written) if PARTING_SPACE.match(written, gap.start())]
    if parting:
        allowed = {search_key(listed[: gap.start()]) for gap in SPACES.finditer(listed)}
        if any(search_key(written[:place]) not in allowed for place in parting):
            return False
    if (written + listed).isascii() or len(written := cased_key(written)) != len(listed := cased_key(listed)):
        return True
    # Only a capital leaves a dot or an accent in doubt.
    return not any(
        a.islower() and b.islower() and a.casefold() != b.casefold() for a, b in zip(written, listed, strict=True)
    )


def _for_search(entry: str) -> str:
    if _has_one_key(entry):
        return entry
    key, term, kind = entry.split("\t")
    return to_entry(search_key(term) or key[:-1], term, kind)


class _Types(dict[str, MatchTypes]):
    """The `types` and `cased_types` of recent matches, by their text. What is no match after all has none."""

    def __init__(self, entries: Sequence[str]):
        self._entries, self._kept_characters = entries, 0

    def spellings(self, written: str) -> list[list[str]]:
        """Each listed term that this text stands for, with a type."""
        listed = (entry.split("\t")[1:] for entry in starting_with(self._entries, f"{search_key(written)} \t"))
        return [pair for pair in listed if pair[0] == written or _is_spelling(written, pair[0])]

    @cached_property
    def _types_of_numbers(self) -> set[str]:
        """Those in which most terms have no letter, as in a list of bus lines."""
        lead: Counter[str] = Counter()
        for key, _, kind in (entry.split("\t") for entry in self._entries):
            lead[kind] += -1 if any(map(str.isalpha, key)) else 1
        return set(+lead)

    def __missing__(self, as_written: str) -> MatchTypes:
        spellings = self.spellings(written := as_written) or self.spellings(written := mended(as_written))
        if len(written) <= 2 and written.isdigit():  # Among names it is a slip, and would match in most texts.
            spellings = [pair for pair in spellings if pair[1] in self._types_of_numbers]
        agreeing = {kind for term, kind in spellings if term == written or _case_agrees(written, term)}
        types = tuple(sorted({kind for _, kind in spellings})), tuple(sorted(agreeing))
        if self._kept_characters >= _MAX_KEPT_CHARACTERS:
            self._kept_characters = 0
            self.clear()
        self._kept_characters += len(written) + 32
        self[as_written] = types
        return types


class TermSearch:
    """Threads may share one: whatever they keep in it follows from the entries alone."""

    def __init__(self, entries: Iterable[str]):
        searched = tuple(sorted(map(_for_search, entries)))
        room = max(len(searched), sum(entry.count(" ", 0, entry.find("\t")) for entry in searched) // 3)
        self._index = NgramIndex((entry.partition(" \t")[0] for entry in searched), room)
        self._types = _Types(searched)

    def holds(self, term: str) -> bool:
        return bool(self._types.spellings(term) or self._types.spellings(mended(term)))

    def find(self, text: str, nested: bool) -> Iterator[TermMatch]:
        found = zip(*self.find_columns(text, nested), strict=True)
        return (TermMatch(start, end, *types) for start, end, types in found)

    def find_columns(self, text: str, nested: bool = False) -> tuple[list[int], list[int], list[MatchTypes]]:
        """The matches' starts, ends and types."""
        search = self._in_bulk if len(text) >= _LONG_TEXT else self._unit_by_unit
        ranges = search(text)
        # "Vell-\nmouth" may be one word or two, and "Vellmouth¹" may have a footnote or be listed so.
        if (other_reading := mended(text)) != text:
            ranges = np.union1d(np.array(ranges, np.int64), np.array(search(other_reading), np.int64)).data
        starts, ends, types, reached = [], [], [], -1 << _BITS
        for number in ranges:
            if number > reached:
                start, end = (number >> _BITS) + 1, -number & (1 << _BITS) - 1
                if is_whole(text, start, end) and (found := self._types[text[start:end]])[0]:
                    starts.append(start)
                    ends.append(end)
                    types.append(found)
                    reached = reached if nested else end - 1 << _BITS
        return starts, ends, types

    def _unit_by_unit(self, text: str) -> Sequence[int]:
        units, lazy_bounds, _ = read_units(text)
        bounds = list(lazy_bounds)
        found = ((bounds[2 * first], bounds[2 * after - 1]) for first, after in self._index.find(units))
        return [(start << _BITS) - end for start, end in found if INSIDE_CHARACTER not in (start, end)]

    def _in_bulk(self, text: str) -> Sequence[int]:
        starts, ends, hashes = UNIT_READER.words(text)
        found = [np.zeros(0, np.int64)]
        for length, firsts in self._index.find_by_length(hashes):
            start, end = starts[firsts], ends[firsts + length - 1]
            found.append(((start << _BITS) - end)[(start != INSIDE_CHARACTER) & (end != INSIDE_CHARACTER)])
        return np.sort(np.concatenate(found)).data

"""Finding a list's terms in a text."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import compress, count
from typing import Any, NamedTuple

from .term_units_lasa import INSIDE_CHARACTER, cased_key, read_units, term_key

# From each unit that can come next to its node, which is None until a text gets there.
Node = dict[str, Any]

_TERM_END = ""
_LEAF: Node = {_TERM_END: None}
_MAX_KEPT = 400_000
_MAX_KEPT_LENGTH = 100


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


class _Trie(dict[str, Node | None]):
    """Nested dicts of units. A node is built when a text first reaches it, so loading is quick and memory bounded."""

    def __init__(self, entries: Sequence[str]):
        self._entries = entries
        self._size = 0

    def __missing__(self, unit: str) -> Node | None:
        node = self.node(unit)
        if node or len(unit) <= _MAX_KEPT_LENGTH:
            self[unit] = node
        return node

    def node(self, key: str) -> Node | None:
        skip = len(key) + 1
        node = {
            _TERM_END if entry[skip] == "\t" else entry[skip : entry.index(" ", skip)]: None
            for entry in starting_with(self._entries, f"{key} ")
        }
        self._size += 1 + len(node)
        if self._size > _MAX_KEPT + len(self._entries):
            self._size = 0
            self.clear()
        return _LEAF if node == _LEAF else node or None


class _Types(dict[str, tuple[tuple[str, ...], tuple[str, ...]]]):
    """The `types` and `cased_types` of recent matches, by their text."""

    def __init__(self, entries: Sequence[str]):
        self._entries = entries

    def __missing__(self, written: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        spellings = [entry.split("\t")[1:] for entry in starting_with(self._entries, f"{term_key(written)} \t")]
        agreeing = {kind for term, kind in spellings if term == written or _case_agrees(written, term)}
        types = tuple(sorted({kind for _, kind in spellings})), tuple(sorted(agreeing))
        if len(written) <= _MAX_KEPT_LENGTH:
            if len(self) >= _MAX_KEPT // 4:
                self.clear()
            self[written] = types
        return types


class TermSearch:
    """Threads may share one: whatever they keep in it follows from the entries alone."""

    def __init__(self, sorted_entries: Sequence[str]):
        self._trie = _Trie(sorted_entries)
        self._types = _Types(sorted_entries)

    def find(self, text: str, nested: bool) -> list[TermMatch]:
        units, lazy_bounds, has_inner_bounds = read_units(text)
        found = self._search(units, nested or has_inner_bounds)
        if not found:
            return []
        bounds, types, new = list(lazy_bounds), self._types, tuple.__new__
        matches, reached = [], 0
        for first, after in found:
            start, end = bounds[2 * first], bounds[2 * after - 1]
            if has_inner_bounds and (INSIDE_CHARACTER in (start, end) or (start < reached and not nested)):
                continue
            reached = end
            matches.append(new(TermMatch, (start, end) + types[text[start:end]]))
        return matches

    def _search(self, units: list[str], nested: bool) -> list[tuple[int, int]]:
        """The first unit of each match, and the one after its last."""
        nodes: list[Any] = list(map(self._trie.__getitem__, units))
        units.append("\n")  # In no term, so it stops the search.
        found: list[tuple[int, int]] = []
        free = 0
        for first in compress(count(), nodes):
            if first < free:
                continue
            node, after = nodes[first], first + 1
            if units[after] not in node:
                if _TERM_END in node:
                    found.append((first, after))
                continue
            ends = [after] if _TERM_END in node else []
            while (unit := units[after]) in node:
                after += 1
                if (child := node[unit]) is None:
                    child = node[unit] = self._trie.node(" ".join(units[first:after]))
                node = child
                if _TERM_END in node:
                    ends.append(after)
            if nested:
                found += [(first, end) for end in reversed(ends)]
            elif ends:
                found.append((first, free := ends[-1]))
        return found

"""Finding the listed names that are most like a mention.

Names are compared as sets of words, of which rare ones weigh more. The list itself shows which words mean the same and
which add nothing: two names of one id that differ in a single word are evidence of either.
"""

import html
import importlib
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import regex

from .backend_lasa import UNSPACED
from .words_lasa import normalize

_WORD = regex.compile(
    rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]++|\d++(?:[.,]\d++)*+|\p{{L}}\p{{M}}*+|(?<=\w)(?:\+++|\#)(?!\w)", regex.VERSION1
)
_IGNORED = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+|\p{Cf}|['’`]s\b")
_PLURAL = regex.compile(r"(?<=[sxz]|[cs]h)es?$|(?<![isu])s$")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv", "xvi")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SPELLINGS = {word: f"{number}." for words in (_ROMAN, _ORDINALS) for number, word in enumerate(words, start=1)}
_SPELLINGS |= {"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "of": "", "the": ""}
# Latin, Greek and Cyrillic end here.
_LAST_LETTER = "\u052f"

_SAME_WORDS, _OTHER_ORDER = 0.98, 0.97
_ALIKE = 0.95
# A word that the list has too is less likely a slip for another.
_IF_LISTED = 0.8
_SHORTEST_MISSPELT = 5
_LEAST_PREFIX = 0.55
_MOST_SYNONYMS = 10
# To lack one of a name's words is worse than to add one.
_NAME_SHARE = 0.65
_LEAST_SHARE = 0.4
_MOST_CANDIDATES = 40


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    if word[0].isdigit():
        return f"{word}."  # Or "1 2" would read as "12" without its space.
    if word in _SPELLINGS or len(word) < 4:
        return _SPELLINGS.get(word, word)
    return f"{word[:-3]}y" if word.endswith("ies") else _PLURAL.sub("", word)


def words_of(name: str) -> list[str]:
    if "'" in (name := html.unescape(name)) or not name.isascii():
        name = normalize("NFC", _IGNORED.sub("", normalize("NFKD", name.casefold())))
    return [stem for word in _WORD.findall(name.lower()) if (stem := _stem(word))] or [name or " "]


def _marks(words: Iterable[str]) -> tuple[str, ...]:
    """Numbers, signs and single letters tell the members of a series apart, so they have to agree, and in order."""
    return tuple([word for word in words if word[-1] in ".+#" or (len(word) == 1 and word <= _LAST_LETTER)])


def _edges(word: str) -> list[str]:
    """A misspelling keeps one of these. A short word with another first letter is another word, as "Zambia" is."""
    return [word[0], word[-4:]] if len(word) > 7 else [word[0]]


class Candidate(NamedTuple):
    """An id by its number, with the listed name that is most like the mention."""

    concept: int
    name: str
    score: float


class NameIndex:
    """`ids` and their first `names` go by an id's number."""

    def __init__(self, links: Iterable[tuple[str, str, str]]):
        # A checkpoint's copy of this code has to load without it.
        self._fuzzy = importlib.import_module("rapidfuzz")
        ids: dict[str, int] = {}
        types: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._written, rows, words = [], array("q"), array("i")
        for name, kind, identifier in links:
            distinct = dict.fromkeys(stems := words_of(name))
            words.extend([self._numbers.setdefault(word, len(self._numbers)) for word in distinct])
            concept, number = ids.setdefault(identifier, len(ids)), types.setdefault(kind, len(types))
            rows.extend((concept, number, len(distinct), hash("".join(stems)), hash(_marks(distinct))))
            self._written.append(name)
        self.ids, self.types, self._vocabulary = list(ids), list(types), list(self._numbers)
        self._concepts, self._types, lengths, keys, self._marks = np.frombuffer(rows, np.int64).reshape(-1, 5).T
        self.names = [self._written[row] for row in np.unique(self._concepts, return_index=True)[1]]
        self._by_key = keys.argsort(kind="stable")
        self._keys = keys[self._by_key]
        self._by_edge, self._by_start = defaultdict(list), defaultdict(list)
        for word in self._vocabulary:
            self._by_start[word[:4]].append(word)
            for edge in _edges(word):
                self._by_edge[len(word), edge].append(word)
        self._index(np.frombuffer(words, np.int32), lengths)
        self._like_words = lru_cache(1 << 14)(self._find_like_words)
        self.candidates = lru_cache(1 << 14)(self._find_candidates)

    def _index(self, words: np.ndarray, lengths: np.ndarray) -> None:
        """A set of words is known by the sum of their random codes."""
        rows, starts = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), lengths.cumsum() - lengths
        random = np.random.default_rng(0)
        codes, of_ids = (random.integers(1 << 62, size=len(each)) for each in (self._vocabulary, self.ids))
        # A frame is an id with one of its names, less one word. Words that fill the same frame are interchangeable.
        wholes = np.add.reduceat(codes[words], starts) + of_ids[self._concepts]
        frames = wholes[rows] - codes[words]
        by_word, by_frame = words.argsort(kind="stable"), np.flatnonzero(lengths[rows] > 1)
        by_frame = by_frame[frames[by_frame].argsort()]
        self._starts = words[by_word].searchsorted(np.arange(len(codes) + 1))
        self._rows, self._own_frames = rows[by_word], frames[by_word]
        self._frames, self._fillers = frames[by_frame], words[by_frame]
        self._counts = self._ids_with(words, rows)
        wholes.sort()
        is_spare = wholes.take(wholes.searchsorted(self._frames), mode="clip") == self._frames
        spare = self._ids_with(self._fillers[is_spare], rows[by_frame][is_spare]) / (self._counts + 2)
        self._weights = np.log1p(len(self.ids) / self._counts) * (1 - np.sqrt(spare) / 2)
        self._totals = np.add.reduceat(self._weights[words], starts)

    def _ids_with(self, words: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each word of the list, the number of ids among which it occurs here."""
        pairs = np.sort(self._concepts[rows] << 32 | words)
        return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] & 0xFFFFFFFF, minlength=len(self._vocabulary))

    def _synonyms(self, number: int) -> dict[int, float]:
        own, word = slice(*self._starts[number : number + 2]), self._vocabulary[number]
        frames, firsts = np.unique(self._own_frames[own], return_index=True)
        starts = self._frames.searchsorted(frames)
        sizes = self._frames.searchsorted(frames, "right") - starts
        places = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        shared = self._ids_with(self._fillers[places], np.repeat(self._rows[own][firsts], sizes))
        shared[number], others = 0, np.flatnonzero(shared > 0)
        found = {}
        for other in others[np.argsort(-shared[others], kind="stable")[:_MOST_SYNONYMS]].tolist():
            share = shared[other] / (min(self._counts[number], self._counts[other]) + 2)
            if len(spelling := self._vocabulary[other]) > 2 and not _marks([spelling]):
                found[other] = _ALIKE if spelling[:4] == word[:4] else min(_ALIKE, math.sqrt(share))
        return found

    def _find_like_words(self, word: str) -> list[tuple[int, float]]:
        """The list's words that this one may stand for, the likeliest last."""
        found, spelt, number = {}, {}, self._numbers.get(word)
        if len(word) >= _SHORTEST_MISSPELT and not _marks([word]):
            nearest, metrics = self._fuzzy.process.extract, self._fuzzy.distance
            near, prefix = self._by_start.get(word[:4], ()), metrics.Prefix.normalized_similarity
            for other, share, _ in nearest(word, near, scorer=prefix, score_cutoff=_LEAST_PREFIX):
                found[self._numbers[other]] = _LEAST_SHARE + share / 2
            # One slip only: two would turn "hypo" into "hyper".
            for key in product(range(len(word) - 1, len(word) + 2), _edges(word)):
                for other, *_ in nearest(
                    word, self._by_edge.get(key, ()), scorer=metrics.OSA.distance, score_cutoff=1
                ):
                    spelt[self._numbers[other]] = (1 - 0.5 / len(word)) * (1 if number is None else _IF_LISTED)
        if number is not None:
            spelt[number] = 1.0
        found |= spelt
        for own, likeness in spelt.items() if len(word) > 2 and not _marks([word]) else ():
            for other, share in self._synonyms(own).items():
                found[other] = max(found.get(other, 0), likeness * share)
        return sorted((pair for pair in found.items() if pair[1] > _LEAST_SHARE), key=lambda pair: pair[1])

    def _find_candidates(self, mention: str, types: tuple[bool, ...]) -> list[Candidate]:
        """The best first, each id once, among the names of the `types` that are true."""
        key = hash("".join(words := words_of(mention)))
        rows = self._by_key[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]
        if (rows := rows[np.take(types, self._types[rows])]).size:
            scores = np.array([1 if self._written[row].lower() == mention.lower() else _SAME_WORDS for row in rows])
        else:
            rows, scores = self._overlaps(words, types)
        found: dict[int, Candidate] = {}
        for at in np.argsort(-scores, kind="stable")[:_MOST_CANDIDATES]:
            concept = int(self._concepts[rows[at]])
            found.setdefault(concept, Candidate(concept, self._written[rows[at]], float(scores[at])))
        return list(found.values())

    def _rows_with(self, number: int) -> np.ndarray:
        return self._rows[self._starts[number] : self._starts[number + 1]]

    def _overlaps(self, words: list[str], types: tuple[bool, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The names that share enough words, each with a mean of how much of it and of the mention they share."""
        marks = hash(_marks(words := list(dict.fromkeys(words))))
        numbers = list(map(self._numbers.get, words))
        weights = [math.log1p(len(self.ids)) if number is None else self._weights[number] for number in numbers]
        shares, like = np.array(weights) / sum(weights), list(map(self._like_words, words))
        # The commonest words stand in many names, and cannot make a good match alone.
        by_share = shares.argsort()
        telling = [other for at in by_share[shares[by_share].cumsum() > _LEAST_SHARE] for other, _ in like[at]]
        if not telling:
            return np.zeros(0, int), np.zeros(0)
        rows = np.sort(np.concatenate(list(map(self._rows_with, telling))))
        rows = rows[(self._marks[rows] == marks) & np.take(types, self._types[rows]) & (np.diff(rows, prepend=-1) > 0)]
        of_mention, of_name = np.zeros((2, len(rows)))
        concepts = np.unique(self._concepts[rows], return_inverse=True)[1]
        for share, others in zip(shares, like, strict=True):
            best, weight, of_concept = np.zeros((3, len(rows)))
            for other, likeness in others:
                has = (listed := self._rows_with(other)).take(listed.searchsorted(rows), mode="clip") == rows
                best[has], weight[has] = likeness, self._weights[other]
            np.maximum.at(of_concept, concepts, best)
            of_mention += of_concept[concepts] * share  # Any name of the id can account for a word of the mention.
            of_name += best * weight
        covered = np.minimum(of_name / self._totals[rows], 1)
        return rows, _OTHER_ORDER * covered**_NAME_SHARE * of_mention ** (1 - _NAME_SHARE)

"""Which rows are copies or near-copies of each other, such as "Re: …" and "… Thanks". The time is linear."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np
import regex

from ..tasks import Task
from ..tasks.encoding import joined

_SEPARATORS = regex.compile(r"[\s\p{P}]+")
_MOST_ADDED_WORDS, _LEAST_KEPT = 2, 0.7
_RUN = 5
# A word in more of the texts may be from a template or a signature, and makes two neither alike nor different.
_COMMON_SHARE, _LEAST_COMMON = 0.2, 6
_SHARED_OF_THE_REST, _SHARED_OF_THE_SHORTER = 0.75, 0.6
_HASHES, _SORTED_BY, _LEAST_EQUAL_HASHES = 24, 4, 8
_MULTIPLIERS = np.random.RandomState(0).randint(2**32, size=_HASHES, dtype=np.uint32) | 1


def plain(text: Any) -> str:
    """Without case, punctuation or odd spaces."""
    whole = unicodedata.normalize("NFKC", joined(text)).casefold()
    return _SEPARATORS.sub(" ", whole).strip() or whole.strip()


def trimmed(text: str, most: int) -> set[str]:
    """A plain text, and what is left of it without up to `most` words at each end, if that is most of it."""
    words = text.split()
    parts = (" ".join(words[start : max(0, len(words) - cut)]) for start, cut in product(range(most + 1), repeat=2))
    return {part for part in parts if len(part) >= _LEAST_KEPT * len(text)}


def find_copies(columns: Sequence[Sequence[Any]], answers: Sequence[Any], task: Task) -> list[int]:
    """For each row, the number of the first that it is a copy of, or its own. Of pairs, both texts have to be alike.

    Similar texts with different labels are no copies: they show what tells the labels apart.
    """
    kinds = _firsts(frozenset(task.classes_in(answer)) for answer in answers)
    return _firsts(zip(*(_alike(list(map(plain, texts)), kinds) for texts in columns), strict=True))


def linked(rows: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """For each row, the first that a chain of these pairs leads to."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(range(rows))
    for pair in pairs:
        sets.merge(*pair)
    return _firsts(sets[row] for row in range(rows))


def _firsts(keys: Iterable[Hashable]) -> list[int]:
    first: dict[Hashable, int] = {}
    return [first.setdefault(key, row) for row, key in enumerate(keys)]


def _alike(texts: list[str], kinds: list[int]) -> list[int]:
    equal = _firsts(texts)
    first = {texts[row]: row for row in equal}
    rows = list(first.values())
    pairs = [(row, first.get(part, row)) for text, row in first.items() for part in trimmed(text, _MOST_ADDED_WORDS)]
    pairs += [(rows[a], rows[b]) for a, b in _near(list(first), [kinds[row] for row in rows])] if rows else []
    return linked(len(texts), [*enumerate(equal), *((a, b) for a, b in pairs if a != b and kinds[a] == kinds[b])])


def _near(texts: list[str], kinds: list[int]) -> Iterator[tuple[int, int]]:
    """Pairs that share most runs of characters. Sorting by min-hashes (Broder 1997) makes such texts neighbours."""
    counts = Counter(word for text in texts for word in set(text.split()))
    most = max(_LEAST_COMMON, _COMMON_SHARE * len(texts))
    rest = [_runs(" ".join(word for word in text.split() if counts[word] <= most)) for text in texts]
    hashes = np.array([np.outer(each, _MULTIPLIERS).min(0, initial=2**32 - 1) for each in rest])
    candidates: set[tuple[int, int]] = set()
    for turn in range(_HASHES):
        order = np.lexsort([*np.roll(hashes, turn, 1).T[:_SORTED_BY], kinds])
        is_close = (hashes[order[:-1]] == hashes[order[1:]]).sum(1) >= _LEAST_EQUAL_HASHES
        candidates.update(zip(order[:-1][is_close].tolist(), order[1:][is_close].tolist(), strict=True))
    for a, b in candidates:
        is_alike = _shared(rest[a], rest[b], fmean) >= _SHARED_OF_THE_REST
        if is_alike and _shared(_runs(texts[a]), _runs(texts[b]), min) >= _SHARED_OF_THE_SHORTER:
            yield a, b


def _runs(text: str) -> np.ndarray:
    """A hash of each distinct run of characters."""
    codes = np.frombuffer(f" {text} ".ljust(_RUN).encode("utf-32-le", "surrogatepass"), np.uint32)
    sums = np.convolve(codes, _MULTIPLIERS[:_RUN], "valid")
    return np.unique(sums ^ (sums >> 15)) if text else sums[:0]


def _shared(a: np.ndarray, b: np.ndarray, size: Callable[[list[int]], float]) -> float:
    return len(np.intersect1d(a, b, assume_unique=True)) / max(1, size([len(a), len(b)]))

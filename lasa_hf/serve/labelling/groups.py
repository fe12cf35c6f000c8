"""Groups of similar texts, each named by the words and dictionary phrases that tell it from the others."""

import math
import warnings
from collections import Counter
from functools import lru_cache
from itertools import chain

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...core.words_lasa import lookup_key, split_tokens
from ...phrases.dictionary import english_dictionary

_MOST_GROUPS, _PHRASES_A_NAME = 30, 3
_MOST_WORDS, _READ_CHARACTERS = 3, 500


def find_groups(texts: list[str], vectors: np.ndarray) -> list[tuple[list[str], list[int]]]:
    """Each group's phrases and rows. The largest group comes first, and in it the most typical row."""
    if not texts:
        return []
    count = min(math.ceil(math.sqrt(len(texts) / 2)), _MOST_GROUPS)
    with warnings.catch_warnings(action="ignore"):  # Texts that differ can have one vector.
        distances = KMeans(count, n_init=2, random_state=0).fit_transform(vectors)
    nearest, order = distances.argmin(1), distances.min(1).argsort()
    groups = sorted(filter(None, (order[nearest[order] == group].tolist() for group in range(count))), key=len)
    phrases = [_phrases(text[:_READ_CHARACTERS]) for text in texts]
    overall = Counter(chain(*phrases))
    return [(_name(Counter(chain(*(phrases[row] for row in rows))), overall), rows) for rows in reversed(groups)]


@lru_cache(maxsize=10_000)
def _phrases(text: str) -> tuple[str, ...]:
    words = list(map(lookup_key, split_tokens(text)))
    runs = (words[at : at + size] for size in range(1, _MOST_WORDS + 1) for at in range(len(words) - size + 1))
    telling = (run for run in runs if all(map(str.strip, run)) and ENGLISH_STOP_WORDS.isdisjoint((run[0], run[-1])))
    return tuple({" ".join(run): None for run in telling if len(run) == 1 or " ".join(run) in english_dictionary()})


def _name(own: Counter[str], overall: Counter[str]) -> list[str]:
    """A phrase counts by its rows in the group, their share of all its rows, and its length."""
    name: list[str] = []
    for phrase in sorted(own, key=lambda each: -(own[each] ** 2) / (overall[each] + 1) * len(each.split())):
        is_new = own[phrase] > 1 and set(phrase.split()).isdisjoint(" ".join(name).split())
        if not name or (is_new and len(name) < _PHRASES_A_NAME):
            name.append(phrase)
    return name

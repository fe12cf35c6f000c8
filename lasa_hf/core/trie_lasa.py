"""Longest-match search among phrases."""

from bisect import bisect_left
from typing import Any

from .words_lasa import LINE_END

Node = dict[str | None, Any]

_PHRASE_END = None
_LEAF: Node = {_PHRASE_END: None}
_MAX_FIRST_WORDS = 200_000
_MAX_KEPT_WORD_LENGTH = 64


class PhraseTrie(dict[str, Node]):
    """Phrases as nested dicts of words. A first word's branch is built when it is first met, so loading is quick."""

    def __init__(self, sorted_phrases: list[str]):
        self._phrases = sorted_phrases

    def __missing__(self, first_word: str) -> Node:
        branch: Node = {}
        # "!" is the character after the space.
        start, stop = (bisect_left(self._phrases, first_word + mark) for mark in " !")
        # Backwards, a phrase comes after all that continue it, so the shared leaf never has to grow.
        for phrase in reversed(self._phrases[start:stop]):
            _, *middle, last = phrase.split(" ")
            node = branch
            for word in middle:
                node = node.setdefault(word, {})
            node.setdefault(last, _LEAF)[_PHRASE_END] = None
        if branch or (len(self) < _MAX_FIRST_WORDS and len(first_word) <= _MAX_KEPT_WORD_LENGTH):
            self[first_word] = branch
        return branch

    def span_ends(self, keys: list[str], key_ends: list[int]) -> list[int]:
        """Where each span ends, taking the longest phrase from left to right. Line ends are no spans."""
        keys = [*keys, LINE_END]  # In no phrase, so it stops the search.
        ends = []
        last, total = 0, len(key_ends)
        while last < total:
            if (word := keys[last]) != LINE_END:
                reach = last + 1
                node = self[word]
                while (word := keys[reach]) in node:
                    node = node[word]
                    if _PHRASE_END in node:
                        last = reach
                    reach += 1
                ends.append(key_ends[last])
            last += 1
        return ends

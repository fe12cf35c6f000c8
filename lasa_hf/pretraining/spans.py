"""Choosing the spans of a row to mask."""

import random
from itertools import accumulate

import numpy as np

# A row with no room left for a span of the drawn length gives that length up after this many starts.
_PLACING_ATTEMPTS = 20


class SpanChoice:
    """The spans chosen so far, as `(start, stop)` in pieces.

    No two touch, so each keeps the length that it was drawn with and has an unmasked piece on either side.

    Args:
        maskable: Whether each piece may be masked.
        share: How many of those to mask, on average.
    """

    def __init__(self, maskable: np.ndarray, share: float, generator: random.Random):
        self.spans: list[tuple[int, int]] = []
        self._generator = generator
        self._blocked = bytearray((~maskable).tobytes())
        # Rounded at random, which gives short rows their share too.
        self._budget = int(share * maskable.sum() + generator.random())

    def _is_free(self, start: int, stop: int) -> bool:
        return self._blocked.find(1, start, stop) < 0

    def _offer(self, start: int, stop: int) -> None:
        """Take a span. One that overruns the budget is taken with the chance that keeps the mean exact."""
        if self._generator.random() * (stop - start) < self._budget:
            self.spans.append((start, stop))
            for position in range(max(0, start - 1), min(stop + 1, len(self._blocked))):
                self._blocked[position] = 1
        self._budget -= stop - start

    def add_geometric(self, word_starts: np.ndarray, stop_probability: float, max_words: int) -> None:
        """Spend the budget on runs of whole words. The last run is shortened to fit."""
        bounds = _bounds(word_starts)
        words = len(bounds) - 1
        weights = list(accumulate((1 - stop_probability) ** extra for extra in range(min(max_words, words))))
        for _ in range(words):
            if self._budget <= 0:
                return
            (length,) = self._generator.choices(range(1, len(weights) + 1), cum_weights=weights)
            for _ in range(_PLACING_ATTEMPTS):
                first = self._generator.randrange(words - length + 1)
                if self._is_free(bounds[first], bounds[first + length]):
                    while length > 1 and bounds[first + length] - bounds[first] > self._budget:
                        length -= 1
                    self._offer(bounds[first], bounds[first + length])
                    break

    def add_phrases(self, span_starts: np.ndarray, word_starts: np.ndarray) -> None:
        """Spend the budget on whole phrases, and on single words once those run out."""
        bounds = _bounds(span_starts)
        is_phrase = np.add.reduceat(word_starts, bounds[:-1], dtype=np.int64) > 1
        for kind in (is_phrase, ~is_phrase):
            left = kind.nonzero()[0].tolist()
            while left and self._budget > 0:
                span = left.pop(self._generator.randrange(len(left)))
                if self._is_free(bounds[span], bounds[span + 1]):
                    self._offer(bounds[span], bounds[span + 1])


def _bounds(starts: np.ndarray) -> list[int]:
    return [*starts.nonzero()[0].tolist(), len(starts)]

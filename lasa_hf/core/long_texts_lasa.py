"""Classifying a text that is too long for the model: its windows, and one set of logits from theirs.

Saved models rely on these cuts.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import regex

from .errors_lasa import LaSAError

# Among a tokenizer's saved settings: the characters in a window. Without it, a long text is cut off.
WINDOW_LENGTH = "window_length"

# Less than this is an abbreviation or a heading, and goes with what follows.
_SHORTEST = 16
_LONGEST_SENTENCE = 300
_SHORTEST_PART = 100
# A window counts if its likeliest label leads the others by this share of the surest window's lead.
_LEAST_LEAD = 0.6

# Unlike for entities, a wrong cut costs little and a missed one dilutes a topic.
_SENTENCE_END = regex.compile(r"""[.!?…][)\]"'”’»]{0,3}\s++|[。！？।؟][」』”]?\s*+|\n\s*+""")
_LAST_SPACE = regex.compile(r"\s", regex.REVERSE)


def window_length(tokenizer: Any) -> int | None:
    length = tokenizer.init_kwargs.get(WINDOW_LENGTH)
    if length is not None and (type(length) is not int or length < 1):
        raise LaSAError(
            f'"{WINDOW_LENGTH}" in tokenizer_config.json has to be a number of characters, not {length!r}.'
        )
    return length


def text_windows(text: str, length: int) -> Iterator[str]:
    """Whole sentences, as many as fit `length` characters. One that runs on is read in overlapping parts."""
    start = stop = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        if end - start > length and stop - start >= _SHORTEST and len(text) - stop >= _SHORTEST:
            yield from _parts(text[start:stop], length)
            start = stop
        stop = end
    yield from _parts(text[start:], length)


def _parts(sentence: str, length: int) -> Iterator[str]:
    sentence, start, size = sentence.strip(), 0, max(length, _SHORTEST_PART)
    while len(sentence) > max(_LONGEST_SENTENCE, size) and len(sentence) - start > size:
        if part := sentence[start : _at_space(sentence, start + size, size // 4)].strip():
            yield part
        start = _at_space(sentence, start + size // 2, size // 4)
    if rest := sentence[start:].strip():
        yield rest


def halves(window: str) -> list[str]:
    """For a window that has too many pieces all the same."""
    middle = _at_space(window, len(window) // 2, len(window) // 4)
    return [window[:middle], window[middle:]]


def _at_space(text: str, place: int, reach: int) -> int:
    space = _LAST_SPACE.search(text, place - reach, place)
    return space.end() if space else place


def merge_windows(logits: np.ndarray, problem_type: str | None) -> np.ndarray:
    """A text's logits from a row for each of its windows."""
    if problem_type == "multi_label_classification":
        return logits.max(0)
    leads = logits.max(1) - logits.mean(1)
    if not leads.max() > 0:  # As for a regression, which has one output.
        return logits.mean(0)
    # A plain mean would drown one telling sentence, and a maximum would let one outvote twenty.
    weights = np.maximum(leads / leads.max() - _LEAST_LEAD, 0)
    return weights @ logits / weights.sum()

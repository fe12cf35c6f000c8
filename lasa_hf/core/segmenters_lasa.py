"""Cutting text into spans. A new way is a `Segmenter` with an entry in `SEGMENTERS`."""

import hashlib
import importlib
import operator
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from .dictionary_lasa import PhraseDictionary
from .errors_lasa import LaSAError, MissingExtraError, install_command
from .ngram_index_lasa import hash_words, leftmost_longest, spread
from .words_lasa import LINE_END, TOKEN_READER, lookup_key, skip_blank, split_tokens

_DATA = "averaged_perceptron_tagger_eng maxent_ne_chunker_tab words"


@cache
def load_chunker() -> tuple[Any, Any]:
    """The part-of-speech tagger and the chunker."""
    # By name, because Transformers demands every package that a checkpoint's code imports.
    try:
        nltk = importlib.import_module("nltk")
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"The NLTK segmenter needs nltk. Run: {install_command('nltk', 'nltk')}") from error
    try:
        tagger, chunker = nltk.tag.PerceptronTagger(), nltk.chunk.ne_chunker()
        chunker.parse([("It", "PRP")])  # It reads its word list on first use.
    except LookupError as error:
        raise MissingExtraError(
            f"The NLTK segmenter needs its models. Run: python -m nltk.downloader {_DATA}"
        ) from error
    return tagger, chunker


def chunk_lengths(words: list[str]) -> list[int]:
    """How many words each chunk of a sentence has."""
    tagger, chunker = load_chunker()
    return [1 if isinstance(node, tuple) else len(node) for node in chunker.parse(tagger.tag(words))]


# No word or phrase crosses either of these, so reading can begin after one.
_BARRIERS = ("\n", ", ")
# So many texts are worth building the dictionary's index for.
_MANY_TEXTS = 128


def span_ends(text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
    """The end offsets of the whole text's dictionary spans, at least of those that meet `text[start:stop]`.

    Only as much is read as decides them, so a long text that gets truncated costs little.
    """
    origin = max(0, *(text.rfind(barrier, 0, start) for barrier in _BARRIERS)) if start else 0
    if origin and skip_blank(text, origin) == len(text):
        origin = 0  # Trailing blanks join the span before them.
    if stop is not None:
        stop = skip_blank(text, stop)  # Other blanks join the span after them.
    tokens = split_tokens(text, origin, stop, lookahead=dictionary.max_words)
    token_ends = list(accumulate(map(len, tokens), initial=origin))[1:]
    return dictionary._trie.span_ends(list(map(lookup_key, tokens)), token_ends)


def _span_ends_in_bulk(texts: Sequence[str], dictionary: PhraseDictionary, spacing: int) -> np.ndarray:
    separator = f" {LINE_END} "
    tokens = TOKEN_READER.words(separator.join(texts))
    lengths = np.zeros(len(tokens.ends), np.int64)
    for length, firsts in dictionary._index.find_by_length(tokens.hashes):
        lengths[firsts] = length
    firsts = leftmost_longest(lengths)
    # Its running sum is 1 at each word of a phrase but the last.
    goes_on = np.zeros_like(lengths)
    goes_on[firsts] = 1
    goes_on[firsts + lengths[firsts] - 1] -= 1
    ends = tokens.ends[(goes_on.cumsum() == 0) & (tokens.hashes != next(hash_words([LINE_END])))]
    return spread(ends, texts, separator, spacing)


def end_to_end(ends: Sequence[list[int]], spacing: int) -> np.ndarray:
    """The texts' offsets in one array, with each text `spacing` after the one before."""
    shifts = np.arange(0, len(ends) * spacing, spacing).repeat(list(map(len, ends)))
    return np.fromiter(chain.from_iterable(ends), np.int64) + shifts


def slices(text: str, ends: list[int]) -> list[str]:
    return [text[skip_blank(text, start) : end] for start, end in pairwise([0, *ends])]


def span_texts(text: str, dictionary: PhraseDictionary) -> list[str]:
    return slices(text, span_ends(text, dictionary))


def _word_ends(text: str) -> list[int]:
    """Where each word and each symbol ends."""
    tokens = split_tokens(text)
    ends = accumulate(map(len, tokens))
    return [end for token, end in zip(tokens, ends, strict=True) if lookup_key(token) != LINE_END]


def supplied_ends(text: str, spans: Iterable[tuple[int, int]]) -> list[int]:
    """The ends of a user's spans, which are offsets. A word outside them all is a span alone."""
    try:
        ordered = sorted((operator.index(start), operator.index(stop)) for start, stop in spans)
    except (TypeError, ValueError):
        raise LaSAError(
            "A text's `spans` are a list of (start, end) offsets, and a batch has one list a text."
        ) from None
    words, ends, covered = _word_ends(text), [], 0
    for start, stop in [*ordered, (len(text), None)]:
        if stop is not None and not covered <= start < stop <= len(text):
            raise LaSAError(f"The span ({start}, {stop}) is empty, overlaps another, or lies outside its text.")
        ends += words[bisect_right(words, covered) : bisect_right(words, start)]
        # What is left of a word that the span begins inside.
        ends.append(covered + len(text[covered:start].rstrip()))
        if stop is not None:
            ends.append(start + len(text[start:stop].rstrip()))
            covered = stop
    return [end for before, end in pairwise([0, *ends]) if skip_blank(text, before) < end]


class Segmenter:
    """Left to right, the longest dictionary phrase that starts at each word."""

    by_piece = False
    """Whether each piece is a span, whatever the text."""

    def check(self) -> None:
        """Raise an error if something that this needs is missing."""

    def span_ends(self, text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
        """The end offsets of the text's spans. Only those that meet `text[start:stop]` have to be right."""
        return span_ends(text, dictionary, start, stop)

    def all_span_ends(self, texts: Sequence[str], dictionary: PhraseDictionary, spacing: int) -> np.ndarray:
        """The `span_ends` of whole texts, `end_to_end`."""
        if len(texts) >= _MANY_TEXTS and type(self).span_ends is Segmenter.span_ends:
            return _span_ends_in_bulk(texts, dictionary, spacing)
        return end_to_end([self.span_ends(text, dictionary) for text in texts], spacing)


class RandomSegmenter(Segmenter):
    """The dictionary's span lengths in an order that the text decides, so that it is the same on every call."""

    def span_ends(self, text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
        words = _word_ends(text)
        counts = [bisect_right(words, end) for end in span_ends(text, dictionary)]
        lengths = [after - before for before, after in pairwise([0, *counts])]
        # A hash, because saved models rely on this order and `random.shuffle` may change between Pythons.
        noise = hashlib.shake_128(text.encode(errors="replace")).digest(8 * len(lengths))
        order = sorted(range(len(lengths)), key=lambda span: noise[8 * span : 8 * span + 8])
        return [words[count - 1] for count in accumulate(lengths[span] for span in order)]


class NltkSegmenter(Segmenter):
    """The chunks of NLTK's pre-trained chunker, which finds English names."""

    def check(self) -> None:
        load_chunker()

    def span_ends(self, text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
        ends = _word_ends(text)
        words = slices(text, ends)
        breaks = [number for number, word in enumerate(words, 1) if word in (".", "!", "?") or number == len(words)]
        lengths: list[int] = []
        for first, last in pairwise([0, *breaks]):
            # The chunker is slow, so it skips the sentences that truncation dropped.
            is_kept = ends[last - 1] >= start and (stop is None or first == 0 or ends[first - 1] <= stop)
            lengths += chunk_lengths(words[first:last]) if is_kept else [last - first]
        return [ends[count - 1] for count in accumulate(lengths)]


class NoSegmenter(Segmenter):
    """Each piece is a span."""

    by_piece = True

    def span_ends(self, text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
        return []


class SuppliedSegmenter(Segmenter):
    """Each call to the tokenizer brings its own spans."""

    def span_ends(self, text: str, dictionary: PhraseDictionary, start: int = 0, stop: int | None = None) -> list[int]:
        raise LaSAError(
            'This tokenizer has segmenter="supplied", so each call has to pass `spans=`, and `pair_spans=` for pairs.'
        )


SEGMENTERS = {
    "dictionary": Segmenter(),
    "random": RandomSegmenter(),
    "nltk": NltkSegmenter(),
    "none": NoSegmenter(),
    "supplied": SuppliedSegmenter(),
}

"""Finding where in a long text its label shows, by the encoder as it starts."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from ..core.whole_text_lasa import placed_fitting_windows
from ..predict.backends.torch import TorchBackend, mean_vectors
from ..tasks.encoding import Inputs, encode_texts

SENTENCE_LENGTH = 100

_NEAR_THE_BEST, _TELLING = 0.75, 0.5
# These bound the work for each window, so that the time is linear in the data.
_REFERENCES, _LEAST_REFERENCES_A_LABEL, _MOST_REFERENCE_WINDOWS = 200, 8, 128
_JUDGED_TEXTS = 100
_WINDOWS_AT_ONCE = 256


def spread(items: Any, most: int) -> list[Any]:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


class Extent(Enum):
    """How much of a long text its label is about, and so what to train on."""

    SENTENCE = "the most telling sentences"
    PASSAGE = "the most telling windows"
    WHOLE = "windows"


class _Windows(NamedTuple):
    starts: list[int]
    texts: list[str]
    pieces: list[int]
    vectors: np.ndarray


class Likeness:
    """Compares windows with the references: a sample of each label's texts, and the labels' names.

    Args:
        length: The characters in a window that fits the model.
    """

    def __init__(
        self,
        predictor: TorchBackend,
        texts: Sequence[str],
        labels: Sequence[list[str]],
        long: Sequence[int],
        length: int,
    ):
        self._length = length
        self._predictor, self._texts, self._labels, self._long = predictor, texts, labels, set(long)
        by_label = defaultdict(list)
        for row in random.Random(0).sample(range(len(texts)), len(texts)):
            for label in labels[row]:
                by_label[label].append(row)
        most = max(_LEAST_REFERENCES_A_LABEL, _REFERENCES // len(by_label))
        self._names, self._rows = list(by_label), sorted({row for rows in by_label.values() for row in rows[:most]})
        self._judged = random.Random(0).sample(long, min(len(long), _JUDGED_TEXTS))
        self._kept = {row: self._read(row) for row in {*self._rows, *self._judged}}

        spelled, _ = encode_texts(predictor.tokenizer, [[name.replace("_", " ") for name in self._names]])
        references = [np.stack(spread(self._kept[row].vectors, _MOST_REFERENCE_WINDOWS)) for row in self._rows]
        references += list(mean_vectors(predictor, spelled)[:, None])
        self._windows, self._starts = np.concatenate(references), np.cumsum([0, *map(len, references[:-1])])
        means = np.stack([windows.mean(0) for windows in references])
        self._centre = means[: len(self._rows)].mean(0)
        self._means = means - self._centre
        named = [*(labels[row] for row in self._rows), *([name] for name in self._names)]
        self._members = np.array([[name in each for name in self._names] for each in named], dtype=np.float32)

    def extent(self) -> Extent:
        """By what tells the long texts' labels most often: their best sentence, their best window, or all of each."""
        hits = []
        for row in self._judged:
            sentences, is_own = self._kept[row], np.isin(self._names, self._labels[row])
            windows = self._passage_scores(row, sentences)[1]
            by_part = self._window_scores(row, sentences.vectors).max(0)
            by_whole = self._mean_scores(row, sentences.vectors.mean(0) - self._centre)
            best = (is_own[scores.argmax()] for scores in (by_part, windows.max(0), by_whole))
            hits.append([*best, is_own[windows.argmax(1)].mean(), is_own.mean()])
        sentence, passage, whole, any_window, chance = np.mean(hits, 0)
        # All of a text can do as well as its best window, and yet most of its windows be noise.
        if passage > sentence and any_window - chance < _TELLING * (passage - chance):
            return Extent.PASSAGE
        return Extent.SENTENCE if sentence >= whole else Extent.WHOLE

    def passages(self, row: int) -> list[str]:
        """The windows that say nearly as much for one of a text's labels as the best does."""
        windows, scores = self._passage_scores(row, self._kept.get(row) or self._read(row))
        return list(compress(windows, self._shares(row, scores) >= _TELLING))

    def excerpt(self, row: int) -> str:
        """The best sentence for each of a text's labels, and those nearly as good while they fit, in their order."""
        windows = self._kept.get(row) or self._read(row)
        shares = self._shares(row, self._window_scores(row, windows.vectors))
        chosen, room = [], self._predictor.tokenizer.model_max_length
        for at in np.argsort(-shares, kind="stable"):
            if shares[at] < _NEAR_THE_BEST or (room := room - windows.pieces[at]) < 0:
                break
            chosen.append(at)
        return " ".join(windows.texts[at] for at in sorted(chosen))

    def _shares(self, row: int, scores: np.ndarray) -> np.ndarray:
        """Each window's score for one of the text's own labels, as a share of the best."""
        scores = scores[:, list(map(self._names.index, self._labels[row]))]
        best = scores.max(0)
        return (1 + (scores - best) / np.maximum(np.abs(best), 1e-9)).max(1)

    def _read(self, row: int) -> _Windows:
        tokenizer, text = self._predictor.tokenizer, self._texts[row]
        encoded: Iterator[tuple[int, str, Inputs]] = (
            placed_fitting_windows(tokenizer, text, SENTENCE_LENGTH)
            if row in self._long
            else zip([0], [text], encode_texts(tokenizer, [[text]])[0], strict=True)
        )
        found, vectors = [], []
        while batch := list(islice(encoded, _WINDOWS_AT_ONCE)):
            found += [(start, window, len(inputs["input_ids"])) for start, window, inputs in batch]
            vectors.append(mean_vectors(self._predictor, [inputs for *_, inputs in batch]))
        starts, texts, pieces = map(list, zip(*found, strict=True))
        return _Windows(starts, texts, pieces, np.concatenate(vectors))

    def _passage_scores(self, row: int, sentences: _Windows) -> tuple[list[str], np.ndarray]:
        """The windows that fit the model, and a score for each and each label, by the sentences that begin in it."""
        windows, vectors = [], []
        for start, window, _ in placed_fitting_windows(self._predictor.tokenizer, self._texts[row], self._length):
            first, stop = (bisect_left(sentences.starts, place) for place in (start, start + len(window)))
            within = slice(min(first, max(stop, 1) - 1), max(stop, 1))
            weights = np.array(sentences.pieces[within])
            windows.append(window)
            # A text's short last window would be the most extreme by chance alone.
            vectors.append(weights @ (sentences.vectors[within] - self._centre) * len(window) / weights.sum())
        return windows, self._mean_scores(row, np.stack(vectors))

    def _mean_scores(self, row: int, vectors: np.ndarray) -> np.ndarray:
        """For centred vectors and each label, by the references' means, in which what they do not share cancels."""
        return self._contrast(row, vectors @ self._means.T)

    def _window_scores(self, row: int, vectors: np.ndarray) -> np.ndarray:
        """For each window and label. A reference is as like a window as the likest of its own is."""
        blocks = (block @ self._windows.T for block in np.array_split(vectors, 1 + len(vectors) // _WINDOWS_AT_ONCE))
        return np.concatenate([self._contrast(row, np.maximum.reduceat(each, self._starts, 1)) for each in blocks])

    def _contrast(self, row: int, likeness: np.ndarray) -> np.ndarray:
        """For each label, the mean likeness to its references less that to the others, leaving out the text itself."""
        counts = np.array([other != row for other in self._rows] + [True] * len(self._names))[:, None]
        own, others = self._members * counts, (1 - self._members) * counts
        return likeness @ (own / own.sum(0) - others / np.maximum(1, others.sum(0)))

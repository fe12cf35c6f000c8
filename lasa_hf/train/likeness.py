"""Finding where in a long text its label shows, by the encoder as it starts."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..core.whole_text_lasa import fitting_windows
from ..predict.backends.torch import TorchBackend, mean_vectors
from ..tasks.encoding import Inputs, encode_texts

SENTENCE_LENGTH = 100

_NEAR_THE_BEST = 0.75
# These bound the work for each window, so that the time is linear in the data.
_REFERENCES, _LEAST_REFERENCES_A_LABEL, _MOST_REFERENCE_WINDOWS = 200, 8, 128
_JUDGED_TEXTS = 100
_WINDOWS_AT_ONCE = 256


def spread(items: Any, most: int) -> list[Any]:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


class _Windows(NamedTuple):
    texts: list[str]
    pieces: list[int]
    vectors: np.ndarray


class Likeness:
    """Compares windows with the references: a sample of each label's texts, and the labels' names."""

    def __init__(
        self, predictor: TorchBackend, texts: Sequence[str], labels: Sequence[list[str]], long: Sequence[int]
    ):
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
        self._means = np.stack([windows.mean(0) for windows in references])
        named = [*(labels[row] for row in self._rows), *([name] for name in self._names)]
        self._members = np.array([[name in each for name in self._names] for each in named], dtype=np.float32)

    def labels_are_about_parts(self) -> bool:
        """Whether a long text's best window tells its label as often as the mean of its windows does."""
        centre = self._means[: len(self._rows)].mean(0)
        lead = 0
        for row in self._judged:
            vectors = self._kept[row].vectors
            by_part = self._window_scores(row, vectors).max(0)
            by_whole = self._contrast(row, (self._means - centre) @ (vectors.mean(0) - centre))
            part, whole = (self._names[scores.argmax()] in self._labels[row] for scores in (by_part, by_whole))
            lead += part - whole
        return lead >= 0

    def excerpt(self, row: int) -> str:
        """The best window for each of a text's labels, and those nearly as good while they fit, in their order."""
        windows = self._kept.get(row) or self._read(row)
        scores = self._window_scores(row, windows.vectors)[:, list(map(self._names.index, self._labels[row]))]
        best = scores.max(0)
        shares = (1 + (scores - best) / np.maximum(np.abs(best), 1e-9)).max(1)
        chosen, room = [], self._predictor.tokenizer.model_max_length
        for at in np.argsort(-shares, kind="stable"):
            if shares[at] < _NEAR_THE_BEST or (room := room - windows.pieces[at]) < 0:
                break
            chosen.append(at)
        return " ".join(windows.texts[at] for at in sorted(chosen))

    def _read(self, row: int) -> _Windows:
        tokenizer, text = self._predictor.tokenizer, self._texts[row]
        encoded: Iterator[tuple[str, Inputs]] = (
            fitting_windows(tokenizer, text, SENTENCE_LENGTH)
            if row in self._long
            else zip([text], encode_texts(tokenizer, [[text]])[0], strict=True)
        )
        texts, pieces, vectors = [], [], []
        while batch := list(islice(encoded, _WINDOWS_AT_ONCE)):
            texts += [window for window, _ in batch]
            pieces += [len(inputs["input_ids"]) for _, inputs in batch]
            vectors.append(mean_vectors(self._predictor, [inputs for _, inputs in batch]))
        return _Windows(texts, pieces, np.concatenate(vectors))

    def _window_scores(self, row: int, vectors: np.ndarray) -> np.ndarray:
        """For each window and label. A reference is as like a window as the likest of its own is."""
        blocks = (block @ self._windows.T for block in np.array_split(vectors, 1 + len(vectors) // _WINDOWS_AT_ONCE))
        return np.concatenate([self._contrast(row, np.maximum.reduceat(each, self._starts, 1)) for each in blocks])

    def _contrast(self, row: int, likeness: np.ndarray) -> np.ndarray:
        """For each label, the mean likeness to its references less that to the others, leaving out the text itself."""
        counts = np.array([other != row for other in self._rows] + [True] * len(self._names))[:, None]
        own, others = self._members * counts, (1 - self._members) * counts
        return likeness @ (own / own.sum(0) - others / np.maximum(1, others.sum(0)))

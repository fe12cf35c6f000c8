"""Finding the phrases that decide a whole file's predictions."""

import heapq
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...common.progress import progress_bar
from ...core.errors_lasa import LaSAError
from ...core.words_lasa import normalize
from ...data.sources import Data
from ...predict.backends.base import DEFAULT_BATCH_SIZE
from ...predict.devices import Device
from ...predict.inputs import open_inputs
from ...predict.loaded import Trained, load_backend
from .attribution import attribute
from .masking import MaskedText, WindowedText, explainable_task, masked_text
from .results import PhraseRanking, RankedPhrase
from .texts import label_number


def rank_phrases(
    model: Trained,
    data: Data,
    *,
    label: str | int | None = None,
    top: int = 10,
    sample: int | None = None,
    split: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> PhraseRanking:
    """Explain every row, and list the phrases that push most toward each label. Shortcuts in the data show up here.

    Args:
        model: The folder or Hub name of a trained model or an export, or what `load` gives.
        data: Whatever `predict` takes. It needs no labels.
        label: The only label to list phrases for.
        top: How many phrases to list for each label.
        sample: How many rows to draw at random, if not all.
        split: For a folder or a data set with several.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Example:
        >>> [row.phrase for row in rank_phrases("out", "tickets.csv", sample=500).toward["billing"]]
    """
    if top < 1 or (sample is not None and sample < 1):
        raise LaSAError("`top` and `sample` have to be at least 1.")
    backend = load_backend(model, batch_size, device, revision)
    task = explainable_task(backend)
    numbers = range(len(task.labels)) if label is None else [label_number(task, label)]
    inputs = open_inputs(task, data, split, options)
    # Reading is quick beside explaining, so a first pass finds a bad row before any time is spent.
    count = sum(1 for _ in inputs.read(strict=True))
    drawn = range(count) if sample is None or sample >= count else set(random.Random(0).sample(range(count), sample))

    def masked_rows() -> Iterator[MaskedText | WindowedText]:
        for item in (item for index, item in enumerate(inputs.read()) if index in drawn):
            try:
                yield masked_text(backend, tuple(item.texts))
            except LaSAError as error:
                raise LaSAError(f"{inputs.table.name}, {item.place}: {error}") from error

    deque(masked_rows(), maxlen=0)  # And a row that is too long.
    totals = _PhraseTotals()
    with progress_bar("Explaining", "row", show_progress, total=len(drawn)) as bar:
        for masked in masked_rows():
            backend.losses["truncated_rows"] += masked.truncated
            spans = (masked.texts[side][start:end] for side, start, end in masked.places)
            totals.add_row(spans, attribute(masked).contributions.numpy())
            bar.update()
    backend.warn_of_truncation()
    if not task.has_classes:
        toward = {"higher": totals.strongest(0, top), "lower": totals.strongest(0, top, sign=-1)}
    else:
        toward = {task.labels[number]: totals.strongest(number, top) for number in numbers}
    return PhraseRanking(task.name, len(drawn), toward)


class _PhraseTotals:
    """Each phrase's summed contributions to every label. Case and spacing make no difference."""

    def __init__(self) -> None:
        self._sums: dict[str, Any] = defaultdict(float)
        self._rows: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}

    def add_row(self, spans: Iterable[str], contributions: np.ndarray) -> None:
        keys = set()
        for span, contribution in zip(spans, contributions, strict=True):
            if key := _key(span):
                keys.add(key)
                self._spellings.setdefault(key, span)
                self._sums[key] += contribution
        self._rows.update(keys)

    def strongest(self, label: int, count: int, sign: int = 1) -> list[RankedPhrase]:
        """Ranked by mean × √rows: the mean alone would favour one-offs, and the sum "the" and the full stop."""
        phrases = (
            RankedPhrase(self._spellings[key], float(sums[label]) / self._rows[key], self._rows[key])
            for key, sums in self._sums.items()
            if sign * sums[label] > 0
        )
        return heapq.nlargest(count, phrases, key=lambda phrase: abs(phrase.contribution) * phrase.rows**0.5)


def _key(span: str) -> str:
    return " ".join(normalize("NFKC", span).casefold().split())

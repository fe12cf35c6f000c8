"""The rows of some data that are worth a person's time."""

import heapq
import os
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ...common.messages import counted, logger
from ...common.output import Output
from ...common.progress import progress_bar
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...data.copies import find_copies
from ...data.dialects.reviews import ID, LOOKS_WRONG, REASON, WORTH_LABELLING, text_id
from ...data.options import ReadOptions
from ...data.parts import open_parts, several
from ...data.rows import AUDIT, TEXT_KEYS
from ...data.sources import Data
from ...data.writing import save_rows
from ...predict.backends.base import DEFAULT_BATCH_SIZE, chunks, for_each
from ...predict.backends.torch import TorchBackend, mean_vectors
from ...predict.devices import Device
from ...predict.loaded import Trained, load_backend
from ...tasks.encoding import encode_texts
from ...tasks.labelling import LabellingTask
from .held_out import LEAST_ODDS, held_out_scores, odds_against, untrained_encoder
from .rows import Item, sort_rows
from .selection import CANDIDATES, centred, random_sample, uncertainty, worth_labelling

MOST_ROWS = 1000
FIELDS = ("text", "label", "suggested", "score", "current", REASON, "place", ID)


def review(
    model: Trained,
    data: Data,
    output: StrPath | None = None,
    *,
    overwrite: bool = False,
    rows: int = 50,
    audit: int | None = None,
    split: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """List the labelled rows that look wrong, the unlabelled ones most worth labelling, and a random sample.

    Args:
        model: The folder or Hub name of a trained model, or what `load` gives. For classes or multi-label.
        data: Whatever `load_data` takes, with labels for all, some or none of its rows.
        output: A `.csv` or `.xlsx` file to write. With labels filled in, it goes into `train` beside the data.
        overwrite: Whether to replace `output` if it exists.
        rows: The most rows to list of each kind.
        audit: How many random rows to have labelled, with those of earlier reviews. By default as many as `rows`.
            `train` holds them out and scores on them, so they come without a suggestion.
        split: For a folder or a data set with several. By default the training split.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        For each row its `text`, an empty `label` to fill in, the `suggested` label with its `score`, the `current`
        label, the `reason` for listing it, its `place` in the data, and a `lasa_id` by which `train` finds it again.

    Example:
        >>> review("out", "tickets.csv", "review.csv")
    """
    reading = ReadOptions(**options)
    if not (isinstance(rows, Integral) and 1 <= rows <= MOST_ROWS):
        raise LaSAError(f"`rows` has to be a whole number from 1 to {MOST_ROWS:,}, not {rows!r}.")
    if audit is not None and not (isinstance(audit, Integral) and audit >= 0):
        raise LaSAError(f"`audit` has to be a whole number of at least 0, not {audit!r}.")
    if (suffix := os.path.splitext(output or "")[1].lower()) not in (".csv", ".xlsx", ""):
        raise LaSAError(f"A review is a spreadsheet, so {output} needs a name that ends in .csv or .xlsx.")
    file = None if output is None else Output(output, [str(model), *several(data)], overwrite)
    backend = load_backend(model, batch_size, device, revision)
    if not isinstance(task := backend.task, LabellingTask):
        raise LaSAError(f"Reviewing is for classes and multi-label, and {model} is trained for {task.name}.")
    if not isinstance(backend, TorchBackend):
        raise LaSAError(f"{model} is an ONNX export, which gives no vectors. Name the model that it was made from.")
    parts = open_parts(several(data), reading, task, split)
    labelled, unlabelled = sort_rows(parts, task)
    lacking = (rows if audit is None else audit) - sum(item.is_audit for item in labelled)
    drawn = random_sample(unlabelled(), max(0, lacking))
    taken = {tuple(item.texts) for item in drawn}
    others = (item for item in unlabelled() if tuple(item.texts) not in taken)
    with progress_bar("Reviewing", "row", show_progress) as bar:
        reviewer = _Reviewer(backend, task, bar)
        wrong, wanted = reviewer.looking_wrong(labelled, rows), reviewer.worth_labelling(others, rows)
    backend.warn_of_truncation()
    logger.info(
        f"Listed {counted(len(wrong), 'label')} to check, {counted(len(wanted), 'row')} to label, and "
        f"{counted(len(drawn), 'audit row')} to measure the model on."
    )
    listed = [*wrong, *wanted, *(_row(item, AUDIT) for item in drawn)]
    if file:
        save_rows(listed, file, suffix[1:] or "csv", FIELDS)
        logger.info(f"Saved them in {output}. Fill in 'label' where you can, and train on it beside the data.")
    return listed


def _row(item: Item, reason: str, suggested: Any = None, score: float | None = None) -> dict[str, Any]:
    cells = (None, suggested, score, item.label, reason, item.place, text_id(item.texts))
    return dict(zip(TEXT_KEYS, item.texts, strict=False)) | dict(zip(FIELDS[1:], cells, strict=True))


class _Reviewer:
    def __init__(self, backend: TorchBackend, task: LabellingTask, bar: Any):
        self._backend, self._task, self._bar = backend, task, bar

    def looking_wrong(self, items: Sequence[Item], count: int) -> list[dict[str, Any]]:
        """By the model's own scores, which are held out for rows that it never saw, and by held-out ones for all."""
        if not items:
            return []
        task, one_class = self._task, self._task.has_one_class
        targets = np.zeros((len(items), len(task.labels)))
        for target, item in zip(targets, items, strict=True):
            target[[task.numbers[name] for name in task.names_in(item.label)]] = 1
        own = self._probabilities(items)
        # Near-copies would vouch for each other, so the first stands for all.
        texts, answers = list(zip(*(item.texts for item in items), strict=True)), [item.label for item in items]
        first, place = np.unique(find_copies(texts, answers, task), return_inverse=True)
        vectors = _vectors([items[row] for row in first], *untrained_encoder(self._backend))
        held_out = held_out_scores(vectors, targets[first], one_class)[place]
        odds = np.stack([odds_against(scores, targets, one_class) for scores in (own, held_out)], axis=1)
        doubted = (row for row, item in enumerate(items) if odds[row].max() >= LEAST_ODDS and not item.is_reviewed)
        worst = heapq.nlargest(count, doubted, key=lambda row: odds[row].max())
        return [self._row(items[row], (own, held_out)[odds[row].argmax()][row], LOOKS_WRONG) for row in worst]

    def worth_labelling(self, items: Iterable[Item], count: int) -> list[dict[str, Any]]:
        """Uncertain rows that are unlike each other, the most uncertain first."""

        def scored() -> Iterable[tuple[float, Item, np.ndarray]]:
            for chunk in chunks(items, lambda item: sum(map(len, item.texts))):
                scores = self._probabilities(chunk)
                # A row of the array would keep all of it in memory.
                yield from zip(uncertainty(scores, self._task.has_one_class), chunk, map(np.copy, scores), strict=True)

        if not (candidates := heapq.nlargest(CANDIDATES * count, scored(), key=lambda each: each[0])):
            return []
        weights, kept, scores = zip(*candidates, strict=True)
        vectors = _vectors(kept, self._backend, 1.0)
        chosen = worth_labelling(centred(vectors, vectors.mean(0)), np.array(weights), count)
        return [self._row(kept[row], scores[row], WORTH_LABELLING) for row in sorted(chosen)]

    def _probabilities(self, items: Sequence[Item]) -> np.ndarray:
        logits = []
        for row in for_each(partial(self._task.logits, self._backend), (item.texts for item in items)):
            logits.append(row)
            self._bar.update()
        return self._task.probabilities(np.stack(logits))

    def _row(self, item: Item, scores: np.ndarray, reason: str) -> dict[str, Any]:
        labels = np.array(self._task.labels, dtype=object)
        suggested = labels[scores.argmax()] if self._task.has_one_class else sorted(labels[scores > 0.5])
        return _row(item, reason, suggested, round(self._task.confidence(scores), 3))


def _vectors(items: Sequence[Item], backend: TorchBackend, depth: float) -> np.ndarray:
    def read(columns: list[list[str]]) -> np.ndarray:
        return mean_vectors(backend, encode_texts(backend.tokenizer, columns)[0], depth)

    return np.stack(list(for_each(read, (item.texts for item in items))))

"""The rows of some data that are worth a person's time."""

import heapq
import io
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
from ...data.dialects.reviews import ID, text_id
from ...data.options import ReadOptions
from ...data.parts import open_parts, several
from ...data.rows import TEXT_KEYS
from ...data.sources import Data
from ...data.writing import write_csv
from ...predict.backends.base import DEFAULT_BATCH_SIZE, chunks, for_each
from ...predict.backends.torch import TorchBackend, mean_vectors
from ...predict.devices import Device
from ...predict.loaded import Trained, load_backend
from ...tasks.encoding import encode_texts
from ...tasks.labelling import LabellingTask
from .held_out import LEAST_ODDS, held_out_scores, odds_against, untrained_encoder
from .rows import Item, sort_rows
from .selection import CANDIDATES, uncertainty, varied

MOST_ROWS = 1000
FIELDS = ("text", "label", "suggested", "score", "current", "reason", "place", ID)


def review(
    model: Trained,
    data: Data,
    output: StrPath | None = None,
    *,
    overwrite: bool = False,
    rows: int = 50,
    split: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """List the labelled rows that look wrong, and then the unlabelled ones that are most worth labelling.

    Args:
        model: The folder or Hub name of a trained model, or what `load` gives. For classes or multi-label.
        data: Whatever `load_data` takes, with labels for all, some or none of its rows.
        output: A CSV file to write the list to. With labels filled in, it goes into `train` beside the data.
        overwrite: Whether to replace `output` if it exists.
        rows: The most rows to list of each kind.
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
    if output is not None and os.path.splitext(output)[1].lower() not in (".csv", ""):
        raise LaSAError(f"A review is written as CSV, so {output} needs a name that ends in .csv.")
    file = None if output is None else Output(output, [str(model), *several(data)], overwrite)
    backend = load_backend(model, batch_size, device, revision)
    if not isinstance(task := backend.task, LabellingTask):
        raise LaSAError(f"Reviewing is for classes and multi-label, and {model} is trained for {task.name}.")
    if not isinstance(backend, TorchBackend):
        raise LaSAError(f"{model} is an ONNX export, which gives no vectors. Name the model that it was made from.")
    parts = open_parts(several(data), reading, task, split)
    labelled, unlabelled = sort_rows(parts, task)
    with progress_bar("Reviewing", "row", show_progress) as bar:
        reviewer = _Reviewer(backend, task, bar)
        wrong, wanted = reviewer.looking_wrong(labelled, rows), reviewer.worth_labelling(unlabelled, rows)
    backend.warn_of_truncation()
    logger.info(f"Listed {counted(len(wrong), 'label')} to check, and {counted(len(wanted), 'row')} to label.")
    if file:
        write_csv(wrong + wanted, text := io.StringIO(), FIELDS)
        # Without the byte order mark, Excel does not read CSV as UTF-8.
        file.write(text.getvalue().encode("utf-8-sig"))
        logger.info(f"Saved them in {output}. Fill in 'label' where you can, and train on it beside the data.")
    return wrong + wanted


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
        held_out = held_out_scores(_vectors(items, *untrained_encoder(self._backend)), targets, one_class)
        odds = np.stack([odds_against(scores, targets, one_class) for scores in (own, held_out)], axis=1)
        doubted = (row for row, item in enumerate(items) if odds[row].max() >= LEAST_ODDS and not item.is_reviewed)
        worst = heapq.nlargest(count, doubted, key=lambda row: odds[row].max())
        return [self._row(items[row], (own, held_out)[odds[row].argmax()][row], "looks wrong") for row in worst]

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
        chosen = varied(_vectors(kept, self._backend, 1.0), np.array(weights), count)
        return [self._row(kept[row], scores[row], "worth labelling") for row in sorted(chosen)]

    def _probabilities(self, items: Sequence[Item]) -> np.ndarray:
        logits = []
        for row in for_each(partial(self._task.logits, self._backend), (item.texts for item in items)):
            logits.append(row)
            self._bar.update()
        return self._task.probabilities(np.stack(logits))

    def _row(self, item: Item, scores: np.ndarray, reason: str) -> dict[str, Any]:
        labels = np.array(self._task.labels, dtype=object)
        return dict(zip(TEXT_KEYS, item.texts, strict=False)) | {
            "label": None,
            "suggested": labels[scores.argmax()] if self._task.has_one_class else sorted(labels[scores > 0.5]),
            "score": round(self._task.confidence(scores), 3),
            "current": item.label,
            "reason": reason,
            "place": item.place,
            ID: text_id(item.texts),
        }


def _vectors(items: Sequence[Item], backend: TorchBackend, depth: float) -> np.ndarray:
    def read(columns: list[list[str]]) -> np.ndarray:
        return mean_vectors(backend, encode_texts(backend.tokenizer, columns)[0], depth)

    return np.stack(list(for_each(read, (item.texts for item in items))))

"""A trained classifier as the teacher: its probabilities become the soft labels of a sample of texts."""

import random
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate

import numpy as np
from datasets import Dataset

from ..common.progress import progress_bar
from ..core.whole_text_lasa import encode_and_mark, fitting_windows
from ..core.windows_lasa import window_length
from ..data.rows import Example, make_rows
from ..predict.backends.base import Backend, chunks, for_each
from ..tasks.labelling import LabellingTask

MOST_TEXTS, MOST_CHARACTERS = 50_000, 4_000_000
# With hundreds of labels, the rest would be most of the rows' size and little of their meaning.
_LEAST_SCORE = 1e-3


def sample_texts(teacher: Backend, texts: Iterable[str], seed: int, least: int = 0) -> list[tuple[str, int]]:
    """Distinct texts, a long one as the windows that the teacher reads. Each has the number of the text it is from.

    The limit on characters leaves at `least` so many, however long they are.
    """
    distinct = list(dict.fromkeys(texts))
    random.Random(seed).shuffle(distinct)
    parts: list[tuple[str, int]] = []
    size = 0
    for origin, windows in enumerate(_windows(teacher, distinct)):
        room = sum(end <= MOST_CHARACTERS - size for end in accumulate(map(len, windows)))
        parts += [(window, origin) for window in windows[: max(room, least - len(parts))]]
        size += sum(map(len, windows))
        if len(parts) >= MOST_TEXTS or (size >= MOST_CHARACTERS and len(parts) >= least):
            break
    return parts[:MOST_TEXTS]


def _windows(teacher: Backend, texts: list[str]) -> Iterator[list[str]]:
    tokenizer, length = teacher.tokenizer, window_length(teacher.tokenizer)
    for chunk in chunks(texts, len):
        for text, is_long in zip(chunk, encode_and_mark(tokenizer, [chunk])[1], strict=True):
            yield [window for window, _ in fitting_windows(tokenizer, text, length)] if is_long and length else [text]


def soft_row(task: LabellingTask, text: str, logits: np.ndarray) -> Example:
    scores = task.probabilities(logits)
    kept = np.flatnonzero(scores >= min(_LEAST_SCORE, scores.max()))
    soft = [{"label": task.labels[at], "score": float(scores[at])} for at in kept]
    return {"text": text, "label": task.answer(logits), "soft_label": soft}


def soft_labelled(teacher: Backend, texts: list[tuple[str, int]], show_progress: bool = False) -> Dataset:
    """Rows of what `sample_texts` gives. The windows of one text are a `group`."""
    task, rows = teacher.task, []
    assert isinstance(task, LabellingTask)
    outputs = for_each(partial(task.logits, teacher), ([text] for text, _ in texts))
    with progress_bar("Labelling", "text", show_progress, len(texts)) as bar:
        for (text, origin), logits in zip(texts, outputs, strict=True):
            rows.append(soft_row(task, text, logits) | {"group": str(origin)})
            bar.update()
    return make_rows(rows, "model")

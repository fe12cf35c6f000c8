"""Scoring a trained model on labelled data."""

from typing import Any

from datasets import Dataset

from ..common.messages import logger
from ..common.progress import progress_bar
from ..core.files_lasa import StrPath
from ..data.examples import answers_of, describe_columns, read_examples, text_columns
from ..data.sources import Data, Source
from ..tables.options import ReadOptions
from .devices import Device
from .predictor import DEFAULT_BATCH_SIZE, Predictor, chunks


def evaluate(
    model: StrPath,
    data: Data,
    *,
    split: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Args:
        model: The folder or Hub name of a trained model.
        data: Whatever `load_data` takes.
        split: For a folder or a data set with several. By default the validation split.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `task`, the number of `rows`, the overall `metrics`, scores for each of the `classes`, and the commonest
        `confusions`.
    """
    reading = ReadOptions(**options)
    source = Source(data, reading)
    split = source.choose(split, "validation")
    predictor = Predictor.load(model, batch_size, device, revision)
    table = source.open(split, predictor.task, needs_labels=True)
    read, examples = read_examples(table, reading, predictor.task)
    logger.info(f"Read {describe_columns(table, read.texts, read.label)}")
    return score_examples(predictor, examples, show_progress)


def score_examples(predictor: Predictor, examples: Dataset, show_progress: bool) -> dict[str, Any]:
    predicted = predicted_answers(predictor, examples, show_progress)
    predictor.warn_of_truncation()
    return predictor.task.score(answers_of(examples), predicted)


def predicted_answers(predictor: Predictor, examples: Dataset, show_progress: bool) -> list[Any]:
    """The model's answer for each example, in the form of its `label` column."""
    answers: list[Any] = []
    with progress_bar("Scoring", "row", show_progress, total=len(examples)) as bar:
        for rows in chunks(map(text_columns, examples), lambda texts: sum(map(len, texts))):
            answers += predictor.task.answers(predictor, list(map(list, zip(*rows, strict=True))))
            bar.update(len(rows))
    return answers

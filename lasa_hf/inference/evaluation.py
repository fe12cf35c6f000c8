"""Scoring a trained model on labelled data."""

from typing import Any

import torch
from datasets import Dataset
from transformers import EvalPrediction

from ..common.messages import logger
from ..common.progress import progress_bar
from ..core.files_lasa import StrPath
from ..data.examples import TEXT_KEYS, describe_columns, read_examples
from ..data.sources import Data, Source
from ..tables.options import CLASSES, MULTI_LABEL, REGRESSION, TAGGING, ReadOptions, Schema
from ..tasks.encoding import IGNORED
from ..tasks.metrics import score
from ..tasks.tags import marks_entities, to_iob2
from .predictor import DEFAULT_BATCH_SIZE, Predictor, chunks, decide


def evaluate(
    model: StrPath,
    data: Data,
    *,
    split: str | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    show_progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Args:
        model: The folder or Hub name of a trained model.
        data: Whatever `load_data` takes.
        split: For a folder or a data set with several. By default the validation split.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `task`, the number of `rows`, the overall `metrics`, scores for each of the `classes`, and the commonest
        `confusions`.
    """
    reading = ReadOptions(**options)
    source = Source(data, reading)
    split = source.choose(split, "validation")
    predictor = Predictor.load(model, batch_size)
    table = source.open(split, predictor.schema, needs_labels=True)
    schema, examples = read_examples(table, reading, predictor.schema)
    logger.info(f"Read {describe_columns(table, schema.texts, schema.label)}")
    scores = score(predictor.schema, examples.to_dict()["label"], predicted_labels(predictor, examples, show_progress))
    predictor.warn_of_truncation()
    return scores


def predicted_labels(predictor: Predictor, examples: Dataset, show_progress: bool) -> list[Any]:
    """The model's answer for each example, in the form of its `label` column."""
    schema = predictor.schema
    keys = [key for key in TEXT_KEYS if key in examples.column_names]
    answers: list[Any] = []
    with progress_bar("Scoring", "row", show_progress, total=len(examples)) as bar:
        for rows in chunks(examples, lambda row: sum(len(row[key]) for key in keys)):
            columns = [[row[key] for row in rows] for key in keys]
            if schema.task == TAGGING:
                tagged = ([word.tag for word in words] for words in predictor.tag(columns[0]))
                answers += map(to_iob2, tagged) if marks_entities(schema.labels) else tagged
            else:
                answers += (_answer(schema, result) for result in predictor.classify(columns))
            bar.update(len(rows))
    return answers


def _answer(schema: Schema, result: dict[str, Any]) -> Any:
    return result["score" if schema.task == REGRESSION else "label"]


def trainer_metrics(schema: Schema, scale: tuple[float, float], output: EvalPrediction) -> dict[str, float]:
    """The same metrics for the Trainer's own evaluations, in the course of a run."""
    names = schema.labels
    logits, targets = torch.as_tensor(output.predictions), output.label_ids
    true: list[Any]
    if schema.task == TAGGING:
        kept = targets != IGNORED
        true, predicted = (
            [[names[number] for number in row[mask]] for row, mask in zip(numbers, kept, strict=True)]
            for numbers in (targets, logits.argmax(2).numpy())
        )
    else:
        predicted = [_answer(schema, decide(schema, row * scale[1] + scale[0])) for row in logits]
        if schema.task == CLASSES:
            true = [names[number] for number in targets]
        elif schema.task == MULTI_LABEL:
            true = [[name for name, flag in zip(names, row, strict=True) if flag] for row in targets]
        else:
            true = (targets * scale[1] + scale[0]).tolist()
    return {name: value or 0.0 for name, value in score(schema, true, predicted)["metrics"].items()}

"""Writing data in the plain form, as it is read."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..common.messages import counted, listed_quoted, logger, warn
from ..common.output import Output
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..tasks import Entities, MultiLabel, Tagging, Task
from .columns import find_texts
from .conflicts import watch_conflicts
from .examples import describe_columns, stream_examples
from .labels.entities import entities_of_tags, entity_text
from .options import ReadOptions
from .rows import TEXT_KEYS
from .sources import Data, Source
from .spool import Spool
from .table import NoLabelsError, Table
from .writing import save_rows

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".xlsx", "")
# Enough to tell which column holds the labels.
_SAMPLE_ROWS = 2000


def convert(
    data: Data,
    output: StrPath,
    *,
    split: str | None = None,
    texts_only: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> int:
    """Write each row as training would read it, to JSON Lines or `.xlsx`, and return the number of rows.

    A row is `text`, perhaps `text_pair`, and `label`, `labels` or `entities`. Words with tags that mark no entities
    stay `tokens` and `tags`. Data without labels gives only its texts.

    Args:
        data: Whatever `load_data` takes, or whatever `predict` does.
        output: A file, or `"-"` for standard output.
        split: For a folder or a data set with several. By default the training split.
        texts_only: Whether to write every row's text, and no labels.
        overwrite: Whether to replace `output` if it exists.
        **options: The reading flags, as for `load_data`.

    Example:
        >>> convert("project-2.json", "train.jsonl")
    """
    reading = ReadOptions(**options)
    if Path(output).suffix.lower() not in _SUFFIXES:
        raise LaSAError(f"{output} needs a name that ends in .jsonl, for JSON Lines, or in .xlsx.")
    file = Output(output, [data], overwrite)
    source = Source(data, reading)
    split = source.choose(split, "train")
    if not texts_only:
        try:
            return _write(_labelled(source.open(split, None, needs_labels=True), reading), file)
        except NoLabelsError as error:
            if reading.label or reading.task not in (None, "pair"):
                raise
            warn(f"Only the texts are written. {error}")
    return _write(_texts(source.open(split, None, needs_labels=False), reading), file)


def _write(rows: Iterator[dict[str, Any]], output: Output) -> int:
    numbers = itertools.count()
    rows = (row for row, _ in zip(rows, numbers, strict=False))
    save_rows(rows, output, "xlsx" if output.path.suffix.lower() == ".xlsx" else "jsonl")
    count = next(numbers)
    if output.is_file:
        logger.info(f"Saved {counted(count, 'row')} in {output.path}.")
    return count


def _texts(table: Table, options: ReadOptions) -> Iterator[dict[str, Any]]:
    columns = find_texts(table, options, None)
    logger.info(f"Read {describe_columns(table, columns)}")
    for row in table.rows():
        yield {key: entity_text(table, row, column) for key, column in zip(TEXT_KEYS, columns, strict=False)}


def _labelled(table: Table, options: ReadOptions) -> Iterator[dict[str, Any]]:
    rows = Spool(table.rows())
    sample = list(itertools.islice(rows, 0, None, 1 + len(rows) // _SAMPLE_ROWS))
    task, examples = stream_examples(table, rows, sample, options)
    logger.info(f"Read {describe_columns(table, task.texts, task.label)}")
    logger.info(f"Task: {task.name}" + (f"\nLabels: {listed_quoted(task.labels)}" if task.has_classes else ""))
    return (_plain(task, row) for row in watch_conflicts(examples, table.name, task, options))


def _plain(task: Task, example: dict[str, Any]) -> dict[str, Any]:
    texts, answer = {key: example[key] for key in TEXT_KEYS if key in example}, example["label"]
    if isinstance(task, MultiLabel):
        return texts | {"labels": sorted(answer)}
    if not isinstance(task, Tagging):
        return texts | {"entities" if isinstance(task, Entities) else "label": answer}
    if not task.marks_entities:
        return {"tokens": texts["text"], "tags": answer}
    kept = [(word, tag) for word, tag in zip(texts["text"], answer, strict=True) if word.strip()]
    words, tags = [word for word, _ in kept], [tag for _, tag in kept]
    return {"text": " ".join(words), "entities": entities_of_tags(words, tags)}

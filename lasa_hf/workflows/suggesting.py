"""Growing a term list from what a trained model finds."""

from collections.abc import Iterator
from typing import Any

from ..common.messages import logger
from ..common.progress import progress_bar
from ..core.errors_lasa import LaSAError
from ..core.term_list_lasa import TermList
from ..data.columns import find_texts
from ..data.examples import describe_columns
from ..data.labels.reading import read_text
from ..data.options import ReadOptions
from ..data.sources import Data, Source
from ..predict.backends.base import DEFAULT_BATCH_SIZE, chunks
from ..predict.backends.torch import TorchBackend
from ..predict.devices import Device
from ..predict.listed import terms_of
from ..predict.loaded import Trained
from ..tasks.encoding import joined
from ..terms.loading import Terms, to_term_list
from ..terms.suggestions import Suggestions


def suggest_terms(
    model: Trained,
    data: Data,
    *,
    terms: Terms | None = None,
    split: str | None = None,
    min_count: int = 1,
    top: int | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """Rank the entities that a model finds in the data and its term list lacks, the most useful first.

    Args:
        model: A model that finds entities, with a list or without, as `predict` takes it.
        data: Whatever `predict` takes.
        terms: More terms not to suggest, such as those turned down before. They do not change the predictions.
        split: For a folder or a data set with several.
        min_count: How often the model has to find a term.
        top: The most terms to give.
        **options: The reading flags, as for `load_data`.

    Returns:
        For each `term` its `type`, the `count` of the times that it was found, its `occurrences` in the texts, the
        mean `score`, and an `example`.
    """
    for name, value in (("min_count", min_count), ("top", top)):
        if value is not None and value < 1:
            raise LaSAError(f"`{name}` has to be at least 1, not {value}.")
    known, reading = to_term_list(() if terms is None else terms), ReadOptions(**options)
    source = Source(data, reading)
    split = source.choose(split, None)
    predictor = TorchBackend.load(model, batch_size, device, revision)
    if not (task := predictor.task).marks_entities:
        raise LaSAError(f"Terms are suggested by a model that finds entities, and {model} is not one.")
    table = source.open(split, task, needs_labels=False)
    [column] = find_texts(table, reading, task)
    logger.info(f"Read {describe_columns(table, [column])}")

    def texts() -> Iterator[Any]:
        return (read_text(task, table, row, column) for row in table.rows())

    suggestions = Suggestions(known | (terms_of(predictor.tokenizer) or TermList()))
    with progress_bar("Predicting", "row", show_progress) as bar:
        for chunk in chunks(texts(), lambda text: len(joined(text))):
            for text, result in zip(chunk, task.results(predictor, [chunk]), strict=True):
                suggestions.add(joined(text), result["entities"])
            bar.update(len(chunk))
    return suggestions.ranked(map(joined, texts()), min_count)[:top]

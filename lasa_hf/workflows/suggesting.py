"""Growing a term list from what a trained model finds."""

from typing import Any

from ..core.errors_lasa import LaSAError
from ..core.term_list_lasa import TermList
from ..data.sources import Data
from ..predict.backends.base import DEFAULT_BATCH_SIZE
from ..predict.devices import Device
from ..predict.inputs import open_inputs
from ..predict.loaded import Trained, load_backend
from ..predict.prediction import answer, with_progress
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
        mean `score`, and an `example`. If the model's list has ids, also an `id`, its `id_name` and the `id_score`.
    """
    for name, value in (("min_count", min_count), ("top", top)):
        if value is not None and value < 1:
            raise LaSAError(f"`{name}` has to be at least 1, not {value}.")
    known = to_term_list(() if terms is None else terms)
    backend = load_backend(model, batch_size, device, revision)
    if not backend.task.marks_entities:
        raise LaSAError(f"Terms are suggested by a model that finds entities, and {model} is not one.")
    inputs = open_inputs(backend.task, data, split, options)
    suggestions = Suggestions(known | (backend.terms or TermList()))
    results = answer(backend, inputs.read(strict=True), spans=False)
    for item, result in with_progress(results, show_progress, inputs.count):
        suggestions.add(joined(item.texts[0]), result["entities"])
    return suggestions.ranked((joined(item.texts[0]) for item in inputs.read()), min_count)[:top]

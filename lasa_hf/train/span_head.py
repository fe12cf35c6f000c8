"""Entity tags train the span head, which is more accurate than a tagger, unless a run asks for one."""

from dataclasses import replace
from typing import Any

from datasets import Dataset

from ..data.labels.entities import entities_of_tags
from ..data.loading import LabelledData
from ..tasks import Entities, Tagging, task_of
from ..tasks.encoding import joined
from .options import Options
from .start import Start


def prefer_span_head(data: LabelledData, start: Start, options: Options, config: Any) -> LabelledData:
    """The data with offsets in place of its tags, if nothing speaks for a tagger."""
    task, trained = data.kind, config and task_of(config)
    # These mean nothing to the span head, and it does not learn at the standard recipe's rate.
    smoothing = options.arguments.get("label_smoothing_factor")
    settings = start.variant.settings(), start.dictionary is not None, options.extend_dictionary, smoothing
    wants_tagger = data.task_is_named or isinstance(trained, Tagging) or any(settings) or options.recipe == "standard"
    if wants_tagger or not (isinstance(task, Tagging) and task.marks_entities):
        return data
    kind = Entities(task.texts, task.label, tuple(sorted(task.entity_types)))
    return replace(data, kind=kind, train=_with_offsets(data.train), validation=_with_offsets(data.validation))


def _with_offsets(rows: Dataset) -> Dataset:
    given = rows.to_dict()
    entities = list(map(entities_of_tags, given["text"], given["label"]))
    return Dataset.from_dict(given | {"text": list(map(joined, given["text"])), "label": entities})

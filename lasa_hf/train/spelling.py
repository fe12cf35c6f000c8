"""Labels that differ from known ones only by case or spaces, which would otherwise become their rivals."""

from collections.abc import Collection
from dataclasses import replace

from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..data.labels.cells import loose_name
from ..data.loading import LabelledData
from ..data.rows import answers_of
from .few.label_texts import Described


def respelled_data(data: LabelledData, known: Collection[str]) -> LabelledData:
    if not (spelling := _spelling(data.labels, known, data._name)):
        return data

    def renamed(names: Collection[str]) -> list[str]:
        return list(dict.fromkeys(spelling.get(name, name) for name in names))

    def in_split(split: Dataset) -> Dataset:
        answers = [spelling.get(each, each) if isinstance(each, str) else renamed(each) for each in answers_of(split)]
        return Dataset.from_dict(split.to_dict() | {"label": answers})

    task = replace(data._task, labels=tuple(renamed(data.labels)))
    return replace(data, train=in_split(data.train), validation=in_split(data.validation), _task=task)


def respelled_descriptions(described: Described, known: Collection[str]) -> Described:
    spelling = _spelling(described, known, "`descriptions`")
    joined: dict[str, list[str]] = {}
    for label, texts in described.items():
        joined.setdefault(spelling.get(label, label), []).extend(texts)
    return joined


def _spelling(names: Collection[str], known: Collection[str], place: str) -> dict[str, str]:
    """Whoever uses both spellings side by side may mean two labels, so those stay."""
    unused = [name for name in known if name not in names]
    spelling = {}
    for name in (name for name in names if name not in known):
        if len(alike := [other for other in unused if loose_name(other) == loose_name(name)]) == 1:
            spelling[name] = alike[0]
    if spelling:
        warn(f"{place}: read the labels {listed_quoted(list(spelling))} as {listed_quoted(list(spelling.values()))}.")
    return spelling

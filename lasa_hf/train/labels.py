"""Joining the labels of the rows, of a trained model and of descriptions. Case and spaces make no new label."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ..common.messages import listed_quoted, warn
from ..data.labels.cells import loose_name
from ..data.loading import LabelledData
from ..data.rows import make_rows
from ..tasks import Task
from .plan import Plan


def as_labels_of(data: LabelledData, model: Task) -> LabelledData:
    """The data in the model's spelling and, if the model takes several labels to a row, with lists of them."""
    spelling = _spelling(data.labels, model.labels, data.name)
    if not spelling and type(model) is type(data.kind):
        return data

    def renamed(names: Collection[str]) -> list[str]:
        return list(dict.fromkeys(spelling.get(name, name) for name in names))

    def answer(row: dict[str, Any]) -> Any:
        names = renamed(data.kind.names_in(row["label"]))
        return names[0] if model.has_one_class else names

    train, validation = (
        make_rows(row | {"label": answer(row)} for row in split) for split in (data.train, data.validation)
    )
    task = type(model)(data.kind.texts, data.kind.label, tuple(renamed(data.labels)), data.kind.integer_labels)
    return replace(data, train=train, validation=validation, kind=task)


def with_labels(plan: Plan, labels: Sequence[str]) -> Plan:
    """With these labels first, and then those that are only described."""
    given, described = plan.options.descriptions or {}, dict[str, list[str]]()
    spelling = _spelling(given, dict.fromkeys(labels), "`descriptions`")
    for label, texts in given.items():
        described.setdefault(spelling.get(label, label), []).extend(texts)
    if only_described := [label for label in described if label not in labels]:
        warn(f"No row has the described {listed_quoted(only_described)}. If that is mistyped, correct it.")
    task = replace(plan.data.kind, labels=tuple(dict.fromkeys([*labels, *only_described])))
    return replace(plan, data=replace(plan.data, kind=task), options=replace(plan.options, descriptions=described))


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

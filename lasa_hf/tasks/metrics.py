"""What the tasks' scores have in common. scikit-learn takes a second to import, so it waits until it is needed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .mistakes import find_mistakes
from .tags import OUTSIDE


class Measures(NamedTuple):
    """The metrics with the main one first, the scores of each class, and pairs of a true and a predicted label."""

    overall: dict[str, float]
    classes: dict[str, dict[str, float]]
    pairs: Iterable[tuple[str, str]]


def flat(rows: Iterable[Iterable[str]]) -> list[str]:
    return [item for row in rows for item in row]


def in_use(labels: Sequence[str], used: set[str]) -> list[str]:
    return [label for label in labels if label in used] + sorted(used - set(labels))


def per_class(names: Iterable[str], columns: Iterable[Iterable[float]]) -> dict[str, dict[str, float]]:
    return {
        name: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "support": int(support)}
        for name, precision, recall, f1, support in zip(names, *columns, strict=True)
    }


def measure_classes(labels: Sequence[str], true: Sequence[str], predicted: Sequence[str]) -> Measures:
    from sklearn import metrics

    names = in_use(labels, {*true, *predicted})
    number = {name: index for index, name in enumerate(names)}
    rows = [number[name] for name in true], [number[name] for name in predicted]
    classes = per_class(names, metrics.precision_recall_fscore_support(*rows, zero_division=0))
    overall = {"accuracy": metrics.accuracy_score(*rows), "macro_f1": metrics.f1_score(*rows, average="macro")}
    if len(labels) == 2:
        overall["f1"] = classes[labels[1]]["f1"] if labels[1] in classes else math.nan
    overall["matthews"] = metrics.matthews_corrcoef(*rows)
    return Measures(overall, classes, zip(true, predicted, strict=True))


def measure_entities(true: Sequence[set[Any]], predicted: Sequence[set[Any]]) -> Measures:
    """Of each row's entities as `(label, start, end)`. One counts only if all three are right."""
    rows = list(zip(true, predicted, strict=True))
    hits, given, wanted = (
        Counter(entity[0] for row in entities for entity in row)
        for entities in ((t & p for t, p in rows), predicted, true)
    )

    def scores(hits: int, given: int, wanted: int) -> tuple[float, float, float, int]:
        return hits / max(1, given), hits / max(1, wanted), 2 * hits / max(1, given + wanted), wanted

    precision, recall, f1, _ = scores(hits.total(), given.total(), wanted.total())
    types = sorted(given | wanted)
    classes = per_class(types, zip(*(scores(hits[name], given[name], wanted[name]) for name in types), strict=True))
    pairs = [
        (mistake.true[0] if mistake.true else OUTSIDE, mistake.predicted[0] if mistake.predicted else OUTSIDE)
        for row in rows
        for mistake in find_mistakes(*row)
    ]
    return Measures({"entity_f1": f1, "entity_precision": precision, "entity_recall": recall}, classes, pairs)

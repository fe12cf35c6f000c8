"""The one scorer of classes, tags and entities.

An answer is a set of *claims*, each a tuple with its class first, such as `("PER", 0, 3)`. Every metric follows from
three counts for each class: the claims that were right, that were given, and that were wanted.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .mistakes import find_mistakes
from .tags import OUTSIDE

ENTITY_METRICS = ("entity_f1", "entity_precision", "entity_recall")


class Measures(NamedTuple):
    """The metrics with the main one first, the scores of each class, and pairs of a true and a predicted label."""

    overall: dict[str, float]
    classes: dict[str, dict[str, float]]
    pairs: Iterable[tuple[str, str]]


def _recall(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return hits.sum(-1) / wanted.sum(-1)


def _micro_f1(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return 2 * hits.sum(-1) / (given + wanted).sum(-1)


def _macro_f1(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.nansum(2 * hits / (given + wanted), axis=-1) / (given + wanted > 0).sum(-1)


def _matthews(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    total = wanted.sum(-1)
    spreads = (total**2 - (given**2).sum(-1)) * (total**2 - (wanted**2).sum(-1))
    return (hits.sum(-1) * total - (given * wanted).sum(-1)) / np.sqrt(spreads)


# The classes are on the last axis, so that a comparison can score many resamplings at once.
FROM_COUNTS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    **dict.fromkeys(("accuracy", "exact_match", "entity_recall"), _recall),
    **dict.fromkeys(("micro_f1", "entity_f1"), _micro_f1),
    "entity_precision": lambda hits, given, wanted: _recall(hits, wanted, given),
    "f1": lambda *counts: _micro_f1(*(count[..., 1:2] for count in counts)),
    "macro_f1": _macro_f1,
    "matthews": _matthews,
}


def measure_claims(
    metrics: Sequence[str], true: Sequence[set[Any]], predicted: Sequence[set[Any]], labels: Sequence[str] = ()
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """The metrics, and the scores of `labels` and then of the other classes that occur. Of nothing, a share is 0."""
    right = (wanted & given for wanted, given in zip(true, predicted, strict=True))
    hits, given, wanted = (Counter(claim[0] for row in rows for claim in row) for rows in (right, predicted, true))
    names = [*labels, *sorted((given | wanted).keys() - set(labels))]
    counts = np.array([[count[name] for name in names] for count in (hits, given, wanted)], float)
    with np.errstate(all="ignore"):
        overall = {metric: float(np.nan_to_num(FROM_COUNTS[metric](*counts))) for metric in metrics}
    return overall, {
        name: {
            "precision": hits[name] / max(1, given[name]),
            "recall": hits[name] / max(1, wanted[name]),
            "f1": 2 * hits[name] / max(1, given[name] + wanted[name]),
            "support": wanted[name],
        }
        for name in names
    }


def measure_classes(labels: Sequence[str], true: Sequence[str], predicted: Sequence[str]) -> Measures:
    metrics = ("accuracy", "macro_f1", *["f1"] * (len(labels) == 2), "matthews")
    overall, classes = measure_claims(metrics, [{(x,)} for x in true], [{(x,)} for x in predicted], labels)
    used = {*true, *predicted}
    if "f1" in overall and labels[1] not in used:
        overall["f1"] = np.nan
    return Measures(overall, {x: classes[x] for x in classes if x in used}, zip(true, predicted, strict=True))


def measure_entities(true: Sequence[set[Any]], predicted: Sequence[set[Any]]) -> Measures:
    """Of each row's entities as `(label, start, end)`. One counts only if all three are right."""
    pairs = [
        (mistake.true[0] if mistake.true else OUTSIDE, mistake.predicted[0] if mistake.predicted else OUTSIDE)
        for row in zip(true, predicted, strict=True)
        for mistake in find_mistakes(*row)
    ]
    return Measures(*measure_claims(ENTITY_METRICS, true, predicted), pairs)

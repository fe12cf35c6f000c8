"""Metrics as functions of sums over rows, so that scoring a resampled set is one matrix product.

A test keeps each equal to `Task.score`.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from ...tasks import Task


class RowSums(NamedTuple):
    """`terms` has a line for each row of the data. `metric` turns each line of weighted sums of them into a score."""

    terms: Any
    metric: Callable[[np.ndarray], np.ndarray]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """A score for each line of row weights. An undefined one, like the correlation of constants, counts as 0."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.metric(weights @ self.terms), nan=0, posinf=0, neginf=0)


def row_sums(task: Task, metric: str, true: Sequence[Any], predicted: Sequence[Any]) -> RowSums:
    if not task.has_classes:
        return _regression(metric, np.array(true, float), np.array(predicted, float))
    # The binary F1 is that of the second label, so the labels keep their numbers.
    numbers: dict[Hashable, int] = dict(task.numbers.items())
    cells = []
    for row, answers in enumerate(zip(true, predicted, strict=True)):
        wanted, given = (task.claims(metric, answer) for answer in answers)
        for kind, items in enumerate((wanted & given, given, wanted)):
            cells += [(row, 3 * numbers.setdefault(item[0], len(numbers)) + kind) for item in items]
    places = np.array(cells, np.int64).reshape(-1, 2).T
    terms = sparse.csr_array((np.ones(len(cells)), tuple(places)), shape=(len(true), 3 * len(numbers)))
    return RowSums(terms, lambda sums: _FROM_COUNTS[metric](sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]))


def _recall(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return hits.sum(1) / wanted.sum(1)


def _micro_f1(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return 2 * hits.sum(1) / (given + wanted).sum(1)


def _macro_f1(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.nansum(2 * hits / (given + wanted), axis=1) / (given + wanted > 0).sum(1)


def _matthews(hits: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    total = wanted.sum(1)
    spreads = (total**2 - (given**2).sum(1)) * (total**2 - (wanted**2).sum(1))
    return (hits.sum(1) * total - (given * wanted).sum(1)) / np.sqrt(spreads)


_FROM_COUNTS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    **dict.fromkeys(("accuracy", "exact_match", "entity_recall"), _recall),
    **dict.fromkeys(("micro_f1", "entity_f1"), _micro_f1),
    "entity_precision": lambda hits, given, wanted: _recall(hits, wanted, given),
    "f1": lambda *counts: _micro_f1(*(count[:, 1:2] for count in counts)),
    "macro_f1": _macro_f1,
    "matthews": _matthews,
}


def _regression(metric: str, true: np.ndarray, predicted: np.ndarray) -> RowSums:
    if metric == "rmse":
        terms = np.column_stack([np.ones_like(true), (true - predicted) ** 2])
        return RowSums(terms, lambda sums: np.sqrt(sums[:, 1] / sums[:, 0]))
    if metric == "spearman":  # A resampled row keeps the rank that it has in the whole set.
        true, predicted = stats.rankdata(true), stats.rankdata(predicted)
    x, y = true - true.mean(), predicted - predicted.mean()
    return RowSums(np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y]), _correlation)


def _correlation(sums: np.ndarray) -> np.ndarray:
    x, y, xx, yy, xy = sums[:, 1:].T / sums[:, 0]
    return (xy - x * y) / np.sqrt((xx - x * x) * (yy - y * y))

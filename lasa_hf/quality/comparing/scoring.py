"""Metrics as functions of sums over rows, so that scoring a resampled set is one matrix product."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from ...tasks import Task
from ...tasks.metrics import FROM_COUNTS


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
    return RowSums(terms, lambda sums: FROM_COUNTS[metric](sums[:, 0::3], sums[:, 1::3], sums[:, 2::3]))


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

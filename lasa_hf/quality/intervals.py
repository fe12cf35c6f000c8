"""How far a score on some rows may lie from the score on all such rows. It needs only NumPy."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from ..tasks import Task

LEVEL = 0.95
_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)
# About how many mistakes it takes before the rows' own spread counts for more than the worst case.
_PRIOR_MISTAKES = 2.0
_SWAPS = 9999
_CELLS_AT_ONCE = 1 << 22


def interval(task: Task, true: Sequence[Any], predicted: Sequence[Any]) -> list[float] | None:
    """The 95% interval of the task's main metric, for independent rows. `None` if the metric is undefined."""
    if not task.has_classes:
        return _fisher(np.asarray(true, float), np.asarray(predicted, float))
    hits, sizes = row_shares(task, true, predicted)
    return wilson(hits.sum() / sizes.sum(), effective_rows(hits, sizes)) if sizes.any() else None


def row_shares(task: Task, true: Sequence[Any], predicted: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's part in the numerator and in the denominator of accuracy, micro F1 or entity F1."""
    metric = "entity_f1" if task.marks_entities else "micro_f1"
    pairs = ((task.claims(metric, a), task.claims(metric, b)) for a, b in zip(true, predicted, strict=True))
    hits, sizes = np.array([(len(a & b), (len(a) + len(b)) / 2) for a, b in pairs], float).reshape(-1, 2).T
    return hits, sizes


def effective_rows(hits: np.ndarray, sizes: np.ndarray) -> float:
    """How many rows, each simply right or wrong, would give as steady a score. For accuracy, the rows there are.

    The entities or labels of one row tend to fail together. Until there are mistakes to show how much, assume that
    they always do. A bootstrap would instead give a perfect score an interval of no width.
    """
    share, worst = hits.sum() / sizes.sum(), sizes.sum() ** 2 / (sizes**2).sum()
    variance = ((hits - share * sizes) ** 2).sum() / sizes.sum() ** 2
    return float(worst * (worst * share * (1 - share) + _PRIOR_MISTAKES) / (worst**2 * variance + _PRIOR_MISTAKES))


def wilson(share: float, rows: float) -> list[float]:
    """Wilson's interval for a share of so many rows."""
    middle, reach = share + _Z**2 / (2 * rows), _Z * math.sqrt(share * (1 - share) / rows + _Z**2 / (4 * rows**2))
    low, high = ((middle + sign * reach) / (1 + _Z**2 / rows) for sign in (-1, 1))
    return [float(low) if share > 0 else 0.0, float(high) if share < 1 else 1.0]


def _fisher(true: np.ndarray, predicted: np.ndarray) -> list[float] | None:
    """For Pearson's correlation. Fisher's variance assumes normal values, so the jackknife's is used if larger."""
    if len(true) < 2 or not (np.ptp(true) > 0 and np.ptp(predicted) > 0):
        return None
    if len(true) < 4:
        return [-1.0, 1.0]
    x, y = ((values - values.mean()) / values.std() for values in (true, predicted))
    r = float((x * y).mean())
    if math.isclose(abs(r), 1):
        return [float(round(r))] * 2
    rows = len(true)
    xy, xx, yy = ((a * b).sum() - a * b * rows / (rows - 1) for a, b in ((x, y), (x, x), (y, y)))
    with np.errstate(all="ignore"):
        jackknife = np.nan_to_num((rows - 1) * np.arctanh(xy / np.sqrt(xx * yy)).var(), nan=np.inf)
    reach = _Z * math.sqrt(max(1 / (rows - 3), jackknife))
    return [math.tanh(math.atanh(r) + sign * reach) for sign in (-1, 1)]


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value of so uneven a split, if wins and losses were equally likely."""
    tosses, fewer = wins + losses, np.arange(1, min(wins, losses) + 1)
    log_ways = np.cumsum(np.log([1, *((tosses + 1 - fewer) / fewer)]))
    return min(1.0, 2 * float(np.exp(log_ways - tosses * math.log(2)).sum()))


def swap_test(first: np.ndarray, second: np.ndarray, rows: Sequence[int]) -> float:
    """The two-sided p-value of the difference between two ratios, by swapping these rows between them at random.

    Each array has two lines: the rows' parts in the numerator and in the denominator.
    """
    moves, generator = (second - first)[:, list(rows)].T, np.random.default_rng(0)

    def distance(moved: np.ndarray) -> np.ndarray:
        one, other = (np.divide(a, b.clip(min=1e-9)) for a, b in ((first.sum(1) + moved).T, (second.sum(1) - moved).T))
        return abs(one - other)

    step = max(1, _CELLS_AT_ONCE // max(1, len(rows)))
    swaps = (generator.random((min(step, _SWAPS - done), len(rows))) < 0.5 for done in range(0, _SWAPS, step))
    distances = distance(np.concatenate([each @ moves for each in swaps]))
    return float(1 + (distances >= distance(np.zeros((1, 2))) * (1 - 1e-9)).sum()) / (1 + _SWAPS)

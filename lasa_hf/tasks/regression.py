"""A number for each text."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev
from typing import Any, Self

import numpy as np

from .encoding import Linear, Logits, Tensor
from .metrics import Measures
from .whole_text import WholeTextTask

_MOST_BANDS = 10
_LEAST_BAND_ROWS = 10


@dataclass(frozen=True)
class Regression(WholeTextTask):
    """It trains on standardised targets, so that one learning rate suits prices and stars alike."""

    name = problem_type = "regression"
    has_classes = False

    mean: float = 0.0
    deviation: float = 1.0

    def names_in(self, answer: float) -> Sequence[str]:
        return []

    def strata(self, answers: Sequence[float]) -> list[list[str]]:
        """Bands of equal size."""
        bands = max(1, min(_MOST_BANDS, len(answers) // _LEAST_BAND_ROWS))
        ranks = {row: rank for rank, row in enumerate(sorted(range(len(answers)), key=answers.__getitem__))}
        return [[str(ranks[row] * bands // len(answers))] for row in range(len(answers))]

    def count(self, answers: Iterable[float]) -> Counter[Any]:
        return Counter(answers)

    def describe(self, answers: Sequence[float]) -> str:
        return f"from {min(answers):g} to {max(answers):g}"

    def for_training(self, texts: Sequence[Any], answers: Sequence[float]) -> Self:
        return replace(self, mean=fmean(answers), deviation=pstdev(answers) or 1.0)

    def enter_training(self, output: Linear) -> None:
        _rescale(output, -self.mean / self.deviation, 1 / self.deviation)

    def leave_training(self, output: Linear) -> None:
        _rescale(output, self.mean, self.deviation)

    def to_target(self, answer: float) -> float:
        return (answer - self.mean) / self.deviation

    def from_target(self, target: Any) -> float:
        return float(target * self.deviation + self.mean)

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        return (logits[:, 0] - targets) ** 2

    def decide(self, logits: Logits) -> dict[str, Any]:
        return {"label": self.labels[0], "score": self.answer(logits)}

    def answer(self, logits: Logits) -> float:
        return self.from_target(logits[0])

    def blind_answers(self, true: Sequence[float]) -> dict[str, Any]:
        return {f"the mean, {fmean(true):g}": fmean(true)}

    def measure(self, true: Sequence[float], predicted: Sequence[float]) -> Measures:
        both = np.array([true, predicted], float)
        overall = {"pearson": _correlation(*both), "spearman": _correlation(*map(_ranks, both))}
        return Measures(overall | {"rmse": math.dist(true, predicted) / math.sqrt(len(true))}, {}, [])


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return np.corrcoef(one, other)[0, 1] if np.ptp(one) and np.ptp(other) else math.nan


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank. SciPy has this, but an export is scored without it."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[groups]


def _rescale(layer: Linear, shift: float, factor: float) -> None:
    """Make the layer give `output * factor + shift`."""
    layer.weight.detach().mul_(factor)
    layer.bias.detach().mul_(factor).add_(shift)

"""What the tasks share that give a text labels, each with a probability."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..common.messages import listed_quoted
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from .encoding import Logits, Tensor
from .whole_text import WholeTextTask

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class LabellingTask(WholeTextTask):
    choice: Choice = Choice()  # noqa: RUF009 (it is frozen)

    def choosing(self, choice: Choice) -> Self:
        super().choosing(Choice(threshold=choice.threshold))
        return replace(self, choice=choice)

    def soft_target(self, soft_label: Sequence[Mapping[str, Any]]) -> list[float]:
        scores = {each["label"]: each["score"] for each in soft_label}
        if unknown := sorted(scores.keys() - self.numbers.keys()):
            raise LaSAError(f"A soft label has {listed_quoted(unknown)}, which the model lacks.")
        return [scores.get(label, 0.0) for label in self.labels]

    def with_soft_targets(self, targets: Tensor, soft: Sequence[list[float] | None]) -> Tensor:
        from torch.nn.functional import one_hot

        hard = (one_hot(targets, len(self.labels)) if self.has_one_class else targets).float()
        return hard.new_tensor([own or other for own, other in zip(soft, hard.tolist(), strict=True)])

    @abstractmethod
    def confidence(self, probabilities: np.ndarray) -> float:
        """How sure the model is of its answer, for a text like its training rows."""

    def familiarity(self, logits: Logits) -> float | None:
        """The chance that a text is such a one, if the model can tell. Abstaining goes by their product."""
        return None

    def score_logits(self, true: Sequence[Any], logits: Sequence[Logits]) -> dict[str, Any]:
        """Also the `calibration_error` of the scores that `predict` writes, and the `accuracy_by_coverage`."""
        predicted = list(map(self.answer, logits))
        scores, hits, confidences, exact = [], [], [], []
        for wanted, given, row in zip(map(self.classes_in, true), predicted, logits, strict=True):
            probabilities = self.probabilities(np.asarray(row))
            scores += [float(probabilities[self.numbers[name]]) for name in self.names_in(given)]
            hits += [name in wanted for name in self.names_in(given)]
            familiarity = self.familiarity(row)
            confidences.append(self.confidence(probabilities) * (1 if familiarity is None else familiarity))
            exact.append(self.classes_in(given) == wanted)
        return self.score(true, predicted) | {
            "calibration_error": calibration_error(scores, hits),
            "accuracy_by_coverage": accuracy_by_coverage(confidences, exact),
        }


def calibration_error(scores: Sequence[float], are_right: Sequence[bool]) -> float | None:
    """The expected calibration error: within each of 15 equal bins, how far the scores are from the share right."""
    if not len(scores):
        return None
    stated = np.asarray(scores, dtype=float)
    bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, stated - np.asarray(are_right))).sum() / len(stated))


def accuracy_by_coverage(confidences: Sequence[float], are_right: Sequence[bool]) -> list[dict[str, float | None]]:
    """For some values of `abstain_below`, the share of rows that get an answer, and the share of those right."""
    answered = (np.asarray(are_right)[np.asarray(confidences) >= least] for least in _THRESHOLDS)
    return [
        {
            "abstain_below": least,
            "coverage": len(rows) / len(are_right),
            "accuracy": float(rows.mean()) if len(rows) else None,
        }
        for least, rows in zip(_THRESHOLDS, answered, strict=True)
    ]

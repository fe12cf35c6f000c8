"""What the tasks share that give a text labels, each with a probability."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.decoding_lasa import Choice
from .calibration import accuracy_by_coverage, calibration_error
from .encoding import Logits
from .whole_text import WholeTextTask


@dataclass(frozen=True)
class LabellingTask(WholeTextTask):
    choice: Choice = Choice()  # noqa: RUF009 (it is frozen)

    def choosing(self, choice: Choice) -> Self:
        return replace(self, choice=choice)

    @abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def confidence(self, probabilities: np.ndarray) -> float:
        """What `abstain_below` is compared with."""

    def score_logits(self, true: Sequence[Any], logits: Sequence[Logits]) -> dict[str, Any]:
        """Also the `calibration_error` of the scores that `predict` writes, and the `accuracy_by_coverage`."""
        predicted = list(map(self.answer, logits))
        scores, hits, confidences, exact = [], [], [], []
        for wanted, given, row in zip(map(self.classes_in, true), predicted, logits, strict=True):
            probabilities = self.probabilities(np.asarray(row))
            scores += [float(probabilities[self.numbers[name]]) for name in self.names_in(given)]
            hits += [name in wanted for name in self.names_in(given)]
            confidences.append(self.confidence(probabilities))
            exact.append(self.classes_in(given) == wanted)
        return self.score(true, predicted) | {
            "calibration_error": calibration_error(scores, hits),
            "accuracy_by_coverage": accuracy_by_coverage(confidences, exact),
        }

"""One label for each text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.messages import quoted
from ..core.decoding_lasa import Choice, one_label, sigmoid, softmax
from .encoding import Logits, Tensor
from .labelling import LabellingTask
from .metrics import Measures, measure_classes


@dataclass(frozen=True)
class Classes(LabellingTask):
    """`knows_none` is whether the model's logits are meant to compete with a 0, for "none of these"."""

    knows_none: bool = False

    name = "classes"
    has_one_class = takes_label_columns = takes_label_smoothing = True
    problem_type = "single_label_classification"

    def names_in(self, answer: str) -> Sequence[str]:
        return [answer]

    def to_target(self, answer: str) -> int | None:
        return self.numbers.get(answer)

    def from_target(self, target: int) -> str:
        return self.labels[target]

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits, targets, reduction="none", label_smoothing=smoothing)

    def decide(self, logits: Logits) -> dict[str, Any]:
        return one_label(np.asarray(logits), self.labels, self.choice, self.familiarity(logits))

    def decide_all(self, logits: np.ndarray) -> list[dict[str, Any]]:
        if self.choice != Choice():
            return super().decide_all(logits)
        best, labels = logits.argmax(1, keepdims=True), self.labels
        scores = 1 / np.exp(logits - np.take_along_axis(logits, best, 1)).sum(1)
        pairs = zip(best.ravel().tolist(), scores.tolist(), strict=True)
        return [{"label": labels[number], "score": score} for number, score in pairs]

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def confidence(self, probabilities: np.ndarray) -> float:
        return float(probabilities.max())

    def familiarity(self, logits: Logits) -> float | None:
        return float(sigmoid(np.logaddexp.reduce(np.asarray(logits, float)))) if self.knows_none else None

    def blind_answers(self, true: Sequence[str]) -> dict[str, Any]:
        return {f"the most frequent answer, {quoted(name)}": name for name, _ in self.count(true).most_common(1)}

    def evidence(self, logits: Tensor) -> Tensor:
        top, best = logits.topk(2, dim=1)
        is_best = logits.new_zeros(logits.shape).bool().scatter(1, best[:, :1], True)
        # For the likeliest label, 1 - p would round to zero.
        best_odds = top[:, :1] - logits.masked_fill(is_best, float("-inf")).logsumexp(1, keepdim=True)
        log_p = logits.log_softmax(1).masked_fill(is_best, -1.0)
        return best_odds.where(is_best, log_p - (-log_p.exp()).log1p())

    def measure(self, true: Sequence[str], predicted: Sequence[str]) -> Measures:
        return measure_classes(self.labels, true, predicted)

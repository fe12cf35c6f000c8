"""Any number of labels for each text."""

from collections import Counter
from collections.abc import Sequence
from operator import eq
from statistics import fmean
from typing import Any

import numpy as np

from ..common.messages import listed_quoted, quoted
from ..core.decoding_lasa import least_certainty, several_labels, sigmoid
from .encoding import Logits, Tensor
from .labelling import LabellingTask
from .metrics import Measures, measure_claims


class MultiLabel(LabellingTask):
    name = "multi-label"
    takes_label_columns = True
    problem_type = "multi_label_classification"

    def to_target(self, answer: list[str]) -> list[float]:
        return [float(name in answer) for name in self.labels]

    def from_target(self, target: Sequence[float]) -> list[str]:
        return [name for name, flag in zip(self.labels, target, strict=True) if flag]

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, targets, reduction="none").mean(1)

    def decide(self, logits: Logits) -> dict[str, Any]:
        return several_labels(np.asarray(logits), self.labels, self.choice)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def confidence(self, probabilities: np.ndarray) -> float:
        return least_certainty(probabilities)

    def blind_answers(self, true: Sequence[Any]) -> dict[str, Any]:
        sets = Counter(tuple(sorted(answer)) for answer in true if answer).most_common(1)
        return {f"the most frequent answer, {listed_quoted(names)}": list(names) for names, _ in sets} | {
            f"the most frequent label, {quoted(name)}": [name] for name, _ in self.count(true).most_common(1)
        }

    def measure(self, true: Sequence[Any], predicted: Sequence[Any]) -> Measures:
        wanted, given = ([self.claims("", answer) for answer in rows] for rows in (true, predicted))
        overall, classes = measure_claims(("micro_f1", "macro_f1"), wanted, given, self.labels)
        return Measures(
            overall | {"exact_match": fmean(map(eq, wanted, given))},
            classes,
            # A label that was missed, with each that was given wrongly to the same row.
            [(a, b) for t, p in zip(true, predicted, strict=True) for a in t if a not in p for b in p if b not in t],
        )

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        return {(None, frozenset(answer))} if metric == "exact_match" else super().claims(metric, answer)

"""From a text's logits to its labels, with numpy alone. The scores are those of Transformers' `pipeline`."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors_lasa import LaSAError


@dataclass(frozen=True)
class Choice:
    """How many labels to list beside the answer, and below which confidence to give no answer."""

    top_k: int | None = None
    abstain_below: float | None = None

    def __post_init__(self) -> None:
        count, least = self.top_k, self.abstain_below
        if count is not None and (isinstance(count, bool) or not isinstance(count, Integral) or count < 1):
            raise LaSAError(f"`top_k` has to be a whole number of at least 1, not {count!r}.")
        if least is not None and (isinstance(least, bool) or not isinstance(least, Real) or not 0 <= least <= 1):
            raise LaSAError(f"`abstain_below` has to be a probability from 0 to 1, not {least!r}.")


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def least_certainty(scores: np.ndarray) -> float:
    """The confidence in a set of labels: that of the label whose presence or absence is the most in doubt."""
    return float(np.maximum(scores, 1 - scores).min())


def one_label(logits: np.ndarray, labels: Sequence[str], choice: Choice) -> dict[str, Any]:
    scores = softmax(logits)
    best = int(scores.argmax())
    result = {"label": labels[best], "score": float(scores[best])}
    return _with_choice(result, scores, labels, choice, float(scores[best]), withheld=["label"])


def several_labels(logits: np.ndarray, labels: Sequence[str], choice: Choice) -> dict[str, Any]:
    scores = sigmoid(logits)
    chosen = sorted((pair for pair in zip(scores.tolist(), labels, strict=True) if pair[0] > 0.5), reverse=True)
    result = {"label": [label for _, label in chosen], "score": [score for score, _ in chosen]}
    return _with_choice(result, scores, labels, choice, least_certainty(scores), withheld=["label", "score"])


def _with_choice(
    result: dict[str, Any],
    scores: np.ndarray,
    labels: Sequence[str],
    choice: Choice,
    confidence: float,
    withheld: list[str],
) -> dict[str, Any]:
    if choice.abstain_below is not None:
        abstained = confidence < float(choice.abstain_below)
        result |= dict.fromkeys(withheld if abstained else ()) | {"abstained": abstained}
    if choice.top_k is not None:
        likeliest = np.argsort(-scores, kind="stable")[: choice.top_k]
        result["top_k"] = [{"label": labels[at], "score": float(scores[at])} for at in likeliest]
    return result

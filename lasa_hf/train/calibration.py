"""Making scores mean what they say, by a change that is folded into the output layer, or the config."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..core.decoding_lasa import DEFAULT_THRESHOLD
from ..tasks import Task

_LOG_SCALES = torch.linspace(-3, 3, 241)
_SHIFTS = torch.linspace(-6, 2, 81)
# The width, in logits, over which a row near a threshold counts in part: a threshold then keeps clear of the rows.
_SOFTNESS = 0.25
_MOST_ROWS = 5000
# A few dozen rows say less of the right scale than a recipe that knows its own. Hundreds outweigh this.
_FIRMNESS = 5.0
# Before calibration, a span that scores less is hardly ever an entity.
LEAST_ENTITY_SCORE = 3e-4
# A span head is overconfident. Few entities leave its scale near this.
_USUAL_ENTITY_SCALE = 0.4
# F1 is nearly flat around its peak, so a little of it is given up for precision and recall that lie this close.
_ALLOWED_GAP = 0.03


class Unseen(NamedTuple):
    """Numbers of rows, their logits or entities from models that did not train on them, and in words how.

    `gain` is the factor by which the saved model is expected to better those models' odds.
    """

    rows: list[int]
    outputs: list[Any]
    method: str
    gain: float


class Calibration(NamedTuple):
    """Logits become `scale * logits + shift`."""

    scale: float
    shift: Tensor

    def __call__(self, logits: Tensor) -> Tensor:
        return self.scale * logits + self.shift

    @torch.no_grad()
    def fold_into(self, output: nn.Linear) -> None:
        output.weight.mul_(self.scale)
        output.bias.mul_(self.scale).add_(self.shift.to(output.bias))


def target_matrix(targets: Sequence[Any], labels: int) -> Tensor:
    """From class numbers, or from lists of 0 and 1."""
    given = torch.tensor(targets)
    return (nn.functional.one_hot(given, labels) if given.ndim == 1 else given).float()


def calibrate(task: Task, logits: Tensor, targets: Tensor, prior: Tensor, firm: bool = False) -> Calibration:
    """From logits of rows that the model did not train on. It fits three numbers at most, so it hardly overfits.

    Args:
        prior: The part of each label's logit that stands for its frequency.
        firm: Whether the logits of classes are about right already, and change only if the rows clearly say so.
    """
    step = -(-len(logits) // _MOST_ROWS)
    logits, targets = logits[::step], targets[::step]
    if task.has_one_class:
        scale = fit_scale(logits - prior, targets, prior, firm)
        return Calibration(scale, (1 - scale) * prior)
    thresholds = _fit_thresholds(logits, targets)
    scale = fit_scale(logits - thresholds, targets, None)
    return Calibration(scale, -scale * thresholds)


def fit_scale(logits: Tensor, targets: Tensor, prior: Tensor | None, firm: bool = False) -> float:
    """The likeliest factor for logits, whose logarithm is taken to be standard normal or, if `firm`, near 0.

    With a `prior` to add to them, the logits are those of a softmax. Without, each is a sigmoid's.
    """

    def loss(log_scale: Tensor) -> float:
        scaled = log_scale.exp() * logits
        if prior is None:
            misfit = nn.functional.binary_cross_entropy_with_logits(scaled, targets, reduction="sum")
        else:
            misfit = nn.functional.cross_entropy(scaled + prior, targets, reduction="sum")
        return float(misfit + (_FIRMNESS * log_scale.abs() if firm else log_scale**2 / 2))

    return float(min(_LOG_SCALES, key=loss).exp())


def fit_shift(logits: Tensor, targets: Tensor) -> float:
    """The one number to add to sigmoids' logits for them to be the chances of these targets."""

    def loss(shift: Tensor) -> float:
        return float(nn.functional.binary_cross_entropy_with_logits(logits + shift, targets, reduction="sum"))

    return float(min(_SHIFTS, key=loss))


def calibrate_entities(scores: np.ndarray, are_right: np.ndarray, wanted: int, has_list: bool) -> dict[str, Any]:
    """A span head's settings, from the entities that it found in unseen rows with so many labelled ones."""
    logits, targets = torch.from_numpy(scores).logit(eps=1e-15), torch.from_numpy(are_right).double()
    line = torch.zeros(2, dtype=torch.double, requires_grad=True)
    optimizer = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scaled = _USUAL_ENTITY_SCALE * line[0].exp() * logits + line[1]
        total = nn.functional.binary_cross_entropy_with_logits(scaled, targets, reduction="sum")
        (total := total + 2 * line[0] ** 2 + line[1] ** 2 / 2).backward()
        return total

    optimizer.step(loss)
    scale, shift = round(_USUAL_ENTITY_SCALE * line[0].exp().item(), 4), round(line[1].item(), 4)
    chances = (scale * logits + shift).sigmoid()

    def merit(cut: Tensor) -> float:
        # The expected hits: the actual ones are noisy, and would flatter the rows that chose the threshold.
        hits, given = float(chances[logits > cut].sum()), max(1, int((logits > cut).sum()))
        excess = max(0.0, abs(hits / given - hits / wanted) - _ALLOWED_GAP)
        return 2 * hits / (given + wanted) - excess / 2 - 1e-4 * abs(float(cut))

    # A list's gains are sized to lift a new term over the default threshold.
    low, high = torch.tensor([LEAST_ENTITY_SCORE, DEFAULT_THRESHOLD if has_list else 0.99]).logit().tolist()
    threshold = (scale * max(torch.arange(low, high, 0.1), key=merit) + shift).sigmoid().clamp(0.01, 0.99)
    return {"entity_calibration": [scale, shift], "entity_threshold": round(float(threshold), 2)}


def _fit_thresholds(logits: Tensor, targets: Tensor) -> Tensor:
    """A threshold for each label, for the best sum of micro and macro F1.

    A rare label has too few rows to choose its own, so all lie on one line over the labels' mean logits.
    """
    level = logits.mean(0)
    level, used = level - level.mean(), targets.sum(0) > 0

    def merit(line: Tensor) -> float:
        chosen = ((logits - line[0] - line[1] * level) / _SOFTNESS).sigmoid()
        hits, sizes = 2 * (chosen * targets).sum(0), chosen.sum(0) + targets.sum(0)
        # Where the rows cannot tell, the thresholds stay.
        return float(hits.sum() / sizes.sum() + (hits / sizes)[used].mean() - 1e-3 * line.square().sum())

    if not used.any():
        return torch.zeros_like(level)
    lines = torch.cartesian_prod(torch.linspace(-5, 3, 65), torch.linspace(-0.5, 1, 7))
    offset, slope = max(lines, key=merit)
    return offset + slope * level

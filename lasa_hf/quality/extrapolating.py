"""From the scores of models that learned from fewer rows to those of the saved one.

A model's lead over the best blind answer, as odds, grows as a power of its rows. So its errors shrink by a power law
when it is good, and a model that has learned nothing gains nothing.
"""

from collections.abc import Sequence
from typing import Any

from ..tasks import Task
from ..tasks.whole_text import WholeTextTask

# Measured on validation splits, for classes and entities alike.
_POWER = 0.6
# The folds share their training rows, so their errors go together, and the curve is not the same for all data.
_WIDENING = 1.25


def gain_from(growth: float) -> float:
    """The factor on the odds, for so many times the rows."""
    return growth**_POWER


def extrapolate(task: Task, true: Sequence[Any], scores: dict[str, Any], gain: float) -> dict[str, Any]:
    """Every metric as if there were fewer mistakes in the same proportion. Counts stay as they were."""
    metric, found = next(iter(scores["metrics"].items()))
    answers = task.blind_answers(true).values() if isinstance(task, WholeTextTask) else ()
    blind = max((task.score(true, [answer] * len(true))["metrics"][metric] for answer in answers), default=0)
    fewer = 1.0
    if blind < found < 1:
        expected = blind + (1 - blind) * _raised((found - blind) / (1 - blind), gain)
        fewer = expected / (1 - expected) * (1 - found) / found

    def raised(figures: dict[str, Any], kept: Sequence[str] = ()) -> dict[str, Any]:
        return {name: value if name in kept else _raised(value, fewer) for name, value in figures.items()}

    scores = scores | {
        "metrics": raised(scores["metrics"]),
        "classes": {label: raised(row, ["support"]) for label, row in scores["classes"].items()},
    }
    if steps := scores.get("accuracy_by_coverage"):
        scores["accuracy_by_coverage"] = [raised(step, ["abstain_below", "coverage"]) for step in steps]
    return scores


def widened(interval: Sequence[float], score: float) -> list[float]:
    return [min(max(score + _WIDENING * (end - score), 0.0), 1.0) for end in interval]


def _raised(share: Any, factor: float) -> Any:
    return share if share is None or not 0 < share < 1 else share * factor / (share * factor + 1 - share)

"""What the scores of entities are worth: how often they are right, and what each threshold gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tasks.labelling import calibration_error
from ..tasks.mistakes import claim_of
from ..tasks.within_text import WithinTextTask

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)

Found = Sequence[list[dict[str, Any]]]


def above(threshold: float, task: WithinTextTask, texts: Sequence[Any], found: Found) -> list[Any]:
    """The answers, from each text's entities as a lower threshold gave them."""
    return list(map(task.answer_of, texts, ([each for each in row if each["score"] > threshold] for row in found)))


def judged(
    task: WithinTextTask, texts: Sequence[Any], true: Sequence[Any], found: Found
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each found entity's score, whether it is right, and the number of labelled entities."""
    wanted = [set(map(claim_of, entities)) for entities in map(task.entities_in, texts, true)]
    are_right = [claim_of(each) in claims for claims, row in zip(wanted, found, strict=True) for each in row]
    return np.array([each["score"] for row in found for each in row]), np.array(are_right, bool), sum(map(len, wanted))


def score_thresholds(own: float, scores: np.ndarray, are_right: np.ndarray, wanted: int) -> dict[str, Any]:
    """The calibration error is that of the entities above the model's `own` threshold, which `predict` writes."""
    steps = []
    for threshold in sorted({own, *THRESHOLDS}):
        hits, given = int(are_right[scores > threshold].sum()), int((scores > threshold).sum())
        shares = {"precision": hits / given if given else None, "recall": hits / max(1, wanted)}
        steps.append({"threshold": threshold, **shares, "f1": 2 * hits / max(1, given + wanted)})
    error = calibration_error(scores[scores > own].tolist(), are_right[scores > own].tolist())
    return {"threshold": own, "calibration_error": error, "by_threshold": steps}

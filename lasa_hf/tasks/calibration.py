"""Whether scores can be taken at their word."""

from collections.abc import Sequence

import numpy as np

_BINS = 10
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def calibration_error(scores: Sequence[float], are_right: Sequence[bool]) -> float | None:
    """The expected calibration error: within each tenth of the scale, how far the scores are from the share right."""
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

"""What the other rows say of each row's label.

A model repeats the labels that it was trained on, wrong ones too. So each row is also labelled by a ridge regression
on all the others, which takes one decomposition for all rows together.
"""

import numpy as np

from ...core.decoding_lasa import sigmoid, softmax

_PENALTIES = np.geomspace(0.1, 100, 7)
_SCALES = np.geomspace(0.5, 64, 15)
# The share of labels that the scale is fitted to expect wrong, so that those do not flatten it.
_WRONG = 0.1
_LEAST_ROWS = 3


def left_out_scores(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's prediction from a fit to all other rows, at the penalty that predicts best."""
    centred = vectors - vectors.mean(0)
    variances, axes = np.linalg.eigh(centred.T.astype(float) @ centred)
    rotated = centred @ axes / np.sqrt(max(variances.sum() / len(vectors), 1e-12))
    variances, deviations = (rotated**2).sum(0), targets - targets.mean(0)

    def errors(penalty: float) -> np.ndarray:
        shrunk = rotated / (variances + penalty)
        leverage = 1 / len(vectors) + (shrunk * rotated).sum(1, keepdims=True)
        return (deviations - shrunk @ (rotated.T @ deviations)) / (1 - leverage)

    return targets - min(map(errors, _PENALTIES), key=lambda error: float((error**2).sum()))


def second_opinion(vectors: np.ndarray, targets: np.ndarray, one_class: bool) -> np.ndarray:
    """Probabilities, which are the flatter the less the rows agree. `targets` has a 0 or 1 for each row and label."""
    if len(targets) < _LEAST_ROWS:
        return targets
    scores = left_out_scores(vectors, targets)

    def probabilities(scale: float) -> np.ndarray:
        return softmax(scale * scores) if one_class else sigmoid(scale * (scores - 0.5))

    def likelihood(scale: float) -> float:
        stated = probabilities(scale)
        of_given = stated[targets > 0] if one_class else 1 - np.abs(stated - targets)
        return float(np.log((1 - _WRONG) * of_given + _WRONG / targets.shape[1]).sum())

    # Other rows cannot speak for a label that hardly any of them has.
    is_rare = (targets[:, targets.sum(0) < _LEAST_ROWS] > 0).any(1, keepdims=True)
    return np.where(is_rare, targets, probabilities(max(_SCALES, key=likelihood)))


def doubt(probabilities: np.ndarray, targets: np.ndarray, one_class: bool) -> np.ndarray:
    """From -1 to 1: by how much another answer is likelier than the given one."""
    if not one_class:
        return 2 * np.abs(probabilities - targets).max(1) - 1
    return (probabilities * (1 - targets)).max(1) - (probabilities * targets).sum(1)

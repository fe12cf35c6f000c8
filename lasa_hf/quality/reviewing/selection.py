"""The unlabelled rows that a model would learn the most from, and those that would tell how good it is."""

import heapq
from collections.abc import Iterable

import numpy as np

from ...data.dialects.reviews import text_id
from .rows import Item

# For each row that is wanted, so many of the most uncertain are considered.
CANDIDATES = 10
_LEAST_CANDIDATES = 100
# Of centred vectors. Below this cosine, one text's label says nothing about another's.
_UNRELATED = 0.35


def random_sample(items: Iterable[Item], count: int) -> list[Item]:
    """At most half of the items. Their checksums decide, so every round draws the same, whatever the model."""
    drawn = heapq.nsmallest(2 * count, items, key=lambda item: text_id(item.texts))
    return drawn[: len(drawn) // 2]


def uncertainty(probabilities: np.ndarray, one_class: bool) -> np.ndarray:
    """From 0 to 1: how close the second label is to the first or, of several, the most doubtful one to a half."""
    if not one_class:
        return 1 - np.abs(2 * probabilities - 1).min(1)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return 1 - (first - second)


def centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Of unit length, and without what all the texts have in common."""
    moved = vectors - centre
    return moved / np.linalg.norm(moved, axis=1, keepdims=True).clip(min=1e-6)


def worth_labelling(
    vectors: np.ndarray, needs: np.ndarray, count: int, labelled: np.ndarray | None = None
) -> list[int]:
    """In turn, the row that brings the most rows in need nearer to a labelled one, as in uncertainty herding (Bae et
    al. 2025). So the rows are typical of what the model lacks, and unlike each other.

    Args:
        vectors: The rows', `centred`.
        needs: How much each row needs a label nearby, such as its `uncertainty`.
        labelled: The vectors of the rows that have labels.
    """
    candidates = np.argsort(-needs, kind="stable")[: max(_LEAST_CANDIDATES, 3 * count)]
    nearest = (vectors @ (vectors[:0] if labelled is None else labelled).T).max(1, initial=_UNRELATED)
    closer = (vectors[candidates] @ vectors.T - nearest).clip(min=0)
    gains, chosen = closer @ needs, []
    for _ in range(min(count, len(candidates))):
        chosen.append(int(candidates[best := gains.argmax()]))
        rows = np.flatnonzero(closer[best])
        covered = np.minimum(closer[:, rows], closer[best, rows])
        closer[:, rows] -= covered
        gains -= covered @ needs[rows]
        gains[best] = -np.inf
    return chosen

"""The unlabelled rows that a model would learn the most from, and those that would tell how good it is."""

import heapq
import warnings
from collections.abc import Iterable

import numpy as np

from ...data.dialects.reviews import text_id
from .rows import Item

# For each row that is wanted, so many of the most uncertain are considered.
CANDIDATES = 10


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


def varied(vectors: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """The row nearest the middle of each of `count` clusters, as in Zhdanov's diverse mini-batch active learning."""
    from sklearn.cluster import KMeans

    if len(vectors) <= count:
        return list(range(len(vectors)))
    with warnings.catch_warnings(action="ignore"):  # Texts that differ can have one vector.
        distances = KMeans(count, n_init=1, random_state=0).fit_transform(vectors, sample_weight=weights + 1e-6)
    chosen = []
    for cluster in range(count):
        chosen.append(row := int(distances[:, cluster].argmin()))
        distances[row] = np.inf
    return chosen

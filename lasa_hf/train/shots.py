"""Sampling a few examples of each class."""

import random
from collections import Counter

from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..data.rows import answers_of
from ..tasks import Task


def sample_shots(examples: Dataset, task: Task, shots: int, seed: int) -> Dataset:
    """Random rows, until each label or entity type is in `shots` of them. For regression, `shots` rows in all."""
    labels = answers_of(examples)
    seen: Counter[str] = Counter()
    chosen = []
    for row in random.Random(seed).sample(range(len(labels)), len(labels)):
        # Rows without any label or entity count as one more class.
        classes = task.classes_in(labels[row])
        if any(seen[name] < shots for name in classes or [""]):
            seen.update(classes or [""])
            chosen.append(row)
    if short := sorted(name for name, count in seen.items() if count < shots and (name or not task.has_classes)):
        warn(f"There are fewer than {shots} training rows{f' for {listed_quoted(short)}' * any(short)}. All are used.")
    return examples.select(sorted(chosen))

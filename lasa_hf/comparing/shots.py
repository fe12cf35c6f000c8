"""Sampling a few examples of each class."""

import random
from collections import Counter

from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..data.examples import names_in
from ..tables.options import REGRESSION, TAGGING, Schema
from ..tasks.tags import marks_entities


def sample_shots(examples: Dataset, schema: Schema, shots: int, seed: int) -> Dataset:
    """Random rows, until each label or entity type is in `shots` of them. For regression, `shots` rows in all."""
    labels = examples.select_columns("label").to_dict()["label"]
    entities = schema.task == TAGGING and marks_entities(schema.labels)
    seen: Counter[str] = Counter()
    chosen = []
    for row in random.Random(seed).sample(range(len(labels)), len(labels)):
        names = [] if schema.task == REGRESSION else names_in(labels[row])
        # Rows without any label or entity count as one more class.
        classes = {name[2:] for name in names if name != "O"} if entities else set(names)
        if any(seen[name] < shots for name in classes or [""]):
            seen.update(classes or [""])
            chosen.append(row)
    if short := sorted(name for name, count in seen.items() if count < shots and (name or schema.task == REGRESSION)):
        warn(f"There are fewer than {shots} training rows{f' for {listed_quoted(short)}' * any(short)}. All are used.")
    return examples.select(sorted(chosen))

"""Holding out part of the training data."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

from datasets import Dataset

from ..common.messages import warn
from ..core.errors_lasa import LaSAError
from ..tables.options import REGRESSION
from .examples import TEXT_KEYS, names_in

_MOST_BANDS = 10
_LEAST_BAND_ROWS = 10


def _strata(values: list[Any], task: str) -> list[list[str]]:
    """The labels to spread evenly, for each row. Numbers are put in bands of equal size."""
    if task != REGRESSION:
        return [sorted(set(names_in(value))) or [""] for value in values]
    bands = max(1, min(_MOST_BANDS, len(values) // _LEAST_BAND_ROWS))
    ranks = {row: rank for rank, row in enumerate(sorted(range(len(values)), key=values.__getitem__))}
    return [[str(ranks[row] * bands // len(values))] for row in range(len(values))]


def split_examples(examples: Dataset, task: str, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Hold out about `share` of each label's rows: at least one, and never all. A `group` stays on one side.

    scikit-learn's stratified splits refuse a class of one row and more classes than held-out rows, and take no sets
    of labels.
    """
    columns = examples.to_dict()
    strata = _strata(columns["label"], task)
    frequency = Counter(name for names in strata for name in names)
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row in range(len(examples)):
        groups[("group" in columns and columns["group"][row]) or row].append(row)
    by_rarest_label = defaultdict(list)
    for rows in groups.values():
        by_rarest_label[min((frequency[name], name) for row in rows for name in strata[row])].append(rows)

    generator = random.Random(seed)
    held_out: set[int] = set()
    for _, members in sorted(by_rarest_label.items()):
        generator.shuffle(members)
        wanted = max(1, round(share * sum(map(len, members))))
        taken: list[int] = []
        for rows in members[1:]:
            if abs(len(taken) + len(rows) - wanted) < abs(len(taken) - wanted):
                taken += rows
        if not taken and len(members) > 1:
            taken = min(members, key=len)
        held_out.update(taken)
    if not held_out:
        unit = "group" if "group" in columns else "row"
        raise LaSAError(f"Nothing can be held out: no label has more than one {unit}. Add data, or pass `validation`.")
    return examples.select([row for row in range(len(examples)) if row not in held_out]), examples.select(
        sorted(held_out)
    )


def _comparable_texts(examples: Dataset) -> list[tuple[str, ...]]:
    columns = examples.select_columns([key for key in TEXT_KEYS if key in examples.column_names]).to_dict()
    rows = zip(*columns.values(), strict=True)
    return [tuple(" ".join(" ".join(names_in(text)).casefold().split()) for text in row) for row in rows]


def check_overlap(train: Dataset, validation: Dataset) -> int:
    """Warn of held-out rows whose text is in the training data too, and count them."""
    seen = set(_comparable_texts(train))
    repeated = sum(text in seen for text in _comparable_texts(validation))
    if repeated:
        warn(
            f"The text of {repeated:,} of the {len(validation):,} held-out rows also occurs in training, so the "
            "scores may be too high. In a held-out sample, `group_by` keeps such rows on one side."
        )
    return repeated

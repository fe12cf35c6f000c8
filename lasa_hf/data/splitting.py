"""Holding out part of the training data."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable

from datasets import Dataset

from ..common.messages import warn
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from ..tasks.encoding import joined
from .cutting import cut_document
from .rows import make_rows, text_columns


def split_examples(examples: Dataset, task: Task, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Hold out about `share` of each label's rows: at least one, and never all. A `group` stays on one side.

    scikit-learn's stratified splits refuse a class of one row and more classes than held-out rows, and take no sets
    of labels.
    """
    columns = examples.to_dict()
    strata = task.strata(columns["label"])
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
    if not held_out and not task.has_one_class:
        held_out = _any_groups(list(groups.values()), [task.classes_in(answer) for answer in columns["label"]], share)
    if not held_out:
        unit = "group" if "group" in columns else "row"
        raise LaSAError(f"Nothing can be held out: no label has more than one {unit}. Add data, or pass `validation`.")
    return examples.select([row for row in range(len(examples)) if row not in held_out]), examples.select(
        sorted(held_out)
    )


def fold_numbers(examples: Dataset, task: Task, folds: int, seed: int) -> list[int | None]:
    """Deal each label's rows out in turn, equal texts together. A class's only text is in no fold."""
    strata = task.strata(examples.to_dict()["label"])
    frequency = Counter(name for names in strata for name in names)
    alike = defaultdict(list)
    for row, text in enumerate(_comparable_texts(examples)):
        alike[text].append(row)
    by_rarest_label = defaultdict(list)
    for rows in random.Random(seed).sample(list(alike.values()), len(alike)):
        by_rarest_label[min((frequency[name], name) for name in strata[rows[0]])].append(rows)
    dealt = [
        rows
        for _, members in sorted(by_rarest_label.items())
        for rows in members
        if len(members) > 1 or (len(alike) > 1 and not task.has_one_class)
    ]
    numbers = {row: turn % folds for turn, rows in enumerate(dealt) for row in rows}
    return [numbers.get(row) for row in range(len(examples))]


def _any_groups(groups: list[list[int]], classes: list[set[str]], share: float) -> set[int]:
    """Of data too small to stratify: at best groups that have labels, and none that training would then lack."""
    labels = [set().union(*(classes[row] for row in rows)) for rows in groups]
    uses = Counter(name for names in labels for name in names)
    left, taken = set(range(len(groups))), set()

    def cost(group: int) -> tuple[bool, bool, int]:
        lost = sum(uses[name] == 1 for name in labels[group])
        return 0 < lost == len(+uses), not labels[group], lost

    for _ in range(min(max(1, round(share * len(groups))), len(groups) - 1)):
        left.remove(group := min(sorted(left), key=cost))
        uses.subtract(labels[group])
        taken.update(groups[group])
    return taken


def split_document(examples: Dataset, name: str, share: float) -> tuple[Dataset, Dataset, str]:
    """The two sides for data of one row, and in words what is held out."""
    if parts := cut_document(examples[0], share):
        warn(
            f"{name} is a single document, so its end is held out. The scores tell how well the model does on more of "
            "that document, and may be too high for others."
        )
        return make_rows([examples[0] | parts[0]]), make_rows([examples[0] | parts[1]]), "the end of the one document"
    warn(f"{name} is too little to hold anything out. The scores are for the training row, and say nothing of others.")
    return examples, examples, "the training row itself"


def _comparable_texts(examples: Dataset) -> list[tuple[str, ...]]:
    rows = zip(*text_columns(examples.to_dict()), strict=True)
    return [tuple(" ".join(joined(text).casefold().split()) for text in row) for row in rows]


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

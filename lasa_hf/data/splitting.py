"""Choosing rows by their labels: a sample to hold out, folds, or a few of each class."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain

from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from ..tasks.encoding import joined
from .cutting import cut_document
from .rows import answers_of, make_rows, text_columns


def split_examples(examples: Dataset, task: Task, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Hold out about `share` of each label's rows: at least one, and never all. A `group` stays on one side.

    scikit-learn's stratified splits refuse a class of one row and more classes than held-out rows, and take no sets
    of labels.
    """
    columns = examples.to_dict()
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row in range(len(examples)):
        groups[("group" in columns and columns["group"][row]) or row].append(row)
    generator = random.Random(seed)
    held_out: set[int] = set()
    for members in _strata(groups.values(), task.strata(columns["label"])):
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


def deal_folds(examples: Dataset, task: Task, folds: int, seed: int) -> list[tuple[int, ...]]:
    """Deal each label's rows out in turn, equal texts together. A class's only text is in no fold."""
    alike = defaultdict(list)
    for row, text in enumerate(_comparable_texts(examples)):
        alike[text].append(row)
    shuffled = random.Random(seed).sample(list(alike.values()), len(alike))
    dealt = [
        rows
        for members in _strata(shuffled, task.strata(answers_of(examples)))
        for rows in members
        if len(members) > 1 or (len(alike) > 1 and not task.has_one_class)
    ]
    return [tuple(sorted(chain(*dealt[fold::folds]))) for fold in range(folds)]


def _strata(groups: Iterable[list[int]], names: list[list[str]]) -> list[list[list[int]]]:
    """Groups of rows, sorted by the rarest label that each has."""
    frequency = Counter(chain(*names))
    by_rarest = defaultdict(list)
    for rows in groups:
        by_rarest[min((frequency[name], name) for row in rows for name in names[row])].append(rows)
    return [members for _, members in sorted(by_rarest.items())]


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

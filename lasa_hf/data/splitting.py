"""Choosing rows by their labels: a sample to hold out, folds, or a few of each class.

Copies and near-copies of a text stay on one side of every split, and one of them stands for all in a score.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from .copies import find_copies, linked
from .cutting import cut_document
from .rows import AUDIT, SCORED, answers_of, column, make_rows, text_columns


def copies_in(task: Task, *splits: Dataset) -> list[int]:
    """For each row of these splits in turn, the number of the first that it is a copy of."""
    parts = [rows.to_dict() for rows in splits]
    texts = [list(chain(*cells)) for cells in zip(*map(text_columns, parts), strict=True)]
    return find_copies(texts, [answer for part in parts for answer in part["label"]], task)


def scorable(rows: Dataset, copies: Sequence[int]) -> list[int]:
    """The rows that can score a model: one of each text, and only those that are like the texts it will get."""
    first: dict[int, int] = {}
    for row, source in enumerate(column(rows, "source")):
        if source in SCORED:
            first.setdefault(copies[row], row)
    return list(first.values())


def _groups(examples: Dataset, task: Task) -> tuple[list[list[int]], list[list[int]]]:
    """The rows that stay together, as copies or by their `group`: those that can score a model, and all."""
    copies, named = copies_in(task, examples), column(examples, "group") if "group" in examples.column_names else []
    first: dict[str, int] = {}
    links = [*enumerate(copies), *((row, first.setdefault(name, row)) for row, name in enumerate(named) if name)]
    groups, honest = defaultdict(list), set(scorable(examples, copies))
    for row, group in enumerate(linked(len(examples), links)):
        groups[group].append(row)
    return [rows for rows in groups.values() if not honest.isdisjoint(rows)], list(groups.values())


def split_examples(examples: Dataset, task: Task, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """Hold out about `share` of each label's rows: at least one, and never all.

    scikit-learn's stratified splits refuse a class of one row and more classes than held-out rows, and take no sets
    of labels.
    """
    is_grouped = "group" in examples.column_names
    # Rows that cannot score a model are the last resort: they still serve the Trainer's own evaluations.
    for groups in (*_groups(examples, task), [] if is_grouped else [[row] for row in range(len(examples))]):
        if held_out := _sample(groups, answers_of(examples), task, share, seed):
            return _sides(examples, held_out)
    unit = "group" if is_grouped else "row"
    raise LaSAError(f"Nothing can be held out: no label has more than one {unit}. Add data, or pass `validation`.")


def _sample(groups: list[list[int]], answers: list[Any], task: Task, share: float, seed: int) -> set[int]:
    generator = random.Random(seed)
    held_out: set[int] = set()
    for members in _strata(groups, task.strata(answers)):
        generator.shuffle(members)
        wanted = max(1, round(share * sum(map(len, members))))
        taken: list[int] = []
        for rows in members[1:]:
            if abs(len(taken) + len(rows) - wanted) < abs(len(taken) - wanted):
                taken += rows
        if not taken and len(members) > 1:
            taken = min(members, key=len)
        held_out.update(taken)
    return held_out if held_out or task.has_one_class else _any_groups(groups, [*map(task.classes_in, answers)], share)


def split_audit(examples: Dataset, task: Task) -> tuple[Dataset, Dataset] | None:
    """Hold out the audit rows and their copies, if there are such rows and others."""
    if AUDIT not in (sources := column(examples, "source")):
        return None
    groups = [rows for rows in _groups(examples, task)[0] if any(sources[row] == AUDIT for row in rows)]
    return _sides(examples, held_out) if len(held_out := set(chain(*groups))) < len(examples) else None


def _sides(examples: Dataset, held_out: set[int]) -> tuple[Dataset, Dataset]:
    return examples.select(sorted({*range(len(examples))} - held_out)), examples.select(sorted(held_out))


def deal_folds(examples: Dataset, task: Task, folds: int, seed: int) -> list[tuple[int, ...]]:
    """Deal each label's texts out in turn. A class's only text is in no fold.

    Nor is a row that cannot score a model, unless none can: the folds then serve to calibrate it.
    """
    groups = next(filter(None, _groups(examples, task)))
    dealt = [
        rows
        for members in _strata(random.Random(seed).sample(groups, len(groups)), task.strata(answers_of(examples)))
        for rows in members
        if len(members) > 1 or (len(groups) > 1 and not task.has_one_class)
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
    return examples, examples, "the training row itself"


def check_overlap(train: Dataset, validation: Dataset, task: Task) -> tuple[list[int], int]:
    """The held-out rows that can score a model, and how many cannot because their text is in training too."""
    copies = copies_in(task, train, validation)[len(train) :]
    if repeated := sum(first < len(train) for first in copies):
        warn(
            f"The text of {repeated:,} of the {len(validation):,} held-out rows also occurs in training, or nearly "
            "so. Such rows score too high, and `lasa train` leaves them out of its scores."
        )
    return [row for row in scorable(validation, copies) if copies[row] >= len(train)], repeated

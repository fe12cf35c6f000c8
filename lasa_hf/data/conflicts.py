"""Rows that give one text different labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..common.messages import counted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Regression, Task, asked_task
from ..tasks.encoding import joined
from .omissions import Places
from .options import ReadOptions
from .rows import Example, text_columns

# Public data sets have a few in a thousand, where people disagreed.
_MOST_SHARE = 0.1
_LEAST_TEXTS = 3
# So that a stream's memory stays flat.
_MOST_REMEMBERED = 200_000
_SEVERAL = re.compile(r"[\[|;,]")


def _key(example: Example) -> tuple[str, ...]:
    return tuple(" ".join(joined(text).split()) for text in text_columns(example))


def watch_conflicts(examples: Iterable[Example], name: str, task: Task, options: ReadOptions) -> Iterator[Example]:
    """The same examples. A few such rows are votes, which training averages; many show another task than classes."""
    firsts: dict[int, tuple[int, str]] = {}
    texts, places = set[int](), Places()
    for example in examples:
        key, label = hash(_key(example)), hash(repr(example["label"]))
        if key not in firsts and len(firsts) < _MOST_REMEMBERED:
            firsts[key] = label, example["place"]
        elif key in firsts and key not in texts and firsts[key][0] != label and not isinstance(task, Regression):
            texts.add(key)
            places.add(f"{example['place']} against {firsts[key][1]}")
        yield example
    problem = f"{name} has {counted(len(texts), 'text')} with different labels in different rows: {places}."
    is_common = len(texts) >= max(_LEAST_TEXTS, _MOST_SHARE * len(firsts))
    if is_common and task.has_one_class and not asked_task(options.task):
        raise LaSAError(
            f"{problem} Keep only the right rows; or pass `task='multi-label'` if a text has all its labels, "
            "`task='classes'` if each row is one person's vote, or `text_pair` if another column tells them apart."
        )
    if texts:
        warn(f"{problem} Each row counts as one vote.")


def is_one_label(cell: Any) -> bool:
    return not isinstance(cell, list) and not _SEVERAL.search(str(cell))


def with_labels_joined(examples: Iterable[Example]) -> Iterator[Example]:
    """For multi-label data with a row for each label of a text, where no row denies the labels of the others."""
    alike = defaultdict(list)
    for example in (rows := list(examples)):
        alike[_key(example)].append(example)
    for example in rows:
        if (group := alike[_key(example)])[0] is example:
            labels = sorted({name for row in group for name in row["label"]})
            yield from group if all(row["label"] == labels for row in group) else [example | {"label": labels}]

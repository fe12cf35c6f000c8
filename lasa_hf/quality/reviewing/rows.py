"""Sorting the rows under review into those with a label and those without."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...common.messages import listed_quoted, logger, warn
from ...data.dialects.reviews import ID, is_review, text_id
from ...data.examples import describe_columns
from ...data.joining import join_examples
from ...data.parts import Part
from ...data.rows import AUDIT, text_columns
from ...data.table import cell_text
from ...tasks import Task


class Item(NamedTuple):
    place: str
    texts: list[str]
    label: Any = None
    is_reviewed: bool = False
    is_audit: bool = False


def sort_rows(parts: Sequence[Part], task: Task) -> tuple[list[Item], Callable[[], Iterator[Item]]]:
    """The rows whose labels the model knows, and what streams the unlabelled texts. No copy or empty text."""
    for part in parts:
        logger.info(f"Read {describe_columns(part.table, part.texts, part.label)}")

    def place(file: str, within: str) -> str:
        return f"{Path(file).name}, {within}" if len(parts) > 1 else within

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*: set aside [\d,]+ rows? without a label")
        examples = join_examples(parts, task)[1] if any(part.label for part in parts) else []
    reviews = (part for part in parts if part.label and is_review(part.table))
    reviewed = {cell_text(row.cells[ID]).strip() for part in reviews for row in part.rows}
    # Copies would vouch for each other's label, and one correction serves them all.
    distinct: dict[tuple[str, frozenset[str]], Item] = {}
    for row in (row for row in examples if any(text_columns(row))):
        key = text_id(texts := text_columns(row))
        item = Item(place(row["file"], row["place"]), texts, row["label"], key in reviewed, row["source"] == AUDIT)
        distinct.setdefault((key, frozenset(task.classes_in(item.label))), item)
    labelled = list(distinct.values())
    if unknown := sorted(task.count(item.label for item in labelled).keys() - task.numbers.keys()):
        warn(f"The model lacks the labels {listed_quoted(unknown)}, so their rows are not checked.")

    def unlabelled() -> Iterator[Item]:
        seen = {key for key, _ in distinct}
        for part in (part for part in parts if not is_review(part.table)):
            for row, texts in part.all_rows():
                if any(texts) and (key := text_id(texts)) not in seen:
                    seen.add(key)
                    yield Item(place(part.table.name, row.place), texts)

    return [item for item in labelled if task.classes_in(item.label) <= task.numbers.keys()], unlabelled

"""Giving a model a term list, and finding out from labelled rows how far it may trust that."""

import random
from typing import Any

import torch
from datasets import Dataset

from ..common.messages import listed_quoted, warn
from ..core.term_layers_lasa import CountedEvidence, TypeVectors
from ..core.term_list_lasa import TermList
from ..core.tokenization_lasa import LaSATokenizer
from ..tasks import Task

# More would hardly change the counts' ratios.
_MOST_COUNTED_ROWS = 4000
_BATCH_ROWS = 16


def add_terms(tokenizer: LaSATokenizer, terms: TermList | None, task: Task) -> list[str] | None:
    """Add to the tokenizer's list. Its types keep their numbers, and the entity types join them, for later edits."""
    terms = TermList() if terms is None else terms
    labelled = sorted(task.entity_types)
    named = {label.casefold() for label in labelled}
    if labelled and (others := [name for name in terms.types if name.casefold() not in named]):
        warn(
            f"No label is named like the list's {listed_quoted(others)}. Such terms help only where the labelled rows "
            f"show which of {listed_quoted(labelled)} they are."
        )
    types = dict.fromkeys([*(tokenizer.term_types or ()), *terms.types, *labelled])
    tokenizer._start_terms(terms if tokenizer.terms is None else tokenizer.terms | terms, list(types))
    return tokenizer.term_types


@torch.no_grad()
def keep_type_vectors(before: Any, model: Any) -> None:
    """With more types a classifier's table no longer fits, and loading would clear what it knew of the old ones."""
    if isinstance(before.term_layer, TypeVectors) and isinstance(model.term_layer, TypeVectors):
        for old, new in zip(before.term_layer.parameters(), model.term_layer.parameters(), strict=True):
            new[: len(old)] = old


@torch.no_grad()
def count_matches(model: Any, rows: Dataset, collator: Any, after_guessed_rows: bool = False) -> None:
    """Count each labelled row once, with the final weights, in place of what the model counted in every epoch."""
    if not isinstance(layer := getattr(model, "term_layer", None), CountedEvidence):
        return
    chosen = rows.select(sorted(random.Random(0).sample(range(len(rows)), min(len(rows), _MOST_COUNTED_ROWS))))
    by_length = sorted(chosen, key=lambda row: len(row["input_ids"]))
    model.eval()
    layer.forget()
    layer.train()
    for start in range(0, len(by_length), _BATCH_ROWS):
        model(
            **{
                name: value.to(model.device)
                for name, value in collator(by_length[start : start + _BATCH_ROWS]).items()
            }
        )
    layer.eval()
    if after_guessed_rows:
        # The first model's labels have taught caution with what is not listed, so the list counts as half as full.
        layer.labelled *= 2


def describe_terms(tokenizer: LaSATokenizer, rows: Dataset) -> dict[str, Any]:
    """What the report says of the list."""
    if tokenizer.terms is None:
        return {}
    matches = sum(
        code % 2 for batch in rows.select_columns("term_ids").iter(1000) for row in batch["term_ids"] for code in row
    )
    if not matches and (len(tokenizer.terms) or not tokenizer.terms.has_ids):
        warn("No term of the list occurs in the training rows, so the model cannot learn how far to trust it.")
    return {"terms": len(tokenizer.terms), "term_matches": matches}

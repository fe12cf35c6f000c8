"""What a prediction adds to a row."""

from collections.abc import Sequence
from typing import Any

from ..core.errors_lasa import LaSAError
from ..tasks.encoding import joined
from .backends.base import Backend
from .listed import with_matches


def check_has_spans(reader: Backend, name: object) -> None:
    if "span_ids" not in reader.tokenizer.model_input_names:
        raise LaSAError(f"{name} is not a LaSA model, so it has no spans.")


def results_of(reader: Backend, texts: Sequence[list[Any]], spans: bool) -> list[dict[str, Any]]:
    """For one or two columns of texts: the task's result, the term list's matches and, if asked, the spans."""
    results = []
    for result, *read in zip(reader.task.results(reader, texts), *texts, strict=True):
        row_texts = list(map(joined, read))
        results.append(with_matches(result, row_texts, reader.tokenizer))
        if spans:
            results[-1].update(zip(("spans", "pair_spans"), map(reader.tokenizer.segment, row_texts), strict=False))
    return results


def kept_names(columns: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """The name under which each of the input's columns stands beside the `added` ones."""
    names = {}
    for column in columns:
        name = column
        while name in added or (name != column and name in columns):
            name = f"input_{name}"
        names[column] = name
    return names

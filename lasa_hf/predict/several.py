"""Two models that answer in one row: one with its label, and one with its entities."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors_lasa import LaSAError
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms, to_term_list
from .backends.base import Backend


def together(named: Sequence[tuple[object, Backend]], terms: Terms | None) -> Backend:
    """One back end for these, each beside its name. `terms` go to the models that have a list."""
    added = None if terms is None else to_term_list(terms)
    any_has_list = any(backend.terms is not None for _, backend in named)
    names: dict[str, object] = {}
    parts = {}
    for name, backend in named:
        key = "entities" if isinstance(backend.task, WithinTextTask) else "label"
        if key in names:
            raise LaSAError(
                f"{names[key]} and {name} would both give {key!r}. Only a classifier and an entity model go together."
            )
        if len(named) > 1 and len(backend.task.texts) == 2:
            raise LaSAError(f"{name} takes pairs of texts, so it cannot share its rows with another model.")
        names[key], parts[key] = name, backend if any_has_list and backend.terms is None else backend.with_terms(added)
    if not parts:
        raise LaSAError("Name at least one model.")
    return replace(parts["entities"], labeller=parts["label"]) if len(parts) > 1 else parts[key]

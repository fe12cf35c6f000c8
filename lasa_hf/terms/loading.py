"""From whatever a user gives as a term list to a `TermList`."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from ..core.errors_lasa import ArgumentTypeError
from ..core.term_list_lasa import TermList, TermSource
from . import term_list

Terms = TermSource | Sequence[TermSource]


def to_term_list(value: Terms, encoding: str | None = None) -> TermList:
    """One list from a `TermList`, a mapping from terms to types, a path, or several of these."""
    if isinstance(value, str | os.PathLike):
        return term_list.TermList.load(value, encoding=encoding)
    if isinstance(value, TermList | Mapping):
        return term_list.TermList.of(value)
    if not isinstance(value, list | tuple) or any(isinstance(part, list | tuple) for part in value):
        raise ArgumentTypeError(f"`terms` takes a TermList, a mapping, a path or a list of them, not {value!r:.60}.")
    return reduce(or_, (to_term_list(part, encoding) for part in value)) if value else term_list.TermList()

"""From whatever a user gives as a term list to a `TermList`."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_

from ..core.errors_lasa import ArgumentTypeError
from ..core.files_lasa import StrPath
from ..core.term_list_lasa import TermList, Types

TermSource = TermList | Mapping[str, Types] | StrPath
Terms = TermSource | Sequence[TermSource]


def to_term_list(value: Terms) -> TermList:
    """One list from a `TermList`, a mapping from terms to types, a path, or several of these."""
    if isinstance(value, TermList):
        return value
    if isinstance(value, Mapping):
        return TermList(value)
    if isinstance(value, str | os.PathLike):
        return TermList.load(value)
    if not isinstance(value, list | tuple) or any(isinstance(part, list | tuple) for part in value):
        raise ArgumentTypeError(f"`terms` takes a TermList, a mapping, a path or a list of them, not {value!r:.60}.")
    return reduce(or_, map(to_term_list, value)) if value else TermList()

"""`term_ids`: a list's matches as one number for each piece. The model sees a match's types, and never its term.

The number is 0 outside matches. Its lowest bit marks a match's first piece. Above that stand up to `TYPE_SLOTS` digits
of `SLOT_BITS` bits, one for each type: twice the type's place in `term_types` counted from 1, plus 1 if the letter
case agrees.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .errors_lasa import ArgumentTypeError, LaSAError
from .ngram_index_lasa import spread
from .term_list_lasa import TermList
from .term_search_lasa import MatchTypes

TYPE_SLOTS = 5
SLOT_BITS = 12
MAX_TYPES = 2 ** (SLOT_BITS - 1) - 1

# No match crosses a blank line.
_SEPARATOR = " \n\n "

PUBLISHED = "The term list is published with the model: whoever can download the model can read every term."


def read_term_types(types: Any) -> list[str]:
    if isinstance(types, str) or not isinstance(types, Sequence) or not all(isinstance(name, str) for name in types):
        raise ArgumentTypeError(f"`term_types` takes a list of names, such as `terms.types`, not {types!r:.60}.")
    if not types:
        raise LaSAError("The term list is empty, so it has no types to learn from.")
    if len(set(types)) < len(types):
        raise LaSAError("`term_types` names a type twice.")
    if len(types) > MAX_TYPES:
        raise LaSAError(f"A model takes up to {MAX_TYPES:,} types of terms, and this list has {len(types):,}.")
    return list(types)


def check_known_types(terms: TermList, known: Sequence[str] | None) -> None:
    if known is None:
        raise LaSAError("This model was made without a term list, so it cannot use one. Train it with `terms`.")
    if unknown := sorted(set(terms.types) - set(known)):
        raise LaSAError(
            f"The model does not know the type {_some(unknown)}. It knows {_some(known)}. Rename the type in the "
            "list, or train again with it."
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:20])) + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")


class _Codes(dict[MatchTypes, int]):
    """From a match's `types` and `cased_types` to its number, without the lowest bit."""

    def __init__(self, term_types: Sequence[str]):
        self._numbers = {name: number for number, name in enumerate(term_types, start=1)}

    def __missing__(self, key: MatchTypes) -> int:
        types, cased = key
        kept = sorted(types, key=lambda name: name not in cased)[:TYPE_SLOTS]
        digits = (2 * self._numbers[name] + (name in cased) for name in kept)
        self[key] = code = sum(digit << (1 + slot * SLOT_BITS) for slot, digit in enumerate(digits))
        return code


_codes = lru_cache(maxsize=8)(_Codes)


def find_terms(texts: Iterable[str], terms: TermList, term_types: Sequence[str], spacing: int) -> np.ndarray:
    """The starts, the ends and the numbers of the texts' matches, with each text `spacing` after the one before."""
    texts = list(texts)
    starts, ends, types = terms._search.find_columns(_SEPARATOR.join(texts))
    matches = np.array([starts, ends, list(map(_codes(tuple(term_types)).__getitem__, types))], np.int64)
    if len(texts) > 1:
        matches[:2] += spread(matches[0], texts, _SEPARATOR, spacing) - matches[0]
    return matches


def mark_pieces(matches: np.ndarray, starts: np.ndarray, ends: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The number of each piece, which has this range in the texts and this place in the rows laid end to end."""
    # With one text to a call, each call of NumPy counts: `diff` and `clip` would take longer than all the rest.
    if not matches.size:
        return np.zeros(len(starts), np.int64)
    nearest = matches[1, :-1].searchsorted(starts, side="right")
    match_starts, match_ends, codes = matches.take(nearest, axis=1)
    inside = (starts < match_ends) & (match_starts < ends)
    codes += 1
    codes[1:] -= inside[:-1] & (nearest[1:] == nearest[:-1]) & (places[1:] - places[:-1] == 1)
    codes *= inside
    return codes


def mark_listed(
    entities: list[dict[str, Any]], text: str, terms: TermList | None, labels: Iterable[str] = ()
) -> list[dict[str, Any]]:
    """For a model with a list, add whether each entity is exactly one of the matches that it saw, and any id."""
    if terms is None or not entities:
        return entities
    matched = {match[:2] for match in terms.find(text)}
    marked = [entity | {"listed": (entity["start"], entity["end"]) in matched} for entity in entities]
    return terms.link(text, marked, labels)

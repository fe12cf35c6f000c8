"""A trained model's term list: adding to it for one call, and saying in a prediction what it matched."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..common.messages import counted, logger
from ..core.term_ids_lasa import check_known_types, mark_listed
from ..core.term_list_lasa import TermList
from ..terms.loading import Terms, to_term_list
from .backends.base import Backend

AnyReader = TypeVar("AnyReader", bound=Backend)


def terms_of(tokenizer: Any) -> TermList | None:
    """A stock model's tokenizer has none."""
    return getattr(tokenizer, "terms", None)


def with_terms(reader: AnyReader, terms: Terms | None) -> AnyReader:
    if terms is None:
        return reader
    added, tokenizer = to_term_list(terms), copy.copy(reader.tokenizer)
    check_known_types(added, getattr(tokenizer, "term_types", None))
    known = len(tokenizer.terms)
    tokenizer.terms |= added
    logger.info(f"Added {counted(len(tokenizer.terms) - known, 'new term')} to the model's {known:,}.")
    return replace(reader, tokenizer=tokenizer)


def with_matches(result: dict[str, Any], texts: Sequence[str], tokenizer: Any) -> dict[str, Any]:
    if (terms := terms_of(tokenizer)) is None:
        return result
    if "entities" in result:
        return result | {"entities": mark_listed(result["entities"], texts[0], terms)}
    return result | {
        name: [
            {"label": kind, "text": text[start:end], "start": start, "end": end}
            for start, end, kind in terms.match(text)
        ]
        for name, text in zip(("terms", "pair_terms"), texts, strict=False)
    }

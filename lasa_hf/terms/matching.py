"""Labelling data by a term list alone: the rule-based baseline."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..common.messages import logger
from ..core.term_list_lasa import TermList
from ..data.labels.reading import read_text
from ..data.options import ReadOptions
from ..data.table import Table
from .loading import Terms, to_term_list

if TYPE_CHECKING:
    from ..data.sources import Data


def listed_entities(terms: TermList, text: str, match_case: bool = False) -> list[dict[str, Any]]:
    """A text's matches as a model's entities are written: one for each of a term's types."""
    return [
        {"label": kind, "score": 1.0, "text": text[start:end], "start": start, "end": end}
        for start, end, types in longest_matches(terms, text, match_case)
        for kind in types
    ]


def longest_matches(terms: TermList, text: str, match_case: bool) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    reached = 0
    # A longer term in the wrong case must not hide a shorter one in the right case.
    for start, end, types, cased_types in terms.find(text, nested=match_case):
        if start >= reached and (kept := cased_types if match_case else types):
            reached = end
            yield start, end, kept


def match_terms(
    terms: Terms, data: "Data", *, split: str | None = None, match_case: bool = False, **options: Any
) -> Iterator[dict[str, Any]]:
    """Yield each row of the data, in order, with the list's matches as its `entities`, as `predict` gives them.

    Args:
        terms: A `TermList`, a mapping from terms to types, a path, or a list of these.
        data: Whatever `predict` takes.
        split: For a folder or a data set with several.
        match_case: Whether a match has to agree with the list in letter case, but for a capital first letter.
        **options: The reading flags, as for `load_data`.

    Example:
        >>> next(match_terms({"aspirin": "Chemical"}, ["Take aspirin."]))["entities"]
    """
    # Reading a list does not have to wait for these.
    from ..data.columns import find_texts
    from ..data.examples import describe_columns
    from ..data.sources import Source
    from ..tasks import Entities

    listed, reading, task = to_term_list(terms), ReadOptions(**options), Entities()
    source = Source(data, reading)
    table = source.open(source.choose(split, None), task, needs_labels=False)
    [column] = find_texts(table, reading, task)
    logger.info(f"Read {describe_columns(table, [column])}")
    names, texts = kept_names(table), ((row, read_text(task, table, row, column)) for row in table.rows())
    return (
        {name: row.cells[kept] for kept, name in names.items()}
        | {"entities": listed.link(text, listed_entities(listed, text, match_case))}
        for row, text in texts
    )


def kept_names(table: Table) -> dict[str, str]:
    free = "entities"
    while free in table.columns:
        free = f"input_{free}"
    return {column: free if column == "entities" else column for column in table.columns}

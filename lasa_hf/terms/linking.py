"""Giving a list's ids to entities that are already marked, and taking names from those that have one."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ..common.messages import logger
from ..core.errors_lasa import LaSAError
from ..core.linking_lasa import LINK_FIELDS, MIN_ID_SCORE
from ..core.term_list_lasa import TermList, make_entry, make_link
from ..data.options import ReadOptions
from ..data.rows import Example
from ..data.spans import span_items
from ..data.term_files.mentions import mention_records
from . import term_list
from .loading import Terms, to_term_list
from .matching import kept_names

if TYPE_CHECKING:
    from ..data.sources import Data


def link_terms(
    terms: Terms, data: "Data", *, split: str | None = None, min_score: float = MIN_ID_SCORE, **options: Any
) -> Iterator[dict[str, Any]]:
    """Yield each row of the data, in order, with an `id`, a `name` and an `id_score` for each of its `entities`.

    An entity keeps its other fields, and an id that it had as `input_id`.

    Args:
        terms: A `TermList` with ids, the path of one or of a model, or a list of these.
        data: Rows with entities, as `load_data` takes them.
        split: For a folder or a data set with several.
        min_score: How like a listed name an entity has to be, from 0 to 1.
        **options: The reading flags, as for `load_data`.
    """
    # Reading a list does not have to wait for these.
    from ..data.examples import describe_columns, stream_examples
    from ..data.sources import Source

    if not 0 <= min_score <= 1:
        raise LaSAError(f"`min_score` has to be from 0 to 1, not {min_score}.")
    if not (listed := to_term_list(terms)).has_ids:
        raise LaSAError("The term list has no ids. Give it a header that names the columns 'term', 'type' and 'id'.")
    source = Source(data, reading := ReadOptions(**options, task="entities"))
    table = source.open(source.choose(split, None), None, needs_labels=True)
    task, examples = stream_examples(table, rows := list(table.rows()), rows, reading)
    logger.info(f"Read {describe_columns(table, task.texts, task.label)}")
    # Entities that are read from a column of that name take its place.
    names = {name: name for name in table.columns} if task.label == ("entities",) else kept_names(table)

    def linked() -> Iterator[dict[str, Any]]:
        example = next(examples, None)
        for place, cells in rows:
            entities = None
            if example and example["place"] == place:  # A row without text or labels gives no example.
                given = _as_given(example, cells[task.label[0]])
                entities = listed.link(example["text"], given, task.labels, min_score)
                example = next(examples, None)
            yield {name: cells[kept] for kept, name in names.items()} | {"entities": entities}

    return linked()


def _as_given(example: Example, cell: Any) -> list[dict[str, Any]]:
    items = (item for item in span_items(cell) or () if isinstance(item, dict))
    given = {repr([item.get(key) for key in ("start", "end", "label")]): item for item in items}
    entities = []
    for each in example["label"]:
        start, end, label = place = [each["start"], each["end"], each["label"]]
        fields = each | given.get(repr(place), {})
        entity = {"label": label} | fields | {"text": example["text"][start:end]}
        entities.append({f"input_{key}" if key in LINK_FIELDS else key: value for key, value in entity.items()})
    return entities


def with_mentions(terms: TermList | None, examples: Iterable[Example]) -> TermList | None:
    """The list with the labelled mentions as further names of their ids."""
    records = mention_records(examples := list(examples))
    given = sum(bool(each.get("id")) for example in examples for each in example["label"])
    known = {link[2] for link in terms.links()} if terms and records else ()
    # Ids that neither come again with a name nor stand in the list may only number the annotations.
    if len(records) == given and not any(record.id in known for record in records):
        return terms
    entries = ((make_entry(record.term, record.kind), record.id) for record in records)
    links = [link for entry, identifier in entries if entry for link in make_link(entry, identifier)]
    logger.info("The labelled mentions are saved with the model, as names of their ids.")
    return (terms or term_list.TermList()) | term_list.TermList._from_entries(links)

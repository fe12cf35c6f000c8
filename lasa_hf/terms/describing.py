"""What a term list holds, and how well it fits some data."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..common.messages import listed_quoted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.term_list_lasa import TermList
from ..data.labels.reading import read_text
from ..data.options import ReadOptions
from ..data.table import NoLabelsError, Table
from .loading import Terms, to_term_list
from .matching import listed_entities

if TYPE_CHECKING:
    from ..data.sources import Data
    from ..tasks import Task

# One row's texts, and its answer.
Examples = Iterable[tuple[list[Any], Any]]


def describe_terms(
    terms: Terms,
    data: "Data | None" = None,
    *,
    split: str | None = None,
    texts_only: bool = False,
    match_case: bool = False,
    top: int = 10,
    **options: Any,
) -> dict[str, Any]:
    """Count a list's terms and, with data, what they match there.

    Args:
        terms: A `TermList`, a mapping from terms to types, a path, or a list of these.
        data: Whatever `load_data` takes, or whatever `predict` does.
        split: For a folder or a data set with several. By default the training split.
        texts_only: Whether to leave the data's labels aside.
        match_case: As for `match_terms`.
        top: How many terms each ranking holds.
        **options: The reading flags, as for `load_data`.

    Returns:
        The number of `terms`, that for each of the `types`, how many have `several_types`, and the `checksum`. With
        data, the `coverage`. With labelled entities also `metrics` and `classes` as `evaluate` gives them, the most
        `misleading` terms and the entities most often `missed`. With class labels, the `class_of_type`.
    """
    if top < 0:
        raise LaSAError(f"`top` cannot be {top}.")
    listed = to_term_list(terms)
    if data is None:
        return _counts(listed)
    task, examples = _read(data, split, texts_only, ReadOptions(**options))
    return _counts(listed) | _against(listed, task, examples, match_case, top)


def _counts(terms: TermList) -> dict[str, Any]:
    types: Counter[str] = Counter()
    several = 0
    for _, entries in groupby(terms._entries, key=lambda entry: entry.partition("\t")[0]):
        kinds = {entry.rpartition("\t")[2] for entry in entries}
        types.update(kinds)
        several += len(kinds) > 1
    by_type = dict(sorted(types.items()))
    ids = {"ids": len({link[2] for link in terms.links()})} if terms.has_ids else {}
    return {"terms": len(terms), **ids, "types": by_type, "several_types": several, "checksum": terms.checksum}


def _read(data: "Data", split: str | None, texts_only: bool, options: ReadOptions) -> tuple["Task | None", Examples]:
    # These bring `datasets`, which reading a list does not have to wait for.
    from ..data.columns import find_texts
    from ..data.examples import describe_columns, stream_examples
    from ..data.rows import text_columns
    from ..data.sources import Source
    from ..tasks import Entities

    source = Source(data, options)
    split = source.choose(split, "train")
    if not texts_only:
        try:
            table = source.open(split, None, needs_labels=True)
            rows = list(table.rows())
            task, stream = stream_examples(table, rows, rows, options)
            examples = [(text_columns(example), example["label"]) for example in stream]
        except NoLabelsError:
            if options.label or options.task not in (None, "pair"):
                raise
        else:
            logger.info(f"Read {describe_columns(table, task.texts, task.label)}")
            return task, examples

    def texts(table: Table, columns: tuple[str, ...]) -> Iterator[tuple[list[str], None]]:
        return (([read_text(Entities, table, row, column) for column in columns], None) for row in table.rows())

    table = source.open(split, None, needs_labels=False)
    columns = find_texts(table, options, None)
    logger.info(f"Read {describe_columns(table, columns)}")
    return None, texts(table, columns)


def _against(terms: TermList, task: Any, examples: Examples, match_case: bool, top: int) -> dict[str, Any]:
    from ..tasks.encoding import joined
    from ..tasks.metrics import measure_entities
    from .tallies import ClassAgreement, Coverage, EntityAgreement

    has_entities = task is not None and task.marks_entities
    # A text's parts of speech are no class of it.
    has_classes = task is not None and task.has_classes and task.takes_pairs
    coverage, entities, classes = Coverage(), EntityAgreement(), ClassAgreement()
    for texts, answer in examples:
        matches = [listed_entities(terms, joined(text), match_case) for text in texts]
        coverage.add(matches)
        if has_entities:
            entities.add(joined(texts[0]), matches[0], task.entities_in(texts[0], answer))
        elif has_classes:
            classes.add({match["label"] for found in matches for match in found}, task.classes_in(answer))
    report: dict[str, Any] = {"coverage": coverage.report(top)}
    if has_classes:
        report["class_of_type"] = classes.report()
    if has_entities:
        labelled = {claim[0] for claims in entities.true for claim in claims}
        if strange := sorted(set(report["coverage"]["matches_by_type"]) - labelled):
            warn(
                f"No labelled entity has the list's {listed_quoted(strange)}, so those matches count as wrong. The "
                f"data's types are {listed_quoted(sorted(labelled)) or 'none'}."
            )
        metrics, by_type, _ = measure_entities(entities.true, entities.matched)
        report |= {"metrics": metrics, "classes": by_type}
        report |= {"misleading": entities.misleading(top), "missed": entities.missed(top)}
    return report

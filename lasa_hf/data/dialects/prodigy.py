"""Prodigy's `db-out`: each task with its `answer`, and a `label`, the options in `accept`, or `spans`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..formats.base import Request
from ..names import name_key
from ..omissions import Omissions
from ..spans import as_nested, span_items
from ..table import Row, Table, cell_text
from .base import Dialect, rewritten, sampled

_ANSWERS = ("accept", "reject", "ignore")
_MARKS = {"_input_hash", "_task_hash", "_view_id"}
_ANNOTATIONS = ("label", "accept", "spans")
_BOOKKEEPING = {"answer", "tokens", "options", "config", "meta", "score", "priority", "versions"}


def _chosen(cells: dict[str, Any]) -> Any:
    """An option's `id` is its label, unless it is only a number."""
    accepted, options, config = (as_nested(cells.get(key)) for key in ("accept", "options", "config"))
    if not isinstance(accepted, list):
        return accepted
    if not accepted and isinstance(config, dict) and config.get("choice_style") == "single":
        return None
    numbered = [option for option in options or () if isinstance(option, dict) and type(option.get("id")) is int]
    names = {option["id"]: option.get("text", option["id"]) for option in numbered}
    return [names.get(choice, choice) if type(choice) is int else choice for choice in accepted]


def _spans(cell: Any, place: str, omissions: Omissions) -> list[Any]:
    kept = []
    for span in span_items(cell) or ():
        if isinstance(span, dict) and span.get("answer") in _ANSWERS[1:]:
            omissions.add("span", f"answered {span['answer']!r}", place)
        else:
            kept.append(span)
    return kept


def _text_hash(cells: dict[str, Any]) -> int:
    return hash(cell_text(cells.get("text")))


def _accepted_labels(table: Table) -> dict[int, list[str]]:
    """Each text's labels, if some text has several: Prodigy asks about one label to a row."""
    labels = defaultdict(list)
    for _, cells in table.rows():
        if cells["answer"] == "accept" and cells.get("text") and isinstance(cells["label"], str):
            labels[_text_hash(cells)].append(cells["label"])
    return labels if any(len(set(names)) > 1 for names in labels.values()) else {}


class Prodigy(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        answers = sampled(table, "answer")
        has_annotations = bool(answers and set(_ANNOTATIONS) & set(table.columns))
        return all(answer in _ANSWERS for answer in answers) and (has_annotations or bool(_MARKS & set(table.columns)))

    def read(self, table: Table, request: Request) -> Table:
        form = "from Prodigy"
        bookkeeping = frozenset(_BOOKKEEPING | {column for column in table.columns if column.startswith("_")})
        named = request.options.label_columns or (request.known.label if request.known else ())
        if not request.needs_labels or "answer" not in table.columns or "answer" in map(name_key, named):
            return replace(table, form=f"{table.form}, {form}", bookkeeping=bookkeeping)
        used: set[str] = set()
        questions: set[str] = set()
        for _, cells in table.rows():
            used.update(key for key in _ANNOTATIONS if cells.get(key) not in (None, "", [], "[]"))
            if len(questions) < 2:
                questions.add(cell_text(cells.get("label")))
        views = {cell_text(view) for view in sampled(table, "_view_id")}
        # Where a label is asked about, the spans only show what a pattern matched.
        annotations = ("label",) if views == {"classification"} else tuple(key for key in _ANNOTATIONS if key in used)
        is_one_question = annotations == ("label",) and len(questions) == 1
        advice = "To learn whether its one label applies, pass `label='answer'` and `no_label='ignore'`."

        several = _accepted_labels(table) if annotations == ("label",) and _MARKS & set(table.columns) else {}

        def accepted(omissions: Omissions) -> Iterator[Row]:
            waiting = dict(several)
            for place, cells in table.rows():
                if (answer := cells["answer"]) != "accept":
                    reason = f"answered {answer!r}" if answer else "without an answer"
                    omissions.add("row", reason, place, advice if is_one_question and answer == "reject" else "")
                    continue
                if several:
                    if labels := waiting.pop(_text_hash(cells), None):
                        yield Row(place, cells | {"label": labels})
                    continue
                plain = {"accept": _chosen(cells), "spans": _spans(cells.get("spans"), place, omissions)}
                yield Row(place, cells | {key: cell for key, cell in plain.items() if key in cells})

        read = rewritten(table, form, accepted, annotations=annotations, bookkeeping=bookkeeping)
        if "ner" in views:
            read.cautions.append(
                f"{table.name} has answers to yes-or-no questions about single spans. A text's other entities are "
                "not marked, and are learned as being none."
            )
        return read

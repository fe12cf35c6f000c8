"""Prodigy's `db-out`: each task with its `answer`, and a `label`, the options in `accept`, or `spans`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..formats.base import Request
from ..names import name_key
from ..omissions import Omissions
from ..spans import as_nested, as_span, span_items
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


def _input(cells: dict[str, Any]) -> int:
    """What Prodigy merges its tasks by. Only a hash is kept, since a text can be long."""
    return hash((cell_text(cells.get("_input_hash")), cell_text(cells.get("text"))))


def _labels_by_text(table: Table, questions: set[str]) -> dict[int, list[str]]:
    """Prodigy asks about one label to a row. Empty unless some text has several labels, or is known to have none."""
    accepted: dict[int, list[str]] = defaultdict(list)
    rejected: dict[int, set[str]] = defaultdict(set)
    for _, cells in table.rows():
        if cells["answer"] == "accept" and cells.get("text") and isinstance(cells["label"], str):
            accepted[_input(cells)].append(cells["label"])
        elif cells["answer"] == "reject":
            rejected[_input(cells)].add(cell_text(cells["label"]))
    labels: dict[int, list[str]] = {key: [] for key, names in rejected.items() if len(names) == len(questions) > 1}
    labels |= accepted
    return labels if any(len(set(names)) != 1 for names in labels.values()) else {}


def _redraws(new: Any, old: Any) -> bool:
    one, other = as_span(new), as_span(old)
    return bool(one and other and one.label == other.label and one.start < other.end and other.start < one.end)


def _merged(rows: Iterator[Row], omissions: Omissions) -> Iterator[Row]:
    """A text can be shown several times, each for other labels. Alone, a pass would teach that those do not apply."""
    merged: dict[Any, Row] = {}
    whole = set()
    for place, cells in rows:
        key: Any = _input(cells)
        if key in merged and "spans" not in cells and cells.get("options") == merged[key].cells.get("options"):
            key = place  # A second opinion on the same question.
        if (first := merged.setdefault(key, Row(place, cells)).cells) is not cells:
            if "spans" in cells:
                kept = [old for old in first["spans"] if not any(_redraws(new, old) for new in cells["spans"])]
                first["spans"] = kept + cells["spans"]
            if isinstance(cells.get("accept"), list):
                first["accept"] = [*(first["accept"] or ()), *cells["accept"]]
        if cells.get("_view_id") != "ner":
            whole.add(key)
    for key, row in merged.items():
        if key in whole:
            yield row
        else:
            advice = "Their other entities are unknown. Mark those, as with Prodigy's ner.silver-to-gold."
            omissions.add("text", "with only yes-or-no answers about single spans", row.place, advice)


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
            questions.add(cell_text(cells.get("label")))
        views = {cell_text(view) for view in sampled(table, "_view_id")}
        # Where a label is asked about, the spans only show what a pattern matched.
        annotations = ("label",) if views == {"classification"} else tuple(key for key in _ANNOTATIONS if key in used)
        is_one_question = annotations == ("label",) and len(questions) == 1
        advice = "To learn whether its one label applies, pass `label='answer'` and `no_label='ignore'`."

        is_marked = bool(_MARKS & set(table.columns))
        several = _labels_by_text(table, questions) if annotations == ("label",) and is_marked else {}

        def accepted(omissions: Omissions) -> Iterator[Row]:
            waiting = dict(several)
            for place, cells in table.rows():
                if several and (key := _input(cells)) in several:
                    if key in waiting:
                        yield Row(place, cells | {"label": waiting.pop(key)})
                elif (answer := cells["answer"]) != "accept":
                    reason = f"answered {answer!r}" if answer else "without an answer"
                    omissions.add("row", reason, place, advice if is_one_question and answer == "reject" else "")
                else:
                    plain = {"accept": _chosen(cells), "spans": _spans(cells.get("spans"), place, omissions)}
                    yield Row(place, cells | {key: cell for key, cell in plain.items() if key in cells})

        def merged(omissions: Omissions) -> Iterator[Row]:
            return _merged(accepted(omissions), omissions)

        has_passes = "text" in table.columns and annotations and "label" not in annotations
        return rewritten(
            table, form, merged if has_passes else accepted, annotations=annotations, bookkeeping=bookkeeping
        )

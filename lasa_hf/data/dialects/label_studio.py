"""Label Studio's exports: whole tasks in JSON, and an annotation to a row in JSON-MIN and CSV."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from ..formats.base import Request
from ..formats.json_rows import is_phrase
from ..names import LIKELY_LABELS, SURE_LABELS, name_key
from ..omissions import Omissions
from ..spans import as_nested, holds_spans, span_items
from ..table import Row, Table, cell_text
from .base import Dialect, rewritten, sampled

# Early versions said "completions".
ANNOTATIONS = ("annotations", "completions")
_VERDICTS = ("choices", "taxonomy", "rating", "number")
_BOOKKEEPING = frozenset(["id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"])
_UNANNOTATED = "that nobody annotated"


def _verdict(cell: Any) -> Any:
    """What was chosen, without the object around it. Any other cell as it is."""
    value = as_nested(cell)
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    kind = next((kind for kind in _VERDICTS if kind in value), None) if isinstance(value, dict) else None
    if kind is None or "start" in value:
        return cell
    if not isinstance(chosen := value[kind], list):
        return chosen
    # A taxonomy, and nested choices, give the path to each.
    names = ["/".join(map(str, item)) if isinstance(item, list) else item for item in chosen]
    return names[0] if len(names) == 1 else names or None


def _one_of(annotations: list[dict[str, Any]], place: str, omissions: Omissions) -> dict[str, Any]:
    def rank(annotation: dict[str, Any]) -> tuple[bool, str]:
        return annotation.get("ground_truth") is True, cell_text(
            annotation.get("updated_at") or annotation.get("created_at")
        )

    for _ in annotations[1:]:
        advice = "Of a task's annotations, the one marked as ground truth is read, or else the latest."
        omissions.add("further annotation", "of the same task", place, advice)
    return max(reversed(annotations), key=rank)


def _objects(cell: Any) -> list[dict[str, Any]]:
    return [item for item in cell if isinstance(item, dict)] if isinstance(cell, list) else []


def _answers(annotation: dict[str, Any], place: str, omissions: Omissions) -> dict[str, Any]:
    """What an annotation says, under the name of each control."""
    spans, verdicts = defaultdict(list), {}
    for result in _objects(annotation.get("result")):
        value, control = result.get("value"), str(result.get("from_name", "label"))
        if isinstance(value, dict) and "labels" in value:
            spans[control].append(value)
        elif (verdict := _verdict(value)) is not value:
            verdicts[control] = verdict
        else:
            omissions.add("result", f"of the type {result.get('type')!r}", place)
    # Several sets of labels can mark one text.
    return verdicts | ({"entities": [span for group in spans.values() for span in group]} if spans else {})


def _with_all_entities(table: Table, request: Request) -> Table:
    """An annotation that found no entity lacks the field, and each set of labels has a field of its own."""
    found: set[str] = set()
    for row in table.rows():
        found.update(name for name, cell in row.cells.items() if name not in found and holds_spans(cell))
    columns = [name for name in table.columns if name in found]
    others = [] if request.options.label else columns[1:]

    def rows() -> Iterator[Row]:
        for place, cells in table.rows():
            spans = {name: cells[name] or [] for name in columns}
            if others:
                spans[columns[0]] = [span for cell in spans.values() for span in span_items(cell) or ()]
            yield Row(place, cells | spans)

    annotations = tuple(name for name in table.annotations if name not in others)
    return replace(table, rows=rows, annotations=annotations, bookkeeping=table.bookkeeping.union(others))


def _rival_labels(table: Table, request: Request) -> tuple[str, ...]:
    """The flat exports do not say which column was imported with the text, and which is the annotator's."""
    names = [name for name in table.columns if name not in _BOOKKEEPING and name != request.options.text]
    # JSON-MIN has the answers after the id.
    later = table.columns[table.columns.index("id") :] if "id" in table.columns and not table.is_grid else []

    def is_answer(name: str) -> bool:
        values = {cell_text(cell) for cell in sampled(table, name)}
        is_text = name == "text" or (len(values) > len(table.sample) / 2 and all(map(is_phrase, values)))
        is_control = name in later and len(values) > 1 and not is_text
        return is_control or name_key(name) in SURE_LABELS | LIKELY_LABELS

    rivals = tuple(filter(is_answer, names))
    return rivals if len(rivals) > 1 else ()


class LabelStudio(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        is_task = {*ANNOTATIONS, "predictions"} & set(table.columns) or set(table.columns) <= {"id", "data", "meta"}
        return bool(is_task) and all(isinstance(row.cells.get("data"), dict) for row in table.sample)

    def read(self, table: Table, request: Request) -> Table:
        controls: dict[str, None] = {}

        def fields(cells: dict[str, Any]) -> dict[str, Any]:
            data = cells["data"] if isinstance(cells["data"], dict) else {}
            return ({"id": cells["id"]} if "id" in cells else {}) | data

        def tasks(_: Omissions) -> Iterator[Row]:
            return (Row(place, fields(cells)) for place, cells in table.rows())

        def annotated(omissions: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                given = [annotation for key in ANNOTATIONS for annotation in _objects(cells.get(key))]
                done = [item for item in given if not (item.get("was_cancelled") or item.get("skipped"))]
                if done:
                    answers = _answers(_one_of(done, place, omissions), place, omissions)
                    controls.update(dict.fromkeys(answers))
                    # A label that was imported with the text must not stand in for one that is missing here.
                    data = {f"data_{key}" if key in controls else key: cell for key, cell in fields(cells).items()}
                    yield Row(place, data | answers)
                elif given:
                    omissions.add("row", "that the annotator skipped", place)
                else:
                    omissions.add("row", "with predictions only" if cells.get("predictions") else _UNANNOTATED, place)

        form = "from Label Studio"
        if not (request.needs_labels and set(ANNOTATIONS) & set(table.columns)):
            return rewritten(table, form, tasks)
        for _ in annotated(Omissions()):
            pass  # To learn the controls' names.
        return _with_all_entities(rewritten(table, form, annotated, annotations=tuple(controls)), request)


class LabelStudioFlat(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        cells = (as_nested(cell) for column in table.columns for cell in sampled(table, column))
        return {"annotation_id", "annotator"} <= set(table.columns) or any(
            isinstance(cell, dict) and cell.keys() == {"choices"} for cell in cells
        )

    def read(self, table: Table, request: Request) -> Table:
        form = "from Label Studio"
        if not request.needs_labels:
            return replace(table, form=f"{table.form}, {form}", bookkeeping=_BOOKKEEPING)
        is_whole = {"id", "annotation_id", "lead_time"} <= set(table.columns)

        def annotated(omissions: Omissions) -> Iterator[Row]:
            for _, group in groupby(table.rows(), lambda row: (is_whole and row.cells["id"]) or object()):
                rows = list(group)
                place = rows[0].place
                cells = _one_of([row.cells for row in rows], place, omissions)
                if is_whole and not cell_text(cells["annotation_id"]):
                    omissions.add("row", _UNANNOTATED, place)
                else:
                    yield Row(place, {column: _verdict(cell) for column, cell in cells.items()})

        read = rewritten(table, form, annotated, annotations=_rival_labels(table, request), bookkeeping=_BOOKKEEPING)
        return _with_all_entities(read, request)

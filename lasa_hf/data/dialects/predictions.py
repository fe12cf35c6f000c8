"""What `lasa predict` wrote, to train on once it has been looked over."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.errors_lasa import LaSAError
from ..formats.base import Request
from ..names import LIKELY_LABELS, SURE_LABELS, name_key
from ..numbers import parse_number
from ..omissions import Omissions
from ..spans import span_items
from ..table import Row, Table, cell_text
from ..writing import unguarded
from .base import Dialect, expected_task, rewritten, sampled

_PER_ENTITY = {"row", "label", "score", "text", "start", "end"}
_EXTRAS = frozenset(["spans", "pair_spans", "error", "abstained", "confidence", "top_k", "terms", "pair_terms"])
_EXTRAS |= {"truncated", "answered_by"}


def predicted_column(table: Table) -> str | None:
    """The column that holds predictions, if the table ends as `lasa predict`'s output does."""
    columns = [column for column in table.columns if column not in _EXTRAS]
    if columns[-2:] == ["label", "score"]:
        # A regression gives the name of what it predicts as every row's label, and the number as its score.
        labels = {cell_text(cell) for cell in sampled(table, "label")}
        scores = [parse_number(cell_text(cell), ".") or 0.0 for cell in sampled(table, "score")]
        names = SURE_LABELS | LIKELY_LABELS | {"label0", *map(name_key, columns)}
        are_chances = all(0 <= score <= 1 for score in scores)
        is_quantity = len(labels - {""}) == 1 and (name_key(max(labels)) in names or not are_chances)
        is_constant = is_quantity and all(cell_text(row.cells["label"]) in (*labels, "") for row in table.rows())
        return "score" if is_constant else "label" if are_chances else None
    if columns[-1:] == ["entities"]:
        first = next((item for row in table.rows() for item in span_items(row.cells["entities"]) or ()), None)
        return "entities" if isinstance(first, dict) and "score" in first else None
    return None


class Predictions(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        is_output = predicted_column(table) is not None or set(table.columns) >= _PER_ENTITY
        return request.needs_labels and "_view_id" not in table.columns and is_output

    def read(self, table: Table, request: Request) -> Table:
        if (column := predicted_column(table)) is None:
            if (task := expected_task(request)) and task.has_one_class:
                return table
            raise LaSAError(
                f"{table.name} has a row for each entity, without the text around it. To learn entities, predict "
                "again with a row for each text."
                + ("" if request.known else " To classify these names by themselves, pass `task='classes'`.")
            )

        def rows(omissions: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                if cells.get("error") and cell_text(cells[column]) in ("", "[]"):
                    omissions.add("row", "with an error in place of a prediction", place)
                elif cell_text(cells.get("abstained")).lower() == "true" and not cell_text(cells[column]).strip():
                    omissions.add("row", "on which the model abstained", place)
                else:
                    yield Row(place, {key: unguarded(cell) if table.is_grid else cell for key, cell in cells.items()})

        # Tags that came with the words are the original labels.
        is_sure = column == "score" or (column == "entities" and not {"tags", "ner_tags"} & set(table.columns))
        read = rewritten(table, "", rows, annotations=(column,) if is_sure else (), bookkeeping=_EXTRAS)
        return replace(read, form=table.form)

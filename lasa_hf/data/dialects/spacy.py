"""spaCy's `cats`: an object with a score for each label. Its entities need no rewriting."""

from collections.abc import Iterator
from typing import Any

from ..formats.base import Request
from ..names import SURE_LABELS, name_key
from ..omissions import Omissions
from ..spans import as_nested
from ..table import Row, Table
from .base import Dialect, rewritten, sampled


def _scores(cell: Any) -> dict[str, Any] | None:
    """Arrow fills in `None` for the labels that a row lacks."""
    scores = as_nested(cell)
    if isinstance(scores, dict) and scores.keys() == {"cats"}:
        scores = scores["cats"]
    if not isinstance(scores, dict):
        return None
    scores = {name: score for name, score in scores.items() if score is not None}
    return scores if all(isinstance(score, int | float) and 0 <= score <= 1 for score in scores.values()) else None


def _columns(table: Table) -> list[str]:
    found = {column: list(map(_scores, sampled(table, column))) for column in table.columns}
    return [column for column, cells in found.items() if any(cells) and None not in cells]


class SpacyCats(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return request.needs_labels and bool(_columns(table))

    def read(self, table: Table, request: Request) -> Table:
        columns = _columns(table)
        filled = {name_key(name) for name in table.columns if any(sampled(table, name))}
        has_other_label = filled & (SURE_LABELS | {"entities", "ents"})
        annotations = ("cats",) if "cats" in columns and not has_other_label else ()
        names: dict[str, set[str]] = {column: set() for column in columns}
        for _, cells in table.rows():
            for column in columns:
                names[column].update(_scores(cells[column]) or ())

        def labels(cell: Any, names: set[str]) -> Any:
            if not (scores := _scores(cell)):
                return cell if scores is None else None
            chosen = [name for name, score in scores.items() if score >= 0.5]
            # One label alone is a question of yes or no.
            return chosen if len(names) > 1 else next(iter(chosen), f"not {min(names)}")

        def rows(omissions: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                plain = {column: labels(cells[column], names[column]) for column in columns}
                if annotations and plain["cats"] is None and not request.options.label:
                    omissions.add("row", "without scores", place)
                else:
                    yield Row(place, cells | plain)

        return rewritten(table, "with a score for each label", rows, annotations=annotations)

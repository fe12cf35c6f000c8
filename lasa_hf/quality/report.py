"""The page of an evaluation: its scores, and every mistake in its text."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np

from ..tasks.encoding import joined
from ..tasks.mistakes import KINDS, Claim, Mistake, claim_of
from ..tasks.within_text import WithinTextTask
from ..templates import render
from . import against
from .ids import WrongId
from .scored import Scored

_CONTEXT = 70
_LONGEST_SHOWN = 600
_MOST_RIGHT_ROWS = 10
# The cells grow with the square of this.
_MOST_IN_MATRIX = 200
_BANDS = 5
_MOST_VALUES = 10


def report_page(scored: Scored, model: str, data: str, wrong_ids: list[WrongId] | None = None) -> str:
    is_within = isinstance(scored.task, WithinTextTask)
    mistakes: dict[str, Any] = {"kinds": _by_kind(scored)} if is_within else {"kinds": None, **_by_cell(scored)}
    mistakes["ids"] = None if wrong_ids is None else list(map(_wrong_id, wrong_ids))
    return render("report", scored=scored, model=model, data=data, wording=against, shortened=_shortened, **mistakes)


def _by_cell(scored: Scored) -> dict[str, Any]:
    """The confusion matrix. A cell is a labelled and a predicted label, by their numbers, and holds rows' numbers."""
    if scored.task.has_classes:
        labels = [*scored.scores["classes"], *([] if scored.task.has_one_class else ["(none)"])]
        pairs = _label_pairs(scored)
        blame = list(scored.confidences)
    else:
        edges = _band_edges(scored.true)
        labels = [f"below {edges[0]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(edges)), f"{edges[-1]:g} and up"]
        numbers = enumerate(zip(scored.true, scored.predicted, strict=True))
        pairs = ((row, (bisect_right(edges, true), bisect_right(edges, given))) for row, (true, given) in numbers)
        blame = np.abs(np.subtract(scored.true, scored.predicted)).tolist()
    cells = defaultdict(list)
    for row, cell in sorted(pairs, key=lambda pair: -blame[pair[0]]):
        cells[cell].append(row)
    wrong = {cell: rows for cell, rows in cells.items() if cell[0] != cell[1]}
    # Of the right answers, the least sure labels and the least close numbers say the most.
    step = -1 if scored.task.has_classes else 1
    right = {cell: cells[cell][::step][:_MOST_RIGHT_ROWS] for cell in sorted(cells.keys() - wrong.keys())}
    mistaken = Counter(label for cell, rows in wrong.items() for label in cell * len(rows))
    in_matrix = sorted(sorted(range(len(labels)), key=lambda label: -mistaken[label])[:_MOST_IN_MATRIX])
    worst_first = sorted(wrong, key=lambda cell: -len(wrong[cell])) if scored.task.has_classes else list(wrong)
    matrix = {"labels": labels, "in_matrix": in_matrix, "most": max(map(len, wrong.values()), default=1)}
    return matrix | {"cells": dict(cells), "wrong": worst_first, "right": right}


def _label_pairs(scored: Scored) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each label that a row missed goes with each that it got instead, or else with the last one, "(none)"."""
    numbers = {name: number for number, name in enumerate(scored.scores["classes"])}
    for row, claims in enumerate(scored.claims):
        wanted, given = ({numbers[name] for (name,) in each} for each in claims)
        yield from ((row, (label, label)) for label in wanted & given)
        if wanted != given or not wanted:
            yield from product([row], product(wanted - given or [len(numbers)], given - wanted or [len(numbers)]))


def _band_edges(true: list[float]) -> list[float]:
    """Between the values if they are few, like stars. Otherwise around bands of as many rows each."""
    values = np.unique(true)
    if 1 < len(values) <= _MOST_VALUES:
        return ((values[1:] + values[:-1]) / 2).tolist()
    return np.unique(np.quantile(true, np.arange(1, _BANDS) / _BANDS, method="nearest")).tolist()


def _by_kind(scored: Scored) -> dict[str, list[dict[str, Any]]]:
    kinds: dict[str, list[dict[str, Any]]] = {kind: [] for kind in KINDS}
    texts = {id(row): joined(row["text"]) for row in scored.rows}
    for row, mistake in scored.mistakes:
        true, predicted = (_excerpt(texts[id(row)], mistake, each) for each in (mistake.true, mistake.predicted))
        kinds[mistake.kind].append({"place": row["place"], "labelled": true, "predicted": predicted})
    return kinds


def _wrong_id(wrong: WrongId) -> dict[str, Any]:
    claim = claim_of(wrong.predicted)
    return wrong._asdict() | {"excerpt": _excerpt(wrong.row["text"], Mistake("wrong_id", claim, claim), claim)}


def _excerpt(text: str, mistake: Mistake, entity: Claim | None) -> dict[str, str] | None:
    if entity is None:
        return None
    label, start, end = entity
    first, last = max(0, mistake.extent[0] - _CONTEXT), mistake.extent[1] + _CONTEXT
    return {
        "before": "…" * (first > 0) + _shortened(text[first:start]),
        "entity": _shortened(text[start:end]),
        "label": label,
        "after": _shortened(text[end:last]) + "…" * (last < len(text)),
    }


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_SHOWN:
        return text
    half = _LONGEST_SHOWN // 2
    return f"{text[:half]} [… {len(text) - 2 * half:,} more characters …] {text[-half:]}"

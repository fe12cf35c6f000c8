"""A page of the entities that a model gets wrong."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..tasks.encoding import joined
from ..tasks.mistakes import KINDS, Claim, Mistake, find_mistakes
from ..tasks.within_text import WithinTextTask
from ..templates import render

_MOST_SHOWN = 200
_CONTEXT = 70
_LONGEST_SHOWN = 400


def row_mistakes(task: WithinTextTask, rows: Iterable[tuple[str, Any, Any, Any]]) -> list[tuple[str, str, Mistake]]:
    """Each mistake with its row's place and text, from each row's place, text, true answer and predicted answer."""
    found = []
    for place, text, *answers in rows:
        true, predicted = (
            {(each["label"], each["start"], each["end"]) for each in task.entities_in(text, answer)}
            for answer in answers
        )
        whole = joined(text)
        found += [(place, whole, mistake) for mistake in find_mistakes(true, predicted)]
    return found


def mistakes_page(name: str, scores: dict[str, Any], mistakes: Sequence[tuple[str, str, Mistake]]) -> str:
    shown = {}
    for kind in KINDS:
        every = [each for each in mistakes if each[2].kind == kind]
        # Spread over the data, since its beginning may be all of one sort.
        sample = [every[at * len(every) // _MOST_SHOWN] for at in range(_MOST_SHOWN)] if every[_MOST_SHOWN:] else every
        shown[kind] = [
            {
                "place": place,
                "true": _excerpt(text, mistake, mistake.true),
                "predicted": _excerpt(text, mistake, mistake.predicted),
            }
            for place, text, mistake in sample
        ]
    return render("mistakes", name=name, scores=scores, shown=shown)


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
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN // 2]}…{text[-_LONGEST_SHOWN // 2 :]}"

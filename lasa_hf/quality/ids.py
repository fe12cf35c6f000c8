"""Scoring the ids that a model gives, against labelled ones."""

from typing import Any, NamedTuple

from ..core.term_list_lasa import TermList
from ..data.rows import Example
from ..tasks.mistakes import claim_of
from .scored import Scored


class WrongId(NamedTuple):
    row: Example
    labelled: str
    labelled_name: str | None
    predicted: dict[str, Any]


def score_ids(scored: Scored, terms: TermList | None) -> list[WrongId] | None:
    """Add to the scores, if both the list and the rows have ids, and return the mistakes."""
    if not (terms and terms.has_ids and scored.task.has_offsets):
        return None
    labelled, pairs = 0, []
    for row, answer in zip(scored.rows, scored.predicted, strict=True):
        ids = {claim_of(each): each["id"] for each in row["label"] if each.get("id")}
        labelled += len(ids)
        for each in terms.link(row["text"], answer, scored.task.entity_types) if ids else ():
            if true := ids.get(claim_of(each)):
                pairs.append((row, true, each))
    if not labelled:
        return None
    names = {identifier: name for name, _, identifier in reversed(list(terms.links()))}
    wrong = [WrongId(row, true, names.get(true), each) for row, true, each in pairs if each["id"] != true]
    right, given = len(pairs) - len(wrong), sum(each["id"] is not None for *_, each in pairs)
    wholes = {"id_accuracy": len(pairs), "id_precision": given, "id_recall": labelled}
    scored.scores["metrics"] |= {name: right / whole if whole else None for name, whole in wholes.items()}
    scored.scores["mistakes"] = scored.scores.get("mistakes", {}) | {
        "wrong_id": given - right,
        "no_id": len(pairs) - given,
    }
    return wrong

"""What reading ends in, and what teachers make: a `Dataset` of complete rows.

| Column | Holds |
| --- | --- |
| `text`, and `text_pair` for pairs | A text, or for tagging a list of words |
| `label` | The task's answer. Beside a soft label it is the likeliest one, by which rows are counted and split |
| `soft_label` | `None`, or the `label` and `score` of each label, which training then aims at. One left out has 0 |
| `weight` | The factor on the row's loss |
| `source` | One of `PEOPLE`, or the name of the teacher that labelled it, such as "list" or "model" |
| `place` | Where it stands, such as "line 4" or, among several files, "a.csv, line 4" |
| `group`, with `group_by` | What keeps rows on one side of a split |
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datasets import Dataset

Example = dict[str, Any]

TEXT_KEYS = ("text", "text_pair")
# A review's rows are drawn at random, picked for being hard, or checked for a wrong label. Predictions that a user
# gives as data may or may not have been corrected. Planning marks the rows that the model to start from has seen.
GIVEN, AUDIT, REVIEWED, CHECKED, PREDICTED, SEEN = "given", "audit", "reviewed", "checked", "predicted", "seen"
PEOPLE = (GIVEN, AUDIT, REVIEWED, CHECKED, PREDICTED, SEEN)
# Only these are like the texts that a model will get.
SCORED = (GIVEN, AUDIT)
BOOKKEEPING = frozenset(["soft_label", "weight", "source", "place"])


def make_rows(examples: Iterable[Mapping[str, Any]], source: str = GIVEN) -> "Dataset":
    """Complete examples that have at least a `text` and a `label`. Rows stay as they are, so it also joins them."""
    from datasets import Dataset  # Slow to import, and predicting needs none.

    defaults = {"soft_label": None, "weight": 1.0, "source": source, "place": "", "group": ""}
    rows = list(examples)
    optional = {"text_pair", "group"}.difference(*rows)
    names = [name for name in (*TEXT_KEYS, "label", *defaults) if name not in optional]
    return Dataset.from_dict({name: [{**defaults, **row}[name] for row in rows] for name in names})


def text_columns(batch: Mapping[str, Any]) -> list[Any]:
    return [batch[key] for key in TEXT_KEYS if key in batch]


def column(rows: "Dataset", name: str) -> list[Any]:
    return rows.select_columns(name).to_dict()[name]


def answers_of(rows: "Dataset") -> list[Any]:
    return column(rows, "label")


def by_people(rows: "Dataset") -> "Dataset":
    """Without the rows that a teacher labelled."""
    kept = [row for row, source in enumerate(column(rows, "source")) if source in PEOPLE]
    return rows if len(kept) == len(rows) else rows.select(kept)


def is_weighted(rows: "Dataset") -> bool:
    """Whether any row has a weight or a soft label, which a model's own loss knows nothing of."""
    return any(weight != 1 for weight in column(rows, "weight")) or any(column(rows, "soft_label"))


def checksum(labels: tuple[str, ...], *splits: "Dataset") -> str:
    """Of what decides training. Saved runs and comparisons hold it, so the same data has to keep the same one."""
    digest = hashlib.sha256(json.dumps(labels).encode())
    for split in splits:
        unused = ["source", "place", *(() if is_weighted(split) else ("soft_label", "weight"))]
        for batch in split.remove_columns(unused).iter(1000):
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()

"""Cutting a single annotated document in two, to train on one part and score on the other."""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import Any

from ..tasks.tags import OUTSIDE

Example = dict[str, Any]

_SENTENCE_END = re.compile(r"[.!?]\s+|[\n。！？]\s*")
_LEAST_ENTITIES = 5


def _cut_text(text: str, entities: list[dict[str, Any]], share: float) -> tuple[Example, Example] | None:
    starts = [entity["start"] for entity in entities]
    reach = list(accumulate((entity["end"] for entity in entities), max))
    for pattern in (_SENTENCE_END, re.compile(r"\s+")):
        cuts = ((bisect_left(starts, match.end()), match.end()) for match in pattern.finditer(text))
        if fitting := [(count, at) for count, at in cuts if 0 < count < len(entities) and reach[count - 1] <= at]:
            count, at = min(fitting, key=lambda cut: abs(cut[0] - (1 - share) * len(entities)))
            moved = [each | {"start": each["start"] - at, "end": each["end"] - at} for each in entities[count:]]
            return {"text": text[:at], "label": entities[:count]}, {"text": text[at:], "label": moved}
    return None


def cut_document(example: Example, share: float) -> tuple[Example, Example] | None:
    """Between sentences if it can be, and with about `share` of the entities in the second part."""
    text, answer = example["text"], example["label"]
    if isinstance(text, str):
        return _cut_text(text, answer, share) if len(answer) >= _LEAST_ENTITIES else None
    # Words with tags. Each word stands in as a letter or a full stop, and a space.
    outline = "".join(". " if word in (".", "!", "?", "。") else "w " for word in text)
    marked = [
        {"start": 2 * (at - tag.startswith("I-")), "end": 2 * at + 1}
        for at, tag in enumerate(answer)
        if tag != OUTSIDE
    ]
    if len(marked) < _LEAST_ENTITIES or not (parts := _cut_text(outline, marked, share)):
        return None
    at = len(parts[0]["text"]) // 2
    return {"text": text[:at], "label": answer[:at]}, {"text": text[at:], "label": answer[at:]}

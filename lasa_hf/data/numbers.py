"""Numbers as people write them: with a decimal point or comma, and with or without thousands marks."""

import math
import re
from collections.abc import Iterable

from ..core.words_lasa import normalize


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|0|[1-9]\d*)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.ASCII)


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def parse_number(text: str, decimal: str) -> float | None:
    """The finite number that `text` spells with this decimal mark, if any. A code such as 007 is none."""
    text = normalize("NFKC", text).strip().replace("−", "-")
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    number = float(re.sub(rf"[^\deE+\-{decimal}]", "", text).replace(",", "."))
    return number if math.isfinite(number) else None


def is_number(text: str) -> bool:
    return any(parse_number(text, decimal) is not None for decimal in _PATTERNS)


def decimal_mark(texts: Iterable[str], suggested: str | None) -> str | None:
    """The mark that a column's numbers use, or `None` if they fit both and the format does not settle it."""
    marks: set[str] = set()
    for text in texts:
        fitting = [decimal for decimal in _PATTERNS if parse_number(text, decimal) is not None]
        if len(fitting) == 1:
            return fitting[0]
        marks.update(mark for mark in fitting if mark in text)
    # Where decimal commas are usual, so are thousands points; but programs write decimal points everywhere.
    if suggested == "," and "." in marks:
        return None
    return suggested if "," in marks else "."

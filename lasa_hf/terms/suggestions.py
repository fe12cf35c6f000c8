"""Ranking the entities that a model finds and a list lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ..core.term_list_lasa import MAX_TERM_CHARACTERS, MAX_TERM_UNITS, TermList
from ..core.term_search_lasa import term_key
from .tallies import Spellings, commonest

FIELDS = ("term", "type", "count", "occurrences", "score", "example")

_CONTEXT_CHARACTERS = 40


def _printable(text: str) -> str:
    return " ".join("".join(char if char.isprintable() or char in "\u200c\u200d" else " " for char in text).split())


class Suggestions:
    def __init__(self, known: TermList):
        self._known = known
        self._links: dict[tuple[str, str], dict[str, Any]] = {}
        self._spellings = Spellings()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._scores: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._examples: dict[tuple[str, str], tuple[float, str]] = {}

    def add(self, text: str, entities: Iterable[Mapping[str, Any]]) -> None:
        for entity in entities:
            start, end, kind, score = (entity[name] for name in ("start", "end", "label", "score"))
            written = text[start:end]
            is_usable = len(written) <= MAX_TERM_CHARACTERS and term_key(written).count(" ") < MAX_TERM_UNITS
            if not is_usable or not any(map(str.isalnum, written)) or written in self._known:
                continue
            key = self._spellings.key(written)
            self._counts[key, kind] += 1
            self._scores[key][kind] += score
            if score > self._examples.get((key, kind), (-1, ""))[0]:
                context = text[max(0, start - _CONTEXT_CHARACTERS) : end + _CONTEXT_CHARACTERS]
                self._examples[key, kind] = score, _printable(context)
            if "id" in entity and not self._links.get((key, kind), {}).get("id"):
                # A column `name` would be read back as a name of the id, even after someone has corrected that.
                self._links[key, kind] = {
                    "id": entity["id"],
                    "id_name": entity["name"],
                    "id_score": entity["id_score"],
                }

    def ranked(self, texts: Iterable[str], min_count: int) -> list[dict[str, Any]]:
        """Each term with its likeliest type. One that the model mostly passes over in the `texts` would mislead."""
        types = {key: max(sorted(scores), key=scores.__getitem__) for key, scores in self._scores.items()}
        types = {key: kind for key, kind in types.items() if self._counts[key, kind] >= min_count}
        grown = self._known | TermList((self._spellings.usual(key), kind) for key, kind in types.items())
        matches = Counter(term_key(text[start:end]) for text in texts for start, end, *_ in grown.find(text))
        rows, worth = {}, {}
        for key, kind in types.items():
            count, total = self._counts[key, kind], self._scores[key][kind]
            occurrences = max(count, matches[key])
            cells = self._spellings.usual(key), kind, count, occurrences, round(total / count, 3)
            rows[key] = dict(zip(FIELDS, (*cells, self._examples[key, kind][1]), strict=True))
            rows[key] |= self._links.get((key, kind), {})
            worth[key] = total * count / occurrences
        return [rows[key] for key, _ in commonest(worth, len(worth))]

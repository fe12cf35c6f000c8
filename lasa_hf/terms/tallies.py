"""Counting what a term list does on data, a row at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..core.term_search_lasa import term_key
from ..tasks.mistakes import Claim

Entity = Mapping[str, Any]


def commonest(counts: Mapping[Any, float], most: int) -> list[tuple[Any, float]]:
    """Ties are broken by text, so that the order of the rows does not matter."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]


class Spellings:
    """Tells which texts are the same term, and shows each term as it is most often written."""

    def __init__(self) -> None:
        self._uses: dict[str, Counter[str]] = defaultdict(Counter)

    def key(self, written: str) -> str:
        self._uses[key := term_key(written)][" ".join(written.split())] += 1
        return key

    def usual(self, key: str) -> str:
        return commonest(self._uses[key], 1)[0][0]


class Coverage:
    """How much of the texts the list reaches."""

    def __init__(self) -> None:
        self._spellings = Spellings()
        self._terms: Counter[str] = Counter()
        self._types: Counter[str] = Counter()
        self._rows = self._rows_with_match = 0

    def add(self, matches: Sequence[Sequence[Entity]]) -> None:
        """The matches in each of one row's texts."""
        self._rows += 1
        self._rows_with_match += any(matches)
        for found in matches:
            self._types.update(match["label"] for match in found)
            self._terms.update(map(self._spellings.key, {match["start"]: match["text"] for match in found}.values()))

    def report(self, top: int) -> dict[str, Any]:
        frequent = [{"term": self._spellings.usual(key), "matches": n} for key, n in commonest(self._terms, top)]
        return {
            "rows": self._rows,
            "rows_with_match": self._rows_with_match,
            "matches": self._terms.total(),
            "terms_found": len(self._terms),
            "matches_by_type": dict(sorted(self._types.items())),
            "commonest": frequent,
        }


def _claims(entities: Iterable[Entity]) -> set[Claim]:
    return {(entity["label"], entity["start"], entity["end"]) for entity in entities}


class EntityAgreement:
    """The list's matches against labelled entities."""

    def __init__(self) -> None:
        self.true: list[set[Claim]] = []
        self.matched: list[set[Claim]] = []
        self._spellings = Spellings()
        self._outcomes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._missed: Counter[tuple[str, str]] = Counter()

    def add(self, text: str, matches: Sequence[Entity], entities: Sequence[Entity]) -> None:
        true, matched = _claims(entities), _claims(matches)
        self.true.append(true)
        self.matched.append(matched)
        ranges, labelled = {claim[1:] for claim in true}, bytearray(len(text))
        for start, end in ranges:
            labelled[start:end] = b"\1" * (end - start)
        for kind, start, end in matched:
            if (kind, start, end) in true:
                outcome = "right"
            elif (start, end) in ranges:
                outcome = "wrong_type"
            else:
                outcome = "wrong_boundary" if any(labelled[start:end]) else "spurious"
            self._outcomes[self._spellings.key(text[start:end]), kind][outcome] += 1
        self._missed.update((self._spellings.key(text[start:end]), kind) for kind, start, end in true - matched)

    def misleading(self, top: int) -> list[dict[str, Any]]:
        """The terms that are wrong more often than right, by how much."""
        harm = {term: counts.total() - 2 * counts["right"] for term, counts in self._outcomes.items()}
        return [
            {"term": self._spellings.usual(key), "type": kind}
            | {name: self._outcomes[key, kind][name] for name in ("right", "spurious", "wrong_type", "wrong_boundary")}
            for (key, kind), excess in commonest(harm, top)
            if excess > 0
        ]

    def missed(self, top: int) -> list[dict[str, Any]]:
        return [
            {"term": self._spellings.usual(key), "type": kind, "count": count}
            for (key, kind), count in commonest(self._missed, top)
        ]


class ClassAgreement:
    """Which class each type of term goes with."""

    def __init__(self) -> None:
        self._rows = 0
        self._classes: Counter[str] = Counter()
        self._types: Counter[str] = Counter()
        self._together: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, types: set[str], classes: set[str]) -> None:
        self._rows += 1
        self._classes.update(classes)
        self._types.update(types)
        for kind in types:
            self._together[kind].update(classes)

    def report(self) -> list[dict[str, Any]]:
        """For each type, the class whose share it raises most."""
        rows = []
        for kind, count in sorted(self._types.items()):
            shares = {name: (n / count, self._classes[name] / self._rows) for name, n in self._together[kind].items()}
            if gains := sorted((usual - share, name) for name, (share, usual) in shares.items()):
                share, usual = shares[label := gains[0][1]]
                rows.append({"type": kind, "rows": count, "label": label, "share": share, "overall_share": usual})
        return rows

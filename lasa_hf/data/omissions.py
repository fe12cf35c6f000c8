"""What a reading leaves out, counted by reason."""

from collections import defaultdict

from ..common.messages import counted

_MOST_PLACES = 10


class Places:
    """Counts places, and keeps only the first, so that its size does not grow with the data."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, place: str) -> None:
        self.count += 1
        if len(self._first) < _MOST_PLACES:
            self._first.append(place)

    def __str__(self) -> str:
        more = self.count - len(self._first)
        return ", ".join(dict.fromkeys(self._first)) + (f" and {more:,} more" if more else "")


class Omissions:
    def __init__(self) -> None:
        self._places: dict[tuple[str, str, str], Places] = defaultdict(Places)

    def add(self, noun: str, reason: str, place: str, advice: str = "") -> None:
        """`reason` follows the noun, whether that is singular or plural."""
        self._places[noun, reason, advice].add(place)

    def messages(self, name: str) -> list[str]:
        return [
            f"{name}: left out {counted(places.count, noun)} {reason}: {places}. {advice}".rstrip()
            for (noun, reason, advice), places in self._places.items()
        ]

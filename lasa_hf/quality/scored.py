"""One model's answers for labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..data.rows import Example
from ..tasks import Task
from ..tasks.encoding import joined
from ..tasks.mistakes import Mistake, claim_of, find_mistakes
from ..tasks.within_text import WithinTextTask


@dataclass(frozen=True)
class Scored:
    """`scores` is what `evaluate` returns. Only a model that labels whole texts has `confidences`."""

    task: Task
    rows: Sequence[Example]
    predicted: Sequence[Any]
    scores: dict[str, Any]
    confidences: Sequence[float] = ()

    @cached_property
    def true(self) -> list[Any]:
        return [row["label"] for row in self.rows]

    @cached_property
    def claims(self) -> list[tuple[set[Any], set[Any]]]:
        """For each row, what is labelled and what is predicted. Tags count as entities, so that the two compare."""
        return [
            (self._claims(row["text"], row["label"]), self._claims(row["text"], answer))
            for row, answer in zip(self.rows, self.predicted, strict=True)
        ]

    def _claims(self, text: Any, answer: Any) -> set[Any]:
        if isinstance(self.task, WithinTextTask):
            return set(map(claim_of, self.task.entities_in(text, answer)))
        return self.task.claims("", answer)

    @cached_property
    def mistakes(self) -> list[tuple[Example, Mistake]]:
        """Of a model that marks places within a text."""
        rows = zip(self.rows, self.claims, strict=True)
        return [(row, mistake) for row, claims in rows for mistake in find_mistakes(*claims)]

    def as_given(self, text: Any, answer: Any) -> Any:
        """An answer as `predict` writes it, but without scores."""
        if not isinstance(self.task, WithinTextTask):
            return self.task.as_given(answer)
        whole, claims = joined(text), sorted(self._claims(text, answer), key=lambda claim: (claim[1:], claim[0]))
        return [{"label": label, "text": whole[start:end], "start": start, "end": end} for label, start, end in claims]

"""What `explain` and `rank_phrases` return."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ...templates import render
from . import wording


@dataclass(frozen=True)
class SpanContribution:
    """A span, at `[start:end]` of the text, or of the second text if it is `in_pair`."""

    text: str
    start: int
    end: int
    contribution: float
    in_pair: bool


@dataclass(frozen=True)
class Explanation:
    """How each span moves the model toward `label`. A notebook shows it as coloured text.

    Args:
        score: The label's probability, or the predicted number.
        baseline: The log-odds, or the number, with every span masked. The contributions lead from it to the text's.
        truncated: Whether the model read only a part of the text.
    """

    text: str
    text_pair: str | None
    task: str
    label: str | int
    score: float
    baseline: float
    truncated: bool
    spans: list[SpanContribution]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_html(self, model: str = "") -> str:
        """A whole page, which needs no other file. It names the `model`, if you do."""
        return render("explanation", explanation=self, wording=wording, model=model)

    def _repr_html_(self) -> str:
        return render("explanation", notebook=True, explanation=self, wording=wording, model="")

    def _runs(self) -> Iterator[list[tuple[str, float | None, float]]]:
        """Each text whole, cut into spans and what lies between them, with contributions and shares of the largest."""
        largest = max((abs(span.contribution) for span in self.spans), default=0) or 1
        for in_pair, text in enumerate([self.text] if self.text_pair is None else [self.text, self.text_pair]):
            runs: list[tuple[str, float | None, float]] = []
            end = 0
            for span in self.spans:
                if span.in_pair == in_pair:
                    share = span.contribution / largest
                    runs += [(text[end : span.start], None, 0), (span.text, span.contribution, share)]
                    end = span.end
            yield [run for run in [*runs, (text[end:], None, 0)] if run[0]]

    def _strongest(self) -> list[SpanContribution]:
        return sorted(self.spans, key=lambda span: -abs(span.contribution))[:5]


@dataclass(frozen=True)
class RankedPhrase:
    """A phrase's mean contribution in the `rows` that have it as a span."""

    phrase: str
    contribution: float
    rows: int


@dataclass(frozen=True)
class PhraseRanking:
    """The phrases that push most toward each label, or toward "higher" and "lower". A notebook shows tables."""

    task: str
    rows: int
    toward: dict[str, list[RankedPhrase]]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_html(self, model: str = "") -> str:
        """A whole page, which needs no other file. It names the `model`, if you do."""
        return render("ranking", ranking=self, wording=wording, model=model)

    def _repr_html_(self) -> str:
        return render("ranking", notebook=True, ranking=self, wording=wording, model="")

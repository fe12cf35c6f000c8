"""A number for each text."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Any, Self

from ..common.messages import counted, quoted, warn
from ..data.labels.cells import LabelCells, Labels, label_name
from ..data.numbers import decimal_mark, is_number, parse_number
from ..data.table import cell_text
from .encoding import Logits
from .metrics import Measures
from .whole_text import WholeTextTask

if TYPE_CHECKING:
    from torch import Tensor, nn

_LARGEST_TARGET = 1e30
_HIGHEST_RATING = 10
_MOST_BANDS = 10
_LEAST_BAND_ROWS = 10
_AS_CLASSES = ", or pass `task='classes'`"


@dataclass(frozen=True)
class Regression(WholeTextTask):
    """It trains on standardised targets, so that one learning rate suits prices and stars alike."""

    name = problem_type = "regression"
    has_classes = False

    mean: float = 0.0
    deviation: float = 1.0

    @staticmethod
    def read_labels(source: LabelCells) -> Labels:
        written = (cell.strip() for cell in source.cells if isinstance(cell, str))
        decimal = source.options.decimal or decimal_mark(written, source.table.decimal)
        values = _values(source, decimal)
        if source.options.no_label is None and _minus_one_means_none(source, _values(source, decimal)):
            values = (None if value == -1 else value for value in values)
        return values, source.columns

    def names_in(self, answer: float) -> Sequence[str]:
        return []

    def strata(self, answers: Sequence[float]) -> list[list[str]]:
        """Bands of equal size."""
        bands = max(1, min(_MOST_BANDS, len(answers) // _LEAST_BAND_ROWS))
        ranks = {row: rank for rank, row in enumerate(sorted(range(len(answers)), key=answers.__getitem__))}
        return [[str(ranks[row] * bands // len(answers))] for row in range(len(answers))]

    def count(self, answers: Iterable[float]) -> Counter[Any]:
        return Counter(answers)

    def describe(self, answers: Sequence[float]) -> str:
        return f"from {min(answers):g} to {max(answers):g}"

    def for_training(self, texts: Sequence[Any], answers: Sequence[float]) -> Self:
        return replace(self, mean=fmean(answers), deviation=pstdev(answers) or 1.0)

    def enter_training(self, output: "nn.Linear") -> None:
        _rescale(output, -self.mean / self.deviation, 1 / self.deviation)

    def leave_training(self, output: "nn.Linear") -> None:
        _rescale(output, self.mean, self.deviation)

    def to_target(self, answer: float) -> float:
        return (answer - self.mean) / self.deviation

    def from_target(self, target: Any) -> float:
        return float(target * self.deviation + self.mean)

    def scores(self, logits: "Tensor") -> "Tensor":
        return logits

    def decide(self, logits: Logits) -> dict[str, Any]:
        return {"label": self.labels[0], "score": self.answer(logits)}

    def answer(self, logits: Logits) -> float:
        return self.from_target(logits[0])

    def blind_answers(self, true: Sequence[float]) -> dict[str, Any]:
        return {f"the mean, {fmean(true):g}": fmean(true)}

    def measure(self, true: Sequence[float], predicted: Sequence[float]) -> Measures:
        from scipy import stats
        from sklearn.metrics import root_mean_squared_error

        correlations = {"pearson": stats.pearsonr, "spearman": stats.spearmanr}
        overall = {
            name: r(true, predicted).statistic if len(true) > 1 else math.nan for name, r in correlations.items()
        }
        return Measures(overall | {"rmse": root_mean_squared_error(true, predicted)}, {}, [])


def _values(source: LabelCells, decimal: str | None) -> Iterator[float | None]:
    for row, cell in zip(source.rows, source.cells, strict=True):
        text = cell_text(cell).strip()
        if decimal is None and is_number(text) and {".", ","} & set(text):
            raise source.error(
                row, f"{quoted(text)} has a decimal or a thousands mark. Pass `decimal=','` or `decimal='.'`."
            )
        if not text or source.options.no_label in (text, label_name(text)):
            yield None
            continue
        value = parse_number(text, decimal if decimal and isinstance(cell, str) else ".")
        if value is None or abs(value) > _LARGEST_TARGET:
            raise source.error(
                row,
                f"{quoted(text)} is not a number like the others in {quoted(source.columns[0])}. Correct it, "
                f"leave such rows out with `no_label`{source.choosing_task(_AS_CLASSES)}.",
            )
        yield value


def _minus_one_means_none(source: LabelCells, values: Iterable[float | None]) -> bool:
    """It does where it is the only negative number, unless the scale could well begin there or pass through it."""
    count, highest, are_whole = 0, -1.0, True
    for value in values:
        if value is not None:
            if value < 0 and value != -1:
                return False
            count, highest, are_whole = count + (value == -1), max(highest, value), are_whole and value.is_integer()
    if count and highest >= 0 and (highest <= 1 or are_whole or highest > _HIGHEST_RATING):
        warn(
            f"{source.table.name}: -1 is read as a value, in {counted(count, 'row')}. If it means that a row has no "
            "label, pass `no_label='-1'`."
        )
        return False
    return count > 0


def _rescale(layer: "nn.Linear", shift: float, factor: float) -> None:
    """Make the layer give `output * factor + shift`."""
    layer.weight.detach().mul_(factor)
    layer.bias.detach().mul_(factor).add_(shift)

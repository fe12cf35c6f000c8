"""One label for each text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.messages import listed_quoted, quoted, warn
from ..core.decoding_lasa import one_label, softmax
from ..core.errors_lasa import LaSAError
from ..data.labels.cells import LabelCells, Labels
from ..data.lists import as_list
from ..data.numbers import is_number
from .encoding import Logits
from .labelling import LabellingTask
from .metrics import Measures, measure_classes
from .multi_label import flagged

if TYPE_CHECKING:
    from torch import Tensor


class Classes(LabellingTask):
    name = "classes"
    has_one_class = takes_label_columns = takes_label_smoothing = True
    problem_type = "single_label_classification"

    @staticmethod
    def read_labels(source: LabelCells) -> Labels:
        counts = Counter(_names(source))
        written = {cell for cell in source.cells if isinstance(cell, str)}
        if padded := sorted(cell for cell in written if cell.strip() and cell.strip() in written - {cell}):
            warn(f"{source.table.name}: read the labels {listed_quoted(padded)} without the spaces around them.")
        if (
            "-1" in counts
            and source.options.no_label is None
            and _minus_one_means_none(source, set(counts) - {"-1", ""})
        ):
            counts[""] += counts.pop("-1")
        spelling = source.respell(counts)
        words = {name for name in spelling if name and not is_number(name)}
        if (
            words
            and not source.known
            and sum(counts[name] for name in words) < counts.total() / 4
            and any(map(is_number, spelling))
        ):
            warn(
                f"{source.table.name}: most labels are numbers, and {listed_quoted(sorted(words))} became classes "
                "too. `no_label` leaves out the rows with such a value."
            )
        return (spelling.get(name) or None for name in _names(source)), source.ordered(spelling.values())

    def names_in(self, answer: str) -> Sequence[str]:
        return [answer]

    def to_target(self, answer: str) -> int | None:
        return self.numbers.get(answer)

    def from_target(self, target: int) -> str:
        return self.labels[target]

    def scores(self, logits: "Tensor") -> "Tensor":
        return logits.softmax(0)

    def decide(self, logits: Logits) -> dict[str, Any]:
        return one_label(np.asarray(logits), self.labels, self.choice)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(logits)

    def confidence(self, probabilities: np.ndarray) -> float:
        return float(probabilities.max())

    def blind_answers(self, true: Sequence[str]) -> dict[str, Any]:
        return {f"the most frequent answer, {quoted(name)}": name for name, _ in self.count(true).most_common(1)}

    def evidence(self, logits: "Tensor") -> "Tensor":
        top, best = logits.topk(2, dim=1)
        is_best = logits.new_zeros(logits.shape).bool().scatter(1, best[:, :1], True)
        # For the likeliest label, 1 - p would round to zero.
        best_odds = top[:, :1] - logits.masked_fill(is_best, float("-inf")).logsumexp(1, keepdim=True)
        log_p = logits.log_softmax(1).masked_fill(is_best, -1.0)
        return best_odds.where(is_best, log_p - (-log_p.exp()).log1p())

    def measure(self, true: Sequence[str], predicted: Sequence[str]) -> Measures:
        return measure_classes(self.labels, true, predicted)


def _names(source: LabelCells) -> Iterator[str]:
    """Tools write one class as a list of one, and spreadsheets as a 1 in its column."""
    known = source.known.labels if source.known else ()
    is_spread = len(source.columns) > 1
    for row, cell in zip(source.rows, source.cells, strict=True):
        items = flagged(source, row) or [] if is_spread else as_list(cell)
        if items is None or (isinstance(cell, str) and not is_spread and (cell in known or len(items) > 1)):
            yield source.name(row, cell)
        elif len(items) > 1:
            raise source.error(row, f"expected one label, not {listed_quoted(items)}. {source.other_label}")
        else:
            yield source.name(row, next(iter(items), None))


def _minus_one_means_none(source: LabelCells, others: set[str]) -> bool:
    if source.known:
        return "-1" not in source.known.labels
    if others == {"0", "1"}:
        raise LaSAError(
            f"{source.table.name}: among the labels -1, 0 and 1, -1 could be a class or mean that a row has no "
            "label. Pass `no_label='-1'` to leave those rows out, or `no_label=''` to keep -1 as a class."
        )
    return len(others) != 1 and not any(name.startswith("-") and is_number(name) for name in others)

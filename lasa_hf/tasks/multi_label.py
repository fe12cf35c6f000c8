"""Any number of labels for each text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.messages import listed_quoted, quoted
from ..core.decoding_lasa import least_certainty, several_labels, sigmoid
from ..data.labels.cells import LabelCells, Labels, label_name, label_separator, recombines
from ..data.lists import as_list, bare_items
from ..data.table import Row, cell_text, most_common
from .encoding import Logits, Tokenizer
from .labelling import LabellingTask
from .metrics import Measures, flat, in_use, per_class

if TYPE_CHECKING:
    from torch import Tensor

_INDICATORS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
_FLAGS = {"0", "1", "true", "false"}


class MultiLabel(LabellingTask):
    name = "multi-label"
    takes_label_columns = True
    problem_type = "multi_label_classification"

    @staticmethod
    def read_labels(source: LabelCells) -> Labels:
        return _indicators(source) if len(source.columns) > 1 else _label_sets(source)

    def plain(self, texts: dict[str, Any], answer: list[str]) -> dict[str, Any]:
        return texts | {"labels": sorted(answer)}

    def to_target(self, answer: list[str]) -> list[float]:
        return [float(name in answer) for name in self.labels]

    def from_target(self, target: Sequence[float]) -> list[str]:
        return [name for name, flag in zip(self.labels, target, strict=True) if flag]

    def scores(self, logits: "Tensor") -> "Tensor":
        return logits.sigmoid()

    def decide(self, logits: Logits) -> dict[str, Any]:
        return several_labels(np.asarray(logits), self.labels, self.choice)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return sigmoid(logits)

    def confidence(self, probabilities: np.ndarray) -> float:
        return least_certainty(probabilities)

    def blind_answers(self, true: Sequence[Any]) -> dict[str, Any]:
        sets = Counter(tuple(sorted(answer)) for answer in true if answer).most_common(1)
        return {f"the most frequent answer, {listed_quoted(names)}": list(names) for names, _ in sets} | {
            f"the most frequent label, {quoted(name)}": [name] for name, _ in self.count(true).most_common(1)
        }

    def measure(self, true: Sequence[Any], predicted: Sequence[Any]) -> Measures:
        from sklearn import metrics, preprocessing

        used = {*flat(true), *flat(predicted)}
        names = in_use(self.labels, used | set(self.labels))
        binarizer = preprocessing.MultiLabelBinarizer(classes=names)
        rows = binarizer.fit_transform(true), binarizer.transform(predicted)
        scored = [index for index, name in enumerate(names) if name in used] or None
        overall = {
            f"{average}_f1": metrics.f1_score(*rows, labels=scored, average=average, zero_division=0)
            for average in ("micro", "macro")
        }
        return Measures(
            overall | {"exact_match": metrics.accuracy_score(*rows)},
            per_class(names, metrics.precision_recall_fscore_support(*rows, zero_division=0)),
            # A label that was missed, with each that was given wrongly to the same row.
            [(a, b) for t, p in zip(true, predicted, strict=True) for a in t if a not in p for b in p if b not in t],
        )

    def pipeline_arguments(self, tokenizer: Tokenizer) -> str:
        return "truncation=True, top_k=None"

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        return {(None, frozenset(answer))} if metric == "exact_match" else super().claims(metric, answer)


def _label_sets(source: LabelCells) -> Labels:
    source.check_lists()
    whole = set(source.known.labels if source.known else ())
    texts = {label_name(cell) for cell in source.cells if as_list(cell) is None} - whole
    separator = label_separator(texts, whole) or next((mark for mark in "# " if recombines(texts, mark)), None)

    def sets() -> Iterator[list[str]]:
        for row, cell in zip(source.rows, source.cells, strict=True):
            if (items := as_list(cell)) is None:
                bare = bare_items(cell)
                text = bare or cell
                splits = (separator or bare) and label_name(text) not in whole
                items = cell_text(text).split(separator) if splits else [text]
            yield [name for item in items if (name := source.name(row, item))]

    width = _vector_width(sets())

    def answers() -> Iterator[list[str] | None]:
        for row, cell, names in zip(source.rows, source.cells, sets(), strict=True):
            if source.options.no_label and label_name(cell) == source.options.no_label:
                yield None
            elif not width:
                yield names  # An empty cell is a row to which no label applies, unless zeros would say that.
            elif names and (len(names) != width or not set(names) <= _FLAGS):
                raise source.error(row, f"expected {width} values of 0 or 1 as in the other rows, not {quoted(cell)}.")
            else:
                yield [str(at) for at, flag in enumerate(names) if _INDICATORS[flag]] if names else None

    spelling = source.respell(name for names in answers() for name in names or ())
    values = (names and sorted({spelling[name] for name in names}) for names in answers())
    return values, source.ordered(spelling.values())


def _vector_width(sets: Iterable[list[str]]) -> int:
    """The number of labels if the lists are like [0, 1, 0], with a place for each. Otherwise 0."""
    widths: Counter[int] = Counter()
    filled, repeats = 0, False
    for flags in filter(None, sets):
        filled += 1
        if len(flags) > 1 and set(flags) <= _FLAGS:
            widths[len(flags)] += 1
            repeats = repeats or len(set(flags)) < len(flags)
    # [0, 1] could also be two class numbers, while [0, 0] could not.
    return most_common(widths.elements()) if widths.total() > (0.5 if repeats else 0.9) * filled else 0


def is_indicator(cell: Any) -> bool:
    return label_name(cell).lower() in _INDICATORS


def flagged(source: LabelCells, row: Row) -> list[str] | None:
    """Those of a row's label columns that hold a 1, or `None` if the row is unlabelled."""
    flags = {column: label_name(row.cells[column]) for column in source.columns}
    if source.options.no_label and source.options.no_label in flags.values():
        return None
    for column, flag in flags.items():
        if flag.lower() not in _INDICATORS:
            raise source.error(row, f"expected 0 or 1 in {quoted(column)}, not {quoted(flag)}.")
    return [column for column, flag in flags.items() if _INDICATORS[flag.lower()]]


def _indicators(source: LabelCells) -> Labels:
    spelling = source.respell(source.columns)
    rows = (flagged(source, row) for row in source.rows)
    return (columns and [spelling[column] for column in columns] for columns in rows), source.columns

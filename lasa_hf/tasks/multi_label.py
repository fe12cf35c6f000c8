"""Any number of labels for each text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..common.messages import quoted
from ..tables.lists import as_list, bare_items
from ..tables.table import cell_text, most_common
from .labels import LabelCells, Labels, label_name, label_separator
from .metrics import Measures, flat, in_use, per_class
from .whole_text import WholeTextTask

if TYPE_CHECKING:
    from torch import Tensor

_INDICATORS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
_FLAGS = {"0", "1", "true", "false"}


class MultiLabel(WholeTextTask):
    name = "multi-label"
    takes_label_columns = True
    problem_type = "multi_label_classification"
    pipeline_arguments = "truncation=True, top_k=None"

    @staticmethod
    def read_labels(source: LabelCells) -> Labels:
        return _indicators(source) if len(source.columns) > 1 else _label_sets(source)

    def to_target(self, answer: list[str]) -> list[float]:
        return [float(name in answer) for name in self.labels]

    def from_target(self, target: Sequence[float]) -> list[str]:
        return [name for name, flag in zip(self.labels, target, strict=True) if flag]

    def scores(self, logits: "Tensor") -> "Tensor":
        return logits.sigmoid()

    def decide(self, logits: "Tensor") -> dict[str, Any]:
        ranked = sorted(zip(self.scores(logits).tolist(), self.labels, strict=True), reverse=True)
        chosen = [(score, label) for score, label in ranked if score > 0.5]
        return {"label": [label for _, label in chosen], "score": [score for score, _ in chosen]}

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

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        return {(None, frozenset(answer))} if metric == "exact_match" else super().claims(metric, answer)


def _label_sets(source: LabelCells) -> Labels:
    source.check_lists()
    lists = [as_list(cell) for cell in source.cells]
    texts = {label_name(cell) for cell, items in zip(source.cells, lists, strict=True) if items is None}
    whole = set(source.known.labels if source.known else ())
    separator = label_separator(texts - whole)
    sets = []
    for row, cell, items in zip(source.rows, source.cells, lists, strict=True):
        if items is None:
            bare = bare_items(cell)
            text = bare or cell
            splits = (separator or bare) and label_name(text) not in whole
            items = cell_text(text).split(separator) if splits else [text]
        sets.append([name for item in items if (name := source.name(row, item))])
    # An empty cell is a row to which no label applies, unless a vector of zeros would say that.
    read = _vectors(source, sets) or sets
    spelling = source.respell(name for names in read for name in names or ())
    values: list[Any] = [names and sorted({spelling[name] for name in names}) for names in read]
    if source.options.no_label:
        unlabelled = (label_name(cell) == source.options.no_label for cell in source.cells)
        values = [None if skip else value for skip, value in zip(unlabelled, values, strict=True)]
    return values, source.ordered(spelling.values())


def _vectors(source: LabelCells, sets: list[list[str]]) -> list[list[str] | None]:
    """Each row's labels if the lists are like [0, 1, 0], with a place for each label. Otherwise nothing."""
    vectors = [flags for flags in sets if len(flags) > 1 and set(flags) <= _FLAGS]
    # [0, 1] could also be two class numbers, while [0, 0] could not.
    share = 0.5 if any(len(set(flags)) < len(flags) for flags in vectors) else 0.9
    if len(vectors) <= share * sum(map(bool, sets)):
        return []
    width = most_common(map(len, vectors))
    for row, cell, flags in zip(source.rows, source.cells, sets, strict=True):
        if flags and (len(flags) != width or not set(flags) <= _FLAGS):
            raise source.error(row, f"expected {width} values of 0 or 1 as in the other rows, not {quoted(cell)}.")
    return [[str(at) for at, flag in enumerate(flags) if _INDICATORS[flag]] if flags else None for flags in sets]


def _indicators(source: LabelCells) -> Labels:
    spelling = source.respell(source.columns)
    values: list[Any] = []
    for row in source.rows:
        flags = {column: label_name(row.cells[column]) for column in source.columns}
        if source.options.no_label and source.options.no_label in flags.values():
            values.append(None)
            continue
        for column, flag in flags.items():
            if flag.lower() not in _INDICATORS:
                raise source.error(row, f"expected 0 or 1 in {quoted(column)}, not {quoted(flag)}.")
        values.append([spelling[column] for column, flag in flags.items() if _INDICATORS[flag.lower()]])
    return values, source.columns

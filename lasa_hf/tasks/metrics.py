"""Scores for each task, from scikit-learn, SciPy and seqeval."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from scipy import stats
from seqeval import metrics as entity_metrics
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from ..tables.options import CLASSES, MULTI_LABEL, REGRESSION, Schema
from .tags import marks_entities

_MOST_CONFUSIONS = 10


def score(schema: Schema, true: Sequence[Any], predicted: Sequence[Any]) -> dict[str, Any]:
    """Overall `metrics`, the main one first; scores for each of the `classes`; and the commonest `confusions`.

    Labels are as in `LabelledData`. A metric that is undefined, like the correlation of constants, is `None`.
    """
    classes: dict[str, dict[str, float]]
    with warnings.catch_warnings(action="ignore"):  # They announce the undefined metrics.
        if schema.task == REGRESSION:
            overall, classes, pairs = _regression(true, predicted), {}, []
        elif schema.task == MULTI_LABEL:
            overall, classes = _multi_label(schema.labels, true, predicted)
            # A label that was missed, with each that was given wrongly to the same row.
            pairs = [
                (a, b) for t, p in zip(true, predicted, strict=True) for a in t if a not in p for b in p if b not in t
            ]
        elif schema.task == CLASSES:
            overall, classes = _classes(schema.labels, true, predicted)
            pairs = list(zip(true, predicted, strict=True))
        elif marks_entities(schema.labels):
            overall, classes = _entities(true, predicted)
            pairs = [(a[2:] or a, b[2:] or b) for a, b in zip(_flat(true), _flat(predicted), strict=True)]
        else:
            overall, classes = _classes(schema.labels, _flat(true), _flat(predicted))
            pairs = list(zip(_flat(true), _flat(predicted), strict=True))
    confusions = Counter(pair for pair in pairs if pair[0] != pair[1]).most_common(_MOST_CONFUSIONS)
    return {
        "task": schema.task,
        "rows": len(true),
        "metrics": {name: float(value) if math.isfinite(value) else None for name, value in overall.items()},
        "classes": classes,
        "confusions": [{"label": label, "predicted": other, "count": count} for (label, other), count in confusions],
    }


def _flat(rows: Iterable[Iterable[str]]) -> list[str]:
    return [item for row in rows for item in row]


def _in_use(labels: Sequence[str], used: set[str]) -> list[str]:
    return [label for label in labels if label in used] + sorted(used - set(labels))


def _per_class(names: Iterable[str], columns: Iterable[Iterable[float]]) -> dict[str, dict[str, float]]:
    return {
        name: {"precision": float(precision), "recall": float(recall), "f1": float(f1), "support": int(support)}
        for name, precision, recall, f1, support in zip(names, *columns, strict=True)
    }


def _classes(labels: Sequence[str], true: Sequence[str], predicted: Sequence[str]) -> tuple[dict, dict]:
    names = _in_use(labels, {*true, *predicted})
    number = {name: index for index, name in enumerate(names)}
    rows = [number[name] for name in true], [number[name] for name in predicted]
    classes = _per_class(names, metrics.precision_recall_fscore_support(*rows, zero_division=0))
    overall = {"accuracy": metrics.accuracy_score(*rows), "macro_f1": metrics.f1_score(*rows, average="macro")}
    if len(labels) == 2:
        overall["f1"] = classes[labels[1]]["f1"] if labels[1] in classes else math.nan
    return overall | {"matthews": metrics.matthews_corrcoef(*rows)}, classes


def _multi_label(labels: Sequence[str], true: Sequence[Any], predicted: Sequence[Any]) -> tuple[dict, dict]:
    used = {*_flat(true), *_flat(predicted)}
    names = _in_use(labels, used | set(labels))
    binarizer = MultiLabelBinarizer(classes=names)
    rows = binarizer.fit_transform(true), binarizer.transform(predicted)
    in_use = [index for index, name in enumerate(names) if name in used] or None
    overall = {
        f"{average}_f1": metrics.f1_score(*rows, labels=in_use, average=average, zero_division=0)
        for average in ("micro", "macro")
    }
    classes = _per_class(names, metrics.precision_recall_fscore_support(*rows, zero_division=0))
    return overall | {"exact_match": metrics.accuracy_score(*rows)}, classes


def _regression(true: Sequence[float], predicted: Sequence[float]) -> dict[str, float]:
    enough = len(true) > 1
    return {
        "pearson": stats.pearsonr(true, predicted).statistic if enough else math.nan,
        "spearman": stats.spearmanr(true, predicted).statistic if enough else math.nan,
        "rmse": metrics.root_mean_squared_error(true, predicted),
    }


def _entities(true: Sequence[Any], predicted: Sequence[Any]) -> tuple[dict, dict]:
    scorers = entity_metrics.sequence_labeling
    precision, recall, f1, _ = scorers.precision_recall_fscore_support(
        true, predicted, average="micro", zero_division=0
    )
    types = sorted({entity[0] for rows in (true, predicted) for entity in scorers.get_entities(rows)})
    classes = _per_class(types, scorers.precision_recall_fscore_support(true, predicted, zero_division=0))
    overall = {"entity_f1": f1, "entity_precision": precision, "entity_recall": recall}
    return overall | {"accuracy": entity_metrics.accuracy_score(true, predicted)}, classes

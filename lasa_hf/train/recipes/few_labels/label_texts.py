"""The labels' names and descriptions, as more examples."""

from torch import nn

from ....data.descriptions import Described, in_words
from ....predict.backends.torch import TorchBackend
from .vectors import Points

# Names that are noise reach a half, and those of the usual data sets nearly 1.
_LEAST_AGREEMENT = 0.65


def label_points(reader: TorchBackend, texts: Described) -> Points:
    pairs = [(text, label) for label, each in texts.items() for text in each if text]
    answers = [label if reader.task.has_one_class else [label] for _, label in pairs]
    rows = reader.task.encode(reader, [[text for text, _ in pairs]], answers, False) if pairs else []
    return Points.read(reader, rows)


def label_examples(reader: TorchBackend, rows: Points, described: Described | None) -> Points:
    """The descriptions, and the names unless they say nothing of these rows."""
    names = label_points(reader, {label: [in_words(label)] for label in reader.task.labels})
    descriptions = label_points(reader, described or {})
    return descriptions.plus(names) if _agreement(names, rows.plus(descriptions)) >= _LEAST_AGREEMENT else descriptions


def _agreement(names: Points, rows: Points) -> float:
    """How often a name is nearer to its own label's rows than to another's. 1 if there is nothing to tell by."""
    kept = (names.counts > 0) & (rows.counts > 0)
    if (count := int(kept.sum())) < 2:
        return 1.0
    ours, theirs = (each.class_means()[kept] for each in (names, rows))
    ours, theirs = (nn.functional.normalize(means - means.mean(0), dim=1) for means in (ours, theirs))
    cosines = ours @ theirs.T
    return float((cosines.diagonal().unsqueeze(1) > cosines).sum()) / (count * (count - 1))

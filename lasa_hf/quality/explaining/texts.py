"""Explaining the prediction for one text."""

import copy
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from transformers import PreTrainedModel

from ...common.messages import listed_quoted
from ...core.errors_lasa import ArgumentTypeError, LaSAError
from ...core.modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification
from ...core.tokenization_lasa import LaSATokenizer
from ...data.frames import is_blank
from ...predict.backends.base import Backend
from ...predict.backends.torch import TorchBackend
from ...predict.loading import limit_length
from ...tasks import Task, task_of
from .attribution import attribute
from .masking import explainable_task, masked_text
from .results import Explanation, SpanContribution

_MODE_LOCK = threading.Lock()


def explain(
    model: PreTrainedModel,
    tokenizer: LaSATokenizer,
    text: str,
    text_pair: str | None = None,
    *,
    label: str | int | None = None,
) -> Explanation:
    """Find how much each span of a text moves the model toward a label, or moves its predicted number.

    Args:
        model: A `LaSAForSequenceClassification`, with or without a PEFT adapter.
        tokenizer: The model's own.
        text_pair: The second text, for a model of pairs.
        label: The name or number of the label to explain. By default the likeliest.

    Example:
        >>> for span in explain(model, tokenizer, "The battery died after a week.").spans:
        ...     print(span.text, span.start, span.end, span.contribution)
    """
    for name, value in (("text", text), ("text_pair", "" if text_pair is None else text_pair)):
        if not isinstance(value, str):
            raise ArgumentTypeError(f"`{name}` has to be one str, not {type(value).__name__}.")
    classifier = _find_classifier(model)
    task = task_of(classifier.config, type(classifier).__name__)
    assert task is not None
    tokenizer = copy.copy(tokenizer)
    limit_length(tokenizer, classifier)
    with _keeping_mode(model):
        return explain_with(TorchBackend(model, tokenizer, task), text, text_pair, label)


@contextmanager
def _keeping_mode(model: PreTrainedModel) -> Iterator[None]:
    """Threads take turns with a model in training mode, or one would switch dropout back on under another."""
    with ExitStack() as turn:
        turn.enter_context(_MODE_LOCK)
        training = [module for module in model.modules() if module.training]
        if not training:
            turn.close()
        try:
            yield
        finally:
            for module in training:
                module.training = True


def _find_classifier(model: Any) -> PreTrainedModel:
    """The model inside PEFT's wrappers."""
    for module in getattr(model, "modules", list)():
        if isinstance(module, LaSAForSequenceClassification | LaSAForTokenClassification):
            return module
    raise LaSAError(f"`explain` takes a LaSAForSequenceClassification, not a {type(model).__name__}.")


def label_number(task: Task, label: str | int) -> int:
    """A str is always a name, even among labels such as "1" to "5". So is an int, if the labels are integers."""
    label = str(label) if task.gives_integers else label
    if isinstance(label, str) and label in task.labels:
        return task.labels.index(label)
    if not isinstance(label, str) and label in range(len(task.labels)):
        return int(label)
    raise LaSAError(f"The model has no label {label!r}. It has {listed_quoted(task.labels)}.")


def explain_with(backend: Backend, text: str, text_pair: str | None, label: str | int | None) -> Explanation:
    task = explainable_task(backend)
    chosen = None if label is None else label_number(task, label)
    texts = (text,) if text_pair is None else (text, text_pair)
    if is_blank(list(texts)):
        raise LaSAError("There is no text to explain.")
    if task.texts and len(task.texts) != len(texts):
        raise LaSAError(f"This model takes {'a pair, not one text' if text_pair is None else 'one text, not a pair'}.")
    masked = masked_text(backend, texts)
    logits, baseline, contributions = attribute(masked)
    chosen = int(logits.argmax()) if chosen is None else chosen
    spans = [
        SpanContribution(texts[side][start:end], start, end, contribution, side == 1)
        for (side, start, end), contribution in zip(masked.places, contributions[:, chosen].tolist(), strict=True)
    ]
    score, start = float(task.probabilities(logits.numpy())[chosen]), float(baseline[chosen])
    name = task.as_given(task.labels[chosen])
    return Explanation(text, text_pair, task.name, name, score, start, masked.truncated, spans)

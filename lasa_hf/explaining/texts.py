"""Explaining the prediction for one text."""

import copy
from typing import Any

from transformers import PreTrainedModel

from ..common.messages import listed_quoted, warn
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..core.modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification
from ..core.tokenization_lasa import LaSATokenizer
from ..inference.models import limit_length, schema_of
from ..inference.predictor import Predictor
from ..tables.options import CLASSES, REGRESSION, Schema
from .attribution import attribute
from .masking import MaskedText, check_explainable
from .results import Explanation, SpanContribution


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
    schema = schema_of(classifier.config, type(classifier))
    assert schema is not None
    tokenizer = copy.copy(tokenizer)
    limit_length(tokenizer, classifier)
    modes = [(module, module.training) for module in model.modules()]
    try:
        return explain_with(Predictor(model, tokenizer, schema), text, text_pair, label)
    finally:
        for module, training in modes:
            module.training = training


def _find_classifier(model: Any) -> PreTrainedModel:
    """The model inside PEFT's wrappers."""
    for module in getattr(model, "modules", list)():
        if isinstance(module, LaSAForSequenceClassification | LaSAForTokenClassification):
            return module
    raise LaSAError(f"`explain` takes a LaSAForSequenceClassification, not a {type(model).__name__}.")


def label_number(schema: Schema, label: str | int) -> int:
    """A str is always a name, even among labels such as "1" to "5"."""
    if isinstance(label, str) and label in schema.labels:
        return schema.labels.index(label)
    if not isinstance(label, str) and label in range(len(schema.labels)):
        return int(label)
    raise LaSAError(f"The model has no label {label!r}. It has {listed_quoted(schema.labels)}.")


def explain_with(predictor: Predictor, text: str, text_pair: str | None, label: str | int | None) -> Explanation:
    check_explainable(predictor)
    schema = predictor.schema
    chosen = None if label is None else label_number(schema, label)
    texts = (text,) if text_pair is None else (text, text_pair)
    if schema.texts and len(schema.texts) != len(texts):
        warn(f"The model was trained on {'pairs' if text_pair is None else 'single texts'}, so this means little.")
    masked = MaskedText(predictor, texts)
    logits, baseline, contributions = attribute(masked)
    if chosen is None:
        chosen = 0 if schema.task == REGRESSION else int(logits.argmax())
    scores = logits if schema.task == REGRESSION else logits.softmax(0) if schema.task == CLASSES else logits.sigmoid()
    spans = [
        SpanContribution(texts[side][start:end], start, end, contribution, side == 1)
        for (side, start, end), contribution in zip(masked.places, contributions[:, chosen].tolist(), strict=True)
    ]
    score, start = float(scores[chosen]), float(baseline[chosen])
    return Explanation(text, text_pair, schema.task, schema.labels[chosen], score, start, masked.truncated, spans)

"""SpanBERT's objectives, for adapting an encoder to unlabelled text."""

from .losses import SpanLossCallback
from .masking import DataCollatorForSpanMasking
from .modeling import SpanBoundaryModel

__all__ = ["DataCollatorForSpanMasking", "SpanBoundaryModel", "SpanLossCallback"]

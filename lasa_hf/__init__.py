"""Phrase structure for pre-trained encoders. Importing this registers model type "lasa" with the Auto classes."""

import importlib as _importlib
import typing as _typing

import transformers as _transformers

from .core.configuration_lasa import LaSAConfig
from .core.dictionary_lasa import PhraseDictionary
from .core.errors_lasa import LaSAError
from .core.modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification, LaSAModel
from .core.tokenization_lasa import LaSATokenizer

if _typing.TYPE_CHECKING:
    from .explaining import explain
    from .pretraining import DataCollatorForSpanMasking

__all__ = [
    "DataCollatorForSpanMasking",
    "LaSAConfig",
    "LaSAError",
    "LaSAForSequenceClassification",
    "LaSAForTokenClassification",
    "LaSAModel",
    "LaSATokenizer",
    "PhraseDictionary",
    "explain",
]

_transformers.AutoConfig.register(LaSAConfig.model_type, LaSAConfig, exist_ok=True)
_transformers.AutoTokenizer.register(LaSAConfig, LaSATokenizer, exist_ok=True)
_transformers.AutoModel.register(LaSAConfig, LaSAModel, exist_ok=True)
_transformers.AutoModelForSequenceClassification.register(LaSAConfig, LaSAForSequenceClassification, exist_ok=True)
_transformers.AutoModelForTokenClassification.register(LaSAConfig, LaSAForTokenClassification, exist_ok=True)

# These bring the Trainer or the data libraries with them, which only their users should wait for.
_LAZY = {"DataCollatorForSpanMasking": ".pretraining", "explain": ".explaining"}


def __getattr__(name: str) -> _typing.Any:
    if name in _LAZY:
        return getattr(_importlib.import_module(_LAZY[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

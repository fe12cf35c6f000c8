"""Phrase structure for pre-trained encoders. Importing this registers model type "lasa" with the Auto classes."""

import importlib as _importlib
import typing as _typing

from .common.after_import import after_import as _after_import
from .core.errors_lasa import LaSAError

if _typing.TYPE_CHECKING:
    from .core.configuration_lasa import LaSAConfig, LaSAEntityConfig
    from .core.entity_modeling_lasa import DataCollatorForEntityRecognition, LaSAForEntityRecognition
    from .core.entity_pipeline_lasa import EntityRecognitionPipeline
    from .core.modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification, LaSAModel
    from .phrases.dictionary import PhraseDictionary
    from .pretraining import DataCollatorForSpanMasking
    from .quality.explaining import explain
    from .terms.term_list import TermList
    from .tokenizer import LaSATokenizer
    from .train.recipes.few_labels.own_trainer import FewLabels

__all__ = [
    "DataCollatorForEntityRecognition",
    "DataCollatorForSpanMasking",
    "EntityRecognitionPipeline",
    "FewLabels",
    "LaSAConfig",
    "LaSAEntityConfig",
    "LaSAError",
    "LaSAForEntityRecognition",
    "LaSAForSequenceClassification",
    "LaSAForTokenClassification",
    "LaSAModel",
    "LaSATokenizer",
    "PhraseDictionary",
    "TermList",
    "explain",
]

# These bring torch and Transformers with them, which only their users should wait for.
_LAZY = {
    "DataCollatorForEntityRecognition": ".core.entity_modeling_lasa",
    "DataCollatorForSpanMasking": ".pretraining",
    "EntityRecognitionPipeline": ".core.entity_pipeline_lasa",
    "FewLabels": ".train.recipes.few_labels.own_trainer",
    "LaSAConfig": ".core.configuration_lasa",
    "LaSAEntityConfig": ".core.configuration_lasa",
    "LaSAForEntityRecognition": ".core.entity_modeling_lasa",
    "LaSAForSequenceClassification": ".core.modeling_lasa",
    "LaSAForTokenClassification": ".core.modeling_lasa",
    "LaSAModel": ".core.modeling_lasa",
    "LaSATokenizer": ".tokenizer",
    "explain": ".quality.explaining",
}
_WITHOUT_TRANSFORMERS = {"PhraseDictionary": ".phrases.dictionary", "TermList": ".terms.term_list"}


def __getattr__(name: str) -> _typing.Any:
    if name in _WITHOUT_TRANSFORMERS:
        return getattr(_importlib.import_module(_WITHOUT_TRANSFORMERS[name], __name__), name)
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # First, so that all threads take the import locks in the order in which `_register` does.
    _importlib.import_module("transformers")
    return getattr(_importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _register() -> None:
    transformers = _importlib.import_module("transformers")
    config = __getattr__("LaSAConfig")
    transformers.AutoConfig.register(config.model_type, config, exist_ok=True)
    for auto, name in {
        "AutoTokenizer": "LaSATokenizer",
        "AutoModel": "LaSAModel",
        "AutoModelForSequenceClassification": "LaSAForSequenceClassification",
        "AutoModelForTokenClassification": "LaSAForTokenClassification",
    }.items():
        getattr(transformers, auto).register(config, __getattr__(name), exist_ok=True)
    _importlib.import_module(".core.text_pipeline_lasa", __name__).register_pipelines()

    config = __getattr__("LaSAEntityConfig")
    transformers.AutoConfig.register(config.model_type, config, exist_ok=True)
    transformers.AutoTokenizer.register(config, __getattr__("LaSATokenizer"), exist_ok=True)
    transformers.AutoModel.register(config, __getattr__("LaSAForEntityRecognition"), exist_ok=True)
    _importlib.import_module("transformers.pipelines").PIPELINE_REGISTRY.register_pipeline(
        "entity-recognition", __getattr__("EntityRecognitionPipeline"), transformers.AutoModel, type="text"
    )


def _add_callback() -> None:
    callback = _importlib.import_module(".train.private_terms", __name__).PrivateTermsCallback
    _importlib.import_module("transformers.trainer").DEFAULT_CALLBACKS.append(callback)


_after_import("transformers", _register, needs=__name__)
_after_import("transformers.trainer", _add_callback, needs=__name__)

"""What a checkpoint's `auto_map` points to: the installed lasa_hf if there is one, and else the copy beside this."""

# The siblings stand beside this only in a checkpoint.
# mypy: disable-error-code="no-redef"

try:
    from lasa_hf import (
        LaSAConfig,
        LaSAForSequenceClassification,
        LaSAForTokenClassification,
        LaSAModel,
        LaSATokenizer,
    )
except ModuleNotFoundError as error:
    # A broken install has to show, not fall back to older code.
    if error.name != "lasa_hf":
        raise
    from .configuration_lasa import LaSAConfig
    from .modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification, LaSAModel
    from .text_pipeline_lasa import register_pipelines
    from .tokenization_lasa import LaSATokenizer

    register_pipelines()

__all__ = ["LaSAConfig", "LaSAForSequenceClassification", "LaSAForTokenClassification", "LaSAModel", "LaSATokenizer"]

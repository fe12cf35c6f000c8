"""What an entity checkpoint points to: the installed lasa_hf if there is one, and else the copy beside this."""

# The siblings stand beside this only in a checkpoint.
# mypy: disable-error-code="no-redef"

try:
    from lasa_hf import EntityRecognitionPipeline, LaSAEntityConfig, LaSAForEntityRecognition
except ImportError as error:
    # A broken install has to show, not fall back to older code.
    if error.name != "lasa_hf":
        raise
    if not isinstance(error, ModuleNotFoundError):
        raise ImportError("This is an entity model, which the installed lasa_hf predates. Upgrade lasa_hf.") from None
    from .configuration_lasa import LaSAEntityConfig
    from .entity_modeling_lasa import LaSAForEntityRecognition
    from .entity_pipeline_lasa import EntityRecognitionPipeline

__all__ = ["EntityRecognitionPipeline", "LaSAEntityConfig", "LaSAForEntityRecognition"]

"""What an ONNX export points to: the installed lasa_hf if there is one, and else the copy beside this."""

# The siblings stand beside this only in an export.
# mypy: disable-error-code="no-redef"

try:
    from lasa_hf import LaSAConfig, LaSAEntityConfig, LaSATokenizer
except ModuleNotFoundError as error:
    # A broken install has to show, not fall back to older code.
    if error.name != "lasa_hf":
        raise
    from .configuration_lasa import LaSAConfig, LaSAEntityConfig
    from .tokenization_lasa import LaSATokenizer

__all__ = ["LaSAConfig", "LaSAEntityConfig", "LaSATokenizer"]

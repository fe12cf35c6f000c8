"""Running an ONNX export without torch or Transformers."""

from lasa_hf.core.errors_lasa import LaSAError
from lasa_hf.predict.model import Model, load

__all__ = ["LaSAError", "Model", "load"]

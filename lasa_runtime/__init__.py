"""Running an ONNX export without torch or Transformers."""

from lasa_hf import LaSAError

from .model import Model, load

__all__ = ["LaSAError", "Model", "load"]

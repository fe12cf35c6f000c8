"""Loading a model and predicting with it. An ONNX export needs neither torch nor Transformers."""

from lasa_hf.core.errors_lasa import LaSAError
from lasa_hf.model import Model, load

__all__ = ["LaSAError", "Model", "load"]

"""Reading users' labelled files and Hub data sets."""

from .converting import convert
from .loading import LabelledData, load_data

__all__ = ["LabelledData", "convert", "load_data"]

"""Reading users' labelled files and Hub data sets."""

from .loading import LabelledData, load_data

__all__ = ["LabelledData", "load_data"]

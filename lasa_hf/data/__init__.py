"""Reading users' labelled files and Hub data sets."""

import importlib as _importlib
import typing as _typing

from .converting import convert

if _typing.TYPE_CHECKING:
    from .loading import LabelledData, load_data

__all__ = ["LabelledData", "convert", "load_data"]


def __getattr__(name: str) -> _typing.Any:
    """These bring `datasets` with them, which predicting neither needs nor should wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(".loading", __name__), name)

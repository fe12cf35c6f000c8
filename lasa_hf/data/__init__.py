"""Reading and writing users' files: labelled data, texts and term lists."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from .converting import convert
    from .loading import LabelledData, load_data

__all__ = ["LabelledData", "convert", "load_data"]

# Loading brings `datasets` with it, which predicting neither needs nor should wait for.
_LAZY = {"LabelledData": ".loading", "convert": ".converting", "load_data": ".loading"}


def __getattr__(name: str) -> _typing.Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(_LAZY[name], __name__), name)

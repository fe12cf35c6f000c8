"""A model that stays in memory, and that travels to other processes as its name."""

import os
import zlib
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

from ..common.hub_names import is_hub_name
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..core.files_lasa import StrPath
from .backends.base import Backend

_KEPT_IN_A_WORKER = 4


class _Way(NamedTuple):
    """How to load a model again. `files` changes with the folder, so that `datasets.map` notices a new model."""

    load: Callable[..., Backend]
    name: str
    settings: tuple[tuple[str, Hashable], ...]
    files: int

    def follow(self) -> Backend:
        return self.load(self.name, **dict(self.settings))


class Loaded:
    """It stands in for a model's name. A pickle holds that name, and each process loads from it once."""

    def __init__(self, load: Callable[..., Backend], name: StrPath, **settings: Hashable):
        check_name(name)
        # By process, since a fork inherits a model without its threads, and would hang on using it.
        self._readers, self._name = {os.getpid(): load(name, **settings)}, str(name)
        place = self._name if is_hub_name(name) else os.path.abspath(name)
        files = sorted((file.name, file.stat()) for file in Path(name).glob("*") if file.is_file())
        stamps = [(file, status.st_size, status.st_mtime_ns) for file, status in files]
        self._way = _Way(load, place, tuple(settings.items()), zlib.crc32(ascii(stamps).encode()))

    @property
    def _reader(self) -> Any:
        if (process := os.getpid()) not in self._readers:
            lock, follow = _of_process(process)
            with lock:
                self._readers[process] = follow(self._way)
        return self._readers[process]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_readers": {}}

    def __str__(self) -> str:
        return self._name


Trained: TypeAlias = StrPath | Loaded


@cache
def _of_process(_: int) -> tuple[Lock, Callable[[_Way], Backend]]:
    return Lock(), lru_cache(_KEPT_IN_A_WORKER)(_Way.follow)


def check_name(name: object) -> None:
    if not isinstance(name, str | os.PathLike):
        raise ArgumentTypeError(f"A model is a folder, a Hub name or what `load` gives, not {type(name).__name__}.")


def reader_of(model: Loaded, batch_size: int, device: object, revision: str | None) -> Any:
    if device is not None or revision is not None:
        raise LaSAError(f"{model} is loaded already. Pass `device` and `revision` to `load`.")
    return model._reader.for_call(batch_size)

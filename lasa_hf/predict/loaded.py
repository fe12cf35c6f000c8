"""Choosing the back end that runs a model, and keeping one in memory."""

import os
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..common.messages import listed_quoted
from ..core.checkpoint_lasa import is_hub_name
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..core.files_lasa import StrPath
from ..tasks import Classes
from ..tasks.labelling import LabellingTask
from ..terms.loading import Terms
from .backends.base import DEFAULT_BATCH_SIZE, Backend
from .backends.onnx import OnnxBackend
from .backends.onnx_folder import cached_config, names_export

if TYPE_CHECKING:
    from .devices import Device

_KEPT_IN_A_WORKER = 4
_IMPORTING_PROCESS = os.getpid()


class _Way(NamedTuple):
    """How to load a model again. `files` changes with the folder, so that `datasets.map` notices a new model."""

    name: str
    settings: tuple[tuple[str, Any], ...]
    files: int

    def follow(self) -> Backend:
        return _open_pair(self.name, **dict(self.settings))


class Loaded:
    """The part of `Model` that stands in for a name. A pickle holds that name, and each process loads from it once."""

    def __init__(self, name: StrPath, **settings: Any):
        place, commit, files = version_of(name, settings.get("revision"))
        settings["revision"] = commit  # A branch may have moved on by the time that another process loads it.
        if (fallback := settings.get("fallback")) is not None:
            *version, its_files = version_of(fallback, None)
            settings["fallback"], files = tuple(version), files ^ its_files
        # By process, since a fork inherits a model without its threads, and would hang on using it.
        self._backends, self._name = {os.getpid(): _open_pair(name, **settings)}, str(name)
        self._way = _Way(place, tuple(settings.items()), files)

    @property
    def _backend(self) -> Backend:
        if (process := os.getpid()) not in self._backends:
            lock, follow = _of_process(process)
            with lock:
                self._backends[process] = follow(self._way)
        return self._backends[process]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_backends": {}}

    def __str__(self) -> str:
        return self._name


Trained: TypeAlias = StrPath | Loaded


def version_of(model: Trained, revision: Any) -> tuple[str, Any, int]:
    """What tells a model from any other: its place, its commit on the Hub, and a checksum of its files' stamps."""
    if isinstance(model, Loaded):
        return model._way.name, dict(model._way.settings)["revision"], model._way.files
    _check_name(model)
    if is_hub_name(model):
        config = cached_config(model, revision)
        return str(model), config.parent.name if config else revision, 0
    files = sorted((file.name, file.stat()) for file in Path(model).glob("*") if file.is_file())
    stamps = [(file, status.st_size, status.st_mtime_ns) for file, status in files]
    return os.path.abspath(model), revision, zlib.crc32(ascii(stamps).encode())


def folder_of(model: Loaded) -> Path:
    """Its own, or that of its commit in the Hub's cache."""
    place, commit, _ = version_of(model, None)
    return config.parent if is_hub_name(place) and (config := cached_config(place, commit)) else Path(place)


@cache
def _of_process(_: int) -> tuple[Lock, Callable[[_Way], Backend]]:
    return Lock(), lru_cache(_KEPT_IN_A_WORKER)(_Way.follow)


def load_backend(
    model: Trained,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: "Device" = None,
    revision: str | None = None,
    terms: Terms | None = None,
) -> Backend:
    """The back end for one call, of a model that is named or loaded already."""
    if not isinstance(model, Loaded):
        return _open(model, terms=terms, device=device, revision=revision).for_call(batch_size)
    if device is not None or revision is not None:
        raise LaSAError(f"{model} is loaded already. Pass `device` and `revision` to `load`.")
    return model._backend.for_call(batch_size).with_terms(terms)


def load_beside(model: Trained, batch_size: int, device: "Device") -> Backend:
    """A second model of one call. The `device` is for whichever of them it can apply to."""
    is_placed = isinstance(model, Loaded) or runs_without_torch(model, None)
    return load_backend(model, batch_size, None if is_placed else device)


def with_fallback(student: Backend, teacher: Trained | None, device: "Device" = None) -> Backend:
    if teacher is None:
        return student
    return _falling_back(student, load_beside(teacher, student.batch_size, device), str(teacher))


def _falling_back(student: Backend, teacher: Backend, name: str) -> Backend:
    if student.labeller:
        return replace(student, labeller=_falling_back(student.labeller, teacher, name))
    own, other, below = student.task, teacher.task, getattr(student.config, "fallback_below", None)
    if not (isinstance(own, LabellingTask) and isinstance(below, int | float)):
        raise LaSAError("`fallback` is for a classifier from `lasa distill`, which chooses when to use it.")
    if other.name != own.name or len(other.texts) == 2:
        kind = "pairs of texts" if len(other.texts) == 2 else other.name
        raise LaSAError(f"`fallback` needs a model for {own.name}, and {name} is for {kind}.")
    if unshared := sorted(set(own.labels) ^ set(other.labels)):
        raise LaSAError(f"{name} cannot be the `fallback`: only one of the two models has {listed_quoted(unshared)}.")
    if isinstance(own, Classes) and isinstance(other, Classes):
        own = replace(own, knows_none=own.knows_none and other.knows_none)
    return replace(student, task=own, fallback=teacher)


def runs_without_torch(model: StrPath | list[StrPath], revision: str | None) -> bool:
    """Where torch is not installed, anything is taken for an export: its loader then says what it needs."""
    models = model if isinstance(model, list) else [model]
    return find_spec("torch") is None or all(names_export(each, revision) for each in models)


def _check_name(name: object) -> None:
    if not isinstance(name, str | os.PathLike):
        raise ArgumentTypeError(f"A model is a folder, a Hub name or what `load` gives, not {type(name).__name__}.")


def _open_pair(name: StrPath, fallback: tuple[str, Any] | None = None, **settings: Any) -> Backend:
    """`fallback` is a place and a commit."""
    student = _open(name, **settings)
    if fallback is None:
        return student
    place, commit = fallback
    shared = "threads" if runs_without_torch(place, commit) else "device"
    return _falling_back(student, _open(place, revision=commit, **{shared: settings.get(shared)}), place)


def _open(
    name: StrPath, *, revision: Any, terms: Any = None, device: Any = None, threads: Any = None, threshold: Any = None
) -> Backend:
    _check_name(name)
    choice = Choice(threshold=threshold)
    if runs_without_torch(name, revision):
        if device is not None and str(device).partition(":")[0] != "cpu":
            raise LaSAError(f"{name} is an ONNX export, which runs on the CPU. Leave `device` out.")
        return OnnxBackend.load(name, revision=revision, threads=threads).with_terms(terms).choosing(choice)
    import torch

    from .backends.torch import TorchBackend

    if os.getpid() != _IMPORTING_PROCESS:
        torch.set_num_threads(1)  # A fork would wait for ever on its parent's OpenMP threads.
    backend = TorchBackend.load(name, device=device, revision=revision)
    if threads is not None:
        raise LaSAError(f"`threads` is for an export. For {name}, call `torch.set_num_threads`.")
    return backend.with_terms(terms).choosing(choice)

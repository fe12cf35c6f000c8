"""Choosing what runs a model: `lasa_runtime` for an export, which spares the wait for torch, and else torch."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...core.files_lasa import StrPath
from ..loaded import Loaded, Trained, check_name, reader_of
from .base import DEFAULT_BATCH_SIZE, Backend
from .onnx import OnnxBackend
from .onnx_folder import names_export
from .onnx_session import check_on_cpu

if TYPE_CHECKING:
    from ..devices import Device


def is_for_runtime(model: StrPath, revision: str | None) -> bool:
    """Where torch is not installed, anything is: the runtime then says what it needs."""
    return find_spec("torch") is None or names_export(model, revision)


def load_reader(
    model: Trained, batch_size: int = DEFAULT_BATCH_SIZE, device: "Device" = None, revision: str | None = None
) -> Backend:
    if isinstance(model, Loaded):
        return reader_of(model, batch_size, device, revision)
    check_name(model)
    if is_for_runtime(model, revision):
        check_on_cpu(model, device)
        return OnnxBackend.load(model, revision=revision).for_call(batch_size)
    from .torch import TorchBackend

    return TorchBackend.load(model, batch_size, device, revision)

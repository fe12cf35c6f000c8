"""Choosing what runs a model: `lasa_runtime` for an export, which spares the wait for torch, and else torch."""

from typing import TYPE_CHECKING

from lasa_runtime.folder import names_export
from lasa_runtime.reader import ExportReader

from ..core.errors_lasa import LaSAError
from ..predicting.loaded import Loaded, Trained, check_name, reader_of
from ..predicting.reader import DEFAULT_BATCH_SIZE, Reader

if TYPE_CHECKING:
    from .devices import Device


def load_reader(
    model: Trained, batch_size: int = DEFAULT_BATCH_SIZE, device: "Device" = None, revision: str | None = None
) -> Reader:
    if isinstance(model, Loaded):
        return reader_of(model, batch_size, device, revision)
    check_name(model)
    if names_export(model, revision):
        check_on_cpu(model, device)
        return ExportReader.load(model, revision=revision).for_call(batch_size)
    from .predictor import Predictor

    return Predictor.load(model, batch_size, device, revision)


def check_on_cpu(export: object, device: "Device") -> None:
    if device is not None and str(device).partition(":")[0] != "cpu":
        raise LaSAError(f"{export} is an ONNX export, which runs on the CPU. Leave `device` out.")

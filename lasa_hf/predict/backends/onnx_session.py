"""An ONNX graph in onnxruntime, on the CPU."""

import ctypes
import os
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

import numpy as np

from ...common.extras import require
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath

# onnxruntime would otherwise report its use to Microsoft. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_SESSIONS: WeakSet[Any] = WeakSet()


def _never_free_sessions() -> None:
    """A session waits for its threads as it is freed. A fork has none of them, and would hang as it exits."""
    for session in _SESSIONS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free_sessions)


class Graph:
    """From a tokenizer's arrays to `logits`. Several threads can call it at once."""

    def __init__(self, path: StrPath, config: Any, threads: int | None = None):
        require("onnx", "Running an ONNX export", "onnxruntime")
        import onnxruntime

        if threads is not None and (type(threads) is not int or threads < 1):
            raise LaSAError(f"`threads` has to be a whole number of at least 1, not {threads!r}.")
        self.config = config
        options = onnxruntime.SessionOptions()
        self.threads = options.intra_op_num_threads = threads or _default_threads()
        # Idle threads would spin on the cores that tokenizing needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise LaSAError(f"{path} is damaged, or too new for this onnxruntime: {error}") from error
        _SESSIONS.add(self._session)
        if isinstance(outputs := self._session.get_outputs()[0].shape[-1], int) and outputs != config.num_labels:
            raise LaSAError(f"{path} scores {outputs} labels, and its config.json names {config.num_labels}.")
        self.input_names: list[str] = [item.name for item in self._session.get_inputs()]

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        return self._session.run(["logits"], inputs)[0]


def check_on_cpu(export: object, device: object) -> None:
    if device is not None and str(device).partition(":")[0] != "cpu":
        raise LaSAError(f"{export} is an ONNX export, which runs on the CPU. Leave `device` out.")


def _default_threads() -> int:
    """onnxruntime's own default counts the host's cores, whichever of them this process may use."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

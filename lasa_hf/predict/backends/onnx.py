"""Running an export in onnxruntime, on the CPU."""

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from ...common.extras import require
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...tasks import task_of
from ...tasks.encoding import Inputs
from .base import Backend
from .onnx_folder import (
    CONFIG_FILE,
    EXPORT_ID,
    MODEL_FILE,
    WEIGHTS_FILE,
    ExportConfig,
    existing,
    find_folder,
    weights_checksum,
)
from .onnx_tokenizer import ExportTokenizer, transformers_tokenizer
from .words import Words

# For each thread. Larger batches hold more padding and memory, and are slower once they outgrow the CPU's cache.
_BATCH_PIECES = 192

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
        weights = Path(path).with_name(WEIGHTS_FILE)
        # From 1.24 on, onnxruntime refuses a link to another folder, as in the Hub's cache, but takes the content.
        if weights.is_symlink() and hasattr(options, "add_external_initializers_from_files_in_memory"):
            content = np.memmap(weights, mode="r")
            options.add_external_initializers_from_files_in_memory([WEIGHTS_FILE], [content], [len(content)])
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise LaSAError(f"{path} is damaged, or too new for this onnxruntime: {error}") from error
        _SESSIONS.add(self._session)
        if isinstance(outputs := self._session.get_outputs()[0].shape[-1], int) and outputs != config.num_labels:
            raise LaSAError(f"{path} scores {outputs} labels, and its config.json names {config.num_labels}.")
        self.input_names: list[str] = [item.name for item in self._session.get_inputs()]
        self.export_id = self._session.get_modelmeta().custom_metadata_map.get(EXPORT_ID)

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        return self._session.run(["logits"], inputs)[0]


def _default_threads() -> int:
    """onnxruntime's own default counts the host's cores, whichever of them this process may use."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _check_one_export(folder: Path, name: StrPath, graph: Graph, tokenizer: Any) -> None:
    """Older exports record neither an id nor a checksum, and nor does the tokenizer of a checkpoint."""
    facts, types, settings = graph.config.onnx_export, graph.config.term_types, tokenizer.init_kwargs
    own, checksum = facts.get(EXPORT_ID), facts.get("weights_crc32")
    belongs = {
        MODEL_FILE: graph.export_id == own and ("term_ids" in graph.input_names) == bool(types),
        WEIGHTS_FILE: checksum is None or weights_checksum(folder) == checksum,
        "tokenizer_config.json": settings.get(EXPORT_ID, own) == own and settings.get("term_types") == types,
    }
    if foreign := next((file for file, does in belongs.items() if not does), None):
        raise LaSAError(
            f"The {foreign} and the {CONFIG_FILE} in {name} are not from the same export. Copy or download all of its "
            "files again."
        )


@dataclass
class OnnxBackend(Backend):
    model: Graph

    @classmethod
    def load(cls, name: StrPath, *, revision: str | None = None, threads: int | None = None) -> Self:
        folder = find_folder(name, revision)
        config = ExportConfig.read(folder, name)
        if (task := task_of(config)) is None:
            raise LaSAError(f"The config of {name} names no model for a task under `architectures`.")
        # First, so that the graph reuses the memory that reading a dictionary frees.
        if config.is_lasa or (folder / "tokenizer.json").is_file() or not find_spec("transformers"):
            tokenizer = ExportTokenizer(folder, config.is_lasa, config.onnx_export.get("reads_spans", True))
        else:  # A stock model may have a tokenizer that only Transformers can run.
            tokenizer = transformers_tokenizer(name, revision)
        graph = Graph(existing(folder / MODEL_FILE), config, threads)
        tokenizer.model_input_names = graph.input_names
        _check_one_export(folder, name, graph, tokenizer)
        return cls(graph, tokenizer, task, words=Words.of(config, tokenizer))

    @property
    def full_tokenizer(self) -> Any:
        return self.tokenizer.full if isinstance(self.tokenizer, ExportTokenizer) else self.tokenizer

    def like_lengths(self, rows: Sequence[Inputs]) -> Iterator[list[int]]:
        facts = self.config.onnx_export
        for members in super().like_lengths(rows):
            # The first int8 exports scale a batch as a whole, so other batches would change their predictions.
            if facts.get("int8") and facts.get("int8_scales") != "piece":
                yield members
                continue
            start = 0
            for stop, row in enumerate(members):
                if stop > start and (stop + 1 - start) * len(rows[row]["input_ids"]) > self._most_pieces:
                    yield members[start:stop]
                    start = stop
            yield members[start:]

    @property
    def _most_pieces(self) -> int:
        return _BATCH_PIECES * self.model.threads

    def run(self, batch: list[Inputs]) -> np.ndarray:
        lengths = np.array([len(row["input_ids"]) for row in batch])
        is_piece = np.arange(lengths.max()) < lengths[:, None]
        inputs = {}
        for name in self.model.input_names:
            inputs[name] = np.full(is_piece.shape, self.tokenizer.pad_token_id if name == "input_ids" else 0, np.int64)
            inputs[name][is_piece] = [value for row in batch for value in row[name]]
        return self.model(inputs)

    def run_padded(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.model(inputs)

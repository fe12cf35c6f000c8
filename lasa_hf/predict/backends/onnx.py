"""An export's graph, tokenizer and task together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...tasks import task_of
from ...tasks.encoding import Inputs
from .base import Backend
from .onnx_folder import MODEL_FILE, ExportConfig, existing, find_folder
from .onnx_session import Graph
from .onnx_tokenizer import ExportTokenizer

# For each thread. Larger batches hold more padding and memory, and are slower once they outgrow the CPU's cache.
_BATCH_PIECES = 192


@dataclass
class OnnxBackend(Backend):
    model: Graph
    tokenizer: ExportTokenizer

    @classmethod
    def load(cls, name: StrPath, *, revision: str | None = None, threads: int | None = None) -> Self:
        folder = find_folder(name, revision)
        config = ExportConfig.read(folder, name)
        if (task := task_of(config)) is None:
            raise LaSAError(f"The config of {name} names no model for a task under `architectures`.")
        # First, so that the graph reuses the memory that reading a dictionary frees.
        tokenizer = ExportTokenizer(folder, config.is_lasa, config.onnx_export.get("reads_spans", True))
        graph = Graph(existing(folder / MODEL_FILE), config, threads)
        tokenizer.model_input_names = graph.input_names
        if tokenizer.term_types != config.term_types:
            raise LaSAError(
                f"The tokenizer and the model in {name} have different `term_types`, so they do not belong together. "
                "Put back the tokenizer that the model was trained with."
            )
        return cls(graph, tokenizer, task)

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

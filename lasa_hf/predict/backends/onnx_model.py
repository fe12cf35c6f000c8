"""Running an ONNX export where a torch model would run, as `explain` needs."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import cached_file

from ...core.files_lasa import StrPath
from .onnx_folder import MODEL_FILE, WEIGHTS_FILE, check_export_version
from .onnx_session import Graph


def is_export(config: PreTrainedConfig) -> bool:
    return hasattr(config, "onnx_export")


class OnnxModel(nn.Module):
    """Takes a tokenizer's tensors and returns `logits`, on the CPU."""

    device = torch.device("cpu")

    def __init__(self, path: StrPath, config: PreTrainedConfig):
        super().__init__()
        self.config = config
        self._graph = Graph(path, config, torch.get_num_threads())

    @classmethod
    def load(cls, name: StrPath, config: PreTrainedConfig, revision: str | None) -> Self:
        """From an export's folder or Hub name."""
        check_export_version(config.onnx_export, name)
        if config.onnx_export.get("external_weights"):
            cached_file(name, WEIGHTS_FILE, revision=revision)
        return cls(cached_file(name, MODEL_FILE, revision=revision), config)

    def forward(self, **inputs: Tensor) -> Any:
        logits = self._graph({name: inputs[name].numpy() for name in self._graph.input_names})
        return SequenceClassifierOutput(logits=torch.from_numpy(logits))

"""Running an ONNX export where a torch model would run."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import cached_file

from ..common.extras import require
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath

MODEL_FILE = "model.onnx"
# Beside a graph whose weights are too many for one protobuf message.
WEIGHTS_FILE = "model.onnx.data"
EXPORT_VERSION = 1


def is_export(config: PreTrainedConfig) -> bool:
    return hasattr(config, "onnx_export")


class OnnxModel(nn.Module):
    """Takes a tokenizer's tensors and returns `logits`, on the CPU."""

    device = torch.device("cpu")

    def __init__(self, path: StrPath, config: PreTrainedConfig):
        super().__init__()
        import onnxruntime

        self.config = config
        options = onnxruntime.SessionOptions()
        # Its own default counts the host's cores, and ignores OMP_NUM_THREADS.
        options.intra_op_num_threads = torch.get_num_threads()
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise LaSAError(f"{path} is damaged, or too new for this onnxruntime: {error}") from error
        if isinstance(outputs := self._session.get_outputs()[0].shape[-1], int) and outputs != config.num_labels:
            raise LaSAError(f"{path} scores {outputs} labels, and its config.json names {config.num_labels}.")
        self._input_names = [item.name for item in self._session.get_inputs()]

    @classmethod
    def load(cls, name: StrPath, config: PreTrainedConfig, revision: str | None) -> Self:
        """From an export's folder or Hub name."""
        facts = config.onnx_export
        if not isinstance(facts, dict) or facts.get("format_version") not in range(1, EXPORT_VERSION + 1):
            raise LaSAError(f"{name} is an export of a format that this lasa_hf does not know. Upgrade lasa_hf.")
        require("onnx", "Running an ONNX export", "onnxruntime")
        if facts.get("external_weights"):
            cached_file(name, WEIGHTS_FILE, revision=revision)
        return cls(cached_file(name, MODEL_FILE, revision=revision), config)

    def forward(self, **inputs: Tensor) -> Any:
        (logits,) = self._session.run(["logits"], {name: inputs[name].numpy() for name in self._input_names})
        return SequenceClassifierOutput(logits=torch.from_numpy(logits))

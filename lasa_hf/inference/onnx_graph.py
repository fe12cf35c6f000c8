"""Recording a model as an ONNX graph, and quantising that."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ..core.errors_lasa import LaSAError

# The first with `amax` in ScatterElements, which pools the spans.
OPSET = 18


class _Logits(nn.Module):
    def __init__(self, model: PreTrainedModel, names: list[str]):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, tensors: list[Tensor]) -> Tensor:
        return self.model(**dict(zip(self.names, tensors, strict=True))).logits


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser remark on their own workings, and the result is checked anyway."""
    before = logging.root.manager.disable
    handlers = logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
        logging.root.handlers[:] = handlers  # The quantiser's `logging.info` installs one.


def write_graph(model: PreTrainedModel, example: Mapping[str, Tensor], path: Path, external_weights: bool) -> None:
    """Save a graph from the inputs in `example`, at any batch size and length, to `logits`."""
    names = list(example)
    with _quiet():
        try:
            program = torch.onnx.export(
                _Logits(model, names).eval(),
                (list(example.values()),),
                input_names=names,
                output_names=["logits"],
                dynamic_shapes=([{0: "batch", 1: "length"} for _ in names],),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise LaSAError(f"torch cannot export this model: {error.__cause__ or error}") from error
        assert program is not None
        # Each node carries a stack trace, with the paths of this machine.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        program.save(path, external_data=external_weights)


def quantise(source: Path, path: Path, external_weights: bool) -> None:
    """Store weights and embeddings in 8 bits. Activations are scaled as they come, so no data is needed."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with _quiet():
        quantize_dynamic(
            source,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            # Seven bits: x86 CPUs without VNNI overflow with eight, silently, and an export travels.
            reduce_range=True,
            weight_type=QuantType.QInt8,
            use_external_data_format=external_weights,
        )

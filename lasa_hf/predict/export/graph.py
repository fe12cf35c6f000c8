"""Recording a model as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from ...core.errors_lasa import LaSAError

# The first with Gelu as one operator, which saves four passes over the widest activations.
OPSET = 20


class _Logits(nn.Module):
    def __init__(self, model: PreTrainedModel, names: list[str]):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, tensors: list[Tensor]) -> Tensor:
        return self.model(**dict(zip(self.names, tensors, strict=True))).logits


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter remarks on its own workings, and the result is checked anyway."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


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


def reads_input(path: Path, name: str) -> bool:
    """A graph lists all of its tokenizer's inputs, even one that its head has no use for."""
    import onnx_ir

    readers = (node for value in onnx_ir.load(path).graph.inputs if value.name == name for node in value.consumers())
    return any(node.op_type != "Shape" for node in readers)

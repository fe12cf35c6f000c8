"""Telling ordinary calls from compiled and exported ones, and a CPU from an accelerator."""

import torch

_HOST = "cpu"


def needs_static_shapes() -> bool:
    """Whether a graph is being recorded, so that no shape or branch may depend on the data."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def is_on_cpu(tensor: torch.Tensor) -> bool:
    return tensor.device.type == _HOST

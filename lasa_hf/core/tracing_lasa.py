"""Telling ordinary calls from compiled and exported ones."""

import torch


def needs_static_shapes() -> bool:
    """Whether a graph is being recorded, so that no shape or branch may depend on the data."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()

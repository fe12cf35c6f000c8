"""Dropout that is quick on a CPU, where torch draws 64 random bits for each value, on one core."""

import torch
from torch import Tensor, nn

from .tracing_lasa import is_on_cpu, needs_static_shapes

_LEVELS = 1 << 16


def dropout(values: Tensor, probability: float) -> Tensor:
    """Training-time dropout from 16 random bits a value, so with `probability` rounded to a multiple of 2⁻¹⁶."""
    dropped_levels = round(probability * _LEVELS)
    if not is_on_cpu(values) or not 0 < dropped_levels < _LEVELS or needs_static_shapes():
        return nn.functional.dropout(values, probability)
    count = values.numel()
    bits = values.new_empty((count + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    kept = bits.view(torch.int16)[:count].view(values.shape) >= dropped_levels - _LEVELS // 2
    # Bytes convert to floats faster than booleans do.
    return values * kept.view(torch.uint8).to(values.dtype).mul_(_LEVELS / (_LEVELS - dropped_levels))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


def replace_dropout(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p).train(child.training))

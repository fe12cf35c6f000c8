"""The tensor operations that depend on where a model runs: on a CPU, on an accelerator, or compiled or exported.

Reading a number from an accelerator waits for it to run dry, so `measure` reads all that a forward pass needs
together, before the encoder starts. `Dropout` is quick on a CPU, where torch's draws 64 random bits for each value.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_HOST = "cpu"


def needs_static_shapes() -> bool:
    """Whether a graph is being recorded, so that no shape or branch may depend on the data."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


def is_on_cpu(tensor: torch.Tensor) -> bool:
    return tensor.device.type == _HOST


class Sizes(NamedTuple):
    """A batch's counts. Those of a tensor that was not measured are 0."""

    real_tokens: int = 0
    longest_row: int = 0
    most_left_padding: int = 0
    pieces_in_spans: int = 0
    spans: int = 0
    most_spans: int = 0
    wrong_span_ids: int = 0


def first_real_position(mask: Tensor) -> Tensor:
    return mask.int().argmax(dim=1)


def measure(mask: Tensor | None = None, span_ids: Tensor | None = None, **more: Tensor) -> Sizes:
    """Count what a boolean padding `mask` and `span_ids` hold, in one read with `more` of the sizes."""
    found = more
    if mask is not None:
        first = first_real_position(mask)
        ends = torch.arange(1, mask.shape[1] + 1, device=mask.device) - first.unsqueeze(1)
        found |= {"real_tokens": mask.sum(), "longest_row": (ends * mask).max(), "most_left_padding": first.max()}
    if span_ids is not None:
        spans = span_ids.amax(dim=1)
        found |= {"pieces_in_spans": (span_ids > 0).sum(), "spans": spans.sum(), "most_spans": spans.max()}
    return Sizes(**dict(zip(found, torch.stack(list(found.values())).tolist(), strict=True)))


def true_places(flags: Tensor, count: int) -> Tensor:
    """Where the `count` true values of a flat tensor stand. `nonzero` would have to read their number."""
    return torch.searchsorted(flags.cumsum(0), torch.arange(1, count + 1, device=flags.device))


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

"""The few numbers that a forward pass needs on the host.

Each read waits for the accelerator to run dry, so they are read together, before the encoder starts.
"""

from typing import NamedTuple

import torch
from torch import Tensor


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

"""Running an encoder on a batch's real tokens, laid end to end as one row.

All but attention works token by token, so only attention has to know the rows. It is a registered attention function
that gets them as an argument; nothing is switched on the model, which threads may share.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from .dropout_lasa import dropout

ATTENTION_NAME = "lasa_sdpa"

# What one more attention call costs on a CPU, in query-key pairs.
_CALL_COST = 2000


class Packing:
    """Where each real token stands in the packed row, and in the blocks of similar rows that attention runs on.

    Args:
        mask: The real tokens of a batch without left padding.
        length: The packed row's length. Places after the real tokens repeat the first one, and nothing reads them.
    """

    def __init__(self, mask: Tensor, length: int):
        real_slots = mask.flatten().nonzero().squeeze(1)
        self._slots = nn.functional.pad(real_slots, (0, length - len(real_slots)))

        slot_grid = torch.arange(mask.numel(), device=mask.device).view_as(mask)
        blocks = [(rows, slice(width)) for rows, width in _similar_rows(mask)]
        self._block_masks = [mask[block] for block in blocks]
        block_slots = torch.cat([slot_grid[block].flatten() for block in blocks])
        # A padding slot borrows the token before it, and is masked.
        self._into_blocks = (mask.flatten().cumsum(0) - 1).clamp(min=0)[block_slots]
        places = torch.zeros_like(slot_grid).flatten()
        places[block_slots] = torch.arange(len(block_slots), device=mask.device)
        self._out_of_blocks = places[self._slots]

    def pack(self, padded: Tensor) -> Tensor:
        """`(rows, width, ...)` to `(1, length, ...)`."""
        return padded.flatten(0, 1).index_select(0, self._slots).unsqueeze(0)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout_rate: float, scaling: float | None, window: int | None
    ) -> Tensor:
        """Attention within each row, from `(1, heads, length, size)` to `(1, length, heads, size)`."""
        sizes = [mask.numel() for mask in self._block_masks]
        # With `device_map`, this layer may be on another device than the inputs were.
        into_blocks, out_of_blocks = self._into_blocks.to(query.device), self._out_of_blocks.to(query.device)
        split = (
            part.squeeze(0).transpose(0, 1).index_select(0, into_blocks).split(sizes) for part in (query, key, value)
        )
        outputs = []
        for mask, *parts in zip(self._block_masks, *split, strict=True):
            allowed = mask[:, None, None, :].to(query.device)
            if window is not None:
                columns = torch.arange(mask.shape[1], device=query.device)
                allowed = allowed & ((columns[:, None] - columns).abs() < window)
            query, key, value = (part.unflatten(0, mask.shape).transpose(1, 2) for part in parts)
            outputs.append(_attend(query, key, value, allowed, dropout_rate, scaling).transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs).index_select(0, out_of_blocks).unsqueeze(0)


def _similar_rows(mask: Tensor) -> list[tuple[Tensor | slice, int]]:
    """Divide the rows into blocks, each with the width that holds its real tokens."""
    if mask.device.type != "cpu":
        return [(slice(None), mask.shape[1])]  # An accelerator pays more for a call than for padding.
    widths, order = (mask * torch.arange(1, mask.shape[1] + 1)).amax(dim=1).sort(descending=True, stable=True)
    descending = widths[widths > 0].tolist()
    starts = [0]
    for start, width in enumerate(descending):
        # A new block pays for itself if it saves enough on as many rows as the open one holds, or on all that remain.
        rows = min(start - starts[-1], len(descending) - start)
        if rows * (descending[starts[-1]] ** 2 - width**2) > _CALL_COST:
            starts.append(start)
    return [(order[start:stop], descending[start]) for start, stop in pairwise([*starts, len(descending)])]


def _attend(
    query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None, dropout_rate: float, scaling: float | None
) -> Tensor:
    if not dropout_rate or query.device.type != "cpu":
        return nn.functional.scaled_dot_product_attention(query, key, value, allowed, dropout_rate, scale=scaling)
    # With dropout, torch has no fused kernel for a CPU, and its fallback takes three times as long as this.
    scores = query * (query.shape[3] ** -0.5 if scaling is None else scaling) @ key.transpose(2, 3)
    if allowed is not None:
        lowest = torch.finfo(scores.dtype).min / 2
        scores += torch.zeros_like(allowed, dtype=scores.dtype).masked_fill_(~allowed, lowest)
    return dropout(scores.softmax(dim=3), dropout_rate) @ value


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    lasa_packing: Packing | None = None,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    """Transformers' SDPA, unless the call is packed, or has dropout on a CPU."""
    if lasa_packing is not None:
        return lasa_packing.attend(query, key, value, dropout, scaling, kwargs.get("sliding_window")), None
    plain_mask = attention_mask is None or attention_mask.dtype == torch.bool
    if dropout and query.device.type == "cpu" and plain_mask:
        return _attend(query, key, value, attention_mask, dropout, scaling).transpose(1, 2).contiguous(), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, dropout, scaling, **kwargs)


AttentionInterface.register(ATTENTION_NAME, _attention)
# Without a mask function of the same name, Transformers drops the padding mask.
AttentionMaskInterface.register(ATTENTION_NAME, sdpa_mask)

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
from .sizes_lasa import true_places
from .tracing_lasa import is_on_cpu

ATTENTION_NAME = "lasa_sdpa"

# What one more attention call costs on a CPU, in query-key pairs.
_CALL_COST = 2000


class Packing:
    """Where each real token stands in the packed row, and in the blocks of similar rows that attention runs on.

    Args:
        mask: The real tokens of a batch without left padding.
        real_tokens: Their number.
        length: The packed row's length. Places after the real tokens repeat the first one, and nothing reads them.
    """

    def __init__(self, mask: Tensor, real_tokens: int, length: int):
        flags = mask.flatten()
        self.real_slots = self._slots = true_places(flags, real_tokens)
        if length > real_tokens:
            self._slots = nn.functional.pad(self._slots, (0, length - real_tokens))
        # A padding slot borrows the token before it, and is masked.
        self._into_blocks = (flags.cumsum(0) - 1).clamp(min=0)
        self._out_of_blocks = self._slots
        # One block on an accelerator, which pays more for a call than for padding.
        self._block_masks = [mask]
        self._biases: dict[tuple[Any, ...], list[Tensor]] = {}
        if is_on_cpu(mask):
            self._divide(mask)

    def _divide(self, mask: Tensor) -> None:
        slot_grid = torch.arange(mask.numel(), device=mask.device).view_as(mask)
        blocks = [(rows, slice(width)) for rows, width in _similar_rows(mask)]
        self._block_masks = [mask[block] for block in blocks]
        block_slots = torch.cat([slot_grid[block].flatten() for block in blocks])
        self._into_blocks = self._into_blocks[block_slots]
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
        _, heads, _, size = query.shape
        # With `device_map`, this layer may be on another device than the inputs were.
        into_blocks, out_of_blocks = self._into_blocks.to(query.device), self._out_of_blocks.to(query.device)
        biases = self._attention_biases(query, window)
        sizes = [mask.numel() for mask in self._block_masks]
        gathered = (part.permute(2, 0, 1, 3).index_select(0, into_blocks) for part in (query, key, value))
        split = (part.split(sizes) if len(sizes) > 1 else [part] for part in gathered)
        outputs = []
        for mask, bias, *parts in zip(self._block_masks, biases, *split, strict=True):
            query, key, value = (part.view(*mask.shape, heads, size).transpose(1, 2) for part in parts)
            outputs.append(_attend(query, key, value, bias, dropout_rate, scaling).transpose(1, 2).flatten(0, 1))
        return (torch.cat(outputs) if len(outputs) > 1 else outputs[0]).index_select(0, out_of_blocks).unsqueeze(0)

    def _attention_biases(self, query: Tensor, window: int | None) -> list[Tensor]:
        """What each block adds to its scores. Layers share them, where SDPA would make them from a mask each time."""
        kind = (query.device, query.dtype, window)
        if kind not in self._biases:
            biases = []
            for mask in self._block_masks:
                allowed = mask[:, None, None, :].to(query.device)
                if window is not None:
                    columns = torch.arange(mask.shape[1], device=query.device)
                    allowed = allowed & ((columns[:, None] - columns).abs() < window)
                biases.append(_bias(allowed, query.dtype))
            self._biases[kind] = biases
        return self._biases[kind]


def _bias(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    # Finite, so that a row of padding has no NaN.
    return torch.full_like(allowed, torch.finfo(dtype).min / 2, dtype=dtype).masked_fill_(allowed, 0.0)


def _similar_rows(mask: Tensor) -> list[tuple[Tensor, int]]:
    """Divide the rows into blocks, each with the width that holds its real tokens."""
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
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_rate: float, scaling: float | None
) -> Tensor:
    if not dropout_rate or not is_on_cpu(query):
        return nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout_rate, scale=scaling)
    # With dropout, torch has no fused kernel for a CPU, and its fallback takes three times as long as this.
    scores = query * (query.shape[3] ** -0.5 if scaling is None else scaling) @ key.transpose(2, 3)
    if mask is not None:
        scores += _bias(mask, scores.dtype) if mask.dtype == torch.bool else mask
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
    if dropout and is_on_cpu(query) and plain_mask:
        return _attend(query, key, value, attention_mask, dropout, scaling).transpose(1, 2).contiguous(), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, dropout, scaling, **kwargs)


def _mask(*args: Any, attention_mask: Tensor | None = None, **kwargs: Any) -> Tensor | None:
    """SDPA's mask, without waiting for an accelerator to say whether it hides anything. The runner knows that."""
    if attention_mask is not None and not is_on_cpu(attention_mask):
        kwargs["allow_is_bidirectional_skip"] = False
    return sdpa_mask(*args, attention_mask=attention_mask, **kwargs)


AttentionInterface.register(ATTENTION_NAME, _attention)
# Without a mask function of the same name, Transformers drops the padding mask.
AttentionMaskInterface.register(ATTENTION_NAME, _mask)

"""Running an encoder on a batch's real tokens, laid end to end as one row.

All but attention works token by token, so only attention has to know the rows. It is a registered attention function
that gets them as an argument; nothing is switched on the model, which threads may share.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION_NAME = "lasa_sdpa"


class Packing:
    """Where each real token stands in the packed row.

    Args:
        mask: The real tokens of a batch without left padding.
        length: The packed row's length. Places after the real tokens repeat the first one, and nothing reads them.
    """

    def __init__(self, mask: Tensor, length: int):
        self.mask = mask
        self.real_slots = mask.flatten().nonzero().squeeze(1)
        self.slots = nn.functional.pad(self.real_slots, (0, length - len(self.real_slots)))
        # A padding slot borrows the token before it, and is masked.
        self.tokens = (mask.flatten().cumsum(0) - 1).clamp(min=0)

    def pack(self, padded: Tensor) -> Tensor:
        """`(rows, width, ...)` to `(1, length, ...)`."""
        return padded.flatten(0, 1).index_select(0, self.slots).unsqueeze(0)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, scaling: float | None, window: int | None
    ) -> Tensor:
        """Attention within each row, from `(1, heads, length, size)` to `(1, length, heads, size)`."""
        query, key, value = (
            part[0].transpose(0, 1).index_select(0, self.tokens).unflatten(0, self.mask.shape).transpose(1, 2)
            for part in (query, key, value)
        )
        allowed = self.mask[:, None, None, :]
        if window is not None:
            columns = torch.arange(self.mask.shape[1], device=self.mask.device)
            allowed = allowed & ((columns[:, None] - columns).abs() < window)
        output = nn.functional.scaled_dot_product_attention(query, key, value, allowed, dropout, scale=scaling)
        return self.pack(output.transpose(1, 2))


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
    """Transformers' SDPA, unless the call is packed."""
    if lasa_packing is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, dropout, scaling, **kwargs)
    return lasa_packing.attend(query, key, value, dropout, scaling, kwargs.get("sliding_window")), None


AttentionInterface.register(ATTENTION_NAME, _attention)
# Without a mask function of the same name, Transformers drops the padding mask.
AttentionMaskInterface.register(ATTENTION_NAME, sdpa_mask)

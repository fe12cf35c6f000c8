"""Comparing the two texts of a pair, span by span."""

import torch
from torch import Tensor, nn

from .pooling_lasa import Groups

# Multiplies the cosines before their softmax. Saved heads rely on its value.
_SHARPNESS = 16


def in_second_text(span_ids: Tensor, input_ids: Tensor | None, mask: Tensor | None) -> Tensor:
    """Flag the pieces of the spans that follow a separator, which is the token that ends the row.

    Token types cannot tell, since half the encoders have none. Without `input_ids`, any piece in no span separates.
    """
    separates = (span_ids == 0) & ((span_ids > 0).cumsum(dim=1) > 0)
    if input_ids is not None:
        input_ids, real = input_ids.to(span_ids.device), torch.ones_like(span_ids) if mask is None else mask != 0
        columns = torch.arange(span_ids.shape[1], device=span_ids.device)
        last = (real.to(span_ids) * columns).amax(dim=1, keepdim=True)
        separates = separates & (input_ids == input_ids.gather(1, last))
    return (separates.cumsum(dim=1) > 0) & (span_ids > 0)


def compare_spans(pieces: Groups, span_ids: Tensor, second: Tensor, slots: int) -> Tensor:
    """`[|m - m̂| ; m ⊙ m̂]` in each row's `slots`, where `m̂` mixes the other text's spans that are most like `m`.

    It is zero in a row with one text.
    """
    batch_size, width = span_ids.shape[0], pieces.vectors.shape[1]
    # Summed in full precision, where a long span cannot overflow.
    exact = pieces.vectors.to(torch.promote_types(pieces.vectors.dtype, torch.float32))
    sums = Groups(exact, pieces.number).reduce(batch_size * slots, "sum")[1:]
    own = nn.functional.layer_norm(sums, (width,)).to(pieces.vectors.dtype).view(batch_size, slots, width)

    slot = torch.arange(slots, device=span_ids.device)
    first_count, count = (ids.amax(dim=1, keepdim=True) for ids in (torch.where(second, 0, span_ids), span_ids))
    is_second = slot >= first_count
    opposite = (is_second.unsqueeze(2) ^ is_second.unsqueeze(1)) & (slot < count).unsqueeze(1)
    scores = (own * (_SHARPNESS / width)) @ own.transpose(1, 2)
    other = scores.masked_fill(~opposite, torch.finfo(scores.dtype).min).softmax(dim=2).to(own.dtype) @ own
    compared = torch.cat([(own - other).abs(), own * other], dim=2)
    return torch.where((count > first_count).unsqueeze(2), compared, 0.0).flatten(0, 1)

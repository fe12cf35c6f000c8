"""Running an encoder so that padding changes nothing and, where possible, costs nothing.

A batch's real tokens are laid end to end as one row. All but attention works token by token, so only attention has to
know the rows. It is a registered attention function that gets them as an argument; nothing is switched on the model,
which threads may share.
"""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedConfig, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask
from transformers.modeling_outputs import BaseModelOutput

from .encoders_lasa import PACKABLE, position_limit, position_padding_index
from .errors_lasa import LaSAError
from .operations_lasa import (
    Sizes,
    dropout,
    first_real_position,
    is_on_cpu,
    measure,
    needs_static_shapes,
    replace_dropout,
    true_places,
)
from .table_lasa import Table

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


# Moving tokens in and out of rows for attention costs a little, so packing has to save more than that.
_MAX_PACKED_SHARE = 0.9
# On a CPU, each new matrix shape in 16 bits costs a kernel build.
_HALF_PRECISION_CPU_MULTIPLE = 32


def allow_packing(encoder_config: PreTrainedConfig) -> None:
    if encoder_config.model_type in PACKABLE and encoder_config._attn_implementation == "sdpa":
        encoder_config._attn_implementation = ATTENTION_NAME


class EncoderRunner:
    """Prepares a stock encoder to skip padding, and runs it.

    Each call names the encoder again, because wrappers such as `DataParallel` swap modules for copies.
    """

    def __init__(self, encoder: PreTrainedModel):
        replace_dropout(encoder)
        allow_packing(encoder.config)
        self._padding_index = position_padding_index(encoder)
        takes_token_types = "token_type_ids" in inspect.signature(encoder.forward).parameters
        self._unused = () if takes_token_types else ("token_type_ids",)

    def __call__(
        self,
        encoder: PreTrainedModel,
        inputs: dict[str, Tensor | None],
        attention_mask: Tensor | None,
        *,
        skip_padding: bool = True,
        output_attentions: bool = False,
        output_hidden_states: bool = False,
        sizes: Sizes | None = None,
    ) -> BaseModelOutput:
        options = {"output_attentions": output_attentions, "output_hidden_states": output_hidden_states}
        if isinstance(encoder, Table):  # It has no positions, and padding costs it next to nothing.
            return encoder(inputs["input_ids"], attention_mask, **options)
        return _run_encoder(
            encoder,
            {name: tensor for name, tensor in inputs.items() if tensor is not None and name not in self._unused},
            None if attention_mask is None else attention_mask != 0,
            {**options, "return_dict": True},
            skip_padding=skip_padding,
            max_length=position_limit(encoder.config, self._padding_index),
            padding_index=self._padding_index,
            sizes=sizes,
        )


def _run_encoder(
    encoder: PreTrainedModel,
    inputs: dict[str, Tensor],
    mask: Tensor | None,
    options: dict[str, Any],
    *,
    skip_padding: bool,
    max_length: int | None,
    padding_index: int | None,
    sizes: Sizes | None,
) -> BaseModelOutput:
    """Encode a batch, padded on either side, into outputs of its shape that are zero at padding.

    Args:
        inputs: The encoder's per-token arguments, each `(rows, length, ...)`.
        mask: Which tokens are real, or `None` if all are.
        options: The encoder's other arguments.
        sizes: Those of `mask`, if the caller has measured it.
    """
    length = next(iter(inputs.values())).shape[1]
    sizes = None if mask is None or needs_static_shapes() else sizes or measure(mask)
    if mask is None or (sizes and sizes.real_tokens == mask.numel()):
        _check_length(length, max_length)
        # DeBERTa warns about a missing mask; the others would only spend time finding that it masks nothing.
        needs_mask = mask is not None and encoder.config._attn_implementation == "eager"
        output = encoder(**inputs, attention_mask=mask.long() if mask is not None and needs_mask else None, **options)
        return _restore(output, lambda hidden: hidden)

    width, packed_length = length, None
    if sizes:
        width = max(sizes.longest_row, 1) if skip_padding else length
        _check_length(width, max_length)
        if skip_padding and sizes.real_tokens and _can_pack(encoder, options):
            packed_length = _packed_length(sizes.real_tokens, mask.shape[0] * width, mask, encoder)
        inputs = _embedded_for_neftune(encoder, inputs)
    align = _left_aligner(mask, width, sizes)
    inputs, aligned_mask = {name: align(tensor) for name, tensor in inputs.items()}, align(mask)

    if sizes is None or packed_length is None:
        whole = sizes and sizes.real_tokens == aligned_mask.numel()
        unmasked = whole and encoder.config._attn_implementation == ATTENTION_NAME
        output = encoder(**inputs, attention_mask=None if unmasked else aligned_mask.long(), **options)
        rows = torch.arange(mask.shape[0], device=mask.device).unsqueeze(1)
        back = (torch.arange(length, device=mask.device) - first_real_position(mask).unsqueeze(1)).clamp(0, width - 1)
        return _restore(
            output,
            lambda hidden: torch.where(mask.unsqueeze(2), hidden.to(mask.device)[rows, back], 0.0),
            lambda weights: _restore_attention(weights.to(mask.device), back, mask),
        )

    packing = Packing(aligned_mask, sizes.real_tokens, packed_length)
    if "position_ids" not in inputs:
        inputs["position_ids"] = _positions(aligned_mask, inputs.get("input_ids"), padding_index)
    packed = {name: packing.pack(tensor) for name, tensor in inputs.items()}
    # Transformers passes a 4D mask through as it is, so this one keeps it from building a length × length one.
    output = encoder(**packed, attention_mask=mask.new_ones(1, 1, 1, 1), lasa_packing=packing, **options)
    slots = packing.real_slots if aligned_mask is mask else true_places(mask.flatten(), sizes.real_tokens)

    def unpack(hidden: Tensor) -> Tensor:
        padded = hidden.new_zeros(mask.numel(), hidden.shape[2])
        return padded.index_copy_(0, slots.to(hidden.device), hidden[0, : len(slots)]).unflatten(0, mask.shape)

    return _restore(output, unpack)


def _embedded_for_neftune(encoder: PreTrainedModel, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """NEFTune scales its noise by the length that the embeddings see, so they have to see the padded batch."""
    if not encoder.training or "input_ids" not in inputs:
        return inputs
    embeddings = encoder.get_input_embeddings()
    if not hasattr(embeddings, "neftune_noise_alpha"):
        return inputs
    others = {name: tensor for name, tensor in inputs.items() if name != "input_ids"}
    return {"inputs_embeds": embeddings(inputs["input_ids"]), **others}


def _left_aligner(mask: Tensor, width: int, sizes: Sizes | None) -> Callable[[Tensor], Tensor]:
    """What moves each row to the left edge, which gives its tokens the positions that they have alone, and cuts it."""
    length = mask.shape[1]
    if sizes and not sizes.most_left_padding:
        return lambda tensor: (tensor if width == length else tensor[:, :width]).contiguous()
    source = torch.arange(width, device=mask.device) + first_real_position(mask).unsqueeze(1)
    source = torch.where(source < length, source, source - length)  # `%` by a dynamic size does not export to ONNX.
    rows = torch.arange(mask.shape[0], device=mask.device).unsqueeze(1)
    return lambda tensor: tensor[rows, source]


def _check_length(length: int, max_length: int | None) -> None:
    if max_length is not None and not needs_static_shapes() and length > max_length:
        raise LaSAError(
            f"The input has {length} pieces to a row, and this encoder takes at most {max_length}. "
            f"Tokenize with `truncation=True, max_length={max_length}`."
        )


def _can_pack(encoder: PreTrainedModel, options: dict[str, Any]) -> bool:
    config = encoder.config
    # Chunked feed-forward layers need a length that their chunk size divides.
    unpackable = options["output_attentions"] or config.chunk_size_feed_forward
    return config._attn_implementation == ATTENTION_NAME and not unpackable


def _packed_length(real_tokens: int, slots: int, mask: Tensor, encoder: PreTrainedModel) -> int | None:
    """The length to pack to, or `None` if that would save too little."""
    length = real_tokens
    # Not `encoder.device` or `.dtype`: they look through `parameters()`, and a `DataParallel` replica has none.
    if is_on_cpu(mask) and (torch.is_autocast_enabled("cpu") or encoder.get_input_embeddings().weight.itemsize == 2):
        length += -length % _HALF_PRECISION_CPU_MULTIPLE
    return length if length <= _MAX_PACKED_SHARE * slots else None


def _positions(mask: Tensor, input_ids: Tensor | None, padding_index: int | None) -> Tensor:
    """The positions that the encoder would give these rows unpacked."""
    columns = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
    if padding_index is None:
        return columns
    if input_ids is None:
        return columns + padding_index + 1
    counted = input_ids != padding_index
    return counted.cumsum(dim=1) * counted + padding_index


def _restore_attention(weights: Tensor, back: Tensor, mask: Tensor) -> Tensor:
    rows = torch.arange(mask.shape[0], device=mask.device)[:, None, None]
    restored = weights[rows, :, back[:, :, None], back[:, None, :]].permute(0, 3, 1, 2)
    return torch.where(mask[:, None, :, None] & mask[:, None, None, :], restored, 0.0)


def _restore(
    output: BaseModelOutput,
    restore_hidden: Callable[[Tensor], Tensor],
    restore_attention: Callable[[Tensor], Tensor] = lambda weights: weights,
) -> BaseModelOutput:
    def each(tensors: tuple[Tensor | None, ...] | None, restore: Callable[[Tensor], Tensor]) -> Any:
        return None if tensors is None else tuple(None if tensor is None else restore(tensor) for tensor in tensors)

    return BaseModelOutput(
        last_hidden_state=restore_hidden(output.last_hidden_state),
        hidden_states=each(output.hidden_states, restore_hidden),
        attentions=each(output.attentions, restore_attention),
    )

"""Running an encoder so that padding changes nothing and, where possible, costs nothing."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from .dropout_lasa import replace_dropout
from .encoders_lasa import PACKABLE, position_limit, position_padding_index
from .errors_lasa import LaSAError
from .packing_lasa import ATTENTION_NAME, Packing
from .sizes_lasa import Sizes, first_real_position, measure, true_places
from .tracing_lasa import is_on_cpu, needs_static_shapes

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

"""What the task models accept as `span_ids`."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .errors_lasa import LaSAError
from .sizes_lasa import Sizes, measure
from .tracing_lasa import needs_static_shapes

_HOW_TO_GET_THEM = (
    "LaSATokenizer makes them: load it from the checkpoint with `AutoTokenizer.from_pretrained`, or with "
    "`LaSATokenizer.from_encoder_pretrained`, and pass all that it returns to the model."
)
_NO_PROMPT_TUNING = " Prompt tuning and P-tuning lengthen the input alone, so they do not work. Use LoRA or IA3."


def check_and_measure(
    span_ids: Tensor | None, shape: Sequence[int], attention_mask: Tensor | None, embedded: bool = False
) -> tuple[Tensor, Sizes | None]:
    """Return valid `span_ids` as 64-bit integers, or raise a `LaSAError` that says what is wrong.

    The batch's sizes come from the same read. A compiled or exported graph has none.

    Args:
        embedded: Whether the input came as `inputs_embeds`, as it does under prompt tuning.
    """
    if span_ids is None:
        raise LaSAError(f"This model needs `span_ids` beside `input_ids`. {_HOW_TO_GET_THEM}")
    if not isinstance(span_ids, Tensor) or span_ids.is_floating_point() or span_ids.dtype == torch.bool:
        found = span_ids.dtype if isinstance(span_ids, Tensor) else type(span_ids).__name__
        raise LaSAError(f"`span_ids` has to be a tensor of integers, not {found}. {_HOW_TO_GET_THEM}")
    span_ids = span_ids.long()
    if needs_static_shapes():
        return span_ids, None
    if span_ids.shape != tuple(shape):
        raise LaSAError(
            f"`span_ids` has shape {tuple(span_ids.shape)} and the input has {tuple(shape)}. Pad and truncate them "
            "together, as LaSATokenizer and its `pad` do." + (_NO_PROMPT_TUNING if embedded else "")
        )

    in_span, previous = span_ids != 0, torch.nn.functional.pad(span_ids, (1, -1))
    wrong = (span_ids != previous) & (span_ids != previous.cummax(dim=1).values + 1)
    mask = None if attention_mask is None else attention_mask != 0
    wrong = in_span & (wrong if mask is None else wrong | ~mask)
    sizes = measure(mask, span_ids, wrong_span_ids=wrong.sum())
    if sizes.wrong_span_ids:
        row, column = wrong.nonzero()[0].tolist()
        raise LaSAError(
            f"`span_ids` is {int(span_ids[row, column])} in row {row}, position {column}. It has to be 0 for padding "
            f"and special tokens, and count each row's spans 1, 2, 3, … in unbroken runs. {_HOW_TO_GET_THEM}"
        )
    return span_ids, sizes

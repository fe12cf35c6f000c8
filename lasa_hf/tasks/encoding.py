"""From texts to the model's inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ..core.whole_text_lasa import encode_and_mark
from ..core.windows_lasa import Window, window_batches

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedTokenizerFast

IGNORED = -100

Inputs = dict[str, Any]
# Each with the number of the row that it comes from.
Encoded = Iterator[tuple[int, Inputs]]
# By name only, since an export runs the tasks without these libraries.
Tensor: TypeAlias = "torch.Tensor"
Linear: TypeAlias = "torch.nn.Linear"
Logits: TypeAlias = "np.ndarray | Tensor"
Tokenizer: TypeAlias = "PreTrainedTokenizerFast"


class Reading(NamedTuple):
    """For each text or pair, its logits, whether it was cut and, under a fallback, whether that answered."""

    logits: np.ndarray
    are_cut: np.ndarray
    fell_back: np.ndarray | None = None


class Model(Protocol):
    """A model as a task sees it. `losses` counts what could not be encoded so far, such as `truncated_rows`."""

    tokenizer: Tokenizer
    losses: Counter[str]

    @property
    def config(self) -> Any: ...

    def logits(self, rows: Sequence[Inputs]) -> Sequence[Logits]: ...

    def read(self, texts: Sequence[list[str]]) -> Reading: ...


def arrays(model: Model, rows: Sequence[Inputs]) -> list[np.ndarray]:
    """Each row's logits, whichever library runs the model."""
    return list(map(np.asarray, model.logits(rows)))


def joined(text: str | list[str]) -> str:
    """Offsets into a list of words count a space between them."""
    return text if isinstance(text, str) else " ".join(text)


def encode_texts(tokenizer: Tokenizer, columns: Sequence[list[str]]) -> tuple[list[Inputs], int]:
    """Encode texts or pairs at up to the tokenizer's `model_max_length`, and count those that were cut."""
    rows, are_cut = encode_and_mark(tokenizer, columns)
    return rows, sum(are_cut)


def read_windows(model: Model, texts: Sequence[Any]) -> Iterator[tuple[Window, np.ndarray]]:
    """Each window of whole texts with its logits."""
    for windows in window_batches(model.tokenizer, texts):
        yield from zip(windows, arrays(model, [window.inputs for window in windows]), strict=True)

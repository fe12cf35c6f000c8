"""Running a trained model on texts, in torch."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerFast

from ...core.files_lasa import StrPath
from ...core.tokenization_lasa import LaSATokenizer
from ...tasks.encoding import Inputs
from ..devices import Device, choose_device
from ..loading import load_trained
from .base import DEFAULT_BATCH_SIZE, Backend
from .words import Words


@dataclass
class TorchBackend(Backend):
    """Any classifier or tagger with a fast tokenizer."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerFast
    _turn: Any = field(default_factory=RLock, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.model.eval()

    @classmethod
    def load(
        cls, name: StrPath, batch_size: int = DEFAULT_BATCH_SIZE, device: Device = None, revision: str | None = None
    ) -> Self:
        chosen = choose_device(device)
        model, tokenizer, task = load_trained(name, revision)
        return cls(model.to(chosen), tokenizer, task, batch_size, words=Words.of(model.config, tokenizer))

    def for_call(self, batch_size: int) -> Self:
        """A stock tokenizer keeps a call's truncation as state, and has no lock as ours has. So calls take turns."""
        backend = super().for_call(batch_size)

        def encode(*texts: Any, **options: Any) -> BatchEncoding:
            with self._turn:
                return self.tokenizer._encode_plus(*texts, **options)

        if self.tokenizer.is_fast and not isinstance(self.tokenizer, LaSATokenizer):
            backend.tokenizer = copy.copy(self.tokenizer)
            backend.tokenizer._encode_plus = encode
        return backend

    def batches(self, rows: Sequence[Inputs]) -> Iterator[tuple[list[int], BatchEncoding]]:
        """Rows of like length together, with their numbers."""
        return ((members, self._padded([rows[row] for row in members])) for members in self.like_lengths(rows))

    def _padded(self, batch: list[Inputs]) -> BatchEncoding:
        return self.tokenizer.pad(batch, padding_side="right", return_tensors="pt").to(self.model.device)

    @torch.inference_mode()
    def run(self, batch: list[Inputs]) -> Tensor:
        return self.model(**self._padded(batch)).logits.float().cpu()

    @torch.inference_mode()
    def run_padded(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        tensors = {name: torch.from_numpy(array).to(self.model.device) for name, array in inputs.items()}
        return self.model(**tensors).logits.float().cpu().numpy()


@torch.inference_mode()
def mean_vectors(backend: TorchBackend, rows: Sequence[Inputs], depth: float = 1.0) -> np.ndarray:
    """The mean over each row's pieces, of unit length. `depth` is 0 for the embeddings, and 1 for the last layer."""
    vectors: dict[int, Tensor] = {}
    for members, batch in backend.batches(rows):
        layers = backend.model.base_model(**batch, output_hidden_states=True).hidden_states
        states = layers[round(depth * (len(layers) - 1))].float() * batch["attention_mask"].unsqueeze(2)
        vectors.update(zip(members, torch.nn.functional.normalize(states.sum(1)).cpu(), strict=True))
    return torch.stack([vectors[row] for row in range(len(rows))]).numpy()

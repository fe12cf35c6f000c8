"""Modules that take an encoder's place under a task head: one that skips padding, and one that is frozen."""

import hashlib
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling

from ..core.modeling_lasa import LaSAModel
from ..core.packing_lasa import EncoderRunner


def _output(hidden: Tensor, pooler: nn.Module | None) -> BaseModelOutputWithPooling:
    return BaseModelOutputWithPooling(hidden, None if pooler is None else pooler(hidden))


class SkippingEncoder(nn.Module):
    """Gives a stock model LaSA's skipping of padding, so that their times compare the heads alone."""

    def __init__(self, encoder: PreTrainedModel):
        super().__init__()
        self.encoder = encoder
        self._runner = EncoderRunner(encoder)

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.get_input_embeddings()

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, token_type_ids: Tensor | None = None, **_: Any
    ) -> BaseModelOutputWithPooling:
        inputs = {"input_ids": input_ids, "token_type_ids": token_type_ids}
        hidden = self._runner(self.encoder, inputs, attention_mask).last_hidden_state
        return _output(hidden, getattr(self.encoder, "pooler", None))


class StateCache:
    """A frozen encoder's vectors for each row that it has read, in a temporary file. `seconds` is its time."""

    def __init__(self, model: PreTrainedModel):
        base = model.base_model
        self._encoder = SkippingEncoder(base.encoder if isinstance(base, LaSAModel) else base).eval()
        self._width = model.config.hidden_size
        self._file = tempfile.TemporaryFile(prefix="lasa-")  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.raw.close)  # Closing it whole would flush to a full disk.
        self._offsets: dict[bytes, int] = {}
        self._lock = threading.Lock()
        self._device: torch.device | None = None
        self.seconds = 0.0

    def states(self, input_ids: Tensor, mask: Tensor, token_types: Tensor | None) -> Tensor:
        """The encoder's output for a padded batch."""
        real = mask.bool().cpu()
        content = torch.stack([input_ids] if token_types is None else [input_ids, token_types], dim=2).cpu()
        keys = [hashlib.sha1(row[kept].numpy().tobytes()).digest() for row, kept in zip(content, real, strict=True)]
        pieces = torch.empty(int(real.sum()), self._width)
        with self._lock:
            if new := {key: row for row, key in enumerate(keys) if key not in self._offsets}:
                rows = list(new.values())
                self._add(list(new), input_ids[rows], mask[rows], None if token_types is None else token_types[rows])
            for key, part in zip(keys, pieces.split(real.sum(dim=1).tolist()), strict=True):
                self._file.seek(self._offsets[key])
                self._file.readinto(part.numpy().data)
        return pieces.new_zeros(*real.shape, self._width).index_put_((real,), pieces).to(input_ids.device)

    def _add(self, keys: list[bytes], input_ids: Tensor, mask: Tensor, token_types: Tensor | None) -> None:
        start = time.perf_counter()
        # `DataParallel`'s replicas share this cache, and the encoder must not follow each to its device.
        device = self._device = self._device or input_ids.device
        inputs = [None if tensor is None else tensor.to(device) for tensor in (input_ids, mask, token_types)]
        # In full precision, as the saved model will compute them.
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            hidden = self._encoder.to(device)(*inputs).last_hidden_state.float().cpu()
        for key, row, kept in zip(keys, hidden, mask.bool().cpu(), strict=True):
            self._offsets[key] = self._file.seek(0, 2)
            self._file.write(row[kept].numpy().tobytes())
        self.seconds += time.perf_counter() - start


class _FrozenEncoder(nn.Module):
    """Holds none of the encoder's weights, so the Trainer neither trains nor saves them. A pooler counts as head."""

    def __init__(self, cache: StateCache, pooler: nn.Module | None):
        super().__init__()
        self._cache, self.pooler = cache, pooler

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None, **_: Any
    ) -> BaseModelOutputWithPooling:
        return _output(self._cache.states(input_ids, attention_mask, token_type_ids), self.pooler)


@contextmanager
def _replaced_encoder(model: PreTrainedModel, stand_in: nn.Module) -> Iterator[None]:
    encoder = model.base_model
    setattr(model, model.base_model_prefix, stand_in)
    try:
        yield
    finally:
        setattr(model, model.base_model_prefix, encoder)


def skipping_padding(model: PreTrainedModel) -> Any:
    """A context in which a stock task model skips padding."""
    return _replaced_encoder(model, SkippingEncoder(model.base_model))


def frozen_encoder(model: PreTrainedModel, cache: StateCache) -> Any:
    """A context in which a task model's encoder does not train, and reads each row only once."""
    return _replaced_encoder(model, _FrozenEncoder(cache, getattr(model.base_model, "pooler", None)))

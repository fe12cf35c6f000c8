"""Running a trained model on texts."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerFast

from ..common.messages import counted, warn
from ..core.errors_lasa import ArgumentTypeError, DivergedError, LaSAError
from ..core.files_lasa import StrPath
from ..tasks import Task
from ..tasks.encoding import Inputs
from .devices import Device, choose_device
from .models import load_trained
from .onnx_model import OnnxModel

DEFAULT_BATCH_SIZE = 32

_CHUNK_ROWS = 512
_CHUNK_CHARACTERS = 1 << 20

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Enough items at a time to batch them by length, and few enough to bound the memory."""
    chunk, characters = [], 0
    for item in items:
        chunk.append(item)
        characters += size(item)
        if len(chunk) == _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


@dataclass
class Predictor:
    """Any classifier or tagger with a fast tokenizer. `losses` counts what it could not encode so far."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerFast
    task: Task
    batch_size: int = DEFAULT_BATCH_SIZE
    losses: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise LaSAError(f"`batch_size` has to be at least 1, not {self.batch_size}.")
        self.model.eval()
        self.task.prepare_tokenizer(self.tokenizer)

    @classmethod
    def load(
        cls, name: "Trained", batch_size: int = DEFAULT_BATCH_SIZE, device: Device = None, revision: str | None = None
    ) -> "Predictor":
        if isinstance(name, Loaded):
            if device is not None or revision is not None:
                raise LaSAError(f"{name} is loaded already. Pass `device` and `revision` to `load`.")
            # What one call chooses and counts is its own.
            return replace(name._predictor, batch_size=batch_size, losses=Counter())
        if not isinstance(name, str | os.PathLike):
            raise ArgumentTypeError(
                f"A model is a folder, a Hub name or what `load` gives, not {type(name).__name__}."
            )
        chosen = choose_device(device)
        model, tokenizer, task = load_trained(name, revision)
        if isinstance(model, OnnxModel) and device is not None and chosen.type != "cpu":
            raise LaSAError(f"{name} is an ONNX export, which runs on the CPU. Leave `device` out.")
        return cls(model.to(chosen), tokenizer, task, batch_size)

    @property
    def config(self) -> Any:
        return self.model.config

    def batches(self, rows: Sequence[Inputs]) -> Iterator[tuple[list[int], BatchEncoding]]:
        """Rows of like length together, with their numbers."""
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        for start in range(0, len(order), self.batch_size):
            members = order[start : start + self.batch_size]
            batch = self.tokenizer.pad([rows[row] for row in members], padding_side="right", return_tensors="pt")
            yield members, batch.to(self.model.device)

    @torch.inference_mode()
    def logits(self, rows: Sequence[Inputs]) -> list[Tensor]:
        results: dict[int, Tensor] = {}
        for members, batch in self.batches(rows):
            logits = self.model(**batch).logits.float().cpu()
            if not logits.isfinite().all():
                raise DivergedError(
                    "The model's outputs are not numbers: its training diverged. Lower `learning_rate`."
                )
            results.update(zip(members, logits, strict=True))
        return [results[row] for row in range(len(rows))]

    def warn_of_truncation(self) -> None:
        if count := self.losses["truncated_rows"]:
            length = self.tokenizer.model_max_length
            warn(f"{counted(count, 'row')} exceeded the model's length of {length} pieces and got cut.")


class Loaded:
    """A model that stays in memory, to stand in for its name."""

    def __init__(self, name: StrPath, device: Device = None, revision: str | None = None):
        self._predictor, self._name = Predictor.load(name, device=device, revision=revision), str(name)

    def __str__(self) -> str:
        return self._name


Trained: TypeAlias = StrPath | Loaded

"""Running a trained model on texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..common.messages import counted, warn
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..tables.options import CLASSES, MULTI_LABEL, TAGGING, Schema
from ..tasks.encoding import Inputs, encode_texts, encode_windows
from ..tasks.tagged_words import Tagged, given_words, running_words
from .models import load_trained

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


def decide(schema: Schema, logits: Tensor) -> dict[str, Any]:
    """One text's `label` and `score`, as `pipeline` gives them; for multi-label, lists of those over one half."""
    if schema.task == CLASSES:
        score, best = logits.softmax(0).max(0)
        return {"label": schema.labels[int(best)], "score": float(score)}
    if schema.task == MULTI_LABEL:
        ranked = sorted(zip(logits.sigmoid().tolist(), schema.labels, strict=True), reverse=True)
        chosen = [(score, label) for score, label in ranked if score > 0.5]
        return {"label": [label for _, label in chosen], "score": [score for score, _ in chosen]}
    return {"label": schema.labels[0], "score": float(logits[0])}


@dataclass
class Predictor:
    """Any classifier or tagger with a fast tokenizer. `truncated` counts the rows that were cut so far."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerFast
    schema: Schema
    batch_size: int = DEFAULT_BATCH_SIZE
    truncated: int = 0

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise LaSAError(f"`batch_size` has to be at least 1, not {self.batch_size}.")
        self.model.eval()
        if self.schema.task == TAGGING:
            self.tokenizer.truncation_side = "right"  # Or the windows come last first.

    @classmethod
    def load(cls, name: StrPath, batch_size: int = DEFAULT_BATCH_SIZE, device: torch.device | None = None) -> Self:
        model, tokenizer, schema = load_trained(name)
        best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"
        return cls(model.to(device or best), tokenizer, schema, batch_size)

    @torch.inference_mode()
    def logits(self, rows: Sequence[Inputs]) -> list[Tensor]:
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        results: dict[int, Tensor] = {}
        for start in range(0, len(order), self.batch_size):
            members = order[start : start + self.batch_size]
            batch = self.tokenizer.pad([rows[row] for row in members], padding_side="right", return_tensors="pt")
            logits = self.model(**batch.to(self.model.device)).logits.float().cpu()
            if not logits.isfinite().all():
                raise LaSAError("The model's outputs are not numbers: its training diverged. Lower `learning_rate`.")
            results.update(zip(members, logits, strict=True))
        return [results[row] for row in range(len(rows))]

    def classify(self, columns: Sequence[list[str]]) -> list[dict[str, Any]]:
        """Label a column of texts, or two of pairs."""
        rows, truncated = encode_texts(self.tokenizer, columns)
        self.truncated += truncated
        return [decide(self.schema, logits) for logits in self.logits(rows)]

    def tag(self, texts: list[str] | list[list[str]]) -> list[list[Tagged]]:
        """Tag each word of running texts, or of lists of words, however long they are."""
        windows = encode_windows(self.tokenizer, texts)
        pieces: list[list[tuple[Any, Tagged]]] = [[] for _ in texts]
        for window, logits in zip(windows, self.logits([window.inputs for window in windows]), strict=True):
            scores, best = (values.tolist() for values in logits.softmax(1).max(1))
            words, offsets = window.encoding.word_ids, window.encoding.offsets
            pieces[window.row] += (
                (words[at], Tagged(*offsets[at], self.schema.labels[best[at]], scores[at])) for at in window.owned
            )
        return [
            running_words(text, [piece for _, piece in row])
            if isinstance(text, str)
            else given_words(text, dict(row[::-1]))
            for text, row in zip(texts, pieces, strict=True)
        ]

    def warn_of_truncation(self) -> None:
        if self.truncated:
            length = self.tokenizer.model_max_length
            warn(f"{counted(self.truncated, 'row')} exceeded the model's length of {length} pieces and got cut.")

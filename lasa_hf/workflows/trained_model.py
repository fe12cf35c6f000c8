"""A model that is loaded once and then called many times."""

import os
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..core.errors_lasa import ArgumentTypeError
from ..core.files_lasa import StrPath
from ..data.sources import Data
from ..predict.backends.torch import TorchBackend
from ..predict.devices import Device
from ..predict.loaded import Loaded
from ..predict.prediction import predict
from ..quality.evaluation import evaluate
from ..quality.explaining.results import Explanation
from ..quality.explaining.texts import explain_with
from ..quality.reviewing import review

_IMPORTING_PROCESS = os.getpid()


class TrainedModel(Loaded):
    """What `load` returns. `predict`, `evaluate`, `review` and `rank_phrases` take it in place of a model's name."""

    @property
    def task(self) -> str:
        """One of "classes", "multi-label", "regression", "tagging" and "entities"."""
        return self._reader.task.name

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the model's outputs, in order."""
        return self._reader.task.labels

    @property
    def model(self) -> PreTrainedModel:
        return self._reader.model

    @property
    def tokenizer(self) -> PreTrainedTokenizerFast:
        return self._reader.tokenizer

    def __call__(self, texts: str | Data, text_pair: str | None = None, **arguments: Any) -> Any:
        """For one text or pair its row, and for anything else the list of rows. A `str` is never a file's name."""
        if not isinstance(texts, str):
            if text_pair is not None:
                raise ArgumentTypeError("`text_pair` goes with one text. For many pairs, pass dicts or a DataFrame.")
            return self.predict(texts, **arguments)
        row = {"text": texts} if text_pair is None else {"text": texts, "text_pair": text_pair}
        rows = self.predict([row], **arguments)
        return rows if arguments.get("per_entity") else rows[0]

    def predict(self, data: Data, **arguments: Any) -> list[dict[str, Any]]:
        """The rows of `predict`, as a list."""
        return list(predict(self, data, **arguments))

    def evaluate(self, data: Data, **arguments: Any) -> dict[str, Any]:
        """As `evaluate`."""
        return evaluate(self, data, **arguments)

    def review(self, data: Data, output: StrPath | None = None, **arguments: Any) -> list[dict[str, Any]]:
        """As `review`."""
        return review(self, data, output, **arguments)

    def explain(self, text: str, text_pair: str | None = None, *, label: str | int | None = None) -> Explanation:
        """As `explain`."""
        return explain_with(TorchBackend.load(self), text, text_pair, label)

    def __repr__(self) -> str:
        return f"TrainedModel({str(self)!r}, task={self.task!r})"


def load(model: StrPath, *, device: Device = None, revision: str | None = None) -> TrainedModel:
    """Load a trained model, to call it many times. Threads can share it, and it pickles as its path.

    Args:
        model: The folder or Hub name of a trained model, an adapter or an export.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.

    Example:
        >>> load("out")("My card has not arrived.")["label"]
    """
    return TrainedModel(_load_predictor, model, device=device, revision=revision)


def _load_predictor(name: StrPath, **settings: Any) -> TorchBackend:
    if os.getpid() != _IMPORTING_PROCESS:
        torch.set_num_threads(1)  # A fork would wait for ever on its parent's OpenMP threads.
    return TorchBackend.load(name, **settings)

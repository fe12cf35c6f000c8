"""What the tasks share that give one answer for a whole text or pair."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from ..core.windows_lasa import merge_windows, window_length
from .base import Task
from .encoding import (
    Encoded,
    Inputs,
    Logits,
    Model,
    Tensor,
    arrays,
    encode_and_mark,
    encode_texts,
    window_logits,
)


class WholeTextTask(Task):
    architecture = "ForSequenceClassification"
    peft_task = "SEQ_CLS"
    pipeline = hub_tag = "text-classification"

    @abstractmethod
    def to_target(self, answer: Any) -> Any: ...

    @abstractmethod
    def from_target(self, target: Any) -> Any: ...

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Each label's probability, or the predicted number."""
        return logits

    @abstractmethod
    def decide(self, logits: Logits) -> dict[str, Any]:
        """One text's `label` and `score`, as `pipeline` gives them."""

    def answer(self, logits: Logits) -> Any:
        return self.decide(logits)["label"]

    @abstractmethod
    def blind_answers(self, true: Sequence[Any]) -> dict[str, Any]:
        """The best answers for these rows that ignore their texts, each under its wording."""

    def score_logits(self, true: Sequence[Any], logits: Sequence[Logits]) -> dict[str, Any]:
        return self.score(true, list(map(self.answer, logits)))

    def evidence(self, logits: Tensor) -> Tensor:
        """Each label's log-odds, or the predicted number. A probability would hardly move once the model is sure."""
        return logits

    @classmethod
    def fits(cls, config: Any) -> bool:
        unstated = "regression" if config.num_labels == 1 else "single_label_classification"
        return cls.problem_type == (config.problem_type or unstated)

    def encode_rows(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> Encoded:
        targets = zip(self._rows(model, texts), map(self.to_target, answers), strict=True)
        # Held-out data can have a class that the model has no output for.
        return ((at, row | {"labels": target}) for at, (row, target) in enumerate(targets) if target is not None)

    def decode_evaluation(self, config: Any, logits: Tensor, targets: Any) -> tuple[list[Any], list[Any]]:
        return list(map(self.from_target, targets)), list(map(self.answer, logits))

    def _rows(self, model: Model, texts: Sequence[list[str]]) -> list[Inputs]:
        rows, truncated = encode_texts(model.tokenizer, texts)
        model.losses["truncated_rows"] += truncated
        return rows

    def logits(self, model: Model, texts: Sequence[list[str]]) -> list[np.ndarray]:
        """Of all of each text, if the model was saved to read long ones in windows."""
        if len(texts) > 1 or not (length := window_length(model.tokenizer)):
            return arrays(model, self._rows(model, texts))
        rows, are_cut = encode_and_mark(model.tokenizer, texts)
        are_long = [is_cut and not text.isspace() for text, is_cut in zip(texts[0], are_cut, strict=True)]
        short = iter(arrays(model, [row for row, is_long in zip(rows, are_long, strict=True) if not is_long]))
        long = (
            merge_windows(np.stack(windows), self.problem_type)
            for windows in window_logits(model, list(compress(texts[0], are_long)), length)
        )
        return [next(long if is_long else short) for is_long in are_long]

    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]:
        return list(map(self.decide, self.logits(model, texts)))

    def answers(self, model: Model, texts: Sequence[list[Any]]) -> list[Any]:
        return list(map(self.answer, self.logits(model, texts)))

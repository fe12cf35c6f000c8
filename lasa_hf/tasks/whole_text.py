"""What the tasks share that give one answer for a whole text or pair."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from .base import Task
from .encoding import Encoded, Inputs, Logits, Model, Reading, Tensor, encode_texts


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

    def decide_all(self, logits: np.ndarray) -> list[dict[str, Any]]:
        return list(map(self.decide, logits))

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

    def _read(self, model: Model, texts: Sequence[list[str]]) -> Reading:
        reading = model.read(texts)
        model.losses["truncated_rows"] += int(reading.are_cut.sum())
        return reading

    def logits(self, model: Model, texts: Sequence[list[str]]) -> list[np.ndarray]:
        """Of all of each text, if the model was saved to read long ones in windows."""
        return list(self._read(model, texts).logits)

    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]:
        logits, are_cut, fell_back = self._read(model, texts)
        results = self.decide_all(logits)
        for result, by_teacher in () if fell_back is None else zip(results, fell_back, strict=True):
            result["answered_by"] = "teacher" if by_teacher else "student"
        for row in np.flatnonzero(are_cut):
            results[row]["truncated"] = True
        return results

    def answers(self, model: Model, texts: Sequence[list[Any]]) -> list[Any]:
        return list(map(self.answer, self.logits(model, texts)))

"""What a task owns. It knows nothing of file formats, recipes or flags."""

# ruff: noqa: B027 (a hook that most tasks do not need is empty)

import importlib
import math
import re
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from ..common.messages import listed, quoted
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from .encoding import Encoded, Inputs, Linear, Model, Tensor, Tokenizer
from .metrics import Measures

_MOST_CONFUSIONS = 10
# No longer than JSON's readers and spreadsheets keep exact, and "007" is a name.
_INTEGER = re.compile("0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class Task(ABC):
    """A kind of label, with the columns and label names of one data set or model.

    An *answer* is a label as rows hold it. A *result* is what `predict` adds to a row.

    Args:
        texts: The columns that hold the texts.
        label: Those that hold the label.
        labels: The label names, in the model's order.
        integer_labels: Whether the data gave the labels of whole texts as integers.
    """

    texts: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    integer_labels: bool = False

    name: ClassVar[str]
    takes_pairs: ClassVar[bool] = True
    takes_label_columns: ClassVar[bool] = False
    """Whether the label can be spread over several columns."""
    has_offsets: ClassVar[bool] = False
    """Whether answers are ranges of characters."""
    has_classes: ClassVar[bool] = True
    """Whether answers are made of label names, and are not numbers."""
    has_one_class: ClassVar[bool] = False
    """Whether each answer is exactly one of them."""
    takes_label_smoothing: ClassVar[bool] = False

    architecture: ClassVar[str]
    """What follows "LaSA" and "AutoModel" in the names of its model classes."""
    problem_type: ClassVar[str | None] = None
    peft_task: ClassVar[str]
    pipeline: ClassVar[str]
    hub_tag: ClassVar[str]
    """The nearest among the tasks that the Hub lists."""
    uses_spans: ClassVar[bool] = True
    """Whether its head reads the dictionary's spans."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def gives_integers(self) -> bool:
        """Not once a label with a name has joined them, or the names in the config were edited."""
        return self.integer_labels and all(map(_INTEGER.fullmatch, self.labels))

    def as_given(self, label: Any) -> Any:
        """A label's name, a list of them or `None`, in the type that the data had."""
        if not self.gives_integers or label is None:
            return label
        return list(map(int, label)) if isinstance(label, list) else int(label)

    @property
    def marks_entities(self) -> bool:
        return False

    @property
    def entity_types(self) -> set[str]:
        return set()

    def names_in(self, answer: Any) -> Sequence[str]:
        return answer

    def classes_in(self, answer: Any) -> set[str]:
        """What a user would say that a row is an example of."""
        return set(self.names_in(answer))

    def strata(self, answers: Sequence[Any]) -> list[list[str]]:
        """For each row, what a held-out sample should spread evenly."""
        return [sorted(set(self.names_in(answer))) or [""] for answer in answers]

    def count(self, answers: Iterable[Any]) -> Counter[Any]:
        return Counter(name for answer in answers for name in self.names_in(answer))

    def describe(self, answers: Sequence[Any]) -> str:
        counts = self.count(answers)
        return listed([f"{quoted(name)} ({counts[name]:,})" for name in self.labels], 12)

    # The model

    @classmethod
    def fits(cls, config: Any) -> bool:
        """Whether a model of this task's `architecture` is for this task."""
        return True

    @property
    def model_class(self) -> Any:
        from ..core import entity_modeling_lasa, modeling_lasa

        return getattr(entity_modeling_lasa if self.has_offsets else modeling_lasa, f"LaSA{self.architecture}")

    @property
    def auto_class(self) -> Any:
        """What loads a stock model for the task, too."""
        return getattr(importlib.import_module("transformers"), f"AutoModel{self.architecture}")

    def config_settings(self) -> dict[str, Any]:
        return {
            "id2label": dict(enumerate(self.labels)),
            "label2id": dict(self.numbers),
            "problem_type": self.problem_type,
        }

    def head_settings(self, tokenizer: Tokenizer, before: Any) -> dict[str, Any]:
        """What a LaSA head has to know of the training rows. `before` is the config that it starts from."""
        return {}

    def check_head(self, settings: Mapping[str, Any]) -> None:
        """Refuse settings of the span head that mean nothing for this task."""

    def prepare_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Set what predicting relies on and, after `for_training`, what is saved with the model."""

    # Training

    def for_training(self, texts: Sequence[Any], answers: Sequence[Any]) -> Self:
        """This task with what it has to know of the training rows."""
        return self

    def enter_training(self, output: Linear) -> None:
        """Make a trained output layer give what `encode` asks of it."""

    def leave_training(self, output: Linear) -> None:
        """The reverse, so that no caller of the saved model has to know."""

    @abstractmethod
    def encode_rows(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> Encoded:
        """What the Trainer takes for one or two columns of texts."""

    def encode(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> list[Inputs]:
        return [inputs for _, inputs in self.encode_rows(model, texts, answers, held_out)]

    def soft_target(self, soft_label: Sequence[Mapping[str, Any]]) -> list[float]:
        raise LaSAError(f"A soft label is for a model that labels whole texts, not for {self.name}.")

    def with_soft_targets(self, targets: Tensor, soft: Sequence[list[float] | None]) -> Tensor:
        """A batch's targets, with the soft one in place of the hard one where a row has it."""
        return targets

    @abstractmethod
    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        """A loss for each row, so that rows can be weighted. Their mean is the model's own loss."""

    def collator(self, tokenizer: Tokenizer) -> Any:
        """`None` for the Trainer's default."""

    @abstractmethod
    def decode_evaluation(self, config: Any, logits: Tensor, targets: Any) -> tuple[list[Any], list[Any]]:
        """The true and the predicted answers of one of the Trainer's own evaluations."""

    # Predicting and scoring

    def choosing(self, choice: Choice) -> Self:
        """This task with results that follow `top_k`, `abstain_below` and `threshold`."""
        if choice.threshold is not None:
            raise LaSAError(f"`threshold` is for a model that finds entities, and this one is for {self.name}.")
        for name, value in vars(choice).items():
            if value is not None:
                other = "Each entity has a `score` to filter by." if self.has_classes else "It has no probabilities."
                raise LaSAError(f"`{name}` is for a model that labels whole texts, not for {self.name}. {other}")
        return self

    @abstractmethod
    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]: ...

    @abstractmethod
    def answers(self, model: Model, texts: Sequence[list[Any]]) -> list[Any]: ...

    @abstractmethod
    def measure(self, true: Sequence[Any], predicted: Sequence[Any]) -> Measures: ...

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        """What this metric counts as right or wrong in an answer, each claim with its class first."""
        return {(name,) for name in self.names_in(answer)}

    def score(self, true: Sequence[Any], predicted: Sequence[Any]) -> dict[str, Any]:
        """Overall `metrics`, the main one first; scores for each of the `classes`; and the commonest `confusions`.

        A metric that is undefined, like the correlation of constants, is `None`.
        """
        with warnings.catch_warnings(action="ignore"):  # They announce the undefined metrics.
            overall, classes, pairs = self.measure(true, predicted)
        confusions = Counter(pair for pair in pairs if pair[0] != pair[1]).most_common(_MOST_CONFUSIONS)
        return {
            "task": self.name,
            "rows": len(true),
            "metrics": {name: float(value) if math.isfinite(value) else None for name, value in overall.items()},
            "classes": classes,
            "confusions": [{"label": label, "predicted": other, "count": n} for (label, other), n in confusions],
        }

"""The few-labels recipe for a Trainer of one's own."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from ....common.messages import listed_quoted
from ....core.errors_lasa import LaSAError
from ....core.modeling_lasa import LaSAForSequenceClassification
from ....core.tokenization_lasa import LaSATokenizer
from ....data.descriptions import Descriptions, read_descriptions
from ....data.labels.cells import label_name
from ....predict.backends.torch import TorchBackend
from ....predict.loading import limit_length
from ....tasks import Classes, MultiLabel
from ...calibration import calibrate, target_matrix
from ...options import Options
from ...recipe import move_to_own_group
from ...start import output_layer
from .recipe import FewLabelsRecipe
from .schedule import output_rate


class FewLabels:
    """Start a model's head from the label names and the class means, and give a stock `Trainer` what it needs.

    Args:
        model: One with `head_type="mean"` or `use_mean=True`, and the labels' names in `id2label`. It is changed in
            place, and its word embeddings are frozen.
        texts: The training texts.
        labels: Each text's label, by name or number, or a list of them if the model is for several. That list may
            also have a 0 or 1 for each label.
        descriptions: As for `train`.

    Attributes:
        dataset: The encoded texts, with the names and descriptions among them.
        arguments: Fields of `TrainingArguments`.

    Example:
        >>> recipe = FewLabels(model, tokenizer, texts, labels)
        >>> args = TrainingArguments("out", **recipe.arguments)
        >>> parts = {"train_dataset": recipe.dataset, "optimizers": (recipe.optimizer(), None)}
        >>> Trainer(model, args, processing_class=tokenizer, **parts).train()
        >>> recipe.finish(held_out_texts, held_out_labels)
    """

    dataset: Dataset
    arguments: dict[str, Any]

    def __init__(
        self,
        model: LaSAForSequenceClassification,
        tokenizer: LaSATokenizer,
        texts: Sequence[str],
        labels: Sequence[Any],
        *,
        descriptions: Descriptions | None = None,
    ):
        config = model.config
        if not getattr(config, "reads_mean", False) or config.problem_type == "regression" or config.num_labels < 2:
            raise LaSAError("`FewLabels` needs a LaSA classifier with `head_type='mean'` or `use_mean=True`.")
        kind = MultiLabel if config.problem_type == MultiLabel.problem_type else Classes
        self._task = kind(("text",), (), tuple(str(config.id2label[number]) for number in range(config.num_labels)))
        described = None if descriptions is None else read_descriptions(descriptions)
        self._check_known(described or ())
        self._model, self._tokenizer, self._is_finished = model, tokenizer, False
        self._recipe = FewLabelsRecipe(self._task, Options(descriptions=described))
        limit_length(tokenizer, model)
        texts, answers = self._read(texts, labels)
        if not texts and not described:
            raise LaSAError("`FewLabels` needs `texts` with `labels`, or `descriptions`.")
        reader = TorchBackend(model, tokenizer, self._task)
        rows = self._task.encode(reader, [texts], answers, False) if texts else []
        reader.warn_of_truncation()
        self.dataset = self._recipe.start_head(reader, Dataset.from_list(rows))
        model.get_input_embeddings().requires_grad_(False)
        self.arguments = self._recipe.schedule(len(rows), config.hidden_size)
        self.arguments["per_device_train_batch_size"] = self.arguments.pop("batch_size")

    def optimizer(self, learning_rate: float | None = None) -> torch.optim.Optimizer:
        """AdamW, with a higher rate for the output layer. `learning_rate` is the encoder's."""
        model, rate = self._model, learning_rate or self.arguments["learning_rate"]
        optimizer = torch.optim.AdamW(
            [each for each in model.parameters() if each.requires_grad], rate, weight_decay=0
        )
        own_rate = output_rate(self._task, model.config.hidden_size, rate)
        move_to_own_group(optimizer, output_layer(model).parameters(), own_rate)
        return optimizer

    def finish(self, texts: Sequence[str] = (), labels: Sequence[Any] = ()) -> None:
        """Call it before saving. It evens out skewed classes and, given rows that did not train, calibrates."""
        texts, answers = self._read(texts, labels)
        if not self._is_finished:
            self._recipe.finish(self._model)
            self._is_finished = True
        if texts:
            task = self._task
            logits = torch.from_numpy(np.stack(task.logits(TorchBackend(self._model, self._tokenizer, task), [texts])))
            targets = target_matrix(list(map(task.to_target, answers)), len(task.labels))
            calibration = calibrate(task, logits, targets, self._recipe.prior, self._recipe.knows_scale)
            calibration.fold_into(output_layer(self._model))

    def _read(self, texts: Sequence[str], labels: Sequence[Any]) -> tuple[list[str], list[Any]]:
        if isinstance(texts, str) or len(texts) != len(labels):
            raise LaSAError("`texts` and `labels` have to be lists of the same length.")
        cells = [each.tolist() if hasattr(each, "tolist") else each for each in labels]
        one_class, names = self._task.has_one_class, self._task.labels
        lists = [list(each) if isinstance(each, list | tuple | set) else [each] for each in cells]
        for row, (text, given) in enumerate(zip(texts, lists, strict=True), 1):
            if not isinstance(text, str):
                raise LaSAError(f"`texts`, row {row}: expected a text, not {text!r}.")
            if not all(map(label_name, given)) or (one_class and len(given) != 1):
                wanted = "one label" if one_class else "a list of labels"
                raise LaSAError(f"`labels`, row {row}: expected {wanted}, not {cells[row - 1]!r}.")
        # As Transformers takes them: a 0 or 1 for each label.
        if all(len(given) == len(names) and all(flag in (0, 1) for flag in given) for given in lists):
            lists = [list(compress(names, flags)) for flags in lists]
        answers = [self._name(given[0]) if one_class else list(map(self._name, given)) for given in lists]
        self._check_known(self._task.count(answers))
        return list(texts), answers

    def _name(self, label: Any) -> str:
        names, name = self._task.labels, label if label in self._task.labels else label_name(label)
        is_number = isinstance(label, int | float) and name not in names and label in range(len(names))
        return names[int(label)] if is_number else name

    def _check_known(self, names: Any) -> None:
        if unknown := [name for name in names if name not in self._task.numbers]:
            raise LaSAError(f"The model's `id2label` lacks {listed_quoted(unknown)}.")

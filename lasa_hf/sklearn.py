"""A text classifier as a scikit-learn estimator."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .common.new_folder import check_new_folder, new_folder
from .core.errors_lasa import LaSAError
from .core.files_lasa import StrPath
from .data.loading import LabelledData
from .data.rows import TEXT_KEYS, make_rows
from .data.sources import Origin
from .model import load
from .tasks.classes import Classes
from .workflows.training import train


class LaSAClassifier(ClassifierMixin, BaseEstimator):
    """Trains as `lasa train` does, on every row, and leaves the scoring to scikit-learn.

    `X` is a list, an array or a Series of texts, or a table with one column of texts, or with two for pairs.

    Args:
        model: The encoder or the checkpoint to start from. By default it is chosen as in `train`.
        learning_rate: By default the recipe's, as are `num_train_epochs`, `batch_size` and `max_length`.
        random_state: Decides the seed.
        arguments: Any other arguments of `train`, such as `terms` or `descriptions`.

    Attributes:
        classes_: The labels, sorted, in their own type.
        class_prior_: The share of the training rows that each has.
        model_: The trained `Model`. A pickle of the estimator holds all its files.

    Example:
        >>> LaSAClassifier().fit(texts, labels).predict(["My card has not arrived."])
    """

    def __init__(
        self,
        model: StrPath | None = None,
        *,
        recipe: str = "auto",
        learning_rate: float | None = None,
        num_train_epochs: float | None = None,
        batch_size: int | None = None,
        max_length: int | None = None,
        device: str | None = None,
        random_state: int | np.random.RandomState | None = 42,
        arguments: Mapping[str, Any] | None = None,
    ):
        self.model = model
        self.recipe = recipe
        self.learning_rate = learning_rate
        self.num_train_epochs = num_train_epochs
        self.batch_size = batch_size
        self.max_length = max_length
        self.device = device
        self.random_state = random_state
        self.arguments = arguments

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(texts := _texts(X), y)
        classes, numbers = np.unique(y, return_inverse=True)
        given = {name: _plain(value) for name, value in self.get_params(deep=False).items()}
        seed, more = given.pop("random_state"), given.pop("arguments") or {}
        seed = seed if isinstance(seed, int) else int(check_random_state(seed).randint(2**31))
        settings = {name: value for name, value in given.items() if value is not None}
        settings |= {"seed": seed, "keep_labels": False, "estimate": False, "save_strategy": "no", **more}

        # Not through `load_data`, which would take the label -1 for a missing one, and "a" for "A".
        task = Classes(tuple(texts[0]), ("label",), tuple(map(str, classes)), np.issubdtype(y.dtype, np.integer))
        rows = make_rows(texts[row] | {"label": task.labels[numbers[row]]} for row in _written(texts))
        origin, folder = Origin("the data set", None, None, None), TemporaryDirectory(prefix="lasa-")
        data = LabelledData(rows, rows.select([]), task, "y", (origin, origin), (), seed)
        # Training seeds NumPy's generator, from which a splitter would then draw the same split after each fit.
        state = np.random.get_state()
        try:
            train(data, output=folder.name, **settings)
        finally:
            np.random.set_state(state)
        self.classes_, self.class_prior_ = classes, np.bincount(numbers) / len(y)
        self._folder, self.model_ = folder, load(folder.name, device=self.device)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each text, with the probabilities in the order of `classes_`. A blank text gets `class_prior_`."""
        check_is_fitted(self)
        written = _written(texts := _texts(X))
        probabilities = np.tile(self.class_prior_, (len(texts), 1))
        results = self.model_.predict([texts[row] for row in written], top_k=len(self.model_.labels))
        for row, result in zip(written, results, strict=True):
            if result.get("error"):
                raise LaSAError(f"X cannot be read. Among its texts, {result['error']}")
            scores = {str(each["label"]): each["score"] for each in result["top_k"]}
            probabilities[row] = [scores[str(label)] for label in self.classes_]
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, output: StrPath) -> None:
        """Write the checkpoint that `lasa train` would, into a new or empty folder."""
        check_is_fitted(self)
        check_new_folder(output)
        with new_folder(output) as folder:
            shutil.copytree(self._folder.name, folder, dirs_exist_ok=True)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.pop("model_", None):
            files = filter(Path.is_file, Path(state.pop("_folder").name).iterdir())
            state["_files"] = {file.name: file.read_bytes() for file in files}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("_files", None)
        super().__setstate__(state)
        if files:
            self._folder = TemporaryDirectory(prefix="lasa-")
            for name, content in files.items():
                Path(self._folder.name, name).write_bytes(content)
            self.model_ = load(self._folder.name, device=self.device)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _plain(value: Any) -> Any:
    """A grid of parameters may hold NumPy's numbers, which the Trainer cannot save."""
    return value.item() if isinstance(value, np.generic) else value


def _texts(X: Any) -> list[dict[str, str]]:
    table = np.asarray(X, dtype=object)
    if not table.size or table.ndim not in (1, 2) or table.size > len(table) * len(TEXT_KEYS):
        raise LaSAError(f"X has to hold a text or a pair of texts for each row, and its shape is {table.shape}.")
    rows = table.reshape(len(table), -1)
    for number, row in enumerate(rows, start=1):
        if odd := [cell for cell in row if not isinstance(cell, str)]:
            raise LaSAError(f"X, row {number}: expected a text, not {odd[0]!r}.")
    return [dict(zip(TEXT_KEYS, map(str, row), strict=False)) for row in rows]


def _written(texts: list[dict[str, str]]) -> list[int]:
    return [number for number, row in enumerate(texts) if all(map(str.strip, row.values()))]

"""Everything that is decided about a training run."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from datasets import Dataset

from ..data.loading import LabelledData
from ..data.rows import by_people
from ..data.splitting import sample_shots
from .likeness import Extent
from .options import Options
from .recipe import Recipe
from .seen import Record
from .start import Start
from .tuning import Tuning

# A model that sees more rows of a teacher, or sees them again, learns their gaps and stops finding what they lack.
MOST_TAUGHT_ROWS = 1600
# A classifier's texts beyond these are worth reading as neighbours, but not the time to train on.
MOST_POOL_ROWS = 9000


@dataclass(frozen=True)
class Plan:
    """What `--dry-run` prints and `fit` carries out.

    Args:
        options: What the user asked for. Its `arguments` go before the recipe's schedule.
        reason: The recipe in words, and why.
        model_reason: Why this encoder, if the user named none.
        windows: Whether a classifier reads long texts whole, in training and once it is saved.
        extent: What to train on of long texts. By default the run judges that from them.
        calibrates: Whether the scores are calibrated on the held-out rows or the folds.
        folds: The numbers of the rows that each further model does without, and is scored on.
        seen: The checksums of the rows that the model to start from has trained on.
        unlabelled: Texts that a first model labels, before the run itself.
        first_recipe: That model's, if it has another.
    """

    data: LabelledData
    start: Start
    options: Options
    recipe: type[Recipe]
    tuning: Tuning
    reason: str = ""
    model_reason: str = ""
    windows: bool = True
    extent: Extent | None = None
    calibrates: bool = False
    folds: tuple[tuple[int, ...], ...] = ()
    seen: Record = frozenset()
    unlabelled: tuple[str, ...] = ()
    first_recipe: type[Recipe] | None = None

    @cached_property
    def rows(self) -> Dataset:
        """Those that train."""
        data, shots = self.data, self.options.shots
        return data.train if shots is None else sample_shots(data.train, data.kind, shots, self.options.seed)

    @cached_property
    def taught_rows(self) -> int:
        """How many of them no person labelled."""
        return len(self.rows) - len(by_people(self.rows))

    def can_score(self, answers: list[Any]) -> bool:
        """Rows of a new label alone would give its recall, and say nothing of the labels that the model had."""
        old = self.data.labels[: self.start.kept_labels]
        return bool(answers) and not (old and self.data.kind.count(answers).keys().isdisjoint(old))

    def new_recipe(self) -> Recipe:
        return self.recipe(self.data.kind, self.options, self.start.kept_labels, self.taught_rows)

    def schedule(self, windows: int, hidden_size: int) -> dict[str, Any]:
        """The defaults for the Trainer, once the rows are encoded as so many windows."""
        recipe, given = self.new_recipe(), len(self.rows) - self.taught_rows
        schedule = recipe.schedule(windows, hidden_size) | self.tuning.schedule
        if self.taught_rows or self.unlabelled:
            # One pass, or as many as few rows need. Nor may taught rows cut the steps that the others would get alone.
            alone = recipe.schedule(max(1, given), hidden_size)["num_train_epochs"]
            wanted = max(0.8 * MOST_TAUGHT_ROWS, alone * given)
            schedule["num_train_epochs"] = math.ceil(wanted / (len(self.rows) + len(self.unlabelled)))
        return schedule

    def with_rows(self, rows: Dataset) -> Self:
        """The same run on other rows, with no texts left to label."""
        return replace(self, data=replace(self.data, train=rows), unlabelled=())

    def first(self) -> Self:
        """The run on the labelled rows alone."""
        return replace(self, recipe=self.first_recipe or self.recipe, unlabelled=())

    def with_arguments(self, **arguments: Any) -> Self:
        return replace(self, options=replace(self.options, arguments={**self.options.arguments, **arguments}))

    def __str__(self) -> str:
        encoder = f"Encoder: {self.start.model}, {self.model_reason}\n" if self.model_reason else ""
        return f"{self.data}\n{encoder}Recipe: {self.reason}"

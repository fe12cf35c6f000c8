"""Learning from a few labels: a head that starts from the class means, on an encoder that is then fine-tuned."""

from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import PreTrainedModel

from ...common.messages import logger
from ...predict.backends.torch import TorchBackend
from ...tasks import Task
from ..few.class_means import saved_prior, shift_logits, start_from_means, training_prior
from ..few.label_texts import in_words, label_examples
from ..few.schedule import name_copies, output_rate, schedule
from ..few.vectors import Points
from ..options import DESCRIBED, FEW_LABELS, Options
from ..start import Start, output_layer
from .base import Recipe, move_to_own_group


class FewLabelsRecipe(Recipe):
    """After a run, `points` has its rows and then the labels' texts as the encoder read them before training."""

    points: Points
    prior: Tensor

    @staticmethod
    def applies(task: Task, options: Options) -> bool:
        return options.picked in (FEW_LABELS, DESCRIBED)

    @property
    def takes_steps(self) -> bool:
        return self.options.picked == FEW_LABELS

    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        # The names will join the rows.
        names = name_copies(self.task, rows) * sum(bool(in_words(label)) for label in self.task.labels)
        return schedule(self.task, rows + names, hidden_size, self.options.batch_size)

    def settings(self) -> dict[str, Any]:
        return {"recipe": FEW_LABELS}

    def prepare(self, model: PreTrainedModel, start: Start) -> PreTrainedModel:
        # Few rows move only the words that they hold, away from the others; and the table is most of a step's time.
        model.get_input_embeddings().requires_grad_(False)
        return model

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        own = Points.read(reader, rows.to_list())
        self.points = own.plus(label_examples(reader, own, self.options.descriptions))
        if len(self.points.rows) - len(rows) == sum(map(len, (self.options.descriptions or {}).values())):
            logger.info("The labels' names say nothing of their rows, so they are not used as examples.")
        start_from_means(reader, self.points)
        shift_logits(output_layer(reader.model), training_prior(self.task, self.points.targets))
        return Dataset.from_list(self.points.rows)

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:
        rate = output_rate(self.task, model.config.hidden_size, trainer.args.learning_rate)
        move_to_own_group(trainer.create_optimizer(), output_layer(model).parameters(), rate)

    def finish(self, model: PreTrainedModel) -> None:
        self.prior = saved_prior(self.task, self.points.targets)
        shift_logits(output_layer(model), self.prior - training_prior(self.task, self.points.targets))

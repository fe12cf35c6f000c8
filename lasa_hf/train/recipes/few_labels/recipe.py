"""The recipe, and the data that it suits."""

from dataclasses import replace
from typing import Any

from datasets import Dataset
from torch import Tensor
from transformers import PreTrainedModel

from ....common.messages import counted, logger, warn
from ....core.configuration_lasa import MEAN_HEAD, LaSAConfig
from ....data.descriptions import in_words
from ....predict.backends.torch import TorchBackend
from ....tasks.labelling import LabellingTask
from ...calibration import Calibration, Unseen
from ...labels import with_labels
from ...neighbours import Neighbours
from ...plan import Plan
from ...recipe import Recipe, move_to_own_group
from ...start import output_layer
from .class_means import saved_prior, shift_logits, start_from_means, training_prior
from .label_texts import label_examples
from .leave_one_out import expected_gain, leave_one_out, margin
from .schedule import MANY_LABELS, has_few_classes, output_rate, schedule, softening
from .vectors import Points

FEW_ROWS = 3000
# With many labels, a head from noise is slow to catch up with one from the class means.
FEW_ROWS_A_LABEL = 100

_MARGIN_ROWS = 250
_READ_TAUGHT_ROWS = 3000
# The odds of a left-out row grow as this power of the unlabelled texts. Measured from 500 to 3,000 of them.
_POOL_POWER = 0.11
_CLEARLY_WORSE = 0.05
_LEAST_SCALE, _MOST_SCALE = 0.25, 4.0


class FewLabelsRecipe(Recipe):
    """After `start_head`, `points` has the rows and then the labels' texts, as the untrained encoder read them.

    Of a teacher's rows, the first few thousand stand for all.
    """

    name = "few-labels"
    starts_head = True
    points: Points

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        return schedule(self.task, rows + self.added_rows(), hidden_size, self.options.batch_size)

    def added_rows(self) -> int:
        return sum(bool(in_words(label)) for label in self.task.labels)

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        listed, read = rows.to_list(), len(rows) - max(0, self.taught_rows - _READ_TAUGHT_ROWS)
        own = Points.read(reader, listed[:read])
        self.points = own.plus(label_examples(reader, own, self.options.descriptions))
        if len(self.points.rows) - read == sum(map(len, (self.options.descriptions or {}).values())):
            logger.info("The labels' names say nothing of their rows, so they are not used as examples.")
        start_from_means(reader, self.points)
        shift_logits(output_layer(reader.model), training_prior(self.task, self.points.targets))
        return Dataset.from_list(listed + self.points.rows[read:])

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:
        rate = output_rate(self.task, model.config.hidden_size, trainer.args.learning_rate)
        move_to_own_group(trainer.create_optimizer(), output_layer(model).parameters(), rate)

    def finish(self, model: PreTrainedModel) -> None:
        self.prior = saved_prior(self.task, self.points.targets)
        self.knows_scale = has_few_classes(self.task) and self.takes_steps and not self.options.freeze_encoder
        scale = softening(self.task) if self.knows_scale and not self.taught_rows else 1.0
        shift = self.prior - scale * training_prior(self.task, self.points.targets)
        Calibration(scale, shift).fold_into(output_layer(model))

    def estimates_itself(self, has_long_texts: bool) -> bool:
        # The parts of a long text would vouch for each other, and were chosen by their label.
        return self.task.has_one_class and len(self.task.labels) >= MANY_LABELS and not has_long_texts

    def estimate(self, reader: TorchBackend, copies: list[int]) -> Unseen | None:
        points, output, rows = self.points, output_layer(reader.model), len(copies)
        frozen = points._replace(vectors=points.vectors[:, -reader.config.hidden_size :])
        if self.taught_rows:
            # Their labels come from the rows that are to be left out, so only where their texts lie may count.
            points = frozen = _drawn_to_neighbours(
                frozen, range(rows, rows + min(self.taught_rows, _READ_TAUGHT_ROWS))
            )
        logits, wanted = leave_one_out(frozen, copies)
        tuned = Points.read(reader, points.rows[0 : rows : -(-rows // _MARGIN_ROWS)])
        weight, bias = (tensor.detach().cpu().float() for tensor in (output.weight, output.bias))
        seen = tuned.vectors @ weight.T + bias
        if _accuracy(seen, tuned.targets) < _accuracy(logits, points.targets[:rows]) - _CLEARLY_WORSE:
            return None  # Training has done harm, which the frozen encoder knows nothing of.
        if not self.taught_rows:  # Their soft labels are calibrated, and so is what has learned them.
            found = margin(seen - self.prior, tuned.targets)
            scale = min(max(wanted / max(found, 1e-6), _LEAST_SCALE), _MOST_SCALE)
            Calibration(scale, (1 - scale) * self.prior).fold_into(output)
        method = "leave-one-out cross-validation on the frozen encoder"
        gain = expected_gain(points, copies, logits) * max(1, self.taught_rows / _READ_TAUGHT_ROWS) ** _POOL_POWER
        return Unseen(list(range(rows)), list(logits.numpy()), method, gain)


def _drawn_to_neighbours(points: Points, dropped: range) -> Points:
    kept = [row for row in range(len(points.rows)) if row not in dropped]
    vectors = Neighbours(points.vectors).spread(points.vectors)
    return Points([points.rows[row] for row in kept], vectors[kept], points.targets[kept])


def _accuracy(logits: Tensor, targets: Tensor) -> float:
    return float((logits.argmax(1) == targets.argmax(1)).float().mean())


class FromDescriptions(FewLabelsRecipe):
    takes_steps = False


def propose(plan: Plan, config: Any) -> Plan | None:
    data, options, start = plan.data, plan.options, plan.start
    if options.recipe == "standard" or not suits(plan):
        if options.recipe == "few-labels":
            warn("The recipe few-labels is for labels of single texts, so it falls back to the usual one.")
        elif options.recipe == "auto" and _has_few_rows(plan):
            logger.info("With so few rows, `recipe='few-labels'` should do better than LoRA's usual recipe.")
        return None
    # The mean vector alone or, if anything says how spans are to be read, beside the span head.
    asks_for_spans = start.variant.settings() or start.dictionary is not None or options.extend_dictionary
    has_spans = asks_for_spans or isinstance(config, LaSAConfig)
    variant = replace(start.variant, use_mean=True) if has_spans else replace(start.variant, head_type=MEAN_HEAD)
    plan = replace(with_labels(plan, data.labels), start=replace(start, variant=variant))
    if data.are_descriptions:
        return replace(plan, recipe=FromDescriptions, reason="few-labels, from the descriptions alone")
    reason = f"few-labels, for {counted(_rows(plan), 'row')} and {counted(len(data.labels), 'label')}"
    return replace(plan, recipe=FewLabelsRecipe, reason=reason)


def suits(plan: Plan) -> bool:
    options = plan.options
    if options.recipe == "few-labels" or options.descriptions or plan.data.are_descriptions:
        return _labels_single_texts(plan)
    # PEFT can put an adapter of the standard recipe on any LaSA model with as many labels.
    return _has_few_rows(plan) and options.lora_rank is None


def _labels_single_texts(plan: Plan) -> bool:
    return isinstance(plan.data.kind, LabellingTask) and len(plan.data.kind.texts) == 1


def _has_few_rows(plan: Plan) -> bool:
    return _labels_single_texts(plan) and _rows(plan) < max(FEW_ROWS, FEW_ROWS_A_LABEL * len(plan.data.labels))


def _rows(plan: Plan) -> int:
    rows = len(plan.data.train)
    return min(rows, (plan.options.shots or rows) * max(1, len(plan.data.labels)))

"""Training and scoring one arm with one seed."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ...common.messages import warn
from ...core.configuration_lasa import MEAN_HEAD
from ...core.errors_lasa import LaSAError
from ...data.loading import LabelledData
from ...data.rows import answers_of, checksum
from ...tasks.within_text import WithinTextTask
from ...train.fit import Run, fit
from ...train.options import FEW_LABELS, Options
from ...train.recipes import choose_recipes
from ...train.recipes.frozen import Frozen
from ...train.shots import sample_shots
from ...train.variants import Variant
from ..evaluation import predicted_answers
from .arms import RULES_FIRST, Arm
from .rules import Rules


class Runner:
    """The data and the recipe that all arms share."""

    def __init__(self, data: LabelledData, options: Options):
        self.data, self.options = data, options
        self._recipes = choose_recipes(data._task, options)

    def recipe(self) -> dict[str, Any]:
        """What runs have to share to be compared."""
        shared: dict[str, Any] = asdict(self.options) | {"extend_dictionary": self.options.extend_dictionary or None}
        del shared["show_progress"], shared["device"], shared["picked"]
        shared["recipe"] = next((name for each in self._recipes if (name := each.settings().get("recipe"))), None)
        arguments = shared.pop("arguments")
        if self.options.freeze_encoder:  # Saved comparisons name this default.
            arguments.setdefault("learning_rate", Frozen.LEARNING_RATE)
        return {"data": checksum(self.data.labels, self.data.train, self.data.validation), **shared, **arguments}

    def run(self, arm: Arm, seed: int) -> dict[str, Any]:
        """The run's settings, scores, costs and predictions."""
        task, held_out = self.data._task, self.data.validation
        options = replace(self.options, arguments={"save_strategy": "no", **self.options.arguments, "seed": seed})
        with tempfile.TemporaryDirectory(prefix="lasa-") as scratch:
            run = fit(self.data, self._start(arm), self._recipes, options, Path(scratch), _check_one_process)
        parameters = run.model.num_parameters()
        with run.predicting() as predictor:
            trained = run.model.num_parameters(only_trainable=True)
            predicted = predicted_answers(predictor, held_out, options.show_progress)
        if task.has_one_class and len(set(predicted)) == 1:
            warn(f"Arm {arm.name!r}, seed {seed}, gives every row one label. Try more epochs or another rate.")
        has_spans = not arm.plain
        return {
            "arm": arm.name,
            "seed": seed,
            "settings": arm.settings(),
            "recipe": {"max_length": run.tokenizer.model_max_length, **run.arguments},
            "metrics": task.score(answers_of(held_out), predicted)["metrics"],
            "training_rows": len(run.examples),
            "truncated_rows": run.losses["truncated_rows"],
            "mean_spans": fmean(map(max, run.encoded.to_dict()["span_ids"])) if has_spans else None,
            "training_seconds": round(run.seconds, 2),
            "parameters": parameters,
            "trained_parameters": trained,
            "predictions": predicted,
        }

    def _start(self, arm: Arm) -> Arm:
        """Few-labels needs the mean vector: the plain arm reads that alone, and the others beside their span heads."""
        if self.options.picked != FEW_LABELS:
            return arm
        variant = Variant(head_type=MEAN_HEAD) if arm.plain else replace(arm.variant, use_mean=True)
        return replace(arm, plain=False, variant=variant)

    def run_rules(self, arm: Arm, without_list: dict[str, Any]) -> dict[str, Any]:
        """The same for an arm of rules, from the run of the model that has no list."""
        task, held_out, rows = self.data._task, self.data.validation, self.data.train
        assert arm.terms is not None
        assert isinstance(task, WithinTextTask)
        if self.options.shots is not None:
            rows = sample_shots(rows, task, self.options.shots, without_list["seed"])
        rules = Rules(arm.terms, task, rows.to_dict()["text"], answers_of(rows))
        run: dict[str, Any] = without_list | {"arm": arm.name, "settings": arm.settings()}
        if arm.name != RULES_FIRST:
            run |= dict.fromkeys(("training_seconds", "parameters", "trained_parameters"), 0)
            run |= {"mean_spans": None, "predictions": None}
        predicted = rules.answers(held_out.to_dict()["text"], run["predictions"])
        return run | {"metrics": task.score(answers_of(held_out), predicted)["metrics"], "predictions": predicted}


def _check_one_process(run: Run) -> None:
    if run.args.world_size > 1:
        raise LaSAError("A comparison runs in one process. Start it without `torchrun` or `accelerate launch`.")

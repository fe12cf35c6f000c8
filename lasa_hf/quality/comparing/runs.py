"""Training and scoring one arm with one seed."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ...common.messages import warn
from ...core.configuration_lasa import MEAN_HEAD
from ...core.errors_lasa import LaSAError
from ...data.rows import answers_of, checksum
from ...data.splitting import sample_shots
from ...tasks.within_text import WithinTextTask
from ...train.fit import Run
from ...train.plan import Plan
from ...train.variants import Variant
from ..evaluation import predicted_answers
from .arms import RULES_FIRST, Arm
from .rules import Rules


class Runner:
    """The plan that all arms share."""

    def __init__(self, plan: Plan):
        self.plan, self.data, self.options = plan, plan.data, plan.options

    def recipe(self) -> dict[str, Any]:
        """What runs have to share to be compared."""
        shared: dict[str, Any] = asdict(self.options) | {"extend_dictionary": self.options.extend_dictionary or None}
        del shared["show_progress"], shared["device"], shared["descriptions"], shared["estimate"]
        shared["recipe"], arguments = self.plan.recipe.name, shared.pop("arguments")
        shared["windows"] = self.plan.windows or None
        if self.options.freeze_encoder:  # Saved comparisons name this default.
            arguments = self.plan.tuning.schedule | arguments
        return {"data": checksum(self.data.labels, self.data.train, self.data.validation), **shared, **arguments}

    def run(self, arm: Arm, seed: int) -> dict[str, Any]:
        """The run's settings, scores, costs and predictions."""
        task, held_out, options = self.data.kind, self.data.validation, self.options
        plan = replace(self.plan, start=self._start(arm)).with_arguments(save_strategy="no", seed=seed)
        with tempfile.TemporaryDirectory(prefix="lasa-") as scratch:
            run = Run(plan, Path(scratch))
            if run.args.world_size > 1:
                raise LaSAError("A comparison runs in one process. Start it without `torchrun` or `accelerate`.")
            run.fit()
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
            "training_rows": len(plan.rows),
            "truncated_rows": run.losses["truncated_rows"],
            "mean_spans": fmean(map(max, run.encoded.to_dict()["span_ids"])) if has_spans else None,
            "training_seconds": round(run.seconds, 2),
            "parameters": parameters,
            "trained_parameters": trained,
            "predictions": predicted,
        }

    def _start(self, arm: Arm) -> Arm:
        """Few-labels needs the mean vector: the plain arm reads that alone, and the others beside their span heads."""
        if not self.plan.recipe.starts_head:
            return arm
        variant = Variant(head_type=MEAN_HEAD) if arm.plain else replace(arm.variant, use_mean=True)
        return replace(arm, plain=False, variant=variant)

    def run_rules(self, arm: Arm, without_list: dict[str, Any]) -> dict[str, Any]:
        """The same for an arm of rules, from the run of the model that has no list."""
        task, held_out, rows = self.data.kind, self.data.validation, self.data.train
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

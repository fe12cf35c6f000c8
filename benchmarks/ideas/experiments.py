"""What is run: data, encoder, arms and recipe."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lasa_hf.data import LabelledData, load_data
from lasa_hf.workflows import compare
from lasa_hf.workflows.variants import Variant

from ..reproduction.experiments import METRICS, MINILM, RESULTS
from .candidates import Candidate

TASKS = ("cola", "rte", "mrpc", "stsb")
CONTROL = "-unsegmented"
IDEAS = ("token-path", "open-windows", "aligned", "aligned-directly", "span-dropout", "normalised", "mean")


def _with_control(name: str, *ideas: str) -> list[Candidate]:
    return [
        Candidate(name, MINILM, ideas=ideas),
        Candidate(name + CONTROL, MINILM, variant=Variant(segmenter="none"), ideas=ideas),
    ]


@dataclass(frozen=True)
class Study:
    name: str
    tasks: tuple[str, ...]
    arms: list[Any]
    recipe: dict[str, Any]

    def folder(self, task: str) -> Path:
        return RESULTS / "ideas" / f"{self.name}-{task}"

    def data(self, task: str) -> LabelledData:
        """A quarter of the training split is held out, so that no idea is chosen on a validation set."""
        return load_data(Path(os.environ["LASA_DATA_DIR"], "glue", task), label="label", validation_share=0.25)

    def run(self, task: str) -> None:
        recipe = {"batch_size": 32, "max_length": 128, "seeds": 3} | self.recipe
        compare(self.data(task), MINILM, self.folder(task), arms=self.arms, metric=METRICS.get(task), **recipe)


_SCREENED = [
    "plain",
    *_with_control("paper"),
    *(arm for idea in IDEAS for arm in _with_control(idea, idea)),
    *_with_control("combined", "aligned-directly", "token-path", "normalised", "mean"),
    Candidate("content-phrases", MINILM, ideas=("content-phrases",)),
]
_FINE_TUNED = ["plain", {"name": "paper", "head_type": "cnn-cnn"}]
_FROZEN = {"freeze_encoder": True, "num_train_epochs": 2, "learning_rate": 1e-3}
_FINE_TUNING = {"num_train_epochs": 3, "learning_rate": 1e-4}
STUDIES = {
    study.name: study
    for study in (
        Study("frozen", ("cola", "mrpc", "stsb"), _SCREENED, _FROZEN),
        Study("fine-tuned", TASKS, _FINE_TUNED, _FINE_TUNING),
    )
}

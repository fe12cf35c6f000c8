"""What is run: data, encoder, arms and recipe."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lasa_hf.core.configuration_lasa import PAPER_HEAD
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
        Candidate(name, MINILM, variant=Variant(head_type=PAPER_HEAD), ideas=ideas),
        Candidate(name + CONTROL, MINILM, variant=Variant(segmenter="none", head_type=PAPER_HEAD), ideas=ideas),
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
        arms = [arm for arm in self.arms if task != "cola" or arm != _PAPER]  # On one text, it is `cnn-aligned`.
        compare(self.data(task), MINILM, self.folder(task), arms=arms, metric=METRICS.get(task), **recipe)


_SCREENED = [
    "plain",
    *_with_control("paper"),
    *(arm for idea in IDEAS for arm in _with_control(idea, idea)),
    *_with_control("combined", "aligned-directly", "token-path", "normalised", "mean"),
    _with_control("content-phrases", "content-phrases")[0],  # Without segmentation it is the paper's head.
]
_PAPER = {"name": "paper", "head_type": PAPER_HEAD}
_FINE_TUNED = [
    "plain",
    _PAPER,
    {"name": "cnn-aligned"},
    {"name": "cnn-aligned" + CONTROL, "head_type": "cnn-aligned", "segmenter": "none"},
]
_FROZEN = {"freeze_encoder": True, "num_train_epochs": 2, "learning_rate": 1e-3}
_FINE_TUNING = {"num_train_epochs": 3, "learning_rate": 1e-4}
STUDIES = {
    study.name: study
    for study in (
        Study("frozen", ("cola", "mrpc", "stsb"), _SCREENED, _FROZEN),
        Study("fine-tuned", TASKS, _FINE_TUNED, _FINE_TUNING),
    )
}

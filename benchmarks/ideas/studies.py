"""What is run: data, encoder, arms and recipe."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from lasa_hf.core.files_lasa import write_atomically
from lasa_hf.data import LabelledData, load_data
from lasa_hf.training.arguments import _bf16_is_fast
from lasa_hf.training.variants import Variant
from lasa_hf.workflows import compare

from ..reproduction.experiments import BERT, FINE_TUNING, MINILM, RESULTS, metric_of, saved_report
from .candidates import Candidate
from .encoders import WithLora, WithoutDropout

TASKS = ("cola", "rte", "mrpc", "stsb")
PLAIN, PAPER, ALIGNED = "plain", "paper", "cnn-aligned"
# Ends the name of an arm's control.
UNSEGMENTED = "-unsegmented"
STEADY = "-no-dropout"
SHOTS = {f"shots-{shots}": shots for shots in (16, 64)}


@dataclass(frozen=True)
class Study:
    """It holds out a quarter of each training split, so that nothing is chosen on a validation set."""

    name: str
    tasks: tuple[str, ...]
    arms: list[Any]
    recipe: dict[str, Any]
    model: str = MINILM

    def folder(self, task: str) -> Path:
        return RESULTS / "ideas" / f"{self.name}-{task}"

    def data(self, task: str) -> LabelledData:
        return load_data(_source(task), label="label", validation_share=0.25)

    def run(self, task: str) -> None:
        # On single texts, the aligned head is the paper's head.
        arms = [arm for arm in self.arms if task != "cola" or arm != _PAPER_ARM]
        recipe: dict[str, Any] = FINE_TUNING | self.recipe
        compare(self.data(task), self.model, self.folder(task), arms=arms, metric=metric_of(task), **recipe)

    def report(self, task: str) -> dict[str, Any] | None:
        return saved_report(self.folder(task))


class Measurement(Study):
    """Nothing is chosen by it, so it scores on the validation sets."""

    def data(self, task: str) -> LabelledData:
        return load_data(_source(task), label="label")


class Confirmation(Measurement):
    """It takes the plain runs that the reproduction has made, if they have the precision that its own will have."""

    def run(self, task: str) -> None:
        made, own = RESULTS / f"bert-{task}" / "runs", self.folder(task) / "runs"
        bf16 = _bf16_is_fast(on_cpu=not torch.cuda.is_available())
        plain = [
            file for file in made.glob(f"{PLAIN}.seed-*") if json.loads(file.read_bytes())["recipe"]["bf16"] == bf16
        ]
        for file in [*made.glob("recipe.json"), *plain]:
            if not (own / file.name).exists():
                own.mkdir(parents=True, exist_ok=True)
                write_atomically(own / file.name, file.read_bytes())
        super().run(task)


def _source(task: str) -> Path:
    return Path(os.environ["LASA_DATA_DIR"], "glue", task)


def _with_control(name: str, *ideas: str) -> list[Candidate]:
    return [
        Candidate(name + ending, MINILM, variant=Variant(segmenter), ideas=ideas)
        for ending, segmenter in (("", None), (UNSEGMENTED, "none"))
    ]


_IDEAS = ("token-path", "open-windows", "aligned", "aligned-directly", "span-dropout", "normalised", "mean")
_SCREENED = [
    PLAIN,
    *_with_control(PAPER),
    *(arm for idea in _IDEAS for arm in _with_control(idea, idea)),
    *_with_control("combined", "aligned-directly", "token-path", "normalised", "mean"),
    _with_control("content-phrases", "content-phrases")[0],  # Without segmentation it is the paper's head.
]
_PAPER_ARM = {"name": PAPER, "head_type": "cnn-cnn"}
_ALIGNED_ARMS = [ALIGNED, {"name": ALIGNED + UNSEGMENTED, "head_type": ALIGNED, "segmenter": "none"}]
# Each names its precision, so that runs from different CPUs can be compared.
_BRIEF = {"num_train_epochs": 2, "learning_rate": 1e-3, "bf16": False}
_FULL = {"learning_rate": 1e-4, "bf16": False}
_FEW_SHOT = _FULL | {"max_steps": 200, "batch_size": 16, "seeds": 10}
_FEW_SHOT_ARMS = [PLAIN, _PAPER_ARM, _PAPER_ARM | {"name": PAPER + UNSEGMENTED, "segmenter": "none"}]
_LORA_ARMS = [
    WithLora(PLAIN, MINILM, plain=True),
    WithLora(PAPER, MINILM),
    WithLora(PAPER + UNSEGMENTED, MINILM, variant=Variant("none")),
]
_DROPOUT_ARMS = [
    PLAIN,
    ALIGNED,
    WithoutDropout(PLAIN + STEADY, MINILM, plain=True),
    WithoutDropout(ALIGNED + STEADY, MINILM, variant=Variant(head_type=ALIGNED)),
]

STUDIES = {
    study.name: study
    for study in (
        Study("frozen", ("cola", "mrpc", "stsb"), _SCREENED, {"freeze_encoder": True, **_BRIEF}),
        Study("fine-tuned", TASKS, [PLAIN, _PAPER_ARM, *_ALIGNED_ARMS], _FULL),
        Study("dropout", ("stsb",), _DROPOUT_ARMS, _FULL | {"num_train_epochs": 1}),
        Study("lora", ("cola",), _LORA_ARMS, _BRIEF | {"bf16": True}),
        *(Measurement(name, ("sst2",), _FEW_SHOT_ARMS, _FEW_SHOT | {"shots": shots}) for name, shots in SHOTS.items()),
        Confirmation("bert", TASKS, [PLAIN, *_ALIGNED_ARMS], {}, BERT),
    )
}

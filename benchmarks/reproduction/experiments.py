"""What is run: data, encoder, arms and recipe."""

import os
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import datasets

from lasa_hf.data import LabelledData, load_data
from lasa_hf.workflows import compare

from .authors_release import AuthorsReleaseArm
from .summaries import load_summary, save_summary, summarise
from .widened_products import WidenedProducts

RUNS = Path(__file__).parents[2] / "outputs" / "reproduction"
FP32, BF16, EMULATED_BF16 = "fp32", "bf16", "emulated-bf16"
BERT, MINILM = "google-bert/bert-base-uncased", "sentence-transformers/all-MiniLM-L6-v2"
PAPER_ENCODERS = (
    BERT,
    "google-bert/bert-large-uncased-whole-word-masking",
    "SpanBERT/spanbert-base-cased",
    "FacebookAI/roberta-large",
)
GLUE = ("cola", "sst2", "mnli", "qnli", "rte", "mrpc", "qqp", "stsb")
SUBSETS = ("mnli", "qnli", "qqp", "snli")
SEGMENTATIONS = ("no-segmentation", "random", "nltk")
HEADS = ("cnn-max", "attention-max", "attention-attention", "no-first-token")
# The default dictionary, which the arm "lasa" has, completes them.
SIZES = {f"size-{size}": size for size in (0, 20_000, 100_000)}
FROZEN_EXPERIMENTS = ("frozen-cola", "frozen-mrpc")

_METRICS = {"cola": "matthews", "mrpc": "f1", "stsb": "pearson", "conll2003": "entity_f1"}
# Each has its repository and revision. CoNLL's main branch is a loading script, which `datasets` does not run.
_OUTSIDE_GLUE = {"snli": ("stanfordnlp/snli", "main"), "conll2003": ("eriktks/conll2003", "refs/convert/parquet")}
_FINE_TUNING = {"num_train_epochs": 3, "learning_rate": 2e-5, "batch_size": 32, "max_length": 128, "seeds": 3}
_FROZEN = _FINE_TUNING | {"freeze_encoder": True, "learning_rate": 5e-4, "seeds": 5}


@dataclass(frozen=True)
class Experiment:
    group: str
    task: str
    model: str
    recipe: dict[str, Any]
    arms: list[Any] = field(default_factory=lambda: ["plain", "lasa"])

    @property
    def name(self) -> str:
        encoder = f"-{self.model.partition('/')[2]}" if self.group == "paper" else ""
        return f"{self.group}-{self.task}{encoder}"

    def data(self) -> LabelledData:
        options: dict[str, Any] = {"label": "ner_tags" if self.task == "conll2003" else "label"}
        if self.task == "mnli":
            options["validation"] = "validation_matched"
        if self.group != "paper":
            folder = Path(os.environ["LASA_DATA_DIR"], "glue" if self.task in GLUE else "", self.task)
            return load_data(folder, **options)
        if self.task in GLUE:
            return load_data("nyu-mll/glue", config=self.task, **options)
        repository, revision = _OUTSIDE_GLUE[self.task]
        return load_data(datasets.load_dataset(repository, revision=revision), **options)

    def run(self, seeds: int | None = None, precision: str | None = None) -> str:
        """Make the missing runs, save their summary and return the verdict. The hardware picks a missing precision."""
        recipe: dict[str, Any] = self.recipe | {"seeds": seeds or self.recipe["seeds"]}
        if precision:
            recipe["bf16"] = precision != FP32
        recipe["recipe"] = "standard"
        metric = _METRICS.get(self.task, "accuracy")
        with WidenedProducts() if precision == EMULATED_BF16 else nullcontext():
            report = compare(self.data(), self.model, RUNS / self.name, arms=self.arms, metric=metric, **recipe)
        save_summary(self.name, summarise(report))
        return report["verdict"]

    def summary(self) -> dict[str, Any] | None:
        return load_summary(self.name)


def _experiments() -> list[Experiment]:
    # LaSA comes first there, so that each variant is compared with it.
    variants: list[Any] = ["lasa", "plain", *SEGMENTATIONS, *HEADS]
    variants += ({"name": name, "dictionary_size": size} for name, size in SIZES.items())
    one_epoch = _FINE_TUNING | {"num_train_epochs": 1, "learning_rate": 1e-4}
    authors_release = AuthorsReleaseArm(BERT, name="authors-release")
    return [
        *(Experiment("frozen", task, BERT, _FROZEN, variants) for task in ("cola", "mrpc")),
        Experiment("bert", "cola", BERT, _FINE_TUNING, ["plain", "lasa", authors_release]),
        *(Experiment("bert", task, BERT, _FINE_TUNING) for task in ("rte", "mrpc", "stsb")),
        *(Experiment("minilm", task, MINILM, one_epoch) for task in ("sst2", "mnli", "qnli", "qqp")),
        # LaSA leads here. The third arm tells whether the spans or the larger head do that.
        Experiment("minilm", "snli", MINILM, one_epoch, ["plain", "lasa", "no-segmentation"]),
        Experiment("minilm", "conll2003", MINILM, one_epoch | {"num_train_epochs": 3}),
        *(
            Experiment("paper", task, model, _FINE_TUNING, _paper_arms(task, model))
            for model in PAPER_ENCODERS
            for task in (*GLUE, *_OUTSIDE_GLUE)
        ),
    ]


def _paper_arms(task: str, model: str) -> list[str]:
    """The paper varies the segmentation on GLUE and the head on SNLI, both with BERT-base."""
    variants = SEGMENTATIONS if task in GLUE else HEADS if task == "snli" else ()
    return ["plain", "lasa", *(variants if model == BERT else ())]


EXPERIMENTS = {experiment.name: experiment for experiment in _experiments()}

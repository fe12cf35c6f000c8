"""A trained model as the teacher of a smaller encoder, which keeps its term list and takes labelled rows too."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import PreTrainedModel

from ..common.messages import listed, listed_quoted, logger
from ..common.progress import progress_bar
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.examples import describe_columns
from ..data.joining import join_examples
from ..data.loading import LabelledData
from ..data.options import ReadOptions
from ..data.parts import Part, open_parts, several
from ..data.rows import Example, make_rows
from ..data.sources import Data
from ..data.table import cell_text
from ..predict.backends.torch import TorchBackend
from ..predict.loading import load_config
from ..tasks import Task
from ..train.options import Options
from ..train.plan import Plan
from ..train.planning import plan_training
from ..train.recipes.few_labels.recipe import FewLabelsRecipe
from ..train.start import Start
from .model import find_entities

_LEAST_EPOCHS, _LEAST_SEEN_ROWS = 2, 6000


class _AsTheTeacher(FewLabelsRecipe):
    def finish(self, model: PreTrainedModel) -> None:
        """The teacher's scores have allowed for rare labels already."""


def sort_texts(
    task: Task, data: Data, split: str | None, reading: ReadOptions
) -> tuple[str, list[Example], list[str]]:
    """The data's name, its labelled rows, and its other texts."""
    parts = [
        part if _has_labels(part) else replace(part, label=())
        for part in open_parts(several(data), reading, task, split)
    ]
    for part in parts:
        logger.info(f"Read {describe_columns(part.table, part.texts, part.label)}")
    name = listed([Path(part.table.name).name for part in parts])
    rows = join_examples(parts, task)[1] if any(part.label for part in parts) else []
    if unknown := sorted(task.count(row["label"] for row in rows).keys() - task.numbers.keys()):
        raise LaSAError(f"{name} has labels that the teacher lacks: {listed_quoted(unknown)}.")
    labelled = {"", *(row["text"].strip() for row in rows)}
    return name, rows, [text for part in parts for _, (text,) in part.all_rows() if text not in labelled]


def _has_labels(part: Part) -> bool:
    """A file with nothing but empty lists is waiting for its labels."""
    return any(cell_text(row.cells[name]) not in ("", "[]") for row in part.rows for name in part.label)


def marked(teacher: TorchBackend, texts: list[tuple[str, int]], show_progress: bool) -> Dataset:
    """As `soft_labelled`, for entities."""
    rows = []
    with progress_bar("Labelling", "text", show_progress, len(texts)) as bar:
        for (text, origin), entities in zip(texts, find_entities(teacher, [text for text, _ in texts]), strict=True):
            rows.append({"text": text, "label": entities, "group": str(origin)})
            bar.update()
    return make_rows(rows, "model")


def plan_student(teacher: TorchBackend, data: LabelledData, encoder: StrPath, options: Options) -> Plan:
    epochs = max(_LEAST_EPOCHS, math.ceil(_LEAST_SEEN_ROWS / len(data.train)))
    arguments: dict[str, Any] = {"num_train_epochs": epochs, "save_strategy": "no", **options.arguments}
    options = replace(
        options, arguments=arguments, recipe="auto" if data.kind.has_offsets else "few-labels", keep_labels=False
    )
    start = Start(encoder, terms=getattr(teacher.tokenizer, "terms", None))
    plan = plan_training(data, start, options, load_config(encoder))
    return replace(plan, recipe=_AsTheTeacher if plan.recipe is FewLabelsRecipe else plan.recipe, calibrates=True)

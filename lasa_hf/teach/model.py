"""A first model as the teacher: it learns from the labelled rows, and labels raw text."""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, Literal

from datasets import Dataset

from ..common.messages import counted, logger, warn
from ..core.errors_lasa import LaSAError
from ..data.copies import plain
from ..data.examples import read_examples
from ..data.labels.offsets import CHARACTERS
from ..data.options import ReadOptions
from ..data.rows import answers_of, column, make_rows
from ..data.sources import Data, Source
from ..predict.backends.base import Backend, for_each
from ..tasks.labelling import LabellingTask
from ..train.fit import fit
from ..train.plan import MOST_POOL_ROWS, MOST_TAUGHT_ROWS, Plan
from ..train.recipes.few_labels.recipe import FewLabelsRecipe, FromDescriptions
from .pool import labelled_by_neighbours
from .raw_text import RawText

Unlabelled = Data | Literal[False] | None

# A classifier's pool is sampled beyond these.
POOL_TEXTS, POOL_TEXTS_A_LABEL, MOST_POOL_TEXTS, MOST_POOL_CHARACTERS = 3000, 200, 15_000, 1_000_000
# Fewer texts have too few neighbours to tell anything.
LEAST_POOL_TEXTS = 200


def with_unlabelled(plan: Plan, unlabelled: Unlabelled) -> Plan:
    """The plan with the texts that a first model is to label. Unasked, a classifier takes the data's own."""
    data, task, options = plan.data, plan.data.kind, plan.options
    if unlabelled is None or unlabelled is False:
        suits = unlabelled is None and issubclass(plan.recipe, FewLabelsRecipe) and options.shots is None
        texts = _pool(plan, []) if suits else ()
        return _with_texts(plan, texts) if len(texts) >= max(LEAST_POOL_TEXTS, len(data.train)) else plan
    if not (task.marks_entities or (isinstance(task, LabellingTask) and len(task.texts) == 1)):
        kind = "on pairs" if len(task.texts) == 2 else data.task
        raise LaSAError(f"`unlabelled` is for labels of single texts and for entities, and this task is {kind}.")
    if options.shots is not None:
        raise LaSAError("`shots` would sample the unlabelled rows too, so it does not go with `unlabelled`.")
    if plan.taught_rows:
        raise LaSAError(f"`unlabelled` adds to labelled rows, and {data.name} has none. Give all texts as the data.")
    if not plan.recipe.takes_steps and plan.recipe is not FromDescriptions:
        raise LaSAError(f"`unlabelled` cannot help a model that is not fine-tuned. The recipe is {plan.reason}.")
    raw = RawText(unlabelled, ReadOptions(), options.seed, task.texts, whole=not task.marks_entities)
    texts = (
        tuple(_new_texts(plan, raw.sentences)[:MOST_TAUGHT_ROWS])
        if task.marks_entities
        else _pool(plan, raw.sentences)
    )
    if not texts:
        raise LaSAError(f"All the texts of {raw.name} are among the labelled rows, so `unlabelled` adds nothing.")
    if not task.marks_entities and len(texts) < LEAST_POOL_TEXTS:
        raise LaSAError(
            f"{raw.name} gives only {counted(len(texts), 'new text')}, too few to learn from without labels. "
            f"`unlabelled` takes {LEAST_POOL_TEXTS} or more."
        )
    if task.marks_entities:
        warn(
            "An entity model gains little from its own labels for `unlabelled` text. A small encoder does gain from "
            "those of a large one: train that, and pass it with the text to `lasa distill --student ENCODER`."
        )
    return _with_texts(plan, texts)


def _with_texts(plan: Plan, texts: tuple[str, ...]) -> Plan:
    if plan.recipe is FromDescriptions:
        reason = "few-labels, from the descriptions and the unlabelled texts"
        plan = replace(plan, recipe=FewLabelsRecipe, first_recipe=FromDescriptions, reason=reason)
    return replace(plan, unlabelled=texts)


def _new_texts(plan: Plan, texts: list[str]) -> list[str]:
    """Those that no labelled or held-out row has."""
    taken = {plain(text) for split in (plan.data.train, plan.data.validation) for text in column(split, "text")}
    return [text for text in dict.fromkeys(texts) if plain(text) not in taken]


def _pool(plan: Plan, more: list[str]) -> tuple[str, ...]:
    texts = _new_texts(plan, [*plan.data.unlabelled, *more])
    most = min(max(POOL_TEXTS, POOL_TEXTS_A_LABEL * len(plan.data.labels)), MOST_POOL_TEXTS)
    texts = random.Random(plan.options.seed).sample(texts, min(most, len(texts)))
    fitting = sum(length <= MOST_POOL_CHARACTERS for length in accumulate(map(len, texts)))
    return tuple(texts[: max(fitting, LEAST_POOL_TEXTS)])


def taught_by_model(plan: Plan) -> Plan:
    """The plan with its `unlabelled` texts as more rows."""
    first, texts, task = plan.first(), list(plan.unlabelled), plan.data.kind
    logger.info(f"Training a first model on the labelled rows, to label {counted(len(texts), 'text')}.")
    if task.marks_entities:
        with fit(first).predicting() as reader:
            taught = _marked_rows(reader, texts)
    else:
        familiar = labelled_by_neighbours(fit(first), texts)
        taught = make_rows(familiar[:MOST_POOL_ROWS], "model")
        if unfamiliar := len(texts) - len(familiar):
            logger.info(f"Leaving out {counted(unfamiliar, 'text')} unlike the labelled rows.")
    if not any(map(task.classes_in, answers_of(taught))):
        warn("The first model finds no label that fits the `unlabelled` texts, so they are left out.")
        return first
    return plan.with_rows(make_rows([*plan.data.train, *taught]))


def find_entities(teacher: Backend, texts: list[str]) -> Iterator[list[dict[str, Any]]]:
    for row in for_each(partial(teacher.task.results, teacher), zip(texts)):
        yield [{key: each[key] for key in ("start", "end", "label")} for each in row["entities"]]


def _marked_rows(teacher: Backend, texts: list[str]) -> Dataset:
    rows = [
        {"text": text, "entities": found} for text, found in zip(texts, find_entities(teacher, texts), strict=True)
    ]
    if not any(row["entities"] for row in rows):
        return make_rows([])
    # Reading turns them into tags, if the task has those.
    table = Source(rows, ReadOptions()).open("", None, needs_labels=True)
    taught = read_examples(table, ReadOptions(task=teacher.task.name, offsets=CHARACTERS))[1].select_columns(
        ["text", "label"]
    )
    return make_rows(taught, "model")

"""A first model as the teacher: it learns from the labelled rows, and labels raw text."""

from dataclasses import replace
from itertools import islice

from ..common.messages import counted, logger, warn
from ..core.errors_lasa import LaSAError
from ..data.examples import read_examples
from ..data.labels.offsets import CHARACTERS
from ..data.options import ReadOptions
from ..data.rows import column, make_rows
from ..data.sources import Data, Source
from ..tasks.encoding import joined
from ..train.fit import fit
from ..train.plan import MOST_TAUGHT_ROWS, Plan
from .raw_text import RawText


def with_unlabelled(plan: Plan, unlabelled: Data) -> Plan:
    """The plan with the sentences that a first model is to label."""
    data = plan.data
    if not data.kind.marks_entities:
        raise LaSAError(f"`unlabelled` is for learning entities, and this task is {data.task}.")
    if plan.options.shots is not None:
        raise LaSAError("`shots` would sample the unlabelled rows too, so it does not go with `unlabelled`.")
    if plan.taught_rows:
        raise LaSAError(f"`unlabelled` adds to labelled rows, and {data.name} has none. Give all texts as the data.")
    raw = RawText(unlabelled, ReadOptions(), plan.options.seed, data.kind.texts)
    taken = {joined(text) for split in (data.train, data.validation) for text in column(split, "text")}
    if not (texts := tuple(islice((text for text in raw.sentences if text not in taken), MOST_TAUGHT_ROWS))):
        raise LaSAError(f"All the texts of {raw.name} are among the labelled rows, so `unlabelled` adds nothing.")
    return replace(plan, unlabelled=texts)


def taught_by_model(plan: Plan) -> Plan:
    """The plan with its `unlabelled` texts as more rows."""
    first, texts, task = plan.with_rows(plan.data.train), list(plan.unlabelled), plan.data.kind
    logger.info(f"Training a first model on the labelled rows, to label {counted(len(texts), 'sentence')}.")
    with fit(first).predicting() as reader:
        results = task.results(reader, [texts])
    if not any(result["entities"] for result in results):
        warn("The first model finds no entity in the `unlabelled` texts, so they are left out.")
        return first
    found = ([{key: each[key] for key in ("start", "end", "label")} for each in row["entities"]] for row in results)
    plain = [{"text": text, "entities": entities} for text, entities in zip(texts, found, strict=True)]
    # Reading turns them into tags, if the task has those.
    table = Source(plain, ReadOptions()).open("", None, needs_labels=True)
    taught = read_examples(table, ReadOptions(task=task.name, offsets=CHARACTERS))[1].select_columns(["text", "label"])
    return plan.with_rows(make_rows([*plan.data.train, *make_rows(taught, "model")]))

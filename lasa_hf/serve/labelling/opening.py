"""Making a project or opening it again, and adding texts, labels and terms to it."""

import secrets
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ...common.messages import counted, logger
from ...common.new_folder import check_new_folder
from ...common.output import check_apart
from ...core.errors_lasa import LaSAError
from ...core.term_list_lasa import TermList
from ...core.windows_lasa import passages
from ...data.columns import find_texts
from ...data.dialects.reviews import text_id
from ...data.examples import describe_columns
from ...data.joining import read_labelled
from ...data.labels.cells import loose_name
from ...data.labels.reading import read_text
from ...data.options import ReadOptions
from ...data.parts import open_parts
from ...data.project import NONE, NONE_NAME, Project, is_project
from ...data.raw_or_labelled import Labelling, labelling_of
from ...data.rows import GIVEN, REVIEWED, SCORED, Example
from ...data.sources import Data, Source
from ...predict.loading import load_config
from ...tasks import Classes, Entities, MultiLabel, Tagging
from ...tasks.encoding import joined
from ...teach.term_list import readable_again
from ...train.default_encoder import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, other_language

MOST_TEXTS = 500_000
_PASSAGE_CHARACTERS = 600


def open_project(
    folder: Path,
    data: Sequence[Data],
    options: ReadOptions,
    labels: Sequence[str] = (),
    terms: TermList | None = None,
    model: str | None = None,
) -> Project:
    """A text or an answer that the project has already stays as it is."""
    settings = Project(folder).settings if is_project(folder) else {}
    if not settings:
        if not data:
            raise LaSAError(f"{folder} is no project yet. Name the texts to start one with.")
        check_new_folder(folder)
    check_apart(folder, data)
    task = options.task or settings.get("task")
    texts, examples = [], []
    for item in (readable_again(each, options) for each in data):
        task, labelled = _read_answers(item, options, task)
        examples += labelled
        texts += _read_texts(item, options, task, labelled)
    task = task or Classes.name
    if task != settings.get("task", task) and (settings["task"], task) != (Classes.name, MultiLabel.name):
        raise LaSAError(f"{folder} is a project for {settings['task']}. For {task}, name another `project`.")
    if terms is not None and task != Entities.name:
        raise LaSAError("`terms` marks entities, so it goes with `entities`.")
    if model:
        load_config(model)  # A mistyped name must not stay in the project.
        model = str(Path(model).resolve()) if Path(model).exists() else model
    if not settings:
        sample = [text[:500] for text in texts[:: len(texts) // 500 + 1]]
        encoder = model or (MULTILINGUAL_ENCODER if other_language(sample) else DEFAULT_ENCODER)
        folder.mkdir(parents=True, exist_ok=True)
        Project(folder, task=task, encoder=encoder)
    project = Project(folder)
    project.set(task=task, **({"model": model} if model else {}))
    project.write("INSERT OR IGNORE INTO texts (key, text) VALUES (?, ?)", [(text_id([t]), t) for t in texts])
    _add_labelled(project, labels, examples, terms or TermList())
    return project


def _read_answers(data: Data, options: ReadOptions, task: str | None) -> tuple[str | None, list[Example]]:
    """The task, if anything settles it, and the rows that have labels."""
    if not (options.label or _has_labels(data, replace(options, task=task if task == Entities.name else None))):
        return task, []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*: set aside [\d,]+ rows? without a label")
        read = read_labelled(data, replace(options, task=task), None)
    if isinstance(read.task, Tagging) and read.task.marks_entities:
        return _read_answers(data, options, Entities.name)
    if not isinstance(read.task, Classes | MultiLabel | Entities):
        raise LaSAError(f"{read.name} is for {read.task.name}. The page is for classes, multi-label and entities.")
    # In a half-labelled sheet, an empty cell is a row to do.
    rows = [row for row in read.examples if row["label"] or read.task.has_offsets or row["source"] != GIVEN]
    logger.info(f"Read {counted(len(rows), 'labelled row')} of {read.name}.")
    if read.task.has_one_class:
        rows = [row | {"label": [row["label"]]} for row in rows]
    return read.task.name, rows


def _has_labels(data: Data, options: ReadOptions) -> bool:
    """`train` has to take some column for labels. Here, one such as the channel would leave no text to label."""
    if (found := labelling_of(data, options)) != {Labelling.DOUBTFUL}:
        return found == {Labelling.PRESENT}
    with suppress(LaSAError):
        (part,) = open_parts([data], options, None)
        if part.table.annotations or len(part.label) > 1:
            return True
    logger.info("No column is taken for labels. If one has them, name it with `label`.")
    return False


def _read_texts(data: Data, options: ReadOptions, task: str | None, labelled: list[Example]) -> list[str]:
    """For entities, a long text without labels is cut between sentences."""
    source = Source(data, options)
    table = source.open(source.choose(None, "train", "Name the file to read."), None, False, quiet=bool(labelled))
    columns = find_texts(table, options, None)
    if len(columns) > 1:
        raise LaSAError(f"{table.name} has two texts to a row, and the page labels one. Name it with `text`.")
    logger.info(f"Read {describe_columns(table, columns)}")
    texts = [joined(read_text(Tagging, table, row, columns[0])) for row in islice(table.rows(), MOST_TEXTS + 1)]
    if len(texts) > MOST_TEXTS:
        raise LaSAError(f"{table.name} has over {MOST_TEXTS:,} texts. Label a sample, and predict the others.")
    own = [row["text"] for row in labelled]
    if labelled and len(labelled) == len(texts):
        return own
    if task == Entities.name:
        taken = {text_id([text]) for text in own}
        whole = (text for text in texts if text_id([text]) not in taken)
        texts = [text[part.start : part.stop] for text in whole for part in passages(text, _PASSAGE_CHARACTERS)]
    if not (texts := own + [text.strip() for text in texts if text.strip()]):
        raise LaSAError(f"{table.name} holds no text.")
    return texts


def _add_labelled(project: Project, labels: Iterable[str], examples: list[Example], terms: TermList) -> None:
    """What the project has had before is left out, so that repeating a command brings back nothing deleted."""
    has_offsets = project.work().task.has_offsets
    texts = {key: (number, text) for number, key, text in project.read("SELECT id, key, text FROM texts")}
    answered = {text for (text,) in project.read("SELECT text FROM answers")}
    found = ((texts[text_id([row["text"]])], row) for row in examples)
    new = {at: row for (at, text), row in found if at not in answered and (text == row["text"] or not has_offsets)}

    def ids() -> dict[str, int]:
        """By former names too."""
        rows = [*project.read("SELECT id, name FROM labels"), *project.work().labels.items(), (NONE, NONE_NAME)]
        return {loose_name(name): label for label, name in rows}

    used = (each["label"] if has_offsets else each for row in new.values() for each in row["label"])
    names = {loose_name(name): name for name in (*labels, *terms.types, *used)}
    known = ids()
    project.change(secrets.token_hex(8), [{"name": name} for key, name in names.items() if key not in known])
    known, fates, answers = ids(), project.fates(), []
    for text, row in new.items():
        numbers = [known[loose_name(each["label"] if has_offsets else each)] for each in row["label"]]
        if all(number == NONE or fates.get(number) is not None for number in numbers):
            pairs = zip(row["label"], numbers, strict=True)
            value = [each | {"label": number} if has_offsets else number for each, number in pairs if number]
            answers.append((text, value, row["source"] if row["source"] in SCORED else REVIEWED))
    rows = [(*each, "", "match") for each in terms.items()] + [(*each, "link") for each in terms.links()]
    listed = [(term, known[loose_name(kind)], identifier, use) for term, kind, identifier, use in rows]
    had = set(project.read("SELECT term, label, id, use FROM terms"))
    project.change(
        secrets.token_hex(8), answers=answers, terms=[row for row in listed if fates.get(row[1]) and row not in had]
    )

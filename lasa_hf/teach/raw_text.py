"""Learning entities from text without labels: as a term list labels it, or as a model that has some labels does."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..common.input_file import STANDARD_INPUT, InputFile
from ..common.messages import counted, listed, listed_quoted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.term_list_lasa import TermList
from ..core.windows_lasa import passages
from ..data.columns import find_texts
from ..data.examples import describe_columns, read_examples
from ..data.folders import Files
from ..data.labels.reading import read_text
from ..data.loading import LabelledData, load_data
from ..data.options import ReadOptions
from ..data.parts import several
from ..data.raw_or_labelled import Labelling, labelling_of
from ..data.rows import make_rows
from ..data.sources import Data, Origin, Source
from ..data.table import NoLabelsError
from ..predict.backends.torch import TorchBackend
from ..tasks import Entities, Tagging
from ..tasks.encoding import joined
from ..train.fit import fit
from ..train.options import Options
from ..train.recipes import choose_recipes
from ..train.recipes.entities import LEAST_EPOCHS
from ..train.start import Start

# A model that sees more of such rows, or sees them again, learns their gaps by heart and stops finding what they lack.
MOST_SENTENCES = 1600

_SENTENCE_CHARACTERS = 200
_MOST_READ_SENTENCES = 200_000
# Up to this length, a term in capitals is an acronym, and the same letters in lower case are another word.
_ACRONYM_LETTERS = 4
_FROM_THE_LIST = "If the texts have no labels, and the list's entities are to be learned, pass `task='entities'`."

PlainRow = dict[str, Any]


class RawText:
    """The distinct sentences of some data, shuffled. `columns` are where the labelled rows have their text."""

    def __init__(self, data: Data, options: ReadOptions, seed: int, columns: tuple[str, ...] = ()):
        self._known = Entities(columns)
        self.readings: list[str] = []
        self._names: list[str] = []
        self.sentences = list(dict.fromkeys(islice(self._read(data, options), _MOST_READ_SENTENCES)))
        self.name = listed(self._names)
        if not self.sentences:
            raise LaSAError(f"{self.name} holds no text.")
        random.Random(seed).shuffle(self.sentences)

    def _read(self, data: Data, options: ReadOptions) -> Iterator[str]:
        for item in several(data):
            source = Source(item, options)
            split = source.choose(None, "train", "Name the file to read.")
            table = source.open(split, None, needs_labels=False)
            (column,) = find_texts(table, options, self._known)
            self.readings.append(describe_columns(table, [column]))
            self._names.append(table.name if isinstance(item, Mapping) else source.origin(split).name)
            for text in (joined(read_text(Tagging, table, row, column)) for row in table.rows()):
                parts = (text[part.start : part.stop].strip() for part in passages(text, _SENTENCE_CHARACTERS))
                yield from filter(None, parts)


def load_for_terms(data: Data, terms: TermList | None, seed: int, **options: Any) -> LabelledData:
    """As `load_data`, but with a list, data without labels is labelled by that."""
    held_out = {name: options.pop(name, None) for name in ("validation", "validation_share", "group_by")}
    reading = ReadOptions(**options)
    if terms is None or reading.label or reading.task not in (None, Entities.name, Tagging.name):
        return load_data(data, seed=seed, **held_out, **options)
    data = _readable_again(data, reading)
    found = labelling_of(data, reading)
    if found == {Labelling.NONE}:
        return _load_raw(data, terms, reading, seed, held_out)
    is_doubtful = Labelling.DOUBTFUL in found and Labelling.PRESENT not in found
    try:
        loaded = load_data(data, seed=seed, **held_out, **options)
    except LaSAError as error:
        if is_doubtful:
            error.args = (f"{error} {_FROM_THE_LIST}",)
        elif Labelling.NONE in found and isinstance(error, NoLabelsError):
            error.args = (f"{error} To learn entities from its texts too, pass it as `unlabelled`.",)
        raise
    if is_doubtful and not loaded._task.marks_entities:
        warn(f"{loaded._name}: read {listed_quoted(loaded.labels, 3)} as the labels to learn. {_FROM_THE_LIST}")
    return loaded


def _readable_again(data: Any, options: ReadOptions) -> Data:
    """A pipe becomes a single split that holds its copy."""
    is_pipe = isinstance(data, str | Path) and (str(data) == STANDARD_INPUT or Path(data).is_fifo())
    return {"": Files([InputFile(data, options.encoding)])} if is_pipe else data


def _load_raw(data: Data, terms: TermList, options: ReadOptions, seed: int, held_out: dict[str, Any]) -> LabelledData:
    if held_out["group_by"]:
        raise LaSAError("Text without labels is cut into sentences, so `group_by` does not apply.")
    if held_out["validation"] is not None or held_out["validation_share"] in (None, "auto"):
        held_out = held_out | {"validation": _validation(several(data)[0], held_out["validation"], options)}
    is_sample = held_out["validation"] is None
    raw = RawText(data, replace(options, task=None), seed)
    rows = _labelled_by_list(raw, terms)
    warn(
        f"{raw.name} has no labels, so the model learns from the list's matches in {counted(len(rows), 'sentence')}."
        + (" Its scores are against those matches too. For true ones, label some rows." if is_sample else "")
    )
    if options.text and not options.text.isdigit():  # The held-out rows and `predict` look for this name.
        rows = [{options.text: row["text"], "entities": row["entities"]} for row in rows]
    loaded = load_data(rows, task=options.task or Entities.name, seed=seed, **held_out)
    origin = Origin(raw.name, None, None, None)
    return replace(
        loaded,
        _name=raw.name,
        _origins=(origin, origin if is_sample else loaded._origins[1]),
        _held_out="a sample that the term list labelled, and no person" if is_sample else loaded._held_out,
        _readings=(*raw.readings, *loaded._readings[1:]),
        _guessed_rows=len(loaded.train),
    )


def _validation(data: Data, validation: Data | None, options: ReadOptions) -> Any:
    """The split that `validation` names, or else the validation split if it has labels. Other data stays as it is."""
    source, advice = Source(data, options), "Name one with `validation`."
    source.choose(None, "train")  # Among documents, "dev notes.txt" is no split.
    if validation is not None and validation not in source:
        return validation
    split = source.find("validation", advice) if validation is None else source.choose(str(validation), None, advice)
    if split is None:
        return None
    part: Any = {split: source._splits[split]}
    return part if validation is not None or labelling_of(part, options) == {Labelling.PRESENT} else None


def _labelled_by_list(raw: RawText, terms: TermList) -> list[PlainRow]:
    """Sentences without a match are left out: they would teach that what is not listed is nothing."""
    matched = list(
        islice(((text, found) for text in raw.sentences if (found := terms.find(text))), 4 * MOST_SENTENCES)
    )
    cased = {
        text[match.start : match.end].casefold() for text, found in matched for match in found if match.cased_types
    }
    rows: list[PlainRow] = []
    ambiguous: list[PlainRow] = []
    for text, found in matched:
        entities, has_several = [], False
        for start, end, types, cased_types in found:
            written = text[start:end]
            # As "us" or "bill", where the list has "US" and "Bill".
            if cased_types or not (written.islower() and (len(written) <= _ACRONYM_LETTERS or written in cased)):
                label, *others = cased_types or types
                entities.append({"start": start, "end": end, "label": label})
                has_several |= bool(others)
        if entities:
            (ambiguous if has_several else rows).append({"text": text, "entities": entities})
    if not rows and not ambiguous:
        raise LaSAError(f"{raw.name} has no labels, and no term of the list occurs in it.")
    return _with_every_type(rows if len(rows) > len(ambiguous) else rows + ambiguous)


def _with_every_type(rows: Sequence[PlainRow]) -> list[PlainRow]:
    """Up to `MOST_SENTENCES` of them, first those that show a type which those before them lack."""
    firsts = {entity["label"]: number for number, row in reversed(list(enumerate(rows))) for entity in row["entities"]}
    return [rows[number] for number in list(dict.fromkeys([*firsts.values(), *range(len(rows))]))[:MOST_SENTENCES]]


def with_unlabelled(data: LabelledData, raw: RawText, start: Start, options: Options) -> LabelledData:
    """Add the raw sentences, as a model labels them that has learned from the labelled rows and uses the list."""
    task = data._task
    taken = {joined(text) for split in (data.train, data.validation) for text in split.to_dict()["text"]}
    texts = list(islice((text for text in raw.sentences if text not in taken), MOST_SENTENCES))
    if not texts:
        raise LaSAError(f"All the texts of {raw.name} are among the labelled rows, so `unlabelled` adds nothing.")
    logger.info(f"A first model learns from the labelled rows, to label {counted(len(texts), 'sentence')}.")
    quiet = {"save_strategy": "no", "eval_strategy": "no", "load_best_model_at_end": False, "report_to": "none"}
    first = replace(options, arguments={**options.arguments, **quiet})
    with TemporaryDirectory(prefix="lasa-") as scratch:
        run = fit(data, start, choose_recipes(task, first), first, Path(scratch), lambda run: None)
    model = run.trainer.accelerator.unwrap_model(run.model, keep_fp32_wrapper=False)
    results = task.results(TorchBackend(model, run.tokenizer, task), [texts])
    rows = [
        {
            "text": text,
            "entities": [{key: each[key] for key in ("start", "end", "label")} for each in result["entities"]],
        }
        for text, result in zip(texts, results, strict=True)
    ]
    if not any(row["entities"] for row in rows):
        warn(f"The first model finds no entity in {raw.name}, so that is left out.")
        return data
    table = Source(rows, ReadOptions()).open("", None, needs_labels=True)
    guessed = read_examples(table, ReadOptions(task=task.name))[1]
    train = make_rows([*data.train, *make_rows(guessed.select_columns(["text", "label"]), "model")])
    return replace(data, train=train, _guessed_rows=len(guessed))


def check_unlabelled(data: LabelledData, options: Options) -> None:
    if not data._task.marks_entities:
        raise LaSAError(f"`unlabelled` is for learning entities, and this task is {data.task}.")
    if data._guessed_rows:
        raise LaSAError(f"`unlabelled` adds to labelled rows, and {data._name} has none. Give all texts as the data.")
    if options.shots is not None:
        raise LaSAError("`shots` would sample the unlabelled rows too, so it does not go with `unlabelled`.")


def for_guessed_rows(options: Options, data: LabelledData) -> Options:
    """One pass over rows that no person labelled, or as many as few rows need, unless the user says otherwise."""
    if not data._guessed_rows or options.arguments.keys() & {"num_train_epochs", "max_steps"}:
        return options
    # Nor may raw text cut the steps that the labelled rows would get alone.
    wanted = max(0.8 * MOST_SENTENCES, LEAST_EPOCHS * (len(data.train) - data._guessed_rows))
    epochs = math.ceil(wanted / len(data.train))
    return replace(options, arguments={**options.arguments, "num_train_epochs": epochs})

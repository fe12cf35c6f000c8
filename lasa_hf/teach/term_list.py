"""A term list as the teacher: its matches label raw text."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..common.input_file import STANDARD_INPUT, InputFile
from ..common.messages import counted, listed_quoted, warn
from ..core.errors_lasa import LaSAError
from ..core.term_list_lasa import TermList
from ..data.descriptions import Described, described_data
from ..data.folders import Files
from ..data.labels.offsets import CHARACTERS
from ..data.loading import LabelledData, hold_out, load_data
from ..data.options import ReadOptions
from ..data.parts import several
from ..data.raw_or_labelled import Labelling, labelling_of
from ..data.rows import make_rows
from ..data.sources import Data, Origin, Source
from ..data.table import NoLabelsError
from ..tasks import Entities, Tagging
from ..train.plan import MOST_TAUGHT_ROWS
from .raw_text import RawText

# Up to this length, a term in capitals is an acronym, and the same letters in lower case are another word.
_ACRONYM_LETTERS = 4
_FROM_THE_LIST = "If the texts have no labels, and the list's entities are to be learned, pass `task='entities'`."

PlainRow = dict[str, Any]


def load_for_terms(
    data: Data, terms: TermList | None, seed: int, described: Described | None = None, **options: Any
) -> LabelledData:
    """As `load_data`, but data without labels is labelled by the list, or is the pool of the `described` labels."""
    held_out = {name: options.pop(name, None) for name in ("validation", "validation_share", "group_by")}
    reading = ReadOptions(**options)
    if described:
        data = readable_again(data, reading)
        if labelling_of(data, replace(reading, task=None)) == {Labelling.NONE}:
            texts = tuple(RawText(data, reading, seed, whole=True).sentences)
            return replace(described_data(described, held_out["validation"], **options), unlabelled=texts)
    if terms is None or reading.label or reading.task not in (None, Entities.name, Tagging.name):
        return load_data(data, seed=seed, **held_out, **options)
    data = readable_again(data, reading)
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
    if is_doubtful and not loaded.kind.marks_entities:
        raise LaSAError(
            f"{loaded.name}: if {listed_quoted(loaded.labels, 3)} are the labels to learn, pass "
            f"`task={loaded.task!r}`. {_FROM_THE_LIST}"
        )
    return loaded


def readable_again(data: Any, options: ReadOptions) -> Data:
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
        + (" Those matches cannot say how good it is. For that, label some rows." if is_sample else "")
    )
    if options.text and not options.text.isdigit():  # The held-out rows and `predict` look for this name.
        rows = [{options.text: row["text"], "entities": row["entities"]} for row in rows]
    share = held_out["validation_share"]
    if is_sample:  # It is drawn once the rows have their source.
        held_out = {"validation_share": "auto"}
    loaded = load_data(rows, task=options.task or Entities.name, offsets=CHARACTERS, seed=seed, **held_out)
    origin = Origin(raw.name, None, None, None)
    taught = replace(
        loaded,
        train=make_rows(loaded.train.select_columns(["text", "label"]), "list"),
        name=raw.name,
        origins=(origin, origin if is_sample else loaded.origins[1]),
        readings=(*raw.readings, *loaded.readings[1:]),
    )
    return hold_out(taught, share) if is_sample and share != "auto" else taught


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
        islice(((text, found) for text in raw.sentences if (found := terms.find(text))), 4 * MOST_TAUGHT_ROWS)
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
    """Up to `MOST_TAUGHT_ROWS` of them, first those that show a type which those before them lack."""
    firsts = {entity["label"]: number for number, row in reversed(list(enumerate(rows))) for entity in row["entities"]}
    return [rows[number] for number in list(dict.fromkeys([*firsts.values(), *range(len(rows))]))[:MOST_TAUGHT_ROWS]]

"""What the labels say of themselves: their names as words, and their descriptions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias
from warnings import catch_warnings, filterwarnings

import regex

from ..common.input_file import InputFile, content_suffix
from ..common.messages import quoted
from ..core.errors_lasa import LaSAError
from ..tasks import Classes, MultiLabel
from .formats.json_records import json_value
from .labels.cells import label_name
from .loading import LabelledData, load_data
from .names import name_key
from .options import ReadOptions
from .sources import Data, Origin, Source
from .table import Row, row_text

Descriptions: TypeAlias = Mapping[Any, str | Sequence[str]] | Data
Described: TypeAlias = Mapping[str, Sequence[str]]

_BETWEEN_WORDS = regex.compile(r"[\s_./:|-]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)")
_PLACEHOLDERS = {"label", "class", "category", "cat", "cluster", "group", "topic", "intent", "type", "tag", "id"}
_LABEL_COLUMNS = ("label", "labels", "name", "class", "category", "intent")
_TEXT_COLUMNS = ("description", "descriptions", "definition", "text")


def read_descriptions(given: Descriptions) -> dict[str, list[str]]:
    """From a mapping, a JSON object, or a table of labels and descriptions. A label may have several."""
    described: dict[str, list[str]] = {}
    for place, label, texts in _entries(given):
        texts = [texts or ""] if isinstance(texts, str | None) else texts
        if not label_name(label) and texts == [""]:
            continue
        if not label_name(label) or not isinstance(texts, list | tuple) or not all(isinstance(t, str) for t in texts):
            raise LaSAError(f"{place}: expected a label with a text or a list of texts, not {quoted((label, texts))}.")
        described.setdefault(label_name(label), []).extend(filter(None, map(str.strip, texts)))
    if not described:
        raise LaSAError("`descriptions` holds no label.")
    return described


def _entries(given: Descriptions) -> Iterable[tuple[str, Any, Any]]:
    place = "`descriptions`"
    if isinstance(given, str | os.PathLike) and content_suffix(given) == ".json" and os.path.isfile(given):
        place, content = os.fspath(given), json_value(InputFile(given), dict)
        given = content if isinstance(content, dict) else given
    if hasattr(given, "to_frame") and hasattr(given, "rename_axis"):  # A Series maps its index to its values.
        given = given.rename_axis("label").to_frame("description")
    if isinstance(given, Mapping):
        return [(place, label, texts) for label, texts in given.items()]
    source = Source(given, ReadOptions())
    table = source.open(source.choose(None, "train", "Name the file of descriptions."), None, needs_labels=False)
    keys = {name_key(column): column for column in table.columns}
    label, text = (next((keys[key] for key in names if key in keys), "") for names in (_LABEL_COLUMNS, _TEXT_COLUMNS))
    if not (label and text):
        raise LaSAError(f"{table.name}: `descriptions` needs a header with the columns 'label' and 'description'.")

    def texts(row: Row) -> Any:
        return cell if isinstance(cell := row.cells.get(text), list) else row_text(table, row, text)

    return [(f"{table.name}, {row.place}", row.cells.get(label), texts(row)) for row in table.rows()]


def described_data(described: Described | None, validation: Data | None = None, **options: Any) -> LabelledData:
    """The descriptions as the only rows. A label without one is described by its name. `options` are reading flags."""
    if not described:
        raise LaSAError("There is nothing to learn from. Give data, or `descriptions` of the labels.")
    reading = ReadOptions(**options)
    if (task := reading.task or Classes.name) not in (Classes.name, MultiLabel.name) or reading.text_pair:
        raise LaSAError("`descriptions` are for labels of single texts: the `task` classes or multi-label.")
    columns = reading.label_columns or ("label",)

    def row(text: str, label: str) -> dict[str, Any]:
        """Under the column names that are meant for `validation`, since they apply to both."""
        cells = {columns[0]: label} if len(columns) == 1 else {name: int(name == label) for name in columns}
        return {reading.text or "text": text, **cells}

    rows = [row(text, label) for label, texts in described.items() for text in texts or [in_words(label) or label]]
    options["task"] = task
    with catch_warnings():
        filterwarnings("ignore", ".* with a single row")
        data = load_data(rows, validation=validation, validation_share="auto", **options)
    origin = Origin("the labels' descriptions", None, None, None)
    origins = (origin, data.origins[1] if len(data.validation) else origin)
    return replace(data, name=origin.name, origins=origins, readings=data.readings[1:], are_descriptions=True)


def in_words(label: str) -> str:
    """The words of "card_arrival" or "CardArrival". None for a name such as "3", "B" or "LABEL_3"."""
    words = list(filter(None, _BETWEEN_WORDS.split(label.removeprefix("__label__"))))
    telling = (
        word for word in words if word.casefold() not in _PLACEHOLDERS and not regex.fullmatch("[A-Za-z]", word)
    )
    return " ".join(words) if any(regex.search(r"\p{L}", word) for word in telling) else ""

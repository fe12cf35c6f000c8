"""Finding the rows in a value of JSON or YAML, wherever a tool has put them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..names import KNOWN, LIKELY_TEXTS, SURE_LABELS, SURE_TEXTS, is_identifier, name_key
from ..paths import follow
from ..spans import holds_spans
from ..table import as_record

# The names of a field that lists a label's texts.
EXAMPLES = {"examples", "patterns", "utterances", "sampleutterances", "samples", "trainingphrases", "texts"}
_WORDS = SURE_TEXTS | {"tokenizedtext"}
_NO_LABELS = _WORDS | SURE_LABELS | {"texts"}
# An object with more keys is a table, and no wrapper.
_MOST_WRAPPER_KEYS = 1000


def is_phrase(value: Any) -> bool:
    return isinstance(value, str) and (" " in value.strip() or max(value[:20], default="") > "\u0e00")


def is_array_row(value: Any) -> bool:
    """Whether a row is like ["It is late", "delay"]."""
    return isinstance(value, list) and as_record(value) is None and any(isinstance(cell, str) for cell in value)


def _evidence(row: Any, texts: Collection[str], is_row: bool = True) -> tuple[int, bool]:
    """How surely a row has a text: 3 under an expected name, down to 0 under no familiar one; and if it has prose."""
    record = as_record(row) or {str(number): cell for number, cell in enumerate(row)}
    firsts = {key: value[0] if isinstance(value, list) and value else value for key, value in record.items()}
    keys = {name_key(key) for key, value in firsts.items() if isinstance(value, str)}
    if is_row and keys and any(name_key(key) in EXAMPLES - {"texts"} for key in record):
        return 2 + any(name_key(text) in map(name_key, record) for text in texts), True  # A label with its examples.
    ranked = enumerate((LIKELY_TEXTS, _WORDS, set(map(name_key, texts))), start=1)
    return max((rank for rank, names in ranked if keys & names), default=0), any(map(is_phrase, firsts.values()))


def _lists_texts_by_label(lists: dict[str, list[Any]]) -> bool:
    """Whether the keys are labels. Columns are as long as each other, and are named or filled like columns."""
    keys = set(map(name_key, lists))
    if len(lists) < 2 or keys & _NO_LABELS or not all(isinstance(x, str) for items in lists.values() for x in items):
        return False
    if len(set(map(len, lists.values()))) > 1:
        return True
    prose = [sum(text.count(" ") for text in items) / len(items) for items in lists.values() if items]
    has_labels = any(len(set(items)) < 0.8 * len(items) for items in lists.values()) or (0 in prose and max(prose) > 2)
    return not (has_labels or keys <= KNOWN or any(map(is_identifier, lists)))


def _maps_texts_to_labels(value: dict[str, Any]) -> bool:
    """Whether the keys are phrases, and the values a few names that come again."""
    names = [name for each in value.values() for name in (each if isinstance(each, list) else [each])]
    are_few = all(isinstance(name, str | int) for name in names) and 1 < len(set(names)) <= len(value) / 2
    return are_few and sum(map(is_phrase, value)) > len(value) / 2


def as_rows(value: Any) -> list[Any] | None:
    """The rows of a list, of an object of rows, of an object of columns, or of texts under their labels."""
    if isinstance(value, list):
        first = next(filter(None, value), None)
        is_row = isinstance(first, list | dict) and (as_record(first) or is_array_row(first))
        return value if is_row and not holds_spans(value) else None
    if not (isinstance(value, dict) and (inner := list(value.values()))):
        return None
    if all(isinstance(each, dict) and each for each in inner):
        if len(inner) == 1 and not any(map(str.isdigit, [*value, *inner[0]])):
            return None  # A wrapper.
        if all(EXAMPLES.intersection(map(name_key, each)) for each in inner):
            return [{"label": key} | each for key, each in value.items()]
        if any(each.keys() != inner[0].keys() for each in inner):
            return None
        are_columns = all(key.isdigit() for key in inner[0])  # As pandas writes them.
        return [{name: cells[key] for name, cells in value.items()} for key in inner[0]] if are_columns else inner
    if _maps_texts_to_labels(value):
        return [{"text": text, "label": label} for text, label in value.items()]
    if not all(isinstance(each, list) for each in inner):
        return None
    if _lists_texts_by_label(value):
        return [{"label": key, "texts": items} for key, items in value.items()]
    if len(set(map(len, inner))) == 1 and not value.keys() & {"tokens", "words", "tokenized_text"}:
        return [dict(zip(value, cells, strict=True)) for cells in zip(*inner, strict=True)] or None
    return None


def _tables(value: Any, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Whatever could be rows, each with its path and a dot."""
    if rows := as_rows(value):
        yield path, rows
    if isinstance(value, dict) and len(value) <= _MOST_WRAPPER_KEYS:
        for key, inner in value.items():
            yield from _tables(inner, f"{path}{key}.")


def find_rows(name: str, whole: Any, texts: Collection[str], named: Sequence[str]) -> list[Any]:
    """The rows that most surely hold texts. A `named` column can begin with their path, and so choose them."""
    if whole == {}:
        return []
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) and as_record(whole) is None else [whole]
    if isinstance(whole.get("data"), dict) and whole.keys() & {"annotations", "completions", "predictions"}:
        return [whole]  # One task of Label Studio's.
    if whole.keys() >= {"columns", "data"} and is_array_row(whole["columns"]) and isinstance(whole["data"], list):
        return [whole["columns"], *whole["data"]]  # pandas' orient="split".
    tables = dict(_tables(whole))
    if path := max((path for path in tables if any(text.startswith(path) for text in texts)), key=len, default=""):
        steps = {column: column.removeprefix(path) for column in named if column.startswith(path)}
        return [
            row | {column: follow(row, rest) for column, rest in steps.items()} if isinstance(row, dict) else row
            for row in tables[path]
        ]
    ranks = {path: (*_evidence(next(filter(None, rows)), texts), -path.count(".")) for path, rows in tables.items()}
    # Rows without any sign of a text count only in a list at the top, or where there are no others.
    ranks = {path: rank for path, rank in ranks.items() if any(rank[:2]) or path.count(".") == 1 or len(ranks) == 1}
    own, has_prose = _evidence(whole, texts, is_row=False)
    best = max(ranks.values(), default=(0,))
    paths = [path for path, rank in ranks.items() if rank == best]
    if paths == [""]:
        return tables[""]
    # A data set has a "title" or a "description" too, so such a name alone settles nothing.
    if own > max(best[0], 1) or (not paths and (own or has_prose or texts)):
        return [whole]
    if not paths:
        raise LaSAError(
            f"{name} has no texts or rows, but the keys {listed_quoted(list(whole))}. Give a list of rows such as "
            '{"text": …, "label": …}, or name the field of the text with `text`.'
        )
    shown = listed_quoted([path[:-1] for path in paths])
    if own > best[0] or own == best[0] > 1:
        raise LaSAError(
            f"{name} could be one row, or hold its rows in {shown}. Name the text with `text`; "
            "if both have that field, save the rows as an array or as .jsonl."
        )
    if len(paths) > 1:
        fields = as_record(tables[paths[0]][0]) or ()
        field = next((key for key in fields if name_key(key) in EXAMPLES), "text")
        raise LaSAError(
            f"{name} holds several lists of rows: {shown}. Choose one with the path of its text, as in "
            f"`text={quoted(paths[0] + field)}`. If their names are labels, give each row a field with its label."
        )
    return tables[paths[0]]

"""Term files in JSON or YAML: mappings, records, and the patterns of spaCy's EntityRuler."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ...common.input_file import InputFile
from ...common.messages import counted, listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError
from ..formats.json_records import is_json_lines, json_lines, json_value, placed
from ..formats.yaml_files import rasa_examples, yaml_value
from ..omissions import Places
from ..spans import holds_spans
from .mentions import read_mentions
from .tables import MANY_TYPES, Extras, Record, Records, named_places, type_from_name

_PLAIN_ATTRIBUTES = ("ORTH", "TEXT", "LOWER")
_AS_RECORDS = 'write records, as [{"term": "aspirin", "type": "Chemical"}].'
# So many more names on one side of a mapping show that side to be the terms.
_CLEAR_MAJORITY = 5


def read_json(file: InputFile) -> Records:
    if is_json_lines(file):
        return _read_records(file, json_lines(file))
    return _read_value(file, json_value(file, _merged))


def read_yaml(file: InputFile) -> Records:
    whole = yaml_value(file, _merged)
    lookups = rasa_examples(file, whole, "lookup")
    return (Record(place, term, kind) for place, kind, term in lookups) if lookups else _read_value(file, whole)


def _read_value(file: InputFile, whole: Any) -> Records:
    if isinstance(whole, dict):
        return _read_object(file, whole)
    return _read_records(file, placed(whole if isinstance(whole, list) else [whole]))


def _merged(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that comes again adds to its values, where JSON parsers keep only the last."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            fields[key] = _listed(fields[key])
            fields[key] += _listed(value)
        else:
            fields[key] = value
    return fields


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read_object(file: InputFile, whole: dict[str, Any]) -> Records:
    if "text" in whole and _is_labelled(whole):
        return read_mentions(file)
    holders = [key for key, value in whole.items() if isinstance(value, list) and value and _is_record(value[0])]
    if len(holders) == 1:
        return _read_records(file, placed(whole[holders[0]]))
    if isinstance(inner := whole.get("terms"), dict) and not any(key.isdigit() for key in inner):
        return _read_object(file, inner)
    term, kind = _fields(tuple(whole)) if len(whole) < 20 else (None, None)
    if term is not None and kind is not None:
        keys = [term, kind, *(list(whole)[at] for at in _extras(tuple(whole)) if at is not None)]
        columns = [list(side.values()) if isinstance(side, dict) else side for side in (whole[key] for key in keys)]
        if all(isinstance(side, list) and len(side) == len(columns[0]) for side in columns):
            rows = (dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True))
            return _read_records(file, placed(rows))
        # Among other keys, these two can be terms.
        if len(whole) == len(keys) or term in ("term", "pattern"):
            return _read_records(file, placed([whole]))
    if list(whole) == ["terms"] and isinstance(whole["terms"], list):
        return _read_records(file, placed(whole["terms"]))
    if whole and all(isinstance(value, dict) for value in whole.values()):
        return _read_records(file, ((f"key {quoted(key)}", {"term": key} | value) for key, value in whole.items()))
    return _read_mapping(file, whole)


def _is_record(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, dict) and None not in _fields(tuple(value)))


def _is_labelled(record: dict[str, Any]) -> bool:
    return any(map(holds_spans, record.values())) or [] in (record.get("entities"), record.get("spans"))


def _read_mapping(file: InputFile, whole: Mapping[str, Any]) -> Records:
    values = {key: _texts(file, f"key {quoted(key)}", value) for key, value in whole.items()}
    if _keys_are_types(file, whole, values):
        return (Record(f"key {quoted(key)}", term, key) for key, terms in values.items() for term in terms)
    if len(names := {name for types in values.values() for name in types}) > max(MANY_TYPES, len(values) / 2):
        raise LaSAError(
            f"{file.name} gives most terms a value of their own, such as {quoted(min(names))}, which is no type. To "
            f"give each its type, {_AS_RECORDS}"
        )
    return (Record(f"key {quoted(key)}", key, kind) for key, types in values.items() for kind in types or [""])


def _look_like_types(names: Iterable[str]) -> int:
    """2 for the likes of ORG, 1 for those of Chemical, else 0."""
    return min((0 if " " in name or not name[:1].isupper() else 1 + name.isupper() for name in names), default=0)


def _keys_are_types(file: InputFile, whole: Mapping[str, Any], values: Mapping[str, list[str]]) -> bool:
    """Whether this maps each type to its terms, or each term to its types. Types are fewer, and capitalised."""
    names = {name for listed in values.values() for name in listed}
    if not names or len(names) >= _CLEAR_MAJORITY * len(values):
        return True
    if any(isinstance(value, str) for value in whole.values()) or len(values) >= _CLEAR_MAJORITY * len(names):
        return False
    by_count, by_look = len(names) - len(values), _look_like_types(values) - _look_like_types(names)
    key, name = next((quoted(key), quoted(listed[0])) for key, listed in values.items() if listed)
    if by_count * by_look < 0 and sum(map(len, values.values())) > len(names) > len(values):
        by_count = 0  # Names that come again are more likely types than their number suggests.
    if by_count * by_look < 0 or not (by_count or by_look):
        raise LaSAError(f"{file.name}: {key} could be the type of {name}, or the reverse. To say which, {_AS_RECORDS}")
    are_types = by_count + by_look > 0
    if not (by_count and by_look):
        term, kind = (name, key) if are_types else (key, name)
        warn(f"{file.name}: read {term} as a term of the type {kind}, and so on. For the reverse, {_AS_RECORDS}")
    return are_types


@lru_cache(maxsize=64)
def _fields(keys: tuple[str, ...]) -> tuple[str | None, str | None]:
    term, kind = named_places(keys)
    return None if term is None else keys[term], None if kind is None else keys[kind]


_extras = lru_cache(maxsize=64)(Extras.among)


def _texts(file: InputFile, place: str, value: Any) -> list[str]:
    values = _listed(value)
    for item in values:
        # A code can be a whole number. Any other has lost its spelling.
        if type(item) not in (str, int):
            raise LaSAError(f"{file.name}, {place}: expected text, not {json.dumps(item):.60}.")
    return list(map(str, values))


def _plain_words(pattern: list[Any]) -> str | None:
    """The phrase that a spaCy token pattern spells out, if that is all that it does."""
    words = []
    for token in pattern:
        if not isinstance(token, dict) or len(token) != 1:
            return None
        [(attribute, word)] = token.items()
        if attribute.upper() not in _PLAIN_ATTRIBUTES or not isinstance(word, str) or not word:
            return None
        words.append(word)
    return " ".join(words)


def _read_records(file: InputFile, records: Iterable[tuple[str, Any]]) -> Records:
    rules = Places()
    only_type = None
    for number, (place, record) in enumerate(records):
        term: Any
        extras = _extras(tuple(record)) if isinstance(record, dict) else Extras()
        if isinstance(record, str) and (only_type or not number):
            term, types = record, (only_type := only_type or type_from_name(file))
        elif isinstance(record, list) and len(record) == 2:
            term, types = record
        elif not isinstance(record, dict):
            raise LaSAError(f"{file.name}, {place}: expected a term with a type, not {quoted(record)}.")
        elif not number and _is_labelled(record):
            yield from read_mentions(file)
            return
        elif (fields := _fields(tuple(record)))[0] and not fields[1] and extras.id is not None:
            if number and not only_type:
                raise LaSAError(f"{file.name}, {place}: the term has no type, as those above it have.")
            term, types = record[fields[0]], (only_type := only_type or type_from_name(file))
        elif None in fields:
            raise LaSAError(
                f"{file.name}, {place}: expected the fields 'term' and 'type', or spaCy's 'pattern' and 'label', not "
                f"{listed_quoted(list(record)) or 'none'}. Give each term and each synonym a record with those two."
            )
        else:
            term, types = (record[field] for field in fields)
        is_pattern = isinstance(term, list) and (not term or isinstance(term[0], dict))
        if is_pattern and (term := _plain_words(term)) is None:
            rules.add(place)
            continue
        for text in _texts(file, place, term):
            for kind in _texts(file, place, types) or [""]:
                try:
                    cells = list(record.values()) if isinstance(record, dict) else ()
                    yield from extras.records(Record(place, text, kind), cells)
                except LaSAError as error:
                    raise LaSAError(f"{file.name}, {place}: {error}") from None
    if rules.count:
        warn(
            f"{file.name}: left out {counted(rules.count, 'token pattern')} without exactly one plain ORTH, TEXT or "
            f"LOWER to each token: {rules}."
        )

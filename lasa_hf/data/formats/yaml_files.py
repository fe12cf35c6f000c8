"""YAML, and Rasa's training data in it or in Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from ...common.input_file import MAX_LINE_CHARACTERS, InputFile
from ...core.errors_lasa import LaSAError
from ..spans import as_nested
from ..table import Row, Table, table_of_records
from .base import Format, Request
from .json_records import TOO_DEEP, Fields, check_depth, distinct_fields, table_of_value

SUFFIXES = (".yml", ".yaml")
_SECTION = re.compile(r"^## *(intent|lookup|synonym|regex): *(.+)", re.MULTILINE)
_EXAMPLE = re.compile(r"^[ \t]*[-*+] +(.+)", re.MULTILINE)
# [Rome](city), [Roma](city:Rome), [Rome]{"entity": "city"}, or a list of such objects.
_MARKUP = re.compile(r"\[([^\[\]]++)\](?:\(([^():]++)(?::[^()]*+)?\)|(\{[^{}]*+\}|\[\{[^\[\]]*+\]))")


def is_yaml(file: InputFile) -> bool:
    first = next(filter(str.strip, file.head), "")
    is_markdown = _SECTION.match(first) or (file.suffix == ".md" and any(map(_SECTION.match, file.head)))
    return file.suffix in SUFFIXES or "nlu:" in file.head[:10] or bool(is_markdown)


def yaml_value(file: InputFile, fields: Fields = distinct_fields) -> Any:
    """Only lists, mappings and texts are made: no tag runs code, and `no` and `007` stay as they are written."""
    import yaml

    text = file.whole(MAX_LINE_CHARACTERS, "YAML", "Split it.")
    if file.suffix not in SUFFIXES and (parts := _SECTION.split(text)[1:]):
        sections = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        return {"nlu": [{kind: name.strip(), "examples": examples} for kind, name, examples in sections]}
    room = 10 * len(text)

    def plain(node: yaml.Node) -> Any:
        nonlocal room
        if (room := room - 1 - len(node.value)) < 0:
            raise LaSAError("its aliases repeat it to over ten times its size, which is the limit")
        if isinstance(node, yaml.MappingNode):
            return fields([(str(plain(key)), plain(value)) for key, value in node.value])
        if isinstance(node, yaml.SequenceNode):
            return list(map(plain, node.value))
        return node.value if node.value or node.style else None

    try:
        documents = list(map(plain, yaml.compose_all(text, yaml.SafeLoader)))
        check_depth(value := documents[0] if len(documents) == 1 else documents)
    except yaml.YAMLError as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise LaSAError(f"{file.name}{line}: not valid YAML ({getattr(error, 'problem', error)}).") from error
    except LaSAError as error:
        raise LaSAError(f"{file.name}: {error}.") from None
    except RecursionError:
        raise LaSAError(f"{file.name}: this YAML {TOO_DEEP}.") from None
    return value


def rasa_examples(file: InputFile, whole: Any, kind: str) -> list[tuple[str, str, str]] | None:
    """The place, name and text of each example of an intent or a lookup. `None` if the file is not Rasa's."""
    if not (isinstance(whole, dict) and isinstance(whole.get("nlu"), list)):
        return None
    found = []
    for block in (block for block in whole["nlu"] if isinstance(block, dict) and block.get(kind)):
        given = block.get("examples") or []
        items = given if isinstance(given, list) else _EXAMPLE.findall(re.sub("<!--.*?-->", "", str(given))) or [given]
        for number, item in enumerate(items, start=1):
            text = (item.get("text") if isinstance(item, dict) else item) or ""
            found.append((f"{kind} {block[kind]!r}, example {number}", str(block[kind]), str(text).strip()))
    if not found:
        raise LaSAError(f"{file.name} is Rasa's training data, but has no {kind} with examples.")
    return found


def _without_markup(marked: str) -> dict[str, Any]:
    text, entities, position = "", [], 0
    for match in _MARKUP.finditer(marked):
        text, position = text + marked[position : match.start()] + match[1], match.end()
        given = as_nested(match[3]) if match[3] else {"entity": match[2]}
        for each in given if isinstance(given, list) else [given]:
            label = each.get("entity") if isinstance(each, dict) else None
            entities.append({"start": len(text) - len(match[1]), "end": len(text), "label": label, "text": match[1]})
    return {"text": text + marked[position:], "entities": entities}


class Yaml(Format):
    """It lists no `suffixes`, because among a folder's data files YAML is mostly settings."""

    name = "yaml"

    def claims(self, file: InputFile, request: Request) -> bool:
        return is_yaml(file)

    def is_sure(self, file: InputFile, request: Request) -> bool:
        return "nlu:" in file.head

    def read(self, file: InputFile, request: Request) -> Table:
        whole = yaml_value(file)
        if (examples := rasa_examples(file, whole, "intent")) is None:
            return table_of_value(file, f"YAML, {file.encoding.upper()}", whole, request)

        def rows() -> Iterator[Row]:
            return (Row(place, _without_markup(text) | {"intent": name}) for place, name, text in examples)

        return table_of_records(file.name, f"Rasa's training data, {file.encoding.upper()}", rows)

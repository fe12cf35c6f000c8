"""What the readers of term files share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...common.input_file import InputFile, content_suffix
from ...core.errors_lasa import LaSAError
from ..names import name_key

# A place such as "line 3", a term and one type.
Records = Iterator[tuple[str, str, str]]

# The names of columns and fields, the surest first.
TERM_NAMES = (
    *("term", "terms", "pattern", "phrase", "alias", "synonym", "surface", "surfaceform", "mention", "keyword"),
    *("entityname", "name", "text", "word", "value", "entity"),
)
TYPE_NAMES = (
    *("type", "types", "termtype", "entitytype", "label", "labels", "entitylabel", "category", "categories"),
    *("class", "kind", "tag", "tags", "entity"),
)


def named_places(names: Sequence[str]) -> tuple[int | None, int | None]:
    """Which of these names stands for the term, and which for its type."""
    keys = [name_key(name) for name in names]
    term = next((keys.index(name) for name in TERM_NAMES if name in keys), None)
    kind = next((keys.index(name) for name in TYPE_NAMES if name in keys and keys.index(name) != term), None)
    return term, kind


def type_from_name(file: InputFile) -> str:
    """The type of a file that holds only terms: its name, without the suffixes."""
    path = Path(file.name)
    if file.path != path or path.parts[1:2] in (("dev",), ("proc",)):
        raise LaSAError(f"{file.name} has terms without types, and no name to give them one. Add a column of types.")
    return Path(path.stem).stem if content_suffix(path) != path.suffix.lower() else path.stem


def is_comment(line: str) -> bool:
    return line.startswith("# ")

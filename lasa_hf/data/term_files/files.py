"""Reading a user's term file, or a folder of them, whatever the format."""

import os
import re
from collections import Counter
from pathlib import Path

from ...common.input_file import STANDARD_INPUT, InputFile, content_suffix
from ...common.messages import counted, listed, listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError, MissingFileError
from ...core.files_lasa import StrPath
from ...core.term_list_lasa import (
    MAX_FILE_BYTES,
    TERMS_FILE,
    TOO_LONG,
    has_signature,
    is_link,
    make_entry,
    make_link,
    read_entries,
)
from ..formats import Delimited, JsonRecords, Workbook
from ..formats.yaml_files import SUFFIXES as YAML_SUFFIXES
from ..formats.yaml_files import is_yaml
from ..names import name_key
from ..omissions import Places
from ..options import ReadOptions
from ..project import Project, is_project
from .json_files import read_json, read_yaml
from .tables import MANY_TYPES, Records, read_text, read_workbook

_SUFFIXES = ("", ".txt", ".lst", ".list", ".xlsx", ".lasa", *Delimited.suffixes, *JsonRecords.suffixes, *YAML_SUFFIXES)
# Hidden files, Excel's locks, editors' backups, and what describes a folder.
_NOT_A_LIST = re.compile(r"\..*|~\$.*|.*~|__MACOSX|(?i:readme|thumbs|desktop)\.\w+|README|(LICEN[CS]E|NOTICE)(\.\w+)?")
_DICTIONARY_SIGNATURE = b'{"format": "lasa-dictionary"'
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{\["])')
_SEVERAL_TYPES = re.compile(r"\s*[|;,]\s*")


def read_terms(path: StrPath, encoding: str | None) -> list[str]:
    """The entries of a `TermList`."""
    encoding = ReadOptions(encoding=encoding).encoding
    if not os.path.exists(path) and os.fspath(path) != STANDARD_INPUT:
        raise MissingFileError(f"The term list {path} does not exist.")
    try:
        entries = _read_folder(Path(path), encoding) if os.path.isdir(path) else _read_file(path, encoding)
    except LaSAError as error:
        error.args = (_for_lists(str(error)),)
        raise
    _check_types([entry for entry in entries if not is_link(entry)], path)
    return entries


def _for_lists(message: str) -> str:
    """Where a command also reads data, its `encoding` is that of the data."""
    return message.replace("`encoding`", "`TermList.load(path, encoding=…)`")


def _read_folder(folder: Path, encoding: str | None) -> list[str]:
    if is_project(folder):
        if not (entries := Project(folder).terms()):
            raise LaSAError(f"{folder} holds a project without a term list.")
        return entries
    if (folder / "tokenizer_config.json").exists():
        if not (folder / TERMS_FILE).exists():
            raise LaSAError(f"{folder} holds a model without a term list.")
        return read_entries(folder / TERMS_FILE, str(folder / TERMS_FILE))
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if not path.is_dir() and not any(map(_NOT_A_LIST.fullmatch, path.relative_to(folder).parts))
    ]
    if others := [path.name for path in paths if content_suffix(path) not in _SUFFIXES]:
        warn(f"{folder}: skipped {listed_quoted(others)}. End the name of a file with one term to a line in .txt.")
    files = (path for path in paths if content_suffix(path) in _SUFFIXES)
    if not (entries := [entry for path in files for entry in _read_file(path, encoding, in_folder=True)]):
        raise LaSAError(f"{folder} holds no terms.")
    return entries


def _records(file: InputFile) -> Records:
    if file.first_bytes.startswith(Workbook.signatures):
        return read_workbook(file)
    if file.first_bytes.startswith(_DICTIONARY_SIGNATURE):
        raise LaSAError(f"{file.name} is a phrase dictionary. A term list gives each term a type.")
    file.check_text()
    if file.cautions:
        warn(_for_lists(file.cautions[0]))
    if is_yaml(file):
        return read_yaml(file)
    looks_like_json = file.suffix not in Delimited.suffixes and _JSON_START.match("\n".join(file.head))
    return read_json(file) if file.suffix in JsonRecords.suffixes or looks_like_json else read_text(file)


def _read_file(path: StrPath, encoding: str | None, in_folder: bool = False) -> list[str]:
    file = InputFile(path, encoding)
    if has_signature(file.first_bytes):
        return read_entries(file.path, file.name)
    entries, too_long, size = [], Places(), 0
    for place, term, kind, identifier, link_only in _records(file):
        try:
            entry = make_entry(term, kind)
            lines = [*[entry] * (not link_only), *make_link(entry, identifier)] if entry else []
        except LaSAError as error:
            raise LaSAError(f"{file.name}, {place}: {str(error)[0].lower()}{str(error)[1:]}") from None
        if entry is None:
            too_long.add(place)
        elif (size := size + sum(map(len, lines)) + len(lines)) > MAX_FILE_BYTES:
            raise LaSAError(f"{file.name} is over the limit for a term list, {MAX_FILE_BYTES >> 20} MiB of text.")
        else:
            entries += lines
    if too_long.count:
        if not entries:
            raise LaSAError(f"{file.name} holds no usable term, as {TOO_LONG}: {too_long}.")
        warn(f"{file.name}: left out {counted(too_long.count, 'term')}, as {TOO_LONG}: {too_long}.")
    if not entries:
        # A header alone is an empty list as `save` writes it, or a list from which every row was pruned.
        if not in_folder and not (file.suffix in Delimited.suffixes and "".join(file.head).strip()):
            raise LaSAError(f"{file.name} holds no terms.")
        warn(f"{file.name} holds no terms.")
    return _with_plain_types(entries, file.name)


def _with_plain_types(entries: list[str], name: str) -> list[str]:
    """`Drug|Food` is two types, and `drug` beside a commoner `Drug` is that one."""
    types = Counter(entry.rpartition("\t")[2] for entry in entries)
    usual = {kind.casefold(): kind for kind, _ in reversed(types.most_common())}
    meant = {}
    for kind in types:
        parts = _SEVERAL_TYPES.split(kind)
        known = [part.casefold() in usual for part in parts]
        is_list = all(len(part) > 2 for part in parts) and (all(known) or (any(known) and "," not in kind))
        if (names := [usual.get(part.casefold(), part) for part in (parts if is_list else [kind])]) != [kind]:
            meant[kind] = names
    if not meant:
        return entries
    warn(f"{name}: read the type {listed([f'{quoted(kind)} as {listed_quoted(meant[kind])}' for kind in meant])}.")
    split = (entry.rpartition("\t") for entry in entries)
    return [f"{term}\t{each}" for term, _, kind in split for each in meant.get(kind, [kind])]


def _check_types(entries: list[str], path: StrPath) -> None:
    """Warn of types that their author can hardly have meant."""
    types = Counter(entry.rpartition("\t")[2] for entry in entries)
    if len(types) > max(MANY_TYPES, len(entries) / 2):
        warn(
            f"{path} has {len(types):,} types for {len(entries):,} terms, such as {listed_quoted(list(types), 3)}. "
            "A type is a kind of thing, such as Chemical, and not an identifier or a definition."
        )
        return
    spellings = Counter(map(name_key, types))
    if alike := sorted((kind for kind in types if spellings[name_key(kind)] > 1), key=name_key):
        warn(f"{path} has types that differ only in letter case or punctuation: {listed_quoted(alike)}.")

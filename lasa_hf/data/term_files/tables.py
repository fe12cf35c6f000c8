"""Term files of lines and cells: which column holds the terms, and which their types."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ...common.input_file import InputFile, content_suffix
from ...common.messages import counted, listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError
from ..formats.base import filled_lines
from ..formats.delimited import (
    Delimited,
    delimited_rows,
    find_delimiter,
    header_delimiters,
    quotes_enclose_cells,
    unquoted,
)
from ..formats.grid import RULE, skipped_titles, used_width
from ..formats.headers import MOST_TITLE_ROWS, filled_cells, repeats
from ..formats.workbook import sheet_grid
from ..lists import as_list
from ..names import name_key
from ..numbers import is_number
from ..table import cell_text, most_common
from ..writing import unguarded


class Record(NamedTuple):
    """A term with one type, at a place such as "line 3". One that is `link_only` is not matched in texts."""

    place: str
    term: str
    kind: str
    id: str = ""
    link_only: bool = False


Records = Iterator[Record]

# The names of columns and fields, the surest first.
TERM_NAMES = (
    *("term", "terms", "pattern", "phrase", "alias", "synonym", "surface", "surfaceform", "mention", "keyword"),
    *("entityname", "name", "text", "word", "value", "entity"),
)
TYPE_NAMES = (
    *("type", "types", "termtype", "entitytype", "label", "labels", "entitylabel", "category", "categories"),
    *("class", "kind", "tag", "tags", "entity"),
)
_ID_NAMES = ("kbid", "entid", "entityid", "conceptid", "id", "cui", "qid", "identifier")
_SYNONYM_NAMES = ("synonyms", "aliases", "altnames", "alternatenames", "alternativenames", "othernames", "variants")
_PREFERRED_NAMES = ("name", "preferredname", "canonicalname", "canonical")
# The commas of "1,2-DMH" part nothing.
_SYNONYM_MARKS = [re.compile(mark) for mark in (r"\|", ";", r"(?<!\d),|,(?!\d)")]

MANY_TYPES = 20
_HEAD_ROWS = 1000
_HEADER = "Give the file a header that names the columns 'term' and 'type'"
_NO_TYPES = ("terms", "termlist", "list", "glossary", "dictionary", "gazetteer", "entities")
_OTHER_NAMES = ("id", "note", "notes", "comment", "description", "definition", "source", "count")
_TWO_CELLS = re.compile(r".*[^\s\d][,;][^\s,;]+")
# As in "D003|D004||name|other name".
_ID_AND_NAMES = re.compile(r"([^\t ]+?)\|\|([^\t]+)")
# Bullets, XML, keys with their values, cells between bars, a Chinese word with its count, Hunspell's flags, and Solr's
# synonyms. Names such as "Lee, Ann" and "Rome, Ohio, USA" have capitals and few commas.
_STRUCTURE = re.compile(
    r"[-*•] |<|\w+: |.*(\||=>)|[\u4e00-\u9fff]+ \d+( |$)|[a-z]+/[A-Z]+$|[a-z][^,]++, ?[^\W\d]{2}|([^,]++,(?!\d)){3}"
)
# These head a column of terms more often than they are a term.
_USUAL_TYPE = re.compile(
    "(drug|chemical|disease|symptom|gene|person|name|org|organi[sz]ation|company|companie|brand|product|location|place"
    "|city|citie|country|countrie|skill|food|colou?r|animal)s?|people"
)

Head = list[list[str]]


class _Layout(NamedTuple):
    """The columns of the term and the type, and the header's place among the rows."""

    term: int
    kind: int | None
    header: int | None


def named_places(names: Sequence[str]) -> tuple[int | None, int | None]:
    """Which of these names stands for the term, and which for its type."""
    keys = [name_key(name) for name in names]
    term = next((keys.index(name) for name in TERM_NAMES if name in keys), None)
    kind = next((keys.index(name) for name in TYPE_NAMES if name in keys and keys.index(name) != term), None)
    return term, kind


class Extras(NamedTuple):
    """The places of what a row may have besides its term and type."""

    id: int | None = None
    preferred: int | None = None
    synonyms: int | None = None
    synonym: int | None = None
    link_only: int | None = None

    @classmethod
    def among(cls, names: Sequence[str]) -> "Extras":
        keys = ["" if at in named_places(names) else name_key(name) for at, name in enumerate(names)]
        groups = _ID_NAMES, _PREFERRED_NAMES, _SYNONYM_NAMES, ("synonym", "alias"), ("linkonly",)
        return cls(*(next((keys.index(name) for name in group if name in keys), None) for group in groups))

    def records(self, record: Record, cells: Sequence[Any], marks: Sequence[re.Pattern[str]] = ()) -> list[Record]:
        """One for each of a row's names, the preferred one first. The first mark that occurs parts the synonyms."""
        row = [None if at is None or at >= len(cells) else cells[at] for at in self]
        identifier, preferred, synonyms, synonym, link_only = row
        if type(identifier) in (list, dict, bool):
            raise LaSAError(f"an id is a text or a number, not {quoted(identifier)}.")
        identifier, names = _read_cell(identifier).strip(), [record.term]
        if preferred or synonyms or synonym:
            if (others := as_list(synonyms)) is None:
                text = _read_cell(synonyms)
                others = next((mark.split(text) for mark in marks or _SYNONYM_MARKS if mark.search(text)), [text])
            first, *rest = (_read_cell(cell).strip() for cell in (preferred, synonym, *others))
            names = [*[first] * bool(first and identifier), record.term, *filter(None, rest)]
        is_link = str(link_only).strip().lower() in ("yes", "true")
        return [Record(record.place, name, record.kind, identifier, is_link) for name in names]


def type_from_name(file: InputFile) -> str:
    """The type of a file that holds only terms: its name, without the suffixes."""
    path = Path(file.name)
    if file.path != path or path.parts[1:2] in (("dev",), ("proc",)):
        raise LaSAError(f"{file.name} has terms without types, and no name to give them one. Add a column of types.")
    return Path(path.stem).stem if content_suffix(path) != path.suffix.lower() else path.stem


def read_workbook(file: InputFile) -> Records:
    return _read_rows(file, sheet_grid(file, None, "Give the terms a file of their own.")[1](), None)


def read_text(file: InputFile) -> Records:
    """A table, or else a term to a line. Terms hold commas, so only a suffix or a header makes a file CSV."""
    lines = [line for line in file.head if line.strip() and ("\t" in line or not _is_comment(line))]
    names, mark = {*TERM_NAMES, *TYPE_NAMES, *_ID_NAMES, *_SYNONYM_NAMES}, None
    if lines and all(map(_ID_AND_NAMES.fullmatch, lines)):
        return _read_vocabulary(file)
    if file.suffix in Delimited.suffixes or header_delimiters(lines, names, least=2):
        mark = find_delimiter(file, lines, names, "Add a header: term, type.")
    if not mark and any("\t" in line.strip() for line in lines):
        mark = "\t"
    if not mark:
        return _read_lines(file)
    # No term has a line break, so quotes that could be text are.
    quotes = mark != "\t" or bool(quotes_enclose_cells(file, mark))
    advice = "Put quotes around a term that holds one, and double that one."
    return _read_rows(file, delimited_rows(file, mark, quotes, advice), mark)


def _is_comment(line: str) -> bool:
    return line.startswith("# ")


def _read_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return unguarded(cell)
    if isinstance(cell, date | time):
        raise LaSAError(f"the spreadsheet has made a date of a cell, {cell}. Format it as text, and type it again.")
    return cell_text(cell)


def _read_vocabulary(file: InputFile) -> Records:
    kind = type_from_name(file)
    for place, line in filled_lines(file):
        if match := _ID_AND_NAMES.fullmatch(line):
            yield from (Record(place, name, kind, match[1]) for name in match[2].split("|") if name.strip())
        elif not _is_comment(line):
            raise LaSAError(f"{file.name}, {place}: {quoted(line)} is not like id||name|name, as the lines above are.")


def _check_lines_are_terms(file: InputFile, head: list[str], kind: str) -> None:
    has_no_type = name_key(kind) in _NO_TYPES
    last_words = [line.rpartition(" ")[2] for line in head if " " in line]
    odd = [line for line in head if _STRUCTURE.match(line)]
    ends_in_types = has_no_type and len(last_words) == len(head) > 3 and repeats(last_words)
    if ends_in_types or (len(head) > 1 and all(_TWO_CELLS.fullmatch(line[:200]) for line in head)):
        odd = head
    if len(odd) > len(head) / 2 and head[0].casefold() not in ("term", "terms"):
        raise LaSAError(
            f"{file.name} has lines such as {quoted(odd[0])}, which seem to hold more than a term. Save it as a table "
            "with the header 'term,type'. If each whole line is a term, put a line with the word 'term' above them."
        )
    if head and has_no_type:
        warn(f"{file.name} has no column of types, so each line is a term of the type {quoted(kind)}.")


def _read_lines(file: InputFile) -> Records:
    """One term to a line, commas and all."""
    kind, is_table = type_from_name(file), file.suffix in Delimited.suffixes
    head = [line.strip() for line in file.head if line.strip() and not _is_comment(line)]
    _check_lines_are_terms(file, head, kind)
    is_first = True
    for number, line in enumerate(file.lines(), start=1):
        if not (term := line.strip()) or _is_comment(line):
            continue
        if "\t" in term:
            raise LaSAError(f"{file.name}, line {number}: a tab, where the lines above hold one term each.")
        term = _read_cell(unquoted(term)) if is_table else term
        # Elsewhere, "name" or "word" can well be a term.
        is_header = named_places([term])[0] is not None if is_table else name_key(term) in ("term", "terms")
        if term and not (is_first and is_header):
            yield Record(f"line {number}", term, kind)
        is_first = False


def _read_rows(file: InputFile, rows: Iterable[tuple[int, Sequence[Any]]], mark: str | None) -> Records:
    """A term and a type to a row. `mark` is the delimiter of a text file."""
    rows = (row for row in rows if _holds_something(row[1]))
    first = list(islice(rows, _HEAD_ROWS))
    if not first:
        return
    head = [[cell_text(cell).strip() for cell in cells] for _, cells in first]
    unit = "line" if mark else "row"
    term, kind, header = _find_header(file, head) or _without_header(file, head, f"{unit} {first[0][0]}")
    if header:
        warn(skipped_titles(file.name, unit, [(first[at][0], head[at]) for at in range(header)]))
    names = None if header is None else list(first[header][1])
    extras = Extras() if header is None else Extras.among(head[header])
    # One mark for the column, since the synonyms that bars part can hold commas.
    listed = "" if extras.synonyms is None else " ".join(filled_cells(head, extras.synonyms))
    marks = [each for each in _SYNONYM_MARKS if each.search(listed)][:1]
    has_extras = extras != Extras()
    widths = [used_width(row) for row in (head if header is None else [head[header]])]
    width = max(min((width for width in widths if width > 1), default=1), term + 1, (kind or 0) + 1)
    usual = most_common(map(len, head))
    only_type = type_from_name(file) if kind is None else ""
    # Anywhere else a cell can hold a comma, and more cells are notes.
    may_spill = mark in (",", ";", "|")
    for number, cells in chain(first[0 if header is None else header + 1 :], rows):
        place = f"{unit} {number}"
        try:
            if len(cells) < width:
                cells = [*cells, *[""] * (width - len(cells))]
            elif may_spill and _has_spilled(cells, width, usual):
                raise LaSAError(
                    f"{counted(len(cells), 'cell')} where the table has {width}, starting {quoted(cells[0])}. "
                    f"Put quotes around a term that holds {mark!r}, or end the name of a list without types in .txt."
                )
            text = _read_cell(cells[term])
            if mark and "\n" in text and mark in text:
                raise LaSAError(f"a quote opens a cell that runs on over several lines, {quoted(text)}.")
            if cells != names:  # Files that were joined have the header again.
                record = Record(place, text, only_type if kind is None else _read_cell(cells[kind]))
                yield from extras.records(record, cells, marks) if has_extras else [record]
        except LaSAError as error:
            raise LaSAError(f"{file.name}, {place}: {error}") from None


def _has_spilled(cells: Sequence[str], width: int, usual: int) -> bool:
    """Whether an unquoted delimiter has pushed cells on: past the last column, or into one of notes."""
    if len(cells) == width:
        return False
    return bool("".join(cells[width:]).strip() or (len(cells) > usual and width > 2 and cells[width - 1].strip()))


def _holds_something(cells: Sequence[Any]) -> bool:
    if cells and isinstance(cells[0], str) and cells[0][:1].isalnum():
        return True
    filled = [text for cell in cells if (text := cell_text(cell).strip()) and not RULE.fullmatch(text)]
    return bool(filled) and not (len(filled) == 1 and _is_comment(filled[0]))


def _filled_columns(head: Head) -> list[int]:
    return sorted({place for row in head for place, cell in enumerate(row) if cell})


def _find_header(file: InputFile, head: Head) -> _Layout | None:
    def is_a_type(at: int, place: int) -> bool:
        return head[at][place] in filled_cells([row for row in head if row != head[at]], place)

    for at, row in enumerate(head[:MOST_TITLE_ROWS]):
        term, kind = named_places(row)
        if term is not None and kind is not None and (row[:2] == ["term", "type"] or not is_a_type(at, kind)):
            return _Layout(term, kind, at)

    # One familiar name is enough beside one other, as in "drug", "class".
    (term, kind), columns = named_places(head[0]), _filled_columns(head)
    others = [place for place in columns if place not in (term, kind)]
    if term is not None and kind is None and set(others) <= set(Extras.among(head[0])):
        return _Layout(term, None, 0)
    if kind is not None and term is None and not is_a_type(0, kind):
        if len(others) == 1 and name_key("".join(head[0][others[0] :][:1])) not in _OTHER_NAMES:
            return _Layout(others[0], kind, 0)
        raise LaSAError(f"{file.name}: which of {listed_quoted(head[0])} holds the terms? Name that column 'term'.")
    if term is not None and kind is None and not any(is_a_type(0, at) for at in others if at < len(head[0])):
        if len(others) == 1 and len(head) > 2 and repeats(filled_cells(head[1:], others[0])):
            return _Layout(term, others[0], 0)
        if name_key(head[0][term]) in ("term", "terms"):
            raise LaSAError(
                f"{file.name}: which of {listed_quoted(head[0])} holds the types? Name that column 'type'."
            )
    return None


def _without_header(file: InputFile, head: Head, first_place: str) -> _Layout:
    term, *others = _filled_columns(head)
    if not others:
        return _Layout(term, None, None)
    types = filled_cells(head, others[0])
    are_distinct = len(types) > 3 and len(set(types)) > 0.9 * len(types)
    columns = (filled_cells(head, place) for place in [term, *others[1:]])
    if are_distinct and any(len(column) > len(types) / 2 and repeats(column) for column in columns):
        raise LaSAError(
            f"{file.name}: the second column, with {listed_quoted(types, 2)}, looks like terms, and without a header "
            f"it is that of the types. {_HEADER}."
        )
    kinds, rest = set(types), types[1:]
    are_numbers = all(map(is_number, rest)) and any(len(cell) > 1 for cell in rest)
    if are_numbers and (len(kinds) > MANY_TYPES or not repeats(types)):
        return _Layout(term, None, None if is_number(types[0]) else 0)  # Counts or ids.
    # A few terms can each have a type of their own, but then the types are written alike, as PER and LOC are.
    styles = {(kind.isupper(), kind.islower()) for kind in kinds}
    is_alike = len(styles) == 1 and not re.search(r"\d", "".join(kinds))
    is_short_list = len(types) < 3 or (is_alike and (len(types) < 5 or types[0].isupper()))
    is_short_list &= len(types) == 1 or not _USUAL_TYPE.fullmatch(name_key(head[0][term]))
    are_synonyms = len(head) > 1 and all(row[0] and row[0] in row[1:] for row in head)
    if (
        are_synonyms
        or len(kinds) > max(MANY_TYPES, len(types) / 2)
        or (len(kinds) == len(types) and not is_short_list)
    ):
        raise LaSAError(
            f"{file.name}: the second column, with {listed_quoted(types, 3)}, does not look like types. If there is "
            "a column for each type or synonym, write one term and its type to a row. If they are ids, add the header "
            f"'term', 'id'. If they are types, {_HEADER.lower()}."
        )
    if len(types) >= 10 and types[0] not in rest and len(kinds) < len(types) / 3:
        raise LaSAError(
            f"{file.name}, {first_place}: {listed_quoted(list(filter(None, head[0])), 2)} could be a header, or a "
            f"term and its type. {_HEADER}."
        )
    return _Layout(term, others[0], None)

"""The term list, which says what a phrase is: its file and its class.

The file is UTF-8 text, gzipped or not: a line of JSON, then the sorted entries, one to a line. An entry is a term's
folded units with a space after each, a tab, the term as written, a tab and one type.

In format 2, links follow the entries, in the order given. A link is an id, a name and a type, each after a tab.
"""

import hashlib
import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse, groupby
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from .checkpoint_lasa import check_format_version
from .errors_lasa import ArgumentTypeError, LaSAError
from .files_lasa import StrPath, compressed, open_decompressed, write_atomically
from .linking_lasa import MIN_ID_SCORE, Linker
from .term_search_lasa import TermMatch, TermSearch, term_key, to_entry
from .words_lasa import SURROGATE

FORMAT_VERSION = 2
TERMS_FILE = "terms.lasa.gz"
MAX_FILE_BYTES = 1 << 30

_FORMAT_NAME = "lasa-terms"
_SIGNATURE = json.dumps({"format": _FORMAT_NAME}).removesuffix("}").encode()
_BLOCK_ENTRIES = 1 << 14


def is_link(line: str) -> bool:
    return line[0] == "\t"


def to_blocks(entries: Sequence[str]) -> Iterator[bytes]:
    """The entries' lines, some at a time: one emoji would make a single string of them all four times as large."""
    for start in range(0, len(entries), _BLOCK_ENTRIES):
        yield "\n".join([*entries[start : start + _BLOCK_ENTRIES], ""]).encode()


def checksum(entries: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for block in to_blocks(entries):
        digest.update(block)
    return digest.hexdigest()


def to_bytes(entries: Sequence[str]) -> bytes:
    header = {
        "format": _FORMAT_NAME,
        "format_version": 2 if entries and is_link(entries[-1]) else 1,
        "entries": len(entries),
        "sha256": checksum(entries),
    }
    return b"".join([f"{json.dumps(header)}\n".encode(), *to_blocks(entries)])


def has_signature(first_bytes: bytes) -> bool:
    return first_bytes.removeprefix(b"\xef\xbb\xbf").startswith(_SIGNATURE)


def is_saved_list(path: StrPath) -> bool:
    if not Path(path).is_file():
        return False
    with open_decompressed(path, str(path)) as stream:
        return has_signature(stream.read(64))


def read_entries(path: StrPath, name: str) -> list[str]:
    """Read a saved list, checking its version, entry count and checksum."""
    entries: list[str] = []
    with open_decompressed(path, name) as stream, io.TextIOWrapper(stream, "utf-8-sig", "replace") as text:
        try:
            header = json.loads(text.readline(1 << 16))
        except ValueError as error:
            raise LaSAError(f"{name}, line 1: the header is cut off, or this is not a LaSA term list.") from error
        if not isinstance(header, dict) or header.get("format") != _FORMAT_NAME:
            raise LaSAError(f"{name} is not a LaSA term list.")
        check_format_version(header.get("format_version"), name, FORMAT_VERSION)
        size = 0
        while block := text.read(1 << 20) + text.readline(1 << 20):
            if (size := size + len(block)) > MAX_FILE_BYTES:
                raise LaSAError(f"{name} is over the limit for a term list, {MAX_FILE_BYTES >> 20} MiB of text.")
            entries += filter(None, block.split("\n"))
    advice = "To edit a list, save it under a name that ends in .tsv."
    if len(entries) != header.get("entries"):
        raise LaSAError(
            f"{name} is cut off or was edited: it declares {header.get('entries')!r} entries and holds "
            f"{len(entries)}. {advice}"
        )
    if checksum(entries) != header.get("sha256"):
        raise LaSAError(f"{name} is damaged or was edited: its checksum does not match. {advice}")
    return entries


MAX_TERM_UNITS = 100
MAX_TERM_CHARACTERS = 1000
MAX_TYPE_CHARACTERS = 100
TOO_LONG = f"a term has at most {MAX_TERM_UNITS} words and marks, and {MAX_TERM_CHARACTERS:,} characters"

Types = str | Iterable[str]
Term = tuple[str, Types] | tuple[str, Types, str | int | None]

_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f]")
_TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")


def _on_one_line(text: str) -> str:
    if not text.isprintable():
        if SURROGATE.search(text):
            raise LaSAError(f"{text[:60]!r} holds half of a surrogate pair, which is not text.")
        text = _CONTROL.sub(" ", text)
    return " ".join(text.split())


def make_entry(term: str, kind: str) -> str | None:
    """The form in which a term is stored with one type, or `None` if it is `TOO_LONG`."""
    term, kind = _on_one_line(term), _on_one_line(kind)
    if len(term) > MAX_TERM_CHARACTERS:
        return None
    if not (key := term_key(term)):
        raise LaSAError(f"A term of the type {kind[:60]!r} is empty.")
    if not kind:
        raise LaSAError(f"The term {term[:60]!r} has no type.")
    if len(kind) > MAX_TYPE_CHARACTERS:
        raise LaSAError(f"The type {kind[:60]!r}… is over the limit of {MAX_TYPE_CHARACTERS} characters.")
    return to_entry(key, term, kind) if key.count(" ") < MAX_TERM_UNITS else None


def make_link(entry: str, identifier: str) -> list[str]:
    """The line that gives an entry's term this id, if that is not blank."""
    if len(identifier := _on_one_line(identifier)) > MAX_TERM_CHARACTERS:
        raise LaSAError(f"The id {identifier[:60]!r}… is over the limit of {MAX_TERM_CHARACTERS:,} characters.")
    return ["\t".join(["", identifier, entry.partition("\t")[2]])] if identifier else []


def _named(link: str) -> tuple[str, str, str]:
    _, identifier, name, kind = link.split("\t")
    return term_key(name), kind, identifier


def _triples(terms: Mapping[str, Types] | Iterable[Term]) -> Iterator[tuple[str, str, str]]:
    if isinstance(terms, str | bytes | os.PathLike) or not isinstance(terms, Iterable):
        raise ArgumentTypeError(
            "TermList takes a mapping from terms to types, or (term, type) pairs. To read a file, use TermList.load."
        )
    for pair in terms.items() if isinstance(terms, Mapping) else terms:
        if not isinstance(pair, tuple | list) or len(pair) not in (2, 3):
            raise ArgumentTypeError(f"Each term needs a type, as in ('aspirin', 'Chemical'), not {pair!r:.60}.")
        term, types, identifier = pair[0], pair[1], pair[-1] if len(pair) == 3 else None
        if not isinstance(identifier, str | Integral | None):
            raise ArgumentTypeError(f"An id is a str, a whole number or None, not {identifier!r:.60}.")
        if not isinstance(term, str):
            raise ArgumentTypeError(f"A term is a str, not {term!r:.60}.")
        several = isinstance(types, Iterable) and not isinstance(types, str | bytes | Mapping)
        for kind in (list(types) or [""]) if several else [types]:
            if not isinstance(kind, str):
                raise ArgumentTypeError(f"The type of {term[:60]!r} has to be a str or several, not {kind!r:.60}.")
            yield term, kind, "" if identifier is None else str(identifier)


class TermList:
    """An immutable set of terms with types, matched without regard to case, spacing or Unicode spelling.

    `len` counts the terms, and spellings that match the same text, such as "US" and "us", are one term.

    Args:
        terms: A mapping from each term to its type or types, `(term, type)` pairs or `(term, type, id)` triples. A
            term of more than 100 words and marks, or 1,000 characters, is left out with a warning.

    Example:
        >>> terms = TermList({"aspirin": "Chemical", "heart failure": "Disease"})
        >>> terms.match("Aspirin in heart failure.")
        [(0, 7, 'Chemical'), (11, 24, 'Disease')]
    """

    def __init__(self, terms: Mapping[str, Types] | Iterable[Term] = ()):
        entries, too_long = (list(terms._lines) if isinstance(terms, TermList) else []), []
        for term, kind, identifier in () if isinstance(terms, TermList) else _triples(terms):
            if entry := make_entry(term, kind):
                entries += [entry, *make_link(entry, identifier)]
            else:
                too_long.append(term)
        if too_long:
            more = f" and {len(too_long) - 1:,} more" if len(too_long) > 1 else ""
            warnings.warn(f"Left out of the term list, as {TOO_LONG}: {too_long[0][:60]!r}…{more}.", stacklevel=2)
        self._hold(entries)

    def _hold(self, lines: list[str]) -> None:
        self._links = tuple(dict.fromkeys(filter(is_link, lines)))
        entries = sorted(filterfalse(is_link, lines))
        # A tuple, which the garbage collector soon stops going through.
        self._entries = tuple(entry for entry, _ in groupby(entries))
        self._lines = self._entries + self._links
        self._search = TermSearch(self._entries)

    @classmethod
    def _from_entries(cls, entries: list[str]) -> Self:
        terms = cls.__new__(cls)
        terms._hold(entries)
        return terms

    @classmethod
    def load(cls, path: StrPath, *, encoding: str | None = None) -> Self:
        """Read a saved list, a table, JSON, spaCy's patterns, a file of one type's terms, or a folder of these.

        Args:
            encoding: That of a text file, if it is not detected rightly.
        """
        if not isinstance(path, str | os.PathLike):
            raise ArgumentTypeError(f"TermList.load takes one path, not {type(path).__name__}. Join lists with `|`.")
        return cls._from_entries(read_entries(path, str(path)) if is_saved_list(path) else cls._read(path, encoding))

    @classmethod
    def of(cls, value: "TermSource") -> "TermList":
        """The list that a `terms` argument stands for."""
        if isinstance(value, TermList):
            return value
        if isinstance(value, Mapping):
            return cls(value)
        if isinstance(value, str | os.PathLike):
            return cls.load(value)
        raise ArgumentTypeError(
            f"`terms` takes a TermList, a mapping or a path, not {value!r:.60}. `TermList()` is a list without terms."
        )

    # `lasa_hf.TermList` is a subclass that has these two. A checkpoint's own code knows only the saved format.
    @staticmethod
    def _read(path: StrPath, encoding: str | None) -> list[str]:
        raise LaSAError(f"{path} is not a saved term list, and reading any other kind needs `lasa_hf.TermList`.")

    def _table(self, suffix: str) -> bytes:
        raise LaSAError("Saving a term list as a table needs `lasa_hf.TermList`.")

    def save(self, path: StrPath) -> None:
        """Write the list atomically: as a table if the name ends in `.tsv`, `.csv` or `.xlsx`, else in its own format.

        A further `.gz` or `.xz` compresses either.
        """
        name = Path(Path(path).name.lower())
        form = (name.with_suffix("") if name.suffix in (".gz", ".xz") else name).suffix
        if form in _TABLE_SUFFIXES:
            data = compressed(self._table(form), name.suffix)
        else:
            data = self._gzipped if name.suffix == ".gz" else compressed(to_bytes(self._lines), name.suffix)
        write_atomically(path, data)

    @cached_property
    def _gzipped(self) -> bytes:
        # Kept, because the Trainer saves the tokenizer with every checkpoint.
        return compressed(to_bytes(self._lines), ".gz")

    def match(self, text: str) -> list[tuple[int, int, str]]:
        """The longest matches from left to right, as `(start, end, type)`: one for each of a term's types."""
        return [(start, end, kind) for start, end, types, _ in self.find(text) for kind in types]

    def find(self, text: str, nested: bool = False) -> list[TermMatch]:
        """The longest matches from left to right, each with its types and those under which its letter case agrees.

        Args:
            nested: Give every occurrence, also inside or across others, by start and the longer first.
        """
        if not isinstance(text, str):
            raise ArgumentTypeError(f"Terms are matched in one str, not in {type(text).__name__}.")
        return list(self._search.find(text, nested))

    def items(self) -> Iterator[tuple[str, str]]:
        """Each term as it was written, with a type: one pair for each spelling and type, sorted."""
        return ((term, kind) for _, term, kind in (entry.split("\t") for entry in self._entries))

    def links(self) -> Iterator[tuple[str, str, str]]:
        """Each name that has an id, as `(name, type, id)`, in the order given."""
        return ((name, kind, identifier) for _, identifier, name, kind in (link.split("\t") for link in self._links))

    @property
    def has_ids(self) -> bool:
        return bool(self._links)

    def link(
        self, text: str, entities: list[dict[str, Any]], labels: Iterable[str] = (), min_score: float = MIN_ID_SCORE
    ) -> list[dict[str, Any]]:
        """A text's entities with their `id`, `name` and `id_score`. A list without ids leaves them as they are.

        Args:
            entities: All those of the text, each with its `start`, `end` and `label`.
            labels: All the labels that entities can have. A type that is named like one is linked to no other.
            min_score: How like a listed name an entity has to be, from 0 to 1. Below that, all three are `None`.
        """
        return self._linker.link(text, entities, labels, min_score) if self._links and entities else entities

    @cached_property
    def _linker(self) -> Linker:
        return Linker(self.links())

    @cached_property
    def types(self) -> tuple[str, ...]:
        """All the types, sorted."""
        return tuple(sorted({entry.rpartition("\t")[2] for entry in self._lines}))

    @cached_property
    def checksum(self) -> str:
        return checksum(self._lines)

    @cached_property
    def _length(self) -> int:
        return sum(1 for _ in self)

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        return bool(self._lines)

    def __iter__(self) -> Iterator[str]:
        """Each term, in the first of its spellings."""
        last = None
        for key, term, _ in (entry.split("\t") for entry in self._entries):
            if key != last:
                yield term
            last = key

    def __contains__(self, term: object) -> bool:
        return isinstance(term, str) and self._search.holds(term)

    def __or__(self, other: "TermList") -> Self:
        if not isinstance(other, TermList):
            return NotImplemented
        # The later list's ids for a name replace the earlier one's, so that adding a row can correct an id.
        later = set(map(_named, other._links)) if self._links else set()
        names = {each[:2] for each in later}
        kept = (link for link in self._links if not later or (own := _named(link)) in later or own[:2] not in names)
        return self._from_entries([*self._entries, *kept, *other._lines])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TermList) and self._lines == other._lines

    def __hash__(self) -> int:
        return hash(self.checksum)

    def __repr__(self) -> str:
        return f"<TermList of {len(self):,} terms in {len(self.types):,} types>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # `datasets` fingerprints the pickle. Sorted text hashes fast and alike in every process; a set does neither.
        return type(self), (), (b"".join(to_blocks(self._lines)),)

    def __setstate__(self, state: tuple[bytes]) -> None:
        self._hold([line[:-1].decode() for line in io.BytesIO(state[0])])


TermSource = TermList | Mapping[str, Types] | StrPath

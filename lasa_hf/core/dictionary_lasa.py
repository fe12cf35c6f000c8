"""The phrase dictionary, which decides where spans fall: its search, its file and its class.

The file is UTF-8 text, gzipped or not: a line of JSON, the sorted phrases one to a line, an empty line, then their
counts in the same order. Two columns compress better and load faster than one row per phrase.
"""

import hashlib
import io
import json
import os
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from .checkpoint_lasa import check_format_version
from .errors_lasa import ArgumentTypeError, LaSAError
from .files_lasa import StrPath, compressed, open_decompressed, write_atomically
from .ngram_index_lasa import NgramIndex
from .words_lasa import LINE_END, NOT_A_WORD, lookup_key, split_tokens

Node = dict[str | None, Any]

_PHRASE_END = None
_LEAF: Node = {_PHRASE_END: None}
_MAX_FIRST_WORDS = 200_000
_MAX_KEPT_WORD_LENGTH = 64


class PhraseTrie(dict[str, Node]):
    """Phrases as nested dicts of words. A first word's branch is built when it is first met, so loading is quick."""

    def __init__(self, sorted_phrases: list[str]):
        self._phrases = sorted_phrases

    def __missing__(self, first_word: str) -> Node:
        branch: Node = {}
        # "!" is the character after the space.
        start, stop = (bisect_left(self._phrases, first_word + mark) for mark in " !")
        # Backwards, a phrase comes after all that continue it, so the shared leaf never has to grow.
        for phrase in reversed(self._phrases[start:stop]):
            _, *middle, last = phrase.split(" ")
            node = branch
            for word in middle:
                node = node.setdefault(word, {})
            node.setdefault(last, _LEAF)[_PHRASE_END] = None
        if branch or (len(self) < _MAX_FIRST_WORDS and len(first_word) <= _MAX_KEPT_WORD_LENGTH):
            self[first_word] = branch
        return branch

    def span_ends(self, keys: list[str], key_ends: list[int]) -> list[int]:
        """Where each span ends, taking the longest phrase from left to right. Line ends are no spans."""
        keys = [*keys, LINE_END]  # In no phrase, so it stops the search.
        ends = []
        last, total = 0, len(key_ends)
        while last < total:
            if (word := keys[last]) != LINE_END:
                reach = last + 1
                node = self[word]
                while (word := keys[reach]) in node:
                    node = node[word]
                    if _PHRASE_END in node:
                        last = reach
                    reach += 1
                ends.append(key_ends[last])
            last += 1
        return ends


FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 30

_FORMAT_NAME = "lasa-dictionary"


@dataclass(frozen=True)
class DictionaryContents:
    """A dictionary as it is stored. `phrases` and `counts` hold one entry per line, each ending in a line feed."""

    phrases: str
    counts: str
    max_words: int
    source: str
    license: str

    def __len__(self) -> int:
        return self.counts.count("\n")

    def checksum(self) -> str:
        digest = hashlib.sha256(json.dumps([self.max_words, self.source, self.license]).encode())
        for column in (self.phrases, self.counts):
            digest.update(column.encode())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        header = {
            "format": _FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "entries": len(self),
            "max_words": self.max_words,
            "source": self.source,
            "license": self.license,
            "sha256": self.checksum(),
        }
        return f"{json.dumps(header)}\n{self.phrases}\n{self.counts}".encode()


def _decode_utf8(data: bytes, name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise LaSAError(f"{name}, line {line}: not valid UTF-8. Save the file as UTF-8.") from error


def read_text(path: StrPath, decode_list: Callable[[bytes, str], str] = _decode_utf8) -> str:
    """The text of a dictionary or a phrase list, with line feeds as line ends."""
    too_large = LaSAError(f"{path} is over the limit for a dictionary, {MAX_FILE_BYTES >> 20} MiB of text.")
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise too_large
    data = bytearray()
    with open_decompressed(path, str(path)) as stream:
        while block := stream.read(1 << 24):
            data += block
            if len(data) > MAX_FILE_BYTES:
                raise too_large
    # A saved dictionary is UTF-8, while a list is as its author saved it.
    text = (_decode_utf8 if data.startswith(b"{") else decode_list)(bytes(data), str(path))
    if not text or text.isspace():
        raise LaSAError(f"{path} is empty.")
    return text


def has_header(text: str) -> bool:
    """Whether this claims to be a saved dictionary. No usable phrase begins with a brace."""
    return text.startswith("{")


def parse(text: str, path: StrPath) -> DictionaryContents:
    """Read a saved dictionary, checking its version, entry count and checksum."""
    header_end = text.find("\n")
    try:
        header = json.loads(text[:header_end])
    except ValueError as error:
        raise LaSAError(f"{path}, line 1: the header is cut off, or this is not a LaSA dictionary.") from error
    if header.get("format") != _FORMAT_NAME:
        raise LaSAError(f"{path} is JSON, not a LaSA dictionary or a list with one phrase to a line.")
    check_format_version(header.get("format_version"), str(path), FORMAT_VERSION)

    divide = text.find("\n\n", header_end)
    phrases, counts = (text[header_end + 1 : divide + 1], text[divide + 2 :]) if divide >= 0 else ("", "")
    if counts.endswith("\n"):
        counts = f"{counts.rstrip()}\n".lstrip()  # Editors add blank lines.
    contents = DictionaryContents(phrases, counts, *map(header.get, ("max_words", "source", "license")))
    if len(contents) != header.get("entries"):
        raise LaSAError(
            f"{path} is cut off or was edited: it declares {header.get('entries')!r} entries and holds "
            f"{len(contents)} whole ones."
        )
    if contents.checksum() != header.get("sha256"):
        raise LaSAError(f"{path} is damaged or was edited: its checksum does not match.")
    return contents


MAX_PHRASE_WORDS = 16


def _phrase_key(phrase: str) -> str | None:
    """The form in which a phrase is stored, or `None` if it could never match."""
    keys = list(map(lookup_key, split_tokens(phrase.strip())))
    if not 2 <= len(keys) <= MAX_PHRASE_WORDS or NOT_A_WORD in keys or LINE_END in keys:
        return None
    return " ".join(keys)


def _describe_unusable(places: Sequence[str]) -> str:
    shown = ", ".join(places[:3]) + (f" and {len(places) - 3} more" if len(places) > 3 else "")
    return f"a phrase is 2 to {MAX_PHRASE_WORDS} words without punctuation, so these can never match: {shown}"


def _to_contents(counts: Mapping[str, int], source: str, license: str) -> DictionaryContents:
    keys = sorted(counts)
    return DictionaryContents(
        phrases="\n".join([*keys, ""]),
        counts="\n".join([*map(str, map(counts.get, keys)), ""]),
        max_words=max((key.count(" ") + 1 for key in keys), default=1),
        source=source,
        license=license,
    )


class PhraseDictionary:
    """An immutable set of phrases, matched without regard to case, spacing or Unicode spelling.

    Args:
        phrases: The phrases, or a mapping from each to its count in a corpus. An entry that could never match (one
            word, more than 16, or punctuation) is left out with a warning.
        source: Where the phrases came from, for credit. Saved with them.
        license: The terms that they come under. Saved with them.

    Example:
        >>> dictionary = PhraseDictionary(["New York", "as well as"])
        >>> "new  york" in dictionary, len(dictionary)
        (True, 2)
    """

    _decode_list = staticmethod(_decode_utf8)

    def __init__(self, phrases: Iterable[str] | Mapping[str, int] = (), *, source: str = "", license: str = ""):
        if isinstance(phrases, str | bytes | os.PathLike):
            raise ArgumentTypeError(
                "PhraseDictionary takes a list of phrases. To read a file, use PhraseDictionary.load."
            )
        counts: dict[str, int] = {}
        unusable = []
        for phrase in phrases:
            if not isinstance(phrase, str):
                raise ArgumentTypeError(f"A phrase is a str, not {phrase!r}.")
            count = phrases[phrase] if isinstance(phrases, Mapping) else 0
            if not hasattr(count, "__index__") or count < 0:
                raise LaSAError(f"The count of {phrase!r} has to be a whole number from 0 up, not {count!r}.")
            if key := _phrase_key(phrase):
                counts[key] = counts.get(key, 0) + int(count)
            else:
                unusable.append(repr(phrase[:60]))
        if unusable:
            warnings.warn(f"Left out of the dictionary: {_describe_unusable(unusable)}.", stacklevel=2)
        self.__setstate__(_to_contents(counts, source, license))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a saved dictionary, or a plain list with one phrase to a line. Either may be compressed."""
        text = read_text(path, cls._decode_list)
        return cls._from_contents(parse(text, path) if has_header(text) else _parse_list(text, path))

    @classmethod
    def of(cls, value: "PhraseDictionary | StrPath") -> "PhraseDictionary":
        """The dictionary that a `dictionary` argument stands for."""
        if isinstance(value, str | os.PathLike):
            return cls.load(value)
        if not isinstance(value, PhraseDictionary):
            raise ArgumentTypeError(f"`dictionary` takes a PhraseDictionary or a path, not {type(value).__name__}.")
        return value

    @classmethod
    def _from_contents(cls, contents: DictionaryContents) -> Self:
        dictionary = cls.__new__(cls)
        dictionary.__setstate__(contents)
        return dictionary

    @classmethod
    def _from_keys(cls, counts: Mapping[str, int], source: str, license: str) -> Self:
        """Skip normalising, for phrases that are made of look-up keys already."""
        return cls._from_contents(_to_contents(counts, source, license))

    def save(self, path: StrPath) -> None:
        """Write the dictionary atomically, compressed if the name ends in `.gz` or `.xz`."""
        suffix = os.path.splitext(path)[1]
        write_atomically(path, self._gzipped if suffix == ".gz" else compressed(self._contents.to_bytes(), suffix))

    @cached_property
    def _gzipped(self) -> bytes:
        # Kept, because the Trainer saves the tokenizer with every checkpoint.
        return compressed(self._contents.to_bytes(), ".gz")

    @cached_property
    def _index(self) -> NgramIndex:
        # For large batches. The trie is slower, but ready at once.
        return NgramIndex(self._phrases, len(self))

    @property
    def source(self) -> str:
        return self._contents.source

    @property
    def license(self) -> str:
        return self._contents.license

    @property
    def max_words(self) -> int:
        """The number of words in the longest phrase."""
        return self._contents.max_words

    @property
    def checksum(self) -> str:
        return self._contents.checksum()

    def items(self) -> Iterator[tuple[str, int]]:
        """Each phrase with its count, sorted by phrase. The count is 0 where none was given."""
        return zip(self, map(int, self._contents.counts.split()), strict=True)

    def most_frequent(self, size: int) -> Self:
        """A dictionary of the `size` phrases with the highest counts. Ties are broken by text."""
        if size < 0:
            raise LaSAError(f"A dictionary's size cannot be {size}.")
        if size >= len(self):
            return self
        # The sort is stable, and the phrases are in the order of their text.
        return self._from_keys(dict(sorted(self.items(), key=lambda item: -item[1])[:size]), self.source, self.license)

    def __len__(self) -> int:
        return len(self._phrases)

    def __iter__(self) -> Iterator[str]:
        return iter(self._phrases)

    def __contains__(self, phrase: object) -> bool:
        key = _phrase_key(phrase) if isinstance(phrase, str) else None
        if key is None:
            return False
        place = bisect_left(self._phrases, key)
        return self._phrases[place : place + 1] == [key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PhraseDictionary) and self._contents == other._contents

    def __hash__(self) -> int:
        return hash(self._contents)

    def __repr__(self) -> str:
        return f"<PhraseDictionary of {len(self):,} phrases>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # `datasets` fingerprints the pickle. Sorted text hashes fast and alike in every process; a set does neither.
        return type(self), (), self._contents

    def __setstate__(self, contents: DictionaryContents) -> None:
        self._contents = contents
        self._phrases = contents.phrases.split("\n")[:-1]
        self._trie = PhraseTrie(self._phrases)


def _parse_list(text: str, path: StrPath) -> DictionaryContents:
    """Read one phrase to a line, optionally followed by a tab and a count."""
    counts: dict[str, int] = {}
    unusable = []
    for number, line in enumerate(text.split("\n"), start=1):
        phrase, tab, count = line.strip().partition("\t")
        if not phrase or phrase.startswith("# "):
            continue
        phrase, count = (cell.strip().strip('"') for cell in (phrase, count))  # Spreadsheets quote cells.
        if tab and not (count.isascii() and count.isdigit()):
            raise LaSAError(f"{path}, line {number}: expected a whole-number count after the tab, not {count[:60]!r}.")
        if key := _phrase_key(phrase):
            counts[key] = counts.get(key, 0) + int(count or 0)
        else:
            unusable.append(f"line {number} ({phrase[:60]!r})")
    if not counts:
        raise LaSAError(f"{path} holds no usable phrase" + (f": {_describe_unusable(unusable)}." if unusable else "."))
    if unusable:
        warnings.warn(f"Left out of {path}: {_describe_unusable(unusable)}.", stacklevel=3)
    return _to_contents(counts, source="", license="")

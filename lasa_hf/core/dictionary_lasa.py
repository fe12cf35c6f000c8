"""The set of phrases that decides where spans fall."""

import gzip
import lzma
import os
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from .dictionary_file_lasa import DictionaryContents, has_header, parse, read_text
from .errors_lasa import ArgumentTypeError, LaSAError
from .files_lasa import StrPath, write_atomically
from .ngram_index_lasa import NgramIndex
from .trie_lasa import PhraseTrie
from .words_lasa import LINE_END, NOT_A_WORD, lookup_key, split_tokens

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
        text = read_text(path)
        return cls._from_contents(parse(text, path) if has_header(text) else _parse_list(text, path))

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
        data = self._gzipped if suffix == ".gz" else self._contents.to_bytes()
        write_atomically(path, lzma.compress(data) if suffix == ".xz" else data)

    @cached_property
    def _gzipped(self) -> bytes:
        # Kept, because the Trainer saves the tokenizer with every checkpoint.
        return gzip.compress(self._contents.to_bytes(), compresslevel=6, mtime=0)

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

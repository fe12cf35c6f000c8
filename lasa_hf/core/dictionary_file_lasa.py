"""The dictionary file format.

UTF-8 text, gzipped or not: a line of JSON, the sorted phrases one to a line, an empty line, then their counts in the
same order. Two columns compress better and load faster than one row per phrase.
"""

import gzip
import hashlib
import io
import json
import lzma
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from .checkpoint_lasa import FORMAT_VERSION, check_format_version
from .errors_lasa import LaSAError
from .files_lasa import StrPath, detect_encoding, undecodable, unify_line_ends

MAX_FILE_BYTES = 1 << 30
DECOMPRESSION_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError)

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


class _LargeReads:
    """lzma asks for 8 KB at a time, and waits for the GIL after each: most of its time when other threads are busy."""

    def __init__(self, file: BinaryIO):
        self._file = file
        self.seek, self.seekable = file.seek, file.seekable

    def read(self, size: int) -> bytes:
        return self._file.read(max(size, 1 << 20))


def decompressed(file: io.BufferedReader) -> BinaryIO:
    """Unwrap gzip or xz, going by the first bytes: the Hub's cache and users alike rename files."""
    magic = file.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return cast(BinaryIO, gzip.open(file))
    if magic.startswith(b"\xfd7zXZ\0"):
        return cast(BinaryIO, lzma.open(cast(BinaryIO, _LargeReads(file))))
    return file


def read_text(path: StrPath) -> str:
    """The text of a dictionary or a phrase list, with line feeds as line ends."""
    too_large = LaSAError(f"{path} is over the limit for a dictionary, {MAX_FILE_BYTES >> 20} MiB of text.")
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise too_large
    data = bytearray()
    try:
        with open(path, "rb") as file, decompressed(file) as stream:
            while block := stream.read(1 << 24):
                data += block
                if len(data) > MAX_FILE_BYTES:
                    raise too_large
    except DECOMPRESSION_ERRORS as error:
        raise LaSAError(f"{path} is cut off or damaged: {error}. Copy or download it again.") from error
    try:
        text = unify_line_ends(data.decode(detect_encoding(bytes(data[:4096]), path)))
    except UnicodeDecodeError as error:
        raise undecodable(error, path) from error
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
    check_format_version(header.get("format_version"), str(path))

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

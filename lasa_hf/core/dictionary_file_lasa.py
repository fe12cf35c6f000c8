"""The dictionary file format.

UTF-8 text, gzipped or not: a line of JSON, the sorted phrases one to a line, an empty line, then their counts in the
same order. Two columns compress better and load faster than one row per phrase.
"""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path

from .checkpoint_lasa import check_format_version
from .errors_lasa import LaSAError
from .files_lasa import StrPath, open_decompressed
from .host_lasa import host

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


def read_text(path: StrPath) -> str:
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
    try:
        # A saved dictionary is UTF-8, while a list is as its author saved it.
        decode = None if data.startswith(b"{") else host.decode
        text = decode(bytes(data), str(path)) if decode else io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise LaSAError(f"{path}, line {line}: not valid UTF-8. Save the file as UTF-8.") from error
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

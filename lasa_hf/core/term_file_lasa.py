"""The term list's own file format.

UTF-8 text, gzipped or not: a line of JSON, then the sorted entries, one to a line. An entry is a term's folded units
with a space after each, a tab, the term as written, a tab and one type.
"""

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from .checkpoint_lasa import check_format_version
from .errors_lasa import LaSAError
from .files_lasa import StrPath, open_decompressed

FORMAT_VERSION = 1
TERMS_FILE = "terms.lasa.gz"
MAX_FILE_BYTES = 1 << 30

_FORMAT_NAME = "lasa-terms"
_SIGNATURE = json.dumps({"format": _FORMAT_NAME}).removesuffix("}").encode()
_BLOCK_ENTRIES = 1 << 14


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
        "format_version": FORMAT_VERSION,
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

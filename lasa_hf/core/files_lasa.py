"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import os
import uuid
from pathlib import Path

from .errors_lasa import LaSAError

StrPath = str | os.PathLike[str]

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def detect_encoding(head: bytes, path: StrPath) -> str:
    """The codec for a file that begins with `head`: the one its byte order mark names, or else UTF-8."""
    if head.startswith(_LFS_POINTER):
        raise LaSAError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.")
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" in head:
        raise LaSAError(f"{path} is not text: it is binary, or UTF-16 without a byte order mark. Save it as UTF-8.")
    return "utf-8-sig"


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def undecodable(error: UnicodeDecodeError, path: StrPath, lines_before: int = 0) -> LaSAError:
    """Restate a decoding error with its file and line."""
    before = unify_line_ends(error.object[: error.start].decode(error.encoding, "replace"))
    line = lines_before + before.count("\n") + 1
    return LaSAError(f"{path}, line {line}: not valid {error.encoding.upper()}. Save the file as UTF-8.")


def temporary_sibling(path: Path) -> Path:
    """A hidden, unused name from which a rename to `path` is atomic."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")


def write_atomically(path: StrPath, data: bytes) -> None:
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_sibling(path)
    try:
        temporary.write_bytes(data)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)

"""Reading compressed files, and writing files whole or not at all."""

import gzip
import lzma
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from .errors_lasa import LaSAError

StrPath = str | os.PathLike[str]

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class _LargeReads:
    """lzma asks for 8 KB at a time, and waits for the GIL after each: most of its time when other threads are busy."""

    def __init__(self, file: BinaryIO):
        self._file = file
        self.seek, self.seekable, self.fileno = file.seek, file.seekable, file.fileno

    def read(self, size: int) -> bytes:
        return self._file.read(max(size, 1 << 20))


@contextmanager
def open_decompressed(path: StrPath, name: str) -> Iterator[BinaryIO]:
    """Unwrap gzip or xz, going by the first bytes: the Hub's cache and users alike rename files."""
    with open(path, "rb") as file:
        start = file.peek(len(_LFS_POINTER))
        if start.startswith(_LFS_POINTER):
            raise LaSAError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.")
        stream = cast(BinaryIO, gzip.open(file)) if start.startswith(b"\x1f\x8b") else file  # noqa: SIM115
        if start.startswith(b"\xfd7zXZ\0"):
            stream = cast(BinaryIO, lzma.open(cast(BinaryIO, _LargeReads(file))))  # noqa: SIM115
        try:
            with stream:
                yield stream
        except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise LaSAError(f"{name} is cut off or damaged: {error}. Copy or download it again.") from error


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

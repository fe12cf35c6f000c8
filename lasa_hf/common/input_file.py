"""A user's file, whatever its compression, encoding and line ends."""

import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath, open_decompressed
from .decoding import EncodedText

MAX_LINE_CHARACTERS = 1 << 24
# A JSON file, a document, or a line whose text may be too long without stopping the run.
MAX_ROW_CHARACTERS = 1 << 28
# Text packs to between a third and a thirtieth of its size. Up to this many bytes, any ratio is harmless.
MAX_PACKING_RATIO, ALWAYS_UNPACKED_BYTES = 200, 1 << 25
STANDARD_INPUT = "-"

_BLOCK_SIZE = 1 << 20
_HEAD_LINES = 1000


def content_suffix(path: StrPath) -> str:
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in (".gz", ".xz") else name).suffix


def check_unpacked(name: str, size: int, packed_size: int) -> None:
    if size > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_size):
        raise LaSAError(
            f"{name} unpacks to over {ALWAYS_UNPACKED_BYTES >> 20} MiB and over {MAX_PACKING_RATIO} times its size, "
            "which is the limit. If it does hold that much data, give it as an uncompressed text file."
        )


class _Unpacking(io.RawIOBase):
    """Checks the limit as it is read, since neither gzip nor xz states a size that can be trusted."""

    def __init__(self, stream: BinaryIO, name: str):
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), _BLOCK_SIZE))
        check_unpacked(self._name, self._stream.tell(), os.lseek(self.fileno(), 0, os.SEEK_CUR))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _open_within_limit(path: Path, name: str) -> Iterator[BinaryIO]:
    with open_decompressed(path, name) as stream:
        yield stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(_Unpacking(stream, name))


class InputFile(EncodedText):
    """A file that can be read more than once. A pipe is copied to a temporary file for that."""

    def __init__(self, path: StrPath, encoding: str | None = None):
        name, self.path = os.fspath(path), Path(path)
        if name == STANDARD_INPUT:
            name, self.path = "standard input", self._copy(sys.stdin.buffer)
        elif not self.path.is_file():
            with open(path, "rb") as pipe:
                self.path = self._copy(pipe)
        super().__init__(name, partial(_open_within_limit, self.path, name), encoding)
        self.line_limit = MAX_LINE_CHARACTERS
        self.suffix = content_suffix(path)
        with self._open_bytes() as stream:
            self.first_bytes = stream.read(4096)

    def _copy(self, stream: BinaryIO) -> Path:
        descriptor, path = tempfile.mkstemp(prefix="lasa-")
        weakref.finalize(self, os.unlink, path)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy)
        return Path(path)

    @cached_property
    def uncompressed_path(self) -> Path:
        """For formats that are read out of order."""
        with self._open_bytes() as stream:
            return self.path if stream.seekable() else self._copy(stream)

    def check_text(self) -> None:
        """Meet a bad byte now, and not an hour into the work."""
        with self.text() as text:
            while text.read(_BLOCK_SIZE):
                pass

    def whole(self, limit: int, form: str, advice: str) -> str:
        """The text, for a format that is parsed whole. Only a packed file has to be read to learn its size."""
        with self.text() as stream:
            if self.path.stat().st_size > limit or len(text := stream.read(limit + 1)) > limit:
                raise LaSAError(f"{self.name} is over the limit of {limit:,} bytes of {form}. {advice}")
        return text

    def lines(self) -> Iterator[str]:
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(self.line_limit + 2), ""), start=1):
                if len(line.removesuffix("\n")) > self.line_limit:
                    raise LaSAError(
                        f"{self.name}, line {number}: over the limit of {self.line_limit:,} characters to a line."
                    )
                # Files that were joined keep their byte order marks.
                yield line.removeprefix("\ufeff")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to infer the format from."""
        with self.text() as text:
            start = text.read(_BLOCK_SIZE)
        lines = start.removesuffix("\n").split("\n", _HEAD_LINES)[:_HEAD_LINES]
        last_is_cut = len(start) == _BLOCK_SIZE and len(lines) > 1
        return lines[:-1] if last_is_cut else lines

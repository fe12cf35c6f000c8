"""A data file's bytes and text, whatever its compression, encoding and line ends."""

import codecs
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TextIO

from ..common.messages import quoted
from ..core.dictionary_file_lasa import DECOMPRESSION_ERRORS, decompressed
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath, detect_encoding, unify_line_ends
from ..phrases.corpus import MAX_LINE_CHARACTERS, content_suffix

STANDARD_INPUT = "-"

_BLOCK_SIZE = 1 << 20
_HEAD_LINES = 1000
_WESTERN = "windows-1252"
# Other code pages, read as Windows-1252, give rare signs and long runs of accents; so does UTF-8 with a stray byte.
_SIGNS = "\xa0œŒ‘’“”„–—…•€£¡¿«»°©®™§ºª´·½²"
_NOT_WESTERN = re.compile(
    rf"[^\x00-\x7fÀ-ÏÑ-ÖØ-Üß-ïñ-öø-ü{_SIGNS}]|[À-ÿ]{{4}}|[a-z][À-Ü]|[Â-Ü][{_SIGNS}]|[à-ï][{_SIGNS}]{{2}}"
)


class DataFile:
    """A file that can be read more than once. A pipe is copied to a temporary file for that."""

    def __init__(self, path: StrPath, encoding: str | None = None):
        self.name = os.fspath(path)
        self.suffix = content_suffix(path)
        self.cautions: list[str] = []
        self._path = Path(path)
        self._given_encoding = encoding
        if self.name == STANDARD_INPUT:
            self.name, self._path = "standard input", self._copy(sys.stdin.buffer)
        elif not self._path.is_file():
            with open(path, "rb") as pipe:
                self._path = self._copy(pipe)
        with self._bytes() as stream:
            self.first_bytes = stream.read(4096)

    def _copy(self, stream: BinaryIO) -> Path:
        descriptor, path = tempfile.mkstemp(prefix="lasa-")
        weakref.finalize(self, os.unlink, path)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy)
        return Path(path)

    @contextmanager
    def _bytes(self) -> Iterator[BinaryIO]:
        try:
            with open(self._path, "rb") as file, decompressed(file) as stream:
                yield stream
        except DECOMPRESSION_ERRORS as error:
            raise LaSAError(f"{self.name} is cut off or damaged: {error}.") from error

    @cached_property
    def uncompressed_path(self) -> Path:
        """For formats that are read out of order."""
        with self._bytes() as stream:
            return self._path if isinstance(stream, io.BufferedReader) else self._copy(stream)

    @cached_property
    def encoding(self) -> str:
        """A codec that the whole file is valid in."""
        encoding = self._given_encoding or self._apparent_encoding()
        line = self._first_invalid_line(encoding)
        if line is None:
            return encoding
        if not self._given_encoding and encoding == "utf-8" and (word := self._western_word()):
            self.cautions.append(
                f"{self.name} is not UTF-8, so it is read as Windows-1252. If {quoted(word)} in line {line} looks "
                "wrong, name the right encoding with `encoding`."
            )
            return _WESTERN
        raise LaSAError(
            f"{self.name}, line {line}: not valid {encoding.upper()}. Name the file's encoding with `encoding`, "
            "such as windows-1252, windows-1251 or shift-jis."
        )

    def _apparent_encoding(self) -> str:
        head = self.first_bytes
        even, odd = head[::2].count(0), head[1::2].count(0)
        if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            if max(even, odd) > len(head) / 4 > 10 * min(even, odd):
                return "utf-16-le" if odd > even else "utf-16-be"
            if even + odd <= 1 + len(head) / 500:
                head = head.replace(b"\0", b" ")  # A stray NUL does not make a file binary.
        return detect_encoding(head, self.name).removesuffix("-sig")

    def _decoded_blocks(self, encoding: str) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(encoding)()
        with self._bytes() as stream:
            while block := stream.read(_BLOCK_SIZE):
                yield decoder.decode(block)
        yield decoder.decode(b"", final=True)

    def _first_invalid_line(self, encoding: str) -> int | None:
        line = 1
        try:
            for block in self._decoded_blocks(encoding):
                line += block.count("\n") or block.count("\r")
        except UnicodeDecodeError as error:
            return line + unify_line_ends(error.object[: error.start].decode(encoding, "replace")).count("\n")
        except UnicodeError:
            return line
        return None

    def _western_word(self) -> str | None:
        """The first word with an accent or the like, if the whole file reads naturally as Windows-1252."""
        word = None
        try:
            for block in self._decoded_blocks(_WESTERN):
                if _NOT_WESTERN.search(block):
                    return None
                if not word and (match := re.search(r"[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}", block)):
                    word = match.group()
        except UnicodeDecodeError:
            return None
        return word

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        """The text, with line feeds as line ends."""
        codec = encoding or self.encoding
        with self._bytes() as stream, io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec) as text:
            yield text

    def lines(self) -> Iterator[str]:
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 2), ""), start=1):
                if len(line.removesuffix("\n")) > MAX_LINE_CHARACTERS:
                    raise LaSAError(
                        f"{self.name}, line {number}: over the limit of {MAX_LINE_CHARACTERS:,} characters to a line."
                    )
                # Files that were joined keep their byte order marks.
                yield line.removeprefix("\ufeff")

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to infer the format from."""
        try:
            # Checking all of a large corpus can wait.
            with self.text(self._given_encoding or self._apparent_encoding()) as text:
                start = text.read(_BLOCK_SIZE)
        except UnicodeError:
            with self.text() as text:
                start = text.read(_BLOCK_SIZE)
        lines = start.removesuffix("\n").split("\n", _HEAD_LINES)[:_HEAD_LINES]
        last_is_cut = len(start) == _BLOCK_SIZE and len(lines) > 1
        return lines[:-1] if last_is_cut else lines

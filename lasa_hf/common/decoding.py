"""Turning bytes into text, as a stream."""

import codecs
import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import BinaryIO, TextIO

from ..core.errors_lasa import LaSAError
from .messages import logger, quoted, warn

BLOCK_SIZE = 1 << 20

_WESTERN = "windows-1252"
_ENCODINGS = ["utf-8", _WESTERN, "utf-16", "utf-32"]
_UNMARKED = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_ASCII = re.compile(r"[\n -~]")
# To the line's end, four bytes at a time, and on to where no character of UTF-8 or UTF-16 is cut in two.
_SAMPLE = re.compile(rb"(?s)....(?:[^\n]{4}){0,255}+(?:....)+?(?<![\xd8-\xdb])(?<![\xd8-\xdb].)(?![\x80-\xbf])|.*")


def _sample(stream: BinaryIO) -> bytes:
    """The first line in which encodings differ, however late it comes. Empty if there is none."""
    while block := stream.read(BLOCK_SIZE):
        if not block.isascii() or b"\0" in block:
            start = len(block) - len(block.lstrip(bytes(range(1, 128))))
            return _SAMPLE.match(block + stream.read(4096), start - start % 4)[0]  # type: ignore[index]
    return b""


def _detect(sample: bytes) -> str:
    from charset_normalizer import from_bytes  # The runtime does without it until it reads a user's file.

    candidates = _ENCODINGS + _UNMARKED * (b"\0" in sample)
    matches = from_bytes(sample, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    # The reading that is most ASCII, since the library's own ranking takes "€5,a" in UTF-8 for Windows-1252.
    shares = {read.encoding: (len(_ASCII.findall(str(read))) + 1) / (len(str(read)) + 1) for read in matches}
    return codecs.lookup(max(shares, key=shares.__getitem__, default="utf-8")).name.replace("cp1252", _WESTERN)


class EncodedText:
    """Text in bytes that `open_bytes` gives from their start, as often as it is called."""

    def __init__(self, name: str, open_bytes: Callable[[], AbstractContextManager[BinaryIO]], encoding: str | None):
        self.name = name
        self._open_bytes = open_bytes
        self._given_encoding = encoding

    @cached_property
    def encoding(self) -> str:
        with self._open_bytes() as stream:
            start = stream.read(4096)
        with self._open_bytes() as stream:
            encoding = codecs.lookup(self._given_encoding).name if self._given_encoding else _detect(_sample(stream))
        # A stray NUL does not make a file binary.
        if not self._given_encoding and start.decode(encoding, "replace").count("\0") > 1 + len(start) / 500:
            raise LaSAError(f"{self.name} is not text. If it should be, name its encoding with `encoding`.")
        return encoding

    @property
    def cautions(self) -> list[str]:
        """Any other code page reads as Windows-1252 too, and only the user can tell."""
        if self._given_encoding or self.encoding != _WESTERN:
            return []
        with self.text() as text:
            number, line = next(item for item in enumerate(text, start=1) if not item[1].isascii())
        word = re.findall(r"[A-Za-z]{0,20}[^\0-\x7f]\w{0,20}", line)[0]
        return [
            f"{self.name} is not UTF-8, so it is read as Windows-1252. If {quoted(word)} in line {number} looks "
            "wrong, name the right encoding with `encoding`, or save the file as UTF-8."
        ]

    def announce(self) -> None:
        """Say which encoding was taken, unless it is UTF-8."""
        if cautions := self.cautions:
            warn(*cautions)
        elif self.encoding != "utf-8" and not self._given_encoding:
            logger.warning(f"Reading {self.name!r} as {self.encoding.upper()}.")

    @contextmanager
    def _decoded(self, errors: str, newline: str | None = None) -> Iterator[TextIO]:
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self._open_bytes() as stream, io.TextIOWrapper(stream, codec, errors, newline) as text:
            yield text

    @contextmanager
    def text(self, keep_line_ends: bool = False) -> Iterator[TextIO]:
        """The text, by default with line feeds as line ends."""
        try:
            with self._decoded("strict", "" if keep_line_ends else None) as text:
                yield text
        except UnicodeError as error:
            line = 1
            with suppress(UnicodeError), self._decoded("replace") as marked, self._decoded("ignore") as dropped:
                while (next_line := marked.readline()) and next_line == dropped.readline():
                    line += 1
            raise LaSAError(
                f"{self.name}, line {line}: not valid {self.encoding.upper()}. Save the file as UTF-8, or name its "
                "encoding with `encoding`, such as windows-1252, windows-1251 or shift-jis."
            ) from error


def decode(data: bytes, name: str) -> str:
    encoded = EncodedText(name, lambda: io.BytesIO(data), None)
    encoded.announce()
    with encoded.text() as text:
        return text.read()

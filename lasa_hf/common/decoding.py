"""Turning bytes into text."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import BinaryIO, TextIO

from ..core.errors_lasa import LaSAError
from .messages import quoted, warn

# A larger file is judged by its start, so that a corpus need not fit in memory.
MAX_DETECTED_BYTES = 1 << 26

# Rarer ones, such as the Baltic code page, would take some short Western files for theirs.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "mac-roman"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
_NAMES = {"ascii": "utf-8", "utf-8-sig": "utf-8"} | {f"cp{page}": f"windows-{page}" for page in range(1250, 1259)}
# A few accents fit several code pages about as well, and then the commonest is right.
_HEAD_START = {"cp1252": 0.01}


def _detect(data: bytes) -> str | None:
    import chardet  # Only those who read a user's file wait for it.

    data = data.replace(b"\x1b", b" ")  # Terminal colours would count as binary.
    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=MAX_DETECTED_BYTES, compat_names=False, include_encodings=_ENCODINGS
    )
    found = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))
    if found["encoding"] and not found["encoding"].startswith(("utf", "ascii")):
        # No code page is mostly valid UTF-8 by chance. Read as UTF-8, the stray bytes get an error with their line.
        text = data.decode("utf-8", "replace")
        if len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count("\ufffd"):
            return "utf-8"
    return found["encoding"]


class EncodedText:
    """Text in bytes that `open_bytes` gives from their start, as often as it is called."""

    def __init__(self, name: str, open_bytes: Callable[[], AbstractContextManager[BinaryIO]], encoding: str | None):
        self.name = name
        self._open_bytes = open_bytes
        self._given_encoding = encoding

    @cached_property
    def encoding(self) -> str:
        if not (found := self._given_encoding):
            with self._open_bytes() as stream:
                found = _detect(stream.read(MAX_DETECTED_BYTES + 1))
        if not found:
            raise LaSAError(f"{self.name} is not text. If it should be, name its encoding with `encoding`.")
        name = codecs.lookup(found).name
        return _NAMES.get(name, name)

    @property
    def cautions(self) -> list[str]:
        """Outside Unicode an encoding is a guess, so the user gets a word to check it by."""
        if self._given_encoding or self.encoding.startswith("utf"):
            return []
        with self.text() as text:
            for number, line in enumerate(text, start=1):
                if word := re.search(r"[A-Za-z]{0,20}[^\0-\x7f]\w{0,20}", line):
                    return [
                        f"{self.name} is not UTF-8, so it is read as {self.encoding.capitalize()}. If "
                        f"{quoted(word[0])} in line {number} looks wrong, name the right encoding with `encoding`, "
                        "or save the file as UTF-8."
                    ]
        return []

    def announce(self) -> None:
        for caution in self.cautions:
            warn(caution)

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

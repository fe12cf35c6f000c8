"""Where a command's result goes: standard output, or a file that is replaced only once it is complete."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .messages import UsageError
from .reporting import utf8_output
from .terminal import printable_lines


def _same_file(one: Path, other: Path) -> bool:
    both_exist = one.exists() and other.exists()
    return one.samefile(other) if both_exist else os.path.realpath(one) == os.path.realpath(other)


def check_output_file(output: Path, inputs: Iterable[Path], role: str) -> None:
    """Fail before the work, not after it."""
    from lasa_hf.core.files_lasa import check_writable

    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file.")
    if not (output.is_fifo() or output.is_char_device()) and any(_same_file(output, path) for path in inputs):
        raise UsageError(f"{output} is part of the {role}. Name another file to write.")
    try:
        check_writable(output)
    except OSError as error:
        raise UsageError(f"{output} cannot be written: {error.strerror}: {error.filename}.") from error


def check_output(output: Path | None, model: str, data: str | None) -> None:
    """Refuse a file that cannot be written, or that belongs to the model or the data."""
    if output:
        inputs = [*Path(model).glob("*"), *Path(model).glob("adapter/*")]
        if data is not None:
            inputs += [Path(data), *Path(data).glob("*"), *Path(data).glob("data/*")]
        check_output_file(output, inputs, "input")


class _Terminal(io.StringIO):
    def write(self, text: str) -> int:
        return sys.stdout.write(printable_lines(text))


@contextmanager
def open_output(path: Path | None, encoding: str) -> Iterator[TextIO]:
    from lasa_hf.core import files_lasa

    if path is None:
        with utf8_output() as stream:
            yield _Terminal() if stream.isatty() else stream
    else:
        with files_lasa.open_output(path) as file:
            # What reads a pipe expects no byte order mark.
            text = io.TextIOWrapper(file, encoding if file.seekable() else "utf-8", newline="")
            yield text
            text.detach()

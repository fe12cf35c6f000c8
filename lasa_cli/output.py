"""Where a command's result goes: standard output, or a file that is replaced only once it is complete."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .commands import check_output_file
from .reporting import utf8_output
from .terminal import printable_lines


def check_output(output: Path | None, model: str, data: str | None) -> None:
    """Refuse a file that cannot be written, or that belongs to the model or the data."""
    if output and (output.is_file() or output.is_dir() or not output.exists()):
        inputs = [*Path(model).glob("*"), *Path(model).glob("adapter/*")]
        if data is not None:
            inputs += [Path(data), *Path(data).glob("*"), *Path(data).glob("data/*")]
        check_output_file(output, inputs, "input")


class _Terminal(io.StringIO):
    def write(self, text: str) -> int:
        return sys.stdout.write(printable_lines(text))


@contextmanager
def open_output(path: Path | None, encoding: str) -> Iterator[TextIO]:
    from lasa_hf.core.files_lasa import temporary_sibling

    if path is None:
        with utf8_output() as stream:
            yield _Terminal() if stream.isatty() else stream
    elif path.exists() and not path.is_file():  # A pipe or a device, which must not be replaced.
        with open(path, "w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = temporary_sibling(path)
        try:
            with open(temporary, "w", encoding=encoding, newline="") as stream:
                yield stream
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)

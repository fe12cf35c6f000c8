"""The one guard for every file that a command writes: it never replaces an input, nor anyone's work unasked."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..core.errors_lasa import LaSAError, OutputExistsError
from ..core.files_lasa import StrPath, check_writable, destination, open_output

STANDARD_OUTPUT = "-"


def check_apart(output: StrPath, inputs: Iterable[object]) -> None:
    """Refuse to write an input, by any of its names, or into a folder that is read. What is no path is passed over."""
    place = Path(os.path.realpath(output))
    for source in (Path(each) for each in inputs if isinstance(each, str | os.PathLike)):
        files = (file for file in (source, *source.rglob("*")) if file.is_file()) if place.is_file() else ()
        if place.is_relative_to(os.path.realpath(source)) or any(map(place.samefile, files)):
            where = f" {source}. Name a place outside that folder." if source.is_dir() else ". Choose another name."
            raise LaSAError(f"{output} is part of the input{where}")


class Output:
    """Make it before the work, so that a refusal costs no time. A pipe or a device holds nothing to lose."""

    def __init__(self, path: StrPath, inputs: Iterable[object], overwrite: bool):
        self.path, self._overwrite = Path(path), overwrite
        self._is_standard = os.fspath(path) == STANDARD_OUTPUT
        self.is_file = not self._is_standard and destination(path) is not None
        if not self.is_file:
            return
        check_apart(path, inputs)
        check_writable(path)
        if self._may_hold_work():
            raise OutputExistsError(f"{path} exists already. Choose another name, or pass `overwrite=True`.")

    def _may_hold_work(self) -> bool:
        return self.is_file and not self._overwrite and self.path.exists() and self.path.stat().st_size > 0

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if self._is_standard:
            yield sys.stdout.buffer
            return
        with open_output(self.path) as stream:
            yield stream
            if self._may_hold_work():
                stream.flush()
                spare = shutil.copy(stream.name, self.path.with_stem(f"{self.path.stem}.{uuid.uuid4().hex[:8]}"))
                raise OutputExistsError(f"{self.path} was saved meanwhile, and is kept. The result is in {spare}.")

    def write(self, content: bytes) -> None:
        with self.open() as stream:
            stream.write(content)

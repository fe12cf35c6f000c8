"""Rows on disk, for work that goes through them several times in flat memory."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator

from .table import Row


class Spool:
    """Reading them back takes a fraction of the time that parsing a workbook or a folder again would."""

    def __init__(self, rows: Iterable[Row]):
        descriptor, self._path = tempfile.mkstemp(prefix="lasa-")
        weakref.finalize(self, os.unlink, self._path)
        self._count = 0
        with open(descriptor, "wb") as file:
            for row in rows:
                pickle.dump(tuple(row), file)
                self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        with open(self._path, "rb") as file:
            for _ in range(self._count):
                yield Row(*pickle.load(file))

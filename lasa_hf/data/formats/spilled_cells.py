"""Texts whose commas were not quoted, in a file that a spreadsheet then padded: `label,text,,`."""

import csv
import re

from ...common.input_file import InputFile
from ..names import KNOWN, name_key
from ..omissions import Places

_MOST_TITLE_LINES = 20
_UNNAMED = re.compile(r"^Unnamed: \d+$")  # What pandas calls such a column.


class Spills:
    """Joins the pieces again. In prose a space follows a comma, and between cells none does."""

    def __init__(self, file: InputFile, delimiter: str):
        self._name, self._delimiter = file.name, delimiter
        rows = [self._split(line) for line in file.head[:_MOST_TITLE_LINES] if delimiter in ",;"]
        familiar = (row for row in rows if any(name_key(cell) in KNOWN for cell in row) and all(row[:2]))
        first = rows[0] if rows and len(rows[0]) > 2 and all(rows[0][:2]) else []
        header = [_UNNAMED.sub("", cell) for cell in next(familiar, first)]
        names = [cell for cell in header if cell.strip()]
        is_padded = len(names) < len(header) and header[: len(names)] == names
        self._width = len(names) if is_padded and not any(name.startswith(" ") for name in names) else 0
        self._joined = Places()

    def _split(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self._delimiter), [])

    def mended(self, cells: list[str], line: str, number: int) -> list[str]:
        if not (self._width and "".join(cells[self._width :]).strip()):
            return cells
        pieces: list[list[str]] = []
        for cell in spaced if len(spaced := self._split(line)) == len(cells) else cells:
            if pieces and cell.startswith(" ") and cell.strip():
                pieces[-1].append(cell)
            else:
                pieces.append([cell])
        row = [self._delimiter.join(cell) for cell in pieces]
        if len(row) < self._width or "".join(row[self._width :]).strip():
            return cells
        self._joined.add(f"line {number}")
        return row + [""] * (len(cells) - len(row))

    def cautions(self) -> list[str]:
        message = f"{self._name}: joined texts that run on into columns without a name: {self._joined}."
        return [f"{message} Put quotes around such texts."] if self._joined.count else []

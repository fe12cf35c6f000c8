"""Texts whose commas were not quoted, in a file that a spreadsheet then padded: `label,text,,`."""

import csv

from ...common.input_file import InputFile
from ...tables.names import KNOWN, name_key


class Spills:
    """Joins the pieces again. In prose a space follows a comma, and between cells none does."""

    def __init__(self, file: InputFile, delimiter: str):
        self._name, self._delimiter = file.name, delimiter
        header = next(csv.reader(file.head[:1], delimiter=delimiter), []) if delimiter in ",;" else []
        names = [cell for cell in header if cell.strip()]
        is_padded = 1 < len(names) < len(header) and header[: len(names)] == names
        is_tight = not any(name.startswith(" ") for name in names)
        self._width = len(names) if is_padded and is_tight and KNOWN & set(map(name_key, names)) else 0
        self._first_joined = self._first_kept = 0

    def mended(self, cells: list[str], line: str, number: int) -> list[str]:
        if not (self._width and "".join(cells[self._width :]).strip()):
            return cells
        pieces: list[list[str]] = []
        spaced = next(csv.reader([line], delimiter=self._delimiter))
        for cell in spaced if len(spaced) == len(cells) else cells:
            if pieces and cell.startswith(" ") and cell.strip():
                pieces[-1].append(cell)
            else:
                pieces.append([cell])
        row = [self._delimiter.join(cell) for cell in pieces]
        if len(row) < self._width or "".join(row[self._width :]).strip():
            self._first_kept = self._first_kept or number
            return cells
        self._first_joined = self._first_joined or number
        return row + [""] * (len(cells) - len(row))

    def cautions(self) -> list[str]:
        joined = (
            f"{self._name}: joined texts that run on into columns without a name, as in line {self._first_joined}. "
            "Put quotes around such texts."
        )
        kept = (
            f"{self._name}: line {self._first_kept} has cells in columns without a name. If they are the rest of a "
            "text, that text is read cut off: put quotes around it."
        )
        return [joined] * bool(self._first_joined) + [kept] * bool(self._first_kept)

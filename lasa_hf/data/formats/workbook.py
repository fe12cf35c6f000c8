"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from zipfile import ZipFile

from ...common.input_file import InputFile, check_unpacked
from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..table import Table
from ..workbooks import unescaped
from .base import Format, Request, reporting_damage
from .grid import Grid, grid_table

_OLD_SIGNATURE = b"\xd0\xcf\x11\xe0"


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    import openpyxl  # Slow to import, and most files are not workbooks.

    # As a stream, because openpyxl goes by the name of a path.
    with reporting_damage(file, "an xlsx workbook"), open(file.uncompressed_path, "rb") as stream:
        for part in ZipFile(stream).infolist():  # It never reads more of a part than the size that is declared here.
            check_unpacked(file.name, part.file_size, part.compress_size)
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut rows off.
            yield workbook


def sheet_grid(file: InputFile, named: str | None, advice: str) -> tuple[str, Grid]:
    """The title and the rows of the sheet that is named, or else of the only one with data."""
    if file.first_bytes.startswith(_OLD_SIGNATURE):
        raise LaSAError(f"{file.name} is an old .xls workbook, or one with a password. Save it as .xlsx or CSV.")
    with _workbook(file) as workbook:
        filled = [sheet for sheet in workbook.worksheets if any(any(row) for row in sheet.values)]
    titles = [sheet.title for sheet in filled]
    visible = [sheet.title for sheet in filled if sheet.sheet_state == "visible"]
    if not titles:
        raise LaSAError(f"{file.name} holds no rows.")
    title = named or (visible[0] if len(visible) == 1 else None)
    if not title or title not in titles:
        raise LaSAError(f"{file.name} has data in the sheets {listed_quoted(titles)}. {advice}")

    def grid() -> Iterator[tuple[int, list[Any]]]:
        with _workbook(file) as workbook:
            for number, cells in enumerate(workbook[title].values, start=1):
                yield number, [unescaped(cell) if isinstance(cell, str) else cell for cell in cells]

    return title, grid


class Workbook(Format):
    name = "xlsx"
    suffixes = (".xlsx",)
    signatures = (b"PK\3\4", _OLD_SIGNATURE)

    def read(self, file: InputFile, request: Request) -> Table:
        title, grid = sheet_grid(file, request.options.sheet, "Name one with `sheet`.")
        return grid_table(file.name, f"sheet {quoted(title)}", grid, request, "row", advice=None)

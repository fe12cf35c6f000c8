"""Tables whose cells have types: Parquet files, workbooks, `datasets` objects and Python lists."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pyarrow.parquet as pq
from datasets import Dataset, Features

from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import ArgumentTypeError, LaSAError
from ...tables.options import ReadOptions
from ...tables.table import Row, Table
from ..files import DataFile
from .grid import grid_table

_BATCH_ROWS = 1000


@contextmanager
def _reading(file: DataFile, form: str) -> Iterator[None]:
    # A damaged file fails with an error of whichever parser meets the damage: zip, XML, Thrift or a codec.
    try:
        yield
    except Exception as error:
        raise LaSAError(f"{file.name} is damaged, or is not {form}: {error}") from error


def _numbered(records: Iterable[dict[str, Any]]) -> Iterator[Row]:
    return (Row(f"row {number}", record) for number, record in enumerate(records, start=1))


def _class_names(features: Features) -> dict[str, Sequence[str]]:
    items = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    return {column: item.names for column, item in items.items() if hasattr(item, "names")}


def read_parquet(file: DataFile) -> Table:
    def records() -> Iterator[dict[str, Any]]:
        options = {"buffer_size": 1 << 20, "pre_buffer": False}  # Or whole row groups are held in memory.
        with _reading(file, "Parquet"), pq.ParquetFile(file.uncompressed_path, **options) as parquet:
            for batch in parquet.iter_batches(_BATCH_ROWS, use_threads=False):
                yield from batch.to_pylist()

    with _reading(file, "Parquet"):
        schema = pq.read_schema(file.uncompressed_path)
        # Only `datasets` stores class names, and it lacks some of Arrow's types.
        names = _class_names(Features.from_arrow_schema(schema)) if b"huggingface" in (schema.metadata or {}) else {}
    return Table(file.name, "Parquet", schema.names, lambda: _numbered(records()), class_names=names)


def read_dataset(dataset: Dataset, name: str) -> Table:
    def records() -> Iterator[dict[str, Any]]:
        for batch in dataset.with_format("arrow").iter(_BATCH_ROWS):
            yield from batch.to_pylist()

    names = _class_names(dataset.features)
    return Table(name, "data set", dataset.column_names, lambda: _numbered(records()), class_names=names)


def read_list(items: Sequence[str | Mapping[str, Any]]) -> Table:
    for item in items:
        if not isinstance(item, str | Mapping):
            raise ArgumentTypeError(f"A row is a str or a dict, not {type(item).__name__}.")
    records = [{"text": item} if isinstance(item, str) else dict(item) for item in items]
    columns = dict.fromkeys(key for record in records for key in record)
    return Table("the list", "Python objects", list(columns), lambda: _numbered(columns | row for row in records))


@contextmanager
def _workbook(file: DataFile) -> Iterator[Any]:
    import openpyxl  # Slow to import, and most files are not workbooks.

    # As a stream, because openpyxl goes by the name of a path.
    with _reading(file, "an xlsx workbook"), open(file.uncompressed_path, "rb") as stream:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut rows off.
            yield workbook


def read_xlsx(file: DataFile, options: ReadOptions, expected: Collection[str]) -> Table:
    with _workbook(file) as workbook:
        filled = [sheet for sheet in workbook.worksheets if any(any(row) for row in sheet.values)]
    titles = [sheet.title for sheet in filled]
    visible = [sheet.title for sheet in filled if sheet.sheet_state == "visible"]
    if not titles:
        raise LaSAError(f"{file.name} holds no rows.")
    title = options.sheet or (visible[0] if len(visible) == 1 else None)
    if title not in titles:
        raise LaSAError(f"{file.name} has data in the sheets {listed_quoted(titles)}. Name one with `sheet`.")

    def grid() -> Iterator[tuple[int, list[Any]]]:
        with _workbook(file) as workbook:
            for number, cells in enumerate(workbook[title].values, start=1):
                # Excel's spelling of a carriage return.
                yield number, [cell.replace("_x000D_", "") if isinstance(cell, str) else cell for cell in cells]

    return grid_table(file.name, f"sheet {quoted(title)}", grid, options.header, expected, "row", advice=None)

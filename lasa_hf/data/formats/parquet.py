"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ...common.input_file import InputFile, check_unpacked
from ..names import distinct_names
from ..table import Table, numbered
from .base import Format, Request, reporting_damage

BATCH_ROWS = 1000


def class_names(features: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    items = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    return {column: item.names for column, item in items.items() if hasattr(item, "names")}


class Parquet(Format):
    name = "parquet"
    suffixes = (".parquet",)
    signatures = (b"PAR1",)

    def read(self, file: InputFile, request: Request) -> Table:
        # Slow to import, and most files are not Parquet.
        import pyarrow.parquet as pq

        @contextmanager
        def opened() -> Iterator[pq.ParquetFile]:
            # As a stream, because Arrow would read ~ or a colon in a path as more than a name.
            with reporting_damage(file, "Parquet"), open(file.uncompressed_path, "rb") as stream:
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)  # Or it holds whole row groups.

        def records() -> Iterator[dict[str, Any]]:
            with opened() as parquet:
                for batch in parquet.iter_batches(BATCH_ROWS, use_threads=False):
                    yield from batch.rename_columns(columns).to_pylist()

        with opened() as parquet:
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            check_unpacked(file.name, sum(group.total_byte_size for group in groups), file.path.stat().st_size)
            schema = parquet.schema_arrow
            # Only `datasets` stores class names, and it lacks some of Arrow's types.
            names = {}
            if b"huggingface" in (schema.metadata or {}):
                from datasets import Features

                names = class_names(Features.from_arrow_schema(schema))
        columns = distinct_names(schema.names)
        return Table(file.name, "Parquet", columns, lambda: numbered(records()), class_names=names)

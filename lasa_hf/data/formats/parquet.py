"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...common.input_file import InputFile
from ...tables.table import Table, numbered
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
        from datasets import Features

        def records() -> Iterator[dict[str, Any]]:
            options = {"buffer_size": 1 << 20, "pre_buffer": False}  # Or whole row groups are held in memory.
            with reporting_damage(file, "Parquet"), pq.ParquetFile(file.uncompressed_path, **options) as parquet:
                for batch in parquet.iter_batches(BATCH_ROWS, use_threads=False):
                    yield from batch.to_pylist()

        with reporting_damage(file, "Parquet"):
            schema = pq.read_schema(file.uncompressed_path)
            # Only `datasets` stores class names, and it lacks some of Arrow's types.
            has_names = b"huggingface" in (schema.metadata or {})
            names = class_names(Features.from_arrow_schema(schema)) if has_names else {}
        return Table(file.name, "Parquet", schema.names, lambda: numbered(records()), class_names=names)

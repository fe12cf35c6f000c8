"""The CPU time that reading data files takes, and the JSON reader beside ijson: python -m benchmarks.reading"""

import io
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ijson

from lasa_hf.common.input_file import InputFile
from lasa_hf.data.formats.base import Request
from lasa_hf.data.formats.json_records import JsonRecords
from lasa_hf.tables.options import ReadOptions

ODD_JSON = {
    "NaN": '[{"a": NaN}]',
    "a raw tab": '[{"a": "x\ty"}]',
    "a number over 64 bits": '[{"a": 123456789012345678901}]',
    "half an emoji": r'[{"a": "x \ud83d"}]',
    "a mistake in line 2": '[{"a": 1},\n{"a": oops}]',
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _ours(path: Path) -> list[Any]:
    return [record for _, record in JsonRecords().records(InputFile(path), Request(ReadOptions()))]


def _theirs(path: Path) -> list[Any]:
    return list(ijson.items(io.BytesIO(path.read_bytes()), "item", use_float=True))


def json_readers(folder: Path) -> None:
    path = folder / "a.json"
    readers = {"lasa": _ours, "ijson": _theirs}
    for name, content in ODD_JSON.items():
        path.write_text(content)
        for reader, read in readers.items():
            try:
                result = ascii(read(path))
            except (ValueError, ijson.JSONError) as error:
                result = str(error).splitlines()[0].replace(str(path), path.name)
            print(f"{name:<26}{reader:<7}{result}")
    large: dict[str, Any] = {"100,000 short rows": [{"text": "some words " * 10, "label": 1}] * 100_000}
    large |= {f"one string of {size} MB": [{"text": "x" * size * 1_000_000}] for size in (4, 40)}
    for name, rows in large.items():
        path.write_text(json.dumps(rows))
        for reader, read in readers.items():
            print(f"{name:<26}{reader:<7}{cpu_seconds(partial(read, path)):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        json_readers(Path(scratch))

"""Keeping the predictions of a long run, so that the same run can go on after an interruption."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any, BinaryIO, Self

from ..common.messages import counted, logger, warn
from ..core.files_lasa import StrPath
from ..data.writing import to_json
from .backends.base import chunks
from .inputs import Input, Inputs
from .rows import Results, as_row


class Unfinished:
    """The rows done so far, as JSON Lines beside the `output`. They are deleted if the `with` block succeeds."""

    def __init__(self, output: StrPath):
        self._start = f"{Path(output).stem[:50]}.unfinished-"  # A name may have 255 bytes.
        self._file, self.rows = Path(output).with_name(f"{self._start}.jsonl"), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure and self._file.exists() and self._file.stat().st_size:
            rows = counted(self.rows, "row")
            logger.warning(f"Kept {rows} in {self._file}. Run it again, in any format, to go on from there.")
        else:
            self._file.unlink(missing_ok=True)

    def find(self, run: object, inputs: Inputs) -> None:
        """The file is named after a checksum of these."""
        digest = hashlib.sha256(ascii((run, inputs.columns)).encode())
        for row in inputs.table.rows():
            digest.update(ascii(row.cells).encode())
        self._file = file = self._file.with_stem(self._start + digest.hexdigest()[:12])
        for other in set(file.parent.glob(f"{escape(self._start)}*.jsonl")) - {file}:
            warn(f"{other} is from a run with another model, data or options, so it is not used. You can delete it.")
        if file.exists():
            with open(file, "rb") as stream:
                self.rows = sum(line.endswith(b"\n") for line in stream)
            logger.info(f"Going on after the {counted(self.rows, 'row')} in {file}.")

    def answer(self, inputs: Iterable[Input], predict: Callable[[list[Input]], Results]) -> Results:
        """By whole chunks, so that the batches, and so the scores, are those of a run that was never stopped."""
        done = 0
        # For its owner alone, since the output that it stands in for may be.
        with open(self._file, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.seek(0)
            for items in chunks(inputs, lambda item: item.size):
                start = stream.tell()
                if (results := _read(stream, items)) is None:
                    results = list(predict(items))
                    stream.truncate(stream.seek(start))
                    stream.write(b"".join(_line(*each) for each in results))
                    stream.flush()
                self.rows = max(self.rows, done := done + len(items))
                yield from results


def _line(item: Input, result: dict[str, Any]) -> bytes:
    return f"{to_json(as_row(item.cells, result))}\n".encode()


def _read(stream: BinaryIO, items: list[Input]) -> list[tuple[Input, dict[str, Any]]] | None:
    """`None` unless the next lines are whole, and are those of these inputs."""
    lines = [stream.readline() for _ in items]
    with suppress(ValueError, AttributeError):
        rows = zip(items, map(json.loads, lines), strict=True)
        results = [(item, dict(list(row.items())[len(item.cells) :])) for item, row in rows]
        if lines == [_line(*each) for each in results]:
            return results
    return None

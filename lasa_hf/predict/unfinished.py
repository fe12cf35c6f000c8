"""Keeping the predictions of a long run, so that the same run can go on after an interruption."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any, BinaryIO

from ..common.messages import counted, logger, warn
from ..core.files_lasa import StrPath
from ..data.writing import to_json
from .backends.base import chunks
from .inputs import Input
from .rows import Results, as_row


class Unfinished:
    """The rows done so far, as JSON Lines, in a file that is named after a checksum of the `run` and its inputs."""

    def __init__(self, output: StrPath, run: object, inputs: Iterable[Input]):
        digest = hashlib.sha256(ascii(run).encode())
        for item in inputs:
            digest.update(ascii((item.cells, item.texts)).encode())
        start = f"{Path(output).name[:50]}.unfinished-"  # A name may have 255 bytes.
        self.file, self.rows = Path(output).with_name(f"{start}{digest.hexdigest()[:12]}.jsonl"), 0
        for other in set(self.file.parent.glob(f"{escape(start)}*.jsonl")) - {self.file}:
            warn(f"{other} is from a run with another model, data or options, so it is not used. You can delete it.")
        if self.file.exists():
            with open(self.file, "rb") as stream:
                self.rows = sum(line.endswith(b"\n") for line in stream)
            logger.info(f"Going on after the {counted(self.rows, 'row')} in {self.file}.")

    def answer(self, inputs: Iterable[Input], predict: Callable[[list[Input]], Results]) -> Results:
        """By whole chunks, so that the batches, and so the scores, are those of a run that was never stopped."""
        done, is_finished = 0, False
        try:
            # For its owner alone, since the output that it stands in for may be.
            with open(self.file, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                stream.seek(0)
                for items in chunks(inputs, lambda item: item.size):
                    start = stream.tell()
                    if (results := _read(stream, items)) is None:
                        results = list(predict(items))
                        stream.truncate(stream.seek(start))
                        stream.write(b"".join(_line(*each) for each in results))
                        stream.flush()
                    done += len(items)
                    yield from results
            is_finished = True
        finally:
            if is_finished or not (kept := max(done, self.rows)):
                self.file.unlink(missing_ok=True)
            else:
                logger.warning(f"Kept {counted(kept, 'row')} in {self.file}. Run the same again to go on from there.")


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

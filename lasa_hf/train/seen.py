"""Which rows a model has trained on, as checksums, so that no model that starts from it is scored on them."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers.utils import cached_file

from ..common.messages import counted, logger
from ..data.copies import plain, trimmed
from ..data.loading import LabelledData
from ..data.rows import GIVEN, SCORED, SEEN, column, text_columns
from ..data.splitting import copies_in
from ..tasks import task_of
from .start import Start

FILE = "seen_rows.json"

# A text is known again with a greeting more or less: so many words may go from each end.
_RECORDED_TRIM, _SOUGHT_TRIM = 1, 5
# An account's number could otherwise be found by trying each.
_LONG_NUMBER = re.compile(r"\d( ?\d){3,}")

Record = frozenset[int] | None
"""`None` for a trained model that has no record."""


def read_record(start: Start, config: Any) -> Record:
    if config is None or task_of(config) is None:
        return frozenset()
    try:
        file = Path(cached_file(start.model, FILE, revision=start.revision))
        return frozenset(map(int, json.loads(file.read_bytes())))
    except (OSError, ValueError, TypeError):
        logger.info(f"{start.model} has no readable {FILE}, so it may have trained on any of these rows.")
        return None


def save_record(folder: Path, rows: Dataset, before: Record) -> None:
    """A part of a record would pass for the whole, so a model that starts from one without any has none either."""
    if before is not None:
        (folder / FILE).write_text(json.dumps(sorted(before.union(*_checksums(rows, _RECORDED_TRIM)))))


def mark_seen(data: LabelledData, record: Record) -> LabelledData:
    """With `SEEN` as the source of those rows and their copies. Without a record, validation data is trusted."""
    if record == frozenset():
        return data
    count, splits = len(data.train), (data.train, data.validation)
    sources = [source for rows in splits for source in column(rows, "source")]
    if record is None:
        seen = {row for row, source in enumerate(sources) if source == GIVEN and (row < count or data.is_sampled)}
    else:
        copies = copies_in(data.kind, *splits)
        sums = (each for rows in splits for each in _checksums(rows, _SOUGHT_TRIM))
        known = {first for first, each in zip(copies, sums, strict=True) if not record.isdisjoint(each)}
        seen = {row for row, source in enumerate(sources) if source in SCORED and copies[row] in known}
        if seen:
            logger.info(f"The model to start from has trained on {counted(len(seen), 'row')}, which cannot score it.")
    marked = [SEEN if row in seen else source for row, source in enumerate(sources)]
    train, validation = (
        Dataset.from_dict(rows.to_dict() | {"source": part})
        for rows, part in zip(splits, (marked[:count], marked[count:]), strict=True)
    )
    return replace(data, train=train, validation=train if data.validation is data.train else validation)


def _checksums(rows: Dataset, trim: int) -> Iterator[set[int]]:
    for texts in zip(*text_columns(rows.to_dict()), strict=True):
        parts = trimmed(_LONG_NUMBER.sub("0", " | ".join(map(plain, texts))), trim)
        yield {int.from_bytes(hashlib.sha256(part.encode(errors="replace")).digest()[:4]) for part in parts}

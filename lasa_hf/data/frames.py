"""pandas' and NumPy's objects as tables."""

import math
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .names import column_name, distinct_names
from .table import Row, Table, numbered

_BATCH_ROWS = 1000
INVISIBLE = re.compile(r"[\s\u200b-\u200f\u2060\ufeff]*")


def is_frame(value: object) -> bool:
    """Whether this is a DataFrame, a Series, or an array such as `Series.unique` gives."""
    if isinstance(value, np.ndarray):
        return value.ndim in (1, 2)
    # Whoever has one of pandas' objects has imported it, so nobody else has to wait for that.
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(value, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray)


def names_files(data: Any) -> bool:
    """Whether a Series or a list holds nothing but the names of files and folders."""
    is_flat = getattr(data, "ndim", 1) == 1 and len(data) > 0
    return is_flat and all(isinstance(item, str | os.PathLike) and os.path.exists(item) for item in data)


def native(cell: Any) -> Any:
    """A cell that was taken out of a frame: an array as a list, and pandas' missing values as `None`."""
    pd = sys.modules.get("pandas")
    if pd is not None and (cell is pd.NA or cell is pd.NaT):
        return None
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def is_missing(cell: Any) -> bool:
    return native(cell) is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def is_blank(text: Any) -> bool:
    """Whether a text, or a list of words, is missing or shows nothing."""
    if isinstance(text, list):
        return all(map(is_blank, text))
    return bool(INVISIBLE.fullmatch(text)) if isinstance(text, str) else is_missing(text)


def read_frame(data: Any) -> Table:
    """The rows in their order, whatever the index. Its named levels are columns, and missing values are `None`."""
    import pandas as pd

    def plain(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, dict):
            return {key: plain(item) for key, item in cell.items()}
        if isinstance(cell, list | tuple | set | frozenset) or np.ndim(cell):
            return [plain(item) for item in (sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell)]
        return None if pd.isna(cell) else cell.item() if isinstance(cell, np.generic) else cell

    text = None
    if np.ndim(data) == 2:
        frame = pd.DataFrame(data)
    elif len(series := pd.Series(data)) and all(isinstance(cell, dict) for cell in series):
        frame = pd.DataFrame(series.tolist(), index=series.index)
    else:
        text = (isinstance(series.name, str) and series.name) or "text"
        frame = series.to_frame(text)
    own = list(map(column_name, frame.columns))
    levels = {name: level for level in frame.index.names if (name := column_name(level)) and name not in own}
    columns = distinct_names([*own, *levels])

    def rows() -> Iterator[Row]:
        return numbered(record for start in range(0, len(frame), _BATCH_ROWS) for record in records(start))

    def records(start: int) -> Iterator[dict[str, Any]]:
        part = frame.iloc[start : start + _BATCH_ROWS]
        cells = [*(column for _, column in part.items()), *map(part.index.get_level_values, levels.values())]
        return (dict(zip(columns, map(plain, row), strict=True)) for row in zip(*cells, strict=True))

    return Table(f"the {type(data).__name__}", "in memory", columns, rows, text=text)

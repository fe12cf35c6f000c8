"""The wording of messages, and where they go."""

import logging
import warnings
from collections.abc import Sequence

logger = logging.getLogger("lasa_hf")


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def listed(items: Sequence[str], most: int = 3) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def listed_quoted(values: Sequence[object], most: int = 12) -> str:
    return listed([quoted(value) for value in values], most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)

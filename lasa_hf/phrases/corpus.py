"""Reading a corpus as blocks of whole lines."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..common.input_file import MAX_LINE_CHARACTERS, InputFile, content_suffix
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.corpora import walk_files

BLOCK_SIZE = 1 << 22

# Read as running text, their markup would be counted as phrases.
_STRUCTURED_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


def find_files(paths: Iterable[StrPath]) -> list[Path]:
    """Like `walk_files`, for plain text only."""
    files = walk_files(paths)
    for file in files:
        if (suffix := content_suffix(file)) in _STRUCTURED_SUFFIXES:
            raise LaSAError(f"{file} is a {suffix} file, not plain text. Save its text column as a .txt file.")
    return files


def read_file(path: Path, advance: Callable[[int], object], encoding: str | None = None) -> Iterator[str]:
    """Yield a plain, gzip or xz file in blocks of whole lines, telling `advance` how many bytes each used up."""
    file = InputFile(path, encoding)
    file.announce()
    line = position = 0
    with file.text() as text:
        while block := (text.read(BLOCK_SIZE) + text.readline(MAX_LINE_CHARACTERS + 1)):
            block = block.removesuffix("\n")
            line += block.count("\n") + 1
            if len(block) - block.rfind("\n") - 1 > MAX_LINE_CHARACTERS:
                raise LaSAError(
                    f"{path}, line {line}: over the limit of {MAX_LINE_CHARACTERS:,} characters to a line. "
                    "Put each paragraph or document on a line of its own."
                )
            yield block
            earlier, position = position, os.lseek(text.fileno(), 0, os.SEEK_CUR)
            advance(position - earlier)


def read_texts(texts: Iterable[str], advance: Callable[[int], object]) -> Iterator[str]:
    """Join texts into blocks, a line or more each, telling `advance` how many characters each holds."""
    block: list[str] = []
    size = 0
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise LaSAError(f"Text {number} is {type(text).__name__}, not str.")
        if len(text) > MAX_LINE_CHARACTERS:
            raise LaSAError(f"Text {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. Split it.")
        block.append(text)
        size += len(text) + 1
        if size >= BLOCK_SIZE:
            yield "\n".join(block)
            advance(size)
            block, size = [], 0
    yield "\n".join(block)
    advance(size)


def stream_dataset(name: str, config: str | None, split: str, column: str) -> Iterator[str]:
    """Stream one text column of a Hub data set."""
    from datasets import load_dataset  # Takes seconds, which a build from files need not wait.

    for batch in load_dataset(name, config, split=split, streaming=True).iter(batch_size=1000):
        if column not in batch:
            raise LaSAError(f"{name} has no column {column!r}. It has: {', '.join(map(repr, batch))}.")
        yield from (text for text in batch[column] if text is not None)

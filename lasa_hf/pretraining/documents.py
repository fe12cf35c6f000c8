"""Reading a corpus as documents."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path

from ..common.messages import logger
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.corpora import open_texts, sort_corpus, texts_in
from ..data.frames import is_frame, names_files
from ..data.options import ReadOptions
from ..phrases.corpus import read_file
from .segments import Passage

# The tokenizer takes over a hundred bytes for each character that it is given at once.
_LONGEST_PASSAGE = 1 << 16


class Corpus:
    """In running text, a blank line or the file's end closes a document. In a data file, each text is one."""

    def __init__(self, paths: StrPath | Iterable[StrPath], options: ReadOptions):
        self._options = options
        self._frame = paths if is_frame(paths) and not names_files(paths) else None
        if self._frame is not None:
            self.name = f"a {type(paths).__name__}"
            self._text_files: list[Path] = []
            self._data_files: list[Path] = []
            return
        named = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        if not named:
            raise LaSAError("Name a corpus: text files, data files, or folders of them.")
        self.name = ", ".join(Path(path).absolute().name for path in named)
        self._text_files, self._data_files = sort_corpus(named, options)

    def passages(self, advance: Callable[[int], object]) -> Iterator[Passage]:
        """Stream the text, telling `advance` how many characters went by."""
        numbers = count()
        for path in self._text_files:
            document = next(numbers)
            for block in read_file(path, lambda _: None, self._options.encoding):
                advance(len(block))
                for line in block.split("\n"):
                    document = document if line.strip() else next(numbers)
                    yield from _passages(document, line)
        tables = (open_texts(path, self._options) for path in self._data_files)
        for reading, texts in tables if self._frame is None else [texts_in(self._frame, self._options)]:
            logger.info(f"Read {reading}")
            for text in texts:
                advance(len(text))
                yield from _passages(next(numbers), text)


def _passages(document: int, text: str) -> Iterator[Passage]:
    start = 0
    while start < len(text):
        stop = start + _LONGEST_PASSAGE
        if stop < len(text) and (space := text.rfind(" ", start + 1, stop)) > 0:
            stop = space
        if passage := text[start:stop].strip():
            yield document, passage
        start = stop

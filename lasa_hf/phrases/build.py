"""From a corpus to a dictionary."""

import os
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from ..common.messages import listed_quoted
from ..common.progress import progress_bar
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..core.files_lasa import StrPath
from ..data.frames import is_frame, names_files, read_frame
from ..data.names import SURE_TEXTS, name_key
from ..data.table import row_text
from .corpus import find_files, read_file, read_texts
from .dictionary import PhraseDictionary
from .threads import map_in_threads

DEFAULT_MEMORY_LIMIT = 1_500_000_000
MIN_MEMORY_LIMIT = 1_200_000_000
# The imported libraries and the distinct words take about this much.
_FIXED_MEMORY = 800_000_000
_MEMORY_PER_THREAD = 200_000_000


def build_dictionary(
    files: StrPath | Iterable[StrPath] = (),
    *,
    texts: Iterable[str] = (),
    encoding: str | None = None,
    min_count: int = 11,
    max_size: int = 400_000,
    rank_by: str = "frequency",
    memory_limit: int = DEFAULT_MEMORY_LIMIT,
    source: str = "",
    license: str = "",
    show_progress: bool = False,
) -> PhraseDictionary:
    """Count the 2- to 5-word phrases of a corpus, exactly, and keep the most frequent.

    Args:
        files: Plain, gzip or xz text files, or folders of them.
        texts: Strings to count as well, such as a column of a `Dataset` or of a DataFrame.
        encoding: The files' encoding, where it is detected wrongly.
        min_count: The fewest uses that a phrase needs.
        max_size: The most phrases to keep. Ties are broken by text.
        rank_by: Which to keep: those of highest `"frequency"`, or of highest `"pmi"`, the pointwise mutual information
            of a phrase's words divided by the gaps between them.
        memory_limit: In bytes. Counts that do not fit go to the system's temporary folder. It also decides how
            many of the cores are used.
        source: Credit for the corpus, saved with the dictionary.
        license: The corpus's terms, saved with the dictionary.
        show_progress: Whether to draw progress bars, where standard error is a terminal.
    """
    # DuckDB and pandas take a second to import, which users of the bundled dictionary need not wait.
    import pyarrow as pa

    from .counting import MAX_WORDS, NgramCounter
    from .word_coder import WordCoder

    if min_count < 1 or max_size < 1:
        raise LaSAError(f"`min_count` and `max_size` have to be at least 1, not {min_count} and {max_size}.")
    if rank_by not in ("frequency", "pmi"):
        raise LaSAError(f'`rank_by` has to be "frequency" or "pmi", not {rank_by!r}.')
    if memory_limit < MIN_MEMORY_LIMIT:
        raise LaSAError(f"The memory limit has to be at least {MIN_MEMORY_LIMIT / 1e9:g} GB.")
    if isinstance(texts, str):
        raise ArgumentTypeError("`texts` takes a list of strings, not one string.")
    if is_frame(files) and not names_files(files):
        files, texts = (), chain(_filled(files), _filled(texts))
    texts = _filled(texts)
    paths = find_files([files] if isinstance(files, str | os.PathLike) else files)

    with tempfile.TemporaryDirectory(prefix="lasa-") as scratch:
        threads = min(pa.cpu_count(), int(memory_limit - _FIXED_MEMORY) // _MEMORY_PER_THREAD)
        counter = NgramCounter(Path(scratch), engine_memory=memory_limit // 3, threads=threads)
        coder = WordCoder()
        total_bytes = sum(path.stat().st_size for path in paths) or None
        with progress_bar("Reading", "byte", show_progress, total=total_bytes) as bar:
            blocks = chain(*(read_file(path, bar.update, encoding) for path in paths), read_texts(texts, bar.update))
            for word_numbers in map_in_threads(coder.encode, blocks, threads):
                counter.add(word_numbers)
        words = coder.words()
        del coder
        total_blocks = counter.block_count * (MAX_WORDS - 1)
        with progress_bar("Counting", "block", show_progress, total=total_blocks) as bar:
            counts = counter.best(words, min_count, max_size, rank_by == "pmi", bar.update)
    return PhraseDictionary._from_keys(counts, source, license)


def _filled(texts: Iterable[Any]) -> Iterable[str]:
    """Going through a DataFrame would give its column names, and through a Series its missing values."""
    if not is_frame(texts):
        return texts
    table = read_frame(texts)
    named = [table.text] if table.text else [name for name in table.columns if name_key(name) in SURE_TEXTS]
    if len(columns := named or table.columns) != 1:
        raise LaSAError(
            f"The texts could be in {listed_quoted(columns)}. Pass that column of {table.name} as `texts`."
        )
    return (row_text(table, row, columns[0]) for row in table.rows())

"""Building a dictionary."""

import argparse
import hashlib
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from lasa_hf.phrases import build_dictionary
from lasa_hf.phrases.corpus import read_file
from lasa_hf.phrases.threads import map_in_threads
from lasa_hf.phrases.word_coder import BREAK, WordCoder

from .timing import data_dir, in_fresh_process, report

# Each row of `runs` is the words between two punctuation marks.
PLAIN_QUERY = """
    SELECT array_to_string(words[start : start + size - 1], ' ') AS phrase, count(*) AS uses
    FROM (SELECT words, size, unnest(range(1, len(words) - size + 2)) AS start FROM runs, range(2, 6) AS sizes(size))
    GROUP BY phrase HAVING uses >= 11 ORDER BY uses DESC, phrase LIMIT 400000
"""


def corpus_parts() -> list[Path]:
    return sorted((data_dir() / "text" / "enwiki-2015-first-articles").glob("*.txt.xz"))


def _word_numbers(parts: list[Path], coder: WordCoder) -> Iterator[np.ndarray]:
    blocks = (block for part in parts for block in read_file(part, lambda _: None))
    return map_in_threads(coder.encode, blocks, pa.cpu_count())


def _digest(counts: Iterable[tuple[str, int]]) -> str:
    return hashlib.sha256(repr(sorted(counts)).encode()).hexdigest()


def _build(parts: list[Path]) -> tuple[float, str]:
    start = time.perf_counter()
    dictionary = build_dictionary(parts)
    return time.perf_counter() - start, _digest(dictionary.items())


def _group_by(parts: list[Path]) -> tuple[float, str]:
    """The same result needs the same words, so this reads the corpus with our splitter too."""
    start = time.perf_counter()
    coder = WordCoder()
    blocks = list(_word_numbers(parts, coder))
    vocabulary = pa.array(coder.words())
    runs = []
    for numbers in blocks:
        is_word = numbers != BREAK
        offsets = np.unique(np.append(0, is_word.cumsum()[~is_word]))
        runs.append(pa.ListArray.from_arrays(offsets, vocabulary.take(numbers[is_word])))
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as engine:
        engine.execute("SET enable_progress_bar = false")
        engine.register("runs", pa.table({"words": pa.chunked_array(runs)}))
        counts = engine.execute(PLAIN_QUERY).fetchall()
    return time.perf_counter() - start, _digest(counts)


def _compare(title: str, arms: dict[str, tuple[Callable[..., tuple[float, object]], object]]) -> list[object]:
    """Run each arm three times in turn, report its median time and highest memory, and return its result."""
    rounds = [{name: in_fresh_process(*arm) for name, arm in arms.items()} for _ in range(3)]
    report(title, {name: float(np.median([each[name][0][0] for each in rounds])) for name in arms})
    report("Peak memory", {name: max(each[name][1] for each in rounds) for name in arms}, "GB")
    return [rounds[0][name][0][1] for name in arms]


def builder(_: argparse.Namespace) -> None:
    parts = corpus_parts()
    ours, plain, _one_part = _compare(
        "Building a dictionary",
        {
            f"LaSA, {len(parts)} parts": (_build, parts),
            f"plain GROUP BY, {len(parts)} parts": (_group_by, parts),
            "LaSA, 1 part": (_build, parts[:1]),
        },
    )
    if ours != plain:
        raise SystemExit("The builder and the plain query disagree.")

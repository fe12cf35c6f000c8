"""Exact counts of the most frequent n-grams, one length at a time.

An n-gram is no more frequent than the two shorter ones inside it, so each round counts only where both survived the
round before. The corpus stays on disk as blocks of numbers: the surviving n-gram that starts at each position.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .word_coder import BREAK

MAX_WORDS = 5

_KEY_SCHEMA = pa.schema([("key", pa.int64())])


class NgramCounter:
    """Counts in DuckDB, which uses every core and spills to `scratch` beyond `engine_memory` bytes."""

    def __init__(self, scratch: Path, engine_memory: int):
        self._scratch = scratch
        self._engine_memory = engine_memory
        self._blocks: list[Path] = []
        self._word_counts = np.zeros(1, np.int64)

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def add(self, word_numbers: np.ndarray) -> None:
        """Append a block of the corpus, which has to end in `BREAK`."""
        self._blocks.append(self._scratch / f"{len(self._blocks)}.npy")
        np.save(self._blocks[-1], word_numbers)
        counts = np.bincount(word_numbers, minlength=len(self._word_counts))
        counts[: len(self._word_counts)] += self._word_counts
        self._word_counts = counts

    def most_frequent(
        self, words: list[str], min_count: int, max_size: int, advance: Callable[[int], object]
    ) -> dict[str, int]:
        """The `max_size` most frequent phrases with at least `min_count` uses, ties broken by text."""
        frequent_word = self._word_counts >= min_count
        frequent_word[BREAK] = False
        vocabulary = np.array(words, object)
        # Entry 0 stands for "no surviving n-gram starts here".
        texts, last_words = vocabulary, vocabulary
        renumber: Callable[[np.ndarray], np.ndarray] = lambda block: np.where(frequent_word[block], block, BREAK)  # noqa: E731
        found: list[tuple[np.ndarray, np.ndarray]] = []

        for _ in range(2, MAX_WORDS + 1):
            keys, counts = self._count(self._pair_up(renumber, advance), min_count)
            min_count = _cut_off([counts, *(counts for _, counts in found)], min_count, max_size)
            keys, counts = keys[counts >= min_count], counts[counts >= min_count]
            new_last_words = last_words[keys & 0xFFFFFFFF]
            new_texts = texts[keys >> 32] + " " + new_last_words
            found.append((new_texts, counts))
            texts, last_words = np.insert(new_texts, 0, ""), np.insert(new_last_words, 0, "")
            renumber = _numbering(keys)

        ranked = sorted(
            (-count, text) for texts, counts in found for text, count in zip(texts, counts.tolist(), strict=True)
        )
        return {text: -count for count, text in ranked[:max_size]}

    def _pair_up(
        self, renumber: Callable[[np.ndarray], np.ndarray], advance: Callable[[int], object]
    ) -> Iterator[np.ndarray]:
        """Yield the next length's candidates, each the numbers of two overlapping survivors, and store them."""
        for path in self._blocks:
            numbers = renumber(np.load(path)).astype(np.int64)
            both_survive = (numbers[:-1] != BREAK) & (numbers[1:] != BREAK)
            keys = np.append(np.where(both_survive, numbers[:-1] << 32 | numbers[1:], BREAK), BREAK)
            # One break does the work of a run of them, so each round's blocks are shorter.
            candidate = keys != BREAK
            np.save(path, keys[candidate | np.roll(candidate, 1)])
            advance(1)
            yield keys[candidate]

    def _count(self, blocks: Iterable[np.ndarray], min_count: int) -> tuple[np.ndarray, np.ndarray]:
        # Through a file, so that no Python code runs on DuckDB's threads and its read-ahead stays bounded.
        path = self._scratch / "candidates.parquet"
        with pq.ParquetWriter(path, _KEY_SCHEMA, compression="none", use_dictionary=False) as writer:
            for keys in blocks:
                writer.write_table(pa.table([keys], _KEY_SCHEMA.names), row_group_size=1 << 17)
        settings = {
            "memory_limit": f"{self._engine_memory}B",
            "temp_directory": str(self._scratch / "spill"),
            "preserve_insertion_order": False,
        }
        with duckdb.connect(config=settings) as engine:
            engine.execute("SET enable_progress_bar = false")
            query = "SELECT key, count(*) AS uses FROM read_parquet(?) GROUP BY key HAVING uses >= ?"
            result = engine.execute(query, [str(path), min_count]).fetchnumpy()
        return np.asarray(result["key"]), np.asarray(result["uses"])


def _numbering(survivors: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives each surviving key its place from 1, and the others `BREAK`."""
    index = pd.Index(survivors)
    return lambda keys: index.get_indexer(keys) + 1


def _cut_off(counts: list[np.ndarray], min_count: int, max_size: int) -> int:
    """The count below which nothing can enter the result any more."""
    merged = np.concatenate(counts)
    return max(min_count, int(np.partition(merged, -max_size)[-max_size])) if len(merged) > max_size else min_count

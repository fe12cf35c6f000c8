"""Exact counts of the most frequent n-grams, one length at a time.

An n-gram is no more frequent than the two shorter ones inside it, so each round counts only where both survived the
round before. The corpus stays on disk as blocks of numbers: the surviving n-gram that starts at each position.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .threads import map_in_threads
from .word_coder import BREAK

MAX_WORDS = 5

Renumbering = Callable[[np.ndarray], np.ndarray]


class NgramCounter:
    """Counts in DuckDB, which spills to `scratch` beyond `engine_memory` bytes."""

    def __init__(self, scratch: Path, engine_memory: int, threads: int):
        self._scratch = scratch
        self._engine_memory = engine_memory
        self._threads = threads
        self._blocks: list[Path] = []
        self._word_counts = np.zeros(1, np.int64)

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def add(self, word_numbers: np.ndarray) -> None:
        """Append a block of the corpus, which has to end in `BREAK`."""
        self._blocks.append(self._scratch / f"{len(self._blocks)}.parquet")
        _write_block(self._blocks[-1], word_numbers)
        counts = np.bincount(word_numbers, minlength=len(self._word_counts))
        counts[: len(self._word_counts)] += self._word_counts
        self._word_counts = counts

    def best(
        self, words: list[str], min_count: int, max_size: int, by_pmi: bool, advance: Callable[[int], object]
    ) -> dict[str, int]:
        """The `max_size` phrases of highest count or PMI, among those with `min_count` uses. Ties go by text."""
        frequent_words = np.where(self._word_counts >= min_count, np.arange(len(self._word_counts)), BREAK)
        renumber: Renumbering = frequent_words.take
        # Entry 0 stands for "no surviving n-gram starts here".
        texts = last_words = pa.array(words, pa.large_string())
        blank, space = pa.array([""], texts.type), pa.scalar(" ", texts.type)
        found = pa.schema([("text", texts.type), ("uses", pa.int64()), ("rank", pa.float64())]).empty_table()
        # The logarithm of the product of each n-gram's words' probabilities, and of its last word's alone.
        total = max(1, self._word_counts[1:].sum())
        chances = last_chances = np.log(self._word_counts.clip(1) / total)

        for length in range(2, MAX_WORDS + 1):
            with closing(map_in_threads(partial(_pair_up, renumber), self._blocks, self._threads)) as done:
                for _ in done:
                    advance(1)
            keys, counts = self._count(min_count)
            if not by_pmi:  # A rare phrase can have a high PMI, so there the count is no guide.
                min_count = _cut_off(np.concatenate([counts, found["uses"].to_numpy()]), min_count, max_size)
                keys, counts = keys[counts >= min_count], counts[counts >= min_count]
            last_chances = last_chances[keys & 0xFFFFFFFF]
            chances = chances[keys >> 32] + last_chances
            # Shared among the gaps between its words, or the longest phrases would always win.
            ranks = ((np.log(counts / total) - chances) / (length - 1)).round(9) if by_pmi else counts.astype(float)
            chances, last_chances = np.append(0.0, chances), np.append(0.0, last_chances)
            last_words = last_words.take(keys & 0xFFFFFFFF)
            texts = pc.binary_join_element_wise(texts.take(keys >> 32), last_words, space)
            found = pa.concat_tables([found, pa.table([texts, counts, ranks], schema=found.schema)])
            texts, last_words = pa.concat_arrays([blank, texts]), pa.concat_arrays([blank, last_words])
            renumber = _numbering(keys)

        found = found.filter(pc.field("uses") >= min_count).sort_by("text")
        # A stable sort leaves ties in the order of their text.
        kept = found.take(np.sort(np.argsort(-found["rank"].to_numpy(), kind="stable")[:max_size]))
        return dict(zip(kept["text"].to_numpy(), kept["uses"].to_numpy().tolist(), strict=True))

    def _count(self, min_count: int) -> tuple[np.ndarray, np.ndarray]:
        settings: dict[str, Any] = {
            "memory_limit": f"{self._engine_memory}B",
            "temp_directory": str(self._scratch / "spill"),
            "threads": self._threads,
            "preserve_insertion_order": False,
        }
        # A folder such as key=5 in the path would otherwise replace the column.
        blocks = "read_parquet(?, hive_partitioning = false)"
        query = f"SELECT key, count(*) AS uses FROM {blocks} WHERE key != {BREAK} GROUP BY key HAVING uses >= ?"
        with duckdb.connect(config=settings) as engine:
            engine.execute("SET enable_progress_bar = false")
            result = engine.execute(query, [list(map(str, self._blocks)), min_count]).fetchnumpy()
        return np.asarray(result["key"]), np.asarray(result["uses"])


def _write_block(path: Path, keys: np.ndarray) -> None:
    table = pa.table({"key": keys})
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False)


def _pair_up(renumber: Renumbering, path: Path) -> None:
    """Turn a block into the next length's candidates, each the numbers of two overlapping survivors."""
    with pq.ParquetFile(path) as file:
        numbers = renumber(file.read(use_threads=False)["key"].to_numpy())
    both_survive = (numbers[:-1] != BREAK) & (numbers[1:] != BREAK)
    # One break does the work of a run of them, so each round's blocks are shorter.
    starts = np.flatnonzero(both_survive | np.roll(both_survive, 1))
    _write_block(path, np.append((numbers[starts] << 32 | numbers[starts + 1]) * both_survive[starts], BREAK))


def _numbering(survivors: np.ndarray) -> Renumbering:
    """A function that gives each surviving key its place from 1, and the others `BREAK`."""
    index = pd.Index(survivors)
    index.get_indexer(survivors[:1])  # Builds the hash table, which is not safe to do in several threads.
    return lambda keys: index.get_indexer(keys) + 1


def _cut_off(counts: np.ndarray, min_count: int, max_size: int) -> int:
    """The count below which nothing can enter the result any more."""
    return max(min_count, int(np.partition(counts, -max_size)[-max_size])) if len(counts) > max_size else min_count

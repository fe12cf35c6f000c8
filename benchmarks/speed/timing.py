"""Timing alternatives in turns, so that a machine's changing load falls on all alike."""

import gc
import gzip
import json
import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ..offline_glue import TEXT_COLUMNS

Clock = Callable[[], float]


def data_dir() -> Path:
    return Path(os.environ["LASA_DATA_DIR"])


def read_glue(task: str) -> tuple[list[list[str]], list[int]]:
    """A task's training texts, a list for each column, and its labels, in one shuffled order."""
    with gzip.open(data_dir() / "glue" / task / "train.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    random.Random(0).shuffle(rows)
    return [[row[column] for row in rows] for column in TEXT_COLUMNS[task]], [row["label"] for row in rows]


def take_turns(
    arms: Mapping[str, Callable[[int], object]], rounds: int, warm_up: int = 1, clock: Clock = time.perf_counter
) -> dict[str, list[float]]:
    """Each arm's seconds in each round. An arm gets the round's number, and the order of the arms rotates."""
    # A full collection over all that torch imports takes 0.3 s, and would fall on whichever arm it keeps time with.
    gc.collect()
    gc.freeze()
    names = list(arms)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for number in range(warm_up + rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            start = clock()
            arms[name](number)
            seconds[name].append(clock() - start)
    gc.unfreeze()
    return {name: times[warm_up:] for name, times in seconds.items()}


def interleave(
    arms: Mapping[str, Callable[[int], object]], rounds: int, warm_up: int = 1, clock: Clock = time.perf_counter
) -> dict[str, float]:
    """Each arm's median seconds, as they `take_turns`."""
    return {name: statistics.median(times) for name, times in take_turns(arms, rounds, warm_up, clock).items()}


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """A function's result, and the most memory in GB that its process held."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak_memory, function, *arguments).result()


def _with_peak_memory(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = function(*arguments)
    # Linux's `ru_maxrss` would include the parent's peak.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return result, int(status["VmHWM"].split()[0]) * 1024 / 1e9


def report(title: str, figures: Mapping[str, float], unit: str = "s", scale: float = 1) -> None:
    """Print each figure with its ratio to the first."""
    print(f"\n{title}")
    first = next(iter(figures.values()))
    for name, figure in figures.items():
        print(f"  {name:<40}{figure * scale:10.3f} {unit:<3}{figure / first:7.2f}×", flush=True)

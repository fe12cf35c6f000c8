"""Answering concurrent requests in shared batches."""

import asyncio
import math
from collections import defaultdict
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ..core.decoding_lasa import Choice
from ..predict.backends.base import Backend
from ..predict.inputs import Input
from ..predict.prediction import answer
from ..predict.rows import as_row
from .requests import RefusedError

# Requests are answered when their whole batch is, so a long one must not take short ones along.
_BATCH_ROWS = 64
_BATCH_CHARACTERS = 1 << 14
# The first lane takes requests of up to this many characters, and each further one those of up to 8 times as many.
_FIRST_LANE = 1 << 11
_LANE_STEP = 8
# What a row costs beside its text, in characters.
_ROW_COST = 32


class Job(NamedTuple):
    """`size` is the request's, in bytes."""

    backend: Backend
    inputs: list[Input]
    choice: Choice
    spans: bool
    size: int

    @property
    def characters(self) -> int:
        return sum(item.characters for item in self.inputs)

    @property
    def options(self) -> tuple[int, Choice, bool]:
        return id(self.backend), self.choice, self.spans

    @property
    def lane(self) -> int:
        cost = self.characters + _ROW_COST * len(self.inputs)
        return math.ceil(math.log(max(1, cost / _FIRST_LANE), _LANE_STEP))


Rows = list[dict[str, Any]]
# Jobs by their answers, the oldest first.
Waiting = dict["asyncio.Future[Rows]", Job]


class Batcher:
    """In each lane one batch runs at a time, and the next holds what arrived meanwhile.

    The lanes' threads share the cores, so a request waits only for others of about its own size.
    """

    def __init__(self, most_rows: int, most_bytes: int):
        self._most_rows, self._most_bytes = most_rows, most_bytes
        self._lanes: defaultdict[int, Waiting] = defaultdict(dict)
        self._workers: dict[int, asyncio.Task[None]] = {}

    def submit(self, job: Job) -> "asyncio.Future[Rows]":
        """Cancelling the future gives the job's place up, and ends its batch if nobody else waits for that."""
        jobs = [job, *(each for waiting in self._lanes.values() for each in waiting.values())]
        rows, size = sum(len(each.inputs) for each in jobs), sum(each.size for each in jobs)
        if rows > self._most_rows or size > self._most_bytes:
            raise RefusedError(503, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        future, waiting = asyncio.get_running_loop().create_future(), self._lanes[lane := job.lane]
        waiting[future] = job
        future.add_done_callback(waiting.pop)
        if lane not in self._workers or self._workers[lane].done():
            self._workers[lane] = asyncio.create_task(_work(waiting))
        return future


async def _work(waiting: Waiting) -> None:
    while batch := _next_batch(waiting):
        for future, outcome in zip(batch, await asyncio.to_thread(_outcomes, batch), strict=True):
            if future.done():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)


def _next_batch(waiting: Waiting) -> Waiting:
    """The oldest job, and the next ones with its options that fit."""
    batch: Waiting = {}
    rows = characters = 0
    for future in islice((future for future in waiting if not future.done()), 2 * _BATCH_ROWS):
        job = waiting[future]
        fits = rows + len(job.inputs) <= _BATCH_ROWS and characters + job.characters <= _BATCH_CHARACTERS
        if not batch or (fits and job.options == next(iter(batch.values())).options):
            batch[future] = job
            rows, characters = rows + len(job.inputs), characters + job.characters
    return batch


def _outcomes(batch: Waiting) -> list[Rows | Exception]:
    def stop_if_abandoned() -> None:
        if all(future.done() for future in batch):
            raise CancelledError

    jobs = list(batch.values())
    try:
        backend = replace(jobs[0].backend.choosing(jobs[0].choice, jobs[0].spans), before_batch=stop_if_abandoned)
        results = answer(backend, [item for job in jobs for item in job.inputs], jobs[0].spans)
        rows = (as_row(item.cells, result) for item, result in results)
        return [list(islice(rows, len(job.inputs))) for job in jobs]
    except Exception as error:
        # One request's failure is not the others'.
        return [error] if len(batch) == 1 else [_outcomes({future: job})[0] for future, job in batch.items()]

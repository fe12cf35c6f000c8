"""Answering concurrent requests in shared batches."""

import asyncio
import math
from collections import defaultdict, deque
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ..core.decoding_lasa import Choice
from ..predict.backends.base import Backend
from ..predict.inputs import Input
from ..predict.prediction import answer
from ..predict.rows import as_row

# Requests are answered when their whole batch is, so a long one must not take short ones along.
_BATCH_ROWS = 64
_BATCH_CHARACTERS = 1 << 14
# The first lane takes requests of up to this many characters, and each further one those of up to 8 times as many.
_FIRST_LANE = 1 << 11
_LANE_STEP = 8
# What a row costs beside its text, in characters.
_ROW_COST = 32


class QueueFullError(Exception):
    pass


class _AbandonedError(Exception):
    pass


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
Waiting = tuple[Job, "asyncio.Future[Rows]"]


class Batcher:
    """In each lane one batch runs at a time, and the next holds what arrived meanwhile.

    The lanes' threads share the cores, so a request waits only for others of about its own size.
    """

    def __init__(self, most_rows: int, most_bytes: int):
        self._most_rows, self._most_bytes = most_rows, most_bytes
        self._queues: defaultdict[int, deque[Waiting]] = defaultdict(deque)
        self._rows = self._bytes = 0
        self._workers: dict[int, asyncio.Task[None]] = {}

    def submit(self, job: Job) -> "asyncio.Future[Rows]":
        """Cancelling the future gives the job's place up, and ends its batch if nobody else waits for that."""
        if self._rows + len(job.inputs) > self._most_rows or self._bytes + job.size > self._most_bytes:
            raise QueueFullError
        future = asyncio.get_running_loop().create_future()
        self._queues[lane := job.lane].append((job, future))
        self._count(job, 1)
        future.add_done_callback(lambda _: self._release(job, future))
        if lane not in self._workers or self._workers[lane].done():
            self._workers[lane] = asyncio.create_task(self._work(lane))
        return future

    def _count(self, job: Job, sign: int) -> None:
        self._rows, self._bytes = self._rows + sign * len(job.inputs), self._bytes + sign * job.size

    def _release(self, job: Job, future: "asyncio.Future[Rows]") -> None:
        self._count(job, -1)
        if future.cancelled():
            self._queues[job.lane] = deque(waiting for waiting in self._queues[job.lane] if waiting[1] is not future)

    async def _work(self, lane: int) -> None:
        while self._queues[lane]:
            batch = _next_batch(self._queues[lane])
            outcomes = await asyncio.to_thread(self._outcomes, batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.done():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    def _outcomes(self, batch: list[Waiting]) -> list[Rows | Exception]:
        def stop_if_abandoned() -> None:
            if all(future.done() for _, future in batch):
                raise _AbandonedError

        jobs = [job for job, _ in batch]
        try:
            backend = replace(jobs[0].backend.choosing(jobs[0].choice, jobs[0].spans), before_batch=stop_if_abandoned)
            results = answer(backend, [item for job in jobs for item in job.inputs], jobs[0].spans)
            rows = (as_row(item.cells, result) for item, result in results)
            return [list(islice(rows, len(job.inputs))) for job in jobs]
        except Exception as error:
            # One request's failure is not the others'.
            return [error] if len(batch) == 1 else [outcome for each in batch for outcome in self._outcomes([each])]


def _next_batch(queue: deque[Waiting]) -> list[Waiting]:
    """The oldest job, and the next ones with its options that fit."""
    batch: list[Waiting] = []
    passed: list[Waiting] = []
    rows = characters = 0
    while queue and rows < _BATCH_ROWS and len(passed) < _BATCH_ROWS:
        job, _ = waiting = queue.popleft()
        fits = rows + len(job.inputs) <= _BATCH_ROWS and characters + job.characters <= _BATCH_CHARACTERS
        if not batch or (fits and job.options == batch[0][0].options):
            batch.append(waiting)
            rows, characters = rows + len(job.inputs), characters + job.characters
        else:
            passed.append(waiting)
    queue.extendleft(reversed(passed))
    return batch

"""Answering concurrent requests in shared batches."""

import asyncio
from collections import deque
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


class QueueFullError(Exception):
    pass


class Job(NamedTuple):
    """`size` is the request's, in bytes."""

    inputs: list[Input]
    choice: Choice
    spans: bool
    size: int


Rows = list[dict[str, Any]]
Waiting = tuple[Job, "asyncio.Future[Rows]"]


class Batcher:
    """One batch runs at a time, and the next holds what arrived meanwhile. So a lone request waits for nothing."""

    def __init__(self, backend: Backend, most_rows: int, most_bytes: int):
        self._backend, self._most_rows, self._most_bytes = backend, most_rows, most_bytes
        self._queue: deque[Waiting] = deque()
        self._rows = self._bytes = 0
        self._worker: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> "asyncio.Future[Rows]":
        """Cancelling the future gives the job's place up, and skips it unless it is running."""
        if self._rows + len(job.inputs) > self._most_rows or self._bytes + job.size > self._most_bytes:
            raise QueueFullError
        future = asyncio.get_running_loop().create_future()
        self._queue.append((job, future))
        self._count(job, 1)
        future.add_done_callback(lambda _: self._release(job, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return future

    def _count(self, job: Job, sign: int) -> None:
        self._rows, self._bytes = self._rows + sign * len(job.inputs), self._bytes + sign * job.size

    def _release(self, job: Job, future: "asyncio.Future[Rows]") -> None:
        self._count(job, -1)
        if future.cancelled():
            self._queue = deque(waiting for waiting in self._queue if waiting[1] is not future)

    async def _work(self) -> None:
        while self._queue:
            batch = self._next_batch()
            outcomes = await asyncio.to_thread(self._outcomes, [job for job, _ in batch])
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.done():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    def _next_batch(self) -> list[Waiting]:
        """The oldest job, and the next ones with its options that fit."""
        batch: list[Waiting] = []
        passed: list[Waiting] = []
        rows = characters = 0
        while self._queue and rows < _BATCH_ROWS and len(passed) < _BATCH_ROWS:
            job, _ = waiting = self._queue.popleft()
            size = sum(item.characters for item in job.inputs)
            fits = rows + len(job.inputs) <= _BATCH_ROWS and characters + size <= _BATCH_CHARACTERS
            if not batch or (fits and (job.choice, job.spans) == (batch[0][0].choice, batch[0][0].spans)):
                batch.append(waiting)
                rows, characters = rows + len(job.inputs), characters + size
            else:
                passed.append(waiting)
        self._queue.extendleft(reversed(passed))
        return batch

    def _outcomes(self, jobs: list[Job]) -> list[Rows | Exception]:
        try:
            backend = self._backend.choosing(jobs[0].choice, jobs[0].spans)
            results = answer(backend, [item for job in jobs for item in job.inputs], jobs[0].spans)
            rows = (as_row(item.cells, result) for item, result in results)
            return [list(islice(rows, len(job.inputs))) for job in jobs]
        except Exception as error:
            # One request's failure is not the others'.
            return [error] if len(jobs) == 1 else [outcome for job in jobs for outcome in self._outcomes([job])]

"""When the relay's work runs: at once, or shared out so that many clients are served well."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from hmsync_relay.errors import DatabaseUnavailable

T = TypeVar("T")
R = TypeVar("R")
# Does many jobs at once, and returns their results in order.
Work = Callable[[Sequence[T]], Awaitable[Sequence[R]]]

# Under 1 ms of signature checks.
ITEMS_PER_TURN = 4
# The worst roster of this size resolves in about 10 ms. A thread is a last resort: while it
# computes, every call that the event loop makes has to win the interpreter's lock back.
INLINE_RECORDS_MAX = 48
# In rows, or kilobytes to write. A batch holds the event loop for some tens of milliseconds.
BATCH_WEIGHT_MAX = 1000


class Scheduler:
    """Does everything at once and in order, and needs no event loop."""

    async def each(self, check: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return [check(item) for item in items]

    async def resolve(self, records: int, work: Callable[[], T]) -> T:
        return work()

    def batched(self, work: Work[T, R], weight: Callable[[T], int]) -> Callable[[T], Awaitable[R]]:
        """Makes a function of one job."""

        async def alone(job: T) -> R:
            return (await work([job]))[0]

        return alone


class ConcurrentScheduler(Scheduler):
    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def each(self, check: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """All long lists together get one turn in each round of the event loop."""
        if len(items) <= ITEMS_PER_TURN:
            return [check(item) for item in items]
        results: list[R] = []
        for start in range(0, len(items), ITEMS_PER_TURN):
            async with self._turn:
                results += map(check, items[start : start + ITEMS_PER_TURN])
                await asyncio.sleep(0)
        return results

    async def resolve(self, records: int, work: Callable[[], T]) -> T:
        return work() if records <= INLINE_RECORDS_MAX else await asyncio.to_thread(work)

    def batched(self, work: Work[T, R], weight: Callable[[T], int]) -> Callable[[T], Awaitable[R]]:
        return _Batches(work, weight).add


class _Batches(Generic[T, R]):
    """Jobs that arrive during one batch share the next, and with it one query or one commit.

    None joins a batch that has begun, so each sees all that was committed before it arrived.
    """

    def __init__(self, work: Work[T, R], weight: Callable[[T], int]) -> None:
        self._work = work
        self._weight = weight
        self._waiting: deque[tuple[T, asyncio.Future[R]]] = deque()
        self._running: asyncio.Task[None] | None = None

    def add(self, job: T) -> asyncio.Future[R]:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, result))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run_all())
        return result

    async def _run_all(self) -> None:
        while self._waiting:
            batch, weight = [], 0
            while self._waiting and weight < BATCH_WEIGHT_MAX:
                batch.append(self._waiting.popleft())
                weight += self._weight(batch[-1][0])
            await self._run(batch)

    async def _run(self, batch: Sequence[tuple[T, asyncio.Future[R]]]) -> None:
        try:
            results = await self._work([job for job, _ in batch])
        except Exception as error:
            for job, future in batch:
                if len(batch) > 1 and not isinstance(error, DatabaseUnavailable):
                    await self._run([(job, future)])  # One job's fault must not fail the others.
                elif not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)

"""When the relay's work runs: at once, or shared out so that many clients are served well."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from hmsync_relay.errors import DatabaseUnavailable
from hmsync_relay.writing import Receipt, Upload

T = TypeVar("T")
R = TypeVar("R")
Store = Callable[[Sequence[Upload]], Awaitable[list[Receipt | None]]]
_Waiting = tuple[Upload, "asyncio.Future[Receipt | None]"]

# About 2 ms of signature checks.
ITEMS_PER_TURN = 8
# The worst roster of this size resolves in about 10 ms. A thread is a last resort: while it
# computes, every call that the event loop makes has to win the interpreter's lock back.
INLINE_RECORDS_MAX = 48
BATCH_ITEMS_MAX = 2000


class Scheduler:
    """Does everything at once and in order, and needs no event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def each(self, check: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return [check(item) for item in items]

    async def resolve(self, records: int, work: Callable[[], T]) -> T:
        return work()

    async def commit(self, upload: Upload) -> Receipt | None:
        return (await self._store([upload]))[0]


class ConcurrentScheduler(Scheduler):
    """Uploads that arrive during one commit share the next, and with it one wait for the disk."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._turn = asyncio.Lock()
        self._waiting: deque[_Waiting] = deque()
        self._committing: asyncio.Task[None] | None = None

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

    async def commit(self, upload: Upload) -> Receipt | None:
        receipt: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((upload, receipt))
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_all())
        return await asyncio.shield(receipt)

    async def _commit_all(self) -> None:
        while self._waiting:
            batch, items = [], 0
            while self._waiting and items < BATCH_ITEMS_MAX:
                batch.append(self._waiting.popleft())
                admission = batch[-1][0].admission
                items += len(admission.records) + len(admission.entries)
            await self._commit(batch)

    async def _commit(self, batch: Sequence[_Waiting]) -> None:
        try:
            receipts = await self._store([upload for upload, _ in batch])
        except Exception as error:
            for waiting in batch:
                if len(batch) == 1 or isinstance(error, DatabaseUnavailable):
                    waiting[1].set_exception(error)
                else:
                    await self._commit([waiting])  # One upload's fault must not fail the others.
        else:
            for (_, future), receipt in zip(batch, receipts, strict=True):
                future.set_result(receipt)
